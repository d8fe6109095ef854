"""The nodes under each vertex of one type, such as racks, and finding the groups that have enough of some nodes."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

from .._ids import ranges, spans
from .._ids.ranges import Ranges
from .masks import Mask, Planes, RankBits, at_least, node_count, total
from .node_table import NodeTable
from .order import BY_RANK, NodeOrder

# A quantity, and how much of it the nodes of a group must have together.
Minimum = tuple[Planes, int]


class NodeGroups:
    """The bits from a group's first rank to its last are a *field* of a mask, and all fields are summed at once.

    A group whose ranks interleave with those of an earlier one has no field, and is summed by itself.
    """

    def __init__(self, kind: str, groups: Iterable[Ranges], bits: RankBits) -> None:
        self.kind = kind
        self._bits = bits
        self.nodes: Mask = 0
        self._in_fields = inner_bits = 0
        by_rank, end_of_fields = [], 0
        for group in sorted(groups, key=lambda group: (group[0][0], -ranges.size(group))):
            nodes = bits.mask_of(group)
            # Where one vertex is inside another of its type, the outer has room for all that the inner has.
            if nodes & self.nodes:
                continue
            self.nodes |= nodes
            by_rank += [(start, stop, group) for start, stop in group]
            if group[0][0] >= end_of_fields:
                end_of_fields = group[-1][1]
                self._in_fields |= nodes
                # All bits of the field but its highest.
                inner_bits |= (1 << (nodes.bit_length() - 1)) - (nodes & -nodes)
        self._by_rank = sorted(by_rank)
        # For the distances 1, 2, 4, ..., the bits that are in one field with the bit that far above.
        self._reaches: list[tuple[int, Mask]] = []
        while inner_bits:
            distance = 1 << len(self._reaches)
            self._reaches.append((distance, inner_bits))
            inner_bits &= inner_bits >> distance

    def with_enough(self, minima: Sequence[Minimum], nodes: Mask, table: NodeTable, order: NodeOrder) -> Iterator[Mask]:
        """Each group in which these nodes reach all minima. The group that has the best node comes first."""
        left, unsifted = nodes & self.nodes, list(minima)
        while left:
            rank, _, _ = next(order.states(table, left))
            group = self._bits.mask_of(spans.value_at(self._by_rank, rank) or ())
            in_group = left & group
            left ^= in_group
            missed = [minimum for minimum in minima if total(minimum[0], in_group) < minimum[1]]
            if not missed:
                yield group
            elif missed[0] in unsifted:
                # The first group often does, so the others are summed only once one has fallen short.
                unsifted.remove(missed[0])
                left = self._sifted(left, *missed[0])

    def fullest(self, nodes: Mask, table: NodeTable) -> Mask:
        """The group that has the most of these nodes, or 0 if none has any."""
        best = 0
        while better := next(self.with_enough([([nodes], node_count(best & nodes) + 1)], nodes, table, BY_RANK), 0):
            best = better
        return best

    def _sifted(self, nodes: Mask, quantity: Planes, amount: int) -> Mask:
        """The nodes without those of the fields in which they have less than `amount` of a quantity."""
        in_fields = nodes & self._in_fields
        sums = [plane & in_fields for plane in quantity]
        # Each round adds to every node the sum that lies so far below it, until the highest has its whole field's.
        for distance, reached in self._reaches:
            carry = 0
            for index, plane in enumerate(sums):
                added = (plane & reached) << distance
                either = plane ^ added
                sums[index], carry = either ^ carry, (plane & added) | (either & carry)
            if carry:
                sums.append(carry)
        enough = at_least(sums, amount, -1)
        for distance, reached in self._reaches:
            enough |= (enough >> distance) & reached
        return (nodes ^ in_fields) | (in_fields & enough)
