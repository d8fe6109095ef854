"""The queues of a Flux configuration (RFC 33), and the ranks that each covers."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from functools import cached_property
from typing import Any, NamedTuple

from .._findings.findings import Path
from .._findings.messages import near_miss, quote
from .._ids import ranges
from .._ids.hostset import HostSet
from .._ids.labels import LabelIndex
from .._ids.ranges import Ranges
from .._ids.runs import Run
from .._json.values import Json
from .._resources import placement
from .._resources.constraint import matching_ranks
from .._resources.resources import Resources
from .._resources.terms import is_property_name
from .settings import Settings

_MEMBERSHIP = ("hosts", "requires", "parent")
DEFAULT_QUEUE = ("policy", "jobspec", "defaults", "system", "queue")


class Queue(NamedTuple):
    """A real queue. It has the hosts that satisfy `requires`, and that are among `hosts` unless that is None."""

    requires: tuple[str, ...]
    hosts: list[Run] | None


class Queues:
    """The configured queues. `inventory` is what their ranks refer to."""

    def __init__(self, settings: Settings, inventory: Resources | None) -> None:
        self._inventory = inventory or Resources()
        tables = settings.table("queues")
        # The real queue of each name: itself, or the parent of a virtual queue.
        self.real: dict[str, str] = {name: table.get("parent", name) for name, table in tables.items()}
        self._queues: dict[str, Queue] = {}
        self.real_names = dict.fromkeys(name for name, table in tables.items() if "parent" not in table).keys()
        for name, table in tables.items():
            if "parent" in table:
                _check_virtual(name, tables, self.real_names, settings)
            else:
                self._queues[name] = _read_queue(table, ("queues", name), settings)
        self.default: str | None = setting_at(settings.table("policy"), DEFAULT_QUEUE[1:])
        self.is_known = _is_known(settings)
        self._ranks: dict[str, Ranges] = {}

    def requires(self, name: str) -> tuple[str, ...]:
        """The properties that Flux adds to the constraints of the queue's jobs."""
        return self._queues[self.real[name]].requires

    def ranks(self, name: str) -> Ranges:
        """The ranks of the inventory that a queue covers, excluded ones too. A virtual queue has its parent's."""
        name = self.real[name]
        if name not in self._ranks:
            queue, inventory = self._queues[name], self._inventory
            if queue.hosts is None:
                self._ranks[name] = matching_ranks(inventory, {"properties": queue.requires})
            else:
                positions = self._inventory_hosts.all_own_positions(queue.hosts)
                self._ranks[name] = placement.ranks_at(inventory.ranks, positions)
        return self._ranks[name]

    def covering(self, job: Resources) -> list[str]:
        """The real queues that cover all of a job's ranks. A job's own properties count if the inventory has none."""
        covering = {*self._covering_by_hosts(job), *self._covering_by_properties(job)}
        return sorted(covering, key=self._order.__getitem__)

    @cached_property
    def _inventory_hosts(self) -> HostSet:
        listed = [run for queue in self._queues.values() for run in queue.hosts or ()]
        return HostSet(self._inventory.runs(), likely=listed)

    @cached_property
    def _order(self) -> dict[str, int]:
        return {name: index for index, name in enumerate(self._queues)}

    @cached_property
    def _by_hosts(self) -> _Membership:
        """One numbering of the hosts of all queues, so that a job's are looked up once."""
        listed = {name: queue.hosts for name, queue in self._queues.items() if queue.hosts is not None}
        index = HostSet([run for hosts in listed.values() for run in hosts])
        return _Membership({name: index.own_positions(hosts) for name, hosts in listed.items()}, index)

    @cached_property
    def _by_properties(self) -> _Membership:
        return _Membership({name: self.ranks(name) for name, queue in self._queues.items() if queue.requires})

    @cached_property
    def _unrestricted(self) -> list[str]:
        return [name for name, queue in self._queues.items() if queue.hosts is None and not queue.requires]

    def _covering_by_hosts(self, job: Resources) -> Iterable[str]:
        membership = self._by_hosts
        if not membership.members or not membership.hosts:
            return ()
        runs = job.runs()
        if ranges.size(membership.hosts.positions_in(runs)) != ranges.size(job.ranks):
            return ()
        return membership.holding(membership.hosts.own_positions(runs))

    def _covering_by_properties(self, job: Resources) -> Iterable[str]:
        yield from self._unrestricted
        if self._inventory.properties:
            yield from self._by_properties.holding(job.ranks)
            return
        for name in self._by_properties.members:
            if matching_ranks(job, {"properties": self._queues[name].requires}) == job.ranks:
                yield name


class _Membership:
    """The members of some queues, as ranks or as positions among `hosts`."""

    def __init__(self, members: dict[str, Ranges], hosts: HostSet | None = None) -> None:
        self.members = members
        self.hosts = hosts
        self._index = LabelIndex(members)

    def holding(self, wanted: Ranges) -> Iterable[str]:
        if not wanted:
            return self.members
        candidates = self._index.meeting(((wanted[0][0], wanted[0][0] + 1),))
        return (name for name in candidates if ranges.intersection(wanted, self.members[name]) == wanted)


def setting_at(table: Json, path: Iterable[str]) -> Any:
    """The value below tables that may be absent, or None."""
    *tables, key = path
    for name in tables:
        table = table.get(name, {})
    return table.get(key)


def _is_known(settings: Settings) -> bool:
    """Whether each queue's hosts are known. If its `requires` is misspelt, a queue only seems to have every host."""
    if not settings.is_faulty("queues"):
        return True
    tables = settings.merged["queues"]
    if not isinstance(tables, Mapping):
        return False
    for name, table in tables.items():
        if name not in settings.table("queues"):
            return False
        faulty_keys = (key for key in table if settings.is_faulty("queues", name, key))
        if any(near_miss(str(key), _MEMBERSHIP) for key in faulty_keys):
            return False
    return True


def _check_virtual(name: str, tables: Json, real_names: Collection[str], settings: Settings) -> None:
    path, parent = ("queues", name, "parent"), tables[name]["parent"]
    if parent == name:
        settings.add("queue-virtual", path, f"the queue {quote(name)} is its own parent")
    elif parent not in settings.merged["queues"]:
        message = f"the parent of {quote(name)}, {quote(parent)}, is not in [queues]"
        settings.add("queue-undefined", path, message + settings.hint(parent, real_names))
    elif "parent" in tables.get(parent, ()):
        settings.add("queue-virtual", path, f"the parent of {quote(name)}, {quote(parent)}, is itself a virtual queue")
    for key in ("hosts", "requires"):
        if key in tables[name]:
            message = f'the virtual queue {quote(name)} uses its parent\'s resources, so it cannot have "{key}"'
            settings.add("queue-virtual", ("queues", name, key), message, at_key=True)


def _read_queue(table: Json, path: Path, settings: Settings) -> Queue:
    if "hosts" in table and "requires" in table:
        message = f"the queue {quote(str(path[-1]))} has both hosts and requires; keep requires"
        settings.add("queue-hosts", (*path, "hosts"), message, at_key=True)
    requires = []
    for index, term in enumerate(table.get("requires", ())):
        if term is not None and is_property_name(term.removeprefix("^")):
            requires.append(term)
        elif term is not None:
            message = f"{quote(term)} is not a valid property name, with or without ^ before it"
            settings.add("property-name", (*path, "requires", index), message)
    hosts = table.get("hosts", "all")
    return Queue(tuple(requires), None if hosts == "all" else settings.parse_hosts(hosts, (*path, "hosts")))
