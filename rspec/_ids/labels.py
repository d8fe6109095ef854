"""Named sets of ranks that may overlap, such as properties, looked at by rank."""

from __future__ import annotations

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any, TypeVar

from .ranges import Ranges

Name = TypeVar("Name", bound=Any)


def labelled(sets: Mapping[Name, Ranges]) -> Iterator[tuple[int, int, tuple[Name, ...]]]:
    """Spans of ranks, each with the sorted names that its ranks have."""
    edges = sorted((edge, name) for name, ranks in sets.items() for pair in ranks for edge in pair)
    active: set[Name] = set()
    start = 0
    for edge, name in edges:
        if active and edge > start:
            yield start, edge, tuple(sorted(active))
        active ^= {name}
        start = edge


class LabelIndex:
    """Finds the sets that a few ranks are in, without visiting the others."""

    def __init__(self, sets: Mapping[str, Ranges]) -> None:
        self._names = list(sets)
        # Among ranges of about one length, those that reach a rank all start shortly before it.
        self._by_length: defaultdict[int, list[tuple[int, int, int]]] = defaultdict(list)
        for index, ranks in enumerate(sets.values()):
            for start, stop in ranks:
                self._by_length[1 << (stop - start).bit_length()].append((start, stop, index))
        for alike in self._by_length.values():
            alike.sort()

    def meeting(self, ranks: Ranges) -> list[str]:
        """The names of the sets that have any of these ranks, in their own order."""
        found = {
            index
            for start, stop in ranks
            for length, alike in self._by_length.items()
            for _, high, index in alike[bisect_left(alike, (start - length,)) : bisect_left(alike, (stop,))]
            if high > start
        }
        return [self._names[index] for index in sorted(found)]
