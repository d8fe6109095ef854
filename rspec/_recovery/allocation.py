"""What all jobs hold together, and where they contradict each other."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from .._document.document import parts_of
from .._findings.messages import listed, shorten
from .._ids import ranges, spans
from .._resources import placement
from .._resources.fit import located
from .._resources.resources import Resources, left_first, unite_all
from .holdings import Held, Holdings, unite
from .jobid import label
from .results import Job, Problem

_RIVALS_NAMED = 3
_Holders = list[tuple[Job, Resources]]


class Allocation(NamedTuple):
    resources: Resources
    problems: list[Problem]


def allocation_of(jobs: list[Job], inventory: Resources | None) -> Allocation:
    holders = [(job, parts_of(job.R).resources) for job in jobs if job.R]
    distinct, held = _by_id(holders)
    holdings = Holdings(held)
    allocated = _resources_of(holdings.total, holders, inventory or Resources())
    disputes = () if inventory else _host_disputes(holders, allocated)
    return Allocation(allocated, [*disputes, *_overlaps(holdings, distinct, allocated)])


def _by_id(holders: _Holders) -> tuple[list[Job], list[Held]]:
    """One job for each id, and what it holds. A record that comes twice is no rival to itself."""
    jobs: list[Job] = []
    held: list[Held] = []
    places: dict[int | None, int] = {}
    for job, resources in holders:
        if job.id is not None and job.id in places:
            held[places[job.id]] = unite(held[places[job.id]], resources.children)
        else:
            places[job.id] = len(jobs)
            jobs.append(job)
            held.append(resources.children)
    return jobs, held


def _resources_of(children: Held, holders: _Holders, inventory: Resources) -> Resources:
    """Ranks have the inventory's hosts and properties, and outside it those of their jobs."""
    ranks = spans.covered(children)
    known = inventory.select(ranks)
    hosts, properties = known.hosts, known.properties
    if outside := ranges.difference(ranks, known.ranks):
        strays = [resources.select(ranges.intersection(resources.ranks, outside)) for _, resources in holders]
        hosts = unite_all([hosts, *(stray.hosts for stray in strays)], left_first)
        pairs = {name: list(held) for name, held in properties.items()}
        for stray in strays:
            for name, held in stray.properties.items():
                pairs.setdefault(name, []).extend(held)
        properties = {name: ranges.merge(held) for name, held in pairs.items()}
    return Resources(ranks, children, hosts, properties)


def _host_disputes(holders: _Holders, allocated: Resources) -> Iterator[Problem]:
    """With no inventory to judge, the first job on a rank names its host."""
    for job, resources in holders:
        for rank, own, first in placement.conflicts(resources.hosts, spans.clip(allocated.hosts, resources.ranks)):
            message = f"rank {rank} is on {shorten(own)}, but an earlier job has it on {shorten(first)}"
            yield Problem(job.id, "host-mismatch", message)
            break


def _overlaps(holdings: Holdings, jobs: list[Job], allocated: Resources) -> Iterator[Problem]:
    for index, shared, rivals in sorted(holdings.overlaps(_RIVALS_NAMED + 1)):
        names = [_name(jobs[rival]) for rival in rivals[:_RIVALS_NAMED]] + ["others"] * (len(rivals) > _RIVALS_NAMED)
        ranks = spans.covered(shared)
        what = located(Resources(ranks, shared, spans.clip(allocated.hosts, ranks)))
        yield Problem(jobs[index].id, "overlap", f"shares {what} with {listed(names)}")


def _name(job: Job) -> str:
    return "one with no id" if job.id is None else f"job {label(job)}"
