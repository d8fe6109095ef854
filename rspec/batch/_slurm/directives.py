"""The directives for `sbatch`."""

from __future__ import annotations

from ..._findings.messages import quote
from .._interface import Options
from .._requirements import HostShape, Requirements
from .scontrol import folded


def directives(wanted: Requirements, options: Options) -> list[str]:
    if wanted.seconds % 60:
        wanted.notes.append(f"Slurm rounds the time limit {wanted.walltime} up to whole minutes")
    if len(wanted.shapes) > 1:
        where = f", all in the partition {quote(wanted.queue)}" if wanted.queue else ""
        wanted.notes.append(
            f"the hosts differ in shape, so this is a heterogeneous job of {len(wanted.shapes):,} components{where}"
        )
    if wanted.take_attribute("hosts_from") and wanted.hosts:
        wanted.notes.append("R names hosts by NodeHostName, but Slurm may accept only their NodeName; try `any_hosts`")
    names: dict[HostShape, list[str]] = {shape: [] for shape in wanted.shapes}
    for host in wanted.hosts:
        names[host.shape].append(host.name)
    attributes = {key: wanted.take_attribute(key) for key in ("account", "qos", "reservation")}
    gpu_type = wanted.take_attribute("gpu_type", punctuation=".-+") if wanted.from_same_system else ""
    gres = f"gpu:{gpu_type}" if gpu_type else "gpu"
    tasks = _tasks(wanted)
    is_exclusive = wanted.take_attribute("exclusive")
    lines: list[str] = []
    for shape, count in wanted.shapes.items():
        if lines:
            lines.append("#SBATCH hetjob")
        cores_per_task = shape.cores // tasks[shape]
        flags = {
            "nodelist": folded(names[shape]),
            "nodes": count,
            "ntasks-per-node": tasks[shape],
            "cpus-per-task": cores_per_task if cores_per_task > 1 else None,
            # Without it, two tasks share a core that has two threads.
            "threads-per-core": 1,
            "gres": f"{gres}:{shape.gpus}" if shape.gpus else None,
            "mem-per-cpu": f"{wanted.memory_per_core}M" if wanted.memory_per_core else None,
            "mem": f"{wanted.memory_per_node}M" if wanted.memory_per_node else None,
            "time": wanted.walltime if wanted.seconds else None,
            "partition": wanted.queue,
            **attributes,
        }
        lines += [f"#SBATCH --{name}={value}" for name, value in flags.items() if value]
        if is_exclusive:
            lines.append("#SBATCH --exclusive")
    return lines


def _tasks(wanted: Requirements) -> dict[HostShape, int]:
    """Slurm gives cores only through tasks. If R's cores do not divide evenly among its slots, each core is a task."""
    nslots = wanted.nslots
    tasks = wanted.take_tasks()
    if all(shape.cores % count == 0 for shape, count in tasks.items()):
        return tasks
    wanted.nslots = nslots
    return {shape: shape.cores for shape in tasks}
