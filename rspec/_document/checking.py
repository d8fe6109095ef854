"""Reading documents for their findings alone, with the checks that are made on request."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from .._base.findings import Findings, Report
from .._resources.resources import Resources
from .parts import Parts
from .reading import Reader, read_bare_scheduling, read_document, read_text

if TYPE_CHECKING:
    from .document import Document


def check_text(data: str | bytes, check: Reader[None], *, several: bool) -> tuple[Report, str]:
    """The report, and the text that its lines and columns count in."""
    findings = Findings()
    _, text = read_text(data, check, findings, several=several)
    return findings.report(text), text


def checker(schema: Any, inventory: Document | None, *, bare_scheduling: bool = False) -> Reader[None]:
    site = whole = None
    if schema is not None:
        from .._base.schema import SiteSchema

        site = SiteSchema(schema)
    if inventory is not None:
        from .document import parts_of

        whole = parts_of(inventory).resources

    def check(data: Any, findings: Findings) -> None:
        if bare_scheduling:
            read_bare_scheduling(data, findings)
        elif (parts := read_document(data, findings)) and whole:
            _check_fit(parts, whole, findings)
        if site:
            site.check(data, findings)

    return check


def _check_fit(parts: Parts, inventory: Resources, findings: Findings) -> None:
    from .._resources.inventory import misfit

    if fault := misfit(parts.resources, inventory):
        rule, message = fault
        key = "nodelist" if rule == "host-mismatch" else "R_lite"
        findings.add(rule, ("execution", key) if key in parts.data.get("execution", ()) else (), message)
