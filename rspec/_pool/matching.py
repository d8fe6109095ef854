"""Choosing a job's nodes. It changes nothing, and fails only where no placement exists."""

from __future__ import annotations

import math
from collections import defaultdict
from fractions import Fraction
from functools import partial
from typing import NamedTuple

from .._ids import spans
from .._ids.spans import Spans
from .._resources.children import Children
from .counts import UNBOUNDED, Count, most_that_fit
from .errors import Shortage
from .inventory import Inventory
from .masks import Mask, Planes, add_one, at_least, node_count
from .needs import need_of
from .node_table import Match, NodeTable, Selection, Tables
from .order import NodeOrder
from .shapes import Shape
from .slots import Amounts, Need, ids_covering, ids_for, totals, units_that_fit

# Spans of ranks, each with how many of a job's units go on every one of its nodes.
_UnitsByRank = list[tuple[int, int, int]]

_ONE_CORE: Amounts = (("core", 1),)


class Candidates(NamedTuple):
    """What can be said of a job's nodes without a search."""

    # No other node can take a part of the job.
    nodes: Mask
    # The job takes no fewer.
    least: int
    # Whether any `least` of the nodes will do.
    suffice: bool
    # What its nodes must have available, all together.
    totals: Amounts = ()


class _Room(NamedTuple):
    """Where a job's units can go, and how many that makes."""

    by_rank: _UnitsByRank
    units: int
    # None if nothing comes from containers.
    budget: _ContainerBudget | None


class Matcher:
    """Places one job on the `eligible` nodes, in the state that `tables` gives."""

    def __init__(self, inventory: Inventory, tables: Tables, eligible: Mask, order: NodeOrder) -> None:
        self._inventory = inventory
        self._nodes, self._containers = tables
        self._eligible = eligible
        self._order = order

    def match(self, shape: Shape) -> Match | None:
        """Each range of counts gets the most that fit: first the nodes, then the slots, then what a slot holds."""
        count = shape.units
        need = self._inventory.least_need(shape)
        room = self._find_room(need, count.most)
        if room.units < count.least:
            return None
        units = count.at_most(room.units)
        largest = self._largest_need(shape, units) if shape.has_inner_ranges else need
        if units != room.units or largest != need:
            need = largest
            room = self._find_room(need, units)
        on_nodes = [
            (start, stop, ids_for(self._nodes.state(start), need, each)) for start, stop, each in sorted(room.by_rank)
        ]
        in_containers = room.budget.ids_drawn() if room.budget else ()
        slots = units * (need.slots_per_node or 1) // shape.nodes_per_slot
        return Match(Selection(spans.joined(on_nodes), in_containers), slots, shape.exclusive)

    def fits(self, shape: Shape) -> bool:
        least = shape.units.least
        return self._find_room(self._inventory.least_need(shape), least).units == least

    def candidates(self, shape: Shape) -> Candidates:
        need = self._inventory.least_need(shape)
        nodes, budget = self._nodes_with_enough(need)
        if shape.nodes:
            return Candidates(nodes, shape.nodes.least, suffice=budget is None)
        own = tuple(each for each in totals(need, shape.slots.least) if each[0] not in self._inventory.sharing)
        return Candidates(nodes, 1, suffice=False, totals=own)

    def shortage(self, shape: Shape) -> Shortage:
        """What a job that does not fit is short of."""
        wanted = shape.units.least
        need = self._inventory.least_need(shape)
        found = self._find_room(need, wanted).units
        amounts = totals(need, 1)

        def sets_the_limit(alone: Amounts) -> bool:
            slots_per_node = None if need.slots_per_node is None else 1
            return self._find_room(Need(alone, (), slots_per_node, need.exclusive), wanted).units == found

        # Kinds that set no limit would only distract.
        if need.exclusive and (amounts == _ONE_CORE or sets_the_limit(_ONE_CORE)):
            amounts = ()
        elif len(amounts) > 1:
            amounts = next(((amount,) for amount in amounts if sets_the_limit((amount,))), amounts)
        kind = "node" if shape.nodes else "slot"
        return Shortage(kind, wanted, found, amounts, self._inventory.consumables.units, shape.exclusive)

    def _find_room(self, need: Need, most: int) -> _Room:
        """Room for up to `most` units. Slots go to the finest domains that have room, on whichever nodes."""
        fitting, budget = self._nodes_with_enough(need)
        whole_node = len(self._nodes.domain_counts)
        # Neither a whole node nor a single core can straddle two domains.
        keeps_to_domains = (
            whole_node > 0 and not need.exclusive and need.local != _ONE_CORE and not self._order.is_given
        )
        if keeps_to_domains and fitting and not budget:
            # Most small jobs fit the best node, which spares a search of every node's domains.
            start, _, state = next(self._order.states(self._nodes, fitting))
            if units_that_fit(state, need, 0) >= most:
                return _Room([(start, start + 1, most)], most, None)
        first_level = 0 if keeps_to_domains else whole_node
        by_rank: _UnitsByRank = []
        left = most
        for level in range(first_level, whole_node + 1):
            candidates = fitting if level == whole_node else self._nodes_with_room_in_domains(need, level, fitting)
            added = []
            # So many nodes are used up whichever they are, unless they compete for what containers have.
            used_up = 1 if budget or not self._order.is_given else max(1, left // self._most_per_node(need))
            for start, stop, state in self._order.states(self._nodes, candidates, used_up):
                per_node = units_that_fit(state, need, level)
                if level > first_level:
                    per_node -= units_that_fit(state, need, level - 1)
                if not per_node:
                    continue
                fill = budget.fill if budget else _fill
                for low, high, each in fill(start, stop, per_node, left):
                    added.append((low, high, each))
                    left -= (high - low) * each
                if not left:
                    break
            by_rank = _sum_by_rank(by_rank, added) if by_rank else added
            if not left:
                break
        return _Room(by_rank, most - left, budget)

    def _most_per_node(self, need: Need) -> int:
        """No node has room for more units."""
        if need.slots_per_node is not None:
            return 1
        largest, sharing = self._nodes.largest, self._inventory.sharing
        limits = [largest.get(kind, 0) // amount for kind, amount in need.per_slot if kind not in sharing]
        return max(1, min(limits, default=UNBOUNDED))

    def _largest_need(self, shape: Shape, units: int) -> Need:
        """Raise each inner count in turn, as far as so many units still fit."""
        counts: list[Count] = [shape.slots, *(leaf.amount for leaf in shape.leaves)]
        chosen = [count.least for count in counts]
        consumables = self._inventory.consumables

        def fits(index: int, number: int) -> bool:
            trial = [*chosen[:index], number, *chosen[index + 1 :]]
            return self._find_room(need_of(consumables, shape, trial[0], trial[1:]), units).units == units

        # Where no nodes are counted, the slots are the units, and their number is fixed.
        for index in range(0 if shape.nodes else 1, len(counts)):
            chosen[index] = most_that_fit(counts[index], partial(fits, index))
        return need_of(consumables, shape, chosen[0], chosen[1:])

    def _nodes_with_enough(self, need: Need) -> tuple[Mask, _ContainerBudget | None]:
        """The nodes that have enough for one unit, and a budget if some of that comes from containers."""
        nodes, sharing = self._nodes, self._inventory.sharing
        fitting = nodes.idle & self._eligible if need.exclusive else self._eligible
        budget = None
        for kind, amount in totals(need, 1):
            enough = at_least(nodes.planes(kind), amount, fitting)
            if kind in sharing:
                enough |= sharing[kind] & fitting
                budget = _ContainerBudget(self._containers, self._inventory.consumables.sources, need)
            fitting = enough
        return fitting, budget

    def _nodes_with_room_in_domains(self, need: Need, level: int, among: Mask) -> Mask:
        """The nodes on which each slot of one unit fits a domain of this level."""
        wanted, local, planes_of = need.slots_per_node or 1, need.local, self._nodes.planes
        slots_that_fit: Planes = []
        for domain in range(self._nodes.domain_counts[level]):
            enough = among
            for slots in range(1, wanted + 1):
                for kind, amount in local:
                    enough = at_least(planes_of((level, domain, kind)), amount * slots, enough)
                if not enough:
                    break
                add_one(slots_that_fit, enough)
        return at_least(slots_that_fit, wanted, among)


def match_whole_nodes(shape: Shape, table: NodeTable, idle: Mask, order: NodeOrder) -> Match | None:
    """As `Matcher.match`, where any of these idle nodes will do, and no count inside them is a range."""
    count = shape.units
    if (found := node_count(idle)) < count.least:
        return None
    left = wanted = count.at_most(found)
    held = []
    for start, stop, state in order.states(table, idle, wanted):
        if stop - start >= left:
            held.append((start, start + left, state.type.children))
            break
        held.append((start, stop, state.type.children))
        left -= stop - start
    return Match(Selection(spans.joined(sorted(held))), wanted * shape.slots.least // shape.nodes_per_slot, True)


class _ContainerBudget:
    """What racks and chassis can still give while one job is being placed."""

    def __init__(self, containers: NodeTable, sources: Spans[dict[str, int]], need: Need) -> None:
        self._containers = containers
        self._sources = sources
        rounding = dict(need.rounding)
        self._per_unit = {kind: amount - rounding.get(kind, 0) for kind, amount in totals(need, 1)}
        # By container and kind.
        self._drawn: defaultdict[tuple[int, str], Fraction | int] = defaultdict(int)

    def fill(self, start: int, stop: int, per_node: int, most: int) -> _UnitsByRank:
        """As `_fill`, but only as far as the containers of those ranks can supply the units."""
        filled = []
        sources = spans.clip(self._sources, ((start, stop),))
        for low, high, _, source in spans.overlay([(start, stop, True)], sources):
            needed = [(container, kind) for kind, container in (source or {}).items() if kind in self._per_unit]
            for rank in range(low, high):
                affordable = [self._left(container, kind) // self._per_unit[kind] for container, kind in needed]
                units = min(per_node, most, *affordable)
                if not units:
                    break
                for container, kind in needed:
                    self._drawn[container, kind] += self._per_unit[kind] * units
                most -= units
                filled.append((rank, rank + 1, units))
        return filled

    def ids_drawn(self) -> Spans[Children]:
        """The consumables that cover what was drawn, by container."""
        amounts: dict[int, dict[str, int]] = {}
        for (container, kind), amount in sorted(self._drawn.items()):
            amounts.setdefault(container, {})[kind] = math.ceil(amount)
        found = []
        for container, wanted in amounts.items():
            state = self._containers.state(container)
            found.append((container, container + 1, ids_covering(state.type, state.available, wanted)))
        return found

    def _left(self, container: int, kind: str) -> Fraction | int:
        state = self._containers.state(container)
        return state.type.amounts(state.available).get(kind, 0) - self._drawn[container, kind]


def _fill(start: int, stop: int, per_node: int, most: int) -> _UnitsByRank:
    """Put `per_node` units on one rank after another, until there are `most` or the ranks run out."""
    full_nodes, rest = divmod(most, per_node)
    edge = start + full_nodes
    if edge >= stop:
        return [(start, stop, per_node)]
    filled = [(start, edge, per_node)] if full_nodes else []
    if rest:
        filled.append((edge, edge + 1, rest))
    return filled


def _sum_by_rank(one: _UnitsByRank, other: _UnitsByRank) -> _UnitsByRank:
    both = spans.overlay(sorted(one), sorted(other))
    return [(start, stop, (first or 0) + (second or 0)) for start, stop, first, second in both]
