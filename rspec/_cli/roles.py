"""The part of the command validate that only --as and --inventory need."""

from __future__ import annotations

from argparse import Namespace
from typing import Any

import rspec

from .._config.config import Configuration
from .._document.checker import Checker
from .._document.validation import RoleChecker
from .._ids.idset import ranges_of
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
        if is_config(arguments.inventory):
            excluded = rspec.excluded_ranks(arguments.inventory, inventory)
        if arguments.role == "job":
            scheduler = Configuration(arguments.inventory if is_config(arguments.inventory) else {}).scheduler
            adopter = scheduler.adopter(inventory, ranges_of(excluded))
            failure = adopter.failure and f"Fluxion would not start, since {adopter.failure}"
            note_blind_spot(scheduler.blind_spot(inventory) or failure)
    with about(arguments.schema or ""):
        return RoleChecker(
            schema, inventory, arguments.role, is_bare=arguments.scheduling, exclude=excluded, adopter=adopter
        )
