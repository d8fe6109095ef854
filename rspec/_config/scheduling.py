"""Whether a site's scheduler, as it is configured, runs jobs on the scheduling data that it gets."""

from __future__ import annotations

from typing import NamedTuple

from .._document.job import as_fluxion_reads
from .._findings.findings import Findings, Path
from .._findings.messages import quote, shorten
from .._graph.adoption import refusal_without_graph
from .._graph.graph import Graph
from .._graph.inventory import subsystems
from .._graph.loaded import GivenGraph
from .._graph.numbering import first_misnumbered
from .._ids import ranges
from .._ids.ranges import Ranges
from .._resources.resources import Resources
from .._versions import Feature
from .._writers.base import Writer
from .fluxion import check_subsystems, match_policy_fault
from .model import EXCLUDE, SiteModel
from .modules import FEASIBILITY, RESOURCE
from .options import Options
from .queues import setting_at

_RELEASE_AFTER = ("job-manager", "housekeeping", "release-after")


class Supplied(NamedTuple):
    """Scheduling data, with the key of [resource] that names its file, and its place in that."""

    writer: Writer
    key: str
    path: Path
    findings: Findings


def check_scheduling(site: SiteModel, data: Supplied, resources: Resources | None, excluded: Ranges) -> None:
    """`resources` is None if a fault of the configuration leaves them in doubt."""
    writer, scheduler = data.writer, site.scheduler
    if scheduler.load_file is not None:
        return
    if writer.can_hold_graph:
        writer = as_fluxion_reads(writer, site.versions)
        if writer is not data.writer:
            data = data._replace(writer=writer)
            # Reading the data warned of a name that this release does not look at.
            data.findings.faults[:] = [fault for fault in data.findings.faults if fault.rule != "writer-refused"]
        if scheduler.name != "other":
            writer.check_fluxion_loads(data.path, data.findings)
        if scheduler.reads_graph:
            writer.check_inventory(resources, excluded, data.path, data.findings)
            _check_fluxion_settings(site, data, resources)
    elif scheduler.name == "fluxion" or (scheduler.name is None and "graph" in writer.data):
        writer.check_fluxion_loads(data.path, data.findings)
    else:
        _check_for_other_scheduler(site, data, resources, excluded)


def _check_for_other_scheduler(site: SiteModel, data: Supplied, resources: Resources | None, excluded: Ranges) -> None:
    writer, versions = data.writer, site.versions
    if writer.has_own_scheduler and not versions.has(Feature.TREEPOOL):
        message = f"{quote(writer.name)} {versions.lack(Feature.TREEPOOL)}"
        if site.scheduler.name is None:
            message += "; Fluxion, if it is installed, refuses this data"
        rule = "scheduler-unnamed" if site.scheduler.name is None else "setting-ignored"
        site.settings.add(rule, ("resource", data.key), message)
        return
    if site.scheduler.name is None:
        message = f"the writer is {quote(writer.name)}, but nothing keeps Flux from loading Fluxion"
        site.settings.add("scheduler-unnamed", ("resource", data.key), f"{message}; set modules.alternatives.sched")
    # If the ranks would do but for the exclusion, that is what has to change.
    if resources and not writer.rank_fault(resources.ranks) and (fault := writer.rank_fault(site.usable)):
        site.settings.add("topology-rank-gap", EXCLUDE, fault)
        resources = None
    writer.check_inventory(resources, excluded, data.path, data.findings)


def _check_fluxion_settings(site: SiteModel, data: Supplied, resources: Resources | None) -> None:
    """The settings that depend on the shape of the graph."""
    graph, settings, scheduler = data.writer.inventory_graph, site.settings, site.scheduler
    if not graph or data.writer.fluxion_inventory_fault():
        return
    loaded = GivenGraph(graph)
    if loaded.root is None:
        return
    options = Options(settings, RESOURCE)
    for each in (options, Options(settings, FEASIBILITY)):
        check_subsystems(settings, each, subsystems(graph))

    _check_release(site, data, graph)

    def report(rule: str, key: str, fault: str, value: str) -> None:
        place: Path = (RESOURCE, key) if key in settings.merged_table(RESOURCE) else ("resource", data.key)
        place = options.in_force[key].path if key in options.in_force else place
        # Several policies give whole nodes, but only one format keeps every job.
        fix = options.edit(key, value) if key == "match-format" else None
        settings.add(rule, place, f'{fault}; set {key} = "{value}"', fix=fix)

    if resources and scheduler.match_format == "rv1_nosched":
        refusal = refusal_without_graph(site.usable_resources, loaded)
        # A vertex that is not there at all has a finding of its own.
        if refusal and (refusal.rule == "job-needs-graph" or not data.findings.faults):
            fault = f"under match-format rv1_nosched, any reload can kill a running job: {refusal.cause}"
            report("match-format-loses-jobs", "match-format", fault, "rv1")
    elif scheduler.match_format == "rv1_shorthand" and (misnumbered := first_misnumbered(graph)):
        vertex, position = misnumbered
        cause = f"{shorten(graph.path(vertex), 100)} has the id {graph.unique_id(vertex)} at position {position}"
        fault = f"under rv1_shorthand, any reload can kill a job of whole nodes, since {cause}"
        report("match-format-loses-jobs", "match-format", fault, "rv1")

    # A faulty policy has a finding of its own.
    shares_nodes = not (scheduler.gives_whole_nodes or match_policy_fault(scheduler.match_policy))
    if shares_nodes and (socket := _between_node_and_core(graph)) is not None:
        fault = f"cores are below {shorten(graph.path(socket), 100)}, so `flux run -N1 -n1` would wait for ever"
        report("match-policy-stalls-jobs", "match-policy", fault, "lonodex")


def _check_release(site: SiteModel, data: Supplied, graph: Graph) -> None:
    """What an older Fluxion loads, and then mishandles."""
    settings, versions = site.settings, site.versions
    if not versions.has(Feature.STORAGE_NODES):
        storage = ranges.members(graph.of_type("storage_node"))
        if (vertex := next((each for each in storage if "core" in graph.below(each)), None)) is not None:
            fault = f"Fluxion gives jobs the cores of {shorten(graph.path(vertex), 100)}, but leaves them out of R"
            message = f"{fault}; a storage_node {versions.lack(Feature.STORAGE_NODES)}"
            settings.add("fluxion-too-old", ("resource", data.key), message)
    is_partial = setting_at(settings.table("job-manager"), _RELEASE_AFTER[1:]) is not None
    if not is_partial or versions.has(Feature.PARTIAL_RELEASE_ACROSS_RACKS):
        return
    if len({graph.parent(node) for node in ranges.members(graph.targets())}) > 1:
        fault = "Fluxion can lose nodes until it is reloaded if a job that spans racks is released in parts"
        message = f"{fault}; on this graph, release-after {versions.lack(Feature.PARTIAL_RELEASE_ACROSS_RACKS)}"
        settings.add("fluxion-too-old", _RELEASE_AFTER, message, at_key=True)


def _between_node_and_core(graph: Graph) -> int | None:
    """A vertex such as a socket, in a node that has no core of its own."""
    for target in ranges.members(graph.targets()):
        cores = graph.below(target).get("core", ())
        if cores and not ranges.intersection(cores, graph.children(target)):
            return graph.parent(cores[0][0])
    return None
