"""Time rspec.Pool, in processor time and without the time to make the pool and adopt its jobs.

flux       On 11,520 nodes with 10,000 jobs, on a tenth of that, and beside Flux's pool if `flux` is on PATH
fluxion    With a graph of 1,024 nodes, beside Fluxion if `resource-query` is on PATH
placement  `within`, `order` and `together`, beside a plain allocation
backfill   A replay of 5,000 jobs on 1,000 nodes, beside a bare count of nodes
"""

import argparse
import heapq
import io
import json
import random
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import workloads

WORK = {
    "nodes": "Allocate 1 to 4 whole nodes, write R, release",
    "cores": "The same for 1 to 4 slots of 8 cores and a GPU",
    "queue": "The same in a queue, with its constraint",
    "sockets": "The same on nodes of 4 sockets (TreePool)",
    "busy": "Find that a job must wait",
    "backfill": "Copy the pool, and release 300 jobs",
}


class Ours:
    cycles = 1000

    def __init__(self, inventory, jobs):
        import rspec

        self.busy = rspec.Busy
        self.pool = rspec.Pool(inventory, policy="spread")
        for job in jobs:
            self.pool.adopt(job)

    def allocate(self, job, jobspec):
        return self.pool.allocate(job, jobspec).to_dict()

    def release(self, pool, job):
        pool.release(job)


class Theirs:
    cycles = 12

    def __init__(self, inventory, jobs):
        from flux.resource.ResourcePool import ResourcePool
        from flux.resource.TreePool import TreePool

        self.busy = ResourcePool.InsufficientResources
        self.pool = (TreePool if "scheduling" in inventory else ResourcePool)(inventory)
        for job in jobs:
            self.pool.register_alloc(job["id"], ResourcePool(job["R"]))

    def allocate(self, job, jobspec):
        return self.pool.alloc(job, self.pool.parse_resource_request(jobspec)).to_dict()

    def release(self, pool, job):
        pool.free(job)


def inventory_of(work, nodes):
    inventory = workloads.document(0, nodes - 1, properties={"batch": workloads.span(nodes // 10, nodes - 1)})
    if work == "sockets":
        topo = {"socket": [{"cores": workloads.span(24 * n, 24 * n + 23), "gpus": str(n)} for n in range(4)]}
        inventory["scheduling"] = {"writer": "TreePool", "children": [{"ranks": f"0-{nodes - 1}", "topo": topo}]}
    return inventory


def jobspec_of(work, count, duration=600, gpus=1):
    inside = [{"type": "core", "count": 8}, {"type": "gpu", "count": gpus}][: 1 + bool(gpus)]
    top = {"type": "slot", "count": count, "label": "task", "with": inside}
    if work in ("nodes", "busy"):
        top = {"type": "node", "count": count, "exclusive": True, "with": [{**top, "count": 1}]}
    queue = {"queue": "batch", "constraints": {"properties": ["batch"]}} if work == "queue" else {}
    tasks = [{"command": ["true"], "slot": "task", "count": {"per_slot": 1}}]
    return {"version": 1, "resources": [top], "tasks": tasks, "attributes": {"system": {"duration": duration, **queue}}}


def seconds_here(side, work, scale):
    nodes = round(workloads.NODES * scale)
    jobs = workloads.jobs(nodes, round(workloads.JOBS * scale))
    driver = {"rspec": Ours, "flux": Theirs}[side](inventory_of(work, nodes), jobs)
    jobspecs = [jobspec_of(work, nodes if work == "busy" else 1 + n % 4) for n in range(driver.cycles)]
    start = time.process_time()
    if work == "backfill":
        trial = driver.pool.copy()
        for job in jobs[:300]:
            driver.release(trial, job["id"])
        return time.process_time() - start
    for job, jobspec in enumerate(jobspecs, 10**6):
        try:
            driver.allocate(job, jobspec)
        except driver.busy:
            assert work == "busy"
        else:
            driver.release(driver.pool, job)
    return (time.process_time() - start) / driver.cycles


def best(runs, side, work, scale):
    python = ["flux", "python"] if side == "flux" else [sys.executable]
    command = [*python, __file__, "--inside", side, work, str(scale)]
    return min(float(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout) for _ in range(runs))


def beside_flux(runs):
    print("| Work | rspec | Flux's pool | Times faster | Cost of ten times the machine |\n|---|---|---|---|---|")
    for work, title in WORK.items():
        own, tenth = (best(runs, "rspec", work, scale) for scale in (1, 0.1))
        peer = "absent | "
        if shutil.which("flux"):
            theirs = best(runs, "flux", work, 1)
            peer = f"{theirs * 1000:.3g} ms | {theirs / own:,.0f}"
        print(f"| {title} | {own * 1000:.2g} ms | {peer} | {own / tenth:.1f} |", flush=True)


def fluxion_seconds(graph, jobspec, count):
    """The median of the times that Fluxion itself reports."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "graph.json").write_text(graph)
        Path(folder, "job.json").write_text(json.dumps(jobspec))
        command = ["resource-query", "-L", "graph.json", "-f", "jgf", "-F", "rv1", "-P", "first", "-e", "-d"]
        script = "match allocate job.json\n" * count + "quit\n"
        said = subprocess.run(command, input=script, cwd=folder, capture_output=True, text=True, check=True).stdout
    assert said.count("RESOURCES=ALLOCATED") == count
    return statistics.median(map(float, re.findall(r"ELAPSE=([\d.e-]+)", said)))


def graph_seconds(graph, jobspec, count):
    """The median time by the clock, as Fluxion's is, on nodes that the pool has not met before."""
    import rspec

    pool, times = rspec.Pool(rspec.from_scheduling(rspec.load_scheduling(io.StringIO(graph)))), []
    for job in range(count):
        start = time.perf_counter()
        rspec.dumps(pool.allocate(job, jobspec))
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def beside_fluxion(runs):
    graph = json.dumps(workloads.racked_graph())
    rows = {"8 cores and a GPU": ("cores", 1, 200), "1 whole node": ("nodes", 1, 200), "16": ("nodes", 16, 40)}
    print("| Place a job, and write R with its graph | rspec | Fluxion | Times faster |\n|---|---|---|---|")
    for title, (work, size, count) in rows.items():
        jobspec = jobspec_of(work, size)
        if work == "nodes":
            slot = jobspec["resources"][0]["with"][0]
            slot["count"], slot["with"][0]["count"] = 2, 16
        sides = [graph_seconds, fluxion_seconds] if shutil.which("resource-query") else [graph_seconds]
        own, *theirs = map(min, zip(*([side(graph, jobspec, count) for side in sides] for _ in range(runs))))
        peer = f"{theirs[0] * 1000:.3g} ms | {theirs[0] / own:.1f}" if theirs else "absent | "
        print(f"| {title} | {own * 1000:.2g} ms | {peer} |", flush=True)


def placement(runs):
    """The jobs that are running leave few racks with room, and most of a shuffled order busy."""
    import rspec

    nodes, rng = workloads.NODES, random.Random(19)
    pool = rspec.Pool(rspec.add_topology(rspec.build(f"elm[1-{nodes}]", "0-15", "0-1"), groups={"rack": 32}))
    for job in range(nodes):
        pool.allocate(job, jobspec_of("nodes", 1), scheduling=False)
    for job in rng.sample(range(nodes), nodes - workloads.JOBS):
        pool.release(job)
    options = {
        "within": rspec.IdSet(rng.sample(range(nodes), nodes // 2)),
        "order": rng.sample(range(nodes), nodes),
        "together": "rack",
    }

    def seconds(jobspec, **option):
        trial, start = pool.copy(), time.process_time()
        for job in range(nodes, nodes + 40):
            trial.allocate(job, jobspec, scheduling=False, **option).to_dict()
        return time.process_time() - start

    print(f"| Cost, with a plain allocation as 1 | {' | '.join(f'`{name}`' for name in options)} |\n|---|---|---|---|")
    rows = {"1 whole node": ("nodes", 1), "6 whole nodes": ("nodes", 6), "12 slots of 8 cores and a GPU": ("cores", 12)}
    for title, row in rows.items():
        jobspec, each = jobspec_of(*row), [{}, *({name: value} for name, value in options.items())]
        plain, *others = map(min, zip(*([seconds(jobspec, **option) for option in each] for _ in range(10 * runs))))
        print(f"| {title} | {' | '.join(f'{other / plain:.1f}' for other in others)} |", flush=True)


class Count:
    """All that jobs of whole nodes need of a pool, and so the limit of its speed."""

    def __init__(self, nodes):
        self.free, self.jobs = nodes, {}

    def fits(self, jobspec, now):
        return jobspec["resources"][0]["count"] <= self.free

    def allocate(self, job, jobspec, now):
        self.jobs[job] = (now + jobspec["attributes"]["system"]["duration"], jobspec["resources"][0]["count"])
        self.free -= self.jobs[job][1]

    def release(self, job):
        self.free += self.jobs.pop(job)[1]

    def earliest_start(self, jobspec, now):
        free = self.free
        for end, nodes in sorted(self.jobs.values()):
            if (free := free + nodes) >= jobspec["resources"][0]["count"]:
                return end
        return None


def replay(pool):
    """Backfill those of the next 20 jobs that end before the first can start. Returns the cost and the start times."""
    rng, now, events = random.Random(1), 0, []
    for job in range(5000):
        now += rng.randrange(1, 90)
        limit = rng.choice([600, 3600, 7200, 14400])
        runtime, nodes = rng.randrange(60, limit), rng.choice([1, 1, 1, 2, 4, 8, 16, 32, 64])
        events.append((now, True, job, runtime, jobspec_of("nodes", nodes, limit, gpus=0)))
    waiting, starts, began = [], {}, time.process_time()
    while events:
        now, is_new, job, runtime, jobspec = heapq.heappop(events)
        waiting.append((job, runtime, jobspec)) if is_new else pool.release(job)
        first_start = None
        for job, runtime, jobspec in waiting[:21]:
            in_time = first_start is None or now + jobspec["attributes"]["system"]["duration"] <= first_start
            if in_time and pool.fits(jobspec, now=now):
                pool.allocate(job, jobspec, now=now)
                starts[job] = now
                heapq.heappush(events, (now + runtime, False, job, 0, None))
            elif first_start is None:
                first_start = pool.earliest_start(jobspec, now=now)
        waiting[:21] = [each for each in waiting[:21] if each[0] not in starts]
    return time.process_time() - began, starts


def backfill(runs):
    import rspec

    pairs = [(replay(rspec.Pool(rspec.build("elm[1-1000]", "0-63"))), replay(Count(1000))) for _ in range(runs)]
    assert all(own[1] == bare[1] for own, bare in pairs), "the start times differ"
    own, bare = (min(seconds for seconds, _ in side) for side in zip(*pairs))
    print("| Work | rspec | A bare count of nodes | Times its cost |\n|---|---|---|---|")
    print(f"| A backfill replay | {own:.2f} s | {bare:.2f} s | {own / bare:.1f} |")


TABLES = {"flux": beside_flux, "fluxion": beside_fluxion, "placement": placement, "backfill": backfill}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--only", choices=TABLES, help="print one table")
    parser.add_argument("--runs", type=int, default=3, help="take the best of this many (default: 3)")
    parser.add_argument("--inside", nargs=3, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.inside:
        side, work, scale = arguments.inside
        print(seconds_here(side, work, float(scale)))
        return
    for name in [arguments.only] if arguments.only else TABLES:
        TABLES[name](arguments.runs)
        print()


if __name__ == "__main__":
    main()
