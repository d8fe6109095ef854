"""The table of batch systems."""

from __future__ import annotations

from collections.abc import Mapping

from .._findings.errors import Error
from .._findings.messages import listed, quote
from . import _oar, _pbs, _sge, _slurm
from ._interface import System

# Where a job has the variables of several, the first wins: Slurm can set those of PBS for old scripts.
TABLE = {
    "oar": _oar.SYSTEM,
    "sge": _sge.SYSTEM,
    "slurm": _slurm.SYSTEM,
    "pbs": _pbs.SYSTEM,
}
SYSTEMS = tuple(TABLE)


def system_named(name: str) -> System:
    if name not in TABLE:
        raise Error(f"{quote(name)} is not a batch system; rspec knows {listed(SYSTEMS)}")
    return TABLE[name]


def given_settings(site: Mapping[str, str | None], *, reading: bool) -> dict[str, str]:
    """The settings that have a value. Each must be one that some system takes."""
    known = {setting.name for system in TABLE.values() for setting in system.settings if setting.read or not reading}
    for name in site.keys() - known:
        raise TypeError(f"unexpected keyword argument {name!r}; the site settings are {listed(sorted(known))}")
    return {name: value for name, value in site.items() if value is not None}


def settings_of(system: System, given: Mapping[str, str], notes: list[str]) -> dict[str, str]:
    """Every setting of one system, with its default where it was not given."""
    own = {setting.name: given.get(setting.name, setting.default) for setting in system.settings}
    notes += [f"{flag_of(name)} means nothing to {system.title}" for name in given if name not in own]
    return own


def flag_of(setting: str) -> str:
    return "--" + setting.replace("_", "-")
