"""The machine as a tree: containers such as racks, the nodes in those, and domains such as sockets in the nodes.

Its leaves are the ids that the node tables keep. A vertex with no such id below it cannot be booked, and is left out.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache, cached_property, reduce

from .._graph.dialect import TARGET_TYPES, default_id
from .._graph.join import Join
from .._ids import ranges, spans
from .._ids.hostlist import Hostlist
from .._ids.idset import IdSet
from .._ids.ranges import Ranges
from .._ids.spans import Spans
from .._resources import children as child
from .._resources import placement
from .._resources.children import Children
from .._resources.topology import Topology
from .consumables import Consumables
from .masks import Mask, RankBits
from .nodes import NodeType

_IDS_REMEMBERED = 64


def is_among(ids: IdSet | Hostlist | None, number: int, name: str) -> bool:
    """Whether a jobspec's `id` allows a vertex."""
    return ids is None or (number if isinstance(ids, IdSet) else name) in ids


@dataclass(eq=False)
class Vertex:
    kind: str
    id: int
    name: str
    # The vertices directly in it, other than leaves and nodes.
    parts: list[Vertex] = field(default_factory=list)
    # The leaves directly in it, as the tables number them.
    leaves: Children = ()
    # The id and the name of each consumable among those, by its kind and number.
    labels: dict[tuple[str, int], tuple[int, str]] = field(default_factory=dict)
    # The types of all that is in it, at any depth.
    kinds: set[str] = field(default_factory=set)

    def walk(self) -> Iterator[Vertex]:
        waiting = [self]
        while waiting:
            yield (vertex := waiting.pop())
            waiting += reversed(vertex.parts)


@dataclass(eq=False)
class Domain(Vertex):
    """A node, or a vertex inside one. Alike nodes share theirs, so a node's own `id` and `name` are blank."""

    # The names on the way down from the node.
    path: tuple[str, ...] = ()
    # For a core that contains threads or the like, its own id. Only the job that has the core can have those.
    itself: Children = ()

    @cached_property
    def cores_with_parts(self) -> list[Domain]:
        return [vertex for vertex in self.walk() if isinstance(vertex, Domain) and vertex.itself]

    @cached_property
    def all_leaves(self) -> Children:
        return reduce(child.unite, (vertex.leaves for vertex in self.walk()))


@dataclass(eq=False)
class Container(Vertex):
    """A vertex outside the nodes."""

    parent: Container | None = None
    # Its vertex in the graph, if there is a graph.
    row: int | None = None
    # Its number in the table of containers, if it has leaves.
    number: int = -1
    # The nodes directly in it, and those at any depth.
    own_nodes: Mask = 0
    nodes: Mask = 0

    def upward(self) -> Iterator[Container]:
        container: Container | None = self
        while container:
            yield container
            container = container.parent


class Hierarchy:
    def __init__(
        self,
        join: Join,
        node_types: Spans[NodeType],
        topologies: Spans[Topology],
        consumables: Consumables,
        bits: RankBits,
    ) -> None:
        self._join = join
        self._bits = bits
        self._nodes_with_ids: dict[IdSet | Hostlist, Mask] = {}
        # Above the graph's roots, of which there may be several.
        self.top = Container("", -1, "")
        self._containers: dict[int | None, Container] = {None: self.top}
        self.nodes = self._read_nodes(node_types, topologies)
        self._read_consumables(consumables)
        # The container that each rank is directly in.
        self.parents = self._read_parents()
        for start, stop, container, node in spans.overlay(self.parents, self.nodes):
            if container and node:
                container.own_nodes |= bits.mask_of_range(start, stop)
                container.kinds |= {node.kind, *node.kinds}
        self.containers = [vertex for vertex in self.top.walk() if isinstance(vertex, Container)]
        for container in reversed(self.containers):
            container.nodes |= container.own_nodes
            if container.parent:
                container.parent.nodes |= container.nodes
                container.parent.kinds |= {container.kind, *container.kinds}
        # The types that occur inside nodes; those that are or hold nodes; and the others, such as a rack's SSDs.
        self.inner_kinds = {kind for node in spans.grouped(self.nodes) for kind in node.kinds}
        self.node_holding_kinds = {*TARGET_TYPES, *(each.kind for each in self.containers if each.nodes)}
        self.nodeless_kinds = {
            kind for each in self.containers for kind in (each.kind, *dict(each.leaves))
        } - self.node_holding_kinds

    def nodes_among(self, ids: IdSet | Hostlist) -> Mask:
        """The nodes that a jobspec's `id` allows. Without a graph, they have the ids that Fluxion would give them."""
        if ids not in self._nodes_with_ids:
            join, found = self._join, []
            for start, stop, naming in join.resources.hosts:
                for rank in range(start, stop):
                    host, target = placement.host_name(naming, rank), join.target_of.get(rank)
                    if is_among(ids, default_id("node", host, -1) if target is None else join.graph.id(target), host):
                        found.append(rank)
            if len(self._nodes_with_ids) == _IDS_REMEMBERED:
                self._nodes_with_ids.clear()
            self._nodes_with_ids[ids] = self._bits.mask_of(ranges.from_ids(found))
        return self._nodes_with_ids[ids]

    def rows_of_domain(self, rank: int, domain: Domain) -> Ranges:
        """The graph's vertices for a domain of one rank, and for all that it contains."""
        graph, row = self._join.graph, self._join.target_of.get(rank)
        if row is None:
            return ()
        if not domain.path:
            return ranges.union(((row, row + 1),), graph.all_below(row))
        for name in domain.path:
            inside: Iterator[int] = ranges.members(graph.children(row))
            row = next(each for each in inside if (graph.vertices.leaves[each] or graph.name(each)) == name)
        return graph.subtree(((row, row + 1),))

    def _read_nodes(self, node_types: Spans[NodeType], topologies: Spans[Topology]) -> Spans[Domain]:
        graph, node = self._join.graph, cache(_read_node)
        kinds = spans.joined((rank, rank + 1, graph.type(target)) for rank, target in self._join.target_of.items())
        described = [
            (start, stop, (kind, topology)) for start, stop, kind, topology in spans.overlay(kinds, topologies)
        ]
        found = []
        for start, stop, node_type, description in spans.overlay(node_types, described):
            kind, topology = description or (None, None)
            if node_type:
                found.append((start, stop, node(kind or "node", topology or Topology(), node_type)))
        return spans.joined(found)

    def _read_consumables(self, consumables: Consumables) -> None:
        graph = self._join.graph
        for number, row, rows_by_kind in consumables.containers():
            container = self._container(row)
            container.number = number
            container.leaves = child.children_of({kind: ((0, len(rows)),) for kind, rows in rows_by_kind.items()})
            container.kinds.update(rows_by_kind)
            for kind, rows in rows_by_kind.items():
                container.labels.update(((kind, n), (graph.id(each), graph.name(each))) for n, each in enumerate(rows))

    def _read_parents(self) -> Spans[Container]:
        join, graph = self._join, self._join.graph
        if not join.target_of:
            # As in the graph that Fluxion builds from R_lite.
            cluster = Container("cluster", 0, "cluster0", parent=self.top)
            self.top.parts.append(cluster)
            return [(start, stop, cluster) for start, stop in join.resources.ranks]
        targets = set(ranges.members(graph.targets()))
        found = [(start, stop, self.top) for start, stop in ranges.difference(join.resources.ranks, join.ranks)]
        for rank, target in join.target_of.items():
            outermost = [row for row in graph.upward(target) if row in targets][-1]
            found.append((rank, rank + 1, self._container(graph.parent(outermost))))
        return spans.joined(sorted(found, key=lambda span: span[0]))

    def _container(self, row: int | None) -> Container:
        """The container for a vertex of the graph, made with those above it if it is new."""
        graph, known = self._join.graph, self._containers
        if row is None or row in known:
            return known[row]
        for upper in reversed(list(graph.upward(row))):
            if upper not in known:
                parent = known[graph.parent(upper)]
                known[upper] = Container(
                    graph.type(upper), graph.id(upper), graph.name(upper), parent=parent, row=upper
                )
                parent.parts.append(known[upper])
        return known[row]


def _read_node(kind: str, topology: Topology, node_type: NodeType) -> Domain:
    positions: Counter[str] = Counter()
    # Where several domains list an id, it counts in the first and innermost.
    unplaced = node_type.children

    def read(part: Topology, domain: Domain) -> Domain:
        nonlocal unplaced
        listed: Children = ()
        for inner in part.parts:
            if inner.type in node_type.r_lite_kinds and not inner.parts:
                listed = child.unite(listed, child.children_of({inner.type: inner.ids}))
            elif inner.parts:
                name, number = inner.names()[0], inner.ids[0][0] if inner.ids else -1
                below = read(inner, Domain(inner.type, number, name, path=(*domain.path, name)))
                if below.kinds:
                    domain.parts.append(below)
                    domain.kinds |= {below.kind, *below.kinds}
            elif inner.type in node_type.sizes:
                for number, name in zip(ranges.members(inner.ids) if inner.ids else [-1], inner.names()):
                    position = positions[inner.type]
                    positions[inner.type] += 1
                    domain.labels[inner.type, position] = number, name
                    listed = child.unite(listed, child.children_of({inner.type: ((position, position + 1),)}))
        if part.type in node_type.r_lite_kinds:
            domain.itself = child.children_of({part.type: part.ids})
            listed = child.unite(listed, domain.itself)
        domain.leaves = child.intersect(listed, unplaced) if domain.path else unplaced
        unplaced = child.subtract(unplaced, domain.leaves)
        domain.kinds.update(dict(domain.leaves))
        return domain

    return read(topology, Domain(kind, -1, ""))
