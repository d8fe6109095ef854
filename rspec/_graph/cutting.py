"""Cutting the graph of a part out of a graph, and renumbering it.

R_lite lists some vertices: nodes, and their cores and GPUs. The vertices above those, such as racks and sockets, stay
as long as anything in them does. The rest, such as memory and SSDs, are *unlisted*, and stay as long as their parent.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from itertools import chain
from operator import eq

from .._ids import ranges, spans
from .._ids.ranges import Ranges
from .._resources import placement
from .._resources.resources import Moves, Resources
from .columns import RowRanges, gathered
from .dialect import CHILD_TYPES
from .draft import Draft
from .graph import Graph
from .growing import completed
from .join import Join, stand_ins, with_other_rank
from .links import NONE


def with_ancestors(graph: Graph, vertices: RowRanges, but: Ranges = ()) -> Ranges:
    """The vertices and all above them, without passing through those in `but`."""
    parents, uppers = graph.links.parents, graph.index.cross_links.uppers
    # Many vertices have few ancestors, so those are followed one by one.
    waiting = list({*gathered(parents, vertices), *_linked(uppers, vertices)})
    seen, found = {NONE}, list(vertices)
    for vertex in waiting:
        if vertex not in seen and ranges.contains(graph.rows, vertex) and not (but and ranges.contains(but, vertex)):
            seen.add(vertex)
            found.append((vertex, vertex + 1))
            waiting += (parents[vertex], *uppers.get(vertex, ()))
    return ranges.merge(found)


def with_descendants(graph: Graph, vertices: Ranges) -> Ranges:
    lowers = graph.index.cross_links.lowers
    found = fresh = vertices
    while fresh:
        below = ranges.unite([*map(graph.children, ranges.members(fresh)), ranges.from_ids(_linked(lowers, fresh))])
        fresh = ranges.difference(ranges.intersection(below, graph.rows), found)
        found = ranges.union(found, fresh)
    return found


def parents_of(graph: Graph, vertex: int) -> list[int]:
    """The vertex's parent, or if nothing contains it, what is above it in other subsystems."""
    parent = graph.parent(vertex)
    if parent is not None:
        return [parent]
    return [upper for upper in graph.index.cross_links.uppers.get(vertex, ()) if ranges.contains(graph.rows, upper)]


def _linked(links: dict[int, list[int]], vertices: RowRanges) -> Iterable[int]:
    return chain.from_iterable(filter(None, map(links.get, ranges.members(vertices)))) if links else ()


def with_right_ranks(join: Join) -> Graph:
    """The graph with the ranks that R_lite gives its vertices."""
    return ranked_draft(join, join.graph.rows, join.resources).done()


def ranked_draft(join: Join, kept: Ranges, part: Resources) -> Draft:
    """Some vertices, with the ranks that R_lite gives them."""
    draft = Draft(join.graph, kept)
    for rank in ranges.members(ranges.intersection(part.ranks, join.ranks)):
        if wrong := join.misranked(rank):
            draft.set(ranges.intersection(wrong, kept), "rank", rank)
    return draft


class Cutter:
    """Makes the graphs of parts of one document. Keep one for many cuts, since it builds indexes."""

    def __init__(self, join: Join, is_shorthand: bool) -> None:
        self.join = join
        self._graph = join.graph
        self._is_shorthand = is_shorthand

    def restricted(self, after: Resources, *, keep_rankless: bool = False) -> Graph:
        """The graph of some of the resources. `keep_rankless` also keeps vertices outside nodes, such as SSDs."""
        kept = self._kept(after)
        if keep_rankless and after.ranks:
            kept = ranges.union(kept, self._rankless(kept))
        draft = ranked_draft(self.join, kept, after)
        broken_up = ranges.intersection(self._broken_up(after), kept)
        if not broken_up:
            return draft.done()
        draft.set(broken_up, "exclusive", None)
        return completed(draft.done(), after, True, set(map(self._graph.label, ranges.members(broken_up))))

    @cached_property
    def allows_shorthand(self) -> bool:
        """Whether each vertex's unique id is its position. Fluxion relies on that when it fills in shorthand."""
        graph, positions = self._graph, range(len(self._graph))
        if any("uniq_id" in shape.metadata for shape in set(graph.vertices.shapes)):
            return all(map(eq, map(graph.unique_id, graph), positions))
        return all(map(eq, gathered(graph.vertices.labels, graph.rows), map(str, positions)))

    def renumbered(self, after: Resources, moves: Moves) -> Graph:
        """The graph with its ranks moved. Ids that differ in `after` are numbered from 0."""
        graph, before = self._graph, self.join.resources
        kept = self._kept(before)
        draft = Draft(graph, kept)
        for rank, target, children in self.join.targets(before):
            new_rank = rank + (spans.value_at(moves, rank) or 0)
            draft.set(ranges.intersection(with_other_rank(graph, target, new_rank), kept), "rank", new_rank)
            new_children = dict(spans.value_at(after.children, new_rank) or ())
            for kind, ids in children:
                if ids != new_children[kind]:
                    self._number_from_zero(draft, graph.below(target).get(kind, ()), ids.ranges, kept)
        return draft.done()

    @cached_property
    def _listed_and_ancestors(self) -> Ranges:
        graph = self._graph
        inside = ranges.difference(ranges.unite(map(graph.of_type, CHILD_TYPES)), graph.all_below(None))
        found = [graph.targets(), inside]
        if set(self.join.resources.kinds()).difference(CHILD_TYPES):
            for _, target, children in self.join.targets(self.join.resources):
                found += [graph.below(target).get(kind, ()) for kind, _ in children]
        return with_ancestors(graph, ranges.unite(found))

    @cached_property
    def _unlisted_under(self) -> dict[int, Ranges]:
        """For each vertex, the unlisted vertices that stay as long as it does. Those with no parent are under NONE."""
        graph = self._graph
        found = defaultdict(list)
        for vertex in ranges.members(ranges.difference(graph.rows, self._listed_and_ancestors)):
            for upper in parents_of(graph, vertex) or [NONE]:
                found[upper].append(vertex)
        return {upper: ranges.from_ids(vertices) for upper, vertices in found.items()}

    @cached_property
    def _parents_of_unlisted(self) -> Ranges:
        return ranges.from_ids(self._unlisted_under.keys() - {NONE})

    def _kept(self, after: Resources) -> Ranges:
        """The vertices of some of the resources, their ancestors, and the unlisted vertices that stay with those."""
        if not after.ranks:
            return ()
        held = [self._unlisted_under.get(NONE, ())]
        for rank, target, children in self.join.targets(after):
            held += [((target, target + 1),), self.join.held(rank, children)]
        kept = with_ancestors(self._graph, ranges.unite(held))
        unlisted: Ranges = ()
        newly_kept = kept
        while parents := ranges.intersection(newly_kept, self._parents_of_unlisted):
            below = ranges.unite(self._unlisted_under[parent] for parent in ranges.members(parents))
            newly_kept = ranges.difference(below, unlisted)
            unlisted = ranges.union(unlisted, newly_kept)
        return ranges.union(kept, with_ancestors(self._graph, unlisted, but=self._listed_and_ancestors))

    def _rankless(self, kept: Ranges) -> Ranges:
        """The vertices with no rank, except those below a node that is not kept, in any subsystem."""
        graph = self._graph
        outside = graph.all_below(None)
        if graph.index.cross_links.lowers:
            outside = ranges.difference(outside, with_descendants(graph, ranges.difference(graph.targets(), kept)))
        ranks = zip(ranges.members(outside), gathered(graph.vertices.ranks, outside))
        return with_ancestors(graph, ranges.from_ids(vertex for vertex, rank in ranks if rank < 0))

    def _broken_up(self, after: Resources) -> Ranges:
        """In shorthand, the exclusive vertices that lose part of what they stand for."""
        if not self._is_shorthand:
            return ()
        graph, lost = self._graph, self.join.resources.difference(after)
        found = stand_ins(graph, None) if ranges.difference(lost.ranks, self.join.ranks) else []
        for _, target, _ in self.join.targets(lost):
            found += [target, *stand_ins(graph, target)]
        return ranges.intersection(with_ancestors(graph, ranges.from_ids(found)), graph.exclusive)

    def _number_from_zero(self, draft: Draft, vertices: Ranges, held: Ranges, kept: Ranges) -> None:
        graph, moves = self._graph, placement.to_zero(held)
        for vertex in ranges.members(vertices):
            old, basename = graph.id(vertex), graph.basename(vertex)
            if shift := spans.value_at(moves, old):
                draft.set(((vertex, vertex + 1),), "id", old + shift)
                if graph.name(vertex) == f"{basename}{old}":
                    self._rename(draft, vertex, f"{basename}{old + shift}", kept)

    def _rename(self, draft: Draft, vertex: int, name: str, kept: Ranges) -> None:
        """Give a vertex another name, in its own paths and in those below it."""
        graph, itself = self._graph, ((vertex, vertex + 1),)
        if "name" in graph.given(vertex):
            draft.set(itself, "name", name)
        for lower in ranges.members(ranges.intersection(with_descendants(graph, itself), kept)):
            paths = draft.paths(lower)
            for subsystem, old in graph.paths(vertex).items():
                depth, steps = old.count("/"), paths.get(subsystem, "").split("/")
                if steps[depth : depth + 1] == old.split("/")[-1:]:
                    paths[subsystem] = "/".join([*steps[:depth], name, *steps[depth + 1 :]])
            if paths:
                draft.set_paths(lower, paths)
