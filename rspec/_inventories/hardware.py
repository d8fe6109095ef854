"""The hardware of a site's nodes, from hwloc's XML, in the forms that Fluxion and TreePool need."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby

from .._config.hwloc import Xml, read_hwloc
from .._graph.dialect import CHILD_TYPES
from .._resources.children import Children
from .._resources.topology import Topology, flat


class Hardware:
    """One kind of node. It is hashed by identity."""

    def __init__(self, xml: Xml) -> None:
        self.topology = read_hwloc(xml)

    def for_treepool(self) -> Topology:
        """flux-core leaves out a lone socket."""
        first, *others = self.topology.parts
        return Topology(parts=first.parts) if first.type == "socket" and not others else self.topology

    def for_graph(self, children: Children) -> Topology:
        """Each type is numbered through the node. If `children` has memory, that takes the place of the machine's."""
        listed = dict(children).keys() - set(CHILD_TYPES)
        numbers: Counter[str] = Counter()

        def numbered(part: Topology) -> Topology:
            if part.type in CHILD_TYPES:
                return part
            kind = part.type.lower()
            number = numbers[kind]
            numbers[kind] += 1
            return replace(part, type=kind, ids=((number, number + 1),), parts=contents(part))

        def contents(domain: Topology) -> tuple[Topology, ...]:
            return tuple(numbered(part) for part in _graph_parts(domain) if part.type not in listed)

        inside = self.for_treepool()
        # A lone socket stays, so that a job can ask for a socket on any node.
        if inside is not self.topology:
            return Topology(parts=(numbered(self.topology.parts[0]),))
        return Topology(parts=contents(inside))


def _graph_parts(domain: Topology) -> list[Topology]:
    """Fluxion fills a slot from the children of one vertex, so a domain that has GPUs of its own is not divided."""
    smaller = [part for part in domain.parts if part.parts]
    if any(part.type == "gpu" for part in domain.parts) or len(set(map(_cores, smaller))) < 2:
        return [*flat(domain.children).parts, *(part for part in domain.walk() if part.type == "memory")]
    return [*(part for part in domain.parts if part.type == "memory"), *_joined_by_cores(smaller)]


def _joined_by_cores(domains: list[Topology]) -> Iterator[Topology]:
    """A core has one parent, even if it is near several memories, so neighbours with the same cores are joined."""
    for _, group in groupby(domains, key=_cores):
        first, *others = group
        yield Topology(first.type, parts=(first, *others)) if others else first


def _cores(domain: Topology) -> Children:
    return domain.ids_of(["core"])
