"""Reading a graph: its vertices and edges are packed, and checked once for each shape that they have."""

from __future__ import annotations

from array import array
from collections.abc import Callable, Iterator, Sequence
from itertools import compress, count, repeat
from typing import Any, TypeVar

from .._findings.edits import misspelling_of
from .._findings.findings import Findings, Path
from .._findings.limits import ID_LIMIT
from .._findings.messages import counted, quote, shorten
from .._json.packing import Routes
from .._json.schema import RightPlace, check_unknown_keys, malformed
from .._json.values import Json, PackedArray
from .columns import NO_DIRECTORY, NO_LABEL, EdgeShape, LabelledEdges, VertexShape, Vertices
from .dialect import CONTAINMENT, UPWARD, points_up
from .graph import Graph
from .links import NONE, Links


class Containment:
    """Fills in the parents of a graph that is being read. Edges of `faulty` vertices are ignored."""

    def __init__(self, graph: Graph, faulty: set[int], path: Path, findings: Findings) -> None:
        self._graph = graph
        self._parents = graph.links.parents
        self._faulty = {NONE, *faulty}
        self._path = path
        self._findings = findings

    def read(self) -> None:
        links, directories, faulty = self._graph.links, self._graph.vertices.directories, self._faulty
        parents, parent_edges = links.parents, links.parent_edges
        downward = {shape for shape in set(links.shapes) if shape.relations.get(CONTAINMENT, "in") not in UPWARD}
        irregular = []
        last, above = NONE, None
        for edge, (source, target, shape) in enumerate(zip(links.sources, links.targets, links.shapes)):
            if shape not in downward or target in faulty:
                continue
            if source != last:
                last = source
                above = None if source in faulty else (self._graph.path(source) or None)
            # Paths that grow along every edge rule out a cycle, so such an edge needs no more checks.
            if directories[target] == above and parents[target] == NONE:
                parents[target], parent_edges[target] = source, edge
            elif source not in faulty:
                irregular.append(edge)
        self._read_irregular(irregular)

    def check_attached(self) -> None:
        if self._parents.count(NONE) == 1:
            return
        for vertex, directory in enumerate(self._graph.vertices.directories):
            if self._parents[vertex] == NONE and directory not in ("", NO_DIRECTORY):
                message = f"no edge leads to {self._name(vertex)} from {quote(directory)}"
                self._findings.add("vertex-detached", (*self._path, "nodes", vertex), message)

    def _read_irregular(self, edges: list[int]) -> None:
        graph, links, parents = self._graph, self._graph.links, self._parents
        added: dict[int, int] = {}
        for edge in edges:
            source, target = links.sources[edge], links.targets[edge]
            if points_up(links.shapes[edge].relations[CONTAINMENT], graph.path(source), graph.path(target)):
                continue
            if parents[target] == NONE:
                parents[target], links.parent_edges[target] = source, edge
                added[target] = edge
            elif parents[target] == source:
                message = f"another edge already joins {self._name(source)} to {self._name(target)}"
                self._report("edge-duplicate", edge, message)
            elif source == target or parents[source] == target:
                self._report("containment-cycle", edge, f"this edge makes {self._name(target)} contain itself")
            else:
                both = f"{self._name(parents[target])} and {self._name(source)}"
                self._report("containment-parents", edge, f"{self._name(target)} is contained by both {both}")
        in_cycles = self._check_cycles(added)
        for target, edge in added.items():
            above, below = graph.path(parents[target]), graph.path(target)
            if target not in in_cycles and above and below and below != f"{above}/{graph.name(target)}":
                self._report("path-contradiction", edge, f"this edge puts {quote(below)} directly under {quote(above)}")

    def _check_cycles(self, added: dict[int, int]) -> set[int]:
        in_cycles: set[int] = set()
        seen = {NONE}
        for vertex in added:
            trail = []
            while vertex not in seen:
                seen.add(vertex)
                trail.append(vertex)
                vertex = self._parents[vertex]
            if vertex in trail:
                cycle = trail[trail.index(vertex) :]
                in_cycles.update(cycle)
                closing = max((member for member in cycle if member in added), key=added.__getitem__)
                through = counted(len(cycle), "vertex", "vertices")
                message = f"this edge makes {self._name(closing)} contain itself, in a cycle of {through}"
                self._report("containment-cycle", added[closing], message)
        return in_cycles

    def _name(self, vertex: int) -> str:
        return f"vertex {quote(self._graph.label(vertex))} ({shorten(self._graph.name(vertex))})"

    def _report(self, rule: str, edge: int, message: str) -> None:
        self._findings.add(rule, (*self._path, "edges", edge), message)


ROUTES: Routes = {"nodes": Vertices, "edges": LabelledEdges}

Shape = TypeVar("Shape", VertexShape, EdgeShape)
Array = TypeVar("Array", bound=PackedArray)

_TYPES: dict[str, Any] = {
    **dict.fromkeys(["type", "basename", "name", "unit"], str),
    **dict.fromkeys(["id", "uniq_id", "rank", "size", "status"], int),
    **dict.fromkeys(["properties", "paths"], dict),
    "exclusive": bool,
}
_EDGE_KEYS = frozenset({"source", "target", "metadata"})
_VERTEX_KEYS = frozenset({"id", "metadata"})
_VERTEX_KEY_PLACES = dict.fromkeys(_TYPES, RightPlace('in the vertex\'s "metadata"', ("metadata",), is_below=True))
_EDGE_KEY_PLACES = {"subsystem": RightPlace('in the edge\'s "metadata"', ("metadata",), is_below=True)}


def read_graph(value: Any, path: Path, findings: Findings) -> Graph | None:
    """The graph, or None if it has errors. Arrays in `value` that are not packed yet are packed in place."""
    if isinstance(value, Graph):
        value = value.packed()
    if type(value) is not dict:
        malformed("fluxion/graph", value, path, findings)
        return None
    errors = findings.errors
    vertices, edges = _packed(value, "nodes", Vertices), _packed(value, "edges", LabelledEdges)
    if vertices is None or edges is None:
        outline: Json = {key: [] if isinstance(item, PackedArray) else item for key, item in value.items()}
        malformed("fluxion/graph", outline, path, findings)
    reader = _Reader(vertices, path, findings)
    if edges is None:
        return None
    graph = Graph({**value, "nodes": None, "edges": None}, reader.vertices.sharing(), reader.links(edges))
    containment = Containment(graph, reader.faulty, path, findings)
    containment.read()
    if findings.errors > errors:
        return None
    containment.check_attached()
    _check_unique_ids(graph, path, findings)
    return graph


def _packed(graph: Json, key: str, kind: type[Array]) -> Array | None:
    if type(graph.get(key)) is list:
        items, graph[key] = graph[key], kind()
        graph[key].extend(items)
    return packed if isinstance(packed := graph.get(key), kind) else None


def _rows_at_fault(shapes: Sequence[Shape], check: Callable[[Shape, Path, Findings], None]) -> Iterator[int]:
    """The rows whose shape draws a finding."""
    at_fault = set()
    # Shared by all the shapes, since Findings stops consulting the schema once it has enough of one fault.
    trial = Findings()
    for shape in set(shapes):
        before = trial.total
        check(shape, (), trial)
        if trial.total > before:
            at_fault.add(shape)
    return compress(count(), map(at_fault.__contains__, shapes)) if at_fault else iter(())


class _Reader:
    def __init__(self, vertices: Vertices | None, path: Path, findings: Findings) -> None:
        self.vertices = Vertices() if vertices is None else vertices
        # The vertices that have errors, and how many have no usable label. Edges to these are not reported as well.
        self.faulty: set[int] = set()
        self._lost_labels = ID_LIMIT if vertices is None else 0
        self._path = path
        self._findings = findings
        labels = self.vertices.labels
        self._row_of = dict(zip(labels, count()))
        for row in _rows_at_fault(self.vertices.shapes, _check_vertex):
            _check_vertex(self.vertices.shapes[row], (*path, "nodes", row), findings, labels[row])
            if not _is_well_formed(self.vertices.shapes[row].metadata):
                self.faulty.add(row)
        if len(self._row_of) < len(labels) or not "".join(labels).isdigit() or "" in self._row_of:
            self._check_labels()

    def _check_labels(self) -> None:
        self._row_of.clear()
        for row, label in enumerate(self.vertices.labels):
            place = (*self._path, "nodes", row, "id")
            if label == NO_LABEL:
                self._lost_labels += 1
            elif (first := self._row_of.setdefault(label, row)) != row:
                self._findings.add("vertex-duplicate", place, f"an earlier vertex also has the id {quote(label)}")
                self._lost_labels += 1
                self.faulty.add(first)
            elif not (label.isdigit() or row in self.faulty or "uniq_id" in self.vertices.shapes[row].metadata):
                message = f'{quote(label)} is not a number, so Fluxion needs a "uniq_id" in the metadata'
                self._findings.add("vertex-id", place, message)

    def links(self, edges: LabelledEdges) -> Links:
        """The edges between rows, with no parents yet. An end that is not a vertex is NONE."""
        sources, targets = self._rows(edges.sources), self._rows(edges.targets)
        for edge in _rows_at_fault(edges.shapes, _check_edge):
            _check_edge(edges.shapes[edge], (*self._path, "edges", edge), self._findings)
        if NONE in sources or NONE in targets:
            for edge, rows in enumerate(zip(sources, targets)):
                if NONE in rows:
                    self._check_end(edges.sources[edge], (*self._path, "edges", edge, "source"))
                    self._check_end(edges.targets[edge], (*self._path, "edges", edge, "target"))
        orphans = array("i", [NONE]) * len(self.vertices)
        return Links(sources, targets, edges.shapes, orphans, orphans[:])

    def _rows(self, ends: list[str]) -> array[int]:
        labels = self.vertices.labels
        # Most graphs give each vertex after the root its edge, in order. Then no label need be looked up.
        if len(self._row_of) == len(labels) == len(ends) + 1 and ends == labels[1:]:
            return array("i", range(1, len(labels)))
        return array("i", map(self._row_of.get, ends, repeat(NONE)))

    def _check_end(self, label: str, path: Path) -> None:
        if label == NO_LABEL or label in self._row_of:
            return
        if self._lost_labels:
            self._lost_labels -= 1
            self._row_of[label] = NONE
        else:
            self._findings.add("edge-dangling", path, f"no vertex has the id {quote(label)}")


def _check_vertex(shape: VertexShape, path: Path, findings: Findings, label: str = "") -> None:
    fields = shape.sample if type(shape.sample) is dict else {}
    if not shape.has_label or "metadata" not in fields:
        malformed("fluxion/vertex", shape.sample, path, findings)
    check_unknown_keys(fields, _VERTEX_KEYS, path, findings, required=_VERTEX_KEYS, right_places=_VERTEX_KEY_PLACES)
    if "metadata" not in fields:
        return
    path = (*path, "metadata")
    if not _is_well_formed(fields["metadata"]):
        malformed("fluxion/metadata", fields["metadata"], path, findings)
    elif shape.has_label:
        check_unknown_keys(shape.metadata, _TYPES, path, findings, required=["paths"])
        if not shape.paths:
            message = f'vertex {quote(label)} has no "paths", which Fluxion needs'
            findings.add("vertex-paths", path, message, fix=misspelling_of("paths", shape.metadata, path))


def _is_well_formed(metadata: Any) -> bool:
    return (
        type(metadata) is dict
        and "type" in metadata
        and all(type(metadata[key]) is _TYPES[key] for key in metadata.keys() & _TYPES.keys())
        and all(type(text) is str for key in ("properties", "paths") for text in metadata.get(key, {}).values())
        # A rank that is in bounds has gone to its column, and left a blank.
        and not metadata.get("rank")
    )


def _check_edge(shape: EdgeShape, path: Path, findings: Findings) -> None:
    fields = shape.sample if type(shape.sample) is dict else {}
    if not shape.has_valid_metadata or (fields.get("source"), fields.get("target")) != ("", ""):
        malformed("fluxion/edge", shape.sample, path, findings)
    else:
        check_unknown_keys(fields, _EDGE_KEYS, path, findings, right_places=_EDGE_KEY_PLACES)


def _check_unique_ids(graph: Graph, path: Path, findings: Findings) -> None:
    vertices = graph.vertices
    has_own = ["uniq_id" in shape.metadata for shape in set(vertices.shapes)]
    if not any(has_own) or (all(has_own) and len(set(vertices.unique_ids)) == len(vertices)):
        return
    owners: dict[int, int] = {}
    for vertex in graph:
        number = graph.unique_id(vertex)
        if number >= 0 and owners.setdefault(number, vertex) != vertex:
            place = ("metadata", "uniq_id") if "uniq_id" in graph.given(vertex) else ("id",)
            both = f"{quote(graph.label(owners[number]))} and {quote(graph.label(vertex))}"
            message = f"vertices {both} both have the unique id {number}"
            findings.add("uniq-id-duplicate", (*path, "nodes", vertex, *place), message)
