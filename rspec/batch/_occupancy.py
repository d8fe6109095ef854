"""Where a cluster's jobs sit: on the inventory's ranks, and on ids of their own where only counts are known."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from .._findings.errors import Error
from .._findings.messages import counted
from .._ids import ranges
from .._ids.ranges import Ranges
from .._resources import placement
from ._allocation import Allocation, Amount, Doubts, Share, doubts_of, held_shares, hosts_text, ids_of, short_name
from ._listing import Node


class Seats(NamedTuple):
    allocation: Allocation
    by_rank: dict[int, Share]
    doubts: Doubts


class _Stock:
    """The ids of one kind that each rank has, and those that no job has yet."""

    def __init__(self, whole: list[Ranges]) -> None:
        self._whole = whole
        self._free = list(whole)
        self.overfull: set[int] = set()

    def reserve(self, rank: int, amount: Amount) -> None:
        if amount and not isinstance(amount, int):
            self._free[rank] = ranges.difference(self._free[rank], amount)

    def take(self, rank: int, amount: Amount) -> Ranges:
        """The lowest free ids for a count, and past those the lowest of other jobs."""
        if not amount or not isinstance(amount, int):
            return ids_of(amount)
        taken = _lowest(self._free[rank], amount)
        self.reserve(rank, taken)
        if lacking := amount - ranges.size(taken):
            self.overfull.add(rank)
            return ranges.union(taken, _lowest(ranges.difference(self._whole[rank], taken), lacking))
        return taken


def _lowest(ids: Ranges, count: int) -> Ranges:
    return placement.ranks_at(ids, ((0, count),))


class Occupancy:
    def __init__(self, nodes: Sequence[Node]) -> None:
        self._hosts = [node.whole.host for node in nodes]
        self._ranks = {host: rank for rank, host in enumerate(self._hosts)}
        # One command may give a host its domain where another does not.
        self._ranks_by_short_name: dict[str, list[int]] = {}
        for rank, host in enumerate(self._hosts):
            self._ranks_by_short_name.setdefault(short_name(host), []).append(rank)
        self._cores = _Stock([ids_of(node.whole.cores) for node in nodes])
        self._gpus = _Stock([ids_of(node.whole.gpus) for node in nodes])
        self._assumed = 0

    def seat(self, jobs: Mapping[str, Allocation | Error]) -> dict[str, Seats | Error]:
        """Jobs whose ids are known come first, and the others get what those leave."""
        located = {job: own if isinstance(own, Error) else self._located(job, own) for job, own in jobs.items()}
        return {job: own if isinstance(own, Error) else self._seats(own) for job, own in located.items()}

    def notes(self) -> list[str]:
        notes = []
        if self._assumed:
            jobs = counted(self._assumed, "job")
            notes.append(f"ids are assumed for {jobs}: only counts are known, so each has the lowest that are free")
        for noun, stock in (("cores", self._cores), ("GPUs", self._gpus)):
            if stock.overfull:
                hosts = hosts_text(self._hosts[rank] for rank in sorted(stock.overfull))
                notes.append(f"the jobs on {hosts} count more {noun} than are there, so they overlap or have fewer")
        return notes

    def _located(self, job: str, allocation: Allocation) -> Allocation | Error:
        """Leave the job one share for each of its nodes, and set aside the ids that it is known to have."""
        try:
            allocation.shares = [share._replace(host=self._own_name(share.host)) for share in allocation.shares]
            shares = held_shares(allocation, job)
        except Error as error:
            return error
        if strangers := [share.host for share in shares if share.host not in self._ranks]:
            if len(strangers) == len(shares):
                return Error(f"it is on {hosts_text(strangers)}, which the list of nodes does not have")
            allocation.notes.append(f"missing from R: {hosts_text(strangers)}, which the list of nodes does not have")
        allocation.shares = [share for share in shares if share.host in self._ranks]
        for share in allocation.shares:
            self._cores.reserve(self._ranks[share.host], share.cores)
            self._gpus.reserve(self._ranks[share.host], share.gpus)
        return allocation

    def _own_name(self, host: str) -> str:
        if host in self._ranks:
            return host
        short = short_name(host)
        alike = [self._hosts[rank] for rank in self._ranks_by_short_name.get(short, ())]
        return alike[0] if len(alike) == 1 and short in (host, alike[0]) else host

    def _seats(self, allocation: Allocation) -> Seats:
        by_rank = {self._ranks[share.host]: share for share in allocation.shares}
        doubts = doubts_of(allocation.shares)
        self._assumed += bool(doubts.counted_cores or doubts.counted_gpus)
        numbered = {
            rank: Share(share.host, self._cores.take(rank, share.cores), self._gpus.take(rank, share.gpus))
            for rank, share in by_rank.items()
        }
        return Seats(allocation, numbered, doubts)
