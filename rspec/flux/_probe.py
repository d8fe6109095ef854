"""A script for `flux python`, which prints what an instance knows of itself and its jobs as JSON. It only reads.

Flux's Python may be as old as 3.6 and need not have rspec, so this only fetches, and _snapshot.py interprets.
It must never send `sched-hello`, though that lists the very same jobs: the request can end housekeeping.
"""

import json
import os
import re
import sys
from typing import Any

_LISTED = ["priority", "userid", "t_submit", "queue"]
# How many requests are sent at once, so as not to burden a busy broker.
_BATCH = 256
# The flag of job-info.lookup that applies `flux update` to a jobspec.
_CURRENT = 2


def main() -> None:
    import flux.kvs  # type: ignore[import-not-found]

    step = "connect"
    try:
        handle = flux.Flux()
        step = "read the status of the resources"
        status = handle.rpc("resource.status", nodeid=0).get()
        answer = {"drained": status["drain"], "offline": status["offline"], "excluded": status["exclude"]}
        step = "read resource.R"
        try:
            # Inside a job, the default namespace is the job's own.
            answer["inventory"] = flux.kvs.get_key_direct(handle, "resource.R", namespace="primary")
        except PermissionError:
            if "--allow-guest" not in sys.argv:
                raise
            answer["inventory"] = status["R"]
            answer["allocated"] = handle.rpc("resource.sched-status", nodeid=0).get()["allocated"]
        step = "read the configuration"
        answer["config"] = handle.rpc("config.get").get()
        step = "list modules"
        paths = {module["name"]: module["path"] for module in handle.rpc("module.list", nodeid=0).get()["mods"]}
        answer["modules"] = list(paths)
        answer["version"] = handle.attr_get("version")
        answer["hostlist"] = handle.attr_get("hostlist")
        fluxion = paths.get("sched-fluxion-resource")
        answer["fluxion"] = fluxion and (_logged_version(handle) or _version_in_file(fluxion))
        step = "read the status of the queues"
        answer["queues"] = _queue_statuses(handle)
        step = "list jobs"
        # Pending jobs come first, so that one which starts meanwhile is met among the running.
        pending = _listed(handle, [*_LISTED, "dependencies"], filters=["pending"])
        is_guest = "allocated" in answer
        jobs = _listed(handle, [*_LISTED, "ranks", "expiration"] if is_guest else _LISTED, filters=["running"])
        if not is_guest:
            _look_up(handle, list(jobs.values()), ["R", "eventlog"])
            # Housekeeping comes last, so that a job which ends meanwhile is met there.
            step = "list housekeeping"
            _add_housekeeping(handle, jobs)
            _note_submitted_queues(handle, list(jobs.values()))
        answer["jobs"] = list(jobs.values())
        answer["pending"] = [job for jobid, job in pending.items() if jobid not in jobs]
        readable = [job for job in answer["pending"] if not is_guest or job["userid"] == os.getuid()]
        _look_up(handle, readable, ["jobspec"], _CURRENT)
    except OSError as error:
        answer = {"failure": {"step": step, "errno": error.errno, "reason": _reason(error)}}
    json.dump(answer, sys.stdout)


def _listed(handle: Any, attributes: "list[str]", **choice: Any) -> "dict[int, dict[str, Any]]":
    from flux.job import JobList  # type: ignore[import-not-found]

    listing = JobList(handle, attrs=attributes, user="all", max_entries=0, **choice)
    return {job["id"]: job for job in listing.fetch_jobs().get_jobs()}


def _add_housekeeping(handle: Any, jobs: "dict[int, dict[str, Any]]") -> None:
    from flux.job import JobID

    housekeeping = handle.rpc("job-manager.stats-get").get()["housekeeping"]["running"]
    ended = {int(JobID(name)): entry["allocated"] for name, entry in housekeeping.items()}
    unseen = {jobid: {"id": jobid} for jobid in ended if jobid not in jobs}
    if unseen:
        unseen.update(_listed(handle, _LISTED, ids=list(unseen)))
    _look_up(handle, list(unseen.values()), ["R", "eventlog"])
    jobs.update(unseen)
    for jobid, ranks in ended.items():
        jobs[jobid]["housekeeping"] = ranks


def _logged_version(handle: Any) -> "str | None":
    """Fluxion gives its version only in the log, when it is loaded. The log may have dropped that line since."""
    from flux.constants import FLUX_RPC_STREAMING  # type: ignore[import-not-found]

    log = handle.rpc("log.dmesg", {"follow": False}, nodeid=0, flags=FLUX_RPC_STREAMING)
    version = None
    try:
        while True:
            found = re.search(r" sched-fluxion-\S+ .* version (\d\S*)$", log.get_str())
            if found:
                version = found.group(1)
            log.reset()
    except OSError:
        return version


def _version_in_file(module: str) -> "str | None":
    """The text that Fluxion would log, from its module's file, if this host has that."""
    try:
        with open(module, "rb") as file:
            found = set(re.findall(rb"\0(\d+\.\d+\.\d+[-\w]*)\0", file.read()))
    except OSError:
        return None
    return found.pop().decode() if len(found) == 1 else None


def _queue_statuses(handle: Any) -> "list[dict[str, Any]]":
    names = handle.rpc("job-manager.queue-list").get()["queues"] or [None]
    requests = [handle.rpc("job-manager.queue-status", {"name": name} if name else {}) for name in names]
    return [{**request.get(), "name": name} for name, request in zip(names, requests)]


def _note_submitted_queues(handle: Any, jobs: "list[dict[str, Any]]") -> None:
    """Fluxion goes by the stored jobspec, which misses `flux update`."""
    moved = [job for job in jobs if '"attributes.system.queue"' in job.get("eventlog", "")]
    _look_up(handle, moved, ["jobspec"])
    for job in moved:
        if "jobspec" in job:
            job["submitted_queue"] = job.pop("jobspec")["attributes"]["system"].get("queue")


def _for_scheduling(text: str) -> "dict[str, Any]":
    """What a scheduler needs of a jobspec. The rest, such as its command and environment, is private."""
    jobspec = json.loads(text)
    system = jobspec.get("attributes", {}).get("system", {})
    kept = {key: system[key] for key in ("duration", "queue", "constraints") if key in system}
    return {"version": jobspec.get("version"), "resources": jobspec.get("resources"), "attributes": {"system": kept}}


def _look_up(handle: Any, jobs: "list[dict[str, Any]]", keys: "list[str]", flags: int = 0) -> None:
    """Give each job its keys, or the reason why not. A request fails whole, so each asks for one key."""
    wanted = [(job, key) for job in jobs for key in keys]
    for start in range(0, len(wanted), _BATCH):
        batch = wanted[start : start + _BATCH]
        payloads = [{"id": job["id"], "keys": [key], "flags": flags} for job, key in batch]
        requests = [handle.rpc("job-info.lookup", payload) for payload in payloads]
        for (job, key), request in zip(batch, requests):
            try:
                value = request.get()[key]
                job[key] = _for_scheduling(value) if key == "jobspec" else value
            except (OSError, ValueError) as error:
                job.setdefault("errors", {})[key] = _reason(error)


def _reason(error: Exception) -> str:
    return getattr(error, "strerror", None) or str(error)


if __name__ == "__main__":
    main()
