"""The table of writers. To add one, subclass Writer in a file of its own and give it a row here."""

from __future__ import annotations

from typing import Any

from .._findings import rules
from .._findings.findings import Findings, Path
from .._findings.messages import near_miss, quote
from .._json import schema, values
from .._json.keys import malformed
from .._json.values import Json
from .fluxion import Fluxion
from .opaque import Writer, scheme_of
from .treepool import TreePool

WRITERS: dict[str, type[Writer]] = {}


def register(writer: type[Writer]) -> None:
    WRITERS[writer.scheme] = writer
    rules.add_section(f"{writer.scheme}'s data", writer.rules)
    if writer.schema is not None:
        schema.OF_WRITERS[writer.scheme] = writer.schema


register(Fluxion)
register(TreePool)


def writer_for(data: Json) -> Writer:
    return WRITERS.get(scheme_of(data), Writer)(data)


def read_scheduling(data: Any, path: Path, findings: Findings) -> Writer | None:
    """Check the data alone. The result is None if it has errors."""
    if type(data) is not dict or type(data.get("writer", "")) is not str:
        malformed("R/scheduling", data, path, findings)
        return None
    scheme, errors = scheme_of(data), findings.errors
    if scheme not in WRITERS and (meant := near_miss(scheme, WRITERS)):
        message = f'the writer {quote(data["writer"])} is unknown, so its data is not read; did you mean "{meant}"?'
        findings.add("writer-misspelt", (*path, "writer"), message)
    if scheme != Fluxion.scheme and "graph" in data:
        # It may have been packed before its writer was known.
        data["graph"] = values.copy(data["graph"])
    writer = writer_for(data)
    writer.check(path, findings)
    return writer if findings.errors == errors else None
