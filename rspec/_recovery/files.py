"""Job records in files: JSON lines, a JSON array, or one plain R in a file named after its job."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from .._findings.errors import Error
from .._findings.findings import Findings
from .._findings.messages import printable, shorten
from .._json.decoder import Decoder, to_text
from .._os import files
from .._os.files import PathOrFile
from .boundaries import pieces
from .jobid import needs_flux, parse_job_id
from .records import not_an_object

# An array's punctuation is passed over like blanks, so that its records are read one by one too.
_BETWEEN_RECORDS = re.compile(r"[ \t\r\n,\[\]\ufeff]*")


class _Break(NamedTuple):
    """Text that is no record: where it starts, where its fault is, and what that is."""

    start: int
    offset: int
    message: str


def read_records(file: PathOrFile) -> list[dict[str, Any]]:
    """The job records of a path or an open file, for `recover`.

    Text that is no JSON costs only the record that it is in, which becomes `{"id": ..., "error": ...}`.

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
    for piece in pieces(text, start):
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
    """Records, and last a _Break if some text is none."""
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
    # A name that is no id fails as one, with a message that shows it, and the R still holds its resources.
    return {"id": (stem if needs_flux(stem) else os.path.basename(path)) if job is None else job, "R": document}
