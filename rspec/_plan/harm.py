"""Which jobs a change costs."""

from __future__ import annotations

import json
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, Optional

from .._document.document import Document, parsed_r
from .._findings.errors import Error
from .._findings.messages import counted, quote
from .._ids import ranges
from .._ids.abridging import abridged
from .._ids.idset import idset_of
from .._ids.ranges import Ranges
from .._json.values import Json
from .._pool.jobspec import decode_jobspec, read_jobspec
from .._public import public
from .._recovery.jobid import f58
from .._recovery.prediction import Reload
from .._recovery.reading import read_job
from .._recovery.records import Record, is_pending
from .._recovery.results import Job
from .._recovery.snapshot import ranks_on_same_hosts
from .._recovery.state import overlapping_ids
from .._resources.fit import misfit
from .._resources.terms import NO_LIMIT
from .._versions import Feature
from .action import Transition, queue_names
from .admission import Admission

Fate = Literal["killed", "failed", "stranded"]
_CANNOT_RUN = ("rejected", "unsatisfiable")
_BY_RESTART = "Flux cancels every running job when it shuts down"


@public
@dataclass(frozen=True)
class Harm:
    """A job that a change would cost.

    - `id`, `userid`, `queue`: as in the job's record, or None.
    - `fate`: a running job is "killed". A pending one has "failed", or is "stranded", which is to wait for ever.
    - `why`: the cause, for people to read. Its wording may change between releases.
    """

    id: Optional[int]
    fate: Fate
    why: str
    userid: Optional[int]
    queue: Optional[str]


class RunningJobs:
    """What a change does to the jobs that hold resources."""

    def __init__(self, transition: Transition, records: Iterable[Mapping[str, Any]]) -> None:
        self._transition = transition
        self.harmed: list[Harm] = []
        self.unjudged: list[str] = []
        # What each job that is killed holds.
        self.killed: list[Document] = []
        if transition.action not in ("scheduler-reload", "restart"):
            return
        survivors = []
        for fields in records:
            job, _, record = read_job(transition.old, fields, ())
            record.queue = job.queue
            if why := self.refusal(record):
                self._kill(job, why)
            elif record.faults:
                self.unjudged.append(_unjudged(record, "; ".join(record.faults)))
            else:
                survivors.append(job)
        overlapping = overlapping_ids(survivors) if transition.new_scheduler.is_fluxion else ()
        for job in survivors:
            if job.id in overlapping:
                self._kill(job, "it holds what another job holds, and Fluxion keeps only one of them")

    @property
    def safe_at(self) -> float | None:
        return max((R.expiration or NO_LIMIT for R in self.killed), default=None)

    def refusal(self, record: Record) -> str | None:
        """Why a job would not outlast the change, even if it were the only one."""
        new, scheduler = self._transition.new, self._transition.new_scheduler
        if self._transition.action == "restart":
            return _BY_RESTART
        if scheduler.is_fluxion:
            if failure := self._reload.start_failure:
                return f"Fluxion would not start, since {failure}"
            refusal = self._reload.refusal(record)
            return refusal.cause if refusal else None
        if scheduler.has_rspec_pool or record.held is None or not new.has_inventory:
            return None
        held = parsed_r(record.held).resources
        if lost := ranges.difference(held.ranks, new.usable):
            return f"{abridged(held.hostlist(lost))} is excluded, and so is not in the scheduler's pool"
        # Flux's pool asks only for a job's ranks. The sched-simple that was written in C asks for each core.
        fault = None if new.versions.has(Feature.PYTHON_SCHEDULERS) else misfit(held, new.resources)
        return fault[1] if fault else None

    @cached_property
    def _reload(self) -> Reload:
        return Reload(self._transition.new)

    def _kill(self, job: Job, why: str) -> None:
        self.harmed.append(Harm(job.id, "killed", why, job.userid, job.queue))
        if job.R:
            self.killed.append(job.R)


class PendingJobs:
    """What a change does to the jobs that wait. `down` has the old site's ranks that are down and will stay so."""

    def __init__(
        self,
        transition: Transition,
        records: Iterable[Mapping[str, Any]],
        down: Ranges,
        stopped: Collection[str | None],
    ) -> None:
        old, new = transition.old, transition.new
        self._transition, self._lost_queues = transition, transition.lost_queues
        self._stopped = stopped
        self._before = Admission(old, scheduler=transition.old_scheduler)
        self._after = Admission(new, scheduler=transition.new_scheduler)
        self._up_before = ranges.size(ranges.difference(old.usable, down))
        self._up_after = ranges.size(ranges.difference(new.usable, ranks_on_same_hosts(idset_of(down), old, new)))
        # For each kind of job, the largest count that the change is known not to harm.
        self._largest_unharmed: dict[str, int] = {}
        self.harmed: list[Harm] = []
        self.unjudged: list[str] = []
        # For each queue, how many nodes must be up for the scheduler to deny none of its jobs.
        self.nodes_needed: dict[str | None, int] = {}
        if transition.action == "none":
            return
        for record in map(Record, records):
            try:
                self._add(record)
            except Error as error:
                self.unjudged.append(_unjudged(record, str(error)))

    def expect_any(self) -> None:
        """Where the jobs are not known, allow for one that asks for all the nodes of its queue."""
        old = self._transition.old
        slot = {"type": "slot", "count": 1, "with": [{"type": "core", "count": 1}]}
        for queue in queue_names(old):
            if count := ranges.size(old.usable if queue is None else old.usable_in_queue(queue)):
                resources = [{"type": "node", "count": count, "with": [slot]}]
                self._note_size({"resources": resources, "attributes": {"system": {"queue": queue}}}, queue)

    def _add(self, record: Record) -> None:
        jobspec = record.fields.get("jobspec")
        if record.faults or jobspec is None:
            raise Error("; ".join(record.faults) or 'the record has no "jobspec"')
        queue = record.queue or record.jobspec_queue()
        jobspec = _in_queue(jobspec, queue)
        kind, count = _kind_and_count(jobspec)
        # If a job is unharmed, so is any that asks for fewer of the same.
        if count <= self._largest_unharmed.get(kind, 0):
            return
        fate = self._fate(jobspec, queue)
        if fate and self._could_run_before(jobspec):
            self.harmed.append(Harm(record.id, *fate, record.userid, queue))
        elif not fate and self._after.nodes_to_be_up(jobspec) <= self._up_after:
            self._largest_unharmed[kind] = count
        # Until the change is made, draining must not cost a job, even one that the change would.
        self._note_size(jobspec, queue)

    def _note_size(self, jobspec: Any, queue: str | None) -> None:
        nodes = max(self._before.nodes_to_be_up(jobspec), self._after.nodes_to_be_up(jobspec))
        if nodes > self.nodes_needed.get(queue, 0):
            self.nodes_needed[queue] = nodes

    def _fate(self, jobspec: Any, queue: str | None) -> tuple[Fate, str] | None:
        transition = self._transition
        if queue in self._lost_queues:
            cause = f"its queue {quote(queue)} is gone" if queue else "it is in no queue, and now there are some"
            # A scheduler that knows of no queues keeps the job, until it is unloaded or the queue is stopped.
            parent = queue and transition.old.queues.real[queue]
            if transition.action != "config-reload" or queue in self._stopped or parent in self._stopped:
                return "stranded", f"{cause}, so Flux does not pass it to the scheduler again"
        if transition.action == "config-reload" or not transition.new.has_inventory:
            return None
        answer = self._after.of_pending(jobspec)
        if answer.verdict in _CANNOT_RUN:
            return "stranded" if self._after.is_stranded(jobspec) else "failed", answer.why
        nodes = self._after.nodes_to_be_up(jobspec)
        if nodes > self._up_after and self._before.nodes_to_be_up(jobspec) <= self._up_before:
            return "failed", f"Fluxion denies a job of {counted(nodes, 'node')} while only {self._up_after:,} are up"
        return None

    def _could_run_before(self, jobspec: Any) -> bool:
        return not self._transition.old.has_inventory or self._before.of_pending(jobspec).verdict not in _CANNOT_RUN


def running_and_pending(jobs: Iterable[Any]) -> tuple[list[Any], list[Any]]:
    """A job in housekeeping has ended, and is neither."""
    running, pending = [], []
    for record in jobs:
        if is_pending(record):
            pending.append(record)
        elif not isinstance(record, Mapping) or record.get("state") != "housekeeping":
            running.append(record)
    return running, pending


def _in_queue(jobspec: Any, queue: str | None) -> Json:
    """The jobspec in the queue of its record, which is the one that counts."""
    constraints = json.loads(read_jobspec(jobspec).constraints or "{}")
    system = {"queue": queue, "constraints": constraints}
    return {"resources": decode_jobspec(jobspec)["resources"], "attributes": {"system": system}}


def _kind_and_count(jobspec: Json) -> tuple[str, int]:
    """What a job asks for, and how many of it. A range of counts is part of what it asks for."""
    first, *others = jobspec["resources"]
    if not isinstance(first["count"], int):
        return repr(jobspec), 1
    return repr(({**first, "count": None}, others, jobspec["attributes"])), first["count"]


def _unjudged(record: Record, reason: str) -> str:
    job = "a job" if record.id is None else f"job {f58(record.id)}"
    return f"{job} is not judged: {reason}"
