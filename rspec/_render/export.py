"""A whole graph in formats that other tools read."""

from __future__ import annotations

import json
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any
from xml.sax.saxutils import escape, quoteattr

from .._findings.messages import printable
from .drawing import dot_string

if TYPE_CHECKING:
    from .._graph.view import Graph


_TYPES = {bool: "boolean", int: "long", float: "double"}


def to_graphml(graph: Graph) -> bytes:
    """networkx would first build an element for every value, in 13 kB for each vertex."""
    keys: dict[tuple[str, str, str], str] = {}

    def data(owner: str, attributes: Mapping[str, Any]) -> str:
        return "".join(
            f'<data key="{keys.setdefault((owner, name, _TYPES.get(type(value), "string")), f"d{len(keys)}")}">'
            f"{_text(value)}</data>"
            for name, value in attributes.items()
        )

    body = [f"<node id={_quoted(vertex)}>{data('node', own)}</node>" for vertex, own in graph.nodes(data=True)]
    body += [
        f"<edge source={_quoted(source)} target={_quoted(target)}>{data('edge', own)}</edge>"
        for source, target, own in graph.edges(data=True)
    ]
    lines = [
        '<?xml version="1.0" encoding="UTF-8"?>',
        '<graphml xmlns="http://graphml.graphdrawing.org/xmlns">',
        *(
            f'<key id="{key}" for="{owner}" attr.name={_quoted(name)} attr.type="{kind}"/>'
            for (owner, name, kind), key in keys.items()
        ),
        '<graph edgedefault="directed">',
        *body,
        "</graph></graphml>\n",
    ]
    return "\n".join(lines).encode()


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


def _quoted(text: str) -> str:
    return quoteattr(printable(text))


def _text(value: Any) -> str:
    """GraphML has only scalars, so the rest becomes JSON. XML cannot hold control characters at all."""
    if type(value) is int:
        return str(value)
    return escape(printable(value) if isinstance(value, str) else json.dumps(value))
