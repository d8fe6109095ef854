"""A graph in networkx, and back."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import count
from typing import TYPE_CHECKING, Any

import networkx

from .._findings.errors import Error
from .._findings.findings import Findings, Path
from .._findings.messages import quote
from .._json.copying import checked_copy
from .._json.values import Json
from .dialect import CONTAINMENT, name_of, number_of, relations, terse, with_defaults
from .frozen import FrozenDict, freeze
from .reader import read_graph
from .structure import Structure

if TYPE_CHECKING:
    Graph = networkx.MultiDiGraph[str]

_NOTHING = FrozenDict()
_PLAIN_EDGE = {CONTAINMENT: FrozenDict(subsystem=CONTAINMENT)}
# How many keys a vertex has once its defaults are filled in, if the site has added none.
_STANDARD_KEYS = len(with_defaults("0", {"type": "", "properties": {}, "paths": {}}))
_PATH: Path = ("scheduling", "graph")


def to_networkx(graph: Json) -> Graph:
    made: Any = networkx.MultiDiGraph()
    made.graph = freeze({key: value for key, value in graph.items() if key not in ("nodes", "edges")})
    # add_node and add_edge would copy each read-only dict into a plain one, so the tables are filled directly.
    attributes, successors, predecessors = made._node, made._succ, made._pred
    for vertex in graph["nodes"]:
        name, metadata = vertex["id"], vertex["metadata"]
        full = with_defaults(name, metadata)
        full["properties"] = FrozenDict(full["properties"]) if "properties" in full else _NOTHING
        full["paths"] = FrozenDict(full.get("paths", ()))
        attributes[name] = FrozenDict(full) if len(full) == _STANDARD_KEYS else freeze(full)
        successors[name] = {}
        predecessors[name] = {}
    for edge in graph["edges"]:
        source, target = edge["source"], edge["target"]
        keys = _edge_attributes(edge) if "metadata" in edge else _PLAIN_EDGE
        if target in successors[source]:
            keys = {**successors[source][target], **keys}
        successors[source][target] = predecessors[target][source] = keys
    frozen: Graph = networkx.freeze(made)
    return frozen


def _edge_attributes(edge: Json) -> dict[str, FrozenDict]:
    return {subsystem: freeze({**edge["metadata"], "subsystem": subsystem}) for subsystem in relations(edge)}


def from_networkx(graph: Any, old: Json) -> Json:
    """Write a directed graph in Fluxion's terse form. Keys beside the metadata are kept from `old`."""
    if not isinstance(graph, networkx.DiGraph):
        raise TypeError(f"expected a directed networkx graph, not {type(graph).__name__}")
    vertex_keys = {vertex["id"]: vertex for vertex in old.get("nodes", ()) if len(vertex) > 2}
    edge_keys = {(edge["source"], edge["target"]): edge for edge in old.get("edges", ()) if len(edge) > 2}
    findings = Findings()
    made = checked_copy(
        {
            **graph.graph,
            "nodes": [
                {**vertex_keys.get(str(vertex), {}), "id": str(vertex), "metadata": attributes}
                for vertex, attributes in graph.nodes(data=True)
            ],
            "edges": list(_edges(graph, edge_keys)),
        },
        _PATH,
        findings,
    )
    findings.raise_errors()
    structure = read_graph(made, _PATH, findings)
    findings.raise_errors()
    assert structure
    _fill_in(structure)
    for vertex in made["nodes"]:
        vertex["metadata"] = terse(vertex["id"], vertex["metadata"])
    return structure.graph


def _edges(graph: Any, old: dict[tuple[str, str], Json]) -> Iterator[Json]:
    if graph.is_multigraph():
        edges = graph.edges(keys=True, data=True)
    else:
        edges = ((source, target, None, attributes) for source, target, attributes in graph.edges(data=True))
    for source, target, key, attributes in edges:
        subsystem = key if isinstance(key, str) else attributes.get("subsystem", CONTAINMENT)
        if attributes.get("subsystem", subsystem) != subsystem:
            ends = f"{quote(str(source))} to {quote(str(target))}"
            raise Error(f"the edge from {ends} has the key {quote(key)}, but another subsystem in its attributes")
        edge = {**old.get((str(source), str(target)), {}), "source": str(source), "target": str(target)}
        edge["metadata"] = {**attributes, "subsystem": subsystem}
        if edge["metadata"] == {"subsystem": CONTAINMENT}:
            del edge["metadata"]
        yield edge


def _fill_in(structure: Structure) -> None:
    """Give new vertices the unique id and the path that Fluxion needs, which follow from the graph."""
    metadata = structure.metadata
    numbers = count(structure.unused_number())
    for vertex, own in metadata.items():
        if number_of(vertex) < 0 and own.get("uniq_id", -1) < 0:
            own["uniq_id"] = next(numbers)
    for start in metadata:
        pathless = []
        upper: str | None = start
        while upper is not None and not metadata[upper].get("paths"):
            pathless.append(upper)
            upper = structure.parent.get(upper)
        path = "" if upper is None else metadata[upper]["paths"].get(CONTAINMENT, "")
        for lower in reversed(pathless):
            path = f"{path}/{name_of(lower, metadata[lower])}"
            metadata[lower]["paths"] = {CONTAINMENT: path}
