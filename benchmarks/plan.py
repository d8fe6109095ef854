"""What `plan` costs, against `recover` on the same running jobs: `plan.py [flat|racks [SCALE [RUNS]]]`.

Each figure is the least processor time of a whole command. At scale 1 there are 11,520 nodes, 10,000 running jobs and
10,000 pending ones. With racks, the site has a graph of every core, and each running job has its part of that.
"""

import json
import os
import random
import subprocess
import sys
import tempfile
from pathlib import Path

import tomlkit
from workloads import CORES, GPUS, JOBS, NODES, hosts, jobs, span

import rspec

RECOVER = "`recover`, which predicts a reload"


def config(nodes, *, debug=0, first_core=0, more=0, exclude="", limit="24h") -> dict:
    split, last = nodes // 10 + debug, nodes + more - 1
    entries = [
        {"hosts": hosts(0, last), "cores": span(first_core, CORES - 1), "gpus": span(0, GPUS - 1)},
        {"hosts": hosts(0, split - 1), "properties": ["debug"]},
        {"hosts": hosts(split, last), "properties": ["batch"]},
    ]
    return {
        "resource": {"config": entries, "exclude": exclude},
        "queues": {name: {"requires": [name]} for name in ("debug", "batch")},
        "policy": {"limits": {"duration": limit}},
        "sched-fluxion-resource": {"match-format": "rv1"},
    }


def pending(nodes: int, count: int) -> list:
    """Half ask for whole nodes and half for cores, in sizes that grow rarer. One in ten names its hosts."""
    rng = random.Random(21)
    records = []
    for number in range(count):
        queue = "debug" if rng.random() < 0.1 else "batch"
        size = min(int(2 ** rng.uniform(0, 10)), nodes // 10)
        cores = {"type": "core", "count": rng.choice([1, 1, 4, 24, CORES])}
        resources = {"type": "slot", "count": size, "label": "task", "with": [cores]}
        if rng.random() < 0.5:
            resources = {"type": "node", "count": size, "exclusive": True, "with": [{**resources, "count": 1}]}
        constraints = {"properties": [queue]}
        if queue == "batch" and rng.random() < 0.11:
            first = rng.randrange(nodes // 10, nodes - size)
            constraints = {"and": [{"hostlist": [hosts(first, first + size - 1)]}, constraints]}
        system = {"duration": rng.randrange(60, 86400), "queue": queue, "constraints": constraints}
        jobspec = {"version": 1, "resources": [resources], "attributes": {"system": system}}
        records.append({"id": 10**6 + number, "userid": 5000, "queue": queue, "state": "pending", "jobspec": jobspec})
    return records


def write(folder: Path, sites: dict, nodes: int, count: int, *, racks: bool) -> None:
    for name, site in sites.items():
        if racks:
            site["resource"]["scheduling"] = f"{name}.graph.json"
        (folder / f"{name}.toml").write_text(tomlkit.dumps(site))
        if racks:
            verb = ["add", "--only-scheduling"] if name == "old" else ["sync", "old.graph.json", "--inventory"]
            seconds(folder, "graph", *verb, f"{name}.toml", "--group", "rack:16", "-o", f"{name}.graph.json")
    inventory = rspec.add_topology(config(nodes), groups={"rack": 16}) if racks else None
    with open(folder / "running.jsonl", "w") as file:
        for job in jobs(nodes, count):
            if inventory:
                R = rspec.from_dict(job["R"])
                R = inventory.allocate(R, queue=R.queue, starttime=R.starttime, expiration=R.expiration)
                job["R"] = R.to_dict()
            print(json.dumps(job), file=file)
    (folder / "pending.jsonl").write_text("".join(json.dumps(job) + "\n" for job in pending(nodes, count)))


def seconds(folder, *arguments) -> float:
    before = os.times()
    done = subprocess.run([sys.executable, "-m", "rspec", *arguments], cwd=folder, capture_output=True, text=True)
    if done.returncode and not done.stdout:
        sys.exit(f"rspec {' '.join(arguments)} failed:\n{done.stderr}")
    after = os.times()
    return after.children_user + after.children_system - before.children_user - before.children_system


def main(kind: str = "flat", scale: str = "1", runs: str = "3") -> None:
    nodes, count = round(NODES * float(scale)), round(JOBS * float(scale))
    changes = {
        "a limit is lowered": config(nodes, limit="12h"),
        "a rack changes its queue, and another is excluded": config(nodes, debug=16, exclude=hosts(0, 15)),
        "every node loses a core": config(nodes, first_core=1),
        "a rack is added": config(nodes, more=16),
    }
    sites = {"old": config(nodes), **{str(number): site for number, site in enumerate(changes.values())}}
    commands = {RECOVER: ["recover", "running.jsonl", "--config", "old.toml"]}
    for number, change in enumerate(changes):
        given = ["--jobs", "running.jsonl", "--jobs", "pending.jsonl"]
        commands[f"`plan`: {change}"] = ["plan", "old.toml", f"{number}.toml", *given]
    with tempfile.TemporaryDirectory() as folder:
        write(Path(folder), sites, nodes, count, racks=kind == "racks")
        # They take turns, so that noise falls on all alike.
        rounds = [[seconds(folder, *command) for command in commands.values()] for _ in range(int(runs))]
    costs = dict(zip(commands, map(min, zip(*rounds))))
    print(f"| {nodes:,} nodes, {kind} | Time | Against `recover` |\n|---|---|---|")
    for work, cost in costs.items():
        print(f"| {work} | {cost:.1f} s | {cost / costs[RECOVER]:.1f} |")


if __name__ == "__main__":
    main(*sys.argv[1:])
