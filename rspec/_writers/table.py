"""The table of writers. To add one, subclass Writer in a file of its own and give it a row here."""

from __future__ import annotations

from functools import cache
from importlib import import_module
from typing import Any

from .._findings import rules
from .._findings.edits import SetValue
from .._findings.findings import Findings, Path
from .._findings.messages import near_miss, quote
from .._json import schema, values
from .._json.packing import Routes
from .._json.schema import malformed
from .._json.values import Json
from .base import Writer, scheme_of

# What "writer" says, up to any colon, and the class. Each is imported when a document first has its data.
WRITERS = {
    "fluxion": "rspec._writers.fluxion.Fluxion",
    "TreePool": "rspec._writers.treepool.TreePool",
}


def writer_class(scheme: str) -> type[Writer]:
    return _imported(scheme, WRITERS[scheme]) if scheme in WRITERS else Writer


def import_all() -> None:
    """Make the rules and the schema of every writer known."""
    for scheme in WRITERS:
        writer_class(scheme)


def all_routes() -> Routes:
    return {key: route for scheme in WRITERS for key, route in writer_class(scheme).routes.items()}


@cache
def _imported(scheme: str, name: str) -> type[Writer]:
    module, _, attribute = name.rpartition(".")
    writer: type[Writer] = getattr(import_module(module), attribute)
    rules.add_section(f"The data of {scheme}", writer.rules)
    if writer.schema is not None:
        schema.OF_WRITERS[scheme] = writer.schema
    return writer


def writer_for(data: Json) -> Writer:
    return writer_class(scheme_of(data))(data)


def read_scheduling(data: Any, path: Path, findings: Findings) -> Writer | None:
    """Check the data alone. The result is None if it has errors."""
    if type(data) is not dict or type(data.get("writer", "")) is not str:
        malformed("R/scheduling", data, path, findings)
        return None
    scheme, errors = scheme_of(data), findings.errors
    if scheme not in WRITERS and (meant := near_miss(scheme, WRITERS)):
        message = f'the writer {quote(data["writer"])} is unknown, so its data is not read; did you mean "{meant}"?'
        findings.add("writer-misspelt", (*path, "writer"), message, fix=SetValue(meant + data["writer"][len(scheme) :]))
    writer = writer_for(data)
    # An array is packed before its writer is known.
    values.unpack(data, but=writer.routes)
    writer.check(path, findings)
    return writer if findings.errors == errors else None
