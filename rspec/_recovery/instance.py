"""An instance's inventory and queues, against which jobs are read. It keeps no job."""

from __future__ import annotations

from collections.abc import Container, Iterable, Mapping
from typing import Any, NamedTuple, cast

from .._config.config import Configuration
from .._document.building import document_for
from .._document.document import Document, parts_of
from .._document.io import to_document
from .._document.scheduling import Scheduling
from .._findings.messages import listed, quote
from .._ids import ranges
from .._ids.abridging import abridged
from .._os.files import FilePath
from .._resources.fit import misfit
from .._resources.resources import Resources
from .allocation import allocation_of
from .records import Record
from .results import Job, Kind, Problem, Source, State

_DEFAULT_PRIORITY = 16


class Reading(NamedTuple):
    job: Job
    problems: list[Problem]
    record: Record


class Instance:
    def __init__(
        self,
        inventory: Document | Scheduling | Mapping[str, Any] | str | bytes | None,
        config: FilePath | Mapping[str, Any] | None,
    ) -> None:
        self.inventory = None if inventory is None else to_document(inventory)
        self.resources = None if self.inventory is None else parts_of(self.inventory).resources
        self.configuration = Configuration({} if config is None else config)
        self.excluded = self.configuration.excluded(self.resources or Resources())
        self.queues = self.configuration.queues(self.resources)
        self.is_configured = config is not None

    def arguments(self) -> dict[str, Any]:
        """What makes the same instance. Only public values, since a pickle of them must open in later releases."""
        config = self.configuration.tables_for_jobs() if self.is_configured else None
        return {"inventory": self.inventory, "config": config}

    def read(self, fields: Mapping[str, Any], known_ids: Container[int | None]) -> Reading:
        """One job and the problems that it has by itself. It never guesses a queue, and never raises."""
        record = Record(fields)
        queue, source = _named_queue(record)
        problems = []
        placed = False
        is_repeat = record.id is not None and record.id in known_ids
        if record.faults or record.R is None:
            lost = "" if record.R else "; what it holds is unknown, so the free set may be too large"
            problems.append(Problem(record.id, "unreadable", "; ".join(record.faults) + lost))
        elif not is_repeat:
            if source == "record" and (other := record.R.queue) not in (None, queue):
                message = f"the record's queue {quote(str(queue))} counts, but R has {quote(str(other))}"
                problems.append(Problem(record.id, "queue-disagrees", message))
            if not self.queues.real or queue in self.queues.real:
                placed = True
            elif isinstance(found := self._queue_by_coverage(record.id, record.R, queue), Problem):
                problems.append(found)
            else:
                queue, source, placed = found, "config", True
        if is_repeat:
            problems.append(Problem(record.id, "duplicate-id", "an earlier record has this id; this one is not placed"))
        if record.held and self.resources and (fault := misfit(parts_of(record.held).resources, self.resources)):
            problems.append(Problem(record.id, cast(Kind, fault[0]), fault[1]))
        real = self.queues.real.get(queue, queue) if placed and queue else None
        job = Job(record.id, record.held, queue, source, placed, real, record.priority, record.userid, record.t_submit)
        return Reading(job, problems, record)

    def state(self, jobs: list[Job], problems: list[Problem]) -> State:
        """The state that these jobs make, with the problems that they have together, such as overlaps."""
        queues: dict[str | None, list[Job]] = {name: [] for name in self.queues.real.values()}
        for job in sorted([job for job in jobs if job.placed], key=_turn):
            queues.setdefault(job.real_queue, []).append(job)
        allocation = allocation_of(jobs, self.resources)
        free = free_by_queue = None
        if self.resources:
            usable = self.resources.select(ranges.difference(self.resources.ranks, self.excluded))
            left = usable.difference(allocation.resources)
            left = Resources(left.ranks, left.children, left.hosts, left.properties)
            free = document_for(left)
            free_by_queue = {
                name: document_for(left.select(self.queues.ranks(name)))
                for name, real in self.queues.real.items()
                if name == real
            }
        unplaced = [job for job in jobs if not job.placed]
        allocated = document_for(allocation.resources)
        return State(queues, unplaced, list(jobs), [*problems, *allocation.problems], allocated, free, free_by_queue)

    def _queue_by_coverage(self, job: int | None, document: Document, named: str | None) -> str | Problem:
        """The one queue that covers a job, unless it names another."""
        if named is not None:
            message = f"the queue {quote(named)} is not in the configuration, which has {_names(self.queues.real)}"
            return Problem(job, "queue-unknown", message)
        resources = parts_of(document).resources
        covering = self.queues.covering(resources)
        if len(covering) == 1:
            return covering[0]
        hosts = abridged(resources.hostlist()) or "its empty R"
        if covering:
            message = f"nothing names its queue, and {_names(covering)} each cover {hosts}"
            return Problem(job, "queue-ambiguous", message)
        return Problem(job, "queue-unknown", f"nothing names its queue, and no queue covers all of {hosts}")


def _named_queue(record: Record) -> tuple[str | None, Source | None]:
    if record.queue:
        return record.queue, "record"
    if record.R and (queue := record.R.queue):
        return queue, "R"
    # The stored jobspec misses `flux update`, so it comes last.
    queue = record.jobspec_queue()
    return queue, "jobspec" if queue else None


def _turn(job: Job) -> tuple[int, float, int]:
    return -(_DEFAULT_PRIORITY if job.priority is None else job.priority), job.t_submit or 0, job.id or 0


def _names(queues: Iterable[str]) -> str:
    return listed([quote(name) for name in queues])
