"""The result of `rspec recover`, as a table and as JSON."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from .._document.document import parsed_r
from .._findings.messages import counted, shorten
from .._ids import ranges
from .._ids.abridging import abridged
from .._ids.idset import ranges_of
from .._ids.ranges import Ranges
from .._json.values import Json
from .._recovery.jobid import label
from .._recovery.results import Job, State
from .._resources.resources import Resources
from .text import table, totals


def state_json(state: State, objections: Sequence[str]) -> Json:
    free = state.free_by_queue or {}
    return {
        "queues": [
            {"name": name, "jobs": [job.id for job in jobs], "free": free[name].to_dict() if name in free else None}
            for name, jobs in state.queues.items()
        ],
        "unplaced": [job.id for job in state.unplaced],
        "jobs": [
            {"id": job.id, "queue": job.queue, "source": job.source, "hosts": job.R and str(job.R.nodelist)}
            for job in state.jobs
        ],
        "problems": [
            {"job": problem.job, "kind": problem.kind, "message": problem.message} for problem in state.problems
        ],
        "allocated": state.allocated.to_dict(),
        "free": state.free.to_dict() if state.free else None,
        "unadoptable": None if state.unadoptable is None else [job.id for job in state.unadoptable],
        "drained": str(state.drained),
        "objections": list(objections),
    }


def state_text(state: State, inventory: Resources, excluded: Ranges, objections: Sequence[str]) -> str:
    """`objections` say what is wrong with the site, apart from the problems of its running jobs."""
    rows = [["QUEUE", "JOB", "FOUND IN", "NODES", "CORES", "GPUS", "HOSTS"]]
    for name, jobs in state.queues.items():
        queue = "(anonymous)" if name is None else shorten(name, 30)
        if jobs:
            rows += [_row(queue, job) for job in jobs]
        else:
            rows.append([queue, "-", "", "", "", "", ""])
    rows += [_row("(unplaced)", job) for job in state.unplaced]
    placed = len(state.jobs) - len(state.unplaced)
    summary = [["Placed", f"{placed:,} of {counted(len(state.jobs), 'job')}"], *_totals(state, inventory, excluded)]
    if objections and not state.unadoptable:
        summary.append(["Reload", "not safe; see below"])
    elif state.unadoptable is not None:
        killed = f"{len(state.unadoptable):,}" if state.unadoptable else "none"
        caveat = "" if state.free else ", as far as can be told with no inventory"
        summary.append(["Reload", f"Fluxion would kill {killed} of {counted(len(state.jobs), 'job')}{caveat}"])
    blocks = [table(rows, right=[1, 3, 4, 5]), table(summary)]
    if state.problems:
        labels = {job.id: label(job) for job in state.jobs}
        lines = [f"job {labels[problem.job]}: {problem.kind}: {problem.message}" for problem in state.problems]
        blocks.append([counted(len(lines), "problem") + ":", *lines])
    if objections:
        blocks.append(list(objections))
    return "\n\n".join(map("\n".join, blocks))


def _row(queue: str, job: Job) -> list[str]:
    source: str = job.source or "-"
    if job.queue and job.queue != job.real_queue:
        source += f" (as {shorten(job.queue, 30)})"
    amounts = ["?", "?", "?", ""]
    if job.R:
        resources = parsed_r(job.R).resources
        counts = (job.R.nnodes, job.R.ncores, job.R.ngpus)
        amounts = [*(f"{count:,}" for count in counts), abridged(resources.hostlist(), 30)]
    return [queue, label(job), source, *amounts]


def _totals(state: State, inventory: Resources, excluded: Ranges) -> Iterator[list[str]]:
    """Each node, core and GPU is in one row. A node that a job has any part of counts as allocated."""
    allocated = parsed_r(state.allocated).resources
    yield ["Allocated", _amount(allocated)]
    if state.free is None:
        return
    free = parsed_r(state.free).resources
    yield ["Free", _amount(free, allocated.ranks)]
    for name, part in (state.free_by_queue or {}).items():
        yield [f"  in {shorten(name, 30)}", _amount(parsed_r(part).resources, allocated.ranks)]
    rest = inventory.difference(allocated).difference(free)
    # What is left at last is in a node, socket or rack that a job holds exclusively, though its R does not list it.
    for title, ranks in (("Excluded", excluded), ("Drained", ranges_of(state.drained)), ("Unused", rest.ranks)):
        if (part_of_rest := rest.select(ranks)).ranks:
            yield [title, _amount(part_of_rest, allocated.ranks)]
        rest = rest.without_ranks(ranks)
    yield ["Total", totals(inventory)]


def _amount(resources: Resources, counted_elsewhere: Ranges = ()) -> str:
    if not resources.ranks:
        return "nothing"
    partial = ranges.intersection(resources.ranks, counted_elsewhere)
    whole = ranges.difference(resources.ranks, partial)
    _, comma, ids = totals(resources).partition(", ")
    places = [
        prefix + abridged(resources.hostlist(ranks), 40)
        for prefix, ranks in (("", whole), ("part of ", partial))
        if ranks
    ]
    return f"{counted(ranges.size(whole), 'node')}{comma}{ids} on {' and '.join(places)}"
