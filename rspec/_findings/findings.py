"""Findings, the collector that readers put them in, and the report that users get."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple, Union

from .errors import InvalidDocument
from .limits import FINDINGS_PER_RULE
from .messages import shorten

# Keys and indexes from the top of a document. It becomes a pointer only when it is printed.
Path = tuple[Union[str, int], ...]


class Finding(NamedTuple):
    """One fault. `line` and `column` count from 1, and are None where there was no text."""

    rule: str
    severity: str
    pointer: str
    line: int | None
    column: int | None
    message: str

    def __str__(self) -> str:
        place = f"{self.line}:{self.column}: " if self.line else ""
        return f"{place}{self.severity} {self.rule}: {message_with_pointer(self)}"


def message_with_pointer(finding: Finding) -> str:
    return f"{finding.message} ({shorten(finding.pointer, 120)})" if finding.pointer else finding.message


class Report:
    """What validation found."""

    __slots__ = ("_findings", "_omitted")

    def __init__(self, findings: Iterable[Finding] = (), omitted: Mapping[str, int] | None = None) -> None:
        self._findings = tuple(findings)
        self._omitted = dict(omitted or {})

    @property
    def findings(self) -> tuple[Finding, ...]:
        """Errors and warnings, in the order of the text."""
        return self._findings

    @property
    def omitted(self) -> dict[str, int]:
        """For each rule with more than 100 findings, how many more it has."""
        return dict(self._omitted)

    @property
    def ok(self) -> bool:
        """Whether there is no error. There may be warnings."""
        return all(finding.severity != "error" for finding in self._findings)

    def __bool__(self) -> bool:
        return self.ok

    def __repr__(self) -> str:
        return f"<Report ok={self.ok} findings={len(self._findings)}>"


class Fault(NamedTuple):
    """A finding that has not been located yet."""

    rule: str
    path: Path
    message: str
    # Where in the text its document starts, or the exact place of a fault that has no path.
    offset: int
    at_key: bool


class Findings:
    """Collects the faults of one text, which may hold several documents."""

    __slots__ = ("_counts", "_settled", "errors", "faults", "notes", "offset")

    def __init__(self) -> None:
        self.faults: list[Fault] = []
        self.errors = 0
        self.offset = 0
        # What checks want to remember from one fault to the next.
        self.notes: dict[Any, Any] = {}
        self._counts: dict[str, int] = {}
        self._settled: set[tuple[int, Path]] = set()

    def add(self, rule: str, path: Path, message: str, *, at_key: bool = False) -> None:
        from .rules import RULES

        self.errors += RULES[rule].severity == "error"
        if (self.offset, path) not in self._settled:
            self._counts[rule] = self._counts.get(rule, 0) + 1
            if self._counts[rule] <= FINDINGS_PER_RULE:
                self.faults.append(Fault(rule, path, message, self.offset, at_key))

    def settle(self, path: Path) -> None:
        """Pass over further faults of this value: they follow from the one just reported."""
        self._settled.add((self.offset, path))

    def is_full(self, rule: str) -> bool:
        """Whether further findings of this rule are only counted."""
        return self._counts.get(rule, 0) >= FINDINGS_PER_RULE

    def report(self, text: str | None = None) -> Report:
        """The findings, with lines and columns if they were found in a text."""
        if not self.faults:
            return Report()
        from .places import Source
        from .rules import RULES

        places = [(None, None)] * len(self.faults) if text is None else Source(text).places(self.faults)
        found = [
            Finding(fault.rule, RULES[fault.rule].severity, pointer(fault.path), *place, fault.message)
            for fault, place in zip(self.faults, places)
        ]
        found.sort(key=lambda finding: (finding.line or 0, finding.column or 0))
        extra = {rule: count - FINDINGS_PER_RULE for rule, count in self._counts.items()}
        return Report(found, {rule: count for rule, count in extra.items() if count > 0})

    def raise_errors(self, text: str | None = None) -> None:
        if self.errors:
            raise InvalidDocument(self.report(text).findings)


def pointer(path: Path) -> str:
    """The JSON Pointer of RFC 6901."""
    return "".join("/" + str(step).replace("~", "~0").replace("/", "~1") for step in path)
