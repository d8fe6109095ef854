"""Merging two graphs whose ranks are those of one R."""

from __future__ import annotations

import heapq
from collections import Counter
from collections.abc import Hashable, Iterator
from itertools import count

from .._ids import ranges
from .._ids.ranges import Ranges
from .dialect import CHILD_TYPES, CONTAINMENT, TARGET_TYPES, number_of
from .draft import Draft, reordered
from .graph import Graph, stretches


def merged(left: Graph, right: Graph) -> Graph:
    """`left` with what `right` adds. Vertices of `left` keep their labels, and those of `right` where they can."""
    return _interleaved(_Merger(left, right).merge(), len(left), len(left.edge_rows()))


def without_exclusive_marks(graph: Graph) -> Graph:
    """The graph with no vertex marked exclusive, as an inventory's is."""
    # Older writers spell out every default, and then so does the result.
    is_spelt_out = any(shape.metadata.get("exclusive") is False for shape in set(graph.vertices.shapes))
    draft = Draft(graph)
    draft.set(graph.exclusive, "exclusive", False if is_spelt_out else None)
    return draft.done()


def _interleaved(graph: Graph, old_vertices: int, old_edges: int) -> Graph:
    """Sort the added vertices and edges in by label, so that uniting the parts of a graph gives its order back."""
    vertices, edges = list(graph), list(graph.edge_rows())
    if (len(vertices), len(edges)) == (old_vertices, old_edges):
        return graph
    number = list(map(number_of, graph.vertices.labels))
    targets = graph.links.targets
    return reordered(
        graph,
        stretches(heapq.merge(vertices[:old_vertices], vertices[old_vertices:], key=number.__getitem__)),
        list(heapq.merge(edges[:old_edges], edges[old_edges:], key=lambda edge: number[targets[edge]])),
    )


def _top_down(graph: Graph, wanted: Ranges) -> Iterator[int]:
    """Some vertices, each of which has its parent among them, level by level."""
    level = ranges.intersection(graph.roots(), wanted)
    while level:
        yield from ranges.members(level)
        level = ranges.intersection(ranges.unite(map(graph.children, ranges.members(level))), wanted)


def _with_missing_keys(own: dict[str, str], other: dict[str, str]) -> dict[str, str]:
    return {**own, **{key: value for key, value in other.items() if key not in own}}


class _Identities:
    """Gives equal keys to vertices of two graphs that are the same resource. It looks inside only these `ranks`."""

    def __init__(self, graph: Graph, ranks: set[int]) -> None:
        self._graph = graph
        self._seen: Counter[Hashable] = Counter()
        targets = [target for target in ranges.members(graph.targets()) if graph.rank(target) in ranks]
        self._rank = {
            vertex: graph.rank(target) for target in targets for vertex in ranges.members(graph.all_below(target))
        }
        self.vertices = ranges.unite([graph.all_below(None), graph.targets(), *map(graph.all_below, targets)])

    def of(self, vertex: int, path: str) -> Hashable:
        graph = self._graph
        kind, rank = graph.type(vertex), self._rank.get(vertex, graph.rank(vertex))
        identity: Hashable
        if kind in TARGET_TYPES:
            identity = ("target", rank)
        elif kind in CHILD_TYPES and vertex in self._rank:
            identity = (kind, rank, graph.id(vertex))
        elif path.count("/") == 1:
            # Fluxion wants one root, so two clusters become one, under the name of the left.
            identity = ("root", kind)
        else:
            identity = (path or str(graph.paths(vertex)), rank, kind)
        # Paths can repeat, and then the nth is the nth.
        self._seen[identity] += 1
        return identity, self._seen[identity]


class _Merger:
    def __init__(self, left: Graph, right: Graph) -> None:
        self._left, self._right = left, right
        self._draft = Draft(left)
        self._numbers = count(max(left.unused_number(), right.unused_number()))
        self._labels = set(map(left.label, left))
        self._unique_ids = set(map(left.unique_id, left))

    def merge(self) -> Graph:
        left, right = self._left, self._right
        ranks = set(map(right.rank, ranges.members(right.targets())))
        own, others = _Identities(left, ranks), _Identities(right, ranks)
        known = {own.of(vertex, left.path(vertex)): vertex for vertex in _top_down(left, own.vertices)}
        # For each vertex of the right: its path in the result, and its twin on the left, if any.
        paths: dict[int, str] = {}
        twins: dict[int, int] = {}
        labels: dict[int, str] = {}
        for vertex in _top_down(right, right.rows):
            paths[vertex] = self._new_path(vertex, paths)
            if (twin := known.get(others.of(vertex, paths[vertex]))) is not None:
                twins[vertex], paths[vertex] = twin, left.path(twin) or paths[vertex]
                self._absorb(vertex, twin)
            else:
                labels[vertex] = self._free_label(vertex)
        new = {**twins, **{vertex: self._add(vertex, labels[vertex], paths[vertex]) for vertex in sorted(labels)}}
        self._add_edges(new, twins)
        return self._draft.done()

    def _new_path(self, vertex: int, paths: dict[int, str]) -> str:
        path, parent = self._right.path(vertex), self._right.parent(vertex)
        if parent is None:
            return path
        old, new = self._right.path(parent), paths[parent]
        return new + path[len(old) :] if old and new and path.startswith(old + "/") else path

    def _absorb(self, vertex: int, twin: int) -> None:
        left, right, itself = self._left, self._right, ((twin, twin + 1),)
        own = left.properties(twin)
        if not right.properties(vertex).keys() <= own.keys():
            self._draft.set(itself, "properties", _with_missing_keys(own, right.properties(vertex)))
        own = left.paths(twin)
        if not right.paths(vertex).keys() <= own.keys():
            self._draft.set_paths(twin, _with_missing_keys(own, right.paths(vertex)))
        if right.is_exclusive(vertex) and not left.is_exclusive(twin):
            self._draft.set(itself, "exclusive", True)

    def _free_label(self, vertex: int) -> str:
        label = self._right.label(vertex)
        is_taken = label in self._labels or self._right.unique_id(vertex) in self._unique_ids
        return str(next(self._numbers)) if is_taken else label

    def _add(self, vertex: int, label: str, path: str) -> int:
        right, draft = self._right, self._draft
        added = draft.add_copy(right, vertex, label)
        if path != right.path(vertex):
            draft.set_paths(added, {**right.paths(vertex), CONTAINMENT: path})
        if label != right.label(vertex):
            # The resource's id, and with it the name, may have come from the label.
            draft.set(((added, added + 1),), "id", right.id(vertex))
            if "uniq_id" in right.given(vertex):
                draft.set(((added, added + 1),), "uniq_id", int(label))
        return added

    def _add_edges(self, new: dict[int, int], twins: dict[int, int]) -> None:
        links, right = self._left.links, self._right
        present = {
            (links.sources[edge], links.targets[edge], *links.shapes[edge].relations)
            for edge in self._left.edge_rows(ranges.from_ids(twins.values()))
        }
        for row, (source, target, shape) in zip(right.edge_rows(), right.edges()):
            lower = target if right.parent(target) == source else source
            # A vertex that the left graph has keeps its place there.
            is_placed = CONTAINMENT in shape.relations and lower in twins
            if not is_placed and (new[source], new[target], *shape.relations) not in present:
                self._draft.add_edge(new[source], new[target], shape, contains=right.links.parent_edges[target] == row)
