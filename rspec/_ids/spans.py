"""Maps from ranks to values, held as sorted spans `(start, stop, value)` that do not overlap."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Hashable, Iterable, Iterator, Sequence
from typing import TypeVar

from .._findings.limits import ID_LIMIT
from .ranges import Ranges

T = TypeVar("T")
U = TypeVar("U")
Key = TypeVar("Key", bound=Hashable)
Spans = Sequence[tuple[int, int, T]]


def span_at(spans: Spans[T], rank: int) -> tuple[int, int, T] | None:
    index = bisect_left(spans, (rank + 1,))
    return spans[index - 1] if index and rank < spans[index - 1][1] else None


def value_at(spans: Spans[T], rank: int) -> T | None:
    span = span_at(spans, rank)
    return span[2] if span else None


def clip(spans: Spans[T], ranks: Ranges) -> list[tuple[int, int, T]]:
    """The parts that lie in `ranks`, at a cost that does not grow with the other parts."""
    found = []
    for start, stop in ranks:
        for index in range(bisect_left(spans, (start + 1,), 1) - 1, len(spans)):
            low, high, value = spans[index]
            if low >= stop:
                break
            if high > start:
                found.append((low if low > start else start, high if high < stop else stop, value))
    return found


def overlay(left: Spans[T], right: Iterable[tuple[int, int, U]]) -> Iterator[tuple[int, int, T | None, U | None]]:
    """Cut two maps at each other's edges. Where one has no value, it gives None."""
    end = (ID_LIMIT, ID_LIMIT, None)
    others = iter(right)
    low, high, other = next(others, end)
    for start, stop, value in left:
        while low < stop:
            if low < start:
                edge = min(high, start)
                yield low, edge, None, other
            else:
                if start < low:
                    yield start, low, value, None
                start = edge = high if high < stop else stop
                yield low, edge, value, other
            low = edge
            if low == high:
                low, high, other = next(others, end)
        if start < stop:
            yield start, stop, value, None
    if low < high:
        yield low, high, None, other
    for low, high, other in others:
        yield low, high, None, other


def joined(spans: Iterable[tuple[int, int, T]]) -> list[tuple[int, int, T]]:
    """Join neighbours that have the same value."""
    found: list[tuple[int, int, T]] = []
    edge = -1
    for span in spans:
        if span[0] == edge and span[2] == found[-1][2]:
            found[-1] = (found[-1][0], span[1], span[2])
        else:
            found.append(span)
        edge = span[1]
    return found


def covered(spans: Spans[T]) -> Ranges:
    """The ranks that have a value."""
    found = []
    low = high = -1
    for start, stop, _ in spans:
        if start != high:
            found.append((low, high))
            low = start
        high = stop
    found.append((low, high))
    return tuple(found[1:])


def grouped(spans: Iterable[tuple[int, int, Key]]) -> dict[Key, list[tuple[int, int]]]:
    """The ranges of each value, with the values in order of their lowest rank."""
    groups: dict[Key, list[tuple[int, int]]] = {}
    for start, stop, value in spans:
        groups.setdefault(value, []).append((start, stop))
    return groups
