"""Grid Engine."""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from fractions import Fraction
from typing import NamedTuple
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from .._findings.errors import Error
from .._findings.messages import counted, quote, shorten
from .._ids import ranges
from .._ids.ranges import Ranges
from ._allocation import Allocation, Share
from ._demand import Demand, safe
from ._fields import ids, is_number, number
from ._interface import Setting, Site, System
from ._sources import NotRunning, Sources, not_started, unknown

_BINDING = re.compile(r"[0-9]{1,6},[0-9]{1,6}(?::[0-9]{1,6},[0-9]{1,6})*").fullmatch
_CONSUMED_PER_JOB = "2"
_MILLION = 10**6


class _Slots(NamedTuple):
    """A job's slots in one queue on one host. The master's come first."""

    host: str
    size: int
    queue: str
    binding: str = ""


class _Details(NamedTuple):
    start: int = 0
    limit: int = 0
    account: str = ""
    reservation: str = ""
    gpus: float = 0
    gpus_are_per_job: bool = False
    bound_cores: Ranges = ()
    parallel_environment: str = ""
    # The numbers of slots that the job asked for.
    sizes: Sequence[range] = ()


def _current_job(environment: Mapping[str, str]) -> str | None:
    job, task = environment.get("JOB_ID"), environment.get("SGE_TASK_ID", "")
    # Other programs set JOB_ID too.
    if not job or not any(name in environment for name in ("SGE_JOB_SPOOL_DIR", "PE_HOSTFILE", "NSLOTS")):
        return None
    return f"{job}.{task}" if is_number(task) else job


def _read(job: str, sources: Sources, site: Site) -> Allocation:
    number(job.replace(".", "", 1), "the job id")
    command = ["qstat", "-j", job.partition(".")[0], "-xml"]
    details = sources.command(command, lambda text: parse_details(text, job, site["gpu_resource"]))
    if details is None:
        sources.note("missing from R: any GPUs")
        details = _Details()
    slots = _slots(job, details, sources)
    master = slots[0].host
    counts: Counter[str] = Counter()
    for entry in slots:
        counts[entry.host] += entry.size
    bound = _bound_cores(slots[0], sources) or details.bound_cores
    if bound and ranges.size(bound) != counts[master]:
        sources.note(
            f"the job has {counted(counts[master], 'slot')} on {shorten(master)}, "
            f"but R has the {counted(ranges.size(bound), 'core')} that it is bound to"
        )
    shares = []
    for host, count in counts.items():
        gpus = details.gpus * (host == master if details.gpus_are_per_job else count)
        shares.append(Share(host, bound if bound and host == master else count, math.ceil(round(gpus, 3))))
    account = details.account or sources.variables.get("SGE_ACCOUNT", "")
    return Allocation(
        shares,
        queue=slots[0].queue,
        starttime=details.start,
        expiration=details.start + details.limit if details.start and details.limit else 0,
        account="" if account == "sge" else account,
        reservation=details.reservation,
    )


def _slots(job: str, details: _Details, sources: Sources) -> list[_Slots]:
    variables = sources.variables
    if slots := sources.file("PE_HOSTFILE", parse_hostfile):
        return slots
    on_one_host = variables.get("NHOSTS") == "1" if "NHOSTS" in variables else "PE_HOSTFILE" not in variables
    if on_one_host and variables.get("HOSTNAME") and variables.get("NSLOTS"):
        return [_Slots(variables["HOSTNAME"], number(variables["NSLOTS"], "$NSLOTS"), variables.get("QUEUE", ""))]
    tasks = sources.command(["qstat", "-g", "t", "-xml", "-u", "*"], lambda text: parse_tasks(text, job))
    if not tasks:
        raise Error(f"no hosts were found for job {job}")
    if _master_takes_a_slot(tasks, details, sources):
        return tasks
    return [tasks[0]._replace(size=0), *tasks[1:]]


def _master_takes_a_slot(tasks: list[_Slots], details: _Details, sources: Sources) -> bool:
    """`qstat -g t` lists the job script as a task, whether or not the parallel environment counts it as one."""
    master, *others = tasks
    total = sum(task.size for task in others)
    without, with_master = (any(count in size for size in details.sizes) for count in (total, total + 1))
    if not any(task.host == master.host for task in others):
        return True
    if without != with_master:
        return with_master
    command = ["qconf", "-sp", safe(details.parallel_environment, "the parallel environment")]
    return bool(sources.command(command, re.compile(r"(?m)^job_is_first_task +TRUE").search, optional=True))


def _bound_cores(master: _Slots, sources: Sources) -> Ranges:
    """The master's cores. The host file repeats them for every host, where they are not true."""
    here = sources.variables.get("HOSTNAME", "").partition(".")[0] == master.host.partition(".")[0]
    processors = ids(sources.variables.get("SGE_BINDING", ""), "$SGE_BINDING") if here else ()
    pairs = [tuple(map(int, pair.split(","))) for pair in master.binding.split(":")] if _BINDING(master.binding) else []
    if not pairs and not processors:
        return ()
    topology = sources.command(["qhost", "-xml"], lambda text: parse_topology(text, master.host), optional=True)
    if not pairs:
        # Processors are cores only where a core has one thread.
        return processors if (topology[1] == 1 if topology else ranges.size(processors) == master.size) else ()
    if not topology and any(socket for socket, _ in pairs):
        return ()
    per_socket = topology[0] if topology else 0
    return ids(",".join(str(socket * per_socket + core) for socket, core in pairs), "the binding")


def parse_hostfile(text: str) -> list[_Slots]:
    slots = []
    for index, line in enumerate(text.split("\n"), 1):
        if words := line.split():
            host, count, queue, binding = (*words, "", "", "")[:4]
            slots.append(_Slots(host, number(count, f"the slot count on line {index}"), queue.split("@")[0], binding))
    return slots


def parse_details(text: str, job: str, gpu_resource: str) -> _Details:
    """Read `qstat -j -xml`, which succeeds for an unknown job too."""
    record = None if "<unknown_jobs" in text else _xml(text).find("djob_info/*")
    if record is None:
        raise unknown(job)
    wanted = job.partition(".")[2]
    tasks = [task for task in record.iterfind("JB_ja_tasks/*") if wanted in ("", task.findtext("JAT_task_number"))]
    if not tasks:
        raise not_started(job, "pending") if not wanted else NotRunning(f"task {job} is not running")
    if len(tasks) > 1:
        raise NotRunning(f"job {job} is an array with {len(tasks):,} running tasks; name one, as {job}.TASK")
    requests = {entry.findtext("CE_name"): entry for entry in record.iterfind("JB_hard_resource_list/*")}
    gpus = requests.get(gpu_resource)
    # Such as SCccSCCCC: a letter for each socket, core and thread, in lower case where the job is bound.
    usage = (name.text or "" for name in tasks[0].iter("UA_name"))
    layout = next((name.partition("!")[2] for name in usage if name.startswith("binding_inuse!")), "")
    sizes = [
        [number(size.findtext(key), key) for key in ("RN_min", "RN_max")] for size in record.iterfind("JB_pe_range/*")
    ]
    reservation = record.findtext("JB_ar", "0")
    return _Details(
        start=number(tasks[0].findtext("JAT_start_time", "0"), "JAT_start_time"),
        limit=math.ceil(_amount(requests.get("h_rt"))),
        account=record.findtext("JB_account", ""),
        reservation="" if reservation == "0" else reservation,
        gpus=_amount(gpus),
        gpus_are_per_job=gpus is not None and gpus.findtext("CE_consumable") == _CONSUMED_PER_JOB,
        bound_cores=ranges.from_ids(core for core, mark in enumerate(re.findall("[Cc]", layout)) if mark == "c"),
        parallel_environment=record.findtext("JB_pe", ""),
        sizes=[range(low, high + 1) for low, high in sizes],
    )


def _amount(request: Element | None) -> float:
    """What a job asked for of a resource. INFINITY, which is no limit, has hundreds of digits."""
    text = "" if request is None else request.findtext("CE_doubleval", "")
    return float(text) if re.fullmatch(r"[0-9]{1,15}(\.[0-9]*)?", text) else 0


def parse_tasks(text: str, job: str) -> list[_Slots]:
    """Read `qstat -g t -xml`, which has every job's tasks."""
    wanted, _, wanted_task = job.partition(".")
    rows = [
        row
        for row in _xml(text).iterfind("queue_info/job_list")
        if row.findtext("JB_job_number") == wanted and wanted_task in ("", row.findtext("tasks", wanted_task))
    ]
    slots = []
    for row in sorted(rows, key=lambda row: row.findtext("master") != "MASTER"):
        queue, _, host = row.findtext("queue_name", "").partition("@")
        slots.append(_Slots(host, number(row.findtext("slots"), "slots"), queue))
    return slots


def parse_topology(text: str, host: str) -> tuple[int, int]:
    """A host's cores per socket and threads per core, from `qhost -xml`."""
    for entry in _xml(text).iterfind("host"):
        if entry.get("name", "").partition(".")[0] == host.partition(".")[0]:
            values = {value.get("name"): value.text for value in entry}
            sockets, cores, threads = (number(values.get(key), key) for key in ("m_socket", "m_core", "m_thread"))
            if 0 < sockets <= cores:
                return cores // sockets, threads // cores
    raise Error(f"it does not give the sockets and cores of {quote(host)}")


def _xml(text: str) -> Element:
    try:
        return ElementTree.fromstring(text)
    except ElementTree.ParseError as error:
        raise Error(f"its output is not XML: {error}") from None


def _ask(demand: Demand, site: Site) -> list[str]:
    reservation = demand.labels.get("reservation", "")
    demand.cannot_ask("Grid Engine", "ids", "qos", *([] if is_number(reservation) else ["reservation"]))
    slots = sum(shape.cores * count for shape, count in demand.shapes.items())
    options = [
        ("-pe", _parallel_environment(demand, slots, site["parallel_environment"])),
        ("-q", ",".join(f"{demand.queue or '*'}@{host.name}" for host in demand.hosts) or demand.queue),
        ("-l", demand.seconds and f"h_rt={demand.seconds}"),
        # In lower case, m would be a million bytes.
        ("-l", demand.memory and f"{safe(site['memory_resource'], 'the memory resource')}={demand.memory}M"),
        ("-l", _gpus_per_slot(demand, slots, site["gpu_resource"])),
        ("-A", demand.labels.get("account")),
        ("-ar", is_number(reservation) and reservation),
    ]
    return [f"#$ {name} {value}" for name, value in options if value]


def _parallel_environment(demand: Demand, slots: int, name: str) -> str:
    if slots == 1 and not name:
        return ""
    if not name:
        demand.notes.append("any parallel environment is asked for; name your site's with --parallel-environment")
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


SYSTEM = System(
    "Grid Engine",
    "qhost",
    _current_job,
    _read,
    _ask,
    (
        Setting("parallel_environment", "the parallel environment, whose rule spreads the slots (default: any)"),
        Setting("gpu_resource", "the consumable that counts GPUs", "gpu", read=True),
        Setting("memory_resource", "the resource that counts memory", "h_vmem"),
    ),
)
