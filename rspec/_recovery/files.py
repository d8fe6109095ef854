"""Job records in files: JSON lines, a JSON array, or one plain R in a file named after its job."""

from __future__ import annotations

import os
import re
from collections.abc import Generator, Iterator
from typing import Any

from .._findings.errors import Error
from .._findings.findings import Findings
from .._findings.messages import printable, shorten
from .._json.decoder import Decoder, to_text
from .jobid import parse_job_id
from .records import BrokenRecord

_ID = re.compile(r'\s*\{\s*"id"\s*:\s*([0-9]{1,20})[\s,]')
# An array's punctuation is passed over like blanks, so that its records are read one by one too.
_BETWEEN_RECORDS = re.compile(r"[ \t\r\n,\[\]\ufeff]*")


def records_in(data: str | bytes, path: str) -> Iterator[Any]:
    """Each record. Text that is no JSON costs one record, and reading goes on at the next."""
    findings = Findings()
    text, is_whole = to_text(data, findings)
    if not is_whole:
        raise Error(f"{printable(path)}:{findings.report(text).findings[-1]}")
    broken_at = yield from _records_until_broken(text, path, 1)
    if broken_at is None:
        if re.match(r"\s*\[", text) and not text.rstrip().endswith("]"):
            yield BrokenRecord(None, f"{shorten(path, 100)}: the array has no end; was it cut short?")
        return
    # The next record starts a line as this one does, or follows a byte order mark or another in an array.
    before = text[text.rfind("\n", 0, broken_at) + 1 : broken_at]
    indent = before if before.isspace() else ""
    opening = re.compile(rf'(?:(?<=\n){indent}|(?<=\ufeff))(?=\{{)|(?<=\}}),[ \t]*(?=\{{"id":\s*[0-9])')
    line = 1 + text.count("\n", 0, broken_at)
    starts = [match.end() for match in opening.finditer(text, broken_at + 1)]
    for previous, start, end in zip([broken_at, *starts], starts, [*starts[1:], len(text)]):
        line += text.count("\n", previous, start)
        yield from _records_until_broken(text[start:end], path, line)


def _records_until_broken(text: str, path: str, first_line: int) -> Generator[Any, None, int | None]:
    """Yield records up to and with one that is no JSON, and return where that one starts."""
    decoder = Decoder(text)
    end: int | None = 0
    while end is not None and (between := _BETWEEN_RECORDS.match(text, end)) and (start := between.end()) < len(text):
        findings = Findings()
        value, end = decoder.marked_value(start, findings)
        if end is None:
            fault = findings.faults[0]
            # A line that is cut short is at fault, not the next one, where the decoder noticed.
            line = first_line + text.count("\n", 0, max(start, fault.offset - 1))
            salvaged = _ID.match(text, start)
            job = (
                parse_job_id(salvaged[1]) if salvaged else _id_in_name(path) if start == 0 and first_line == 1 else None
            )
            yield BrokenRecord(job, f"{shorten(path, 100)}:{line}: {fault.message}")
            return start
        is_plain = isinstance(value, dict) and "R" not in value and ("execution" in value or "scheduling" in value)
        yield _plain_document(value, path) if is_plain else value
    return None


def _id_in_name(path: str) -> int | None:
    name = os.path.basename(path)
    return parse_job_id(re.sub(r"(\.R)?(\.json)?$", "", name, count=1))


def _plain_document(document: Any, path: str) -> dict[str, Any]:
    job = _id_in_name(path)
    # The name then fails as an id, with a message that shows it, and the R still holds its resources.
    return {"id": os.path.basename(path) if job is None else job, "R": document}
