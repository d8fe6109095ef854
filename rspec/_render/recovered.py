"""A recovered state as a table, and as JSON."""

from __future__ import annotations

from .._document.document import Document, parts_of
from .._findings.messages import counted, shorten
from .._json.values import Json
from .._recovery.results import Job, State
from .layout import clipped_list, table, totals


def state_json(state: State) -> Json:
    return {
        "queues": [{"name": name, "jobs": [job.id for job in jobs]} for name, jobs in state.queues.items()],
        "unplaced": [job.id for job in state.unplaced],
        "jobs": [{"id": job.id, "queue": job.queue, "source": job.source} for job in state.jobs],
        "problems": [
            {"job": problem.job, "kind": problem.kind, "message": problem.message} for problem in state.problems
        ],
        "allocated": state.allocated.to_dict(),
        "free": state.free.to_dict() if state.free else None,
    }


def state_text(state: State) -> str:
    rows = [["QUEUE", "JOB", "FOUND IN", "NODES", "CORES", "GPUS", "HOSTS"]]
    for name, jobs in state.queues.items():
        label = "(anonymous)" if name is None else shorten(name, 30)
        rows += [_row(label, job) for job in jobs] or [[label, "-", "", "", "", "", ""]]
    rows += [_row("(unplaced)", job) for job in state.unplaced]
    placed = len(state.jobs) - len(state.unplaced)
    fields = [["Placed", f"{placed:,} of {counted(len(state.jobs), 'job')}"], ["Allocated", _amount(state.allocated)]]
    if state.free:
        fields.append(["Free", _amount(state.free)])
    blocks = [
        table(rows, right=[1, 3, 4, 5]),
        table(fields),
    ]
    if state.problems:
        lines = [
            f"job {'?' if problem.job is None else problem.job}: {problem.kind}: {problem.message}"
            for problem in state.problems
        ]
        blocks.append([counted(len(lines), "problem") + ":", *lines])
    return "\n\n".join(map("\n".join, blocks))


def _row(label: str, job: Job) -> list[str]:
    source = job.source or "-"
    if job.queue and job.queue != job.real_queue:
        source += f" (as {shorten(job.queue, 30)})"
    amounts = ["?", "?", "?", ""]
    if job.R:
        resources = parts_of(job.R).resources
        counts = (job.R.nnodes, job.R.ncores, job.R.ngpus)
        amounts = [*(f"{count:,}" for count in counts), clipped_list(resources.hostlist(), 30)]
    return [label, "?" if job.id is None else str(job.id), source, *amounts]


def _amount(document: Document) -> str:
    resources = parts_of(document).resources
    return f"{totals(resources)} on {clipped_list(resources.hostlist(), 40)}" if resources.ranks else "nothing"
