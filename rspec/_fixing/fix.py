"""The public call that fixes files."""

import os
from collections.abc import Collection, Mapping
from functools import partial
from typing import Any, NamedTuple, Optional

from .._config.model import PathMap
from .._config.roles import checker_for
from .._config.site import ConfigLike
from .._document.checker import Role
from .._document.reference import explain
from .._findings.errors import Error
from .._findings.report import Finding, Report, without_rules
from .._os.files import FilePath, is_config
from .._public import public
from .._versions import Versions
from .inspection import Inspect, inspect_documents, inspect_site
from .repair import Repair


@public
class Fixed(NamedTuple):
    """What `fix` did to one file.

    `fixes` has each finding that was fixed, with a sentence that says how. `report` has the findings that are left.
    `diff` is the change as `diff -u` prints it, and is empty if there is none.
    """

    fixes: dict[Finding, str]
    report: Report
    diff: str


def fix(
    path: FilePath,
    path_map: Optional[PathMap] = None,
    *,
    write: bool = True,
    ignore: Collection[str] = (),
    schema: Optional[Mapping[str, Any]] = None,
    inventory: Optional[ConfigLike] = None,
    role: Optional[Role] = None,
    scheduling: bool = False,
    flux_core: Optional[str] = None,
    fluxion: Optional[str] = None,
) -> dict[str, Fixed]:
    """Fix the faults that have just one reading, in a file of R or in a site, and return a `Fixed` for each file.

    A `.toml` file or a folder is a site, which is checked as by `validate_config`, with the files that it names. Any
    other file is checked as by `validate_file`. All other bytes stay, and each file is replaced atomically.
    Without `write`, no file is touched. Findings of the rules in `ignore` are neither fixed nor reported.
    """
    name, versions = os.fspath(path), Versions.parse(flux_core, fluxion)
    ignored = {ignore} if isinstance(ignore, str) else set(ignore)
    for rule in ignored:
        explain(rule)  # This raises for an unknown rule.
    inspect: Inspect
    if not is_config(name):
        checker = checker_for(schema, inventory, role, is_bare=scheduling, versions=versions, path_map=path_map)
        inspect = partial(inspect_documents, name, checker)
    elif schema is not None or inventory is not None or role == "job" or scheduling:
        raise Error('this is a configuration, but schema, inventory, scheduling and role="job" are for R')
    else:
        inspect = partial(inspect_site, name, path_map, versions)
    repair = Repair(inspect, ignored)
    repair.run()
    if write:
        repair.write()
    return {
        name: Fixed(dict(repair.fixed_in(name)), without_rules(checked.report, ignored), repair.diff(name))
        for name, checked in repair.after.files.items()
    }
