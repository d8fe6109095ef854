"""What `rspec show` says of a document."""

from __future__ import annotations

from collections import Counter

from .._document.document import Document, parts_of
from .._findings.messages import counted, listed, shorten
from .._ids import ranges, spans
from .._ids.abridging import abridged
from .._json.values import Json
from .._resources.resources import Resources
from .._resources.terms import NO_LIMIT
from .._writers.opaque import Scheduling, scheme_of
from .layout import date, duration, table

# So that the largest machine fits a screen.
_MOST_ROWS = 6


def summary(document: Document) -> Json:
    parts = parts_of(document)
    resources = parts.resources
    return {
        "queue": document.queue,
        "starttime": document.starttime,
        "expiration": document.expiration,
        "nslots": document.nslots,
        "nnodes": document.nnodes,
        "ncores": document.ncores,
        "ngpus": document.ngpus,
        "ranks": str(document.ranks),
        "nodelist": resources.hostlist(),
        "kinds": [
            {**_ranks(resources, tuple(ranks)), "children": dict(children)}
            for children, ranks in spans.grouped(resources.children).items()
        ],
        "properties": {name: _ranks(resources, ranks) for name, ranks in resources.properties.items()},
        "scheduling": _scheduling(parts.scheduling) if parts.scheduling else None,
    }


def summary_text(facts: Json) -> str:
    start, end = facts["starttime"], facts["expiration"]
    length = f" (after {duration(end - start)})" if start and end and end != NO_LIMIT else ""
    counts = [counted(facts["nnodes"], "node"), counted(facts["ncores"], "core"), counted(facts["ngpus"], "GPU")]
    fields = {
        "Queue": facts["queue"] and shorten(facts["queue"]),
        "Start": start and date(start),
        "Expiration": end and date(end) + length,
        "Total": ", ".join([*counts, counted(facts["nslots"], "slot")] if facts["nslots"] else counts),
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


def _scheduling(scheduling: Scheduling) -> Json:
    facts: Json = {"writer": scheduling.data.get("writer", "fluxion")}
    if scheme_of(scheduling.data) == "fluxion" and "graph" in scheduling.data:
        graph = scheduling.data["graph"]
        facts["vertices"] = dict(Counter(vertex["metadata"]["type"] for vertex in graph["nodes"]))
        facts["edges"] = len(graph["edges"])
    return facts


def _scheduling_text(facts: Json) -> str:
    writer = shorten(facts["writer"])
    if "vertices" not in facts:
        return writer
    types = listed(
        [counted(count, shorten(name, 20), _plural(shorten(name, 20))) for name, count in facts["vertices"].items()]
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
    lines = table([[heading, "NODES", "RANKS", "HOSTS"], *cells], right=[1])
    if len(shown) < len(rows):
        lines.append(f"and {counted(len(rows) - len(shown), 'more ' + noun, 'more ' + plural)}; --format json has all")
    return lines
