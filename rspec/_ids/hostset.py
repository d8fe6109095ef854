"""Finding the hosts of one list in another, by ranges and whatever their spelling."""

from __future__ import annotations

from bisect import bisect_left
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property

from .._findings.limits import check_listable
from . import ranges, spans
from .ranges import Ranges
from .runs import DIGITS, NUMBER, Run, by_length, name_at

# Names with the same prefix, suffix and number of digits are equal when their numbers are.
_Family = tuple[str, str, int]
# (family, start, stop, position of the first name in its list)
_Piece = tuple[_Family, int, int, int]


class HostSet:
    """Hosts, indexed to be compared with lists. `likely` is a list that will be, if one is known.

    A look-up costs what the list's text and the matches do, however many other hosts the list names.
    """

    def __init__(self, hosts: list[Run], likely: list[Run] | None = None) -> None:
        self._chosen = _choose_numbers(hosts + (likely or []))
        # For each family, spans of numbers, with what to add to a number to get its first position.
        self._spans: defaultdict[_Family, list[tuple[int, int, int]]] = defaultdict(list)
        # Spans of first positions, each with how much later those hosts come again.
        self._repeats: list[tuple[int, int, int]] = []
        pieces = list(_cut(hosts, self._chosen))
        first_positions: dict[tuple[_Family, int], int] = {}
        for family, start, stop, position in _split(pieces, _edges(pieces)):
            first = first_positions.setdefault((family, start), position)
            if first == position:
                self._spans[family].append((start, stop, position - start))
            else:
                self._repeats.append((first, first + stop - start, position - first))
        for found in self._spans.values():
            found.sort()
        self._family_positions: dict[_Family, Ranges] = {}

    def positions_in(self, runs: list[Run]) -> Ranges:
        """The positions in a list at which these hosts are."""
        return ranges.merge((low + by, high + by) for low, high, by, _ in self._matches(runs))

    def own_positions(self, runs: list[Run]) -> Ranges:
        """The positions among these hosts of those that a list has. Of a repeated host, only the first."""
        found: list[tuple[int, int]] = []
        for family, start, stop, _ in _cut(list(dict.fromkeys(runs)), self._chosen, self._possible_numbers):
            own = self._spans.get(family, ())
            if len(own) > 1 and 2 * (bisect_left(own, (stop,)) - bisect_left(own, (start,))) > len(own):
                # Where a run has most of a family, it is cheaper to take away the rest.
                rest = spans.clip(own, ((0, start), (stop, own[-1][1])))
                found += ranges.difference(self._positions_of(family), ranges.merge(_positions(rest)))
            else:
                found += _positions(spans.clip(own, ((start, stop),)))
        return ranges.merge(found)

    def _positions_of(self, family: _Family) -> Ranges:
        if family not in self._family_positions:
            self._family_positions[family] = ranges.merge(_positions(self._spans[family]))
        return self._family_positions[family]

    def all_own_positions(self, runs: list[Run]) -> Ranges:
        """As `own_positions`, with every position of a repeated host."""
        first = self.own_positions(runs)
        later = [
            (low + by, high + by)
            for start, stop, by in self._repeats
            for low, high in ranges.intersection(first, ((start, stop),))
        ]
        return ranges.merge([*first, *later])

    def _matches(self, runs: list[Run]) -> Iterator[tuple[int, int, int, int]]:
        """Ranges of numbers, with what to add to get the position in the list, and that among these hosts."""
        for family, start, stop, position in _cut(runs, self._chosen, self._possible_numbers):
            for low, high, by in spans.clip(self._spans.get(family, ()), ((start, stop),)):
                yield low, high, position - start, by

    def _possible_numbers(self, run: Run) -> Iterable[int]:
        """Of a run that must be looked up name by name, the numbers that may give one of these hosts."""
        prefix, start, stop, width, suffix = run
        if not width or stop - start == 1:
            return _all_numbers(run)
        form, index = _form(run)
        rest = suffix.lstrip(DIGITS)
        # In n[1-3]07 the whole numbers are the run's own times 100, plus 7.
        last_digits = suffix.removesuffix(rest)
        scale, remainder = 10 ** len(last_digits), int(last_digits or 0)
        if index == self._chosen.get(form, len(NUMBER.findall(form)) - 1):
            numbers: list[int] = []
            for low, high, length in by_length(start, stop, width):
                known = self._spans.get((prefix, rest, length + len(last_digits)), ())
                for first, end, _ in spans.clip(known, ((low * scale, high * scale),)):
                    in_span = range(first + (remainder - first) % scale, end, scale)
                    check_listable(len(numbers) + len(in_span), "hosts")
                    numbers += [whole // scale for whole in in_span]
            return numbers
        # The run counts through a number that is fixed within each family, so a family has one match at most.
        families = self._numbers_by_form.get(form, [])
        if stop - start <= len(families):
            return range(start, stop)
        return {number for numbers in families if start <= (number := numbers[index] // scale) < stop}

    @cached_property
    def _numbers_by_form(self) -> dict[str, list[list[int]]]:
        """For each form of name, the numbers in one name of each of its families."""
        found = defaultdict(list)
        for prefix, suffix, length in self._spans:
            name = prefix + "0" * length + suffix
            found[NUMBER.sub("0", name)].append([int(number) for number in NUMBER.findall(name)])
        return found


def without_repeats(runs: list[Run]) -> list[Run]:
    """Each host once, where it first appears."""
    pieces = list(_cut(runs, _choose_numbers(runs)))
    return [(prefix, start, stop, length, suffix) for (prefix, suffix, length), start, stop in _first_mentions(pieces)]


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


def _positions(numbers: Iterable[tuple[int, int, int]]) -> list[tuple[int, int]]:
    return [(start + by, stop + by) for start, stop, by in numbers]


def _first_mentions(pieces: list[_Piece]) -> Iterator[tuple[_Family, int, int]]:
    """The parts of each piece that no earlier piece has, split at the edges of all."""
    edges = _edges(pieces)
    # Each edge points at itself until the part that starts there is taken, and then at a later edge.
    pointers = {family: list(range(len(at))) for family, at in edges.items()}
    for family, start, stop, _ in pieces:
        at, onward = edges[family], pointers[family]
        index = bisect_left(at, start)
        while at[index] < stop:
            if onward[index] == index:
                yield family, at[index], at[index + 1]
                onward[index] = index + 1
            # Shortening the way lets later pieces pass over many taken parts at once.
            onward[index] = onward[onward[index]]
            index = onward[index]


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


def _all_numbers(run: Run) -> Iterable[int]:
    check_listable(run[2] - run[1], "hosts")
    return range(run[1], run[2])


def _cut(
    runs: list[Run], chosen: dict[str, int], numbers_of: Callable[[Run], Iterable[int]] = _all_numbers
) -> Iterator[_Piece]:
    """Runs as pieces of families. Of a run that is no range in a family, the names that `numbers_of` picks."""
    position = 0
    for run in runs:
        prefix, start, stop, width, suffix = run
        form, index = _form(run)
        if width and chosen.get(form) == index and not suffix[:1].isdigit():
            for low, high, length in by_length(start, stop, width):
                yield (prefix, suffix, length), low, high, position + low - start
        else:
            for number in numbers_of(run):
                yield _single(name_at(run, number), chosen.get(form, -1), position + number - start)
        position += stop - start


def _single(name: str, index: int, position: int) -> _Piece:
    """The piece of one name, in the family of its number at `index`."""
    numbers = list(NUMBER.finditer(name))
    if not numbers:
        return (name, "", 0), 0, 1, position
    found = numbers[index]
    number = int(found.group())
    return (name[: found.start()], name[found.end() :], len(found.group())), number, number + 1, position
