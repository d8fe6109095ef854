"""The directives for `qsub`."""

from __future__ import annotations

from fractions import Fraction

from ..._findings.messages import counted
from .._fields import is_number
from .._interface import Options
from .._requirements import Requirements, safe_name

_MILLION = 10**6


def directives(wanted: Requirements, options: Options) -> list[str]:
    slots, memory = wanted.ncores, wanted.memory_of_a_core()
    own_environment = wanted.take_attribute("parallel_environment", punctuation=".-*")
    flags = [
        ("-pe", _parallel_environment(wanted, slots, options["parallel_environment"] or own_environment)),
        ("-q", ",".join(f"{wanted.queue or '*'}@{host.name}" for host in wanted.hosts) or wanted.queue),
        ("-l", f"h_rt={wanted.seconds}" if wanted.seconds else ""),
        # In lower case, m would be a million bytes.
        ("-l", f"{safe_name(options['memory_resource'], 'the memory resource')}={memory}M" if memory else ""),
        ("-l", _gpus_per_slot(wanted, slots, options["gpu_resource"])),
        ("-l", _exclusive(options["exclusive_resource"]) if wanted.take_attribute("exclusive") else ""),
        ("-A", wanted.take_attribute("account")),
        ("-P", wanted.take_attribute("project")),
        ("-ar", wanted.take_attribute("reservation") if is_number(wanted.attributes.get("reservation", "")) else ""),
    ]
    return [f"#$ {name} {value}" for name, value in flags if value]


def _exclusive(resource: str) -> str:
    return f"{safe_name(resource, 'the exclusive resource')}=true"


def _parallel_environment(wanted: Requirements, slots: int, name: str) -> str:
    if slots == 1 and not name:
        return ""
    if not name:
        wanted.notes.append(
            "the directives accept any parallel environment; name your site's with `parallel_environment`"
        )
    if len({shape.cores for shape in wanted.shapes}) > 1:
        wanted.notes.append(f"Grid Engine cannot be asked for an uneven shape, only for {slots:,} slots in all")
    elif slots > 1 and len(wanted.hosts) != 1:
        each = next(iter(wanted.shapes)).cores
        wanted.notes.append(
            f"each host gets {counted(each, 'slot')} only if the parallel environment's allocation_rule is {each}"
        )
    if len(wanted.hosts) > 1:
        wanted.notes.append("Grid Engine may use any of the listed hosts, and cannot be made to use them all")
    pattern = safe_name(name, "the parallel environment", punctuation=".-*") if name else "*"
    return f"{pattern} {slots}"


def _gpus_per_slot(wanted: Requirements, slots: int, resource: str) -> str:
    gpus = sum(shape.gpus * count for shape, count in wanted.shapes.items())
    if not gpus:
        return ""
    if len({Fraction(shape.gpus, shape.cores) for shape in wanted.shapes}) > 1:
        wanted.notes.append("Grid Engine counts GPUs per slot, so they are spread evenly over the slots, unlike in R")
    # Rounded down, or the shares of a host's slots would add up to more than it has.
    whole, millionths = divmod(max(1, gpus * _MILLION // slots), _MILLION)
    amount = f"{whole}.{millionths:06}".rstrip("0").rstrip(".")
    if millionths:
        wanted.notes.append(f"Grid Engine counts GPUs per slot, so each slot asks for {amount} GPUs")
    return f"{safe_name(resource, 'the GPU resource')}={amount}"
