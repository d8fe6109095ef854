"""The records of jobs and nodes that `scontrol` prints, and Slurm's own form of hostlist."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cache
from itertools import groupby, product
from typing import NamedTuple

from ..._findings.errors import Error
from ..._findings.limits import check_listable
from ..._findings.messages import quote, shorten
from ..._ids import ranges
from ..._ids.hostlist import Hostlist
from ..._ids.ranges import Ranges
from ..._ids.runs import run_of
from .._fields import ids, is_number, number
from .._interface import IdsOrCount, JobInfo, NodeInfo, Share, count_of, ids_of, sum_of
from .._sources import ended, not_started
from .cpus import CUT_LENGTH, Component, NodeCpus, cores_of, threads_in

_RUNNING = {"RUNNING", "SUSPENDED", "COMPLETING", "CONFIGURING", "RESIZING", "SIGNALING", "STOPPED", "STAGE_OUT"}
_WAITING = {"PENDING", "REQUEUED", "REQUEUE_HOLD", "REQUEUE_FED", "RESV_DEL_HOLD", "SPECIAL_EXIT", "EXPEDITING"}
_ENDED = {
    *("COMPLETED", "CANCELLED", "FAILED", "TIMEOUT", "NODE_FAIL", "PREEMPTED", "BOOT_FAIL", "DEADLINE"),
    *("OUT_OF_MEMORY", "REVOKED", "LAUNCH_FAILED"),
}
# Not POWERED_DOWN: Slurm starts such a node when a job needs it.
_DOWN = {"DOWN", "DRAIN", "DRAINED", "DRAINING", "FAIL", "FAILING", "NOT_RESPONDING", "INVALID_REG", "FUTURE", "*"}
_NODES_LINE = re.compile(r"^ +Nodes=(\S+) CPU_IDs=(\S*)(?: Mem=([0-9]{1,15}))?(?: GRES(?:_IDX)?=(.*))?", re.MULTILINE)
# Such as gpu:a100:2(IDX:0-1), gpu(CNT:2), shard:2(0/4,2/4), and on a node gpu:4(S:0-1).
_GRES = re.compile(r"([^,()\s]+)(?:\(([^()]*)\))?")
_MIG_PROFILE = re.compile(r"(?<![0-9])[0-9]g\.[0-9]+gb")
_SEVERAL_BRACKETS = re.compile(r"\][^,\[]*\[")
_EXPRESSION = re.compile(r"(?:[^,\[]|\[[^\]]*\]?)+")
_BETWEEN_BRACKETS = re.compile(r"(?<=\])(?=[^\[]*\[)")


class JobRecord(NamedTuple):
    # The fields of the first line: JobId, and the numbers of an array's task or of a heterogeneous job's component.
    numbers: dict[str, str]
    body: str

    @property
    def state(self) -> str:
        return _value(self.body, r"JobState=(\S+)")

    def has_id(self, job: str) -> bool:
        get = self.numbers.get
        array, task, leader = get("ArrayJobId"), get("ArrayTaskId", ""), get("HetJobId")
        # Tasks that have not started share one record, whose ArrayTaskId is a range.
        is_waiting = not is_number(task) and job.startswith(f"{array}_")
        return is_waiting or job in (get("JobId"), leader, f"{leader}+{get('HetJobOffset')}", f"{array}_{task}")


class NodeRecord(NamedTuple):
    node: NodeInfo
    hostname: str
    cpus: NodeCpus
    # The cores that are kept for the system.
    reserved: Ranges
    gpu_types: Sequence[str]
    other_gres: Sequence[str]
    weight: int


@dataclass
class SlurmJob(JobInfo):
    """A job that has no shares yet, since its cores follow from its components and its nodes' records."""

    components: list[Component] = field(default_factory=list)


class _Gres(NamedTuple):
    name: str
    type: str
    amount: int
    # What follows IDX, if Slurm gives it.
    indices: str
    text: str


def job_records(text: str) -> dict[str, JobRecord]:
    """Read `scontrol -d show job`."""
    found: dict[str, JobRecord] = {}
    for record in re.split(r"^(?=JobId=)", text, flags=re.MULTILINE)[1:]:
        heading = record.partition("\n")[0].partition(" JobName=")[0]
        numbers = dict(word.partition("=")[::2] for word in heading.split())
        # The user's text, which may have line breaks, comes before UserId and from Command on.
        body = record[max(record.find("\n   UserId="), 0) :].partition("\n   Command=")[0]
        # A line of a comment can look like the start of a record, but has no state after it.
        if numbers["JobId"] not in found or not found[numbers["JobId"]].state:
            found[numbers["JobId"]] = JobRecord(numbers, body)
    return found


def job_info(records: Sequence[JobRecord], job: str) -> SlurmJob:
    """A job, from its record or those of its components."""
    info = SlurmJob([])
    bodies = _running(records, job, info)
    held: list[_Gres] = []
    info.components = [_component(body, held, info) for body in bodies]
    if not any(component.shares for component in info.components):
        raise Error(f"the record of job {job} has no line of Nodes and CPU_IDs")
    first = bodies[0]
    ends = [_time(_value(body, r"StartTime=\S+ EndTime=(\S+)"), "EndTime") for body in bodies]
    tasks = [int(_value(body, r"NumNodes=\S+ NumCPUs=\S+ NumTasks=([0-9]{1,9}) ") or 0) for body in bodies]
    userid = _value(first, r"UserId=\S*\(([0-9]{1,10})\)")
    info.queue = _value(first, r"Partition=(\S+)")
    info.starttime = _time(_value(first, r"StartTime=(\S+)"), "StartTime")
    info.expiration = min(filter(None, ends), default=0)
    info.tasks = sum(tasks) if all(tasks) else 0
    info.userid = int(userid) if userid else None
    info.submitted = int(_value(first, r"SubmitTime=([0-9]{1,11}) ") or 0)
    info.attributes |= {
        "account": _value(first, r"Priority=\S+ Nice=\S+ Account=(.*) QOS="),
        "qos": _value(first, r"Priority=.* QOS=(\S+)"),
        "reservation": _value(first, r"Reservation=(.*\S)"),
        "exclusive": "node" if all(_exclusive_to(body) == "node" for body in bodies) else "",
        "other_requests": _other_requests(bodies, held),
        **_gpu_attributes(held, info.notes),
    }
    return info


def _component(body: str, held: list[_Gres], info: JobInfo) -> Component:
    """Adds its generic resources to `held`."""
    shares: list[Share] = []
    cut: set[str] = set()
    for line in _NODES_LINE.finditer(body):
        nodes, cpu_ids, memory, gres_text = line.groups("")
        on_these_hosts = [gres for gres in _gres(gres_text) if gres.amount]
        threads, gpus, hosts = threads_in(cpu_ids), _gpus(on_these_hosts), expanded(nodes)
        check_listable(len(shares) + len(hosts), "hosts")
        shares += [Share(host, threads, gpus, int(memory or 0)) for host in hosts]
        held += on_these_hosts
        if len(cpu_ids) == CUT_LENGTH:
            cut.update(hosts)
    nnodes = int(_value(body, r"NumNodes=([0-9]{1,9}) ") or 0)
    ncpus = int(_value(body, r"NumNodes=\S+ NumCPUs=([0-9]{1,9})\s") or 0)
    ngpus = int(_value(body, r"(?:Alloc)?TRES=\S*gres/gpu=([0-9]{1,9})") or 0)
    info.check_count("host", len(shares), nnodes, "NumNodes")
    info.check_count("GPU", sum(count_of(share.gpus) for share in shares), ngpus, "TRES")
    # The CPUs of a host that is not listed are not on the others.
    return Component(shares, ncpus if len(shares) >= nnodes else 0, cut)


def _exclusive_to(body: str) -> str:
    """The value of the job's --exclusive, if any. Releases that have no key for it show it in OverSubscribe."""
    value = _value(body, r"OverSubscribe=\S+ Exclusive=(\S+)")
    value = value or _value(body, r"OverSubscribe=(\S+)").replace("NO", "NODE")
    return value.lower() if value in ("NODE", "USER", "MCS", "TOPO") else ""


def _running(records: Sequence[JobRecord], job: str, info: JobInfo) -> list[str]:
    """The bodies of the records that hold resources. One component can be cancelled while the others run on."""
    if not records:
        raise Error(f"its output has no record of job {job}")
    # A component that is completing has given its cores back. A whole job's epilog may still ask which it had.
    holding = _RUNNING - {"COMPLETING"} if any(record.state == "RUNNING" for record in records) else _RUNNING
    running = []
    for record in records:
        state = record.state
        if not state:
            raise Error(f"the record of job {job} has no JobState")
        if state in _WAITING:
            raise not_started(job, state)
        if state in holding:
            running.append(record.body)
        elif state not in _RUNNING | _ENDED:
            if not _NODES_LINE.search(record.body):
                raise Error(f"rspec does not know the state {quote(state)}, and job {job} lists no resources")
            info.note_unknown_state(state)
            running.append(record.body)
        else:
            component = shorten(record.numbers["JobId"])
            info.notes.append(f"R leaves out the component {component}, which has ended (its state is {state})")
    if not running:
        raise ended(job, records[0].state)
    return running


@cache
def _from_line_start(pattern: str) -> re.Pattern[str]:
    return re.compile(f"\n +{pattern}")


def _value(record: str, pattern: str) -> str:
    """Patterns are matched from the start of a line, since a value may hold what looks like another key."""
    found = _from_line_start(pattern).search(record)
    return found[1] if found and found[1] != "(null)" else ""


def _time(text: str, key: str) -> int:
    return 0 if text in ("", "Unknown", "None") else number(text, key)


def _gres(text: str) -> list[_Gres]:
    found = []
    for entry in _GRES.finditer(text.replace("(null)", "")):
        name, *rest = entry[1].split(":")
        key, _, detail = (entry[2] or "").partition(":")
        indices = detail if key == "IDX" and detail != "N/A" else ""
        if rest and is_number(rest[-1]):
            amount = int(rest.pop())
        elif key == "IDX" and not indices:
            # Older versions give no count beside IDX, and gpu(IDX:) for a job that has none.
            amount = 0
        else:
            amount = 1
        if key == "CNT":
            amount = number(detail, f"the count of {shorten(name)}")
        kind = next((part for part in rest if part != "no_consume"), "")
        found.append(_Gres(name, kind, amount, indices, entry[0]))
    return found


def _gpus(held: Sequence[_Gres]) -> IdsOrCount:
    """A list of indices that is shorter than its count gives way to the count."""
    gpus = [(ids(gres.indices, "the IDX of the GPUs"), gres.amount) for gres in held if gres.name == "gpu"]
    return sum_of([indices if ranges.size(indices) >= amount else amount for indices, amount in gpus])


def _gpu_attributes(held: Sequence[_Gres], notes: list[str]) -> dict[str, str]:
    if parts := [gres.text for gres in held if gres.name in ("shard", "mps")]:
        notes.append(f"R leaves out the job's {shorten(parts[0])}, since R cannot hold part of a GPU")
    types = ",".join(sorted({gres.type for gres in held if gres.name == "gpu" and gres.type}))
    if not _MIG_PROFILE.search(types):
        return {"gpu_type": types}
    notes.append(f"the GPUs are MIG instances ({shorten(types)}): their ids are Slurm's indices, not device numbers")
    return {"gpu_type": types, "gpu_ids": "assumed"}


def _other_requests(bodies: Sequence[str], held: Sequence[_Gres]) -> str:
    asked = [f"--gres={gres.name}:{gres.amount}" for gres in held if gres.name != "gpu"]
    for body in bodies:
        for option, pattern in (("constraint", r"Features=(\S+)"), ("licenses", r"OverSubscribe=.* Licenses=(\S+)")):
            if value := _value(body, pattern):
                asked.append(f"--{option}={value}")
        if _exclusive_to(body) not in ("", "node"):
            asked.append(f"--exclusive={_exclusive_to(body)}")
    # R has only the first component's partition.
    partitions = dict.fromkeys(_value(body, r"Partition=(\S+)") for body in bodies)
    return " ".join(dict.fromkeys(asked + [f"--partition={name}" for name in list(partitions)[1:]]))


def node_records(text: str) -> dict[str, NodeRecord]:
    """Read `scontrol show nodes`."""
    found: dict[str, NodeRecord] = {}
    for record in re.split(r"^NodeName=(?=\S)", text, flags=re.MULTILINE)[1:]:
        name = record.split(None, 1)[0]
        # An administrator's text comes last.
        body = record.partition("\n   Reason=")[0].partition("\n   Comment=")[0]
        if name not in found:
            found[name] = _node_record(name, body)
    return found


def _node_record(name: str, body: str) -> NodeRecord:
    def count(key: str) -> int:
        digits = body.partition(f" {key}=")[2][:12].split(None, 1)
        return int(digits[0]) if digits and is_number(digits[0]) else 0

    threads, cpus = count("ThreadsPerCore"), count("CPUTot")
    cores = count("Sockets") * count("CoresPerSocket") or cpus // (threads or 1)
    # CPUSpecList counts in the site's CPUs, which may be threads or cores.
    cpus_per_core = max(1, cpus // cores) if cores and cpus else threads or 1
    specialized = ids(
        _value(body, r"(?:CoreSpecCount=\S+ )?CPUSpecList=([0-9,-]+)"), f"the CPUSpecList of {shorten(name)}"
    )
    reserved = cores_of(specialized, cpus_per_core) or _last_cores(count("CoreSpecCount"), count("Sockets"), cores)
    usable = ranges.difference(ids_of(cores), reserved)
    resources = _gres(_value(body, r"Gres=(\S+)"))
    gpus = [gres for gres in resources if gres.name == "gpu"]
    memory = max(0, count("RealMemory") - count("MemSpecLimit"))
    features = _value(body, r"(?:Active)?Features=(\S+)") or _value(body, r"AvailableFeatures=(\S+)")
    node = NodeInfo(
        Share(name, usable, sum(gres.amount for gres in gpus), memory),
        queues=_value(body, r"Partitions=(\S+)").split(","),
        features=features.split(","),
        is_down=not _DOWN.isdisjoint(re.findall(r"\w+|\*", _value(body, r"State=(\S+)"))),
    )
    return NodeRecord(
        node,
        _value(body, r"NodeAddr=\S+ NodeHostName=(\S+)") or name,
        NodeCpus(usable, threads, cpus_per_core),
        reserved,
        gpu_types=sorted({gres.type for gres in gpus if gres.type}),
        other_gres=[gres.name for gres in resources if gres.name != "gpu"],
        weight=count("Weight"),
    )


def _last_cores(count: int, sockets: int, cores: int) -> Ranges:
    """Those that CoreSpecCount stands for until the node has started: the last of each socket in turn."""
    check_listable(count, "specialized cores")
    sockets = sockets or 1
    places = (divmod(index, sockets) for index in range(min(count, cores)))
    return ranges.from_ids(max(0, cores - 1 - socket * (cores // sockets) - depth) for depth, socket in places)


def expanded(text: str) -> list[str]:
    """The hosts of a hostlist in Slurm's order. A name may have several pairs of brackets, as in r[1-2]n[1-4]."""
    if _SEVERAL_BRACKETS.search(text):
        # r[1-2]n[1-4] is the product of the hostlists r[1-2] and n[1-4].
        expressions = [_BETWEEN_BRACKETS.split(expression) for expression in _EXPRESSION.findall(text)]
    else:
        expressions = [[text]]
    products = [[Hostlist(piece) for piece in pieces] for pieces in expressions]
    check_listable(sum(math.prod(map(len, factors)) for factors in products), "hosts")
    # The last pair of brackets varies fastest, then the first, the second and so on.
    return [
        "".join(reversed(opening)) + ending
        for *others, last in products
        for opening in product(*reversed(others))
        for ending in last
    ]


def folded(names: Iterable[str]) -> str:
    """A hostlist that folds only the numbers at the ends of names, since Slurm 22.05 refuses text after a bracket."""

    def stem(name: str) -> tuple[str, bool]:
        prefix, _, _, width, _ = run_of(name)
        return prefix, bool(width)

    parts = []
    for (_, is_numbered), group in groupby(names, stem):
        alike = list(group)
        parts += [str(Hostlist(alike))] if is_numbered else alike
    return ",".join(parts)
