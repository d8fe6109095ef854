"""What an R asks of a batch system, with every name in it safe to put in a directive."""

from __future__ import annotations

import math
import re
import time
from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

from .._document.document import Document, parts_of
from .._findings.errors import Error
from .._findings.limits import check_listable
from .._findings.messages import describe, listed, quote, shorten
from .._ids import ranges, runs, spans
from .._ids.ranges import Ranges
from .._resources.children import Children, unite
from .._resources.resources import Resources
from .._resources.terms import NO_LIMIT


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


@dataclass
class Demand:
    # In order of rank. Empty where any hosts will do.
    hosts: list[Host]
    # The number of hosts of each shape.
    shapes: Counter[Shape]
    # The kinds, of "core" and "gpu", whose very ids are wanted.
    pinned: list[str]
    queue: str
    # Of "account", "qos" and "reservation", those that R has.
    labels: dict[str, str]
    # 0 where R sets no limit.
    seconds: int
    # MiB for each core, or 0.
    memory: int
    notes: list[str] = field(default_factory=list)

    @property
    def walltime(self) -> str:
        """H:MM:SS, since a bare number is hours to one system, minutes to another and seconds to a third."""
        return f"{self.seconds // 3600}:{self.seconds // 60 % 60:02}:{self.seconds % 60:02}"

    def cannot_ask(self, system: str, *things: str) -> None:
        """Note each of "ids" and the labels that is wanted, and that the system has no directive for."""
        for thing in things:
            if thing == "ids" and self.pinned:
                kinds = listed([kind.replace("gpu", "GPU") for kind in self.pinned])
                self.notes.append(f"{system} cannot be asked for {kinds} ids, only for their number")
            elif thing in self.labels:
                self.notes.append(f"{system} cannot be asked for the {thing} {quote(self.labels[thing])}")


def demand_of(R: Document, *, any_hosts: bool, any_ids: bool, memory: int) -> Demand:
    resources = parts_of(R).resources
    if not R.ncores and not R.ngpus:
        raise Error("R has no cores or GPUs to ask for")
    notes = _left_out(R, resources)
    hosts = [] if any_hosts else _hosts(resources, notes)
    shapes = Counter(host.shape for host in hosts)
    if any_hosts:
        for start, stop, children in resources.children:
            shapes[_shape(*_cores_and_gpus(children))] += stop - start
    if not all(_cores_and_gpus(children)[0] for children in spans.grouped(resources.children)):
        notes.append("a job needs a core on each host, so one is asked for where R has none")
    pinned = [kind for kind in ("core", "gpu") if R.count(kind) and label(R, f"{kind}_ids") != "assumed"]
    labels = {key: label(R, key) for key in ("account", "qos", "reservation")}
    return Demand(
        hosts=hosts,
        shapes=shapes,
        pinned=[] if any_hosts or any_ids else pinned,
        queue=safe(R.queue, "the queue") if R.queue else "",
        labels={key: safe(value, f"the {key}", also=".-+@/:") for key, value in labels.items() if value},
        seconds=_seconds(R, notes),
        memory=memory,
        notes=notes,
    )


def label(R: Document, key: str) -> str:
    """One value of `attributes.system.scheduler`, or an empty string."""
    value = parts_of(R).data.get("attributes", {}).get("system", {}).get("scheduler", {}).get(key)
    if value is not None and type(value) not in (str, int):
        raise Error(f"attributes.system.scheduler.{key} is {describe(value)}; it must be a string")
    return "" if value is None else str(value)


def safe(name: str, what: str, *, also: str = ".-") -> str:
    """Refuse a name that some system would read as more than a name. They share no way of quoting."""
    if not re.fullmatch(rf"\w[\w{re.escape(also)}]*", name, re.ASCII):
        rest = f", and then also {' '.join(also)}" if also else ""
        raise Error(f"{what} {quote(name)} cannot go in a directive: it may have letters, digits and _{rest}")
    return name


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


def _seconds(R: Document, notes: list[str]) -> int:
    if R.starttime and R.starttime > time.time():
        notes.append("R's start time is not asked for: the job starts when it can")
    if not R.expiration:
        return 0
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
    if R.nslots:
        things.append(f"nslots ({R.nslots})")
    if parts_of(R).data.get("scheduling"):
        things.append("scheduling data")
    return [f"no directive asks for R's {thing}" for thing in things]
