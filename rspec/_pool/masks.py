"""Asking one question of all nodes at once, with a bit-sliced index.

A set of nodes is a *mask*: an integer with a bit for each node. A *quantity* is a number that each node has, such as
its free cores. It is kept as *bit planes*: one mask for each binary digit, least significant first. "Which nodes
have 8 free cores?" and "which have the most?" then take one operation for each digit, however many nodes there are.
"""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from functools import lru_cache

from .._findings.limits import check_listable
from .._ids import ranges
from .._ids.ranges import Ranges

Mask = int
Planes = list[Mask]
# The value of each quantity on one node.
Quantities = Mapping[Hashable, int]


class RankBits:
    """Which bit of a mask stands for which rank.

    The lowest rank has the highest bit, which `bit_length` finds at once. A gap in the ranks, however wide,
    takes one bit that is always 0, so that a run of ones is always a range of consecutive ranks.
    """

    def __init__(self, ranks: Ranges) -> None:
        check_listable(ranges.size(ranks), "nodes")
        self._ranks = ranks
        self._starts = [start for start, _ in ranks]
        self._width = ranges.size(ranks) + len(ranks)
        # How far below the highest bit each range begins.
        self._offsets = []
        # For each range, what a rank and the `bit_length` of its mask add up to.
        self._sums = []
        offset = 0
        for start, stop in ranks:
            self._offsets.append(offset)
            self._sums.append(start + self._width - offset)
            offset += stop - start + 1

    def mask_of_range(self, start: int, stop: int) -> Mask:
        """The mask of consecutive ranks, all of which have bits."""
        return ((1 << (stop - start)) - 1) << (self._sums[bisect_right(self._starts, start) - 1] - stop)

    def mask_of_rank(self, rank: int) -> Mask:
        """0 if the rank has no bit."""
        index = bisect_right(self._starts, rank) - 1
        return 1 << (self._sums[index] - rank - 1) if index >= 0 and rank < self._ranks[index][1] else 0

    def mask_of(self, ranks: Ranges) -> Mask:
        """The mask of any ranks. Those that have no bit are left out."""
        mask = 0
        for start, stop in ranges.intersection(ranks, self._ranks):
            mask |= self.mask_of_range(start, stop)
        return mask

    def ranges_in(self, mask: Mask) -> Iterator[tuple[int, int]]:
        """The ranks of a mask, lowest first. Each range is worked out only when it is asked for."""
        while top := mask.bit_length():
            # Inverting the mask finds its highest 0 bit, which is just below the highest run of ones.
            bottom = (mask ^ ((1 << top) - 1)).bit_length()
            start = self._sums[bisect_right(self._offsets, self._width - top) - 1] - top
            yield start, start + (top - bottom)
            mask &= (1 << bottom) - 1


class BitFields:
    """Packs a node's quantities into one integer, with a field for each that is wide enough for its largest value.

    A table of nodes has one plane for each bit of that integer.
    """

    def __init__(self, largest: Iterable[Quantities]) -> None:
        self.largest: dict[Hashable, int] = {}
        for quantities in largest:
            for name, value in quantities.items():
                self.largest[name] = max(self.largest.get(name, 0), value)
        self._fields: dict[Hashable, slice] = {}
        self.width = 0
        for name, value in self.largest.items():
            self._fields[name] = slice(self.width, self.width + value.bit_length())
            self.width += value.bit_length()

    def pack(self, quantities: Quantities) -> int:
        return sum(value << self._fields[name].start for name, value in quantities.items())

    def start_of(self, name: Hashable) -> int:
        return self._fields[name].start if name in self._fields else 0

    def planes_of(self, name: Hashable, all_planes: Planes) -> Planes:
        return all_planes[self._fields[name]] if name in self._fields else []


@lru_cache(maxsize=1024)
def set_bits(number: int) -> tuple[int, ...]:
    """The positions of the bits that are 1, lowest first."""
    return tuple(index for index in range(number.bit_length()) if (number >> index) & 1)


def _count_ones(nodes: Mask) -> int:
    return bin(nodes).count("1")


# Python 3.9 has no `bit_count`.
node_count: Callable[[Mask], int] = getattr(int, "bit_count", _count_ones)


def at_least(planes: Planes, amount: int, among: Mask) -> Mask:
    """The nodes on which a quantity is `amount` or more. `amount` must be positive."""
    if amount.bit_length() > len(planes):
        return 0
    # Compare digit by digit, upward from the amount's lowest 1 bit. Lower digits cannot make a node fall short.
    lowest_set_bit = (amount & -amount).bit_length() - 1
    enough = planes[lowest_set_bit]
    for index in range(lowest_set_bit + 1, len(planes)):
        if (amount >> index) & 1:
            enough &= planes[index]
        else:
            enough |= planes[index]
    return enough & among


def add_one(planes: Planes, nodes: Mask) -> None:
    """Add 1 to a quantity on these nodes, in place."""
    carry = nodes
    for index, plane in enumerate(planes):
        planes[index] = plane ^ carry
        carry &= plane
        if not carry:
            return
    planes.append(carry)


def total(planes: Planes, among: Mask) -> int:
    """The sum of a quantity over some nodes."""
    return sum([node_count(plane & among) << index for index, plane in enumerate(planes)])


def with_most(planes: Planes, among: Mask) -> Mask:
    """The nodes on which a quantity is highest."""
    for plane in reversed(planes):
        if with_one := among & plane:
            among = with_one
    return among


def with_least(planes: Planes, among: Mask) -> Mask:
    """The nodes on which a quantity is lowest."""
    for plane in reversed(planes):
        if with_zero := among ^ (among & plane):
            among = with_zero
    return among
