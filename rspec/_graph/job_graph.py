"""A job's graph: the vertices that it holds, marked exclusive, and their ancestors."""

from __future__ import annotations

import re
from array import array
from collections.abc import Callable, Iterable
from functools import lru_cache
from json.encoder import encode_basestring_ascii
from operator import itemgetter
from typing import Any, NamedTuple

from .._ids import ranges
from .._ids.ranges import Ranges
from .._json.values import Packed, object_pieces
from .._resources.resources import Resources
from .columns import VertexShape, Vertices, are_numbers
from .cutting import ranked_draft, with_ancestors
from .draft import reordered
from .graph import Graph, stretches
from .join import Join

# What stands in a node's text for the values that differ between alike nodes. JSON text has no such characters.
_LABEL, _RANK, _NODE_PATH = "\1", "\2", "\3"
_GAP = re.compile(f"([{_LABEL}{_RANK}{_NODE_PATH}])")
# These join the directories of a node's vertices, and stand for its path in them. No real path has a NUL.
_NEXT_DIRECTORY, _NODE_DIRECTORY = "\0,", "\0."


class _Node(NamedTuple):
    rank: int
    target: int
    # The vertices that the job holds below the target.
    held: Ranges


class JobGraph(Graph):
    """Most are only written, straight from the inventory's columns. One is cut out only when something reads it."""

    def __init__(self, join: Join, part: Resources, *, exclusive: bool, pools: Ranges = ()) -> None:
        """The job has `part`, with its nodes whole if `exclusive`, and also the vertices in `pools`."""
        self._join, self._part, self._has_whole_nodes, self._pools = join, part, exclusive, pools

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
        graph, nodes = self._join.graph, self._nodes()
        if lines or any(self._join.misranked(node.rank) for node in nodes):
            return super().pieces(lines=lines)
        held = self._held(nodes)
        kept = self._kept(nodes, held)
        vertices, edges = _JobVertices(graph.vertices, nodes, held, kept), graph.labelled_edges(kept)
        return object_pieces({**graph.header, "nodes": vertices, "edges": edges})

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

    def _kept(self, nodes: list[_Node], held: Ranges) -> Ranges:
        return with_ancestors(self._join.graph, [*held, *[(target, target + 1) for _, target, _ in nodes]])

    def _cut(self, nodes: list[_Node], held: Ranges) -> Graph:
        draft = ranked_draft(self._join, self._kept(nodes, held), self._part)
        draft.mark_for_job(held)
        return draft.done()


def _deepest_first(graph: Graph) -> Graph:
    """Fluxion's own order. If the root comes first, Fluxion refuses a shorthand job that has released some nodes."""
    vertices = sorted(graph, key=lambda vertex: -sum(1 for _ in graph.upward(vertex)))
    return reordered(graph, stretches(vertices), graph.edge_rows())


class _JobVertices(Packed):
    """The "nodes" of a job's graph. What the job holds in a node is written from text that alike nodes share."""

    __slots__ = ("_texts",)

    def __init__(self, vertices: Vertices, nodes: list[_Node], held: Ranges, kept: Ranges) -> None:
        # The text of some rows, by the first of them.
        self._texts: dict[int, str] = {}
        written = []
        for _, target, below in nodes:
            for start, stop in below:
                if stop > start + 1 and (text := _text_in_node(vertices, start, stop, vertices.path(target))):
                    self._texts[start] = text
                    written.append((start, stop))
        for row in ranges.members(ranges.difference(kept, ranges.merge(written))):
            text, fields = vertices.shapes[row].in_job[ranges.contains(held, row)].template
            self._texts[row] = text % fields(vertices.fields(row))

    def pieces(self, *, lines: bool = False) -> Iterable[str]:
        return "[", ",".join([self._texts[row] for row in sorted(self._texts)]), "]"


def _text_in_node(vertices: Vertices, start: int, stop: int, node_path: str) -> str | None:
    """The JSON of some rows that a job holds, or None if they are not numbered and ranked in the usual way."""
    labels, ranks, unique_ids = vertices.labels[start:stop], vertices.ranks[start:stop], vertices.unique_ids[start:stop]
    has_unique_ids = unique_ids != array("q", [-1]) * len(labels)
    is_usual = (
        are_numbers(labels)
        and ranks == ranks[:1] * len(ranks)
        and (not has_unique_ids or list(map(str, unique_ids)) == labels)
    )
    if not is_usual:
        return None
    parts, fillers_of = _shared_text(
        tuple(vertices.shapes[start:stop]),
        vertices.ids[start:stop].tobytes(),
        tuple(vertices.names[start:stop]),
        _NEXT_DIRECTORY.join(vertices.directories[start:stop]).replace(node_path, _NODE_DIRECTORY),
        tuple(vertices.leaves[start:stop]),
        has_unique_ids,
    )
    parts = parts.copy()
    parts[1::2] = fillers_of([*labels, str(ranks[0]), encode_basestring_ascii(node_path)[1:-1]])
    return "".join(parts)


@lru_cache(maxsize=256)
def _shared_text(
    shapes: tuple[VertexShape, ...],
    ids: bytes,
    names: tuple[str, ...],
    directories: str,
    leaves: tuple[str, ...],
    has_unique_ids: bool,
) -> tuple[list[str], Callable[[list[str]], Any]]:
    """The JSON of some rows, as a list whose odd items are gaps, and a function that gives the text of the gaps.

    That function takes one list: the label of each row, then the node's rank, then its path.
    """
    texts, places = [], []
    columns = zip(shapes, array("q", ids), names, directories.split(_NEXT_DIRECTORY), leaves)
    for row, (shape, number, name, directory, leaf) in enumerate(columns):
        steps = [encode_basestring_ascii(step)[1:-1] for step in f"{directory}/{leaf}".split(_NODE_DIRECTORY)]
        unique_id, path = _LABEL if has_unique_ids else -1, f'"{_NODE_PATH.join(steps)}"'
        text, fields = shape.in_job[True].template
        texts.append(text % fields((f'"{_LABEL}"', number, _RANK, unique_id, encode_basestring_ascii(name), path)))
        places += [{_LABEL: row, _RANK: -2, _NODE_PATH: -1}[gap] for gap in _GAP.findall(texts[-1])]
    return _GAP.split(",".join(texts)), itemgetter(*places)
