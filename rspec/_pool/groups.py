"""The nodes under each vertex of one type, such as racks, and finding the groups that have enough of some nodes."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from .._ids import ranges, spans
from .._ids.ranges import Ranges
from .masks import Mask, RankBits, node_count
from .node_table import NodeTable
from .order import BY_RANK, NodeOrder


class Groups:
    """The bits from a group's first rank to its last are a *field* of a mask, and all fields are counted at once.

    A group whose ranks interleave with those of an earlier one has no field, and is counted by itself.
    """

    def __init__(self, kind: str, groups: Iterable[Ranges], bits: RankBits) -> None:
        self.kind = kind
        self._bits = bits
        self.nodes: Mask = 0
        self._in_fields = self._high_bits = self._low_bits = inner_bits = 0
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
                high, low = 1 << (nodes.bit_length() - 1), nodes & -nodes
                self._in_fields |= nodes
                self._high_bits |= high
                self._low_bits |= low
                inner_bits |= high - low
        self._by_rank = sorted(by_rank)
        # For the distances 1, 2, 4, ..., the bits that are in one field with the bit that far above.
        self._reaches: list[tuple[int, Mask]] = []
        while inner_bits:
            distance = 1 << len(self._reaches)
            self._reaches.append((distance, inner_bits))
            inner_bits &= inner_bits >> distance

    def with_at_least(self, count: int, nodes: Mask, table: NodeTable, order: NodeOrder) -> Iterator[Mask]:
        """Each group that has `count` of these nodes. The group that has the best node comes first."""
        left, is_sifted = nodes & self.nodes, False
        while left:
            rank, _, _ = next(order.states(table, left))
            group = self._bits.mask_of(spans.value_at(self._by_rank, rank) or ())
            in_group = left & group
            left ^= in_group
            if node_count(in_group) >= count:
                yield group
            elif not is_sifted:
                left, is_sifted = self._sifted(left, count), True

    def fullest(self, nodes: Mask, table: NodeTable) -> Mask:
        """The group that has the most of these nodes, or 0 if none has any."""
        best = 0
        while better := next(self.with_at_least(node_count(best & nodes) + 1, nodes, table, BY_RANK), 0):
            best = better
        return best

    def _sifted(self, nodes: Mask, count: int) -> Mask:
        """The nodes without those of the fields that have fewer than `count`."""
        spare = in_fields = nodes & self._in_fields
        high_bits, low_bits = self._high_bits, self._low_bits
        while spare and (count := count - 1):
            # This clears the lowest 1 of every field. The high bits keep a field from borrowing from the next.
            spare &= (spare | high_bits) - low_bits
        # A field that had enough still has its highest 1, which is now spread to all bits below it.
        for distance, reached in self._reaches:
            spare |= (spare >> distance) & reached
        return (nodes ^ in_fields) | (in_fields & spare)
