"""Pools that lie outside any node, such as the SSDs of a chassis.

The pools of one parent vertex are a *store*. A node that has none of a kind draws on the nearest store above it.
Stores are numbered, and a ledger keeps them as if they were ranks.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator

from .._ids import spans
from .._ids.spans import Spans
from .._resources.children import Children
from .ledger import Ledger
from .stock import Need, covering, totals


class Budget:
    """What the stores can still give while one job is being placed."""

    def __init__(self, stores: Ledger, serving: Spans[dict[str, int]], need: Need) -> None:
        self._stores = stores
        self._serving = serving
        self._for_unit = dict(totals(need, 1))
        self._drawn: Counter[tuple[int, str]] = Counter()

    def draw(self, start: int, stop: int, units: int, most: int) -> Iterator[tuple[int, int, int]]:
        """Draw for up to `units` on each of these ranks, and `most` in all. Yields the spans that got some."""
        for low, high, _, served in spans.overlay([(start, stop, True)], spans.clip(self._serving, ((start, stop),))):
            stores = {kind: store for kind, store in (served or {}).items() if kind in self._for_unit}
            for rank in range(low, high):
                afforded = (self._left(store, kind) // self._for_unit[kind] for kind, store in stores.items())
                if not (taken := min(units, most, *afforded)):
                    break
                self._drawn.update({(store, kind): self._for_unit[kind] * taken for kind, store in stores.items()})
                most -= taken
                yield rank, rank + 1, taken

    def granted(self) -> Spans[Children]:
        """The pools that cover what was drawn."""
        amounts: dict[int, dict[str, int]] = {}
        for (store, kind), amount in sorted(self._drawn.items()):
            amounts.setdefault(store, {})[kind] = amount
        stocks = ((store, self._stores.stock(store)) for store in amounts)
        return [(store, store + 1, covering(stock.layout, stock.free, amounts[store])) for store, stock in stocks]

    def _left(self, store: int, kind: str) -> int:
        stock = self._stores.stock(store)
        return stock.layout.amounts(stock.free).get(kind, 0) - self._drawn[store, kind]
