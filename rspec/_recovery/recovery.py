"""Recovery: records in, queues out. It never guesses a queue, and one bad job never costs another."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from typing import Any

from .._config.queues import Queues
from .._document.building import document_for
from .._document.document import Document, parts_of
from .._document.io import to_document
from .._findings.messages import listed, quote, shorten
from .._ids import ranges, spans
from .._os.collector import collector_paused
from .._os.files import FilePath
from .._resources import placement
from .._resources.fit import located, misfit
from .._resources.resources import Resources, left_first, unite_all
from .holdings import Held, Holdings, unite
from .records import Record
from .results import Job, Problem, State

_DEFAULT_PRIORITY = 16
_RIVALS_NAMED = 3
_BATCH = 64


def recover(
    jobs: Iterable[Mapping[str, Any]],
    inventory: Document | Mapping[str, Any] | str | bytes | None = None,
    config: FilePath | Mapping[str, Any] | None = None,
) -> State:
    """Put each job in its queue. See Recovery for the arguments."""
    recovery = Recovery(inventory, config)
    records = iter(jobs)
    # In batches, so that the caller's own code never runs while the collector is paused.
    while batch := list(islice(records, _BATCH)):
        with collector_paused():
            for record in batch:
                recovery.add(record)
    return recovery.state()


class Recovery:
    """Recovers jobs one at a time, as a scheduler meets them in `hello()`.

    `inventory` is the instance's R. `config` is Flux's TOML file or folder, or the same as a mapping.
    """

    def __init__(
        self,
        inventory: Document | Mapping[str, Any] | str | bytes | None = None,
        config: FilePath | Mapping[str, Any] | None = None,
    ) -> None:
        self._inventory = None if inventory is None else parts_of(to_document(inventory)).resources
        settings: Mapping[str, Any] = {}
        self._excluded: ranges.Ranges = ()
        if config is not None:
            from .._config.config import excluded_ranks, read_config

            settings = read_config(config)
            self._excluded = excluded_ranks(settings, self._inventory or Resources())
        self._queues = Queues(settings, self._inventory)
        self._jobs: list[Job] = []
        self._problems: list[Problem] = []
        self._ids: set[int | None] = set()

    def add(self, record: Mapping[str, Any]) -> Job:
        """Place one job, whose record has `id` and `R`. Its faults become problems, and never raise.

        It may also have `priority`, `userid`, `t_submit`, `free`, `queue` and `jobspec`.
        """
        read = Record(record)
        queue, source = _named_queue(read)
        placed = False
        if read.faults or read.R is None:
            lost = "" if read.R else "; what it holds is unknown, so the free set may be too large"
            self._report(read, "unreadable", "; ".join(read.faults) + lost)
        elif read.id not in self._ids:
            queue, source, placed = self._place(read, read.R, queue, source)
        if read.id is not None and read.id in self._ids:
            self._report(read, "duplicate-id", "an earlier record has this id; this one is not placed")
        self._ids.add(read.id)
        if read.held and self._inventory and (fault := misfit(parts_of(read.held).resources, self._inventory)):
            self._report(read, *fault)
        real_queue = self._queues.real.get(queue, queue) if placed and queue else None
        job = Job(read.id, read.held, queue, source, placed, real_queue, read.priority, read.userid, read.t_submit)
        self._jobs.append(job)
        return job

    def state(self) -> State:
        """The state after the records so far. Overlaps are found here."""
        queues: dict[str | None, list[Job]] = {name: [] for name in self._queues.real.values()}
        for job in sorted((job for job in self._jobs if job.placed), key=_turn):
            queues.setdefault(job.real_queue, []).append(job)
        with collector_paused():
            ids, holders = self._holders()
            holdings = Holdings(holders)
            allocated = self._resources_of(holdings.total)
            problems = [*self._problems, *self._host_disputes(allocated), *_overlaps(holdings, ids, allocated)]
            free = None
            if self._inventory:
                usable = self._inventory.select(ranges.difference(self._inventory.ranks, self._excluded))
                free = document_for(_bare(usable.difference(allocated)))
        unplaced = [job for job in self._jobs if not job.placed]
        return State(queues, unplaced, list(self._jobs), problems, document_for(allocated), free)

    def _report(self, record: Record, kind: str, message: str) -> None:
        self._problems.append(Problem(record.id, kind, message))

    def _place(
        self, record: Record, document: Document, queue: str | None, source: str | None
    ) -> tuple[str | None, str | None, bool]:
        """The job's queue, where that came from, and whether the job can be put in it."""
        if source == "record" and document.queue not in (None, queue):
            message = f"the record's queue {quote(str(queue))} counts, but R has {quote(str(document.queue))}"
            self._report(record, "queue-disagrees", message)
        configured = self._queues.real
        if not configured or queue in configured:
            return queue, source, True
        if queue is not None:
            message = f"the queue {quote(queue)} is not in the configuration, which has {_names(configured)}"
            self._report(record, "queue-unknown", message)
            return queue, source, False
        resources = parts_of(document).resources
        covering = self._queues.covering(resources)
        if len(covering) == 1:
            return covering[0], "config", True
        hosts = shorten(resources.hostlist()) or "its empty R"
        if covering:
            self._report(
                record, "queue-ambiguous", f"nothing names its queue, and {_names(covering)} each cover {hosts}"
            )
        else:
            self._report(record, "queue-unknown", f"nothing names its queue, and no queue covers all of {hosts}")
        return None, None, False

    def _held(self) -> Iterator[tuple[Job, Resources]]:
        return ((job, parts_of(job.R).resources) for job in self._jobs if job.R)

    def _holders(self) -> tuple[list[int | None], list[Held]]:
        """What each id holds. A record that comes twice is no rival to itself."""
        parts: dict[tuple[int | None, int], list[Held]] = {}
        for index, (job, resources) in enumerate(self._held()):
            parts.setdefault((job.id, index if job.id is None else 0), []).append(resources.children)
        return [job for job, _ in parts], [
            held[0] if len(held) == 1 else unite_all(held, unite) for held in parts.values()
        ]

    def _resources_of(self, children: Held) -> Resources:
        """Ranks have the inventory's hosts and properties, and outside it those of their jobs."""
        ranks = spans.covered(children)
        known = (self._inventory or Resources()).select(ranks)
        hosts, properties = known.hosts, known.properties
        if outside := ranges.difference(ranks, known.ranks):
            strays = [resources.select(ranges.intersection(resources.ranks, outside)) for _, resources in self._held()]
            hosts = unite_all([hosts, *(stray.hosts for stray in strays)], left_first)
            pairs = {name: list(held) for name, held in properties.items()}
            for stray in strays:
                for name, held in stray.properties.items():
                    pairs.setdefault(name, []).extend(held)
            properties = {name: ranges.merge(held) for name, held in pairs.items()}
        return Resources(ranks, children, hosts, properties)

    def _host_disputes(self, allocated: Resources) -> Iterator[Problem]:
        """With no inventory to judge, the first job on a rank names its host."""
        for job, resources in () if self._inventory else self._held():
            for rank, own, first in placement.conflicts(resources.hosts, spans.clip(allocated.hosts, resources.ranks)):
                message = f"rank {rank} is on {shorten(own)}, but an earlier job has it on {shorten(first)}"
                yield Problem(job.id, "host-mismatch", message)
                break


def _named_queue(record: Record) -> tuple[str | None, str | None]:
    if record.queue:
        return record.queue, "record"
    if record.R and (queue := record.R.queue):
        return queue, "R"
    # The stored jobspec misses `flux update`, so it comes last.
    queue = record.jobspec_queue()
    return queue, "jobspec" if queue else None


def _overlaps(holdings: Holdings, ids: list[int | None], allocated: Resources) -> Iterator[Problem]:
    for index, shared, rivals in sorted(holdings.overlaps(_RIVALS_NAMED + 1)):
        names = ["one with no id" if ids[rival] is None else f"job {ids[rival]}" for rival in rivals[:_RIVALS_NAMED]]
        ranks = spans.covered(shared)
        what = located(Resources(ranks, shared, spans.clip(allocated.hosts, ranks)))
        yield Problem(
            ids[index], "overlap", f"shares {what} with {listed(names + ['others'] * (len(rivals) > _RIVALS_NAMED))}"
        )


def _turn(job: Job) -> tuple[int, float, int]:
    return -(_DEFAULT_PRIORITY if job.priority is None else job.priority), job.t_submit or 0, job.id or 0


def _names(queues: Iterable[str]) -> str:
    return listed([quote(name) for name in queues])


def _bare(resources: Resources) -> Resources:
    return Resources(resources.ranks, resources.children, resources.hosts, resources.properties)
