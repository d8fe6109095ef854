"""A job's queue, which R can hold in three places: the one that rspec writes, and two that schedulers have used."""

from __future__ import annotations

from typing import Any

from .._findings.findings import Findings
from .._findings.messages import quote
from .._json.schema import RightPlace, check_unknown_keys, malformed
from .._json.values import Json
from .._resources.execution import AT_TOP, QUEUE_PLACE

IN_ATTRIBUTES = ("attributes", "system", "queue")
UNDER_SCHEDULER = ("attributes", "system", "scheduler", "queue")
UNDER_SCHEDULING = ("scheduling", "attributes", "system", "queue")
PLACES = (IN_ATTRIBUTES, UNDER_SCHEDULER, UNDER_SCHEDULING)

_ATTRIBUTE_KEYS = frozenset({"system"})
_SYSTEM_KEYS = frozenset({"queue", "scheduler"})
_SCHEDULER_KEYS = frozenset({"queue"})
_RIGHT_PLACES = {
    "queue": QUEUE_PLACE,
    "scheduler": RightPlace("at attributes.system.scheduler", IN_ATTRIBUTES[:2]),
    "scheduling": AT_TOP,
}
_ABSENT = object()


def queue_of(data: Json) -> str | None:
    for place in PLACES:
        if type(queue := _value_at(data, place)) is str:
            return queue
    return None


def with_queue(data: Json, queue: str | None) -> Json:
    """Set the queue at its standard place, and at any other that has one. None removes it from all three."""
    for place in PLACES:
        present = _value_at(data, place) is not _ABSENT
        if queue is None and present:
            data = without(data, place)
        elif queue is not None and (present or place is IN_ATTRIBUTES):
            data = _with_value(data, place, queue)
    return data


def without(data: Json, place: tuple[str, ...]) -> Json:
    """The data without a key, and without the objects that this leaves empty."""
    if _value_at(data, place) is _ABSENT:
        return data
    key = place[0]
    rest = without(data[key], place[1:]) if place[1:] else None
    return {**data, key: rest} if rest else {other: value for other, value in data.items() if other != key}


def check_attributes(data: Json, findings: Findings) -> None:
    """Check `attributes`, and that the places agree."""
    queue = _value_at(data, IN_ATTRIBUTES)
    # Most jobs have a queue here and nothing else.
    if type(queue) is str and queue and "scheduling" not in data and data["attributes"] == {"system": {"queue": queue}}:
        return
    if "attributes" in data:
        _check_objects(data["attributes"], findings)
    found = []
    for place in PLACES:
        queue = _value_at(data, place)
        if type(queue) is str and queue:
            found.append((place, queue))
        elif queue is not _ABSENT:
            malformed("R/queue", queue, place, findings)
    for place, queue in found[1:]:
        first, name = found[0]
        if queue != name:
            message = f"the queue is {quote(queue)} here, but {quote(name)} at {'.'.join(first)}"
            findings.add("queue-conflict" if place is UNDER_SCHEDULER else "queue-stale", place, message)


def _check_objects(attributes: Any, findings: Findings) -> None:
    if type(attributes) is not dict:
        malformed("R/attributes", attributes, IN_ATTRIBUTES[:1], findings)
        return
    if not _ATTRIBUTE_KEYS.issuperset(attributes):
        check_unknown_keys(attributes, _ATTRIBUTE_KEYS, IN_ATTRIBUTES[:1], findings, right_places=_RIGHT_PLACES)
    system = attributes.get("system", {})
    if type(system) is not dict:
        malformed("R/system", system, IN_ATTRIBUTES[:2], findings)
        return
    if not _SYSTEM_KEYS.issuperset(system):
        check_unknown_keys(system, _SYSTEM_KEYS, IN_ATTRIBUTES[:2], findings, right_places=_RIGHT_PLACES)
    if type(system.get("scheduler", {})) is not dict:
        malformed("R/scheduler", system["scheduler"], UNDER_SCHEDULER[:3], findings)
    elif "scheduler" in system and "queue" not in system:
        check_unknown_keys(system["scheduler"], _SCHEDULER_KEYS, UNDER_SCHEDULER[:3], findings)


def _value_at(value: Any, place: tuple[str, ...]) -> Any:
    for key in place:
        if type(value) is not dict or key not in value:
            return _ABSENT
        value = value[key]
    return value


def _with_value(data: Json, place: tuple[str, ...], value: Any) -> Json:
    key = place[0]
    return {**data, key: _with_value(data.get(key, {}), place[1:], value) if place[1:] else value}
