"""The ways in which a graph differs from a site's resources. `validate` reports them, and `sync` fixes them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from typing import Literal, NamedTuple

from .._findings.limits import ID_LIMIT
from .._findings.messages import near_miss
from .._ids import ranges, spans
from .._ids.labels import labelled
from .._ids.ranges import Ranges
from .._ids.runs import is_name, run_of
from .._resources import children as child
from .._resources.children import Children
from .._resources.resources import Resources
from .dialect import CHILD_TYPES, has_property, property_names
from .graph import Graph
from .join import Join, children_below, stand_ins, with_other_rank

MismatchKind = Literal[
    "missing-host",
    "missing-children",
    "missing-property",
    "wrong-rank",
    "extra-host",
    "extra-children",
    "extra-property",
    # A core or GPU that is in no node, has no id, or has the id of another in its node.
    "extra-vertex",
    # A vertex that contains nodes, such as a rack, and has a rank.
    "ranked-group",
]


class Mismatch(NamedTuple):
    """One difference, with all the hosts that have it."""

    kind: MismatchKind
    # The ranks that the resources give those hosts.
    ranks: Ranges = ()
    # The vertex of the first of them.
    node: int = -1
    # The vertices that are to go, or whose rank is to change.
    vertices: Ranges = ()
    children: Children = ()
    property: str = ""

    def first_vertex(self) -> int:
        """The node if it is among the `vertices`, or else the first of those."""
        return self.node if ranges.contains(self.vertices, self.node) else self.vertices[0][0]


def find_missing(join: Join, is_shorthand: bool = False) -> Iterator[Mismatch]:
    """What the resources have and the graph lacks. This is a fault in any R, while a job's graph may have more."""
    yield from missing_vertices(join, is_shorthand)
    for rank, node in join.target_of.items():
        if wrong := join.misranked(rank):
            yield Mismatch("wrong-rank", ((rank, rank + 1),), node, wrong)
    yield from missing_properties(join)


def usable_join(graph: Graph, resources: Resources, excluded: Ranges) -> Join:
    """The graph's vertex for each rank that is not excluded."""
    return Join(graph, resources.without_ranks(excluded))


def find_all(join: Join, excluded: Resources) -> Iterator[Mismatch]:
    """Every difference between an inventory's graph and the site, given the `usable_join` of the two.

    An excluded host runs no job, so it may be absent or hold anything. Only its rank must be right.
    """
    yield from find_outside_nodes(join.graph)
    yield from find_missing(join)
    yield from _other_nodes(join, excluded)
    yield from _extra_children(join)
    yield from _extra_properties(join)


def find_outside_nodes(graph: Graph) -> Iterator[Mismatch]:
    """The differences that a graph has from any resources."""
    nodes = graph.targets()
    for kind, vertices in graph.below(None).items():
        for vertex in ranges.members(vertices):
            has_rank, is_child = graph.rank(vertex) >= 0, kind in CHILD_TYPES
            if not (has_rank or is_child):
                continue
            alone = ((vertex, vertex + 1),)
            if ranges.intersection(graph.subtree(alone), nodes):
                if has_rank:
                    yield Mismatch("ranked-group", vertices=alone)
            elif is_child and _is_below_root(graph, vertex):
                yield Mismatch("extra-vertex", vertices=alone)


def _is_below_root(graph: Graph, vertex: int) -> bool:
    *_, top = graph.upward(vertex)
    return top != vertex and graph.path(top).count("/") == 1


def missing_vertices(join: Join, is_shorthand: bool = False) -> Iterator[Mismatch]:
    """The hosts, cores and GPUs that have no vertex. In shorthand, an exclusive vertex stands for what is below it."""
    graph = join.graph
    absent = ranges.difference(join.resources.ranks, join.ranks)
    if absent and not (is_shorthand and stand_ins(graph, None)):
        yield Mismatch("missing-host", absent)
    ranks_lacking: defaultdict[Children, list[int]] = defaultdict(list)
    for rank, node in join.target_of.items():
        lacking = join.lacking(rank)
        if lacking and not (is_shorthand and stand_ins(graph, node)):
            # A misspelt kind, such as "cores", is a fault of R_lite and not of the graph.
            ranks_lacking[tuple(item for item in lacking if not _is_misspelt(item[0]))].append(rank)
    for children, ranks in ranks_lacking.items():
        if children:
            yield Mismatch("missing-children", ranges.from_ids(ranks), join.target_of[ranks[0]], children=children)


def _is_misspelt(kind: str) -> bool:
    return kind not in CHILD_TYPES and bool(near_miss(kind, CHILD_TYPES))


def missing_properties(join: Join) -> Iterator[Mismatch]:
    ranks_lacking = defaultdict(list)
    for start, stop, names in spans.clip(list(labelled(join.resources.properties)), join.ranks):
        for rank in range(start, stop):
            own = join.graph.properties(join.target_of[rank])
            for name in names:
                if not has_property(own, name):
                    ranks_lacking[name].append(rank)
    for name, ranks in ranks_lacking.items():
        yield Mismatch("missing-property", ranges.from_ids(ranks), join.target_of[ranks[0]], property=name)


def _other_nodes(join: Join, excluded: Resources) -> Iterator[Mismatch]:
    """The nodes that stand for no usable rank."""
    graph = join.graph
    taken, misplaced = set(), []
    for node in ranges.members(ranges.difference(graph.targets(), ranges.from_ids(join.target_of.values()))):
        rank, name = graph.rank(node), graph.name(node)
        is_excluded = name == excluded.host(rank)
        # A storage node runs no broker, so R_lite does not list it.
        needs_no_rank = rank < 0 and "core" not in graph.below(node)
        if name and is_excluded:
            taken.add(rank)
        elif not (name and needs_no_rank):
            misplaced.append(node)

    extra = []
    for node in misplaced:
        name = graph.name(node)
        ranks = excluded.ranks_on([run_of(name)]) if excluded.ranks and is_name(name) else ()
        right = next((rank for rank in ranges.members(ranks) if rank not in taken), None)
        if right is None:
            extra.append(node)
        else:
            taken.add(right)
            yield Mismatch("wrong-rank", ((right, right + 1),), node, with_other_rank(graph, node, right))
    if extra:
        yield Mismatch("extra-host", node=extra[0], vertices=ranges.from_ids(extra))


def _extra_children(join: Join) -> Iterator[Mismatch]:
    graph = join.graph
    ranks_having: defaultdict[Children, list[int]] = defaultdict(list)
    for rank, node, children in join.targets(join.resources):
        below, held = graph.below(node), children_below(graph, node)
        if held != children and (extra := child.subtract(held, children)):
            ranks_having[extra].append(rank)
        if sum(ranges.size(below.get(kind, ())) for kind in CHILD_TYPES) > child.size(held):
            for vertex in _without_own_id(graph, node):
                yield Mismatch("extra-vertex", ((rank, rank + 1),), node, ((vertex, vertex + 1),))
    for children, ranks in ranks_having.items():
        yield Mismatch("extra-children", ranges.from_ids(ranks), join.target_of[ranks[0]], children=children)


def _without_own_id(graph: Graph, node: int) -> Iterator[int]:
    """Two that also have one path are one vertex to Fluxion, which is a fault of the graph alone."""
    for kind in CHILD_TYPES:
        first_with: dict[int, int] = {}
        for vertex in ranges.members(graph.below(node).get(kind, ())):
            number = graph.id(vertex)
            first = first_with.setdefault(number, vertex)
            if not 0 <= number < ID_LIMIT or graph.path(first) != graph.path(vertex):
                yield vertex


def _extra_properties(join: Join) -> Iterator[Mismatch]:
    names_by_rank = list(labelled(join.resources.properties))
    ranks_having = defaultdict(list)
    for rank, node in join.target_of.items():
        if own := join.graph.properties(node):
            listed = spans.value_at(names_by_rank, rank) or ()
            for key, name in zip(own, property_names(own)):
                if key not in listed and name not in listed:
                    ranks_having[name].append(rank)
    for name, ranks in ranks_having.items():
        yield Mismatch("extra-property", ranges.from_ids(ranks), join.target_of[ranks[0]], property=name)
