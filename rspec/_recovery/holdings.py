"""What many jobs hold together, and what they hold twice."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property, lru_cache
from itertools import islice

from .._ids import spans
from .._ids.spans import Spans
from .._resources import children as child
from .._resources.children import Children
from .._resources.resources import combine, unite_all

Held = Spans[Children]


class Holdings:
    """Something is held twice if the total is less than the sum of its parts.

    Comparing jobs in pairs would then be quadratic. A tree of unions, in which each level joins neighbours of the one
    below, finds a job's rivals in a few steps.
    """

    def __init__(self, holders: list[Held]) -> None:
        # In order of rank, most unions only put two lists end to end.
        firsts = {index: held[0][0] for index, held in enumerate(holders) if held}
        self._order = sorted(firsts, key=firsts.__getitem__)
        self._leaves = [holders[index] for index in self._order]
        self.total = _total(self._leaves)

    @cached_property
    def _levels(self) -> list[list[Held]]:
        levels = [self._leaves]
        while len(level := levels[-1]) > 1:
            pairs = list(map(unite, level[::2], level[1::2]))
            levels.append(pairs + level[2 * len(pairs) :])
        return levels

    def overlaps(self, most_rivals: int) -> Iterator[tuple[int, Held, list[int]]]:
        """Each holder that shares something: its index, what it shares, and the first few that it shares with."""
        if _size([self.total]) == _size(self._leaves):
            return
        twice = [common(left, right) for level in self._levels for left, right in zip(level[::2], level[1::2])]
        contested = unite_all(filter(None, twice), unite)
        for leaf, held in enumerate(self._leaves):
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


def _total(holders: list[Held]) -> Held:
    """Jobs that share nodes mostly have the very same ranks, and nodes are shared out in few ways."""
    united = lru_cache(maxsize=None)(child.unite)
    by_ranks: defaultdict[tuple[int, int], list[Children]] = defaultdict(list)
    for held in holders:
        for start, stop, children in held:
            by_ranks[start, stop].append(children)
    # What still overlaps starts a new stretch.
    stretches: list[list[tuple[int, int, Children]]] = [[]]
    edge = 0
    for (start, stop), shares in sorted(by_ranks.items()):
        if start < edge:
            stretches.append([])
        stretches[-1].append((start, stop, shares[0] if len(shares) == 1 else unite_all(shares, united)))
        edge = stop
    return unite_all(list[Held](map(spans.joined, stretches)), unite)


def unite(left: Held, right: Held) -> Held:
    if left and right and left[-1][1] <= right[0][0]:
        return [*left[:-1], *spans.joined([left[-1], right[0]]), *right[1:]]
    return combine(left, right, child.unite)


def common(small: Held, large: Held) -> Held:
    within = spans.clip(large, spans.covered(small))
    return combine(spans.clip(small, spans.covered(within)), within, child.intersect) if within else []


def _size(holders: list[Held]) -> int:
    ranks: defaultdict[Children, int] = defaultdict(int)
    for held in holders:
        for start, stop, children in held:
            ranks[children] += stop - start
    return sum(count * child.size(children) for children, count in ranks.items())
