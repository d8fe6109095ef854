"""Checking documents for the faults that they have by themselves. A plain R needs no more than this."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

from .._findings.findings import Findings
from .._findings.places import Fault
from .._findings.report import Report
from .._json.copying import checked_copy
from .._json.schema import SiteSchema
from .reader import read_bare_scheduling, read_document, read_text

Role = Literal["inventory", "job"]


class Checked(NamedTuple):
    report: Report
    # The text that the report's lines and columns refer to.
    text: str
    # What the findings were made from, with the edits that their rules propose.
    faults: Sequence[Fault] = ()


class Checker:
    """Checks any number of documents, or of bare scheduling values, against rspec's rules and a site's `schema`."""

    # What a subclass checks the documents as, and the site that it checks them against.
    role: Role | None = None
    site: Any = None

    def __init__(self, schema: Any, *, is_bare: bool) -> None:
        self._schema = None if schema is None else SiteSchema(schema)
        self._is_bare = is_bare

    def check_text(self, data: str | bytes, *, several: bool) -> Checked:
        findings = Findings()
        _, text = read_text(data, self._check, findings, several=several)
        return Checked(self._judged(findings.report(text)), text, findings.faults)

    def check_value(self, value: Any) -> Report:
        findings = Findings()
        self._check(checked_copy(value, (), findings), findings)
        return self._judged(findings.report())

    def _check(self, data: Any, findings: Findings) -> None:
        self._read(data, findings)
        if self._schema:
            self._schema.check(data, findings)

    def _read(self, data: Any, findings: Findings) -> None:
        if self._is_bare:
            read_bare_scheduling(data, findings)
        else:
            read_document(data, findings)

    def _judged(self, report: Report) -> Report:
        return report
