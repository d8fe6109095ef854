"""Which job holds what, kept true through an interrupt at any point."""

from __future__ import annotations

import dataclasses
from bisect import bisect_left, insort
from collections.abc import Iterable, Iterator
from operator import attrgetter

from .._document.document import Document
from .._findings.errors import Error
from .._findings.messages import describe
from .._ids import ranges, spans
from .._ids.idset import idset_of
from .._ids.ranges import Ranges
from .._recovery.jobid import JOB_IDS, parse_job_id
from .._recovery.results import Job, Problem
from .._resources.terms import NO_LIMIT
from .masks import Mask
from .node_table import Selection, Tables
from .status import Status


def checked_id(job_id: int | str) -> int:
    if type(job_id) is int and job_id in JOB_IDS:
        return job_id
    number = parse_job_id(job_id) if isinstance(job_id, str) else job_id
    if not isinstance(number, int) or isinstance(number, bool) or int(number) not in JOB_IDS:
        raise Error(f"job_id must be a job id, as a number or as Flux prints it, not {describe(job_id)}")
    return int(number)


class Allocation:
    """What one job holds. A partial release makes another, so copies of a pool can share these."""

    __slots__ = ("_job", "_original", "_original_job", "expiration", "problems", "ranks", "serial")

    def __init__(
        self, serial: int, job: Job, held: Selection, problems: tuple[Problem, ...], ranks: Ranges | None = None
    ) -> None:
        # Counts up in the order in which jobs came.
        self.serial = serial
        self.problems = problems
        self.expiration = (job.R is not None and job.R.expiration) or NO_LIMIT
        # The job and its ids are kept as they came, and cut only when they are read, so that a release is cheap.
        self._original_job = job
        self._original = held
        # The ranks that are left, or None if none has been released.
        self.ranks = ranks
        self._job = job if ranks is None else None

    @property
    def job(self) -> Job:
        if self._job is None:
            R = self._original_job.R
            assert R is not None
            assert self.ranks is not None
            self._job = dataclasses.replace(self._original_job, R=R.release(R.ranks - idset_of(self.ranks)))
        return self._job

    @property
    def held(self) -> Selection:
        if self.ranks is None:
            return self._original
        return self._original._replace(nodes=spans.clip(self._original.nodes, self.ranks))

    def expiring_at(self, expiration: float) -> Allocation:
        job = self._original_job
        if job.R is not None:
            job = dataclasses.replace(job, R=job.R.replace(expiration=expiration))
        return Allocation(self.serial, job, self._original, self.problems, self.ranks)

    def split(self, released: Ranges) -> tuple[Selection, Allocation | None]:
        """What the release of some ranks frees, and what is left. What containers gave goes with the last rank."""
        ranks = spans.covered(self._original.nodes) if self.ranks is None else self.ranks
        left = ranges.difference(ranks, released)
        if not left:
            return self.held, None
        freed = spans.clip(self._original.nodes, ranges.intersection(ranks, released))
        return Selection(freed), Allocation(self.serial, self._original_job, self._original, self.problems, left)


# An allocation's expiration and serial, by which these sort, and the allocation.
End = tuple[float, int, Allocation]
_held = attrgetter("held")


class Allocations:
    """The allocations of all jobs, and the tables of what they leave free.

    `by_id` and `status` are the record, and each change to them is a single assignment. The tables and the list of ends
    follow from them. Those are set aside while they change, so after an interrupt they are missing, and are built anew
    when they are next read.
    """

    def __init__(self, status: Status) -> None:
        self.status = status
        # An id has several allocations only if several records had it.
        self.by_id: dict[int | None, tuple[Allocation, ...]] = {}
        self._serial = 0
        self._tables: Tables | None = None
        self._jobs: dict[int, Job] | None = None
        self._ends: list[End] | None = None
        self._held_alone: dict[Allocation, Mask | None] = {}

    @property
    def tables(self) -> Tables:
        if self._tables is None:
            tables = self.status.down.tables.copy()
            for allocation in self:
                tables.take(allocation.held)
            self._tables = tables
        return self._tables

    @property
    def jobs(self) -> dict[int, Job]:
        if self._jobs is None:
            self._jobs = {job_id: first.job for job_id, (first, *_) in self.by_id.items() if job_id is not None}
        return self._jobs

    @property
    def ends(self) -> list[End]:
        """The allocations that expire, soonest first."""
        if self._ends is None:
            self._held_alone = {}
            self._ends = sorted((each.expiration, each.serial, each) for each in self if each.expiration < NO_LIMIT)
        return self._ends

    def held_alone(self, allocation: Allocation) -> Mask | None:
        """The nodes of one of `ends`, if it has all of each and no other job has any."""
        nodes = self._held_alone.get(allocation)
        if nodes is None and not (held := allocation.held).enclosed:
            nodes = self._held_alone[allocation] = self.tables.nodes.left_idle_by(held.nodes)
        return nodes

    def __iter__(self) -> Iterator[Allocation]:
        """In the order in which the jobs came."""
        every = [allocation for allocations in self.by_id.values() for allocation in allocations]
        return iter(sorted(every, key=lambda allocation: allocation.serial))

    def copy(self) -> Allocations:
        made = object.__new__(Allocations)
        vars(made).update(vars(self), by_id=self.by_id.copy(), _tables=self.tables.copy(), _ends=None, _held_alone={})
        return made

    def set_status(self, status: Status) -> None:
        if status.down is not self.status.down:
            self._tables = None
        self.status = status

    def add(self, job_id: int, R: Document, queue: str | None, real_queue: str | None, held: Selection) -> None:
        """Book a new job, on resources that are free."""
        job = Job(job_id, R, queue, "R" if queue else None, True, real_queue, priority=None, userid=None, t_submit=None)
        self._serial += 1
        self._replace(job.id, (Allocation(self._serial, job, held, ()),), taken=held)

    def adopt(self, job: Job, held: Selection, problems: tuple[Problem, ...]) -> None:
        """Book a job that may share its id or its resources with others."""
        self._ends = None
        self._serial += 1
        self._replace(job.id, (*self.by_id.get(job.id, ()), Allocation(self._serial, job, held, problems)), taken=held)

    def release(self, job_id: int, ranks: Ranges | None) -> None:
        """Free these ranks of a job, or all of it."""
        if ranks is None:
            self._replace(job_id, (), freed=map(_held, self._of(job_id)))
            return
        parts = [allocation.split(ranks) for allocation in self._of(job_id)]
        self._replace(job_id, tuple(rest for _, rest in parts if rest), freed=[freed for freed, _ in parts])

    def set_expiration(self, job_id: int, expiration: float) -> None:
        self._replace(job_id, tuple(allocation.expiring_at(expiration) for allocation in self._of(job_id)))

    def _of(self, job_id: int) -> tuple[Allocation, ...]:
        if job_id not in self.by_id:
            raise Error(f"job {job_id} holds no resources")
        return self.by_id[job_id]

    def _replace(
        self,
        job_id: int | None,
        allocations: tuple[Allocation, ...],
        taken: Selection | None = None,
        freed: Iterable[Selection] = (),
    ) -> None:
        tables, ends = self.tables, self._ends
        self._tables = self._jobs = self._ends = None
        if taken:
            tables.take(taken)
        for selection in freed:
            tables.release(selection)
        if ends is not None:
            for old in self.by_id.get(job_id, ()):
                if old.expiration < NO_LIMIT:
                    del ends[bisect_left(ends, (old.expiration, old.serial))]
                    self._held_alone.pop(old, None)
            for new in allocations:
                if new.expiration < NO_LIMIT:
                    insort(ends, (new.expiration, new.serial, new))
        if allocations:
            self.by_id[job_id] = allocations
        else:
            del self.by_id[job_id]
        self._tables, self._ends = tables, ends
