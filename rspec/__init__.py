"""Validate, build and edit R, the resource set document of the Flux resource manager (RFC 20)."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING

from . import _compat
from ._public import _unpickle as _unpickle

if TYPE_CHECKING:
    from ._config.hwloc import from_hwloc
    from ._config.site import Site, excluded_ranks, from_config, load_site, validate_config
    from ._config.validation import validate, validate_file
    from ._document.building import build
    from ._document.document import Document
    from ._document.io import dump, dumps, from_dict, from_scheduling, load, load_all, loads
    from ._document.node import Node
    from ._document.reference import explain, rules, schema
    from ._document.scheduling import Scheduling, load_scheduling
    from ._document.verbs import Verification, append, verify
    from ._findings.errors import Error, InvalidDocument
    from ._findings.report import Finding, Report
    from ._findings.rules.rule import Rule
    from ._fixing.fix import Fixed, fix
    from ._ids.hostlist import Hostlist
    from ._ids.idset import IdSet
    from ._inventories.changes import Change, Synced
    from ._inventories.sync import sync
    from ._inventories.topology import add_topology
    from ._plan.admission import Answer
    from ._plan.harm import Harm
    from ._plan.plan import plan
    from ._plan.report import Plan
    from ._plan.steps import Step
    from ._plan.why import why
    from ._pool.errors import Busy, Unsatisfiable
    from ._pool.pool import Pool
    from ._recovery.files import read_records
    from ._recovery.recovery import Recovery, recover
    from ._recovery.results import Job, Problem, State
    from ._render.comparison import compare
    from ._render.difference import Difference
    from ._render.drawing import draw
    from ._render.export import export
    from ._render.summary import summary
    from ._render.tree import Branch, tree
    from ._resources.terms import NO_LIMIT

__version__ = "0.2.0"

_compat.install()

__all__ = [
    "NO_LIMIT",
    "Answer",
    "Branch",
    "Busy",
    "Change",
    "Difference",
    "Document",
    "Error",
    "Finding",
    "Fixed",
    "Harm",
    "Hostlist",
    "IdSet",
    "InvalidDocument",
    "Job",
    "Node",
    "Plan",
    "Pool",
    "Problem",
    "Recovery",
    "Report",
    "Rule",
    "Scheduling",
    "Site",
    "State",
    "Step",
    "Synced",
    "Unsatisfiable",
    "Verification",
    "add_topology",
    "append",
    "build",
    "compare",
    "draw",
    "dump",
    "dumps",
    "excluded_ranks",
    "explain",
    "export",
    "fix",
    "from_config",
    "from_dict",
    "from_hwloc",
    "from_scheduling",
    "load",
    "load_all",
    "load_scheduling",
    "load_site",
    "loads",
    "plan",
    "read_records",
    "recover",
    "rules",
    "schema",
    "summary",
    "sync",
    "tree",
    "validate",
    "validate_config",
    "validate_file",
    "verify",
    "why",
]

# Each name is imported on first use, so that a command starts with only what it needs.
_MODULES = {
    "_config.hwloc": ["from_hwloc"],
    "_config.site": ["Site", "excluded_ranks", "from_config", "load_site", "validate_config"],
    "_document.building": ["build"],
    "_document.document": ["Document"],
    "_document.io": ["dump", "dumps", "from_dict", "load", "load_all", "loads", "from_scheduling"],
    "_document.node": ["Node"],
    "_document.reference": ["explain", "rules", "schema"],
    "_document.scheduling": ["Scheduling", "load_scheduling"],
    "_config.validation": ["validate", "validate_file"],
    "_document.verbs": ["Verification", "append", "verify"],
    "_findings.errors": ["Error", "InvalidDocument"],
    "_findings.report": ["Finding", "Report"],
    "_findings.rules.rule": ["Rule"],
    "_fixing.fix": ["Fixed", "fix"],
    "_ids.hostlist": ["Hostlist"],
    "_ids.idset": ["IdSet"],
    "_inventories.changes": ["Change", "Synced"],
    "_inventories.sync": ["sync"],
    "_inventories.topology": ["add_topology"],
    "_plan.admission": ["Answer"],
    "_plan.harm": ["Harm"],
    "_plan.plan": ["plan"],
    "_plan.report": ["Plan"],
    "_plan.steps": ["Step"],
    "_plan.why": ["why"],
    "_pool.errors": ["Busy", "Unsatisfiable"],
    "_pool.pool": ["Pool"],
    "_recovery.files": ["read_records"],
    "_recovery.recovery": ["Recovery", "recover"],
    "_recovery.results": ["Job", "Problem", "State"],
    "_render.comparison": ["compare"],
    "_render.difference": ["Difference"],
    "_render.drawing": ["draw"],
    "_render.export": ["export"],
    "_render.summary": ["summary"],
    "_render.tree": ["Branch", "tree"],
    "_resources.terms": ["NO_LIMIT"],
}


def _import_on_first_use(name: str) -> object:
    if name in ("batch", "flux", "typing"):
        return import_module(f"{__name__}.{name}")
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
