"""What differs between two graphs, beyond what the differences of their hosts have said."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Iterator
from dataclasses import replace
from functools import cache
from itertools import count
from typing import NamedTuple

from .._findings.limits import check_listable
from .._findings.messages import counted, shorten
from .._graph.dialect import CHILD_TYPES, CONTAINMENT, property_names
from .._graph.graph import Graph
from .._graph.shapes import EdgeShape, VertexShape, fingerprint
from .._ids import ranges
from .._ids.runs import run_of
from .._json.values import Json
from .._resources.children import parse_ids
from .counterparts import Counterparts, Located, places_in
from .difference import LEFT, RIGHT, Change, Difference, Wording, changed_values
from .layout import sorted_names
from .vertex_groups import groups_of


class _Said:
    """What has been said of each host."""

    def __init__(self, differences: Iterable[Difference]) -> None:
        self._said: defaultdict[tuple[str, str], list[Difference]] = defaultdict(list)
        for difference in differences:
            check_listable(len(difference.hosts), "hosts")
            for host in difference.hosts:
                self._said[difference.kind, host].append(difference)

    def of(self, kind: str, host: str) -> list[Difference]:
        return self._said.get((kind, host), [])

    def is_only_in(self, side: int, host: str) -> bool:
        return any((one.left, one.right)[side] for one in self.of("host", host))

    def has_child(self, side: int, host: str, kind: str, number: int) -> bool:
        held = ((one.left, one.right)[side] or {} for one in self.of("children", host))
        return any(ranges.contains(parse_ids(children.get(kind, "")).ranges, number) for children in held)


class GraphComparison:
    def __init__(self, left: Graph, right: Graph, wording: Wording, said: Iterable[Difference]) -> None:
        self._graphs = (left, right)
        self._wording = wording
        self._said = _Said(said)
        self._matched = Counterparts(left, right)
        self._partners = self._matched.partners()
        self._said_properties = cache(self._find_said_properties)

    def differences(self) -> Iterator[Difference]:
        yield from self._moves()
        yield from self._lone_vertices(LEFT)
        yield from self._lone_vertices(RIGHT)
        yield from self._metadata()
        yield from self._edges()
        yield from self._ranks()
        yield from self._vertex_ids()

    def _left(self, pair: int) -> Located:
        return Located(self._matched.pairs[LEFT][pair], self._matched.nodes[pair])

    def _moves(self) -> Iterator[Difference]:
        left, right = self._graphs
        moved = defaultdict(list)
        parents = list(map(self._partners.__getitem__, left.links.parents))
        for pair in self._matched.unequal(parents, right.links.parents):
            one, node = located = self._left(pair)
            inside = None if node == one else node
            old = _parent_place(left, one, inside)
            new = _parent_place(right, self._partners[one], None if inside is None else self._partners[inside])
            moved[old, new].append(located)
        for (old, new), vertices in moved.items():
            for group in groups_of(left, vertices, by_name=True):
                under = self._wording.both(*(f"under {shorten(place or 'the node', 80)}" for place in (old, new)))
                yield Difference("place", group.paths, group.hosts, old, new, f"{group.text}: {under}")

    def _lone_vertices(self, side: int) -> Iterator[Difference]:
        graph = self._graphs[side]

        def is_said(vertex: int, node: int | None) -> bool:
            if node is None or node == vertex:
                return node is not None and self._said.is_only_in(side, graph.name(node))
            return self._said.has_child(side, graph.name(node), graph.type(vertex), graph.id(vertex))

        for group in groups_of(graph, (one for one in self._matched.lone[side] if not is_said(*one))):
            nodes = group.hosts and not group.paths
            what = f"the graph's {'vertex for ' if nodes else ''}{group.text}"
            yield self._wording.only(side, "vertex", what, subject=group.paths, hosts=group.hosts)

    def _metadata(self) -> Iterator[Difference]:
        left, right = (graph.vertices for graph in self._graphs)
        suspects = {
            *self._matched.unequal(*_shape_numbers(left.shapes, right.shapes)),
            *self._matched.unequal(left.ids, right.ids),
            *self._matched.unequal(left.names, right.names),
            *self._matched.unequal(left.leaves, right.leaves),
        }
        # Cores come in their millions, but in few sorts.
        alike = defaultdict(list)
        for located in map(self._left, sorted(suspects)):
            alike[self._sort_of(located)].append(located)
        changed: dict[str, tuple[Change, list[Located]]] = {}
        for vertices in alike.values():
            for change in changed_values(*self._comparable(vertices[0])):
                changed.setdefault(repr(change), (change, []))[1].extend(vertices)
        for (path, one, other), vertices in changed.values():
            key = ".".join(map(str, path))
            for group in groups_of(self._graphs[LEFT], vertices):
                what = f"{shorten(key)} of {group.text}"
                plain = self._wording.changed("metadata", what, one, other, subject=group.paths, hosts=group.hosts)
                yield replace(plain, left={key: plain.left}, right={key: plain.right})

    def _sort_of(self, located: Located) -> Hashable:
        """All that `_comparable` depends on."""
        sort: list[Hashable] = [self._id_follows(located.vertex), self._said_properties(located.node)]
        for graph, vertex in zip(self._graphs, (located.vertex, self._partners[located.vertex])):
            columns = graph.vertices
            sort += [columns.shapes[vertex], graph.id(vertex), columns.names[vertex], columns.leaves[vertex]]
        return tuple(sort)

    def _comparable(self, located: Located) -> tuple[Json, Json]:
        """A vertex on each side, without what is compared apart or follows from something else."""
        said = self._said_properties(located.node)
        left = _described(self._graphs[LEFT], located.vertex, said)
        right = _described(self._graphs[RIGHT], self._partners[located.vertex], said)
        is_numbered = all(side["name"] == f"{side['basename']}{side['id']}" for side in (left, right))
        for key in ["rank", "uniq_id", *["name"] * is_numbered, *["id"] * self._id_follows(located.vertex)]:
            del left[key], right[key]
        return left, right

    def _find_said_properties(self, node: int | None) -> frozenset[str]:
        said = () if node is None else self._said.of("property", self._graphs[LEFT].name(node))
        return frozenset(difference.subject for difference in said)

    def _id_follows(self, vertex: int) -> bool:
        """Whether its id only repeats its rank or its vertex id, whose changes are said once."""
        left, right = self._graphs
        other = self._partners[vertex]
        return left.type(vertex) not in CHILD_TYPES and (left.id(vertex), right.id(other)) in (
            (left.unique_id(vertex), right.unique_id(other)),
            (left.rank(vertex), right.rank(other)),
        )

    def _edges(self) -> Iterator[Difference]:
        """In the right side's rows, and without the edges of vertices that one side lacks."""
        partners = self._partners
        left = {
            edge._replace(source=partners[edge.source], target=partners[edge.target])
            for edge in _other_edges(self._graphs[LEFT])
        }
        right = set(_other_edges(self._graphs[RIGHT]))
        pair_of = dict(zip(self._matched.pairs[RIGHT], count())) if left != right else {}
        for side, only in enumerate([left - right, right - left]):
            targets = defaultdict(list)
            for source, target, subsystem, keys in sorted(only):
                if source in pair_of and target in pair_of:
                    targets[subsystem, keys].append(self._left(pair_of[target]))
            for (subsystem, keys), vertices in targets.items():
                for group in groups_of(self._graphs[LEFT], vertices):
                    what = f"{shorten(subsystem)} edges to {group.text}" + f", with {shorten(keys)}" * (keys != "{}")
                    value = {"subsystem": subsystem, **json.loads(keys)}
                    yield self._wording.only(side, "edge", what, subject=group.paths, hosts=group.hosts, value=value)

    def _ranks(self) -> Iterator[Difference]:
        left, right = self._graphs
        pairs = list(self._matched.unequal(left.vertices.ranks, right.vertices.ranks))
        nodes = set(map(self._matched.nodes.__getitem__, pairs))
        unsaid = {node for node in nodes if node is None or not self._said.of("rank", left.name(node))}
        if pairs := [pair for pair in pairs if self._matched.nodes[pair] in unsaid]:
            yield self._renumbered("rank", pairs)

    def _vertex_ids(self) -> Iterator[Difference]:
        left, right = self._graphs
        pairs = set(self._matched.unequal(left.vertices.labels, right.vertices.labels))
        one, other = self._matched.pairs
        for pair in self._matched.unequal(left.vertices.unique_ids, right.vertices.unique_ids):
            if pair not in pairs and left.unique_id(one[pair]) != right.unique_id(other[pair]):
                pairs.add(pair)
        if pairs:
            yield self._renumbered("id", pairs)

    def _renumbered(self, subject: str, pairs: Collection[int]) -> Difference:
        nodes = {self._matched.nodes[pair] for pair in pairs}
        hosts = sorted_names(run_of(self._graphs[LEFT].name(node)) for node in nodes if node is not None)
        message = f"in the graph, {counted(len(pairs), 'vertex has another', 'vertices have another')} {subject}"
        return Difference("numbering", subject, hosts, None, None, message)


def _parent_place(graph: Graph, vertex: int, node: int | None) -> str:
    parent = graph.parent(vertex)
    if parent is None:
        return "/"
    return "" if parent == node else places_in(graph, node, [parent])[0]


def _shape_numbers(*columns: list[VertexShape]) -> Iterator[list[int]]:
    """Columns in which equal shapes have equal numbers, whichever graph they are of."""
    numbers: dict[bytes, int] = {}
    for column in columns:
        number = {shape: numbers.setdefault(fingerprint(shape.sample), len(numbers)) for shape in set(column)}
        yield list(map(number.__getitem__, column))


def _described(graph: Graph, vertex: int, said_properties: frozenset[str]) -> Json:
    """The metadata and the keys beside it. Where the vertex hangs is compared apart, so its path is cut to the end."""
    metadata = graph.metadata(vertex)
    metadata["paths"][CONTAINMENT] = graph.vertices.leaves[vertex]
    names = sorted(set(property_names(metadata["properties"])) - said_properties)
    metadata["properties"] = {key: value for key, _, value in (name.partition("=") for name in names)}
    beside = graph.vertices.shapes[vertex].sample.items()
    return {**{f"vertex {key}": value for key, value in beside if key not in ("id", "metadata")}, **metadata}


class _Edge(NamedTuple):
    source: int
    target: int
    subsystem: str
    # The site's own, as JSON text.
    keys: str


def _other_edges(graph: Graph) -> Iterator[_Edge]:
    """The edges that say more than what contains what."""
    keys = {shape: _site_keys(shape) for shape in set(graph.links.shapes)}
    plain = {shape for shape, text in keys.items() if text == "{}" and list(shape.relations) == [CONTAINMENT]}
    if len(plain) == len(keys) and not graph.index.cross_links.uppers:
        return
    for source, target, shape in graph.edges():
        is_nested = graph.parent(target) == source or graph.parent(source) == target
        for subsystem in shape.relations:
            if not (is_nested and subsystem == CONTAINMENT and keys[shape] == "{}"):
                yield _Edge(source, target, subsystem, keys[shape])


def _site_keys(shape: EdgeShape) -> str:
    standard = ("source", "target", "metadata", "subsystem", "relationship", "name")
    both = {**shape.sample, **shape.metadata}
    return json.dumps({key: value for key, value in both.items() if key not in standard}, sort_keys=True)
