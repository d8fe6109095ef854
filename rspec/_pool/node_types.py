"""Reading an inventory's node types: R_lite's children, with the consumables and domains of its scheduling data."""

from __future__ import annotations

from functools import cache, reduce

from .._document.parsed import ParsedR
from .._ids import ranges, spans
from .._ids.spans import Spans
from .._resources import children as child
from .._resources.children import Children
from .consumables import Consumable, Consumables, NodeConsumables
from .nodes import Level, NodeType

_DOMAIN_TYPES = ("socket", "numa")


def read_node_types(inventory: ParsedR, consumables: Consumables) -> Spans[NodeType]:
    """The type of each rank. Ranks that are alike share one object."""
    node_type = cache(_node_type)
    details = [
        (start, stop, (on_node, levels))
        for start, stop, on_node, levels in spans.overlay(consumables.on_nodes, _read_levels(inventory))
    ]
    found = []
    for start, stop, children, detail in spans.overlay(inventory.resources.children, details):
        if children is not None:
            on_node, levels = detail or (None, None)
            found.append((start, stop, node_type(children, on_node or NodeConsumables(), levels or ())))
    return spans.joined(found)


def _read_levels(inventory: ParsedR) -> Spans[tuple[Level, ...]]:
    """For each rank, its children grouped by socket and by NUMA domain, where the scheduling data has those."""
    if not inventory.scheduling:
        return ()
    sockets, numa_domains = (inventory.scheduling.splits(inventory.resources, kind) for kind in _DOMAIN_TYPES)
    return [
        (start, stop, tuple(level for level in (by_socket, by_numa) if level))
        for start, stop, by_socket, by_numa in spans.overlay(sockets, numa_domains)
    ]


def _node_type(r_lite: Children, consumables: NodeConsumables, levels: tuple[Level, ...]) -> NodeType:
    sizes: dict[str, dict[int, int]] = {}
    for consumable in consumables.own:
        sizes.setdefault(consumable.kind, {})[consumable.number] = consumable.size
    for kind, ids in r_lite:
        if kind in sizes:
            sizes[kind] = {number: sizes[kind].get(number, 1) for number in ranges.members(ids.ranges)}
    distinct = dict.fromkeys(_with_nearby_resources(level, r_lite, consumables.own) for level in levels)
    finest_first = sorted((level for level in distinct if len(level) > 1), key=len, reverse=True)
    return NodeType(r_lite, sizes, tuple(finest_first), consumables.shared_kinds)


def _with_nearby_resources(level: Level, r_lite: Children, consumables: tuple[Consumable, ...]) -> Level:
    """Each domain with all that is near its cores. A GPU or a consumable that is in no domain is near all of them."""
    # Cores with two kinds of memory are in two NUMA domains, so domains with the same cores are merged.
    by_cores: dict[child.Ids, Children] = {}
    for domain in level:
        listed = child.intersect(domain, r_lite)
        if cores := dict(listed).get("core"):
            by_cores[cores] = child.unite(by_cores.get(cores, ()), listed)
    in_domains: Children = reduce(child.unite, by_cores.values(), ())
    in_no_domain = tuple((kind, ids) for kind, ids in child.subtract(r_lite, in_domains) if kind != "core")
    domains = []
    for cores, domain in by_cores.items():
        numbers: dict[str, list[int]] = {}
        for consumable in consumables:
            if consumable.near_cores is None or ranges.intersection(consumable.near_cores, cores.ranges):
                numbers.setdefault(consumable.kind, []).append(consumable.number)
        nearby = child.children_of({kind: ranges.from_ids(ids) for kind, ids in numbers.items()})
        domains.append(child.unite(child.unite(domain, in_no_domain), nearby))
    return tuple(domains)
