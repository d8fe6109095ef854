"""The result of `rspec recover`, as a table and as JSON."""

from __future__ import annotations

from .._document.document import Document, parsed_r
from .._findings.messages import counted, shorten
from .._ids.abridging import abridged
from .._json.values import Json
from .._recovery.jobid import label
from .._recovery.results import Job, State
from .text import table, totals


def state_json(state: State) -> Json:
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
    }


def state_text(state: State) -> str:
    rows = [["QUEUE", "JOB", "FOUND IN", "NODES", "CORES", "GPUS", "HOSTS"]]
    for name, jobs in state.queues.items():
        queue = "(anonymous)" if name is None else shorten(name, 30)
        if jobs:
            rows += [_row(queue, job) for job in jobs]
        else:
            rows.append([queue, "-", "", "", "", "", ""])
    rows += [_row("(unplaced)", job) for job in state.unplaced]
    placed = len(state.jobs) - len(state.unplaced)
    summary = [["Placed", f"{placed:,} of {counted(len(state.jobs), 'job')}"], ["Allocated", _amount(state.allocated)]]
    if state.free:
        summary.append(["Free", _amount(state.free)])
    summary += [[f"  in {shorten(name, 30)}", _amount(free)] for name, free in (state.free_by_queue or {}).items()]
    if state.unadoptable is not None:
        killed = f"{len(state.unadoptable):,}" if state.unadoptable else "none"
        caveat = "" if state.free else ", as far as can be told with no inventory"
        summary.append(["Reload", f"Fluxion would kill {killed} of {counted(len(state.jobs), 'job')}{caveat}"])
    blocks = [table(rows, right=[1, 3, 4, 5]), table(summary)]
    if state.problems:
        labels = {job.id: label(job) for job in state.jobs}
        lines = [f"job {labels[problem.job]}: {problem.kind}: {problem.message}" for problem in state.problems]
        blocks.append([counted(len(lines), "problem") + ":", *lines])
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


def _amount(document: Document) -> str:
    resources = parsed_r(document).resources
    return f"{totals(resources)} on {abridged(resources.hostlist(), 40)}" if resources.ranks else "nothing"
