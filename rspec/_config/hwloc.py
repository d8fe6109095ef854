"""A node as hwloc's XML describes it, in versions 1 to 3.

Its cores and domains are those that flux-core derives for TreePool (rhwloc_treepool.c). A GPU's id is its place in
PCI bus order, which is the device that a job with that id gets from CUDA.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Optional, Union
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from .._document.building import build
from .._document.document import Document
from .._findings.errors import Error
from .._findings.messages import quote
from .._ids import ranges
from .._ids.hostlist import HostlistLike
from .._ids.idset import IdSetLike
from .._resources.topology import Topology

Xml = Union[str, bytes]

_GPU_BACK_ENDS = frozenset({"CUDA", "NVML", "OpenCL", "RSMI"})
_DEVICES = frozenset({"Bridge", "PCIDev", "OSDev"})
_MEMORIES = frozenset({"NUMANode", "MemCache"})
# Before hwloc had a type for dies, it marked a group with this kind.
_DIE_GROUP = "104"
# The types that divide a machine, with the types of their domains. Caches do not divide it.
_LEVELS = {"Package": "socket", "Die": "Die", "Group": "Group"}
_BUS_ID = re.compile(r"([0-9a-f]+):([0-9a-f]+):([0-9a-f]+)\.([0-9a-f]+)", re.IGNORECASE).fullmatch
_GIB = 2**30


@dataclass(eq=False)
class _Object:
    """An object of hwloc's that has CPUs: the machine, a package, a cache, a core."""

    type: str
    cpus: int
    children: list[_Object] = field(default_factory=list)
    # The bytes of each NUMA node that is attached here.
    memories: list[int] = field(default_factory=list)
    devices: list[Element] = field(default_factory=list)

    def walk(self) -> Iterator[_Object]:
        """In hwloc's logical order, which puts what is attached to an object after all that is inside it."""
        for child in self.children:
            yield from child.walk()
        yield self


class _Gpu(NamedTuple):
    # The PCI domain, bus, device and function, or nothing for a GPU that is on no PCI bus.
    bus_id: tuple[int, ...]
    # The CPUs that it is near.
    cpus: int


def from_hwloc(xml: Xml, hosts: HostlistLike, *, ranks: Optional[IdSetLike] = None) -> Document:
    """An R in which each host is the machine that `xml`, the output of `lstopo --of xml`, describes.

    Only cores and GPUs are taken; `add_topology` adds sockets and memory. `ranks` gives the hosts' ranks, which
    otherwise run from 0. Raises `Error` if the text is not hwloc's XML, of version 1 to 3, or has no cores.

    >>> cores = '<object type="Core" cpuset="0x3"/><object type="Core" cpuset="0xc"/>'
    >>> from_hwloc(f'<topology><object type="Machine">{cores}</object></topology>', "oak[1-4]").ncores
    8
    """
    held = dict(read_hwloc(xml).children)
    return build(hosts, held["core"].text, held["gpu"].text if "gpu" in held else "", ranks=ranks)


def read_hwloc(xml: Xml) -> Topology:
    """The machine's sockets, NUMA domains and memory. A level with one domain is left out, but for a lone socket."""
    try:
        topology = ElementTree.fromstring(xml)
    except (ElementTree.ParseError, LookupError, ValueError) as error:
        raise Error(f"this is not XML: {error}") from None
    top = topology.find("object")
    if topology.tag != "topology" or top is None:
        raise Error("this XML is not a topology of hwloc; `lstopo --of xml` writes one")
    version = topology.get("version", "1")
    major = version.partition(".")[0]
    if major not in ("1", "2", "3"):
        raise Error(
            f"this is version {quote(version)} of hwloc's XML, and rspec reads 1 to 3; "
            "`lstopo --of xml --export-xml-flags v2` writes an older one"
        )
    try:
        return _Domains(_Reader(top, int(major)).root(), int(major)).node()
    except RecursionError:
        raise Error("this XML is nested too deeply to be a topology of hwloc") from None


class _Reader:
    """Keeps what the process that wrote the XML was allowed to use, as hwloc does."""

    def __init__(self, top: Element, version: int) -> None:
        self._top = top
        self._version = version
        self._allowed_cpus = _bitmap(top, "allowed_cpuset") & _bitmap(top, "online_cpuset")
        self._allowed_memories = _bitmap(top, "allowed_nodeset")

    def root(self) -> _Object:
        root = self._object(self._top)
        if self._version == 1 and not any(inner.memories for inner in root.walk()):
            # Version 1 has no NUMA node on a machine that has only one.
            root.memories.append(_bytes(self._top))
        return root

    def _object(self, element: Element) -> _Object:
        made = _Object(_type(element), _bitmap(element, "cpuset") & self._allowed_cpus)
        self._fill(made, element)
        if all(child.type == "Group" and len(child.children) == 1 for child in made.children):
            made.children = [_merged(group) for group in made.children]
        return made

    def _fill(self, parent: _Object, element: Element) -> None:
        if element.get("type") == "NUMANode" and _bitmap(element, "nodeset") & self._allowed_memories:
            parent.memories.append(_bytes(element))
        for inner in element.iterfind("object"):
            kind = inner.get("type")
            if kind in _DEVICES:
                parent.devices.append(inner)
            elif kind in _MEMORIES and not self._is_group(inner, element):
                self._fill(parent, inner)
            elif kind != "Misc" or "cpuset" in inner.attrib:
                parent.children.append(self._object(inner))

    def _is_group(self, memory: Element, parent: Element) -> bool:
        """In version 1 a NUMA node contains its cores, so it is a group unless it has all of its parent's."""
        cpus = _bitmap(memory, "complete_cpuset")
        is_beside_main_memory = not cpus and _subtype(memory) == "MCDRAM"
        return self._version == 1 and cpus != _bitmap(parent, "complete_cpuset") and not is_beside_main_memory


class _Domains:
    """Divides a machine into domains, and gives each the cores, GPUs and memory that are within its CPUs."""

    def __init__(self, machine: _Object, version: int) -> None:
        self._machine = machine
        self._objects = objects = list(machine.walk())
        # The CPUs of each core, and the CPUs that each GPU is near, both by id.
        self._cores = [core.cpus for core in objects if core.type == "Core" and core.cpus]
        gpus = [gpu for near in objects for device in near.devices for gpu in _gpus(device, near.cpus, version)]
        # Flux's shell passes ids to CUDA with CUDA_DEVICE_ORDER=PCI_BUS_ID.
        self._gpus = [gpu.cpus for gpu in sorted(gpus, key=lambda gpu: (not gpu.bus_id, gpu.bus_id))]
        self._memories = [(near.cpus, size) for near in objects for size in near.memories if near.cpus]
        self._unplaced_gpus = set(range(len(gpus)))
        self._has_placed_memory = False

    def node(self) -> Topology:
        """What is in no smaller domain belongs to the node itself."""
        if not self._cores:
            raise Error("the topology has no cores")
        parts = self._parts(self._machine)
        if not self._has_placed_memory:
            parts += self._memory(sum(sum(near.memories) for near in self._objects))
        parts += self._take_gpus(sorted(self._unplaced_gpus))
        if sum(package.type == "Package" and package.cpus != 0 for package in self._objects) == 1:
            parts = [Topology("socket", parts=tuple(parts))]
        return Topology(parts=tuple(parts))

    def _parts(self, outer: _Object) -> list[Topology]:
        if divisions := _divisions(outer):
            level = self._level(divisions[0])
            domains = [self._parts(division) for division in divisions]
        else:
            level = "numa"
            domains = [self._smallest(cpus, size) for cpus, size in self._memories_in(outer) or [(outer.cpus, 0)]]
        if len(domains) == 1:
            return domains[0]
        shared = [gpu for gpu in _within(self._gpus, outer.cpus) if gpu in self._unplaced_gpus]
        return [*(Topology(level, parts=tuple(parts)) for parts in domains), *self._take_gpus(shared)]

    def _level(self, division: _Object) -> str:
        """A group is named for what it stands for: the one socket inside it, or its memory."""
        while division.type == "Group":
            inner = _divisions(division)
            if len(inner) != 1:
                return "numa" if self._memories_in(division) else "Group"
            division = inner[0]
        return _LEVELS[division.type]

    def _memories_in(self, outer: _Object) -> list[tuple[int, int]]:
        return [(cpus, size) for cpus, size in self._memories if not cpus & ~outer.cpus]

    def _smallest(self, cpus: int, memory_bytes: int) -> list[Topology]:
        cores = Topology("core", ranges.from_ids(_within(self._cores, cpus)))
        return [cores, *self._take_gpus(_within(self._gpus, cpus)), *self._memory(memory_bytes)]

    def _memory(self, size: int) -> list[Topology]:
        """Whole GiB, rounded down so that no job is promised more than there is."""
        if size < _GIB:
            return []
        self._has_placed_memory = True
        return [Topology("memory", size=size // _GIB, unit="GiB")]

    def _take_gpus(self, ids: list[int]) -> list[Topology]:
        self._unplaced_gpus.difference_update(ids)
        return [Topology("gpu", ranges.from_ids(ids))] if ids else []


def _divisions(outer: _Object) -> list[_Object]:
    """The packages, dies or groups that are next below an object."""
    children = [child for child in outer.children if child.cpus]
    if divisions := [child for child in children if child.type in _LEVELS]:
        return divisions
    return [division for child in children if child.type != "Core" for division in _divisions(child)]


def _within(cpusets: list[int], cpus: int) -> list[int]:
    """The positions of those cpusets that have no other CPUs."""
    return [position for position, cpuset in enumerate(cpusets) if not cpuset & ~cpus]


def _merged(group: _Object) -> _Object:
    """hwloc drops a level of groups that divides nothing."""
    (only,) = group.children
    return replace(only, memories=only.memories + group.memories, devices=only.devices + group.devices)


def _info(element: Element, name: str) -> str | None:
    return next((info.get("value") for info in element.iterfind("info") if info.get("name") == name), None)


def _subtype(element: Element) -> str | None:
    return element.get("subtype") or _info(element, "Type")


def _type(element: Element) -> str:
    kind = element.get("type", "")
    if kind == "Group" and (_subtype(element) == "Die" or element.get("kind") == _DIE_GROUP):
        return "Die"
    return {"Socket": "Package", "NUMANode": "Group", "Misc": "Group", "Machine": "Group"}.get(kind, kind)


def _bitmap(element: Element, name: str) -> int:
    """hwloc writes words of 32 bits, highest first. It leaves out a zero word, and `0xf...f` is all the rest."""
    text = element.get(name)
    if text is None:
        return -1
    bits = 0
    for word in text.split(","):
        try:
            bits = -1 if word == "0xf...f" else bits << 32 | int(word or "0", 16)
        except ValueError:
            raise Error(f"{quote(text)} is not a cpuset of hwloc") from None
    return bits


def _bytes(element: Element) -> int:
    text = element.get("local_memory", "0")
    if not (text.isascii() and text.isdigit() and len(text) <= 20):
        raise Error(f"local_memory is {quote(text)}, which is not a number of bytes")
    return int(text)


def _gpus(device: Element, cpus: int, version: int) -> list[_Gpu]:
    """Several back ends may report one PCI device, so only the first counts.

    It may report several GPUs there, which are partitions of the device.
    """
    if device.get("type") == "Bridge":
        return [gpu for inner in device.iterfind("object") for gpu in _gpus(inner, cpus, version)]
    reports = (_back_end(inner, version) for inner in device.iter("object") if inner.get("type") == "OSDev")
    back_ends = [back_end for back_end in reports if back_end in _GPU_BACK_ENDS]
    return [_Gpu(_bus_id(device), cpus) for back_end in back_ends if back_end == back_ends[0]]


def _bus_id(device: Element) -> tuple[int, ...]:
    text = device.get("pci_busid")
    if text is None:
        return ()
    if not (match := _BUS_ID(text)):
        raise Error(f"pci_busid is {quote(text)}, which is not a PCI address such as 0000:3b:00.0")
    return tuple(int(number, 16) for number in match.groups())


def _back_end(report: Element, version: int) -> str | None:
    # Version 3 names back ends once for the whole topology, and a device's subtype says which is its own.
    return _info(report, "Backend") or (report.get("subtype") if version >= 3 else None)
