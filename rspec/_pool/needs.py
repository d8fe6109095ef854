"""From what a jobspec asks for to what a node must give, in the inventory's own units."""

from __future__ import annotations

import math
from fractions import Fraction

from .consumables import Consumables
from .shapes import Shape
from .slots import Need


def least_need(consumables: Consumables, shape: Shape) -> Need:
    return need_of(consumables, shape, shape.slots.least, [leaf.amount.least for leaf in shape.leaves])


def need_of(consumables: Consumables, shape: Shape, slots: int, amounts: list[int]) -> Need:
    """The need of a shape, with this number of slots and these amounts of its leaves."""
    per_slot, per_node, rounding = [], [], []
    for leaf, amount in zip(shape.leaves, amounts):
        if leaf.unit:
            amount = consumables.in_own_unit(leaf.kind, amount, leaf.unit)
        if leaf.nodes_sharing > 1:
            share = Fraction(amount, leaf.nodes_sharing)
            amount = math.ceil(share)
            rounding.append((leaf.kind, amount - share))
        if leaf.is_per_node:
            per_node.append((leaf.kind, amount))
        else:
            per_slot.append((leaf.kind, amount))
    return Need(tuple(per_slot), tuple(per_node), slots if shape.nodes else None, shape.exclusive, tuple(rounding))
