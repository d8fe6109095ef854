"""The directives for `oarsub -S`."""

from __future__ import annotations

import re

from ..._findings.errors import Error
from ..._findings.limits import check_listable
from ..._findings.messages import counted, quote
from ..._ids import ranges
from ..._ids.ranges import Ranges
from .._demand import Demand, Host, Shape, safe
from .._interface import Site


def directives(demand: Demand, site: Site) -> list[str]:
    gpu_property = safe(site["gpu_property"], "the GPU property", also="")
    if demand.pinned:
        check_listable(sum(sum(shape) * count for shape, count in demand.shapes.items()), "ids")
    if demand.hosts:
        groups = [_on_host(host, gpu_property, demand) for host in demand.hosts]
    else:
        groups = [_anywhere(shape, count, gpu_property, demand) for shape, count in demand.shapes.items()]
        if len(groups) > 1:
            demand.notes.append("the hosts differ in shape, and OAR may put different shapes on one host")
    options = {
        # A second -l would be an alternative, and a second -p would replace the first.
        "-l": "+".join(groups) + (f",walltime={demand.walltime}" if demand.seconds else ""),
        "-p": " AND ".join(f"({test})" for test in (_where(site["where"]), _memory_test(demand, site)) if test),
        "-q": demand.queue,
        "--project": demand.take("account"),
    }
    # OAR alone takes ids.
    demand.pinned.clear()
    return [f"#OAR {name} {value}" for name, value in options.items() if value]


def _on_host(host: Host, gpu_property: str, demand: Demand) -> str:
    tests = [f"network_address='{host.name}'"]
    pins_cores = host.cores and "core" in demand.pinned
    if pins_cores:
        tests.append(_one_of("cpuset", host.cores))
        if not demand.os_numbered:
            demand.notes.append(
                "R's cores are asked for as OAR's cpusets, which are Linux's CPU numbers: where a host numbers "
                "its cores otherwise than hwloc, these are other cores; see `any_ids`"
            )
    if host.gpus:
        tests.append(_one_of(gpu_property, host.gpus) if "gpu" in demand.pinned else f"{gpu_property} IS NOT NULL")
    if pins_cores and host.gpus:
        demand.notes.append("OAR gives GPUs through their cores, so R's cores must be those of its GPUs; see `any_ids`")
    levels = f"/resource_id={host.shape.cores}" if pins_cores else _levels(host.shape, gpu_property, demand)
    return f"{{{' AND '.join(tests)}}}{levels}"


def _anywhere(shape: Shape, count: int, gpu_property: str, demand: Demand) -> str:
    # Without the test, OAR takes the null of a host that has no GPU for one GPU.
    test = f"{{{gpu_property} IS NOT NULL}}" if shape.gpus else ""
    return f"{test}/network_address={count}{_levels(shape, gpu_property, demand)}"


def _levels(shape: Shape, gpu_property: str, demand: Demand) -> str:
    if not shape.gpus:
        return f"/resource_id={shape.cores}"
    each = -(-shape.cores // shape.gpus)
    if shape.cores % shape.gpus:
        demand.notes.append(
            f"OAR gives each GPU as many cores as the next, so {each * shape.gpus} cores are asked for "
            f"where R has {counted(shape.cores, 'core')} and {counted(shape.gpus, 'GPU')}"
        )
    return f"/{gpu_property}={shape.gpus}/resource_id={each}"


def _one_of(name: str, values: Ranges) -> str:
    # Not IN (a,b), which OAR 3 splits at the comma.
    return "(" + " OR ".join(f"{name}='{value}'" for value in ranges.members(values)) + ")"


def _where(test: str) -> str:
    """The user's own test, if it will stay on its line and inside its parentheses."""
    if not test.isprintable():
        raise Error(f"`where` {quote(test)} has a line break or a control character")
    bare = re.sub(r"'[^']*'|\"[^\"]*\"", "", test)
    if test.strip() and not bare.strip():
        raise Error(f"`where` {quote(test)} is all in quotes, which OAR would take for a name; leave them out")
    depth = 0
    for character in bare:
        depth += (character == "(") - (character == ")")
        if depth < 0:
            break
    if depth or "'" in bare or '"' in bare:
        raise Error(f"`where` {quote(test)} has a parenthesis or a quote without its pair")
    return test.strip()


def _memory_test(demand: Demand, site: Site) -> str:
    name, memory = site["memory_per_core_property"], demand.memory_of_a_core()
    if not memory or name == "not_applicable":
        return ""
    if not name:
        demand.notes.append(
            "OAR does not manage memory, so none is asked for; give `memory_per_core_property` the name of your "
            "site's property for it, or not_applicable to silence this warning"
        )
        return ""
    return f"{safe(name, 'the memory property', also='')}>={memory}"
