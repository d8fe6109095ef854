"""A report in each of `validate`'s formats."""

from __future__ import annotations

import json
import os
import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, TextIO

from .._findings.limits import FINDINGS_PER_RULE
from .._findings.messages import counted, listed, printable, shorten
from .._findings.report import Finding, Report, message_with_pointer
from .streams import complain

_COLOURS = {"error": "\x1b[1;31m", "warning": "\x1b[1;33m"}
_PLAIN = "\x1b[0m"
# How many characters of a line are shown on each side of a finding.
_BEFORE, _AFTER = 36, 40


class Outcome(NamedTuple):
    """What came of one file. `failure` says why it could not be checked."""

    path: str
    report: Report
    # The text that the report's lines and columns refer to.
    text: str = ""
    failure: str = ""
    # The findings that --fix would fix, each with its "fix" of the JSON format.
    fixable: Mapping[Finding, dict[str, Any]] = {}
    # The findings that it has fixed, each with a sentence that says how.
    fixed: Sequence[tuple[Finding, str]] = ()
    diff: str = ""

    def passes(self, *, strict: bool) -> bool:
        return not self.failure and (not self.report.findings if strict else self.report.ok)


def print_findings(path: str, report: Report, text: str, output_format: str, stream: TextIO) -> None:
    lines = _github_lines(path, report) if output_format == "github" else _text_lines(path, report, text, stream)
    for line in lines:
        print(line, file=stream)


def print_fixed(path: str, fixed: Sequence[tuple[Finding, str]]) -> None:
    sys.stdout.flush()
    # One fix may settle several findings.
    lines = dict.fromkeys(f"{printable(path)}:{finding.line}: fixed: {message}" for finding, message in fixed)
    for line in list(lines)[:FINDINGS_PER_RULE]:
        complain(line)
    if len(lines) > FINDINGS_PER_RULE:
        complain(f"{printable(path)}: and {counted(len(lines) - FINDINGS_PER_RULE, 'more fix', 'more fixes')}")


def print_diff(diff: str) -> None:
    """`patch` needs the very bytes, but a terminal must not act on them."""
    if sys.stdout.isatty():
        diff = "\n".join(printable(line.removesuffix("\r").expandtabs()) for line in diff.split("\n"))
    sys.stdout.buffer.write(diff.encode("utf-8", "surrogateescape"))


def as_json(outcomes: Iterable[Outcome], *, strict: bool) -> str:
    entries = []
    for outcome in outcomes:
        report = outcome.report
        findings = [finding._asdict() | {"fix": outcome.fixable.get(finding)} for finding in report.findings]
        fixed = [finding._asdict() | {"fix": {"message": message}} for finding, message in outcome.fixed]
        optional = {"omitted": report.omitted, "unchecked": report.unchecked, "fixed": fixed, "error": outcome.failure}
        entry = {"path": outcome.path, "ok": outcome.passes(strict=strict), "findings": findings}
        entries.append(entry | {key: value for key, value in optional.items() if value})
    return json.dumps({"files": entries}, indent=2)


def tally(outcomes: Sequence[Outcome], *, is_diff: bool) -> str:
    """One line: what was fixed, what is left, how much of that can be fixed, and what was not checked."""
    reports = [outcome.report for outcome in outcomes]
    fixed = sum(len(outcome.fixed) for outcome in outcomes)
    parts = [f"{fixed:,} fixed"] if fixed and not is_diff else []
    parts.append(_severities(reports) if any(report.findings for report in reports) else "valid")
    if is_diff:
        parts.append(f"--fix would make {counted(fixed, 'fix', 'fixes')}")
    elif fixable := sum(finding in each.fixable for each in outcomes for finding in each.report.findings):
        has_more = any(finding.rule in each.report.omitted for each in outcomes for finding in each.fixable)
        parts.append(f"{'at least ' if has_more else ''}{fixable:,} can be fixed with --fix")
    if unchecked := dict.fromkeys(f"[{shorten(name)}]" for report in reports for name in report.unchecked):
        parts.append(f"not checked: {listed(list(unchecked), 12)}")
    return f"{counted(len(outcomes), 'file')} checked: {'; '.join(parts)}"


def _severities(reports: Iterable[Report]) -> str:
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
