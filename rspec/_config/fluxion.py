"""The strings of Fluxion's options, which have grammars of their own (flux-config-sched-fluxion-*(5))."""

from __future__ import annotations

from collections.abc import Collection

from .._document.job import FORMATS_WITHOUT_GRAPH
from .._findings.messages import quote
from .._versions import Feature
from .modules import FEASIBILITY, RESOURCE
from .options import MATCH_POLICIES, Options
from .qmanager import Qmanager
from .queues import Queues
from .schema import suggestion
from .settings import Settings

_SWITCH = ("true", "false")
_MATCH_OPTIONS = {
    "policy": ("low", "high"),
    "node_centric": _SWITCH,
    "node_exclusive": _SWITCH,
    "stop_on_1_matches": _SWITCH,
}
# With the others, Fluxion answers Flux in something that is not R.
_FORMATS_OF_R = ("rv1", "rv1_shorthand", "rv1_nosched")


def check_options(settings: Settings, queues: Queues, *, lacks_graph: bool) -> None:
    """Set `lacks_graph` if the inventory is known and has no scheduling data."""
    for module in (RESOURCE, FEASIBILITY):
        _check_matching(settings, Options(settings, module, settings.add), lacks_graph=lacks_graph)
    chosen = Options(settings, RESOURCE).in_force.get("match-format")
    if chosen and chosen.value not in _FORMATS_OF_R:
        message = f"with {quote(chosen.value)}, Fluxion does not give jobs an R; use rv1 or rv1_nosched"
        settings.add("value-invalid", chosen.path, message)
    _check_queues(settings, queues)
    Qmanager(settings, queues, settings.add).check()


def _check_matching(settings: Settings, options: Options, *, lacks_graph: bool) -> None:
    for option in options.given:
        if option.name == "match-policy" and (fault := match_policy_fault(option.value)):
            settings.add("value-invalid", option.path, fault)
    filters = options.value("prune-filters", "").strip(" ")
    for pair in filters.split(",") if filters else ():
        if not all(part.strip() for part in pair.partition(":")):
            message = f'{quote(pair)} is not a valid filter; join two types with a colon, as in "ALL:core"'
            settings.add("value-invalid", options.in_force["prune-filters"].path, message)
    if not lacks_graph or "load-file" in options.in_force:
        return
    if (chosen := options.in_force.get("load-format")) and chosen.value not in FORMATS_WITHOUT_GRAPH:
        message = f"Fluxion cannot load {quote(chosen.value)} from an inventory that has no graph; remove the key"
        settings.add("value-invalid", chosen.path, message)
    check_subsystems(settings, options, ["containment"])


def check_subsystems(settings: Settings, options: Options, present: Collection[str]) -> None:
    if (chosen := options.in_force.get("subsystems")) is None:
        return
    names = [item.partition(":")[0] for item in chosen.value.removesuffix(",").split(",")]
    for name in names:
        if name not in present:
            message = f"the graph has no subsystem {quote(name)}; {suggestion(name, present)}"
            settings.add("value-invalid", chosen.path, message)


def match_policy_fault(policy: str) -> str | None:
    if policy in MATCH_POLICIES:
        return None
    if "=" not in policy:
        return f"{quote(policy)} is not a match policy; {suggestion(policy, MATCH_POLICIES)}"
    seen = set()
    for option in policy.split(" "):
        name, _, value = option.partition("=")
        if name not in _MATCH_OPTIONS:
            return f"{quote(name)} is not an option of a match policy; {suggestion(name, _MATCH_OPTIONS)}"
        if value not in _MATCH_OPTIONS[name]:
            return f"the option {name} must be {' or '.join(_MATCH_OPTIONS[name])}, not {quote(value)}"
        if name in seen and value == "false":
            return f"the option {name} is given twice"
        seen.add(name)
    return None if "policy" in seen else "a match policy made of options needs policy=low or policy=high"


def _check_queues(settings: Settings, queues: Queues) -> None:
    versions = settings.versions
    for name, real in queues.real.items():
        if " " in name:
            message = f"Fluxion cannot schedule the queue {quote(name)}, since its name has a space"
            settings.add("queue-name", ("queues", name), message, at_key=True)
        elif name != real and not versions.has(Feature.VIRTUAL_QUEUES_SHARE_A_SCHEDULE):
            message = f"Fluxion schedules {quote(name)} apart from its parent, so one can starve the other"
            lack = versions.lack(Feature.VIRTUAL_QUEUES_SHARE_A_SCHEDULE)
            settings.add("fluxion-too-old", ("queues", name, "parent"), f"{message}; a virtual queue {lack}")
