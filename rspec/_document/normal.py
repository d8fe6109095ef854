"""Putting a document together in normal form."""

from __future__ import annotations

from .._json.values import Json
from .._resources.resources import Resources
from .._resources.writing import write_execution
from .._writers.table import writer_for
from .parts import Parts
from .queue import UNDER_SCHEDULING, queue_of, with_queue, without


def normalized(parts: Parts) -> Parts:
    if parts.is_normal:
        return parts
    return assembled(parts, parts.resources, parts.scheduling.normalized() if parts.scheduling else None)


def assembled(old: Parts, resources: Resources, scheduling: Json | None, *, keep_slots: bool = False) -> Parts:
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
        if scheduling is not None and says_nothing(scheduling):
            scheduling = None
        data = with_scheduling(data, scheduling)
    return Parts(data, resources, old.scheduling, is_normal=True)


def with_scheduling(data: Json, scheduling: Json | None) -> Json:
    """Set or remove `scheduling`. A queue that only the old one held moves to `attributes`."""
    made = {**data, "scheduling": scheduling}
    if scheduling is None:
        del made["scheduling"]
    queue = queue_of(data)
    return with_queue(made, queue) if queue and not queue_of(made) else made


def without_queue(scheduling: Json) -> Json:
    return without(scheduling, UNDER_SCHEDULING[1:])


def says_nothing(scheduling: Json) -> bool:
    """Whether this is Fluxion's data with no more in it than a queue, which would kill a job on reload."""
    return writer_for(without_queue(scheduling)).is_blank
