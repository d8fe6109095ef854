"""The directives for `sbatch`."""

from __future__ import annotations

from ..._findings.messages import quote
from .._demand import Demand, Shape
from .._interface import Site
from .hostlists import folded


def directives(demand: Demand, site: Site) -> list[str]:
    if demand.seconds % 60:
        demand.notes.append(f"Slurm rounds the time limit {demand.walltime} up to whole minutes")
    if len(demand.shapes) > 1:
        where = f", all in the partition {quote(demand.queue)}" if demand.queue else ""
        demand.notes.append(
            f"the hosts differ in shape, so this is a heterogeneous job of {len(demand.shapes):,} components{where}"
        )
    if demand.take("hosts_from") and demand.hosts:
        demand.notes.append("R names hosts by NodeHostName, and Slurm may take only their NodeName; see `any_hosts`")
    names: dict[Shape, list[str]] = {shape: [] for shape in demand.shapes}
    for host in demand.hosts:
        names[host.shape].append(host.name)
    labels = {key: demand.take(key) for key in ("account", "qos", "reservation")}
    gpu_type = demand.take("gpu_type", also=".-+") if demand.is_native else ""
    tasks = _tasks(demand)
    lines = []
    for shape, count in demand.shapes.items():
        options = {
            "nodelist": folded(names[shape]),
            "nodes": count,
            "ntasks-per-node": tasks[shape],
            "cpus-per-task": shape.cores > tasks[shape] and shape.cores // tasks[shape],
            # Without it, two tasks share a core that has two threads.
            "threads-per-core": 1,
            "gres": shape.gpus and ":".join(filter(None, ("gpu", gpu_type, str(shape.gpus)))),
            "mem-per-cpu": demand.memory_per_core and f"{demand.memory_per_core}M",
            "mem": demand.memory_per_node and f"{demand.memory_per_node}M",
            "time": demand.seconds and demand.walltime,
            "partition": demand.queue,
            **labels,
        }
        lines += ["#SBATCH hetjob", *(f"#SBATCH --{name}={value}" for name, value in options.items() if value)]
    return lines[1:]


def _tasks(demand: Demand) -> dict[Shape, int]:
    """Slurm gives cores only through tasks, so where R's cores cannot be shared out among its slots, the cores win."""
    nslots = demand.nslots
    tasks = demand.take_tasks()
    if all(shape.cores % count == 0 for shape, count in tasks.items()):
        return tasks
    demand.nslots = nslots
    return {shape: shape.cores for shape in tasks}
