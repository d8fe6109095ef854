"""Whether a graph agrees with R_lite: the finding for each mismatch, and the resources that a graph implies."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable

from .._findings.findings import Findings, Path
from .._findings.limits import ID_LIMIT
from .._findings.messages import quote, shorten
from .._ids import ranges, spans
from .._ids.abridging import abridged
from .._ids.folding import fold
from .._ids.ranges import Ranges
from .._ids.runs import is_name, run_of
from .._resources import children as child
from .._resources import placement
from .._resources.resources import Resources
from .._resources.terms import is_property_name, ranks_text
from . import mismatches
from .dialect import property_names
from .graph import Graph
from .join import Join, children_below
from .mismatches import Mismatch

RUN_SYNC = "; run `rspec graph sync` to fix it"


def check(join: Join, is_shorthand: bool, path: Path, findings: Findings) -> None:
    """Report what R_lite has and the graph lacks."""
    reporter = _Reporter(join.graph, join.resources, path, findings)
    for mismatch in mismatches.find_missing(join, is_shorthand):
        if mismatch.kind == "missing-children":
            for rank in ranges.members(mismatch.ranks):
                reporter.report(mismatch._replace(ranks=((rank, rank + 1),), node=join.target_of[rank]))
        else:
            reporter.report(mismatch)


def check_inventory(
    graph: Graph, resources: Resources | None, excluded: Ranges, path: Path, findings: Findings
) -> None:
    """Report every mismatch. If the resources are unknown, report those that the graph would have with any."""
    if resources is None:
        for mismatch in mismatches.find_outside_nodes(graph):
            VertexFindings(graph, path, findings).report_vertex(mismatch)
        return
    reporter, join = _Reporter(graph, resources, path, findings), mismatches.usable_join(graph, resources, excluded)
    moved = []
    for mismatch in mismatches.find_all(join, resources.select(excluded)):
        if mismatch.kind == "wrong-rank" and _has_moved(graph, mismatch):
            moved.append(mismatch)
        else:
            reporter.report(mismatch)
    if moved:
        reporter.report_moved_hosts(moved)


def _has_moved(graph: Graph, mismatch: Mismatch) -> bool:
    """Whether the node itself has a rank, and it is the wrong one."""
    return graph.rank(mismatch.node) >= 0 and ranges.contains(mismatch.vertices, mismatch.node)


class VertexFindings:
    """Adds findings about a graph that has just been read, so that a vertex is its position in the text."""

    def __init__(self, graph: Graph, path: Path, findings: Findings) -> None:
        self.graph = graph
        self.path = path
        self.findings = findings

    def add(self, rule: str, vertex: int, key: str, message: str) -> None:
        """Report at a key of the vertex's metadata if it has that key, or else at the vertex."""
        place = ("metadata", key) if key in self.graph.given(vertex) else ()
        self.findings.add(rule, (*self.path, "nodes", vertex, *place), message)

    def named(self, vertex: int) -> str:
        return quote(self.graph.path(vertex) or self.graph.name(vertex), 100)

    def report_vertex(self, mismatch: Mismatch) -> None:
        """Report an "extra-vertex" or a "ranked-group"."""
        graph, vertex = self.graph, mismatch.vertices[0][0]
        name, number = self.named(vertex), graph.id(vertex)
        if mismatch.kind == "ranked-group":
            message = f"{name} has a rank, so Fluxion takes all that is in it for one broker"
            self.add("graph-rank", vertex, "rank", message + RUN_SYNC)
        elif not mismatch.ranks:
            self.add("graph-extra-resource", vertex, "", f"{name} is in no node{RUN_SYNC}")
        elif not 0 <= number < ID_LIMIT:
            self.add("graph-extra-resource", vertex, "id", f"{name} has no id that R can hold{RUN_SYNC}")
        else:
            message = f"{name} is a second {graph.type(vertex)} {number} of its host, so two jobs can be given it"
            self.add("graph-extra-resource", vertex, "id", message + RUN_SYNC)


class _Reporter(VertexFindings):
    def __init__(self, graph: Graph, resources: Resources, path: Path, findings: Findings) -> None:
        super().__init__(graph, path, findings)
        self._resources = resources

    def report(self, mismatch: Mismatch) -> None:
        graph, kind, node = self.graph, mismatch.kind, mismatch.node
        hosts = abridged(self._resources.hostlist(mismatch.ranks), 100)
        children, name = abridged(child.short_text(mismatch.children)), quote(mismatch.property)
        if kind == "missing-host":
            self.findings.add("graph-lacks-host", self.path, f"the graph has no node vertex for {hosts}{RUN_SYNC}")
        elif kind == "missing-children":
            self.add("graph-lacks-resource", node, "", f"the graph lacks {children} of {hosts}{RUN_SYNC}")
        elif kind == "missing-property":
            message = f"R gives {hosts} the property {name}, but the graph does not{RUN_SYNC}"
            self._add_in_metadata("graph-lacks-property", node, "properties", message)
        elif kind == "wrong-rank":
            self._report_rank(mismatch)
        elif kind == "extra-host":
            extra = _as_hostlist(map(graph.name, ranges.members(mismatch.vertices)))
            self.add("graph-extra-host", node, "", f"the graph has {extra}, but the inventory does not{RUN_SYNC}")
        elif kind == "extra-children":
            first_kind, ids = mismatch.children[0]
            first = graph.with_ids(graph.below(node)[first_kind], ids.ranges)[0][0]
            message = f"the graph gives {hosts} {children}, but the inventory does not{RUN_SYNC}"
            self.add("graph-extra-resource", first, "", message)
        elif kind == "extra-property":
            message = f"the graph gives {hosts} the property {name}, but the inventory does not{RUN_SYNC}"
            self.add("graph-extra-property", node, "properties", message)
        else:
            self.report_vertex(mismatch)

    def report_moved_hosts(self, moved: list[Mismatch]) -> None:
        """A host that comes or goes moves every later one. That is one fault, and not one for each host."""
        in_graph = ranges.from_ids(self.graph.rank(mismatch.node) for mismatch in moved)
        in_flux = ranges.unite([mismatch.ranks for mismatch in moved])
        hosts, verb = abridged(self._resources.hostlist(in_flux)), "has" if len(moved) == 1 else "have"
        if in_graph == in_flux:
            fault = f"{hosts} {verb} other ranks in the graph than in Flux"
        else:
            fault = f"{hosts} {verb} {ranks_text(in_graph)} in the graph, but {ranks_text(in_flux)} in Flux"
        warning = ", but note that a job dies if its host changes rank, so add new hosts last"
        first = min(moved, key=lambda mismatch: mismatch.ranks)
        self.add("graph-rank", first.node, "rank", fault + RUN_SYNC + warning)

    def _report_rank(self, mismatch: Mismatch) -> None:
        graph, vertex = self.graph, mismatch.first_vertex()
        subject = shorten(graph.name(mismatch.node))
        if vertex != mismatch.node:
            subject = f"{shorten(graph.name(vertex))} of {subject}"
        rank = "no rank" if graph.rank(vertex) < 0 else f"rank {graph.rank(vertex)}"
        message = f"{subject} has {rank} in the graph, but {ranks_text(mismatch.ranks)} in R_lite{RUN_SYNC}"
        self._add_in_metadata("graph-rank", vertex, "rank", message)

    def _add_in_metadata(self, rule: str, vertex: int, key: str, message: str) -> None:
        """As `add`, for a key that must be there: if it is absent, the place is the metadata."""
        place = ("metadata", key) if key in self.graph.given(vertex) else ("metadata",)
        self.findings.add(rule, (*self.path, "nodes", vertex, *place), message)


def _as_hostlist(names: Iterable[str]) -> str:
    listed = list(names)
    return abridged(fold(list(map(run_of, listed)))) if all(map(is_name, listed)) else quote(",".join(listed))


def implied_resources(graph: Graph) -> Resources | None:
    """What the graph alone describes, or None unless each target has a host name and a rank of its own."""
    targets = sorted((graph.rank(target), target) for target in ranges.members(graph.targets()))
    ranks = ranges.from_ids(rank for rank, _ in targets if rank >= 0)
    hosts = [graph.name(target) for _, target in targets]
    if ranges.size(ranks) < len(targets) or not all(map(is_name, hosts)):
        return None
    children = spans.joined((rank, rank + 1, children_below(graph, target)) for rank, target in targets)
    ranks_with = defaultdict(list)
    for rank, target in targets:
        for name in property_names(graph.properties(target)):
            ranks_with[name].append(rank)
    properties = {name: ranges.from_ids(held) for name, held in ranks_with.items() if is_property_name(name)}
    return Resources(ranks, children, placement.place(ranks, list(map(run_of, hosts))), properties)
