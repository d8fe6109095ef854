"""Putting running jobs back in their queues. No queue is guessed, and one bad record never affects another."""

import os
from collections.abc import Iterable, Mapping
from typing import Any, Optional, Union

from .._config.site import ConfigLike
from .._document.building import document_for
from .._findings.errors import Error
from .._findings.messages import describe
from .._ids import ranges
from .._ids.idset import IdSet, IdSetLike, ranges_of
from .._public import public
from .._resources.children import children_of
from .._resources.resources import Resources
from .._versions import Versions
from .prediction import Prediction
from .reading import read_job, site_for_jobs, stored_arguments
from .records import is_pending
from .results import Job, Problem, SchedulerName, State
from .state import state_of


def recover(
    jobs: Iterable[Mapping[str, Any]],
    inventory: Union[ConfigLike, bytes, None] = None,
    config: Optional[ConfigLike] = None,
    *,
    scheduler: Optional[SchedulerName] = None,
    drained: IdSetLike = "",
    flux_core: Optional[str] = None,
    fluxion: Optional[str] = None,
) -> State:
    """Put each running job in its queue, and find what is free and what is wrong.

    `jobs` are records, as `Recovery.add` takes them. The other arguments are those of `Recovery`.

    >>> import rspec
    >>> jobs = rspec.read_records("examples/jobs.jsonl")
    >>> state = rspec.recover(jobs, rspec.load("examples/cluster.json"), "examples/config.toml")
    >>> [job.id for job in state.queues["debug"]], state.free.ncores, state.problems
    ([104, 105], 164, [])
    """
    if isinstance(jobs, (str, bytes, os.PathLike, Mapping)):
        raise TypeError(f"jobs must be several records, not a {type(jobs).__name__}; read_records reads a file of them")
    recovery = Recovery(inventory, config, scheduler=scheduler, drained=drained, flux_core=flux_core, fluxion=fluxion)
    for record in jobs:
        recovery.add(record)
    return recovery.state()


@public
class Recovery:
    """Recovers jobs one at a time, as a scheduler meets them in `hello()`.

    `inventory` is the instance's R, its graph, or a `Site`. Without one, what is free is unknown.
    `config` gives the queues and `resource.exclude`. It is Flux's TOML file or folder, their mapping, or a `Site`.
    A `Site` in either place gives both the inventory and the settings, unless the other argument replaces them.
    From any other `config`, no resources are read. A fault in either argument raises `Error`.

    With `scheduler="fluxion"`, each job that Fluxion would kill on reload gets a problem that says why.
    Nothing is free on the `drained` ranks. `flux_core` and `fluxion` are as for `load_site`.

    >>> import rspec
    >>> recovery = rspec.Recovery(config={"queues": {"debug": {"hosts": "oak[1-4]"}}})
    >>> job = recovery.add({"id": 7, "R": rspec.build("oak2", "0-3")})
    >>> job.queue, job.source, recovery.state().allocated.ncores
    ('debug', 'config', 4)
    """

    def __init__(
        self,
        inventory: Union[ConfigLike, bytes, None] = None,
        config: Optional[ConfigLike] = None,
        *,
        scheduler: Optional[SchedulerName] = None,
        drained: IdSetLike = "",
        flux_core: Optional[str] = None,
        fluxion: Optional[str] = None,
    ) -> None:
        if scheduler not in (None, "fluxion"):
            raise Error(f'scheduler must be "fluxion" or None, not {describe(scheduler)}')
        self._site = site_for_jobs(inventory, config, Versions.parse(flux_core, fluxion))
        self._prediction = Prediction(self._site) if scheduler else None
        self._drained = IdSet(drained)
        self._jobs: list[Job] = []
        self._problems: list[Problem] = []
        self._ids: set[Optional[int]] = set()

    def add(self, record: Mapping[str, Any]) -> Job:
        """Put one job in its queue, and return it. A fault in the record becomes a problem, and never raises.

        The record has `id`, as a number or as Flux prints it, and `R`, as a `Document`, a mapping or JSON text.
        It may also have `priority`, `userid`, `t_submit`, `queue`, `jobspec`, and `free`, an idset of released ranks.
        A record whose `state` is "pending" has no R. Its job is returned unplaced, and is left out of the state.
        """
        reading = read_job(self._site, record, self._ids)
        if is_pending(record):
            return reading.job
        self._ids.add(reading.job.id)
        self._jobs.append(reading.job)
        self._problems += self._prediction.problems_of(reading) if self._prediction else reading.problems
        return reading.job

    def state(self) -> State:
        """The state of the jobs added so far. This is the call that finds their overlaps."""
        state = state_of(self._site, self._jobs, self._problems, ranges_of(self._drained))
        return self._prediction.applied_to(state) if self._prediction else state

    def __getstate__(self) -> dict[str, Any]:
        killed = self._prediction.killed if self._prediction else None
        found = {"jobs": self._jobs, "problems": self._problems, "killed": killed}
        return {**stored_arguments(self._site), **self._site.versions.numbers, "drained": self._drained, **found}

    def __setstate__(self, stored: dict[str, Any]) -> None:
        stored = _from_first_release(stored) if "_jobs" in stored else stored
        versions = Versions.parse(stored.get("flux_core"), stored.get("fluxion"))
        self._site = site_for_jobs(stored["inventory"], stored["config"], versions)
        self._prediction = None if stored["killed"] is None else Prediction(self._site, stored["killed"])
        self._drained = stored.get("drained", IdSet())
        self._jobs, self._problems = list(stored["jobs"]), list(stored["problems"])
        self._ids = {job.id for job in self._jobs}


def _from_first_release(stored: dict[str, Any]) -> dict[str, Any]:
    """The first release pickled a Recovery's private attributes, which worked only if no queue was configured."""
    inventory = old = stored["_inventory"]
    if old is not None:
        children = [
            (start, stop, children_of({kind: ids.ranges for kind, ids in held})) for start, stop, held in old.children
        ]
        inventory = document_for(Resources(old.ranks, children, old.hosts, old.properties, old.extras))
    config = {"resource": {"exclude": ranges.to_text(stored["_excluded"])}}
    jobs, problems = stored["_jobs"], stored["_problems"]
    return {"inventory": inventory, "config": config, "jobs": jobs, "problems": problems, "killed": None}
