"""Which host each rank is, as spans of ranks whose hosts are numbered in step with them."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TypeVar

from .._ids import ranges, spans
from .._ids.ranges import Ranges
from .._ids.runs import Run
from .._ids.spans import Spans

# (prefix, offset, width, suffix): a rank's host has the number rank + offset. See Run.
Naming = tuple[str, int, int, str]
Placement = Spans[Naming]
T = TypeVar("T")


def place(ranks: Ranges, runs: list[Run]) -> Placement:
    """Give the nth host to the nth lowest rank. There must be as many of each."""
    placed = []
    hosts = iter(runs)
    number = end = 0
    for rank, stop in ranks:
        while rank < stop:
            if number == end:
                prefix, number, end, width, suffix = next(hosts)
            length = min(stop - rank, end - number)
            placed.append((rank, rank + length, (prefix, number - rank, width, suffix)))
            rank += length
            number += length
    return spans.joined(placed) if len(runs) > 1 else placed


def runs_in(placement: Placement) -> list[Run]:
    return [
        (prefix, start + offset, stop + offset, width, suffix)
        for start, stop, (prefix, offset, width, suffix) in placement
    ]


def host_name(naming: Naming, rank: int) -> str:
    prefix, offset, width, suffix = naming
    return f"{prefix}{str(rank + offset).zfill(width)}{suffix}" if width else prefix


def shifted(naming: Naming, by: int) -> Naming:
    """The naming that gives the same hosts to ranks that were moved `by`."""
    return (naming[0], naming[1] - by, naming[2], naming[3])


def positions(ranks: Ranges) -> Spans[int]:
    """For each position in the list of ranks, what to add to it to get the rank."""
    found = []
    position = 0
    for start, stop in ranks:
        found.append((position, position + stop - start, start - position))
        position += stop - start
    return found


def to_zero(ids: Ranges) -> Spans[int]:
    """For each id, what to add to it to get its position."""
    return [(start + by, stop + by, -by) for start, stop, by in positions(ids)]


def move_ranks(ranks: Ranges, moves: Spans[int]) -> Ranges:
    return ranges.merge((start + by, stop + by) for start, stop, by in spans.clip(moves, ranks))


def move_spans(held: Spans[T], moves: Spans[int]) -> list[tuple[int, int, T, int]]:
    """The spans under their new ranks, each with how far it moved."""
    return sorted(
        (low + by, high + by, value, by)
        for start, stop, value in held
        for low, high, by in spans.clip(moves, ((start, stop),))
    )


def ranks_at(ranks: Ranges, wanted: Ranges) -> Ranges:
    """The ranks at these positions."""
    return move_ranks(wanted, positions(ranks))


def conflicts(left: Placement, right: Placement) -> Iterator[tuple[int, str, str]]:
    """Ranks that are on different hosts in the two, with both names: one for each span."""
    for start, stop, one, other in spans.overlay(left, right):
        if one and other and one != other:
            # Two spellings that agree at both ends and in their first step agree throughout.
            for rank in (start, min(start + 1, stop - 1), stop - 1):
                if host_name(one, rank) != host_name(other, rank):
                    yield rank, host_name(one, rank), host_name(other, rank)
                    break
