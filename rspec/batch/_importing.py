"""Finding a job, and reading it as R."""

from __future__ import annotations

import os
import re
import shutil
from collections.abc import Mapping
from typing import NamedTuple

from .._document.document import Document
from .._findings.errors import Error
from .._findings.messages import listed, quote
from ._allocation import as_document
from ._sources import NotRunning, Sources
from ._systems import SYSTEMS, TABLE, given_settings, settings_of, system_named

# Such as 12, 12_3, 12+1, 12.3 and 12[3].server. The first digit keeps a command from taking it for an option.
_IS_JOB_ID = re.compile(r"[0-9][\w.+@:\[\]-]{0,300}", re.ASCII).fullmatch


class Imported(NamedTuple):
    """A job's R, and what is assumed in it or missing from it."""

    R: Document
    notes: tuple[str, ...]


def import_job(
    system: str | None = None,
    job: str | int | None = None,
    *,
    environment: Mapping[str, str] | None = None,
    **site: str | None,
) -> Imported:
    """The R of a running job: by default the one that this process is in, under whichever system runs it.

    `environment` stands in for `os.environ`. `site` takes `gpu_property` (OAR) and `gpu_resource` (Grid Engine).
    Raises Error if there is no such job, and OSError if a command that is needed cannot be run.
    """
    given = given_settings(site, reading=True)
    environment = os.environ if environment is None else environment
    notes: list[str] = []
    if system is None:
        system = _detected(environment, notes, by_programs=job is not None)
    chosen = system_named(system)
    current = chosen.current_job(environment)
    if job is None and not current:
        raise Error(f"this is not inside a job of {chosen.title}; name a job with --job")
    wanted = str(current if job is None else job)
    if not _IS_JOB_ID(wanted):
        raise Error(f"{quote(wanted)} is not a job id")
    sources = Sources(environment, inside=wanted == current)
    sources.notes += notes
    return read_job(system, wanted, sources, given)


def read_job(name: str, job: str, sources: Sources, given: Mapping[str, str]) -> Imported:
    system = TABLE[name]
    site = settings_of(system, given, sources.notes)
    try:
        R = as_document(system.read(job, sources, site), name, job, sources.notes)
    except Error as error:
        causes = [] if isinstance(error, NotRunning) else sources.notes
        raise Error("; ".join([f"{system.title}: {error}", *causes])) from None
    return Imported(R, tuple(sources.notes))


def _detected(environment: Mapping[str, str], notes: list[str], *, by_programs: bool) -> str:
    found = [name for name, system in TABLE.items() if system.current_job(environment)]
    if len(found) > 1:
        notes.append(f"the environment has jobs of {listed(found)}; this is {found[0]}'s, unless you name another")
    if found:
        return found[0]
    if not by_programs:
        titles = ", ".join(system.title for system in TABLE.values())
        raise Error(f"this is not inside a job of a known batch system ({titles}); name a job with --job")
    path = environment.get("PATH", os.defpath)
    found = [name for name, system in TABLE.items() if shutil.which(system.program, path=path)]
    if len(found) != 1:
        raise Error(f"name the job's batch system ({', '.join(SYSTEMS)}): PATH has {listed(found) or 'none of them'}")
    return found[0]
