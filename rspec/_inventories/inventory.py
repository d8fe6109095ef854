"""What a site has, as the caller gives it: its resources, and the hardware of its nodes."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import Any, NamedTuple, Optional, Union

from .._config.config import Configuration, PathMap
from .._config.hwloc import Xml
from .._document.document import Document, parts_of
from .._document.io import from_scheduling
from .._document.scheduling import Scheduling
from .._findings.errors import Error
from .._ids import ranges, spans
from .._ids.abridging import abridged
from .._ids.hostlist import Hostlist
from .._ids.ranges import Ranges
from .._ids.spans import Spans
from .._os.files import FilePath
from .._resources import children as child
from .._resources.resources import Resources
from .._resources.selection import ranks_named
from .._resources.terms import ranks_text
from .hardware import Hardware as Hardware

# An R, a graph that stands for one, or Flux's configuration.
InventoryLike = Union[Document, Scheduling, FilePath, Mapping[str, Any]]
# For all hosts, or by hostlist, with None for the rest.
XmlByHost = Union[Xml, Mapping[Optional[str], Xml]]


class Inventory(NamedTuple):
    document: Document
    excluded: Ranges = ()
    # Whether Fluxion writes jobs' graphs in shorthand, as far as is known.
    uses_shorthand: bool = False


def read_inventory(inventory: InventoryLike, path_map: PathMap | None) -> Inventory:
    """The file that `resource.scheduling` names is not read: it may be stale, or not there yet."""
    if isinstance(inventory, Document):
        return Inventory(inventory)
    if isinstance(inventory, Scheduling):
        return Inventory(from_scheduling(inventory))
    if not isinstance(inventory, (str, os.PathLike, Mapping)):
        raise TypeError(f"inventory is an rspec.Document or a configuration, not {type(inventory).__name__}")
    configuration = Configuration(inventory, path_map)
    document = configuration.resources()
    excluded = configuration.excluded(parts_of(document).resources)
    return Inventory(document, excluded, configuration.scheduler.match_format == "rv1_shorthand")


def ranks_of(hosts: str | Hostlist, resources: Resources, whose: str) -> Ranges:
    """Hosts or ranks, all of which the resources must have."""
    try:
        ranks = ranks_named(resources, hosts)
    except Error as error:
        raise Error(f"the hosts of {whose}: {error}") from None
    if unknown := ranges.difference(ranks, resources.ranks):
        raise Error(f"the hosts of {whose}: the inventory does not have {ranks_text(unknown)}")
    if not ranks:
        raise Error(f"{whose} is given no hosts")
    return ranks


def hardware_of(xml: XmlByHost | None, resources: Resources, default_for: Ranges) -> Spans[Hardware]:
    """The hardware of each rank that is given some. XML that names no hosts is for the rest of `default_for`."""
    if xml is None:
        return []
    texts: Mapping[str | None, Xml] = xml if isinstance(xml, Mapping) else {None: xml}
    found: list[tuple[int, int, Hardware]] = []
    for hosts in sorted(texts, key=lambda hosts: hosts is None):
        if not isinstance(texts[hosts], (str, bytes)):
            raise TypeError(f"xml is the text that lstopo wrote, not {type(texts[hosts]).__name__}")
        taken = ranges.merge(span[:2] for span in found)
        ranks = ranges.difference(default_for, taken) if hosts is None else ranks_of(hosts, resources, "an XML file")
        if twice := ranges.intersection(ranks, taken):
            raise Error(f"{abridged(resources.hostlist(twice))} cannot have more than one XML file")
        hardware = Hardware(texts[hosts])
        _check_fit(hardware, resources.select(ranks))
        found += [(start, stop, hardware) for start, stop in ranks]
    return sorted(found, key=lambda span: span[0])


def _check_fit(hardware: Hardware, resources: Resources) -> None:
    described = hardware.topology.children
    for children, ranks in spans.grouped(resources.children).items():
        if lacking := tuple(item for item in child.subtract(children, described) if item[0] in ("core", "gpu")):
            hosts = abridged(resources.hostlist(tuple(ranks)))
            raise Error(
                f"the XML for {hosts} lacks {abridged(child.short_text(lacking))}, "
                f"as it has only {child.short_text(described)}; give each kind of node its own XML"
            )
