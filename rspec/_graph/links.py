"""A graph's edges between rows, and the indexes that follow from them and from the vertices' types."""

from __future__ import annotations

from array import array
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from itertools import compress, count, islice
from operator import is_not, ne, or_
from typing import NamedTuple, Optional

from .._ids import ranges
from .._ids.ranges import Ranges
from .columns import EdgeShape, RowRanges, Vertices, gathered
from .dialect import CONTAINMENT, TARGET_TYPES, points_up

NONE = -1
# For each target, and under None for what no target contains: its vertices by type.
Contents = dict[Optional[int], dict[str, Ranges]]


class Links:
    """One row an edge. For each vertex, its parent in containment and the edge from there, or NONE."""

    __slots__ = ("parent_edges", "parents", "shapes", "sources", "targets")

    def __init__(
        self,
        sources: array[int],
        targets: array[int],
        shapes: list[EdgeShape],
        parents: array[int],
        parent_edges: array[int],
    ) -> None:
        self.sources = sources
        self.targets = targets
        self.shapes = shapes
        self.parents = parents
        self.parent_edges = parent_edges

    def copy(self) -> Links:
        return Links(self.sources[:], self.targets[:], self.shapes[:], self.parents[:], self.parent_edges[:])

    def gathered(self, vertices: RowRanges, edges: Sequence[int]) -> Links:
        """Some edges between some vertices, with both numbered anew in the order given."""
        new_row = dict(zip(ranges.members(vertices), count())).get
        new_edge = dict(zip(edges, count())).get
        return Links(
            array("i", [new_row(self.sources[edge], NONE) for edge in edges]),
            array("i", [new_row(self.targets[edge], NONE) for edge in edges]),
            [self.shapes[edge] for edge in edges],
            array("i", [new_row(parent, NONE) for parent in gathered(self.parents, vertices)]),
            array("i", [new_edge(edge, NONE) for edge in gathered(self.parent_edges, vertices)]),
        )


class SiblingRun(NamedTuple):
    """Neighbouring rows that are siblings of one type. A node's cores are usually one run."""

    start: int
    stop: int
    parent: int
    type: str


class CrossLinks(NamedTuple):
    """The edges that are not a vertex's parent edge: mirrors, and those of other subsystems."""

    # Each is filed under its lower end, so that finding a few vertices' edges is cheap.
    edges: dict[int, list[int]]
    uppers: dict[int, list[int]]
    lowers: dict[int, list[int]]


class GraphIndex:
    """Built on first use. Graphs that differ only in metadata, or in which rows they keep, share one."""

    def __init__(self, vertices: Vertices, links: Links) -> None:
        self._vertices = vertices
        self._links = links

    @cached_property
    def runs(self) -> list[SiblingRun]:
        shapes, parents = self._vertices.shapes, self._links.parents
        differs = map(or_, map(is_not, shapes, islice(shapes, 1, None)), map(ne, parents, islice(parents, 1, None)))
        starts = [0, *compress(count(1), differs)] if shapes else []
        stops = [*starts[1:], len(shapes)]
        return [SiblingRun(start, stop, parents[start], shapes[start].type) for start, stop in zip(starts, stops)]

    @cached_property
    def children(self) -> dict[int, Ranges]:
        found = defaultdict(list)
        for start, stop, parent, _ in self.runs:
            found[parent].append((start, stop))
        return {parent: ranges.merge(pairs) for parent, pairs in found.items()}

    @cached_property
    def by_type(self) -> dict[str, Ranges]:
        found = defaultdict(list)
        for start, stop, _, kind in self.runs:
            found[kind].append((start, stop))
        return {kind: ranges.merge(pairs) for kind, pairs in found.items()}

    @cached_property
    def targets(self) -> Ranges:
        return ranges.merge(run[:2] for run in self.runs if run.type in TARGET_TYPES)

    @cached_property
    def contents(self) -> Contents:
        parents = self._links.parents
        # For each vertex, the contents of the target that it is in, to which its children are added.
        contents_of: dict[int, dict[str, list[tuple[int, int]]]] = {
            row: {} for row in [NONE, *ranges.members(self.targets)]
        }
        owners = dict(contents_of)
        for start, stop, above, kind in self.runs:
            if kind in TARGET_TYPES:
                continue
            if above not in contents_of:
                climbed = []
                while above not in contents_of:
                    climbed.append(above)
                    above = parents[above]
                contents_of.update(dict.fromkeys(climbed, contents_of[above]))
            contents_of[above].setdefault(kind, []).append((start, stop))
        return {
            None if owner == NONE else owner: {kind: ranges.merge(pairs) for kind, pairs in held.items()}
            for owner, held in owners.items()
        }

    @cached_property
    def all_contents(self) -> dict[int | None, Ranges]:
        return {owner: ranges.unite(by_type.values()) for owner, by_type in self.contents.items()}

    @cached_property
    def cross_links(self) -> CrossLinks:
        links = self._links
        found = CrossLinks({}, {}, {})
        if len(links.shapes) == len(links.parents) - links.parents.count(NONE):
            return found
        for edge, (upper, lower) in enumerate(zip(links.sources, links.targets)):
            if links.parent_edges[lower] == edge:
                continue
            if links.parents[lower] != upper and self._points_up(edge):
                upper, lower = lower, upper
            found.edges.setdefault(lower, []).append(edge)
            if links.parents[lower] != upper:
                found.uppers.setdefault(lower, []).append(upper)
                found.lowers.setdefault(upper, []).append(lower)
        return found

    def _points_up(self, edge: int) -> bool:
        named = self._links.shapes[edge].relations
        ends = self._links.sources[edge], self._links.targets[edge]
        if CONTAINMENT in named:
            return points_up(named[CONTAINMENT], *map(self._vertices.path, ends))
        subsystem = next(iter(named))
        return points_up(named[subsystem], *(self._vertices.shapes[end].paths.get(subsystem, "") for end in ends))
