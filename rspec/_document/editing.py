"""Changing a document's keys. The reader checks the result."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from .._findings.findings import Findings
from .._graph.graph import Graph
from .._ids.idset import IdSet
from .._json.copying import checked_copy
from .._json.values import Json
from .._writers.table import writer_for
from .normal import normalized
from .parts import Parts
from .queue import IN_ATTRIBUTES, queue_of, with_queue
from .reader import read_document

_IN_EXECUTION = ("starttime", "expiration", "nslots", "properties")
_AT_THE_TOP = ("attributes", "scheduling")


def replaced(parts: Parts, changes: Json) -> Parts:
    """The document with new values for some of the keys that `Document.replace` names."""
    if "execution" not in parts.data:
        parts = normalized(parts)
    findings = Findings()
    made = read_document(_edited(parts.data, changes, findings), findings, known=parts, agreement=False)
    findings.raise_errors()
    assert made
    if "properties" in changes and "scheduling" not in changes and made.scheduling:
        scheduling = made.scheduling.relabelled(parts.resources, made.resources)
        made = Parts({**made.data, "scheduling": scheduling}, made.resources, made.scheduling)
    made.is_normal = parts.is_normal and changes.keys().isdisjoint(["properties", "scheduling"])
    return made


def with_graph(parts: Parts, graph: Graph, *, may_be_shorthand: bool) -> Parts:
    writer = parts.scheduling or writer_for({})
    scheduling = writer.with_graph(graph, may_be_shorthand=may_be_shorthand)
    if "execution" not in parts.data:
        parts = normalized(parts)
    return Parts({**parts.data, "scheduling": scheduling}, parts.resources, is_normal=parts.is_normal)


def without_graph(parts: Parts) -> Parts:
    if parts.scheduling and parts.scheduling.can_hold_graph:
        return replaced(parts, {"scheduling": None})
    return parts


def _edited(old: Json, changes: Json, findings: Findings) -> Json:
    if isinstance(changes.get("properties"), Mapping):
        texts = {name: ids if isinstance(ids, str) else str(IdSet(ids)) for name, ids in changes["properties"].items()}
        changes = {**changes, "properties": texts or None}
    data = _with_keys(old, changes, _AT_THE_TOP, (), findings)
    data["execution"] = _with_keys(old["execution"], changes, _IN_EXECUTION, ("execution",), findings)
    if "queue" in changes:
        return _with_queue(data, checked_copy(changes["queue"], IN_ATTRIBUTES, findings))
    # A job that loses its queue is killed on reload, so the queue stays unless the attributes are removed outright.
    is_removed = "attributes" in changes and changes["attributes"] is None
    queue = queue_of(old)
    if queue and not is_removed and queue_of(data) is None:
        return _with_queue(data, queue)
    return data


def _with_keys(old: Json, changes: Json, keys: tuple[str, ...], path: tuple[str, ...], findings: Findings) -> Json:
    made = dict(old)
    for key in filter(changes.__contains__, keys):
        if changes[key] is None:
            made.pop(key, None)
        else:
            made[key] = checked_copy(changes[key], (*path, key), findings)
    return made


def _with_queue(data: Json, queue: Any) -> Json:
    attributes = data.get("attributes", {})
    # Malformed attributes have no place for a queue, and the reader reports them.
    has_room = type(attributes) is dict and type(attributes.get("system", {})) is dict
    return with_queue(data, queue) if has_room else data
