"""What a batch system says of a whole cluster."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from .._findings.errors import Error
from ._allocation import Allocation, Share
from ._sources import NotRunning


class Node(NamedTuple):
    # All that jobs can get of it.
    whole: Share
    queues: Sequence[str] = ()
    features: Sequence[str] = ()
    # Whether it takes no new jobs, for whatever reason.
    is_down: bool = False


@dataclass
class Listing:
    # In the order that ranks will have.
    nodes: list[Node]
    aliases: Mapping[str, str] = field(default_factory=dict)
    # The running jobs by the system's own ids, each read, or with the reason why it cannot be.
    jobs: dict[str, Allocation | Error] = field(default_factory=dict)
    # Jobs that have lent their cores to others.
    suspended: list[str] = field(default_factory=list)

    def add_job(self, job: str, read: Callable[[], Allocation]) -> None:
        try:
            self.jobs[job] = read()
        except NotRunning:
            pass
        except Error as error:
            self.jobs[job] = error
