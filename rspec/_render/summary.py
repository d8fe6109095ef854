"""What `rspec show` says of a document or a site."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, Union

import rspec

from .._document.document import Document
from .._document.scheduling import Scheduling
from .._findings.messages import counted, listed, shorten
from .._ids import ranges, spans
from .._ids.abridging import abridged
from .._json.values import Json
from .._os.files import FilePath
from .._resources import children as child
from .._resources.resources import Resources
from .._resources.terms import NO_LIMIT
from .contents import Contents, contents_of, read_source
from .text import date, duration, folded_names, plural, table

# So that the largest machine fits a screen.
_MOST_ROWS = 6
_TERMS = ("queue", "starttime", "expiration", "nslots")


def summary(source: Union[Document, Scheduling, rspec.Site, FilePath, Mapping[str, Any]]) -> dict[str, Any]:
    """Summarize an R, a scheduling value, or a site, as `rspec show --format json` does.

    The result has these keys. Those that a scheduling value cannot tell are None or empty.

    - `queue`, `starttime`, `expiration` and `nslots`: as in `Document`.
    - `nnodes`, `ncores` and `ngpus`: the totals.
    - `ranks` and `nodelist`: an idset and a hostlist, as text.
    - `kinds`: for each set of nodes with the same children, its `nnodes`, `ranks`, `nodelist` and `children`.
    - `properties`: for each property, the `nnodes`, `ranks` and `nodelist` that have it.
    - `scheduling`: None, or its `writer`. A graph adds `vertices`, a count for each type, and the number of `edges`.
      TreePool's data adds the number of different `topologies`.

    A configuration has two more, which are None if its faults leave them unknown:

    - `excluded`: the `nnodes`, `ranks` and `nodelist` of `resource.exclude`.
    - `queues`: for each, its `name`, the `parent` of a virtual one, and `is_default`; its usable `nnodes`, `ncores`,
      `ngpus`, `ranks` and `nodelist`; its `default_duration` in seconds; and the `limits` in force, which are
      `duration` and the `min` and `max` of each size. A site with no queues has one whose name is None.

    >>> import rspec
    >>> facts = rspec.summary(rspec.build("oak[1-4]", "0-7"))
    >>> facts["ncores"], facts["kinds"]
    (32, [{'nnodes': 4, 'ranks': '0-3', 'nodelist': 'oak[1-4]', 'children': {'core': '0-7'}}])
    """
    read = read_source(source)
    site, source = (None, read) if isinstance(read, (Document, Scheduling)) else (read, read.inventory)
    contents = contents_of(source)
    resources = contents.resources or contents.graph_resources() or contents.topology_resources()
    facts = {
        **{term: (getattr(source, term) or None) if isinstance(source, Document) else None for term in _TERMS},
        "nnodes": ranges.size(resources.ranks),
        "ncores": resources.count("core"),
        "ngpus": resources.count("gpu"),
        "ranks": ranges.to_text(resources.ranks),
        "nodelist": resources.hostlist(),
        "kinds": [
            {**_node_facts(resources, tuple(ranks)), "children": child.as_json(children)}
            for children, ranks in spans.grouped(resources.children).items()
        ],
        "properties": {name: _node_facts(resources, ranks) for name, ranks in resources.properties.items()},
        "scheduling": _scheduling_facts(contents),
    }
    if (graph := contents.graph) and not contents.resources and not resources.ranks:
        # Many graphs give their nodes no ranks.
        facts["nnodes"] = ranges.size(graph.targets())
        facts["ncores"], facts["ngpus"] = (ranges.size(graph.of_type(kind)) for kind in ("core", "gpu"))
        facts["nodelist"] = folded_names(map(graph.name, ranges.members(graph.targets())))
    if site and site.exclusion is not None and site.configured_queues.is_known:
        # Slow to import, and not needed to show an R.
        from .queues import queue_facts

        facts["excluded"] = _node_facts(resources, ranges.intersection(site.excluded, resources.ranks))
        facts["queues"] = [queue_facts(site, name) for name in site.queues.real] or [queue_facts(site, None)]
    elif site:
        facts["excluded"] = facts["queues"] = None
    return facts


def summary_text(facts: Json) -> str:
    start, end = facts["starttime"], facts["expiration"]
    length = f" (after {duration(end - start)})" if start and end and end != NO_LIMIT else ""
    counts = [counted(facts["nnodes"], "node"), counted(facts["ncores"], "core"), counted(facts["ngpus"], "GPU")]
    fields = {
        "Queue": facts["queue"] and shorten(facts["queue"]),
        "Start": start and date(start),
        "Expiration": end and date(end) + length,
        "Total": ", ".join([*counts, counted(facts["nslots"], "slot")] if facts["nslots"] else counts),
        "Hosts": not facts["kinds"] and abridged(facts["nodelist"]),
        "Excluded": (excluded := facts.get("excluded")) and excluded["nnodes"] and _hosts_text(excluded),
        "Scheduling": facts["scheduling"] and _scheduling_text(facts["scheduling"]),
    }
    blocks = [table([[name, value] for name, value in fields.items() if value])]
    if facts["kinds"]:
        rows = [(_children_text(kind["children"]), kind) for kind in facts["kinds"]]
        blocks.append(_table_of_largest("EACH HAS", rows, "kind of node", "kinds of node"))
    if facts["properties"]:
        rows = [(shorten(name, 24), ranks) for name, ranks in facts["properties"].items()]
        blocks.append(_table_of_largest("PROPERTY", rows, "property", "properties"))
    if "queues" in facts:
        from .queues import queue_lines

        blocks.append(queue_lines(facts["queues"]))
    return "\n\n".join(map("\n".join, filter(None, blocks)))


def _node_facts(resources: Resources, ranks: ranges.Ranges) -> Json:
    return {"nnodes": ranges.size(ranks), "ranks": ranges.to_text(ranks), "nodelist": resources.hostlist(ranks)}


def _hosts_text(facts: Json) -> str:
    return f"{counted(facts['nnodes'], 'node')}: {abridged(facts['nodelist'])}"


def _scheduling_facts(contents: Contents) -> Json | None:
    if contents.writer is None:
        return None
    facts: Json = {"writer": contents.writer.name}
    if graph := contents.graph:
        facts["vertices"] = {kind: ranges.size(vertices) for kind, vertices in graph.types().items()}
        facts["edges"] = len(graph.edge_rows())
    if contents.topo_texts:
        facts["topologies"] = len(spans.grouped(contents.topo_texts))
    return facts


def _scheduling_text(facts: Json) -> str:
    writer = shorten(facts["writer"])
    if "topologies" in facts:
        return f"{writer}, with {counted(facts['topologies'], 'topology', 'topologies')}"
    if "vertices" not in facts:
        return writer
    types = listed(
        [counted(count, shorten(name, 20), plural(shorten(name, 20))) for name, count in facts["vertices"].items()], 8
    )
    return f"{writer}, a graph of {types or 'nothing'}"


def _children_text(children: dict[str, str]) -> str:
    kinds = [f"{shorten(kind, 16)} {abridged(ids, 18)}" for kind, ids in children.items()]
    if len(kinds) > 3:
        kinds[3:] = [f"and {len(kinds) - 3:,} more"]
    return "  ".join(kinds) or "nothing"


def _table_of_largest(heading: str, rows: list[tuple[str, Json]], noun: str, plural: str) -> list[str]:
    """A table of the rows that have the most nodes."""
    shown = rows
    if len(rows) > _MOST_ROWS + 1:
        shown = sorted(rows, key=lambda row: -row[1]["nnodes"])[:_MOST_ROWS]
    cells = [
        [name, f"{ranks['nnodes']:,}", abridged(ranks["ranks"], 20), abridged(ranks["nodelist"], 32)]
        for name, ranks in shown
    ]
    has_hosts = any(ranks["nodelist"] for _, ranks in shown)
    lines = table([[heading, "NODES", "RANKS", "HOSTS" if has_hosts else ""], *cells], right=[1])
    if len(shown) < len(rows):
        lines.append(f"and {counted(len(rows) - len(shown), 'more ' + noun, 'more ' + plural)}; --format json has all")
    return lines
