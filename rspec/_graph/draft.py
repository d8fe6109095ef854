"""Draft: a graph that is being changed."""

from __future__ import annotations

from array import array
from collections.abc import Sequence
from typing import Any

from .._ids import ranges
from .._ids.ranges import Ranges
from .._json.values import Json
from .._resources import placement
from .columns import (
    BLANK_PATH,
    BLANKS,
    NO_DIRECTORY,
    PLAIN_EDGE,
    EdgeShape,
    RowRanges,
    VertexShape,
    Vertices,
)
from .dialect import CONTAINMENT, default_id
from .graph import Graph
from .links import NONE

# For each key of the metadata that has a column: the column, and what it holds where the key is absent.
_COLUMNS: dict[str, tuple[str, Any]] = {
    "id": ("ids", -1),
    "rank": ("ranks", -1),
    "uniq_id": ("unique_ids", -1),
    "name": ("names", ""),
}


class Draft:
    """Starts as a graph or a part of one, and copies a column only when it first changes it.

    Vertices are named as in that graph, and a new one by what `add` returned.
    A part must hold the parent of each of its vertices.
    """

    def __init__(self, graph: Graph, kept: Ranges | None = None) -> None:
        kept = graph.rows if kept is None else kept
        self._graph = graph
        self._kept = kept
        # A small part gets columns of its own, so that what is done with it next costs what it does.
        self._is_compact = 2 * ranges.size(kept) < len(graph.vertices)
        if self._is_compact:
            self._vertices = graph.vertices.gathered(kept)
            self._links = graph.links.gathered(kept, graph.edge_rows(kept))
            self._moves = placement.to_zero(kept)
        else:
            self._vertices, self._links = graph.vertices.sharing(), graph.links
        self._owned: set[str] = set()
        self._first_new = len(self._vertices)
        self._has_grown = False
        self._next_label: int | None = None
        self._shapes: dict[bytes, VertexShape] = {}

    def set(self, vertices: Ranges, key: str, value: Any) -> None:
        """Give some vertices a value for a key of their metadata. None removes the key."""
        shared = value
        name, absent = _COLUMNS.get(key, ("", None))
        if name and value is not None:
            shared = BLANKS[key]
        for start, stop in self._rows(vertices):
            if name:
                self._fill(name, start, stop, absent if value is None else value)
            self._reshape(start, stop, key, shared)

    def mark_for_job(self, held: Ranges) -> None:
        """Give each vertex the shape that it has in the graph of a job that holds these."""
        shapes = self._column("shapes")
        for is_held, vertices in enumerate((ranges.difference(self._kept, held), held)):
            for start, stop in self._rows(vertices):
                shapes[start:stop] = [shape.in_job[is_held] for shape in shapes[start:stop]]

    def set_paths(self, vertex: int, paths: dict[str, str]) -> None:
        row = self._row(vertex)
        directory, slash, leaf = paths.get(CONTAINMENT, "").rpartition("/")
        self._fill("directories", row, row + 1, directory if slash else NO_DIRECTORY)
        self._fill("leaves", row, row + 1, leaf)
        self._reshape(row, row + 1, "paths", {**paths, CONTAINMENT: BLANK_PATH} if slash else paths)

    def renumber(self, vertex: int, number: int) -> None:
        """Give a vertex another label and unique id. Its `id`, which may default to that, stays what it was."""
        graph, one, row = self._graph, ((vertex, vertex + 1),), self._row(vertex)
        self._fill("labels", row, row + 1, str(number))
        if "uniq_id" in graph.given(vertex):
            self.set(one, "uniq_id", number)
        default = default_id(graph.type(vertex), graph.vertices.names[vertex], number)
        if "id" not in graph.given(vertex) and default != graph.id(vertex):
            self.set(one, "id", graph.id(vertex))

    def path(self, vertex: int) -> str:
        return self._vertices.path(self._row(vertex))

    def paths(self, vertex: int) -> dict[str, str]:
        return self._vertices.paths(self._row(vertex))

    def new_labels(self, number: int) -> list[str]:
        """Labels that no vertex of the graph has, kept or not."""
        first = self._graph.unused_number() if self._next_label is None else self._next_label
        self._next_label = first + number
        return list(map(str, range(first, first + number)))

    def add(self, parent: int | None, metadata: Json, name: str) -> int:
        """Add a vertex with this metadata, whose path ends in `name`."""
        directory = "" if parent is None else self.path(parent)
        vertex = self._grow(parent, 1)
        paths = {CONTAINMENT: f"{directory}/{name}"}
        self._vertices.extend([{"id": self.new_labels(1)[0], "metadata": {**metadata, "paths": paths}}])
        return vertex

    def add_siblings(self, parent: int, siblings: Vertices, rank: int) -> int:
        """Add copies of some rows in one step, and return the first. All or none of them have a rank, or a uniq_id."""
        number, directory = len(siblings), self.path(parent)
        first = self._grow(parent, number)
        made, labels = self._vertices, self.new_labels(number)
        made.labels += labels
        made.shapes += siblings.shapes
        made.ids += siblings.ids
        made.ranks += siblings.ranks if siblings.ranks[0] < 0 else array("i", [rank]) * number
        made.unique_ids += siblings.unique_ids if siblings.unique_ids[0] < 0 else array("q", map(int, labels))
        made.names += siblings.names
        made.directories += [directory] * number
        made.leaves += siblings.leaves
        return first

    def add_copy(self, other: Graph, vertex: int, label: str) -> int:
        """Add a vertex of another graph, with no edge yet."""
        made = self._grow(None, 1)
        self._vertices.append_row(other.vertices, vertex)
        self._vertices.labels[-1] = label
        return made

    def add_edge(self, source: int, target: int, shape: EdgeShape, *, contains: bool) -> None:
        """`contains` makes the source the target's parent."""
        self._grow(None, 0)
        links, source, target = self._links, self._row(source), self._row(target)
        if contains:
            links.parents[target], links.parent_edges[target] = source, len(links.shapes)
        links.sources.append(source)
        links.targets.append(target)
        links.shapes.append(shape)

    def done(self) -> Graph:
        """The graph. The draft must not be used again."""
        old, vertices = self._graph, self._vertices.sharing()
        if self._is_compact:
            return Graph(old.header, vertices, self._links)
        rows = self._kept
        if len(vertices) > self._first_new:
            rows = ranges.union(rows, ((self._first_new, len(vertices)),))
        is_all = ranges.size(rows) == len(vertices)
        return Graph(
            old.header, vertices, self._links, None if is_all else rows, None if self._has_grown else old.index
        )

    def _rows(self, vertices: Ranges) -> Ranges:
        if not self._is_compact:
            return vertices
        known = len(self._graph.vertices)
        new = ((max(start, known), stop) for start, stop in vertices if stop > known)
        by = self._first_new - known
        return (*placement.move_ranks(vertices, self._moves), *((start + by, stop + by) for start, stop in new))

    def _row(self, vertex: int) -> int:
        return self._rows(((vertex, vertex + 1),))[0][0] if self._is_compact else vertex

    def _column(self, name: str) -> Any:
        if name not in self._owned and not self._is_compact and not self._has_grown:
            self._owned.add(name)
            setattr(self._vertices, name, getattr(self._vertices, name)[:])
        return getattr(self._vertices, name)

    def _fill(self, name: str, start: int, stop: int, value: Any) -> None:
        column = self._column(name)
        one = column[start : start + 1]
        one[0] = value
        column[start:stop] = one * (stop - start)

    def _reshape(self, start: int, stop: int, key: str, value: Any) -> None:
        old = self._vertices.shapes[start:stop]
        new = {shape: shape.having(key, value) for shape in set(old)}
        self._column("shapes")[start:stop] = map(new.__getitem__, old)

    def _grow(self, parent: int | None, number: int) -> int:
        """Link the next few rows to a parent, and return the first of these vertices."""
        if not self._has_grown and not self._is_compact:
            self._vertices, self._links = self._vertices.gathered(self._graph.all_rows), self._links.copy()
        self._has_grown = True
        links, first = self._links, len(self._vertices)
        above = array("i", [NONE if parent is None else self._row(parent)]) * number
        links.parents += above
        if parent is None:
            links.parent_edges += above
        else:
            links.parent_edges.extend(range(len(links.shapes), len(links.shapes) + number))
            links.sources += above
            links.targets.extend(range(first, first + number))
            links.shapes += [PLAIN_EDGE] * number
        return first - self._first_new + len(self._graph.vertices)


def reordered(graph: Graph, vertices: RowRanges, edges: Sequence[int]) -> Graph:
    """The graph with its vertices and its edges in another order."""
    return Graph(graph.header, graph.vertices.gathered(vertices), graph.links.gathered(vertices, edges))
