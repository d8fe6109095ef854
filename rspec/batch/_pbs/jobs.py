"""Reading a job or the cluster from `qstat` and `pbsnodes`, or a job from its variables if those fail."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from functools import partial

from ..._findings.errors import Error
from ..._findings.messages import quote
from .._fields import duration, hosts_text, ids, is_number, local_time, number, short_name
from .._interface import ClusterInfo, JobInfo, Options, Share, count_of
from .._sources import NotRunning, Sources, ended, not_started, unknown
from .records import PbsRecord, in_json, in_text, mebibytes, nodes_of, vnodes
from .sharing import Vnodes, take_whole_nodes

_NOT_STARTED = {"Q", "H", "W", "T", "M"}
_ENDED = {"F", "X", "C"}
_SUSPENDED = {"S", "U"}
_HOLDING = {"R", "E", *_SUSPENDED}
_EXEC_HOST = re.compile(r"([^/]+)/([0-9,-]+)(?:\*([0-9]+))?")
# The resources of a chunk that R has a place for.
_IN_R = ("ncpus", "ngpus", "mem", "mpiprocs", "host", "vnode")
_TORQUE_MEMORY = ("mem", "pmem", "vmem", "pvmem")


def current_job(environment: Mapping[str, str]) -> str | None:
    return environment.get("PBS_JOBID")


def read_job(job: str, sources: Sources, options: Options) -> JobInfo:
    def read(records: Mapping[str, PbsRecord]) -> JobInfo:
        for name, record in records.items():
            # The server's name may be short, long or left out.
            if re.split("[.@]", name)[0] == re.split("[.@]", job)[0]:
                return _with_cpusets(_job_info(record, job, Vnodes(sources)), record)
        raise unknown(job)

    # Torque has no JSON, and PBS writes it wrongly for some values in a job's environment.
    info = sources.first_of(
        (["qstat", "-f", "-F", "json", job], lambda text: read(in_json(text, "Jobs"))),
        (["qstat", "-f", job], lambda text: read(in_text(text))),
        job_errors={"Unknown Job Id": unknown(job), "Job has finished": ended(job, "F")},
    )
    return info or _from_variables(sources)


def read_cluster(sources: Sources, options: Options, with_jobs: bool) -> ClusterInfo:
    listed = vnodes(sources, optional=False)
    queues = sources.command(["qstat", "-Qf"], in_text, optional=True) or {}
    cluster, known = ClusterInfo(nodes_of(listed, queues)), Vnodes(sources, listed)
    if not with_jobs:
        return cluster
    records = sources.first_of(
        (["qstat", "-f", "-t", "-F", "json"], partial(in_json, key="Jobs")), (["qstat", "-f", "-t"], in_text)
    )
    for job, record in (records or {}).items():
        if record.get("job_state") in _SUSPENDED:
            cluster.suspended.append(job)
        else:
            cluster.add_job(job, partial(_job_info, record, job, known))
    return cluster


def _job_info(record: PbsRecord, job: str, known: Vnodes) -> JobInfo:
    state = record.get("job_state", "")
    if state in _NOT_STARTED:
        raise not_started(job, state)
    if state in _ENDED:
        raise ended(job, state)
    if state == "B" or (record.get("array") == "True" and "exec_host" not in record):
        raise NotRunning(f"job {job} is an array; name one of its subjobs, with its index in the brackets")
    start = _time(record.get("stime") or record.get("start_time", "0"), "the start time")
    walltime = duration(record.get("Resource_List.walltime", "0"), "the walltime")
    select = [_resources(chunk) for chunk in record.get("Resource_List.select", "").split("+")]
    others = [f"{name}={value}" for chunk in select for name, value in chunk.items() if value and name not in _IN_R]
    if "exec_vnode" not in record:
        others += [f"{key}={value}" for key in _TORQUE_MEMORY if (value := record.get(f"Resource_List.{key}"))]
    info = JobInfo(
        [],
        queue=record.get("queue", ""),
        starttime=start,
        expiration=start + walltime if start and walltime else 0,
        tasks=sum(map(_processes, select)) if any("mpiprocs" in chunk for chunk in select) else 0,
        attributes={
            "account": record.get("Account_Name", ""),
            "project": record.get("project", "").replace("_pbs_project_default", ""),
            "other_requests": ":".join(dict.fromkeys(others)),
        },
        submitted=_time(record.get("ctime", "0"), "the submission time"),
    )
    entries = _exec_host(record)
    if ":ncpus=" in record.get("exec_vnode", ""):
        info.shares = list(_vnode_shares(record["exec_vnode"], entries, known, info.notes))
    else:
        info.shares = entries + _torque_gpus(record.get("exec_gpus", ""))
    if state and state not in _HOLDING:
        info.note_unknown_state(state)
    _check_counts(info, record)
    if take_whole_nodes(info, record, known) and "Resource_List.select" in record:
        info.tasks = sum(map(_processes, select))
    return info


def _check_counts(info: JobInfo, record: PbsRecord) -> None:
    ncpus, ngpus = (record.get(f"Resource_List.{key}", "") for key in ("ncpus", "ngpus"))
    stated = int(ncpus) if is_number(ncpus) else 0
    if "exec_vnode" not in record and not stated:
        # Torque's form is 2:ppn=12+oak3:ppn=4.
        groups = map(_resources, filter(None, record.get("Resource_List.nodes", "").split("+")))
        stated = sum(_times(group) * int(ppn) for group in groups if is_number(ppn := group.get("ppn", "1")))
    info.check_count("core", sum(count_of(share.cores) for share in info.shares), stated, "Resource_List")
    if is_number(ngpus):
        info.check_count("GPU", sum(count_of(share.gpus) for share in info.shares), int(ngpus), "Resource_List")


def _time(text: str, what: str) -> int:
    return int(text) if is_number(text) else local_time(text, "%a %b %d %H:%M:%S %Y", what)


def _resources(chunk: str) -> dict[str, str]:
    """Read a chunk such as 2:ncpus=4 or oak1:ncpus=4. The leading count or vnode becomes a key with no value."""
    return dict(part.partition("=")[::2] for part in chunk.split(":"))


def _times(chunk: Mapping[str, str]) -> int:
    return next((int(key) for key in chunk if is_number(key)), 1)


def _processes(chunk: Mapping[str, str]) -> int:
    default = 0 if chunk.get("ncpus") == "0" else 1
    return _times(chunk) * number(chunk.get("mpiprocs", default), "mpiprocs")


def _exec_host(record: PbsRecord) -> list[Share]:
    text = record.get("exec_host", "")
    entries = [found for found in map(_EXEC_HOST.fullmatch, text.split("+")) if found]
    if len(entries) != text.count("+") + 1:
        raise Error(f'exec_host is {quote(text)}, not a list such as "a/0*4+b/0*4"')
    is_pbs = "*" in text or "exec_vnode" in record or "Resource_List.select" in record
    if is_pbs and all(is_number(entry[2]) for entry in entries):
        # After the slash comes the job's slot on the host, which is not a core id.
        return [Share(entry[1], number(entry[3] or 1, "a count in exec_host")) for entry in entries]
    # Torque's slots, which it takes for Linux's CPU numbers where it confines jobs.
    return [Share(entry[1], ids(entry[2], "a range in exec_host"), os_numbered=True) for entry in entries]


def _vnode_shares(exec_vnode: str, entries: list[Share], known: Vnodes, notes: list[str]) -> Iterator[Share]:
    """Read exec_vnode. exec_host is not enough: it may name service nodes, and counts only a chunk's first vnode."""
    exec_hosts = {short_name(entry.host): entry.host for entry in entries}
    guessed = []
    for part in re.findall("[^()+]+", exec_vnode):
        vnode, resources = part.partition(":")[0], _resources(part)
        host = vnode.partition("[")[0]
        if short_name(host) not in exec_hosts:
            # Such as oak1-numa0, which is surely part of oak1.
            stem = re.sub("[_-][^_-]*$", "", host)
            if vnode not in known.hosts and stem not in exec_hosts:
                guessed.append(host)
            host = known.hosts.get(vnode) or exec_hosts.get(stem, host)
        cores, gpus = (number(resources.get(key, 0), key) for key in ("ncpus", "ngpus"))
        yield Share(exec_hosts.get(short_name(host), host), cores, gpus, mebibytes(resources.get("mem", "")))
    if guessed:
        notes.append(f"R has the vnodes {hosts_text(dict.fromkeys(guessed))} as hosts: pbsnodes did not give theirs")


def _torque_gpus(exec_gpus: str) -> list[Share]:
    entries = (entry.rpartition("-gpu/") for entry in exec_gpus.split("+") if entry)
    return [Share(host, gpus=ids(devices, "a GPU in exec_gpus")) for host, _, devices in entries]


def _with_cpusets(info: JobInfo, record: PbsRecord) -> JobInfo:
    """Torque with cgroups confines a job to other CPUs than its slots. It lists a host once for each task."""
    cpusets: dict[str, str] = {}
    for host, _, cpus in (entry.partition(":") for entry in record.get("cpuset_string", "").split("+")):
        if cpus:
            cpusets[short_name(host)] = f"{cpusets.get(short_name(host), '')},{cpus}"
    for index, share in enumerate(info.shares):
        if share.os_numbered and short_name(share.host) in cpusets:
            info.shares[index] = share._replace(cores=ids(cpusets[short_name(share.host)], "cpuset_string"))
            info.check_count("core", count_of(info.shares[index].cores), count_of(share.cores), "exec_host")
    return info


def _from_variables(sources: Sources) -> JobInfo:
    variables = sources.variables
    counts = Counter(sources.file("PBS_NODEFILE", str.split) or ())
    on_first_host = next(iter(counts.values()), 0)
    # The first chunk's ompthreads if it has any, and else its ncpus.
    cpus = number(variables.get("NCPUS") or 0, "$NCPUS")
    if counts:
        sources.note("$PBS_NODEFILE counts MPI processes, so the job may have more cores than R")
        sources.note("R lacks any GPUs that the job has")
    if 0 < on_first_host < cpus and list(counts.values()).count(on_first_host) > 1:
        sources.note(f"$NCPUS is for the first host; other hosts with as many processes are given {cpus} cores too")
    return JobInfo(
        [Share(host, max(count, cpus) if count == on_first_host else count) for host, count in counts.items()],
        queue=variables.get("PBS_QUEUE", ""),
        tasks=sum(counts.values()) if 1 < on_first_host < cpus else 0,
        attributes={"account": variables.get("PBS_ACCOUNT", "")},
    )
