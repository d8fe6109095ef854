"""A job or all jobs, from `scontrol` or else from a job's variables."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from functools import partial

from ..._findings.errors import Error
from ..._findings.messages import counted, quote
from .._allocation import Allocation, Amount, Share, check_host, hosts_text, ids_of, size_of
from .._fields import ids, is_number, number
from .._interface import Site
from .._listing import Listing
from .._sources import Sources, unknown
from .hostlists import expanded, folded
from .scontrol import JobRecord, NodeRecord, allocation_of, cores_of, job_records, node_records

# Linux refuses an argument of 128 KiB. Past this, all nodes are asked about.
_LONGEST_ARGUMENT = 100_000
# Without -a, the nodes and jobs of hidden partitions are left out.
_SHOW_NODES = ("scontrol", "-a", "show", "nodes")
_IN_SECONDS = {"SLURM_TIME_FORMAT": "%s"}
_CPU_COUNT = re.compile(r"([0-9]{1,9})(?:\(x([0-9]{1,9})\))?").fullmatch


def current_job(environment: Mapping[str, str]) -> str | None:
    return environment.get("SLURM_JOB_ID") or environment.get("SLURM_JOBID")


def read_job(job: str, sources: Sources, site: Site) -> Allocation:
    suffixes = _components(job, sources.variables)
    # Only the first component's id stands for the whole of a heterogeneous job.
    job = sources.variables.get(f"SLURM_JOB_ID{suffixes[0]}", job)
    number(re.sub("[_+]", "", job, count=1), "the job id")
    allocation = sources.command(
        ["scontrol", "-d", "show", "job", job],
        lambda text: allocation_of([record for record in job_records(text).values() if record.is_called(job)], job),
        variables=_IN_SECONDS,
        complaints={"Invalid job id": unknown(job)},
    )
    if allocation is None:
        if site["hosts_from"] == "NodeHostName":
            sources.note("only scontrol tells each NodeHostName, so R has Slurm's node names")
        return _from_variables(sources.variables, suffixes, sources.notes)
    names = dict.fromkeys(share.host for share in allocation.shares)
    hosts = folded(names)
    command = [*_SHOW_NODES, *([hosts] if len(hosts) <= _LONGEST_ARGUMENT else [])]
    nodes = sources.command(command, node_records, optional=True) or {}
    allocation.aliases = _aliases([nodes[name] for name in names if name in nodes], site, sources)
    allocation.labels["hosts_from"] = "NodeHostName" if allocation.aliases else ""
    return _with_cores(allocation, nodes)


def read_cluster(sources: Sources, site: Site, with_jobs: bool) -> Listing:
    nodes = sources.command(_SHOW_NODES, node_records) or {}
    listing = Listing([record.node for record in nodes.values()], _aliases(nodes.values(), site, sources))

    def read(job: str, record: JobRecord) -> Allocation:
        return _with_cores(allocation_of([record], job), nodes)

    command = ["scontrol", "-d", "-a", "show", "job"]
    records = sources.command(command, job_records, variables=_IN_SECONDS) if with_jobs else None
    for job, record in (records or {}).items():
        if record.state == "SUSPENDED":
            listing.suspended.append(job)
        # A job that is completing has given its cores back.
        elif record.state != "COMPLETING":
            listing.add_job(job, partial(read, job, record))
    return listing


def _components(job: str, variables: Mapping[str, str]) -> list[str]:
    """The endings of the job's own variables. One that a heterogeneous job submits inherits that job's too."""
    size = variables.get("SLURM_HET_SIZE", "")
    suffixes = [f"_HET_GROUP_{index}" for index in range(min(int(size) if is_number(size) else 99, len(variables)))]
    suffixes = [suffix for suffix in suffixes if f"SLURM_JOB_ID{suffix}" in variables]
    return suffixes if any(variables[f"SLURM_JOB_ID{suffix}"] == job for suffix in suffixes) else [""]


def _with_cores(allocation: Allocation, nodes: Mapping[str, NodeRecord]) -> Allocation:
    for index, share in enumerate(allocation.shares):
        if share.host in nodes and (per_core := nodes[share.host].threads_per_core):
            allocation.shares[index] = share._replace(cores=cores_of(ids_of(share.cores), per_core))
        else:
            allocation.shares[index] = share._replace(cores=size_of(share.cores))
            allocation.notes.append("the threads per core are unknown, so each of Slurm's CPUs is counted as a core")
    return allocation


def _aliases(nodes: Collection[NodeRecord], site: Site, sources: Sources) -> dict[str, str]:
    aliases = {own.node.whole.host: own.hostname for own in nodes if own.hostname != own.node.whole.host}
    for hostname in aliases.values():
        check_host(hostname)
    if site["hosts_from"] == "NodeHostName":
        if shared := [name for name, count in Counter(own.hostname for own in nodes).items() if count > 1]:
            sources.note(f"several nodes have the NodeHostName {hosts_text(shared)}, and each is a rank of its own")
        return aliases
    if aliases and not site["hosts_from"]:
        sources.note(
            f"Slurm's {hosts_text(aliases)} has the NodeHostName {hosts_text(dict.fromkeys(aliases.values()))}, "
            "and Flux goes by host name; set `hosts_from` to NodeHostName to put that in R, or to NodeName to keep this"
        )
    return {}


def _from_variables(variables: Mapping[str, str], suffixes: list[str], notes: list[str]) -> Allocation:
    def value(name: str) -> str:
        return variables.get(name + suffixes[0]) or variables.get(name, "")

    shares = [share for suffix in suffixes for share in _counted_shares(variables, suffix)]
    notes.append("$SLURM_JOB_CPUS_PER_NODE may count threads; each is taken as a core")
    is_step = "SLURM_STEP_ID" in variables or "SLURM_STEP_GPUS" in variables
    # A step has its own number of tasks under the job's name for it.
    tasks = [variables.get(f"SLURM_NTASKS{suffix}", "") for suffix in suffixes]
    return Allocation(
        shares + _gpu_shares(variables, [share.host for share in shares], is_step, notes),
        queue=value("SLURM_JOB_PARTITION"),
        starttime=number(value("SLURM_JOB_START_TIME") or 0, "$SLURM_JOB_START_TIME"),
        expiration=number(value("SLURM_JOB_END_TIME") or 0, "$SLURM_JOB_END_TIME"),
        tasks=sum(map(int, tasks)) if all(map(is_number, tasks)) and not is_step else 0,
        labels={key: value(f"SLURM_JOB_{key.upper()}") for key in ("account", "qos", "reservation")},
    )


def _counted_shares(variables: Mapping[str, str], suffix: str) -> Iterator[Share]:
    hosts_name, counts_name = f"SLURM_JOB_NODELIST{suffix}", f"SLURM_JOB_CPUS_PER_NODE{suffix}"
    for name in (hosts_name, counts_name):
        if not variables.get(name):
            raise Error(f"${name} is not set")
    hosts, text = expanded(variables[hosts_name]), variables[counts_name]
    parts = [_CPU_COUNT(part) for part in text.split(",")]
    repeats = [(int(part[1]), int(part[2] or 1)) for part in parts if part]
    if not hosts or not all(parts) or sum(times for _, times in repeats) != len(hosts):
        raise Error(f"${counts_name} is {quote(text)}, not a count for each host of {quote(variables[hosts_name])}")
    return map(Share, hosts, (count for count, times in repeats for _ in range(times)))


def _gpu_shares(variables: Mapping[str, str], hosts: list[str], is_step: bool, notes: list[str]) -> list[Share]:
    """$SLURM_JOB_GPUS is set where the script runs, and a step inherits it on whichever host it is."""
    if shards := variables.get("SLURM_SHARDS_ON_NODE"):
        count = counted(number(shards, "$SLURM_SHARDS_ON_NODE"), "shard")
        notes.append(f"missing from R: the job's {count}, since R cannot hold part of a GPU")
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
        notes.append(f"missing from R: any GPUs on hosts other than {' and '.join(map(quote, known))}")
    return [Share(host, gpus=gpus) for host, gpus in known.items()]


def _devices(variables: Mapping[str, str], name: str) -> Amount:
    """GPUs and MIG instances that go by their UUIDs can only be counted."""
    text = variables.get(name, "")
    return len(text.split(",")) if text.startswith(("GPU-", "MIG-")) else ids(text, f"${name}")
