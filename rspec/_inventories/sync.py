"""Bringing a site's `scheduling` into line with its resources."""

from __future__ import annotations

from typing import Optional, Union

from .._config.config import PathMap
from .._document.document import Document, document_of, parts_of, writer_of
from .._document.normal import assembled
from .._document.parts import Parts
from .._document.scheduling import Scheduling, scheduling_of
from .._findings.errors import Error
from .._findings.messages import quote
from .._json.values import Json
from .._resources.resources import Resources
from .._writers.fluxion import Fluxion
from .._writers.table import writer_for
from .._writers.treepool import TreePool
from .changes import Journal, Synced
from .fluxion import synced_graph
from .groups import Groups
from .inventory import InventoryLike, XmlByHost, read_inventory
from .numbering import without_gaps
from .treepool import synced_treepool


def sync(
    source: Union[Document, Scheduling],
    inventory: Optional[InventoryLike] = None,
    *,
    groups: Optional[Groups] = None,
    xml: Optional[XmlByHost] = None,
    path_map: Optional[PathMap] = None,
) -> Synced:
    """Give a graph or TreePool's data just the hosts, ranks, cores, GPUs and properties of an inventory.

    `inventory` is an R or a configuration; without it, the source's own R_lite is followed. Every vertex that stays
    is as it was, but for its rank and properties. A new node is made like its nearest neighbour and put beside it,
    unless `groups` and `xml`, which are those of `add_topology`, say otherwise.

    >>> old = rspec.add_topology(rspec.build("oak[1-4]", "0-3"), groups={"rack": 2})
    >>> for change in sync(old, rspec.build("oak[1-5]", "1-3"), groups={"rack": 2}).changes:
    ...     print(change)
    add oak5 to /cluster0/rack2, like oak4
    take core0 from oak[1-4]
    """
    writer = writer_of(source)
    if isinstance(source, Scheduling) and inventory is None:
        raise Error("a scheduling value alone has no R_lite to follow; give an inventory")
    document, excluded, uses_shorthand = read_inventory(source if inventory is None else inventory, path_map)
    resources, journal = parts_of(document).resources, Journal()
    if isinstance(writer, Fluxion) and writer.graph and not writer.is_shorthand:
        graph = synced_graph(writer.graph, resources, excluded, groups or {}, xml, journal)
        if uses_shorthand and (closed := without_gaps(graph)) is not graph:
            graph = closed
            journal.note("gaps-closed")
        data = {**writer.normalized(), "graph": graph}
    elif isinstance(writer, TreePool):
        former = parts_of(source).resources if isinstance(source, Document) and inventory is not None else None
        data = synced_treepool(writer.data, former, resources, excluded, groups or {}, xml, journal)
    else:
        raise Error(_why_not(writer.data if writer else {}))
    changes = journal.changes()
    return Synced(_in_form_of(source, data if changes else writer.data, resources), changes)


def _why_not(data: Json) -> str:
    if "writer" not in data or data["writer"] in ("fluxion", "fluxion:jgf"):
        return "there is no graph to bring into line; add_topology makes one"
    return f"only a whole graph or TreePool's data can be brought into line, and this is of {quote(data['writer'])}"


def _in_form_of(source: Document | Scheduling, data: Json, resources: Resources) -> Document | Scheduling:
    if isinstance(source, Scheduling):
        return scheduling_of(writer_for(data))
    parts = parts_of(source)
    old = parts.resources
    if old.holds_same(resources) and (old.hostlist(), old.properties) == (resources.hostlist(), resources.properties):
        return document_of(Parts({**parts.data, "scheduling": data}, old, parts.scheduling))
    return document_of(assembled(parts, resources, data))
