"""Replay a trace in the Standard Workload Format on a pool, in order of arrival and with backfill.

python examples/replay_swf.py examples/trace.swf examples/cluster.json
"""

import heapq
import statistics
import sys
from pathlib import Path
from typing import NamedTuple

import rspec


class Job(NamedTuple):
    submit: int
    id: int
    runtime: int
    limit: int
    cores: int
    jobspec: dict


def read_trace(path):
    """A comment starts with a semicolon, and -1 stands for a value that is not known."""
    for number, line in enumerate(Path(path).read_text(errors="replace").splitlines()):
        if fields := line.partition(";")[0].split():
            _, submit, _, runtime, used, _, _, asked, limit = (int(float(field)) for field in fields[:9])
            cores, limit = asked if asked > 0 else used, limit if limit > 0 else runtime
            slots = {"type": "slot", "count": cores, "with": [{"type": "core", "count": 1}]}
            jobspec = {"resources": [slots], "attributes": {"system": {"duration": limit}}}
            if submit >= 0 and runtime > 0 and cores > 0:
                yield Job(submit, number, min(runtime, limit), limit, cores, jobspec)


def replay(pool, jobs, depth):
    """Each job's start. Any of the first `depth` jobs may start, if it will end before the first can."""
    events, waiting, starts = sorted((job.submit, "submit", job) for job in jobs), [], {}
    while events:
        now, event, job = heapq.heappop(events)
        if event == "submit":
            waiting.append(job)
        else:
            pool.release(job.id)
        passed, first_start = [], None
        while waiting and len(passed) < depth:
            job = waiting.pop(0)
            if (not passed or now + job.limit <= first_start) and pool.fits(job.jobspec, now):
                pool.allocate(job.id, job.jobspec, now, scheduling=False)
                starts[job.id] = now
                heapq.heappush(events, (now + job.runtime, "end", job))
            else:
                first_start = first_start if passed else pool.earliest_start(job.jobspec, now)
                passed.append(job)
        waiting[:0] = passed
    return starts


def main(trace, inventory):
    pool = rspec.Pool(rspec.load(inventory).replace(expiration=None))
    cores, every = pool.free.ncores, list(read_trace(trace))
    jobs = [job for job in every if job.cores <= cores]
    print(f"{len(jobs)} jobs on {cores} cores, leaving out {len(every) - len(jobs)} too large")
    for name, depth in {"In order": 1, "Backfill": 100}.items() if jobs else ():
        starts = replay(pool.copy(), jobs, depth)
        waits = [starts[job.id] - job.submit for job in jobs]
        seconds = max(starts[job.id] + job.runtime for job in jobs) - min(job.submit for job in jobs)
        used = sum(job.cores * job.runtime for job in jobs) / (cores * seconds)
        print(f"{name}: mean wait {statistics.mean(waits):,.0f} s, longest {max(waits):,} s, utilisation {used:.0%}")


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit("usage: replay_swf.py TRACE INVENTORY")
    main(*sys.argv[1:])
