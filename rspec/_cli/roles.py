"""The part of the command validate that only --as and --inventory need."""

from __future__ import annotations

from argparse import Namespace
from typing import Any

import rspec

from .._config.site import site_of
from .._document.checker import Checker
from .._document.validation import RoleChecker
from .._ids.idset import idset_of
from .docio import read_inventory
from .sites import is_config, note_blind_spot
from .streams import Refused, UsageError, about


def checker(arguments: Namespace, schema: Any) -> Checker:
    if arguments.role == "job" and arguments.scheduling:
        raise UsageError("a job is a whole R, so --as job cannot go with --scheduling")
    inventory, excluded, adopter = None, rspec.IdSet(), None
    if arguments.inventory is not None:
        try:
            inventory = read_inventory(arguments.inventory, dict(arguments.path_map))
        except Refused:
            raise UsageError("nothing was checked, since the inventory has errors") from None
        site = site_of(arguments.inventory if is_config(arguments.inventory) else None, inventory)
        excluded = idset_of(site.excluded)
        if arguments.role == "job":
            adopter = site.adopter()
            failure = adopter.failure and f"Fluxion would not start, since {adopter.failure}"
            note_blind_spot(site.scheduler.blind_spot(inventory) or failure)
    with about(arguments.schema or ""):
        return RoleChecker(
            schema, inventory, arguments.role, is_bare=arguments.scheduling, exclude=excluded, adopter=adopter
        )
