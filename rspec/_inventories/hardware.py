"""The hardware of a site's nodes, from hwloc's XML, in the forms that Fluxion and TreePool need."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import groupby
from typing import Optional, Union

from .._config.hwloc import Xml, read_hwloc
from .._findings.errors import Error
from .._findings.limits import check_listable
from .._findings.messages import describe
from .._graph.dialect import CHILD_TYPES
from .._ids import ranges, spans
from .._ids.abridging import abridged
from .._ids.ranges import Ranges
from .._ids.spans import Spans
from .._resources import children as child
from .._resources.children import Children
from .._resources.resources import Resources
from .._resources.topology import Topology, flat
from .._writers.topo import cores_and_gpus
from .groups import ranks_of

# The output of lstopo for all hosts, or by hostlist, with None for the rest.
XmlByHost = Union[Xml, Mapping[Optional[str], Xml]]


class Hardware:
    """One kind of node. It is hashed by identity."""

    def __init__(self, topology: Topology, memory_step: int | None = None) -> None:
        self.topology = topology if memory_step is None else with_memory_divided(topology, memory_step)
        self._has_one_socket = [part.type for part in self.topology.parts] == ["socket"]

    def for_treepool(self) -> Topology:
        """flux-core leaves out a lone socket."""
        return Topology(parts=self.topology.parts[0].parts) if self._has_one_socket else self.topology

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
            return replace(part, type=kind, ids=((number, number + 1),), parts=contents(part) if part.parts else ())

        def contents(domain: Topology) -> tuple[Topology, ...]:
            return tuple(numbered(part) for part in _graph_parts(domain) if part.type not in listed)

        # A lone socket stays, so that a job can ask for a socket on any node.
        return Topology(parts=(numbered(self.topology.parts[0]),) if self._has_one_socket else contents(self.topology))


def with_memory_divided(domain: Topology, step: int) -> Topology:
    """Each memory in parts of `step` GiB, and a smaller one for the rest, since a job gets a vertex whole."""
    parts = []
    for part in domain.parts:
        if part.type == "memory":
            count, rest = divmod(int(part.size), step)
            check_listable(count, "memory vertices")
            parts += [replace(part, size=step)] * count
            if rest:
                parts.append(replace(part, size=rest))
        else:
            parts.append(with_memory_divided(part, step))
    return replace(domain, parts=tuple(parts))


def check_memory_step(memory_step: int | None, *, has_memory: bool, is_for_graph: bool) -> None:
    if memory_step is None:
        return
    if type(memory_step) is not int or memory_step < 1:
        raise Error(f"the memory step is {describe(memory_step)}, and must be a whole number of GiB, at least 1")
    if not has_memory:
        raise Error("a memory step needs hwloc's XML, which says how much memory a node has")
    if not is_for_graph:
        raise Error("a memory step is for Fluxion's graph; TreePool's data has no vertices to divide")


def hardware_of(
    xml: XmlByHost | None,
    resources: Resources,
    default_for: Ranges,
    memory_step: int | None = None,
    memory: Spans[int] = (),
) -> Spans[Hardware]:
    """The hardware of each rank that is given some. XML that names no hosts is for the rest of `default_for`.

    `memory` has the GiB of nodes of which nothing else is known. Any XML for them takes its place.
    """
    texts: Mapping[str | None, Xml] = {}
    if xml is not None:
        texts = xml if isinstance(xml, Mapping) else {None: xml}
    found: list[tuple[int, int, Hardware]] = []
    for hosts in sorted(texts, key=lambda hosts: hosts is None):
        if not isinstance(texts[hosts], (str, bytes)):
            raise TypeError(f"xml is the text that lstopo wrote, not {type(texts[hosts]).__name__}")
        taken = ranges.merge(span[:2] for span in found)
        ranks = ranges.difference(default_for, taken) if hosts is None else ranks_of(hosts, resources, "an XML file")
        if twice := ranges.intersection(ranks, taken):
            raise Error(f"{abridged(resources.hostlist(twice))} cannot have more than one XML file")
        hardware = Hardware(read_hwloc(texts[hosts]), memory_step)
        _check_fit(hardware, resources.select(ranks))
        found += [(start, stop, hardware) for start, stop in ranks]
    rest = ranges.difference(default_for, ranges.merge(span[:2] for span in found))
    for size, own in spans.grouped(spans.clip(memory, rest)).items():
        hardware = Hardware(Topology(parts=(Topology("memory", size=size, unit="GiB"),)), memory_step)
        found += [(start, stop, hardware) for start, stop in own]
    memories = {kind: sum(part.type == "memory" for part in kind.topology.walk()) for kind in spans.grouped(found)}
    check_listable(sum(memories[kind] * (stop - start) for start, stop, kind in found), "memory vertices")
    return sorted(found, key=lambda span: span[0])


def _check_fit(hardware: Hardware, resources: Resources) -> None:
    described = hardware.topology.children
    for children, ranks in spans.grouped(resources.children).items():
        if lacking := child.subtract(cores_and_gpus(children), described):
            hosts = abridged(resources.hostlist(tuple(ranks)))
            raise Error(
                f"the XML for {hosts} lacks {abridged(child.short_text(lacking))}, "
                f"as it has only {child.short_text(described)}; give each kind of node its own XML"
            )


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
