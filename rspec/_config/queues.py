"""The queues of a Flux configuration (RFC 33), and which of them covers a job."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from .._findings.errors import Error
from .._findings.messages import describe, near_miss, quote
from .._ids import ranges
from .._ids.hostlist import runs_of
from .._ids.hostset import HostSet
from .._resources.constraint import matching_ranks
from .._resources.resources import Resources

_KEYS = ("hosts", "requires", "parent")
_Covers = Callable[[Resources], bool]


class Queues:
    def __init__(self, config: Mapping[str, Any], inventory: Resources | None) -> None:
        tables = config.get("queues", {})
        if not isinstance(tables, Mapping):
            raise Error(f"queues must be a table with a table for each queue, not {describe(tables)}")
        # The real queue of each name: itself, or the parent of a virtual queue.
        self.real: dict[str, str] = {}
        self._covers: dict[str, _Covers] = {}
        for name, table in tables.items():
            try:
                if not isinstance(table, Mapping):
                    raise Error(f"it must be a table, not {describe(table)}")
                for key in table:
                    # Without its hosts or requires, a queue would cover everything.
                    if key not in _KEYS and (meant := near_miss(str(key), _KEYS)):
                        raise Error(f'{quote(str(key))} is unknown; is it a slip for "{meant}"?')
                self.real[name] = _real_queue(name, table, tables)
                if self.real[name] == name:
                    self._covers[name] = _coverage(table, inventory)
            except Error as error:
                raise Error(f"the queue {quote(str(name))} is misconfigured: {error}") from None

    def covering(self, job: Resources) -> list[str]:
        """The real queues that cover all of a job's ranks."""
        return [name for name, covers in self._covers.items() if covers(job)]


def _real_queue(name: str, table: Mapping[str, Any], tables: Mapping[str, Any]) -> str:
    if "parent" not in table:
        return name
    parent = table["parent"]
    if not isinstance(parent, str) or parent not in tables:
        raise Error(f"its parent must name a configured queue, and {describe(parent)} does not")
    if isinstance(tables[parent], Mapping) and "parent" in tables[parent]:
        raise Error(f"its parent {quote(parent)} is itself a virtual queue")
    if "hosts" in table or "requires" in table:
        raise Error("a virtual queue has its parent's resources, and no hosts or requires of its own")
    return parent


def _coverage(table: Mapping[str, Any], inventory: Resources | None) -> _Covers:
    if "hosts" in table and "requires" in table:
        raise Error("it has both hosts and requires; keep one")
    if "requires" in table:
        return _coverage_by_properties(table["requires"], inventory)
    hosts = table.get("hosts", "all")
    if not isinstance(hosts, str) or not hosts:
        raise Error(f'hosts must be a hostlist in a string, or "all", not {describe(hosts)}')
    if hosts == "all":
        return lambda _: True
    members = HostSet(runs_of(hosts))
    return lambda job: ranges.size(members.positions_in(job.runs())) == ranges.size(job.ranks)


def _coverage_by_properties(requires: Any, inventory: Resources | None) -> _Covers:
    if not isinstance(requires, (list, tuple)) or not all(isinstance(name, str) for name in requires):
        raise Error('requires must be an array of property names, such as ["batch"]')
    constraint = {"properties": requires}
    members = matching_ranks(inventory or Resources(), constraint)
    if inventory and inventory.properties:
        return lambda job: ranges.intersection(job.ranks, members) == job.ranks
    return lambda job: matching_ranks(job, constraint) == job.ranks
