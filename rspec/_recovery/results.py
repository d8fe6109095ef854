"""What recovery returns."""

from __future__ import annotations

from dataclasses import dataclass

from .._document.document import Document


@dataclass(frozen=True)
class Job:
    """One record, read. `id` is None only where the record has none that can be read."""

    id: int | None
    # What the job still holds: its R less the released ranks. None if that is unreadable.
    R: Document | None
    # The queue that the job names or is found to be in, which may be a virtual one.
    queue: str | None
    # Where that came from: "record", "R", "jobspec" or "config", or None.
    source: str | None
    # Whether the job is in `State.queues`, and under which key.
    placed: bool
    real_queue: str | None
    priority: int | None
    userid: int | None
    t_submit: float | None


@dataclass(frozen=True)
class Problem:
    """Something wrong with a job. docs/recovery.md lists the kinds."""

    job: int | None
    kind: str
    message: str


@dataclass(frozen=True)
class State:
    """Where each job belongs, and what is left. Each job is in `queues` or in `unplaced`."""

    # By priority (highest first), submit time and id. The anonymous queue is None.
    queues: dict[str | None, list[Job]]
    unplaced: list[Job]
    # In the order of the records.
    jobs: list[Job]
    problems: list[Problem]
    allocated: Document
    # None without an inventory.
    free: Document | None
