"""The directives for `qsub`."""

from __future__ import annotations

from fractions import Fraction

from .._demand import Demand, safe
from .._fields import is_number
from .._interface import Site

_MILLION = 10**6


def directives(demand: Demand, site: Site) -> list[str]:
    slots, memory = demand.ncores, demand.memory_of_a_core()
    own_environment = demand.take("parallel_environment", also=".-*")
    options = [
        ("-pe", _parallel_environment(demand, slots, site["parallel_environment"] or own_environment)),
        ("-q", ",".join(f"{demand.queue or '*'}@{host.name}" for host in demand.hosts) or demand.queue),
        ("-l", demand.seconds and f"h_rt={demand.seconds}"),
        # In lower case, m would be a million bytes.
        ("-l", memory and f"{safe(site['memory_resource'], 'the memory resource')}={memory}M"),
        ("-l", _gpus_per_slot(demand, slots, site["gpu_resource"])),
        ("-A", demand.take("account")),
        ("-P", demand.take("project")),
        ("-ar", is_number(demand.labels.get("reservation", "")) and demand.take("reservation")),
    ]
    return [f"#$ {name} {value}" for name, value in options if value]


def _parallel_environment(demand: Demand, slots: int, name: str) -> str:
    if slots == 1 and not name:
        return ""
    if not name:
        demand.notes.append("any parallel environment is asked for; name your site's with `parallel_environment`")
    if len({shape.cores for shape in demand.shapes}) > 1:
        demand.notes.append(f"Grid Engine cannot be asked for an uneven shape, only for {slots:,} slots in all")
    elif slots > 1 and len(demand.hosts) != 1:
        each = next(iter(demand.shapes)).cores
        demand.notes.append(f"the shape holds only if the parallel environment's allocation_rule is {each}")
    if len(demand.hosts) > 1:
        demand.notes.append("Grid Engine takes a list of hosts as those that it may use, not those that it must")
    return f"{safe(name, 'the parallel environment', also='.-*') if name else '*'} {slots}"


def _gpus_per_slot(demand: Demand, slots: int, resource: str) -> str:
    gpus = sum(shape.gpus * count for shape, count in demand.shapes.items())
    if not gpus:
        return ""
    if len({Fraction(shape.gpus, shape.cores) for shape in demand.shapes}) > 1:
        demand.notes.append("Grid Engine counts GPUs per slot, so they are spread evenly over the slots, unlike in R")
    # Rounded down, or the shares of a host's slots would add up to more than it has.
    whole, millionths = divmod(max(1, gpus * _MILLION // slots), _MILLION)
    amount = f"{whole}.{millionths:06}".rstrip("0").rstrip(".")
    if millionths:
        demand.notes.append(f"Grid Engine counts GPUs per slot, so each slot asks for {amount} of one")
    return f"{safe(resource, 'the GPU resource')}={amount}"
