"""Choosing a job's nodes. It changes nothing, and fails only where no placement exists."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Literal, NamedTuple

from .._ids import spans
from .counts import Count
from .gauges import Mask, add_one, at_least, highest, lowest
from .jobspec import Shape
from .ledger import Ledger
from .machine import Machine
from .pools import Held
from .stock import IDLE, Need, Stock, carved, room, totals
from .stores import Budget

Policy = Literal["first", "pack", "spread"]


class Grant(NamedTuple):
    held: Held
    slots: int


class Choice(NamedTuple):
    """How many of a job's units go on each node, and how many that makes."""

    units: list[tuple[int, int, int]]
    found: int
    budget: Budget | None


class Placer:
    """Places one job on the `eligible` nodes, in the state that two ledgers give."""

    def __init__(self, machine: Machine, nodes: Ledger, stores: Ledger, eligible: Mask, policy: Policy) -> None:
        self._machine = machine
        self._nodes = nodes
        self._stores = stores
        self._eligible = eligible
        self._policy = policy

    def grant(self, shape: Shape) -> Grant | None:
        """Of each range the most that fit: first of the nodes, then of the slots, then of what a slot holds."""
        count = shape.units
        need = self.least_need(shape)
        choice = self.choose(need, count.most)
        if choice.found < count.least:
            return None
        units = count.at_most(choice.found)
        widest = self._widest_need(shape, units) if shape.has_inner_ranges else need
        if units != choice.found or widest != need:
            need, choice = widest, self.choose(widest, units)
        held = [
            (start, stop, carved(self._nodes.stock(start), need, each)) for start, stop, each in sorted(choice.units)
        ]
        slots = units * (need.slots_per_node or 1) // shape.nodes_per_slot
        return Grant(Held(spans.joined(held), choice.budget.granted() if choice.budget else ()), slots)

    def fits(self, shape: Shape) -> bool:
        least = shape.units.least
        return self.choose(self.least_need(shape), least).found == least

    def least_need(self, shape: Shape) -> Need:
        return self._need(shape, shape.slots.least, [ask.amount.least for ask in shape.asks])

    def choose(self, need: Need, most: int) -> Choice:
        """Room for up to `most` units. Slots go to the finest domains that have room, on whichever nodes."""
        fitting, budget = self._fitting(need)
        tier_count = len(self._nodes.tier_sizes)
        chosen: list[tuple[int, int, int]] = []
        left = most
        # A single core cannot straddle two domains.
        first_tier = 0 if tier_count and not need.exclusive and need.local != (("core", 1),) else tier_count
        for tier in range(first_tier, tier_count + 1):
            more = []
            candidates = fitting if tier == tier_count else self._with_room_in_domains(need, tier, fitting)
            for start, stop, stock in self._in_order(candidates):
                each = room(stock, need, tier) - (room(stock, need, tier - 1) if tier > first_tier else 0)
                if not each:
                    continue
                for span in budget.draw(start, stop, each, left) if budget else _filled(start, stop, each, left):
                    more.append(span)
                    left -= (span[1] - span[0]) * span[2]
                if not left:
                    break
            chosen = _added(chosen, more) if chosen else more
            if not left:
                break
        return Choice(chosen, most - left, budget)

    def _need(self, shape: Shape, slots: int, amounts: list[int]) -> Need:
        slot: list[tuple[str, int]] = []
        node: list[tuple[str, int]] = []
        for ask, amount in zip(shape.asks, amounts):
            amount = self._machine.pools.in_own_unit(ask.kind, amount, ask.unit) if ask.unit else amount
            (node if ask.for_each_node else slot).append((ask.kind, amount))
        return Need(tuple(slot), tuple(node), slots if shape.nodes else None, shape.exclusive)

    def _widest_need(self, shape: Shape, units: int) -> Need:
        counts: list[Count] = [shape.slots, *(ask.amount for ask in shape.asks)]
        settled = [count.least for count in counts]
        for index in range(0 if shape.nodes else 1, len(counts)):
            fits, too_many = counts[index].least, counts[index].most + 1
            while too_many - fits > 1:
                settled[index] = middle = min(2 * fits, (fits + too_many) // 2)
                if self.choose(self._need(shape, settled[0], settled[1:]), units).found == units:
                    fits = middle
                else:
                    too_many = middle
            settled[index] = counts[index].at_most(fits)
        return self._need(shape, settled[0], settled[1:])

    def _fitting(self, need: Need) -> tuple[Mask, Budget | None]:
        """The nodes that have enough for one unit, and a budget if some of that comes from stores."""
        nodes, drawing = self._nodes, self._machine.drawing
        fitting = at_least(nodes.digits(IDLE), 1, self._eligible) if need.exclusive else self._eligible
        budget = None
        for kind, amount in totals(need, 1):
            enough = at_least(nodes.digits(kind), amount, fitting)
            if kind in drawing:
                enough |= drawing[kind] & fitting
                budget = Budget(self._stores, self._machine.pools.serving, need)
            fitting = enough
        return fitting, budget

    def _with_room_in_domains(self, need: Need, tier: int, among: Mask) -> Mask:
        """The nodes on which each slot of one unit fits a domain of this tier."""
        wanted = need.slots_per_node or 1
        slots: list[Mask] = []
        for domain in range(self._nodes.tier_sizes[tier]):
            gauges = [(self._nodes.digits((tier, domain, kind)), amount) for kind, amount in need.local]
            enough = among
            for count in range(1, wanted + 1):
                for digits, amount in gauges:
                    enough = at_least(digits, amount * count, enough)
                if not enough:
                    break
                add_one(slots, enough)
        return at_least(slots, wanted, among)

    def _in_order(self, nodes: Mask) -> Iterator[tuple[int, int, Stock]]:
        """By free cores, then by free GPUs, then by rank, as Flux's own pool has it."""
        ledger = self._nodes
        if self._policy == "first":
            yield from ledger.stocks(nodes)
            return
        best = highest if self._policy == "spread" else lowest
        cores, gpus = ledger.digits("core"), ledger.digits("gpu")
        while nodes:
            alike = best(gpus, best(cores, nodes))
            yield from ledger.stocks(alike)
            nodes ^= alike


def _filled(start: int, stop: int, each: int, most: int) -> list[tuple[int, int, int]]:
    """`each` on one rank after another, until there are `most`."""
    full, rest = divmod(most, each)
    if full >= stop - start:
        return [(start, stop, each)]
    edge = start + full
    return [(start, edge, each)] * (full > 0) + [(edge, edge + 1, rest)] * (rest > 0)


def _added(one: list[tuple[int, int, int]], other: list[tuple[int, int, int]]) -> list[tuple[int, int, int]]:
    both = spans.overlay(sorted(one), sorted(other))
    return [(start, stop, (first or 0) + (second or 0)) for start, stop, first, second in both]
