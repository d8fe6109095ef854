"""What `rspec show` says of a document."""

from __future__ import annotations

from typing import Any

from .._document.document import Document
from .._findings.messages import counted, listed, shorten
from .._ids import ranges, spans
from .._ids.abridging import abridged
from .._json.values import Json
from .._resources import children as child
from .._resources.resources import Resources
from .._resources.terms import NO_LIMIT
from .layout import date, duration, folded, table
from .source import Content, Source, content_of

# So that the largest machine fits a screen.
_MOST_ROWS = 6
_TERMS = ("queue", "starttime", "expiration", "nslots")


def summary(source: Source) -> dict[str, Any]:
    """The JSON value of `rspec show --format json`. A bare value has the same keys, empty where it cannot tell.

    >>> import rspec
    >>> facts = rspec.summary(rspec.build("oak[1-4]", "0-7"))
    >>> facts["ncores"], facts["kinds"]
    (32, [{'nnodes': 4, 'ranks': '0-3', 'nodelist': 'oak[1-4]', 'children': {'core': '0-7'}}])
    """
    content = content_of(source)
    resources = content.resources or content.graph_resources() or content.topology_resources()
    facts = {
        **{term: getattr(source, term) if isinstance(source, Document) else None for term in _TERMS},
        "nnodes": ranges.size(resources.ranks),
        "ncores": resources.count("core"),
        "ngpus": resources.count("gpu"),
        "ranks": ranges.to_text(resources.ranks),
        "nodelist": resources.hostlist(),
        "kinds": [
            {**_ranks(resources, tuple(ranks)), "children": child.as_json(children)}
            for children, ranks in spans.grouped(resources.children).items()
        ],
        "properties": {name: _ranks(resources, ranks) for name, ranks in resources.properties.items()},
        "scheduling": _scheduling(content) if "scheduling" in content.data else None,
    }
    if (graph := content.graph) and not content.resources and not resources.ranks:
        # Many graphs give their nodes no ranks.
        facts["nnodes"] = ranges.size(graph.targets())
        facts["ncores"], facts["ngpus"] = (ranges.size(graph.of_type(kind)) for kind in ("core", "gpu"))
        facts["nodelist"] = folded(map(graph.name, ranges.members(graph.targets())))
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
        "Scheduling": facts["scheduling"] and _scheduling_text(facts["scheduling"]),
    }
    blocks = [table([[name, value] for name, value in fields.items() if value])]
    if facts["kinds"]:
        rows = [(_children_text(kind["children"]), kind) for kind in facts["kinds"]]
        blocks.append(_largest("EACH HAS", rows, "kind of node", "kinds of node"))
    if facts["properties"]:
        rows = [(shorten(name, 24), ranks) for name, ranks in facts["properties"].items()]
        blocks.append(_largest("PROPERTY", rows, "property", "properties"))
    return "\n\n".join(map("\n".join, blocks))


def _ranks(resources: Resources, ranks: ranges.Ranges) -> Json:
    return {"nnodes": ranges.size(ranks), "ranks": ranges.to_text(ranks), "nodelist": resources.hostlist(ranks)}


def _scheduling(content: Content) -> Json:
    facts: Json = {"writer": content.data["scheduling"].get("writer", "fluxion")}
    if graph := content.graph:
        facts["vertices"] = {kind: ranges.size(vertices) for kind, vertices in graph.types().items()}
        facts["edges"] = len(graph.edge_rows())
    if content.topologies:
        facts["topologies"] = len(spans.grouped(content.topologies))
    return facts


def _scheduling_text(facts: Json) -> str:
    writer = shorten(facts["writer"])
    if "topologies" in facts:
        return f"{writer}, with {counted(facts['topologies'], 'topology', 'topologies')}"
    if "vertices" not in facts:
        return writer
    types = listed(
        [counted(count, shorten(name, 20), _plural(shorten(name, 20))) for name, count in facts["vertices"].items()], 8
    )
    return f"{writer}, a graph of {types or 'nothing'}"


def _plural(noun: str) -> str:
    return noun if noun.endswith(("s", "y")) else f"{noun}s"


def _children_text(children: dict[str, str]) -> str:
    kinds = [f"{shorten(kind, 16)} {abridged(ids, 18)}" for kind, ids in children.items()]
    return "  ".join(kinds[:3] + [f"and {len(kinds) - 3:,} more"] * (len(kinds) > 3)) or "nothing"


def _largest(heading: str, rows: list[tuple[str, Json]], noun: str, plural: str) -> list[str]:
    if len(rows) > _MOST_ROWS + 1:
        rows = sorted(rows, key=lambda row: -row[1]["nnodes"])
    shown = rows if len(rows) <= _MOST_ROWS + 1 else rows[:_MOST_ROWS]
    cells = [
        [name, f"{ranks['nnodes']:,}", abridged(ranks["ranks"], 20), abridged(ranks["nodelist"], 32)]
        for name, ranks in shown
    ]
    lines = table([[heading, "NODES", "RANKS", "HOSTS" * any(cell[-1] for cell in cells)], *cells], right=[1])
    if len(shown) < len(rows):
        lines.append(f"and {counted(len(rows) - len(shown), 'more ' + noun, 'more ' + plural)}; --format json has all")
    return lines
