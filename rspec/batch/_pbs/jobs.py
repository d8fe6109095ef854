"""A job or all jobs, from `qstat` or else from a job's variables."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from functools import cache, partial

from ..._findings.errors import Error
from ..._findings.messages import quote
from .._allocation import Allocation, Share, hosts_text, short_name
from .._fields import duration, ids, is_number, local_time, number
from .._interface import Site
from .._listing import Listing
from .._sources import NotRunning, Sources, ended, not_started, unknown
from .nodes import hosts_of, nodes_of, vnodes
from .records import Attributes, in_json, in_text

# Gives the host of each vnode. It costs a command, and most jobs do not need it.
_Hosts = Callable[[], Mapping[str, str]]

_NOT_STARTED = {"Q", "H", "W", "T", "M"}
_ENDED = {"F", "X", "C"}
_SUSPENDED = {"S", "U"}
_EXEC_HOST = re.compile(r"([^/]+)/([0-9,-]+)(?:\*([0-9]+))?").fullmatch
_SIZE = re.compile("([0-9]{1,18})([kmgt]?)b", re.IGNORECASE).fullmatch
_IN_R = ("ncpus", "ngpus", "mem", "mpiprocs", "host", "vnode")
_TORQUE_MEMORY = ("mem", "pmem", "vmem", "pvmem")


def current_job(environment: Mapping[str, str]) -> str | None:
    return environment.get("PBS_JOBID")


def read_job(job: str, sources: Sources, site: Site) -> Allocation:
    hosts = cache(lambda: hosts_of(vnodes(sources, optional=True)))

    def read(records: Mapping[str, Attributes]) -> Allocation:
        for name, attributes in records.items():
            # The server's name may be short, long or left out.
            if re.split("[.@]", name)[0] == re.split("[.@]", job)[0]:
                return _with_cpusets(_allocation(attributes, job, hosts), attributes)
        raise unknown(job)

    # Torque has no JSON, and PBS writes it wrongly for some values in a job's environment.
    allocation = sources.first_of(
        (["qstat", "-f", "-F", "json", job], lambda text: read(in_json(text, "Jobs"))),
        (["qstat", "-f", job], lambda text: read(in_text(text))),
        complaints={"Unknown Job Id": unknown(job), "Job has finished": ended(job, "F")},
    )
    return allocation or _from_variables(sources)


def read_cluster(sources: Sources, site: Site, with_jobs: bool) -> Listing:
    listed = vnodes(sources, optional=False)
    listing, hosts = Listing(nodes_of(listed, sources)), hosts_of(listed)
    if not with_jobs:
        return listing
    records = sources.first_of(
        (["qstat", "-f", "-t", "-F", "json"], partial(in_json, key="Jobs")), (["qstat", "-f", "-t"], in_text)
    )
    for job, attributes in (records or {}).items():
        if attributes.get("job_state") in _SUSPENDED:
            listing.suspended.append(job)
        else:
            listing.add_job(job, partial(_allocation, attributes, job, lambda: hosts))
    return listing


def _allocation(attributes: Attributes, job: str, hosts: _Hosts) -> Allocation:
    state = attributes.get("job_state", "")
    if state in _NOT_STARTED or state in _ENDED:
        raise (ended if state in _ENDED else not_started)(job, state)
    if state == "B" or (attributes.get("array") == "True" and "exec_host" not in attributes):
        raise NotRunning(f"job {job} is an array; name one of its subjobs, with its index in the brackets")
    start = _time(attributes.get("stime") or attributes.get("start_time", "0"), "the start time")
    walltime = duration(attributes.get("Resource_List.walltime", "0"), "the walltime")
    select = [_resources(chunk) for chunk in attributes.get("Resource_List.select", "").split("+")]
    others = [f"{name}={value}" for chunk in select for name, value in chunk.items() if value and name not in _IN_R]
    if "exec_vnode" not in attributes:
        others += [f"{key}={value}" for key in _TORQUE_MEMORY if (value := attributes.get(f"Resource_List.{key}"))]
    allocation = Allocation(
        [],
        queue=attributes.get("queue", ""),
        starttime=start,
        expiration=start + walltime if start and walltime else 0,
        tasks=sum(map(_processes, select)) if any("mpiprocs" in chunk for chunk in select) else 0,
        labels={
            "account": attributes.get("Account_Name", ""),
            "project": attributes.get("project", "").replace("_pbs_project_default", ""),
            "other_requests": ":".join(dict.fromkeys(others)),
        },
        submitted=_time(attributes.get("ctime", "0"), "the submission time"),
    )
    entries = _exec_host(attributes)
    if ":ncpus=" in attributes.get("exec_vnode", ""):
        allocation.shares = list(_vnode_shares(attributes["exec_vnode"], entries, hosts, allocation.notes))
    else:
        allocation.shares = entries + _torque_gpus(attributes.get("exec_gpus", ""))
    return allocation


def _time(text: str, what: str) -> int:
    return int(text) if is_number(text) else local_time(text, "%a %b %d %H:%M:%S %Y", what)


def _resources(chunk: str) -> dict[str, str]:
    """Of such as 2:ncpus=4 or oak1:ncpus=4. What comes first is a key with no value."""
    return dict(part.partition("=")[::2] for part in chunk.split(":"))


def _processes(chunk: Mapping[str, str]) -> int:
    times = next((int(key) for key in chunk if is_number(key)), 1)
    return times * number(chunk.get("mpiprocs", int(chunk.get("ncpus") != "0")), "mpiprocs")


def _exec_host(attributes: Attributes) -> list[Share]:
    text = attributes.get("exec_host", "")
    entries = [found for found in map(_EXEC_HOST, text.split("+")) if found]
    if len(entries) != text.count("+") + 1:
        raise Error(f'exec_host is {quote(text)}, not a list such as "a/0*4+b/0*4"')
    is_pbs = "*" in text or "exec_vnode" in attributes or "Resource_List.select" in attributes
    if is_pbs and all(is_number(entry[2]) for entry in entries):
        # After the slash comes the job's slot on the host, which is no core.
        return [Share(entry[1], number(entry[3] or 1, "a count in exec_host")) for entry in entries]
    # Torque's slots, which it takes for Linux's CPU numbers where it confines jobs.
    return [Share(entry[1], ids(entry[2], "a range in exec_host"), os_numbered=True) for entry in entries]


def _vnode_shares(exec_vnode: str, entries: list[Share], hosts: _Hosts, notes: list[str]) -> Iterator[Share]:
    """exec_host will not do: its hosts may be service nodes, and it counts only the first vnode of each chunk."""
    servers = {short_name(entry.host): entry.host for entry in entries}
    guessed = []
    for part in re.findall("[^()+]+", exec_vnode):
        vnode, resources = part.partition(":")[0], _resources(part)
        host = vnode.partition("[")[0]
        if short_name(host) not in servers:
            # Such as oak1-numa0, which is surely part of oak1.
            stem = re.sub("[_-][^_-]*$", "", host)
            if vnode not in hosts() and stem not in servers:
                guessed.append(host)
            host = hosts().get(vnode) or servers.get(stem, host)
        cores, gpus = (number(resources.get(key, 0), key) for key in ("ncpus", "ngpus"))
        yield Share(servers.get(short_name(host), host), cores, gpus, _mebibytes(resources.get("mem", "")))
    if guessed:
        notes.append(f"R has the vnodes {hosts_text(dict.fromkeys(guessed))} as hosts: pbsnodes does not tell theirs")


def _mebibytes(size: str) -> int:
    parts = _SIZE(size)
    return -(-int(parts[1]) * 1024 ** " kmgt".index(parts[2].lower() or " ") // 2**20) if parts else 0


def _torque_gpus(exec_gpus: str) -> list[Share]:
    entries = (entry.rpartition("-gpu/") for entry in exec_gpus.split("+") if entry)
    return [Share(host, gpus=ids(devices, "a GPU in exec_gpus")) for host, _, devices in entries]


def _with_cpusets(allocation: Allocation, attributes: Attributes) -> Allocation:
    """Torque with cgroups confines a job to other CPUs than its slots. It lists a host once for each task."""
    cpusets: dict[str, str] = {}
    for host, _, cpus in (entry.partition(":") for entry in attributes.get("cpuset_string", "").split("+")):
        if cpus:
            cpusets[short_name(host)] = f"{cpusets.get(short_name(host), '')},{cpus}"
    for index, share in enumerate(allocation.shares):
        if share.os_numbered and short_name(share.host) in cpusets:
            allocation.shares[index] = share._replace(cores=ids(cpusets[short_name(share.host)], "cpuset_string"))
    return allocation


def _from_variables(sources: Sources) -> Allocation:
    variables = sources.variables
    counts = Counter(sources.file("PBS_NODEFILE", str.split) or ())
    first = next(iter(counts.values()), 0)
    # The first chunk's ompthreads if it has any, and else its ncpus.
    cpus = number(variables.get("NCPUS") or 0, "$NCPUS")
    if counts:
        sources.note("$PBS_NODEFILE counts MPI processes, so the job may have more cores than R")
        sources.note("missing from R: any GPUs")
    if 0 < first < cpus and list(counts.values()).count(first) > 1:
        sources.note(f"$NCPUS tells of the first host alone; each with as many processes is taken to have {cpus} cores")
    return Allocation(
        [Share(host, max(count, cpus) if count == first else count) for host, count in counts.items()],
        queue=variables.get("PBS_QUEUE", ""),
        tasks=sum(counts.values()) if 1 < first < cpus else 0,
        labels={"account": variables.get("PBS_ACCOUNT", "")},
    )
