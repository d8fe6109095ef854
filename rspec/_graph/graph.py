"""Graph: Fluxion's graph as a value."""

from __future__ import annotations

import json
from array import array
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property, lru_cache
from typing import NamedTuple

from .._findings.limits import ID_LIMIT
from .._ids import ranges
from .._ids.ranges import Ranges
from .._json.values import Json, Packed, object_pieces, to_json
from .._resources.placement import ranks_at
from .columns import EdgeShape, LabelledEdges, Vertices, are_alike, fingerprint, gathered
from .dialect import default_id, number_of
from .links import NONE, GraphIndex, Links


class Edge(NamedTuple):
    source: int
    target: int
    # Its `relations` are the subsystems that the edge is in.
    shape: EdgeShape


class Graph(Packed):
    """A graph without errors, which never changes. A vertex is its row in the columns, and a set of them is Ranges.

    A graph that keeps most of another shares that one's columns and index, and lists its own vertices in `rows`.
    A vertex's row is therefore its position in the text only in a graph that was just read.
    """

    def __init__(
        self,
        header: Json,
        vertices: Vertices,
        links: Links,
        rows: Ranges | None = None,
        index: GraphIndex | None = None,
    ) -> None:
        # The graph's own keys in their order, with None for "nodes" and "edges".
        self.header = header
        self.vertices = vertices
        self.links = links
        self.all_rows: Ranges = ((0, len(vertices)),) if len(vertices) else ()
        self.rows = self.all_rows if rows is None else rows
        self.index = index or GraphIndex(vertices, links)

    def __len__(self) -> int:
        return ranges.size(self.rows)

    def __iter__(self) -> Iterator[int]:
        return ranges.members(self.rows)

    def __bool__(self) -> bool:
        """True even if empty, so that `if graph` asks whether there is one."""
        return True

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Graph):
            return NotImplemented
        if self is other or self.is_written_as(other):
            return True
        if len(self) != len(other):
            return False
        texts = to_json(self), to_json(other)
        return texts[0] == texts[1] or json.loads(texts[0]) == json.loads(texts[1])

    def is_written_as(self, other: Graph) -> bool:
        """Whether both have the same columns, as after reading one text twice. Other equal graphs may not."""
        links, others = self.links, other.links
        return (
            (self.rows, fingerprint(self.header)) == (other.rows, fingerprint(other.header))
            and self.vertices.has_same_values(other.vertices)
            and (links.sources, links.targets) == (others.sources, others.targets)
            and are_alike(links.shapes, others.shapes)
        )

    # One vertex, with Fluxion's defaults filled in.

    def label(self, vertex: int) -> str:
        """The "id" beside the metadata, by which edges name the vertex."""
        return self.vertices.labels[vertex]

    def type(self, vertex: int) -> str:
        return self.vertices.shapes[vertex].type

    def given(self, vertex: int) -> Json:
        """The metadata that the text has, with blanks for the values of columns. It is shared: only read it."""
        return self.vertices.shapes[vertex].metadata

    def unique_id(self, vertex: int) -> int:
        """The number that Fluxion writes as this vertex's label in a job's R."""
        return self.vertices.unique_ids[vertex] if "uniq_id" in self.given(vertex) else number_of(self.label(vertex))

    def id(self, vertex: int) -> int:
        """The id of the resource, which for a core or GPU is its id in R_lite."""
        if "id" in self.given(vertex):
            return self.vertices.ids[vertex]
        return default_id(self.type(vertex), self.vertices.names[vertex], self.unique_id(vertex))

    def basename(self, vertex: int) -> str:
        return str(self.given(vertex).get("basename", self.type(vertex)))

    def name(self, vertex: int) -> str:
        if "name" in self.given(vertex):
            return self.vertices.names[vertex]
        return f"{self.basename(vertex)}{self.id(vertex)}"

    def rank(self, vertex: int) -> int:
        return self.vertices.ranks[vertex]

    def size(self, vertex: int) -> int:
        return int(self.given(vertex).get("size", 1))

    def unit(self, vertex: int) -> str:
        return str(self.given(vertex).get("unit", ""))

    def status(self, vertex: int) -> int:
        return int(self.given(vertex).get("status", 0))

    def is_exclusive(self, vertex: int) -> bool:
        return bool(self.given(vertex).get("exclusive"))

    def properties(self, vertex: int) -> dict[str, str]:
        return dict(self.given(vertex).get("properties", ()))

    def path(self, vertex: int) -> str:
        """The containment path, or "" if there is none."""
        return self.vertices.path(vertex)

    def paths(self, vertex: int) -> dict[str, str]:
        """The path in each subsystem."""
        return self.vertices.paths(vertex)

    def metadata(self, vertex: int) -> Json:
        """All of the above, and the site's own keys. Their values and the properties are shared: only read them."""
        vertices = self.vertices
        shape = vertices.shapes[vertex]
        given, made = shape.metadata, shape.defaults.copy()
        # As the methods above, but in half the time, since exports ask this of every vertex.
        made["uniq_id"] = vertices.unique_ids[vertex] if "uniq_id" in given else number_of(vertices.labels[vertex])
        made["id"] = number = vertices.ids[vertex] if "id" in given else self.id(vertex)
        made["name"] = vertices.names[vertex] if "name" in given else f"{made['basename']}{number}"
        made["rank"], made["paths"] = vertices.ranks[vertex], vertices.paths(vertex)
        return made

    # Containment.

    def parent(self, vertex: int) -> int | None:
        parent = self.links.parents[vertex]
        return None if parent == NONE else parent

    def upward(self, vertex: int) -> Iterator[int]:
        """The vertex, its parent, and so on to the root."""
        while vertex != NONE:
            yield vertex
            vertex = self.links.parents[vertex]

    def children(self, vertex: int) -> Ranges:
        return self._own(self.index.children.get(vertex, ()))

    def roots(self) -> Ranges:
        """The vertices that nothing contains."""
        return self.children(NONE)

    def targets(self) -> Ranges:
        """The execution targets (RFC 20): the vertices that stand for ranks, such as nodes."""
        return self._own(self.index.targets)

    def types(self) -> dict[str, Ranges]:
        """The vertices of each type, with the types in order of their first vertex."""
        return self._own_by_type(self.index.by_type)

    def of_type(self, kind: str) -> Ranges:
        return self._own(self.index.by_type.get(kind, ()))

    def below(self, target: int | None) -> dict[str, Ranges]:
        """By type, what a target contains at any depth, except other targets. For None, what is in no target."""
        return self._own_by_type(self.index.contents[target])

    def all_below(self, target: int | None) -> Ranges:
        return self._own(self.index.all_contents[target])

    def subtree(self, vertices: Ranges) -> Ranges:
        """The vertices and all that they contain."""
        found = [vertices]
        while vertices := ranges.unite(map(self.children, ranges.members(vertices))):
            found.append(vertices)
        return ranges.unite(found)

    # Many vertices.

    def ids(self, vertices: Ranges) -> Ranges:
        """The ids of some vertices, as far as an idset can hold them."""
        if counted := self._counted_ids(vertices):
            return counted
        return ranges.from_ids(i for i in map(self.id, ranges.members(vertices)) if 0 <= i < ID_LIMIT)

    def with_ids(self, vertices: Ranges, ids: Ranges) -> Ranges:
        """Those of some vertices whose id is one of `ids`."""
        if counted := self._counted_ids(vertices):
            first = counted[0][0]
            return ranks_at(vertices, tuple((start - first, stop - first) for start, stop in ids if stop > first))
        return ranges.from_ids(vertex for vertex in ranges.members(vertices) if ranges.contains(ids, self.id(vertex)))

    def _counted_ids(self, vertices: Ranges) -> Ranges:
        """The ids of some vertices if they rise one by one, as a node's cores usually do. Otherwise none."""
        column = gathered(self.vertices.ids, vertices)
        if column and 0 <= column[0] <= ID_LIMIT - len(column) and column == _counting(column[0], len(column)):
            return ((column[0], column[0] + len(column)),)
        return ()

    @cached_property
    def exclusive(self) -> Ranges:
        """The vertices that are marked exclusive, which only a job's graph has."""
        marked = {shape for shape in set(self.vertices.shapes) if shape.metadata.get("exclusive")}
        return ranges.from_ids(vertex for vertex in self if self.vertices.shapes[vertex] in marked) if marked else ()

    def find(self, path: str) -> Ranges:
        """The vertices with this containment path, which may repeat."""
        directory, _, leaf = path.rpartition("/")
        places = enumerate(zip(self.vertices.directories, self.vertices.leaves))
        return self._own(ranges.from_ids(vertex for vertex, place in places if place == (directory, leaf)))

    def unused_number(self) -> int:
        """A number above every label and unique id."""
        labels, unique_ids = gathered(self.vertices.labels, self.rows), gathered(self.vertices.unique_ids, self.rows)
        # Of numbers, the largest is among the longest, which spares converting a million of them.
        longest = max(map(len, labels), default=0)
        top = max((label for label in labels if len(label) == longest), default="")
        is_largest = number_of(top) >= 0 and top[0] != "0"
        return max([-1, *map(number_of, [top] if is_largest else labels), max(unique_ids, default=-1)]) + 1

    # Edges, and the text.

    def edges(self) -> Iterator[Edge]:
        links = self.links
        return (Edge(links.sources[edge], links.targets[edge], links.shapes[edge]) for edge in self.edge_rows())

    def edge_rows(self, vertices: Ranges | None = None) -> Sequence[int]:
        """In their order, the edges among all vertices or some, and those from the parents of these."""
        vertices = self.rows if vertices is None else vertices
        links = self.links
        if vertices == self.all_rows:
            return range(len(links.shapes))
        edges = gathered(links.parent_edges, vertices).tolist()
        if crossing := self.index.cross_links.edges:
            has = set(ranges.members(vertices))
            crossing_from = (edge for vertex in has for edge in crossing.get(vertex, ()))
            edges += [edge for edge in crossing_from if links.sources[edge] in has and links.targets[edge] in has]
        edges.sort()
        return edges[bisect_right(edges, NONE) :]

    def packed(self) -> Json:
        """The graph as the reader takes it: its own keys, with the two arrays in columns."""
        vertices = self.vertices if self.rows == self.all_rows else self.vertices.gathered(self.rows)
        links, labels, rows = self.links, self.vertices.labels, self.edge_rows()
        shapes, sources, targets, edges = links.shapes, links.sources, links.targets, LabelledEdges()
        edges.shapes = [shapes[row] for row in rows]
        edges.sources = [labels[sources[row]] for row in rows]
        edges.targets = [labels[targets[row]] for row in rows]
        return {**self.header, "nodes": vertices, "edges": edges}

    def pieces(self, *, lines: bool = False) -> Iterable[str]:
        return object_pieces(self.packed(), lines=lines)

    def _own(self, vertices: Ranges) -> Ranges:
        return vertices if self.rows is self.all_rows else ranges.intersection(vertices, self.rows)

    def _own_by_type(self, by_type: dict[str, Ranges]) -> dict[str, Ranges]:
        if self.rows is self.all_rows:
            return by_type
        return {kind: own for kind, vertices in by_type.items() if (own := self._own(vertices))}


def empty_graph() -> Graph:
    return Graph({"nodes": None, "edges": None}, Vertices(), Links(array("i"), array("i"), [], array("i"), array("i")))


def stretches(vertices: Iterable[int]) -> list[tuple[int, int]]:
    """Vertices as ranges of consecutive rows, in the order given."""
    found: list[tuple[int, int]] = []
    for vertex in vertices:
        continues_last = found and found[-1][1] == vertex
        start = found.pop()[0] if continues_last else vertex
        found.append((start, vertex + 1))
    return found


def _counting(first: int, length: int) -> array[int]:
    return _short_count(first, length) if length <= 1024 else array("q", range(first, first + length))


@lru_cache(maxsize=64)
def _short_count(first: int, length: int) -> array[int]:
    return array("q", range(first, first + length))
