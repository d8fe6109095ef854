"""Reading a job or the cluster from `scontrol`, or a job from its variables if that fails."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from functools import partial

from ..._findings.errors import Error
from ..._findings.messages import counted, quote
from .._fields import check_host, hosts_text, ids, is_number, number
from .._interface import ClusterInfo, IdsOrCount, JobInfo, Options, Share
from .._sources import Sources, unknown
from .cpus import in_cores
from .scontrol import JobRecord, NodeRecord, SlurmJob, expanded, folded, job_info, job_records, node_records

# Linux refuses an argument of 128 KiB. Past this, all nodes are asked about.
_LONGEST_ARGUMENT = 100_000
# Without -a, the nodes and jobs of hidden partitions are left out.
_SHOW_NODES = ("scontrol", "-a", "show", "nodes")
# How many components to look for if $SLURM_HET_SIZE does not say.
_MOST_COMPONENTS = 99
_IN_SECONDS = {"SLURM_TIME_FORMAT": "%s"}
_CPU_COUNT = re.compile(r"([0-9]{1,9})(?:\(x([0-9]{1,9})\))?")


def current_job(environment: Mapping[str, str]) -> str | None:
    return environment.get("SLURM_JOB_ID") or environment.get("SLURM_JOBID")


def read_job(job: str, sources: Sources, options: Options) -> JobInfo:
    suffixes = _variable_suffixes(job, sources.variables)
    # Only the first component's id stands for the whole of a heterogeneous job.
    job = sources.variables.get(f"SLURM_JOB_ID{suffixes[0]}", job)
    number(re.sub("[_+]", "", job, count=1), "the job id")
    info = sources.command(
        ["scontrol", "-d", "show", "job", job],
        lambda text: job_info([record for record in job_records(text).values() if record.has_id(job)], job),
        variables=_IN_SECONDS,
        job_errors={"Invalid job id": unknown(job)},
    )
    if info is None:
        if options["hosts_from"] == "NodeHostName":
            sources.note("R has Slurm's node names, since only scontrol gives the NodeHostName")
        return _from_variables(sources.variables, suffixes, sources.notes)
    names = dict.fromkeys(share.host for component in info.components for share in component.shares)
    hosts = folded(names)
    command = (*_SHOW_NODES, hosts) if len(hosts) <= _LONGEST_ARGUMENT else _SHOW_NODES
    nodes = sources.command(command, node_records, optional=True) or {}
    info.aliases = _aliases([nodes[name] for name in names if name in nodes], options, sources)
    info.attributes["hosts_from"] = "NodeHostName" if info.aliases else ""
    return _with_cores(info, nodes)


def list_nodes(sources: Sources) -> dict[str, NodeRecord]:
    return sources.command(_SHOW_NODES, node_records) or {}


def cluster_of(nodes: Mapping[str, NodeRecord], sources: Sources, options: Options) -> ClusterInfo:
    return ClusterInfo([record.node for record in nodes.values()], _aliases(nodes.values(), options, sources))


def read_cluster(sources: Sources, options: Options, with_jobs: bool) -> ClusterInfo:
    nodes = list_nodes(sources)
    cluster = cluster_of(nodes, sources, options)

    def read(job: str, record: JobRecord) -> JobInfo:
        return _with_cores(job_info([record], job), nodes)

    command = ["scontrol", "-d", "-a", "show", "job"]
    records = sources.command(command, job_records, variables=_IN_SECONDS) if with_jobs else None
    for job, record in (records or {}).items():
        if record.state == "SUSPENDED":
            cluster.suspended.append(job)
        # A job that is completing has given its cores back.
        elif record.state != "COMPLETING":
            cluster.add_job(job, partial(read, job, record))
    return cluster


def _variable_suffixes(job: str, variables: Mapping[str, str]) -> list[str]:
    """The suffix of the variables of each of the job's components. An ordinary job has one, which is empty."""
    size = variables.get("SLURM_HET_SIZE", "")
    ncomponents = min(int(size) if is_number(size) else _MOST_COMPONENTS, len(variables))
    suffixes = [f"_HET_GROUP_{index}" for index in range(ncomponents)]
    suffixes = [suffix for suffix in suffixes if f"SLURM_JOB_ID{suffix}" in variables]
    # A job that a heterogeneous job submitted inherits its variables, but is none of its components.
    is_component = any(variables[f"SLURM_JOB_ID{suffix}"] == job for suffix in suffixes)
    return suffixes if is_component else [""]


def _with_cores(info: SlurmJob, nodes: Mapping[str, NodeRecord]) -> JobInfo:
    for component in info.components:
        cpus = {share.host: nodes[share.host].cpus for share in component.shares if share.host in nodes}
        info.shares += in_cores(component, cpus, info.notes)
    return info


def _aliases(nodes: Collection[NodeRecord], options: Options, sources: Sources) -> dict[str, str]:
    aliases = {record.node.host: record.hostname for record in nodes if record.hostname != record.node.host}
    for hostname in aliases.values():
        check_host(hostname)
    if options["hosts_from"] == "NodeHostName":
        if shared := [name for name, count in Counter(record.hostname for record in nodes).items() if count > 1]:
            sources.note(f"several nodes have the NodeHostName {hosts_text(shared)}, and each is a rank of its own")
        return aliases
    if aliases and not options["hosts_from"]:
        sources.note(
            f"Slurm's {hosts_text(aliases)} has the NodeHostName {hosts_text(dict.fromkeys(aliases.values()))}, "
            "and Flux goes by host name; set `hosts_from` to NodeHostName or NodeName to choose which R has"
        )
    return {}


def _from_variables(variables: Mapping[str, str], suffixes: list[str], notes: list[str]) -> JobInfo:
    def value(name: str) -> str:
        return variables.get(name + suffixes[0]) or variables.get(name, "")

    shares = [share for suffix in suffixes for share in _counted_shares(variables, suffix)]
    notes.append("$SLURM_JOB_CPUS_PER_NODE may count threads; each is taken as a core")
    is_step = "SLURM_STEP_ID" in variables or "SLURM_STEP_GPUS" in variables
    # Inside a step, $SLURM_NTASKS counts the step's tasks and not the job's.
    tasks = [variables.get(f"SLURM_NTASKS{suffix}", "") for suffix in suffixes]
    return JobInfo(
        shares + _gpu_shares(variables, [share.host for share in shares], is_step, notes),
        queue=value("SLURM_JOB_PARTITION"),
        starttime=number(value("SLURM_JOB_START_TIME") or 0, "$SLURM_JOB_START_TIME"),
        expiration=number(value("SLURM_JOB_END_TIME") or 0, "$SLURM_JOB_END_TIME"),
        tasks=sum(map(int, tasks)) if all(map(is_number, tasks)) and not is_step else 0,
        attributes={key: value(f"SLURM_JOB_{key.upper()}") for key in ("account", "qos", "reservation")},
    )


def _counted_shares(variables: Mapping[str, str], suffix: str) -> Iterator[Share]:
    hosts_name, counts_name = f"SLURM_JOB_NODELIST{suffix}", f"SLURM_JOB_CPUS_PER_NODE{suffix}"
    for name in (hosts_name, counts_name):
        if not variables.get(name):
            raise Error(f"${name} is not set")
    hosts, text = expanded(variables[hosts_name]), variables[counts_name]
    parts = [_CPU_COUNT.fullmatch(part) for part in text.split(",")]
    repeats = [(int(part[1]), int(part[2] or 1)) for part in parts if part]
    if not hosts or not all(parts) or sum(times for _, times in repeats) != len(hosts):
        raise Error(f"${counts_name} is {quote(text)}, not a count for each host of {quote(variables[hosts_name])}")
    return map(Share, hosts, (count for count, times in repeats for _ in range(times)))


def _gpu_shares(variables: Mapping[str, str], hosts: list[str], is_step: bool, notes: list[str]) -> list[Share]:
    """$SLURM_JOB_GPUS is set where the script runs, and a step inherits it on whichever host it is."""
    if shards := variables.get("SLURM_SHARDS_ON_NODE"):
        count = counted(number(shards, "$SLURM_SHARDS_ON_NODE"), "shard")
        notes.append(f"R leaves out the job's {count}, since R cannot hold part of a GPU")
        return []
    here = variables.get("SLURMD_NODENAME", "")
    here = here if here in hosts else hosts[0]
    known = {}
    if "SLURM_JOB_GPUS" in variables or not is_step:
        known[hosts[0] if is_step else here] = _devices(variables, "SLURM_JOB_GPUS")
    if here not in known:
        known[here] = _devices(variables, "SLURM_STEP_GPUS")
        notes.append(f"R has this step's GPUs on {quote(here)}, where the job may have more")
    known[here] = known[here] or number(variables.get("SLURM_GPUS_ON_NODE") or 0, "$SLURM_GPUS_ON_NODE")
    if len(set(hosts)) > len(known):
        notes.append(f"R lacks any GPUs that the job has on hosts other than {' and '.join(map(quote, known))}")
    return [Share(host, gpus=gpus) for host, gpus in known.items()]


def _devices(variables: Mapping[str, str], name: str) -> IdsOrCount:
    """GPUs and MIG instances that go by their UUIDs can only be counted."""
    text = variables.get(name, "")
    return len(text.split(",")) if text.startswith(("GPU-", "MIG-")) else ids(text, f"${name}")
