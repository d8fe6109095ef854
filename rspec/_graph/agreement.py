"""Joining a graph to R_lite, and finding where they disagree."""

from __future__ import annotations

from collections import defaultdict

from .._findings.findings import Findings, Path
from .._findings.limits import ID_LIMIT
from .._findings.messages import near_miss, quote, shorten
from .._ids import ranges, spans
from .._ids.labels import labelled
from .._ids.ranges import Ranges
from .._ids.runs import is_name, run_of
from .._resources import children as child
from .._resources import placement
from .._resources.children import Children
from .._resources.resources import Resources
from .._resources.terms import is_property_name
from .dialect import id_of, name_of, property_names
from .structure import Structure

_KINDS = ("core", "gpu")


def join(structure: Structure, resources: Resources) -> dict[int, str]:
    """The vertex of each rank that has one, in order of rank.

    They are joined by host name, since a sub-instance inherits its parent's ranks.
    """
    vertices = defaultdict(list)
    for target in structure.targets:
        metadata = structure.metadata[target]
        vertices[name_of(target, metadata)].append((metadata.get("rank", -1), target))
    ranks = defaultdict(list)
    on_those_hosts = resources.ranks_on([run_of(name) for name in vertices])
    for start, stop, naming in spans.clip(resources.hosts, on_those_hosts):
        # One host may be repeated for millions of ranks, of which no more than this can have a vertex.
        for rank in range(start, min(stop, start + len(structure.targets))):
            ranks[placement.host_name(naming, rank)].append(rank)
    joined = {}
    for host, own in ranks.items():
        by_rank = dict(reversed(vertices[host]))
        exact = {rank: by_rank[rank] for rank in own if rank in by_rank}
        if not exact or len(exact) < len(own) == len(vertices[host]):
            exact = dict(zip(own, (target for _, target in sorted(vertices[host], key=lambda pair: pair[0]))))
        joined.update(exact)
    return dict(sorted(joined.items()))


def lacking(structure: Structure, target: str, children: Children) -> Children:
    """Those of a rank's children that have no vertex below its target."""
    missing = {}
    for kind, ids in children:
        present = _ids_below(structure, target, kind)
        if ranges.size(ids.ranges) > len(present) or not present.issuperset(ranges.members(ids.ranges)):
            missing[kind] = ranges.difference(ids.ranges, _ids(structure, target, kind))
    return child.children_of(missing)


def stand_ins(structure: Structure, target: str | None) -> list[str]:
    """In shorthand, the exclusive vertices that may stand for a target's children, or for hosts."""
    containers = [
        vertex
        for kind, vertices in structure.below[target].items()
        if kind not in _KINDS
        for vertex in vertices
        # A pool, such as memory or an SSD, has a size and contains nothing.
        if vertex not in structure.parents and structure.metadata[vertex].get("size", 1) == 1
    ]
    return [vertex for vertex in [*filter(None, [target]), *containers] if structure.metadata[vertex].get("exclusive")]


def has_property(properties: dict[str, str], name: str) -> bool:
    """Fluxion writes a vertex's property `a` with the value `b` into R as `a=b`."""
    key, _, value = name.partition("=")
    return name in properties or (bool(value) and properties.get(key) == value)


def check(structure: Structure, resources: Resources, is_shorthand: bool, path: Path, findings: Findings) -> None:
    joined = join(structure, resources)
    absent = ranges.difference(resources.ranks, ranges.from_ids(joined))
    if absent and not (is_shorthand and stand_ins(structure, None)):
        message = f"the graph has no node vertex for {shorten(resources.hostlist(absent), 100)}"
        findings.add("graph-lacks-host", path, message)
    labels = list(labelled(resources.properties))
    unlabelled = defaultdict(list)
    for rank, target in joined.items():
        metadata = structure.metadata[target]
        missing = lacking(structure, target, spans.value_at(resources.children, rank) or ())
        # A kind such as "cores" has a finding of its own.
        missing = tuple((kind, ids) for kind, ids in missing if kind in _KINDS or not near_miss(kind, _KINDS))
        if missing and not (is_shorthand and stand_ins(structure, target)):
            message = f"the graph lacks {shorten(child.short_text(missing))} of {shorten(resources.host(rank))}"
            findings.add("graph-lacks-resource", (*path, "nodes", structure.position[target]), message)
        _check_ranks(structure, target, rank, path, findings)
        for name in spans.value_at(labels, rank) or ():
            if not has_property(metadata.get("properties", {}), name):
                unlabelled[name].append(rank)
    for name, ranks in unlabelled.items():
        hosts = shorten(resources.hostlist(ranges.from_ids(ranks)), 100)
        first = (*path, "nodes", structure.position[joined[ranks[0]]], "metadata", "properties")
        place = first if "properties" in structure.metadata[joined[ranks[0]]] else first[:-1]
        findings.add(
            "graph-lacks-property", place, f"R gives {hosts} the property {quote(name)}, but the graph does not"
        )


def _check_ranks(structure: Structure, target: str, rank: int, path: Path, findings: Findings) -> None:
    metadata = structure.metadata
    wrong = [target]
    if metadata[target].get("rank") == rank:
        below = structure.all_below(target)
        others = structure.values_of("rank", below) - {rank, -1, None}
        wrong = [vertex for vertex in below if metadata[vertex].get("rank") in others] if others else []
    for vertex in wrong[:1]:
        host = shorten(name_of(target, metadata[target]))
        what = host if vertex == target else f"{shorten(name_of(vertex, metadata[vertex]))} of {host}"
        own = metadata[vertex].get("rank", -1)
        place = (*path, "nodes", structure.position[vertex], "metadata", *["rank"] * ("rank" in metadata[vertex]))
        has = "no rank" if own < 0 else f"rank {own}"
        findings.add("graph-rank", place, f"{what} has {has} in the graph, but rank {rank} in R_lite")


def implied_resources(structure: Structure) -> Resources | None:
    """What the graph alone describes, or None unless each target has a host name and a rank of its own."""
    targets = sorted((structure.metadata[target].get("rank", -1), target) for target in structure.targets)
    ranks = ranges.from_ids(rank for rank, _ in targets if rank >= 0)
    hosts = [name_of(target, structure.metadata[target]) for _, target in targets]
    if ranges.size(ranks) < len(targets) or not all(map(is_name, hosts)):
        return None
    children = []
    ranks_with = defaultdict(list)
    for rank, target in targets:
        children.append((rank, rank + 1, child.children_of({kind: _ids(structure, target, kind) for kind in _KINDS})))
        for name in property_names(structure.metadata[target]):
            ranks_with[name].append(rank)
    properties = {name: ranges.from_ids(held) for name, held in ranks_with.items() if is_property_name(name)}
    return Resources(ranks, spans.joined(children), placement.place(ranks, list(map(run_of, hosts))), properties)


def _ids(structure: Structure, target: str, kind: str) -> Ranges:
    return ranges.from_ids(i for i in _ids_below(structure, target, kind) if 0 <= i < ID_LIMIT)


def _ids_below(structure: Structure, target: str, kind: str) -> set[int]:
    vertices = structure.below[target].get(kind, [])
    ids = structure.values_of("id", vertices)
    return {id_of(vertex, structure.metadata[vertex]) for vertex in vertices} if None in ids else ids
