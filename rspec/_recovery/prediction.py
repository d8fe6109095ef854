"""Which jobs Fluxion would kill if it were loaded on a site."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

from .._config.model import SiteModel
from .._document.document import parsed_r
from .._findings.errors import Error
from .._findings.messages import quote
from .._graph.adoption import OR_WAIT, Refusal
from .._ids import ranges
from .reading import Reading
from .records import Record, queue_in_jobspec
from .results import Job, Problem, State
from .state import overlapping_ids

# Where Fluxion puts a job that names no queue. That queue exists only if none is configured, or one has this name.
_DEFAULT_QUEUE = "default"


class Reload:
    """Fluxion as a site would load it, to be asked about each running job. It keeps no job."""

    def __init__(self, site: SiteModel) -> None:
        self._adopter = site.adopter()
        # Without a configuration, every queue is assumed to exist.
        self._queues = (set(site.queues.real) or {_DEFAULT_QUEUE}) if site.is_configured else None

    @property
    def start_failure(self) -> str | None:
        """Why Fluxion would not start at all."""
        return self._adopter.failure

    def refusal(self, record: Record) -> Refusal | None:
        """Why Fluxion would kill this job even if it were the only one."""
        return self._queue_refusal(record) or self._document_refusal(record)

    def _queue_refusal(self, record: Record) -> Refusal | None:
        current = record.queue or (record.R.queue if record.R else None)
        submitted = _submitted_queue(record, current)
        if self._queues is None or submitted is None or submitted in self._queues:
            return None
        if submitted == _DEFAULT_QUEUE and current != _DEFAULT_QUEUE:
            cause = "it was submitted to no queue, and now there are some"
            return Refusal("queue-lacking", (), cause, "configure queues after the job has ended")
        remedy = f"keep that queue, disabled if need be, {OR_WAIT}"
        if current in (None, submitted):
            return Refusal("queue-unknown", (), f"its queue {quote(submitted)} is not configured", remedy)
        return Refusal("queue-left", (), f"it was submitted to {quote(submitted)}, which is not configured", remedy)

    def _document_refusal(self, record: Record) -> Refusal | None:
        if "time-order" in record.broken_rules:
            return Refusal("job-times", (), "it does not expire after it starts", "reload after the job has ended")
        if record.broken_rules or record.R is None or record.held is None:
            return None
        job = parsed_r(record.R)
        released = ranges.difference(job.resources.ranks, parsed_r(record.held).resources.ranks)
        adopter = self._adopter
        return adopter.time_refusal(job, record.stored_expiration) or adopter.resource_refusal(job, released)


class Prediction:
    """Adds the outcome of a `Reload` to the problems and the state of a recovery."""

    def __init__(self, site: SiteModel, killed: Iterable[Job] = ()) -> None:
        self._reload = Reload(site)
        # By identity, since records may lack an id or repeat one.
        self._killed = {id(job): job for job in killed}

    @property
    def killed(self) -> list[Job]:
        """The jobs so far that Fluxion would kill even if each were alone."""
        return list(self._killed.values())

    def problems_of(self, reading: Reading) -> list[Problem]:
        """The job's problems. If it would be killed, the last of them says so, or else a new one does."""
        job, problems, record = reading
        refusal = None
        if failure := self._reload.start_failure:
            verdict = f"Fluxion would not start, since {failure}; `rspec validate` says how to fix that"
        elif refusal := self._reload.refusal(record):
            verdict = f"Fluxion would kill it: {refusal}"
        else:
            return problems
        self._killed[id(job)] = job
        if not problems:
            return [Problem(job.id, "unadoptable", verdict)]
        *others, last = problems
        if refusal and refusal.rule == last.kind:
            # The problem already states the cause.
            return [*others, _extended(last, f", so Fluxion would kill it; {refusal.remedy}")]
        return [*others, _extended(last, f". {verdict}")]

    def applied_to(self, state: State) -> State:
        """The state with its `unadoptable` jobs.

        Of jobs that overlap, Fluxion keeps the one that it meets first. That cannot be foreseen, so all of them count.
        """
        at_risk = {problem.job for problem in state.problems if problem.kind == "overlap"}
        if at_risk and self._killed:
            # A job that is killed anyway takes nothing from the others.
            at_risk = overlapping_ids([job for job in state.jobs if id(job) not in self._killed])
        problems = []
        for problem in state.problems:
            if problem.kind == "overlap" and problem.job in at_risk:
                problems.append(_extended(problem, ", so Fluxion may kill it; cancel whichever job can be spared"))
            else:
                problems.append(problem)
        unadoptable = [job for job in state.jobs if id(job) in self._killed or (job.R and job.id in at_risk)]
        return replace(state, problems=problems, unadoptable=unadoptable)


def _submitted_queue(record: Record, current: str | None) -> str | None:
    """Fluxion goes by the stored jobspec alone. If a record has none, the job is assumed not to have moved."""
    if (jobspec := record.fields.get("jobspec")) is None:
        return current
    try:
        return queue_in_jobspec(jobspec) or _DEFAULT_QUEUE
    except Error:
        return current


def _extended(problem: Problem, ending: str) -> Problem:
    return replace(problem, message=problem.message + ending)
