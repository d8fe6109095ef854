"""What differs between two graphs, apart from what the comparison of their hosts has reported."""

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
from .._graph.columns import EdgeShape, VertexShape, fingerprint
from .._graph.dialect import CHILD_TYPES, CONTAINMENT, property_names
from .._graph.graph import Graph
from .._graph.links import NONE
from .._ids import ranges
from .._ids.runs import run_of
from .._json.values import Json
from .._resources.children import parse_ids
from .difference import LEFT, RIGHT, ChangedValue, Difference, Reporter, changed_values
from .text import sorted_names
from .vertices import VertexGroup, VertexInNode, VertexPairs, paths_within, vertex_groups


class _Reported:
    """The differences that have been reported for each host, so that the graph does not repeat them."""

    def __init__(self, differences: Iterable[Difference]) -> None:
        self._reported: defaultdict[tuple[str, str], list[Difference]] = defaultdict(list)
        for difference in differences:
            check_listable(len(difference.hosts), "hosts")
            for host in difference.hosts:
                self._reported[difference.kind, host].append(difference)

    def of(self, kind: str, host: str) -> list[Difference]:
        return self._reported.get((kind, host), [])

    def is_only_in(self, side: int, host: str) -> bool:
        return any((one.left, one.right)[side] for one in self.of("host", host))

    def has_child(self, side: int, host: str, kind: str, number: int) -> bool:
        held = ((one.left, one.right)[side] or {} for one in self.of("children", host))
        return any(ranges.contains(parse_ids(children.get(kind, "")).ranges, number) for children in held)


class GraphComparison:
    def __init__(self, left: Graph, right: Graph, reporter: Reporter, reported: Iterable[Difference]) -> None:
        self._graphs = (left, right)
        self._reporter = reporter
        self._reported = _Reported(reported)
        self._pairing = VertexPairs(left, right)
        self._partners = self._pairing.partners()
        self._reported_properties = cache(self._find_reported_properties)

    def differences(self) -> Iterator[Difference]:
        yield from self._moves()
        yield from self._vertices_only_in(LEFT)
        yield from self._vertices_only_in(RIGHT)
        yield from self._metadata()
        yield from self._paths()
        yield from self._edges()
        yield from self._ranks()
        yield from self._vertex_ids()

    def _left(self, pair: int) -> VertexInNode:
        return VertexInNode(self._pairing.pairs[LEFT][pair], self._pairing.nodes[pair])

    def _moves(self) -> Iterator[Difference]:
        left, right = self._graphs
        moved = defaultdict(list)
        parents = list(map(self._partners.__getitem__, left.links.parents))
        for pair in self._pairing.unequal(parents, right.links.parents):
            vertex, node = located = self._left(pair)
            if node is None or node == vertex:
                old, new = _parent_path(left, vertex, None), _parent_path(right, self._partners[vertex], None)
            else:
                old = _parent_path(left, vertex, node)
                new = _parent_path(right, self._partners[vertex], self._partners[node])
            moved[old, new].append(located)
        for (old, new), vertices in moved.items():
            for group in vertex_groups(left, vertices, by_name=True):
                under = self._reporter.on_each_side(
                    *(f"under {shorten(place or 'the node', 80)}" for place in (old, new))
                )
                yield Difference("place", group.paths, group.hosts, old, new, f"{group.text}: {under}")

    def _vertices_only_in(self, side: int) -> Iterator[Difference]:
        graph = self._graphs[side]

        def is_reported(vertex: int, node: int | None) -> bool:
            if node is None:
                return False
            if node == vertex:
                return self._reported.is_only_in(side, graph.name(node))
            return self._reported.has_child(side, graph.name(node), graph.type(vertex), graph.id(vertex))

        for group in vertex_groups(graph, (one for one in self._pairing.unpaired[side] if not is_reported(*one))):
            are_nodes = group.hosts and not group.paths
            what = f"the graph's vertex for {group.text}" if are_nodes else f"the graph's {group.text}"
            yield self._reporter.only_in(side, "vertex", what, subject=group.paths, hosts=group.hosts)

    def _metadata(self) -> Iterator[Difference]:
        left, right = (graph.vertices for graph in self._graphs)
        candidates = {
            *self._pairing.unequal(*_shape_numbers(left.shapes, right.shapes)),
            *self._pairing.unequal(left.ids, right.ids),
            *self._pairing.unequal(left.names, right.names),
            *self._pairing.unequal(left.leaves, right.leaves),
        }
        # There may be millions of cores, but few that differ from each other, so one of each group is compared.
        alike = defaultdict(list)
        for located in map(self._left, sorted(candidates)):
            alike[self._group_key(located)].append(located)
        changed: dict[str, tuple[ChangedValue, list[VertexInNode]]] = {}
        for vertices in alike.values():
            for change in changed_values(*self._comparable(vertices[0])):
                changed.setdefault(repr(change), (change, []))[1].extend(vertices)
        for (path, one, other), vertices in changed.values():
            key = ".".join(map(str, path))
            for group in vertex_groups(self._graphs[LEFT], vertices):
                yield self._changed_metadata(key, group, one, other)

    def _group_key(self, located: VertexInNode) -> Hashable:
        """All that `_comparable` depends on, so that pairs with equal keys differ in the same way."""
        key: list[Hashable] = [self._has_derived_id(located.vertex), self._reported_properties(located.node)]
        for graph, vertex in zip(self._graphs, (located.vertex, self._partners[located.vertex])):
            columns = graph.vertices
            key += [columns.shapes[vertex], graph.id(vertex), columns.names[vertex], columns.leaves[vertex]]
        return tuple(key)

    def _comparable(self, located: VertexInNode) -> tuple[Json, Json]:
        """A pair's metadata, without the keys that are compared elsewhere or that follow from other keys."""
        reported = self._reported_properties(located.node)
        left = _metadata_of(self._graphs[LEFT], located.vertex, reported)
        right = _metadata_of(self._graphs[RIGHT], self._partners[located.vertex], reported)
        ignored = ["rank", "uniq_id"]
        if all(side["name"] == f"{side['basename']}{side['id']}" for side in (left, right)):
            ignored.append("name")
        if self._has_derived_id(located.vertex):
            ignored.append("id")
        for key in ignored:
            del left[key], right[key]
        return left, right

    def _find_reported_properties(self, node: int | None) -> frozenset[str]:
        reported = () if node is None else self._reported.of("property", self._graphs[LEFT].name(node))
        return frozenset(difference.subject for difference in reported)

    def _has_derived_id(self, vertex: int) -> bool:
        """Whether the vertex's id only repeats its rank or its unique id, whose changes are reported elsewhere."""
        left, right = self._graphs
        other = self._partners[vertex]
        return left.type(vertex) not in CHILD_TYPES and (left.id(vertex), right.id(other)) in (
            (left.unique_id(vertex), right.unique_id(other)),
            (left.rank(vertex), right.rank(other)),
        )

    def _paths(self) -> Iterator[Difference]:
        """Paths that differ though their parents' paths do not. Fluxion finds a job's vertices by path."""
        left, right = self._graphs

        @cache
        def have_same_path(one: int, other: int) -> bool:
            return one == other == NONE or (NONE not in (one, other) and left.path(one) == right.path(other))

        for pair in self._pairing.unequal(left.vertices.directories, right.vertices.directories):
            one, other = self._pairing.pairs[LEFT][pair], self._pairing.pairs[RIGHT][pair]
            if have_same_path(left.links.parents[one], right.links.parents[other]):
                [group] = vertex_groups(left, [self._left(pair)])
                yield self._changed_metadata(f"paths.{CONTAINMENT}", group, left.path(one), right.path(other))

    def _changed_metadata(self, key: str, group: VertexGroup, left: object, right: object) -> Difference:
        what = f"{shorten(key)} of {group.text}"
        plain = self._reporter.changed("metadata", what, left, right, subject=group.paths, hosts=group.hosts)
        return replace(plain, left={key: plain.left}, right={key: plain.right})

    def _edges(self) -> Iterator[Difference]:
        """Edges are compared under the right side's vertex numbers. Those of unpaired vertices are left out."""
        partners = self._partners
        left = {
            edge._replace(source=partners[edge.source], target=partners[edge.target])
            for edge in _other_edges(self._graphs[LEFT])
        }
        right = set(_other_edges(self._graphs[RIGHT]))
        pair_of = dict(zip(self._pairing.pairs[RIGHT], count())) if left != right else {}
        for side, only in enumerate([left - right, right - left]):
            targets = defaultdict(list)
            for source, target, subsystem, keys in sorted(only):
                if source in pair_of and target in pair_of:
                    targets[subsystem, keys].append(self._left(pair_of[target]))
            for (subsystem, keys), vertices in targets.items():
                for group in vertex_groups(self._graphs[LEFT], vertices):
                    what = f"{shorten(subsystem)} edges to {group.text}"
                    if keys != "{}":
                        what += f", with {shorten(keys)}"
                    value = {"subsystem": subsystem, **json.loads(keys)}
                    yield self._reporter.only_in(
                        side, "edge", what, subject=group.paths, hosts=group.hosts, value=value
                    )

    def _ranks(self) -> Iterator[Difference]:
        left, right = self._graphs
        pairs = list(self._pairing.unequal(left.vertices.ranks, right.vertices.ranks))
        nodes = set(map(self._pairing.nodes.__getitem__, pairs))
        unreported = {node for node in nodes if node is None or not self._reported.of("rank", left.name(node))}
        if pairs := [pair for pair in pairs if self._pairing.nodes[pair] in unreported]:
            yield self._renumbered("rank", pairs)

    def _vertex_ids(self) -> Iterator[Difference]:
        left, right = self._graphs
        pairs = set(self._pairing.unequal(left.vertices.labels, right.vertices.labels))
        one, other = self._pairing.pairs
        for pair in self._pairing.unequal(left.vertices.unique_ids, right.vertices.unique_ids):
            if pair not in pairs and left.unique_id(one[pair]) != right.unique_id(other[pair]):
                pairs.add(pair)
        if pairs:
            yield self._renumbered("id", pairs)

    def _renumbered(self, subject: str, pairs: Collection[int]) -> Difference:
        nodes = {self._pairing.nodes[pair] for pair in pairs}
        hosts = sorted_names(run_of(self._graphs[LEFT].name(node)) for node in nodes if node is not None)
        message = f"in the graph, {counted(len(pairs), 'vertex has another', 'vertices have another')} {subject}"
        return Difference("numbering", subject, hosts, None, None, message)


def _parent_path(graph: Graph, vertex: int, node: int | None) -> str:
    """Where a vertex's parent is, from `node` down if that is given."""
    parent = graph.parent(vertex)
    if parent is None:
        return "/"
    return "" if parent == node else paths_within(graph, node, [parent])[0]


def _shape_numbers(*columns: list[VertexShape]) -> Iterator[list[int]]:
    """Columns in which equal shapes have equal numbers, whichever graph they are of."""
    numbers: dict[bytes, int] = {}
    for column in columns:
        number = {shape: numbers.setdefault(fingerprint(shape.sample), len(numbers)) for shape in set(column)}
        yield list(map(number.__getitem__, column))


def _metadata_of(graph: Graph, vertex: int, reported_properties: frozenset[str]) -> Json:
    """A vertex's metadata and the keys beside it. Only the end of its path is kept, as parents are compared apart."""
    metadata = graph.metadata(vertex)
    metadata["paths"][CONTAINMENT] = graph.vertices.leaves[vertex]
    names = sorted(set(property_names(metadata["properties"])) - reported_properties)
    metadata["properties"] = {key: value for key, _, value in (name.partition("=") for name in names)}
    beside = graph.vertices.shapes[vertex].sample.items()
    return {**{f"vertex {key}": value for key, value in beside if key not in ("id", "metadata")}, **metadata}


class _Edge(NamedTuple):
    source: int
    target: int
    subsystem: str
    # The keys that the site has added to the edge, as JSON text.
    keys: str


def _other_edges(graph: Graph) -> Iterator[_Edge]:
    """The edges other than plain containment."""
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
