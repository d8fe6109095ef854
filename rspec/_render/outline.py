"""What contains what, in one form for a graph and for R_lite. Siblings that differ only in name are one value."""

from __future__ import annotations

import json
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from .._graph.columns import gathered
from .._graph.dialect import property_names
from .._graph.graph import Graph
from .._graph.shapes import VertexShape
from .._ids import ranges, runs, spans
from .._ids.labels import labelled
from .._ids.ranges import Ranges
from .._ids.runs import Run, run_of
from .._ids.spans import Spans
from .._json.values import Json
from .._resources import children as child
from .._resources.children import Children
from .._resources.resources import Resources
from .._writers.treepool import children_in, levels


class Attributes(NamedTuple):
    size: float = 1
    unit: str = ""
    exclusive: bool = False
    down: bool = False
    properties: tuple[str, ...] = ()


_PLAIN = Attributes()


# Parts compare by identity: nodes share their contents, and what is worked out for one holds for all.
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


def numbered(stem: str, ids: Ranges) -> tuple[Run, ...]:
    return tuple((stem, start, stop, 1, "") for start, stop in ids)


def nodes_of(resources: Resources, topologies: Spans[str]) -> Iterator[tuple[Ranges, Siblings]]:
    """The ranks and a part for each kind of node, with its children in the domains of its topology if it has one."""
    pairs = spans.overlay(resources.children, topologies)
    held = [(start, stop, (children, topology)) for start, stop, children, topology in pairs if children is not None]
    both = spans.overlay(held, labelled(resources.properties))
    alike = spans.grouped((start, stop, (has, labels or ())) for start, stop, has, labels in both if has)
    for ((children, topology), labels), stretches in alike.items():
        contents = _node_contents(children, json.loads(topology)) if topology else _leaves(children)
        ranks = ranges.merge(stretches)
        yield ranks, Siblings("node", tuple(resources.runs(ranks)), Attributes(properties=labels), tuple(contents))


def _leaves(children: Children) -> list[Siblings]:
    return [Siblings(kind, numbered(kind, ids.ranges)) for kind, ids in children]


def _node_contents(children: Children, topology: Json) -> list[Siblings]:
    """A topology describes a whole node, of which a job may hold a part. What it does not place hangs from the node."""
    held = {kind: ids.ranges for kind, ids in children}
    return [*_domain_contents(topology, held, Counter()), *_leaves(child.subtract(children, children_in(topology)))]


def _domain_contents(domain: Json, held: dict[str, Ranges], numbers: Counter[str]) -> Iterator[Siblings]:
    for kind, smaller in levels(domain):
        for one in smaller:
            name = f"{kind}{numbers[kind]}"
            numbers[kind] += 1
            contents = list(_domain_contents(one, held, numbers))
            whole = children_in(one)
            if not whole or any(ranges.intersection(ids.ranges, held.get(leaf, ())) for leaf, ids in whole):
                yield named(kind, name, contents=contents)
    for kind in ("core", "gpu"):
        if ids := ranges.intersection(ranges.parse(domain.get(f"{kind}s", "")), held.get(kind, ())):
            yield Siblings(kind, numbered(kind, ids))
    if "memory" in domain:
        yield named("memory", "memory", Attributes(domain["memory"], "GiB"))
    for device in domain.get("storage", ()):
        yield named("storage", device["path"], Attributes(device["capacity"], device.get("unit", "GiB")))


_DEEPEST = 50


def graph_outline(graph: Graph) -> tuple[Siblings, ...]:
    return _Outliner(graph).parts(graph.roots(), 0)


class _Outliner:
    """The contents of alike nodes are worked out once, and recognized by slices of the graph's columns."""

    def __init__(self, graph: Graph) -> None:
        self._graph = graph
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
            self._attributes[shape] = Attributes(graph.size(vertex), graph.unit(vertex), *marks, properties)
        return self._attributes[shape]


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
