"""The least that puts a change of a site into effect."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal, NamedTuple, get_args

from .._config.keys import Key, Takes, root
from .._config.model import SiteModel
from .._config.modules import QMANAGER, RESOURCE
from .._findings.messages import printable
from .._render.difference import Difference
from .._versions import Feature
from .schedulers import SchedulerModule

Action = Literal["none", "config-reload", "scheduler-reload", "restart"]
_ORDER = get_args(Action)

# The resource module reads these when it loads, and the scheduler then acquires them from it.
_OF_RESOURCES = {
    "children": "the hosts' cores or GPUs",
    "property": "the properties",
    "exclude": "the exclusions",
    "topology": "TreePool's data",
    **dict.fromkeys(("place", "vertex", "metadata", "numbering", "edge"), "the graph"),
}


class Requirement(NamedTuple):
    """Something that changes, and what puts that into effect. `table` is the top-level table, if it is a key."""

    takes: Takes
    what: str
    table: str | None = None


@dataclass(frozen=True)
class Transition:
    """Two sites, the scheduler of each, and what differs."""

    old: SiteModel
    new: SiteModel
    old_scheduler: SchedulerModule
    new_scheduler: SchedulerModule
    differences: list[Difference]

    @cached_property
    def requirements(self) -> list[Requirement]:
        found = [each for difference in self.differences for each in self._requirements_of(difference)]
        if self.old.queues.real != self.new.queues.real:
            # Fluxion makes its queues when it loads. The other schedulers know of none.
            takes: Takes = "scheduler-reload" if self.new_scheduler.is_fluxion else "config-reload"
            found.append(Requirement(takes, "the set of queues"))
        return found

    @cached_property
    def action(self) -> Action:
        names: list[Action] = ["none", *(each.takes for each in self.requirements)]
        return max(names, key=_ORDER.index)

    @property
    def reasons(self) -> list[str]:
        """The changes for which a lesser action would not do."""
        return list(dict.fromkeys(each.what for each in self.requirements if each.takes == self.action))

    @property
    def lost_queues(self) -> list[str | None]:
        return _queues_only_in(self.old, self.new)

    @property
    def new_queues(self) -> list[str | None]:
        return _queues_only_in(self.new, self.old)

    @property
    def unknown_tables(self) -> list[str]:
        """The tables that change, and that neither flux-core nor Fluxion reads."""
        return sorted({each.table for each in self.requirements if each.table and each.table not in root().keys})

    def reversed(self) -> Transition:
        swapped = [replace(each, left=each.right, right=each.left) for each in self.differences]
        return Transition(self.new, self.old, self.new_scheduler, self.old_scheduler, swapped)

    def _requirements_of(self, difference: Difference) -> Iterator[Requirement]:
        path = tuple(step.replace("~1", "/").replace("~0", "~") for step in difference.subject.split("/")[1:])
        tables = {*self.old.settings.merged, *self.new.settings.merged}
        if difference.kind in ("host", "rank"):
            # A broker learns the hosts and their ranks once, as it starts.
            yield Requirement("restart", "the hosts" if difference.kind == "host" else "the hosts' ranks")
        elif difference.kind == "queue":
            yield Requirement("config-reload", "the hosts of a queue")
        elif difference.kind == "key" and path and path[0] in tables:
            yield from self._requirements_of_key(path, difference.left, difference.right)
        else:
            yield Requirement("scheduler-reload", _OF_RESOURCES.get(difference.kind, "the resources"))

    def _requirements_of_key(self, path: tuple[str, ...], left: Any, right: Any) -> Iterator[Requirement]:
        """A table that only one side has counts as the keys in it."""
        if (left or right) and all(value is None or isinstance(value, dict) for value in (left, right)):
            left, right = left or {}, right or {}
            for name in {**left, **right}:
                yield from self._requirements_of_key((*path, name), left.get(name), right.get(name))
            return
        key, known_steps = _nearest_key(path)
        takes = key.takes_to_unset if right is None else key.takes
        if not known_steps or (known_steps < len(path) and key.if_unknown == "ignored"):
            # Flux reads no such key, but hands it to its modules and plugins. What they need is theirs to say.
            takes = "config-reload"
        elif path[0] in (RESOURCE, QMANAGER) and not self.new_scheduler.is_fluxion:
            takes = "config-reload"
        elif path[0] == "modules" and _is_of_scheduler(path[1:]):
            takes = "scheduler-reload"
        elif path[0] == "tbon" and not self.new.versions.has(Feature.RELOAD_UPDATES_TORPID_LIMITS):
            takes = "restart"
        name = ".".join(step for step in path[: max(known_steps, 1) + 1] if not step.isdigit())
        yield Requirement(takes, printable(name), path[0])


def queue_names(site: SiteModel) -> list[str | None]:
    """A site that configures no queue has the anonymous one, None."""
    return list(site.queues.real) or [None]


def _queues_only_in(site: SiteModel, other: SiteModel) -> list[str | None]:
    others = set(queue_names(other))
    return [name for name in queue_names(site) if name not in others]


def _nearest_key(path: tuple[str, ...]) -> tuple[Key, int]:
    """The innermost entry of the schema on a path, and how many steps lead to it."""
    key = root()
    for depth, step in enumerate(path):
        if (inner := key.inner(step)) is None:
            return key, depth
        key = inner
    return key, len(path)


def _is_of_scheduler(path: tuple[str, ...]) -> bool:
    """Whether a key of [modules] chooses the scheduler or its arguments, which `flux modprobe load` reads anew."""
    if path[:1] == ("alternatives",):
        return path[1:2] in (("sched",), ("feasibility",))
    return path[1:2] == ("args",) and (path[0] in ("sched", "feasibility") or path[0].startswith("sched-"))
