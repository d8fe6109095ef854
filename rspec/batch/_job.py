"""One running job, as R."""

import os
import re
from collections.abc import Mapping
from typing import Literal, NamedTuple, Optional, Union

from .._document.document import Document
from .._findings.errors import Error
from .._findings.messages import quote
from .._public import public
from ._allocation import doubts_of, held_shares, job_document, memory_label, resources_of
from ._sources import NotRunning, Sources
from ._systems import TABLE, SystemName, detected, given_settings, settings_of, system_named

HostField = Literal["NodeName", "NodeHostName"]

# Such as 12, 12_3, 12+1, 12.3 and 12[3].server. The first digit keeps a command from taking it for an option.
_IS_JOB_ID = re.compile(r"[0-9][\w.+@:\[\]-]{0,300}", re.ASCII).fullmatch


@public
class Imported(NamedTuple):
    """A job's R, and what is assumed in it or missing from it."""

    R: Document
    notes: tuple[str, ...]


def import_job(
    system: Optional[SystemName] = None,
    job: Union[str, int, None] = None,
    *,
    environment: Optional[Mapping[str, str]] = None,
    hosts_from: Optional[HostField] = None,
    **site: Optional[str],
) -> Imported:
    """The R of a running job: by default the one that this process is in, under whichever system runs it.

    `environment` stands in for `os.environ`. `hosts_from` is the field of Slurm's that names R's hosts. `site` takes
    `gpu_property` (OAR), and `gpu_resource` and `memory_resource` (Grid Engine).
    Raises Error if there is no such job, and OSError if a command that is needed cannot be run.

    >>> R, notes = import_job(environment={"PATH": "", "JOB_ID": "7", "HOSTNAME": "oak1", "NSLOTS": "2"})
    >>> str(R.nodelist), R.ncores, notes[0]
    ('oak1', 2, 'qstat is not on PATH')
    """
    given = given_settings({**site, "hosts_from": hosts_from}, reading=True)
    environment = os.environ if environment is None else environment
    notes: list[str] = []
    name = detected(environment, notes, by_programs=job is not None) if system is None else system
    chosen = system_named(name)
    current = chosen.current_job(environment)
    if job is None and not current:
        raise Error(f"this is not inside a job of {chosen.title}; name one with `job`")
    wanted = str(current if job is None else job)
    if not _IS_JOB_ID(wanted):
        raise Error(f"{quote(wanted)} is not a job id")
    sources = Sources(environment, inside=wanted == current)
    sources.notes += notes
    return read_job(name, wanted, sources, given)


def read_job(name: str, job: str, sources: Sources, given: Mapping[str, str]) -> Imported:
    system = TABLE[name]
    site = settings_of(system, given, sources.notes)
    try:
        allocation = system.read_job(job, sources, site)
        shares = held_shares(allocation, job)
        doubts = doubts_of(shares)
        allocation.notes += doubts.notes("they are numbered from 0 and may be another job's")
        labels = {"name": name, "job": job, **doubts.labels, **memory_label(shares)}
        R = job_document(allocation, resources_of(dict(enumerate(shares)), allocation.aliases), labels)
    except Error as error:
        causes = [] if isinstance(error, NotRunning) else sources.notes
        raise Error(f"{system.title}: " + "; ".join(dict.fromkeys([str(error), *causes]))) from None
    return Imported(R, tuple(dict.fromkeys(sources.notes + allocation.notes)))
