"""Whether the queues, their hosts and their limits let jobs run (RFC 33)."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from .._findings.findings import Path
from .._findings.messages import counted, near_miss, quote
from .._ids import ranges
from .._ids.abridging import abridged
from .._ids.labels import LabelIndex
from .._ids.ranges import Ranges
from .._resources.resources import Resources
from .queues import DEFAULT_QUEUE, Queues, setting_at
from .settings import Settings
from .shape import suggestion

_DEFAULT_DURATION = ("jobspec", "defaults", "system", "duration")
_SECONDS = {"ms": 0.001, "": 1, "s": 1, "m": 60, "h": 3600, "d": 86400}
_SIZES = {"nnodes": "node", "ncores": "core", "ngpus": "GPU"}


class _Setting(NamedTuple):
    path: Path
    value: Any


def check_queue_tables(settings: Settings, queues: Queues) -> None:
    """What Flux refuses, beyond what makes a queue unreadable."""
    configured = settings.merged.get("queues", {})
    if queues.default is not None and isinstance(configured, Mapping) and queues.default not in configured:
        message = f"the default queue {quote(queues.default)} is no queue; {suggestion(queues.default, queues.real)}"
        settings.add("queue-undefined", DEFAULT_QUEUE, message)
    for name, table in settings.table("queues").items():
        path = ("queues", name)
        if "hosts" in table and not settings.is_faulty(*path, "hosts"):
            message = 'Flux 0.88 refuses "hosts"; give the hosts a property, and name that in "requires"'
            settings.add("queue-hosts", (*path, "hosts"), message, at_key=True)
        for index, term in enumerate(table.get("requires", ())):
            if term and (" " in term or "\t" in term):
                message = f"{quote(term)} has a space; give each property its own string"
                settings.add("property-name", (*path, "requires", index), message)
        if setting_at(table, DEFAULT_QUEUE) is not None:
            message = "a queue's policy cannot set the default queue; it belongs under [policy.jobspec.defaults.system]"
            settings.add("setting-unknown", (*path, *DEFAULT_QUEUE), message, at_key=True)
        if "parent" in table and "scheduler" in table.get("policy", ()):
            message = f"the virtual queue {quote(name)} is scheduled as its parent is, and has no policy.scheduler"
            settings.add("queue-virtual", (*path, "policy", "scheduler"), message, at_key=True)


def check_coverage(settings: Settings, queues: Queues, inventory: Resources, excluded: Ranges) -> None:
    """Every host that may run jobs should be in exactly one real queue, and every queue should have one."""
    members = {name: ranges.difference(queues.ranks(name), excluded) for name in dict.fromkeys(queues.real.values())}
    if not members:
        return
    index = LabelIndex(members)
    for name, ranks in members.items():
        path = ("queues", name, "requires") if queues.requires(name) else ("queues", name)
        if not ranks:
            settings.add(
                "queue-empty", path, f"the queue {quote(name)} has no host: {_why_empty(name, queues, inventory)}"
            )
        elif (first := index.meeting(ranks)[0]) != name:
            shared = abridged(inventory.hostlist(ranges.intersection(ranks, members[first])))
            settings.add("queue-overlap", path, f"the queues {quote(first)} and {quote(name)} both have {shared}")
    covered = ranges.merge(pair for ranks in (excluded, *members.values()) for pair in ranks)
    # The hosts that an empty queue was meant to have are no further fault.
    if all(members.values()) and (idle := ranges.difference(inventory.ranks, covered)):
        message = f"no queue has {abridged(inventory.hostlist(idle))}, so no job can run there"
        settings.add("host-unqueued", ("queues",), message)


def _why_empty(name: str, queues: Queues, inventory: Resources) -> str:
    if ranks := queues.ranks(name):
        return f"resource.exclude has {abridged(inventory.hostlist(ranks))}"
    for term in queues.requires(name):
        if not term.startswith("^") and term not in inventory.properties:
            meant = near_miss(term, inventory.properties)
            return f"none has the property {quote(term)}" + (f"; did you mean {quote(meant)}?" if meant else "")
    return "none meets all that it requires" if queues.requires(name) else "the resources have none of its hosts"


def check_limits(settings: Settings, queues: Queues, usable: Resources | None) -> None:
    """Two queues that inherit one conflict have it reported once."""
    conflicts: dict[Path, str] = {}
    for name in queues.real or (None,):
        own = usable.select(queues.ranks(name)) if usable and name is not None else usable
        for path, message in _conflicts(settings, name, queues.real, own):
            conflicts.setdefault(path, message if name is None else f"in the queue {quote(name)}, {message}")
    for path, message in conflicts.items():
        settings.add("policy-conflict", path, message)


def _conflicts(
    settings: Settings, queue: str | None, real: dict[str, str], own: Resources | None
) -> Iterator[tuple[Path, str]]:
    # A queue's setting takes the place of its parent's, and that of the one for all queues.
    layers: list[tuple[str, ...]] = [] if queue is None else [("queues", name) for name in (queue, real[queue])]

    def effective(*keys: str) -> _Setting | None:
        paths = ((*layer, "policy", *keys) for layer in (*layers, ()))
        found = (_Setting(path, setting_at(settings.table(path[0]), path[1:])) for path in paths)
        first = next((each for each in found if each.value is not None or settings.is_faulty(*each.path)), None)
        return first if first and first.value is not None else None

    default, limit = effective(*_DEFAULT_DURATION), effective("limits", "duration")
    if default and limit and 0 < _seconds(limit.value) < _seconds(default.value):
        message = f"the default duration {quote(default.value)} is over the limit of {quote(limit.value)}"
        yield max(default.path, limit.path, key=_nearness), f"{message}, so jobs that ask for no time are rejected"
    for key, noun in _SIZES.items():
        least, most = (effective("limits", "job-size", bound, key) for bound in ("min", "max"))
        if most and most.value == 0 and noun != "GPU":
            yield most.path, f"a job may have at most 0 {noun}s; -1 is what lifts a limit"
        elif least and most and 0 <= most.value < least.value:
            message = f"a job needs at least {counted(least.value, noun)}, but may have at most {most.value:,}"
            yield max(least.path, most.path, key=_nearness), message
        elif least and own and own.ranks and (present := _count(own, noun)) < least.value:
            yield (
                least.path,
                f"a job needs at least {counted(least.value, noun)}, but the hosts have {present:,} in all",
            )


def _nearness(path: Path) -> bool:
    return path[0] == "queues"


def _count(resources: Resources, noun: str) -> int:
    return ranges.size(resources.ranks) if noun == "node" else resources.count(noun.lower())


def _seconds(duration: str) -> float:
    """Of a duration that has its schema's pattern."""
    number = re.sub("(ms|s|m|h|d)$", "", duration)
    return float(number or 0) * _SECONDS[duration[len(number) :]]
