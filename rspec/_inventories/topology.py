"""Making a site's `scheduling`, with racks and sockets."""

from __future__ import annotations

from typing import Literal, Optional

from .._config.config import PathMap
from .._document import editing
from .._document.document import Document, document_of, parts_of
from .._findings.errors import Error
from .._findings.messages import quote
from .._graph.graph import empty_graph
from .changes import Journal
from .fluxion import synced_graph
from .groups import Groups
from .inventory import InventoryLike, XmlByHost, read_inventory
from .treepool import synced_treepool


def add_topology(
    inventory: InventoryLike,
    *,
    groups: Optional[Groups] = None,
    xml: Optional[XmlByHost] = None,
    writer: Literal["fluxion", "treepool"] = "fluxion",
    path_map: Optional[PathMap] = None,
) -> Document:
    """The inventory with a new `scheduling`. To change one that jobs are running on, use `sync`.

    `inventory` is an R, or a configuration as `from_config` takes it. `groups` maps types, outermost first, to a
    number of hosts for each group, to the hosts of one, or to a list of these. `xml` is the output of
    `lstopo --of xml`, or maps hostlists to such outputs, with None for all other hosts.

    >>> R = add_topology(rspec.build("oak[1-5]", "0-3"), groups={"rack": 2})
    >>> [str(rack.nodelist) for rack in R.domains("rack")]
    ['oak[1-2]', 'oak[3-4]', 'oak5']
    """
    if writer not in ("fluxion", "treepool"):
        raise Error(f'writer is {quote(writer)}, and must be "fluxion" or "treepool"')
    document, excluded, _ = read_inventory(inventory, path_map)
    resources = parts_of(document).resources
    if writer == "treepool":
        data = synced_treepool({"writer": "TreePool"}, None, resources, excluded, groups or {}, xml, Journal())
        return document.replace(scheduling=data)
    old = parts_of(document).scheduling
    if old and not old.can_hold_graph:
        document = document.replace(scheduling=None)
    if not groups and xml is None:
        return document.generate_graph()
    # Excluded hosts get their places too, for the day that they return.
    graph = synced_graph(empty_graph(), resources, (), groups or {}, xml, Journal())
    return document_of(editing.with_graph(parts_of(document), graph, may_be_shorthand=False))
