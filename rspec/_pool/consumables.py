"""The consumables of an inventory's graph: vertices such as memory and SSDs, which have a size and contain nothing.

One is granted whole, as Fluxion books it. Those outside any node belong to a *container*, such as a rack, and a node
that has none of a kind draws on the nearest container above it. On each node and in each container, the consumables
of a kind are numbered from 0, so that a node table can keep them as it keeps cores.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterator
from fractions import Fraction
from typing import NamedTuple

from .._findings.messages import quote
from .._graph.dialect import CHILD_TYPES
from .._graph.graph import Graph
from .._graph.join import Join
from .._ids import ranges, spans
from .._ids.ranges import Ranges
from .._ids.spans import Spans
from .._resources import children as child
from .._resources.children import Children
from .errors import Unsatisfiable
from .node_table import Selection
from .nodes import NodeType

_BYTES = {
    "B": 1,
    **{f"{prefix}B": 1000**power for power, prefix in enumerate("KMGTP", 1)},
    **{f"{prefix}iB": 1024**power for power, prefix in enumerate("KMGTP", 1)},
}

# The vertices of each kind, in the order of their numbers.
_Numbered = dict[str, list[int]]


class Consumable(NamedTuple):
    kind: str
    number: int
    size: int
    # The cores that share its socket or NUMA domain. None if it belongs to the whole node.
    near_cores: Ranges | None


class NodeConsumables(NamedTuple):
    own: tuple[Consumable, ...] = ()
    # The kinds that the node draws from containers.
    shared_kinds: frozenset[str] = frozenset()


class _Location(NamedTuple):
    """Where the tables keep one consumable."""

    is_in_container: bool
    # A rank, or the number of a container.
    owner: int
    kind: str
    number: int


class Consumables:
    def __init__(self, join: Join) -> None:
        self._graph = graph = join.graph
        self._vertices = _consumable_vertices(graph)
        # Each kind is counted in the unit of its first vertex.
        self.units = {kind: graph.unit(vertices[0][0]) for kind, vertices in self._vertices.items()}
        self._by_rank: dict[int, _Numbered] = {}
        self._by_container: list[_Numbered] = []
        self._container_numbers: dict[int, int] = {}
        self._locations: dict[int, _Location] = {}
        self._read_containers()
        on_nodes, sources = [], []
        for rank, target, children in join.targets(join.resources) if self._vertices else ():
            containers = self._containers_of(target, children)
            own = self._read_node(rank, target, children)
            on_nodes.append((rank, rank + 1, NodeConsumables(own, frozenset(containers))))
            if containers:
                sources.append((rank, rank + 1, containers))
        self.on_nodes = spans.joined(on_nodes)
        # For each rank, the container from which it draws each kind.
        self.sources = spans.joined(sources)

    def containers(self) -> Iterator[tuple[int, int, _Numbered]]:
        """The number and the vertex of each container, with its consumables."""
        return ((number, vertex, self._by_container[number]) for vertex, number in self._container_numbers.items())

    def container_types(self) -> Spans[NodeType]:
        """What each container has, as if it were a node with its number for a rank."""
        found = []
        for number, numbered in enumerate(self._by_container):
            sizes = {kind: dict(enumerate(map(self._size, vertices))) for kind, vertices in numbered.items()}
            found.append((number, number + 1, NodeType((), sizes)))
        return found

    def in_own_unit(self, kind: str, amount: int, unit: str) -> int:
        """A jobspec's amount in the unit in which the inventory counts that kind, rounded up."""
        ratio = self._ratio(kind, unit)
        if ratio is None:
            own = quote(self.units[kind])
            reason = f"the inventory counts {quote(kind)} in {own}, to which {quote(unit)} does not convert"
            raise Unsatisfiable(reason)
        return math.ceil(amount * ratio)

    def vertices_of(self, selection: Selection) -> Ranges:
        """The vertices of the selected consumables, other than those that R_lite lists."""
        owners = [(self._by_container[number], children) for number, _, children in selection.containers]
        for start, stop, children in selection.nodes if self._by_rank else ():
            owners += [(self._by_rank[rank], children) for rank in range(start, stop) if rank in self._by_rank]
        return ranges.from_ids(
            numbered[kind][number]
            for numbered, children in owners
            for kind, ids in children
            if kind in numbered
            for number in ranges.members(ids.ranges)
        )

    def selection_of(self, vertices: Ranges) -> Selection:
        """The consumables among some vertices, other than those that R_lite lists."""
        found = sorted(self._locations[vertex] for vertex in ranges.members(vertices) if vertex in self._locations)
        on_nodes = [location for location in found if not location.is_in_container]
        in_containers = [location for location in found if location.is_in_container]
        return Selection(_as_children(on_nodes), _as_children(in_containers))

    def _read_containers(self) -> None:
        for kind, vertex in self._among(self._graph.below(None)):
            parent = self._graph.parent(vertex)
            if parent is None:
                continue
            if parent not in self._container_numbers:
                self._container_numbers[parent] = len(self._by_container)
                self._by_container.append({})
            container = self._container_numbers[parent]
            alike = self._by_container[container].setdefault(kind, [])
            self._locations[vertex] = _Location(True, container, kind, len(alike))
            alike.append(vertex)

    def _containers_of(self, target: int, children: Children) -> dict[str, int]:
        """For each kind that a node lacks, the nearest container above it that has some."""
        own_kinds = {*self._graph.below(target), *dict(children)}
        found: dict[str, int] = {}
        for upper in self._graph.upward(target):
            container = self._container_numbers.get(upper)
            if container is not None:
                for kind in self._by_container[container].keys() - own_kinds:
                    found.setdefault(kind, container)
        return found

    def _read_node(self, rank: int, target: int, children: Children) -> tuple[Consumable, ...]:
        graph, r_lite = self._graph, dict(children)
        below = graph.below(target)
        cores_under: dict[int | None, Ranges | None] = {target: None}
        found = []
        # They are numbered in the order of the node's Topology.
        for kind, vertex in sorted(self._among(below), key=lambda found: [*graph.upward(found[1])][::-1]):
            parent = graph.parent(vertex)
            if parent is not None and parent not in cores_under:
                cores = ranges.intersection(graph.subtree(((parent, parent + 1),)), below.get("core", ()))
                cores_under[parent] = graph.ids(cores) or None
            if kind in r_lite:
                # R_lite numbers this kind itself, and the graph adds only the sizes.
                number = graph.id(vertex)
            else:
                alike = self._by_rank.setdefault(rank, {}).setdefault(kind, [])
                number = len(alike)
                self._locations[vertex] = _Location(False, rank, kind, number)
                alike.append(vertex)
            found.append(Consumable(kind, number, self._size(vertex), cores_under[parent]))
        return tuple(found)

    def _among(self, by_type: dict[str, Ranges]) -> Iterator[tuple[str, int]]:
        """The kind and the vertex of each consumable."""
        for kind, vertices in by_type.items():
            if kind in self._vertices:
                yield from ((kind, vertex) for vertex in ranges.members(vertices))

    def _size(self, vertex: int) -> int:
        """Fluxion ignores units, so a size whose unit does not convert counts as it stands."""
        graph = self._graph
        ratio = self._ratio(graph.type(vertex), graph.unit(vertex)) or 1
        return max(0, math.floor(graph.size(vertex) * ratio))

    def _ratio(self, kind: str, unit: str) -> Fraction | int | None:
        """How many of the inventory's units for this kind make one `unit`. None if they do not convert."""
        own = self.units.get(kind, "")
        if unit == own or not unit or not own:
            return 1
        if unit in _BYTES and own in _BYTES:
            return Fraction(_BYTES[unit], _BYTES[own])
        return None


def _consumable_vertices(graph: Graph) -> dict[str, Ranges]:
    """The vertices of the types that are neither nodes, cores nor GPUs, and never contain anything."""
    return {
        kind: vertices
        for kind, vertices in graph.types().items()
        if kind not in CHILD_TYPES
        and not ranges.intersection(vertices, graph.targets())
        and not any(map(graph.children, ranges.members(vertices)))
    }


def _as_children(locations: list[_Location]) -> Spans[Children]:
    numbers: defaultdict[int, dict[str, list[int]]] = defaultdict(dict)
    for location in locations:
        numbers[location.owner].setdefault(location.kind, []).append(location.number)
    return [
        (owner, owner + 1, child.children_of({kind: ranges.from_ids(ids) for kind, ids in kinds.items()}))
        for owner, kinds in numbers.items()
    ]
