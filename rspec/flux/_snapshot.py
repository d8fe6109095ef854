"""A snapshot of a running Flux instance, with all that recovery needs."""

from __future__ import annotations

import contextlib
import errno
import json
import os
from pathlib import Path
from typing import NamedTuple

from .._document.io import loads
from .._findings.errors import Error
from .._findings.messages import printable, shorten
from .._json.values import Json
from .._os import files, programs
from .._os.files import FilePath
from .._os.programs import ProgramFailed

_PROBE = Path(__file__).with_name("_probe.py")
_PATIENCE_SECONDS = 600
_RECORD_KEYS = ("id", "priority", "userid", "t_submit", "queue", "R")


class Snapshot(NamedTuple):
    # The jobs that a scheduler would meet in `hello()`. R stays text, so that its faults are kept too.
    records: list[Json]
    inventory: str
    config: Json
    # Why Flux did not give the R of a job, by id.
    failed_lookups: dict[int, str]

    def save(self, folder: FilePath) -> None:
        contents = {
            "inventory.json": f"{self.inventory}\n",
            "config.json": f"{json.dumps(self.config, indent=2)}\n",
            "jobs.jsonl": "".join(f"{json.dumps(record)}\n" for record in self.records),
        }
        try:
            os.makedirs(folder, exist_ok=True)
        except FileExistsError:
            raise NotADirectoryError(errno.ENOTDIR, "this is a file, not a folder", os.fspath(folder)) from None
        for name, text in contents.items():
            files.write_atomically(Path(folder, name), text.encode())


def take_snapshot() -> Snapshot:
    """Ask the instance that `flux` would talk to, in one call however many jobs it has."""
    output = programs.run(
        ["flux", "python", str(_PROBE)],
        absent="run this where Flux is installed, or recover from files that --save wrote there",
        timeout=_PATIENCE_SECONDS,
    )
    try:
        # A site's wrapper may print a greeting first.
        answer = json.loads(output.strip().rpartition(b"\n")[2])
        if "failure" in answer:
            raise ProgramFailed(_explained(answer["failure"]))
        return _snapshot_of(answer)
    except (ValueError, LookupError, TypeError, AttributeError):
        printed = shorten(output.decode(errors="replace").strip()) or "nothing"
        raise ProgramFailed(f"`flux python` printed {printed}, not a snapshot; is this flux-core's flux?") from None


def _explained(failure: Json) -> str:
    reason = shorten(failure["reason"], 200)
    uri = os.environ.get("FLUX_URI")
    where = f"at {printable(uri)}" if uri else "on this host"
    if failure["errno"] in (errno.EPERM, errno.EACCES):
        return f"no permission to {failure['step']} ({reason}); run this as the owner of the Flux instance {where}"
    if failure["step"] == "connect":
        return f"no Flux instance answers {where} ({reason}); run this inside one, or set FLUX_URI"
    return f"could not {failure['step']} in the Flux instance {where}: {reason}"


def _snapshot_of(answer: Json) -> Snapshot:
    jobs = sorted(filter(_holds_resources, answer["jobs"]), key=lambda job: job["id"])
    return Snapshot(
        [_record_of(job) for job in jobs],
        json.dumps(answer["inventory"]),
        _for_recovery(answer["config"]),
        {job["id"]: job["errors"]["R"] for job in jobs if "R" not in job},
    )


def _holds_resources(job: Json) -> bool:
    """A job in CLEANUP may have given its resources back or never had any, and alloc-bypass takes none.

    The eventlog tells, where the jobspec does not: anyone can put alloc-bypass there, to no effect.
    """
    if "housekeeping" in job:
        return True
    try:
        events = {event["name"]: event for event in map(json.loads, job["eventlog"].splitlines())}
    except (ValueError, KeyError):
        # Better to count resources as held than to call them free.
        return True
    if "alloc" not in events:
        # An event reaches the eventlog a moment after it happens.
        return "R" in job or "exception" not in events
    return "free" not in events and not events["alloc"].get("context", {}).get("bypass")


def _record_of(job: Json) -> Json:
    record = {key: job[key] for key in _RECORD_KEYS if key in job}
    if "housekeeping" in job and "R" in job:
        # Recovery reports an R that has errors.
        with contextlib.suppress(Error):
            if released := loads(job["R"]).ranks - job["housekeeping"]:
                record["free"] = str(released)
    return record


def _for_recovery(config: Json) -> Json:
    """The rest of a site's configuration has no place in a snapshot, which may be passed around."""
    kept = {"queues": config.get("queues", {})}
    if "exclude" in config.get("resource", {}):
        kept["resource"] = {"exclude": config["resource"]["exclude"]}
    return kept
