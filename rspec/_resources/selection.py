"""Ranks as people type them: by number or by host, and with the properties that they are to gain or lose."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Optional, Union

from .._findings.errors import Error
from .._findings.messages import near_miss, quote
from .._ids import ranges, runs, spans
from .._ids.abridging import abridged
from .._ids.folding import fold
from .._ids.hostlist import Hostlist, runs_of
from .._ids.hostset import HostSet
from .._ids.idset import IdSetLike, ranges_of
from .._ids.ranges import Ranges
from . import placement
from .resources import Resources
from .terms import ranks_text

# Names of properties, each with ranks or hosts, or None for all. As pairs, a name may repeat.
PropertyRanks = Union[Mapping[str, Optional[IdSetLike]], Iterable[tuple[str, Optional[IdSetLike]]]]


def ranks_named(resources: Resources, ranks: IdSetLike | Hostlist) -> Ranges:
    """The ranks of an idset, or of a hostlist, all of whose hosts the resources must have."""
    if isinstance(ranks, Hostlist) or (isinstance(ranks, str) and ranks.strip("0123456789,-[] ")):
        hosts = runs_of(ranks)
        positions = ((0, runs.size(hosts)),)
        if unknown := ranges.difference(positions, HostSet(resources.runs(), hosts).positions_in(hosts)):
            names = fold(placement.runs_in(spans.clip(placement.place(positions, hosts), unknown)))
            raise Error(f"this R has no host {abridged(names)}")
        return resources.ranks_on(hosts)
    return ranges_of(ranks)


def properties_with(resources: Resources, added: PropertyRanks) -> dict[str, str]:
    held = dict(resources.properties)
    for name, ranks in _ranks_by_name(resources, added).items():
        held[name] = ranges.union(held.get(name, ()), ranks)
    return {name: ranges.to_text(ranks) for name, ranks in held.items()}


def properties_without(resources: Resources, removed: PropertyRanks) -> dict[str, str]:
    held = dict(resources.properties)
    for name, ranks in _ranks_by_name(resources, removed).items():
        if name not in held:
            hint = f"; did you mean {quote(meant)}?" if (meant := near_miss(name, held)) else ""
            raise Error(f"no rank has the property {quote(name)}{hint}")
        if unknown := ranges.difference(ranks, resources.ranks):
            raise Error(f"this R does not have {ranks_text(unknown)}")
        held[name] = ranges.difference(held[name], ranks)
    return {name: ranges.to_text(ranks) for name, ranks in held.items()}


def _ranks_by_name(resources: Resources, labels: PropertyRanks) -> dict[str, Ranges]:
    found = defaultdict(list)
    for name, ranks in labels.items() if isinstance(labels, Mapping) else labels:
        if not name:
            raise Error("a property has no name")
        found[name].append(resources.ranks if ranks is None else ranks_named(resources, ranks))
    return {name: ranges.unite(sets) for name, sets in found.items()}
