"""Vertex ids without gaps, which Fluxion needs under match-format = "rv1_shorthand".

It fills in a job's shorthand by looking vertices up at their ids as positions, so a gap kills the jobs on all later
nodes. A job's own ids are not compared with the inventory's, so the last vertices can safely move into the gaps.
"""

from __future__ import annotations

from contextlib import suppress
from itertools import compress, count
from operator import ne

from .._ids import ranges
from .columns import gathered
from .draft import Draft, reordered
from .graph import Graph, stretches


def first_misnumbered(graph: Graph) -> tuple[int, int] | None:
    """The first vertex inside a node whose id is not its position, and that position."""
    ids = _unique_ids(graph)
    if ids == list(range(len(ids))):
        return None
    not_in_a_node = ranges.union(graph.targets(), graph.all_below(None))
    for position, (vertex, number) in enumerate(zip(graph, ids)):
        if number != position and not ranges.contains(not_in_a_node, vertex):
            return vertex, position
    return None


def without_gaps(graph: Graph) -> Graph:
    """The graph with each vertex at the position that its id says."""
    ids, positions = _unique_ids(graph), range(len(graph))
    row_with = dict(zip(ids, graph))
    gaps = sorted(set(positions).difference(row_with))
    moving = sorted(set(graph).difference(map(row_with.get, positions)))
    row_with.update(zip(gaps, moving))

    moved = reordered(graph, stretches(map(row_with.__getitem__, positions)), graph.edge_rows())
    draft = Draft(moved)
    mislabelled = compress(count(), map(ne, moved.vertices.labels, map(str, positions)))
    for vertex in {*gaps, *mislabelled}:
        draft.renumber(vertex, vertex)
    return draft.done()


def _unique_ids(graph: Graph) -> list[int]:
    # Most graphs have only numbers for labels, and those are converted at the speed of C.
    if not any("uniq_id" in shape.metadata for shape in set(graph.vertices.shapes)):
        with suppress(ValueError):
            return list(map(int, gathered(graph.vertices.labels, graph.rows)))
    return list(map(graph.unique_id, graph))
