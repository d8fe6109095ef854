"""Ranks that are in more than one entry of R_lite."""

from __future__ import annotations

from .._findings.findings import Findings
from .._ids import ranges
from .._ids.ranges import Ranges
from . import terms


def report_repeats(ranks_of: list[Ranges], findings: Findings) -> int:
    """Report each pair of entries that share ranks, and return how many mentions are too many."""
    claims = sorted((start, index, stop) for index, ranks in enumerate(ranks_of) for start, stop in ranks)
    shared: dict[tuple[int, int], list[tuple[int, int]]] = {}
    reach = owner = repeats = 0
    for start, index, stop in claims:
        if start < reach:
            shared.setdefault((max(index, owner), min(index, owner)), []).append((start, min(stop, reach)))
            repeats += min(stop, reach) - start
        if stop > reach:
            reach, owner = stop, index
    for (later, earlier), pairs in sorted(shared.items()):
        message = f"entry {earlier} also has {terms.ranks_text(ranges.merge(pairs))}; list each rank in one entry"
        findings.add("rank-duplicate", ("execution", "R_lite", later, "rank"), message)
    return repeats
