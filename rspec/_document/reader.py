"""Reading a document from text or from a value. Loading and validating share this one pass."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar

from .._findings.edits import misspelling_of
from .._findings.findings import Findings
from .._findings.messages import near_miss, quote
from .._json import values
from .._json.decoder import Decoder, to_text
from .._json.packing import PackingDecoder
from .._json.schema import RightPlace, check_unknown_keys, malformed
from .._json.values import Json
from .._os.collector import collector_paused
from .._resources.execution import IN_EXECUTION, QUEUE_PLACE, read_execution
from .._resources.resources import Resources
from .._writers.base import Writer
from .._writers.table import all_routes, read_scheduling
from .parsed import ParsedR
from .queue import check_attributes

T = TypeVar("T")
Reader = Callable[[Any, Findings], T]

_KEYS = frozenset({"version", "execution", "scheduling", "attributes"})
_RIGHT_PLACES = {
    **dict.fromkeys(["R_lite", "nodelist", "properties", "starttime", "expiration", "nslots"], IN_EXECUTION),
    **dict.fromkeys(["graph", "writer"], RightPlace('in "scheduling"', ("scheduling",))),
    "queue": QUEUE_PLACE,
    "system": RightPlace('in "attributes"', ("attributes",)),
}
_LOOKALIKES = {
    "tasks": "a jobspec, which asks for resources; `flux job info ID R` prints what a job was given",
    "resources": "a jobspec, which asks for resources; `flux job info ID R` prints what a job was given",
    "graph": 'a bare graph, which R holds under "scheduling"; use load_scheduling, or `rspec validate --scheduling`',
    "edges": "a bare graph, which R holds under scheduling.graph",
    "writer": 'the "scheduling" of an R; use load_scheduling, or `rspec validate --scheduling`',
    "R": 'a job record, with its R under "R"; `rspec recover` reads those',
}
# Below this, pausing the collector and packing a graph as it is decoded cost more than they save.
_LARGE_TEXT = 50_000


def read_text(data: str | bytes, reader: Reader[T], findings: Findings, *, several: bool) -> tuple[list[T], str]:
    """Apply `reader` to the JSON value in `data`, or to each of `several`. Also returns the text."""
    text, is_whole = to_text(data, findings)
    del data
    if not is_whole:
        return [], text
    if len(text) < _LARGE_TEXT:
        return _read_values(Decoder(text), reader, findings, several), text
    with collector_paused():
        return _read_values(_decoder_for_large(text), reader, findings, several), text


def _decoder_for_large(text: str) -> Decoder:
    if '"scheduling"' not in text and '"execution"' in text:
        return Decoder(text)
    # The data of writers is in an R, or is all that a bare file has.
    routes = all_routes()
    return PackingDecoder(text, {**routes, "scheduling": routes})


def read_or_raise(data: str | bytes, reader: Reader[T], *, several: bool) -> list[T]:
    """As `read_text`, but errors raise InvalidDocument."""
    findings = Findings()
    found, text = read_text(data, reader, findings, several=several)
    findings.raise_errors(text)
    return found


def _read_values(decoder: Decoder, reader: Reader[T], findings: Findings, several: bool) -> list[T]:
    text = decoder.text
    results: list[T] = []
    position = decoder.skip_blanks(0)
    while True:
        value, end = decoder.value(position, findings)
        if end is None:
            return results
        results.append(reader(value, findings))
        position = decoder.skip_blanks(end)
        if position == len(text):
            return results
        if not several or text[position] not in "{\ufeff":
            findings.offset = position
            hint = "; rspec.load_all reads several documents" if text[position] == "{" else ""
            findings.add(
                "json-syntax", (), f"{quote(text[position : position + 20])} follows the end of the document{hint}"
            )
            return results


def read_document(
    data: Any, findings: Findings, *, known: ParsedR | None = None, agreement: bool = True
) -> ParsedR | None:
    """Check a JSON value, which is kept and not copied. The result is None if errors leave the resources unknown.

    After an edit, `known` is the document as it was, and the keys that did not change are not read again.
    If `agreement` is false, the scheduling data is not compared with R_lite.
    """
    if type(data) is not dict:
        malformed("R/document", data, (), findings)
        return None
    has_content = "execution" in data or "scheduling" in data
    if not has_content and (key := next((key for key in _LOOKALIKES if key in data), None)):
        findings.add("not-r", (), f"this is not R but {_LOOKALIKES[key]}")
        return None
    if type(data.get("version")) is not int or data["version"] != 1 or not has_content:
        malformed("R/document", data, (), findings)
    if not _KEYS.issuperset(data):
        check_unknown_keys(data, _KEYS, (), findings, required=("version", "execution"), right_places=_RIGHT_PLACES)
        # An unknown key may have been packed, as it would be in a bare scheduling file.
        values.unpack(data, but=_KEYS)
    resources = scheduling = None
    if "execution" in data:
        old = (known.data["execution"], known.resources) if known else None
        resources = read_execution(data["execution"], findings, old)
    if known and known.scheduling and data.get("scheduling") is known.scheduling.data:
        scheduling = known.scheduling
    elif "scheduling" in data:
        scheduling = read_scheduling(data["scheduling"], ("scheduling",), findings)
        if scheduling and "execution" not in data:
            resources = _implied_resources(data, scheduling, findings)
        elif scheduling and resources and agreement:
            scheduling.check_agreement(resources, ("scheduling",), findings)
    if "attributes" in data or "scheduling" in data:
        check_attributes(data, findings)
    if not resources or ("scheduling" in data and not scheduling):
        return None
    return ParsedR(data, resources, scheduling)


def read_bare_scheduling(data: Any, findings: Findings) -> Writer | None:
    if is_whole_r(data):
        findings.add("key-misplaced", (), "this is a whole R, not its scheduling value; it is checked as one")
        parsed = read_document(data, findings)
        return parsed.scheduling if parsed else None
    return read_scheduling(data, (), findings)


def is_whole_r(data: Any) -> bool:
    return type(data) is dict and ("execution" in data or "scheduling" in data)


def is_bare_scheduling(data: Any) -> bool:
    return type(data) is dict and not is_whole_r(data) and ("graph" in data or "writer" in data)


def _implied_resources(data: Json, scheduling: Writer, findings: Findings) -> Resources | None:
    # A job's graph may be the whole cluster's, so it must not stand in for an execution that was meant.
    if typo := next((key for key in data if key == "R_lite" or near_miss(key, ["execution"])), None):
        message = f'"execution" is missing, though there is {quote(typo)}'
        findings.add("key-missing", (), message, fix=misspelling_of("execution", data, ()))
        return None
    resources = scheduling.implied_resources()
    if resources:
        message = 'there is no "execution", as in 2020; Flux needs it, and `rspec fmt` writes it from the graph'
        findings.add("legacy-no-execution", (), message)
    else:
        message = '"execution" is missing, and no graph gives each node a host name and a rank of its own'
        findings.add("key-missing", (), message)
    return resources
