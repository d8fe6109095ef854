"""Reading the Topology of a graph's node, and building a node's vertices from one."""

from __future__ import annotations

import json
import sys
from collections.abc import Collection, Iterator
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

from .._findings.errors import Error
from .._findings.messages import shorten
from .._ids import ranges, spans
from .._ids.ranges import Ranges
from .._ids.runs import DIGITS
from .._ids.spans import Spans
from .._json import values
from .._json.values import Json
from .._resources.placement import ranks_at
from .._resources.topology import Path, Topology
from .alike import AlikeNodes
from .columns import BLANK_PATH, BLANKS, VertexShape, Vertices
from .dialect import CHILD_TYPES, CONTAINMENT
from .draft import Draft
from .join import Join

# What is true of one vertex alone, such as that it is down. A copy of the vertex does not get these keys.
_STATE_KEYS = frozenset({"paths", "status", "ephemeral"})
_NODE_KEYS = _STATE_KEYS | {"basename", "name", "id", "uniq_id", "rank", "properties"}
# Functions on a Topology call themselves once for each level.
_DEPTH_LIMIT = 100


class NodeBuilder:
    """Adds nodes that have one topology. Their vertices are laid out once, and copied for each node."""

    def __init__(self, topology: Topology, *, exclusive: bool = False) -> None:
        """`exclusive` marks all that is inside the node, as in a job's graph."""
        self._exclusive = exclusive
        # Siblings that are added in one step, each time with the position of their parent among the vertices added.
        self._steps: list[tuple[int, Vertices]] = []
        self._last_step: tuple[int, int, int] | None = None
        self._size = 0
        self._lay_out(topology, -1)

    def add_node(
        self,
        draft: Draft,
        parent: int | None,
        host: str,
        rank: int,
        properties: Collection[str] = (),
        like: Json | None = None,
    ) -> int:
        """Add a node and its inside. `like` is another node's metadata, from which it takes the site's own keys."""
        inherited = {key: values.copy(like[key]) for key in like if key not in _NODE_KEYS} if like else {}
        metadata: Json = {"type": "node", **inherited, "name": host, "rank": rank}
        if host[-1] not in DIGITS:
            # This is Fluxion's id for such a host in a job that has no graph. With another, a reload kills the job.
            metadata["id"] = -1
        if properties:
            metadata["properties"] = dict.fromkeys(properties, "")
        node = draft.add(parent, metadata, host)
        self.add_parts(draft, node, rank)
        return node

    def add_parts(self, draft: Draft, vertex: int, rank: int) -> None:
        """Add the topology's parts below a vertex that exists."""
        firsts: list[int] = []
        for position, siblings in self._steps:
            parent = vertex if position < 0 else firsts[0] + position
            firsts.append(draft.add_siblings(parent, siblings, rank))

    def _lay_out(self, domain: Topology, position: int) -> None:
        for part in domain.parts:
            metadata, shape = _metadata_of(part.type, part.size, part.unit, part.metadata, self._exclusive)
            # A rank or unique id of 0 stands for the one that each copy is given.
            rank, unique_id = metadata.get("rank", -1), metadata.get("uniq_id", -1)
            # In one step, all vertices get a rank or none does, and so with unique ids.
            if (position, rank, unique_id) != self._last_step:
                self._last_step = (position, rank, unique_id)
                self._steps.append((position, Vertices()))
            rows, names = self._steps[-1][1], part.names()
            length = len(names)
            rows.labels += [""] * length
            rows.shapes += [shape] * length
            rows.ids.extend(ranges.members(part.ids) if part.ids else [-1])
            rows.ranks.extend([rank] * length)
            rows.unique_ids.extend([unique_id] * length)
            rows.leaves += map(sys.intern, names)
            if "name" not in metadata:
                rows.names += [""] * length
            else:
                rows.names += [metadata["name"]] if part.name and metadata["name"] else names
            self._size += length
            self._lay_out(part, self._size - 1)


@lru_cache(maxsize=256)
def _metadata_of(kind: str, size: float, unit: str, text: str, exclusive: bool) -> tuple[Json, VertexShape]:
    metadata: Json = json.loads(text) if text else {"type": kind, "id": 0, "rank": 0}
    if unit and not text:
        metadata.update(size=size, unit=unit)
    if exclusive:
        metadata["exclusive"] = True
    blanked = {key: BLANKS.get(key, value) for key, value in metadata.items()}
    return metadata, VertexShape({"id": "", "metadata": {**blanked, "paths": {CONTAINMENT: BLANK_PATH}}})


class Refit(NamedTuple):
    """How to give a node another topology. What both topologies have stays as it is."""

    removed: Ranges
    # The names of the domains that are among the removed vertices.
    emptied: tuple[str, ...]
    # The vertices that get new parts, each with their builder.
    additions: tuple[tuple[int, NodeBuilder], ...]

    def add_to(self, draft: Draft, rank: int) -> None:
        """The draft must have been made without the `removed` vertices."""
        for vertex, builder in self.additions:
            builder.add_parts(draft, vertex, rank)


class NodeReader:
    """Reads the topologies of one graph's nodes. What it works out for a node holds for all that are alike."""

    def __init__(self, alike: AlikeNodes) -> None:
        self._graph = alike.graph
        self._alike = alike
        self._topologies: dict[int, Topology] = {}
        self._refits: dict[tuple[int, Topology], Refit] = {}

    def topology(self, target: int) -> Topology:
        first = self._alike.first(target)
        if first not in self._topologies:
            self._topologies[first] = Topology(parts=self._parts(first, 0))
        return self._topologies[first]

    def refit(self, target: int, topology: Topology) -> Refit:
        """The changes that give a node this topology, which was fitted from its own."""
        first = self._alike.first(target)
        if (first, topology) not in self._refits:
            self._refits[first, topology] = self._plan(first, topology)
        refit, rows = self._refits[first, topology], self._graph.all_below(target)
        additions = [
            (target if position < 0 else ranks_at(rows, ((position, position + 1),))[0][0], builder)
            for position, builder in refit.additions
        ]
        return Refit(ranks_at(rows, refit.removed), refit.emptied, tuple(additions))

    def _inside(self, vertex: int) -> Iterator[int]:
        """A node that is inside another is no part of its topology."""
        children = self._graph.children(vertex)
        return ranges.members(children and ranges.difference(children, self._graph.targets()))

    def _name(self, vertex: int) -> str:
        return self._graph.vertices.leaves[vertex] or self._graph.name(vertex)

    def _parts(self, vertex: int, depth: int) -> tuple[Topology, ...]:
        if depth > _DEPTH_LIMIT:
            raise Error(f"{shorten(self._graph.path(vertex))} is more than {_DEPTH_LIMIT} levels below its node")
        # Each part without its ids, and those ids.
        found: list[tuple[Topology, list[int]]] = []
        for inner in self._inside(vertex):
            part, ids = self._part(inner, depth)
            is_numbered = not part.name and not part.parts
            if is_numbered and found and found[-1][0] == part and found[-1][1][-1] < ids[0]:
                found[-1][1].extend(ids)
            else:
                found.append((part, ids))
        return tuple(replace(part, ids=ranges.from_ids(ids)) for part, ids in found)

    def _part(self, vertex: int, depth: int) -> tuple[Topology, list[int]]:
        graph, name = self._graph, self._name(vertex)
        shape = graph.vertices.shapes[vertex]
        # Any other vertex that gives no id gets its unique id, which says nothing about the node.
        ids = [graph.id(vertex)] if shape.type in CHILD_TYPES or "id" in shape.metadata else []
        own_name = graph.vertices.names[vertex]
        part = _part_of(shape, graph.rank(vertex) >= 0, "" if own_name == name else own_name)
        if not ids or name != f"{graph.basename(vertex)}{ids[0]}" or own_name not in ("", name):
            part = replace(part, name=name)
        if graph.children(vertex):
            part = replace(part, parts=self._parts(vertex, depth + 1))
        return part, ids

    def _plan(self, target: int, topology: Topology) -> Refit:
        """A refit that has positions in the node for vertices, and -1 for the node itself."""
        graph, position = self._graph, self._alike.positions(target)
        wanted = {path for path, _ in _paths(topology, ())}
        present: dict[Path, int] = {(): target}
        removed = []
        waiting: list[tuple[Path, int]] = [((), target)]
        while waiting:
            path, vertex = waiting.pop()
            if path in wanted:
                present[path] = vertex
            else:
                removed.append(vertex)
            waiting += reversed([((*path, self._name(inner)), inner) for inner in self._inside(vertex)])
        additions = [
            (position.get(present[path], -1), NodeBuilder(Topology(parts=new)))
            for path, domain in _paths(topology, ())
            if path in present and (new := tuple(_new_parts(domain, path, present)))
        ]
        emptied = tuple(self._name(vertex) for vertex in removed if graph.children(vertex))
        return Refit(ranges.from_ids(map(position.__getitem__, removed)), emptied, tuple(additions))


def topologies(join: Join) -> Spans[Topology]:
    """The topology of each rank that has a vertex."""
    reader = NodeReader(join.alike)
    return spans.joined((rank, rank + 1, reader.topology(target)) for rank, target in join.target_of.items())


@lru_cache(maxsize=256)
def _part_of(shape: VertexShape, has_rank: bool, own_name: str) -> Topology:
    metadata = {key: value for key, value in shape.metadata.items() if key not in _STATE_KEYS}
    if shape.type in CHILD_TYPES:
        metadata["id"] = 0
    if "rank" in metadata and not has_rank:
        metadata["rank"] = -1
    if own_name:
        metadata["name"] = own_name
    return Topology(
        shape.type,
        basename=metadata.get("basename", ""),
        size=metadata.get("size", 1),
        unit=metadata.get("unit", ""),
        metadata=json.dumps(metadata),
    )


def _paths(part: Topology, path: Path) -> Iterator[tuple[Path, Topology]]:
    yield path, part
    for inner in part.parts:
        for name in inner.names():
            yield from _paths(inner, (*path, name))


def _new_parts(domain: Topology, path: Path, present: Collection[Path]) -> Iterator[Topology]:
    for part in domain.parts:
        is_new = [(*path, name) not in present for name in part.names()]
        if any(is_new):
            ids = ranges.from_ids(number for number, new in zip(ranges.members(part.ids), is_new) if new)
            yield replace(part, ids=ids)
