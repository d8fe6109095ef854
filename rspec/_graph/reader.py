"""Checking a graph's vertices and edges, and indexing them on the way."""

from __future__ import annotations

from itertools import chain, compress, repeat
from operator import itemgetter
from typing import Any

from .._findings.findings import Findings, Path
from .._findings.limits import ID_LIMIT
from .._findings.messages import near_miss, quote
from .._json.keys import check_unknown_keys, malformed
from .._json.values import Json
from .containment import NO_PATH, Containment
from .dialect import CONTAINMENT, TARGET_TYPES, UPWARD, is_edge_metadata, relations, unique_id_of
from .structure import Structure

_TYPES: dict[str, Any] = {
    **dict.fromkeys(["type", "basename", "name", "unit"], str),
    **dict.fromkeys(["id", "uniq_id", "rank", "size", "status"], int),
    **dict.fromkeys(["properties", "paths"], dict),
    "exclusive": bool,
}
_BATCH = 256
_EDGE_KEYS = frozenset({"source", "target", "metadata"})
_VERTEX_KEYS = frozenset({"id", "metadata"})
_VERTEX_HOMES = dict.fromkeys(_TYPES, 'in the vertex\'s "metadata"')
_EDGE_HOMES = {"subsystem": 'in the edge\'s "metadata"'}


def structure_of(graph: Json) -> Structure:
    """Index a graph that rspec has checked or made."""
    findings = Findings()
    structure = read_graph(graph, ("scheduling", "graph"), findings)
    findings.raise_errors()
    assert structure
    return structure


def read_graph(graph: Any, path: Path, findings: Findings) -> Structure | None:
    """The structure, or None if it has errors."""
    errors = findings.errors
    if type(graph) is not dict or type(graph.get("nodes")) is not list or type(graph.get("edges")) is not list:
        malformed("fluxion/graph", graph, path, findings)
        if type(graph) is not dict:
            return None
    reader = _Reader(path, findings)
    if type(graph.get("nodes")) is list:
        reader.read_vertices(graph["nodes"])
    else:
        reader.lost_ids = ID_LIMIT
    if type(graph.get("edges")) is not list:
        return None
    containment = reader.read_edges(graph["edges"])
    if findings.errors > errors:
        return None
    containment.check_attached()
    reader.check_unique_ids()
    return Structure(graph, reader.metadata, containment.parent, reader.targets)


class _Reader:
    def __init__(self, path: Path, findings: Findings) -> None:
        self.path = path
        self.findings = findings
        self.metadata: dict[str, Json] = {}
        self.paths: dict[str, str] = {}
        self.targets: list[str] = []
        # Ids that are in doubt, and how many vertices have lost theirs. Edges to them are not at fault.
        self.doubtful: set[str] = set()
        self.lost_ids = 0

    def read_vertices(self, vertices: list[Any]) -> None:
        for first in range(0, len(vertices), _BATCH):
            batch = vertices[first : first + _BATCH]
            if not self._take_faultless(batch):
                for index, vertex in enumerate(batch, first):
                    self._read_vertex(vertex, (*self.path, "nodes", index))

    def _take_faultless(self, batch: list[Any]) -> bool:
        """Take vertices all at once, if none could have a finding. This runs at the speed of C."""
        try:
            names, metadata = list(map(itemgetter("id"), batch)), list(map(itemgetter("metadata"), batch))
            has_new_numbers = "".join(names).isdigit() and all(names) and self.paths.keys().isdisjoint(names)
        except (KeyError, TypeError):
            return False
        if not has_new_numbers or len(set(names)) < len(names) or max(map(len, batch)) > 2:
            return False
        keys = _keys_if_well_formed(metadata)
        if keys is None or any(near_miss(key, _TYPES) for key in keys.difference(_TYPES)):
            return False
        if not all(map(dict.get, metadata, repeat("paths"))):
            return False
        self._take(names, metadata)
        return True

    def _take(self, names: list[str], metadata: list[Json]) -> None:
        self.metadata.update(zip(names, metadata))
        paths = map(dict.get, map(dict.get, metadata, repeat("paths"), repeat({})), repeat(CONTAINMENT))
        self.paths.update(zip(names, [path or NO_PATH for path in paths]))
        self.targets += compress(names, map(TARGET_TYPES.__contains__, map(itemgetter("type"), metadata)))

    def _read_vertex(self, vertex: Any, path: Path) -> None:
        findings = self.findings
        fields = vertex if type(vertex) is dict else {}
        name, metadata = fields.get("id"), fields.get("metadata")
        is_usable = type(name) is str and name not in self.paths
        if type(name) is not str or "metadata" not in fields:
            malformed("fluxion/vertex", vertex, path, findings)
        elif not is_usable:
            findings.add("vertex-duplicate", (*path, "id"), f"an earlier vertex also has the id {quote(name)}")
        check_unknown_keys(fields, _VERTEX_KEYS, path, findings, required=_VERTEX_KEYS, homes=_VERTEX_HOMES)
        self.lost_ids += not is_usable
        is_well_formed = _keys_if_well_formed([metadata]) is not None
        if "metadata" in fields and not is_well_formed:
            malformed("fluxion/metadata", metadata, (*path, "metadata"), findings)
        if type(name) is not str:
            return
        if not is_usable or not is_well_formed:
            self._doubt(name)
            return
        self._take([name], [fields["metadata"]])
        self._warn_of(name, fields["metadata"], path)

    def _warn_of(self, name: str, metadata: Json, path: Path) -> None:
        check_unknown_keys(metadata, _TYPES, (*path, "metadata"), self.findings, required=["paths"])
        if not metadata.get("paths"):
            message = f'vertex {quote(name)} has no "paths", which Fluxion needs'
            self.findings.add("vertex-paths", (*path, "metadata"), message)
        if not name.isdigit() and "uniq_id" not in metadata:
            message = f'{quote(name)} is no number, so Fluxion needs a "uniq_id" in the metadata'
            self.findings.add("vertex-id", (*path, "id"), message)

    def check_unique_ids(self) -> None:
        if not any(map(dict.__contains__, self.metadata.values(), repeat("uniq_id"))):
            return
        owners: dict[int, str] = {}
        for index, (name, metadata) in enumerate(self.metadata.items()):
            number = unique_id_of(name, metadata)
            if number >= 0 and owners.setdefault(number, name) != name:
                place = ("metadata", "uniq_id") if "uniq_id" in metadata else ("id",)
                message = f"vertices {quote(owners[number])} and {quote(name)} both have the unique id {number}"
                self.findings.add("uniq-id-duplicate", (*self.path, "nodes", index, *place), message)

    def _doubt(self, name: str) -> None:
        self.paths[name] = NO_PATH
        self.doubtful.add(name)

    def read_edges(self, edges: list[Any]) -> Containment:
        containment = Containment(self.metadata, self.paths, self.path, self.findings)
        parent, paths = containment.parent, self.paths
        irregular = []
        for index, edge in enumerate(edges):
            try:
                source, target = edge["source"], edge["target"]
                above, below = paths[source], paths[target]
            except (KeyError, TypeError):
                self._report_loose_edge(edge, index)
                continue
            relation = self._containment_relation(edge, index) if len(edge) > 2 else ""
            if relation is None or relation in UPWARD:
                continue
            # Paths that grow along every edge rule out a cycle, so such an edge needs no more checks.
            if target not in parent and below.rpartition("/")[0] == above:
                parent[target] = source
            elif source not in self.doubtful and target not in self.doubtful:
                irregular.append((index, source, target, relation))
        containment.add_irregular(irregular)
        return containment

    def _containment_relation(self, edge: Json, index: int) -> str | None:
        path = (*self.path, "edges", index)
        if not is_edge_metadata(edge.get("metadata", {})):
            malformed("fluxion/edge", edge, path, self.findings)
            return None
        if not _EDGE_KEYS.issuperset(edge):
            check_unknown_keys(edge, _EDGE_KEYS, path, self.findings, homes=_EDGE_HOMES)
        return relations(edge).get(CONTAINMENT)

    def _report_loose_edge(self, edge: Any, index: int) -> None:
        path = (*self.path, "edges", index)
        ends = {key: edge.get(key) for key in ("source", "target")} if type(edge) is dict else {"": None}
        if any(type(end) is not str for end in ends.values()) or not is_edge_metadata(edge.get("metadata", {})):
            malformed("fluxion/edge", edge, path, self.findings)
        for key, end in ends.items():
            if type(end) is not str or end in self.paths:
                continue
            if self.lost_ids:
                self.lost_ids -= 1
                self._doubt(end)
            else:
                self.findings.add("edge-dangling", (*path, key), f"no vertex has the id {quote(end)}")


def _keys_if_well_formed(metadata: list[Any]) -> set[str] | None:
    """The keys that the metadata of some vertices have, or None if that of any is malformed."""
    if set(map(type, metadata)) != {dict} or not all(map(dict.__contains__, metadata, repeat("type"))):
        return None
    keys = set(chain.from_iterable(metadata))
    for key in keys.intersection(_TYPES):
        kind = _TYPES[key]
        column: list[Any] = list(map(dict.get, metadata, repeat(key), repeat(kind())))
        if set(map(type, column)) != {kind}:
            return None
        if kind is dict and set(map(type, chain.from_iterable(map(dict.values, column)))) - {str}:
            return None
        if key == "rank" and not -1 <= min(column) <= max(column) < ID_LIMIT:
            return None
    return keys
