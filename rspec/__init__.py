"""Validate, build and edit R, the resource set document of the Flux resource manager (RFC 20)."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING

from . import _compat

if TYPE_CHECKING:
    from ._config.config import from_config
    from ._config.hwloc import from_hwloc
    from ._document.building import build
    from ._document.document import Document, Node
    from ._document.io import dump, dumps, from_dict, load, load_all, loads
    from ._document.validation import validate, validate_file
    from ._findings.errors import Error, InvalidDocument
    from ._findings.findings import Finding, Report
    from ._ids.hostlist import Hostlist
    from ._ids.idset import IdSet
    from ._recovery.recovery import Recovery, recover
    from ._recovery.results import Job, Problem, State
    from ._resources.terms import NO_LIMIT

__version__ = "0.1.0"

_compat.install()

__all__ = [
    "NO_LIMIT",
    "Document",
    "Error",
    "Finding",
    "Hostlist",
    "IdSet",
    "InvalidDocument",
    "Job",
    "Node",
    "Problem",
    "Recovery",
    "Report",
    "State",
    "build",
    "dump",
    "dumps",
    "from_config",
    "from_dict",
    "from_hwloc",
    "load",
    "load_all",
    "loads",
    "recover",
    "validate",
    "validate_file",
]

# Each name is imported on first use, so that a command starts with only what it needs.
_MODULES = {
    "_findings.errors": ["Error", "InvalidDocument"],
    "_findings.findings": ["Finding", "Report"],
    "_ids.hostlist": ["Hostlist"],
    "_ids.idset": ["IdSet"],
    "_document.building": ["build"],
    "_document.document": ["Document", "Node"],
    "_document.io": ["dump", "dumps", "from_dict", "load", "load_all", "loads"],
    "_document.validation": ["validate", "validate_file"],
    "_config.config": ["from_config"],
    "_config.hwloc": ["from_hwloc"],
    "_recovery.recovery": ["Recovery", "recover"],
    "_recovery.results": ["Job", "Problem", "State"],
    "_resources.terms": ["NO_LIMIT"],
    "_config.site": ["validate_config"],
    "_recovery.files": ["read_records"],
    "_pool.pool": ["Pool"],
    "_pool.errors": ["Busy", "Unsatisfiable"],
    "_inventories.topology": ["add_topology"],
    "_inventories.sync": ["sync"],
    "_render.comparison": ["Difference", "compare"],
    "_render.summary": ["summary"],
    "_render.tree": ["Branch", "tree"],
    "_render.drawing": ["draw"],
    "_render.export": ["export"],
}


def _import_on_first_use(name: str) -> object:
    for module, names in _MODULES.items():
        if name in names:
            globals()[name] = getattr(import_module(f"{__name__}.{module}"), name)
            return globals()[name]
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})


# Hidden from type checkers, which would then accept any misspelt name.
if not TYPE_CHECKING:
    __getattr__ = _import_on_first_use
