"""A graph's outline. The contents of alike nodes are worked out once, from slices of the columns."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterable

from .._graph.columns import gathered
from .._graph.dialect import property_names
from .._graph.graph import Graph
from .._graph.shapes import VertexShape
from .._ids import ranges
from .._ids.ranges import Ranges
from .._ids.runs import Run, run_of
from .outline import Part, Traits, named

_DEEPEST = 50


def graph_outline(graph: Graph) -> tuple[Part, ...]:
    return _Outliner(graph).parts(graph.roots(), 0)


class _Outliner:
    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._parents = set(graph.links.parents)
        self._known: dict[Hashable, tuple[Part, ...]] = {}
        self._traits: dict[VertexShape, Traits] = {}

    def parts(self, siblings: Ranges, depth: int) -> tuple[Part, ...]:
        if siblings and depth == _DEEPEST:
            return (named("", "..."),)
        graph, columns = self._graph, self._graph.vertices
        inner = list(filter(self._parents.__contains__, ranges.members(siblings)))
        contents = {vertex: self.parts(graph.children(vertex), depth + 1) for vertex in inner}
        leaves = gathered(columns.leaves, siblings)
        if "" in leaves:
            return self._grouped(siblings, contents)
        key = (
            tuple(leaves),
            tuple(gathered(columns.shapes, siblings)),
            tuple(gathered(columns.names, siblings)),
            gathered(columns.ids, siblings).tobytes(),
            tuple(map(contents.get, ranges.members(siblings))) if contents else None,
        )
        if (known := self._known.get(key)) is None:
            known = self._known[key] = self._grouped(siblings, contents)
        return known

    def _grouped(self, siblings: Ranges, contents: dict[int, tuple[Part, ...]]) -> tuple[Part, ...]:
        alike = defaultdict(list)
        for vertex in ranges.members(siblings):
            alike[self._graph.type(vertex), self._traits_of(vertex), contents.get(vertex, ())].append(
                self._name(vertex)
            )
        return tuple(Part(kind, _as_runs(names), traits, below) for (kind, traits, below), names in alike.items())

    def _name(self, vertex: int) -> str:
        """With neither name nor id, Fluxion numbers a vertex by its place in the file. Its path says more."""
        given = self._graph.given(vertex)
        leaf = "" if "name" in given or "id" in given else self._graph.vertices.leaves[vertex]
        return leaf or self._graph.name(vertex)

    def _traits_of(self, vertex: int) -> Traits:
        graph, shape = self._graph, self._graph.vertices.shapes[vertex]
        if shape not in self._traits:
            properties = tuple(sorted(property_names(graph.properties(vertex))))
            marks = graph.is_exclusive(vertex), bool(graph.status(vertex))
            self._traits[shape] = Traits(graph.size(vertex), graph.unit(vertex), *marks, properties)
        return self._traits[shape]


def _as_runs(names: Iterable[str]) -> tuple[Run, ...]:
    """The same runs for the same names in any order."""
    found: list[Run] = []
    for run in sorted(map(run_of, names)):
        prefix, start, stop, width, suffix = run
        if found and width and found[-1][::3] == (prefix, width) and found[-1][2] == start:
            run = (prefix, found.pop()[1], stop, width, suffix)
        found.append(run)
    return tuple(found)
