"""Hostlist: the ordered list of host names of RFC 29."""

from __future__ import annotations

import operator
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate
from typing import Any, Optional, Union, overload

from .._findings.limits import check_listable
from .._findings.messages import quote
from .._public import public
from . import runs
from .folding import fold
from .runs import Run


@public
class Hostlist(Sequence[str]):
    """An immutable sequence of host names, which keeps their order and any repeats, and prints in short form.

    `hosts` is RFC 29 text such as "oak[1-4],login", or an iterable of such texts. Bad text raises `Error`.
    A slice is a `Hostlist` too, and `+` puts two lists end to end.

    >>> Hostlist(["a1-ib", "a2-ib", "login"])
    Hostlist('a[1-2]-ib,login')
    """

    __slots__ = ("_runs", "_starts")

    def __init__(self, hosts: HostlistLike = ()) -> None:
        self._hold(runs_of(hosts))

    def _hold(self, held: list[Run]) -> None:
        self._runs = held
        self._starts = list(accumulate((run[2] - run[1] for run in held), initial=0))

    def index(self, value: Any, start: int = 0, stop: Optional[int] = None) -> int:
        """The position of the first host of this name. Raises `ValueError` if there is none."""
        wanted = range(len(self))[start:stop]
        for low, high in self._positions(value):
            if max(low, wanted.start) < min(high, wanted.stop):
                return max(low, wanted.start)
        raise ValueError(f"{quote(str(value))} is not in the hostlist")

    def count(self, value: Any) -> int:
        """How many times the list has this name."""
        return sum(high - low for low, high in self._positions(value))

    def _positions(self, name: object) -> Iterator[tuple[int, int]]:
        if not isinstance(name, str):
            return
        for run, position in zip(self._runs, self._starts):
            prefix, start, stop, width, suffix = run
            if not width and name == prefix:
                yield position, position + stop - start
            elif width and name.startswith(prefix):
                digits = name[len(prefix) : len(name) - len(suffix)]
                number = int(digits) if runs.NUMBER.fullmatch(digits) else -1
                if start <= number < stop and runs.name_at(run, number) == name:
                    yield position + number - start, position + number - start + 1

    def __contains__(self, name: object) -> bool:
        return any(self._positions(name))

    @overload
    def __getitem__(self, index: int) -> str: ...
    @overload
    def __getitem__(self, index: slice) -> Hostlist: ...
    def __getitem__(self, index: Union[int, slice]) -> Union[str, Hostlist]:
        if isinstance(index, slice):
            return self._slice(range(len(self))[index])
        if not -len(self) <= operator.index(index) < len(self):
            raise IndexError("hostlist index out of range")
        position = index % len(self)
        at = bisect_right(self._starts, position) - 1
        return runs.name_at(self._runs[at], self._runs[at][1] + position - self._starts[at])

    def _slice(self, wanted: range) -> Hostlist:
        if wanted.step != 1:
            check_listable(len(wanted), "hosts")
            return Hostlist(self[position] for position in wanted)
        kept = []
        for (prefix, start, stop, width, suffix), position in zip(self._runs, self._starts):
            low = max(start, start + wanted.start - position)
            high = min(stop, start + wanted.stop - position)
            if low < high:
                kept.append((prefix, low, high, width, suffix))
        return hostlist_of(kept)

    def __add__(self, other: HostlistLike) -> Hostlist:
        both = self._runs + runs_of(other)
        runs.check_size(runs.size(both))
        return hostlist_of(both)

    def __iter__(self) -> Iterator[str]:
        return runs.names(self._runs)

    def __len__(self) -> int:
        return self._starts[-1]

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Hostlist):
            return NotImplemented
        return self._runs == other._runs or str(self) == str(other)

    def __hash__(self) -> int:
        return hash(str(self))

    def __str__(self) -> str:
        return fold(self._runs)

    def __repr__(self) -> str:
        return f"Hostlist({str(self)!r})"

    def __reduce__(self) -> tuple[Any, ...]:
        return Hostlist, (str(self),)


HostlistLike = Union[Hostlist, str, Iterable[str]]


def hostlist_of(held: list[Run]) -> Hostlist:
    made = Hostlist.__new__(Hostlist)
    made._hold(held)
    return made


def runs_of(hosts: HostlistLike) -> list[Run]:
    """Each string of an iterable may itself be a hostlist, as in R's `nodelist`."""
    if isinstance(hosts, Hostlist):
        return hosts._runs
    found = []
    for text in [hosts] if isinstance(hosts, str) else hosts:
        if not isinstance(text, str):
            raise TypeError(f"host names are strings, not {type(text).__name__}")
        found += runs.parse(text)
    runs.check_size(runs.size(found))
    return found
