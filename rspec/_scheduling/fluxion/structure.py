"""Checking a graph's vertices and edges, and indexing them on the way."""

from __future__ import annotations

from functools import cached_property
from typing import Any

from ..._base.findings import Findings, Path
from ..._base.keys import check_unknown_keys, malformed
from ..._base.limits import ID_LIMIT
from ..._base.text import quote
from ..._base.values import Json
from .containment import NO_PATH, Containment
from .dialect import CONTAINMENT, TARGET_TYPES, UPWARD, is_edge_metadata, relations

_TYPES: dict[str, Any] = {
    **dict.fromkeys(["type", "basename", "name", "unit"], str),
    **dict.fromkeys(["id", "uniq_id", "rank", "size", "status"], int),
    **dict.fromkeys(["properties", "paths"], dict),
    "exclusive": bool,
}
_EDGE_KEYS = frozenset({"source", "target", "metadata"})
_VERTEX_KEYS = frozenset({"id", "metadata"})
_VERTEX_HOMES = dict.fromkeys(_TYPES, 'in the vertex\'s "metadata"')
_EDGE_HOMES = {"subsystem": 'in the edge\'s "metadata"'}


class Structure:
    """A graph without errors, with the index that checks and edits share."""

    def __init__(self, graph: Json, metadata: dict[str, Json], parent: dict[str, str], targets: list[str]) -> None:
        self.graph = graph
        # By vertex id, in the document's order.
        self.metadata = metadata
        # In containment.
        self.parent = parent
        # The vertices that stand for ranks.
        self.targets = targets

    @cached_property
    def position(self) -> dict[str, int]:
        return {vertex: index for index, vertex in enumerate(self.metadata)}

    @cached_property
    def below(self) -> dict[str | None, dict[str, list[str]]]:
        """By type, what each target contains at any depth. Under None is what no target does."""
        below: dict[str | None, dict[str, list[str]]] = {target: {} for target in [None, *self.targets]}
        # The holdings that a vertex's children go to.
        homes = dict(below)
        parent = self.parent
        for vertex, metadata in self.metadata.items():
            if vertex in below:
                continue
            above = parent.get(vertex)
            if above not in homes:
                climbed = []
                while above is not None and above not in homes:
                    climbed.append(above)
                    above = parent.get(above)
                homes.update(dict.fromkeys(climbed, homes[above]))
            homes[above].setdefault(metadata["type"], []).append(vertex)
        return below

    def all_below(self, target: str | None) -> list[str]:
        return [vertex for vertices in self.below[target].values() for vertex in vertices]

    @cached_property
    def parents(self) -> set[str]:
        return set(self.parent.values())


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
        known, paths = self.metadata, self.paths
        for index, vertex in enumerate(vertices):
            name = vertex.get("id") if type(vertex) is dict else None
            if type(name) is not str or len(vertex) != 2 or "metadata" not in vertex or name in known:
                name = self._read_odd_vertex(vertex, index)
                if name is None:
                    continue
            known[name] = metadata = vertex["metadata"]
            if not self._check_metadata(metadata, index):
                paths[name] = NO_PATH
                self.doubtful.add(name)
                continue
            if metadata["type"] in TARGET_TYPES:
                self.targets.append(name)
            own_paths = metadata.get("paths")
            paths[name] = (own_paths and own_paths.get(CONTAINMENT)) or NO_PATH
            if not own_paths:
                message = f'vertex {quote(name)} has no "paths", which Fluxion needs'
                self.findings.add("vertex-paths", (*self.path, "nodes", index, "metadata"), message)
            if not name.isdigit() and "uniq_id" not in metadata:
                message = f'{quote(name)} is no number, so Fluxion needs a "uniq_id" in the metadata'
                self.findings.add("vertex-id", (*self.path, "nodes", index, "id"), message)

    def _read_odd_vertex(self, vertex: Any, index: int) -> str | None:
        """Report what is wrong around the metadata, and return the id if the vertex can be used."""
        path = (*self.path, "nodes", index)
        if type(vertex) is not dict or type(vertex.get("id")) is not str or "metadata" not in vertex:
            malformed("fluxion/vertex", vertex, path, self.findings)
        elif vertex["id"] in self.paths:
            message = f"an earlier vertex also has the id {quote(vertex['id'])}"
            self.findings.add("vertex-duplicate", (*path, "id"), message)
        else:
            check_unknown_keys(vertex, _VERTEX_KEYS, path, self.findings, homes=_VERTEX_HOMES)
            return str(vertex["id"])
        if type(vertex) is dict and "metadata" in vertex:
            self._check_metadata(vertex["metadata"], index)
        name = vertex.get("id") if type(vertex) is dict else None
        self.lost_ids += type(name) is not str or name in self.paths
        if type(name) is str:
            self.paths[name] = NO_PATH
            self.doubtful.add(name)
        return None

    def _check_metadata(self, metadata: Any, index: int) -> bool:
        sound = type(metadata) is dict and "type" in metadata
        has_unknown_keys = False
        for key, value in metadata.items() if sound else ():
            expected = _TYPES.get(key)
            if type(value) is not expected:
                has_unknown_keys = has_unknown_keys or expected is None
                sound = sound and expected is None
            elif expected is dict:
                for text in value.values():
                    if type(text) is not str:
                        sound = False
        if not sound or not -1 <= metadata.get("rank", -1) < ID_LIMIT:
            malformed("fluxion/metadata", metadata, (*self.path, "nodes", index, "metadata"), self.findings)
            return False
        if has_unknown_keys:
            check_unknown_keys(metadata, _TYPES, (*self.path, "nodes", index, "metadata"), self.findings)
        return True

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
                self.paths[end] = NO_PATH
                self.doubtful.add(end)
            else:
                self.findings.add("edge-dangling", (*path, key), f"no vertex has the id {quote(end)}")
