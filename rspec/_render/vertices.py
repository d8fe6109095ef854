"""Pairing the vertices of two graphs, and naming many vertices in a few words."""

from __future__ import annotations

import re
from array import array
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from itertools import compress, count
from operator import ne
from typing import Any, NamedTuple, Optional

from .._findings.messages import printable
from .._graph.graph import Graph
from .._graph.links import NONE
from .._ids import ranges
from .._ids.abridging import abridged
from .._ids.hostlist import Hostlist
from .._ids.runs import run_of
from .difference import LEFT, NO_HOSTS, RIGHT
from .text import folded_names, sorted_names

# The vertices of each side that have no partner yet.
_Waiting = tuple[list[int], list[int]]
_NO_PARTNER = -2
# What a vertex is paired by, given its side and the vertex.
_Key = Callable[[int, int], Optional[Hashable]]


class VertexInNode(NamedTuple):
    vertex: int
    # The node that it is or lies in, if any.
    node: int | None


class VertexPairs:
    """Which vertex of one graph is which of another. Ids cannot tell, since a new graph numbers them all anew.

    Nodes pair by host. Other vertices pair by path, within their node if they have one, and failing that by name.
    """

    def __init__(self, left: Graph, right: Graph) -> None:
        self.graphs = (left, right)
        # For each pair: its left vertex, its right vertex, and the node of the left one.
        self.pairs = (array("i"), array("i"))
        self.nodes: list[int | None] = []
        # On each side, the vertices that have no partner. The contents of an unpaired node are left out.
        self.unpaired: tuple[list[VertexInNode], list[VertexInNode]] = ([], [])
        self._pair_nodes()
        for one, other in list(zip(*self.pairs)):
            self._pair_contents(one, other)
        self._pair_contents(None, None)

    def unequal(self, left: Sequence[Any], right: Sequence[Any]) -> Iterator[int]:
        """The numbers of the pairs that differ in a column."""
        if self.pairs[LEFT] == self.pairs[RIGHT] and left == right:
            return iter(())
        return compress(
            count(), map(ne, map(left.__getitem__, self.pairs[LEFT]), map(right.__getitem__, self.pairs[RIGHT]))
        )

    def partners(self) -> array[int]:
        """The right vertex for each left one. An extra last item maps NONE, the parent of a root, to itself."""
        found = array("i", [_NO_PARTNER]) * len(self.graphs[LEFT].vertices) + array("i", [NONE])
        for one, other in zip(*self.pairs):
            found[one] = other
        return found

    def _pair_nodes(self) -> None:
        left, right = graphs = self.graphs
        waiting = list(ranges.members(left.targets())), list(ranges.members(right.targets()))
        # A host may have several ranks.
        waiting = self._pair(waiting, lambda side, node: (graphs[side].name(node), graphs[side].rank(node)))
        waiting = self._pair(waiting, lambda side, node: graphs[side].name(node))
        self.nodes += self.pairs[LEFT]
        for unpaired, nodes in zip(self.unpaired, waiting):
            unpaired += [VertexInNode(node, node) for node in nodes]

    def _pair_contents(self, *nodes: int | None) -> None:
        left, right = (list(ranges.members(graph.all_below(node))) for graph, node in zip(self.graphs, nodes))
        paths = [paths_within(*side) for side in zip(self.graphs, nodes, (left, right))]
        if paths[LEFT] == paths[RIGHT]:
            self.pairs[LEFT].extend(left)
            self.pairs[RIGHT].extend(right)
        else:
            waiting = self._pair_rearranged((left, right), paths)
            for unpaired, node, vertices in zip(self.unpaired, nodes, waiting):
                unpaired += [VertexInNode(vertex, node) for vertex in vertices]
        self.nodes += [nodes[LEFT]] * (len(self.pairs[LEFT]) - len(self.nodes))

    def _pair_rearranged(self, vertices: _Waiting, paths: list[list[str]]) -> _Waiting:
        first = len(self.pairs[LEFT])
        path_by_vertex = [dict(zip(*side)) for side in zip(vertices, paths)]
        waiting = self._pair(vertices, lambda side, vertex: path_by_vertex[side][vertex])
        if not all(waiting):
            return waiting
        name = [{vertex: path.rpartition("/")[2] for vertex, path in side.items()} for side in path_by_vertex]
        # Only a name that nothing else has shows a move: every chassis has an ssd0.
        repeated = {one for side in name for one, uses in Counter(side.values()).items() if uses > 1}
        waiting = self._pair(
            waiting, lambda side, vertex: None if name[side][vertex] in repeated else name[side][vertex]
        )
        partners: dict[int | None, int] = {}

        def by_parent(side: int, vertex: int) -> Hashable:
            parent = self.graphs[side].parent(vertex)
            if side == LEFT:
                parent = partners.get(parent, _NO_PARTNER)
            return parent, name[side][vertex]

        # What is inside a vertex that moved pairs by name within it, one level at a time.
        while all(waiting) and first < len(self.pairs[LEFT]):
            partners.update(zip(self.pairs[LEFT][first:], self.pairs[RIGHT][first:]))
            first = len(self.pairs[LEFT])
            waiting = self._pair(waiting, by_parent)
        return waiting

    def _pair(self, waiting: _Waiting, key: _Key) -> _Waiting:
        """Pair those whose keys are equal and not None, in order. Returns the others."""
        candidates: defaultdict[Hashable, deque[int]] = defaultdict(deque)
        for other in waiting[RIGHT]:
            candidates[key(RIGHT, other)].append(other)
        unpaired = []
        for one in waiting[LEFT]:
            if (wanted := key(LEFT, one)) is not None and candidates.get(wanted):
                self.pairs[LEFT].append(one)
                self.pairs[RIGHT].append(candidates[wanted].popleft())
            else:
                unpaired.append(one)
        return unpaired, sorted(other for others in candidates.values() for other in others)


def path_of(graph: Graph, vertex: int) -> str:
    return graph.path(vertex) or next(iter(graph.paths(vertex).values()), "") or graph.name(vertex)


def paths_within(graph: Graph, node: int | None, vertices: Sequence[int]) -> list[str]:
    """The vertices' paths, from their node down if they have one."""
    above = "" if node is None else f"{graph.path(node)}/"
    path = graph.vertices.path
    return [(path(vertex) or path_of(graph, vertex)).removeprefix(above) for vertex in vertices]


_WIDEST = 80


class VertexGroup(NamedTuple):
    """Nodes, vertices such as `socket1/core[8-9]` on some hosts, or others such as `/cluster0/rack[0-3]/ssd1`."""

    paths: str
    hosts: Hostlist
    # The paths and hosts, abridged for a message.
    text: str


def vertex_groups(graph: Graph, vertices: Iterable[VertexInNode], *, by_name: bool = False) -> Iterator[VertexGroup]:
    """Describe many vertices in a few groups. `by_name` keeps only the last part of each path."""
    by_node = defaultdict(list)
    for vertex, node in vertices:
        by_node[node].append(vertex)
    hosts: defaultdict[frozenset[str], list[str]] = defaultdict(list)
    for node, held in by_node.items():
        paths = paths_within(graph, node, [vertex for vertex in held if vertex != node])
        if by_name:
            paths = [path.rpartition("/")[2] for path in paths]
        if node is None:
            yield from _folded_paths(paths)
            continue
        if node in held:
            hosts[frozenset()].append(graph.name(node))
        if paths:
            hosts[frozenset(paths)].append(graph.name(node))
    for inside, names in hosts.items():
        some = sorted_names(map(run_of, names))
        if not inside:
            yield VertexGroup("", some, abridged(str(some)))
        for group in _folded_paths(sorted(inside)):
            yield VertexGroup(group.paths, some, f"{group.text} on {abridged(str(some))}")


def _folded_paths(paths: Iterable[str]) -> Iterator[VertexGroup]:
    """Names fold under each parent, and then parents that have the same names."""
    names = defaultdict(set)
    for path in paths:
        parent, slash, name = path.rpartition("/")
        names[parent, slash].add(name)
    parents = defaultdict(list)
    for (parent, slash), below in names.items():
        parents[slash, frozenset(below)].append(parent)
    for (slash, alike), above in parents.items():
        upper, lower = folded_names(above), folded_names(alike)
        whole = f"{upper}{slash}{lower}"
        # In `a/b,c/d/e` the last name would seem to be under `c/d` alone.
        is_clear = len(whole) <= _WIDEST and not any(map(_is_list, (upper, lower)))
        if is_clear:
            text = printable(whole)
        elif upper:
            text = f"{abridged(lower, 40)} under {abridged(upper)}"
        else:
            text = abridged(lower, 40)
        yield VertexGroup(whole, NO_HOSTS, text)


def _is_list(hostlist: str) -> bool:
    return "," in re.sub(r"\[.*?\]", "", hostlist)
