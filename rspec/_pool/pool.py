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
from .._findings.messages import counted, describe
from .._ids import spans
from .._ids.idset import IdSet, IdSetLike, idset_of, ranges_of
from .._public import public
from .._recovery.jobid import JOB_IDS, parse_job_id
from .._recovery.reading import read_job, site_for_jobs, stored_arguments
from .._recovery.results import Job, Problem, State
from .._recovery.state import state_of
from .._resources.resources import Resources
from .._resources.terms import NO_LIMIT
from .allocations import Allocations
from .errors import Unsatisfiable, busy, unsatisfiable
from .inventory import Inventory
from .jobspec import JobRequest, Jobspec, read_jobspec
from .masks import Mask, node_count
from .matching import Matcher, PlacementPolicy
from .node_table import Selection

# Fluxion counts in whole seconds, and on reload kills a job that has none.
SHORTEST_DURATION = 1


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
        self._allocations = Allocations(self._inventory)
        # Each call changes only one of these, so an interrupt cannot leave them at odds.
        self._present: Mask = self._inventory.all_nodes
        self._up: Mask = self._present & ~self._inventory.down_at_start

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
            seconds = _checked_time(seconds, "expiration", math.inf)
        # To Flux, an expiration of 0 means none.
        self._expiration = seconds or None

    @property
    def free(self) -> Document:
        """The resources that no job holds. It includes those that are down, but not excluded or removed ranks."""
        states = self._allocations.tables.nodes.states(self._present & self._inventory.usable)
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
        """The ranks that are down: by `mark_down`, or because the graph marks them or a vertex above them down."""
        return self._ranks_in(self._present & ~self._online())

    @property
    def jobs(self) -> Mapping[int, Job]:
        """The jobs by id, each with what it still holds. Later calls do not change the mapping that is returned."""
        return MappingProxyType(self._allocations.jobs)

    def state(self) -> State:
        """What `rspec.recover` would say of the pool's jobs: the queue of each, and their problems."""
        allocations = list(self._allocations)
        problems = [problem for allocation in allocations for problem in allocation.problems]
        state = state_of(self._inventory.site, [allocation.job for allocation in allocations], problems)
        free = self.free
        by_queue = {name: part.select(ranks=free.ranks) for name, part in (state.free_by_queue or {}).items()}
        return dataclasses.replace(state, free=free, free_by_queue=by_queue)

    def check(self, jobspec: Jobspec) -> None:
        """Raise `Unsatisfiable` if the job would not fit even with all resources free and up.

        `jobspec` is a mapping or JSON text. A malformed one raises `Error`.
        """
        request = self._inventory.in_known_queue(read_jobspec(jobspec))
        self._check_satisfiable(request, self._inventory.eligible(request))

    def allocate(
        self,
        job_id: Union[int, str],
        jobspec: Jobspec,
        now: Optional[float] = None,
        scheduling: Union[bool, Literal["shorthand"]] = True,
    ) -> Document:
        """Give a job resources, and return its R.

        `job_id` is a number, or an id as Flux prints it. `jobspec` is a mapping or JSON text. The job starts at `now`,
        which by default is the clock's time. `scheduling` is as in `Document.allocate`.

        Raises `Busy` if the job must wait, and `Unsatisfiable` if waiting cannot help. Raises `Error` if the jobspec
        is malformed, or if a job with this id already holds resources.
        """
        job_id = _checked_id(job_id)
        inventory, allocations = self._inventory, self._allocations
        if job_id in allocations.by_id:
            raise Error(f"job {job_id} already holds resources")
        request = inventory.in_known_queue(read_jobspec(jobspec))
        eligible = inventory.eligible(request)
        start = time.time() if now is None else _checked_time(now, "now", NO_LIMIT)
        expiration = self._expiration_of_job(start, request.duration)
        online = eligible & self._online()
        matcher = Matcher(inventory, allocations.tables, online, self._policy)
        match = matcher.match(request.shape)
        if match is None:
            self._check_satisfiable(request, eligible)
            raise busy(
                request,
                matcher.shortage(request.shape),
                nodes_down=node_count((eligible & self._present) ^ online),
                nodes_partly_down=node_count(online & inventory.partly_down),
            )
        terms = {"starttime": start, "expiration": expiration, "nslots": match.slots}
        R = document_of(inventory.job_parts(match.held, request, terms, scheduling))
        job = Job(
            id=job_id,
            R=R,
            queue=request.queue,
            source="R" if request.queue else None,
            placed=True,
            real_queue=inventory.real_queue(request.queue),
            priority=None,
            userid=None,
            t_submit=None,
        )
        allocations.add(job, match.held)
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
        job_id = _checked_id(job_id)
        if job_id not in self._allocations.by_id:
            raise Error(f"job {job_id} holds no resources")
        self._allocations.release(job_id, None if ranks is None else ranges_of(ranks))

    def mark_down(self, ranks: IdSetLike) -> None:
        """Place no jobs on these ranks until they are marked up. Jobs that are already there keep their resources."""
        self._up &= ~self._mask_of(ranks)

    def mark_up(self, ranks: IdSetLike) -> None:
        """Place jobs on these ranks again. A rack above them or a core in them that the graph marks down stays down."""
        self._up |= self._mask_of(ranks)

    def remove(self, ranks: IdSetLike) -> None:
        """Take ranks out for good, so that a job that needs them is unsatisfiable. Jobs there keep their resources."""
        self._present &= ~self._mask_of(ranks)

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
        return {
            **stored_arguments(self._inventory.site),
            "policy": self._policy,
            "expiration": self._expiration,
            "down": self._ranks_in(self._present & ~self._up),
            "removed": self._ranks_in(self._inventory.all_nodes & ~self._present),
            "jobs": [(allocation.job, allocation.problems) for allocation in self._allocations],
        }

    def __setstate__(self, stored: dict[str, Any]) -> None:
        Pool.__init__(self, stored["inventory"], stored["config"], stored["policy"])
        self._expiration = stored["expiration"]
        self._up = self._present & ~self._mask_of(stored["down"])
        self.remove(stored["removed"])
        for job, problems in stored["jobs"]:
            self._add_from_R(job, problems)

    def __contains__(self, job_id: object) -> bool:
        return (parse_job_id(job_id) if isinstance(job_id, str) else job_id) in self._allocations.by_id

    def __repr__(self) -> str:
        return f"<Pool with {counted(len(self._allocations.by_id), 'job')}, policy {self._policy!r}>"

    def _online(self) -> Mask:
        """The nodes that can take jobs."""
        return self._present & self._up & self._inventory.in_up_containers

    def _mask_of(self, ranks: IdSetLike) -> Mask:
        return self._inventory.bits.mask_of(ranges_of(ranks))

    def _ranks_in(self, nodes: Mask) -> IdSet:
        return idset_of(tuple(self._inventory.bits.ranges_in(nodes)))

    def _add_from_R(self, job: Job, problems: tuple[Problem, ...]) -> None:
        held = self._inventory.held_by(parsed_r(job.R)) if job.R else Selection()
        self._allocations.add(job, held, problems)

    def _check_satisfiable(self, request: JobRequest, eligible: Mask) -> None:
        matcher = Matcher(self._inventory, self._inventory.all_up, eligible & self._present, "first")
        if not matcher.fits(request.shape):
            raise unsatisfiable(request, matcher.shortage(request.shape), self._inventory.kinds)

    def _expiration_of_job(self, start: float, duration: float) -> float:
        latest = min(self._expiration or NO_LIMIT, NO_LIMIT)
        if start >= latest:
            raise Unsatisfiable(f"the inventory expired {start - latest:,.0f} s ago")
        if start + SHORTEST_DURATION > latest:
            raise Unsatisfiable("the inventory expires within a second")
        if duration == 0 or duration >= NO_LIMIT:
            return latest
        return min(start + max(duration, SHORTEST_DURATION), latest)


def _checked_id(job_id: int | str) -> int:
    number = parse_job_id(job_id) if isinstance(job_id, str) else job_id
    if not isinstance(number, int) or isinstance(number, bool) or int(number) not in JOB_IDS:
        raise Error(f"job_id must be a job id, as a number or as Flux prints it, not {describe(job_id)}")
    return int(number)


def _checked_time(seconds: float, name: str, limit: float) -> float:
    if isinstance(seconds, bool) or not isinstance(seconds, (int, float)) or not 0 <= seconds < limit:
        raise Error(f"{name} must be in seconds since 1970, not {describe(seconds)}")
    return seconds if type(seconds) is int else float(seconds)
