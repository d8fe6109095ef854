"""Changing a document's keys. The reader checks the result."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from .._findings.findings import Findings
from .._graph.graph import Graph
from .._ids.idset import IdSet
from .._json.copying import checked_copy
from .._json.values import Json
from .._resources.resources import Resources
from .._resources.writing import write_execution
from .._writers.table import writer_for
from .parsed import ParsedR
from .queue import IN_ATTRIBUTES, UNDER_SCHEDULING, queue_of, with_queue, without
from .reader import read_document


def normalized(parsed: ParsedR) -> ParsedR:
    if parsed.is_normal:
        return parsed
    return assembled(parsed, parsed.resources, parsed.scheduling.normalized() if parsed.scheduling else None)


def assembled(old: ParsedR, resources: Resources, scheduling: Json | None, *, keep_slots: bool = False) -> ParsedR:
    """`old` with other resources and scheduling data, in normal form."""
    execution = write_execution(resources, old.data.get("execution", {}))
    if "nslots" in execution and not keep_slots:
        is_unchanged = resources is old.resources or resources.holds_same(old.resources)
        if not is_unchanged:
            del execution["nslots"]
    data = {**old.data, "execution": execution}
    if "execution" not in old.data:
        data = {"version": 1, "execution": execution, **data}
    if scheduling is not None or old.scheduling:
        if scheduling is not None and is_blank_scheduling(scheduling):
            scheduling = None
        data = with_scheduling(data, scheduling)
    return ParsedR(data, resources, old.scheduling, is_normal=True)


def with_scheduling(data: Json, scheduling: Json | None) -> Json:
    """Set or remove `scheduling`. A queue that only the old one held moves to `attributes`."""
    made = {**data, "scheduling": scheduling}
    if scheduling is None:
        del made["scheduling"]
    queue = queue_of(data)
    return with_queue(made, queue) if queue and not queue_of(made) else made


def without_queue(scheduling: Json) -> Json:
    return without(scheduling, UNDER_SCHEDULING[1:])


def is_blank_scheduling(scheduling: Json) -> bool:
    """Whether this is Fluxion's data with no more in it than a queue, which would kill a job on reload."""
    return writer_for(without_queue(scheduling)).is_blank


_IN_EXECUTION = ("starttime", "expiration", "nslots", "properties")
_AT_THE_TOP = ("attributes", "scheduling")


def replaced(parsed: ParsedR, changes: Json) -> ParsedR:
    """The document with new values for some of the keys that `Document.replace` names."""
    if "execution" not in parsed.data:
        parsed = normalized(parsed)
    findings = Findings()
    made = read_document(_edited(parsed.data, changes, findings), findings, known=parsed, agreement=False)
    findings.raise_errors()
    assert made
    if "properties" in changes and "scheduling" not in changes and made.scheduling:
        scheduling = made.scheduling.with_new_properties(parsed.resources, made.resources)
        made = ParsedR({**made.data, "scheduling": scheduling}, made.resources, made.scheduling)
    made.is_normal = parsed.is_normal and changes.keys().isdisjoint(["properties", "scheduling"])
    return made


def with_graph(parsed: ParsedR, graph: Graph, *, may_be_shorthand: bool) -> ParsedR:
    writer = parsed.scheduling or writer_for({})
    scheduling = writer.with_graph(graph, may_be_shorthand=may_be_shorthand)
    if "execution" not in parsed.data:
        parsed = normalized(parsed)
    return ParsedR({**parsed.data, "scheduling": scheduling}, parsed.resources, is_normal=parsed.is_normal)


def without_graph(parsed: ParsedR) -> ParsedR:
    if parsed.scheduling and parsed.scheduling.can_hold_graph:
        return replaced(parsed, {"scheduling": None})
    return parsed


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
