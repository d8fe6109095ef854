"""What recovery returns."""

from dataclasses import dataclass, replace
from typing import Literal, Optional

from .._document.document import Document, parts_of
from .._ids.hostlist import Hostlist, HostlistLike, runs_of
from .._ids.hostset import HostSet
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


@public
@dataclass(frozen=True)
class Job:
    """One record, read. `id` is None only where the record has none that can be read."""

    id: Optional[int]
    # What the job still holds: its R less the released ranks. None if that is unreadable.
    R: Optional[Document]
    # The queue that the job names or is found to be in, which may be a virtual one, and where that came from.
    queue: Optional[str]
    source: Optional[QueueSource]
    # Whether the job is in `State.queues`, and under which key.
    placed: bool
    real_queue: Optional[str]
    priority: Optional[int]
    userid: Optional[int]
    t_submit: Optional[float]


@public
@dataclass(frozen=True)
class Problem:
    """Something wrong with a job. docs/recovery.md lists the kinds."""

    job: Optional[int]
    kind: ProblemKind
    message: str


@public
@dataclass(frozen=True)
class State:
    """Where each job belongs, and what is left. Each job is in `queues` or in `unplaced`."""

    # By priority (highest first), submit time and id. The anonymous queue is None.
    queues: dict[Optional[str], list[Job]]
    unplaced: list[Job]
    # In the order of the records.
    jobs: list[Job]
    problems: list[Problem]
    allocated: Document
    # None without an inventory.
    free: Optional[Document]
    # The part of `free` that each configured queue covers. None without an inventory.
    free_by_queue: Optional[dict[str, Document]] = None
    # The jobs that the scheduler would kill, in the order of the records. None if no scheduler was named.
    unadoptable: Optional[list[Job]] = None

    def select(self, *, hosts: HostlistLike) -> "State":
        """The jobs on these hosts, with their problems, and what is allocated and free there.

        A job whose R is unreadable stays, since it may be there.
        """
        wanted = Hostlist(hosts)
        members = HostSet(runs_of(wanted))
        jobs = [job for job in self.jobs if job.R is None or members.positions_in(parts_of(job.R).resources.runs())]
        kept, ids = set(map(id, jobs)), {job.id for job in jobs}

        def among(some: list[Job]) -> list[Job]:
            return [job for job in some if id(job) in kept]

        return replace(
            self,
            queues={name: among(queued) for name, queued in self.queues.items()},
            unplaced=among(self.unplaced),
            jobs=jobs,
            problems=[problem for problem in self.problems if problem.job in ids],
            allocated=self.allocated.select(hosts=wanted),
            free=self.free and self.free.select(hosts=wanted),
            free_by_queue=self.free_by_queue
            and {name: free.select(hosts=wanted) for name, free in self.free_by_queue.items()},
            unadoptable=self.unadoptable and among(self.unadoptable),
        )
