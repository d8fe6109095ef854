"""Cutting the graph of a part out of a graph, and renumbering it.

A vertex is *held* if R_lite lists it: a target, or a child of its rank. Above held vertices are
containers, such as racks and sockets, which stay while something in them does. The rest, such as
memory and SSDs, are *bystanders*, which stay while their parent does.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property

from .._ids import ranges, spans
from .._json.values import Json
from .._os.collector import collector_paused
from .._resources import placement
from .._resources.resources import Moves, Resources
from .agreement import join, stand_ins
from .dialect import id_of, name_of
from .growing import completed
from .hierarchy import Hierarchy
from .reader import structure_of
from .structure import Structure

_Changes = defaultdict[str, Json]


class Cutter:
    """Edits of one graph, which belongs to the resources `before`."""

    def __init__(self, structure: Structure, before: Resources, is_shorthand: bool) -> None:
        self._structure = structure
        self._metadata = structure.metadata
        self._before = before
        self._is_shorthand = is_shorthand
        self._hierarchy = Hierarchy(structure)
        self._target_of = join(structure, before)
        self._joined_ranks = ranges.from_ids(self._target_of)

    def restricted(self, after: Resources, keep_rankless: bool) -> Json:
        with collector_paused():
            changes: _Changes = defaultdict(dict)
            kept = self._kept(after)
            if keep_rankless and after.ranks:
                kept |= self._rankless(kept)
            for rank, target in self._targets(after):
                self._set_rank(target, rank, changes)
            loosened = self._loosened(after)
            for vertex in loosened:
                changes[vertex]["exclusive"] = None
            graph = self._hierarchy.subgraph(kept, changes)
        return completed(structure_of(graph), after, True, loosened) if loosened else graph

    def allocated(self, part: Resources, exclusive: bool) -> Json:
        changes: _Changes = defaultdict(dict)
        taken: set[str] = set()
        for rank, target in self._targets(part):
            self._set_rank(target, rank, changes)
            taken.update([target, *self._structure.all_below(target)] if exclusive else self._held(rank, target, part))
            properties = self._metadata[target].get("properties", {})
            if any(name.startswith("+") for name in properties):
                lasting = {name: value for name, value in properties.items() if not name.startswith("+")}
                changes[target]["properties"] = lasting or None
        kept = self._hierarchy.with_ancestors([*taken, *(target for _, target in self._targets(part))])
        for vertex in kept:
            if (vertex in taken) != self._metadata[vertex].get("exclusive", False):
                changes[vertex]["exclusive"] = vertex in taken or None
        return self._hierarchy.subgraph(kept, changes)

    def renumbered(self, after: Resources, moves: Moves) -> Json:
        with collector_paused():
            changes: _Changes = defaultdict(dict)
            for rank, target in self._target_of.items():
                new_rank = rank + (spans.value_at(moves, rank) or 0)
                self._set_rank(target, new_rank, changes)
                new_children = dict(spans.value_at(after.children, new_rank) or ())
                for kind, ids in spans.value_at(self._before.children, rank) or ():
                    if ids != new_children[kind]:
                        self._number_from_zero(self._structure.below[target].get(kind, []), ids.ranges, changes)
            return self._hierarchy.subgraph(self._kept(self._before), changes)

    def _targets(self, resources: Resources) -> Iterator[tuple[int, str]]:
        for rank in ranges.members(ranges.intersection(resources.ranks, self._joined_ranks)):
            yield rank, self._target_of[rank]

    def _held(self, rank: int, target: str, resources: Resources) -> Iterator[str]:
        """The vertices of the children that a rank has in `resources`."""
        for kind, ids in spans.value_at(resources.children, rank) or ():
            for vertex in self._structure.below[target].get(kind, ()):
                if ranges.contains(ids.ranges, id_of(vertex, self._metadata[vertex])):
                    yield vertex

    @cached_property
    def _not_bystanders(self) -> set[str]:
        below = self._structure.below
        found = list(self._structure.targets)
        for target in self._structure.targets:
            found += below[target].get("core", []) + below[target].get("gpu", [])
        for rank, target in self._target_of.items():
            for kind, _ in spans.value_at(self._before.children, rank) or ():
                found += below[target].get(kind, []) if kind not in ("core", "gpu") else []
        return self._hierarchy.with_ancestors(found)

    def _kept(self, after: Resources) -> set[str]:
        if not after.ranks:
            return set()
        others = self._not_bystanders
        roots = (vertex for vertex in self._structure.all_below(None) if not self._hierarchy.graph.in_degree(vertex))
        held = [root for root in roots if root not in others]
        for rank, target in self._targets(after):
            held += [target, *self._held(rank, target, after)]
        kept = self._hierarchy.with_ancestors(held)
        bystanders = self._hierarchy.with_contents(kept, but=others) - kept
        return kept | self._hierarchy.with_ancestors(bystanders, but=others)

    def _rankless(self, kept: set[str]) -> set[str]:
        """The vertices with no rank, but for those that hang from a node that leaves, in any subsystem."""
        gone = self._hierarchy.with_descendants(target for target in self._structure.targets if target not in kept)
        outside = (vertex for vertex in self._structure.all_below(None) if vertex not in gone)
        return self._hierarchy.with_ancestors(
            vertex for vertex in outside if self._metadata[vertex].get("rank", -1) < 0
        )

    def _loosened(self, after: Resources) -> set[str]:
        """In shorthand, the exclusive vertices that lose part of what they stand for."""
        if not self._is_shorthand:
            return set()
        lost = self._before.difference(after)
        found = stand_ins(self._structure, None) if ranges.difference(lost.ranks, self._joined_ranks) else []
        for _, target in self._targets(lost):
            found += [target, *stand_ins(self._structure, target)]
        return {vertex for vertex in self._hierarchy.with_ancestors(found) if self._metadata[vertex].get("exclusive")}

    def _set_rank(self, target: str, rank: int, changes: _Changes) -> None:
        # Below a target with a rank, a vertex with none is meant to have none.
        right = (rank, -1) if self._metadata[target].get("rank", -1) >= 0 else (rank,)
        for vertex in [target, *self._structure.all_below(target)]:
            if self._metadata[vertex].get("rank", -1) not in right:
                changes[vertex]["rank"] = rank

    def _number_from_zero(self, vertices: list[str], held: ranges.Ranges, changes: _Changes) -> None:
        moves = placement.to_zero(held)
        for vertex in vertices:
            metadata = self._metadata[vertex]
            old = id_of(vertex, metadata)
            if not (by := spans.value_at(moves, old)):
                continue
            changes[vertex]["id"] = old + by
            basename = metadata.get("basename", metadata["type"])
            if name_of(vertex, metadata) == f"{basename}{old}":
                self._rename(vertex, f"{basename}{old + by}", changes)

    def _rename(self, vertex: str, name: str, changes: _Changes) -> None:
        """Give a vertex another name, in its own paths and in those below it."""
        if "name" in self._metadata[vertex]:
            changes[vertex]["name"] = name
        affected = self._hierarchy.with_descendants([vertex])
        for subsystem, old in self._metadata[vertex].get("paths", {}).items():
            depth = old.count("/")
            for lower in affected:
                paths = changes[lower].get("paths") or self._metadata[lower].get("paths", {})
                steps = paths.get(subsystem, "").split("/")
                if steps[depth : depth + 1] == old.split("/")[-1:]:
                    changes[lower]["paths"] = {
                        **paths,
                        subsystem: "/".join([*steps[:depth], name, *steps[depth + 1 :]]),
                    }
