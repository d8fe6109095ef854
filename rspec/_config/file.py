"""One file of a site: its text, its faults, and the comments that allow some of them."""

from __future__ import annotations

import copy
from collections.abc import Collection, Iterable
from typing import Any, TypeVar

from .._document.reader import Reader, read_text
from .._findings.edits import DropByteOrderMark
from .._findings.errors import Error, InvalidDocument
from .._findings.findings import Findings, Path
from .._findings.messages import describe, printable
from .._findings.places import Fault, Source
from .._findings.report import Report
from .._findings.rules import RULES
from .._json.values import Json
from . import toml
from .allowances import UNUSED, Allowance, read_allowances

T = TypeVar("T")


class File:
    """A mapping that was given in place of a file has no name."""

    def __init__(self, name: str, allowances: Iterable[Allowance] = ()) -> None:
        self.name = name
        self.text: str | None = None
        self.findings = Findings()
        self.is_toml = False
        # Errors in values that a comment allows. They are not reported, but are raised if such a value is needed.
        self.unreadable = Findings()
        self._used: set[Allowance] = set()
        self._set_allowances(allowances)

    def read_json(self, content: str | bytes, reader: Reader[T]) -> T | None:
        found, self.text = read_text(content, reader, self.findings, several=False)
        return found[0] if found else None

    def read_tables(self, content: bytes) -> Json | None:
        """As in Flux, a `.json` file is JSON and any other is TOML."""
        if self.name.endswith(".json"):
            return self.read_json(content, _json_tables)
        text = content.decode("utf-8", "surrogateescape")
        self.text, self.is_toml = text.removeprefix("\ufeff"), True
        if self.text != text:
            message = "the text starts with a byte order mark, which Flux refuses; save it as UTF-8 without one"
            self.findings.add("toml-unsupported", (), message, fix=DropByteOrderMark())
        tables = toml.parse(self.text, self.findings)
        if tables is not None:
            self._set_allowances(read_allowances(self.text))
            for fault in [fault for fault in self.findings.faults if self.allows(fault.rule, [fault.path])]:
                self.findings.remove(fault)
        return tables

    def allows(self, rule: str, paths: Collection[Path]) -> bool:
        """Whether a comment on the line of one of these paths names the rule. That comment is then in use."""
        found = [allowance for path in paths for allowance in self._by_place.get((rule, path), ())]
        self._used.update(found)
        return bool(found)

    def report_unused_allowances(self, *, is_checked_whole: bool) -> None:
        """If an error has stopped some checks, a comment may be for a finding that was never reached."""
        faulty = {fault.path for fault in self.findings.faults}
        for allowance in self.allowances if self.is_toml else ():
            may_be_needed = not is_checked_whole and allowance.rule in RULES and not allowance.paths & faulty
            if not (allowance in self._used or may_be_needed or self.allows(UNUSED, allowance.paths)):
                self.findings.offset = allowance.offset
                self.findings.add(UNUSED, (), allowance.why_unused())

    def report(self, unchecked: Iterable[str] = ()) -> Report:
        report = self._located(self.findings)
        return Report(report.findings, report.omitted, unchecked)

    def error_lines(self, pointers: str | tuple[str, ...] = "") -> list[str]:
        """The errors at or below some pointers, as the lines of an exception."""
        note = "; a comment allows this, but the site cannot be read without the value"
        allowed = [each._replace(message=each.message + note) for each in self._located(self.unreadable).findings]
        wanted = [finding for finding in (*self.report().findings, *allowed) if finding.pointer.startswith(pointers)]
        prefix = f"{printable(self.name)}:" if self.name else ""
        return [prefix + line for line in str(InvalidDocument(wanted)).splitlines()]

    def refusal(self) -> Error:
        """The exception for all errors of this file."""
        return Error("\n".join(self.error_lines()))

    def copy(self) -> File:
        file = copy.copy(self)
        file.findings, file.unreadable, file._used = copy.deepcopy(self.findings), Findings(), set(self._used)
        return file

    def _set_allowances(self, allowances: Iterable[Allowance]) -> None:
        self.allowances = list(allowances)
        self._by_place: dict[tuple[str, Path], list[Allowance]] = {}
        for allowance in self.allowances:
            for path in allowance.paths:
                self._by_place.setdefault((allowance.rule, path), []).append(allowance)

    def _located(self, findings: Findings) -> Report:
        faults = findings.faults
        if not faults or not self.is_toml or self.text is None:
            return findings.report(self.text)
        # Source can follow a path only through JSON, so paths in TOML are turned into offsets first.
        if any(fault.path for fault in faults):
            index = toml.KeyIndex(self.text)
            faults = [_at_offset(fault, index) for fault in faults]
        unplaced = findings.report()
        places = Source(self.text).places(faults)
        found = [each._replace(line=line, column=column) for each, (line, column) in zip(unplaced.findings, places)]
        return Report(sorted(found, key=lambda finding: (finding.line, finding.column)), unplaced.omitted)


def _at_offset(fault: Fault, index: toml.KeyIndex) -> Fault:
    return fault._replace(path=(), offset=index.offset(fault.path, at_key=fault.at_key)) if fault.path else fault


def _json_tables(value: Any, findings: Findings) -> Json | None:
    if type(value) is not dict:
        findings.add("type-invalid", (), f"a configuration must be an object, not {describe(value)}")
        return None
    return value
