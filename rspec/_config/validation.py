"""Validating a document, by itself or against a site."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import Any, Optional, Union

import rspec

from .._document.checker import Checker, Role
from .._document.document import Document
from .._document.scheduling import Scheduling
from .._findings.report import Report
from .._ids.idset import IdSetLike
from .._os import files
from .._os.files import FilePath, PathOrFile
from .._versions import Versions


def validate(
    source: Union[str, bytes, Mapping[str, Any], Document, Scheduling],
    *,
    schema: Optional[Mapping[str, Any]] = None,
    inventory: Union[rspec.Site, Document, Scheduling, FilePath, Mapping[str, Any], None] = None,
    role: Optional[Role] = None,
    scheduling: bool = False,
    exclude: IdSetLike = "",
    flux_core: Optional[str] = None,
    fluxion: Optional[str] = None,
) -> Report:
    """Find every fault of one document, given as JSON text or as its value. Bad content never raises.

    The document must also satisfy a site's JSON `schema`, and lie within an `inventory`, if given. A `role` adds the
    rules of that use: an "inventory" must be one that Flux runs on, and a "job" one that Fluxion adopts on reload.
    With `scheduling`, the source is a bare value of that key, which must then describe the `inventory` exactly.
    `exclude` has ranks that are kept from the scheduler. If `inventory` is a `Site` or a configuration, its excluded
    ranks and its settings for Fluxion apply too. `flux_core` and `fluxion` are as for `load_site`.

    >>> R = {"version": 1, "execution": {"R_lite": [{"rank": "1", "children": {"core": "0"}}], "nodelist": ["oak1"]}}
    >>> validate(R).findings
    ()
    >>> [finding.rule for finding in validate(R, role="inventory").findings]
    ['inventory-ranks']
    """
    if isinstance(source, os.PathLike) or hasattr(source, "read"):
        raise TypeError("validate takes text or a mapping; use validate_file for a file")
    is_bare = scheduling or isinstance(source, Scheduling)
    versions = Versions.parse(flux_core, fluxion)
    checker = _checker(schema, inventory, role, is_bare=is_bare, exclude=exclude, versions=versions)
    if isinstance(source, (str, bytes, bytearray)):
        return checker.check_text(source if isinstance(source, str) else bytes(source), several=False).report
    return checker.check_value(source.to_dict() if isinstance(source, (Document, Scheduling)) else source)


def validate_file(
    file: PathOrFile,
    *,
    schema: Optional[Mapping[str, Any]] = None,
    inventory: Union[rspec.Site, Document, Scheduling, FilePath, Mapping[str, Any], None] = None,
    role: Optional[Role] = None,
    scheduling: bool = False,
    exclude: IdSetLike = "",
    flux_core: Optional[str] = None,
    fluxion: Optional[str] = None,
) -> Report:
    """As `validate`, for a path or an open file, which may hold several documents one after another."""
    versions = Versions.parse(flux_core, fluxion)
    checker = _checker(schema, inventory, role, is_bare=scheduling, exclude=exclude, versions=versions)
    return checker.check_text(files.read(file), several=True).report


def _checker(
    schema: Any, inventory: Any, role: Role | None, *, is_bare: bool, exclude: IdSetLike, versions: Versions
) -> Checker:
    if inventory is None and role is None and exclude == "":
        return Checker(schema, is_bare=is_bare)
    # A plain R need not pay for importing all that rspec knows of a site.
    from .roles import checker_for

    return checker_for(schema, inventory, role, is_bare=is_bare, exclude=exclude, versions=versions)
