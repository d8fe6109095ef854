"""Whether a job is rejected, can never run, waits or fits on a site."""

import json
import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal, NamedTuple, Optional

from .._config.model import SiteModel
from .._config.qmanager import Qmanager
from .._config.site import site_of
from .._document.document import parsed_r
from .._findings.messages import counted
from .._ids import ranges
from .._ids.abridging import abridged
from .._ids.hostlist import Hostlist
from .._ids.idset import idset_of
from .._ids.ranges import Ranges
from .._json.values import Json
from .._pool.errors import Busy, Unsatisfiable
from .._pool.jobspec import JobRequest, Jobspec, decode_jobspec, read_jobspec
from .._pool.pool import Pool
from .._pool.timeline import checked_time
from .._public import public
from .._recovery.jobid import JOB_IDS
from .._recovery.records import is_pending
from .._render.text import date, duration
from .._resources.constraint import matching_ranks
from .._versions import Feature
from .counts import counts_in, fewest_nodes
from .schedulers import SchedulerModule, schedulers_of
from .submission import Rejected, check_queue, submitted

Verdict = Literal["fits", "waits", "unsatisfiable", "rejected"]


@public
@dataclass(frozen=True)
class Answer:
    """What `why` says of a job.

    - `verdict`: "fits" if there is room for it now, "waits" if it could run later, "unsatisfiable" if it never
      could, or "rejected" if Flux does not accept it.
    - `why`: the reason, for people to read. Its wording may change between releases.
    - `hosts`: where it fits. A scheduler may choose others. None unless it fits.
    - `start`: if it waits, when there will be room for it, should each job end as it expires. None if that is unknown.
    """

    verdict: Verdict
    why: str
    hosts: Optional[Hostlist] = None
    start: Optional[float] = None


class _Scope(NamedTuple):
    """Where a job may run, in the terms that give the pool's clearest message."""

    queue: Optional[str]
    constraints: Any
    ranks: Ranges


class Admission:
    """Judges each job by itself, on what the `running` jobs and the drained and offline ranks leave of a site.

    `scheduler` is by default the one that the site chooses. A malformed jobspec raises `Error`.
    """

    def __init__(
        self,
        site: SiteModel,
        running: Iterable[Mapping[str, Any]] = (),
        *,
        scheduler: Optional[SchedulerModule] = None,
        drained: Ranges = (),
        offline: Ranges = (),
        now: Optional[float] = None,
    ) -> None:
        self._site = site
        self._running = [record for record in running if not is_pending(record)]
        self._scheduler = scheduler or schedulers_of(site, site)[0]
        has_other_matcher = self._scheduler.is_fluxion or self._scheduler.has_rspec_pool
        self._is_core_scheduler = self._scheduler.is_known and not has_other_matcher
        self._down = {"drained": drained, "offline": ranges.difference(offline, drained)}
        self._now = time.time() if now is None else checked_time(now, "now")
        # One pool with the site's queues and one without, each made on first use.
        self._pools: dict[bool, Pool] = {}
        self._has_unread_jobs = False
        self._answers: dict[JobRequest, Answer] = {}

    def of_new(self, jobspec: Jobspec) -> Answer:
        """For a job that is submitted now, and so gets its queue's defaults, limits and constraint."""
        read_jobspec(jobspec)
        try:
            return self.of_pending(submitted(self._site, decode_jobspec(jobspec), self._now))
        except Rejected as rejection:
            return Answer("rejected", str(rejection))

    def of_pending(self, jobspec: Jobspec) -> Answer:
        """For a job as Flux stored it. It keeps the constraint that it has, and no limit is checked again."""
        request = read_jobspec(jobspec)._replace(duration=0)
        if request not in self._answers:
            answer = self._judge(request, decode_jobspec(jobspec)["resources"])
            if answer.verdict == "unsatisfiable" and self.is_stranded(jobspec):
                answer = replace(answer, why=f"{answer.why}; once Flux has accepted it, Fluxion lets it wait for ever")
            elif answer.verdict == "waits" and (needed := self.nodes_to_be_up(jobspec)) > ranges.size(self._up):
                reason = (
                    f"the job needs {counted(needed, 'node')}, and Fluxion denies it while the instance has fewer up"
                )
                answer = Answer("unsatisfiable", reason + self._down_among(self._site.usable))
            self._answers[request] = answer
        return self._answers[request]

    def is_stranded(self, jobspec: Jobspec) -> bool:
        """For an unsatisfiable job as Flux stored it, whether the scheduler lets it wait for ever all the same."""
        if not self._scheduler.is_fluxion or self.nodes_to_be_up(jobspec) > ranges.size(self._up):
            return False
        request = read_jobspec(jobspec)
        graph = parsed_r(self._site.inventory).graph
        if set(request.shape.kinds) - {"node", "core", "gpu", *(graph.types() if graph else ())}:
            return False
        # A backfill policy counts nodes first and, if there are too few, takes the shortage to be temporary.
        nodes = fewest_nodes(decode_jobspec(jobspec)["resources"])
        if self._qmanager.backfills(request.queue) and nodes > ranges.size(self._scope(request).ranks):
            return True
        wider = self._with_excluded_hosts
        return wider is not None and wider.of_pending(jobspec).verdict != "unsatisfiable"

    def nodes_to_be_up(self, jobspec: Jobspec) -> int:
        """How many nodes of the whole instance must be up, or the job is denied. Only Fluxion's "fcfs" needs any."""
        if not self._scheduler.is_fluxion or self._qmanager.backfills(read_jobspec(jobspec).queue):
            return 0
        return fewest_nodes(decode_jobspec(jobspec)["resources"])

    @cached_property
    def _qmanager(self) -> Qmanager:
        return Qmanager(self._site.settings, self._site.queues)

    @cached_property
    def _up(self) -> Ranges:
        return ranges.difference(self._site.usable, ranges.unite(self._down.values()))

    def _judge(self, request: JobRequest, resources: Any) -> Answer:
        try:
            check_queue(self._site, request.queue)
        except Rejected as rejection:
            return Answer("rejected", str(rejection))
        scope = self._scope(request)
        place = self._placed_by_core_scheduler if self._is_core_scheduler else self._placed
        answer = place(resources, scope)
        if request.queue and not scope.queue and answer.verdict != "fits":
            return replace(answer, why=f"{answer.why}; it keeps the constraint that it got when it was submitted")
        return answer

    def _placed_by_core_scheduler(self, resources: Any, scope: _Scope) -> Answer:
        """As one of flux-core's own schedulers would place it."""
        counts, versions = counts_in(resources), self._site.versions
        name, is_in_python = self._scheduler.name, versions.has(Feature.PYTHON_SCHEDULERS)
        if not (counts.slots and counts.cores):
            return Answer("unsatisfiable", f"{name} takes only jobs that have slots and cores")
        if counts.gpus and not is_in_python:
            return Answer("unsatisfiable", f"to schedule GPUs, {name} {versions.lack(Feature.PYTHON_SCHEDULERS)}")
        if counts.has_range and not versions.has(Feature.RANGE_COUNTS):
            return Answer("unsatisfiable", f"to take a range of counts, {name} {versions.lack(Feature.RANGE_COUNTS)}")
        as_asked = self._placed(counts.resources, scope)
        if not (counts.is_exclusive and counts.nodes) or counts.has_range or as_asked.verdict == "fits":
            return as_asked
        # An exclusive job gets idle nodes, however small. What it asks of each counts only if too few are idle.
        idle = self._placed(counts._replace(slots=1, cores=1, gpus=0).resources, scope)
        if is_in_python:
            if idle.verdict != "fits":
                with_one_slot = self._placed(counts._replace(slots=1).resources, scope)
                return with_one_slot if with_one_slot.verdict == "unsatisfiable" else idle
        else:
            anywhere = counts._replace(nodes=0, slots=counts.job_size["ncores"], cores=1, is_exclusive=False)
            if idle.verdict != "fits" or self._placed(anywhere.resources, scope).verdict != "fits":
                return as_asked
        return replace(idle, why=f"{idle.why}, though {name} may give it less than it asks for")

    def _scope(self, request: JobRequest) -> _Scope:
        """Flux holds a job to its constraint alone, which need not agree with what its queue requires now."""
        site, constraints = self._site, json.loads(request.constraints or "{}")
        ranks = ranges.intersection(matching_ranks(site.resources, constraints), site.usable)
        in_queue = site.usable_in_queue(request.queue) if request.queue else site.usable
        if ranges.difference(ranks, in_queue):
            return _Scope(None, constraints, ranks)
        return _Scope(request.queue, None if ranks == in_queue else constraints, ranks)

    def _placed(self, resources: Any, scope: _Scope) -> Answer:
        system = {"queue": scope.queue, "constraints": scope.constraints}
        jobspec = {"resources": resources, "attributes": {"system": system}}
        pool = self._pool(knows_queues=scope.queue is not None)
        job_id = next(number for number in reversed(JOB_IDS) if number not in pool)
        try:
            R = pool.allocate(job_id, jobspec, self._now, scheduling=False)
        except Unsatisfiable as error:
            return Answer("unsatisfiable", str(error))
        except Busy as error:
            start = pool.earliest_start(jobspec, self._now)
            clauses = [f"{error}{self._down_among(scope.ranks)}", self._outlook(start, jobspec, scope)]
            return Answer("waits", "; ".join(clauses), start=start)
        pool.release(job_id)
        doubt = ", unless that is held by a job whose record cannot be read" if self._has_unread_jobs else ""
        return Answer("fits", f"there is room for the job on {abridged(str(R.nodelist))}{doubt}", R.nodelist)

    def _down_among(self, ranks: Ranges) -> str:
        down = {state: ranges.intersection(ranks, some) for state, some in self._down.items()}
        named = [f"{state}: {abridged(self._site.resources.hostlist(some))}" for state, some in down.items() if some]
        return f" ({', '.join(named)})" if named else ""

    def _outlook(self, start: Optional[float], jobspec: Json, scope: _Scope) -> str:
        if start is None:
            idle = self._new_pool(knows_queues=scope.queue is not None)
            if idle.fits(jobspec, self._now):
                return "it waits for jobs that have no time limit"
            return "it cannot start until more resources are up"
        if start <= self._now:
            return "there will be room once the jobs that are ending have ended"
        return f"there will be room in {duration(start - self._now)}, at {date(start)}, if jobs run until they expire"

    def _pool(self, *, knows_queues: bool) -> Pool:
        if knows_queues not in self._pools:
            pool = self._pools[knows_queues] = self._new_pool(knows_queues=knows_queues)
            for record in self._running:
                job = pool.adopt(record)
                self._has_unread_jobs |= job.R is None
                if job.id is not None and job.R and record.get("state") == "housekeeping":
                    # The job has ended, whatever its R says.
                    pool.set_expiration(job.id, (job.R.starttime or 0) + 1)
        return self._pools[knows_queues]

    def _new_pool(self, *, knows_queues: bool) -> Pool:
        inventory, tables = self._site.inventory, self._site.tables_for_jobs()
        if parsed_r(inventory).graph and not self._uses_graph:
            inventory = inventory.without_graph()
        pool = Pool(inventory, tables if knows_queues else {"resource": tables["resource"]})
        pool.mark_down(idset_of(ranges.unite(self._down.values())))
        return pool

    @property
    def _uses_graph(self) -> bool:
        if self._scheduler.is_fluxion:
            return self._site.scheduler.load_format != "rv1exec_force"
        return not self._is_core_scheduler

    @cached_property
    def _with_excluded_hosts(self) -> "Optional[Admission]":
        """The site with the excluded hosts that its graph has, if it has any. To Fluxion, those are only down."""
        site = self._site
        graph = parsed_r(site.inventory).graph
        if not (graph and self._scheduler.is_fluxion and self._uses_graph):
            return None
        in_graph = ranges.from_ids(graph.rank(node) for node in ranges.members(graph.targets()))
        if not ranges.intersection(site.excluded, in_graph):
            return None
        tables = {
            **site.tables_for_jobs(),
            "resource": {"exclude": ranges.to_text(ranges.difference(site.excluded, in_graph))},
        }
        return Admission(site_of(tables, site, versions=site.versions), scheduler=self._scheduler, now=self._now)
