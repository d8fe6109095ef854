"""Which jobs Fluxion would kill when it is next loaded."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace

from .._document.document import Document, parts_of
from .._document.job import time_refusal
from .._findings.errors import Error
from .._findings.messages import quote, shorten
from .._graph.adoption import OR_WAIT, Refusal
from .._ids import ranges
from .instance import Instance, Reading
from .records import Record, queue_in_jobspec
from .results import Job, Problem, State

# Where Fluxion puts a job that names no queue. It has such a queue only if none is configured, or one so named.
_DEFAULT_QUEUE = "default"
_ONE_SURVIVES = "so Fluxion may kill it; cancel whichever job can be spared"


class Prediction:
    """Judges jobs one at a time. Without a configuration, any queue is taken to exist."""

    def __init__(self, instance: Instance, killed: Iterable[Job] = ()) -> None:
        self._queues = (set(instance.queues.real) or {_DEFAULT_QUEUE}) if instance.is_configured else None
        self._adopter = instance.configuration.scheduler.adopter(instance.inventory, instance.excluded)
        # By identity, since records may lack an id or repeat one.
        self._killed = {id(job): job for job in killed}

    @property
    def killed(self) -> list[Job]:
        """The jobs so far that Fluxion would kill even if each were alone."""
        return list(self._killed.values())

    def problems_of(self, reading: Reading) -> list[Problem]:
        """The job's problems, with the verdict in one of them. It is one of its own only if there is no other."""
        job, problems, record = reading
        if self._adopter.failure:
            verdict = f"Fluxion would not start, since {self._adopter.failure}; `rspec validate` says how to mend that"
        elif refusal := self._queue_refusal(record) or self._document_refusal(record):
            verdict = f"Fluxion would kill it: {refusal}"
        else:
            return problems
        self._killed[id(job)] = job
        if not problems:
            return [Problem(job.id, "unadoptable", verdict)]
        last = problems[-1]
        if not self._adopter.failure and refusal and last.kind == refusal.rule:
            return [*problems[:-1], _continued(last, f", so Fluxion would kill it; {refusal.remedy}")]
        return [*problems[:-1], _continued(last, f". {verdict}")]

    def completed(self, state: State) -> State:
        """Of jobs that hold the same thing Fluxion keeps the one that it meets first, which cannot be foreseen."""
        problems = [
            _continued(problem, f", {_ONE_SURVIVES}") if problem.kind == "overlap" else problem
            for problem in state.problems
        ]
        rivals = {problem.job for problem in problems if problem.kind == "overlap"}
        for job, what in _contested([job for job in state.jobs if job.placed and id(job) not in self._killed]):
            if job.id not in rivals:
                rivals.add(job.id)
                message = f"another job holds {shorten(what, 100)} exclusively, {_ONE_SURVIVES}"
                problems.append(Problem(job.id, "unadoptable", message))
        killed = [job for job in state.jobs if id(job) in self._killed or (job.R and job.id in rivals)]
        return replace(state, problems=problems, unadoptable=killed)

    def _document_refusal(self, record: Record) -> Refusal | None:
        if "time-order" in record.broken_rules:
            return Refusal("job-times", (), "it does not expire after it starts", "reload after the job has ended")
        if record.broken_rules or record.R is None or record.held is None:
            return None
        job = parts_of(record.R)
        released = () if record.held is record.R else ranges.difference(job.resources.ranks, _ranks(record.held))
        return time_refusal(job, record.stored_expiration) or self._adopter.resource_refusal(job, released)

    def _queue_refusal(self, record: Record) -> Refusal | None:
        current = record.queue or (record.R.queue if record.R else None)
        queue = _submitted_queue(record, current)
        if self._queues is None or queue is None or queue in self._queues:
            return None
        if queue == _DEFAULT_QUEUE != current:
            cause = "it was submitted to no queue, and now there are some"
            return Refusal("queue-lacking", (), cause, "configure queues after the job has ended")
        remedy = f"keep that queue, disabled if need be, {OR_WAIT}"
        if current in (None, queue):
            return Refusal("queue-unknown", (), f"its queue {quote(queue)} is not configured", remedy)
        return Refusal("queue-left", (), f"it was submitted to {quote(queue)}, which is not configured", remedy)


def _submitted_queue(record: Record, current: str | None) -> str | None:
    """Fluxion goes by the stored jobspec alone. Where a record has none, the job is taken not to have moved."""
    if (jobspec := record.fields.get("jobspec")) is None:
        return current
    try:
        return queue_in_jobspec(jobspec) or _DEFAULT_QUEUE
    except Error:
        return current


def _contested(jobs: list[Job]) -> Iterator[tuple[Job, str]]:
    """The overlaps that R_lite does not show: a share of memory, say, or of a node that another job has to itself."""
    claims = [
        (job, graph.type(vertex), graph.path(vertex), graph.rank(vertex))
        for job in jobs
        if job.R and (graph := parts_of(job.R).graph)
        for vertex in ranges.members(graph.exclusive)
        if graph.type(vertex) not in ("core", "gpu")
    ]
    holders = Counter((path, rank) for _, _, path, rank in claims)
    yield from ((job, path) for job, _, path, rank in claims if holders[path, rank] > 1)
    owners = {rank: job for job, kind, _, rank in claims if kind == "node" and rank >= 0}
    whole = ranges.from_ids(owners)
    for job in jobs if owners else ():
        for rank in ranges.members(ranges.intersection(_ranks(job.R), whole)) if job.R else ():
            if job.R and owners[rank] is not job:
                yield job, parts_of(job.R).resources.host(rank)


def _ranks(document: Document) -> ranges.Ranges:
    return parts_of(document).resources.ranks


def _continued(problem: Problem, ending: str) -> Problem:
    return replace(problem, message=problem.message + ending)
