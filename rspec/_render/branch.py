"""Branch, which stands for many alike vertices, and the folding of an outline into branches."""

from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import cache

from .._findings.messages import counted, listed, shorten
from .._graph.dialect import TARGET_TYPES
from .._ids.abridging import abridged
from .._ids.hostlist import Hostlist
from .._public import public
from .layout import folded, sorted_names
from .outline import Part


@public
@dataclass(frozen=True)
class Branch:
    """Alike vertices, with what they contain. It prints as the lines of `rspec graph tree`."""

    type: str
    # Sorted, and each once: the cores of many nodes share their names.
    names: Hostlist
    # How many vertices in all.
    count: int
    # Sizes, properties and the like, in words.
    notes: tuple[str, ...] = ()
    branches: tuple["Branch", ...] = ()

    def __str__(self) -> str:
        return "\n".join(_lines(self))


def _lines(branch: Branch) -> Iterator[str]:
    yield abridged(str(branch.names), 50) + (f"  ({', '.join(branch.notes)})" if branch.notes else "")
    for index, lower in enumerate(branch.branches, 1):
        fork, beside = ("└─ ", "   ") if index == len(branch.branches) else ("├─ ", "│  ")
        for number, line in enumerate(_lines(lower)):
            yield (beside if number else fork) + line


class Likeness(IntEnum):
    """What parts may differ in and still fold. Each step allows what the earlier ones do."""

    # Names, and above nodes the values of properties, since a chassis names its own storage node.
    NAMES = 0
    # Sizes, the values of all properties, and what a rack or other group of nodes holds.
    AMOUNTS = 1
    # Which cores and GPUs they have, so that a node's sockets fold.
    IDS = 2
    # All but the types of what they contain.
    TYPES = 3


class Folder:
    def __init__(self, likeness: Likeness) -> None:
        self._likeness = likeness
        self._numbers: dict[Hashable, int] = {}
        self._shape = cache(self._find_shape)
        self._holds_nodes = cache(self._find_nodes)

    def branches(self, roots: Sequence[Part]) -> list[Branch]:
        return self._fold(Counter([Part("", (("", 0, 1, 0, ""),), contents=tuple(roots))]))

    def lines(self, roots: Collection[Part]) -> int:
        """How many branches there would be, at less than the cost of making them."""
        alike: defaultdict[int, set[Part]] = defaultdict(set)
        for part in roots:
            alike[self._shape(part)].update(part.contents)
        return sum(1 + self.lines(below) for below in alike.values())

    def _find_nodes(self, part: Part) -> bool:
        return part.kind not in TARGET_TYPES and any(
            lower.kind in TARGET_TYPES or self._holds_nodes(lower) for lower in part.contents
        )

    def _find_shape(self, part: Part) -> int:
        """A number that is equal for parts that fold."""
        return self._numbers.setdefault((part.kind, self._traits(part), self._contents(part)), len(self._numbers))

    def _traits(self, part: Part) -> Hashable:
        traits = part.traits
        if self._likeness >= Likeness.TYPES:
            return traits.unit
        if self._likeness >= Likeness.AMOUNTS:
            traits = traits._replace(size=1)
        elif not self._holds_nodes(part):
            return traits
        return traits._replace(properties=tuple(sorted({name.partition("=")[0] for name in traits.properties})))

    def _contents(self, part: Part) -> Hashable:
        if self._likeness >= Likeness.AMOUNTS and self._holds_nodes(part):
            return None
        if self._likeness >= Likeness.TYPES:
            return frozenset(map(self._shape, part.contents))
        counts: Counter[Hashable] = Counter()
        for lower in part.contents:
            by_id = lower.kind in ("core", "gpu") and self._likeness < Likeness.IDS
            counts[self._shape(lower), lower.names if by_id else None] += lower.count
        return frozenset(counts.items())

    def _fold(self, parents: Counter[Part]) -> list[Branch]:
        """The branches below alike parts, each of which stands for so many vertices."""
        alike: defaultdict[int, Counter[Part]] = defaultdict(Counter)
        in_each: defaultdict[int, Counter[Part]] = defaultdict(Counter)
        for parent, number in parents.items():
            for part in parent.contents:
                shape, count = self._shape(part), part.count
                alike[shape][part] += number * count
                in_each[shape][parent] += count
        several = sum(parents.values()) > 1
        return [
            self._branch(parts, {in_each[shape][parent] for parent in parents} if several else set())
            for shape, parts in alike.items()
        ]

    def _branch(self, parts: Counter[Part], in_each: set[int]) -> Branch:
        kind, count = next(iter(parts)).kind, sum(parts.values())
        names = sorted_names(run for part in parts for run in part.names)
        notes = [*_count_notes(kind, count, len(names), in_each), *_trait_notes(parts), *_property_notes(parts)]
        return Branch(kind, names, count, tuple(notes), tuple(self._fold(parts)))


def _count_notes(kind: str, count: int, names: int, in_each: set[int]) -> Iterator[str]:
    """`in_each` has the counts under each of several parents. What the names tell already is left out."""
    if kind in TARGET_TYPES and count > 1:
        yield counted(count, kind.replace("_", " "))
    elif count != names and not in_each:
        yield f"{count:,} in all"
    if in_each and in_each != {names} and count > 1:
        yield f"{_between(in_each)} in each" if min(in_each) else f"up to {max(in_each):,} in each"


def _trait_notes(parts: Counter[Part]) -> Iterator[str]:
    sizes, unit = {part.traits.size for part in parts}, next(iter(parts)).traits.unit
    if sizes != {1} or unit:
        yield f"{_between(sizes)} {shorten(unit or 'in size', 20)}"
    for word in ("exclusive", "down"):
        if number := sum(number for part, number in parts.items() if getattr(part.traits, word)):
            yield word if number == sum(parts.values()) else f"{number:,} {word}"


def _property_notes(parts: Counter[Part]) -> Iterator[str]:
    values: defaultdict[str, set[str]] = defaultdict(set)
    holders: Counter[str] = Counter()
    for part, number in parts.items():
        split = [name.partition("=") for name in part.traits.properties]
        for key, _, value in split:
            values[key].update([value] if value else [])
        holders.update({key: number for key, _, _ in split})
    total = sum(parts.values())
    words = [
        shorten(key, 30)
        + f"={abridged(folded(values[key]), 30)}" * bool(values[key])
        + f" on {number:,}" * (number < total)
        for key, number in holders.most_common()
    ]
    if words:
        yield listed(words, 4)


def _between(numbers: Collection[float]) -> str:
    low, high = min(numbers), max(numbers)
    return f"{low:,}" if low == high else f"{low:,} to {high:,}"
