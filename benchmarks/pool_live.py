"""Jobs started per second by sched-simple in a live instance of 11,520 fake nodes, on Flux's pool and on rspec's.

Flux's Python must be able to import rspec, as through PYTHONPATH. The jobs hold resources and run nothing.
They are all submitted to a stopped queue, and the rate is taken between the first start and the last.
"""

import argparse
import os
import subprocess
import sys

from workloads import CORES, GPUS, NODES

POOLS = {"Flux's pool": [], "rspec's pool": ["pool-class=rspec.flux"]}
JOBS = {"1 whole node": ["-N1"], "8 cores and a GPU": ["-n1", "-c8", "-g1"]}


def flux(*arguments):
    return subprocess.run(["flux", *arguments], check=True, stdout=subprocess.PIPE, text=True).stdout


def inside_the_instance(pool, job, count):
    flux("module", "reload", "sched-simple", *POOLS[pool])
    flux("queue", "stop", "--quiet")
    mock = "--setattr=system.exec.test.run_duration=1h"
    ids = flux("submit", f"--cc=1-{count}", mock, "--env=-*", "-t1h", *JOBS[job], "true").split()
    flux("queue", "start", "--quiet")
    flux("job", "wait-event", ids[-1], "start")
    starts = [float(line) for line in flux("jobs", "-n", "--count=0", "--filter=running", "-o", "{t_run}").split()]
    flux("cancel", "--all", "--quiet")
    print((len(starts) - 1) / (max(starts) - min(starts)))


def rate(pool, job, count):
    settings = [
        f"fake-resources.{key}" for key in (f"nnodes={NODES}", f"cores-per-node={CORES}", f"gpus-per-node={GPUS}")
    ]
    settings += [f"modules.alternatives.{service}=sched-simple" for service in ("sched", "feasibility")]
    command = ["flux", "start", "--test-size=1", *(f"--conf={setting}" for setting in settings)]
    command += [sys.executable, __file__, f"--jobs={count}", "--inside", pool, job]
    environment = {**os.environ, "FLUX_IPADDR_INTERFACE": "lo"}
    done = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, env=environment)
    return float(done.stdout.split()[-1])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, default=1000, help="how many jobs each instance starts (default: 1000)")
    parser.add_argument("--inside", nargs=2, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.inside:
        inside_the_instance(*arguments.inside, arguments.jobs)
        return
    print(f"| Jobs started per second | {' | '.join(POOLS)} | Ratio |\n|---|---|---|---|")
    for job in JOBS:
        stock, own = (rate(pool, job, arguments.jobs) for pool in POOLS)
        print(f"| {job} | {stock:,.0f} | {own:,.0f} | {own / stock:.1f} |", flush=True)


if __name__ == "__main__":
    main()
