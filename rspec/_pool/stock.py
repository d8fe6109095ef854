"""One node: what it has, what of that is free, and which ids a job gets.

All here is immutable and alike on many nodes, so the answers are cached.
"""

from __future__ import annotations

from collections.abc import Hashable
from functools import lru_cache
from typing import NamedTuple

from .._ids import ranges
from .._ids.ranges import Ranges
from .._resources import children as child
from .._resources import placement
from .._resources.children import Children
from .counts import UNBOUNDED
from .gauges import Gauges, Readings

Amounts = tuple[tuple[str, int], ...]
# The domains of one size, such as a node's sockets.
Tier = tuple[Children, ...]
_Claims = tuple[tuple[Children, int], ...]

# The gauge that reads 1 on a node that no job uses. Each kind has a gauge too, as does (tier, domain, kind).
IDLE = None
# The kinds by which a slot is kept to one domain.
LOCAL_KINDS = ("core", "gpu")

_cached = lru_cache(maxsize=1024)


class Layout:
    """What alike nodes have. Pools of the graph, such as SSDs, are children too, numbered from 0 on each node."""

    __slots__ = ("children", "listed", "shared", "sizes", "tiers")

    def __init__(
        self,
        listed: Children,
        sizes: dict[str, dict[int, int]] | None = None,
        tiers: tuple[Tier, ...] = (),
        shared: frozenset[str] = frozenset(),
    ) -> None:
        # The kinds that R_lite lists.
        self.listed = frozenset(kind for kind, _ in listed)
        # For each kind that comes in sizes, the size of each id.
        self.sizes = sizes or {}
        pools = {kind: ranges.from_ids(ids) for kind, ids in self.sizes.items() if kind not in self.listed}
        self.children = child.unite(listed, child.children_of(pools))
        # Finest first, and last the whole node.
        self.tiers = (*tiers, (self.children,))
        # The kinds that the node draws from its rack or chassis.
        self.shared = shared

    def amounts(self, children: Children) -> dict[str, int]:
        return {kind: self.amount(kind, ids.ranges) for kind, ids in children}

    def amount(self, kind: str, ids: Ranges) -> int:
        return sum(map(self.sizes[kind].__getitem__, ranges.members(ids))) if kind in self.sizes else ranges.size(ids)

    def tier(self, index: int) -> Tier:
        return self.tiers[min(index, len(self.tiers) - 1)]

    def readings(self, free: Children, tier_count: int) -> Readings:
        readings: dict[Hashable, int] = {IDLE: int(free == self.children)}
        readings.update(self.amounts(free).items())
        for tier in range(tier_count):
            for index, (_, amounts) in enumerate(_by_domain(self, free, tier)):
                for kind in LOCAL_KINDS:
                    readings[tier, index, kind] = amounts.get(kind, 0)
        return readings

    def in_r_lite(self, children: Children) -> Children:
        return tuple(item for item in children if item[0] in self.listed) if self.sizes else children


class Need(NamedTuple):
    """What a job needs, with every count settled but that of its *units*: its nodes, or else its slots."""

    slot: Amounts
    # On each node, beside the slots.
    node: Amounts
    # None where the unit is a slot.
    slots_per_node: int | None
    exclusive: bool

    @property
    def local(self) -> Amounts:
        """What of a slot is kept to one domain."""
        return tuple(item for item in self.slot if item[0] in LOCAL_KINDS)


class Stock(NamedTuple):
    """The state of one node."""

    code: int
    free: Children
    # What is held by more than one job, and by how many more.
    contested: _Claims
    layout: Layout
    gauges: Gauges
    # How many tiers, short of the whole node, the gauges read.
    tier_count: int

    def having(self, free: Children, contested: _Claims) -> Stock:
        code = self.gauges.code(self.layout.readings(free, self.tier_count))
        return Stock(code, free, contested, self.layout, self.gauges, self.tier_count)


class _Domain(NamedTuple):
    """What is free of one domain."""

    free: Children
    amounts: dict[str, int]


@_cached
def after_taking(stock: Stock, children: Children) -> Stock:
    contested = stock.contested
    if not_free := child.subtract(children, stock.free):
        contested = _recounted(contested, [(child.intersect(not_free, stock.layout.children), 1)])
    return stock.having(child.subtract(stock.free, children), contested)


@_cached
def after_returning(stock: Stock, children: Children) -> Stock:
    freed, contested = child.intersect(children, stock.layout.children), stock.contested
    for claim, _ in stock.contested:
        if still_held := child.intersect(freed, claim):
            contested = _recounted(contested, [(claim, -1), (child.subtract(claim, still_held), 1)])
            freed = child.subtract(freed, still_held)
    return stock.having(child.unite(stock.free, freed), contested)


def _recounted(claims: _Claims, changes: list[tuple[Children, int]]) -> _Claims:
    counts = dict(claims)
    for claim, change in changes:
        counts[claim] = counts.get(claim, 0) + change
    return tuple((claim, count) for claim, count in counts.items() if claim and count)


@_cached
def totals(need: Need, units: int) -> Amounts:
    """How much of each kind one node gives for so many units."""
    slots = need.slots_per_node or units
    found = {kind: amount * slots for kind, amount in need.slot}
    for kind, amount in need.node:
        found[kind] = found.get(kind, 0) + amount
    return tuple(found.items())


@_cached
def room(stock: Stock, need: Need, tier: int) -> int:
    """How many units fit a node, each slot within one domain of that tier or a finer one."""
    layout = stock.layout
    free = layout.amounts(stock.free)
    for kind, amount in need.node:
        free[kind] = free.get(kind, 0) - amount
    if any(amount < 0 and kind not in layout.shared for kind, amount in free.items()):
        return 0
    slots = _slots_in(free, tuple(item for item in need.slot if item[0] not in layout.shared))
    if tier < len(layout.tiers) - 1:
        local = need.local
        by_tier = (
            sum(_slots_in(amounts, local) for _, amounts in _by_domain(layout, stock.free, finer))
            for finer in range(tier + 1)
        )
        slots = min(slots, max(by_tier))
    return slots if need.slots_per_node is None else int(slots >= need.slots_per_node)


@_cached
def carved(stock: Stock, need: Need, units: int) -> Children:
    """The ids that a job gets of a node that has room for it."""
    layout, free = stock.layout, stock.free
    if need.exclusive:
        return layout.children
    slots = need.slots_per_node or units
    owed = {kind: amount for kind, amount in totals(need, units) if kind not in layout.shared}
    local = need.local
    for tier in range(len(layout.tiers) - 1):
        roomy = (
            [domain for domain in _by_domain(layout, free, tier) if _slots_in(domain.amounts, local)] if slots else []
        )
        for domain in sorted(roomy, key=lambda domain: _awkwardness(domain, need)):
            # Domains may share GPUs and pools, which an earlier one has taken.
            inside = child.intersect(free, domain.free)
            here = min(slots, _slots_in(layout.amounts(inside), local))
            part = covering(layout, inside, {kind: min(each * here, owed.get(kind, 0)) for kind, each in need.slot})
            for kind, amount in layout.amounts(part).items():
                owed[kind] -= amount
            free, slots = child.subtract(free, part), slots - here
            if not slots:
                break
    return child.unite(child.subtract(stock.free, free), covering(layout, free, owed))


def covering(layout: Layout, free: Children, amounts: dict[str, int]) -> Children:
    """Ids that make up each amount, as far as `free` goes."""
    found = {}
    for kind, ids in free:
        if (amount := amounts.get(kind, 0)) <= 0:
            continue
        if kind in layout.sizes:
            found[kind] = _closest_cover({i: layout.sizes[kind][i] for i in ranges.members(ids.ranges)}, amount)
        else:
            found[kind] = placement.ranks_at(ids.ranges, ((0, amount),))
    return child.children_of(found)


def _closest_cover(sizes: dict[int, int], amount: int) -> Ranges:
    """Pools are granted whole: the largest, until one is enough for the rest, and then the smallest such."""
    taken = []
    while amount > 0 and sizes:
        enough = [i for i, size in sizes.items() if size >= amount]
        taken.append(min(enough, key=sizes.__getitem__) if enough else max(sizes, key=sizes.__getitem__))
        amount -= sizes.pop(taken[-1])
    return ranges.from_ids(taken)


@lru_cache(maxsize=256)
def _by_domain(layout: Layout, free: Children, tier: int) -> tuple[_Domain, ...]:
    insides = (child.intersect(free, domain) for domain in layout.tier(tier))
    return tuple(_Domain(inside, layout.amounts(inside)) for inside in insides)


def _awkwardness(domain: _Domain, need: Need) -> tuple[bool, int]:
    """A domain that also has the slot's memory comes first. Then the fullest, to keep others whole."""
    return not _slots_in(domain.amounts, need.slot), domain.amounts.get("core", 0)


def _slots_in(amounts: dict[str, int], slot: Amounts) -> int:
    return min([amounts.get(kind, 0) // amount for kind, amount in slot], default=UNBOUNDED)
