"""Fitting a job's slots into one node: how many fit, and which ids they get.

Many nodes are in the same state, and many jobs have the same needs, so the answers are cached.
"""

from __future__ import annotations

from fractions import Fraction
from functools import lru_cache
from typing import NamedTuple

from .._ids import ranges
from .._ids.ranges import Ranges
from .._resources import children as child
from .._resources import placement
from .._resources.children import Children
from .counts import UNBOUNDED
from .nodes import LOCAL_KINDS, Domain, NodeState, NodeType, domains_of

# Kinds, each with an amount.
Amounts = tuple[tuple[str, int], ...]


class Need(NamedTuple):
    """What a job needs, with every count fixed but that of its *units*: its nodes, or else its slots."""

    per_slot: Amounts
    # On each node, beside the slots.
    per_node: Amounts
    # None where the unit is a slot.
    slots_per_node: int | None
    exclusive: bool
    # By how much `per_node` was rounded up, which a container need not give.
    rounding: tuple[tuple[str, Fraction], ...] = ()

    @property
    def local(self) -> Amounts:
        """The part of a slot that should come from a single domain."""
        return _local(self.per_slot)


@lru_cache(maxsize=1024)
def _local(amounts: Amounts) -> Amounts:
    return tuple((kind, amount) for kind, amount in amounts if kind in LOCAL_KINDS)


@lru_cache(maxsize=1024)
def totals(need: Need, units: int) -> Amounts:
    """How much of each kind one node must give for so many units."""
    slots = need.slots_per_node or units
    found = {kind: amount * slots for kind, amount in need.per_slot}
    for kind, amount in need.per_node:
        found[kind] = found.get(kind, 0) + amount
    return tuple(found.items())


@lru_cache(maxsize=1024)
def units_that_fit(state: NodeState, need: Need, level: int) -> int:
    """How many units fit a node, with each slot inside one domain of that level or of a finer one."""
    node_type, available = state.type, state.available
    left = node_type.amounts(available)
    for kind, amount in need.per_node:
        left[kind] = left.get(kind, 0) - amount
        if left[kind] < 0 and kind not in node_type.shared_kinds:
            return 0
    from_node = tuple((kind, amount) for kind, amount in need.per_slot if kind not in node_type.shared_kinds)
    slots = _slots_in(left, from_node)
    if level < len(node_type.levels) - 1:
        local = need.local
        by_level = (
            sum(_slots_in(domain.amounts, local) for domain in domains_of(node_type, available, finer))
            for finer in range(level + 1)
        )
        slots = min(slots, max(by_level))
    if need.slots_per_node is None:
        return slots
    return 1 if slots >= need.slots_per_node else 0


@lru_cache(maxsize=1024)
def ids_for(state: NodeState, need: Need, units: int) -> Children:
    """The ids that a job holds for so many units, on a node where they fit."""
    node_type = state.type
    if need.exclusive:
        # As in Fluxion, a whole node comes with the parts of it that are down.
        return node_type.children
    left = available = state.available
    slots = need.slots_per_node or units
    owed = {kind: amount for kind, amount in totals(need, units) if kind not in node_type.shared_kinds}
    local = need.local
    for level in range(len(node_type.levels) - 1):
        if not slots:
            break
        with_room = [domain for domain in domains_of(node_type, left, level) if _slots_in(domain.amounts, local)]
        for domain in sorted(with_room, key=lambda domain: _domain_sort_key(domain, need)):
            # Domains may share GPUs and consumables, which an earlier domain's slots may have taken.
            inside = child.intersect(left, domain.available)
            slots_here = min(slots, _slots_in(node_type.amounts(inside), local))
            wanted = {kind: min(amount * slots_here, owed.get(kind, 0)) for kind, amount in need.per_slot}
            taken = ids_covering(node_type, inside, wanted)
            for kind, amount in node_type.amounts(taken).items():
                owed[kind] -= amount
            left = child.subtract(left, taken)
            slots -= slots_here
            if not slots:
                break
    from_domains = child.subtract(available, left)
    return child.unite(from_domains, ids_covering(node_type, left, owed))


def ids_covering(node_type: NodeType, available: Children, amounts: dict[str, int]) -> Children:
    """Ids that make up each amount, or as much of it as is available."""
    found = {}
    for kind, ids in available:
        amount = amounts.get(kind, 0)
        if amount <= 0:
            continue
        if kind in node_type.sizes:
            sizes = {number: node_type.sizes[kind][number] for number in ranges.members(ids.ranges)}
            found[kind] = _closest_cover(sizes, amount)
        else:
            found[kind] = placement.ranks_at(ids.ranges, ((0, amount),))
    return child.children_of(found)


def _closest_cover(sizes: dict[int, int], amount: int) -> Ranges:
    """Consumables are granted whole. Take the largest until one would do for the rest, and then the smallest such."""
    taken = []
    while amount > 0 and sizes:
        enough = [number for number, size in sizes.items() if size >= amount]
        number = min(enough, key=sizes.__getitem__) if enough else max(sizes, key=sizes.__getitem__)
        taken.append(number)
        amount -= sizes.pop(number)
    return ranges.from_ids(taken)


def _domain_sort_key(domain: Domain, need: Need) -> tuple[bool, int]:
    """Domains that also have the slot's memory come first. Among those, the fullest does, to keep others whole."""
    lacks_consumables = _slots_in(domain.amounts, need.per_slot) == 0
    return lacks_consumables, domain.amounts.get("core", 0)


def _slots_in(amounts: dict[str, int], slot: Amounts) -> int:
    return min([amounts.get(kind, 0) // amount for kind, amount in slot], default=UNBOUNDED)
