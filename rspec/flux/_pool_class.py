"""`rspec.Pool` behind the interface that Flux's Python schedulers expect of a pool."""

from __future__ import annotations

import copy
import syslog
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cached_property, partial
from typing import Any, ClassVar, Literal, Optional, Union, get_args

from .._document.building import document_for
from .._document.document import Document, parsed_r
from .._document.io import to_document
from .._findings.errors import Error, InvalidDocument
from .._findings.messages import quote
from .._ids.idset import IdSet
from .._json.values import Json
from .._pool.errors import Busy, Unsatisfiable
from .._pool.jobspec import read_jobspec
from .._pool.order import PlacementPolicy
from .._pool.pool import Pool
from .._resources.terms import NO_LIMIT
from .._versions import Feature
from .._writers.table import writer_for
from ._job_r import NewR, essentials, without_inventory_graph

# The class must exist without Flux too, for `from rspec.flux import *` and for `help`.
try:
    from flux.job import JobID  # type: ignore[import-not-found]
    from flux.resource import InfeasibleRequest, InsufficientResources, ResourceSet  # type: ignore[import-not-found]
    from flux.resource.ResourcePool import ResourcePool  # type: ignore[import-not-found]
    from flux.resource.Rv1Pool import ResourceRequest  # type: ignore[import-not-found]
except ImportError as error:
    _import_failure: str | None = str(error)
    ResourcePool = object
else:
    _import_failure = None


_ANY_JOB = {"resources": [{"type": "slot", "count": 1, "with": [{"type": "core", "count": 1}]}]}
# The text of each value that an option can have in `pool-class=`. `together` takes any.
_OPTION_VALUES: dict[str, dict[str, Any]] = {
    "policy": {policy: policy for policy in get_args(PlacementPolicy)},
    "scheduling": {"true": True, "false": False, "shorthand": "shorthand"},
}


class _Request:
    """A job's request. Flux's own class refuses many jobspecs, so it reads one only if a scheduler wants its counts."""

    def __init__(self, jobspec: Json) -> None:
        self.jobspec = jobspec
        try:
            self.duration = float(read_jobspec(jobspec).duration)
        except Error:
            if isinstance(jobspec, dict) and "system" not in (jobspec.get("attributes") or ()):
                # flux-core's tests expect its own words for this fault.
                ResourceRequest.from_jobspec(jobspec)
            raise

    @cached_property
    def _as_flux_reads_it(self) -> Any:
        return ResourceRequest.from_jobspec(self.jobspec)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(self._as_flux_reads_it, name)


class FluxPool(ResourcePool):  # type: ignore[misc]
    """`rspec.Pool` as a `ResourcePool`, for the `pool_class` of a scheduler that is written in Python.

    To try it with Flux's own scheduler, run `flux module reload sched-simple pool-class=rspec.flux`. The options are
    `policy`, as for `Pool`; `scheduling`, as for `Pool.allocate`; and `together`, a type such as "rack". A job that
    one of those could hold then waits for one, and a larger job goes anywhere. Flux's own schedulers take options as
    `pool-class=rspec.flux:together=rack,policy=pack`. The methods are those that Flux calls.

    It needs no configuration: Flux leaves excluded ranks out of the inventory, and puts a queue's `requires`
    in the constraints of its jobs. Making one raises `rspec.Error` without the Python bindings of flux-core 0.85
    or later.
    """

    name = "rspec"
    version = 1
    generation = 0
    known_options = frozenset({"policy", "scheduling", "together"})
    # The options that were given in `pool-class=`.
    _preset: ClassVar[Json] = {}

    def __init__(
        self,
        R: Mapping[str, Any],
        log: Optional[Callable[[int, str], None]] = None,
        policy: PlacementPolicy = "spread",
        scheduling: Union[bool, Literal["shorthand"]] = True,
        together: Optional[str] = None,
        **_: Any,
    ) -> None:
        if _import_failure:
            needed = f"Flux's Python bindings, from {Feature.POOL_CLASS.or_later}"
            raise Error(f"pool_class needs {needed}; run it with that `flux python`: {_import_failure}")
        # On reload Flux also makes one of these from each running job's R, so nothing is read before it is needed.
        self._given = R
        self._inventory: Document | None = None
        self._log = log
        self._policy = self._preset.get("policy", policy)
        self._scheduling = self._preset.get("scheduling", scheduling)
        self._together = self._preset.get("together", together)
        # Scheduling data that rspec cannot cut, and that each job gets as it is.
        self._carried: Json = {}
        self._removed = IdSet()
        # As Flux set them. In a forecast, one may lie before the job's start, which the pool would refuse.
        self._end_times: dict[int, float] = {}

    @property
    def impl(self) -> FluxPool:
        return self

    @property
    def inventory(self) -> Document:
        """The instance's R, as the scheduler acquired it."""
        if self._inventory is None:
            self._inventory = self._read_inventory(self._given)
            # Nothing else needs the JSON again, and a large graph takes far more room in that form.
            self._given = {}
        return self._inventory

    def _read_inventory(self, given: Mapping[str, Any]) -> Document:
        scheduling = given.get("scheduling")
        lacks_graph = (
            isinstance(scheduling, dict) and writer_for(scheduling).can_hold_graph and "graph" not in scheduling
        )
        if not lacks_graph:
            try:
                return to_document(given)
            except InvalidDocument as error:
                self._report(syslog.LOG_ERR, f"only R_lite, nodelist and properties are used, because of: {error}")
        self._carried = {} if scheduling is None else {"scheduling": scheduling}
        return essentials(given).replace(expiration=given["execution"].get("expiration"))

    @cached_property
    def pool(self) -> Pool:
        """The `rspec.Pool` that does the work. Read it freely, but change it only through this class."""
        pool = Pool(self.inventory, policy=self._policy)
        if self._together and not pool.fits(_ANY_JOB, together=self._together):
            self._report(syslog.LOG_WARNING, f"together is {quote(self._together)}, but no such vertex can take a job")
        return pool

    @property
    def expiration(self) -> float:
        return self.pool.expiration or 0.0

    @expiration.setter
    def expiration(self, seconds: float) -> None:
        self.pool.expiration = seconds
        self.generation += 1

    def mark_up(self, ids: Optional[str] = None, *, path: Optional[str] = None) -> None:
        """Flux gives ranks. A module may give the `path` of a vertex instead, such as a rabbit's SSD."""
        self.pool.mark_up(self.inventory.ranks if ids == "all" else ids, path=path)
        self.generation += 1

    def mark_down(self, ids: Optional[str] = None, *, path: Optional[str] = None) -> None:
        self.pool.mark_down(self.inventory.ranks if ids == "all" else ids, path=path)
        self.generation += 1

    def remove_ranks(self, ranks: Any) -> None:
        """For an inventory, the ranks that the instance has lost. For a job's R, those that it has released."""
        self._removed |= str(ranks)
        if "pool" in vars(self):
            self.pool.remove(self._removed)
        self.generation += 1

    def parse_resource_request(self, jobspec: Json) -> Any:
        """The job's `jobspec` and `duration`. Other attributes, such as `nnodes`, are those of Flux's own reading."""
        return _Request(jobspec)

    def placement(self, request: Any) -> dict[str, Any]:
        """The arguments that `alloc` gives the pool for this job, to pass to `fits` and `earliest_start` too."""
        if not self._together:
            return {}
        try:
            self.pool.check(request.jobspec, together=self._together)
        except Unsatisfiable:
            return {}
        return {"together": self._together}

    def check_feasibility(self, request: Any) -> None:
        try:
            self.pool.check(request.jobspec)
        except Error as error:
            raise _infeasible(error) from None

    def alloc(self, jobid: int, request: Any, **placement: Any) -> NewR:
        """`placement` takes `now`, `within`, `order` and `together`, as `Pool.allocate` does."""
        try:
            if "together" not in placement:
                placement.update(self.placement(request))
            R = self.pool.allocate(jobid, request.jobspec, scheduling=self._scheduling, **placement)
        except Busy as error:
            raise InsufficientResources(str(error)) from None
        except Error as error:
            raise _infeasible(error) from None
        self._note_end(jobid, R.expiration)
        allocation = NewR(R, self.expiration or NO_LIMIT, self._carried, partial(self.update_expiration, jobid))
        self._report(syslog.LOG_DEBUG, f"alloc: {JobID(jobid).f58}: {allocation.dumps()}")
        return allocation

    def register_alloc(self, jobid: int, R: FluxPool) -> None:
        """Take back a running job. Flux would kill it if this raised."""
        job = self.pool.adopt({"id": jobid, "R": R._as_job()})
        self._note_end(jobid, job.R.expiration if job.R else None)
        held = parsed_r(job.R).resources.short_text() if job.R else "its R is unreadable"
        self._report(syslog.LOG_INFO, f"hello: {JobID(jobid).f58}: {held}")

    def free(self, jobid: int, R: Any = None, final: bool = False) -> None:
        if jobid not in self.pool:
            return
        ranks = None if final or R is None else essentials(R.to_dict()).ranks
        self.pool.release(jobid, ranks)
        if jobid not in self.pool:
            self._end_times.pop(jobid, None)
        self.generation += 1
        if R is not None:
            note = " (final)" if final else ""
            self._report(syslog.LOG_DEBUG, f"free: {JobID(jobid).f58}: {R.dumps()}{note}")

    def update_expiration(self, jobid: int, expiration: float) -> None:
        """After `flux update`. Of Flux's own schedulers, only sched-backfill calls this then."""
        if jobid in self.pool:
            self._note_end(jobid, expiration)
            with suppress(Error):
                self.pool.set_expiration(jobid, expiration)

    def _note_end(self, jobid: int, expiration: float | None) -> None:
        self._end_times[jobid] = expiration if expiration and expiration < NO_LIMIT else 0.0
        self.generation += 1

    def job_end_times(self) -> list[tuple[int, float]]:
        """When each job expires. 0 stands for no limit."""
        return [(jobid, seconds) for jobid, seconds in self._end_times.items() if jobid in self.pool]

    def copy(self) -> FluxPool:
        """For a forecast, whose jobs need no graph and no lines in the log."""
        pool = self.pool.copy()
        made = copy.copy(self)
        made.pool, made._end_times, made._log, made._scheduling = pool, self._end_times.copy(), None, False
        return made

    def to_resource_set(self) -> Any:
        return ResourceSet(self._present().to_dict())

    def copy_allocated(self) -> Any:
        return ResourceSet((self._present() - self.pool.free).to_dict())

    def copy_down(self) -> Any:
        return ResourceSet(self._present().select(ranks=self.pool.down).to_dict())

    def dumps(self) -> str:
        return parsed_r(essentials(self.to_dict())).resources.short_text()

    def to_dict(self) -> Json:
        if self._inventory is not None:
            return self._present().to_dict()
        R = self._as_job()
        return R.to_dict() if isinstance(R, Document) else dict(R)

    def _present(self) -> Document:
        bare = document_for(parsed_r(self.inventory).resources)
        return bare.release(self._removed).replace(expiration=self.pool.expiration)

    def _as_job(self) -> Document | Mapping[str, Any]:
        """What a job still holds. Where rspec finds fault with the rest of its R, its cores still count."""
        for read in (lambda R: to_document(without_inventory_graph(R)), essentials):
            try:
                R = read(self._given)
            except InvalidDocument as error:
                self._report(syslog.LOG_WARNING, f"a running job's R has a fault: {error}")
            else:
                return R.release(self._removed) if self._removed else R
        return self._given

    def _report(self, level: int, message: str) -> None:
        if self._log:
            self._log(level, message)


def with_options(text: str) -> type[FluxPool]:
    """The class that `pool-class=rspec.flux:TEXT` names. Flux's own schedulers take options in no other way."""
    preset: Json = {}
    for option in text.split(","):
        name, _, value = option.partition("=")
        if name == "together" and value:
            preset[name] = value
        elif value in _OPTION_VALUES.get(name, ()):
            preset[name] = _OPTION_VALUES[name][value]
        else:
            forms = ", ".join(f"{each}={'|'.join(values)}" for each, values in _OPTION_VALUES.items())
            raise Error(f"pool-class has the option {quote(option)}; it takes {forms} and together=TYPE")
    return type(FluxPool.__name__, (FluxPool,), {"_preset": preset})


def _infeasible(error: Error) -> Exception:
    failure: Exception = InfeasibleRequest(f"unsatisfiable request: {error}")
    return failure


pool_class = FluxPool
