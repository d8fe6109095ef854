"""Updating a site's `scheduling` to match its resources."""

from __future__ import annotations

from typing import Optional, Union

from .._config.model import PathMap
from .._config.site import ConfigLike, site_of
from .._document.document import Document, document_of, parsed_r, writer_of
from .._document.editing import assembled
from .._document.parsed import ParsedR
from .._document.scheduling import Scheduling, scheduling_of
from .._findings.errors import Error
from .._findings.messages import quote
from .._graph.numbering import first_misnumbered, without_gaps
from .._json.values import Json
from .._resources.resources import Resources
from .._writers.table import writer_for
from .changes import ChangeLog, Synced
from .fluxion import synced_graph
from .groups import Groups
from .hardware import XmlByHost, check_memory_step
from .treepool import synced_treepool


def sync(
    source: Union[Document, Scheduling],
    inventory: Optional[ConfigLike] = None,
    *,
    groups: Optional[Groups] = None,
    xml: Optional[XmlByHost] = None,
    memory_step: Optional[int] = None,
    path_map: Optional[PathMap] = None,
) -> Synced:
    """Give a graph or TreePool's data exactly the hosts, ranks, cores, GPUs and properties of an inventory.

    `inventory` is an R, a configuration or a `Site`. Without it, the source's own R_lite is followed. `path_map` is as
    for `load_site`.

    It fixes the differences that `validate` reports, and changes nothing else. In a graph, a vertex that stays keeps
    its path and its id. An excluded host is left as it is unless its rank is wrong, and so is a storage node that has
    no rank. A new node is made like its nearest neighbour and put beside it, unless `groups` and `xml` say otherwise.
    Those and `memory_step` are as for `add_topology`.

    Raises `Error` if the source has neither a whole graph nor TreePool's data, or if it is a `Scheduling` and there is
    no `inventory`.

    >>> old = rspec.add_topology(rspec.build("oak[1-4]", "0-3"), groups={"rack": 2})
    >>> for change in sync(old, rspec.build("oak[1-5]", "1-3"), groups={"rack": 2}).changes:
    ...     print(change)
    add oak5 to /cluster0/rack2, like oak4
    take core0 from oak[1-4]
    """
    writer = writer_of(source)
    if isinstance(source, Scheduling) and inventory is None:
        raise Error("a scheduling value alone has no R_lite to follow; give an inventory")
    site = site_of(source if inventory is None else inventory, path_map=path_map)
    resources, log = parsed_r(site.base_inventory).resources, ChangeLog()
    if writer is None or (writer.can_hold_graph and not writer.graph):
        raise Error("there is no graph to update; add_topology makes one")
    check_memory_step(memory_step, has_memory=xml is not None, is_for_graph=writer.can_hold_graph)
    if writer.inventory_graph:
        graph = synced_graph(writer.inventory_graph, resources, site.excluded, groups or {}, xml, log, memory_step)
        if site.scheduler.match_format == "rv1_shorthand" and first_misnumbered(graph):
            graph = without_gaps(graph)
            log.note("gaps-closed")
        data = writer.with_graph(graph)
    elif writer.can_hold_topologies:
        former = parsed_r(source).resources if isinstance(source, Document) and inventory is not None else None
        data = synced_treepool(writer.data, former, resources, site.excluded, groups or {}, xml, log)
    else:
        raise Error(f"only a whole graph or TreePool's data can be updated, but the writer is {quote(writer.name)}")
    changes = log.changes()
    return Synced(_in_form_of(source, data if changes else writer.data, resources), changes)


def _in_form_of(source: Document | Scheduling, data: Json, resources: Resources) -> Document | Scheduling:
    if isinstance(source, Scheduling):
        return scheduling_of(writer_for(data))
    parts = parsed_r(source)
    old = parts.resources
    if old.holds_same(resources) and old.hostlist() == resources.hostlist() and old.properties == resources.properties:
        # The rest of the R stays as it was written.
        return document_of(ParsedR({**parts.data, "scheduling": data}, old, parts.scheduling))
    return document_of(assembled(parts, resources, data))
