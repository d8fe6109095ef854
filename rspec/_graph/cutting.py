"""Cutting the graph of a part out of a graph, and renumbering it.

A vertex is *held* if R_lite lists it: a target, or a child of its rank. Above held vertices are
containers, such as racks and sockets, which stay while something in them does. The rest, such as
memory and SSDs, are *bystanders*, which stay while their parent does.
"""

from __future__ import annotations

from collections import defaultdict
from functools import cached_property
from operator import eq

from .._ids import ranges, spans
from .._ids.ranges import Ranges
from .._resources import placement
from .._resources.resources import Moves, Resources
from .columns import gathered
from .dialect import CHILD_TYPES
from .draft import Draft, reordered
from .graph import Graph, stretches
from .growing import completed
from .hierarchy import holders, with_ancestors, with_descendants
from .join import Join, stand_ins, with_other_rank
from .links import NONE


def with_right_ranks(join: Join) -> Graph:
    return _ranked_draft(join, join.graph.rows, join.resources).done()


def _ranked_draft(join: Join, kept: Ranges, part: Resources) -> Draft:
    """Some vertices, with the ranks that R_lite gives them."""
    draft = Draft(join.graph, kept)
    for rank in ranges.members(ranges.intersection(part.ranks, join.ranks)):
        if wrong := join.misranked(rank):
            draft.set(ranges.intersection(wrong, kept), "rank", rank)
    return draft


def _deepest_first(graph: Graph) -> Graph:
    """Fluxion's own order. With the root first, it refuses a job in shorthand once some of its nodes are released."""
    vertices = sorted(graph, key=lambda vertex: -sum(1 for _ in graph.upward(vertex)))
    return reordered(graph, stretches(vertices), graph.edge_rows())


class Cutter:
    """Edits of one graph, which belongs to the resources of `join`."""

    def __init__(self, join: Join, is_shorthand: bool) -> None:
        self.join = join
        self._graph = join.graph
        self._is_shorthand = is_shorthand

    def restricted(self, after: Resources, *, keep_rankless: bool = False) -> Graph:
        kept = self._kept(after)
        if keep_rankless and after.ranks:
            kept = ranges.union(kept, self._rankless(kept))
        draft = _ranked_draft(self.join, kept, after)
        loosened = ranges.intersection(self._loosened(after), kept)
        if not loosened:
            return draft.done()
        draft.set(loosened, "exclusive", None)
        return completed(draft.done(), after, True, set(map(self._graph.label, ranges.members(loosened))))

    def allocated(self, part: Resources, *, exclusive: bool, pools: Ranges = (), shorthand: bool = False) -> Graph:
        """What a job takes, marked exclusive, and its ancestors. In `shorthand`, less what a marked vertex contains."""
        graph = self._graph
        targets = ranges.from_ids(target for _, target, _ in self.join.targets(part))
        if not exclusive:
            held = [self.join.held(rank, children) for rank, _, children in self.join.targets(part)]
        else:
            held = [targets] if shorthand else [targets, *map(graph.all_below, ranges.members(targets))]
        taken = ranges.unite([pools, *held])
        if shorthand:
            taken = ranges.from_ids(vertex for vertex in ranges.members(taken) if not self._is_inside(vertex, taken))
        kept = with_ancestors(graph, ranges.union(taken, targets))
        draft = _ranked_draft(self.join, kept, part)
        for target in ranges.members(targets):
            # RFC 20: a property that starts with + describes the instance, and stays behind.
            properties = graph.properties(target)
            if len(lasting := {name: text for name, text in properties.items() if name[:1] != "+"}) < len(properties):
                draft.set(((target, target + 1),), "properties", lasting or None)
        above = ranges.members(ranges.difference(kept, taken))
        draft.set(ranges.from_ids(filter(graph.is_exclusive, above)), "exclusive", None)
        draft.set(taken, "exclusive", True)
        return _deepest_first(draft.done()) if shorthand else draft.done()

    @cached_property
    def allows_shorthand(self) -> bool:
        """Fluxion fills shorthand in by position, and kills the job unless each vertex has that as its unique id."""
        graph, positions = self._graph, range(len(self._graph))
        if any("uniq_id" in shape.metadata for shape in set(graph.vertices.shapes)):
            return all(map(eq, map(graph.unique_id, graph), positions))
        return all(map(eq, gathered(graph.vertices.labels, graph.rows), map(str, positions)))

    def renumbered(self, after: Resources, moves: Moves) -> Graph:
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

    def _is_inside(self, vertex: int, containers: Ranges) -> bool:
        return any(ranges.contains(containers, upper) for upper in self._graph.upward(vertex) if upper != vertex)

    @cached_property
    def _not_bystanders(self) -> Ranges:
        graph = self._graph
        inside = ranges.difference(ranges.unite(map(graph.of_type, CHILD_TYPES)), graph.all_below(None))
        found = [graph.targets(), inside]
        if set(self.join.resources.kinds()).difference(CHILD_TYPES):
            for _, target, children in self.join.targets(self.join.resources):
                found += [graph.below(target).get(kind, ()) for kind, _ in children]
        return with_ancestors(graph, ranges.unite(found))

    @cached_property
    def _bystanders_of(self) -> dict[int, Ranges]:
        """The bystanders that stay while a vertex does. Under NONE are those that hang from nothing."""
        graph = self._graph
        found = defaultdict(list)
        for vertex in ranges.members(ranges.difference(graph.rows, self._not_bystanders)):
            for upper in holders(graph, vertex) or [NONE]:
                found[upper].append(vertex)
        return {upper: ranges.from_ids(vertices) for upper, vertices in found.items()}

    @cached_property
    def _with_bystanders(self) -> Ranges:
        return ranges.from_ids(self._bystanders_of.keys() - {NONE})

    def _kept(self, after: Resources) -> Ranges:
        if not after.ranks:
            return ()
        held = [self._bystanders_of.get(NONE, ())]
        for rank, target, children in self.join.targets(after):
            held += [((target, target + 1),), self.join.held(rank, children)]
        kept = fresh = with_ancestors(self._graph, ranges.unite(held))
        bystanders: Ranges = ()
        while fresh := ranges.intersection(fresh, self._with_bystanders):
            fresh = ranges.difference(
                ranges.unite(map(self._bystanders_of.__getitem__, ranges.members(fresh))), bystanders
            )
            bystanders = ranges.union(bystanders, fresh)
        return ranges.union(kept, with_ancestors(self._graph, bystanders, but=self._not_bystanders))

    def _rankless(self, kept: Ranges) -> Ranges:
        """The vertices with no rank, but for those that hang from a node that leaves, in any subsystem."""
        graph = self._graph
        outside = graph.all_below(None)
        if graph.index.cross_links.lowers:
            outside = ranges.difference(outside, with_descendants(graph, ranges.difference(graph.targets(), kept)))
        ranks = zip(ranges.members(outside), gathered(graph.vertices.ranks, outside))
        return with_ancestors(graph, ranges.from_ids(vertex for vertex, rank in ranks if rank < 0))

    def _loosened(self, after: Resources) -> Ranges:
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
            if by := spans.value_at(moves, old):
                draft.set(((vertex, vertex + 1),), "id", old + by)
                if graph.name(vertex) == f"{basename}{old}":
                    self._rename(draft, vertex, f"{basename}{old + by}", kept)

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
