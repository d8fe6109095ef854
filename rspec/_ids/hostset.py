"""Finding the hosts of one list in another, by ranges and whatever their spelling."""

from __future__ import annotations

from bisect import bisect_left
from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Iterator

from .._findings.limits import check_listable
from . import ranges, spans
from .folding import whole_numbers
from .ranges import Ranges
from .runs import NUMBER, Run, by_length, name_at, names

# Names with the same prefix, suffix and number of digits are equal when their numbers are.
_Family = tuple[str, str, int]
# (family, start, stop, position of the first name in its list)
_Piece = tuple[_Family, int, int, int]


class HostSet:
    """Hosts, indexed to be compared with lists. `likely` is a list that will be, if one is known."""

    def __init__(self, hosts: list[Run], likely: list[Run] | None = None) -> None:
        self._chosen = _choose_numbers(hosts + (likely or []))
        # For each family, spans of numbers, with what to add to a number to get its first position.
        self._spans: defaultdict[_Family, list[tuple[int, int, int]]] = defaultdict(list)
        for family, start, stop, position in _first_mentions(list(_cut(hosts, self._chosen))):
            self._spans[family].append((start, stop, position - start))
        for found in self._spans.values():
            found.sort()

    def positions_in(self, runs: list[Run]) -> Ranges:
        """The positions in a list at which these hosts are."""
        return ranges.merge((low + by, high + by) for low, high, by, _ in self._matches(runs))

    def own_positions(self, runs: list[Run]) -> Ranges:
        """The positions among these hosts of those that a list has."""
        return ranges.merge((low + by, high + by) for low, high, _, by in self._matches(runs))

    def _matches(self, runs: list[Run]) -> Iterator[tuple[int, int, int, int]]:
        for family, start, stop, position in _cut(runs, self._chosen):
            for low, high, by in spans.clip(self._spans.get(family, ()), ((start, stop),)):
                yield low, high, position - start, by


def without_repeats(runs: list[Run]) -> list[Run]:
    """Each host once, where it first appears."""
    pieces = _first_mentions(list(_cut(runs, _choose_numbers(runs))))
    return [(prefix, start, stop, length, suffix) for (prefix, suffix, length), start, stop, _ in pieces]


def pairing(runs: list[Run], others: list[Run]) -> list[tuple[int, int, int]]:
    """Pair equal hosts, each once and repeats in order, as `(position, other position, length)`."""
    chosen = _choose_numbers(runs + others)
    own, other = list(_cut(runs, chosen)), list(_cut(others, chosen))
    edges = _edges(own + other)
    waiting: defaultdict[tuple[_Family, int], deque[int]] = defaultdict(deque)
    for family, start, _, position in _split(other, edges):
        waiting[family, start].append(position)
    return [
        (position, waiting[family, start].popleft(), stop - start)
        for family, start, stop, position in _split(own, edges)
        if waiting[family, start]
    ]


def _first_mentions(pieces: list[_Piece]) -> Iterable[_Piece]:
    first: dict[tuple[_Family, int], _Piece] = {}
    for piece in _split(pieces, _edges(pieces)):
        first.setdefault(piece[:2], piece)
    return first.values()


def _edges(pieces: list[_Piece]) -> dict[_Family, list[int]]:
    edges: defaultdict[_Family, set[int]] = defaultdict(set)
    for family, start, stop, _ in pieces:
        edges[family].update((start, stop))
    return {family: sorted(found) for family, found in edges.items()}


def _split(pieces: list[_Piece], edges: dict[_Family, list[int]]) -> Iterator[_Piece]:
    """Split pieces at each other's edges, so that any two are the same hosts or have none in common."""
    for family, start, stop, position in pieces:
        at = edges[family]
        for index in range(bisect_left(at, start), bisect_left(at, stop)):
            yield family, at[index], at[index + 1], position + at[index] - start


def _choose_numbers(runs: list[Run]) -> dict[str, int]:
    """For each form of name, the number that most hosts count through.

    Names such as x1c2 have several. Runs that count through another have to be spelt out.
    """
    votes: Counter[tuple[str, int]] = Counter()
    for run in runs:
        if run[2] - run[1] > 1 and run[3]:
            votes[_form(run)] += run[2] - run[1]
    return {form: index for (form, index), _ in reversed(votes.most_common())}


def _form(run: Run) -> tuple[str, int]:
    """A run's names without their numbers, and which of the numbers it counts through."""
    return NUMBER.sub("0", name_at(run, run[1])), len(NUMBER.findall(run[0]))


def _cut(runs: list[Run], chosen: dict[str, int]) -> Iterator[_Piece]:
    position = 0
    for run in whole_numbers(runs):
        prefix, start, stop, width, suffix = run
        form, index = _form(run)
        if width and chosen.get(form) == index:
            for low, high, length in by_length(start, stop, width):
                yield (prefix, suffix, length), low, high, position + low - start
        else:
            check_listable(stop - start, "hosts")
            for offset, name in enumerate(names([run])):
                yield _single(name, chosen.get(form, -1), position + offset)
        position += stop - start


def _single(name: str, index: int, position: int) -> _Piece:
    numbers = list(NUMBER.finditer(name))
    if not numbers:
        return (name, "", 0), 0, 1, position
    found = numbers[index]
    number = int(found.group())
    return (name[: found.start()], name[found.end() :], len(found.group())), number, number + 1, position
