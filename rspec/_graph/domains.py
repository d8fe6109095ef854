"""The resources that a vertex such as a rack or a socket contains."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from dataclasses import replace
from functools import cache

from .._ids import ranges, spans
from .._ids.ranges import Ranges
from .._ids.spans import Spans
from .._resources import children as child
from .._resources.children import Children
from .._resources.resources import Resources, combine, unite_all
from .._resources.topology import Topology
from .graph import Graph
from .join import Join
from .topology import NodeReader


def splits(join: Join, kinds: Collection[str]) -> Spans[tuple[Children, ...]]:
    """For each rank that has vertices of these types inside it, which of its children each contains."""
    graph, reader = join.graph, NodeReader(join.alike)

    @cache
    def split(target: int, children: Children) -> tuple[Children, ...]:
        topology = reader.topology(target)
        domains = (part for part in topology.walk() if part.type in kinds and part is not topology)
        return tuple(held for domain in domains for held in _held_by_each(domain, children) if held)

    return spans.joined(
        (rank, rank + 1, parts)
        for rank, target, children in join.targets(join.resources)
        if not graph.below(target).keys().isdisjoint(kinds) and (parts := split(join.alike.first(target), children))
    )


def _held_by_each(part: Topology, children: Children) -> Iterator[Children]:
    """Which of these children each sibling that the part stands for has in it."""
    siblings = [replace(part, ids=((number, number + 1),)) for number in ranges.members(part.ids)] or [part]
    return (child.intersect(children, sibling.ids_of(dict(children))) for sibling in siblings)


def groups(join: Join, kind: str) -> Iterator[Ranges]:
    """The ranks in each vertex of this type that contains whole nodes."""
    containers = set(ranges.members(join.graph.below(None).get(kind, ())))
    ranks: dict[int, list[int]] = {}
    for rank, target in join.target_of.items() if containers else ():
        for upper in containers.intersection(join.graph.upward(target)):
            ranks.setdefault(upper, []).append(rank)
    return (ranges.from_ids(ranks[vertex]) for vertex in sorted(ranks))


def resources_under(join: Join, vertices: Ranges) -> Resources:
    """What R_lite has at or below some vertices."""
    graph, tops = join.graph, set(ranges.members(vertices))
    whole = ranges.from_ids(rank for rank, target in join.target_of.items() if tops.intersection(graph.upward(target)))
    rank_of = {target: rank for rank, target in join.target_of.items()}
    held = [spans.clip(join.resources.children, whole)]
    for vertex in tops:
        target = next((upper for upper in graph.upward(vertex) if upper in rank_of), vertex)
        if target != vertex:
            rank = rank_of[target]
            if children := _children_in(graph, vertex, target, spans.value_at(join.resources.children, rank) or ()):
                held.append([(rank, rank + 1, children)])
    return join.resources.holding(unite_all(held, lambda left, right: combine(left, right, child.unite)))


def _children_in(graph: Graph, vertex: int, target: int, children: Children) -> Children:
    inside, below = graph.subtree(((vertex, vertex + 1),)), graph.below(target)
    ids = {kind: graph.ids(ranges.intersection(below.get(kind, ()), inside)) for kind, _ in children}
    return child.intersect(children, child.children_of(ids))
