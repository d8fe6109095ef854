"""Reading a job or the cluster from `oarstat`, `oarnodes` and a job's files."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from ..._findings.errors import Error
from ..._findings.messages import quote
from .._fields import duration, hosts_text, is_number, json_object, number, scalars
from .._interface import ClusterInfo, JobInfo, NodeInfo, Options, Share
from .._sources import Sources, ended, not_started, unknown
from .rows import (
    Row,
    all_rows_in_json,
    by_host,
    cores_among,
    logical_cores,
    rows_in_json,
    rows_in_text,
    share_of,
    text_of,
)

GPU_PROPERTY = "gpudevice"

# For each host, hwloc's number for each of its cores.
_Logical = Mapping[str, Mapping[object, int]]

_NOT_STARTED = {"Waiting", "Hold", "toAckReservation"}
_ENDED = {"Terminated", "Error", "toError"}
_HOLDING = {"toLaunch", "Launching", "Running", "Suspended", "Resuming", "Finishing"}
# The end of one group of a request, such as /host=2 or /host=2/core=1.
_LAST_LEVEL = re.compile(r"/(\w+)=\w+(?=[+,])")
# Past this many hosts, all are asked about.
_MOST_ARGUMENTS = 1000
_PLAIN_HOST = re.compile(r"\w[\w.-]*")
# These properties have words for values, but belong to OAR and its tools, and are not features of a host.
_NOT_FEATURES = {
    *("type", "network_address", "host", "cpuset", "state", "next_state", "finaud_decision", "next_finaud_decision"),
    *("suspended_jobs", "besteffort", "deploy", "desktop_computing", "drain", "jobs"),
}


@dataclass
class _OarJob(JobInfo):
    # How many rows the job has, counting disks and the like. 0 if unknown.
    nresources: int = 0


def current_job(environment: Mapping[str, str]) -> str | None:
    return environment.get("OAR_JOB_ID") or environment.get("OAR_JOBID")


def read_job(job: str, sources: Sources, options: Options) -> JobInfo:
    number(job, "the job id")
    variables = sources.variables
    info = sources.command(
        ["oarstat", "-f", "-j", job, "-J"], lambda text: _job_without_resources(_job_records(text).get(job), job)
    )
    info = info or _OarJob([])
    core_hosts = sources.file("OAR_NODEFILE", str.split) or []
    rows = sources.file("OAR_RESOURCE_PROPERTIES_FILE", rows_in_text)
    if not rows or len(rows) < info.nresources:
        rows = sources.command(["oarstat", "-p", "-j", job], rows_in_text) or rows
    if rows:
        info.check_count("resource", len(rows), max(info.nresources, len(core_hosts)), "OAR")
        rows = cores_among(rows)
    if rows:
        if core_hosts:
            info.shares = [Share(host) for host in core_hosts]
        hosts = _rows_of_hosts(rows, sources)
        _add_resources(info, rows, hosts, {host: logical_cores(own) for host, own in hosts.items()}, options)
        _check_gpu_property(rows, options, sources)
    else:
        info.shares = [Share(host, 1) for host in core_hosts]
        info.check_count("resource", len(core_hosts), info.nresources, "OAR")
        sources.note("R lacks any GPUs that the job has")
    if info.starttime and not info.expiration:
        walltime = number(variables.get("OAR_JOB_WALLTIME_SECONDS") or 0, "$OAR_JOB_WALLTIME_SECONDS")
        if walltime:
            info.expiration = info.starttime + walltime
        else:
            sources.note("R lacks the job's expiration")
    info.attributes.setdefault("account", _account(variables.get("OAR_PROJECT_NAME", "")))
    return info


def list_rows(sources: Sources) -> list[Row]:
    return sorted(sources.command(["oarnodes", "-J"], all_rows_in_json) or (), key=_resource_id)


def cluster_of(
    hosts: Mapping[str, Sequence[Row]], logical: _Logical, sources: Sources, options: Options
) -> ClusterInfo:
    _check_gpu_property([row for own in hosts.values() for row in own], options, sources)
    return ClusterInfo([_node(host, own, logical[host], options["gpu_property"]) for host, own in hosts.items()])


def read_cluster(sources: Sources, options: Options, with_jobs: bool) -> ClusterInfo:
    table = list_rows(sources)
    hosts = by_host(cores_among(table))
    logical = {host: logical_cores(own) for host, own in hosts.items()}
    cluster = cluster_of(hosts, logical, sources, options)
    records = (sources.command(["oarstat", "-f", "-J"], _job_records) if with_jobs else None) or {}
    states = {job: scalars(record).get("state") for job, record in records.items()}
    cluster.suspended = [job for job, state in states.items() if state == "Suspended"]
    running = {job: records[job] for job, state in states.items() if state not in (*_NOT_STARTED, "Suspended")}
    held = _rows_of_jobs(running, table, sources)

    def read(job: str) -> JobInfo:
        info = _job_without_resources(running[job], job)
        if job not in held:
            raise Error("oarstat does not give its resources")
        info.check_count("resource", len(held[job]), info.nresources, "OAR")
        _add_resources(info, cores_among(held[job]), hosts, logical, options)
        return info

    for job in running:
        cluster.add_job(job, partial(read, job))
    return cluster


def _job_records(text: str) -> dict[str, Any]:
    """Read `oarstat -J`, which succeeds and prints nothing where it knows no job."""
    return json_object(text) if text.strip() else {}


def _job_without_resources(record: object, job: str) -> _OarJob:
    """All but the job's cores and GPUs. Its shares are empty, and give the order of its hosts."""
    if not isinstance(record, dict):
        raise unknown(job)
    fields = scalars(record)
    state = fields.get("state", "")
    if state in _NOT_STARTED:
        raise not_started(job, state)
    if state in _ENDED:
        raise ended(job, state)
    walltime = number(fields.get("walltime", 0), "walltime")
    # OAR 3 has it only in the scheduler's message.
    if not walltime and (stated := re.match(r"R=[0-9]+,W=([0-9:]+)", fields.get("message", ""))):
        walltime = duration(stated[1], "the walltime")
    start = number(fields.get("startTime") or fields.get("start_time", 0), "the start time")
    hosts = record.get("assigned_network_address")
    info = _OarJob(
        [Share(str(host)) for host in hosts] if isinstance(hosts, list) else [],
        queue=fields.get("queue") or fields.get("queue_name", ""),
        starttime=start,
        expiration=start + walltime if start and walltime else 0,
        attributes={"account": _account(fields["project"])} if fields.get("project") else {},
        submitted=number(fields.get("submissionTime") or fields.get("submission_time", 0), "the submission time"),
    )
    if isinstance(assigned := record.get("assigned_resources"), list):
        info.nresources = len(assigned)
    elif stated := re.match("R=([0-9]{1,9}),", fields.get("message", "")):
        info.nresources = int(stated[1])
    if state and state not in _HOLDING:
        info.note_unknown_state(state)
    levels = _LAST_LEVEL.findall(fields.get("wanted_resources", ""))
    if levels and set(levels) <= {"host", "network_address", "nodes"}:
        info.attributes["exclusive"] = "node"
    return info


def _account(project: str) -> str:
    return "" if project == "default" else project


def _rows_of_hosts(rows: Sequence[Row], sources: Sources) -> dict[str, list[Row]]:
    """A core's number on its host follows from the host's other rows, which the job's own do not show."""
    hosts = sorted(by_host(row for row in rows if text_of(row, "core")))
    if not hosts:
        return {}
    named = hosts if len(hosts) <= _MOST_ARGUMENTS and all(map(_PLAIN_HOST.fullmatch, hosts)) else []
    found = by_host(sources.command(["oarnodes", "-J", *named], rows_in_json, optional=True) or ())
    return {host: found[host] for host in hosts if host in found}


def _rows_of_jobs(records: Mapping[str, Any], rows: Sequence[Row], sources: Sources) -> dict[str, list[Row]]:
    """OAR 2 lists the ids of each job's rows. OAR 3 must be asked for the rows."""
    by_id = {str(_resource_id(row)): row for row in rows}
    held = {
        job: [by_id[key] for key in map(str, record["assigned_resources"]) if key in by_id]
        for job, record in records.items()
        if isinstance(record, dict) and isinstance(record.get("assigned_resources"), list)
    }
    if others := [job for job in records if job not in held and is_number(job)]:
        arguments = [word for job in others for word in ("-j", job)]
        answer = sources.command(["oarstat", "-p", "-J", *arguments], _job_records, optional=True) or {}
        held.update({job: own for job, own in answer.items() if isinstance(own, list)})
    return held


def _resource_id(row: Row) -> int:
    text = text_of(row, "resource_id") or text_of(row, "id")
    return int(text) if is_number(text) else 0


def _add_resources(
    info: JobInfo,
    rows: Sequence[Row],
    hosts: Mapping[str, Sequence[Row]],
    logical: _Logical,
    options: Options,
) -> None:
    """Give the job the cores and GPUs of its `rows`. `hosts` has all the rows of each host."""
    own = by_host(rows)
    order = dict.fromkeys([*(share.host for share in info.shares), *sorted(own)])
    info.shares = [share_of(host, own.get(host, ()), logical.get(host, {}), options["gpu_property"]) for host in order]
    models = {text_of(row, "gpu_model") for row in rows if text_of(row, options["gpu_property"])}
    info.attributes["gpu_type"] = ",".join(sorted(models - {""}))
    if split := [host for host in own if _splits_a_core(own[host], hosts.get(host, ()))]:
        info.notes.append(f"on {hosts_text(split)} the job has only some threads of a core, but R has the whole core")


def _splits_a_core(own: Sequence[Row], all_rows: Sequence[Row]) -> bool:
    if len(own) >= len(all_rows):
        return False
    held, there = (Counter(text_of(row, "core") for row in rows) for rows in (own, all_rows))
    return any(count < there[core] for core, count in held.items() if core)


def _check_gpu_property(rows: Sequence[Row], options: Options, sources: Sources) -> None:
    """Warn if the GPU property does not exist, unless it is the default and nothing suggests that there are GPUs."""
    name = options["gpu_property"]
    if not rows or name in rows[0]:
        return
    hints = [key for key in rows[0] if "gpu" in key.lower()]
    if name != GPU_PROPERTY or any(text_of(row, key) not in ("", "NO", "0") for key in hints for row in rows):
        sources.note(f"R has no GPUs, since OAR has no property {quote(name)}; name the right one with `gpu_property`")


def _node(host: str, rows: Sequence[Row], logical: Mapping[object, int], gpu_property: str) -> NodeInfo:
    features = _features(rows, [name for name in rows[0] if name not in (*_NOT_FEATURES, gpu_property)])
    # Rows are marked dead, and not deleted, when hardware goes.
    present = [row for row in rows if row.get("state") != "Dead"] or rows
    capacity = share_of(host, present, logical, gpu_property)
    return NodeInfo(capacity, features=features, is_down=not any(map(_takes_jobs, rows)))


def _features(rows: Sequence[Row], names: Iterable[str]) -> list[str]:
    """The words that hold for the whole host: `ib` for one that is YES, else such as `cluster=fat`."""
    features = []
    for name in sorted(names):
        value = rows[0][name]
        is_word = isinstance(value, str) and value not in ("", "NO") and not is_number(value)
        if is_word and all(row.get(name) == value for row in rows):
            features.append(name if value == "YES" else f"{name}={value}")
    return features


def _takes_jobs(row: Row) -> bool:
    # One that is absent until some time is asleep, and OAR wakes it.
    is_asleep = row.get("state") == "Absent" and text_of(row, "available_upto") not in ("", "0", "1")
    return (row.get("state", "Alive") == "Alive" or is_asleep) and row.get("drain") != "YES"
