"""What a batch system says of a job, and the R that says the same."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Union

from .._document.building import document_for
from .._document.document import Document
from .._findings.errors import Error
from .._findings.messages import listed, quote
from .._ids import ranges, runs, spans
from .._ids.abridging import abridged
from .._ids.hostlist import Hostlist, runs_of
from .._ids.ranges import Ranges
from .._resources import placement
from .._resources.children import children_of
from .._resources.resources import Resources
from .._resources.terms import NO_LIMIT

# The ids, or a count where the system gives no more.
Amount = Union[Ranges, int]


class Share(NamedTuple):
    """What a job has on a host. Several shares of one host add up."""

    host: str
    cores: Amount = ()
    gpus: Amount = ()
    # In MiB.
    memory: int = 0
    # Whether `cores` has Linux's CPU numbers, where R means hwloc's logical cores.
    os_numbered: bool = False


@dataclass
class Allocation:
    """A job's shares, in the system's own order, and its terms. What is unknown or unset is empty, or 0."""

    shares: list[Share]
    queue: str = ""
    starttime: int = 0
    expiration: int = 0
    tasks: int = 0
    # For `attributes.system.scheduler`: the account, the type of GPU and so on.
    labels: dict[str, str] = field(default_factory=dict)
    # R's name for each host that the system knows by another.
    aliases: Mapping[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    # For the job's record in a snapshot.
    userid: int | None = None
    submitted: int = 0


def hosts_text(hosts: Iterable[str]) -> str:
    return abridged(str(Hostlist(list(hosts))))


def short_name(host: str) -> str:
    """A host's name without its domain. An address stays whole."""
    return host if host.replace(".", "").isdigit() else host.partition(".")[0]


def size_of(amount: Amount) -> int:
    return amount if isinstance(amount, int) else ranges.size(amount)


def ids_of(amount: Amount) -> Ranges:
    """The ids, numbered from 0 where there is only a count."""
    return ((0, amount),) * bool(amount) if isinstance(amount, int) else amount


def check_host(name: str) -> None:
    if not runs.is_name(name):
        raise Error(f"{quote(name)} is not a host name that R can hold")


def held_shares(allocation: Allocation, job: str) -> list[Share]:
    """One share for each host on which the job has a core, since RFC 20 wants one on every rank."""
    by_host: dict[str, list[Share]] = {}
    for share in allocation.shares:
        by_host.setdefault(share.host, []).append(share)
    for host in by_host:
        check_host(host)
    shares = [own[0] if len(own) == 1 else _together(own) for own in by_host.values()]
    if coreless := [share.host for share in shares if not share.cores]:
        allocation.notes.append(f"missing from R: {hosts_text(coreless)}, where the job has no core")
    if len(coreless) == len(shares):
        raise Error(f"no cores were found for job {job}")
    return [share for share in shares if share.cores]


def _together(shares: Sequence[Share]) -> Share:
    return Share(
        shares[0].host,
        sum_of([share.cores for share in shares]),
        sum_of([share.gpus for share in shares]),
        sum(share.memory for share in shares),
        any(share.os_numbered for share in shares),
    )


def sum_of(amounts: Sequence[Amount]) -> Amount:
    """The ids, or only their number where some are not known."""
    known = ranges.merge(pair for amount in amounts if not isinstance(amount, int) for pair in amount)
    count = sum(amount for amount in amounts if isinstance(amount, int))
    return count + ranges.size(known) if count else known


class Doubts(NamedTuple):
    """The hosts whose ids are not those that R means."""

    os_cores: list[str]
    counted_cores: list[str]
    counted_gpus: list[str]

    @property
    def labels(self) -> dict[str, str]:
        cores = "assumed" if self.counted_cores else "os" if self.os_cores else "exact"
        return {"core_ids": cores, **({"gpu_ids": "assumed"} if self.counted_gpus else {})}

    def notes(self, assumption: str) -> list[str]:
        notes = [
            f"{noun} ids are assumed on {hosts_text(hosts)}: only a count is known, so {assumption}"
            for noun, hosts in (("core", self.counted_cores), ("GPU", self.counted_gpus))
            if hosts
        ]
        if self.os_cores:
            notes.append(
                f"core ids are Linux's CPU numbers on {hosts_text(self.os_cores)}, not hwloc's logical cores, "
                "which R means: Flux may bind tasks to other cores than these"
            )
        return notes


def doubts_of(shares: Sequence[Share]) -> Doubts:
    return Doubts(
        [share.host for share in shares if share.os_numbered and not isinstance(share.cores, int)],
        [share.host for share in shares if isinstance(share.cores, int)],
        [share.host for share in shares if share.gpus and isinstance(share.gpus, int)],
    )


def resources_of(shares: Mapping[int, Share], aliases: Mapping[str, str]) -> Resources:
    """The resources that have each share on its rank."""
    ordered = sorted(shares.items())
    children = spans.joined(
        (rank, rank + 1, children_of({"core": ids_of(share.cores), "gpu": ids_of(share.gpus)}))
        for rank, share in ordered
    )
    ranks = spans.covered(children)
    hosts = runs_of([aliases.get(share.host, share.host) for _, share in ordered])
    return Resources(ranks, children, placement.place(ranks, hosts))


def job_document(allocation: Allocation, resources: Resources, labels: Mapping[str, object]) -> Document:
    start, end = allocation.starttime, allocation.expiration
    if not 0 <= start < NO_LIMIT:
        raise Error(f"the start time {start} is not in seconds since 1970")
    if end and end <= start:
        allocation.notes.append("the job's time limit is 0, which R cannot hold, so R has no expiration")
        end = 0
    terms = {"queue": allocation.queue, "start time": start, "expiration": start or end}
    if missing := [term for term, value in terms.items() if not value]:
        allocation.notes.append(f"missing from R: the {listed(missing)}")
    scheduler = {key: value for key, value in {**labels, **allocation.labels}.items() if value}
    return (
        document_for(resources)
        .replace(
            attributes={"system": {"scheduler": scheduler}},
            queue=allocation.queue or None,
            starttime=start or None,
            expiration=min(end, NO_LIMIT) or None,
            nslots=allocation.tasks or None,
        )
        .normalize()
    )


def memory_label(shares: Sequence[Share]) -> dict[str, int]:
    """The MiB of each core where all have the same, else the most on a host."""
    each = shares[0].memory // size_of(shares[0].cores)
    if all(share.memory == each * size_of(share.cores) for share in shares):
        return {"memory_per_core": each}
    return {"memory_per_node": max(share.memory for share in shares)}
