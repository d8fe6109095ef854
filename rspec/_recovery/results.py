"""What recovery returns."""

from dataclasses import dataclass, replace
from typing import Literal, Optional

from .._document.document import Document, parsed_r
from .._ids.hostlist import Hostlist, HostlistLike, runs_of
from .._ids.hostset import HostSet
from .._ids.idset import IdSet
from .._public import public

QueueSource = Literal["record", "R", "jobspec", "config"]
ProblemKind = Literal[
    "unreadable",
    "queue-unknown",
    "queue-ambiguous",
    "duplicate-id",
    "queue-disagrees",
    "overlap",
    "outside-inventory",
    "host-mismatch",
    "unadoptable",
]
SchedulerName = Literal["fluxion"]

_NO_RANKS = IdSet()


@public
@dataclass(frozen=True)
class Job:
    """A job, as recovery read it from its record.

    - `id`: the job id, or None if the record has none that can be read.
    - `R`: what the job still holds, which is its R without the released ranks. None if that cannot be read.
    - `queue`: the job's queue, which may be a virtual one. None if it is in no named queue, or if that is unknown.
    - `source`: where the queue was found: "record", "R", "jobspec" or "config". None if it was not.
    - `placed`: whether the job is in `State.queues`. If not, it is in `State.unplaced`.
    - `real_queue`: the key of a placed job in `State.queues`. For a virtual queue, this is its parent.
    - `priority`, `userid`, `t_submit`: as in the record, or None.
    """

    id: Optional[int]
    R: Optional[Document]
    queue: Optional[str]
    source: Optional[QueueSource]
    placed: bool
    real_queue: Optional[str]
    priority: Optional[int]
    userid: Optional[int]
    t_submit: Optional[float]


@public
@dataclass(frozen=True)
class Problem:
    """Something that is wrong with a job.

    - `job`: the job's id, or None if it has none.
    - `kind`: a name such as "overlap", for programs to test. The page on recovery lists the kinds.
    - `message`: the cause, for people to read. Its wording may change between releases.
    """

    job: Optional[int]
    kind: ProblemKind
    message: str


@public
@dataclass(frozen=True)
class State:
    """The queue of each job, what is allocated and free, and the problems that were found.

    - `queues`: the placed jobs of each real queue, by priority (highest first), submit time and id.
      If no queues are configured, jobs that name none are under the key None.
    - `unplaced`: the jobs that could not be put in a queue. They still hold their resources.
    - `jobs`: all jobs, in the order of their records.
    - `problems`: everything that is wrong with the jobs.
    - `allocated`: what the jobs hold, even outside the inventory.
    - `free`: what no job holds, on the ranks that are neither excluded nor drained. Nothing is free in a node, or
      in a socket or rack of the inventory's graph, that a job holds exclusively. None if there is no inventory.
    - `free_by_queue`: the part of `free` that each real queue covers. None if there is no inventory.
    - `unadoptable`: the jobs that the scheduler would or might kill on reload. None if no scheduler was named.
    - `drained`: the ranks that were given as drained. Jobs may still run there.
    """

    queues: dict[Optional[str], list[Job]]
    unplaced: list[Job]
    jobs: list[Job]
    problems: list[Problem]
    allocated: Document
    free: Optional[Document]
    free_by_queue: Optional[dict[str, Document]] = None
    unadoptable: Optional[list[Job]] = None
    drained: IdSet = _NO_RANKS

    def select(self, *, hosts: HostlistLike) -> "State":
        """The jobs on these hosts, with their problems, and what is allocated and free there.

        A job whose R is unreadable is always kept, since it may be on any host.
        """
        wanted = Hostlist(hosts)
        members = HostSet(runs_of(wanted))
        jobs = [job for job in self.jobs if job.R is None or members.positions_in(parsed_r(job.R).resources.runs())]
        # Jobs are told apart by identity, since records may lack an id or repeat one.
        kept = set(map(id, jobs))
        job_ids = {job.id for job in jobs}

        def among(some: list[Job]) -> list[Job]:
            return [job for job in some if id(job) in kept]

        free_by_queue = self.free_by_queue
        if free_by_queue is not None:
            free_by_queue = {name: free.select(hosts=wanted) for name, free in free_by_queue.items()}
        return replace(
            self,
            queues={name: among(queued) for name, queued in self.queues.items()},
            unplaced=among(self.unplaced),
            jobs=jobs,
            problems=[problem for problem in self.problems if problem.job in job_ids],
            allocated=self.allocated.select(hosts=wanted),
            free=self.free and self.free.select(hosts=wanted),
            free_by_queue=free_by_queue,
            unadoptable=self.unadoptable and among(self.unadoptable),
        )
