"""A script for `flux python`: `inside.py FUNCTION` reads the arguments as JSON, and prints the result.

It does in one process what would take many `flux` commands. Its jobs hold resources and run nothing.
"""

import contextlib
import json
import sys
import time

import flux
import flux.job
import flux.kvs
from flux.job import JobspecV1

PATIENCE_SECONDS = 60
# How long a job that the scheduler has seen must wait, before it is taken to wait for ever.
GRACE_SECONDS = 0.4

handle = flux.Flux()


def events(job):
    log = handle.rpc("job-info.lookup", {"id": job, "keys": ["eventlog"], "flags": 0}).get()["eventlog"]
    return {event["name"]: event.get("context", {}) for event in map(json.loads, log.splitlines())}


def let_scheduler_run():
    """Return once the scheduler has answered all that it was asked before, and has had time to act on it."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while time.monotonic() < deadline:
        try:
            handle.rpc("sched.resource-status").get()
            break
        except OSError:
            time.sleep(0.05)
    for _ in range(4):
        time.sleep(GRACE_SECONDS / 4)
        handle.rpc("job-manager.stats-get").get()
        handle.rpc("sched.resource-status").get()
        flux.kvs.get(handle, "resource.R")


def outcome(job):
    """What becomes of a job that nothing holds up: "ran", "failed" or "stranded"."""
    for attempt in range(4):
        seen = events(job)
        if "alloc" in seen or "exception" in seen:
            return "ran" if "alloc" in seen else "failed"
        if attempt == 1:
            # When a job ends, Fluxion looks only at that job's queue, though another may share its hosts.
            with contextlib.suppress(OSError):
                handle.rpc("job-manager.urgency", {"id": job, "urgency": 17}).get()
        if attempt:
            let_scheduler_run()
        else:
            time.sleep(0.05)
    return "stranded"


def cancel(jobs):
    for job in jobs:
        with contextlib.suppress(OSError):
            flux.job.cancel(handle, job)
    for job in jobs:
        flux.job.event_wait(handle, job, "clean", raiseJobException=False)


def submit_one(queue=None, constraints=None, duration=1800, **shape):
    """The job's id, or None if Flux rejects it."""
    jobspec = JobspecV1.from_command(["true"], **shape)
    jobspec.duration = duration
    jobspec.setattr("system.exec.test.run_duration", "1h")
    if queue:
        jobspec.queue = queue
    if constraints:
        jobspec.setattr("system.constraints", constraints)
    try:
        return int(flux.job.submit(handle, jobspec))
    except OSError:
        return None


def submit(requests):
    """The id of each job, and whether it has started. One that is rejected or denied has no id."""
    jobs = [submit_one(**request) for request in requests]
    let_scheduler_run()
    seen = [events(job) if job else {"exception": {}} for job in jobs]
    return [[None if "exception" in each else job, "alloc" in each] for job, each in zip(jobs, seen)]


def try_alone(requests):
    """For each job, the R that it gets when it is the only one, or None."""
    given = []
    for request in requests:
        job = submit_one(**request)
        ran = job and outcome(job) == "ran"
        given.append(flux.job.job_kvs_lookup(handle, job, keys=["R"])["R"] if ran else None)
        cancel([job] if job else [])
    return given


def killed(jobs):
    let_scheduler_run()
    return [job for job in jobs if "alloc" in (seen := events(job)) and "exception" in seen]


def fates(jobs):
    """The fate of each job that is lost. Jobs are cancelled in turn, so that each meets an empty machine."""
    lost = dict.fromkeys(killed(jobs), "killed")
    waiting = list(jobs)
    while waiting:
        started = [job for job in waiting if "alloc" in events(job)]
        if not started and (fate := outcome(waiting[0])) != "ran":
            # A later job may have started just before the first was looked at.
            if any("alloc" in events(job) for job in waiting):
                continue
            lost[waiting[0]] = fate
        done = started or waiting[:1]
        cancel(done)
        waiting = [job for job in waiting if job not in done]
    return list(lost.items())


def in_effect():
    status = handle.rpc("resource.status").get()
    return {
        "R": flux.kvs.get(handle, "resource.R"),
        "config": handle.rpc("config.get").get(),
        "exclude": status["exclude"],
        "drain": status["drain"],
        "modules": [module["name"] for module in handle.rpc("module.list").get()["mods"]],
    }


if __name__ == "__main__":
    json.dump(globals()[sys.argv[1]](*json.load(sys.stdin)), sys.stdout)
