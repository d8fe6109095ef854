"""Join: which vertex of a graph stands for each rank of R_lite, and which for its cores and GPUs."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator

from .._ids import ranges, spans
from .._ids.ranges import Ranges
from .._ids.runs import run_of
from .._ids.spans import Spans
from .._resources import children as child
from .._resources import placement
from .._resources.children import Children
from .._resources.resources import Resources
from .alike import AlikeNodes
from .columns import gathered
from .dialect import CHILD_TYPES
from .graph import Graph


class Join:
    """Pairs each rank of R_lite with its target: the vertex of its node.

    They are matched by host name, since the graph of a sub-instance still has its parent's ranks.
    Results are cached for each rank, so that an edit does not repeat the work of validation.
    """

    def __init__(self, graph: Graph, resources: Resources) -> None:
        self.graph = graph
        self.resources = resources
        self.alike = AlikeNodes(graph)
        # The vertex of each rank that has one, in order of rank.
        self.target_of = _by_rank(graph, resources) or _by_host(graph, resources)
        self.ranks = ranges.from_ids(self.target_of)
        self._misranked: dict[int, Ranges] = {}
        # The ranks for which `lacking` found exactly one vertex for each child in R_lite, and no more of that kind.
        self._exact_ranks: set[int] = set()

    def targets(self, resources: Resources) -> Iterator[tuple[int, int, Children]]:
        """The rank, the vertex and the children of each rank of `resources` that has a vertex."""
        for start, stop, children in spans.clip(resources.children, ranges.intersection(resources.ranks, self.ranks)):
            for rank in range(start, stop):
                yield rank, self.target_of[rank], children

    def held(self, rank: int, children: Children) -> Ranges:
        """The vertices of some of a rank's children."""
        below = self.graph.below(self.target_of[rank])
        if rank in self._exact_ranks and children == spans.value_at(self.resources.children, rank):
            return ranges.unite([below[kind] for kind, _ in children])
        return ranges.unite([self.graph.with_ids(below.get(kind, ()), ids.ranges) for kind, ids in children])

    def ranks_among(self, vertices: Ranges) -> Ranges:
        """The ranks whose nodes are among some vertices."""
        nodes = ranges.intersection(vertices, self.graph.targets())
        found = (rank for rank, node in self.target_of.items() if ranges.contains(nodes, node))
        return ranges.from_ids(found) if nodes else ()

    def children_among(self, vertices: Ranges, ranks: Ranges) -> Spans[Children]:
        """Those of R_lite's children on these ranks whose vertices are among some."""
        graph, found = self.graph, []
        for rank, target, children in self.targets(self.resources.select(ranks)):
            below = graph.below(target)
            ids = {kind: graph.ids(ranges.intersection(below.get(kind, ()), vertices)) for kind, _ in children}
            if among := child.intersect(children, child.children_of(ids)):
                found.append((rank, rank + 1, among))
        return found

    def lacking(self, rank: int) -> Children:
        """Those of a rank's children that have no vertex below its target."""
        below = self.graph.below(self.target_of[rank])
        missing = {}
        is_exact = True
        for kind, ids in spans.value_at(self.resources.children, rank) or ():
            vertices = below.get(kind, ())
            present = self.graph.ids(vertices)
            if present != ids.ranges or ranges.size(vertices) != ranges.size(present):
                missing[kind], is_exact = ranges.difference(ids.ranges, present), False
        if is_exact:
            self._exact_ranks.add(rank)
        return child.children_of(missing) if missing else ()

    def misranked(self, rank: int) -> Ranges:
        """The vertices at or below a rank's target that have a different rank in the graph."""
        if rank not in self._misranked:
            self._misranked[rank] = with_other_rank(self.graph, self.target_of[rank], rank)
        return self._misranked[rank]


def children_below(graph: Graph, target: int, kinds: Iterable[str] = CHILD_TYPES) -> Children:
    """The ids of the cores and GPUs, or of other kinds, that the graph gives a node."""
    below = graph.below(target)
    return child.children_of({kind: graph.ids(below.get(kind, ())) for kind in kinds})


def with_other_rank(graph: Graph, target: int, rank: int) -> Ranges:
    """The vertices at or below a target that do not have this rank."""
    rows = ((target, target + 1), *graph.all_below(target))
    graph_ranks = gathered(graph.vertices.ranks, rows)
    if graph_ranks[0] == rank and graph_ranks == graph_ranks[:1] * len(graph_ranks):
        return ()
    # If the target has a rank, a vertex below it that has no rank (-1) is not an error.
    accepted = (rank, -1) if graph.rank(target) >= 0 else (rank,)
    if not any(number in graph_ranks for number in accepted):
        return ranges.merge(rows)
    with_ranks = zip(ranges.members(rows), graph_ranks)
    return ranges.from_ids(vertex for vertex, number in with_ranks if number not in accepted)


def stand_ins(graph: Graph, target: int | None) -> list[int]:
    """The exclusive vertices whose contents a shorthand graph may have left out.

    They are looked for at and below `target`, or outside every target if that is None.
    """
    containers = [
        vertex
        for kind, vertices in graph.below(target).items()
        if kind not in CHILD_TYPES
        for vertex in ranges.members(vertices)
        # A pool, such as memory or an SSD, has a size and contains nothing.
        if graph.size(vertex) == 1 and not graph.children(vertex)
    ]
    return [vertex for vertex in [target, *containers] if vertex is not None and graph.is_exclusive(vertex)]


def _by_rank(graph: Graph, resources: Resources) -> dict[int, int]:
    """The target of each rank, if every rank has one with the same rank and host name, as is usual. Otherwise {}."""
    targets = list(ranges.members(graph.targets()))
    if len(targets) < ranges.size(resources.ranks):
        return {}
    with_rank = {graph.rank(target): target for target in reversed(targets)}
    found = {}
    for start, stop, naming in resources.hosts:
        for rank in range(start, stop):
            if rank not in with_rank or graph.name(with_rank[rank]) != placement.host_name(naming, rank):
                return {}
            found[rank] = with_rank[rank]
    return found


def _by_host(graph: Graph, resources: Resources) -> dict[int, int]:
    """Join by name. Where a host has several brokers, its vertices keep their ranks or are paired in order."""
    vertices = defaultdict(list)
    for target in ranges.members(graph.targets()):
        vertices[graph.name(target)].append((graph.rank(target), target))
    target_count = ranges.size(graph.targets())
    ranks = defaultdict(list)
    on_those_hosts = resources.ranks_on([run_of(name) for name in vertices])
    for start, stop, naming in spans.clip(resources.hosts, on_those_hosts):
        # One host may be repeated for millions of ranks, but there are only so many vertices to pair them with.
        for rank in range(start, min(stop, start + target_count)):
            ranks[placement.host_name(naming, rank)].append(rank)
    joined = {}
    for host, host_ranks in ranks.items():
        with_rank = dict(reversed(vertices[host]))
        paired = {rank: with_rank[rank] for rank in host_ranks if rank in with_rank}
        has_one_each = len(host_ranks) == len(vertices[host])
        if not paired or (has_one_each and len(paired) < len(host_ranks)):
            paired = dict(zip(host_ranks, (target for _, target in sorted(vertices[host]))))
        joined.update(paired)
    return dict(sorted(joined.items()))
