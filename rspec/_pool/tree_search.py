"""Searching the machine's tree for a demand. It changes nothing, and fails only where no placement exists.

Each vertex says what it can offer, given what its parts can. A vertex is either held whole, or shared out among the
wants that fit in it, and it stands for at most one vertex of the jobspec. Vertices that no want names are looked
through, so `node` > `core` also finds the cores in sockets.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import reduce
from operator import or_
from typing import NamedTuple, Union

from .._graph.dialect import TARGET_TYPES
from .._ids import ranges, spans
from .._ids.ranges import Ranges
from .._resources import children as child
from .._resources.children import Children
from .hierarchy import Container, Domain, Vertex, is_among
from .inventory import Inventory
from .masks import Mask, at_least
from .node_table import Tables
from .nodes import NodeState, NodeType
from .order import NodeOrder
from .packing import AlikeParts, Effort, Share, Vector, cover, largest, sums
from .wants import Demand, Want, merged, unpacked


class Place(NamedTuple):
    """A vertex in its present state."""

    vertex: Vertex
    # The state of its node. None for a container.
    state: NodeState | None = None
    # For a node, the wants whose `id` it does not have.
    barred: frozenset[Want] = frozenset()

    def is_a(self, want: Want) -> bool:
        vertex = self.vertex
        if want.is_leaf or want.is_slot or vertex.kind not in want.kinds:
            return False
        return want not in self.barred if vertex.kind in TARGET_TYPES else is_among(want.ids, vertex.id, vertex.name)


class Nodes(NamedTuple):
    """Alike nodes from one rank on."""

    place: Place
    rank: int


class Leaves(NamedTuple):
    """Available leaves of one kind, and the wants that they can serve. If those are several, it is a single leaf."""

    kind: str
    ids: Ranges
    wants: tuple[Want, ...]
    type: NodeType
    # The vertex that they are in, if that is a container.
    container: Container | None

    @property
    def children(self) -> Children:
        return child.children_of({self.kind: self.ids})


Part = Union[Place, Nodes, Leaves]
# Each offer, with the want that the vertex itself then stands for.
_Offers = dict[Vector, Union[Want, None]]


class TreeSearch:
    def __init__(self, inventory: Inventory, tables: Tables, eligible: Mask, order: NodeOrder) -> None:
        self._inventory = inventory
        self._hierarchy = inventory.hierarchy
        self._tables = tables
        self._order = order
        # RFC 20 gives a job a core on each of its nodes.
        self.usable = at_least(tables.nodes.planes("core"), 1, eligible)
        self._idle = tables.nodes.idle
        self.effort = Effort()
        self._offers: dict[tuple[Place, Demand], _Offers] = {}
        self._shares: dict[tuple[Place, Demand], list[Share] | None] = {}

    def shares(self, place: Place, demand: Demand) -> list[Share] | None:
        """What each part of a place gives to meet a demand. None if it cannot be met."""
        found = self._shares_of(place, demand)
        if found is None and self.effort.has_sampled and not self.effort.is_thorough:
            self.effort.is_thorough, self._offers, self._shares = True, {}, {}
            return self._shares_of(place, demand)
        return found

    def role(self, place: Place, demand: Demand, amounts: Vector) -> tuple[Want | None, Demand]:
        """For a place that gives these amounts: the want that it stands for, and the demand on its parts."""
        wants = [want for want, _ in demand]
        offers = self._offers_of(place, demand).items()
        itself = next(want for offer, want in offers if all(most >= each for most, each in zip(offer, amounts)))
        if itself is None or not amounts[wants.index(itself)]:
            return None, unpacked(zip(wants, amounts), place.vertex)
        others = [(want, amount - (want == itself)) for want, amount in zip(wants, amounts)]
        return itself, unpacked([*itself.inside, *others], place.vertex)

    def _shares_of(self, place: Place, demand: Demand) -> list[Share] | None:
        if not demand:
            return []
        if (place, demand) not in self._shares:
            wants, counts = zip(*demand)
            kinds = sorted({kind for want in wants for kind in want.size}, key=lambda kind: (kind != "core", kind))
            sizes = [tuple(want.size[kind] for want in wants) for kind in kinds]
            self._shares[place, demand] = cover(self._offering_parts(place, demand), counts, sizes, self.effort)
        return self._shares[place, demand]

    def _offers_of(self, place: Place, demand: Demand) -> _Offers:
        if (place, demand) not in self._offers:
            found = dict(self._all_offers(place, demand))
            self._offers[place, demand] = {offer: found[offer] for offer in largest(found) if any(offer)}
        return self._offers[place, demand]

    def _all_offers(self, place: Place, demand: Demand) -> Iterator[tuple[Vector, Want | None]]:
        vertex = place.vertex
        within = tuple((want, count) for want, count in demand if want.is_slot_in(vertex) or want.kinds & vertex.kinds)
        for itself in [*(want for want, _ in demand if place.is_a(want)), None]:
            own = unpacked(itself.inside, vertex) if itself else ()
            beside: Iterable[dict[Want, int]]
            if itself and itself.is_exclusive:
                beside = [{}] if self._can_be_held_whole(place) and self._shares_of(place, own) is not None else []
            elif within:
                beside = self._room_beside(place, own, within)
            else:
                beside = [{}] if self._shares_of(place, own) is not None else []
            for room in beside:
                yield tuple(min(count, room.get(want, 0) + (want == itself)) for want, count in demand), itself

    def _room_beside(self, place: Place, own: Demand, within: Demand) -> Iterator[dict[Want, int]]:
        """The most of the wants `within` that a place can hold, beside its `own` contents."""
        # Slots come first, since `_fillings` tries each number of a want that competes with a later one.
        within = tuple(sorted(within, key=lambda item: not item[0].is_slot))
        costs = [(want, count, unpacked([(want, 1)], place.vertex)) for want, count in within]
        demand = merged([*own, *unpacked(within, place.vertex)])
        wants, counts = zip(*demand)
        for total in sums(self._offering_parts(place, demand), counts, self.effort):
            left = _less(dict(zip(wants, total)), own, 1)
            if min(left.values()) >= 0:
                yield from self._fillings(left, costs)

    def _fillings(self, left: dict[Want, int], costs: Sequence[tuple[Want, int, Demand]]) -> Iterator[dict[Want, int]]:
        """The ways to spend what is left on some wants, each with the most that is needed of it and what one takes."""
        found: list[tuple[dict[Want, int], dict[Want, int]]] = [({}, left)]
        for index, (want, needed, cost) in enumerate(costs):
            competes = any(dict(cost).keys() & dict(later).keys() for _, _, later in costs[index + 1 :])
            before, found = found, []
            for chosen, rest in before:
                most = min(needed, *(rest[part] // amount for part, amount in cost))
                counts = range(0 if competes else most, most + 1)
                self.effort.spend((len(counts) - 1) * len(costs))
                found += [({**chosen, want: count}, _less(rest, cost, count)) for count in counts]
        return (chosen for chosen, _ in found)

    def _can_be_held_whole(self, place: Place) -> bool:
        """Whether no job has any of it, and some of it is up. As in Fluxion, it comes with the parts that are down."""
        vertex, state = place.vertex, place.state
        if isinstance(vertex, Domain):
            assert state
            leaves = vertex.all_leaves
            return not child.subtract(leaves, state.free) and bool(child.intersect(leaves, state.available))
        assert isinstance(vertex, Container)
        if vertex.nodes & self._idle != vertex.nodes:
            return False
        states = [self._tables.containers.state(each.number) for each in with_leaves(vertex)]
        is_up = vertex.nodes & self.usable if vertex.nodes else any(each.available for each in states)
        return bool(is_up) and all(each.free == each.type.children for each in states)

    def _offering_parts(self, place: Place, demand: Demand) -> Iterator[AlikeParts]:
        """The parts of a place that have something to offer, best first."""
        wants = [want for want, _ in demand]
        for part, length in self._parts(place, wants):
            if isinstance(part, Leaves):
                amount = part.type.amounts(part.children)[part.kind]
                offers = [tuple(amount if want == one else 0 for want in wants) for one in part.wants if amount]
            else:
                offers = list(self._offers_of(part.place if isinstance(part, Nodes) else part, demand))
            if offers:
                yield AlikeParts(part, length, offers)

    def _parts(self, place: Place, wants: list[Want]) -> Iterator[tuple[Part, int]]:
        vertex, state = place.vertex, place.state
        named, looked_through = _split(vertex, wants)
        leaf_wants = [want for want in wants if want.is_leaf]
        if state:
            named, looked_through = _not_in_busy_cores(named, state), _not_in_busy_cores(looked_through, state)
            yield from ((Place(domain, state), 1) for domain in named)
            yield from ((leaves, 1) for leaves in _leaves(looked_through, state, leaf_wants, None))
            return
        assert isinstance(vertex, Container)
        stores = [each for each in looked_through if any(want.kinds & dict(each.leaves).keys() for want in leaf_wants)]
        for container in self._in_order(stores):
            own_state = self._tables.containers.state(container.number)
            yield from ((leaves, 1) for leaves in _leaves([container], own_state, leaf_wants, container))
        yield from ((Place(container), 1) for container in self._in_order(named))
        if any(want.kinds & (TARGET_TYPES | self._hierarchy.inner_kinds) for want in wants):
            yield from self._nodes(vertex.nodes & ~nodes_in(named), wants)

    def _nodes(self, nodes: Mask, wants: list[Want]) -> Iterator[tuple[Nodes, int]]:
        hierarchy = self._hierarchy
        named = {want: hierarchy.nodes_among(want.ids) for want in wants if want.ids is not None and _is_node(want)}
        # Passing over the nodes that no want can use takes no more than a few masks.
        useful = 0
        for want in wants:
            if want.kinds & (TARGET_TYPES | hierarchy.inner_kinds):
                allowed = named.get(want, nodes)
                useful |= (allowed & self._idle) if want.is_exclusive and _is_node(want) else allowed
        for start, stop, state in self._order.states(self._tables.nodes, nodes & useful & self.usable):
            for low, high, node in spans.clip(hierarchy.nodes, ((start, stop),)):
                if not named:
                    yield Nodes(Place(node, state), low), high - low
                    continue
                for rank in range(low, high):
                    bit = self._inventory.bits.mask_of_range(rank, rank + 1)
                    barred = frozenset(want for want, mask in named.items() if not mask & bit)
                    yield Nodes(Place(node, state, barred), rank), 1

    def _in_order(self, vertices: list[Vertex]) -> Iterator[Container]:
        """Containers in the order of their best nodes. Those with no node that the job can use come last."""
        waiting = {vertex: None for vertex in vertices if isinstance(vertex, Container)}
        nodes = nodes_in(vertices) & self.usable if len(waiting) > 1 else 0
        while nodes and waiting:
            rank, _, _ = next(self._order.states(self._tables.nodes, nodes))
            parent = spans.value_at(self._hierarchy.parents, rank)
            assert parent
            nodes &= ~parent.own_nodes
            for container in parent.upward():
                if container in waiting:
                    del waiting[container]
                    yield container
        yield from waiting


def with_leaves(container: Container) -> list[Container]:
    """The containers at or below one that have leaves of their own."""
    return [each for each in container.walk() if each.leaves and isinstance(each, Container)]


def _split(vertex: Vertex, wants: list[Want]) -> tuple[list[Vertex], list[Vertex]]:
    """The outermost vertices in one that a want names; and the vertices on the way to those, starting with itself."""
    kinds = {kind for want in wants if not want.is_leaf for kind in want.kinds}
    named, looked_through, waiting = [], [], [vertex]
    while waiting:
        each = waiting.pop()
        if each is not vertex and each.kind in kinds:
            named.append(each)
        else:
            looked_through.append(each)
            waiting += reversed(each.parts)
    return named, looked_through


def _not_in_busy_cores(domains: list[Vertex], state: NodeState) -> list[Vertex]:
    return [each for each in domains if isinstance(each, Domain) and not child.subtract(each.itself, state.available)]


def _leaves(
    vertices: list[Vertex], state: NodeState, wants: list[Want], container: Container | None
) -> Iterator[Leaves]:
    available = child.intersect(reduce(child.unite, (vertex.leaves for vertex in vertices)), state.available)
    for kind, ids in available:
        of_kind = tuple(want for want in wants if kind in want.kinds)
        by_wants = {of_kind: ids.ranges}
        if any(want.ids is not None for want in of_kind):
            labels = {key: label for vertex in vertices for key, label in vertex.labels.items()}
            numbers = defaultdict(list)
            for number in ranges.members(ids.ranges):
                label = labels.get((kind, number), (number, f"{kind}{number}"))
                numbers[tuple(want for want in of_kind if is_among(want.ids, *label))].append(number)
            by_wants = {served: ranges.from_ids(each) for served, each in numbers.items()}
        for served, found in by_wants.items():
            if not served:
                continue
            groups = [found] if len(served) == 1 else [((each, each + 1),) for each in ranges.members(found)]
            yield from (Leaves(kind, group, served, state.type, container) for group in groups)


def _is_node(want: Want) -> bool:
    return not want.is_slot and want.kinds <= TARGET_TYPES


def nodes_in(vertices: Iterable[Vertex]) -> Mask:
    return reduce(or_, (vertex.nodes for vertex in vertices if isinstance(vertex, Container)), 0)


def _less(amounts: dict[Want, int], cost: Demand, times: int) -> dict[Want, int]:
    return {**amounts, **{want: amounts[want] - amount * times for want, amount in cost}}
