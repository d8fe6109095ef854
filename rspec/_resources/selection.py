"""Ranks as people type them: by number, or by host."""

from __future__ import annotations

from .._findings.errors import Error
from .._ids import ranges, runs, spans
from .._ids.abridging import abridged
from .._ids.folding import fold
from .._ids.hostlist import Hostlist, runs_of
from .._ids.hostset import HostSet
from .._ids.idset import IdSetLike, ranges_of
from .._ids.ranges import Ranges
from . import placement
from .resources import Resources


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
