"""OAR 2 and 3."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from .._base import ranges
from .._base.errors import Error
from .._base.limits import check_listable
from .._base.ranges import Ranges
from .._base.text import counted, quote
from ._allocation import Allocation, Amount, Share
from ._demand import Demand, Host, Shape, safe
from ._fields import duration, ids, json_object, number, scalars
from ._interface import Setting, Site, System
from ._sources import Sources, ended, not_started, unknown

# One resource's properties.
Row = dict[str, str]

_PROPERTY = re.compile(r"\b(\w+) = '(.*?)'(?= ?, \w+ = '|\s*$)")
_NOT_STARTED = {"Waiting", "Hold", "toAckReservation"}
_ENDED = {"Terminated", "Error", "toError"}
_GPU_PROPERTY = "gpudevice"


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
    rows = sources.file("OAR_RESOURCE_PROPERTIES_FILE", parse_rows)
    rows = rows or sources.command(["oarstat", "-p", "-j", job], parse_rows)
    if rows:
        shares = _shares(rows, core_hosts or status.hosts, site["gpu_property"], sources.notes)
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


def parse_rows(text: str) -> list[Row]:
    """The cores in `oarstat -p` or in the file of properties, which also list disks, licences and the like."""
    rows = []
    for index, line in enumerate(text.split("\n"), 1):
        # OAR 3 prints a null as None.
        row = {key: "" if value == "None" else value for key, value in _PROPERTY.findall(line)}
        if line.strip() and row.get("type", "default") == "default":
            if not row.get("network_address"):
                raise Error(f"line {index} has no network_address: {quote(line)}")
            rows.append(row)
    return rows


def _shares(rows: list[Row], order: Sequence[str], gpu_property: str, notes: list[str]) -> list[Share]:
    by_host: dict[str, list[Row]] = {host: [] for host in order}
    for row in sorted(rows, key=lambda row: row["network_address"]):
        by_host.setdefault(row["network_address"], []).append(row)
    if not any(gpu_property in row for row in rows):
        hinted = any(value not in ("", "NO", "0") for row in rows for key, value in row.items() if "gpu" in key)
        if hinted or gpu_property != _GPU_PROPERTY:
            notes.append(f"missing from R: any GPUs, as there is no property {quote(gpu_property)}; see --gpu-property")
    return [
        Share(host, _cores([row.get("cpuset", "") for row in own]), _gpus({row.get(gpu_property, "") for row in own}))
        for host, own in by_host.items()
    ]


def _cores(cpusets: list[str]) -> Amount:
    cores = {_core(ids(cpuset, "cpuset")) for cpuset in cpusets if cpuset.strip(", ")}
    # A site that does not confine jobs leaves every cpuset at 0.
    return ranges.from_ids(cores) if len(cores) == len(cpusets) else len(cpusets)


def _core(threads: Ranges) -> int:
    """Linux numbers the threads of core 1 either 2 and 3, or 1 and 1 + the number of cores."""
    if not threads:
        raise Error("a cpuset has no ids")
    start, stop = threads[0]
    return start // (stop - start)


def _gpus(devices: set[str]) -> Amount:
    devices = devices - {""}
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
