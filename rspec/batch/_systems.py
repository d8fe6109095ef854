"""The table of batch systems, and choosing one with its options."""

from __future__ import annotations

import os
import shutil
from collections.abc import Mapping
from typing import Literal, get_args

from .._findings.errors import Error
from .._findings.messages import listed, quote
from . import _oar, _pbs, _sge, _slurm
from ._interface import Options, System

SystemName = Literal["oar", "sge", "slurm", "pbs"]
"""The name of a batch system. "sge" stands for every kind of Grid Engine, and "pbs" also for Torque."""

SYSTEMS: tuple[SystemName, ...] = get_args(SystemName)
"""The names of the batch systems that rspec knows."""

# If a job has the variables of several systems, the first wins: Slurm can set those of PBS for old scripts.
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


def enclosing_system(environment: Mapping[str, str], notes: list[str]) -> str | None:
    """The name of the system whose job has this environment, if there is one."""
    found = [name for name, system in TABLE.items() if system.current_job(environment)]
    if len(found) > 1:
        notes.append(f"the environment has jobs of {listed(found)}; {found[0]} is read unless you name another system")
    return found[0] if found else None


def installed_system(environment: Mapping[str, str]) -> str:
    """The name of the only system whose commands are on PATH."""
    path = environment.get("PATH", os.defpath)
    found = [name for name, system in TABLE.items() if shutil.which(system.program, path=path)]
    if len(found) != 1:
        raise Error(f"name the batch system ({', '.join(SYSTEMS)}), since PATH has {listed(found) or 'none of them'}")
    return found[0]


def check_options(keywords: Mapping[str, str | None], *commands: str) -> Options:
    """Refuse an option that no system takes for these commands, and return those that have a value."""
    known = {
        option.name: option
        for system in TABLE.values()
        for option in system.options
        if {*commands} & {*option.commands}
    }
    for name, value in keywords.items():
        if name not in known:
            raise TypeError(f"unexpected keyword argument {name!r}; the options are {listed(sorted(known))}")
        choices = known[name].choices
        if choices and value is not None and value not in choices:
            raise Error(f"`{name}` is {quote(str(value))}; it must be {' or '.join(choices)}")
    return {name: value for name, value in keywords.items() if value is not None}


def options_for(system: System, given: Options, notes: list[str]) -> Options:
    """Every option of one system, with its default where it was not given."""
    options = {option.name: given.get(option.name, option.default) for option in system.options}
    notes += [
        f"`{name}` is ignored, since it does not apply to {system.title}" for name in given if name not in options
    ]
    return options
