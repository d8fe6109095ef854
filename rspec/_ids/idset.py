"""IdSet: the set of ids of RFC 22."""

from __future__ import annotations

import operator
from collections.abc import Iterable, Iterator
from typing import Any, Union

from .._findings.errors import Error
from .._findings.limits import ID_LIMIT
from .._findings.messages import describe
from .._public import public
from . import ranges
from .ranges import Ranges


@public
class IdSet:
    """An immutable set of ranks or ids, held as ranges and printed as Flux prints it.

    `ids` is RFC 22 text such as "0-3,8", or an iterable of integers from 0 to 2^31 - 1. Bad text raises `Error`.
    The operators of `frozenset` work, and take either form on their other side.

    >>> IdSet("0-3,8") - [2]
    IdSet('0-1,3,8')
    """

    __slots__ = ("_ranges",)

    def __init__(self, ids: IdSetLike = ()) -> None:
        self._ranges = ranges_of(ids)

    def ranges(self) -> Iterator[range]:
        """Yield each range of consecutive ids, lowest first."""
        return (range(start, stop) for start, stop in self._ranges)

    def issubset(self, other: IdSetLike) -> bool:
        """Whether `other` has every id of this set."""
        return not ranges.difference(self._ranges, ranges_of(other))

    def issuperset(self, other: IdSetLike) -> bool:
        """Whether this set has every id of `other`."""
        return not ranges.difference(ranges_of(other), self._ranges)

    def isdisjoint(self, other: IdSetLike) -> bool:
        """Whether the two have no id in common."""
        return not ranges.intersection(self._ranges, ranges_of(other))

    def __or__(self, other: IdSetLike) -> IdSet:
        return idset_of(ranges.union(self._ranges, ranges_of(other)))

    def __and__(self, other: IdSetLike) -> IdSet:
        return idset_of(ranges.intersection(self._ranges, ranges_of(other)))

    def __sub__(self, other: IdSetLike) -> IdSet:
        return idset_of(ranges.difference(self._ranges, ranges_of(other)))

    def __xor__(self, other: IdSetLike) -> IdSet:
        other = IdSet(other)
        return (self - other) | (other - self)

    def __rsub__(self, other: IdSetLike) -> IdSet:
        return IdSet(other) - self

    __ror__, __rand__, __rxor__ = __or__, __and__, __xor__

    def __le__(self, other: IdSetLike) -> bool:
        return self.issubset(other)

    def __ge__(self, other: IdSetLike) -> bool:
        return self.issuperset(other)

    def __lt__(self, other: IdSetLike) -> bool:
        other = IdSet(other)
        return self != other and self.issubset(other)

    def __gt__(self, other: IdSetLike) -> bool:
        return IdSet(other) < self

    def __contains__(self, number: object) -> bool:
        return isinstance(number, int) and ranges.contains(self._ranges, number)

    def __iter__(self) -> Iterator[int]:
        return ranges.members(self._ranges)

    def __len__(self) -> int:
        return ranges.size(self._ranges)

    def __bool__(self) -> bool:
        return bool(self._ranges)

    def __eq__(self, other: object) -> bool:
        return self._ranges == other._ranges if isinstance(other, IdSet) else NotImplemented

    def __hash__(self) -> int:
        return hash(self._ranges)

    def __str__(self) -> str:
        return ranges.to_text(self._ranges)

    def __repr__(self) -> str:
        return f"IdSet({str(self)!r})"

    def __reduce__(self) -> tuple[Any, ...]:
        return IdSet, (str(self),)


IdSetLike = Union[IdSet, str, Iterable[int]]


def idset_of(id_ranges: Ranges) -> IdSet:
    """Wrap ranges that are already sorted and merged, without checking them."""
    idset = IdSet.__new__(IdSet)
    idset._ranges = id_ranges
    return idset


def ranges_of(ids: IdSetLike) -> Ranges:
    if isinstance(ids, IdSet):
        return ids._ranges
    if isinstance(ids, str):
        return ranges.parse(ids)
    if isinstance(ids, (bytes, bytearray)) or not isinstance(ids, Iterable):
        raise TypeError(f'expected an idset such as "0-3" or an iterable of ids, not {type(ids).__name__}')
    if isinstance(ids, range) and ids.step == 1:
        pairs = [(ids.start, ids.stop)] if ids else []
    else:
        pairs = [(number, number + 1) for number in map(operator.index, ids)]
    if pairs:
        lowest, highest = min(pairs)[0], max(pairs)[1] - 1
        if lowest < 0:
            raise Error(f"ids start at 0, so {describe(lowest)} is not one")
        if highest >= ID_LIMIT:
            raise ranges.id_too_large(describe(highest))
    return ranges.merge(pairs)
