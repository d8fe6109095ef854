"""The part of the command validate that only --as and --inventory need."""

from __future__ import annotations

from argparse import Namespace
from typing import Any

import rspec

from .._document.checker import Checker
from .._document.validation import RoleChecker
from .docio import read_inventory
from .sites import is_config
from .streams import Refused, UsageError, about


def checker(arguments: Namespace, schema: Any) -> Checker:
    if arguments.role == "job" and arguments.scheduling:
        raise UsageError("a job is a whole R, so --as job cannot go with --scheduling")
    inventory, excluded = None, rspec.IdSet()
    if arguments.inventory is not None:
        try:
            inventory = read_inventory(arguments.inventory, dict(arguments.path_map))
        except Refused:
            raise UsageError("nothing was checked, since the inventory has errors") from None
        if is_config(arguments.inventory):
            excluded = rspec.excluded_ranks(arguments.inventory, inventory)
    with about(arguments.schema or ""):
        return RoleChecker(schema, inventory, arguments.role, is_bare=arguments.scheduling, exclude=excluded)
