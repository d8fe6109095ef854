"""A graph's vertices from the top down, in all subsystems and without mirror edges."""

from __future__ import annotations

from collections.abc import Callable, Container, Iterable

import networkx

from .._json.values import Json
from .dialect import CONTAINMENT, changed, path_of, points_up, relations
from .structure import Structure


class Hierarchy:
    def __init__(self, structure: Structure) -> None:
        self._structure = structure
        self.graph: networkx.DiGraph[str] = networkx.DiGraph()
        self.graph.add_nodes_from(structure.metadata)
        # Each edge is filed under its lower end, so that finding a few vertices' edges is cheap.
        self._edges_above: dict[str, list[int]] = {}
        self.graph.add_edges_from(self._downward(index, edge) for index, edge in enumerate(structure.graph["edges"]))

    def _downward(self, index: int, edge: Json) -> tuple[str, str]:
        upper, lower = edge["source"], edge["target"]
        if self._structure.parent.get(lower) != upper:
            named = relations(edge)
            subsystem = CONTAINMENT if CONTAINMENT in named else next(iter(named))
            paths = (path_of(self._structure.metadata[end], subsystem) for end in (upper, lower))
            if points_up(named[subsystem], *paths):
                upper, lower = lower, upper
        self._edges_above.setdefault(lower, []).append(index)
        return upper, lower

    def with_ancestors(self, vertices: Iterable[str], but: Container[str] = ()) -> set[str]:
        """The vertices and all above them, without passing through those in `but`."""
        return _reachable(vertices, self.graph.predecessors, but)

    def with_descendants(self, vertices: Iterable[str]) -> set[str]:
        return _reachable(vertices, self.graph.successors, ())

    def with_contents(self, vertices: Iterable[str], but: Container[str]) -> set[str]:
        """The vertices and all inside them, without passing through those in `but`."""
        return _reachable(vertices, self._contents, but)

    def _contents(self, vertex: str) -> list[str]:
        """A vertex's children: those it contains, and those of other subsystems that nothing contains."""
        parent = self._structure.parent
        return [lower for lower in self.graph.successors(vertex) if parent.get(lower, vertex) == vertex]

    def subgraph(self, vertices: set[str], changes: dict[str, Json]) -> Json:
        """The JSON of some vertices and the edges between them, in the old order, with changes to metadata."""
        old, position = self._structure.graph, self._structure.position
        kept = (old["nodes"][index] for index in sorted(map(position.__getitem__, vertices)))
        edges = sorted(index for vertex in vertices for index in self._edges_above.get(vertex, ()))
        return {
            **old,
            "nodes": [
                changed(vertex, changes[vertex["id"]]) if changes.get(vertex["id"]) else vertex for vertex in kept
            ],
            "edges": [
                edge
                for edge in map(old["edges"].__getitem__, edges)
                if edge["source"] in vertices and edge["target"] in vertices
            ],
        }


def _reachable(starts: Iterable[str], neighbours: Callable[[str], Iterable[str]], but: Container[str]) -> set[str]:
    """One walk from all the starts, where networkx.ancestors would make one from each."""
    found = set(starts)
    pending = list(found)
    while pending:
        for vertex in neighbours(pending.pop()):
            if vertex not in found and vertex not in but:
                found.add(vertex)
                pending.append(vertex)
    return found
