"""What users get from a check: findings, in a report or in an exception."""

from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple, Optional

from .._public import public
from .messages import shorten
from .rules.rule import Severity


@public
class Finding(NamedTuple):
    """One fault. `line` and `column` count from 1, and are None where there was no text."""

    rule: str
    severity: Severity
    pointer: str
    line: Optional[int]
    column: Optional[int]
    message: str

    def __str__(self) -> str:
        place = f"{self.line}:{self.column}: " if self.line else ""
        return f"{place}{self.severity} {self.rule}: {message_with_pointer(self)}"


def message_with_pointer(finding: Finding) -> str:
    return f"{finding.message} ({shorten(finding.pointer, 120)})" if finding.pointer else finding.message


@public
class Report:
    """What validation found."""

    __slots__ = ("_findings", "_omitted", "_unchecked")

    def __init__(
        self,
        findings: Iterable[Finding] = (),
        omitted: Optional[Mapping[str, int]] = None,
        unchecked: Iterable[str] = (),
    ) -> None:
        self._findings = tuple(findings)
        self._omitted = dict(omitted or {})
        self._unchecked = tuple(unchecked)

    @property
    def findings(self) -> tuple[Finding, ...]:
        """Errors and warnings, in the order of the text."""
        return self._findings

    @property
    def omitted(self) -> dict[str, int]:
        """For each rule with more than 100 findings, how many more it has."""
        return dict(self._omitted)

    @property
    def unchecked(self) -> tuple[str, ...]:
        """The tables of a configuration file that rspec does not know, such as another project's."""
        # A report that an earlier release pickled has none.
        return getattr(self, "_unchecked", ())

    @property
    def ok(self) -> bool:
        """Whether there is no error. There may be warnings."""
        return all(finding.severity != "error" for finding in self._findings)

    def __bool__(self) -> bool:
        return self.ok

    def __repr__(self) -> str:
        return f"<Report ok={self.ok} findings={len(self._findings)}>"


def without_rules(report: Report, rules: Collection[str]) -> Report:
    kept = (finding for finding in report.findings if finding.rule not in rules)
    return Report(kept, {rule: count for rule, count in report.omitted.items() if rule not in rules}, report.unchecked)
