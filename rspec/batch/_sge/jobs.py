"""Reading a job from `qstat`, `qhost` and its own variables."""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Mapping, Sequence

from ..._findings.errors import Error
from ..._findings.messages import counted, quote, shorten
from ..._ids import ranges
from ..._ids.ranges import Ranges
from .._fields import hosts_text, ids, is_number, number, short_name
from .._interface import IdsOrCount, JobInfo, Options, Share, count_of, ids_of
from .._requirements import safe_name
from .._sources import Sources
from . import reports
from .reports import ExecutionHost, GrantedResource, JobDetails, ResourceRequest, Slots, amount_of, round_up

LIST_TASKS = ("qstat", "-g", "t", "-xml", "-u", "*")

_BINDING = re.compile(r"[0-9]{1,6},[0-9]{1,6}(?::[0-9]{1,6},[0-9]{1,6})*")
_GPU_WORD = re.compile("gpu|cuda|nvidia", re.IGNORECASE)
_DEVICE = re.compile("(?:gpu|cuda|/dev/nvidia)?([0-9]{1,6})", re.IGNORECASE)
_JOB_IS_FIRST_TASK = re.compile("^job_is_first_task +TRUE", re.MULTILINE)
# Bounds the work for a host that reports an absurd number of threads.
_MOST_THREADS_PER_CORE = 64
_MIB = 2**20


def current_job(environment: Mapping[str, str]) -> str | None:
    job, task = environment.get("JOB_ID"), environment.get("SGE_TASK_ID", "")
    # Other programs set JOB_ID too.
    if not job or not any(name in environment for name in ("SGE_JOB_SPOOL_DIR", "PE_HOSTFILE", "NSLOTS")):
        return None
    return f"{job}.{task}" if is_number(task) else job


def read_job(job: str, sources: Sources, options: Options) -> JobInfo:
    number(job.replace(".", "", 1), "the job id")
    job_number, variables = job.partition(".")[0], sources.variables
    reported = sources.command(
        ["qstat", "-j", job_number, "-xml"], lambda text: reports.job_element(text, job).details(job)
    )
    details = reported or JobDetails(attributes={"account": variables.get("SGE_ACCOUNT", "")})
    slots = _slots(job, details, sources)
    resource = options["gpu_resource"]
    here = variables.get("HOSTNAME") or slots[0].host
    granted = variables.get(f"SGE_HGR_{resource}", "").split()
    if granted and not any(grant.ids for grant in _grants(details, {here: 1}, resource).values()):
        # The variable has the ids of a resource map. For any other consumable it has the amount, such as 2.000000.
        amount = amount_of(granted[0]) if "." in granted[0] else 0
        details.grants = [*details.grants, GrantedResource(resource, here, amount, () if amount else granted)]
    if not reported and not granted:
        sources.note("R lacks any GPUs that the job has")
    elif not reported and len({entry.host for entry in slots}) > 1:
        sources.note(f"R lacks any GPUs that the job has on hosts other than {quote(here)}")
    is_bound = details.bound_cores or details.bound_by_short_name.get(short_name(slots[0].host))
    info = job_info(details, slots, options, None if is_bound else _binding_of_master(slots, sources))
    if is_number(nslots := variables.get("NSLOTS", "")):
        info.check_count("slot", sum(entry.size for entry in slots), int(nslots), "$NSLOTS")
    if "exclusive" in info.attributes:
        hosts = sources.command(["qhost", "-xml", "-F"], reports.execution_hosts, optional=True) or ()
        take_whole_hosts(info, details, slots, {short_name(host.name): host for host in hosts}, options)
    return info


def take_whole_hosts(
    info: JobInfo, details: JobDetails, slots: Sequence[Slots], hosts: Mapping[str, ExecutionHost], options: Options
) -> None:
    """Give an exclusive job all the cores and GPUs of its hosts. `hosts` go by their short names."""
    resource, counts, unknown = options["gpu_resource"], slots_by_host(slots), []
    taken = consumed(details, counts, resource)
    for index, share in enumerate(info.shares):
        host = hosts.get(short_name(share.host))
        if host is None or not host.cores:
            unknown.append(share.host)
            continue
        ngpus = round_up(amount_of(host.left.get(resource, "")) + taken[share.host])
        gpus = share.gpus if count_of(share.gpus) >= ngpus else ngpus
        info.shares[index] = Share(share.host, ids_of(host.cores) if host.sockets else host.cores, gpus, share.memory)
    info.tasks = sum(counts.values())
    if unknown:
        info.notes.append(
            f"the job has the whole of {hosts_text(unknown)}, but R has only its slots: qhost gives no size"
        )


def job_info(details: JobDetails, slots: Sequence[Slots], options: Options, master: Share | None = None) -> JobInfo:
    """`master` has the cores that the master is bound to, if `details` does not give them."""
    counts = slots_by_host(slots)
    master = master or Share(slots[0].host, details.bound_cores)
    limits = [request.amount for request in details.requests if request.name == "h_rt" and request.amount]
    info = JobInfo(
        [],
        queue=slots[0].queue,
        starttime=details.start,
        expiration=details.start + math.ceil(min(limits)) if details.start and limits else 0,
        attributes={**details.attributes, "other_requests": _other_requests(details.requests, options)},
        userid=details.userid,
        submitted=details.submitted,
    )
    # This is the account of a job that names none.
    if info.attributes.get("account") == "sge":
        del info.attributes["account"]
    is_exclusive = any(request.is_exclusive for request in details.requests)
    if is_exclusive:
        info.attributes["exclusive"] = "node"
    least = min((size.start for size in details.sizes), default=0)
    info.check_count("slot", sum(counts.values()), least, "its parallel environment")
    gpus = _gpus(details, counts, options["gpu_resource"], info.notes)
    memory = max((request.amount for request in details.requests if _is_memory(request, options)), default=0)
    for host, count in counts.items():
        bound = master if host == master.host and master.cores else Share(host)
        cores = details.bound_by_short_name.get(short_name(host)) or bound.cores or count
        info.shares.append(Share(host, cores, gpus[host], math.ceil(memory / _MIB) * count, bound.os_numbered))
        if count_of(cores) != count and not is_exclusive:
            info.tasks = sum(counts.values())
            info.notes.append(
                f"the job has {counted(count, 'slot')} on {shorten(host)}, "
                f"but R has the {counted(count_of(cores), 'core')} that it is bound to"
            )
    return info


def slots_by_host(slots: Sequence[Slots]) -> Counter[str]:
    counts: Counter[str] = Counter()
    for entry in slots:
        counts[entry.host] += entry.size
    return counts


def _is_memory(request: ResourceRequest, options: Options) -> bool:
    is_per_slot = request.consumed in (reports.NOT_CONSUMED, reports.PER_SLOT) and request.scope == reports.ALL_TASKS
    return request.name == options["memory_resource"] and is_per_slot


def _other_requests(requests: Sequence[ResourceRequest], options: Options) -> str:
    def is_in_r(request: ResourceRequest) -> bool:
        is_gpus = request.name == options["gpu_resource"] and request.consumed != reports.NOT_CONSUMED
        return request.name == "h_rt" or is_gpus or request.is_exclusive or _is_memory(request, options)

    return ",".join(dict.fromkeys(f"{request.name}={request.text}" for request in requests if not is_in_r(request)))


def consumed(details: JobDetails, counts: Mapping[str, int], resource: str) -> dict[str, float]:
    """How much of a resource the job takes on each host in `counts`, where the master's host is first."""
    master = next(iter(counts))
    amounts = dict.fromkeys(counts, 0.0)
    for request in details.requests:
        if request.name == resource:
            for host, slots in counts.items():
                amounts[host] += request.amount * _times_consumed(request, slots, is_master=host == master)
    for host, grant in _grants(details, counts, resource).items():
        amounts[host] = grant.amount or len(grant.ids)
    return amounts


def _times_consumed(request: ResourceRequest, slots: int, *, is_master: bool) -> int:
    """How many times a request counts on a host where the job has this many slots."""
    master_tasks = 1 if is_master else 0
    if request.scope == reports.MASTER_TASK:
        tasks = master_tasks
    elif request.scope == reports.SLAVE_TASKS:
        tasks = max(0, slots - master_tasks)
    else:
        tasks = slots
    if request.consumed == reports.PER_SLOT:
        return tasks
    if request.consumed == reports.PER_HOST:
        return min(tasks, 1)
    if request.consumed == reports.PER_JOB:
        return min(tasks, master_tasks)
    return 0


def _grants(details: JobDetails, counts: Mapping[str, int], resource: str) -> dict[str, GrantedResource]:
    """What each host granted of a resource. A grant with neither an amount nor ids is ignored."""
    usable = (grant for grant in details.grants if grant.name == resource and (grant.amount or grant.ids))
    by_name = {short_name(grant.host): grant for grant in usable}
    return {host: by_name[short_name(host)] for host in counts if short_name(host) in by_name} if by_name else {}


def _gpus(details: JobDetails, counts: Mapping[str, int], resource: str, notes: list[str]) -> dict[str, IdsOrCount]:
    gpus: dict[str, IdsOrCount] = {
        host: round_up(amount) for host, amount in consumed(details, counts, resource).items()
    }
    for host, grant in _grants(details, counts, resource).items():
        devices = [int(found[1]) for found in map(_DEVICE.fullmatch, grant.ids) if found]
        if len(grant.ids) < grant.amount:
            gpus[host] = round_up(grant.amount)
        elif len(devices) < len(grant.ids):
            gpus[host] = len(set(grant.ids))
        elif devices:
            gpus[host] = ranges.from_ids(devices)
            if not all(map(is_number, grant.ids)):
                notes.append(f"GPU ids are taken from the site's names for them, such as {quote(grant.ids[0])}")
    if any(gpus.values()):
        return gpus
    for request in details.requests:
        if request.name == resource and request.consumed == reports.NOT_CONSUMED:
            notes.append(f"R has no GPUs, since {quote(resource)} only selects hosts and is not consumed")
        elif request.name != resource and request.amount and _GPU_WORD.search(request.name):
            notes.append(f"R has no GPUs; if {quote(request.name)} counts them, give it as `gpu_resource`")
    return gpus


def _slots(job: str, details: JobDetails, sources: Sources) -> Sequence[Slots]:
    variables = sources.variables
    if slots := (sources.file("PE_HOSTFILE", _host_file) or details.slots):
        return slots
    on_one_host = (variables["NHOSTS"] == "1") if "NHOSTS" in variables else ("PE_HOSTFILE" not in variables)
    if on_one_host and variables.get("HOSTNAME") and variables.get("NSLOTS"):
        return [Slots(variables["HOSTNAME"], number(variables["NSLOTS"], "$NSLOTS"), variables.get("QUEUE", ""))]
    tasks = sources.command(LIST_TASKS, lambda text: _tasks_of(job, text))
    if not tasks:
        raise Error(f"no hosts were found for job {job}")
    takes_one = master_takes_a_slot(tasks, details)
    if takes_one is None:
        name = safe_name(details.attributes.get("parallel_environment", ""), "the parallel environment")
        takes_one = bool(sources.command(["qconf", "-sp", name], _JOB_IS_FIRST_TASK.search, optional=True))
    return counted_slots(tasks, takes_one)


def _tasks_of(job: str, text: str) -> list[Slots]:
    rows = reports.task_rows(text)
    # An array with one running task may be named without the task, and a plain job may be named as its task 1.
    names = (name for name in rows if name.startswith(f"{job}.") or name == job.partition(".")[0])
    return reports.slots_in(rows.get(job) or rows.get(next(names, ""), ()))


def master_takes_a_slot(tasks: Sequence[Slots], details: JobDetails) -> bool | None:
    """Whether the job script takes a slot, or None if the size that the job asked for fits both answers or neither.

    `qstat -g t` lists the script as a task either way.
    """
    master, *others = tasks
    if not any(task.host == master.host for task in others):
        return True
    total = sum(task.size for task in others)
    fits_without = any(total in size for size in details.sizes)
    fits_with = any(total + 1 in size for size in details.sizes)
    return None if fits_with == fits_without else fits_with


def counted_slots(tasks: Sequence[Slots], with_master: bool) -> Sequence[Slots]:
    return tasks if with_master else [tasks[0]._replace(size=0), *tasks[1:]]


def _host_file(text: str) -> list[Slots]:
    slots = []
    for index, line in enumerate(text.split("\n"), 1):
        if words := line.split():
            host, count, queue, binding = (*words, "", "", "")[:4]
            slots.append(Slots(host, number(count, f"the slot count on line {index}"), queue.split("@")[0], binding))
    return slots


def _binding_of_master(slots: Sequence[Slots], sources: Sources) -> Share | None:
    """The cores that the master is bound to. The host file repeats them for the other hosts, where they are wrong."""
    master = slots[0]
    on_master = short_name(sources.variables.get("HOSTNAME", "")) == short_name(master.host)
    processors = ids(sources.variables.get("SGE_BINDING", ""), "$SGE_BINDING") if on_master else ()
    pairs = []
    if _BINDING.fullmatch(master.binding):
        # Each pair is a socket and a core in it, as in 0,1:1,2.
        pairs = [tuple(map(int, pair.split(","))) for pair in master.binding.split(":")]
    if not pairs and not processors:
        return None
    host = sources.command(["qhost", "-xml"], lambda text: _host_with_sockets(text, master.host), optional=True)
    if not pairs:
        return Share(master.host, _first_threads(processors, host, slots_by_host(slots)[master.host]), os_numbered=True)
    if not host and any(socket for socket, _ in pairs):
        return None
    per_socket = host.cores // host.sockets if host else 0
    cores = ",".join(str(socket * per_socket + core) for socket, core in pairs)
    return Share(master.host, ids(cores, "the binding"))


def _host_with_sockets(text: str, name: str) -> ExecutionHost:
    for host in reports.execution_hosts(text):
        if short_name(host.name) == short_name(name) and 0 < host.sockets <= host.cores:
            return host
    raise Error(f"it does not give the sockets and cores of {quote(name)}")


def _first_threads(processors: Ranges, host: ExecutionHost | None, slots: int) -> Ranges:
    """One CPU number for each core, or none if it cannot be told which numbers are threads of one core."""
    total = ranges.size(processors)
    if not host:
        return processors if total <= slots else ()
    per_core = host.threads // host.cores
    if per_core <= 1:
        return processors
    # Linux numbers the two threads of core 1 either 1 and 1 + the number of cores, or 2 and 3.
    firsts = ranges.intersection(processors, ((0, host.cores),))
    shifts = range(0, min(host.threads, _MOST_THREADS_PER_CORE * host.cores), host.cores)
    if ranges.merge((start + by, stop + by) for start, stop in firsts for by in shifts) == processors:
        return firsts
    if total <= host.threads and all(edge % per_core == 0 for pair in processors for edge in pair):
        return ranges.from_ids(first for start, stop in processors for first in range(start, stop, per_core))
    return ()
