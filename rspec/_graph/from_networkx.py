"""Making a Graph from a networkx graph, which is often an edited copy of a document's own."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import count
from typing import Any, NamedTuple

import networkx

from .._findings.errors import Error
from .._findings.findings import Findings, Path
from .._findings.messages import quote
from .._ids import ranges
from .._json import values
from .._json.copying import checked_copy
from .._json.values import Json
from .._os.collector import collector_paused
from .dialect import CONTAINMENT, FIXED_DEFAULTS, TARGET_TYPES, default_id, number_of
from .draft import Draft
from .graph import Graph, stretches
from .networkx_view import DiGraph
from .reader import read_graph

_PATH: Path = ("scheduling", "graph")


class _EdgeKey(NamedTuple):
    """networkx has an edge for each subsystem, where an old dialect has one edge for several."""

    source: str
    target: str
    subsystem: str


@collector_paused()
def from_networkx(edited: DiGraph, stored: Graph, shown: Graph) -> Graph:
    """Return `stored` with the changes that turn `shown` into `edited`, checked.

    `stored` is the document's graph, and `shown` is that graph with R_lite's ranks, as `Document.graph` gives it.
    What was not edited keeps its JSON and its place in the text. What was is written without Fluxion's defaults.
    """
    if not isinstance(edited, networkx.DiGraph):
        raise TypeError(f"expected a directed networkx graph, not {type(edited).__name__}")
    old = values.copy(stored)
    old_vertices = {item["id"]: item for item in old["nodes"]}
    vertices = _vertices(edited, old_vertices, stored, shown)
    value: Json = {key: None for key in old if key in edited.graph or key in ("nodes", "edges")}
    value.update(edited.graph, nodes=vertices, edges=_edges(edited, old["edges"], stored))
    if value == old:
        return stored

    findings = Findings()
    value = checked_copy(value, _PATH, findings)
    findings.raise_errors()
    graph = read_graph(value, _PATH, findings)
    findings.raise_errors()
    assert graph

    changed = [row for row, item in enumerate(vertices) if item is not old_vertices.get(item["id"])]
    return _without_defaults(_with_paths(_with_unique_ids(graph), stored), changed, old_vertices)


def _vertices(edited: DiGraph, old_vertices: dict[str, Json], stored: Graph, shown: Graph) -> list[Json]:
    """The items of "nodes". That of a vertex that was not edited is the very one in `old_vertices`."""
    rows = {shown.label(row): row for row in shown}
    stored_ranks = _stored_ranks(edited, stored, shown)
    items = []
    for vertex, attributes in edited.nodes(data=True):
        label = str(vertex)
        old = old_vertices.get(label, {})
        old_metadata = old.get("metadata", {})
        before = shown.metadata(rows[label]) if old else {}
        rank = attributes.get("rank")
        if stored_ranks is not None and type(rank) is int:
            rank = old_metadata.get("rank", -1) if rank == before.get("rank") else stored_ranks.get(rank, rank)
        if old and attributes == before and rank == old_metadata.get("rank", -1):
            items.append(old)
            continue
        # The keys that it had come first, in their order.
        metadata = {key: None for key in old_metadata if key in attributes}
        metadata.update(attributes)
        if rank is not None:
            metadata["rank"] = rank
        items.append({**old, "id": label, "metadata": metadata})
    return items


def _stored_ranks(edited: DiGraph, stored: Graph, shown: Graph) -> dict[int, int] | None:
    """For each rank of R_lite, the rank that the text has. They differ in a sub-instance.

    The result is None if a node is new or has a new rank, which might clash with one in the text.
    """
    shown_ranks = {shown.label(row): shown.rank(row) for row in ranges.members(shown.targets())}
    for vertex, attributes in edited.nodes(data=True):
        is_target = isinstance(attributes.get("type"), str) and attributes["type"] in TARGET_TYPES
        if is_target and attributes.get("rank", -1) != shown_ranks.get(str(vertex)):
            return None
    targets = (row for row in ranges.members(stored.targets()) if stored.rank(row) >= 0)
    return {shown_ranks[stored.label(row)]: stored.rank(row) for row in targets}


def _edges(edited: DiGraph, old_edges: list[Json], stored: Graph) -> list[Json]:
    """The items of "edges": those that remain, in their old order, and then the new ones."""
    given: defaultdict[_EdgeKey, list[Json]] = defaultdict(list)
    for key, metadata in _keyed_edges(edited):
        given[key].append(metadata)

    keys_of_items = []
    before: defaultdict[_EdgeKey, Json] = defaultdict(dict)
    stale_mirrors = set()
    for source, target, shape in stored.edges():
        ends = stored.label(source), stored.label(target)
        keys_of_items.append([_EdgeKey(*ends, subsystem) for subsystem in shape.relations])
        for key in keys_of_items[-1]:
            before[key].update(shape.metadata, subsystem=key.subsystem)
        # Old graphs have an edge from each child back to its parent, which must go when the child moves.
        if stored.parent(source) == target and (ends[1], ends[0], CONTAINMENT) not in given:
            stale_mirrors.add(_EdgeKey(*ends, CONTAINMENT))
    for key in stale_mirrors:
        if given.get(key) == [before.get(key)]:
            del given[key]

    items = []
    unchanged = {key for key, metadata in before.items() if given.get(key) == [metadata]}
    for item, keys in zip(old_edges, keys_of_items):
        if unchanged.issuperset(keys):
            items.append(item)
        else:
            items += [_edge(key, metadata, item) for key in keys for metadata in given.pop(key, ())]
    for key, parallel in given.items():
        if key not in before:
            items += [_edge(key, metadata, {}) for metadata in parallel]
    return items


def _keyed_edges(graph: Any) -> Iterator[tuple[_EdgeKey, Json]]:
    """Each edge with its metadata. Its subsystem is its key in a multigraph, or else an attribute."""
    if graph.is_multigraph():
        edges = graph.edges(keys=True, data=True)
    else:
        edges = ((source, target, None, attributes) for source, target, attributes in graph.edges(data=True))
    for source, target, key, attributes in edges:
        subsystem = key if isinstance(key, str) else attributes.get("subsystem", CONTAINMENT)
        if attributes.get("subsystem", subsystem) != subsystem:
            ends = f"{quote(str(source))} to {quote(str(target))}"
            raise Error(f"the edge from {ends} has the key {quote(key)}, but another subsystem in its attributes")
        # A subsystem that is no string stays in the metadata, where the reader reports it.
        yield _EdgeKey(str(source), str(target), str(subsystem)), {**attributes, "subsystem": subsystem}


def _edge(key: _EdgeKey, metadata: Json, old: Json) -> Json:
    item = {**old, "source": key.source, "target": key.target, "metadata": metadata}
    if metadata == {"subsystem": CONTAINMENT}:
        del item["metadata"]
    return item


def _with_unique_ids(graph: Graph) -> Graph:
    """Fluxion needs a unique id wherever a label is not a number."""
    draft, numbers = Draft(graph), count(graph.unused_number())
    for vertex in graph:
        if number_of(graph.label(vertex)) < 0 and graph.unique_id(vertex) < 0:
            draft.set(((vertex, vertex + 1),), "uniq_id", next(numbers))
    return draft.done()


def _with_paths(graph: Graph, stored: Graph) -> Graph:
    """Fluxion finds a vertex by its path, so each gets the one that its parent and its name give it."""
    stored_rows = {stored.label(row): row for row in stored}
    draft, level = Draft(graph), graph.roots()
    while level:
        for vertex in ranges.members(level):
            parent = graph.parent(vertex)
            above = "" if parent is None else draft.path(parent)
            path = _new_path(graph, vertex, above, stored, stored_rows.get(graph.label(vertex)))
            if path != graph.path(vertex):
                draft.set_paths(vertex, {**graph.paths(vertex), CONTAINMENT: path})
        level = ranges.unite(map(graph.children, ranges.members(level)))
    return draft.done()


def _new_path(graph: Graph, vertex: int, above: str, stored: Graph, old_row: int | None) -> str:
    """`above` is the new path of the vertex's parent, and `old_row` is the vertex in `stored`, if it is there."""
    path = graph.path(vertex)
    if not path:
        # A vertex that nothing contains may be in another subsystem alone.
        return f"{above}/{graph.name(vertex)}" if above or not graph.paths(vertex) else ""
    directory, slash, leaf = path.rpartition("/")
    if not slash:
        return path
    if old_row is not None:
        if path != stored.path(old_row):
            # The caller set this path.
            return path
        if leaf == stored.name(old_row):
            leaf = graph.name(vertex)
        old_parent = stored.parent(old_row)
        if old_parent is not None and stored.path(old_parent) == above:
            # It has not moved, so a path that contradicts its edge is not this edit's to correct.
            above = directory
    return f"{above or directory}/{leaf}"


def _without_defaults(graph: Graph, vertices: Iterable[int], old_vertices: dict[str, Json]) -> Graph:
    """Leave out of some vertices what Fluxion would fill in, unless the text spelt it out before."""
    needless: defaultdict[str, list[int]] = defaultdict(list)
    for vertex in vertices:
        label, kind = graph.label(vertex), graph.type(vertex)
        metadata, given = graph.metadata(vertex), graph.given(vertex)
        defaults = {
            **FIXED_DEFAULTS,
            "basename": kind,
            "properties": {},
            "uniq_id": number_of(label),
            "id": default_id(kind, graph.vertices.names[vertex], metadata["uniq_id"]),
        }
        # A node's name is its host's, and its id may come from it.
        if kind not in TARGET_TYPES:
            defaults["name"] = f"{metadata['basename']}{metadata['id']}"
        old_metadata = old_vertices[label]["metadata"] if label in old_vertices else {}
        for key in given.keys() & defaults.keys():
            if metadata[key] == defaults[key] and old_metadata.get(key) != defaults[key]:
                needless[key].append(vertex)
    draft = Draft(graph)
    for key, found in needless.items():
        draft.set(tuple(stretches(found)), key, None)
    return draft.done()
