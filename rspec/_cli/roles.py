"""The part of the command validate that only --as and --inventory need."""

from __future__ import annotations

from argparse import Namespace
from typing import Any

from .._config.model import SiteModel
from .._config.roles import RoleChecker
from .._config.site import site_of
from .._document.checker import Checker
from .docio import read_inventory
from .sites import is_config, note_blind_spot, versions_in
from .streams import Refused, UsageError, about


def checker(arguments: Namespace, schema: Any) -> Checker:
    if arguments.role == "job" and arguments.scheduling:
        raise UsageError("a job is a whole R, so --as job cannot go with --scheduling")
    has_inventory = arguments.inventory is not None
    site = _read_site(arguments.inventory, dict(arguments.path_map)) if has_inventory else site_of(None)
    site = site_of(site, versions=versions_in(arguments))
    with about(arguments.schema or ""):
        made = RoleChecker(schema, site, arguments.role, is_bare=arguments.scheduling, has_inventory=has_inventory)
    if has_inventory and made.adopter:
        failure = made.adopter.failure and f"Fluxion would not start, since {made.adopter.failure}"
        note_blind_spot(site.scheduler.blind_spot(site.inventory) or failure)
    return made


def _read_site(path: str, path_map: dict[str, str]) -> SiteModel:
    try:
        inventory = read_inventory(path, path_map)
    except Refused:
        raise UsageError("nothing was checked, since the inventory has errors") from None
    site = site_of(path if is_config(path) else None, inventory)
    # A faulty exclusion is raised here, where it cannot be taken for a fault of the schema.
    _ = site.excluded
    return site
