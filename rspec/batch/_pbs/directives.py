"""The directives for OpenPBS's `qsub`."""

from __future__ import annotations

from ..._findings.errors import Error
from ..._findings.messages import quote
from .._fields import short_name
from .._interface import Options
from .._requirements import HostShape, Requirements


def directives(wanted: Requirements, options: Options) -> list[str]:
    texts = {shape: _chunk(shape, tasks, wanted) for shape, tasks in wanted.take_tasks().items()}
    if wanted.hosts:
        chunks = [f"1:host={name}:{texts[shape]}" for name, shape in _by_short_name(wanted).items()]
    else:
        chunks = [f"{count}:{texts[shape]}" for shape, count in wanted.shapes.items()]
    sharing = {"": "", "host": ":exclhost"}.get(wanted.take_attribute("exclusive"), ":excl")
    flags = [
        ("-l", f"select={'+'.join(chunks)}"),
        ("-l", f"place=scatter{sharing}"),
        ("-l", f"walltime={wanted.walltime}" if wanted.seconds else ""),
        ("-q", wanted.queue),
        ("-A", wanted.take_attribute("account")),
        ("-P", wanted.take_attribute("project")),
    ]
    return [f"#PBS {name} {value}" for name, value in flags if value]


def _by_short_name(wanted: Requirements) -> dict[str, HostShape]:
    shapes = {}
    for host in wanted.hosts:
        name = short_name(host.name)
        if name in shapes:
            raise Error(f"PBS knows hosts by their short names, and R has two hosts that are both {quote(name)}")
        shapes[name] = host.shape
    return shapes


def _chunk(shape: HostShape, tasks: int, wanted: Requirements) -> str:
    memory = wanted.memory_per_node or wanted.memory_per_core * shape.cores
    # Without mpiprocs, the node file has a host once, and mpiexec starts one process on it.
    amounts = {"ncpus": shape.cores, "ngpus": shape.gpus, "mem": f"{memory}mb" if memory else "", "mpiprocs": tasks}
    return ":".join(f"{name}={amount}" for name, amount in amounts.items() if amount)
