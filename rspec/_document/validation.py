"""The library's two ways to validate."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import Any

from .._findings.findings import Findings, Report
from .._json.copying import checked_copy
from .._os import files
from .._os.files import PathOrFile
from .._resources.fit import misfit
from .._resources.resources import Resources
from .document import Document, parts_of
from .parts import Parts
from .reader import Reader, read_bare_scheduling, read_document, read_text


def validate(
    source: str | bytes | Mapping[str, Any] | Document,
    *,
    schema: Mapping[str, Any] | None = None,
    inventory: Document | None = None,
) -> Report:
    """Find every fault of one document, given as JSON text or as its value. Bad content never raises.

    The document must also satisfy a site's JSON `schema`, and lie within an `inventory`, if given.
    """
    if isinstance(source, os.PathLike) or hasattr(source, "read"):
        raise TypeError("validate takes text or a mapping; use validate_file for a file")
    check = checker(schema, inventory)
    if isinstance(source, (str, bytes, bytearray)):
        return check_text(source if isinstance(source, str) else bytes(source), check, several=False)[0]
    findings = Findings()
    check(checked_copy(parts_of(source).data if isinstance(source, Document) else source, (), findings), findings)
    return findings.report()


def validate_file(
    file: PathOrFile, *, schema: Mapping[str, Any] | None = None, inventory: Document | None = None
) -> Report:
    """As `validate`, for a path or an open file, which may hold several documents one after another."""
    return check_text(files.read(file), checker(schema, inventory), several=True)[0]


def check_text(data: str | bytes, check: Reader[None], *, several: bool) -> tuple[Report, str]:
    """The report, and the text that its lines and columns count in."""
    findings = Findings()
    _, text = read_text(data, check, findings, several=several)
    return findings.report(text), text


def checker(schema: Any, inventory: Document | None, *, bare_scheduling: bool = False) -> Reader[None]:
    site = whole = None
    if schema is not None:
        from .._json.schema import SiteSchema

        site = SiteSchema(schema)
    if inventory is not None:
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
    if fault := misfit(parts.resources, inventory):
        rule, message = fault
        key = "nodelist" if rule == "host-mismatch" else "R_lite"
        findings.add(rule, ("execution", key) if key in parts.data.get("execution", ()) else (), message)
