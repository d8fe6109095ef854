"""Which jobs a change costs, and on which hosts a job would be in its way."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, Optional

from .._config.model import SiteModel
from .._config.site import site_of
from .._document.document import Document, parsed_r
from .._findings.errors import Error
from .._findings.messages import quote
from .._ids import ranges, spans
from .._ids.abridging import abridged
from .._ids.hostlist import runs_of
from .._ids.idset import idset_of
from .._ids.labels import labelled
from .._ids.ranges import Ranges
from .._public import public
from .._recovery.jobid import f58
from .._recovery.prediction import Reload
from .._recovery.reading import read_job
from .._recovery.records import Record, is_pending
from .._recovery.results import Job
from .._recovery.state import overlapping_ids
from .._render.difference import Difference
from .._resources.fit import misfit
from .._resources.terms import NO_LIMIT
from .._versions import Feature
from .action import Change
from .admission import Admission

Fate = Literal["killed", "failed", "stranded"]
_NEVER = ("rejected", "unsatisfiable")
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


class Cost:
    """What a change does to some jobs."""

    def __init__(self, change: Change, jobs: Iterable[Mapping[str, Any]]) -> None:
        self._change = change
        self._action = change.action
        self._lost_queues = change.lost_queues
        self.running = self.pending = 0
        self.harmed: list[Harm] = []
        # For each job whose fate is unknown, the reason.
        self.unjudged: list[str] = []
        self._killed: list[Document] = []
        self._survivors: list[Job] = []
        for fields in jobs:
            if is_pending(fields):
                self.pending += 1
                self._add_pending(Record(fields))
            elif not isinstance(fields, Mapping) or fields.get("state") != "housekeeping":
                self.running += 1
                self._add_running(fields)
        self._add_overlapping()
        self.harmed.sort(key=lambda harm: harm.fate != "killed")

    @property
    def safe_at(self) -> float | None:
        return max((R.expiration or NO_LIMIT for R in self._killed), default=None)

    @cached_property
    def queues_to_stop(self) -> list[str | None]:
        """The queues whose running jobs Fluxion would kill, wherever they ran."""
        is_fatal = self._action == "scheduler-reload" and self._change.new_scheduler.is_fluxion
        return self._lost_queues if is_fatal else []

    def ranks_to_drain(self, differences: Iterable[Difference]) -> Ranges:
        """The old site's ranks on which a job is killed, or would be if it started now."""
        old = self._change.old
        if self._action != "scheduler-reload":
            return old.usable if self._action == "restart" else ()
        # Hosts that are alike and change alike share a fate, so one job is tried for each such group.
        touched = {index: old.resources.ranks_on(runs_of(each.hosts)) for index, each in enumerate(differences)}
        both = spans.overlay(old.usable_resources.children, labelled(touched))
        alike = spans.grouped((start, stop, (ids, changes)) for start, stop, ids, changes in both if ids)
        fatal = [ranges.merge(ranks) for ranks in alike.values() if self._would_kill_job_on(ranks[0][0])]
        held = [parsed_r(R).resources.ranks for R in self._killed]
        return ranges.intersection(ranges.unite([*fatal, *held]), old.usable)

    def _add_running(self, fields: Mapping[str, Any]) -> None:
        if self._action in ("none", "config-reload"):
            return
        job, _, record = read_job(self._change.old, fields, ())
        record.queue = job.queue
        if why := _BY_RESTART if self._action == "restart" else self._refusal(record):
            self._kill(job, why)
        elif record.faults:
            self._leave_unjudged(record, "; ".join(record.faults))
        else:
            self._survivors.append(job)

    def _add_overlapping(self) -> None:
        if self._survivors and self._change.new_scheduler.is_fluxion:
            overlapping = overlapping_ids(self._survivors)
            for job in self._survivors:
                if job.id in overlapping:
                    self._kill(job, "it holds what another job holds, and Fluxion keeps only one of them")

    def _kill(self, job: Job, why: str) -> None:
        self.harmed.append(Harm(job.id, "killed", why, job.userid, job.queue))
        if job.R:
            self._killed.append(job.R)

    def _refusal(self, record: Record) -> str | None:
        """Why the new site's scheduler would not take a running job back."""
        new, scheduler = self._change.new, self._change.new_scheduler
        if scheduler.is_fluxion:
            if failure := self._reload.start_failure:
                return f"Fluxion would not start, since {failure}"
            refusal = self._reload.refusal(record)
            return refusal and refusal.cause
        if scheduler.has_rspec_pool or record.held is None:
            return None
        held = parsed_r(record.held).resources
        if lost := ranges.difference(held.ranks, new.usable):
            return f"{abridged(held.hostlist(lost))} is excluded, and so is not in the scheduler's pool"
        # Flux's pool asks only for a job's ranks. The sched-simple that was written in C asks for each core.
        fault = None if new.versions.has(Feature.PYTHON_SCHEDULERS) else misfit(held, new.resources)
        return fault and fault[1]

    @cached_property
    def _reload(self) -> Reload:
        return Reload(self._change.new)

    def _would_kill_job_on(self, rank: int) -> bool:
        """Try a job that has all of a host, with the R that the old site's scheduler would give it."""
        old, scheduler = self._change.old, self._change.old_scheduler
        inventory = old.inventory
        host = old.base_inventory.select(ranks=idset_of(((rank, rank + 1),)))
        form = (
            old.scheduler.match_format if scheduler.is_fluxion else "rv1" if scheduler.has_rspec_pool else "rv1_nosched"
        )
        if scheduler.is_fluxion and not (old.scheduler.reads_graph and inventory.graph):
            inventory = host.replace(scheduling=None).generate_graph()
        is_shorthand = form == "rv1_shorthand"
        R = inventory.allocate(
            host,
            starttime=1,
            expiration=2,
            exclusive=is_shorthand,
            scheduling="shorthand" if is_shorthand else form != "rv1_nosched",
        )
        return self._refusal(Record({"id": 1, "R": R})) is not None

    def _add_pending(self, record: Record) -> None:
        if self._action == "none":
            return
        try:
            jobspec = record.fields.get("jobspec")
            if record.faults or jobspec is None:
                raise Error("; ".join(record.faults) or 'the record has no "jobspec"')
            queue = record.queue or record.jobspec_queue()
            if fate := self._fate_of_pending(jobspec, queue):
                self.harmed.append(Harm(record.id, *fate, record.userid, queue))
        except Error as error:
            self._leave_unjudged(record, str(error))

    def _fate_of_pending(self, jobspec: Any, queue: str | None) -> tuple[Fate, str] | None:
        is_lost = queue in self._lost_queues
        if not is_lost and (self._action == "config-reload" or not self._change.new.has_inventory):
            return None
        answer = self._after.of_pending(jobspec)
        if answer.verdict not in _NEVER or self._before.of_pending(jobspec).verdict in _NEVER:
            return None
        if is_lost:
            cause = f"its queue {quote(queue)} is gone" if queue else "it is in no queue, and now there are some"
            return "stranded", f"{cause}, so Flux does not pass it to the scheduler"
        if self._as_in_graph and self._as_in_graph.of_pending(jobspec).verdict not in _NEVER:
            return "stranded", f"{answer.why}; Fluxion waits for the excluded hosts in its graph"
        return "failed", answer.why

    @cached_property
    def _before(self) -> Admission:
        return Admission(self._change.old)

    @cached_property
    def _after(self) -> Admission:
        return Admission(self._change.new)

    @cached_property
    def _as_in_graph(self) -> Admission | None:
        """To Fluxion, an excluded host that is in the site's graph is only down."""
        new = self._change.new
        graph = self._change.new_scheduler.is_fluxion and new.scheduler.reads_graph and new.inventory.graph
        if not graph or not new.excluded:
            return None
        absent = ranges.difference(new.excluded, _ranks_in_graph(new))
        settings = {**new.settings.merged, "resource": {"exclude": ranges.to_text(absent)}}
        return Admission(site_of(settings, new, versions=new.versions))

    def _leave_unjudged(self, record: Record, reason: str) -> None:
        self.unjudged.append(f"{'a job' if record.id is None else f'job {f58(record.id)}'} is not judged: {reason}")


def _ranks_in_graph(site: SiteModel) -> Ranges:
    graph = parsed_r(site.inventory).graph
    assert graph is not None
    return ranges.from_ids(graph.rank(node) for node in ranges.members(graph.targets()))
