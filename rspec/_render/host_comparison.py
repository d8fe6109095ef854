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
from .difference import ABSENT, LEFT, RIGHT, Difference, Reporter
from .text import folded_names


class Tag(NamedTuple):
    """Something that a host has or lacks: a property, membership of a queue, or exclusion."""

    kind: Literal["property", "queue", "exclude"]
    name: str = ""


class Hosts(NamedTuple):
    """The hosts on one side of a comparison."""

    resources: Resources
    # The ranks that a configuration puts in each queue, and those that it excludes.
    tags: Mapping[Tag, Ranges]
    # For each host in a rack or other group, the group's path.
    racks: Mapping[str, str]

    def all_tags(self) -> dict[Tag, Ranges]:
        properties = {Tag("property", name): ranks for name, ranks in self.resources.properties.items()}
        return {**properties, **self.tags}


class HostComparison:
    def __init__(self, left: Hosts, right: Hosts, reporter: Reporter) -> None:
        self._sides = (left, right)
        self._reporter = reporter
        # What to add to a host's rank on the left to get its rank on the right.
        self.moves = _rank_moves(left.resources, right.resources)
        # The hosts that both have, as each side has them, but all under the right side's ranks.
        moved = left.resources.moved(self.moves)
        self.shared = (moved, right.resources.select(moved.ranks))

    def differences(self) -> Iterator[Difference]:
        yield from self._hosts_only_in(LEFT, spans.covered(self.moves))
        yield from self._hosts_only_in(RIGHT, self.shared[RIGHT].ranks)
        yield from self._renumbering()
        yield from self._children(LEFT)
        yield from self._children(RIGHT)
        yield from self._tags()
        yield from self._unknown_keys()

    def hosts(self, ranks: Ranges) -> Hostlist:
        """The shared hosts at some of the right side's ranks."""
        return hostlist_of(self.shared[RIGHT].runs(ranks))

    def _hosts_only_in(self, side: int, shared: Ranges) -> Iterator[Difference]:
        """Hosts that the other side lacks. One difference describes them in full, and no other mentions them."""
        own = self._sides[side]
        unshared = own.resources.select(ranges.difference(own.resources.ranks, shared))
        tagged = {tag: ranges.intersection(held, unshared.ranks) for tag, held in own.all_tags().items()}
        both = spans.overlay(unshared.children, labelled(tagged))
        alike = spans.grouped((start, stop, (children or (), tags or ())) for start, stop, children, tags in both)
        for (children, tags), pairs in alike.items():
            ranks = ranges.merge(pairs)
            hosts = hostlist_of(unshared.runs(ranks))
            under = folded_names(own.racks[host] for host in hosts if host in own.racks) if own.racks else ""
            value = {
                "ranks": ranges.to_text(ranks),
                "children": child.as_json(children),
                "properties": [tag.name for tag in tags if tag.kind == "property"],
                "queues": [tag.name for tag in tags if tag.kind == "queue"],
                "excluded": Tag("exclude") in tags,
                "under": under,
            }
            where = f" under {abridged(under)}" if under else ""
            # Queues and an exclusion come first, so that a long run of properties does not hide them.
            words = [*_children_words(children), *(_tag_words(tag) for tag in tags if tag.kind != "property")]
            properties = [_tag_words(tag) for tag in tags if tag.kind == "property"]
            has = listed([*words, *properties], len(words) + _MOST_PROPERTIES) or "nothing"
            what = f"{abridged(str(hosts))} ({ranks_text(ranks)}){where}, with {has}"
            yield self._reporter.only_in(side, "host", what, hosts=hosts, value=value)

    def _renumbering(self) -> Iterator[Difference]:
        moves = [(start, stop, shift) for start, stop, shift in self.moves if shift]
        if not moves:
            return
        old = spans.covered(moves)
        new = placement.move_ranks(old, moves)
        number = ranges.size(old)
        if old == new:
            how = f"{ranks_text(old)} are in another order"
        else:
            how = self._reporter.on_each_side(ranks_text(old), ranks_text(new))
        yield Difference(
            "rank",
            "",
            hostlist_of(self._sides[LEFT].resources.runs(old)),
            [ranges.to_text([(start, stop)]) for start, stop, _ in moves],
            [ranges.to_text([(start + shift, stop + shift)]) for start, stop, shift in moves],
            f"{counted(number, 'host is', 'hosts are')} renumbered: {how}",
        )

    def _children_only_in(self, side: int) -> Resources:
        """The children of shared hosts that only one side has."""
        other = self.shared[1 - side]
        return self.shared[side].difference(Resources(other.ranks, other.children))

    def _children(self, side: int) -> Iterator[Difference]:
        for children, pairs in spans.grouped(self._children_only_in(side).children).items():
            hosts = self.hosts(tuple(pairs))
            what = f"{listed(_children_words(children))} on {abridged(str(hosts))}"
            yield self._reporter.only_in(side, "children", what, hosts=hosts, value=child.as_json(children))

    def _tags(self) -> Iterator[Difference]:
        left, right = (side.all_tags() for side in self._sides)
        for tag in sorted({*left, *right}):
            one = placement.move_ranks(left.get(tag, ()), self.moves)
            other = ranges.intersection(right.get(tag, ()), self.shared[RIGHT].ranks)
            for side, only in enumerate([ranges.difference(one, other), ranges.difference(other, one)]):
                if only:
                    hosts = self.hosts(only)
                    what = _ON_HOSTS[tag.kind].format(name=quote(tag.name), hosts=abridged(str(hosts)))
                    yield self._reporter.only_in(side, tag.kind, what, subject=tag.name, hosts=hosts)

    def _unknown_keys(self) -> Iterator[Difference]:
        both = spans.overlay(self.shared[LEFT].extras, self.shared[RIGHT].extras)
        changed = spans.grouped((start, stop, (one, other)) for start, stop, one, other in both if one != other)
        for texts, pairs in changed.items():
            hosts = self.hosts(tuple(pairs))
            one, other = (json.loads(text) if text else ABSENT for text in texts)
            what = f"other keys of R_lite on {abridged(str(hosts))}"
            yield self._reporter.changed("key", what, one, other, subject="/execution/R_lite", hosts=hosts)


_ON_HOSTS = {
    "property": "property {name} on {hosts}",
    "queue": "{hosts} in queue {name}",
    "exclude": "{hosts} excluded",
}
_MOST_PROPERTIES = 12
_OF_A_HOST = {"property": "property {name}", "queue": "queue {name}", "exclude": "an exclusion"}


def _rank_moves(left: Resources, right: Resources) -> Moves:
    """What to add to each left rank to get the same host's right rank. A rank with one host on both sides stays."""
    same = ranges.merge(
        (start, stop)
        for start, stop, one, other in spans.overlay(left.hosts, right.hosts)
        if one and other and not any(placement.conflicts([(start, stop, one)], [(start, stop, other)]))
    )
    old, new = ranges.difference(left.ranks, same), ranges.difference(right.ranks, same)
    old_places, new_places = placement.positions(old), placement.positions(new)
    moves = [(start, stop, 0) for start, stop in same]
    # The other hosts are paired by their positions in the two hostlists, and positions are then turned into ranks.
    for here, there, length in pairing(left.runs(old), right.runs(new)):
        shift = there - here
        for start, stop, to_old in spans.clip(old_places, ((here, here + length),)):
            for low, high, to_new in spans.clip(new_places, ((start + shift, stop + shift),)):
                moves.append((low - shift + to_old, high - shift + to_old, shift + to_new - to_old))
    return spans.joined(sorted(moves))


def _children_words(children: Children) -> list[str]:
    return [abridged(child.bracketed(shorten(kind, 20), ids.text), 40) for kind, ids in children]


def _tag_words(tag: Tag) -> str:
    return _OF_A_HOST[tag.kind].format(name=quote(tag.name, 30))
