"""What contains what, in one form for a graph and for R_lite. Siblings that differ only in name are one value."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from .._graph.columns import VertexShape, gathered
from .._graph.dialect import property_names
from .._graph.graph import Graph
from .._ids import ranges, runs
from .._ids.ranges import Ranges
from .._ids.runs import Run, run_of
from .._resources.topology import Topology
from .contents import Contents


class Attributes(NamedTuple):
    size: float = 1
    unit: str = ""
    exclusive: bool = False
    down: bool = False
    excluded: bool = False
    properties: tuple[str, ...] = ()


_PLAIN = Attributes()
# Anything deeper is shown as "...".
_DEEPEST = 50


# These compare by identity, which is quick: alike nodes share one tuple of contents.
@dataclass(frozen=True, eq=False)
class Siblings:
    """Siblings that differ only in name. Each of them has all of `contents`."""

    kind: str
    names: tuple[Run, ...]
    attributes: Attributes = _PLAIN
    contents: tuple[Siblings, ...] = ()

    @property
    def count(self) -> int:
        return runs.size(self.names)


def named(kind: str, name: str, attributes: Attributes = _PLAIN, contents: Iterable[Siblings] = ()) -> Siblings:
    return Siblings(kind, (runs.run_of(name),), attributes, tuple(contents))


def nodes_outline(contents: Contents) -> Iterator[Siblings]:
    """The nodes of an R or a scheduling value that has no graph."""
    resources = contents.nodes()
    for ranks, topology, properties in contents.kinds_of_node():
        inside = tuple(map(_topology_outline, topology.parts))
        excluded = ranges.intersection(ranks, contents.excluded)
        for some, is_excluded in ((ranges.difference(ranks, excluded), False), (excluded, True)):
            if some:
                attributes = Attributes(excluded=is_excluded, properties=properties)
                yield Siblings("node", tuple(resources.runs(some)), attributes, inside)


def _topology_outline(part: Topology) -> Siblings:
    names = (run_of(part.name),) if part.name else tuple((part.type, start, stop, 1, "") for start, stop in part.ids)
    return Siblings(part.type, names, Attributes(part.size, part.unit), tuple(map(_topology_outline, part.parts)))


def graph_outline(graph: Graph, excluded: Ranges) -> tuple[Siblings, ...]:
    return _Outliner(graph, excluded).parts(graph.roots(), 0)


class _Outliner:
    """The contents of alike nodes are worked out once, and recognized by slices of the graph's columns."""

    def __init__(self, graph: Graph, excluded: Ranges) -> None:
        self._graph = graph
        targets = ranges.members(graph.targets()) if excluded else ()
        self._excluded = {target for target in targets if ranges.contains(excluded, graph.rank(target))}
        self._parents = set(graph.links.parents)
        self._known: dict[Hashable, tuple[Siblings, ...]] = {}
        self._attributes: dict[VertexShape, Attributes] = {}

    def parts(self, siblings: Ranges, depth: int) -> tuple[Siblings, ...]:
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

    def _grouped(self, siblings: Ranges, contents: dict[int, tuple[Siblings, ...]]) -> tuple[Siblings, ...]:
        alike = defaultdict(list)
        for vertex in ranges.members(siblings):
            key = self._graph.type(vertex), self._attributes_of(vertex), contents.get(vertex, ())
            alike[key].append(self._name(vertex))
        return tuple(
            Siblings(kind, _as_runs(names), attributes, below) for (kind, attributes, below), names in alike.items()
        )

    def _name(self, vertex: int) -> str:
        """With neither name nor id, Fluxion numbers a vertex by its place in the file. Its path says more."""
        given = self._graph.given(vertex)
        leaf = "" if "name" in given or "id" in given else self._graph.vertices.leaves[vertex]
        return leaf or self._graph.name(vertex)

    def _attributes_of(self, vertex: int) -> Attributes:
        graph, shape = self._graph, self._graph.vertices.shapes[vertex]
        if shape not in self._attributes:
            properties = tuple(sorted(property_names(graph.properties(vertex))))
            marks = graph.is_exclusive(vertex), bool(graph.status(vertex))
            self._attributes[shape] = Attributes(graph.size(vertex), graph.unit(vertex), *marks, False, properties)
        attributes = self._attributes[shape]
        return attributes._replace(excluded=True) if vertex in self._excluded else attributes


def _as_runs(names: Iterable[str]) -> tuple[Run, ...]:
    """The same runs for the same names in any order."""
    found: list[Run] = []
    for run in sorted(map(run_of, names)):
        prefix, start, stop, width, suffix = run
        if found and width:
            last_prefix, last_start, last_stop, last_width, last_suffix = found[-1]
            if (last_prefix, last_stop, last_width, last_suffix) == (prefix, start, width, suffix):
                found.pop()
                run = (prefix, last_start, stop, width, suffix)
        found.append(run)
    return tuple(found)
