"""Asking one question of all nodes at once.

A set of nodes is a *mask*: an integer with a bit for each. A *gauge* is a number that each node has, such as
its free cores, kept as one mask for each binary digit, called a *plane*. "Which nodes have 8 free cores?" and
"which have the most?" then take one operation for each digit, however scattered the answer is.
"""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Hashable, Iterable, Iterator, Mapping
from functools import lru_cache

from .._findings.limits import check_listable
from .._ids import ranges
from .._ids.ranges import Ranges

Mask = int
Readings = Mapping[Hashable, int]


class RankBits:
    """Which bit stands for which rank.

    The lowest rank has the highest bit, which `bit_length` finds at once. A gap in the ranks takes one bit.
    """

    def __init__(self, ranks: Ranges) -> None:
        check_listable(ranges.size(ranks), "nodes")
        self._ranks = ranks
        self._starts = [start for start, _ in ranks]
        self._width = ranges.size(ranks) + len(ranks)
        # How far below the highest bit each range begins.
        self._depths = []
        depth = 0
        for start, stop in ranks:
            self._depths.append(depth)
            depth += stop - start + 1

    def of_range(self, start: int, stop: int) -> Mask:
        """The mask of consecutive ranks, all of which have bits."""
        index = bisect_right(self._starts, start) - 1
        return ((1 << stop - start) - 1) << self._width - self._depths[index] - (stop - self._starts[index])

    def of(self, ranks: Ranges) -> Mask:
        mask = 0
        for start, stop in ranges.intersection(ranks, self._ranks):
            mask |= self.of_range(start, stop)
        return mask

    def ranges_in(self, mask: Mask) -> Iterator[tuple[int, int]]:
        """Lowest first, and only as many as are asked for."""
        while top := mask.bit_length():
            low = (mask ^ (1 << top) - 1).bit_length()
            depth = self._width - top
            index = bisect_right(self._depths, depth) - 1
            start = self._starts[index] + depth - self._depths[index]
            yield start, start + top - low
            mask &= (1 << low) - 1


class Gauges:
    """Where each gauge is in a list of planes. A node's *code* has its digit of every plane."""

    def __init__(self, highest: Iterable[Readings]) -> None:
        widths: dict[Hashable, int] = {}
        for readings in highest:
            for gauge, reading in readings.items():
                widths[gauge] = max(widths.get(gauge, 0), reading.bit_length())
        self._planes: dict[Hashable, slice] = {}
        self.plane_count = 0
        for gauge, width in widths.items():
            self._planes[gauge] = slice(self.plane_count, self.plane_count + width)
            self.plane_count += width

    def code(self, readings: Readings) -> int:
        return sum(reading << self._planes[gauge].start for gauge, reading in readings.items())

    def digits(self, planes: list[Mask], gauge: Hashable) -> list[Mask]:
        """The planes of one gauge, least significant first."""
        return planes[self._planes[gauge]] if gauge in self._planes else []


@lru_cache(maxsize=1024)
def ones(code: int) -> tuple[int, ...]:
    return tuple(index for index in range(code.bit_length()) if code >> index & 1)


def size(nodes: Mask) -> int:
    return bin(nodes).count("1")


def at_least(digits: list[Mask], amount: int, among: Mask) -> Mask:
    """The nodes that read `amount` or more, which is positive."""
    if amount >> len(digits):
        return 0
    lowest = (amount & -amount).bit_length() - 1
    enough = digits[lowest]
    for index in range(lowest + 1, len(digits)):
        enough = enough & digits[index] if amount >> index & 1 else enough | digits[index]
    return enough & among


def add_one(digits: list[Mask], nodes: Mask) -> None:
    """Count up on these nodes, in a gauge of the caller's own."""
    for index, plane in enumerate(digits):
        digits[index], nodes = plane ^ nodes, plane & nodes
        if not nodes:
            return
    digits.append(nodes)


def highest(digits: list[Mask], among: Mask) -> Mask:
    for plane in reversed(digits):
        among = among & plane or among
    return among


def lowest(digits: list[Mask], among: Mask) -> Mask:
    for plane in reversed(digits):
        among = among ^ among & plane or among
    return among
