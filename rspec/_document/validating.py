"""The library's two ways to validate."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import Any

from .._base import files
from .._base.copying import checked_copy
from .._base.files import PathOrFile
from .._base.findings import Findings, Report
from .checking import check_text, checker
from .document import Document, parts_of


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
