"""A whole graph in formats that other tools read."""

from __future__ import annotations

import json
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from itertools import groupby
from typing import Any, Literal, NamedTuple
from xml.sax.saxutils import escape, quoteattr

from .._config.site import ConfigLike
from .._findings.errors import Error
from .._findings.limits import check_listable
from .._findings.messages import printable
from .._graph.columns import EdgeShape, VertexShape
from .._graph.draft import Draft
from .._graph.graph import Graph, empty_graph
from .._graph.topology import NodeBuilder
from .._ids import ranges
from .._ids.runs import run_of
from .._resources.topology import Topology
from .contents import Contents, check_format, contents_of
from .text import dot_string

ExportFormat = Literal["graphml", "dot"]

_TYPES = {bool: "boolean", int: "long", float: "double"}
# The keys in which vertices of one shape differ, in the order of a template's fields.
_FIELDS = ("name", "id", "uniq_id", "rank", "paths")


def export(source: ConfigLike, format: ExportFormat = "graphml") -> bytes:
    """Write every vertex and edge of a graph for other tools, and return the bytes of the file.

    `source` is as for `tree`. TreePool's topologies are exported as a graph with a copy for each node. With neither a
    graph nor a topology, this raises `Error`.

    `format` is "graphml" or "dot". GraphML has all of a vertex's metadata, with nested values as JSON. DOT has its
    name, type and path.

    >>> import rspec
    >>> print(rspec.export(rspec.build("oak1", "0").generate_graph(), "dot").decode(), end="")
    digraph R {
      "0" [label="cluster0", type="cluster", path="/cluster0"];
      "1" [label="oak1", type="node", path="/cluster0/oak1"];
      "2" [label="core0", type="core", path="/cluster0/oak1/core0"];
      "0" -> "1" [subsystem="containment"];
      "1" -> "2" [subsystem="containment"];
    }
    """
    check_format(format, ExportFormat)
    contents = contents_of(source)
    if not contents.graph and not contents.topologies:
        raise Error("there is no graph to export; `rspec graph add` or Document.generate_graph makes one")
    graph = contents.graph or _topology_graph(contents)
    return "\n".join(_dot_lines(graph) if format == "dot" else _graphml_lines(graph)).encode()


class _Link(NamedTuple):
    source: int
    target: int
    subsystem: str
    shape: EdgeShape


def _links(graph: Graph) -> Iterator[_Link]:
    """An edge for each pair of vertices and subsystem, by source, as `Document.graph` has them."""
    links = graph.links
    for source, edges in groupby(sorted(graph.edge_rows(), key=links.sources.__getitem__), links.sources.__getitem__):
        by_target: dict[int, dict[str, EdgeShape]] = {}
        for edge in edges:
            shape = links.shapes[edge]
            by_target.setdefault(links.targets[edge], {}).update(dict.fromkeys(shape.relations, shape))
        for target, shapes in by_target.items():
            for subsystem, shape in shapes.items():
                yield _Link(source, target, subsystem, shape)


def _graphml_lines(graph: Graph) -> Iterator[str]:
    """Vertices and edges of one shape share a template, which is made once."""
    keys: dict[tuple[str, str, str], str] = {}
    templates: dict[VertexShape, str] = {}
    labels = {vertex: _quoted(graph.label(vertex)) for vertex in graph}

    def data(owner: str, name: str, value: Any, text: str) -> str:
        key = keys.setdefault((owner, name, _TYPES.get(type(value), "string")), f"d{len(keys)}")
        return f'<data key="{key}">{text}</data>'

    def field(name: str, value: Any) -> str:
        return f"{{{_FIELDS.index(name)}}}" if name in _FIELDS else _text(value).replace("{", "{{").replace("}", "}}")

    def node(vertex: int) -> str:
        if (shape := graph.vertices.shapes[vertex]) not in templates:
            metadata = graph.metadata(vertex).items()
            templates[shape] = "".join(data("node", name, value, field(name, value)) for name, value in metadata)
        numbers = graph.id(vertex), graph.unique_id(vertex), graph.rank(vertex)
        filled = templates[shape].format(_text(graph.name(vertex)), *numbers, _text(graph.paths(vertex)))
        return f"<node id={labels[vertex]}>{filled}</node>"

    @cache
    def edge_data(subsystem: str, shape: EdgeShape) -> str:
        metadata = {**shape.metadata, "subsystem": subsystem}
        return "".join(data("edge", name, value, _text(value)) for name, value in metadata.items())

    body = list(map(node, graph))
    body += [
        f"<edge source={labels[source]} target={labels[target]}>{edge_data(subsystem, shape)}</edge>"
        for source, target, subsystem, shape in _links(graph)
    ]
    yield '<?xml version="1.0" encoding="UTF-8"?>'
    yield '<graphml xmlns="http://graphml.graphdrawing.org/xmlns">'
    for (owner, name, kind), key in keys.items():
        yield f'<key id="{key}" for="{owner}" attr.name={_quoted(name)} attr.type="{kind}"/>'
    yield '<graph edgedefault="directed">'
    yield from body
    yield "</graph></graphml>\n"


def _dot_lines(graph: Graph) -> Iterator[str]:
    word = cache(dot_string)
    labels = {vertex: dot_string(graph.label(vertex)) for vertex in graph}
    yield "digraph R {"
    for vertex, label in labels.items():
        # Graphviz acts on attributes such as image and URL, so a site's own keys are left out.
        name, kind, path = word(graph.name(vertex)), word(graph.type(vertex)), dot_string(graph.path(vertex))
        yield f"  {label} [label={name}, type={kind}, path={path}];"
    for source, target, subsystem, _ in _links(graph):
        yield f"  {labels[source]} -> {labels[target]} [subsystem={word(subsystem)}];"
    yield "}\n"


def _quoted(text: str) -> str:
    return f'"{text}"' if text.isalnum() else quoteattr(printable(text))


def _text(value: Any) -> str:
    """GraphML has only scalars, so the rest becomes JSON. XML cannot hold control characters at all."""
    return escape(printable(value) if isinstance(value, str) else json.dumps(value))


def _topology_graph(contents: Contents) -> Graph:
    resources, kinds = contents.nodes(), list(contents.kinds_of_node())
    check_listable(sum(ranges.size(kind.ranks) * _count_vertices(kind.topology) for kind in kinds), "vertices")
    by_rank = {}
    for kind in kinds:
        builder = NodeBuilder(_with_vertex_names(kind.topology))
        by_rank.update(dict.fromkeys(ranges.members(kind.ranks), (builder, kind.properties)))
    draft = Draft(empty_graph())
    root = draft.add(None, {"type": "cluster"}, "cluster0")
    for rank, (builder, properties) in sorted(by_rank.items()):
        builder.add_node(draft, root, resources.host(rank), rank, properties)
    return draft.done()


def _count_vertices(topology: Topology) -> int:
    return sum(ranges.size(part.ids) or 1 for part in topology.walk())


def _with_vertex_names(part: Topology) -> Topology:
    """Storage is named by its mount point, whose slashes cannot be part of a vertex's path."""
    part = replace(part, parts=tuple(map(_with_vertex_names, part.parts)))
    if not part.name:
        return part
    _, first_id, stop, _, _ = run_of(part.name)
    amount = {"size": part.size, "unit": part.unit} if part.unit else {}
    metadata = json.dumps({"type": part.type, "name": part.name, "id": 0, "rank": 0, **amount})
    leaf = part.name.strip("/").replace("/", "-") or part.type
    return replace(part, name=leaf, ids=((first_id, stop),), metadata=metadata)
