"""OAR 2 and 3."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from functools import partial
from typing import NamedTuple

from .._findings.errors import Error
from .._findings.limits import check_listable
from .._findings.messages import counted, quote
from .._ids import ranges
from .._ids.ranges import Ranges
from ._allocation import Allocation, Amount, Share
from ._demand import Demand, Host, Shape, safe
from ._fields import duration, ids, json_object, number, scalars
from ._interface import Setting, Site, System
from ._sources import Sources, ended, not_started, unknown

_HINT_OF_GPUS = re.compile(r"gpu\w* = '(?!(?:|None|NO|0)')").search
_NOT_STARTED = {"Waiting", "Hold", "toAckReservation"}
_ENDED = {"Terminated", "Error", "toError"}
_GPU_PROPERTY = "gpudevice"


class _Core(NamedTuple):
    host: str
    cpuset: str
    # None where the site has no property of the name that was given.
    gpu: str | None
    may_have_gpu: bool


class _Status(NamedTuple):
    queue: str = ""
    start: int = 0
    walltime: int = 0
    project: str = ""
    hosts: Sequence[str] = ()


def _current_job(environment: Mapping[str, str]) -> str | None:
    return environment.get("OAR_JOB_ID") or environment.get("OAR_JOBID")


def _read(job: str, sources: Sources, site: Site) -> Allocation:
    number(job, "the job id")
    variables = sources.variables
    status = sources.command(["oarstat", "-f", "-j", job, "-J"], lambda text: parse_status(text, job)) or _Status()
    core_hosts = sources.file("OAR_NODEFILE", str.split) or []
    parse = partial(parse_cores, gpu_property=site["gpu_property"])
    cores = sources.file("OAR_RESOURCE_PROPERTIES_FILE", parse) or sources.command(["oarstat", "-p", "-j", job], parse)
    if cores:
        shares = _shares(cores, core_hosts or status.hosts)
        if cores[0].gpu is None and (site["gpu_property"] != _GPU_PROPERTY or any(core.may_have_gpu for core in cores)):
            sources.note(
                f"missing from R: any GPUs, as {quote(site['gpu_property'])} is no property; see --gpu-property"
            )
    else:
        shares = [Share(host, 1) for host in core_hosts]
        sources.note("missing from R: any GPUs")
    walltime = status.walltime or number(variables.get("OAR_JOB_WALLTIME_SECONDS") or 0, "$OAR_JOB_WALLTIME_SECONDS")
    if status.start and not walltime:
        sources.note("missing from R: the expiration")
    project = status.project or variables.get("OAR_PROJECT_NAME", "")
    return Allocation(
        shares,
        queue=status.queue,
        starttime=status.start,
        expiration=status.start + walltime if status.start and walltime else 0,
        account="" if project == "default" else project,
    )


def parse_status(text: str, job: str) -> _Status:
    """Read `oarstat -f -J`, which succeeds and prints nothing for an unknown job."""
    record = json_object(text).get(job) if text.strip() else None
    if not isinstance(record, dict):
        raise unknown(job)
    fields = scalars(record)
    state = fields.get("state", "")
    if state in _NOT_STARTED or state in _ENDED:
        raise (ended if state in _ENDED else not_started)(job, state)
    walltime = number(fields.get("walltime", 0), "walltime")
    # OAR 3 has it only in the scheduler's message.
    if not walltime and (stated := re.match(r"R=[0-9]+,W=([0-9:]+)", fields.get("message", ""))):
        walltime = duration(stated[1], "the walltime")
    hosts = record.get("assigned_network_address")
    return _Status(
        queue=fields.get("queue") or fields.get("queue_name", ""),
        start=number(fields.get("startTime") or fields.get("start_time", 0), "the start time"),
        walltime=walltime,
        project=fields.get("project", ""),
        hosts=list(map(str, hosts)) if isinstance(hosts, list) else (),
    )


def parse_cores(text: str, gpu_property: str) -> list[_Core]:
    """The cores in `oarstat -p` or in the file of properties, which also list disks, licences and the like."""
    cores = []
    for index, line in enumerate(text.split("\n"), 1):
        if line.strip() and _property(line, "type") in (None, "default"):
            host, gpu = _property(line, "network_address"), _property(line, gpu_property)
            if not host:
                raise Error(f"line {index} has no network_address: {quote(line)}")
            cores.append(_Core(host, _property(line, "cpuset") or "", gpu, gpu is None and bool(_HINT_OF_GPUS(line))))
    return cores


def _property(line: str, name: str) -> str | None:
    _, found, rest = f", {line.lstrip()}".partition(f", {name} = '")
    value = rest.partition("'")[0]
    # OAR 3 prints a null as None.
    return None if not found else "" if value == "None" else value


def _shares(cores: list[_Core], order: Sequence[str]) -> list[Share]:
    by_host: dict[str, list[_Core]] = {host: [] for host in order}
    for core in sorted(cores, key=lambda core: core.host):
        by_host.setdefault(core.host, []).append(core)
    numbers = {cpuset: _core_id(ids(cpuset, "cpuset")) for cpuset in {core.cpuset for core in cores}}
    shares = []
    for host, own in by_host.items():
        known = {found for core in own if (found := numbers[core.cpuset]) is not None}
        # A site that does not confine jobs leaves every cpuset at 0.
        held = ranges.from_ids(known) if len(known) == len(own) else len(own)
        shares.append(Share(host, held, _gpus({core.gpu for core in own if core.gpu})))
    return shares


def _core_id(threads: Ranges) -> int | None:
    """Linux numbers the two threads of core 1 either 2 and 3, or 1 and 1 + the number of cores."""
    return threads[0][0] // (threads[0][1] - threads[0][0]) if threads else None


def _gpus(devices: set[str]) -> Amount:
    if all(re.fullmatch("[0-9, ]+", device) for device in devices):
        return ids(",".join(devices), "the GPU property")
    return len(devices)


def _ask(demand: Demand, site: Site) -> list[str]:
    demand.cannot_ask("OAR", "qos", "reservation")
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
        "--project": demand.labels.get("account"),
    }
    return [f"#OAR {name} {value}" for name, value in options.items() if value]


def _on_host(host: Host, gpu_property: str, demand: Demand) -> str:
    tests = [f"network_address='{host.name}'"]
    pins_cores = host.cores and "core" in demand.pinned
    if pins_cores:
        tests.append(_one_of("cpuset", host.cores))
    if host.gpus:
        tests.append(_one_of(gpu_property, host.gpus) if "gpu" in demand.pinned else f"{gpu_property} IS NOT NULL")
    if pins_cores and host.gpus:
        demand.notes.append("OAR gives GPUs through their cores, so R's cores must be those of its GPUs; see --any-ids")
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
        raise Error(f"--where {quote(test)} has a line break or a control character")
    bare = re.sub(r"'[^']*'|\"[^\"]*\"", "", test)
    if test.strip() and not bare.strip():
        raise Error(f"--where {quote(test)} is all in quotes, which OAR would take for a name; leave them out")
    depth = 0
    for character in bare:
        depth += (character == "(") - (character == ")")
        if depth < 0:
            break
    if depth or "'" in bare or '"' in bare:
        raise Error(f"--where {quote(test)} has a parenthesis or a quote without its pair")
    return test.strip()


def _memory_test(demand: Demand, site: Site) -> str:
    name = site["memory_per_core_property"]
    if not demand.memory or name == "not_applicable":
        return ""
    if not name:
        demand.notes.append(
            "OAR does not manage memory, so none is asked for; give --memory-per-core-property the name of your "
            "site's property for it, or not_applicable to silence this warning"
        )
        return ""
    return f"{safe(name, 'the memory property', also='')}>={demand.memory}"


SYSTEM = System(
    "OAR",
    "oarstat",
    _current_job,
    _read,
    _ask,
    (
        Setting("gpu_property", "the property that numbers a host's GPUs", _GPU_PROPERTY, read=True),
        Setting("memory_per_core_property", "the property that has the MiB per core, or not_applicable"),
        Setting("where", "a test on properties, as for oarsub -p", metavar="EXPR"),
    ),
)
