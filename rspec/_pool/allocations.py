"""Which job holds what, kept true through an interrupt at any point."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterator

from .._ids import ranges, spans
from .._ids.idset import idset_of
from .._ids.ranges import Ranges
from .._recovery.results import Job, Problem
from .inventory import Inventory
from .node_table import Selection, Tables


class Allocation:
    """What one job holds. A partial release makes another, so copies of a pool can share these."""

    __slots__ = ("_job", "_original", "_original_job", "problems", "ranks", "serial")

    def __init__(
        self, serial: int, job: Job, held: Selection, problems: tuple[Problem, ...], ranks: Ranges | None = None
    ) -> None:
        # Counts up in the order in which jobs came.
        self.serial = serial
        self.problems = problems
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
        return Selection(spans.clip(self._original.nodes, self.ranks), self._original.containers)

    def split(self, released: Ranges) -> tuple[Selection, Allocation | None]:
        """What the release of some ranks frees, and what is left. What containers gave goes with the last rank."""
        ranks = spans.covered(self._original.nodes) if self.ranks is None else self.ranks
        left = ranges.difference(ranks, released)
        if not left:
            return self.held, None
        freed = spans.clip(self._original.nodes, ranges.intersection(ranks, released))
        return Selection(freed), Allocation(self.serial, self._original_job, self._original, self.problems, left)


class Allocations:
    """The allocations of all jobs, and the tables of what they leave free.

    `by_id` is the record, and each change to it is a single assignment. The tables follow from it. They are set
    aside while they change, so after an interrupt they are missing, and are built anew when they are next read.
    """

    def __init__(self, inventory: Inventory) -> None:
        self._inventory = inventory
        # An id has several allocations only if several records had it.
        self.by_id: dict[int | None, tuple[Allocation, ...]] = {}
        self._serial = 0
        self._tables: Tables | None = inventory.new_tables()
        self._jobs: dict[int, Job] | None = None

    @property
    def tables(self) -> Tables:
        if self._tables is None:
            tables = self._inventory.new_tables()
            for allocation in self:
                tables.take(allocation.held)
            self._tables = tables
        return self._tables

    @property
    def jobs(self) -> dict[int, Job]:
        if self._jobs is None:
            self._jobs = {job_id: first.job for job_id, (first, *_) in self.by_id.items() if job_id is not None}
        return self._jobs

    def __iter__(self) -> Iterator[Allocation]:
        """In the order in which the jobs came."""
        every = [allocation for allocations in self.by_id.values() for allocation in allocations]
        return iter(sorted(every, key=lambda allocation: allocation.serial))

    def copy(self) -> Allocations:
        made = object.__new__(Allocations)
        vars(made).update(vars(self), by_id=self.by_id.copy(), _tables=self.tables.copy())
        return made

    def add(self, job: Job, held: Selection, problems: tuple[Problem, ...] = ()) -> None:
        tables = self.tables
        self._tables = self._jobs = None
        tables.take(held)
        self._serial += 1
        self.by_id[job.id] = (*self.by_id.get(job.id, ()), Allocation(self._serial, job, held, problems))
        self._tables = tables

    def release(self, job_id: int, ranks: Ranges | None) -> None:
        """Free these ranks of a job, or all of it."""
        tables = self.tables
        self._tables = self._jobs = None
        kept = []
        for allocation in self.by_id[job_id]:
            freed, rest = (allocation.held, None) if ranks is None else allocation.split(ranks)
            tables.release(freed)
            if rest:
                kept.append(rest)
        if kept:
            self.by_id[job_id] = tuple(kept)
        else:
            del self.by_id[job_id]
        self._tables = tables
