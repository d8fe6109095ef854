"""What differs between two of TreePool's topologies."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Iterator

from .._findings.findings import pointer
from .._findings.messages import shorten
from .._ids import ranges, spans
from .._ids.abridging import abridged
from .._ids.hostlist import Hostlist
from .._ids.ranges import Ranges
from .._ids.spans import Spans
from .._resources.children import bracketed
from .._resources.placement import move_spans
from .._resources.terms import ranks_text
from .difference import NO_HOSTS, RIGHT, Change, Difference, Wording, changed_values
from .host_differences import HostComparison


def topology_differences(
    left: Spans[str], right: Spans[str], hosts: HostComparison | None, wording: Wording
) -> Iterator[Difference]:
    """By host, or without `hosts` by rank, since a bare topology names none."""

    def where(ranks: Ranges) -> tuple[Hostlist, str]:
        return (hosts.hosts(ranks), abridged(str(hosts.hosts(ranks)))) if hosts else (NO_HOSTS, ranks_text(ranks))

    if hosts:
        left = [span[:3] for span in move_spans(left, hosts.moves)]
        right = spans.clip(right, hosts.shared[RIGHT].ranks)
    pairs = spans.grouped((start, stop, (one, other)) for start, stop, one, other in spans.overlay(left, right))
    lone: defaultdict[int, list[tuple[int, int]]] = defaultdict(list)
    for (one, other), stretches in pairs.items():
        if one is None or other is None:
            lone[one is None] += stretches
        elif one != other:
            ranks = ranges.merge(stretches)
            some, text = where(ranks)
            for path, *values in filter(_is_of_meaning, changed_values(json.loads(one), json.loads(other))):
                what = f"{shorten(pointer(path))} in the topology of {text}"
                yield wording.changed("topology", what, *values, subject=_subject(ranks, pointer(path)), hosts=some)
    for side, stretches in sorted(lone.items()):
        some, text = where(ranks := ranges.merge(stretches))
        yield wording.only(side, "topology", f"a topology for {text}", subject=_subject(ranks, ""), hosts=some)


def _subject(ranks: Ranges, place: str) -> str:
    return f"{bracketed('rank', ranges.to_text(ranks))}{place}"


def _is_of_meaning(change: Change) -> bool:
    """Whether it is more than another spelling of an idset."""
    if change.path[-1] in ("cores", "gpus") and isinstance(change.left, str) and isinstance(change.right, str):
        return ranges.parse(change.left) != ranges.parse(change.right)
    return True
