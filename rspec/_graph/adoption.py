"""Whether Fluxion finds a running job in the graph that it has loaded.

This follows `update` in the jgf, jgf_shorthand and rv1exec readers of flux-sched, and then its traverser.
They stop at the first fault, so only the first is reported here.
"""

from __future__ import annotations

from collections import defaultdict
from typing import NamedTuple

from .._findings.findings import Path
from .._findings.messages import listed, quote, shorten
from .._ids import ranges
from .._ids.ranges import Ranges
from .._resources import children as child
from .._resources.resources import Resources
from .._versions import Feature, Versions
from .dialect import property_names
from .graph import Graph
from .loaded import GivenGraph, Identity, Loaded, identity_in, node_of

_GRAPH: Path = ("scheduling", "graph")
_R_LITE: Path = ("execution", "R_lite")
OR_WAIT = "or reload after the job has ended"
_KEEP_BUSY_NODES = f"keep busy nodes as they are, as `rspec graph sync` does, {OR_WAIT}"
_USE_ALLOCATE = f"cut a job's R from the inventory with `allocate`, {OR_WAIT}"
_SET_MATCH_FORMAT = 'reload after the job has ended, and set match-format = "rv1" so that later jobs have graphs'


class Refusal(NamedTuple):
    """Why Fluxion would kill a job: the rule, the place in R, the cause and how to avoid it."""

    rule: str
    path: Path
    cause: str
    remedy: str

    def __str__(self) -> str:
        return f"{self.cause}; {self.remedy}"


def refusal_without_graph(job: Resources, loaded: GivenGraph) -> Refusal | None:
    """Why Fluxion would not find a job that has only R_lite. It looks at paths such as /ROOT/HOST/core3 alone."""
    assert loaded.root is not None
    root = loaded.identity(loaded.root).path
    for start, stop, children in job.children:
        for rank in range(start, stop):
            wanted = node_of(root, job.host(rank), rank)
            node = loaded.find(wanted.path, rank)
            if node is None or not loaded.has_edge(loaded.root, node):
                return _refusal_for_lookup(wanted, loaded)
            found = loaded.identity(node)
            if differences := _differences(wanted, found, ("type", "id", "size")):
                cause = f"it has no graph, so its {shorten(wanted.name)} is taken to have {differences}"
                return Refusal("job-vertex-differs", _R_LITE, cause, f"give the node what Fluxion expects, {OR_WAIT}")
            for kind, ids in child.subtract(children, loaded.children_found_by_name(node)):
                name, number = f"{kind}{ids.ranges[0][0]}", ids.ranges[0][0]
                path = dict.fromkeys(wanted.paths, f"{wanted.path}/{name}")
                return _refusal_for_lookup(Identity(kind, kind, name, number, 1, rank, path), loaded)
    return None


def _refusal_for_lookup(wanted: Identity, loaded: GivenGraph) -> Refusal:
    other = loaded.namesake(wanted)
    found = None if other is None else loaded.identity(other)
    if found is None or found.name != wanted.name:
        return _missing(wanted, loaded, _R_LITE)
    if found.path == wanted.path:
        differences = _differences(wanted, found, ("id", "size", "rank")) or "an edge from its parent"
        cause = f"it has no graph, so its {_named(wanted)} is taken to have {differences}"
        return Refusal("job-vertex-differs", _R_LITE, cause, f"give the vertex what Fluxion expects, {OR_WAIT}")
    cause = f"it has no graph, so Fluxion looks for {_named(wanted)}, but the inventory has {_named(found)}"
    return Refusal("job-needs-graph", _R_LITE, cause, _SET_MATCH_FORMAT)


class Update:
    """Fluxion's search for one job's vertices and edges in the loaded graph.

    The vertices of `released` ranks must still be found, but are not allocated.
    """

    def __init__(
        self, job: Graph, loaded: Loaded, versions: Versions, *, is_shorthand: bool, released: Ranges = ()
    ) -> None:
        self._compares_properties = not versions.has(Feature.JOBS_SURVIVE_NEW_PROPERTIES)
        self._job = job
        self._loaded = loaded
        self._is_shorthand = is_shorthand
        self._released = released
        # Fluxion's table from the job's labels to the loaded vertices.
        self._found: dict[str, int] = {}
        self._exclusive: set[int] = set()
        # The exclusive vertex whose shorthand Fluxion failed to fill in. It stops reading there, with no error.
        self._stopped_at: int | None = None

    def refusal(self, *, nodes_are_exclusive: bool = False) -> Refusal | None:
        """Why the search fails, if it does. Match policies such as lonodex set `nodes_are_exclusive`."""
        for position, vertex in enumerate(self._job):
            if refusal := self._take(vertex, (*_GRAPH, "nodes", position)):
                return refusal
            if self._stopped_at is not None:
                break
        if next(self._job.edges(), None) is None:
            return Refusal("job-holds-nothing", _GRAPH, "its graph has no edges", _USE_ALLOCATE)
        below = defaultdict(list)
        for position, edge in enumerate(self._job.edges()):
            source = self._found.get(self._job.label(edge.source))
            target = self._found.get(self._job.label(edge.target))
            if self._released and (source is None or target is None):
                continue
            if source is None or target is None or not self._loaded.has_edge(source, target):
                return self._edge_refusal(edge.source, edge.target, (*_GRAPH, "edges", position))
            below[source].append(target)
        return self._traverse(below, nodes_are_exclusive)

    def _take(self, vertex: int, place: Path) -> Refusal | None:
        job, loaded = self._job, self._loaded
        wanted = identity_in(job, vertex)
        found = loaded.find(wanted.path, wanted.rank)
        if found is None:
            return _missing(wanted, loaded, place)
        if (own := loaded.identity(found)) != wanted:
            cause = f"its {_named(wanted)} has {_differences(wanted, own, Identity._fields)}"
            return Refusal("job-vertex-differs", place, cause, _KEEP_BUSY_NODES)
        if self._compares_properties and job.properties(vertex) != loaded.properties(found):
            return _changed_properties(wanted, job.properties(vertex), loaded.properties(found), place)
        if refusal := self._record(job.label(vertex), found, place, is_exclusive=job.is_exclusive(vertex)):
            return refusal
        return self._expand(vertex, found, place) if self._is_shorthand and job.is_exclusive(vertex) else None

    def _record(self, label: str, vertex: int, place: Path, *, is_exclusive: bool) -> Refusal | None:
        is_released = self._released and ranges.contains(self._released, self._loaded.rank(vertex))
        if vertex in self._exclusive:
            cause = f"its graph takes {_named(self._loaded.identity(vertex))} twice"
            return Refusal("job-vertex-twice", place, cause, "in shorthand, list nothing below an exclusive vertex")
        if label in self._found:
            one, other = (_named(self._loaded.identity(each)) for each in (self._found[label], vertex))
            cause = f"once its shorthand is filled in, the id {quote(label)} names both {one} and {other}"
            return Refusal(
                "job-shorthand-ids", place, cause, f"keep the inventory's vertex ids as they were, {OR_WAIT}"
            )
        if not is_released:
            self._found[label] = vertex
            if is_exclusive:
                self._exclusive.add(vertex)
        return None

    def _expand(self, vertex: int, found: int, place: Path) -> Refusal | None:
        """Take all that an exclusive vertex contains."""
        loaded = self._loaded
        children_of = {}
        pending = [found]
        while pending:
            parent = pending.pop()
            if parent != found:
                refusal = self._record(str(loaded.unique_id(parent)), parent, place, is_exclusive=True)
                if refusal:
                    return refusal
            if children := list(loaded.children(parent)):
                children_of[parent] = children
                pending += reversed(children)
        # Fluxion records children by their ids, but looks them up by position. A failed look-up gives vertex 0.
        for parent, children in children_of.items():
            label = self._job.unique_id(vertex) if parent == found else loaded.unique_id(parent)
            source = self._found.setdefault(str(label), loaded.first)
            for lower in children:
                target = self._found.setdefault(str(loaded.position(lower)), loaded.first)
                if not loaded.has_edge(source, target):
                    self._stopped_at = vertex
                    return None
        return None

    def _edge_refusal(self, source: int, target: int, place: Path) -> Refusal:
        job = self._job
        if self._stopped_at is None:
            upper, lower = (_named(identity_in(job, end)) for end in (source, target))
            cause = f"its graph has an edge from {upper} to {lower}, and the inventory has none"
            return Refusal("job-edge-missing", place, cause, _KEEP_BUSY_NODES)
        stop = _named(identity_in(job, self._stopped_at))
        if ranges.contains(self._released, job.rank(self._stopped_at)):
            cause = f"Fluxion stops reading its shorthand at {stop}, which is released"
            return Refusal("job-shorthand-ids", place, cause, "reload after its other nodes are released too")
        cause = f"its shorthand cannot be filled in, as the ids below {stop} are not the vertices' positions"
        remedy = f'number the inventory\'s vertices from 0 in the order of "nodes", {OR_WAIT}'
        return Refusal("job-shorthand-ids", place, cause, remedy)

    def _traverse(self, below: dict[int, list[int]], nodes_are_exclusive: bool) -> Refusal | None:
        """If the job's edges start at the root, they must lead to something that it holds."""
        root = self._loaded.root
        if root is None or root not in below:
            return None
        pending = [root]
        while pending:
            vertex = pending.pop()
            if vertex in self._exclusive or (nodes_are_exclusive and self._loaded.identity(vertex).type == "node"):
                return None
            pending += below.pop(vertex, ())
        cause = "no edges lead from the root of its graph to an exclusive vertex, so it holds nothing"
        return Refusal("job-holds-nothing", _GRAPH, cause, _USE_ALLOCATE)


def _missing(wanted: Identity, loaded: Loaded, place: Path) -> Refusal:
    graph = "the inventory's graph" if isinstance(loaded, GivenGraph) else "the graph that Fluxion builds from R_lite"
    other = loaded.root if wanted.path.count("/") == 1 else loaded.namesake(wanted)
    found = None if other is None else loaded.identity(other)
    if found and found.path == wanted.path:
        cause = f"its {_named(wanted)} has {_differences(wanted, found, ('rank',))}"
        return Refusal("job-vertex-differs", place, cause, _KEEP_BUSY_NODES)
    cause = f"{graph} lacks its {_named(wanted)}" + (f", and has {_named(found)} instead" if found else "")
    return Refusal("job-vertex-missing", place, cause, _KEEP_BUSY_NODES if found else f"put that back, {OR_WAIT}")


def _changed_properties(vertex: Identity, before: dict[str, str], after: dict[str, str], place: Path) -> Refusal:
    def only_in(one: dict[str, str], other: dict[str, str]) -> list[str]:
        return [quote(name) for name in property_names(dict(sorted(one.items() - other.items())))]

    sides = {"gains": only_in(after, before), "loses": only_in(before, after)}
    changes = " and ".join(f"{verb} {listed(names)}" for verb, names in sides.items() if names)
    first = Feature.JOBS_SURVIVE_NEW_PROPERTIES
    cause = f"its {_named(vertex)} {changes}, and before {first} a job does not survive a change of properties"
    return Refusal("job-vertex-differs", place, cause, f"keep the properties of busy nodes, {OR_WAIT}")


def _differences(wanted: Identity, found: Identity, keys: tuple[str, ...]) -> str:
    pairs = ((key, getattr(wanted, key), getattr(found, key)) for key in keys)
    return listed(
        [f"{key} {_shown(own)} where the inventory has {_shown(other)}" for key, own, other in pairs if own != other]
    )


def _shown(value: str | int | dict[str, str]) -> str:
    if isinstance(value, dict):
        return f"in {listed([quote(subsystem) for subsystem in value])}"
    return quote(value) if isinstance(value, str) else str(value)


def _named(vertex: Identity) -> str:
    return shorten(vertex.path, 100)
