"""Job records in files: JSON lines, a JSON array, or one plain R in a file named after its job."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from .._findings.errors import Error
from .._findings.findings import Findings
from .._findings.messages import printable, shorten
from .._json.decoder import Decoder, to_text
from .._os import files
from .._os.files import PathOrFile
from .jobid import needs_flux, parse_job_id
from .records import not_an_object

# An array's punctuation is passed over like blanks, so that its records are read one by one too.
_BETWEEN_RECORDS = re.compile(r"[ \t\r\n,\[\]\ufeff]*")
# A string counts only between punctuation, so that one missing quote does not swap strings and the text between them.
_TOKEN = re.compile(
    r"""(?P<open>\{)|(?P<close>\})
    |(?<!\s)\s*(?P<quote>["'])(?P<key>id|R|execution)(?P=quote)(?=\s*:)
    |(?<=[{\[,:])\s*"[^"\\\n]*(?:\\.[^"\\\n]*)*"(?=\s*[,:\]}])""",
    re.VERBOSE,
)
_ID = re.compile(r"""\s*:\s*(?:([0-9]{1,20})(?=[\s,}])|["']([\w.]{1,20})["'])""")


class _Break(NamedTuple):
    """Text that is not a record: where it starts, where its fault is, and a message."""

    start: int
    offset: int
    message: str


class _Piece(NamedTuple):
    """One record and whatever follows it, up to the next."""

    start: int
    end: int
    # The record's id as it is written, if that much is there.
    id: str | None


@dataclass
class _Object:
    """What can be seen of a JSON object in broken text."""

    start: int
    # Whether it follows a colon.
    is_member: bool
    end: int | None = None
    keys: set[str] = field(default_factory=set)
    id: str | None = None
    has_numeric_id: bool = False


def read_records(file: PathOrFile) -> list[dict[str, Any]]:
    """Read the job records in a file, for `recover`. `file` is a path or an open file.

    The file has records one after another, an array of them, or one plain R and a name such as `101.json`.
    A record that is not valid JSON becomes `{"id": ..., "error": ...}`, and the others are still read.
    A file that is not UTF-8 raises `Error`.

    >>> [record["id"] for record in read_records("examples/jobs.jsonl")]
    [101, 102, 103, 104, 105]
    """
    name = file if isinstance(file, (str, os.PathLike)) else getattr(file, "name", "<file>")
    return list(records_in(files.read(file), str(name)))


def records_in(data: str | bytes, path: str) -> Iterator[Any]:
    findings = Findings()
    text, is_whole = to_text(data, findings)
    if not is_whole:
        raise Error(f"{printable(path)}:{findings.report(text).findings[-1]}")
    for record in _records_until_broken(text, path):
        if isinstance(record, _Break):
            yield from _records_by_piece(text, record.start, path)
            return
        yield record
    if re.match(r"\s*\[", text) and not text.rstrip().endswith("]"):
        yield {"id": None, "error": f"{shorten(path, 100)}: the array has no end; was it cut short?"}


def _records_by_piece(text: str, start: int, path: str) -> Iterator[Any]:
    """Each piece is decoded alone, so that a broken record cannot swallow the next."""
    line = 1 + text.count("\n", 0, start)
    for piece in _pieces(text, start):
        part = text[piece.start : piece.end]
        for record in _records_until_broken(part.rstrip(), path):
            if not isinstance(record, _Break):
                yield record
                continue
            job = parse_job_id(piece.id) if piece.id and record.start == 0 else None
            if job is None and piece.start + record.start == 0:
                job = parse_job_id(_stem(path))
            faulty_line = line + part.count("\n", 0, record.offset)
            yield {"id": job, "error": f"{shorten(path, 100)}:{faulty_line}: {record.message}"}
        line += part.count("\n")


def _records_until_broken(text: str, path: str) -> Iterator[Any]:
    """The records up to the first text that is not one, and then a _Break for that text."""
    decoder = Decoder(text)
    findings = Findings()
    end: int | None = 0
    while end is not None and (between := _BETWEEN_RECORDS.match(text, end)) and (start := between.end()) < len(text):
        value, end = decoder.marked_value(start, findings)
        if end is None:
            yield _Break(start, findings.faults[0].offset, findings.faults[0].message)
        elif isinstance(value, dict):
            is_plain = "R" not in value and ("execution" in value or "scheduling" in value)
            yield _plain_document(value, path) if is_plain else value
        else:
            # The rest of a record that has lost its opening brace would be read as many more.
            yield _Break(start, start, not_an_object(value))
            return


def _stem(path: str) -> str:
    return re.sub(r"(\.R)?(\.json)?$", "", os.path.basename(path), count=1)


def _plain_document(document: Any, path: str) -> dict[str, Any]:
    job = parse_job_id(stem := _stem(path))
    if job is not None:
        return {"id": job, "R": document}
    # The name is reported as an unreadable id, and the job still holds its resources.
    return {"id": stem if needs_flux(stem) else os.path.basename(path), "R": document}


def _pieces(text: str, start: int) -> Iterator[_Piece]:
    """Cut the text from `start` on before each record. No cut falls inside a record that is whole."""
    first, job, whole_until = start, None, start
    for found in _objects(text, start):
        if found.start == start:
            job = found.id
        elif found.start >= whole_until and _may_be_record(found, text):
            yield _Piece(first, found.start, job)
            first, job = found.start, found.id
            if found.end and _is_json(text[found.start : found.end]):
                whole_until = found.end
    yield _Piece(first, len(text), job)


def _objects(text: str, start: int) -> list[_Object]:
    """Each opening brace, with the keys at its own level. A lost brace misleads only about the objects around it."""
    objects: list[_Object] = []
    unclosed: list[_Object] = []
    for token in _TOKEN.finditer(text, start):
        if token.lastgroup == "open":
            before = text[max(start, token.start() - 8) : token.start()].rstrip(" \t")
            objects.append(_Object(token.start(), before.endswith(":")))
            unclosed.append(objects[-1])
        elif unclosed and token.lastgroup == "close":
            unclosed.pop().end = token.end()
        elif unclosed and token.lastgroup == "key":
            inner = unclosed[-1]
            if token["key"] == "id" and "id" not in inner.keys and (value := _ID.match(text, token.end())):
                inner.id, inner.has_numeric_id = value[1] or value[2], bool(value[1])
            inner.keys.add(token["key"])
    return objects


def _may_be_record(found: _Object, text: str) -> bool:
    """A record can look like a key's value, where the one before it was cut short after a colon."""
    if found.keys >= {"id", "R"}:
        return True
    starts_line = text[found.start - 1] == "\n" and text[found.start + 1 : found.start + 2] not in "\r\n"
    # A graph's vertices have ids too, in strings.
    return not found.is_member and (starts_line or found.has_numeric_id or bool(found.keys - {"id"}))


def _is_json(text: str) -> bool:
    try:
        json.loads(text)
    except (ValueError, RecursionError):
        return False
    return True
