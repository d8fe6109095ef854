"""Changing a document's keys, and checking what changed."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from .._findings.errors import Error
from .._findings.findings import Findings
from .._findings.messages import quote
from .._ids.idset import IdSet
from .._json.copying import checked_copy
from .._json.values import Json
from .._resources import terms
from .._writers.opaque import scheme_of
from .._writers.table import read_scheduling
from .normal import normalized, with_scheduling
from .parts import Parts
from .queue import OWN, check_attributes, with_queue

_IN_EXECUTION = ("starttime", "expiration", "nslots", "properties")


def replaced(parts: Parts, changes: Json) -> Parts:
    """The document with new values for some of the keys that `Document.replace` names."""
    if "execution" not in parts.data:
        parts = normalized(parts)
    findings = Findings()
    data, resources, scheduling = parts.data, parts.resources, parts.scheduling
    if isinstance(changes.get("properties"), Mapping):
        texts = {name: ids if isinstance(ids, str) else str(IdSet(ids)) for name, ids in changes["properties"].items()}
        changes = {**changes, "properties": texts or None}

    execution = _with_keys(
        data["execution"], {key: changes[key] for key in _IN_EXECUTION if key in changes}, ("execution",), findings
    )
    terms.check_times_and_slots(execution, findings)
    data = {**data, "execution": execution}
    if "properties" in changes:
        properties = terms.read_properties(execution.get("properties", {}), resources.ranks, findings)
        resources = resources.with_properties(properties)

    if "attributes" in changes:
        data = _with_keys(data, {"attributes": changes["attributes"]}, (), findings)
    if "scheduling" in changes:
        value = checked_copy(changes["scheduling"], ("scheduling",), findings)
        scheduling = None if value is None else read_scheduling(value, None, ("scheduling",), findings)
        findings.raise_errors()
        data = with_scheduling(data, value)
    elif "properties" in changes and scheduling and not findings.errors:
        data["scheduling"] = scheduling.relabelled(parts.resources, resources)

    if "queue" in changes:
        data = _with_checked_queue(data, changes["queue"], findings)
    check_attributes(data, findings)
    findings.raise_errors()
    return Parts(
        data,
        resources,
        scheduling,
        is_normal=parts.is_normal and changes.keys().isdisjoint(["properties", "scheduling"]),
    )


def with_graph(parts: Parts, graph: Json, *, may_be_shorthand: bool) -> Parts:
    """The document with this graph, which has been checked."""
    scheduling = {**parts.data.get("scheduling", {}), "graph": graph}
    writer = scheduling.get("writer")
    if writer == "fluxion:jgf" or (writer == "fluxion:jgf_shorthand" and not may_be_shorthand):
        del scheduling["writer"]
    if "execution" not in parts.data:
        parts = normalized(parts)
    return Parts({**parts.data, "scheduling": scheduling}, parts.resources, is_normal=parts.is_normal)


def without_graph(parts: Parts) -> Parts:
    if not parts.scheduling or scheme_of(parts.scheduling.data) != "fluxion":
        return parts
    return replaced(parts, {"scheduling": None})


def check_room_for_graph(parts: Parts) -> None:
    if parts.scheduling and scheme_of(parts.scheduling.data) != "fluxion":
        raise Error(
            f"scheduling holds the data of {quote(parts.scheduling.data['writer'])}, which a graph would displace"
        )


def _with_keys(old: Json, changes: Json, path: tuple[str, ...], findings: Findings) -> Json:
    made = dict(old)
    for key, value in changes.items():
        if value is None:
            made.pop(key, None)
        else:
            made[key] = checked_copy(value, (*path, key), findings)
    return made


def _with_checked_queue(data: Json, queue: Any, findings: Findings) -> Json:
    queue = checked_copy(queue, OWN, findings)
    attributes = data.get("attributes", {})
    # Malformed attributes have no place for a queue, and are reported next.
    has_room = type(attributes) is dict and type(attributes.get("system", {})) is dict
    return with_queue(data, queue) if has_room else data
