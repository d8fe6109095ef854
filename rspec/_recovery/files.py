"""Job records in files: JSON lines, a JSON array, or one plain R in a file named after its job."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from typing import Any

from .._base.errors import Error
from .._base.findings import Findings
from .._base.jsontext import Decoder, to_text
from .._base.text import printable, shorten
from .jobid import parse_job_id
from .records import BrokenRecord

_ID = re.compile(r'\s*\{\s*"id"\s*:\s*([0-9]{1,20})\s*,')
_LINE_THAT_OPENS = re.compile(r"^\ufeff?(?=\{)", re.MULTILINE)


def records_in(data: str | bytes, path: str) -> Iterator[Any]:
    """Each record. Text that is no JSON costs one record, and reading goes on at the next."""
    findings = Findings()
    text, is_whole = to_text(data, findings)
    if not is_whole:
        raise Error(f"{printable(path)}:{findings.report(text).findings[-1]}")
    decoder = Decoder(text)
    start = decoder.skip_blanks(0)
    line, counted_to = 1, 0
    while start < len(text):
        findings = Findings()
        value, end = decoder.marked_value(start, findings)
        if end is None:
            line += text.count("\n", counted_to, start)
            counted_to = start
            salvaged = _ID.match(text, start)
            job = parse_job_id(salvaged[1]) if salvaged else _id_in_name(path) if line == 1 else None
            yield BrokenRecord(
                job, f"the record at {shorten(path, 100)}:{line} is unreadable: {findings.faults[0].message}"
            )
            following = _LINE_THAT_OPENS.search(text, start + 1)
            end = following.end() if following else len(text)
        elif isinstance(value, list):
            yield from value
        elif isinstance(value, dict) and "R" not in value and ("execution" in value or "scheduling" in value):
            yield _plain_document(value, path)
        else:
            yield value
        start = decoder.skip_blanks(end + (text[end : end + 2] == "\n\ufeff") * 2)


def _id_in_name(path: str) -> int | None:
    name = os.path.basename(path)
    return parse_job_id(re.sub(r"(\.R)?(\.json)?$", "", name, count=1))


def _plain_document(document: Any, path: str) -> dict[str, Any]:
    job = _id_in_name(path)
    # The name then fails as an id, with a message that shows it, and the R still holds its resources.
    return {"id": os.path.basename(path) if job is None else job, "R": document}
