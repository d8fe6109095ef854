"""The strings of Fluxion's options, which have grammars of their own (flux-config-sched-fluxion-*(5))."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Mapping
from typing import Any

from .._document.job import FORMATS_WITHOUT_GRAPH
from .._findings.findings import Path
from .._findings.messages import describe, quote
from .._versions import Feature
from .modules import FEASIBILITY, QMANAGER, RESOURCE
from .options import MATCH_POLICIES, Option, Options
from .queues import Queues
from .schema import known_keys, suggestion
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
_LARGEST_DEPTH = 2**31 - 1


def check_options(settings: Settings, queues: Queues, *, lacks_graph: bool) -> None:
    """Set `lacks_graph` if the inventory is known and has no scheduling data."""
    for module in (RESOURCE, FEASIBILITY):
        _check_matching(settings, Options(settings, module, settings.add), lacks_graph=lacks_graph)
    chosen = Options(settings, RESOURCE).in_force.get("match-format")
    if chosen and chosen.value not in _FORMATS_OF_R:
        message = f"with {quote(chosen.value)}, Fluxion does not give jobs an R; use rv1 or rv1_nosched"
        settings.add("value-invalid", chosen.path, message)
    _check_queues(settings, queues)
    _check_qmanager(settings, Options(settings, QMANAGER, settings.add), queues)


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


def _check_qmanager(settings: Settings, options: Options, queues: Queues) -> None:
    # Arguments are read by themselves, and know only the queues that one of them lists.
    listed = options.value("queues", "").split(" ")
    if "queues" in options.in_force:
        for name in (name for name in queues.real_names or ["default"] if name not in listed):
            message = f"this list replaces [queues], so Fluxion rejects the jobs of {quote(name)}; remove it"
            settings.add("value-invalid", options.in_force["queues"].path, message)
    per_queue = {
        option.name: dict(_per_queue(settings, option, queues, listed))
        for option in options.given
        if option.name.endswith("-per-queue")
    }
    policies = dict.fromkeys(queues.real.values() or [""], str(options.value("queue-policy", "fcfs")))
    choices = known_keys(QMANAGER)["queue-policy"]["enum"]
    for name, policy in per_queue.get("queue-policy-per-queue", {}).items():
        if policy in choices:
            policies[name] = policy
        else:
            message = f"{quote(policy)} is not a queue policy, so {quote(name)} gets the default"
            message += f"; {suggestion(policy, choices)}"
            settings.add("setting-ignored", options.in_force["queue-policy-per-queue"].path, message)
    for key in ("queue-params", "policy-params"):
        own = per_queue.get(f"{key}-per-queue", {})
        for name, params in own.items():
            path = options.in_force[f"{key}-per-queue"].path
            _check_params(settings, Option(key, params, path), {policies.get(name, "fcfs")})
        if key in options.in_force and (others := {policy for name, policy in policies.items() if name not in own}):
            _check_params(settings, options.in_force[key], others)


def _per_queue(settings: Settings, option: Option, queues: Queues, listed: list[str]) -> Iterator[tuple[str, str]]:
    """The pairs of a string such as "batch:easy debug:fcfs"."""
    _, text, path = option
    are_merged = settings.versions.has(Feature.VIRTUAL_QUEUES_SHARE_A_SCHEDULE)
    seen = set()
    for item in text.removesuffix(" ").split(" ") if text else ():
        name, colon, value = item.partition(":")
        if not colon:
            message = f"{quote(item)} is not of the form QUEUE:VALUE; put exactly one space between two queues"
            settings.add("value-invalid", path, message)
        elif name in seen:
            settings.add("value-invalid", path, f"the queue {quote(name)} is given twice")
        elif option.is_argument and name not in listed:
            message = f"in an argument, Fluxion does not know the queue {quote(name)}; set this under [{QMANAGER}]"
            settings.add("queue-undefined", path, message)
        elif are_merged and queues.real.get(name, name) != name:
            message = f"the virtual queue {quote(name)} is scheduled with its parent; name {quote(queues.real[name])}"
            settings.add("queue-virtual", path, message)
        elif name in queues.real:
            yield name, value
        elif not settings.is_faulty("queues", name) and not option.is_argument:
            message = f"the queue {quote(name)} is not in [queues]"
            settings.add("queue-undefined", path, message + settings.hint(name, queues.real_names))
        seen.add(name)


def _check_params(settings: Settings, option: Option, policies: set[str]) -> None:
    """`policies` are those of the queues that get these parameters."""
    key, params, path = option
    known = known_keys(QMANAGER, key)
    for place, name, value in _pairs(settings, path, params):
        if name not in known:
            message = f"Fluxion has no parameter {quote(name)} here; {suggestion(name, known)}"
            settings.add("setting-ignored", place, message, at_key=place != path)
        elif not (re.fullmatch("[0-9]{1,20}", value) and 0 < int(value) <= _LARGEST_DEPTH):
            rule = "value-invalid" if _stops_fluxion(name, value, policies) else "setting-ignored"
            settings.add(rule, place, f"{name} must be a whole number above 0, not {quote(value)}")


def _stops_fluxion(name: str, bad_value: str, policies: set[str]) -> bool:
    """Whether Fluxion refuses a bad depth, rather than ignoring it."""
    if name.endswith("queue-depth"):
        return True
    # Only some backfilling policies read a reservation depth, and they ignore one that does not start with a number.
    readers = {"hybrid", "conservative"} if name.startswith("max-") else {"hybrid"}
    number = re.match("[-+]?[0-9]{1,20}", bad_value)
    return bool(policies & readers) and number is not None and int(number[0]) < 1


def _pairs(settings: Settings, path: Path, params: str | Mapping[str, Any]) -> Iterator[tuple[Path, str, str]]:
    """Each parameter's place, name and value, from a table or from a string such as "a=1,b=2"."""
    if isinstance(params, Mapping):
        for name, value in params.items():
            yield (*path, name), name, str(value) if type(value) in (int, float) else describe(value)
        return
    for pair in "".join(params.split()).split(",") if params else ():
        name, equals, value = pair.partition("=")
        if name and equals:
            yield path, name, value
        else:
            settings.add("value-invalid", path, f'{quote(pair)} is not of the form NAME=VALUE, as in "queue-depth=64"')
