"""Pool: the one mutable thing in rspec."""

from __future__ import annotations

import dataclasses
import math
import time
from collections.abc import Mapping
from types import MappingProxyType
from typing import Any, Literal, NamedTuple, Optional, Union, get_args

from .._document.building import document_for
from .._document.document import Document, document_of, parts_of
from .._document.io import to_document
from .._document.scheduling import Scheduling
from .._findings.errors import Error
from .._findings.messages import counted, describe
from .._ids import ranges, spans
from .._ids.idset import IdSet, IdSetLike, idset_of, ranges_of
from .._os.files import FilePath
from .._public import public
from .._recovery.instance import Instance
from .._recovery.jobid import JOB_IDS, parse_job_id
from .._recovery.results import Job, Problem, State
from .._resources.resources import Resources
from .._resources.terms import NO_LIMIT
from .errors import Busy, Unsatisfiable
from .gauges import Mask, size
from .jobspec import Jobspec, Request, read_jobspec
from .machine import Machine
from .placing import Placer, Policy
from .pools import Held
from .shortage import shortage

# Fluxion counts in whole seconds, and on reload kills a job that has none.
SHORTEST = 1


class _Holding(NamedTuple):
    # Counts up in the order in which jobs came.
    serial: int
    job: Job
    held: Held
    problems: tuple[Problem, ...]


@public
class Pool:
    """What a scheduler keeps between calls: jobspec in, R out. A call that raises changes nothing.

    `config` is Flux's configuration, for its queues and `resource.exclude`. `policy` picks the lowest ranks
    ("first"), the fullest nodes that fit ("pack") or the emptiest ("spread"). All ranks start up.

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
        inventory: Union[Document, Scheduling, Mapping[str, Any], str, bytes],
        config: Union[FilePath, Mapping[str, Any], None] = None,
        policy: Policy = "first",
    ) -> None:
        if policy not in get_args(Policy):
            raise Error(f'policy must be "first", "pack" or "spread", not {describe(policy)}')
        inventory = to_document(inventory)
        self._policy = policy
        self._expiration = inventory.expiration
        self._machine = machine = Machine(parts_of(inventory), Instance(inventory, config))
        self._nodes, self._stores = machine.nodes.copy(), machine.stores.copy()
        self._present: Mask = machine.all_nodes
        self._up: Mask = self._present
        # An id has several holdings only if several records had it.
        self._holdings: dict[int | None, tuple[_Holding, ...]] = {}
        self._serial = 0
        self._jobs: dict[int, Job] | None = None

    @property
    def policy(self) -> Policy:
        return self._policy

    @property
    def expiration(self) -> Optional[float]:
        """When the inventory expires, or None. Set it when the instance's time limit changes."""
        return self._expiration

    @expiration.setter
    def expiration(self, seconds: Optional[float]) -> None:
        self._expiration = None if seconds is None else _checked_time(seconds, "expiration", math.inf) or None

    @property
    def free(self) -> Document:
        """What no job holds, on down ranks too, but not on excluded or removed ones."""
        stocks = self._nodes.stocks(self._present & self._machine.usable)
        listed = ((start, stop, stock.layout.in_r_lite(stock.free)) for start, stop, stock in stocks)
        children = spans.joined(span for span in listed if span[2])
        nodes = self._machine.inventory.resources.select(spans.covered(children))
        return document_for(Resources(nodes.ranks, children, nodes.hosts, nodes.properties))

    @property
    def allocated(self) -> Document:
        """What the jobs hold, inside the inventory or not."""
        return self.state().allocated

    @property
    def down(self) -> IdSet:
        return self._ranks_in(self._present ^ self._up)

    @property
    def jobs(self) -> Mapping[int, Job]:
        """The jobs by id, as they are now: later calls do not change this mapping."""
        if self._jobs is None:
            self._jobs = {job_id: held[0].job for job_id, held in self._holdings.items() if job_id is not None}
        return MappingProxyType(self._jobs)

    def state(self) -> State:
        """Each job in its queue, with the problems of adopted jobs that are still here."""
        holdings = self._holdings_in_order()
        problems = [problem for holding in holdings for problem in holding.problems]
        state = self._machine.instance.state([holding.job for holding in holdings], problems)
        free = self.free
        by_queue = {name: part.select(ranks=free.ranks) for name, part in (state.free_by_queue or {}).items()}
        return dataclasses.replace(state, free=free, free_by_queue=by_queue)

    def check(self, jobspec: Jobspec) -> None:
        """Raise Unsatisfiable if the job would not fit even with every node free and up."""
        request = self._machine.admitted(read_jobspec(jobspec))
        self._check(request, self._machine.eligible(request))

    def allocate(
        self,
        job_id: Union[int, str],
        jobspec: Jobspec,
        now: Optional[float] = None,
        scheduling: Union[bool, Literal["shorthand"]] = True,
    ) -> Document:
        """Give a job resources from `now` on, and return its R. Raises Busy or Unsatisfiable if there are none.

        `jobspec` is a mapping or JSON text. `scheduling` is as in `Document.allocate`.
        """
        job_id = _checked_id(job_id)
        if job_id in self._holdings:
            raise Error(f"job {job_id} already holds resources")
        machine = self._machine
        request = machine.admitted(read_jobspec(jobspec))
        eligible = machine.eligible(request)
        start = time.time() if now is None else _checked_time(now, "now", NO_LIMIT)
        expiration = self._end(start, request.duration)
        placer = Placer(machine, self._nodes, self._stores, eligible & self._up, self._policy)
        grant = placer.grant(request.shape)
        if grant is None:
            self._check(request, eligible)
            down = size(eligible & self._present & ~self._up)
            raise Busy(shortage(placer, machine, request, now=True, down=down))
        terms = {"starttime": start, "expiration": expiration, "nslots": grant.slots}
        R = document_of(machine.written(grant.held, request, terms, scheduling))
        queue = request.queue
        job = Job(job_id, R, queue, "R" if queue else None, True, machine.real_queue(queue), None, None, None)
        self._hold(job, grant.held)
        return R

    def adopt(self, record: Mapping[str, Any]) -> Job:
        """Take back a job met on reload, as `Recovery.add` does. Its faults never raise; `state()` lists them.

        It holds its resources whether or not it is placed. What two jobs hold is free when both have gone.
        """
        job, problems, _ = self._machine.instance.read(record, self._holdings)
        self._hold_as_written(job, tuple(problems))
        return job

    def release(self, job_id: Union[int, str], ranks: Optional[IdSetLike] = None) -> None:
        """Free all that a job holds, or these ranks of it. The job is gone with its last rank."""
        job_id = _checked_id(job_id)
        if job_id not in self._holdings:
            raise Error(f"job {job_id} holds no resources")
        released = None if ranks is None else ranges_of(ranks)
        kept = []
        for holding in self._holdings[job_id]:
            nodes, stores = holding.held
            if released is None or not (left := ranges.difference(spans.covered(nodes), released)):
                self._nodes.give_back(nodes)
                self._stores.give_back(stores)
                continue
            assert holding.job.R
            job = dataclasses.replace(holding.job, R=holding.job.R.release(idset_of(released)))
            kept.append(holding._replace(job=job, held=Held(spans.clip(nodes, left), stores)))
            self._nodes.give_back(spans.clip(nodes, released))
        if kept:
            self._holdings[job_id] = tuple(kept)
        else:
            del self._holdings[job_id]
        self._jobs = None

    def mark_down(self, ranks: IdSetLike) -> None:
        """Place no more jobs on these ranks for now. Those that are there run on."""
        self._up &= ~self._mask(ranks)

    def mark_up(self, ranks: IdSetLike) -> None:
        self._up |= self._mask(ranks) & self._present

    def remove(self, ranks: IdSetLike) -> None:
        """Take ranks out for good, so that a job that needs them is unsatisfiable. Jobs on them run on."""
        self._present &= ~self._mask(ranks)
        self._up &= self._present

    def copy(self) -> Pool:
        """An independent pool in the same state, for trying things out."""
        made = object.__new__(type(self))
        vars(made).update(vars(self))
        made._nodes, made._stores, made._holdings = self._nodes.copy(), self._stores.copy(), self._holdings.copy()
        return made

    __copy__ = copy

    def __deepcopy__(self, _: object) -> Pool:
        return self.copy()

    def __getstate__(self) -> dict[str, Any]:
        return {
            **self._machine.instance.arguments(),
            "policy": self._policy,
            "expiration": self._expiration,
            "down": self.down,
            "removed": self._ranks_in(self._machine.all_nodes ^ self._present),
            "jobs": [(holding.job, holding.problems) for holding in self._holdings_in_order()],
        }

    def __setstate__(self, stored: dict[str, Any]) -> None:
        Pool.__init__(self, stored["inventory"], stored["config"], stored["policy"])
        self._expiration = stored["expiration"]
        self.mark_down(stored["down"])
        self.remove(stored["removed"])
        for job, problems in stored["jobs"]:
            self._hold_as_written(job, problems)

    def __contains__(self, job_id: object) -> bool:
        return (parse_job_id(job_id) if isinstance(job_id, str) else job_id) in self._holdings

    def __repr__(self) -> str:
        return f"<Pool with {counted(len(self._holdings), 'job')}, policy {self._policy!r}>"

    def _mask(self, ranks: IdSetLike) -> Mask:
        return self._nodes.bits.of(ranges_of(ranks))

    def _ranks_in(self, nodes: Mask) -> IdSet:
        return idset_of(tuple(self._nodes.bits.ranges_in(nodes)))

    def _holdings_in_order(self) -> list[_Holding]:
        return sorted(holding for held in self._holdings.values() for holding in held)

    def _hold_as_written(self, job: Job, problems: tuple[Problem, ...]) -> None:
        self._hold(job, self._machine.held_by(parts_of(job.R)) if job.R else Held(()), problems)

    def _hold(self, job: Job, held: Held, problems: tuple[Problem, ...] = ()) -> None:
        self._nodes.take(held.nodes)
        self._stores.take(held.stores)
        self._serial += 1
        self._holdings[job.id] = (*self._holdings.get(job.id, ()), _Holding(self._serial, job, held, problems))
        self._jobs = None

    def _check(self, request: Request, eligible: Mask) -> None:
        machine = self._machine
        placer = Placer(machine, machine.nodes, machine.stores, eligible & self._present, "first")
        if not placer.fits(request.shape):
            raise Unsatisfiable(shortage(placer, machine, request, now=False))

    def _end(self, start: float, duration: float) -> float:
        latest = min(self._expiration or NO_LIMIT, NO_LIMIT)
        if start + SHORTEST > latest:
            when = f"expired {start - latest:,.0f} s ago" if start >= latest else "expires within a second"
            raise Unsatisfiable(f"the inventory {when}")
        return min(start + max(duration, SHORTEST), latest) if 0 < duration < NO_LIMIT else latest


def _checked_id(job_id: int | str) -> int:
    number = parse_job_id(job_id) if isinstance(job_id, str) else job_id
    if not isinstance(number, int) or isinstance(number, bool) or int(number) not in JOB_IDS:
        raise Error(f"job_id must be a job id, as a number or as Flux prints it, not {describe(job_id)}")
    return int(number)


def _checked_time(seconds: float, name: str, limit: float) -> float:
    if isinstance(seconds, bool) or not isinstance(seconds, (int, float)) or not 0 <= seconds < limit:
        raise Error(f"{name} must be in seconds since 1970, not {describe(seconds)}")
    return seconds if type(seconds) is int else float(seconds)
