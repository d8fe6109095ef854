"""Adding to a graph what R_lite has and it lacks. A new graph is an empty one, completed."""

from __future__ import annotations

from collections.abc import Collection

from .._findings.limits import check_listable
from .._ids import ranges, spans
from .._ids.labels import labelled
from .._json.values import Json
from .._os.collector import collector_paused
from .._resources import children as child
from .._resources.children import Children
from .._resources.resources import Resources
from .agreement import has_property, join, lacking, stand_ins
from .dialect import CONTAINMENT, changed, path_of
from .reader import structure_of
from .structure import Structure


def generated(resources: Resources) -> Json:
    """An inventory's graph, as `flux ion-R encode` makes it."""
    return completed(structure_of({"nodes": [], "edges": []}), resources, is_shorthand=False)


def completed(
    structure: Structure, resources: Resources, is_shorthand: bool, loosened: Collection[str] | None = None
) -> Json:
    """The graph with a vertex for every rank and child.

    `loosened` has the vertices that stood for their subtrees until now; what they hid goes below them.
    """
    joined = join(structure, resources)
    absent = ranges.difference(resources.ranks, ranges.from_ids(joined))
    if is_shorthand and stand_ins(structure, None):
        absent = ()
    gaps = {
        rank: lacking(structure, target, spans.value_at(resources.children, rank) or ())
        for rank, target in joined.items()
        if not (is_shorthand and stand_ins(structure, target))
    }
    newcomers = spans.clip(resources.children, absent)
    added = sum((stop - start) * (1 + child.size(children)) for start, stop, children in newcomers)
    check_listable(len(structure.metadata) + added + sum(map(child.size, gaps.values())), "vertices")

    growth = _Growth(structure, loosened)
    labels = list(labelled(resources.properties))
    with collector_paused():
        for rank, children in gaps.items():
            if children:
                growth.add_children(growth.home(joined[rank]), rank, children)
        home = growth.home(None) if newcomers else ("", "")
        for start, stop, children in newcomers:
            for rank in range(start, stop):
                node = growth.add_node(home, rank, resources.host(rank), spans.value_at(labels, rank) or ())
                growth.add_children(node, rank, children)
    return {**structure.graph, "nodes": growth.vertices, "edges": growth.edges}


def relabelled(structure: Structure, before: Resources, after: Resources) -> Json:
    """The graph with the properties that its hosts gained, and without those that they lost."""
    vertices = list(structure.graph["nodes"])
    old_labels, new_labels = list(labelled(before.properties)), list(labelled(after.properties))
    for rank, target in join(structure, after).items():
        new = spans.value_at(new_labels, rank) or ()
        lost = set(spans.value_at(old_labels, rank) or ()).difference(new)
        own = structure.metadata[target].get("properties", {})
        kept = {key: value for key, value in own.items() if key not in lost and f"{key}={value}" not in lost}
        kept.update({name: "" for name in new if not has_property(kept, name)})
        if kept != own:
            index = structure.position[target]
            vertices[index] = changed(vertices[index], {"properties": kept or None})
    return {**structure.graph, "nodes": vertices}


# A vertex's id and its containment path.
_Place = tuple[str, str]


class _Growth:
    def __init__(self, structure: Structure, loosened: Collection[str] | None) -> None:
        self.vertices: list[Json] = list(structure.graph["nodes"])
        self.edges: list[Json] = list(structure.graph["edges"])
        self._structure = structure
        self._loosened = loosened or ()
        self._next = structure.unused_number()
        # A job's graph marks what the job holds, and Fluxion kills a job whose cores are not marked.
        is_job = loosened is not None or any(metadata.get("exclusive") for metadata in structure.metadata.values())
        self._mark = {"exclusive": True} if is_job else {}

    def home(self, target: str | None) -> _Place:
        """Where a target's new children go, or with None, where new targets do."""
        structure = self._structure
        hiding = [vertex for vertex in structure.all_below(target) if vertex in self._loosened]
        hiding = [vertex for vertex in hiding if vertex not in structure.parents]
        home = hiding[0] if len(hiding) == 1 else target or self._root()
        if home is None:
            return self._add(
                None, {"type": "cluster", "id": 0} if self._next else {"type": "cluster"}, "/cluster0"
            ), "/cluster0"
        return home, path_of(structure.metadata[home])

    def _root(self) -> str | None:
        structure = self._structure
        roots = (vertex for vertex in structure.all_below(None) if vertex not in structure.parent)
        return next((root for root in roots if path_of(structure.metadata[root])), None)

    def add_node(self, home: _Place, rank: int, host: str, properties: tuple[str, ...]) -> _Place:
        metadata: Json = {"type": "node", "name": host, "rank": rank}
        if properties:
            metadata["properties"] = dict.fromkeys(properties, "")
        path = f"{home[1]}/{host}"
        return self._add(home[0], metadata, path), path

    def add_children(self, home: _Place, rank: int, children: Children) -> None:
        parent, path = home
        for kind, ids in children:
            names = list(map(str, range(self._next, self._next + ranges.size(ids.ranges))))
            self._next += len(names)
            stem, mark = f"{path}/{kind}", self._mark
            self.vertices += [
                {
                    "id": name,
                    "metadata": {"type": kind, "id": i, "rank": rank, **mark, "paths": {CONTAINMENT: f"{stem}{i}"}},
                }
                for name, i in zip(names, ranges.members(ids.ranges))
            ]
            self.edges += [{"source": parent, "target": name} for name in names]

    def _add(self, parent: str | None, metadata: Json, path: str) -> str:
        vertex = str(self._next)
        self._next += 1
        metadata["paths"] = {CONTAINMENT: path}
        self.vertices.append({"id": vertex, "metadata": metadata})
        if parent is not None:
            self.edges.append({"source": parent, "target": vertex})
        return vertex
