"""Vertex ids without gaps, which Fluxion needs under match-format = "rv1_shorthand".

It fills in a job's shorthand by looking vertices up at their ids as positions, so a gap kills the jobs on all later
nodes. A job's own ids are not compared with the inventory's, so the last vertices can safely move into the gaps.
"""

from __future__ import annotations

from .._graph.draft import Draft, reordered
from .._graph.graph import Graph, stretches


def without_gaps(graph: Graph) -> Graph:
    """The graph with each vertex at the position that its id says, or the same graph if all are."""
    rows, size = list(graph), len(graph)
    ids = list(map(graph.unique_id, rows))
    if ids == list(range(size)):
        return graph
    placed = {number: row for number, row in zip(ids, rows) if 0 <= number < size}
    staying = set(placed.values())
    moving = (row for row in rows if row not in staying)
    order = [placed[position] if position in placed else next(moving) for position in range(size)]

    moved = reordered(graph, stretches(order), graph.edge_rows())
    draft = Draft(moved)
    for vertex in moved:
        if moved.label(vertex) != str(vertex) or vertex not in placed:
            draft.renumber(vertex, vertex)
    return draft.done()
