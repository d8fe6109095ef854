"""Recovery: records in, queues out. It never guesses a queue, and one bad job never costs another."""

import os
from collections.abc import Iterable, Mapping
from typing import Any, Optional, Union

from .._document.document import Document
from .._document.scheduling import Scheduling
from .._findings.errors import Error
from .._findings.messages import describe
from .._os.files import FilePath
from .._public import public
from .instance import Instance
from .prediction import Prediction
from .results import Job, Problem, Scheduler, State


def recover(
    jobs: Iterable[Mapping[str, Any]],
    inventory: Union[Document, Scheduling, Mapping[str, Any], str, bytes, None] = None,
    config: Union[FilePath, Mapping[str, Any], None] = None,
    *,
    scheduler: Optional[Scheduler] = None,
) -> State:
    """Put each job in its queue, and find what is free. See Recovery for the arguments.

    >>> import rspec
    >>> jobs = rspec.read_records("examples/jobs.jsonl")
    >>> state = rspec.recover(jobs, rspec.load("examples/cluster.json"), "examples/config.toml")
    >>> [job.id for job in state.queues["debug"]], state.free.ncores, state.problems
    ([104, 105], 164, [])
    """
    if isinstance(jobs, (str, bytes, os.PathLike, Mapping)):
        raise TypeError(f"jobs must be several records, not a {type(jobs).__name__}; read_records reads a file of them")
    recovery = Recovery(inventory, config, scheduler=scheduler)
    for record in jobs:
        recovery.add(record)
    return recovery.state()


@public
class Recovery:
    """Recovers jobs one at a time, as a scheduler meets them in `hello()`.

    `inventory` is the instance's R or graph. `config` is Flux's TOML file or folder, or its mapping.
    With `scheduler="fluxion"`, each job that Fluxion would kill if it were loaded on those has a problem that says why.

    >>> import rspec
    >>> recovery = rspec.Recovery(config={"queues": {"debug": {"hosts": "oak[1-4]"}}})
    >>> job = recovery.add({"id": 7, "R": rspec.build("oak2", "0-3")})
    >>> job.queue, job.source, recovery.state().allocated.ncores
    ('debug', 'config', 4)
    """

    def __init__(
        self,
        inventory: Union[Document, Scheduling, Mapping[str, Any], str, bytes, None] = None,
        config: Union[FilePath, Mapping[str, Any], None] = None,
        *,
        scheduler: Optional[Scheduler] = None,
    ) -> None:
        if scheduler not in (None, "fluxion"):
            raise Error(f'scheduler must be "fluxion" or None, not {describe(scheduler)}')
        self._instance = Instance(inventory, config)
        self._prediction = Prediction(self._instance, knows_queues=config is not None) if scheduler else None
        self._jobs: list[Job] = []
        self._problems: list[Problem] = []
        self._ids: set[Optional[int]] = set()

    def add(self, record: Mapping[str, Any]) -> Job:
        """Place one job, whose record has `id` and `R`. Its faults become problems, and never raise.

        It may also have `priority`, `userid`, `t_submit`, `free`, `queue` and `jobspec`.
        """
        reading = self._instance.read(record, self._ids)
        self._ids.add(reading.job.id)
        self._jobs.append(reading.job)
        self._problems += self._prediction.problems_of(reading) if self._prediction else reading.problems
        return reading.job

    def state(self) -> State:
        """The state after the records so far. Overlaps are found here."""
        state = self._instance.state(self._jobs, self._problems)
        return self._prediction.completed(state) if self._prediction else state
