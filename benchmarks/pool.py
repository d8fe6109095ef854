"""Time rspec.Pool on 11,520 nodes with 10,000 jobs, on a tenth of that, and beside Flux's pool if `flux` is on PATH.

Each figure is processor time in a new process, without the time to make the pool and adopt its jobs.
"""

import argparse
import shutil
import subprocess
import sys
import time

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


def jobspec_of(work, count):
    inside = [{"type": "core", "count": 8}, {"type": "gpu", "count": 1}]
    top = {"type": "slot", "count": count, "label": "task", "with": inside}
    if work in ("nodes", "busy"):
        top = {"type": "node", "count": count, "exclusive": True, "with": [{**top, "count": 1}]}
    queue = {"queue": "batch", "constraints": {"properties": ["batch"]}} if work == "queue" else {}
    return {"version": 1, "resources": [top], "attributes": {"system": {"duration": 600, **queue}}}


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


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=3, help="take the best of this many (default: 3)")
    parser.add_argument("--inside", nargs=3, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.inside:
        side, work, scale = arguments.inside
        print(seconds_here(side, work, float(scale)))
        return
    print("| Work | rspec | Flux's pool | Times faster | Cost of ten times the machine |\n|---|---|---|---|---|")
    for work, title in WORK.items():
        own, tenth = (best(arguments.runs, "rspec", work, scale) for scale in (1, 0.1))
        peer = "absent | "
        if shutil.which("flux"):
            theirs = best(arguments.runs, "flux", work, 1)
            peer = f"{theirs * 1000:.3g} ms | {theirs / own:,.0f}"
        print(f"| {title} | {own * 1000:.2g} ms | {peer} | {own / tenth:.1f} |", flush=True)


if __name__ == "__main__":
    main()
