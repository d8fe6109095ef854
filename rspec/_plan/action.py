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


class Need(NamedTuple):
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
    def needs(self) -> list[Need]:
        needs = [need for difference in self.differences for need in self._needs_of(difference)]
        if self.old.queues.real != self.new.queues.real:
            # Fluxion makes its queues when it loads. The other schedulers know of none.
            takes: Takes = "scheduler-reload" if self.new_scheduler.is_fluxion else "config-reload"
            needs.append(Need(takes, "the set of queues"))
        return needs

    @cached_property
    def action(self) -> Action:
        names: list[Action] = ["none", *(need.takes for need in self.needs)]
        return max(names, key=_ORDER.index)

    @property
    def reasons(self) -> list[str]:
        """What changes that no lesser action would put into effect."""
        return list(dict.fromkeys(need.what for need in self.needs if need.takes == self.action))

    @property
    def lost_queues(self) -> list[str | None]:
        return _queues_only_in(self.old, self.new)

    @property
    def new_queues(self) -> list[str | None]:
        return _queues_only_in(self.new, self.old)

    @property
    def unknown_tables(self) -> list[str]:
        """The tables that change, and that neither flux-core nor Fluxion reads."""
        return sorted({need.table for need in self.needs if need.table and need.table not in root().keys})

    def reversed(self) -> Transition:
        swapped = [replace(each, left=each.right, right=each.left) for each in self.differences]
        return Transition(self.new, self.old, self.new_scheduler, self.old_scheduler, swapped)

    def _needs_of(self, difference: Difference) -> Iterator[Need]:
        path = tuple(step.replace("~1", "/").replace("~0", "~") for step in difference.subject.split("/")[1:])
        tables = {*self.old.settings.merged, *self.new.settings.merged}
        if difference.kind in ("host", "rank"):
            # A broker learns the hosts and their ranks once, as it starts.
            yield Need("restart", "the hosts" if difference.kind == "host" else "the hosts' ranks")
        elif difference.kind == "queue":
            yield Need("config-reload", "the hosts of a queue")
        elif difference.kind == "key" and path and path[0] in tables:
            yield from self._needs_of_key(path, difference.left, difference.right)
        else:
            yield Need("scheduler-reload", _OF_RESOURCES.get(difference.kind, "the resources"))

    def _needs_of_key(self, path: tuple[str, ...], left: Any, right: Any) -> Iterator[Need]:
        """A table that only one side has counts as the keys in it."""
        if (left or right) and all(value is None or isinstance(value, dict) for value in (left, right)):
            left, right = left or {}, right or {}
            for name in {**left, **right}:
                yield from self._needs_of_key((*path, name), left.get(name), right.get(name))
            return
        key, known = _nearest_key(path)
        takes = key.takes_to_unset if right is None else key.takes
        if not known or (known < len(path) and key.if_unknown == "ignored"):
            # Flux reads no such key, but hands it to its modules and plugins. What they need is theirs to say.
            takes = "config-reload"
        elif path[0] in (RESOURCE, QMANAGER) and not self.new_scheduler.is_fluxion:
            takes = "config-reload"
        elif path[0] == "modules" and _is_of_scheduler(path[1:]):
            takes = "scheduler-reload"
        elif path[0] == "tbon" and not self.new.versions.has(Feature.RELOAD_UPDATES_TORPID_LIMITS):
            takes = "restart"
        name = ".".join(step for step in path[: max(known, 1) + 1] if not step.isdigit())
        yield Need(takes, printable(name), path[0])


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
