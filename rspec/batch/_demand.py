"""What an R asks of a batch system, with every name in it safe to put in a directive."""

from __future__ import annotations

import math
import re
import time
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from .._document.document import Document, parts_of
from .._findings.errors import Error
from .._findings.limits import check_listable
from .._findings.messages import describe, listed, quote, shorten
from .._ids import ranges, runs, spans
from .._ids.ranges import Ranges
from .._resources.children import Children, unite
from .._resources.resources import Resources
from .._resources.terms import NO_LIMIT
from ._fields import is_number

_ALSO_IN_LABELS = ".-+@/:"
# A request without one of these would run on other terms, so a name that cannot be written is an error.
_BINDING_LABELS = ("account", "qos", "reservation")
# These tell where R came from, or are read in other ways.
_NOT_WISHES = {"name", "job", "queue", "core_ids", "gpu_ids", "down", "memory_per_core", "memory_per_node"}
_NOUNS = {"gpu_type": "GPU type", "parallel_environment": "parallel environment", "other_requests": "other requests"}


class Host(NamedTuple):
    name: str
    cores: Ranges
    gpus: Ranges

    @property
    def shape(self) -> Shape:
        return _shape(self.cores, self.gpus)


class Shape(NamedTuple):
    """How many cores and GPUs a host is asked for."""

    cores: int
    gpus: int


class Wishes(NamedTuple):
    """What the caller wants otherwise than R has it. 0 and None leave it to R."""

    any_hosts: bool
    any_ids: bool
    memory: int
    seconds: int
    queue: str | None
    account: str | None


@dataclass
class Demand:
    # In order of rank. Empty where any hosts will do.
    hosts: list[Host]
    # The number of hosts of each shape.
    shapes: Counter[Shape]
    # The kinds, of "core" and "gpu", whose very ids are wanted.
    pinned: list[str]
    # Whether R's cores are Linux's CPU numbers.
    os_numbered: bool
    # Whether R was imported from the system that is asked, which then knows the names in it.
    is_native: bool
    queue: str
    # 0 where R sets no limit.
    seconds: int
    # In MiB. One of them at most is above 0.
    memory_per_core: int
    memory_per_node: int
    # What has not been put in a directive yet: R's nslots, and its attributes.
    nslots: int
    labels: dict[str, str]
    notes: list[str] = field(default_factory=list)

    @property
    def walltime(self) -> str:
        """H:MM:SS, since a bare number is hours to one system, minutes to another and seconds to a third."""
        return f"{self.seconds // 3600}:{self.seconds // 60 % 60:02}:{self.seconds % 60:02}"

    @property
    def ncores(self) -> int:
        return sum(shape.cores * count for shape, count in self.shapes.items())

    def memory_of_a_core(self) -> int:
        """For the systems that count memory by the core: enough for the host that has the fewest."""
        return self.memory_per_core or -(-self.memory_per_node // min(shape.cores for shape in self.shapes))

    def take(self, key: str, *, also: str = _ALSO_IN_LABELS) -> str:
        """An attribute for a directive, or nothing if R lacks it or it cannot be written."""
        return self.labels.pop(key) if _is_safe(self.labels.get(key, ""), also) else ""

    def take_tasks(self) -> dict[Shape, int]:
        """The tasks on a host of each shape: R's slots where they can be shared out, else one for each core."""
        tasks = tasks_by_shape(self.nslots, self.shapes)
        if tasks:
            self.nslots = 0
        return tasks or {shape: shape.cores for shape in self.shapes}

    def unsaid(self, system: str) -> list[str]:
        """A note for all that no directive has taken."""
        notes = []
        if self.pinned:
            kinds = listed([kind.replace("gpu", "GPU") for kind in self.pinned])
            notes.append(f"{system} cannot be asked for {kinds} ids, only for their number")
        if self.nslots not in (0, self.ncores):
            notes.append(f"no directive asks for R's nslots ({self.nslots})")
        return notes + [
            f"{system} is not asked for the {shorten(_NOUNS.get(key, key))} {quote(value, 200)}"
            for key, value in self.labels.items()
        ]


def demand_of(R: Document, wishes: Wishes, system: str) -> Demand:
    resources = parts_of(R).resources
    if not R.ncores and not R.ngpus:
        raise Error("R has no cores or GPUs to ask for")
    notes = _left_out(R, resources)
    hosts = [] if wishes.any_hosts else _hosts(resources, notes)
    if not all(_cores_and_gpus(children)[0] for children in spans.grouped(resources.children)):
        notes.append("a job needs a core on each host, so one is asked for where R has none")
    pinned = [kind for kind in ("core", "gpu") if R.count(kind) and label(R, f"{kind}_ids") != "assumed"]
    queue = R.queue if wishes.queue is None else wishes.queue
    per_core = wishes.memory or _mebibytes(R, "memory_per_core")
    return Demand(
        hosts=hosts,
        shapes=shapes_of(resources) if wishes.any_hosts else Counter(host.shape for host in hosts),
        pinned=[] if wishes.any_hosts or wishes.any_ids else pinned,
        os_numbered=label(R, "core_ids") == "os",
        is_native=_attributes(R).get("name") == system,
        queue=safe(queue, "the queue") if queue else "",
        seconds=_seconds(R, wishes.seconds, notes),
        memory_per_core=per_core,
        memory_per_node=0 if per_core else _mebibytes(R, "memory_per_node"),
        nslots=R.nslots or 0,
        labels=_labels(R, wishes.account),
        notes=notes,
    )


def shapes_of(resources: Resources) -> Counter[Shape]:
    shapes: Counter[Shape] = Counter()
    for start, stop, children in resources.children:
        shapes[_shape(*_cores_and_gpus(children))] += stop - start
    return shapes


def tasks_by_shape(nslots: int, shapes: Counter[Shape]) -> dict[Shape, int]:
    """R does not say where its slots are. Either all have as many cores, or all hosts have as many slots."""
    if not nslots or not shapes:
        return {}
    size, spare = divmod(sum(shape.cores * count for shape, count in shapes.items()), nslots)
    if not spare and all(shape.cores % size == 0 for shape in shapes):
        return {shape: shape.cores // size for shape in shapes}
    each, spare = divmod(nslots, sum(shapes.values()))
    return {} if spare else dict.fromkeys(shapes, each)


def label(R: Document, key: str) -> str:
    """One value of `attributes.system.scheduler`, or an empty string."""
    value = _attributes(R).get(key)
    if value is not None and type(value) not in (str, int):
        raise Error(f"attributes.system.scheduler.{key} is {describe(value)}; it must be a string")
    return "" if value is None else str(value)


def has_label(R: Document, key: str) -> bool:
    return key in _attributes(R)


def safe(name: str, what: str, *, also: str = ".-") -> str:
    """Refuse a name that some system would read as more than a name. They share no way of quoting."""
    if not _is_safe(name, also):
        rest = f", and then also {' '.join(also)}" if also else ""
        raise Error(f"{what} {quote(name)} cannot go in a directive: it may have letters, digits and _{rest}")
    return name


def _is_safe(name: str, also: str) -> bool:
    return bool(re.fullmatch(rf"\w[\w{re.escape(also)}]*", name, re.ASCII))


def _attributes(R: Document) -> Mapping[str, Any]:
    attributes: Mapping[str, Any] = parts_of(R).data.get("attributes", {}).get("system", {}).get("scheduler", {})
    return attributes


def _labels(R: Document, account: str | None) -> dict[str, str]:
    labels = {
        key: str(value) if type(value) in (str, int) else describe(value)
        for key, value in _attributes(R).items()
        if key not in _NOT_WISHES and value is not None
    }
    for key in _BINDING_LABELS:
        name = account if key == "account" and account is not None else label(R, key)
        labels[key] = name and safe(name, f"the {key}", also=_ALSO_IN_LABELS)
    return {key: value for key, value in labels.items() if value}


def _mebibytes(R: Document, key: str) -> int:
    text = label(R, key) or "0"
    if not is_number(text):
        raise Error(f"attributes.system.scheduler.{key} is {quote(text)}; it must be a whole number of MiB")
    return int(text)


def _cores_and_gpus(children: Children) -> tuple[Ranges, Ranges]:
    held = {kind: ids.ranges for kind, ids in children}
    return held.get("core", ()), held.get("gpu", ())


def _shape(cores: Ranges, gpus: Ranges) -> Shape:
    return Shape(ranges.size(cores) or 1, ranges.size(gpus))


def _hosts(resources: Resources, notes: list[str]) -> list[Host]:
    total = ranges.size(resources.ranks)
    check_listable(total, "hosts")
    each_rank = (children for start, stop, children in resources.children for _ in range(start, stop))
    held: dict[str, Children] = {}
    for name, children in zip(runs.names(resources.runs()), each_rank):
        held[name] = unite(held[name], children) if name in held else children
    if len(held) < total:
        notes.append("some ranks share a host; each host is asked for once, with all that its ranks have")
    return [Host(safe(name, "the host"), *_cores_and_gpus(children)) for name, children in held.items()]


def _seconds(R: Document, wished: int, notes: list[str]) -> int:
    if R.starttime and R.starttime > time.time():
        notes.append("R's start time is not asked for: the job starts when it can")
    if wished or not R.expiration:
        return wished
    if R.expiration >= NO_LIMIT:
        notes.append("R has no time limit, so none is asked for, and the queue's default applies")
        return 0
    if not R.starttime:
        notes.append("R has an expiration but no start time, so no time limit is asked for")
        return 0
    # Flux's times have fractions, and their difference is then a hair off.
    return max(1, math.ceil(round(R.expiration - R.starttime, 3)))


def _left_out(R: Document, resources: Resources) -> list[str]:
    things = [f"children of the kind {quote(kind)}" for kind in resources.kinds() if kind not in ("core", "gpu")]
    if resources.properties:
        things.append(f"properties ({listed([shorten(name) for name in resources.properties])})")
    if parts_of(R).data.get("scheduling"):
        things.append("scheduling data")
    return [f"no directive asks for R's {thing}" for thing in things]
