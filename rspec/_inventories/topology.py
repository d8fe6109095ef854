"""Making a site's `scheduling`, with racks and sockets."""

from __future__ import annotations

from typing import Literal, Optional

from .._config.model import PathMap
from .._config.site import ConfigLike, site_of
from .._document import editing
from .._document.document import Document, document_of, parsed_r
from .._findings.errors import Error
from .._findings.messages import quote
from .._graph.graph import empty_graph
from .._ids.spans import Spans
from .changes import ChangeLog
from .fluxion import synced_graph
from .groups import Groups
from .hardware import XmlByHost, check_memory_step
from .treepool import synced_treepool


def add_topology(
    inventory: ConfigLike,
    *,
    groups: Optional[Groups] = None,
    xml: Optional[XmlByHost] = None,
    memory_step: Optional[int] = None,
    writer: Literal["fluxion", "treepool"] = "fluxion",
    path_map: Optional[PathMap] = None,
) -> Document:
    """The inventory with a new `scheduling`. To change one that jobs are running on, use `sync`.

    `inventory` is an R, a `Site`, or a configuration as `from_config` takes it, with `path_map` as for `load_site`.
    `writer` chooses between Fluxion's graph and TreePool's data (RFC 49).

    `groups` puts the nodes of a graph into racks or the like. It maps each type, outermost first, to a number of
    hosts for each group, to the hosts of one group, to a list of these, or to a mapping from each
    group's own name to its hosts.

    `xml` gives nodes their sockets, NUMA domains and memory. It is the output of `lstopo --of xml`, or maps
    hostlists to such outputs, with None for all other hosts. A GPU's id is its place in PCI bus order.
    `memory_step` divides that memory into vertices of so many GiB. A job gets a vertex whole, so without a step only
    one job at a time can have memory in each NUMA domain.

    Raises `Error` if a group names an unknown host, if groups overlap, if the XML lacks a core or GPU that its hosts
    have, or if groups or a memory step are asked of TreePool.

    >>> R = add_topology(rspec.build("oak[1-5]", "0-3"), groups={"rack": 2})
    >>> [str(rack.nodelist) for rack in R.domains("rack")]
    ['oak[1-2]', 'oak[3-4]', 'oak5']
    """
    if writer not in ("fluxion", "treepool"):
        raise Error(f'writer is {quote(writer)}, and must be "fluxion" or "treepool"')
    check_memory_step(memory_step, has_memory=xml is not None, is_for_graph=writer == "fluxion")
    site = site_of(inventory, path_map=path_map)
    # The file that `resource.scheduling` names is not read: it may be stale, or not there yet.
    document = site.base_inventory
    resources = parsed_r(document).resources
    if writer == "treepool":
        data = synced_treepool({"writer": "TreePool"}, None, resources, site.excluded, groups or {}, xml, ChangeLog())
        return document.replace(scheduling=data)
    old = parsed_r(document).scheduling
    if old and not old.can_hold_graph:
        document = document.replace(scheduling=None)
    return with_new_graph(document, groups or {}, xml, memory_step)


def with_new_graph(
    document: Document, groups: Groups, xml: XmlByHost | None, memory_step: int | None, memory: Spans[int] = ()
) -> Document:
    """`memory` has the GiB of ranks that have no XML."""
    if not groups and xml is None and not memory:
        return document.generate_graph()
    # Excluded hosts get their places too, for the day that they return.
    graph = synced_graph(empty_graph(), parsed_r(document).resources, (), groups, xml, ChangeLog(), memory_step, memory)
    return document_of(editing.with_graph(parsed_r(document), graph, may_be_shorthand=False))
