"""A whole graph in formats that other tools read."""

from __future__ import annotations

import io
import json
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import networkx

from .._base.text import printable
from .drawing import dot_string

if TYPE_CHECKING:
    from .._scheduling.fluxion.view import Graph


def to_graphml(graph: Graph) -> bytes:
    flat: networkx.MultiDiGraph[str] = networkx.MultiDiGraph()
    flat.add_nodes_from((printable(vertex), _flat(attributes)) for vertex, attributes in graph.nodes(data=True))
    # GraphML takes an edge's key for its id, which must be unique.
    for number, (source, target, attributes) in enumerate(graph.edges(data=True)):
        edge = (printable(source), printable(target), f"e{number}")
        flat.add_edge(*edge)
        flat.edges[edge].update(_flat(attributes))
    written = io.BytesIO()
    networkx.write_graphml_xml(flat, written)
    return written.getvalue()


def to_dot(graph: Graph) -> bytes:
    lines = ["digraph R {"]
    for vertex, attributes in graph.nodes(data=True):
        # Graphviz acts on attributes such as image and URL, so a site's own keys are left out.
        shown = {
            "label": attributes["name"],
            "type": attributes["type"],
            "path": attributes["paths"].get("containment", ""),
        }
        lines.append(
            f"  {dot_string(vertex)} [{', '.join(f'{key}={dot_string(value)}' for key, value in shown.items())}];"
        )
    for source, target, subsystem in graph.edges(keys=True):
        lines.append(f"  {dot_string(source)} -> {dot_string(target)} [subsystem={dot_string(str(subsystem))}];")
    return "\n".join([*lines, "}\n"]).encode()


def _flat(attributes: Mapping[str, Any]) -> dict[str, Any]:
    """GraphML has only scalars, so the rest becomes JSON. XML cannot hold control characters at all."""
    return {printable(key): _scalar(value) for key, value in attributes.items()}


def _scalar(value: Any) -> Any:
    if isinstance(value, str):
        return printable(value)
    return value if isinstance(value, (int, float)) else json.dumps(value)
