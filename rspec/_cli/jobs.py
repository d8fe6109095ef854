"""Reading the jobs that a command is given: from files of records, a saved snapshot, or the running instance."""

from __future__ import annotations

import os
from argparse import Namespace
from collections.abc import Iterator, Sequence
from typing import Any

from .. import flux
from .._findings.errors import Error
from .._findings.messages import printable, shorten
from .._recovery.files import records_in
from .._recovery.jobid import f58
from .._recovery.snapshot import Snapshot
from .._versions import CORE, FLUXION, OLDEST, parse_release
from . import streams
from .streams import working


def read_snapshot(
    arguments: Namespace, paths: Sequence[str], save: str | None = None, *, allow_guest: bool = False
) -> Snapshot | None:
    """That of --from-flux, or the saved one that `paths` names. --flux-core and --fluxion override its versions."""
    if arguments.from_flux and paths:
        raise streams.UsageError("--from-flux reads the jobs from Flux, so name no file of them")
    if arguments.from_flux:
        snapshot = ask_flux(save, allow_guest=allow_guest)
    elif len(paths) == 1 and os.path.isdir(paths[0]):
        snapshot = Snapshot.load(paths[0])
    else:
        return None
    snapshot.flux_core = arguments.flux_core or _known_release(CORE, snapshot.flux_core)
    snapshot.fluxion = arguments.fluxion or _known_release(FLUXION, snapshot.fluxion)
    return snapshot


def _known_release(project: str, version: str | None) -> str | None:
    """An instance is still read if its release is older than those that rspec knows."""
    try:
        parse_release(project, version)
    except Error as error:
        streams.complain(f"{error}, so the instance is taken to run {OLDEST[project]}")
        return OLDEST[project].number
    return version


def ask_flux(folder: str | None = None, *, allow_guest: bool = False) -> Snapshot:
    with working("asking Flux"):
        snapshot = flux.snapshot(allow_guest=allow_guest)
    if folder is not None:
        snapshot.save(folder)
    for job, reason in snapshot.failed_lookups.items():
        streams.complain(f"Flux did not give the R of job {f58(job)}: {shorten(reason, 200)}")
    return snapshot


def read_records(paths: Sequence[str]) -> Iterator[Any]:
    for path in paths:
        records = list(records_in(streams.read_input(path), streams.name_of(path)))
        if not records:
            streams.complain(f"{printable(streams.name_of(path))} has no job records")
        yield from records
