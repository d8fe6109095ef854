"""A job's graph: the vertices that it holds, marked exclusive, and their ancestors."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, NamedTuple

from .._ids import ranges
from .._ids.ranges import Ranges
from .._resources.resources import Resources
from .cutting import ranked_draft, with_ancestors
from .draft import reordered
from .graph import Graph, stretches
from .job_text import JobWriter


class _Node(NamedTuple):
    rank: int
    target: int
    # The vertices that the job holds below the target.
    held: Ranges


class JobGraph(Graph):
    """Most are only written, straight from the inventory's columns. One is cut out only when something reads it."""

    def __init__(self, writer: JobWriter, part: Resources, *, exclusive: bool, pools: Ranges = ()) -> None:
        """The job has `part`, with its nodes whole if `exclusive`, and also the vertices in `pools`."""
        self._writer, self._join = writer, writer.join
        self._part, self._has_whole_nodes, self._pools = part, exclusive, pools

    def __getattr__(self, name: str) -> Any:
        if name not in ("header", "vertices", "links", "rows", "all_rows", "index"):
            raise AttributeError(name)
        nodes = self._nodes()
        vars(self).update(vars(self._cut(nodes, self._held(nodes))))
        return vars(self)[name]

    def in_shorthand(self) -> Graph:
        """The graph without what an exclusive vertex contains."""
        graph, nodes = self._join.graph, self._nodes()
        held = self._held([node._replace(held=()) for node in nodes] if self._has_whole_nodes else nodes)
        outermost = ranges.from_ids(
            vertex
            for vertex in ranges.members(held)
            if not any(ranges.contains(held, upper) for upper in graph.upward(vertex) if upper != vertex)
        )
        return _deepest_first(self._cut(nodes, outermost))

    def pieces(self, *, lines: bool = False) -> Iterable[str]:
        if not lines and (text := self._writer.text(self._part, exclusive=self._has_whole_nodes, pools=self._pools)):
            return [text]
        return super().pieces(lines=lines)

    def _nodes(self) -> list[_Node]:
        join, is_whole = self._join, self._has_whole_nodes
        return [
            _Node(rank, target, join.graph.all_below(target) if is_whole else join.held(rank, children))
            for rank, target, children in join.targets(self._part)
        ]

    def _held(self, nodes: list[_Node]) -> Ranges:
        held = list(self._pools)
        for _, target, below in nodes:
            held += (*below, (target, target + 1)) if self._has_whole_nodes else below
        return ranges.merge(held)

    def _cut(self, nodes: list[_Node], held: Ranges) -> Graph:
        kept = with_ancestors(self._join.graph, [*held, *[(target, target + 1) for _, target, _ in nodes]])
        draft = ranked_draft(self._join, kept, self._part)
        draft.mark_for_job(held)
        return draft.done()


def _deepest_first(graph: Graph) -> Graph:
    """Fluxion's own order. If the root comes first, Fluxion refuses a shorthand job that has released some nodes."""
    vertices = sorted(graph, key=lambda vertex: -sum(1 for _ in graph.upward(vertex)))
    return reordered(graph, stretches(vertices), graph.edge_rows())
