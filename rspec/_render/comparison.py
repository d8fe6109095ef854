"""What differs between two documents, in words."""

from __future__ import annotations

import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

from .._document.document import Document, parts_of
from .._document.normal import normalized
from .._document.queue import with_queue
from .._findings.findings import Path, pointer
from .._findings.messages import counted, printable, quote, shorten
from .._graph.dialect import name_of, path_of, relations, with_defaults
from .._ids import ranges, spans
from .._json.values import Json
from .._resources import children as child
from .._resources import placement
from .._resources.resources import Resources
from .._writers.opaque import scheme_of
from .layout import clipped_list, date, folded

_MOST_LINES = 12
_ABSENT: Any = object()
_GRAPH = ("scheduling", "graph")
_COMPARED_APART = {("execution", key) for key in ("R_lite", "nodelist", "properties", "starttime", "expiration")}
# A vertex's path, and which of the vertices with that path it is.
_Key = tuple[str, int]


def differences(left: Document, right: Document, names: tuple[str, str]) -> list[str]:
    """A line for each difference of meaning. Spelling, order and the place of the queue are none."""
    one, other = normalized(parts_of(left)), normalized(parts_of(right))
    comparison = _Comparison((printable(names[0]), printable(names[1])))
    lines = [
        *_first(comparison.hosts(one.resources, other.resources)),
        *_first(comparison.surplus(one.resources, other.resources, 0)),
        *_first(comparison.surplus(other.resources, one.resources, 1)),
        *_first(comparison.properties(one.resources, other.resources)),
        *comparison.terms(left, right),
    ]
    rest = [with_queue(parts.data, None) for parts in (one, other)]
    graphs = [_graph(data) for data in rest]
    skipped: set[Path] = {*_COMPARED_APART}
    if any(graphs):
        lines += _first(comparison.graphs(*graphs)) if graphs[0] != graphs[1] else []
        skipped |= {(*_GRAPH, "nodes"), (*_GRAPH, "edges"), (*_GRAPH, "directed")} if all(graphs) else {_GRAPH}
        rest = [{"scheduling": {}, **data} for data in rest]
    lines += _first(comparison.values(rest[0], rest[1], (), skipped))
    if list(one.resources.extras) != list(other.resources.extras):
        lines.append("R_lite: its entries differ in keys that rspec does not know")
    return lines


def _first(lines: Iterable[str]) -> list[str]:
    lines = iter(lines)
    shown = list(islice(lines, _MOST_LINES))
    rest = sum(1 for _ in lines)
    return [*shown, f"  and {rest:,} more like these"] if rest else shown


def _graph(data: Json) -> Json | None:
    scheduling = data.get("scheduling", {})
    return scheduling.get("graph") if scheme_of(scheduling) == "fluxion" else None


class _Comparison:
    def __init__(self, names: tuple[str, str]) -> None:
        self._names = names

    def _both(self, subject: str, one: str, other: str) -> str:
        return f"{subject}: {one} in {self._names[0]}, {other} in {self._names[1]}"

    def hosts(self, one: Resources, other: Resources) -> Iterator[str]:
        ranks = ranges.merge(
            (start, stop)
            for start, stop, left, right in spans.overlay(one.hosts, other.hosts)
            if left and right and any(placement.conflicts([(start, stop, left)], [(start, stop, right)]))
        )
        if ranks:
            subject = f"hosts of {child.bracketed('rank', clipped_list(ranges.to_text(ranks), 40))}"
            yield self._both(subject, _hosts(one, ranks), _hosts(other, ranks))

    def surplus(self, one: Resources, other: Resources, side: int) -> Iterator[str]:
        # Hosts are compared apart, so that a renamed one does not hide its cores.
        only = one.difference(Resources(other.ranks, other.children))
        for children, pairs in spans.grouped(only.children).items():
            ranks = child.bracketed("rank", clipped_list(ranges.to_text(pairs), 30))
            what = shorten(child.short_text(children)) or "an empty entry"
            yield f"only in {self._names[side]}: {what} on {_hosts(only, tuple(pairs))} ({ranks})"

    def properties(self, one: Resources, other: Resources) -> Iterator[str]:
        """Ranks that only one document has are reported already."""
        common = ranges.intersection(one.ranks, other.ranks)
        for side, (own, others) in enumerate([(one, other), (other, one)]):
            for name, ranks in own.properties.items():
                if only := ranges.difference(ranges.intersection(ranks, common), others.properties.get(name, ())):
                    yield f"only in {self._names[side]}: property {quote(name)} on {_hosts(own, only)}"

    def terms(self, left: Document, right: Document) -> Iterator[str]:
        for key in ("starttime", "expiration"):
            one, other = getattr(left, key), getattr(right, key)
            if one != other:
                yield self._both(
                    key, *((date(one), date(other)) if date(one) != date(other) else (str(one), str(other)))
                )
        if left.queue != right.queue:
            yield self._both("queue", _value(left.queue or _ABSENT), _value(right.queue or _ABSENT))

    def values(self, one: Any, other: Any, path: Path, skipped: set[Path]) -> Iterator[str]:
        if path in skipped:
            return
        if isinstance(one, dict) and isinstance(other, dict):
            for key in {**one, **other}:
                yield from self.values(one.get(key, _ABSENT), other.get(key, _ABSENT), (*path, key), skipped)
        elif one != other or isinstance(one, bool) != isinstance(other, bool):
            yield self._both(shorten(pointer(path)), _value(one), _value(other))

    def graphs(self, one: Json | None, other: Json | None) -> Iterator[str]:
        if one is None or other is None:
            size = len((one or other or {})["nodes"])
            yield f"only in {self._names[one is None]}: a graph of {counted(size, 'vertex', 'vertices')}"
            return
        left, right = _by_path(one), _by_path(other)
        for side, (own, others) in enumerate([(left, right), (right, left)]):
            for paths in _folded_paths(key for key in own if key not in others):
                yield f"only in {self._names[side]}: vertices {paths}"
        changed = defaultdict(list)
        for key, vertex in left.items():
            if key in right and vertex != right[key]:
                changed[", ".join(_changed_keys(vertex, right[key]))].append(key)
        for what, keys in changed.items():
            for paths in _folded_paths(keys) if what else ():
                yield f"vertices {paths} differ in {shorten(what)}"
        common = left.keys() & right.keys()
        edges = [_edges(graph, vertices, common) for graph, vertices in ((one, left), (other, right))]
        for side in (0, 1):
            for paths in _folded_paths(target for _, target, _ in edges[side] - edges[1 - side]):
                yield f"only in {self._names[side]}: edges to {paths}"


def _hosts(resources: Resources, ranks: ranges.Ranges) -> str:
    return clipped_list(resources.hostlist(ranks), 60)


def _value(value: Any) -> str:
    return "absent" if value is _ABSENT else shorten(json.dumps(value, ensure_ascii=False))


def _by_path(graph: Json) -> dict[_Key, Json]:
    seen: Counter[str] = Counter()
    found = {}
    for vertex in graph["nodes"]:
        metadata = vertex["metadata"]
        path = path_of(metadata) or next(iter(metadata.get("paths", {}).values()), name_of(vertex["id"], metadata))
        seen[path] += 1
        found[path, seen[path]] = vertex
    return found


def _changed_keys(one: Json, other: Json) -> list[str]:
    left, right = (
        {
            **{f"vertex {key}": value for key, value in vertex.items() if key != "metadata"},
            "properties": {},
            **with_defaults(vertex["id"], vertex["metadata"]),
        }
        for vertex in (one, other)
    )
    follows = "uniq_id" if one["id"] != other["id"] else None
    return [key for key in {**left, **right} if key != follows and left.get(key, _ABSENT) != right.get(key, _ABSENT)]


def _edges(graph: Json, vertices: dict[_Key, Json], common: set[_Key]) -> set[tuple[_Key, _Key, str]]:
    keys = {vertex["id"]: key for key, vertex in vertices.items() if key in common}
    return {
        (keys[edge["source"]], keys[edge["target"]], subsystem)
        for edge in graph["edges"]
        if edge["source"] in keys and edge["target"] in keys
        for subsystem in relations(edge)
    }


def _folded_paths(keys: Iterable[_Key]) -> Iterator[str]:
    """`/cluster0/oak[1-4]/core[0-7]`: names fold under each parent, and then parents with the same names."""
    names = defaultdict(list)
    for path, _ in keys:
        parent, _, name = path.rpartition("/")
        names[parent].append(name)
    parents = defaultdict(list)
    for parent, below in names.items():
        parents[frozenset(below)].append(parent)
    for alike, above in parents.items():
        yield printable(f"{clipped_list(folded(above), 70)}/{clipped_list(folded(alike), 50)}")
