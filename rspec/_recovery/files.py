"""Job records in files: JSON lines, a JSON array, or one plain R in a file named after its job."""

from __future__ import annotations

import os
import re
from collections.abc import Generator, Iterator
from typing import Any

from .._base.errors import Error
from .._base.findings import Findings
from .._base.jsontext import Decoder, to_text
from .._base.text import printable, shorten
from .jobid import parse_job_id
from .records import BrokenRecord

_ID = re.compile(r'\s*\{\s*"id"\s*:\s*([0-9]{1,20})\s*,')
_LINE_THAT_OPENS = re.compile(r"\n(?=\{)")


def records_in(data: str | bytes, path: str) -> Iterator[Any]:
    """Each record. Text that is no JSON costs one record, and reading goes on at the next."""
    findings = Findings()
    text, is_whole = to_text(data, findings)
    if not is_whole:
        raise Error(f"{printable(path)}:{findings.report(text).findings[-1]}")
    # Files that were joined may each have had a byte order mark.
    text = text.replace("\n\ufeff", "\n")
    broken_at = yield from _records_until_broken(text, path, 1)
    if broken_at is None:
        return
    line = 1 + text.count("\n", 0, broken_at)
    for index, piece in enumerate(_LINE_THAT_OPENS.split(text[broken_at:])):
        if index:
            yield from _records_until_broken(piece, path, line + index)
        line += piece.count("\n")


def _records_until_broken(text: str, path: str, first_line: int) -> Generator[Any, None, int | None]:
    """Yield records up to and with one that is no JSON, and return where that one starts."""
    decoder = Decoder(text)
    start = decoder.skip_blanks(0)
    while start < len(text):
        findings = Findings()
        value, end = decoder.marked_value(start, findings)
        if end is None:
            line = first_line + text.count("\n", 0, start)
            salvaged = _ID.match(text, start)
            job = parse_job_id(salvaged[1]) if salvaged else _id_in_name(path) if line == 1 else None
            yield BrokenRecord(job, f"{shorten(path, 100)}:{line}: {findings.faults[0].message}")
            return start
        if isinstance(value, list):
            yield from value
        elif isinstance(value, dict) and "R" not in value and ("execution" in value or "scheduling" in value):
            yield _plain_document(value, path)
        else:
            yield value
        start = decoder.skip_blanks(end)
    return None


def _id_in_name(path: str) -> int | None:
    name = os.path.basename(path)
    return parse_job_id(re.sub(r"(\.R)?(\.json)?$", "", name, count=1))


def _plain_document(document: Any, path: str) -> dict[str, Any]:
    job = _id_in_name(path)
    # The name then fails as an id, with a message that shows it, and the R still holds its resources.
    return {"id": os.path.basename(path) if job is None else job, "R": document}
