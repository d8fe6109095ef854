"""The table of batch systems."""

from __future__ import annotations

import os
import shutil
from collections.abc import Mapping
from typing import Literal, get_args

from .._findings.errors import Error
from .._findings.messages import listed, quote
from . import _oar, _pbs, _sge, _slurm
from ._interface import System

SystemName = Literal["oar", "sge", "slurm", "pbs"]
SYSTEMS: tuple[SystemName, ...] = get_args(SystemName)

# Where a job has the variables of several, the first wins: Slurm can set those of PBS for old scripts.
TABLE = {
    "oar": _oar.SYSTEM,
    "sge": _sge.SYSTEM,
    "slurm": _slurm.SYSTEM,
    "pbs": _pbs.SYSTEM,
}


def system_named(name: str) -> System:
    if name not in TABLE:
        raise Error(f"{quote(name)} is not a batch system; rspec knows {listed(SYSTEMS)}")
    return TABLE[name]


def detected(environment: Mapping[str, str], notes: list[str], *, by_programs: bool) -> str:
    """The system whose job this process is in, or else, `by_programs`, the only one that is installed."""
    found = [name for name, system in TABLE.items() if system.current_job(environment)]
    if len(found) > 1:
        notes.append(f"the environment has jobs of {listed(found)}; this is {found[0]}'s, unless you name another")
    if found:
        return found[0]
    if not by_programs:
        titles = ", ".join(system.title for system in TABLE.values())
        raise Error(f"this is not inside a job of a known batch system ({titles}); name one with `job`")
    path = environment.get("PATH", os.defpath)
    found = [name for name, system in TABLE.items() if shutil.which(system.program, path=path)]
    if len(found) != 1:
        raise Error(f"name the batch system ({', '.join(SYSTEMS)}): PATH has {listed(found) or 'none of them'}")
    return found[0]


def given_settings(site: Mapping[str, str | None], *, reading: bool) -> dict[str, str]:
    """The settings that have a value. Each must be one that some system takes."""
    known = {own.name: own for system in TABLE.values() for own in system.settings if own.bears_on(reading=reading)}
    for name, value in site.items():
        if name not in known:
            raise TypeError(f"unexpected keyword argument {name!r}; the site settings are {listed(sorted(known))}")
        if known[name].choices and value not in (None, *known[name].choices):
            raise Error(f"`{name}` is {quote(str(value))}; it must be {' or '.join(known[name].choices)}")
    return {name: value for name, value in site.items() if value is not None}


def settings_of(system: System, given: Mapping[str, str], notes: list[str]) -> dict[str, str]:
    """Every setting of one system, with its default where it was not given."""
    own = {setting.name: given.get(setting.name, setting.default) for setting in system.settings}
    notes += [f"`{name}` means nothing to {system.title}" for name in given if name not in own]
    return own
