"""Slurm."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from itertools import groupby

from .._findings.errors import Error
from .._findings.limits import check_listable
from .._findings.messages import quote
from .._ids import ranges
from .._ids.hostlist import Hostlist
from .._ids.ranges import Ranges
from .._ids.runs import run_of
from ._allocation import Allocation, Amount, Share
from ._demand import Demand, Shape
from ._fields import ids, is_number, number
from ._interface import Site, System
from ._sources import Sources, ended, not_started, unknown

# Linux refuses an argument of 128 KiB. Past this, all nodes are asked about.
_LONGEST_ARGUMENT = 100_000
_RUNNING = {"RUNNING", "SUSPENDED", "COMPLETING", "CONFIGURING", "RESIZING", "SIGNALING", "STOPPED", "STAGE_OUT"}
_WAITING = {"PENDING", "REQUEUED", "REQUEUE_HOLD", "REQUEUE_FED", "RESV_DEL_HOLD", "SPECIAL_EXIT"}
_DETAIL = re.compile(r"^ +Nodes=(\S+) CPU_IDs=(\S*)(.*)", re.MULTILINE)
_GPUS = re.compile(r"[=,]gpu(?::[^,()=]*)?\((IDX|CNT):([^()]*)\)")
_CPU_COUNT = re.compile(r"([0-9]{1,9})(?:\(x([0-9]{1,9})\))?").fullmatch


def _current_job(environment: Mapping[str, str]) -> str | None:
    return environment.get("SLURM_JOB_ID") or environment.get("SLURM_JOBID")


def _read(job: str, sources: Sources, site: Site) -> Allocation:
    # Only the first component's id stands for the whole of a heterogeneous job.
    job = sources.variables.get("SLURM_JOB_ID_HET_GROUP_0", job)
    number(re.sub("[_+]", "", job, count=1), "the job id")
    allocation = sources.command(
        ["scontrol", "-d", "show", "job", job],
        lambda text: parse_job(text, job),
        variables={"SLURM_TIME_FORMAT": "%s"},
        complaints={"Invalid job id": unknown(job)},
    )
    if allocation is None:
        return _from_variables(sources.variables, sources.notes)
    hosts = _nodelist([share.host for share in allocation.shares])
    command = ["scontrol", "show", "nodes", *([hosts] if len(hosts) <= _LONGEST_ARGUMENT else [])]
    threads = sources.command(command, parse_threads, optional=True) or {}
    if any(share.host not in threads for share in allocation.shares):
        sources.note("the threads per core are unknown, so each of Slurm's CPUs is counted as a core")
    allocation.shares = [
        share._replace(cores=_cores(share.cores, threads.get(share.host))) for share in allocation.shares
    ]
    return allocation


def parse_job(text: str, job: str) -> Allocation:
    """Read `scontrol -d show job`. The shares have threads where they will have cores."""
    records = _records_of(text, job)
    for record in records:
        state = _value(record, r"JobState=(\S+)")
        if not state:
            raise Error(f"the record of job {job} has no JobState")
        if state not in _RUNNING:
            raise (not_started if state in _WAITING else ended)(job, state)
    details = [(Hostlist(line[1]), line) for record in records for line in _DETAIL.finditer(record)]
    if not details:
        raise Error(f"the record of job {job} has no line of Nodes and CPU_IDs")
    check_listable(sum(len(hosts) for hosts, _ in details), "hosts")
    shares = []
    for hosts, line in details:
        threads, gpus = ids(line[2], "CPU_IDs"), _gpus(line[3])
        shares += [Share(host, threads, gpus) for host in hosts]
    first = records[0]
    ends = [_time(_value(record, r"StartTime=\S+ EndTime=(\S+)"), "EndTime") for record in records]
    return Allocation(
        shares,
        queue=_value(first, r"Partition=(\S+)"),
        starttime=_time(_value(first, r"StartTime=(\S+)"), "StartTime"),
        expiration=min(filter(None, ends), default=0),
        account=_value(first, r"Priority=\S+ Nice=\S+ Account=(.*) QOS="),
        qos=_value(first, r"Priority=.* QOS=(\S+)"),
        reservation=_value(first, r"Reservation=(.*\S)"),
    )


def _records_of(text: str, job: str) -> list[str]:
    """The job's record or those of its components, without the other tasks of its array."""
    found: dict[str, str] = {}
    for chunk in re.split(r"^(?=JobId=)", text, flags=re.MULTILINE)[1:]:
        heading = chunk.partition("\n")[0].partition(" JobName=")[0]
        numbers = dict(word.partition("=")[::2] for word in heading.split())
        names = (
            numbers["JobId"],
            numbers.get("HetJobId"),
            f"{numbers.get('HetJobId')}+{numbers.get('HetJobOffset')}",
            f"{numbers.get('ArrayJobId')}_{numbers.get('ArrayTaskId')}",
        )
        # Tasks that have not started share one record, whose ArrayTaskId is a range.
        is_waiting = not is_number(numbers.get("ArrayTaskId", ""))
        if job in names or (is_waiting and job.startswith(f"{numbers.get('ArrayJobId')}_")):
            # The user's text, which may have line breaks, comes before UserId and from Command on.
            body = chunk[max(chunk.find("\n   UserId="), 0) :].partition("\n   Command=")[0]
            found.setdefault(numbers["JobId"], body)
    if not found:
        raise Error(f"its output has no record of job {job}")
    return list(found.values())


def _value(record: str, pattern: str) -> str:
    """Patterns are matched from the start of a line, since a value may hold what looks like another key."""
    found = re.search(f"^ +{pattern}", record, re.MULTILINE)
    return found[1] if found and found[1] != "(null)" else ""


def _time(text: str, key: str) -> int:
    return 0 if text in ("", "Unknown", "None") else number(text, key)


def _gpus(gres: str) -> Amount:
    found = _GPUS.findall(gres)
    if count := sum(number(text, "the count of GPUs") for form, text in found if form == "CNT"):
        return count
    return ids(",".join(text for form, text in found if form == "IDX" and text != "N/A"), "the IDX of the GPUs")


def parse_threads(text: str) -> dict[str, int]:
    """Each host's threads per core, from `scontrol show nodes`."""
    threads: dict[str, int] = {}
    for chunk in re.split(r"^NodeName=(?=\S)", text, flags=re.MULTILINE)[1:]:
        if found := re.search(r"\sThreadsPerCore=([1-9][0-9]{0,3})\b", chunk):
            threads.setdefault(chunk.split(None, 1)[0], int(found[1]))
    return threads


def _cores(threads: Amount, per_core: int | None) -> Amount:
    if isinstance(threads, int):
        return threads
    if per_core is None:
        return ranges.size(threads)
    return ranges.merge((start // per_core, (stop - 1) // per_core + 1) for start, stop in threads)


def _from_variables(variables: Mapping[str, str], notes: list[str]) -> Allocation:
    suffixes = [""]
    if "SLURM_JOB_NODELIST_HET_GROUP_0" in variables:
        size = number(variables.get("SLURM_HET_SIZE", ""), "$SLURM_HET_SIZE")
        suffixes = [f"_HET_GROUP_{index}" for index in range(min(size, len(variables)))] or suffixes
    shares = [share for suffix in suffixes for share in _counted_shares(variables, suffix)]
    notes.append("$SLURM_JOB_CPUS_PER_NODE may count threads; each is taken as a core")
    gpus: Ranges = ids(variables.get("SLURM_JOB_GPUS", ""), "$SLURM_JOB_GPUS")
    here = variables.get("SLURMD_NODENAME")
    shares.append(Share(next((share.host for share in shares if share.host == here), shares[0].host), gpus=gpus))
    if len({share.host for share in shares}) > 1:
        notes.append(f"missing from R: any GPUs on hosts other than {quote(shares[-1].host)}")

    def value(name: str) -> str:
        return variables.get(name + suffixes[0]) or variables.get(name, "")

    return Allocation(
        shares,
        queue=value("SLURM_JOB_PARTITION"),
        starttime=number(value("SLURM_JOB_START_TIME") or 0, "$SLURM_JOB_START_TIME"),
        expiration=number(value("SLURM_JOB_END_TIME") or 0, "$SLURM_JOB_END_TIME"),
        account=value("SLURM_JOB_ACCOUNT"),
        qos=value("SLURM_JOB_QOS"),
        reservation=value("SLURM_JOB_RESERVATION"),
    )


def _counted_shares(variables: Mapping[str, str], suffix: str) -> Iterator[Share]:
    hosts_name, counts_name = f"SLURM_JOB_NODELIST{suffix}", f"SLURM_JOB_CPUS_PER_NODE{suffix}"
    for name in (hosts_name, counts_name):
        if not variables.get(name):
            raise Error(f"${name} is not set")
    hosts, text = Hostlist(variables[hosts_name]), variables[counts_name]
    check_listable(len(hosts), "hosts")
    parts = [_CPU_COUNT(part) for part in text.split(",")]
    repeats = [(int(part[1]), int(part[2] or 1)) for part in parts if part]
    if not hosts or not all(parts) or sum(times for _, times in repeats) != len(hosts):
        raise Error(f"${counts_name} is {quote(text)}, not a count for each host of {quote(str(hosts))}")
    return map(Share, hosts, (count for count, times in repeats for _ in range(times)))


def _ask(demand: Demand, site: Site) -> list[str]:
    demand.cannot_ask("Slurm", "ids")
    if demand.seconds % 60:
        demand.notes.append(f"Slurm rounds the time limit {demand.walltime} up to whole minutes")
    if len(demand.shapes) > 1:
        where = f", all in the partition {quote(demand.queue)}" if demand.queue else ""
        demand.notes.append(
            f"the hosts differ in shape, so this is a heterogeneous job of {len(demand.shapes):,} components{where}"
        )
    names: dict[Shape, list[str]] = {shape: [] for shape in demand.shapes}
    for host in demand.hosts:
        names[host.shape].append(host.name)
    lines = []
    for shape, count in demand.shapes.items():
        options = {
            "nodelist": _nodelist(names[shape]),
            "nodes": count,
            "ntasks-per-node": shape.cores,
            # Without it, two tasks share a core that has two threads.
            "threads-per-core": 1,
            "gres": shape.gpus and f"gpu:{shape.gpus}",
            "mem-per-cpu": demand.memory and f"{demand.memory}M",
            "time": demand.seconds and demand.walltime,
            "partition": demand.queue,
            **demand.labels,
        }
        lines += ["#SBATCH hetjob", *(f"#SBATCH --{name}={value}" for name, value in options.items() if value)]
    return lines[1:]


def _nodelist(names: list[str]) -> str:
    """Fold only the numbers that end names, since Slurm 22.05 refuses text after a bracket."""
    parts = []
    for (_, is_numbered), alike in groupby(names, lambda name: (run_of(name)[0], bool(run_of(name)[3]))):
        stretch = list(alike)
        parts += [str(Hostlist(stretch))] if is_numbered else stretch
    return ",".join(parts)


SYSTEM = System("Slurm", "scontrol", _current_job, _read, _ask)
