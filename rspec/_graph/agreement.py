"""Where a graph and R_lite disagree, and what a graph alone says of resources."""

from __future__ import annotations

from collections import defaultdict

from .._findings.findings import Findings, Path
from .._findings.messages import near_miss, quote, shorten
from .._ids import ranges, spans
from .._ids.abridging import abridged
from .._ids.labels import labelled
from .._ids.runs import is_name, run_of
from .._resources import children as child
from .._resources import placement
from .._resources.children import Children
from .._resources.resources import Resources
from .._resources.terms import is_property_name
from .dialect import CHILD_TYPES, has_property, property_names
from .graph import Graph
from .join import Join, stand_ins

_FIX = "; `rspec graph sync` mends that"


def check(join: Join, is_shorthand: bool, path: Path, findings: Findings) -> None:
    graph, resources = join.graph, join.resources
    absent = ranges.difference(resources.ranks, join.ranks)
    if absent and not (is_shorthand and stand_ins(graph, None)):
        message = f"the graph has no node vertex for {abridged(resources.hostlist(absent), 100)}{_FIX}"
        findings.add("graph-lacks-host", path, message)
    for rank, target in join.target_of.items():
        # A kind such as "cores" has a finding of its own.
        missing = tuple(
            (kind, ids) for kind, ids in join.lacking(rank) if kind in CHILD_TYPES or not near_miss(kind, CHILD_TYPES)
        )
        if missing and not (is_shorthand and stand_ins(graph, target)):
            message = f"the graph lacks {abridged(child.short_text(missing))} of {shorten(resources.host(rank))}{_FIX}"
            findings.add("graph-lacks-resource", (*path, "nodes", target), message)
        if wrong := join.misranked(rank):
            _report_rank(graph, target, target if ranges.contains(wrong, target) else wrong[0][0], rank, path, findings)
        elif graph.rank(target) != rank:
            _report_rank(graph, target, target, rank, path, findings)
    _check_properties(join, path, findings)


def _report_rank(graph: Graph, target: int, vertex: int, rank: int, path: Path, findings: Findings) -> None:
    host = shorten(graph.name(target))
    what = host if vertex == target else f"{shorten(graph.name(vertex))} of {host}"
    place = (*path, "nodes", vertex, "metadata", *["rank"] * ("rank" in graph.given(vertex)))
    has = "no rank" if graph.rank(vertex) < 0 else f"rank {graph.rank(vertex)}"
    findings.add("graph-rank", place, f"{what} has {has} in the graph, but rank {rank} in R_lite{_FIX}")


def _check_properties(join: Join, path: Path, findings: Findings) -> None:
    graph = join.graph
    unlabelled = defaultdict(list)
    for start, stop, names in spans.clip(list(labelled(join.resources.properties)), join.ranks):
        for rank in range(start, stop):
            own = graph.properties(join.target_of[rank])
            for name in names:
                if not has_property(own, name):
                    unlabelled[name].append(rank)
    for name, ranks in unlabelled.items():
        hosts, first = abridged(join.resources.hostlist(ranges.from_ids(ranks)), 100), join.target_of[ranks[0]]
        place = (*path, "nodes", first, "metadata", *["properties"] * ("properties" in graph.given(first)))
        message = f"R gives {hosts} the property {quote(name)}, but the graph does not{_FIX}"
        findings.add("graph-lacks-property", place, message)


def children_below(graph: Graph, target: int) -> Children:
    """The cores and GPUs that the graph gives a target."""
    below = graph.below(target)
    return child.children_of({kind: graph.ids(below.get(kind, ())) for kind in CHILD_TYPES})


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
