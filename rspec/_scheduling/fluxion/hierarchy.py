"""A graph's vertices from the top down, in all subsystems and without mirror edges."""

from __future__ import annotations

from collections.abc import Iterable

import networkx

from ..._base.values import Json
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

    def with_ancestors(self, vertices: Iterable[str]) -> set[str]:
        # One walk for all of them, where networkx.ancestors would make one for each.
        found = set(vertices)
        pending = list(found)
        while pending:
            for upper in self.graph.predecessors(pending.pop()):
                if upper not in found:
                    found.add(upper)
                    pending.append(upper)
        return found

    def contents(self, vertex: str) -> list[str]:
        """A vertex's children: those it contains, and those of other subsystems that nothing contains."""
        parent = self._structure.parent
        return [lower for lower in self.graph.successors(vertex) if parent.get(lower, vertex) == vertex]

    def subgraph(self, vertices: set[str], changes: dict[str, Json]) -> Json:
        """The JSON of vertices that include their ancestors, in the old order, with changes to metadata."""
        old, position = self._structure.graph, self._structure.position
        kept = (old["nodes"][index] for index in sorted(map(position.__getitem__, vertices)))
        edges = sorted(index for vertex in vertices for index in self._edges_above.get(vertex, ()))
        return {
            **old,
            "nodes": [
                changed(vertex, changes[vertex["id"]]) if changes.get(vertex["id"]) else vertex for vertex in kept
            ],
            "edges": [old["edges"][index] for index in edges],
        }
