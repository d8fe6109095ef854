"""What a job script must ask for to get an R, with every name checked as safe to put in a directive."""

from __future__ import annotations

import math
import re
import time
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from .._document.document import Document, parsed_r
from .._findings.errors import Error
from .._findings.limits import check_listable
from .._findings.messages import describe, listed, quote, shorten
from .._ids import ranges, runs, spans
from .._ids.ranges import Ranges
from .._resources.children import Children, unite
from .._resources.resources import Resources
from .._resources.terms import NO_LIMIT
from ._fields import divide_up, is_number

_ATTRIBUTE_PUNCTUATION = ".-+@/:"
# Without one of these the job would be charged or ranked differently, so a name that cannot be written is an error.
_ESSENTIAL_ATTRIBUTES = ("account", "qos", "reservation")
# These say where R came from, or have a field of their own in Requirements.
_OTHER_ATTRIBUTES = {"name", "job", "queue", "core_ids", "gpu_ids", "down", "memory_per_core", "memory_per_node"}
_NOUNS = {
    "exclusive": "exclusive use of each",
    "gpu_type": "GPU type",
    "parallel_environment": "parallel environment",
    "other_requests": "other requests",
}


class HostShape(NamedTuple):
    """How many cores and GPUs to ask for on a host."""

    cores: int
    gpus: int


class WantedHost(NamedTuple):
    name: str
    cores: Ranges
    gpus: Ranges

    @property
    def shape(self) -> HostShape:
        return _shape(self.cores, self.gpus)


class Overrides(NamedTuple):
    """The arguments of `request` that take the place of R's values. 0 and None keep R's."""

    any_hosts: bool
    any_ids: bool
    memory_per_core: int
    seconds: int
    queue: str | None
    account: str | None


@dataclass
class Requirements:
    """What to ask for.

    A system removes from `exact_ids`, `nslots` and `attributes` whatever it puts in a directive. What remains
    becomes a warning, so that nothing is dropped in silence.
    """

    # In order of rank. Empty if any hosts will do.
    hosts: list[WantedHost]
    # The number of hosts of each shape.
    shapes: Counter[HostShape]
    # Has "core" if R's very cores are wanted and not only their number, and likewise "gpu".
    exact_ids: list[str]
    # Whether R's cores are Linux's CPU numbers.
    os_numbered: bool
    # Whether R was imported from the system that is asked, which then knows the names in it.
    from_same_system: bool
    queue: str
    # 0 if there is no time limit.
    seconds: int
    # In MiB. At most one of the two is above 0.
    memory_per_core: int
    memory_per_node: int
    nslots: int
    attributes: dict[str, str]
    notes: list[str] = field(default_factory=list)

    @property
    def walltime(self) -> str:
        """H:MM:SS, since a bare number is hours to one system, minutes to another and seconds to a third."""
        minutes, seconds = divmod(self.seconds, 60)
        hours, minutes = divmod(minutes, 60)
        return f"{hours}:{minutes:02}:{seconds:02}"

    @property
    def ncores(self) -> int:
        return _total_cores(self.shapes)

    def memory_of_a_core(self) -> int:
        """For systems that count memory only by the core: enough MiB for the host that has the fewest cores."""
        return self.memory_per_core or divide_up(self.memory_per_node, min(shape.cores for shape in self.shapes))

    def take_attribute(self, key: str, *, punctuation: str = _ATTRIBUTE_PUNCTUATION) -> str:
        """Remove and return an attribute. The result is empty if R lacks it, or if it is not safe in a directive."""
        if not _is_safe(self.attributes.get(key, ""), punctuation):
            return ""
        return self.attributes.pop(key)

    def take_tasks(self) -> dict[HostShape, int]:
        """The tasks on a host of each shape: R's slots if they divide evenly, and otherwise one for each core."""
        if tasks := tasks_by_shape(self.nslots, self.shapes):
            self.nslots = 0
            return tasks
        return {shape: shape.cores for shape in self.shapes}

    def notes_on_remainder(self, system: str) -> list[str]:
        """A note for each thing that no directive has taken."""
        notes = []
        if self.exact_ids:
            kinds = listed([kind.replace("gpu", "GPU") for kind in self.exact_ids])
            notes.append(f"{system} cannot be asked for {kinds} ids, only for their number")
        if self.nslots not in (0, self.ncores):
            notes.append(f"no directive asks for R's nslots ({self.nslots})")
        for key, value in self.attributes.items():
            notes.append(f"no directive asks {system} for the {shorten(_NOUNS.get(key, key))} {quote(value, 200)}")
        return notes


def requirements_of(R: Document, overrides: Overrides, system: str) -> Requirements:
    resources = parsed_r(R).resources
    if not R.ncores and not R.ngpus:
        raise Error("R has no cores or GPUs to ask for")
    notes = _notes_on_inexpressible(R, resources)
    hosts = [] if overrides.any_hosts else _wanted_hosts(resources, notes)
    if not all(cores for cores, _ in map(cores_and_gpus, spans.grouped(resources.children))):
        notes.append("a job needs a core on each host, so one is asked for where R has none")
    known_ids = [kind for kind in ("core", "gpu") if R.count(kind) and attribute(R, f"{kind}_ids") != "assumed"]
    queue = R.queue if overrides.queue is None else overrides.queue
    memory_per_core = overrides.memory_per_core or _mebibytes(R, "memory_per_core")
    return Requirements(
        hosts=hosts,
        shapes=shapes_of(resources) if overrides.any_hosts else Counter(host.shape for host in hosts),
        exact_ids=[] if overrides.any_hosts or overrides.any_ids else known_ids,
        os_numbered=attribute(R, "core_ids") == "os",
        from_same_system=scheduler_attributes(R).get("name") == system,
        queue=safe_name(queue, "the queue") if queue else "",
        seconds=_time_limit(R, overrides.seconds, notes),
        memory_per_core=memory_per_core,
        memory_per_node=0 if memory_per_core else _mebibytes(R, "memory_per_node"),
        nslots=R.nslots or 0,
        attributes=_wanted_attributes(R, overrides.account),
        notes=notes,
    )


def shapes_of(resources: Resources) -> Counter[HostShape]:
    shapes: Counter[HostShape] = Counter()
    for start, stop, children in resources.children:
        shapes[_shape(*cores_and_gpus(children))] += stop - start
    return shapes


def tasks_by_shape(nslots: int, shapes: Counter[HostShape]) -> dict[HostShape, int]:
    """The slots on a host of each shape, or nothing if they do not divide evenly.

    R does not say where its slots are. The first guess is that all slots have the same number of cores, and the
    second that all hosts have the same number of slots.
    """
    if not nslots or not shapes:
        return {}
    cores_per_slot, remainder = divmod(_total_cores(shapes), nslots)
    if not remainder and all(shape.cores % cores_per_slot == 0 for shape in shapes):
        return {shape: shape.cores // cores_per_slot for shape in shapes}
    slots_per_host, remainder = divmod(nslots, sum(shapes.values()))
    return {} if remainder else dict.fromkeys(shapes, slots_per_host)


def scheduler_attributes(R: Document) -> Mapping[str, Any]:
    attributes: Mapping[str, Any] = parsed_r(R).data.get("attributes", {}).get("system", {}).get("scheduler", {})
    return attributes


def attribute(R: Document, key: str) -> str:
    """One value of `attributes.system.scheduler`, or an empty string."""
    value = scheduler_attributes(R).get(key)
    if value is None:
        return ""
    if type(value) not in (str, int):
        raise Error(f"attributes.system.scheduler.{key} is {describe(value)}; it must be a string")
    return str(value)


def cores_and_gpus(children: Children) -> tuple[Ranges, Ranges]:
    by_kind = {kind: ids.ranges for kind, ids in children}
    return by_kind.get("core", ()), by_kind.get("gpu", ())


def safe_name(name: str, what: str, *, punctuation: str = ".-") -> str:
    """Refuse a name that some system would read as more than a name. The systems have no common way of quoting."""
    if not _is_safe(name, punctuation):
        rest = f", and after the first character also {' '.join(punctuation)}" if punctuation else ""
        raise Error(f"{what} {quote(name)} cannot go in a directive: it may have only letters, digits and _{rest}")
    return name


def _is_safe(name: str, punctuation: str) -> bool:
    return bool(re.fullmatch(rf"\w[\w{re.escape(punctuation)}]*", name, re.ASCII))


def _wanted_attributes(R: Document, account: str | None) -> dict[str, str]:
    wanted = {
        key: str(value) if type(value) in (str, int) else describe(value)
        for key, value in scheduler_attributes(R).items()
        if key not in _OTHER_ATTRIBUTES and value is not None
    }
    for key in _ESSENTIAL_ATTRIBUTES:
        name = account if key == "account" and account is not None else attribute(R, key)
        wanted[key] = safe_name(name, f"the {key}", punctuation=_ATTRIBUTE_PUNCTUATION) if name else ""
    return {key: value for key, value in wanted.items() if value}


def _mebibytes(R: Document, key: str) -> int:
    text = attribute(R, key) or "0"
    if not is_number(text):
        raise Error(f"attributes.system.scheduler.{key} is {quote(text)}; it must be a whole number of MiB")
    return int(text)


def _shape(cores: Ranges, gpus: Ranges) -> HostShape:
    """A job needs at least one core on each of its hosts."""
    return HostShape(max(1, ranges.size(cores)), ranges.size(gpus))


def _total_cores(shapes: Counter[HostShape]) -> int:
    return sum(shape.cores * hosts for shape, hosts in shapes.items())


def _wanted_hosts(resources: Resources, notes: list[str]) -> list[WantedHost]:
    nranks = ranges.size(resources.ranks)
    check_listable(nranks, "hosts")
    children_of_each_rank = (children for start, stop, children in resources.children for _ in range(start, stop))
    by_host: dict[str, Children] = {}
    for name, children in zip(runs.names(resources.runs()), children_of_each_rank):
        by_host[name] = unite(by_host[name], children) if name in by_host else children
    if len(by_host) < nranks:
        notes.append("some ranks share a host; each host is asked for once, with all that its ranks have")
    return [WantedHost(safe_name(name, "the host"), *cores_and_gpus(children)) for name, children in by_host.items()]


def _time_limit(R: Document, override: int, notes: list[str]) -> int:
    if R.starttime and R.starttime > time.time():
        notes.append("R's start time is not asked for: the job starts when it can")
    if override or not R.expiration:
        return override
    if R.expiration >= NO_LIMIT:
        notes.append("R has no time limit, so none is asked for, and the queue's default applies")
        return 0
    if not R.starttime:
        notes.append("R has an expiration but no start time, so no time limit is asked for")
        return 0
    # Flux's times are floats, and the rounding error in their difference must not add a second.
    return max(1, math.ceil(round(R.expiration - R.starttime, 3)))


def _notes_on_inexpressible(R: Document, resources: Resources) -> list[str]:
    things = [f"children of the kind {quote(kind)}" for kind in resources.kinds() if kind not in ("core", "gpu")]
    if resources.properties:
        things.append(f"properties ({listed([shorten(name) for name in resources.properties])})")
    if parsed_r(R).data.get("scheduling"):
        things.append("scheduling data")
    return [f"no directive asks for R's {thing}" for thing in things]
