"""Operations on whole documents: each changes the resources, and takes the scheduling data along."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from .._findings.errors import Error
from .._json.values import Json
from .._resources.fit import located, misfit
from .._resources.resources import Moves, Resources, unite_all
from .._writers.opaque import Scheduling
from .._writers.table import scheduling_for
from .editing import replaced
from .normal import assembled, says_nothing, without_queue
from .parts import Parts


def restricted(parts: Parts, after: Resources, *, keep_rankless: bool = False) -> Parts:
    """The document with a part of its resources."""
    scheduling = parts.scheduling
    data = scheduling.restricted(parts.resources, after, keep_rankless=keep_rankless) if scheduling else None
    return assembled(parts, after, data)


def renumbered(parts: Parts, moves: Moves, *, ids_too: bool) -> Parts:
    after = parts.resources.moved(moves)
    if ids_too:
        after = after.with_ids_from_zero()
    data = parts.scheduling.renumbered(parts.resources, after, moves) if parts.scheduling else None
    return assembled(parts, after, data, keep_slots=True)


class _Operand(NamedTuple):
    resources: Resources
    scheduling: Scheduling | None
    # Whether the scheduling data is the first document's, whose queue counts.
    is_first: bool


def united(documents: Sequence[Parts], *, refuse_overlap: bool = False) -> Parts:
    """The union, whose scheduling data is of the first writer among the documents."""

    def unite(left: _Operand, right: _Operand) -> _Operand:
        if refuse_overlap and (shared := left.resources.intersection(right.resources)).ranks:
            raise Error(f"more than one document has {located(shared)}")
        after = left.resources.union(right.resources)
        one, other = (left, right) if left.scheduling else (right, left)
        if one.scheduling is None:
            return _Operand(after, None, False)
        data = one.scheduling.united(one.resources, other.scheduling, other.resources, after)
        return _Operand(after, scheduling_for(data), one.is_first)

    first = documents[0]
    if len(documents) == 1:
        return restricted(first, first.resources)
    operands = [_Operand(parts.resources, _worth_keeping(parts), parts is first) for parts in documents]
    resources, scheduling, is_first = unite_all(operands, unite)
    if scheduling is None:
        return assembled(first, resources, None)
    return assembled(first, resources, scheduling.data if is_first else without_queue(scheduling.data))


def allocated(inventory: Parts, part: Resources, terms: Json, *, exclusive: bool, with_scheduling: bool) -> Parts:
    """A job's R: `terms` has its queue, times and slots."""
    if fault := misfit(part, inventory.resources):
        raise Error(f"cannot allocate: {fault[1]}")
    nodes = inventory.resources.select(part.ranks)
    if exclusive and not nodes.holds_same(part):
        raise Error(f"an exclusive job takes whole nodes, but this one leaves {located(nodes.difference(part))}")
    # RFC 20: a property that starts with + describes the instance, and stays behind.
    properties = {name: ranks for name, ranks in nodes.properties.items() if not name.startswith("+")}
    job = Resources(part.ranks, part.children, nodes.hosts, properties, nodes.extras)
    data = None
    if with_scheduling and inventory.scheduling:
        data = without_queue(inventory.scheduling.allocated(inventory.resources, job, exclusive=exclusive))
    return replaced(assembled(Parts({"version": 1}, job), job, data), terms)


def _worth_keeping(parts: Parts) -> Scheduling | None:
    return None if not parts.scheduling or says_nothing(parts.scheduling.data) else parts.scheduling
