"""A jobspec's tree, restated for one machine: with counts fixed, units converted, and slots tied to vertices.

A slot is no vertex of the machine. It only says what must be close together:

- Its cores, GPUs, sockets and the like are on one node.
- Storage outside the nodes, such as a chassis's SSDs, is in the same container as its nodes.
- Nothing else is tied, so two slots of three nodes are just six nodes.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from weakref import WeakKeyDictionary

from .._graph.dialect import TARGET_TYPES
from .._ids.hostlist import Hostlist
from .._ids.idset import IdSet
from .._writers.base import names_for
from .counts import exactly
from .hierarchy import Container, Vertex
from .inventory import Inventory
from .shapes import SLOT, Resource, Siblings
from .slots import Amounts, Need

# Wants, each with how many of it are needed.
Demand = tuple[tuple["Want", int], ...]

_ONE_CORE = (Resource("core", exactly(1)),)
_DEMANDS_REMEMBERED = 256


@dataclass(frozen=True)
class Want:
    """One vertex with what must be in it, one slot, or one unit of a leaf such as memory."""

    # The types of the vertices that can be it, or for a slot, that can hold it.
    kinds: frozenset[str]
    inside: Demand = ()
    ids: IdSet | Hostlist | None = None
    is_exclusive: bool = False
    is_leaf: bool = False
    is_slot: bool = False
    # For a slot, the containers that can hold it. None if nodes do.
    holders: frozenset[Vertex] | None = None
    # Where it is only plain slots on a node: what they need, so that they can be kept to sockets.
    need: Need | None = None

    def __hash__(self) -> int:
        return self._hash

    @cached_property
    def _hash(self) -> int:
        return hash((self.kinds, self.inside, self.ids))

    @cached_property
    def size(self) -> Counter[str]:
        """How much it takes of each kind of leaf, at least."""
        size = Counter(self.kinds if self.is_leaf else ())
        for want, count in self.inside:
            size.update({kind: amount * count for kind, amount in want.size.items()})
        return size

    def is_slot_in(self, vertex: Vertex) -> bool:
        return self.is_slot and vertex.kind in self.kinds and (self.holders is None or vertex in self.holders)


def merged(wants: Iterable[tuple[Want, int]]) -> Demand:
    counts: dict[Want, int] = {}
    for want, count in wants:
        if count:
            counts[want] = counts.get(want, 0) + count
    return tuple(counts.items())


def unpacked(demand: Iterable[tuple[Want, int]], vertex: Vertex) -> Demand:
    """The demand on what is in a vertex: the slots that the vertex holds are replaced by their contents."""
    found: list[tuple[Want, int]] = []
    for want, count in demand:
        found += unpacked(_times(want.inside, count), vertex) if want.is_slot_in(vertex) else [(want, count)]
    return merged(found)


# A waiting job is tried again and again.
_demands: WeakKeyDictionary[Inventory, dict[Siblings, Demand]] = WeakKeyDictionary()


def demand_of(resources: Siblings, inventory: Inventory) -> Demand:
    """The least that the resources ask for."""
    remembered = _demands.setdefault(inventory, {})
    if resources not in remembered:
        if len(remembered) == _DEMANDS_REMEMBERED:
            remembered.clear()
        remembered[resources] = unpacked(_Reader(inventory).demand(resources, in_node=False), inventory.hierarchy.top)
    return remembered[resources]


class _Reader:
    def __init__(self, inventory: Inventory) -> None:
        self._inventory = inventory
        self._hierarchy = inventory.hierarchy

    def demand(self, resources: Siblings, *, in_node: bool) -> Demand:
        found: list[tuple[Want, int]] = []
        for resource in resources:
            count = resource.amount.least
            if resource.kind == SLOT:
                inside = self.demand(resource.inside, in_node=in_node)
                found += _times(inside if in_node else self._slot(inside), count)
            elif not resource.inside and resource.kind in self._inventory.leaf_kinds:
                leaf = Want(frozenset([resource.kind]), ids=resource.ids, is_leaf=True)
                found.append((leaf, self._inventory.consumables.in_own_unit(resource.kind, count, resource.unit)))
            else:
                found += _times(self._vertex(resource), count)
        return merged(found)

    def _vertex(self, resource: Resource) -> Demand:
        hierarchy, is_node = self._hierarchy, resource.kind in TARGET_TYPES
        contents = resource.inside or (() if resource.exclusive else _ONE_CORE)
        kinds = frozenset(names_for(resource.kind))
        inside = self.demand(contents, in_node=is_node or not kinds.isdisjoint(hierarchy.inner_kinds))
        if not is_node:
            return ((Want(kinds, inside, resource.ids, resource.exclusive), 1),)
        # A node draws on the container above it for a type that no node has.
        above = [(want, count) for want, count in inside if self._is_nodeless(want) and not self._is_inner(want)]
        own = tuple(item for item in inside if item not in above)
        node = Want(kinds, own, resource.ids, resource.exclusive, need=self._need_of_node(contents))
        return self._slot(((node, 1), *above))

    def _slot(self, inside: Demand) -> Demand:
        """One slot that is in no node."""
        # A type that both nodes and containers have is taken from a container only where the slot lists nodes.
        lists_nodes = any(want.kinds & self._hierarchy.node_holding_kinds for want, _ in inside)
        on_node = tuple(
            (want, count)
            for want, count in inside
            if self._is_inner(want) and not (lists_nodes and self._is_nodeless(want))
        )
        wants = [item for item in inside if item not in on_node]
        if on_node:
            amounts = _plain_amounts(on_node)
            need = Need(amounts, (), None, exclusive=False) if amounts else None
            wants.insert(0, (Want(TARGET_TYPES, on_node, is_slot=True, need=need), 1))
        nodeless = [want for want, _ in wants if self._is_nodeless(want)]
        if len(nodeless) in (0, len(wants)):
            return tuple(wants)
        holders = frozenset(self._holders([want for want, _ in wants], nodeless))
        return ((Want(frozenset(each.kind for each in holders), tuple(wants), is_slot=True, holders=holders), 1),)

    def _holders(self, wants: list[Want], nodeless: list[Want]) -> Iterable[Container]:
        """The lowest containers that have all these types, and those above that have such storage of their own."""

        def has_all(vertex: Vertex) -> bool:
            return all(want.kinds & vertex.kinds or want.is_slot_in(vertex) for want in wants)

        for container in filter(has_all, self._hierarchy.containers):
            own_kinds = {*dict(container.leaves), *(part.kind for part in container.parts)}
            if not any(map(has_all, container.parts)) or all(want.kinds & own_kinds for want in nodeless):
                yield container

    def _need_of_node(self, contents: Siblings) -> Need | None:
        slots = [resource for resource in contents if resource.kind == SLOT]
        if len(slots) != 1:
            return None
        beside = tuple(resource for resource in contents if resource.kind != SLOT)
        per_slot, per_node = (_plain_amounts(self.demand(each, in_node=True)) for each in (slots[0].inside, beside))
        if per_slot is None or per_node is None:
            return None
        return Need(per_slot, per_node, slots[0].amount.least, exclusive=False)

    def _is_inner(self, want: Want) -> bool:
        return not want.is_slot and not want.kinds.isdisjoint(self._hierarchy.inner_kinds)

    def _is_nodeless(self, want: Want) -> bool:
        return not want.is_slot and not want.kinds.isdisjoint(self._hierarchy.nodeless_kinds)


def _times(demand: Demand, factor: int) -> Demand:
    return tuple((want, count * factor) for want, count in demand)


def _plain_amounts(demand: Demand) -> Amounts | None:
    """The demand by kind, if any leaves of those kinds will do."""
    if all(want.is_leaf and want.ids is None for want, _ in demand):
        return tuple((kind, count) for want, count in demand for kind in want.kinds)
    return None
