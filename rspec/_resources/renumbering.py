"""Where ranks go in `rerank`."""

from __future__ import annotations

from .._findings.errors import Error
from .._findings.messages import counted
from .._ids import ranges, spans
from .._ids import runs as hostruns
from .._ids.abridging import abridged
from .._ids.hostlist import hostlist_of
from .._ids.hostset import pairing
from .._ids.runs import Run
from . import placement
from .resources import Moves, Resources


def moves_to_order(resources: Resources, hosts: list[Run]) -> Moves:
    """Give rank n to the nth of `hosts`. The ranks of one host keep their order."""
    pairs = pairing(resources.runs(), hosts)
    _check_all_paired(resources, hosts, pairs)
    positions = placement.positions(resources.ranks)
    return spans.joined(
        (start + by, stop + by, new - old - by)
        for old, new, length in pairs
        for start, stop, by in spans.clip(positions, ((old, old + length),))
    )


def _check_all_paired(resources: Resources, hosts: list[Run], pairs: list[tuple[int, int, int]]) -> None:
    own, given = ranges.size(resources.ranks), hostruns.size(hosts)
    if sum(length for _, _, length in pairs) == own == given:
        return
    left_out = ranges.difference(((0, own),), ranges.merge((old, old + length) for old, _, length in pairs))
    unknown = ranges.difference(((0, given),), ranges.merge((new, new + length) for _, new, length in pairs))
    reasons = []
    if left_out:
        reasons.append(f"it leaves out {abridged(resources.hostlist(placement.ranks_at(resources.ranks, left_out)))}")
    if unknown:
        extra = placement.runs_in(spans.clip(placement.place(((0, given),), hosts), unknown))
        reasons.append(f"R has no rank left for {abridged(str(hostlist_of(extra)))}")
    raise Error(f"the list must name the host of each of R's {counted(own, 'rank')} once: {', and '.join(reasons)}")
