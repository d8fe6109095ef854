"""Operations on whole documents: each changes the resources, and takes the scheduling data along."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import chain, islice
from typing import NamedTuple

from .._findings.errors import Error
from .._findings.messages import near_miss, quote
from .._graph.merging import without_exclusive_marks
from .._ids import ranges, spans
from .._ids.spans import Spans
from .._json.values import Json
from .._os.collector import collector_paused
from .._resources import placement
from .._resources.children import Children
from .._resources.fit import located, misfit
from .._resources.resources import Moves, Resources, unite_all
from .._resources.writing import write_execution
from .._writers.base import JobOptions, Writer
from .._writers.table import writer_for
from .editing import assembled, is_blank_scheduling, normalized, replaced, without_queue
from .parsed import ParsedR
from .queue import queue_of

_USUAL_DOMAINS = ("node", "socket", "numa", "rack", "chassis")


def remapped(parts: ParsedR) -> ParsedR:
    """The document with its graph numbered as Fluxion numbers it on loading. Only a sub-instance's R changes.

    A sub-instance inherits the graph of the job that it runs in, with the ranks and core ids of the parent instance.
    flux-core numbers those from 0 in R_lite alone, and Fluxion does the same to the graph. GPUs keep their ids.
    """
    if not parts.data.get("execution", {}).get("starttime") or parts.graph is None:
        return parts
    if parts.resources.ranks != ((0, ranges.size(parts.resources.ranks)),):
        return parts
    if parts.remapped is None:
        parts.remapped = _with_inherited_graph_remapped(parts) or parts
    return parts.remapped


def _with_inherited_graph_remapped(parts: ParsedR) -> ParsedR | None:
    """None if the graph needs no new numbers, or if they would not make it agree with R_lite."""
    writer, graph = parts.scheduling, parts.graph
    was_allocated = graph is not None and graph.exclusive
    if writer is None or not was_allocated or (inherited := writer.implied_resources()) is None:
        return None
    moves = placement.to_zero(inherited.ranks)
    from_zero = inherited.moved(moves).with_ids_from_zero()
    if _cores(inherited) == _cores(parts.resources) or _cores(from_zero) != _cores(parts.resources):
        return None
    return ParsedR({**parts.data, "scheduling": writer.renumbered(inherited, from_zero, moves)}, parts.resources)


def _cores(resources: Resources) -> Spans[object]:
    return spans.joined((start, stop, dict(children).get("core", ())) for start, stop, children in resources.children)


def restricted(parts: ParsedR, after: Resources, *, keep_rankless: bool = False) -> ParsedR:
    """The document with a part of its resources."""
    parts = remapped(parts)
    scheduling = parts.scheduling
    data = scheduling.restricted(parts.resources, after, keep_rankless=keep_rankless) if scheduling else None
    return assembled(parts, after, data)


def renumbered(parts: ParsedR, moves: Moves, *, ids_too: bool) -> ParsedR:
    parts = remapped(parts)
    after = parts.resources.moved(moves)
    if ids_too:
        after = after.with_ids_from_zero()
    data = parts.scheduling.renumbered(parts.resources, after, moves) if parts.scheduling else None
    return assembled(parts, after, data, keep_slots=True)


class _Operand(NamedTuple):
    resources: Resources
    scheduling: Writer | None
    # Whether the scheduling data comes from the first document. Only that one's queue is kept.
    is_first: bool


@collector_paused()
def united(documents: Sequence[ParsedR], *, refuse_overlap: bool = False) -> ParsedR:
    """The union, whose scheduling data is of the first writer among the documents."""

    def unite(left: _Operand, right: _Operand) -> _Operand:
        if refuse_overlap and (shared := left.resources.intersection(right.resources)).ranks:
            raise Error(f"more than one document has {located(shared)}")
        after = left.resources.union(right.resources)
        one, other = (left, right) if left.scheduling else (right, left)
        if one.scheduling is None:
            return _Operand(after, None, False)
        data = one.scheduling.united(one.resources, other.scheduling, other.resources, after)
        return _Operand(after, writer_for(data), one.is_first)

    first = documents[0]
    if len(documents) == 1:
        return restricted(first, first.resources)
    operands = [_Operand(parts.resources, _worth_keeping(remapped(parts)), parts is first) for parts in documents]
    resources, scheduling, is_first = unite_all(operands, unite)
    if scheduling is None:
        return assembled(first, resources, None)
    data = scheduling.data if is_first else without_queue(scheduling.data)
    if scheduling.graph and _is_inventory(first):
        data = {**data, "graph": without_exclusive_marks(scheduling.graph)}
    return assembled(first, resources, data)


def _is_inventory(parts: ParsedR) -> bool:
    """Whether a document has a graph that is not a job's. If the graph is empty, a queue or a start time tells."""
    if not parts.graph or parts.graph.exclusive:
        return False
    return len(parts.graph) > 0 or not (queue_of(parts.data) or parts.data.get("execution", {}).get("starttime"))


def _worth_keeping(parts: ParsedR) -> Writer | None:
    return None if not parts.scheduling or is_blank_scheduling(parts.scheduling.data) else parts.scheduling


def check_inside(part: Resources, inventory: Resources, verb: str) -> None:
    if fault := misfit(part, inventory):
        raise Error(f"cannot {verb}: {fault[1]}")


def job_options(exclusive: bool, scheduling: object) -> JobOptions:
    if isinstance(scheduling, str) and scheduling != "shorthand":
        raise Error(f'scheduling must be True, False or "shorthand", not {quote(scheduling)}')
    return JobOptions(exclusive, shorthand=scheduling == "shorthand")


def allocated(
    inventory: ParsedR, part: Resources, changes: Json, options: JobOptions, *, with_scheduling: bool
) -> ParsedR:
    """The R of a job that takes a part of an inventory. `changes` has its queue, times, slots and attributes."""
    check_inside(part, inventory.resources, "allocate")
    if options.exclusive and not (nodes := inventory.resources.select(part.ranks)).holds_same(part):
        raise Error(f"an exclusive job takes whole nodes, but this one leaves {located(nodes.difference(part))}")
    return replaced(job_parts(inventory, part.children, {}, options, with_scheduling=with_scheduling), changes)


def job_parts(
    inventory: ParsedR,
    held: Spans[Children],
    terms: Json,
    options: JobOptions,
    *,
    with_scheduling: bool,
    queue: str | None = None,
) -> ParsedR:
    """As `allocated`, but with no checks: `held` must lie in the inventory, and `terms` have valid times and slots."""
    inventory = remapped(inventory)
    job = inventory.resources.holding(held)
    # RFC 20: a property that starts with + describes the instance, and stays behind.
    if job.properties and any(name.startswith("+") for name in job.properties):
        job = job.with_properties({name: ranks for name, ranks in job.properties.items() if not name.startswith("+")})
    data: Json = {"version": 1, "execution": write_execution(job, {}) | terms}
    writer = None
    if with_scheduling and inventory.scheduling:
        writer = writer_for(without_queue(inventory.scheduling.allocated(inventory.resources, job, options)))
        if not writer.is_blank:
            data["scheduling"] = writer.data
    if queue is not None:
        data["attributes"] = {"system": {"queue": queue}}
    return ParsedR(data, job, writer, is_normal=True)


def restored(inventory: ParsedR, parts: Sequence[Resources]) -> ParsedR:
    """The union of some parts of an inventory, with the inventory's properties and scheduling data."""
    together = unite_all([Resources(), *parts], Resources.union)
    check_inside(together, inventory.resources, "restore")
    if together.holds_same(inventory.resources):
        return normalized(inventory)
    return restricted(inventory, inventory.resources.holding(together.children))


def domains(parts: ParsedR, kind: str) -> Iterator[Resources]:
    found = _domains(remapped(parts), kind)
    first = list(islice(found, 1))
    if not first and kind not in _USUAL_DOMAINS and (meant := near_miss(kind, _USUAL_DOMAINS)):
        raise Error(f'there is no domain of the kind {quote(kind)}; did you mean "{meant}"?')
    return chain(first, found)


def _domains(parts: ParsedR, kind: str) -> Iterator[Resources]:
    resources = parts.resources
    if kind == "node":
        yield from (resources.select(((rank, rank + 1),)) for rank in ranges.members(resources.ranks))
    elif parts.scheduling:
        yield from map(resources.select, parts.scheduling.groups(resources, kind))
        for start, stop, each in parts.scheduling.splits(resources, kind):
            yield from (resources.holding([(rank, rank + 1, held)]) for rank in range(start, stop) for held in each)
