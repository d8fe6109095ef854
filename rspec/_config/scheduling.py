"""Whether a site's scheduler, as it is configured, runs jobs on the scheduling data that it gets."""

from __future__ import annotations

from typing import NamedTuple

from .._document.inventory import check_fluxion_writer
from .._findings.findings import Findings, Path
from .._findings.messages import quote, shorten
from .._graph.adoption import refusal_without_graph
from .._graph.graph import Graph
from .._graph.inventory import subsystems
from .._graph.loaded import GivenGraph
from .._ids import ranges
from .._ids.ranges import Ranges
from .._resources.resources import Resources
from .._writers.fluxion import Fluxion
from .._writers.opaque import Writer
from .._writers.treepool import TreePool, rank_gap
from .config import EXCLUDE, Configuration
from .fluxion import check_subsystems, match_policy_fault
from .scheduler import RESOURCE


class Supplied(NamedTuple):
    """Scheduling data, with the key of [resource] that names its file, and its place in that."""

    writer: Writer
    key: str
    path: Path
    findings: Findings


def check_scheduling(site: Configuration, data: Supplied, resources: Resources | None, excluded: Ranges) -> None:
    writer, scheduler = data.writer, site.scheduler
    if scheduler.load_file is not None:
        return
    if isinstance(writer, Fluxion):
        if scheduler.name != "other":
            check_fluxion_writer(writer, data.path, data.findings)
        if scheduler.reads_graph:
            _check_graph(site, data, resources, excluded)
        return
    if scheduler.name == "fluxion" or (scheduler.name is None and writer.data.keys() >= {"graph"}):
        check_fluxion_writer(writer, data.path, data.findings)
        return
    if scheduler.name is None:
        message = f"the writer is {quote(writer.data['writer'])}, but nothing keeps Flux from loading Fluxion"
        site.settings.add("scheduler-unnamed", ("resource", data.key), f"{message}; set modules.alternatives.sched")
    ranks = resources.ranks if resources and isinstance(writer, TreePool) else ()
    # Where the gap is the exclusion's, that is what has to change.
    if not rank_gap(ranks) and (gap := rank_gap(ranges.difference(ranks, excluded))):
        site.settings.add("topology-rank-gap", EXCLUDE, gap)
        resources = None
    writer.check_inventory(resources, excluded, data.path, data.findings)


def _check_graph(site: Configuration, data: Supplied, resources: Resources | None, excluded: Ranges) -> None:
    data.writer.check_inventory(resources, excluded, data.path, data.findings)
    graph, settings = data.writer.graph, site.settings
    if not graph or "writer" in data.writer.data or (loaded := GivenGraph(graph)).root is None:
        return
    check_subsystems(settings, subsystems(graph))

    def place(key: str) -> Path:
        return (RESOURCE, key) if key in settings.merged_table(RESOURCE) else ("resource", data.key)

    match_format = site.scheduler.match_format
    if resources and match_format == "rv1_nosched":
        refusal = refusal_without_graph(resources.select(ranges.difference(resources.ranks, excluded)), loaded)
        # A vertex that is not there at all has a finding of its own.
        if refusal and (refusal.rule == "job-needs-graph" or not data.findings.faults):
            message = f"under match-format rv1_nosched, any reload can kill a running job: {refusal.cause}"
            settings.add("match-format-loses-jobs", place("match-format"), f'{message}; set match-format = "rv1"')
    elif match_format == "rv1_shorthand" and (vertex := _misnumbered(graph)) is not None:
        fault = f"{shorten(graph.path(vertex), 100)} has the id {graph.unique_id(vertex)} at position {vertex}"
        message = f"under rv1_shorthand, any reload can kill a job of whole nodes, since {fault}"
        settings.add("match-format-loses-jobs", place("match-format"), f'{message}; set match-format = "rv1"')
    # A faulty policy has a finding of its own.
    shares_nodes = not (site.scheduler.gives_whole_nodes or match_policy_fault(site.scheduler.match_policy))
    if shares_nodes and (socket := _between_node_and_core(graph)) is not None:
        message = f"cores are below {shorten(graph.path(socket), 100)}, so `flux run -N1 -n1` would wait for ever"
        settings.add("match-policy-stalls-jobs", place("match-policy"), f'{message}; set match-policy = "lonodex"')


def _misnumbered(graph: Graph) -> int | None:
    """A part of a node whose id is not its position, by which Fluxion looks it up in filling in shorthand."""
    parts = ranges.difference(graph.rows, ranges.union(graph.targets(), graph.all_below(None)))
    return next((vertex for vertex in ranges.members(parts) if graph.unique_id(vertex) != vertex), None)


def _between_node_and_core(graph: Graph) -> int | None:
    """A vertex such as a socket, in a node that has no core of its own."""
    for target in ranges.members(graph.targets()):
        cores = graph.below(target).get("core", ())
        if cores and not ranges.intersection(cores, graph.children(target)):
            return graph.parent(cores[0][0])
    return None
