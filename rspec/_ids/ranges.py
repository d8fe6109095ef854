"""Sets of integers as sorted ranges, and their RFC 22 text.

A range is the half-open pair `(start, stop)`. Ranges in a set neither overlap nor touch,
so equal sets are equal tuples.
"""

from __future__ import annotations

import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from itertools import chain, starmap

from .._findings.errors import RuleBroken
from .._findings.limits import ID_LIMIT
from .._findings.messages import quote, shorten

Ranges = tuple[tuple[int, int], ...]

_ID = "(?:0|[1-9][0-9]{0,9})"
_is_well_spelt = re.compile(f"{_ID}(?:-{_ID})?(?:,{_ID}(?:-{_ID})?)*").fullmatch
# Up to this many ranges, a plain loop is faster than a binary search.
_WORTH_A_SEARCH = 16


def parse(text: str) -> Ranges:
    """Read an idset as strictly as Flux does."""
    inner = text[1:-1] if text[:1] == "[" and text[-1] == "]" else text
    if not inner:
        return ()
    found: list[tuple[int, int]] = []
    stop = -1
    if _is_well_spelt(inner):
        for part in inner.split(","):
            low, _, high = part.partition("-")
            start, previous_stop, stop = int(low), stop, int(high or low) + 1
            if start < previous_stop or stop > ID_LIMIT or (high and stop <= start + 1):
                break
            found.append((found.pop()[0] if start == previous_stop else start, stop))
        else:
            return tuple(found)
    raise _idset_fault(text, inner)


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


def _idset_fault(text: str, inner: str) -> RuleBroken:
    """The first fault of an idset, whose text without brackets is `inner`."""

    def invalid(reason: str) -> RuleBroken:
        return RuleBroken(f"{quote(text)} is not an idset: {reason}", "idset-invalid")

    if stray := re.search("[^0-9,-]", inner):
        return invalid(f'it has {describe_character(stray.group())}; use digits, "-" and ",", as in "0-3,8"')
    highest = -1
    for part in inner.split(","):
        numbers = part.split("-")
        if not part:
            return invalid("a comma has no id beside it")
        if len(numbers) > 2 or not all(numbers):
            return invalid(f'{quote(part)} is neither an id nor a range such as "0-3"')
        if part != (bare := "-".join(number.lstrip("0") or "0" for number in numbers)):
            return invalid(f"{quote(part)} has a leading zero; write {quote(bare)}")
        if not _is_well_spelt(part):
            return id_too_large(max(numbers, key=len))
        low, high = int(numbers[0]), int(numbers[-1])
        if max(low, high) >= ID_LIMIT:
            return id_too_large(str(max(low, high)))
        if numbers[1:] and high <= low:
            return invalid(f"the range {part} must rise; write {f'{high}-{low}' if high < low else low}")
        if low <= highest:
            return invalid(f"{part} comes after {highest}; list each id once, in rising order")
        highest = high
    raise AssertionError(f"{quote(text)} has no fault")


def id_too_large(number: str) -> RuleBroken:
    return RuleBroken(f"the id {shorten(number)} is too large; ids end at {ID_LIMIT - 1}", "limit-id")


def describe_character(character: str) -> str:
    """A character that does not belong, for a message. One that may be invisible is given by its code too."""
    if character == " ":
        return "a space"
    return quote(character) if character.isascii() else f"{quote(character)} (U+{ord(character):04X})"
