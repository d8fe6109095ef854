"""A node's cores and GPUs from hwloc's XML, numbered as Flux numbers them."""

from __future__ import annotations

from collections.abc import Iterator
from xml.etree import ElementTree

from .._document.building import build
from .._document.document import Document
from .._findings.errors import Error
from .._findings.messages import quote
from .._ids.hostlist import HostlistLike
from .._ids.idset import IdSetLike

_GPU_BACK_ENDS = frozenset({"CUDA", "NVML", "OpenCL", "RSMI"})


def from_hwloc(xml: str | bytes, hosts: HostlistLike, *, ranks: IdSetLike | None = None) -> Document:
    """An R in which each host is the machine that `xml`, the output of `lstopo --of xml`, describes."""
    try:
        topology = ElementTree.fromstring(xml)
    except (ElementTree.ParseError, LookupError, ValueError) as error:
        raise Error(f"this is not XML: {error}") from None
    machine = topology.find("object")
    if topology.tag != "topology" or machine is None:
        raise Error("this XML is not a topology of hwloc; `lstopo --of xml` writes one")
    allowed = _bitmap(machine.get("allowed_cpuset"))
    cores = [
        core for core in machine.iter("object") if core.get("type") == "Core" and _bitmap(core.get("cpuset")) & allowed
    ]
    if not cores:
        raise Error("the topology has no cores")
    return build(hosts, range(len(cores)), range(_count_gpus(machine)), ranks=ranks)


def _bitmap(text: str | None) -> int:
    """hwloc writes words of 32 bits, highest first. It leaves out a zero word, and `0xf...f` is all the rest."""
    if text is None:
        return -1
    bits = 0
    for word in text.split(","):
        try:
            bits = -1 if word == "0xf...f" else bits << 32 | int(word or "0", 16)
        except ValueError:
            raise Error(f"{quote(text)} is not a cpuset of hwloc") from None
    return bits


def _count_gpus(machine: ElementTree.Element) -> int:
    """Several back ends may report one PCI device, so only the first counts.

    It may report several GPUs there, which are partitions of the device.
    """
    first_back_end: dict[ElementTree.Element, str] = {}
    return sum(first_back_end.setdefault(device, back_end) == back_end for device, back_end in _gpu_reports(machine))


def _gpu_reports(machine: ElementTree.Element) -> Iterator[tuple[ElementTree.Element, str]]:
    for parent in machine.iter("object"):
        for report in parent.iterfind("object[@type='OSDev']"):
            for info in report.iterfind("info[@name='Backend']"):
                if (back_end := info.get("value", "")) in _GPU_BACK_ENDS:
                    yield parent if parent.get("type") == "PCIDev" else report, back_end
