"""The future, as far as the pool knows it: when jobs expire, and which nodes are reserved when."""

from __future__ import annotations

import math
from bisect import bisect_left, bisect_right
from collections.abc import Callable
from typing import NamedTuple

from .._findings.errors import Error
from .._findings.messages import describe
from .._resources.terms import NO_LIMIT
from .allocations import Allocations
from .errors import Unsatisfiable
from .masks import Mask, node_count
from .search import Search

# Fluxion counts in whole seconds, and on reload kills a job that has none.
SHORTEST_DURATION = 1


class Reservation(NamedTuple):
    nodes: Mask
    start: float
    end: float


def checked_time(seconds: float, name: str, limit: float = NO_LIMIT) -> float:
    """A time that a caller gave, from 0 and below `limit`."""
    if type(seconds) is int and 0 <= seconds < limit:
        return seconds
    if isinstance(seconds, bool) or not isinstance(seconds, (int, float)) or not 0 <= seconds < limit:
        raise Error(f"{name} must be in seconds since 1970, not {describe(seconds)}")
    return float(seconds)


def reservation(nodes: Mask, start: float, end: float) -> Reservation:
    """One that ends at NO_LIMIT or later lasts for ever."""
    start, end = checked_time(start, "start"), checked_time(NO_LIMIT if end == math.inf else end, "end", math.inf)
    if end <= start:
        raise Error(f"end {end} is not after start {start}; both are seconds since 1970")
    return Reservation(nodes, start, end)


def expiration_of_job(start: float, duration: float, latest: float) -> float:
    """`latest` is when the inventory expires."""
    if start >= latest:
        raise Unsatisfiable(f"the inventory expired {start - latest:,.0f} s ago")
    if start + SHORTEST_DURATION > latest:
        raise Unsatisfiable("the inventory expires within a second")
    if duration == 0 or duration >= NO_LIMIT:
        return latest
    end = start + (duration if duration > SHORTEST_DURATION else SHORTEST_DURATION)
    return end if end < latest else latest


def reserved(reservations: dict[str, Reservation], start: float, end: float) -> Mask:
    """The nodes that are reserved at some time from `start` to just before `end`."""
    nodes = 0
    for each in reservations.values():
        if each.start < end and start < each.end:
            nodes |= each.nodes
    return nodes


def earliest_start(
    search: Search, allocations: Allocations, reservations: dict[str, Reservation], now: float, latest: float
) -> float | None:
    """A job gains room only when another job or a reservation ends, so only those times are tried."""
    future, start, duration = _Future(search, allocations), now, search.request.duration
    nodes = search.eligible & allocations.status.online
    if not reservations:
        found = future.first_fit(nodes, now, math.inf)
        return found if found is not None and found + SHORTEST_DURATION <= latest else None
    while start + SHORTEST_DURATION <= latest:
        # Until the next reservation ends, a later start can only run into more of them.
        next_end = min([each.end for each in reservations.values() if each.end > start], default=math.inf)
        allowed = nodes & ~reserved(reservations, start, expiration_of_job(start, duration, latest))
        found = future.first_fit(allowed, start, next_end)
        if found == start:
            return start
        start = next_end if found is None else found
    return None


class _Future:
    """Whether a job fits once the first so many of the running jobs have expired."""

    def __init__(self, search: Search, allocations: Allocations) -> None:
        self._search = search
        self._allocations = allocations
        self._ends = allocations.ends
        self._whole_nodes = search.whole_nodes(allocations.status)
        # The tables without the first `_ended` jobs. They are copied when they first change.
        self._tables = allocations.tables
        self._ended = 0

    def first_fit(self, nodes: Mask, start: float, end: float) -> float | None:
        """The first time from `start` to `end` at which the job fits these nodes."""
        ends = self._ends
        ended = self._count_idle_nodes(nodes)
        if ended is None:
            if not self._search.fits(self._allocations.status.down.tables, nodes):
                return None
            low, high = bisect_right(ends, (start, math.inf)), bisect_left(ends, (end, math.inf))
            ended = _first_true(lambda count: self._fits_after(count, nodes), low, high)
        if ended > len(ends):
            return None
        found = max(start, ends[ended - 1][0]) if ended else start
        return found if found <= end else None

    def _count_idle_nodes(self, nodes: Mask) -> int | None:
        """How many jobs must end, if all that matters are whole nodes, which can simply be counted."""
        if self._whole_nodes is None:
            return None
        nodes &= self._whole_nodes.nodes
        missing = self._whole_nodes.least - node_count(nodes & self._allocations.tables.nodes.idle)
        held_alone = self._allocations.held_alone
        for ended, (_, _, allocation) in enumerate(self._ends):
            if missing <= 0:
                return ended
            if (freed := held_alone(allocation)) is None:
                return None
            missing -= node_count(freed & nodes)
        return len(self._ends) if missing <= 0 else len(self._ends) + 1

    def _fits_after(self, count: int, nodes: Mask) -> bool:
        if count != self._ended and self._tables is self._allocations.tables:
            self._tables = self._tables.copy()
        for _, _, allocation in self._ends[self._ended : count]:
            self._tables.release(allocation.held)
        for _, _, allocation in self._ends[count : self._ended]:
            self._tables.take(allocation.held)
        self._ended = count
        return self._search.fits(self._tables, nodes)


def _first_true(test: Callable[[int], bool], low: int, high: int) -> int:
    """The least number from `low` to `high` that passes, or `high + 1`. All above one that passes must pass too.

    The steps start small, since each costs as much as it is long, and the answer is often near.
    """
    step, passing = 1, high + 1
    while low < passing:
        trial = min(low + step - 1, (low + passing) // 2)
        if test(trial):
            passing = trial
        else:
            low, step = trial + 1, 2 * step
    return passing
