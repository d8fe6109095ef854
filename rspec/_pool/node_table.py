"""The state of every node, by ranges of ranks, with an index that finds nodes by what they have available."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Callable, Hashable, Iterator
from typing import NamedTuple

from .._findings.limits import ID_LIMIT
from .._ids import spans
from .._ids.spans import Spans
from .._resources.children import Children
from .masks import BitFields, Mask, Planes, RankBits, set_bits
from .nodes import IDLE, NodeState, NodeType, after_marking_down, after_releasing, after_taking


class NodeTable:
    """All nodes start idle and up."""

    def __init__(self, node_types: Spans[NodeType]) -> None:
        distinct = spans.grouped(node_types)
        self.bits = RankBits(spans.covered(node_types))
        level_count = max((len(node_type.levels) - 1 for node_type in distinct), default=0)
        # For each level below the whole node, the most domains that any node has.
        self.domain_counts = [max(len(each.level(level)) for each in distinct) for level in range(level_count)]
        largest = {each: each.quantities(each.children, level_count, is_idle=True) for each in distinct}
        self._fields = fields = BitFields(largest.values())
        self._planes: Planes = [0] * fields.width
        # The most of each quantity that any node has.
        self.largest = fields.largest
        # Each state lasts from its start to the next start. Ranks that the inventory lacks have None.
        self._starts = [-1, ID_LIMIT + 1]
        self._states: list[NodeState | None] = [None, None]
        idle = {
            each: NodeState(fields.pack(largest[each]), each.children, (), (), each, fields, level_count)
            for each in distinct
        }
        for start, stop, node_type in node_types:
            self._set(len(self._starts) - 2, start, stop, idle[node_type])

    def copy(self) -> NodeTable:
        made = object.__new__(NodeTable)
        vars(made).update(vars(self))
        made._planes, made._starts, made._states = self._planes[:], self._starts[:], self._states[:]
        return made

    def planes(self, quantity: Hashable) -> Planes:
        return self._fields.planes_of(quantity, self._planes)

    @property
    def idle(self) -> Mask:
        """The nodes that no job uses."""
        planes = self._fields.planes_of(IDLE, self._planes)
        return planes[0] if planes else 0

    def left_idle_by(self, ids: Spans[Children]) -> Mask | None:
        """The nodes of these ids, if releasing the ids would turn them all from used to idle."""
        nodes = 0
        for start, stop, children in ids:
            index = bisect_right(self._starts, start) - 1
            state = self._states[index]
            is_one_state = stop <= self._starts[index + 1]
            if not (state and is_one_state and children and children == state.type.children and not state.overbooked):
                return None
            nodes |= self.bits.mask_of_range(start, stop)
        return nodes

    def states(self, nodes: Mask) -> Iterator[tuple[int, int, NodeState]]:
        """The state of these nodes as spans, lowest first."""
        starts = self._starts
        for start, stop in self.bits.ranges_in(nodes):
            index = bisect_right(starts, start)
            while start < stop:
                edge, state = min(stop, starts[index]), self._states[index - 1]
                assert state
                yield start, edge, state
                start, index = edge, index + 1

    def state(self, rank: int) -> NodeState:
        state = self._states[bisect_right(self._starts, rank) - 1]
        assert state
        return state

    def take(self, ids: Spans[Children]) -> None:
        """Ranks and ids that the inventory lacks are ignored. What is taken twice must be released twice."""
        self._change(ids, after_taking)

    def release(self, ids: Spans[Children]) -> None:
        self._change(ids, after_releasing)

    def mark_down(self, ids: Spans[Children]) -> None:
        self._change(ids, after_marking_down)

    def _change(self, ids: Spans[Children], after: Callable[[NodeState, Children], NodeState]) -> None:
        starts = self._starts
        for start, stop, children in ids:
            while start < stop:
                index = bisect_right(starts, start) - 1
                edge = min(stop, starts[index + 1])
                if state := self._states[index]:
                    self._set(index, start, edge, after(state, children))
                start = edge

    def _set(self, index: int, start: int, stop: int, new: NodeState) -> None:
        """Change ranks that all lie in the span at `index`, and join them to neighbours in the same state."""
        starts, states, planes = self._starts, self._states, self._planes
        old = states[index]
        if new == old:
            return
        nodes = self.bits.mask_of_range(start, stop)
        changed_bits = (new.packed ^ old.packed) if old else new.packed
        for plane in set_bits(changed_bits):
            planes[plane] ^= nodes
        # The upper end comes first, so that `index` stays right for the lower one.
        if stop < starts[index + 1]:
            starts.insert(index + 1, stop)
            states.insert(index + 1, old)
        elif states[index + 1] == new:
            del starts[index + 1], states[index + 1]
        if start > starts[index]:
            starts.insert(index + 1, start)
            states.insert(index + 1, new)
        elif states[index - 1] == new:
            del starts[index], states[index]
        else:
            states[index] = new


class Selection(NamedTuple):
    """Some ids in each of the two tables."""

    nodes: Spans[Children] = ()
    containers: Spans[Children] = ()
    # All of each node in a container that is held whole. These are taken beside `nodes`, and kept as `containers` are.
    enclosed: Spans[Children] = ()


class Tables(NamedTuple):
    """The state of all resources."""

    nodes: NodeTable
    # The racks and chassis that have consumables of their own. Each has a number in place of a rank.
    containers: NodeTable

    def copy(self) -> Tables:
        return Tables(self.nodes.copy(), self.containers.copy())

    def take(self, selection: Selection) -> None:
        self.nodes.take(selection.nodes)
        if selection.containers:
            self.containers.take(selection.containers)
        if selection.enclosed:
            self.nodes.take(selection.enclosed)

    def release(self, selection: Selection) -> None:
        self.nodes.release(selection.nodes)
        if selection.containers:
            self.containers.release(selection.containers)
        if selection.enclosed:
            self.nodes.release(selection.enclosed)

    def mark_down(self, selection: Selection) -> None:
        self.nodes.mark_down(selection.nodes)
        self.containers.mark_down(selection.containers)
