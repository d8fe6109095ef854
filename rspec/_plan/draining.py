"""What to drain and which queues to stop, so that no new job gets in the way of a change."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from .._config.model import SiteModel
from .._document.document import Document, parsed_r
from .._graph.loaded import BuiltGraph
from .._ids import ranges, spans
from .._ids.hostlist import runs_of
from .._ids.idset import IdSet, idset_of, ranges_of
from .._ids.labels import labelled
from .._ids.ranges import Ranges
from .._json.values import Json
from .._recovery.records import Record
from .._recovery.snapshot import Snapshot
from .action import Transition, queue_names
from .harm import PendingJobs, RunningJobs

# Hosts are drained and queues are stopped for this reason, so that those with another reason can be left as they are.
REASON = "rspec-plan"


class Outages(NamedTuple):
    """The ranks and queues that start no job now. `down` and `stopped` leave out those of an earlier plan."""

    drained_by_plan: Ranges = ()
    stopped_by_plan: Sequence[str | None] = ()
    down: Ranges = ()
    stopped: Sequence[str | None] = ()


def outages_in(snapshot: Snapshot) -> Outages:
    drained = snapshot.drain_reasons.get(REASON, IdSet())
    return Outages(
        drained_by_plan=ranges_of(drained),
        stopped_by_plan=[name for name, reason in snapshot.stopped_queues.items() if reason == REASON],
        down=ranges_of((snapshot.drained - drained) | snapshot.offline),
        stopped=[name for name, reason in snapshot.stopped_queues.items() if reason != REASON],
    )


class Draining(NamedTuple):
    """`ranks` are the old site's. If they are all that it uses, the queues are stopped and no host is drained."""

    ranks: Ranges
    is_everything: bool
    # The queues to stop, which include those that must be idle.
    queues: list[str | None]
    idle_queues: list[str | None]
    # How many nodes must be back from a restart before the queues start again.
    nodes_needed: int


def draining_of(transition: Transition, running: RunningJobs, pending: PendingJobs, down: Ranges) -> Draining:
    """Fluxion denies a job that asks for more nodes than are up, so a queue that has such a job is stopped first."""
    old, new = transition.old, transition.new
    ranks, nodes_needed = _ranks_to_drain(transition, running), pending.nodes_needed
    kills_by_queue = transition.action == "scheduler-reload" and transition.new_scheduler.is_fluxion
    idle_queues = transition.lost_queues if kills_by_queue else []
    is_everything = transition.action == "restart" or (bool(ranks) and ranks == old.usable)
    returning = ranges.size(new.usable) - ranges.size(ranges.intersection(down, old.usable))
    largest_job = max(nodes_needed.values(), default=0)
    to_wait_for = max(0, min(largest_job, returning))
    if is_everything:
        return Draining(ranks, True, queue_names(old), idle_queues, to_wait_for)
    up = ranges.size(ranges.difference(ranges.intersection(old.usable, new.usable), ranges.union(ranks, down)))
    at_risk = [name for name in queue_names(old) if ranks and nodes_needed.get(name, 0) > up]
    return Draining(ranks, False, list(dict.fromkeys([*idle_queues, *at_risk])), idle_queues, to_wait_for)


def _ranks_to_drain(transition: Transition, running: RunningJobs) -> Ranges:
    """The old site's ranks on which a job is killed, or would be if it started now."""
    old = transition.old
    if transition.action != "scheduler-reload":
        return old.usable if transition.action == "restart" else ()
    # Hosts that are alike and change alike share a fate, so one job is tried for each such group.
    touched = {index: old.resources.ranks_on(runs_of(each.hosts)) for index, each in enumerate(transition.differences)}
    both = spans.overlay(old.usable_resources.children, labelled(touched))
    alike = spans.grouped((start, stop, (ids, changes)) for start, stop, ids, changes in both if ids)
    fatal = [
        ranges.merge(ranks)
        for ranks in alike.values()
        if running.refusal(Record({"id": 1, "R": _job_on(transition, ranks[0][0])}))
    ]
    held = [parsed_r(R).resources.ranks for R in running.killed]
    return ranges.intersection(ranges.unite([*fatal, *held]), old.usable)


def _job_on(transition: Transition, rank: int) -> Document:
    """The R that the old site's scheduler would give a job that has all of a host."""
    old, scheduler = transition.old, transition.old_scheduler
    inventory, host = old.inventory, old.base_inventory.select(ranks=idset_of(((rank, rank + 1),)))
    match_format = old.scheduler.match_format if scheduler.is_fluxion else "rv1_nosched"
    if match_format == "rv1_nosched" and not scheduler.has_rspec_pool:
        return inventory.allocate(host, starttime=1, expiration=2, scheduling=False)
    if scheduler.is_fluxion and not (old.scheduler.reads_graph and inventory.graph):
        inventory = host.replace(scheduling={"graph": _built_graph(old, rank)})
    if match_format == "rv1_shorthand":
        return inventory.allocate(host, starttime=1, expiration=2, exclusive=True, scheduling="shorthand")
    return inventory.allocate(host, starttime=1, expiration=2)


def _built_graph(site: SiteModel, rank: int) -> Json:
    """One host's part of the graph that Fluxion builds for a site that has none."""
    built = BuiltGraph(site.usable_resources)
    node = built.node(rank)
    assert node is not None
    parents = {node: built.root, **dict.fromkeys(built.children(node), node)}
    return {
        "nodes": [
            {
                "id": str(vertex),
                "metadata": {**built.identity(vertex)._asdict(), "properties": built.properties(vertex)},
            }
            for vertex in (built.root, *parents)
        ],
        "edges": [{"source": str(parent), "target": str(vertex)} for vertex, parent in parents.items()],
    }
