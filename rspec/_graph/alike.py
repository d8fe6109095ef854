"""Which nodes of a graph contain the same vertices, so that what is worked out for one holds for all."""

from __future__ import annotations

from array import array
from collections.abc import Hashable
from itertools import count

from .._ids import ranges
from .columns import gathered
from .dialect import CHILD_TYPES
from .graph import Graph


class AlikeNodes:
    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self._first_alike: dict[int, int] = {}
        self._first_with: dict[Hashable, int] = {}

    def first(self, target: int) -> int:
        """Of the nodes asked about so far, the first whose vertices are the same as this one's, in the same order."""
        if target not in self._first_alike:
            self._first_alike[target] = self._first_with.setdefault(self._fingerprint(target), target)
        return self._first_alike[target]

    def positions(self, target: int) -> dict[int, int]:
        """The position of each vertex among all that are in a node."""
        return dict(zip(ranges.members(self.graph.all_below(target)), count()))

    def _fingerprint(self, target: int) -> Hashable:
        graph, columns = self.graph, self.graph.vertices
        rows = graph.all_below(target)
        shapes = tuple(gathered(columns.shapes, rows))
        parent_rows = gathered(graph.links.parents, rows)
        is_flat = parent_rows == array("i", [target]) * len(parent_rows)
        parents = () if is_flat else tuple(map(self.positions(target).get, parent_rows))
        ids: Hashable = gathered(columns.ids, rows).tobytes()
        if any(shape.type in CHILD_TYPES and "id" not in shape.metadata for shape in set(shapes)):
            ids = tuple(map(graph.id, ranges.members(rows)))
        return shapes, parents, ids, tuple(gathered(columns.leaves, rows))
