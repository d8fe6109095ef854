"""Meeting several amounts at once from parts that can each serve in several ways.

A *vector* has one amount for each thing that is wanted. A part's *offers* are the largest vectors that it can give:
a node of 6 cores offers (3, 0), (1, 1) and (0, 2) slots of 2 and of 3 cores.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cache
from itertools import product
from operator import add, ge, gt, mul, sub
from typing import Any, NamedTuple

from .._findings.errors import Error

Vector = tuple[int, ...]

# Packing is NP-hard, and a scheduler must not hang on one job. This is a second or two of work.
_MOST_STEPS = 500_000
# Comparing more vectors than this in pairs costs more than carrying the needless ones along.
_MOST_COMPARED = 200
_MOST_SUBSETS = 64
_SAMPLE = 12


class AlikeParts(NamedTuple):
    """`length` parts in a row that make the same offers."""

    part: Any
    length: int
    offers: Collection[Vector]


class Share(NamedTuple):
    """What each of some alike parts gives, from position `start` up to `stop`."""

    part: Any
    start: int
    stop: int
    amounts: Vector


class Effort:
    """Limits the part of a search that chooses among several offers."""

    def __init__(self) -> None:
        self.steps_left = _MOST_STEPS
        # Until this is set, `sums` keeps only a sample of a long list, which is mostly enough to find a placement.
        self.is_thorough = False
        self.has_sampled = False

    def spend(self, steps: int) -> None:
        self.steps_left -= steps
        if steps and self.steps_left < 0:
            raise Error("the pool gave up the search, since the job's kinds of slot can be combined in too many ways")

    def sample(self, vectors: list[Vector]) -> list[Vector]:
        if self.is_thorough or len(vectors) <= _SAMPLE:
            return vectors
        self.has_sampled = True
        return vectors[:: len(vectors) // _SAMPLE + 1]

    def renew(self) -> None:
        self.steps_left = _MOST_STEPS


def largest(vectors: Iterable[Vector]) -> list[Vector]:
    """The vectors without those that another covers. A long list may keep some."""
    # In sorted order, the last of those that differ only in their last amount is the largest.
    found = list({vector[:-1]: vector for vector in sorted(vectors)}.values())[::-1]
    if len(found) > _MOST_COMPARED:
        return found
    kept: list[Vector] = []
    for vector in found:
        if not any(all(map(ge, other, vector)) for other in kept):
            kept.append(vector)
    return kept


def sums(groups: Iterable[AlikeParts], most: Vector, effort: Effort) -> list[Vector]:
    """The offers of all these parts together, cut to `most`."""
    totals = [(0,) * len(most)]
    for _, length, offers in groups:
        if len(offers) == 1:
            offers, length = [tuple(amount * length for amount in offer) for offer in offers], 1
        offers = effort.sample(list(offers))
        for _ in range(length):
            effort.spend(len(totals) * len(offers) - 1)
            before = totals
            every = (tuple(map(min, map(add, total, offer), most)) for total in totals for offer in offers)
            totals = effort.sample(largest(every))
            if totals == before:
                break
        if totals[0] == most:
            return [most]
    return totals


def cover(groups: Iterable[AlikeParts], wanted: Vector, sizes: Sequence[Vector], effort: Effort) -> list[Share] | None:
    """Shares that add up to `wanted`, from the earliest parts if that works. None only if there are no such shares.

    Each of `sizes` says how much of one resource, such as cores, each wanted thing takes. They only guide the search.
    """
    left, shares, seen = wanted, [], []
    for group in groups:
        seen.append(group)
        start = 0
        while start < group.length and any(amounts := _choices(group.offers, left, sizes)[-1]):
            times = min(group.length - start, *(rest // amount for rest, amount in zip(left, amounts) if amount))
            shares.append(Share(group.part, start, start + times, amounts))
            left = tuple(rest - amount * times for rest, amount in zip(left, amounts))
            start += times
        if not any(left):
            return shares
    if all(len(group.offers) == 1 for group in seen):
        return None
    return _backtrack(seen, wanted, sizes, effort)


def _choices(offers: Collection[Vector], left: Vector, sizes: Sequence[Vector]) -> list[Vector]:
    """What a part can give of what is left, with the most useful last."""
    cut = {tuple(map(min, offer, left)) for offer in offers}
    if len(cut) == 1:
        return list(cut)
    # Of choices that use as much, the one with the fewest things leaves small ones, which fit anywhere.
    return sorted(cut, key=lambda amounts: ([_weight(amounts, size) for size in sizes], -sum(amounts), amounts))


def _backtrack(groups: list[AlikeParts], wanted: Vector, sizes: Sequence[Vector], effort: Effort) -> list[Share] | None:
    parts = [(group, position) for group in groups for position in range(min(group.length, sum(wanted)))]
    weights = list(dict.fromkeys([*sizes, *_rounded(sizes), *_subsets(len(wanted))]))

    @cache
    def heaviest(offers: tuple[Vector, ...]) -> Vector:
        return tuple(max(_weight(offer, weight) for offer in offers) for weight in weights)

    # However the wanted things are weighted, the parts from each position on can give no more than this.
    room = [(0,) * len(weights)]
    for group, _ in reversed(parts):
        room.append(tuple(map(add, room[-1], heaviest(tuple(group.offers)))))
    room.reverse()
    # Each state is a position and what is left to find there. It is stored with what was left one part earlier.
    earlier: dict[tuple[int, Vector], Vector] = {}
    waiting = [(0, wanted, wanted)]
    while waiting:
        index, left, before = waiting.pop()
        if (index, left) in earlier:
            continue
        earlier[index, left] = before
        if not any(left):
            return _shares(parts[:index], left, earlier)
        effort.spend(len(weights))
        if not any(map(gt, (_weight(left, weight) for weight in weights), room[index])):
            offers = parts[index][0].offers
            effort.spend(len(offers))
            waiting += [(index + 1, tuple(map(sub, left, each)), left) for each in _choices(offers, left, sizes)]
    return None


def _shares(
    parts: list[tuple[AlikeParts, int]], left: Vector, earlier: dict[tuple[int, Vector], Vector]
) -> list[Share]:
    shares = []
    for index, (group, position) in reversed(list(enumerate(parts, 1))):
        before = earlier[index, left]
        if before != left:
            shares.append(Share(group.part, position, position + 1, tuple(map(sub, before, left))))
        left = before
    return shares[::-1]


def _rounded(sizes: Sequence[Vector]) -> Iterator[Vector]:
    """Sizes in coarser units, which show what remainders go to waste: 7 cores hold just two slots of 3 or of 4."""
    for size in sizes:
        for unit in set(size) - {0, 1}:
            yield tuple(amount // unit for amount in size)
            yield tuple(-(-amount // unit) for amount in size)


def _subsets(length: int) -> list[Vector]:
    """Weights of 0 and 1. Where each part serves one thing, a search within all their bounds never has to turn back."""
    if 2**length <= _MOST_SUBSETS:
        return list(product((0, 1), repeat=length))[1:]
    return [(1,) * length, *(tuple(int(index == one) for index in range(length)) for one in range(length))]


def _weight(amounts: Vector, weights: Vector) -> int:
    return sum(map(mul, amounts, weights))
