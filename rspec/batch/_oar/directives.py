"""The directives for `oarsub -S`."""

from __future__ import annotations

import re

from ..._findings.errors import Error
from ..._findings.limits import check_listable
from ..._findings.messages import counted, quote
from ..._ids import ranges
from ..._ids.ranges import Ranges
from .._fields import divide_up
from .._interface import Options
from .._requirements import HostShape, Requirements, WantedHost, safe_name


def directives(wanted: Requirements, options: Options) -> list[str]:
    gpu_property = safe_name(options["gpu_property"], "the GPU property", punctuation="")
    if wanted.exact_ids:
        check_listable(sum((shape.cores + shape.gpus) * count for shape, count in wanted.shapes.items()), "ids")
    if wanted.take_attribute("exclusive"):
        groups = _whole_hosts(gpu_property, wanted)
    elif wanted.hosts:
        groups = [_on_host(host, gpu_property, wanted) for host in wanted.hosts]
    else:
        groups = [_anywhere(shape, count, gpu_property, wanted) for shape, count in wanted.shapes.items()]
        if len(groups) > 1:
            wanted.notes.append("the hosts differ in shape, and OAR may put different shapes on one host")
    flags = {
        # A second -l would be an alternative, and a second -p would replace the first.
        "-l": "+".join(groups) + (f",walltime={wanted.walltime}" if wanted.seconds else ""),
        "-p": " AND ".join(f"({test})" for test in (_where(options["where"]), _memory_test(wanted, options)) if test),
        "-q": wanted.queue,
        "--project": wanted.take_attribute("account"),
    }
    # The directives name the ids, so they need no warning.
    wanted.exact_ids.clear()
    return [f"#OAR {name} {value}" for name, value in flags.items() if value]


def _whole_hosts(gpu_property: str, wanted: Requirements) -> list[str]:
    """With no level below the host, a job gets all of it."""
    if wanted.hosts:
        return [f"{{network_address='{host.name}'}}/network_address=1" for host in wanted.hosts]
    wanted.notes.append("OAR is asked for whole hosts of any size; `where` can choose among them")
    test = f"{{{gpu_property} IS NOT NULL}}"
    return [f"{test if shape.gpus else ''}/network_address={count}" for shape, count in wanted.shapes.items()]


def _on_host(host: WantedHost, gpu_property: str, wanted: Requirements) -> str:
    tests = [f"network_address='{host.name}'"]
    pins_cores = host.cores and "core" in wanted.exact_ids
    if pins_cores:
        tests.append(_one_of("cpuset", host.cores))
        if not wanted.os_numbered:
            wanted.notes.append(
                "R's cores are asked for as OAR's cpusets, which are Linux's CPU numbers; on a host where those "
                "differ from hwloc's, the job gets other cores; `any_ids` asks only for their number"
            )
    if host.gpus:
        tests.append(_one_of(gpu_property, host.gpus) if "gpu" in wanted.exact_ids else f"{gpu_property} IS NOT NULL")
    if pins_cores and host.gpus:
        wanted.notes.append("OAR ties GPUs to cores, so R's cores must be those of its GPUs; if not, use `any_ids`")
    levels = f"/resource_id={host.shape.cores}" if pins_cores else _levels(host.shape, gpu_property, wanted)
    return f"{{{' AND '.join(tests)}}}{levels}"


def _anywhere(shape: HostShape, count: int, gpu_property: str, wanted: Requirements) -> str:
    # Without the test, OAR takes the null of a host that has no GPU for one GPU.
    test = f"{{{gpu_property} IS NOT NULL}}" if shape.gpus else ""
    return f"{test}/network_address={count}{_levels(shape, gpu_property, wanted)}"


def _levels(shape: HostShape, gpu_property: str, wanted: Requirements) -> str:
    if not shape.gpus:
        return f"/resource_id={shape.cores}"
    cores_per_gpu = divide_up(shape.cores, shape.gpus)
    if shape.cores % shape.gpus:
        wanted.notes.append(
            f"OAR gives every GPU the same number of cores, so {cores_per_gpu * shape.gpus} cores are asked for "
            f"where R has {counted(shape.cores, 'core')} and {counted(shape.gpus, 'GPU')}"
        )
    return f"/{gpu_property}={shape.gpus}/resource_id={cores_per_gpu}"


def _one_of(name: str, values: Ranges) -> str:
    # Not IN (a,b), which OAR 3 splits at the comma.
    return "(" + " OR ".join(f"{name}='{value}'" for value in ranges.members(values)) + ")"


def _where(test: str) -> str:
    """The user's own condition. It is refused if it could escape from its line or its parentheses."""
    if not test.isprintable():
        raise Error(f"`where` {quote(test)} has a line break or a control character")
    bare = re.sub(r"'[^']*'|\"[^\"]*\"", "", test)
    if test.strip() and not bare.strip():
        raise Error(f"`where` {quote(test)} is all in quotes, which OAR would take for a name; leave them out")
    depth = 0
    for character in bare:
        if character == "(":
            depth += 1
        elif character == ")":
            depth -= 1
        if depth < 0:
            break
    if depth or "'" in bare or '"' in bare:
        raise Error(f"`where` {quote(test)} has a parenthesis or a quote without its pair")
    return test.strip()


def _memory_test(wanted: Requirements, options: Options) -> str:
    name, memory = options["memory_per_core_property"], wanted.memory_of_a_core()
    if not memory or name == "not_applicable":
        return ""
    if not name:
        wanted.notes.append(
            "OAR does not manage memory, so none is asked for; give `memory_per_core_property` the name of your "
            "site's property for it, or not_applicable to silence this warning"
        )
        return ""
    return f"{safe_name(name, 'the memory property', punctuation='')}>={memory}"
