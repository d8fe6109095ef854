"""A document as a tree in which equal siblings are folded into one branch."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field

from .._document.document import Document, parts_of
from .._findings.messages import counted, listed, printable, shorten
from .._graph.dialect import id_of, name_of, property_names
from .._graph.structure import Structure
from .._ids import ranges, spans
from .._ids.labels import labelled
from .._json.values import Json
from .._resources.children import bracketed
from .._resources.resources import Resources
from .._writers.fluxion import Fluxion
from .layout import clipped_list, folded, totals

_DEEPEST = 50


@dataclass
class Branch:
    kind: str
    names: str
    notes: list[str] = field(default_factory=list)
    branches: list[Branch] = field(default_factory=list)
    # Colours of a picture, each with its share of the box.
    shares: list[tuple[str, float]] = field(default_factory=list)


def branches_of(document: Document) -> list[Branch]:
    """The graph's containment, or without a graph, R_lite."""
    parts = parts_of(document)
    if isinstance(parts.scheduling, Fluxion) and "graph" in parts.scheduling.data:
        return _Folder(parts.scheduling.structure).roots()
    return [Branch("cluster", "R_lite", [totals(parts.resources)], list(_kinds_of_node(parts.resources)))]


def tree_lines(branches: list[Branch], indent: str | None = None) -> Iterator[str]:
    for index, branch in enumerate(branches, 1):
        fork, below = ("└─ ", "   ") if index == len(branches) else ("├─ ", "│  ")
        notes = f"  ({', '.join(branch.notes)})" if branch.notes else ""
        yield f"{'' if indent is None else indent + fork}{clipped_list(branch.names, 70)}{notes}"
        yield from tree_lines(branch.branches, "" if indent is None else indent + below)


def _kinds_of_node(resources: Resources) -> Iterator[Branch]:
    both = spans.overlay(resources.children, labelled(resources.properties))
    alike = spans.grouped((start, stop, (children or (), labels or ())) for start, stop, children, labels in both)
    for (children, labels), pairs in alike.items():
        ranks = ranges.merge(pairs)
        notes = [counted(ranges.size(ranks), "node")] * (ranges.size(ranks) > 1) + _property_notes(list(labels))
        below = [Branch(kind, printable(bracketed(kind, ids))) for kind, ids in children]
        yield Branch("node", resources.hostlist(ranks), notes, below)


def _property_notes(names: list[str]) -> list[str]:
    return [listed([shorten(name, 30) for name in names], 4)] if names else []


class _Folder:
    """Vertices are alike when their notes and all below them are. Only cores and GPUs must share ids too."""

    def __init__(self, structure: Structure) -> None:
        self._metadata = structure.metadata
        self._children: defaultdict[str | None, list[str]] = defaultdict(list)
        for vertex in structure.metadata:
            self._children[structure.parent.get(vertex)].append(vertex)
        top_down = list(self._children[None])
        for vertex in top_down:
            top_down += self._children.get(vertex, ())
        shapes: dict[Hashable, int] = {}
        self._shape: dict[str, int] = {}
        for vertex in reversed(top_down):
            self._shape[vertex] = shapes.setdefault(self._describe(vertex), len(shapes))

    def _describe(self, vertex: str) -> Hashable:
        metadata = self._metadata[vertex]
        below = self._children.get(vertex)
        contents = frozenset(Counter(map(self._as_child, below)).items()) if below else None
        properties = frozenset(metadata["properties"].items()) if metadata.get("properties") else None
        return metadata["type"], *_marks(metadata), properties, contents

    def _as_child(self, vertex: str) -> tuple[int, int | None]:
        metadata = self._metadata[vertex]
        return self._shape[vertex], id_of(vertex, metadata) if metadata["type"] in ("core", "gpu") else None

    def roots(self) -> list[Branch]:
        return self._fold(self._children[None], 1, 0)

    def _fold(self, vertices: list[str], parents: int, depth: int) -> list[Branch]:
        if vertices and depth == _DEEPEST:
            return [Branch("", "...")]
        alike = defaultdict(list)
        for vertex in vertices:
            alike[self._shape[vertex]].append(vertex)
        return [self._branch(group, parents, depth) for group in alike.values()]

    def _branch(self, group: list[str], parents: int, depth: int) -> Branch:
        metadata = self._metadata[group[0]]
        names = {name_of(vertex, self._metadata[vertex]) for vertex in group}
        each = len(group) // parents
        notes = []
        if len(names) != each:
            notes.append(f"{each:,} in each" if parents > 1 else f"{each:,} in all")
        elif each > 1 and metadata["type"] == "node":
            notes.append(counted(each, "node"))
        notes += _marks(metadata)
        notes += _property_notes(property_names(metadata))
        below = [child for vertex in group for child in self._children.get(vertex, ())]
        return Branch(metadata["type"], printable(folded(names)), notes, self._fold(below, len(group), depth + 1))


def _marks(metadata: Json) -> list[str]:
    marks = []
    if metadata.get("size", 1) != 1 or metadata.get("unit"):
        marks.append(f"{metadata.get('size', 1):,} {shorten(metadata.get('unit') or 'in size', 20)}")
    if metadata.get("exclusive"):
        marks.append("exclusive")
    if metadata.get("status"):
        marks.append("down")
    return marks
