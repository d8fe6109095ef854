"""One node: what it has, and what of that is free.

These values are immutable, and alike on many nodes, so the answers about them are cached.
"""

from __future__ import annotations

from collections.abc import Hashable
from functools import lru_cache
from typing import NamedTuple

from .._ids import ranges
from .._ids.ranges import Ranges
from .._resources import children as child
from .._resources.children import Children
from .masks import BitFields, Quantities

# A node's domains of one size, such as its sockets.
Level = tuple[Children, ...]
# Ids that several jobs hold, each with the number of jobs beyond the first.
_Overbooked = tuple[tuple[Children, int], ...]

# The quantity that is 1 on a node that no job uses. The others are named by a kind, or by (level, domain, kind).
IDLE = None
# The kinds that a slot takes from a single domain where it can.
LOCAL_KINDS = ("core", "gpu")


class Domain(NamedTuple):
    """What is available in one socket or NUMA domain."""

    available: Children
    amounts: dict[str, int]


class NodeType:
    """What alike nodes have. Consumables, such as SSDs, count among their children."""

    __slots__ = ("children", "levels", "r_lite_kinds", "shared_kinds", "sizes")

    def __init__(
        self,
        r_lite: Children,
        sizes: dict[str, dict[int, int]] | None = None,
        levels: tuple[Level, ...] = (),
        shared_kinds: frozenset[str] = frozenset(),
    ) -> None:
        self.r_lite_kinds = frozenset(kind for kind, _ in r_lite)
        # For each kind of consumable, the size of each id.
        self.sizes = sizes or {}
        unlisted = {kind: ranges.from_ids(ids) for kind, ids in self.sizes.items() if kind not in self.r_lite_kinds}
        self.children = child.unite(r_lite, child.children_of(unlisted))
        # Finest first. The last has one domain, the whole node.
        self.levels = (*levels, (self.children,))
        # The kinds that the node draws from its rack or chassis.
        self.shared_kinds = shared_kinds

    def amounts(self, children: Children) -> dict[str, int]:
        return {kind: self._amount(kind, ids.ranges) for kind, ids in children}

    def _amount(self, kind: str, ids: Ranges) -> int:
        if kind not in self.sizes:
            return ranges.size(ids)
        return sum(self.sizes[kind][number] for number in ranges.members(ids))

    def level(self, index: int) -> Level:
        """On a node with fewer levels than others have, the whole node stands for the missing ones."""
        return self.levels[min(index, len(self.levels) - 1)]

    def quantities(self, available: Children, level_count: int, *, is_idle: bool) -> Quantities:
        """The numbers by which a table finds a node of this type."""
        quantities: dict[Hashable, int] = {IDLE: int(is_idle)}
        quantities.update(self.amounts(available).items())
        for level in range(level_count):
            for index, domain in enumerate(domains_of(self, available, level)):
                for kind in LOCAL_KINDS:
                    quantities[level, index, kind] = domain.amounts.get(kind, 0)
        return quantities

    def in_r_lite(self, children: Children) -> Children:
        if not self.sizes:
            return children
        return tuple((kind, ids) for kind, ids in children if kind in self.r_lite_kinds)


class NodeState(NamedTuple):
    # Its quantities, as `fields` packs them.
    packed: int
    # What no job holds, whether it is up or down.
    free: Children
    down: Children
    overbooked: _Overbooked
    type: NodeType
    fields: BitFields
    # How many levels below the whole node have quantities.
    level_count: int

    @property
    def available(self) -> Children:
        """What is free and up."""
        return child.subtract(self.free, self.down) if self.down else self.free


@lru_cache(maxsize=256)
def domains_of(node_type: NodeType, available: Children, level: int) -> tuple[Domain, ...]:
    parts = (child.intersect(available, domain) for domain in node_type.level(level))
    return tuple(Domain(part, node_type.amounts(part)) for part in parts)


@lru_cache(maxsize=1024)
def after_taking(state: NodeState, children: Children) -> NodeState:
    overbooked = state.overbooked
    if not_free := child.subtract(children, state.free):
        overbooked = _recounted(overbooked, [(child.intersect(not_free, state.type.children), 1)])
    return _changed(state, child.subtract(state.free, children), state.down, overbooked)


@lru_cache(maxsize=1024)
def after_releasing(state: NodeState, children: Children) -> NodeState:
    freed = child.intersect(children, state.type.children)
    overbooked = state.overbooked
    for ids, _ in state.overbooked:
        if still_held := child.intersect(freed, ids):
            overbooked = _recounted(overbooked, [(ids, -1), (child.subtract(ids, still_held), 1)])
            freed = child.subtract(freed, still_held)
    return _changed(state, child.unite(state.free, freed), state.down, overbooked)


@lru_cache(maxsize=1024)
def after_marking_down(state: NodeState, children: Children) -> NodeState:
    return _changed(state, state.free, child.unite(state.down, children), state.overbooked)


def _changed(state: NodeState, free: Children, down: Children, overbooked: _Overbooked) -> NodeState:
    node_type, fields, level_count = state.type, state.fields, state.level_count
    available = child.subtract(free, down) if down else free
    quantities = node_type.quantities(available, level_count, is_idle=free == node_type.children)
    return NodeState(fields.pack(quantities), free, down, overbooked, node_type, fields, level_count)


def _recounted(overbooked: _Overbooked, changes: list[tuple[Children, int]]) -> _Overbooked:
    counts = dict(overbooked)
    for ids, change in changes:
        counts[ids] = counts.get(ids, 0) + change
    return tuple((ids, count) for ids, count in counts.items() if ids and count)
