"""The order in which nodes are tried: first those that the caller names, and then the rest by the policy."""

from __future__ import annotations

import operator
from collections.abc import Iterator, Sequence
from functools import reduce
from typing import Literal, NamedTuple

from .._findings.errors import Error
from .._findings.messages import describe
from .masks import Mask, RankBits, node_count, with_least, with_most
from .node_table import NodeTable
from .nodes import NodeState

PlacementPolicy = Literal["first", "pack", "spread"]


class Ranking:
    """Ranks, best first. They are indexed in blocks, and only as far as they are needed."""

    def __init__(self, ranks: Sequence[int], bits: RankBits) -> None:
        self._ranks = ranks
        self._bits = bits
        self._block = max(16, len(ranks) // 1024)
        # The nodes in the first 0, 1, 2, ... blocks.
        self._leading: list[Mask] = [0]

    def best(self, nodes: Mask, count: int) -> Mask:
        """The best `count` of these nodes, or all that are ranked if those are fewer."""
        leading, size = self._leading, self._block
        while node_count(leading[-1] & nodes) < count:
            start = (len(leading) - 1) * size
            if start >= len(self._ranks):
                return leading[-1] & nodes
            leading.append(reduce(operator.or_, map(self._bits.mask_of_rank, self._block_at(start)), leading[-1]))
        too_few, enough = 0, len(leading) - 1
        while enough - too_few > 1:
            middle = (too_few + enough) // 2
            if node_count(leading[middle] & nodes) < count:
                too_few = middle
            else:
                enough = middle
        found = leading[too_few] & nodes
        in_block = (leading[enough] & nodes) ^ found
        missing = count - node_count(found)
        if node_count(in_block) == missing:
            return found | in_block
        for rank in self._block_at(too_few * size):
            if node := in_block & self._bits.mask_of_rank(rank):
                found, in_block, missing = found | node, in_block ^ node, missing - 1
                if not missing:
                    break
        return found

    def _block_at(self, start: int) -> list[int]:
        ranks = list(map(operator.index, self._ranks[start : start + self._block]))
        if (lowest := min(ranks)) < 0:
            raise Error(f"order has {describe(lowest)}, but ranks start at 0")
        return ranks


class NodeOrder(NamedTuple):
    policy: PlacementPolicy
    ranking: Ranking | None = None

    @property
    def is_given(self) -> bool:
        """Whether the caller named ranks. That comes before keeping a slot in one socket, as a policy does not."""
        return self.ranking is not None

    def states(self, table: NodeTable, nodes: Mask, unsorted: int = 1) -> Iterator[tuple[int, int, NodeState]]:
        """The state of these nodes as spans, best first.

        A caller that will use up the best `unsorted` nodes in any case may get those in any order, which is faster.
        """
        if self.ranking is None and self.policy == "first":
            return table.states(nodes)
        return self._sorted_states(table, nodes, unsorted)

    def _sorted_states(self, table: NodeTable, nodes: Mask, unsorted: int) -> Iterator[tuple[int, int, NodeState]]:
        while self.ranking and (named := self.ranking.best(nodes, unsorted)):
            yield from table.states(named)
            nodes, unsorted = nodes ^ named, 1
        if self.policy == "first":
            yield from table.states(nodes)
            return
        # By available cores, then by available GPUs, then by rank, as in Flux's own pool.
        best = with_most if self.policy == "spread" else with_least
        cores, gpus = table.planes("core"), table.planes("gpu")
        while nodes:
            tied = best(gpus, best(cores, nodes))
            yield from table.states(tied)
            nodes ^= tied


BY_RANK = NodeOrder("first")
