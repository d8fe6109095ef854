"""The pools of an inventory's graph, such as memory and SSDs, which R_lite does not list.

A pool is granted whole, as Fluxion books it. The pools of each kind are numbered from 0 on each node and in
each store, so that a ledger can keep them as children.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from fractions import Fraction
from functools import cached_property
from typing import NamedTuple

from .._findings.errors import Error
from .._findings.messages import quote
from .._graph.dialect import CHILD_TYPES
from .._graph.graph import Graph
from .._graph.join import Join
from .._ids import ranges, spans
from .._ids.ranges import Ranges
from .._ids.spans import Spans
from .._resources import children as child
from .._resources.children import Children
from .stock import Layout

_BYTES = {
    "B": 1,
    **{f"{prefix}B": 1000**power for power, prefix in enumerate("KMGTP", 1)},
    **{f"{prefix}iB": 1024**power for power, prefix in enumerate("KMGTP", 1)},
}

# The vertices of each kind, in the order of their numbers.
_Numbered = dict[str, list[int]]


class Held(NamedTuple):
    """What one job has of nodes, by rank, and of stores, by number."""

    nodes: Spans[Children]
    stores: Spans[Children] = ()


class OwnPool(NamedTuple):
    kind: str
    number: int
    size: int
    # The cores that share its socket or NUMA domain. None for a pool of the whole node.
    near: Ranges | None


class NodePools(NamedTuple):
    own: tuple[OwnPool, ...] = ()
    # The kinds that it draws from stores.
    shared: frozenset[str] = frozenset()


class _Place(NamedTuple):
    in_store: bool
    # A rank, or the number of a store.
    owner: int
    kind: str
    number: int


class Pools:
    def __init__(self, join: Join) -> None:
        self._graph = graph = join.graph
        self._vertices = _pool_vertices(graph)
        # Each kind is counted in the unit of its first pool.
        self.units = {kind: graph.unit(vertices[0][0]) for kind, vertices in self._vertices.items()}
        stores: dict[int, _Numbered] = defaultdict(lambda: defaultdict(list))
        for kind, vertex in self._usable(graph.below(None)):
            if (parent := graph.parent(vertex)) is not None:
                stores[parent][kind].append(vertex)
        self._in_store = [dict(numbered) for numbered in stores.values()]
        store_at = {parent: number for number, parent in enumerate(stores)}
        self._on_rank: dict[int, _Numbered] = {}
        on_nodes, serving = [], []
        for rank, target, children in join.targets(join.resources) if self._vertices else ():
            own = self._read_node(rank, target, children)
            drawn = {
                kind: store_at[upper]
                for upper in reversed(list(graph.upward(target)))
                if upper in store_at
                for kind in self._in_store[store_at[upper]]
                if kind not in graph.below(target) and kind not in dict(children)
            }
            on_nodes.append((rank, rank + 1, NodePools(own, frozenset(drawn))))
            serving.append((rank, rank + 1, drawn))
        self.on_nodes = spans.joined(on_nodes)
        # For each rank, the store from which it draws each kind.
        self.serving = spans.joined(span for span in serving if span[2])

    def store_layouts(self) -> Spans[Layout]:
        return [
            (
                number,
                number + 1,
                Layout((), {kind: dict(enumerate(map(self._size, own))) for kind, own in store.items()}),
            )
            for number, store in enumerate(self._in_store)
        ]

    def in_own_unit(self, kind: str, amount: int, unit: str) -> int:
        """A jobspec's amount as the inventory counts that kind, rounded up."""
        if (ratio := self._ratio(kind, unit)) is None:
            own = quote(self.units[kind])
            raise Error(f"the inventory counts {quote(kind)} in {own}, to which {quote(unit)} does not convert")
        return math.ceil(amount * ratio)

    def vertices(self, held: Held, *, exclusive: bool) -> Ranges:
        """The vertices of the pools in `held`. An exclusive job has those of its nodes without saying."""
        owners = [(self._in_store[store], children) for store, _, children in held.stores]
        if self._on_rank and not exclusive:
            by_rank = ((rank, children) for start, stop, children in held.nodes for rank in range(start, stop))
            owners += [(self._on_rank[rank], children) for rank, children in by_rank if rank in self._on_rank]
        return ranges.from_ids(
            numbered[kind][number]
            for numbered, children in owners
            for kind, ids in children
            if kind in numbered
            for number in ranges.members(ids.ranges)
        )

    def held_in(self, job: Graph) -> Held:
        """The pools at or below the vertices that a job's graph marks exclusive. Fluxion too finds them by path."""
        marked = ranges.difference(job.exclusive, ranges.unite(map(job.of_type, CHILD_TYPES)))
        places = {place for vertex in ranges.members(marked) for place in self._under.get(job.path(vertex), ())}
        return Held(_as_children(p for p in places if not p.in_store), _as_children(p for p in places if p.in_store))

    @cached_property
    def _under(self) -> dict[str, list[_Place]]:
        found = defaultdict(list)
        for in_store, owners in ((False, self._on_rank.items()), (True, enumerate(self._in_store))):
            for owner, numbered in owners:
                for kind, vertices in numbered.items():
                    for number, vertex in enumerate(vertices):
                        place = _Place(in_store, owner, kind, number)
                        for upper in self._graph.upward(vertex):
                            found[self._graph.path(upper)].append(place)
        found.pop("", None)
        return found

    def _read_node(self, rank: int, target: int, children: Children) -> tuple[OwnPool, ...]:
        graph, listed, found = self._graph, dict(children), []
        below = graph.below(target)
        near: dict[int | None, Ranges | None] = {target: None}
        for kind, vertex in self._usable(below):
            if (parent := graph.parent(vertex)) not in near and parent is not None:
                inside = ranges.intersection(graph.subtree(((parent, parent + 1),)), below.get("core", ()))
                near[parent] = graph.ids(inside) or None
            if kind in listed:
                # R_lite numbers this kind itself, and the graph adds only the sizes.
                number = graph.id(vertex)
            else:
                numbered = self._on_rank.setdefault(rank, {}).setdefault(kind, [])
                number = len(numbered)
                numbered.append(vertex)
            found.append(OwnPool(kind, number, self._size(vertex), near[parent]))
        return tuple(found)

    def _usable(self, by_type: dict[str, Ranges]) -> Iterator[tuple[str, int]]:
        """A status other than 0 marks a pool as down."""
        for kind, vertices in by_type.items():
            for vertex in ranges.members(vertices) if kind in self._vertices else ():
                if not self._graph.status(vertex):
                    yield kind, vertex

    def _size(self, vertex: int) -> int:
        """Fluxion ignores units, so a size whose unit does not convert counts as it stands."""
        graph = self._graph
        return max(0, graph.size(vertex) * (self._ratio(graph.type(vertex), graph.unit(vertex)) or 1) // 1)

    def _ratio(self, kind: str, unit: str) -> Fraction | int | None:
        own = self.units.get(kind, "")
        if unit == own or not unit or not own:
            return 1
        return Fraction(_BYTES[unit], _BYTES[own]) if unit in _BYTES and own in _BYTES else None


def _pool_vertices(graph: Graph) -> dict[str, Ranges]:
    """The vertices of the types that are neither nodes, cores nor GPUs, and never contain anything."""
    return {
        kind: vertices
        for kind, vertices in graph.types().items()
        if kind not in CHILD_TYPES
        and not ranges.intersection(vertices, graph.targets())
        and not any(map(graph.children, ranges.members(vertices)))
    }


def _as_children(places: Iterable[_Place]) -> Spans[Children]:
    numbers: dict[int, dict[str, list[int]]] = {}
    for place in sorted(places):
        numbers.setdefault(place.owner, {}).setdefault(place.kind, []).append(place.number)
    return [
        (owner, owner + 1, child.children_of({kind: ranges.from_ids(ids) for kind, ids in kinds.items()}))
        for owner, kinds in numbers.items()
    ]
