"""What differs between the hosts of two documents. A host is known by its name, since its rank may shift."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping
from typing import Literal, NamedTuple

from .._findings.messages import counted, listed, quote, shorten
from .._ids import ranges, spans
from .._ids.abridging import abridged
from .._ids.hostlist import Hostlist, hostlist_of
from .._ids.hostset import pairing
from .._ids.labels import labelled
from .._ids.ranges import Ranges
from .._resources import children as child
from .._resources import placement
from .._resources.children import Children
from .._resources.resources import Moves, Resources
from .._resources.terms import ranks_text
from .difference import ABSENT, LEFT, RIGHT, Difference, Wording
from .layout import folded


class Mark(NamedTuple):
    """Something that a host has or lacks: a property, a place in a queue, or its exclusion."""

    kind: Literal["property", "queue", "exclude"]
    name: str = ""


class Machine(NamedTuple):
    """One side of a comparison."""

    resources: Resources
    # The ranks of what a configuration adds to the properties.
    marks: Mapping[Mark, Ranges]
    # For each host in a rack or other group, the group's path.
    places: Mapping[str, str]

    def all_marks(self) -> dict[Mark, Ranges]:
        return {**{Mark("property", name): held for name, held in self.resources.properties.items()}, **self.marks}


class HostComparison:
    def __init__(self, left: Machine, right: Machine, wording: Wording) -> None:
        self._machines = (left, right)
        self._wording = wording
        # What to add to a host's rank on the left to get its rank on the right.
        self.moves = matched(left.resources, right.resources)
        # The hosts that both have, as each side has them, but all under the right side's ranks.
        moved = left.resources.moved(self.moves)
        self.shared = (moved, right.resources.select(moved.ranks))

    def differences(self) -> Iterator[Difference]:
        yield from self._lone_hosts(LEFT, spans.covered(self.moves))
        yield from self._lone_hosts(RIGHT, self.shared[RIGHT].ranks)
        yield from self._renumbering()
        yield from self._children(LEFT)
        yield from self._children(RIGHT)
        yield from self._marks()
        yield from self._unknown_keys()

    def hosts(self, ranks: Ranges) -> Hostlist:
        """The shared hosts at some of the right side's ranks."""
        return hostlist_of(self.shared[RIGHT].runs(ranks))

    def _lone_hosts(self, side: int, shared: Ranges) -> Iterator[Difference]:
        """One difference says all about hosts that come or go, so the other kinds pass over them."""
        machine = self._machines[side]
        lone = machine.resources.select(ranges.difference(machine.resources.ranks, shared))
        marked = {mark: ranges.intersection(held, lone.ranks) for mark, held in machine.all_marks().items()}
        both = spans.overlay(lone.children, labelled(marked))
        alike = spans.grouped((start, stop, (children or (), marks or ())) for start, stop, children, marks in both)
        for (children, marks), pairs in alike.items():
            ranks = ranges.merge(pairs)
            hosts = hostlist_of(lone.runs(ranks))
            under = folded(machine.places[host] for host in hosts if host in machine.places) if machine.places else ""
            value = {
                "ranks": ranges.to_text(ranks),
                "children": child.as_json(children),
                "properties": [mark.name for mark in marks if mark.kind == "property"],
                "queues": [mark.name for mark in marks if mark.kind == "queue"],
                "excluded": Mark("exclude") in marks,
                "under": under,
            }
            has = listed([*_children_words(children), *map(_mark_words, marks)]) or "nothing"
            what = (
                f"{abridged(str(hosts))} ({ranks_text(ranks)}){f' under {abridged(under)}' * bool(under)}, with {has}"
            )
            yield self._wording.only(side, "host", what, hosts=hosts, value=value)

    def _renumbering(self) -> Iterator[Difference]:
        moves = [move for move in self.moves if move[2]]
        if not moves:
            return
        old = spans.covered(moves)
        new = placement.move_ranks(old, moves)
        number = ranges.size(old)
        how = (
            f"{ranks_text(old)} are in another order"
            if old == new
            else self._wording.both(*map(ranks_text, (old, new)))
        )
        yield Difference(
            "rank",
            "",
            hostlist_of(self._machines[LEFT].resources.runs(old)),
            [ranges.to_text([(start, stop)]) for start, stop, _ in moves],
            [ranges.to_text([(start + by, stop + by)]) for start, stop, by in moves],
            f"{counted(number, 'host is', 'hosts are')} renumbered: {how}",
        )

    def _surplus(self, side: int) -> Resources:
        """The children of shared hosts that only one side has."""
        other = self.shared[1 - side]
        return self.shared[side].difference(Resources(other.ranks, other.children))

    def _children(self, side: int) -> Iterator[Difference]:
        for children, pairs in spans.grouped(self._surplus(side).children).items():
            hosts = self.hosts(tuple(pairs))
            what = f"{listed(_children_words(children))} on {abridged(str(hosts))}"
            yield self._wording.only(side, "children", what, hosts=hosts, value=child.as_json(children))

    def _marks(self) -> Iterator[Difference]:
        left, right = (machine.all_marks() for machine in self._machines)
        for mark in sorted({*left, *right}):
            one = placement.move_ranks(left.get(mark, ()), self.moves)
            other = ranges.intersection(right.get(mark, ()), self.shared[RIGHT].ranks)
            for side, only in enumerate([ranges.difference(one, other), ranges.difference(other, one)]):
                if only:
                    hosts = self.hosts(only)
                    what = _ON_HOSTS[mark.kind].format(name=quote(mark.name), hosts=abridged(str(hosts)))
                    yield self._wording.only(side, mark.kind, what, subject=mark.name, hosts=hosts)

    def _unknown_keys(self) -> Iterator[Difference]:
        both = spans.overlay(self.shared[LEFT].extras, self.shared[RIGHT].extras)
        changed = spans.grouped((start, stop, (one, other)) for start, stop, one, other in both if one != other)
        for texts, pairs in changed.items():
            hosts = self.hosts(tuple(pairs))
            one, other = (json.loads(text) if text else ABSENT for text in texts)
            what = f"other keys of R_lite on {abridged(str(hosts))}"
            yield self._wording.changed("key", what, one, other, subject="/execution/R_lite", hosts=hosts)


_ON_HOSTS = {
    "property": "property {name} on {hosts}",
    "queue": "{hosts} in queue {name}",
    "exclude": "{hosts} excluded",
}
_OF_A_HOST = {"property": "property {name}", "queue": "queue {name}", "exclude": "an exclusion"}


def matched(left: Resources, right: Resources) -> Moves:
    """Pair ranks that are on one host. Of a host's several ranks, those that both sides have stay as they are."""
    same = ranges.merge(
        (start, stop)
        for start, stop, one, other in spans.overlay(left.hosts, right.hosts)
        if one and other and not any(placement.conflicts([(start, stop, one)], [(start, stop, other)]))
    )
    old, new = ranges.difference(left.ranks, same), ranges.difference(right.ranks, same)
    old_places, new_places = placement.positions(old), placement.positions(new)
    moves = [(start, stop, 0) for start, stop in same]
    for here, there, length in pairing(left.runs(old), right.runs(new)):
        shift = there - here
        for start, stop, to_old in spans.clip(old_places, ((here, here + length),)):
            for low, high, to_new in spans.clip(new_places, ((start + shift, stop + shift),)):
                moves.append((low - shift + to_old, high - shift + to_old, shift + to_new - to_old))
    return spans.joined(sorted(moves))


def _children_words(children: Children) -> list[str]:
    return [abridged(child.bracketed(shorten(kind, 20), ids.text), 40) for kind, ids in children]


def _mark_words(mark: Mark) -> str:
    return _OF_A_HOST[mark.kind].format(name=quote(mark.name, 30))
