"""What a batch system says of a job, and the R that says the same."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Union

from .._document.building import document_for
from .._document.document import Document
from .._findings.errors import Error
from .._findings.messages import listed, quote, shorten
from .._ids import ranges, runs, spans
from .._ids.hostlist import Hostlist, runs_of
from .._ids.idset import ranges_of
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


@dataclass
class Allocation:
    """A job's shares, in the system's own order, and its terms. What is unknown or unset is empty, or 0."""

    shares: list[Share]
    queue: str = ""
    starttime: int = 0
    expiration: int = 0
    account: str = ""
    qos: str = ""
    reservation: str = ""


def as_document(allocation: Allocation, system: str, job: str, notes: list[str]) -> Document:
    shares = _one_for_each_host(allocation.shares)
    # RFC 20 wants a core on every rank.
    if coreless := [share.host for share in shares if not share.cores]:
        notes.append(f"missing from R: {shorten(str(Hostlist(coreless)))}, where the job has no core")
    shares = [share for share in shares if share.cores]
    if not shares:
        raise Error(f"no cores were found for job {job}")
    labels = {"account": allocation.account, "qos": allocation.qos, "reservation": allocation.reservation}
    scheduler = {"name": system, "job": job, **{key: value for key, value in labels.items() if value}}
    scheduler["core_ids"] = "exact"
    for key, noun, hosts in (
        ("core_ids", "core", [share.host for share in shares if isinstance(share.cores, int)]),
        ("gpu_ids", "GPU", [share.host for share in shares if isinstance(share.gpus, int)]),
    ):
        if hosts:
            scheduler[key] = "assumed"
            notes.append(
                f"{noun} ids are assumed on {shorten(str(Hostlist(hosts)))}: only a count is known, "
                f"so they are numbered from 0 and may be another job's"
            )
    start, end = _times(allocation, notes)
    terms = {"queue": allocation.queue, "start time": start, "expiration": start or end}
    if missing := [term for term, value in terms.items() if not value]:
        notes.append(f"missing from R: the {listed(missing)}")
    return (
        document_for(_resources(shares))
        .replace(
            attributes={"system": {"scheduler": scheduler}},
            queue=allocation.queue or None,
            starttime=start or None,
            expiration=end or None,
        )
        .normalize()
    )


def _times(allocation: Allocation, notes: list[str]) -> tuple[int, int]:
    start, end = allocation.starttime, allocation.expiration
    if not 0 <= start < NO_LIMIT:
        raise Error(f"the start time {start} is not in seconds since 1970")
    if end and end <= start:
        notes.append("the job's time limit is 0, which R cannot hold, so R has no expiration")
    return start, min(end, NO_LIMIT) if end > start else 0


def _one_for_each_host(shares: Iterable[Share]) -> list[Share]:
    by_host: dict[str, list[Share]] = {}
    for share in shares:
        if not runs.is_name(share.host):
            raise Error(f"{quote(share.host)} is not a host name that R can hold")
        by_host.setdefault(share.host, []).append(share)
    return [
        Share(host, _sum([share.cores for share in own]), _sum([share.gpus for share in own]))
        for host, own in by_host.items()
    ]


def _sum(amounts: Sequence[Amount]) -> Amount:
    known = ranges.merge(pair for amount in amounts if not isinstance(amount, int) for pair in amount)
    count = sum(amount for amount in amounts if isinstance(amount, int))
    return count + ranges.size(known) if count else known


def _resources(shares: Sequence[Share]) -> Resources:
    ranks = ((0, len(shares)),)
    children = (
        (rank, rank + 1, children_of({"core": _ids(share.cores), "gpu": _ids(share.gpus)}))
        for rank, share in enumerate(shares)
    )
    return Resources(ranks, spans.joined(children), placement.place(ranks, runs_of(share.host for share in shares)))


def _ids(amount: Amount) -> Ranges:
    return ranges_of(range(amount)) if isinstance(amount, int) else amount
