"""Which vertex of one graph is which of another. Their ids cannot tell, since a new graph numbers all anew."""

from __future__ import annotations

from array import array
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Hashable, Iterator, Sequence
from itertools import compress, count
from operator import ne
from typing import Any, NamedTuple, Optional

from .._graph.graph import Graph
from .._ids import ranges

# The vertices of each side that have no counterpart yet.
_Waiting = tuple[list[int], list[int]]
_Key = Callable[[int, int], Optional[Hashable]]


class Located(NamedTuple):
    vertex: int
    # The node that it is or lies in, if any.
    node: int | None


class Counterparts:
    """Nodes pair by host. The rest pair by path, within their node if they have one, and failing that by name."""

    def __init__(self, left: Graph, right: Graph) -> None:
        self.graphs = (left, right)
        # Side by side: the vertices that pair, and for each pair the left one's node.
        self.pairs = (array("i"), array("i"))
        self.nodes: list[int | None] = []
        # What has no counterpart, bar the contents of a node that has none.
        self.lone: tuple[list[Located], list[Located]] = ([], [])
        self._pair_nodes()
        for one, other in list(zip(*self.pairs)):
            self._pair_contents(one, other)
        self._pair_contents(None, None)

    def unequal(self, left: Sequence[Any], right: Sequence[Any]) -> Iterator[int]:
        """The numbers of the pairs that differ in a column."""
        return compress(count(), map(ne, map(left.__getitem__, self.pairs[0]), map(right.__getitem__, self.pairs[1])))

    def partners(self) -> array[int]:
        """For each left vertex, the right one or -2. At -1, the parent of a root, is -1."""
        found = array("i", [-2]) * len(self.graphs[0].vertices) + array("i", [-1])
        for one, other in zip(*self.pairs):
            found[one] = other
        return found

    def _pair_nodes(self) -> None:
        left, right = graphs = self.graphs
        waiting = list(ranges.members(left.targets())), list(ranges.members(right.targets()))
        # A host may have several ranks.
        waiting = self._pair(waiting, lambda side, node: (graphs[side].name(node), graphs[side].rank(node)))
        waiting = self._pair(waiting, lambda side, node: graphs[side].name(node))
        self.nodes += self.pairs[0]
        for lone, nodes in zip(self.lone, waiting):
            lone += [Located(node, node) for node in nodes]

    def _pair_contents(self, *nodes: int | None) -> None:
        left, right = (list(ranges.members(graph.all_below(node))) for graph, node in zip(self.graphs, nodes))
        places = [places_in(*side) for side in zip(self.graphs, nodes, (left, right))]
        if places[0] == places[1]:
            self.pairs[0].extend(left)
            self.pairs[1].extend(right)
        else:
            waiting = self._pair_rearranged((left, right), places)
            for lone, node, vertices in zip(self.lone, nodes, waiting):
                lone += [Located(vertex, node) for vertex in vertices]
        self.nodes += [nodes[0]] * (len(self.pairs[0]) - len(self.nodes))

    def _pair_rearranged(self, vertices: _Waiting, places: list[list[str]]) -> _Waiting:
        first = len(self.pairs[0])
        place = [dict(zip(*side)) for side in zip(vertices, places)]
        waiting = self._pair(vertices, lambda side, vertex: place[side][vertex])
        if not all(waiting):
            return waiting
        name = [{vertex: path.rpartition("/")[2] for vertex, path in side.items()} for side in place]
        # Only a name that nothing else has shows a move: every chassis has an ssd0.
        repeated = {one for side in name for one, uses in Counter(side.values()).items() if uses > 1}
        waiting = self._pair(
            waiting, lambda side, vertex: None if name[side][vertex] in repeated else name[side][vertex]
        )
        partners: dict[int | None, int] = {}

        def by_parent(side: int, vertex: int) -> Hashable:
            parent = self.graphs[side].parent(vertex)
            return partners.get(parent, -1) if side == 0 else parent, name[side][vertex]

        while all(waiting) and first < len(self.pairs[0]):
            partners.update(zip(self.pairs[0][first:], self.pairs[1][first:]))
            first = len(self.pairs[0])
            waiting = self._pair(waiting, by_parent)
        return waiting

    def _pair(self, waiting: _Waiting, key: _Key) -> _Waiting:
        """Pair those whose keys are equal and not None, in order. Returns the others."""
        candidates: defaultdict[Hashable, deque[int]] = defaultdict(deque)
        for other in waiting[1]:
            candidates[key(1, other)].append(other)
        unpaired = []
        for one in waiting[0]:
            if (wanted := key(0, one)) is not None and candidates.get(wanted):
                self.pairs[0].append(one)
                self.pairs[1].append(candidates[wanted].popleft())
            else:
                unpaired.append(one)
        return unpaired, sorted(other for others in candidates.values() for other in others)


def place_of(graph: Graph, vertex: int) -> str:
    return graph.path(vertex) or next(iter(graph.paths(vertex).values()), "") or graph.name(vertex)


def places_in(graph: Graph, node: int | None, vertices: Sequence[int]) -> list[str]:
    """The vertices' paths, from their node down if they have one."""
    above = "" if node is None else f"{graph.path(node)}/"
    path = graph.vertices.path
    return [(path(vertex) or place_of(graph, vertex)).removeprefix(above) for vertex in vertices]
