"""Whether a job is rejected, can never run, waits or fits on a site."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple, Optional

from .._config.model import SiteModel
from .._document.document import parsed_r
from .._ids import ranges
from .._ids.abridging import abridged
from .._ids.hostlist import Hostlist
from .._ids.idset import idset_of
from .._ids.ranges import Ranges
from .._json.values import Json
from .._pool.errors import Busy, Unsatisfiable
from .._pool.jobspec import JobRequest, Jobspec, read_jobspec
from .._pool.pool import Pool
from .._public import public
from .._recovery.jobid import JOB_IDS
from .._recovery.records import is_pending
from .._resources.constraint import matching_ranks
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
    """Judges jobs on a site, beside the `running` jobs and never on a drained or offline rank. It keeps no job.

    A malformed jobspec raises `Error`.
    """

    def __init__(
        self,
        site: SiteModel,
        running: Iterable[Mapping[str, Any]] = (),
        *,
        drained: Ranges = (),
        offline: Ranges = (),
        now: Optional[float] = None,
    ) -> None:
        self._site = site
        self._running = [record for record in running if not is_pending(record)]
        self._down = {"drained": drained, "offline": ranges.difference(offline, drained)}
        self._now = now
        # By whether they know the queues.
        self._pools: dict[bool, Pool] = {}
        self._answers: dict[JobRequest, Answer] = {}

    def of_new(self, jobspec: Jobspec) -> Answer:
        """For a job that is submitted now, and so gets its queue's defaults, limits and constraint."""
        read_jobspec(jobspec)
        try:
            return self.of_pending(submitted(self._site, _decoded(jobspec), self._now))
        except Rejected as rejection:
            return Answer("rejected", str(rejection))

    def of_pending(self, jobspec: Jobspec) -> Answer:
        """For a job as Flux stored it. It keeps the constraint that it has, and no limit is checked again."""
        request = read_jobspec(jobspec)._replace(duration=0)
        if request not in self._answers:
            self._answers[request] = self._judge(request, _decoded(jobspec)["resources"])
        return self._answers[request]

    def _judge(self, request: JobRequest, resources: Any) -> Answer:
        try:
            check_queue(self._site, request.queue)
        except Rejected as rejection:
            return Answer("rejected", str(rejection))
        scope = self._scope(request)
        system = {"queue": scope.queue, "constraints": scope.constraints}
        answer = self._placed({"resources": resources, "attributes": {"system": system}}, scope)
        if request.queue and not scope.queue and answer.verdict != "fits":
            return replace(
                answer, why=f"{answer.why}; it keeps the constraint that its queue had when it was submitted"
            )
        return answer

    def _scope(self, request: JobRequest) -> _Scope:
        """Flux holds a job to its constraint alone, which need not agree with what its queue requires now."""
        site, constraints = self._site, json.loads(request.constraints or "{}")
        ranks = ranges.intersection(matching_ranks(site.resources, constraints), site.usable)
        in_queue = site.usable_in_queue(request.queue) if request.queue else site.usable
        if ranges.difference(ranks, in_queue):
            return _Scope(None, constraints, ranks)
        return _Scope(request.queue, None if ranks == in_queue else constraints, ranks)

    def _placed(self, jobspec: Json, scope: _Scope) -> Answer:
        pool = self._pool(knows_queues=scope.queue is not None)
        job_id = next(number for number in JOB_IDS if number not in pool)
        try:
            R = pool.allocate(job_id, jobspec, self._now, scheduling=False)
        except Unsatisfiable as error:
            return Answer("unsatisfiable", str(error))
        except Busy as error:
            return Answer("waits", f"{error}{self._down_among(scope.ranks)}")
        pool.release(job_id)
        return Answer("fits", f"there is room for the job on {abridged(parsed_r(R).resources.hostlist())}", R.nodelist)

    def _down_among(self, ranks: Ranges) -> str:
        down = {state: ranges.intersection(ranks, some) for state, some in self._down.items()}
        named = [f"{state}: {abridged(self._site.resources.hostlist(some))}" for state, some in down.items() if some]
        return f" ({', '.join(named)})" if named else ""

    def _pool(self, *, knows_queues: bool) -> Pool:
        if knows_queues not in self._pools:
            tables = self._site.tables_for_jobs()
            pool = Pool(self._site.inventory, tables if knows_queues else {"resource": tables["resource"]})
            for record in self._running:
                pool.adopt(record)
            pool.mark_down(idset_of(ranges.unite(self._down.values())))
            self._pools[knows_queues] = pool
        return self._pools[knows_queues]


def _decoded(jobspec: Jobspec) -> Mapping[str, Any]:
    """The value of a jobspec that is known to be valid."""
    if isinstance(jobspec, str):
        jobspec = jobspec.removeprefix("\ufeff")
    value: Mapping[str, Any] = json.loads(jobspec) if isinstance(jobspec, (str, bytes)) else jobspec
    return value
