"""What many jobs hold together, and what they hold twice."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from itertools import islice

from .._ids import spans
from .._ids.spans import Spans
from .._resources import children as child
from .._resources.children import Children
from .._resources.resources import combine, unite_all

Held = Spans[Children]


class Holdings:
    """A tree of unions: each level joins neighbours of the one below, and the top holds everything.

    Comparing jobs in pairs would be quadratic. The tree finds a job's rivals in a few steps.
    """

    def __init__(self, holders: list[Held]) -> None:
        # In order of rank, most unions only put two lists end to end.
        self._order = sorted(
            (index for index, held in enumerate(holders) if held), key=lambda index: holders[index][0][0]
        )
        self._levels = [[holders[index] for index in self._order]]
        while len(level := self._levels[-1]) > 1:
            pairs = list(map(unite, level[::2], level[1::2]))
            self._levels.append(pairs + level[2 * len(pairs) :])

    @property
    def total(self) -> Held:
        return self._levels[-1][0] if self._order else []

    def overlaps(self, most_rivals: int) -> Iterator[tuple[int, Held, list[int]]]:
        """Each holder that shares something: its index, what it shares, and the first few that it shares with."""
        if _size([self.total]) == _size(self._levels[0]):
            return
        twice = [common(left, right) for level in self._levels for left, right in zip(level[::2], level[1::2])]
        contested = unite_all(filter(None, twice), unite)
        for leaf, held in enumerate(self._levels[0]):
            if shared := common(held, contested):
                rivals = (other for other in self._holding(shared, len(self._levels) - 1, 0) if other != leaf)
                yield self._order[leaf], shared, [self._order[other] for other in islice(rivals, most_rivals)]

    def _holding(self, wanted: Held, depth: int, index: int) -> Iterator[int]:
        if index < len(self._levels[depth]) and common(wanted, self._levels[depth][index]):
            if depth == 0:
                yield index
            else:
                yield from self._holding(wanted, depth - 1, 2 * index)
                yield from self._holding(wanted, depth - 1, 2 * index + 1)


def unite(left: Held, right: Held) -> Held:
    if left and right and left[-1][1] <= right[0][0]:
        return [*left[:-1], *spans.joined([left[-1], right[0]]), *right[1:]]
    return combine(left, right, child.unite)


def common(small: Held, large: Held) -> Held:
    within = spans.clip(large, spans.covered(small))
    return combine(spans.clip(small, spans.covered(within)), within, child.intersect) if within else []


def _size(holders: list[Held]) -> int:
    ranks: Counter[Children] = Counter()
    for held in holders:
        for start, stop, children in held:
            ranks[children] += stop - start
    return sum(count * child.size(children) for children, count in ranks.items())
