"""A node as hwloc's XML describes it, in versions 1 to 3, with cores and GPUs numbered as Flux numbers them."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Optional, Union
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from .._document.building import build
from .._document.document import Document
from .._findings.errors import Error
from .._findings.messages import quote
from .._ids.hostlist import HostlistLike
from .._ids.idset import IdSetLike

Xml = Union[str, bytes]

_GPU_BACK_ENDS = frozenset({"CUDA", "NVML", "OpenCL", "RSMI"})
_DEVICES = frozenset({"Bridge", "PCIDev", "OSDev"})
_MEMORIES = frozenset({"NUMANode", "MemCache"})
# Before hwloc had a type for dies, it marked a group with this kind.
_DIE_GROUP = "104"


@dataclass(eq=False)
class Part:
    """An object that has CPUs: the machine, a package, a cache, a core."""

    type: str
    cpus: int
    parts: list[Part] = field(default_factory=list)
    # The bytes of each NUMA node that is attached here.
    memories: list[int] = field(default_factory=list)
    devices: list[Element] = field(default_factory=list)

    def walk(self) -> Iterator[Part]:
        """In hwloc's logical order, which puts what is attached to a part after all that is inside it."""
        for part in self.parts:
            yield from part.walk()
        yield self


@dataclass
class Machine:
    root: Part
    # The CPUs of each core, and the CPUs that each GPU is near, both by id.
    cores: list[int]
    gpus: list[int]


def from_hwloc(xml: Xml, hosts: HostlistLike, *, ranks: Optional[IdSetLike] = None) -> Document:
    """An R in which each host is the machine that `xml`, the output of `lstopo --of xml`, describes.

    >>> cores = '<object type="Core" cpuset="0x3"/><object type="Core" cpuset="0xc"/>'
    >>> from_hwloc(f'<topology><object type="Machine">{cores}</object></topology>', "oak[1-4]").ncores
    8
    """
    machine = read_machine(xml)
    return build(hosts, range(len(machine.cores)), range(len(machine.gpus)), ranks=ranks)


def read_machine(xml: Xml) -> Machine:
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
        root = _Reader(top, int(major)).root()
        parts = list(root.walk())
        counts = [sum(_count_gpus(device, int(major)) for device in part.devices) for part in parts]
    except RecursionError:
        raise Error("this XML is nested too deeply to be a topology of hwloc") from None
    cores = [part.cpus for part in parts if part.type == "Core" and part.cpus]
    if not cores:
        raise Error("the topology has no cores")
    return Machine(root, cores, [part.cpus for part, count in zip(parts, counts) for _ in range(count)])


class _Reader:
    """Keeps what the process that wrote the XML was allowed to use, as hwloc does."""

    def __init__(self, top: Element, version: int) -> None:
        self._top = top
        self._version = version
        self._allowed_cpus = _bitmap(top, "allowed_cpuset") & _bitmap(top, "online_cpuset")
        self._allowed_memories = _bitmap(top, "allowed_nodeset")

    def root(self) -> Part:
        root = self._part(self._top)
        if self._version == 1 and not any(part.memories for part in root.walk()):
            # Version 1 has no NUMA node on a machine that has only one.
            root.memories.append(_bytes(self._top))
        return root

    def _part(self, element: Element) -> Part:
        part = Part(_type(element), _bitmap(element, "cpuset") & self._allowed_cpus)
        self._fill(part, element)
        if all(inner.type == "Group" and len(inner.parts) == 1 for inner in part.parts):
            part.parts = [_merged(group) for group in part.parts]
        return part

    def _fill(self, part: Part, element: Element) -> None:
        if element.get("type") == "NUMANode" and _bitmap(element, "nodeset") & self._allowed_memories:
            part.memories.append(_bytes(element))
        for inner in element.iterfind("object"):
            kind = inner.get("type")
            if kind in _DEVICES:
                part.devices.append(inner)
            elif kind in _MEMORIES and not self._is_a_place(inner, element):
                self._fill(part, inner)
            elif kind != "Misc" or "cpuset" in inner.attrib:
                part.parts.append(self._part(inner))

    def _is_a_place(self, memory: Element, parent: Element) -> bool:
        """In version 1 a NUMA node contains its cores, so it is a group unless it has all of its parent's."""
        cpus = _bitmap(memory, "complete_cpuset")
        is_beside_main_memory = not cpus and _subtype(memory) == "MCDRAM"
        return self._version == 1 and cpus != _bitmap(parent, "complete_cpuset") and not is_beside_main_memory


def _merged(group: Part) -> Part:
    """hwloc drops a level of groups that divides nothing."""
    (only,) = group.parts
    return Part(only.type, only.cpus, only.parts, only.memories + group.memories, only.devices + group.devices)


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


def _count_gpus(device: Element, version: int) -> int:
    """Several back ends may report one PCI device, so only the first counts.

    It may report several GPUs there, which are partitions of the device.
    """
    if device.get("type") == "Bridge":
        return sum(_count_gpus(inner, version) for inner in device.iterfind("object"))
    reports = (_back_end(inner, version) for inner in device.iter("object") if inner.get("type") == "OSDev")
    back_ends = [back_end for back_end in reports if back_end in _GPU_BACK_ENDS]
    return back_ends.count(back_ends[0]) if back_ends else 0


def _back_end(report: Element, version: int) -> str | None:
    # Version 3 names back ends once for the whole topology, and a device's subtype says which is its own.
    return _info(report, "Backend") or (report.get("subtype") if version >= 3 else None)
