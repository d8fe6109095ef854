"""Pool: the one mutable thing in rspec."""

from __future__ import annotations

import dataclasses
import math
import time
from collections.abc import Mapping
from types import MappingProxyType
from typing import Any, Literal, Optional, Union, get_args

from .._config.site import ConfigLike
from .._document.building import document_for
from .._document.document import Document, document_of, parsed_r
from .._findings.errors import Error
from .._findings.messages import counted, describe, quote
from .._ids import ranges, spans
from .._ids.idset import IdSet, IdSetLike, idset_of, ranges_of
from .._public import public
from .._recovery.jobid import parse_job_id
from .._recovery.reading import read_job, site_for_jobs, stored_arguments
from .._recovery.results import Job, Problem, State
from .._recovery.state import state_of
from .._resources.resources import Resources
from .._resources.terms import NO_LIMIT
from . import timeline
from .allocations import Allocations, checked_id
from .errors import Unsatisfiable
from .inventory import Inventory
from .jobspec import Jobspec
from .masks import Mask, node_count
from .node_table import Selection
from .order import PlacementPolicy
from .search import Searches
from .status import all_up, marked_down, vertices_at
from .timeline import Reservation, checked_time, expiration_of_job


@public
class Pool:
    """Keeps track of a scheduler's resources: it takes a jobspec, picks free resources, and returns the job's R.

    `inventory` is an R or a `Site`. `config` is Flux's configuration, from which the pool takes the queues and
    `resource.exclude`; a `Site` brings its own. `policy` says which nodes to try first: those of lowest rank
    ("first"), the fullest that fit ("pack") or the emptiest ("spread").

    Everything starts up, except the vertices that the inventory's graph marks down and all below them. A call that
    raises an error changes nothing. One that is interrupted, as by Ctrl-C, takes effect wholly or not at all.

    >>> import rspec
    >>> pool = rspec.Pool(rspec.build("oak[0-3]", cores="0-7"))
    >>> slots = {"type": "slot", "count": 3, "with": [{"type": "core", "count": 4}]}
    >>> pool.allocate(1, {"resources": [slots]})
    <Document rank0/core[0-7] rank1/core[0-3] on oak[0-1]>
    >>> pool.release(1, ranks="0")
    >>> pool.free.ncores
    28
    """

    def __init__(
        self,
        inventory: Union[ConfigLike, bytes],
        config: Optional[ConfigLike] = None,
        policy: PlacementPolicy = "first",
    ) -> None:
        if policy not in get_args(PlacementPolicy):
            raise Error(f'policy must be "first", "pack" or "spread", not {describe(policy)}')
        site = site_for_jobs(inventory, config)
        self._policy = policy
        self._expiration = site.inventory.expiration
        self._inventory = Inventory(site)
        self._searches = Searches(self._inventory, policy)
        status = all_up(self._inventory).with_vertices_marked(marked_down(self._inventory.graph), is_up=False)
        self._allocations = Allocations(status)
        # Never changed in place, so copies share it.
        self._reservations: dict[str, Reservation] = {}

    @property
    def policy(self) -> PlacementPolicy:
        """The policy that the pool was made with."""
        return self._policy

    @property
    def expiration(self) -> Optional[float]:
        """When the inventory expires, in seconds since 1970, or None. Set it when the instance's time limit changes."""
        return self._expiration

    @expiration.setter
    def expiration(self, seconds: Optional[float]) -> None:
        if seconds is not None:
            seconds = checked_time(seconds, "expiration", math.inf)
        # To Flux, an expiration of 0 means none.
        self._expiration = seconds or None

    @property
    def free(self) -> Document:
        """The resources that no job holds. It includes those that are down, but not excluded or removed ranks."""
        states = self._allocations.tables.nodes.states(self._allocations.status.present & self._inventory.usable)
        children = spans.joined(
            (start, stop, free) for start, stop, state in states if (free := state.type.in_r_lite(state.free))
        )
        nodes = self._inventory.resources.select(spans.covered(children))
        return document_for(Resources(nodes.ranks, children, nodes.hosts, nodes.properties))

    @property
    def allocated(self) -> Document:
        """All that the jobs hold, even what an adopted job holds outside the inventory."""
        return self.state().allocated

    @property
    def down(self) -> IdSet:
        """The ranks that are down: by their own mark, or by that of a vertex above them, such as a rack."""
        status = self._allocations.status
        return self._ranks_in(status.present ^ status.online)

    @property
    def jobs(self) -> Mapping[int, Job]:
        """The jobs by id, each with what it still holds. Later calls do not change the mapping that is returned."""
        return MappingProxyType(self._allocations.jobs)

    @property
    def reservations(self) -> dict[str, tuple[IdSet, float, float]]:
        """The ranks, the start and the end of each reservation, by name."""
        return {name: (self._ranks_in(nodes), start, end) for name, (nodes, start, end) in self._reservations.items()}

    def state(self) -> State:
        """What `rspec.recover` would say of the pool's jobs: the queue of each, and their problems."""
        allocations = list(self._allocations)
        problems = [problem for allocation in allocations for problem in allocation.problems]
        state = state_of(self._inventory.site, [allocation.job for allocation in allocations], problems)
        free = self.free
        by_queue = {name: part.select(ranks=free.ranks) for name, part in (state.free_by_queue or {}).items()}
        return dataclasses.replace(state, free=free, free_by_queue=by_queue)

    def check(self, jobspec: Jobspec, *, within: Optional[IdSetLike] = None, together: Optional[str] = None) -> None:
        """Raise `Unsatisfiable` if the job would not fit even with all resources free and up.

        The arguments are as for `allocate`. A malformed jobspec raises `Error`.
        """
        self._searches.of(jobspec, within, None, together).check(self._allocations.status.present)

    def fits(
        self,
        jobspec: Jobspec,
        now: Optional[float] = None,
        *,
        within: Optional[IdSetLike] = None,
        order: Optional[IdSetLike] = None,
        together: Optional[str] = None,
    ) -> bool:
        """Whether `allocate` would succeed with these arguments. A malformed jobspec raises `Error`."""
        start = time.time() if now is None else checked_time(now, "now")
        try:
            search = self._searches.of(jobspec, within, order, together)
            end = expiration_of_job(start, search.request.duration, self._latest())
        except Unsatisfiable:
            return False
        allocations = self._allocations
        nodes = search.eligible & allocations.status.online
        if self._reservations:
            nodes &= ~timeline.reserved(self._reservations, start, end)
        if whole := search.whole_nodes(allocations.status):
            return node_count(nodes & whole.nodes & allocations.tables.nodes.idle) >= whole.least
        return search.fits(allocations.tables, nodes)

    def earliest_start(
        self,
        jobspec: Jobspec,
        now: Optional[float] = None,
        *,
        within: Optional[IdSetLike] = None,
        order: Optional[IdSetLike] = None,
        together: Optional[str] = None,
    ) -> Optional[float]:
        """The first time, from `now` on, at which `allocate` would succeed if jobs end when they expire.

        It is None if that time never comes, as when the job needs nodes that are down, or that are held by a job with
        no time limit. A job that is past its expiration counts as ending now. Raises `Unsatisfiable` as `check` does.
        """
        start = time.time() if now is None else checked_time(now, "now")
        search = self._searches.of(jobspec, within, order, together)
        found = timeline.earliest_start(search, self._allocations, self._reservations, start, self._latest())
        if found is None:
            search.check(self._allocations.status.present)
        return found

    def allocate(
        self,
        job_id: Union[int, str],
        jobspec: Jobspec,
        now: Optional[float] = None,
        scheduling: Union[bool, Literal["shorthand"]] = True,
        *,
        within: Optional[IdSetLike] = None,
        order: Optional[IdSetLike] = None,
        together: Optional[str] = None,
    ) -> Document:
        """Give a job resources, and return its R.

        `job_id` is a number, or an id as Flux prints it. `jobspec` is a mapping or JSON text. The job starts at `now`,
        which by default is the clock's time. `scheduling` is as in `Document.allocate`.

        The job gets only ranks that are `within`. The ranks of `order`, a list with the best first, are tried before
        all others. With `together`, all the job's cores are under one vertex of that type, such as "rack".

        Raises `Busy` if the job must wait, and `Unsatisfiable` if waiting cannot help. Raises `Error` if the jobspec
        is malformed, or if a job with this id already holds resources.
        """
        job_id = checked_id(job_id)
        inventory, allocations = self._inventory, self._allocations
        if job_id in allocations.by_id:
            raise Error(f"job {job_id} already holds resources")
        search = self._searches.of(jobspec, within, order, together)
        request = search.request
        start = time.time() if now is None else checked_time(now, "now")
        expiration = expiration_of_job(start, request.duration, self._latest())
        reserved = timeline.reserved(self._reservations, start, expiration)
        match = search.place(allocations.tables, allocations.status, reserved)
        terms = {"starttime": start, "expiration": expiration, "nslots": match.slots}
        R = document_of(inventory.job_parts(match, request, terms, scheduling))
        allocations.add(job_id, R, request.queue, inventory.real_queue(request.queue), match.held)
        return R

    def adopt(self, record: Mapping[str, Any]) -> Job:
        """Take back a running job when the scheduler reloads, and return it. `record` is as for `Recovery.add`.

        A fault in the record never raises; `state()` lists it. The job holds its resources even if its queue is
        unknown. What two jobs both hold becomes free when both have released it.
        """
        job, problems, _ = read_job(self._inventory.site, record, self._allocations.by_id)
        self._add_from_R(job, tuple(problems))
        return job

    def release(self, job_id: Union[int, str], ranks: Optional[IdSetLike] = None) -> None:
        """Free all that a job holds, or only what it holds on `ranks`. The job leaves the pool with its last rank.

        Ranks that the job does not hold are ignored. Raises `Error` if the pool has no such job.
        """
        self._allocations.release(checked_id(job_id), None if ranks is None else ranges_of(ranks))

    def set_expiration(self, job_id: Union[int, str], seconds: Optional[float]) -> None:
        """Give a job a new expiration, in seconds since 1970, as after `flux update`. None or 0 is no time limit.

        Raises `Error` if the pool has no such job, or if the time is not after the job's start.
        """
        expiration = 0 if seconds is None else checked_time(seconds, "seconds", math.inf)
        self._allocations.set_expiration(checked_id(job_id), min(expiration or NO_LIMIT, NO_LIMIT))

    def reserve(self, name: str, ranks: IdSetLike, start: float, end: float) -> None:
        """Place no job on these ranks that would be running at any time from `start` to just before `end`.

        The times are in seconds since 1970. It replaces a reservation of the same name. Running jobs are left alone.
        """
        self._reservations = {**self._reservations, name: timeline.reservation(self._mask_of(ranks), start, end)}

    def unreserve(self, name: str) -> None:
        """Remove a reservation. Raises `Error` if there is none of this name."""
        if name not in self._reservations:
            raise Error(f"there is no reservation named {quote(str(name))}")
        self._reservations = {other: kept for other, kept in self._reservations.items() if other != name}

    def mark_down(self, ranks: Optional[IdSetLike] = None, *, path: Optional[str] = None) -> None:
        """Grant nothing on these ranks, or at or below the vertex with this `path`. Jobs keep what they have."""
        self._mark(ranks, path, is_up=False)

    def mark_up(self, ranks: Optional[IdSetLike] = None, *, path: Optional[str] = None) -> None:
        """Undo `mark_down`, or the graph's `status`. A vertex above or below that is marked down stays down."""
        self._mark(ranks, path, is_up=True)

    def remove(self, ranks: IdSetLike) -> None:
        """Take ranks out for good, so that a job that needs them is unsatisfiable. Jobs there keep their resources."""
        self._allocations.set_status(self._allocations.status.without(self._mask_of(ranks)))

    def copy(self) -> Pool:
        """An independent pool in the same state, for trying things out."""
        made = object.__new__(type(self))
        vars(made).update(vars(self))
        made._allocations = self._allocations.copy()
        return made

    __copy__ = copy

    def __deepcopy__(self, _: object) -> Pool:
        return self.copy()

    def __getstate__(self) -> dict[str, Any]:
        status = self._allocations.status
        return {
            **stored_arguments(self._inventory.site),
            "policy": self._policy,
            "expiration": self._expiration,
            "down": self._ranks_in(status.present & ~status.up),
            "removed": self._ranks_in(self._inventory.all_nodes ^ status.present),
            "down_paths": list(map(self._inventory.graph.path, ranges.members(status.down.vertices))),
            "reservations": self.reservations,
            "jobs": [(allocation.job, allocation.problems) for allocation in self._allocations],
        }

    def __setstate__(self, stored: dict[str, Any]) -> None:
        Pool.__init__(self, stored["inventory"], stored["config"], stored["policy"])
        self._expiration = stored["expiration"]
        # The first releases stored no paths and no reservations.
        if "down_paths" in stored:
            self._allocations.set_status(all_up(self._inventory))
        for path in stored.get("down_paths", ()):
            self.mark_down(path=path)
        self.mark_up(self._inventory.site.inventory.ranks)
        self.mark_down(stored["down"])
        self.remove(stored["removed"])
        for name, reservation in stored.get("reservations", {}).items():
            self.reserve(name, *reservation)
        for job, problems in stored["jobs"]:
            self._add_from_R(job, problems)

    def __contains__(self, job_id: object) -> bool:
        return (parse_job_id(job_id) if isinstance(job_id, str) else job_id) in self._allocations.by_id

    def __repr__(self) -> str:
        return f"<Pool with {counted(len(self._allocations.by_id), 'job')}, policy {self._policy!r}>"

    def _latest(self) -> float:
        """The latest expiration that a job can have."""
        return min(self._expiration, NO_LIMIT) if self._expiration else NO_LIMIT

    def _mark(self, ranks: IdSetLike | None, path: str | None, *, is_up: bool) -> None:
        status = self._allocations.status
        if ranks is not None and path is None:
            status = status.with_nodes_marked(self._mask_of(ranks), is_up=is_up)
        elif path is not None and ranks is None:
            status = status.with_vertices_marked(vertices_at(self._inventory.graph, path), is_up=is_up)
        else:
            raise TypeError("give either ranks or path")
        self._allocations.set_status(status)

    def _mask_of(self, ranks: IdSetLike) -> Mask:
        return self._inventory.bits.mask_of(ranges_of(ranks))

    def _ranks_in(self, nodes: Mask) -> IdSet:
        return idset_of(tuple(self._inventory.bits.ranges_in(nodes)))

    def _add_from_R(self, job: Job, problems: tuple[Problem, ...]) -> None:
        held = self._inventory.held_by(parsed_r(job.R)) if job.R else Selection()
        self._allocations.adopt(job, held, problems)
