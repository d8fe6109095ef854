"""A report in each of `validate`'s formats."""

from __future__ import annotations

import json
import os
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple, TextIO

from .._findings.messages import counted, printable
from .._findings.report import Report, message_with_pointer

_COLOURS = {"error": "\x1b[1;31m", "warning": "\x1b[1;33m"}
_PLAIN = "\x1b[0m"
# How many characters of a line are shown on each side of a finding.
_BEFORE, _AFTER = 36, 40


class Outcome(NamedTuple):
    """What came of one file. `failure` says why it could not be checked."""

    path: str
    report: Report
    ok: bool
    failure: str = ""


def print_findings(path: str, report: Report, text: str, output_format: str, stream: TextIO) -> None:
    lines = _github_lines(path, report) if output_format == "github" else _text_lines(path, report, text, stream)
    for line in lines:
        print(line, file=stream)


def as_json(outcomes: Iterable[Outcome]) -> str:
    entries = []
    for outcome in outcomes:
        findings = [finding._asdict() for finding in outcome.report.findings]
        optional = {"omitted": outcome.report.omitted, "error": outcome.failure}
        entry = {"path": outcome.path, "ok": outcome.ok, "findings": findings}
        entries.append(entry | {key: value for key, value in optional.items() if value})
    return json.dumps({"files": entries}, indent=2)


def tally(reports: Iterable[Report]) -> str:
    severities: Counter[str] = Counter()
    for report in reports:
        severities.update(finding.severity for finding in report.findings)
        severity_of = {finding.rule: finding.severity for finding in report.findings}
        for rule, count in report.omitted.items():
            severities[severity_of[rule]] += count
    return f"{counted(severities['error'], 'error')}, {counted(severities['warning'], 'warning')}"


def _text_lines(path: str, report: Report, text: str, stream: TextIO) -> Iterator[str]:
    use_colour = stream.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    line, line_start = 1, 0
    for finding in report.findings:
        heading = str(finding)
        if use_colour:
            coloured = f"{_COLOURS[finding.severity]}{finding.severity}{_PLAIN}"
            heading = heading.replace(finding.severity, coloured, 1)
        yield f"{printable(path)}:{heading}"
        while line < (finding.line or 1):
            line, line_start = line + 1, text.find("\n", line_start) + 1 or len(text)
        yield from _excerpt(text, line_start, line_start + (finding.column or 1) - 1)
    yield from _omissions(path, report)


def _github_lines(path: str, report: Report) -> Iterator[str]:
    """Workflow commands, which GitHub shows beside the lines of a pull request."""
    for finding in report.findings:
        place = (
            f"file={_escaped(path).replace(':', '%3A').replace(',', '%2C')},line={finding.line},col={finding.column}"
        )
        yield f"::{finding.severity} {place},title={finding.rule}::{_escaped(message_with_pointer(finding))}"
    yield from (f"::notice::{_escaped(line)}" for line in _omissions(path, report))


def _omissions(path: str, report: Report) -> Iterator[str]:
    return (
        f"{printable(path)}: and {counted(count, 'more finding')} of {rule}" for rule, count in report.omitted.items()
    )


def _escaped(text: str) -> str:
    return printable(text.replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A"))


def _excerpt(text: str, line_start: int, offset: int) -> Iterator[str]:
    before = printable(text[max(line_start, offset - _BEFORE) : offset].replace("\t", " "))[-_BEFORE:]
    rest = text[offset : offset + _AFTER + 1].partition("\n")[0].rstrip()
    after = printable(rest.replace("\t", " "))
    before = f"...{before}" if offset - line_start > _BEFORE else before.lstrip()
    if before or after:
        ellipsis = "..." if len(after) > _AFTER else ""
        yield f"  | {before}{after[:_AFTER]}{ellipsis}"
        yield f"  | {' ' * len(before)}^"
