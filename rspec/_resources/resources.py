"""Resources, and their algebra. Cost follows the number of spans, never the number of ranks."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import TypeVar

from .._findings.errors import Error
from .._findings.messages import printable, shorten
from .._ids import ranges, spans
from .._ids.folding import fold
from .._ids.hostset import HostSet
from .._ids.labels import LabelIndex
from .._ids.ranges import Ranges
from .._ids.runs import Run
from .._ids.spans import Spans
from . import children as child
from . import placement
from .children import Children
from .placement import Placement, move_ranks, move_spans

_PROPERTIES_WORTH_A_SEARCH = 32

T = TypeVar("T")
# For each span of ranks, what to add to them.
Moves = Spans[int]


class Resources:
    """Ranks with their hosts, children and properties. Never changed once made.

    `extras` holds the unknown keys of R_lite's entries as JSON text, so that they follow their ranks.
    """

    __slots__ = ("_hosts_index", "_index", "children", "extras", "hosts", "properties", "ranks")

    def __init__(
        self,
        ranks: Ranges = (),
        children: Spans[Children] = (),
        hosts: Placement = (),
        properties: dict[str, Ranges] | None = None,
        extras: Spans[str] = (),
    ) -> None:
        self.ranks = ranks
        self.children = children
        self.hosts = hosts
        self.properties = properties or {}
        self.extras = extras
        self._index: LabelIndex | None = None
        self._hosts_index: HostSet | None = None

    def count(self, kind: str) -> int:
        return sum(
            ranges.size(ids.ranges) * ranges.size(tuple(ranks))
            for children, ranks in spans.grouped(self.children).items()
            for name, ids in children
            if name == kind
        )

    def kinds(self) -> list[str]:
        return sorted({kind for _, _, children in self.children for kind, _ in children})

    def host(self, rank: int) -> str:
        naming = spans.value_at(self.hosts, rank)
        return placement.host_name(naming, rank) if naming else ""

    def runs(self, ranks: Ranges | None = None) -> list[Run]:
        """The hosts of all ranks or of some, in order of rank."""
        return placement.runs_in(self.hosts if ranks is None else spans.clip(self.hosts, ranks))

    def hostlist(self, ranks: Ranges | None = None) -> str:
        return fold(self.runs(ranks))

    def ranks_on(self, hosts: list[Run]) -> Ranges:
        if self._hosts_index is None:
            self._hosts_index = HostSet(self.runs())
        return placement.ranks_at(self.ranks, self._hosts_index.all_own_positions(hosts))

    def short_text(self) -> str:
        """`rank[0-3]/core[0-7],gpu0`, as `flux R decode --short` prints."""
        return " ".join(
            f"{child.bracketed('rank', ranges.to_text(ranks))}/{printable(child.short_text(children))}"
            for children, ranks in spans.grouped(self.children).items()
        )

    def holds_same(self, other: Resources) -> bool:
        return list(self.children) == list(other.children)

    def with_properties(self, properties: dict[str, Ranges]) -> Resources:
        kept = {name: ranks for name, ranks in properties.items() if ranks}
        return Resources(self.ranks, self.children, self.hosts, kept, self.extras)

    def select(self, ranks: Ranges) -> Resources:
        return self.holding(spans.clip(self.children, ranks))

    def without_ranks(self, ranks: Ranges) -> Resources:
        return self.select(ranges.difference(self.ranks, ranks)) if ranks else self

    def union(self, other: Resources) -> Resources:
        self.check_hosts(other)
        children = combine(self.children, other.children, child.unite)
        properties = dict(self.properties)
        for name, ranks in other.properties.items():
            properties[name] = ranges.union(properties.get(name, ()), ranks)
        return Resources(
            ranges.union(self.ranks, other.ranks),
            children,
            left_first(self.hosts, other.hosts),
            properties,
            left_first(self.extras, other.extras),
        )

    def intersection(self, other: Resources) -> Resources:
        common = self.check_hosts(other)
        left, right = _within(self.children, self.ranks, common), _within(other.children, other.ranks, common)
        return self.holding(combine(left, right, child.intersect))

    def difference(self, other: Resources) -> Resources:
        right = _within(other.children, other.ranks, self.check_hosts(other))
        return self.holding(combine(self.children, right, child.subtract))

    def check_hosts(self, other: Resources) -> Ranges:
        """Return the ranks that both have, or raise if one is on two hosts."""
        common = ranges.intersection(self.ranks, other.ranks)
        for rank, one, another in placement.conflicts(spans.clip(self.hosts, common), spans.clip(other.hosts, common)):
            raise Error(f"rank {rank} is on {shorten(one)} in one document and on {shorten(another)} in the other")
        return common

    def moved(self, moves: Moves) -> Resources:
        """The same resources under other ranks."""
        hosts = move_spans(self.hosts, moves)
        return Resources(
            move_ranks(self.ranks, moves),
            spans.joined(span[:3] for span in move_spans(self.children, moves)),
            spans.joined((start, stop, placement.shifted(naming, by)) for start, stop, naming, by in hosts),
            {name: move_ranks(ranks, moves) for name, ranks in self.properties.items()},
            spans.joined(span[:3] for span in move_spans(self.extras, moves)),
        )

    def with_ids_from_zero(self) -> Resources:
        renumbered = {children: child.from_zero(children) for children in spans.grouped(self.children)}
        children = spans.joined((start, stop, renumbered[held]) for start, stop, held in self.children)
        return Resources(self.ranks, children, self.hosts, self.properties, self.extras)

    def holding(self, children: Spans[Children]) -> Resources:
        """A part of these resources, with what belongs to its ranks."""
        ranks = spans.covered(children)
        properties = {
            name: kept
            for name in self._properties_near(ranks)
            if (kept := ranges.intersection(self.properties[name], ranks))
        }
        extras = spans.clip(self.extras, ranks) if self.extras else ()
        if len(self.hosts) == 1:
            # As on most machines, all hosts are numbered in step with their ranks.
            naming = self.hosts[0][2]
            return Resources(ranks, children, [(start, stop, naming) for start, stop in ranks], properties, extras)
        return Resources(ranks, children, spans.clip(self.hosts, ranks), properties, extras)

    def _properties_near(self, ranks: Ranges) -> Iterable[str]:
        """Where each node has properties of its own, an index keeps a small part cheap."""
        if len(ranks) * _PROPERTIES_WORTH_A_SEARCH >= len(self.properties):
            return self.properties
        if self._index is None:
            self._index = LabelIndex(self.properties)
        return self._index.meeting(ranks)


def unite_all(parts: Iterable[T], unite: Callable[[T, T], T]) -> T:
    """Unite neighbours in rounds. One after another, the growing result would be copied each time."""
    pending = list(parts)
    while len(pending) > 1:
        pairs = [unite(left, right) for left, right in zip(pending[::2], pending[1::2])]
        pending = pairs + pending[2 * len(pairs) :]
    return pending[0]


def _within(held: Spans[T], own: Ranges, ranks: Ranges) -> Spans[T]:
    return held if ranks == own else spans.clip(held, ranks)


def left_first(left: Spans[T], right: Spans[T]) -> Spans[T]:
    if not right:
        return left
    either = ((start, stop, one or other) for start, stop, one, other in spans.overlay(left, right))
    return spans.joined((start, stop, value) for start, stop, value in either if value)


def combine(
    left: Spans[Children],
    right: Spans[Children],
    operation: Callable[[Children, Children], Children],
) -> Spans[Children]:
    """Apply an operation where both have a rank, once for each pair, and drop ranks left with nothing."""
    results: dict[tuple[Children, Children], Children] = {}
    found = []
    for start, stop, one, other in spans.overlay(left, right):
        if one is None or other is None:
            found.append((start, stop, one or other or ()))
        else:
            result = results.get(pair := (one, other))
            if result is None:
                result = results[pair] = operation(one, other)
            if result or operation is child.unite:
                found.append((start, stop, result))
    return spans.joined(found)
