"""The state that jobs make together: their order in each queue, what is allocated and free, and their overlaps."""

from __future__ import annotations

from collections.abc import Iterator

from .._config.model import SiteModel
from .._document import operations
from .._document.building import document_for
from .._document.document import Document, parsed_r
from .._document.parsed import ParsedR
from .._findings.messages import listed, shorten
from .._ids import ranges, spans
from .._ids.abridging import abridged
from .._ids.idset import idset_of
from .._ids.ranges import Ranges
from .._os.collector import collector_paused
from .._resources import placement
from .._resources.fit import located
from .._resources.resources import Resources, left_first, unite_all
from .claims import Claim, Claims, Ids, VertexFinder, claim_of
from .jobid import label
from .results import Job, Problem, State

_DEFAULT_PRIORITY = 16
_RIVALS_NAMED = 3
# The jobs whose R could be read, each with that R.
_Readable = list[tuple[Job, ParsedR]]


@collector_paused()
def state_of(site: SiteModel, jobs: list[Job], problems: list[Problem], drained: Ranges = ()) -> State:
    """`problems` are those that each job has by itself. The ones that jobs have with each other are added."""
    queues: dict[str | None, list[Job]] = {name: [] for name in site.queues.real.values()}
    for job in sorted([job for job in jobs if job.placed], key=_queue_order):
        queues.setdefault(job.real_queue, []).append(job)
    unplaced = [job for job in jobs if not job.placed]

    readable = _readable(jobs)
    claimants, claims = _claims_by_id(readable)
    allocated = _with_hosts(claims.ids, readable, site.resources)
    problems = list(problems)
    if not site.has_inventory:
        problems += _host_mismatches(readable, allocated)
    for position, contested, rivals in claims.conflicts(_RIVALS_NAMED + 1):
        message = _overlap_message(contested, [claimants[rival] for rival in rivals], allocated)
        problems.append(Problem(claimants[position].id, "overlap", message))

    free, free_by_queue = _free(site, claims, allocated, drained) if site.has_inventory else (None, None)
    held = document_for(allocated)
    return State(queues, unplaced, list(jobs), problems, held, free, free_by_queue, drained=idset_of(drained))


def overlapping_ids(jobs: list[Job]) -> set[int | None]:
    """The ids of those jobs whose claims conflict with another's."""
    claimants, claims = _claims_by_id(_readable(jobs))
    return {claimants[conflict.position].id for conflict in claims.conflicts(most_rivals=0)}


def _queue_order(job: Job) -> tuple[int, float, int]:
    priority = _DEFAULT_PRIORITY if job.priority is None else job.priority
    return -priority, job.t_submit or 0, job.id or 0


def _free(
    site: SiteModel, claims: Claims, allocated: Resources, drained: Ranges
) -> tuple[Document, dict[str, Document]]:
    """What is free in all, and in each real queue. Nothing is free inside what a job holds exclusively."""
    open_nodes = site.resources.select(ranges.difference(site.usable, ranges.union(claims.whole_nodes, drained)))
    left = open_nodes.difference(allocated)
    if claims.domains:
        left = _outside_held_domains(left, site, claims)
    free = Resources(left.ranks, left.children, left.hosts, left.properties)
    real_queues = [name for name, real in site.queues.real.items() if name == real]
    return document_for(free), {name: document_for(free.select(site.queues.ranks(name))) for name in real_queues}


def _outside_held_domains(left: Resources, site: SiteModel, claims: Claims) -> Resources:
    """A job's R may list only part of a socket or rack that it holds. The inventory's graph has the rest."""
    join = operations.remapped(parsed_r(site.inventory)).join
    if join is None:
        return left
    vertices = VertexFinder(join.graph).subtrees(claims.domains)
    ids = join.children_among(vertices, ranges.intersection(left.ranks, spans.covered(claims.ids)))
    return left.difference(Resources(spans.covered(ids), ids, ())).without_ranks(join.ranks_among(vertices))


def _readable(jobs: list[Job]) -> _Readable:
    return [(job, parsed_r(job.R)) for job in jobs if job.R]


def _claims_by_id(readable: _Readable) -> tuple[list[Job], Claims]:
    """One job for each id, and their claims. A record that comes twice does not conflict with itself."""
    jobs: list[Job] = []
    claims: list[Claim] = []
    positions: dict[int | None, int] = {}
    for job, parts in readable:
        if job.id is not None and job.id in positions:
            claims[positions[job.id]] = claims[positions[job.id]].union(claim_of(parts))
        else:
            positions[job.id] = len(jobs)
            jobs.append(job)
            claims.append(claim_of(parts))
    return jobs, Claims(claims)


def _with_hosts(ids: Ids, readable: _Readable, inventory: Resources) -> Resources:
    """Ranks get their hosts and properties from the inventory, or from their jobs if the inventory lacks them."""
    ranks = spans.covered(ids)
    known = inventory.select(ranks)
    hosts, properties = known.hosts, known.properties
    if unknown := ranges.difference(ranks, known.ranks):
        outside = [parts.resources.select(ranges.intersection(parts.resources.ranks, unknown)) for _, parts in readable]
        hosts = unite_all([hosts, *(part.hosts for part in outside)], left_first)
        ranks_with = {name: list(labelled) for name, labelled in properties.items()}
        for part in outside:
            for name, labelled in part.properties.items():
                ranks_with.setdefault(name, []).extend(labelled)
        properties = {name: ranges.merge(labelled) for name, labelled in ranks_with.items()}
    return Resources(ranks, ids, hosts, properties)


def _host_mismatches(readable: _Readable, allocated: Resources) -> Iterator[Problem]:
    """Without an inventory, the first job on a rank says which host that is."""
    for job, parts in readable:
        expected = spans.clip(allocated.hosts, parts.resources.ranks)
        for rank, own, first in placement.conflicts(parts.resources.hosts, expected):
            message = f"rank {rank} is on {shorten(own)}, but an earlier job has it on {shorten(first)}"
            yield Problem(job.id, "host-mismatch", message)
            break


def _overlap_message(contested: Claim, rivals: list[Job], allocated: Resources) -> str:
    shared = []
    id_ranks = spans.covered(contested.ids)
    if id_ranks:
        shared.append(located(Resources(id_ranks, contested.ids, spans.clip(allocated.hosts, id_ranks))))
    if nodes := ranges.difference(contested.whole_nodes, id_ranks):
        noun = "node" if ranges.size(nodes) == 1 else "nodes"
        shared.append(f"the exclusively held {noun} {abridged(allocated.hostlist(nodes))}")
    if contested.vertices:
        first, *others = sorted(contested.vertices)
        shared.append(shorten(first.path, 100) + (f" (and {len(others)} more)" if others else ""))
    names = ["one with no id" if job.id is None else f"job {label(job)}" for job in rivals[:_RIVALS_NAMED]]
    if len(rivals) > _RIVALS_NAMED:
        names.append("others")
    return f"shares {listed(shared)} with {listed(names)}"
