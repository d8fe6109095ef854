"""The state of every node, by ranges of ranks, with gauges that find nodes by what they have free."""

from __future__ import annotations

import copy
from bisect import bisect_right
from collections.abc import Callable, Hashable, Iterator

from .._findings.limits import ID_LIMIT
from .._ids import spans
from .._ids.spans import Spans
from .._resources.children import Children
from .gauges import Gauges, Mask, RankBits, ones
from .stock import Layout, Stock, after_returning, after_taking


class Ledger:
    def __init__(self, layouts: Spans[Layout]) -> None:
        distinct = spans.grouped(layouts)
        self.bits = RankBits(spans.covered(layouts))
        # How many domains the nodes have at most in each tier, short of the whole node.
        self.tier_sizes = [
            max(len(layout.tier(tier)) for layout in distinct)
            for tier in range(max((len(layout.tiers) - 1 for layout in distinct), default=0))
        ]
        readings = {layout: layout.readings(layout.children, len(self.tier_sizes)) for layout in distinct}
        self._gauges = gauges = Gauges(readings.values())
        self._planes: list[Mask] = [0] * gauges.plane_count
        # A stock holds from its start to the next. Ranks that the inventory lacks have None.
        self._starts = [-1, ID_LIMIT + 1]
        self._stocks: list[Stock | None] = [None, None]
        idle = {
            layout: Stock(gauges.code(readings[layout]), layout.children, (), layout, gauges, len(self.tier_sizes))
            for layout in distinct
        }
        for start, stop, layout in layouts:
            self._set(len(self._starts) - 2, start, stop, idle[layout])

    def copy(self) -> Ledger:
        made = copy.copy(self)
        made._planes, made._starts, made._stocks = self._planes[:], self._starts[:], self._stocks[:]
        return made

    def digits(self, gauge: Hashable) -> list[Mask]:
        return self._gauges.digits(self._planes, gauge)

    def stocks(self, nodes: Mask) -> Iterator[tuple[int, int, Stock]]:
        """The state of these nodes as spans, lowest first."""
        starts = self._starts
        for start, stop in self.bits.ranges_in(nodes):
            index = bisect_right(starts, start)
            while start < stop:
                edge, stock = min(stop, starts[index]), self._stocks[index - 1]
                assert stock
                yield start, edge, stock
                start, index = edge, index + 1

    def stock(self, rank: int) -> Stock:
        stock = self._stocks[bisect_right(self._starts, rank) - 1]
        assert stock
        return stock

    def take(self, held: Spans[Children]) -> None:
        """Ranks and ids that the inventory lacks are passed over. What is taken twice must be returned twice."""
        self._change(held, after_taking)

    def give_back(self, held: Spans[Children]) -> None:
        self._change(held, after_returning)

    def _change(self, held: Spans[Children], after: Callable[[Stock, Children], Stock]) -> None:
        starts = self._starts
        for start, stop, children in held:
            while start < stop:
                index = bisect_right(starts, start) - 1
                edge = min(stop, starts[index + 1])
                if stock := self._stocks[index]:
                    self._set(index, start, edge, after(stock, children))
                start = edge

    def _set(self, index: int, start: int, stop: int, new: Stock) -> None:
        """Change ranks that all lie in the span at `index`, and join them to neighbours in the same state."""
        starts, stocks, planes = self._starts, self._stocks, self._planes
        old = stocks[index]
        if new == old:
            return
        nodes = self.bits.of_range(start, stop)
        for plane in ones(new.code ^ old.code if old else new.code):
            planes[plane] ^= nodes
        if stop < starts[index + 1]:
            starts.insert(index + 1, stop)
            stocks.insert(index + 1, old)
        elif stocks[index + 1] == new:
            del starts[index + 1], stocks[index + 1]
        if start > starts[index]:
            starts.insert(index + 1, start)
            stocks.insert(index + 1, new)
        elif stocks[index - 1] == new:
            del starts[index], stocks[index]
        else:
            stocks[index] = new
