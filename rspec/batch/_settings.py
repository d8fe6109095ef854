"""The values in which a batch system describes its queues, limits and groups of hosts."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Literal, TypeVar

from .._findings.errors import Error
from .._findings.messages import shorten
from .._os.programs import ProgramFailed

T = TypeVar("T")

# The files of conf.d.
Subject = Literal["bootstrap", "queues", "resource", "scheduler"]


@dataclass
class QueueInfo:
    """What a batch system says of a queue. A time of 0, or a size that is absent, is no limit."""

    # Besides those whose nodes name the queue.
    hosts: Sequence[str] = ()
    default_seconds: int = 0
    most_seconds: int = 0
    # The size of a job, by Flux's keys: nnodes, ncores and ngpus.
    least: dict[str, int] = field(default_factory=dict)
    most: dict[str, int] = field(default_factory=dict)
    takes_jobs: bool = True
    starts_jobs: bool = True
    # The setting that gives each of its jobs whole nodes, if it has one, and its value.
    exclusive: tuple[str, str] | None = None
    # The settings that have no place in Flux's configuration, by the system's own names.
    lost: dict[str, str] = field(default_factory=dict)
    # A sentence for each choice that was made in reading it.
    comments: list[str] = field(default_factory=list)

    def read(self, key: str, text: str, parse: Callable[[str, str], int]) -> int | None:
        """A value that cannot be read is lost, and costs no other."""
        try:
            return parse(text, key)
        except Error:
            self.lost[key] = text
            return None


@dataclass
class SiteInfo:
    """What a batch system says of a cluster, beyond its nodes and jobs. Hosts have the system's own names."""

    queues: dict[str, QueueInfo] = field(default_factory=dict)
    default_queue: str = ""
    # The groups of hosts for the graph, and the type of their vertices.
    groups: dict[str, Sequence[str]] = field(default_factory=dict)
    group_type: str = "switch"
    # The hosts of each feature that only a site needs.
    features: dict[str, list[str]] = field(default_factory=dict)
    backfills: bool = True
    gives_whole_nodes: bool = False
    # Each is both a warning, and a comment in the file that it concerns.
    warnings: list[tuple[Subject, str]] = field(default_factory=list)
    comments: list[tuple[Subject, str]] = field(default_factory=list)

    def warn(self, subject: Subject, message: str) -> None:
        self.warnings.append((subject, message))

    def lose(self, subject: Subject, what: str) -> None:
        self.warn(subject, f"not carried over: {what}")

    def lose_setting(self, subject: Subject, key: str, value: str) -> None:
        self.lose(subject, f"{shorten(key)}={shorten(value, 200)}")

    def ask(self, subject: Subject, part: str, listing: Callable[[], T | None]) -> T | None:
        """A listing that cannot be had costs only its own `part` of the site."""
        try:
            return listing()
        except (Error, ProgramFailed) as error:
            self.warn(subject, f"the site lacks {part}, since {error}")
            return None
