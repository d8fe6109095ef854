"""The strings of Fluxion's two tables, which have grammars of their own (flux-config-sched-fluxion-*(5))."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Mapping
from typing import Any

from .._document.job import FORMATS_WITHOUT_GRAPH
from .._findings.findings import Path
from .._findings.messages import describe, quote
from .queues import Queues
from .scheduler import QMANAGER, RESOURCE
from .schema import known_keys, suggestion
from .settings import Settings

_MATCH_POLICIES = (
    "first",
    "firstnodex",
    "high",
    "low",
    "hinode",
    "lonode",
    "hinodex",
    "lonodex",
    "locality",
    "variation",
)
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


def check_resource_table(settings: Settings, *, lacks_graph: bool) -> None:
    """Set `lacks_graph` if the inventory is known and has no scheduling data."""
    table = settings.table(RESOURCE)
    for key in ("policy", "match-policy"):
        if key in table and (fault := match_policy_fault(table[key])):
            settings.add("value-invalid", (RESOURCE, key), fault)
    if table.get("match-format", "rv1") not in _FORMATS_OF_R:
        message = f"with {quote(table['match-format'])}, Fluxion does not give jobs an R; use rv1 or rv1_nosched"
        settings.add("value-invalid", (RESOURCE, "match-format"), message)
    filters = table.get("prune-filters", "").strip(" ")
    for pair in filters.split(",") if filters else ():
        if not all(part.strip() for part in pair.partition(":")):
            message = f'{quote(pair)} is not a valid filter; join two types with a colon, as in "ALL:core"'
            settings.add("value-invalid", (RESOURCE, "prune-filters"), message)
    if not lacks_graph or "load-file" in table:
        return
    if table.get("load-format", "rv1exec") not in FORMATS_WITHOUT_GRAPH:
        message = (
            f"Fluxion cannot load {quote(table['load-format'])} from an inventory that has no graph; remove the key"
        )
        settings.add("value-invalid", (RESOURCE, "load-format"), message)
    check_subsystems(settings, ["containment"])


def check_subsystems(settings: Settings, present: Collection[str]) -> None:
    for item in settings.table(RESOURCE).get("subsystems", "containment").removesuffix(",").split(","):
        if (name := item.partition(":")[0]) not in present:
            message = f"the graph has no subsystem {quote(name)}; {suggestion(name, present)}"
            settings.add("value-invalid", (RESOURCE, "subsystems"), message)


def match_policy_fault(policy: str) -> str | None:
    if policy in _MATCH_POLICIES:
        return None
    if "=" not in policy:
        return f"{quote(policy)} is not a match policy; {suggestion(policy, _MATCH_POLICIES)}"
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


def check_qmanager_table(settings: Settings, queues: Queues) -> None:
    table = settings.table(QMANAGER)
    for name in queues.real:
        if " " in name:
            message = f"Fluxion cannot schedule the queue {quote(name)}, since its name has a space"
            settings.add("queue-name", ("queues", name), message, at_key=True)
    policies = dict.fromkeys(queues.real.values() or [""], str(table.get("queue-policy", "fcfs")))
    choices = known_keys(QMANAGER)["queue-policy"]["enum"]
    for name, policy in _per_queue(settings, "queue-policy-per-queue", queues):
        if policy in choices:
            policies[name] = policy
        else:
            message = f"{quote(policy)} is not a queue policy, so {quote(name)} gets the default"
            message += f"; {suggestion(policy, choices)}"
            settings.add("setting-ignored", (QMANAGER, "queue-policy-per-queue"), message)
    for key in ("queue-params", "policy-params"):
        own = dict(_per_queue(settings, f"{key}-per-queue", queues))
        for name, params in own.items():
            _check_params(settings, (QMANAGER, f"{key}-per-queue"), params, {policies.get(name, "fcfs")})
        if key in table and (others := {policy for name, policy in policies.items() if name not in own}):
            _check_params(settings, (QMANAGER, key), table[key], others)


def _per_queue(settings: Settings, key: str, queues: Queues) -> Iterator[tuple[str, str]]:
    """The pairs of a string such as "batch:easy debug:fcfs"."""
    path, text = (QMANAGER, key), settings.table(QMANAGER).get(key, "")
    seen = set()
    for item in text.removesuffix(" ").split(" ") if text else ():
        name, colon, value = item.partition(":")
        if not colon:
            message = f"{quote(item)} is not of the form QUEUE:VALUE; put exactly one space between two queues"
            settings.add("value-invalid", path, message)
        elif name in seen:
            settings.add("value-invalid", path, f"the queue {quote(name)} is given twice")
        elif queues.real.get(name, name) != name:
            message = f"the virtual queue {quote(name)} is scheduled with its parent; name {quote(queues.real[name])}"
            settings.add("queue-virtual", path, message)
        elif name in queues.real:
            yield name, value
        elif not settings.is_faulty("queues", name):
            message = f"the queue {quote(name)} is not in [queues]"
            settings.add("queue-undefined", path, message + settings.hint(name, queues.real_names))
        seen.add(name)


def _check_params(settings: Settings, path: Path, params: str | Mapping[str, Any], policies: set[str]) -> None:
    """`policies` are those of the queues that get these parameters."""
    known = known_keys(QMANAGER, str(path[-1]).removesuffix("-per-queue"))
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
