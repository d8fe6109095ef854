"""Sets of integers as sorted ranges, and their RFC 22 text.

A range is the half-open pair `(start, stop)`. Ranges in a set neither overlap nor touch,
so equal sets are equal tuples.
"""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterable, Iterator
from itertools import chain, starmap

from .._findings.limits import ID_LIMIT
from .misspellings import idset_fault, is_well_spelt

Ranges = tuple[tuple[int, int], ...]

_WORTH_A_SEARCH = 16


def parse(text: str) -> Ranges:
    """Read an idset as strictly as Flux does."""
    inner = text[1:-1] if text[:1] == "[" and text[-1] == "]" else text
    if not inner:
        return ()
    found: list[tuple[int, int]] = []
    stop = -1
    if is_well_spelt(inner):
        for part in inner.split(","):
            low, _, high = part.partition("-")
            start, previous_stop, stop = int(low), stop, int(high or low) + 1
            if start < previous_stop or stop > ID_LIMIT or (high and stop <= start + 1):
                break
            found.append((found.pop()[0] if start == previous_stop else start, stop))
        else:
            return tuple(found)
    raise idset_fault(text, inner)


def to_text(ranges: Iterable[tuple[int, int]]) -> str:
    return ",".join([f"{start}-{stop - 1}" if stop - start > 1 else f"{start}" for start, stop in ranges])


def merge(pairs: Iterable[tuple[int, int]]) -> Ranges:
    """The set that any ranges cover, in whatever order they come."""
    merged = []
    low = high = -1
    for start, stop in sorted(pairs):
        if start > high:
            merged.append((low, high))
            low, high = start, stop
        elif stop > high:
            high = stop
    merged.append((low, high))
    return tuple(merged[1:])


def unite(sets: Iterable[Ranges]) -> Ranges:
    return merge(chain.from_iterable(sets))


def from_ids(ids: Iterable[int]) -> Ranges:
    return merge([(i, i + 1) for i in ids])


def members(ranges: Iterable[tuple[int, int]]) -> Iterator[int]:
    return chain.from_iterable(starmap(range, ranges))


def size(ranges: Ranges) -> int:
    total = 0
    for start, stop in ranges:
        total += stop - start
    return total


def contains(ranges: Ranges, number: int) -> bool:
    index = bisect_left(ranges, (number + 1,))
    return index > 0 and number < ranges[index - 1][1]


def union(left: Ranges, right: Ranges) -> Ranges:
    return merge(left + right)


def intersection(left: Ranges, right: Ranges) -> Ranges:
    """Costs what the smaller set and the result do, however large the other is."""
    if len(left) > len(right):
        left, right = right, left
    found = []
    for start, stop in left:
        for index in range(bisect_left(right, (start + 1,), 1) - 1, len(right)):
            low, high = right[index]
            if low >= stop:
                break
            if high > start:
                found.append((max(low, start), min(high, stop)))
    return tuple(found)


def difference(left: Ranges, right: Ranges) -> Ranges:
    if not left or not right:
        return tuple(left)
    if len(left) <= _WORTH_A_SEARCH:
        return _subtract(left, right)
    # The ranges that lie wholly before or after `right` are copied in one step.
    first = bisect_left(left, (right[0][0],), 1) - 1
    last = bisect_left(left, (right[-1][1],), 1)
    return (*left[:first], *_subtract(left[first:last], right), *left[last:])


def _subtract(left: Ranges, right: Ranges) -> Ranges:
    found = []
    index, end = bisect_left(right, left[0][:1], 1) - 1, len(right)
    for start, stop in left:
        while index < end:
            low, high = right[index]
            if low >= stop:
                break
            if low > start:
                found.append((start, low))
            if high > start:
                start = high
            if high > stop:
                break
            index += 1
        if start < stop:
            found.append((start, stop))
    return tuple(found)
