"""The graph that Fluxion holds once it is loaded: the inventory's own, or one that it builds from R_lite.

Neither is indexed all at once, so the cost of finding a job's vertices depends only on the size of the job.
"""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterable
from functools import cached_property, lru_cache
from typing import NamedTuple, Union

from .._ids import ranges, spans
from .._ids.runs import DIGITS
from .._resources import placement
from .._resources.children import Children, children_of, size
from .._resources.resources import Resources
from .dialect import CONTAINMENT
from .graph import Graph

_NODES_REMEMBERED = 2048
_ROOT = 0


class Identity(NamedTuple):
    """What must be the same in a job's vertex and in the inventory's. Unit and status may differ."""

    type: str
    basename: str
    name: str
    id: int
    size: int
    rank: int
    paths: dict[str, str]

    @property
    def path(self) -> str:
        return self.paths.get(CONTAINMENT) or next(iter(self.paths.values()), self.name)


def identity_in(graph: Graph, vertex: int) -> Identity:
    kind, number, rank = graph.type(vertex), graph.id(vertex), graph.rank(vertex)
    return Identity(
        kind, graph.basename(vertex), graph.name(vertex), number, graph.size(vertex), rank, graph.paths(vertex)
    )


def node_of(root: str, host: str, rank: int) -> Identity:
    """The vertex that Fluxion makes for a host of R_lite, and looks for if a job has no graph."""
    stem = host.rstrip(DIGITS)
    number = int(host[len(stem) :]) if stem != host else -1
    return Identity("node", stem or host, host, number, 1, rank, {CONTAINMENT: f"{root}/{host}"})


class GivenGraph:
    """An inventory's own graph. Fluxion reads all of it, including the excluded hosts."""

    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._by_path = lru_cache(_NODES_REMEMBERED)(self._paths_below)
        self._children_found_by_name: dict[int, Children] = {}
        self._positions = placement.to_zero(graph.rows)
        self.first = next(iter(graph), 0)
        self.root = next((top for top in ranges.members(graph.roots()) if graph.path(top).count("/") == 1), None)

    def identity(self, vertex: int) -> Identity:
        return identity_in(self._graph, vertex)

    def unique_id(self, vertex: int) -> int:
        return self._graph.unique_id(vertex)

    def properties(self, vertex: int) -> dict[str, str]:
        return self._graph.properties(vertex)

    def position(self, vertex: int) -> int:
        """Its index in "nodes"."""
        return vertex + (spans.value_at(self._positions, vertex) or 0)

    def rank(self, vertex: int) -> int:
        return self._graph.rank(vertex)

    def children(self, vertex: int) -> Iterable[int]:
        return ranges.members(self._graph.children(vertex))

    def has_edge(self, source: int, target: int) -> bool:
        return self._graph.parent(target) == source or (source, target) in self._other_edges

    def find(self, path: str, rank: int) -> int | None:
        if (found := self._outside_nodes.get((path, rank))) is not None:
            return found
        # A vertex is usually below the node of its rank, but may have none.
        home, above = self._targets.get(rank), path
        while home is None and (above := above.rpartition("/")[0]):
            home = self._target_paths.get(above)
        return None if home is None else self._by_path(home).get((path, rank))

    def namesake(self, wanted: Identity) -> int | None:
        """Where a vertex may have moved to: one of its type and name, on its node if it has one."""
        graph, home = self._graph, self._target_paths.get(wanted.path, self._targets.get(wanted.rank))
        near = graph.below(home).get(wanted.type, ())
        if home is not None and graph.type(home) == wanted.type:
            return home
        return next((vertex for vertex in ranges.members(near) if graph.name(vertex) == wanted.name), None)

    def children_found_by_name(self, node: int) -> Children:
        """What Fluxion can find from R_lite alone: children such as core3, directly below the node."""
        if node not in self._children_found_by_name:
            graph, found = self._graph, dict[str, list[int]]()
            path, rank = graph.path(node), graph.rank(node)
            for vertex in self.children(node):
                kind, number = graph.type(vertex), graph.id(vertex)
                is_plain = graph.rank(vertex) == rank and graph.size(vertex) == 1 and number >= 0
                if is_plain and graph.path(vertex) == f"{path}/{kind}{number}":
                    found.setdefault(kind, []).append(number)
            self._children_found_by_name[node] = children_of(
                {kind: ranges.from_ids(ids) for kind, ids in found.items()}
            )
        return self._children_found_by_name[node]

    @cached_property
    def _targets(self) -> dict[int, int]:
        graph = self._graph
        return {rank: target for target in ranges.members(graph.targets()) if (rank := graph.rank(target)) >= 0}

    @cached_property
    def _target_paths(self) -> dict[str, int]:
        return {self._graph.path(target): target for target in ranges.members(self._graph.targets())}

    @cached_property
    def _outside_nodes(self) -> dict[tuple[str, int], int]:
        return self._indexed(ranges.union(self._graph.targets(), self._graph.all_below(None)))

    def _paths_below(self, target: int) -> dict[tuple[str, int], int]:
        return self._indexed(self._graph.all_below(target))

    def _indexed(self, vertices: ranges.Ranges) -> dict[tuple[str, int], int]:
        graph = self._graph
        return {
            (graph.path(vertex) or self.identity(vertex).path, graph.rank(vertex)): vertex
            for vertex in ranges.members(vertices)
        }

    @cached_property
    def _other_edges(self) -> set[tuple[int, int]]:
        """The edges from a child back to its parent, and those of subsystems other than containment."""
        links, crossing = self._graph.links, self._graph.index.cross_links.edges
        return {(links.sources[edge], links.targets[edge]) for edges in crossing.values() for edge in edges}


class _RankRun(NamedTuple):
    """Neighbouring ranks that have the same children, and so take `stride` vertices each from `first` on."""

    first: int
    stride: int
    rank: int
    children: Children


class _Place(NamedTuple):
    """The node that a vertex is on."""

    node: int
    rank: int
    children: Children


class BuiltGraph:
    """The graph that Fluxion builds: /cluster0, its nodes and their children, numbered in the order of R_lite."""

    root = first = _ROOT
    _CLUSTER = Identity("cluster", "cluster", "cluster0", 0, 1, -1, {CONTAINMENT: "/cluster0"})

    def __init__(self, resources: Resources) -> None:
        self.resources = resources
        self._runs: list[_RankRun] = []
        by_rank, first = [], _ROOT + 1
        for children, pairs in spans.grouped(resources.children).items():
            for start, stop in pairs:
                self._runs.append(run := _RankRun(first, 1 + size(children), start, children))
                by_rank.append((start, stop, run))
                first += run.stride * (stop - start)
        self._by_rank = sorted(by_rank)
        self._firsts = [run.first for run in self._runs]
        self._identities = lru_cache(_NODES_REMEMBERED)(self._identities_on)
        self._by_path = lru_cache(_NODES_REMEMBERED)(self._paths_on)

    def identity(self, vertex: int) -> Identity:
        if vertex == _ROOT:
            return self._CLUSTER
        node = self._place(vertex).node
        return self._identities(node)[vertex - node]

    def unique_id(self, vertex: int) -> int:
        return vertex

    def properties(self, vertex: int) -> dict[str, str]:
        if vertex == _ROOT or (place := self._place(vertex)).node != vertex:
            return {}
        return {name: "" for name, ranks in self.resources.properties.items() if ranges.contains(ranks, place.rank)}

    def position(self, vertex: int) -> int:
        return vertex

    def rank(self, vertex: int) -> int:
        return -1 if vertex == _ROOT else self._place(vertex).rank

    def children(self, vertex: int) -> Iterable[int]:
        if vertex == _ROOT:
            return sorted(filter(None, map(self.node, ranges.members(self.resources.ranks))))
        place = self._place(vertex)
        return range(vertex + 1, vertex + 1 + size(place.children)) if place.node == vertex else ()

    def has_edge(self, source: int, target: int) -> bool:
        if target == _ROOT:
            return False
        node = self._place(target).node
        return source == (_ROOT if node == target else node)

    def node(self, rank: int) -> int | None:
        run = spans.value_at(self._by_rank, rank)
        return None if run is None else run.first + (rank - run.rank) * run.stride

    def find(self, path: str, rank: int) -> int | None:
        if rank < 0:
            return _ROOT if path == self._CLUSTER.path else None
        node = self.node(rank)
        return None if node is None else self._by_path(node).get(path)

    def namesake(self, wanted: Identity) -> int | None:
        node = self.node(wanted.rank)
        if node is None or wanted.type == "node":
            return node
        return self.find(f"{self.identity(node).path}/{wanted.name}", wanted.rank)

    def _place(self, vertex: int) -> _Place:
        first, stride, rank, children = self._runs[bisect_right(self._firsts, vertex) - 1]
        steps = (vertex - first) // stride
        return _Place(first + steps * stride, rank + steps, children)

    def _identities_on(self, vertex: int) -> list[Identity]:
        _, rank, children = self._place(vertex)
        node = node_of(self._CLUSTER.path, self.resources.host(rank), rank)
        above = node.path
        return [node] + [
            Identity(kind, kind, f"{kind}{number}", number, 1, rank, {CONTAINMENT: f"{above}/{kind}{number}"})
            for kind, ids in children
            for number in ranges.members(ids.ranges)
        ]

    def _paths_on(self, node: int) -> dict[str, int]:
        return {identity.path: vertex for vertex, identity in enumerate(self._identities(node), node)}


Loaded = Union[GivenGraph, BuiltGraph]
