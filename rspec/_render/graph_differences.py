"""What differs between two graphs, beyond what the differences of their hosts have said."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Iterator
from typing import NamedTuple

from .._findings.limits import check_listable
from .._findings.messages import counted, printable, shorten
from .._graph.dialect import CHILD_TYPES, CONTAINMENT, TARGET_TYPES, property_names
from .._graph.graph import Graph
from .._graph.shapes import EdgeShape, fingerprint
from .._ids import ranges
from .._ids.abridging import abridged
from .._ids.hostlist import Hostlist
from .._ids.runs import run_of
from .._json.values import Json
from .._resources.children import parse_ids
from .counterparts import Counterparts, Located, places_in
from .difference import ABSENT, LEFT, NO_HOSTS, RIGHT, Difference, Wording, changed_values
from .layout import folded, sorted_names


class _Group(NamedTuple):
    """Vertices in a few words: paths such as `/cluster0/rack[0-3]/ssd1`, or `socket1/core[8-9]` on some hosts."""

    paths: str
    hosts: Hostlist
    text: str


class _Said:
    """What has been said of each host."""

    def __init__(self, differences: Iterable[Difference]) -> None:
        self._said: defaultdict[tuple[str, str], list[Difference]] = defaultdict(list)
        for difference in differences:
            check_listable(len(difference.hosts), "hosts")
            for host in difference.hosts:
                self._said[difference.kind, host].append(difference)

    def of(self, kind: str, host: str, side: int) -> list[Difference]:
        return [one for one in self._said.get((kind, host), ()) if (one.left, one.right)[side] is not None]

    def has_child(self, host: str, side: int, kind: str, number: int) -> bool:
        held = ((one.left, one.right)[side] for one in self.of("children", host, side))
        return any(ranges.contains(parse_ids(children.get(kind, "")).ranges, number) for children in held)


class GraphComparison:
    def __init__(self, left: Graph, right: Graph, wording: Wording, said: Iterable[Difference]) -> None:
        self._graphs = (left, right)
        self._wording = wording
        self._said = _Said(said)
        self._matched = Counterparts(left, right)
        self._partners = self._matched.partners()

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
            for group in _groups(left, vertices, by_name=True):
                under = self._wording.both(*(f"under {shorten(place or 'the node', 80)}" for place in (old, new)))
                yield Difference("place", group.paths, group.hosts, old, new, f"{group.text}: {under}")

    def _lone_vertices(self, side: int) -> Iterator[Difference]:
        graph = self._graphs[side]

        def is_said(vertex: int, node: int | None) -> bool:
            if node is None or node == vertex:
                return node is not None and bool(self._said.of("host", graph.name(node), side))
            return self._said.has_child(graph.name(node), side, graph.type(vertex), graph.id(vertex))

        for group in _groups(graph, (one for one in self._matched.lone[side] if not is_said(*one))):
            nodes = group.hosts and not group.paths
            what = f"the graph's {'vertex for ' if nodes else ''}{group.text}"
            yield self._wording.only(side, "vertex", what, subject=group.paths, hosts=group.hosts)

    def _metadata(self) -> Iterator[Difference]:
        left, right = (graph.vertices for graph in self._graphs)
        numbers: dict[bytes, int] = {}
        shapes = []
        for column in (left.shapes, right.shapes):
            number = {shape: numbers.setdefault(fingerprint(shape.sample), len(numbers)) for shape in set(column)}
            shapes.append(list(map(number.__getitem__, column)))
        columns = [shapes, (left.ids, right.ids), (left.names, right.names)]
        changed = defaultdict(list)
        known: dict[Hashable, list[str]] = {}
        for pair in sorted({pair for one, other in columns for pair in self._matched.unequal(one, other)}):
            for change in self._changes(self._left(pair), known):
                changed[change].append(self._left(pair))
        for change, vertices in changed.items():
            key, values = json.loads(change)
            for group in _groups(self._graphs[LEFT], vertices):
                one, other = (values.get(side, ABSENT) for side in ("left", "right"))
                said = self._wording.changed("metadata", f"{shorten(key)} of {group.text}", one, other)
                sides = ({} if value is ABSENT else {key: value} for value in (one, other))
                yield Difference("metadata", group.paths, group.hosts, *sides, said.message)

    def _changes(self, located: Located, known: dict[Hashable, list[str]]) -> list[str]:
        """Each key that differs with its two values, as JSON text. `known` spares doing the same for every core."""
        one, node = located
        sides = list(zip(self._graphs, (one, self._partners[one])))
        host = "" if node is None else self._graphs[LEFT].name(node)
        said = tuple(
            frozenset(told.subject for told in self._said.of("property", host, side)) for side in (LEFT, RIGHT)
        )
        follows = self._id_follows(one)
        memo = follows, said, *[(graph.vertices.shapes[v], graph.id(v), graph.vertices.names[v]) for graph, v in sides]
        if memo not in known:
            metadata = [_comparable(graph, v, names, follows) for (graph, v), names in zip(sides, said)]
            known[memo] = [
                json.dumps(
                    [".".join(map(str, path)), {k: v for k, v in zip(("left", "right"), both) if v is not ABSENT}]
                )
                for path, *both in changed_values(*metadata)
            ]
        return known[memo]

    def _id_follows(self, vertex: int) -> bool:
        """Whether its id only repeats its rank or its vertex id, whose changes are said once."""
        left, right = self._graphs
        other = self._partners[vertex]
        ids = left.id(vertex), right.id(other)
        return left.type(vertex) not in CHILD_TYPES and ids in (
            (left.unique_id(vertex), right.unique_id(other)),
            (left.rank(vertex), right.rank(other)),
        )

    def _edges(self) -> Iterator[Difference]:
        left, right = (set(_other_edges(graph)) for graph in self._graphs)
        if not left and not right:
            return
        partners, located = self._partners, {}
        for pair, other in enumerate(self._matched.pairs[RIGHT]):
            located[other] = self._left(pair)
        # Both in the right side's rows, and without the edges of vertices that one side lacks.
        left = {(partners[source], partners[target], *rest) for source, target, *rest in left}
        left, right = ({edge for edge in side if edge[0] in located and edge[1] in located} for side in (left, right))
        for side, only in enumerate([left - right, right - left]):
            targets = defaultdict(list)
            for _, target, subsystem, keys in sorted(only):
                targets[subsystem, keys].append(located[target])
            for (subsystem, keys), vertices in targets.items():
                for group in _groups(self._graphs[LEFT], vertices):
                    what = f"{shorten(subsystem)} edges to {group.text}" + f", with {shorten(keys)}" * (keys != "{}")
                    value = {"subsystem": subsystem, **json.loads(keys)}
                    yield self._wording.only(side, "edge", what, subject=group.paths, hosts=group.hosts, value=value)

    def _ranks(self) -> Iterator[Difference]:
        left, right = self._graphs
        pairs = list(self._matched.unequal(left.vertices.ranks, right.vertices.ranks))
        nodes = set(map(self._matched.nodes.__getitem__, pairs))
        unsaid = {node for node in nodes if node is None or not self._said.of("rank", left.name(node), LEFT)}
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


def _comparable(graph: Graph, vertex: int, said_properties: frozenset[str], id_follows: bool) -> Json:
    """The metadata and the keys beside it, without what is compared apart."""
    metadata = graph.metadata(vertex)
    apart = ["rank", "uniq_id", *["id"] * id_follows]
    if metadata["name"] == f"{metadata['basename']}{metadata['id']}" and graph.type(vertex) not in TARGET_TYPES:
        apart.append("name")
    metadata["paths"].pop(CONTAINMENT, None)
    names = (name for name in property_names(metadata["properties"]) if name not in said_properties)
    metadata["properties"] = {key: value for key, _, value in (name.partition("=") for name in sorted(names))}
    beside = graph.vertices.shapes[vertex].sample.items()
    return {
        **{f"vertex {key}": value for key, value in beside if key not in ("id", "metadata")},
        **{key: value for key, value in metadata.items() if key not in apart},
    }


def _other_edges(graph: Graph) -> Iterator[tuple[int, int, str, str]]:
    """Source, target, subsystem and the site's keys of the edges that say more than what contains what."""
    keys = {shape: _site_keys(shape) for shape in set(graph.links.shapes)}
    plain = {shape for shape, text in keys.items() if text == "{}" and list(shape.relations) == [CONTAINMENT]}
    if len(plain) == len(keys) and not graph.index.cross_links.uppers:
        return
    for source, target, shape in graph.edges():
        is_nested = graph.parent(target) == source or graph.parent(source) == target
        for subsystem in shape.relations:
            if not (is_nested and subsystem == CONTAINMENT and keys[shape] == "{}"):
                yield source, target, subsystem, keys[shape]


def _site_keys(shape: EdgeShape) -> str:
    standard = ("source", "target", "metadata", "subsystem", "relationship", "name")
    both = {**shape.sample, **shape.metadata}
    return json.dumps({key: value for key, value in both.items() if key not in standard}, sort_keys=True)


def _groups(graph: Graph, vertices: Iterable[Located], *, by_name: bool = False) -> Iterator[_Group]:
    """Nodes by host, what is in them by hosts that have the same, and the rest by path."""
    by_node = defaultdict(list)
    for vertex, node in vertices:
        by_node[node].append(vertex)
    hosts = defaultdict(list)
    for node, held in by_node.items():
        places = places_in(graph, node, [vertex for vertex in held if vertex != node])
        if by_name:
            places = [place.rpartition("/")[2] for place in places]
        if node is None:
            yield from (_Group(paths, NO_HOSTS, text) for paths, text in _folded_paths(places))
            continue
        hosts[frozenset(places)].append(graph.name(node))
        if places and node in held:
            hosts[frozenset()].append(graph.name(node))
    for inside, names in hosts.items():
        some = sorted_names(map(run_of, names))
        if not inside:
            yield _Group("", some, abridged(str(some)))
        for paths, text in _folded_paths(sorted(inside)):
            yield _Group(paths, some, f"{text} on {abridged(str(some))}")


def _folded_paths(places: Iterable[str]) -> Iterator[tuple[str, str]]:
    """`/cluster0/rack[1-4]/ssd[0-7]`, whole and abridged: names fold, and then parents that have the same."""
    names = defaultdict(set)
    for place in places:
        parent, slash, name = place.rpartition("/")
        names[parent, slash].add(name)
    parents = defaultdict(list)
    for (parent, slash), below in names.items():
        parents[slash, frozenset(below)].append(parent)
    for (slash, alike), above in parents.items():
        upper, lower = folded(above), folded(alike)
        whole = f"{upper}{slash}{lower}"
        yield (
            whole,
            printable(whole) if len(whole) <= 80 else abridged(lower, 40) + f" in {abridged(upper)}" * bool(upper),
        )
