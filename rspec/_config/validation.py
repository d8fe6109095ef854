"""Validating a document, by itself or against a site."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import Any, Optional, Union, get_args

from .._document import inventory as inventory_rules
from .._document.checker import Checker, Role
from .._document.document import Document, parsed_r
from .._document.parsed import ParsedR
from .._document.reader import is_bare_scheduling, is_whole_r, read_bare_scheduling, read_document
from .._document.scheduling import Scheduling
from .._findings.errors import Error
from .._findings.findings import Findings, Path
from .._findings.report import Report
from .._ids import ranges
from .._ids.idset import IdSetLike, ranges_of
from .._os import files
from .._os.files import PathOrFile
from .._resources.fit import misfit
from .._resources.resources import Resources
from .._versions import Versions
from .._writers.base import Writer
from .model import PathMap, SiteModel
from .site import ConfigLike, site_of


def validate(
    source: Union[str, bytes, Mapping[str, Any], Document, Scheduling],
    *,
    schema: Optional[Mapping[str, Any]] = None,
    inventory: Optional[ConfigLike] = None,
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
    checker = checker_for(schema, inventory, role, is_bare=is_bare, exclude=exclude, versions=versions)
    if isinstance(source, (str, bytes, bytearray)):
        return checker.check_text(source if isinstance(source, str) else bytes(source), several=False).report
    return checker.check_value(source.to_dict() if isinstance(source, (Document, Scheduling)) else source)


def validate_file(
    file: PathOrFile,
    *,
    schema: Optional[Mapping[str, Any]] = None,
    inventory: Optional[ConfigLike] = None,
    role: Optional[Role] = None,
    scheduling: bool = False,
    exclude: IdSetLike = "",
    flux_core: Optional[str] = None,
    fluxion: Optional[str] = None,
) -> Report:
    """As `validate`, for a path or an open file, which may hold several documents one after another."""
    versions = Versions.parse(flux_core, fluxion)
    checker = checker_for(schema, inventory, role, is_bare=scheduling, exclude=exclude, versions=versions)
    return checker.check_text(files.read(file), several=True).report


def checker_for(
    schema: Any,
    inventory: ConfigLike | None,
    role: Role | None,
    *,
    is_bare: bool,
    versions: Versions,
    exclude: IdSetLike = "",
    path_map: PathMap | None = None,
) -> RoleChecker:
    site = site_of(inventory, path_map=path_map, versions=versions)
    return RoleChecker(schema, site, role, is_bare=is_bare, has_inventory=inventory is not None, exclude=exclude)


class RoleChecker(Checker):
    """Also checks what follows from a document's use: as an inventory, or within that of a site."""

    def __init__(
        self,
        schema: Any,
        site: SiteModel,
        role: Role | None,
        *,
        is_bare: bool,
        has_inventory: bool,
        exclude: IdSetLike = "",
    ) -> None:
        if role not in (None, *get_args(Role)):
            raise Error('role must be "inventory", "job" or None')
        if is_bare and role == "job":
            raise Error('a job is a whole R, so role="job" cannot go with a bare scheduling value')
        super().__init__(schema, is_bare=is_bare)
        self.role, self.site = role, site
        self._resources = parsed_r(site.base_inventory).resources if has_inventory else None
        self._is_inventory = role == "inventory" or (is_bare and has_inventory)
        self._excluded = ranges.union(site.excluded, ranges_of(exclude))
        self.adopter = site.adopter(self._excluded) if role == "job" else None

    def _judged(self, report: Report) -> Report:
        return inventory_rules.with_refusals(report, inventory_rules.REFUSED) if self._is_inventory else report

    def _read(self, data: Any, findings: Findings) -> None:
        if not (self._is_bare or (self._is_inventory and is_bare_scheduling(data))):
            self._check_document(data, findings)
        elif (writer := read_bare_scheduling(data, findings)) and self._is_inventory:
            path = ("scheduling",) if is_whole_r(data) else ()
            self._check_scheduling(writer, self._resources, path, findings)

    def _check_document(self, data: Any, findings: Findings) -> None:
        errors = findings.errors
        parts = read_document(data, findings, agreement=not self._is_inventory)
        if not parts:
            return
        has_no_errors = findings.errors == errors
        if self._resources:
            _check_fit(parts, self._resources, findings)
        if self.adopter and has_no_errors:
            self.adopter.check(parts, findings)
        if self._is_inventory and has_no_errors:
            inventory_rules.check_ranks(parts, findings)
            if parts.scheduling:
                self._check_scheduling(parts.scheduling, parts.resources, ("scheduling",), findings)

    def _check_scheduling(self, writer: Writer, resources: Resources | None, path: Path, findings: Findings) -> None:
        if writer.can_hold_graph:
            writer.check_fluxion_loads(path, findings)
        writer.check_inventory(resources, self._excluded, path, findings)


def _check_fit(parts: ParsedR, inventory: Resources, findings: Findings) -> None:
    if fault := misfit(parts.resources, inventory):
        rule, message = fault
        key = "nodelist" if rule == "host-mismatch" else "R_lite"
        findings.add(rule, ("execution", key) if key in parts.data.get("execution", ()) else (), message)
