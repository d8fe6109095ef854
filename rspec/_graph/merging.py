"""Merging two graphs whose ranks are those of one R."""

from __future__ import annotations

import heapq
from collections import Counter
from collections.abc import Hashable, Iterator

import networkx

from .._json.values import Json
from .._os.collector import collector_paused
from .dialect import CONTAINMENT, TARGET_TYPES, changed, id_of, number_of, path_of, relations, unique_id_of
from .reader import structure_of
from .structure import Structure


def merged(left: Json, right: Json) -> Json:
    """`left` with what `right` adds. Vertices of `left` keep their ids, and those of `right` where they can."""
    with collector_paused():
        return _Merger(structure_of(left), structure_of(right)).merge()


def _top_down(structure: Structure) -> Iterator[str]:
    forest: networkx.DiGraph[str] = networkx.DiGraph()
    forest.add_nodes_from(structure.metadata)
    forest.add_edges_from(
        (structure.parent[vertex], vertex) for vertex in structure.metadata if vertex in structure.parent
    )
    return iter(networkx.topological_sort(forest))


def _in_order(sides: list[list[Json]], key: str) -> list[Json]:
    """Interleave by vertex id, so that the parts of a graph that was in that order add up to it again."""
    return list(heapq.merge(*sides, key=lambda item: number_of(item[key])))


class _Identities:
    """Says which vertices of two graphs are one resource."""

    def __init__(self, structure: Structure) -> None:
        self._structure = structure
        self._seen: Counter[Hashable] = Counter()
        self._rank = {
            vertex: structure.metadata[target].get("rank", -1)
            for target in structure.targets
            for vertex in [target, *structure.all_below(target)]
        }

    def of(self, vertex: str, path: str) -> Hashable:
        metadata = self._structure.metadata[vertex]
        rank = self._rank.get(vertex, metadata.get("rank", -1))
        identity: Hashable
        if metadata["type"] in TARGET_TYPES:
            identity = ("target", rank)
        elif metadata["type"] in ("core", "gpu") and vertex in self._rank:
            identity = (metadata["type"], rank, id_of(vertex, metadata))
        elif path and path.count("/") == 1:
            # Fluxion wants one root, so two clusters become one, under the name of the left.
            identity = ("root", metadata["type"])
        else:
            identity = (path or str(metadata.get("paths")), rank, metadata["type"])
        # Paths can repeat, and then the nth is the nth.
        self._seen[identity] += 1
        return identity, self._seen[identity]


class _Merger:
    def __init__(self, left: Structure, right: Structure) -> None:
        self._left, self._right = left, right
        self._vertices = {vertex["id"]: vertex for vertex in left.graph["nodes"]}
        self._next = max(left.unused_number(), right.unused_number())
        self._taken = set(map(unique_id_of, left.metadata, left.metadata.values()))
        # What each vertex of the right graph is called in the result.
        self._new_id: dict[str, str] = {}

    def merge(self) -> Json:
        identities = _Identities(self._left)
        known = {
            identities.of(vertex, path_of(self._left.metadata[vertex])): vertex for vertex in _top_down(self._left)
        }
        identities = _Identities(self._right)
        for vertex in _top_down(self._right):
            path = self._new_path(vertex)
            same = known.get(identities.of(vertex, path))
            self._new_id[vertex] = self._add(vertex, path) if same is None else self._absorb(vertex, same)
        added = [
            self._new_id[vertex] for vertex in self._right.metadata if self._new_id[vertex] not in self._left.metadata
        ]
        return {
            **self._left.graph,
            "nodes": _in_order(
                [[self._vertices[vertex] for vertex in side] for side in (self._left.metadata, added)], "id"
            ),
            "edges": _in_order([self._left.graph["edges"], list(self._new_edges())], "target"),
        }

    def _new_path(self, vertex: str) -> str:
        path, parent = path_of(self._right.metadata[vertex]), self._right.parent.get(vertex)
        if not path or parent is None:
            return path
        old = path_of(self._right.metadata[parent])
        new = path_of(self._vertices[self._new_id[parent]]["metadata"])
        return new + path[len(old) :] if old and new and path.startswith(old + "/") else path

    def _absorb(self, vertex: str, same: str) -> str:
        own, other = self._left.metadata[same], self._right.metadata[vertex]
        changes: Json = {
            key: {**own.get(key, {}), **other[key], **own.get(key, {})}
            for key in ("properties", "paths")
            if other.get(key)
        }
        if other.get("exclusive"):
            changes["exclusive"] = True
        if any(value != own.get(key) for key, value in changes.items()):
            self._vertices[same] = changed(self._vertices[same], changes)
        return same

    def _add(self, vertex: str, path: str) -> str:
        metadata = self._right.metadata[vertex]
        changes: Json = {}
        if path != path_of(metadata):
            changes["paths"] = {**metadata["paths"], CONTAINMENT: path}
        new_id = vertex
        if vertex in self._left.metadata or unique_id_of(vertex, metadata) in self._taken:
            new_id = str(self._next)
            self._next += 1
            # The resource's id, and with it the name, may have come from the vertex id.
            changes["id"] = id_of(vertex, metadata)
            if "uniq_id" in metadata:
                changes["uniq_id"] = int(new_id)
        old = self._right.graph["nodes"][self._right.position[vertex]]
        self._vertices[new_id] = {**changed(old, changes), "id": new_id}
        return new_id

    def _new_edges(self) -> Iterator[Json]:
        present = {(edge["source"], edge["target"], *relations(edge)) for edge in self._left.graph["edges"]}
        for edge in self._right.graph["edges"]:
            source, target = self._new_id[edge["source"]], self._new_id[edge["target"]]
            lower = target if self._right.parent.get(edge["target"]) == edge["source"] else source
            # A vertex that the left graph has keeps its place there.
            is_placed = CONTAINMENT in relations(edge) and lower in self._left.metadata
            if not is_placed and (source, target, *relations(edge)) not in present:
                yield {**edge, "source": source, "target": target}
