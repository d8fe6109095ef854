"""A script for `flux python`, which prints what an instance knows of its running jobs as JSON. It only reads.

Flux's Python may be as old as 3.6 and need not have rspec, so this only fetches, and _snapshot.py interprets.
It must never send `sched-hello`, though that lists the very same jobs: the request can end housekeeping.
"""

import json
import sys
from typing import Any

_LISTED = ["priority", "userid", "t_submit", "queue"]
# How many requests are sent at once, so as not to burden a busy broker.
_BATCH = 256


def main() -> None:
    import flux.job  # type: ignore[import-not-found]
    import flux.kvs  # type: ignore[import-not-found]

    step = "connect"
    try:
        handle = flux.Flux()
        step = "read resource.R"
        # Inside a job, the default namespace is the job's own.
        answer = {"inventory": flux.kvs.get_key_direct(handle, "resource.R", namespace="primary")}
        step = "read the configuration"
        answer["config"] = handle.rpc("config.get").get()
        step = "list modules"
        answer["modules"] = [module["name"] for module in handle.rpc("module.list", nodeid=0).get()["mods"]]
        step = "list jobs"
        running = flux.job.JobList(handle, attrs=_LISTED, filters=["running"], user="all", max_entries=0)
        jobs = {job["id"]: job for job in running.fetch_jobs().get_jobs()}
        _look_up(handle, list(jobs.values()), ["R", "eventlog"])
        # Housekeeping comes last, so that a job which ends meanwhile is met there.
        step = "list housekeeping"
        housekeeping = handle.rpc("job-manager.stats-get").get()["housekeeping"]["running"]
        ended = {int(flux.job.JobID(name)): entry["allocated"] for name, entry in housekeeping.items()}
        unseen = {jobid: {"id": jobid} for jobid in ended if jobid not in jobs}
        if unseen:
            for job in flux.job.JobList(handle, attrs=_LISTED, ids=list(unseen)).fetch_jobs().get_jobs():
                unseen[job["id"]].update(job)
        _look_up(handle, list(unseen.values()), ["R", "eventlog"])
        jobs.update(unseen)
        for jobid, ranks in ended.items():
            jobs[jobid]["housekeeping"] = ranks
        _note_submitted_queues(handle, list(jobs.values()))
        answer["jobs"] = list(jobs.values())
    except OSError as error:
        answer = {"failure": {"step": step, "errno": error.errno, "reason": _reason(error)}}
    json.dump(answer, sys.stdout)


def _note_submitted_queues(handle: Any, jobs: "list[dict[str, Any]]") -> None:
    """Fluxion goes by the stored jobspec, which misses `flux update`. All but its queue is private."""
    moved = [job for job in jobs if '"attributes.system.queue"' in job.get("eventlog", "")]
    _look_up(handle, moved, ["jobspec"])
    for job in moved:
        if "jobspec" in job:
            job["submitted_queue"] = json.loads(job.pop("jobspec")).get("attributes", {}).get("system", {}).get("queue")


def _look_up(handle: Any, jobs: "list[dict[str, Any]]", keys: "list[str]") -> None:
    """Give each job its keys, or the reason why not. A request fails whole, so each asks for one key."""
    wanted = [(job, key) for job in jobs for key in keys]
    for start in range(0, len(wanted), _BATCH):
        batch = wanted[start : start + _BATCH]
        requests = [handle.rpc("job-info.lookup", {"id": job["id"], "keys": [key], "flags": 0}) for job, key in batch]
        for (job, key), request in zip(batch, requests):
            try:
                job[key] = request.get()[key]
            except (OSError, ValueError) as error:
                job.setdefault("errors", {})[key] = _reason(error)


def _reason(error: Exception) -> str:
    return getattr(error, "strerror", None) or str(error)


if __name__ == "__main__":
    main()
