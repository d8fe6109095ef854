"""What a jobspec's `resources` ask for.

Any jobspec is a `Tree`. Most are only nodes and slots of one kind, and those also have a `Shape`, by which all nodes
can be searched at once.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from math import prod
from typing import NamedTuple

from .._ids.hostlist import Hostlist
from .._ids.idset import IdSet
from .counts import Count, exactly

SLOT = "slot"
# Fluxion's addition to RFC 14: of the siblings that have this type, the job gets the first that fits, as a slot.
XOR_SLOT = "xor_slot"

_ONE = exactly(1)
# The ways in which the nodes and slots of a Shape nest, outermost first.
_NESTINGS = {(SLOT,), ("node",), (SLOT, "node"), ("node", SLOT), (SLOT, "node", SLOT)}


class Resource(NamedTuple):
    """One resource vertex of a jobspec."""

    kind: str
    amount: Count
    # Whether the job gets it whole. For a slot, whether the jobspec says so outright.
    exclusive: bool = False
    unit: str = ""
    # The ids or else the names of the vertices that will do. None for any.
    ids: IdSet | Hostlist | None = None
    inside: tuple[Resource, ...] = ()


# A jobspec's `resources`, or the `with` of one of them.
Siblings = tuple[Resource, ...]


# Trees are compared by identity, which keeps the hash of a Shape cheap.
@dataclass(frozen=True, eq=False)
class Tree:
    resources: Siblings

    @cached_property
    def kinds(self) -> tuple[str, ...]:
        """The types that the inventory must have, whichever alternative the job gets."""
        return tuple(dict.fromkeys(_required_kinds(self.resources)))

    @cached_property
    def alternatives(self) -> list[Siblings]:
        """The resources with each choice among their `xor_slot`s, in order of preference."""
        return _alternatives(self.resources)


class Leaf(NamedTuple):
    """An amount of one kind of resource, such as cores, for each slot or for each node."""

    kind: str
    amount: Count
    unit: str
    is_per_node: bool
    # More than 1 where the amount is for the several nodes of a slot together.
    nodes_sharing: int = 1


class Shape(NamedTuple):
    """Slots of one kind, each with a core, on nodes that may be counted."""

    # None where the slots may be on any number of nodes.
    nodes: Count | None
    # On each node if `nodes` are counted, and otherwise in all.
    slots: Count
    leaves: tuple[Leaf, ...]
    exclusive: bool
    # More than 1 where a slot is several whole nodes.
    nodes_per_slot: int
    # The types of its leaves.
    kinds: tuple[str, ...]
    # The same request, for an inventory in which one of those types is no leaf.
    tree: Tree

    @property
    def units(self) -> Count:
        """The count of the outermost resource: nodes, or else slots."""
        return self.nodes or self.slots

    @property
    def has_inner_ranges(self) -> bool:
        """Whether any count is a range, beside that of the outermost resource."""
        for leaf in self.leaves:
            if leaf.amount.is_range:
                return True
        return self.nodes is not None and self.slots.is_range


def shape_of(resources: Siblings) -> Shape | Tree:
    """The Shape of the resources, or their Tree if they have none."""
    tree = Tree(resources)
    if len(resources) > 1 or not _is_chain(resources[0], ()):
        return tree
    top = resources[0]
    below = _node_or_slot_in(top)
    if top.kind == SLOT and below is None:
        # As in Flux's own pool, an exclusive slot has a node to itself.
        nodes, slots = (top.amount, _ONE) if top.exclusive else (None, top.amount)
        return _shape(tree, nodes, slots, _leaves(top), exclusive=top.exclusive)
    if top.kind == SLOT:
        assert below
        return _slots_of_nodes(tree, top, below)
    if below is None and top.exclusive:
        # Whole nodes with no slot are so many slots of one node.
        return _slots_of_nodes(tree, Resource(SLOT, top.amount), top._replace(amount=_ONE))
    if below is None:
        return tree
    leaves = _leaves(below) + _leaves(top, is_per_node=True)
    return _shape(tree, top.amount, below.amount, leaves, exclusive=top.exclusive or below.exclusive)


def _slots_of_nodes(tree: Tree, slot: Resource, node: Resource) -> Shape | Tree:
    """Turn slots that hold nodes into nodes that hold slots. What lies beside a slot's nodes is shared out."""
    nodes_per_slot, nodes, beside = node.amount.least, slot.amount, _leaves(slot, is_per_node=True)
    if node.amount != _ONE:
        if any(each.is_range for each in (node.amount, slot.amount, *(leaf.amount for leaf in beside))):
            return tree
        nodes = Count(nodes_per_slot * nodes.least, nodes_per_slot * nodes.least)
        beside = [leaf._replace(nodes_sharing=nodes_per_slot) for leaf in beside]
    if inner := _node_or_slot_in(node):
        leaves = _leaves(inner) + beside + _leaves(node, is_per_node=True)
        return _shape(tree, nodes, inner.amount, leaves, exclusive=node.exclusive or inner.exclusive)
    leaves = _leaves(node)
    if all(leaf.kind != "core" for leaf in leaves):
        leaves.append(Leaf("core", _ONE, unit="", is_per_node=False))
    return _shape(tree, nodes, _ONE, leaves + beside, exclusive=node.exclusive, nodes_per_slot=nodes_per_slot)


def _shape(
    tree: Tree, nodes: Count | None, slots: Count, leaves: list[Leaf], *, exclusive: bool, nodes_per_slot: int = 1
) -> Shape | Tree:
    if not any(leaf.kind == "core" and not leaf.is_per_node for leaf in leaves):
        return tree
    kinds = tuple(leaf.kind for leaf in leaves)
    return Shape(nodes, slots, tuple(leaves), exclusive, nodes_per_slot, kinds, tree)


def _is_chain(resource: Resource, around: tuple[str, ...]) -> bool:
    """Whether a resource is a node or a slot that holds at most one other, and beside that only distinct leaves."""
    nesting = (*around, resource.kind)
    inner = _node_or_slot_in(resource)
    others = [each for each in resource.inside if each is not inner]
    return (
        nesting in _NESTINGS
        and resource.ids is None
        and len({each.kind for each in others}) == len(resource.inside) - (1 if inner else 0)
        and not any(each.inside or each.kind == "node" or each.ids is not None for each in others)
        and (inner is None or _is_chain(inner, nesting))
    )


def _node_or_slot_in(resource: Resource) -> Resource | None:
    return next((each for each in resource.inside if each.kind in ("node", SLOT)), None)


def _leaves(resource: Resource, *, is_per_node: bool = False) -> list[Leaf]:
    leaves = (each for each in resource.inside if each.kind not in ("node", SLOT))
    return [Leaf(each.kind, each.amount, each.unit, is_per_node) for each in leaves]


def _required_kinds(resources: Siblings) -> Iterator[str]:
    for resource in resources:
        if resource.kind not in (SLOT, XOR_SLOT):
            yield resource.kind
        if resource.kind != XOR_SLOT:
            yield from _required_kinds(resource.inside)


def count_alternatives(resources: Siblings) -> int:
    choices = sum(count_alternatives(each.inside) for each in resources if each.kind == XOR_SLOT)
    return (choices or 1) * prod(count_alternatives(each.inside) for each in resources if each.kind != XOR_SLOT)


def _alternatives(resources: Siblings) -> list[Siblings]:
    required: list[list[Resource]] = []
    choices: list[Resource] = []
    for resource in resources:
        forms = [resource._replace(inside=inside) for inside in _alternatives(resource.inside)]
        if resource.kind == XOR_SLOT:
            choices += [form._replace(kind=SLOT) for form in forms]
        else:
            required.append(forms)
    return list(product(*required, choices) if choices else product(*required))
