"""Validation: reading a document for its findings alone."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import Any

from .._base import files
from .._base.files import PathOrFile
from .._base.findings import Findings, Report
from .._base.values import checked_copy
from .document import Document, parts_of
from .reading import Reader, read_bare_scheduling, read_document, read_text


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
    site = None
    if schema is not None:
        from .._base.schema import SiteSchema

        site = SiteSchema(schema)

    def check(data: Any, findings: Findings) -> None:
        if bare_scheduling:
            read_bare_scheduling(data, findings)
        elif (parts := read_document(data, findings)) and inventory:
            from .._resources.inventory import misfit

            if fault := misfit(parts.resources, parts_of(inventory).resources):
                key = "nodelist" if fault[0] == "host-mismatch" else "R_lite"
                place = ("execution", key) if key in data.get("execution", ()) else ()
                findings.add(fault[0], place, fault[1])
        if site:
            site.check(data, findings)

    return check
