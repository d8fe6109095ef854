"""What contains what, in one form for a graph, a topology and R_lite. Alike siblings are one part with many names."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from .._ids import ranges, runs, spans
from .._ids.labels import labelled
from .._ids.ranges import Ranges
from .._ids.runs import Run
from .._ids.spans import Spans
from .._json.values import Json
from .._resources import children as child
from .._resources.children import Children
from .._resources.resources import Resources
from .._writers.treepool import children_in, levels


class Traits(NamedTuple):
    size: float = 1
    unit: str = ""
    exclusive: bool = False
    down: bool = False
    properties: tuple[str, ...] = ()


_PLAIN = Traits()


# Parts compare by identity: nodes share their contents, and what is worked out for one holds for all.
@dataclass(frozen=True, eq=False)
class Part:
    """Siblings that differ only in name. Each of them has all of `contents`."""

    kind: str
    names: tuple[Run, ...]
    traits: Traits = _PLAIN
    contents: tuple[Part, ...] = ()

    @property
    def count(self) -> int:
        return runs.size(self.names)


def named(kind: str, name: str, traits: Traits = _PLAIN, contents: Iterable[Part] = ()) -> Part:
    return Part(kind, (runs.run_of(name),), traits, tuple(contents))


def numbered(stem: str, ids: Ranges) -> tuple[Run, ...]:
    return tuple((stem, start, stop, 1, "") for start, stop in ids)


def nodes_of(resources: Resources, topologies: Spans[str]) -> Iterator[tuple[Ranges, Part]]:
    """The ranks and a part for each kind of node, with its children in the domains of its topology if it has one."""
    pairs = spans.overlay(resources.children, topologies)
    held = [(start, stop, (children, topology)) for start, stop, children, topology in pairs if children is not None]
    both = spans.overlay(held, labelled(resources.properties))
    alike = spans.grouped((start, stop, (has, labels or ())) for start, stop, has, labels in both if has)
    for ((children, topology), labels), stretches in alike.items():
        contents = _node_contents(children, json.loads(topology)) if topology else _leaves(children)
        ranks = ranges.merge(stretches)
        yield ranks, Part("node", tuple(resources.runs(ranks)), Traits(properties=labels), tuple(contents))


def _leaves(children: Children) -> list[Part]:
    return [Part(kind, numbered(kind, ids.ranges)) for kind, ids in children]


def _node_contents(children: Children, topology: Json) -> list[Part]:
    """A topology describes a whole node, of which a job may hold a part. What it does not place hangs from the node."""
    held = {kind: ids.ranges for kind, ids in children}
    return [*_domain_contents(topology, held, Counter()), *_leaves(child.subtract(children, children_in(topology)))]


def _domain_contents(domain: Json, held: dict[str, Ranges], numbers: Counter[str]) -> Iterator[Part]:
    for kind, smaller in levels(domain):
        for one in smaller:
            name = f"{kind}{numbers[kind]}"
            numbers[kind] += 1
            contents = list(_domain_contents(one, held, numbers))
            whole = children_in(one)
            if not whole or any(ranges.intersection(ids.ranges, held.get(leaf, ())) for leaf, ids in whole):
                yield named(kind, name, contents=contents)
    for kind in ("core", "gpu"):
        if ids := ranges.intersection(ranges.parse(domain.get(f"{kind}s", "")), held.get(kind, ())):
            yield Part(kind, numbered(kind, ids))
    if "memory" in domain:
        yield named("memory", "memory", Traits(domain["memory"], "GiB"))
    for device in domain.get("storage", ()):
        yield named("storage", device["path"], Traits(device["capacity"], device.get("unit", "GiB")))
