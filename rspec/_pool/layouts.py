"""The layout of each node of an inventory: R_lite's children, with the pools and domains of its scheduling data."""

from __future__ import annotations

from functools import cache, reduce

from .._document.parts import Parts
from .._ids import ranges, spans
from .._ids.spans import Spans
from .._resources import children as child
from .._resources.children import Children
from .pools import NodePools, OwnPool, Pools
from .stock import Layout, Tier

_DOMAIN_TYPES = ("socket", "numa")


def read_layouts(inventory: Parts, pools: Pools) -> Spans[Layout]:
    tiers: Spans[tuple[Tier, ...]] = ()
    for kind in _DOMAIN_TYPES if inventory.scheduling else ():
        assert inventory.scheduling
        both = spans.overlay(tiers, inventory.scheduling.splits(inventory.resources, kind))
        tiers = [(start, stop, (*(known or ()), *([tier] if tier else []))) for start, stop, known, tier in both]
    insides = [(start, stop, (own, known)) for start, stop, own, known in spans.overlay(pools.on_nodes, tiers)]
    layout_of = cache(_layout)
    return spans.joined(
        (start, stop, layout_of(children, *(inside or ())))
        for start, stop, children, inside in spans.overlay(inventory.resources.children, insides)
        if children is not None
    )


def _layout(listed: Children, pools: NodePools | None = None, tiers: tuple[Tier, ...] | None = None) -> Layout:
    own, shared = pools or NodePools()
    sizes: dict[str, dict[int, int]] = {}
    for pool in own:
        sizes.setdefault(pool.kind, {})[pool.number] = pool.size
    for kind, ids in listed:
        if kind in sizes:
            sizes[kind] = {number: sizes[kind].get(number, 1) for number in ranges.members(ids.ranges)}
    distinct = dict.fromkeys(_completed(tier, listed, own) for tier in tiers or ())
    finest_first = sorted((tier for tier in distinct if len(tier) > 1), key=len, reverse=True)
    return Layout(listed, sizes, tuple(finest_first), shared)


def _completed(tier: Tier, listed: Children, pools: tuple[OwnPool, ...]) -> Tier:
    """Each domain with all that is near its cores. A GPU or a pool that is in no domain is as near to any."""
    by_cores: dict[str, Children] = {}
    for domain in tier:
        # Two NUMA domains have the same cores where these have two kinds of memory.
        if cores := dict(domain := child.intersect(domain, listed)).get("core"):
            by_cores[cores] = child.unite(by_cores.get(cores, ()), domain)
    located: Children = reduce(child.unite, by_cores.values(), ())
    anywhere = tuple(item for item in child.subtract(listed, located) if item[0] != "core")
    domains = []
    for domain in by_cores.values():
        numbers: dict[str, list[int]] = {}
        for pool in pools:
            if pool.near is None or ranges.intersection(pool.near, dict(domain)["core"].ranges):
                numbers.setdefault(pool.kind, []).append(pool.number)
        near = child.children_of({kind: ranges.from_ids(ids) for kind, ids in numbers.items()})
        domains.append(reduce(child.unite, (anywhere, near), domain))
    return tuple(domains)
