"""Checking a document for a use: as an inventory, or as a job of a site."""

from __future__ import annotations

from typing import Any, get_args

from .._document import inventory as inventory_rules
from .._document.checker import Checker, Role
from .._document.document import parsed_r
from .._document.parsed import ParsedR
from .._document.reader import is_bare_scheduling, is_whole_r, read_bare_scheduling, read_document
from .._findings.errors import Error
from .._findings.findings import Findings, Path
from .._findings.report import Report
from .._ids import ranges
from .._ids.idset import IdSetLike, ranges_of
from .._resources.fit import misfit
from .._resources.resources import Resources
from .._versions import Versions
from .._writers.base import Writer
from .model import PathMap, SiteModel
from .site import ConfigLike, site_of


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
