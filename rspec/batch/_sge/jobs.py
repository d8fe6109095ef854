"""A job, from `qstat`, `qhost` and its own variables."""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Mapping, Sequence

from ..._findings.errors import Error
from ..._findings.messages import counted, quote, shorten
from ..._ids import ranges
from ..._ids.ranges import Ranges
from .._allocation import Allocation, Amount, Share, short_name, size_of
from .._demand import safe
from .._fields import ids, is_number, number
from .._interface import Site
from .._sources import Sources
from . import reports
from .reports import Asked, Details, ExecutionHost, Grant, Slots, amount_of, whole

LIST_TASKS = ("qstat", "-g", "t", "-xml", "-u", "*")

_BINDING = re.compile(r"[0-9]{1,6},[0-9]{1,6}(?::[0-9]{1,6},[0-9]{1,6})*").fullmatch
_MAY_BE_GPUS = re.compile("gpu|cuda|nvidia", re.IGNORECASE).search
_DEVICE = re.compile("(?:gpu|cuda|/dev/nvidia)?([0-9]{1,6})", re.IGNORECASE).fullmatch
_MIB = 2**20


def current_job(environment: Mapping[str, str]) -> str | None:
    job, task = environment.get("JOB_ID"), environment.get("SGE_TASK_ID", "")
    # Other programs set JOB_ID too.
    if not job or not any(name in environment for name in ("SGE_JOB_SPOOL_DIR", "PE_HOSTFILE", "NSLOTS")):
        return None
    return f"{job}.{task}" if is_number(task) else job


def read_job(job: str, sources: Sources, site: Site) -> Allocation:
    number(job.replace(".", "", 1), "the job id")
    own, variables = job.partition(".")[0], sources.variables
    told = sources.command(["qstat", "-j", own, "-xml"], lambda text: reports.job_record(text, job).details(job))
    details = told or Details(labels={"account": variables.get("SGE_ACCOUNT", "")})
    slots = _slots(job, details, sources)
    resource, here = site["gpu_resource"], variables.get("HOSTNAME") or slots[0].host
    granted = variables.get(f"SGE_HGR_{resource}", "").split()
    if granted and not any(grant.ids for grant in _grants(details, {here: 1}, resource).values()):
        # It has the ids of a resource map, and of any other consumable the amount, such as 2.000000.
        amount = amount_of(granted[0]) if "." in granted[0] else 0
        details.grants = [*details.grants, Grant(resource, here, amount, () if amount else granted)]
    if not told and (not granted or len({entry.host for entry in slots}) > 1):
        sources.note("missing from R: any GPUs" + f" on hosts other than {quote(here)}" * bool(granted))
    is_bound = details.bound_cores or details.bound_by_short_name.get(short_name(slots[0].host))
    return allocation_of(details, slots, site, None if is_bound else _binding_of_master(slots, sources))


def allocation_of(details: Details, slots: Sequence[Slots], site: Site, master: Share | None = None) -> Allocation:
    """`master` has the cores that the master is bound to, where `details` does not tell them."""
    counts = slots_by_host(slots)
    master = master or Share(slots[0].host, details.bound_cores)
    limits = [asked.amount for asked in details.requests if asked.name == "h_rt" and asked.amount]
    allocation = Allocation(
        [],
        queue=slots[0].queue,
        starttime=details.start,
        expiration=details.start + math.ceil(min(limits)) if details.start and limits else 0,
        labels={**details.labels, "other_requests": _other_requests(details.requests, site)},
        userid=details.userid,
        submitted=details.submitted,
    )
    if allocation.labels.get("account") == "sge":
        del allocation.labels["account"]
    gpus = _gpus(details, counts, site["gpu_resource"], allocation.notes)
    memory = max((asked.amount for asked in details.requests if _is_memory(asked, site)), default=0)
    for host, count in counts.items():
        bound = master if host == master.host and master.cores else Share(host)
        cores = details.bound_by_short_name.get(short_name(host)) or bound.cores or count
        allocation.shares.append(Share(host, cores, gpus[host], math.ceil(memory / _MIB) * count, bound.os_numbered))
        if size_of(cores) != count:
            allocation.tasks = sum(counts.values())
            allocation.notes.append(
                f"the job has {counted(count, 'slot')} on {shorten(host)}, "
                f"but R has the {counted(size_of(cores), 'core')} that it is bound to"
            )
    return allocation


def slots_by_host(slots: Sequence[Slots]) -> Counter[str]:
    counts: Counter[str] = Counter()
    for entry in slots:
        counts[entry.host] += entry.size
    return counts


def _is_memory(asked: Asked, site: Site) -> bool:
    is_per_slot = asked.consumed in (reports.NOT_CONSUMED, reports.PER_SLOT) and asked.scope == reports.ALL_TASKS
    return asked.name == site["memory_resource"] and is_per_slot


def _other_requests(requests: Sequence[Asked], site: Site) -> str:
    def is_in_r(asked: Asked) -> bool:
        is_gpus = asked.name == site["gpu_resource"] and asked.consumed != reports.NOT_CONSUMED
        return asked.name == "h_rt" or is_gpus or _is_memory(asked, site)

    return ",".join(dict.fromkeys(f"{asked.name}={asked.text}" for asked in requests if not is_in_r(asked)))


def consumed(details: Details, counts: Mapping[str, int], resource: str) -> dict[str, float]:
    """How much of a resource the job takes on each host, of which the master's is the first."""
    master = next(iter(counts))
    amounts = dict.fromkeys(counts, 0.0)
    for asked in details.requests:
        for host, count in counts.items() if asked.name == resource else ():
            masters = int(host == master)
            tasks = {reports.MASTER_TASK: masters, reports.SLAVE_TASKS: count - masters}.get(asked.scope, count)
            times = {reports.PER_SLOT: tasks, reports.PER_HOST: min(tasks, 1), reports.PER_JOB: min(tasks, masters)}
            amounts[host] += asked.amount * max(times.get(asked.consumed, 0), 0)
    for host, grant in _grants(details, counts, resource).items():
        amounts[host] = grant.amount or len(grant.ids)
    return amounts


def _grants(details: Details, counts: Mapping[str, int], resource: str) -> dict[str, Grant]:
    """A grant that tells neither an amount nor ids leaves the request to count."""
    told = (grant for grant in details.grants if grant.name == resource and (grant.amount or grant.ids))
    by_name = {short_name(grant.host): grant for grant in told}
    return {host: by_name[short_name(host)] for host in counts if short_name(host) in by_name} if by_name else {}


def _gpus(details: Details, counts: Mapping[str, int], resource: str, notes: list[str]) -> dict[str, Amount]:
    gpus: dict[str, Amount] = {host: whole(amount) for host, amount in consumed(details, counts, resource).items()}
    for host, grant in _grants(details, counts, resource).items():
        devices = [int(found[1]) for found in map(_DEVICE, grant.ids) if found]
        if grant.ids:
            gpus[host] = ranges.from_ids(devices) if len(devices) == len(grant.ids) else len(set(grant.ids))
        if len(devices) == len(grant.ids) and not all(map(is_number, grant.ids)):
            notes.append(f"GPU ids are taken from the site's names for them, such as {quote(grant.ids[0])}")
    if any(gpus.values()):
        return gpus
    for asked in details.requests:
        if asked.name == resource and asked.consumed == reports.NOT_CONSUMED:
            notes.append(f"missing from R: any GPUs, as {quote(resource)} selects hosts and is not consumed")
        elif asked.name != resource and asked.amount and _MAY_BE_GPUS(asked.name):
            notes.append(f"missing from R: any GPUs; if {quote(asked.name)} counts them, give it as `gpu_resource`")
    return gpus


def _slots(job: str, details: Details, sources: Sources) -> Sequence[Slots]:
    variables = sources.variables
    if slots := sources.file("PE_HOSTFILE", _host_file) or details.slots:
        return slots
    on_one_host = variables.get("NHOSTS") == "1" if "NHOSTS" in variables else "PE_HOSTFILE" not in variables
    if on_one_host and variables.get("HOSTNAME") and variables.get("NSLOTS"):
        return [Slots(variables["HOSTNAME"], number(variables["NSLOTS"], "$NSLOTS"), variables.get("QUEUE", ""))]
    tasks = sources.command(LIST_TASKS, lambda text: _tasks_of(job, text))
    if not tasks:
        raise Error(f"no hosts were found for job {job}")
    takes_one = master_takes_a_slot(tasks, details)
    if takes_one is None:
        command = ["qconf", "-sp", safe(details.labels.get("parallel_environment", ""), "the parallel environment")]
        takes_one = bool(sources.command(command, re.compile(r"(?m)^job_is_first_task +TRUE").search, optional=True))
    return counted_slots(tasks, takes_one)


def _tasks_of(job: str, text: str) -> list[Slots]:
    rows = reports.task_rows(text)
    # An array of which one task is running answers to its own id, and a plain job to that of its first task.
    names = (name for name in rows if name.startswith(f"{job}.") or name == job.partition(".")[0])
    return reports.slots_in(rows.get(job) or rows.get(next(names, ""), ()))


def master_takes_a_slot(tasks: Sequence[Slots], details: Details) -> bool | None:
    """`qstat -g t` lists the job script as a task, whether or not it counts as one. None if the size does not tell."""
    master, *others = tasks
    if not any(task.host == master.host for task in others):
        return True
    total = sum(task.size for task in others)
    without, with_master = (any(count in size for size in details.sizes) for count in (total, total + 1))
    return with_master if without != with_master else None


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
    """The host file repeats the master's sockets and cores for every host, where they are not true."""
    master = slots[0]
    here = short_name(sources.variables.get("HOSTNAME", "")) == short_name(master.host)
    processors = ids(sources.variables.get("SGE_BINDING", ""), "$SGE_BINDING") if here else ()
    pairs = [tuple(map(int, pair.split(","))) for pair in master.binding.split(":")] if _BINDING(master.binding) else []
    if not pairs and not processors:
        return None
    host = sources.command(["qhost", "-xml"], lambda text: _topology(text, master.host), optional=True)
    if not pairs:
        return Share(master.host, _first_threads(processors, host, slots_by_host(slots)[master.host]), os_numbered=True)
    if not host and any(socket for socket, _ in pairs):
        return None
    per_socket = host.cores // host.sockets if host else 0
    return Share(master.host, ids(",".join(str(socket * per_socket + core) for socket, core in pairs), "the binding"))


def _topology(text: str, name: str) -> ExecutionHost:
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
    shifts = range(0, min(host.threads, 64 * host.cores), host.cores)
    if ranges.merge((start + by, stop + by) for start, stop in firsts for by in shifts) == processors:
        return firsts
    if total <= host.threads and all(edge % per_core == 0 for pair in processors for edge in pair):
        return ranges.from_ids(first for start, stop in processors for first in range(start, stop, per_core))
    return ()
