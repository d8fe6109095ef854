"""The directives for OpenPBS's `qsub`."""

from __future__ import annotations

from ..._findings.errors import Error
from ..._findings.messages import quote
from .._allocation import short_name
from .._demand import Demand, Shape
from .._interface import Site


def directives(demand: Demand, site: Site) -> list[str]:
    texts = {shape: _chunk(shape, tasks, demand) for shape, tasks in demand.take_tasks().items()}
    chunks = [f"1:host={name}:{texts[shape]}" for name, shape in _by_short_name(demand).items()]
    chunks = chunks or [f"{count}:{texts[shape]}" for shape, count in demand.shapes.items()]
    options = [
        ("-l", f"select={'+'.join(chunks)}"),
        ("-l", "place=scatter"),
        ("-l", demand.seconds and f"walltime={demand.walltime}"),
        ("-q", demand.queue),
        ("-A", demand.take("account")),
        ("-P", demand.take("project")),
    ]
    return [f"#PBS {name} {value}" for name, value in options if value]


def _by_short_name(demand: Demand) -> dict[str, Shape]:
    shapes = {}
    for host in demand.hosts:
        name = short_name(host.name)
        if name in shapes:
            raise Error(f"PBS knows hosts by their short names, and R has two that are {quote(name)}")
        shapes[name] = host.shape
    return shapes


def _chunk(shape: Shape, tasks: int, demand: Demand) -> str:
    memory = demand.memory_per_node or demand.memory_per_core * shape.cores
    # Without mpiprocs, the node file has a host once, and mpiexec starts one process on it.
    amounts = {"ncpus": shape.cores, "ngpus": shape.gpus, "mem": memory and f"{memory}mb", "mpiprocs": tasks}
    return ":".join(f"{name}={amount}" for name, amount in amounts.items() if amount)
