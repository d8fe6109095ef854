"""The state of every node, by ranges of ranks, with an index that finds nodes by what they have available."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Callable, Hashable, Iterator
from typing import NamedTuple

from .._findings.limits import ID_LIMIT
from .._ids import spans
from .._ids.ranges import Ranges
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
        self._idle_plane = fields.start_of(IDLE)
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
            self._flip(idle[node_type].packed, self.bits.mask_of_range(start, stop))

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
        return self._planes[self._idle_plane] if self._planes else 0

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
                edge, state = stop if stop < starts[index] else starts[index], self._states[index - 1]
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
        starts, states, mask_of_range = self._starts, self._states, self.bits.mask_of_range
        # A job's spans mostly change in the same way, so the planes are changed once for each run of those.
        old = new = last_children = None
        flipped = nodes = 0
        for start, stop, children in ids:
            while start < stop:
                index = bisect_right(starts, start) - 1
                state, edge = states[index], starts[index + 1]
                if stop < edge:
                    edge = stop
                if state:
                    if state is not old or children is not last_children:
                        if nodes:
                            self._flip(flipped, nodes)
                        old, new, last_children = state, after(state, children), children
                        flipped, nodes = old.packed ^ new.packed, 0
                    if flipped or new != old:
                        self._set(index, start, edge, new)
                        nodes = nodes | mask_of_range(start, edge) if nodes else mask_of_range(start, edge)
                start = edge
        self._flip(flipped, nodes)

    def _flip(self, packed: int, nodes: Mask) -> None:
        """Invert these bits of the quantities of these nodes."""
        planes = self._planes
        for plane in set_bits(packed):
            planes[plane] ^= nodes

    def _set(self, index: int, start: int, stop: int, new: NodeState | None) -> None:
        """Change ranks that all lie in the span at `index`, and join them to neighbours in the same state."""
        starts, states = self._starts, self._states
        old = states[index]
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


class Match(NamedTuple):
    """What a search found for a job."""

    held: Selection
    slots: int
    # Whether the job has all of each of its nodes.
    is_exclusive: bool
    # The graph's vertices that it has whole, such as sockets or racks. If `is_exclusive`, those outside nodes suffice.
    vertices: Ranges = ()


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
