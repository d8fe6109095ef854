"""What Fluxion needs of a running job's R, if it is to adopt the job when it is next loaded."""

from __future__ import annotations

import re

from .._findings.findings import Findings
from .._findings.messages import quote, shorten
from .._graph.adoption import OR_WAIT, Refusal, Update, refusal_without_graph
from .._graph.graph import Graph
from .._graph.loaded import BuiltGraph, GivenGraph, Loaded
from .._ids import ranges
from .._ids.abridging import abridged
from .._ids.ranges import Ranges
from .._json.values import Json
from .._resources.fit import misfit
from .._resources.resources import Resources
from .._resources.terms import NO_LIMIT
from .._versions import Feature, Versions
from .._writers.base import Writer
from .operations import remapped
from .parsed import ParsedR

# Fluxion also has "hwloc", for which it needs a service that flux-core 0.88 lacks.
FORMATS_WITHOUT_GRAPH = ("rv1exec", "rv1exec_force")
# Fluxion counts seconds in a signed 64-bit integer.
_END_OF_TIME = 2**63
_starts_with_number = re.compile(r"\s*[-+]?[0-9]").match


class Adopter:
    """Fluxion, loaded on an inventory. Keep one for many jobs, since it builds indexes of the inventory.

    Without an inventory, it finds only the faults that would be fatal on every inventory.
    """

    def __init__(
        self,
        inventory: ParsedR | None,
        *,
        excluded: Ranges = (),
        load_format: str = "rv1exec",
        nodes_are_exclusive: bool = False,
        versions: Versions | None = None,
    ) -> None:
        self._versions = versions or Versions()
        self._inventory = inventory
        self._excluded = excluded
        self._nodes_are_exclusive = nodes_are_exclusive
        self._loaded: Loaded | None = None
        # Why Fluxion would not start at all.
        self.failure: str | None = None
        if inventory is not None:
            self._load(inventory, load_format)

    def check(self, job: ParsedR, findings: Findings) -> None:
        """Report the job's faults, unless the inventory is for another scheduler, whose jobs never meet Fluxion.

        This does not check that the job lies inside R_lite, since validation does that for any document.
        """
        if self._inventory is not None and _is_for_other_scheduler(self._inventory):
            return
        if self._inventory is None and _is_for_other_scheduler(job):
            message = "only TreePool can take this job back; Fluxion would kill it on reload"
            findings.add("job-not-fluxions", ("scheduling", "writer"), message)
            return
        for refusal in (self.time_refusal(job), self.resource_refusal(job)):
            if refusal and refusal.rule.startswith("job-"):
                findings.add(refusal.rule, refusal.path, f"Fluxion would kill this job on reload: {refusal}")

    def resource_refusal(self, job: ParsedR, released: Ranges = ()) -> Refusal | None:
        """Why Fluxion would not find the job's resources. `job` is the R as allocated, `released` ranks included."""
        writer = job.scheduling
        if writer is None:
            held = job.resources
            return self._refusal_by_r_lite(held.select(ranges.difference(held.ranks, released)) if released else held)
        writer = as_fluxion_reads(writer, self._versions)
        if fault := writer.fluxion_job_fault():
            return _unreadable(("writer",), fault)
        if (
            "writer" in writer.data
            and not writer.is_shorthand
            and not self._versions.has(Feature.JOBS_MAY_NAME_FLUXION)
        ):
            lack = self._versions.lack(Feature.JOBS_MAY_NAME_FLUXION)
            return _unreadable(("writer",), f"its scheduling names the writer {quote(writer.name)}, which {lack}")
        if job.graph is None:
            return _unreadable((), "it has scheduling with no graph")
        if refusal := _unreadable_vertex(job.graph):
            return refusal
        loaded = self._loaded or GivenGraph(job.graph)
        update = Update(job.graph, loaded, self._versions, is_shorthand=writer.is_shorthand, released=released)
        if refusal := update.refusal(nodes_are_exclusive=self._nodes_are_exclusive):
            return self._exclusion_refusal(job.resources) or refusal
        return None

    def time_refusal(self, job: ParsedR, expiration: float | None = None) -> Refusal | None:
        """Why Fluxion would not accept the job's times. If `expiration` is given, it replaces the one in R."""
        execution = job.data.get("execution", {})
        end = float(execution.get("expiration", 0) if expiration is None else expiration)
        if not (end and "starttime" in execution) and not self._versions.has(Feature.OPTIONAL_JOB_TIMES):
            cause = f"a job with no {'start time' if end else 'expiration'}"
            cause += f" {self._versions.lack(Feature.OPTIONAL_JOB_TIMES)}"
            return Refusal("job-times", ("execution",), cause, f"give it both times, {OR_WAIT}")
        return _duration_refusal(execution, end)

    def _load(self, inventory: ParsedR, load_format: str) -> None:
        writer = inventory.scheduling and as_fluxion_reads(inventory.scheduling, self._versions)
        if writer and (fault := writer.fluxion_inventory_fault()):
            self.failure = fault
        elif writer is None or writer.is_shorthand or load_format == "rv1exec_force":
            if load_format not in FORMATS_WITHOUT_GRAPH:
                self.failure = f"it cannot load {quote(load_format)} from an inventory that has no graph"
                return
            self._loaded = BuiltGraph(inventory.resources.without_ranks(self._excluded))
        elif (graph := remapped(inventory).graph) and (given := GivenGraph(graph)).root is not None:
            self._loaded = given
        else:
            self.failure = "the inventory's scheduling has no graph with a root"

    def _refusal_by_r_lite(self, job: Resources) -> Refusal | None:
        if not job.ranks or not all(children for _, _, children in job.children):
            cause = "it holds no core or GPU on some of its ranks" if job.ranks else "it holds no core or GPU"
            return Refusal("job-holds-nothing", ("execution", "R_lite"), cause, "give each rank a core")
        if isinstance(self._loaded, GivenGraph):
            return refusal_without_graph(job, self._loaded)
        if self._loaded and (fault := misfit(job, self._loaded.resources)):
            rule, cause = fault
            return self._exclusion_refusal(job) or Refusal(rule, (), cause, f"undo that change, {OR_WAIT}")
        return None

    def _exclusion_refusal(self, job: Resources) -> Refusal | None:
        if not isinstance(self._loaded, BuiltGraph) or not (lost := ranges.intersection(job.ranks, self._excluded)):
            return None
        cause = f"{abridged(job.hostlist(lost))} is excluded, and so left out of the graph that Fluxion builds"
        return Refusal("job-vertex-missing", (), cause, "drain a busy host, and exclude it once its jobs have ended")


def as_fluxion_reads(writer: Writer, versions: Versions) -> Writer:
    """Before it had shorthand, Fluxion read any graph as a whole one, and never looked at the writer's name."""
    if versions.has(Feature.SHORTHAND) or not writer.can_hold_graph:
        return writer
    return type(writer)({key: value for key, value in writer.data.items() if key != "writer"})


def _duration_refusal(execution: Json, end: float) -> Refusal | None:
    start = float(execution.get("starttime", 0))
    # In floating point, as Fluxion does it: with no expiration, rounding decides whether the sum overflows.
    duration = int((end or float(_END_OF_TIME)) - start)
    if duration >= 1 and int(start) + duration < _END_OF_TIME:
        return None
    place = ("execution", "expiration") if "expiration" in execution else ("execution",)
    if end and duration < 1:
        return Refusal(
            "job-times", place, "it expires less than a second after its start", "give it a later expiration"
        )
    cause = "its expiration overflows" if end else "it has no expiration, and from its start time that overflows"
    return Refusal("job-times", place, f"{cause} Fluxion's clock", f"write {NO_LIMIT} for no limit, {OR_WAIT}")


def _is_for_other_scheduler(parts: ParsedR) -> bool:
    return parts.scheduling is not None and parts.scheduling.has_own_scheduler


def _unreadable_vertex(graph: Graph) -> Refusal | None:
    for position, vertex in enumerate(graph):
        given, place = graph.given(vertex), ("graph", "nodes", position)
        if not given.get("paths"):
            return _unreadable(place, f"its vertex {shorten(graph.name(vertex))} has no path")
        if "uniq_id" not in given and not _starts_with_number(graph.label(vertex)):
            return _unreadable(
                place, f"its vertex {quote(graph.label(vertex))} has neither a number as id nor a uniq_id"
            )
    return None


def _unreadable(place: tuple[str | int, ...], cause: str) -> Refusal:
    remedy = f"give a job a part of the inventory's graph or no scheduling at all, {OR_WAIT}"
    return Refusal("job-scheduling", ("scheduling", *place), cause, remedy)
