"""Walking up and down a graph, in all its subsystems and without mirror edges."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from itertools import chain

from .._ids import ranges
from .._ids.ranges import Ranges
from .columns import gathered
from .graph import Graph
from .links import NONE


def with_ancestors(graph: Graph, vertices: Ranges, but: Ranges = ()) -> Ranges:
    """The vertices and all above them, without passing through those in `but`."""
    parents, uppers = graph.links.parents, graph.index.cross_links.uppers

    def step(lower: Ranges) -> Ranges:
        above = {*gathered(parents, lower), *_linked(uppers, lower)} - {NONE}
        return ranges.from_ids(above)

    return _reachable(graph, vertices, step, but)


def with_descendants(graph: Graph, vertices: Ranges) -> Ranges:
    lowers = graph.index.cross_links.lowers

    def step(upper: Ranges) -> Ranges:
        return ranges.unite([*map(graph.children, ranges.members(upper)), ranges.from_ids(_linked(lowers, upper))])

    return _reachable(graph, vertices, step, ())


def holders(graph: Graph, vertex: int) -> list[int]:
    """The vertex's parent, or if nothing contains it, what is above it in other subsystems."""
    parent = graph.parent(vertex)
    if parent is not None:
        return [parent]
    return [upper for upper in graph.index.cross_links.uppers.get(vertex, ()) if ranges.contains(graph.rows, upper)]


def _linked(links: dict[int, list[int]], vertices: Ranges) -> Iterable[int]:
    return chain.from_iterable(filter(None, map(links.get, ranges.members(vertices)))) if links else ()


def _reachable(graph: Graph, starts: Ranges, step: Callable[[Ranges], Ranges], but: Ranges) -> Ranges:
    found = fresh = starts
    while fresh:
        reached = ranges.intersection(step(fresh), graph.rows)
        fresh = ranges.difference(ranges.difference(reached, found), but)
        found = ranges.union(found, fresh)
    return found
