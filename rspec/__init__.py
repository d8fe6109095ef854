"""Validate, build and edit R, the resource set document of the Flux resource manager (RFC 20)."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING

from ._base.errors import Error, InvalidDocument
from ._base.findings import Finding, Report
from ._base.hosts.hostlist import Hostlist
from ._base.idset import IdSet
from ._document.building import build
from ._document.document import Document, Node
from ._document.io import dump, dumps, from_dict, load, load_all, loads
from ._document.validating import validate, validate_file
from ._resources.terms import NO_LIMIT

if TYPE_CHECKING:
    from ._flux.config import from_config
    from ._flux.hwloc import from_hwloc
    from ._recovery.recovery import Recovery, recover
    from ._recovery.results import Job, Problem, State

__version__ = "0.1.0"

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

# Imported on first use, so that `rspec validate` starts quickly.
_LATE = {
    "from_config": "_flux.config",
    "from_hwloc": "_flux.hwloc",
    "Recovery": "_recovery.recovery",
    "recover": "_recovery.recovery",
    "Job": "_recovery.results",
    "Problem": "_recovery.results",
    "State": "_recovery.results",
}

if not TYPE_CHECKING:

    def __getattr__(name):
        if name not in _LATE:
            raise AttributeError(f"module 'rspec' has no attribute {name!r}")
        return getattr(import_module(f"rspec.{_LATE[name]}"), name)

    def __dir__():
        return [*__all__, "__version__"]
