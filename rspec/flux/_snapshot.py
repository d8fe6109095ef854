"""A snapshot of a running Flux instance, with all that `recover`, `plan` and `why` need."""

from __future__ import annotations

import contextlib
import errno
import json
import os
from collections import defaultdict
from pathlib import Path

from .._config.modules import RESOURCE as FLUXION_RESOURCE
from .._config.site import site_of
from .._document.io import dumps, from_dict, loads
from .._findings.errors import Error
from .._findings.messages import printable, shorten
from .._ids import ranges
from .._ids.hostlist import Hostlist
from .._ids.idset import IdSet, idset_of, ranges_of
from .._json.values import Json
from .._os import programs
from .._os.programs import ProgramFailed
from .._recovery.snapshot import Snapshot

_PROBE = Path(__file__).with_name("_probe.py")
_TIMEOUT_SECONDS = 600
_RECORD_KEYS = ("id", "priority", "userid", "t_submit", "queue", "R")
_PENDING_KEYS = ("priority", "userid", "t_submit", "queue", "dependencies", "jobspec")
_FLUXION_KEYS = ("load-file", "load-format", "match-policy")


def snapshot(*, allow_guest: bool = False) -> Snapshot:
    """Read the jobs, inventory and configuration of the instance that `flux` would talk to. Nothing is changed.

    This runs `flux python` once, however many jobs there are. It raises `rspec.Error` if Flux is not installed,
    if no instance answers, or if the caller may not read the instance's jobs.

    With `allow_guest`, a user who is not the owner gets what `flux resource list` and `flux jobs` show. That is enough
    for `rspec.why`, but not for `recover` or `plan`: each job is taken to hold all that is allocated on its nodes.
    """
    output = programs.run(
        ["flux", "python", str(_PROBE), *(["--allow-guest"] if allow_guest else [])],
        absent="run this where Flux is installed, or recover from files that --save wrote there",
        timeout=_TIMEOUT_SECONDS,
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
    config = _in_effect(answer)
    if "allocated" in answer:
        _fill_in_for_guest(answer, config)
    for job in answer["jobs"]:
        job["events"] = _last_events(job)
    jobs = sorted(filter(_holds_resources, answer["jobs"]), key=lambda job: job["id"])
    made = Snapshot(
        [_record_of(job) for job in jobs],
        json.dumps(answer["inventory"]),
        _for_recovery(config, answer["modules"]),
        {job["id"]: job["errors"]["R"] for job in jobs if "R" not in job},
    )
    queues = answer["queues"]
    vars(made).update(
        pending=[_pending_record_of(job) for job in sorted(answer["pending"], key=lambda job: job["id"])],
        settings=config,
        hostlist=Hostlist(answer["hostlist"]),
        drained=idset_of(ranges.unite(map(ranges_of, answer["drained"]))),
        drain_reasons=_by_reason(answer["drained"]),
        offline=IdSet(answer["offline"]),
        stopped_queues={each["name"]: each.get("stop_reason", "") for each in queues if not each["start"]},
        disabled_queues={each["name"]: each.get("disable_reason", "") for each in queues if not each["enable"]},
        modules=answer["modules"],
        flux_core=answer["version"],
        fluxion=answer.get("fluxion"),
    )
    return made


def _by_reason(drained: Json) -> dict[str, IdSet]:
    found = defaultdict(list)
    for ranks, entry in drained.items():
        found[entry.get("reason", "")].append(ranges_of(ranks))
    return {reason: idset_of(ranges.unite(parts)) for reason, parts in found.items()}


def _in_effect(answer: Json) -> Json:
    """The configuration with the exclusions in effect, which a reload of the configuration alone does not change."""
    config: Json = answer["config"]
    # Recovery reports an inventory or an exclusion that has errors.
    with contextlib.suppress(Error):
        inventory = {key: answer["inventory"][key] for key in ("version", "execution")}
        if site_of(config, inventory).excluded != ranges_of(answer["excluded"]):
            return {**config, "resource": {**config.get("resource", {}), "exclude": answer["excluded"]}}
    return config


def _fill_in_for_guest(answer: Json, config: Json) -> None:
    """A guest may read neither the instance's graph nor a job's R, but may be able to read the graph's file."""
    with contextlib.suppress(Error, OSError):
        if (scheduling := site_of(config).inventory.scheduling) is not None:
            answer["inventory"]["scheduling"] = scheduling
    allocated = from_dict(answer["allocated"])
    answer["jobs"] = [job for job in answer["jobs"] if not allocated.ranks.isdisjoint(job.get("ranks", ""))]
    for job in answer["jobs"]:
        job["R"] = dumps(allocated.select(ranks=job["ranks"]).replace(expiration=job.get("expiration")))
    # The jobs in housekeeping are not listed, so they get one record, under an id that no job has.
    if ended := allocated.ranks - idset_of(ranges.unite(ranges_of(job["ranks"]) for job in answer["jobs"])):
        answer["jobs"].append({"id": 0, "R": dumps(allocated.select(ranks=ended)), "housekeeping": str(ended)})


def _last_events(job: Json) -> dict[str, Json]:
    """The context of the last event of each name. Empty if the eventlog is unreadable."""
    try:
        return {event["name"]: event.get("context", {}) for event in map(json.loads, job["eventlog"].splitlines())}
    except (ValueError, KeyError):
        return {}


def _holds_resources(job: Json) -> bool:
    """A job in CLEANUP may have freed its resources or never had any, and a job under alloc-bypass takes none.

    This reads the eventlog rather than the jobspec, where anyone can write alloc-bypass to no effect.
    """
    if "housekeeping" in job:
        return True
    events = job["events"]
    if not events:
        # Better to count resources as held than to call them free.
        return True
    if "alloc" not in events:
        # An event reaches the eventlog a moment after it happens.
        return "R" in job or "exception" not in events
    return "free" not in events and not events["alloc"].get("bypass")


def _record_of(job: Json) -> Json:
    record = {key: job[key] for key in _RECORD_KEYS if key in job}
    if "housekeeping" in job:
        record["state"] = "housekeeping"
    if "submitted_queue" in job:
        record["jobspec"] = {"attributes": {"system": {"queue": job["submitted_queue"]}}}
    elif "queue" not in job and "t_submit" in job:
        # Flux has listed the job, so it is known to name no queue.
        record["jobspec"] = {}
    if "R" not in job:
        return record
    # Recovery reports an R that has errors.
    with contextlib.suppress(Error):
        if "housekeeping" in job and (released := loads(job["R"]).ranks - job["housekeeping"]):
            record["free"] = str(released)
        if "expiration" in (update := job["events"].get("resource-update", {})):
            stored = loads(job["R"])
            record["R"] = dumps(stored.replace(expiration=update["expiration"]))
            record["stored_expiration"] = stored.expiration or 0
    return record


def _pending_record_of(job: Json) -> Json:
    record = {"id": job["id"], "state": "pending", **{key: job[key] for key in _PENDING_KEYS if key in job}}
    if "jobspec" not in job:
        reason = job["errors"]["jobspec"] if "errors" in job else "the job is another user's"
        record["error"] = f"Flux did not give its jobspec: {reason}"
    return record


def _for_recovery(config: Json, modules: list[str]) -> Json:
    """Only the settings that recovery needs."""
    kept = {"queues": config.get("queues", {})}
    if "exclude" in config.get("resource", {}):
        kept["resource"] = {"exclude": config["resource"]["exclude"]}
    if FLUXION_RESOURCE in modules:
        table = site_of({FLUXION_RESOURCE: {}, **config}).tables_for_jobs().get(FLUXION_RESOURCE, {})
        kept[FLUXION_RESOURCE] = {key: table[key] for key in _FLUXION_KEYS if key in table}
    return kept
