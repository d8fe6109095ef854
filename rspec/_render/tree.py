"""A machine as a tree in which alike siblings are one branch."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from functools import cache

from .._config.site import ConfigLike
from .._findings.errors import Error
from .._findings.messages import counted, listed, shorten
from .._graph.dialect import TARGET_TYPES
from .._ids.abridging import abridged
from .._ids.hostlist import Hostlist
from .._public import public
from .contents import contents_of
from .outline import Siblings, graph_outline, named, nodes_outline
from .text import folded_names, sorted_names, totals


@public
@dataclass(frozen=True)
class Branch:
    """Sibling vertices that are alike, with what they contain. It prints as the lines of `rspec graph tree`.

    - `type`: the vertices' type, such as "rack" or "core".
    - `names`: their names, sorted. Each is there once, though the cores of many nodes share their names.
    - `count`: how many vertices the branch stands for in all.
    - `notes`: their sizes, properties and the like, in words.
    - `branches`: what they contain.
    """

    type: str
    names: Hostlist
    count: int
    notes: tuple[str, ...] = ()
    branches: tuple[Branch, ...] = ()

    def __str__(self) -> str:
        return "\n".join(_lines(self))


def _lines(branch: Branch) -> Iterator[str]:
    yield abridged(str(branch.names), 50) + (f"  ({', '.join(branch.notes)})" if branch.notes else "")
    for index, lower in enumerate(branch.branches, 1):
        fork, beside = ("└─ ", "   ") if index == len(branch.branches) else ("├─ ", "│  ")
        for number, line in enumerate(_lines(lower)):
            yield (beside if number else fork) + line


class _Tolerance(IntEnum):
    """What siblings may differ in and still fold into one branch. Each level allows all that the earlier ones do."""

    # Names, and above nodes the values of properties, since a chassis names its own storage node.
    NAMES = 0
    # Sizes, the values of all properties, and what a rack or other group of nodes holds.
    AMOUNTS = 1
    # Which cores and GPUs they have, so that a node's sockets fold.
    IDS = 2
    # All but the types of what they contain.
    TYPES = 3


# The most lines before folding goes a step further. The last step hides much, so it is kept for two screens.
_MOST_LINES = {_Tolerance.NAMES: 24, _Tolerance.AMOUNTS: 24, _Tolerance.IDS: 48}


def tree(source: ConfigLike, *, exact: bool = False) -> list[Branch]:
    """Show what contains what, as one `Branch` for each root.

    `source` is a `Document`, a `Scheduling`, a `Site`, or anything that `load_site` takes. The tree follows its graph.
    Without one, it follows `R_lite` and any topology of TreePool. A `Scheduling` with neither raises `Error`.
    The hosts that a configuration excludes are marked.

    Siblings that differ only in name fold into one branch. Unless `exact` is true, a tree that would be longer than a
    screen folds further, and its notes then give sizes and counts as ranges.

    >>> import rspec
    >>> [root] = rspec.tree(rspec.build("oak[1-4]", "0-7").generate_graph())
    >>> print(root)
    cluster0
    └─ oak[1-4]  (4 nodes)
       └─ core[0-7]
    >>> root.branches[0].branches[0].count
    32
    """
    contents = contents_of(source)
    if contents.graph:
        return _folded(graph_outline(contents.graph, contents.excluded), exact)
    if not contents.resources and not contents.topologies:
        raise Error("this scheduling value has neither Fluxion's graph nor a topology of TreePool")
    root = named("cluster", "TreePool" if contents.topologies else "R_lite", contents=nodes_outline(contents))
    [branch] = _folded([root], exact)
    return [replace(branch, notes=(totals(contents.nodes()),))]


def _folded(roots: Sequence[Siblings], exact: bool) -> list[Branch]:
    for tolerance, most in _MOST_LINES.items():
        maker = _BranchMaker(tolerance)
        if exact or maker.lines(roots) <= most:
            return maker.branches(roots)
    return _BranchMaker(_Tolerance.TYPES).branches(roots)


class _BranchMaker:
    """Folds an outline into branches, at one level of tolerance."""

    def __init__(self, tolerance: _Tolerance) -> None:
        self._tolerance = tolerance
        self._numbers: dict[Hashable, int] = {}
        self._fold_key = cache(self._find_fold_key)
        self._holds_nodes = cache(self._find_nodes)

    def branches(self, roots: Sequence[Siblings]) -> list[Branch]:
        return self._fold(Counter([Siblings("", (("", 0, 1, 0, ""),), contents=tuple(roots))]))

    def lines(self, roots: Collection[Siblings]) -> int:
        """How many branches there would be, at less than the cost of making them."""
        alike: defaultdict[int, set[Siblings]] = defaultdict(set)
        for part in roots:
            alike[self._fold_key(part)].update(part.contents)
        return sum(1 + self.lines(below) for below in alike.values())

    def _find_nodes(self, part: Siblings) -> bool:
        return part.kind not in TARGET_TYPES and any(
            lower.kind in TARGET_TYPES or self._holds_nodes(lower) for lower in part.contents
        )

    def _find_fold_key(self, part: Siblings) -> int:
        """A number that is equal for siblings that fold into one branch."""
        return self._numbers.setdefault((part.kind, self._attributes(part), self._contents(part)), len(self._numbers))

    def _attributes(self, part: Siblings) -> Hashable:
        attributes = part.attributes
        if self._tolerance >= _Tolerance.TYPES:
            return attributes.unit
        if self._tolerance >= _Tolerance.AMOUNTS:
            attributes = attributes._replace(size=1)
        elif not self._holds_nodes(part):
            return attributes
        return attributes._replace(properties=tuple(sorted({name.partition("=")[0] for name in attributes.properties})))

    def _contents(self, part: Siblings) -> Hashable:
        if self._tolerance >= _Tolerance.AMOUNTS and self._holds_nodes(part):
            return None
        if self._tolerance >= _Tolerance.TYPES:
            return frozenset(map(self._fold_key, part.contents))
        counts: Counter[Hashable] = Counter()
        for lower in part.contents:
            by_id = lower.kind in ("core", "gpu") and self._tolerance < _Tolerance.IDS
            counts[self._fold_key(lower), lower.names if by_id else None] += lower.count
        return frozenset(counts.items())

    def _fold(self, parents: Counter[Siblings]) -> list[Branch]:
        """The branches below alike parents. `parents` counts the vertices that each stands for."""
        alike: defaultdict[int, Counter[Siblings]] = defaultdict(Counter)
        in_each: defaultdict[int, Counter[Siblings]] = defaultdict(Counter)
        for parent, number in parents.items():
            for part in parent.contents:
                fold_key, count = self._fold_key(part), part.count
                alike[fold_key][part] += number * count
                in_each[fold_key][parent] += count
        several = sum(parents.values()) > 1
        return [
            self._branch(parts, {in_each[fold_key][parent] for parent in parents} if several else set())
            for fold_key, parts in alike.items()
        ]

    def _branch(self, parts: Counter[Siblings], in_each: set[int]) -> Branch:
        kind, count = next(iter(parts)).kind, sum(parts.values())
        names = sorted_names(run for part in parts for run in part.names)
        notes = [*_count_notes(kind, count, len(names), in_each), *_attribute_notes(parts), *_property_notes(parts)]
        return Branch(kind, names, count, tuple(notes), tuple(self._fold(parts)))


def _count_notes(kind: str, count: int, names: int, in_each: set[int]) -> Iterator[str]:
    """Counts that the names do not show. `in_each` has the count under each parent, if there are several."""
    if kind in TARGET_TYPES and count > 1:
        yield counted(count, kind.replace("_", " "))
    elif count != names and not in_each:
        yield f"{count:,} in all"
    if in_each and in_each != {names} and count > 1:
        yield f"{_between(in_each)} in each" if min(in_each) else f"up to {max(in_each):,} in each"


def _attribute_notes(parts: Counter[Siblings]) -> Iterator[str]:
    sizes, unit = {part.attributes.size for part in parts}, next(iter(parts)).attributes.unit
    if sizes != {1} or unit:
        yield f"{_between(sizes)} {shorten(unit or 'in size', 20)}"
    for word in ("exclusive", "down", "excluded"):
        if number := sum(number for part, number in parts.items() if getattr(part.attributes, word)):
            yield word if number == sum(parts.values()) else f"{number:,} {word}"


def _property_notes(parts: Counter[Siblings]) -> Iterator[str]:
    values: defaultdict[str, set[str]] = defaultdict(set)
    holders: Counter[str] = Counter()
    for part, number in parts.items():
        split = [name.partition("=") for name in part.attributes.properties]
        for key, _, value in split:
            if value:
                values[key].add(value)
        holders.update({key: number for key, _, _ in split})
    total = sum(parts.values())
    words = []
    for key, number in holders.most_common():
        value = f"={abridged(folded_names(values[key]), 30)}" if values[key] else ""
        share = f" on {number:,}" if number < total else ""
        words.append(shorten(key, 30) + value + share)
    if words:
        yield listed(words, 4)


def _between(numbers: Collection[float]) -> str:
    low, high = min(numbers), max(numbers)
    return f"{low:,}" if low == high else f"{low:,} to {high:,}"
