"""The records of jobs and nodes that `scontrol` prints."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

from ..._findings.errors import Error
from ..._findings.limits import check_listable
from ..._findings.messages import shorten
from ..._ids import ranges
from ..._ids.ranges import Ranges
from .._allocation import Allocation, Amount, Share, ids_of, sum_of
from .._fields import ids, is_number, number
from .._listing import Node
from .._sources import ended, not_started
from .hostlists import expanded

_RUNNING = {"RUNNING", "SUSPENDED", "COMPLETING", "CONFIGURING", "RESIZING", "SIGNALING", "STOPPED", "STAGE_OUT"}
_WAITING = {"PENDING", "REQUEUED", "REQUEUE_HOLD", "REQUEUE_FED", "RESV_DEL_HOLD", "SPECIAL_EXIT"}
# Not POWERED_DOWN: Slurm starts such a node when a job needs it.
_DOWN = {"DOWN", "DRAIN", "DRAINED", "DRAINING", "FAIL", "FAILING", "NOT_RESPONDING", "INVALID_REG", "FUTURE", "*"}
_DETAIL = re.compile(r"^ +Nodes=(\S+) CPU_IDs=(\S*)(?: Mem=([0-9]{1,15}))?(?: GRES(?:_IDX)?=(.*))?", re.MULTILINE)
# Such as gpu:a100:2(IDX:0-1), gpu(CNT:2), shard:2(0/4,2/4), and on a node gpu:4(S:0-1).
_GRES = re.compile(r"([^,()\s]+)(?:\(([^()]*)\))?")
_MIG_PROFILE = re.compile(r"(?<![0-9])[0-9]g\.[0-9]+gb").search


class JobRecord(NamedTuple):
    # Those of the first line: JobId, and the numbers of an array's task or of a component.
    numbers: dict[str, str]
    body: str

    @property
    def state(self) -> str:
        return _value(self.body, r"JobState=(\S+)")

    def is_called(self, job: str) -> bool:
        get = self.numbers.get
        array, task, whole = get("ArrayJobId"), get("ArrayTaskId", ""), get("HetJobId")
        # Tasks that have not started share one record, whose ArrayTaskId is a range.
        is_waiting = not is_number(task) and job.startswith(f"{array}_")
        return is_waiting or job in (get("JobId"), whole, f"{whole}+{get('HetJobOffset')}", f"{array}_{task}")


class NodeRecord(NamedTuple):
    node: Node
    hostname: str
    # 0 if unknown.
    threads_per_core: int


class _Gres(NamedTuple):
    name: str
    type: str
    amount: int
    # What follows IDX, where Slurm tells it.
    indices: str
    text: str


def job_records(text: str) -> dict[str, JobRecord]:
    """Read `scontrol -d show job`."""
    found: dict[str, JobRecord] = {}
    for chunk in re.split(r"^(?=JobId=)", text, flags=re.MULTILINE)[1:]:
        heading = chunk.partition("\n")[0].partition(" JobName=")[0]
        numbers = dict(word.partition("=")[::2] for word in heading.split())
        # The user's text, which may have line breaks, comes before UserId and from Command on.
        body = chunk[max(chunk.find("\n   UserId="), 0) :].partition("\n   Command=")[0]
        # A line of a comment can look like the start of a record, but has no state after it.
        if numbers["JobId"] not in found or not found[numbers["JobId"]].state:
            found[numbers["JobId"]] = JobRecord(numbers, body)
    return found


def allocation_of(records: Sequence[JobRecord], job: str) -> Allocation:
    """A job, from its record or those of its components. The shares have threads where they will have cores."""
    allocation = Allocation([])
    bodies = _running(records, job, allocation.notes)
    held: list[_Gres] = []
    for line in (line for body in bodies for line in _DETAIL.finditer(body)):
        own = [gres for gres in _gres(line[4] or "") if gres.amount]
        threads, gpus, hosts = ids(line[2], "CPU_IDs"), _gpus(own), expanded(line[1])
        check_listable(len(allocation.shares) + len(hosts), "hosts")
        allocation.shares += [Share(host, threads, gpus, int(line[3] or 0)) for host in hosts]
        held += own
    if not allocation.shares:
        raise Error(f"the record of job {job} has no line of Nodes and CPU_IDs")
    first = bodies[0]
    ends = [_time(_value(body, r"StartTime=\S+ EndTime=(\S+)"), "EndTime") for body in bodies]
    tasks = [int(_value(body, r"NumNodes=\S+ NumCPUs=\S+ NumTasks=([0-9]{1,9}) ") or 0) for body in bodies]
    userid = _value(first, r"UserId=\S*\(([0-9]{1,10})\)")
    allocation.queue = _value(first, r"Partition=(\S+)")
    allocation.starttime = _time(_value(first, r"StartTime=(\S+)"), "StartTime")
    allocation.expiration = min(filter(None, ends), default=0)
    allocation.tasks = sum(tasks) if all(tasks) else 0
    allocation.userid = int(userid) if userid else None
    allocation.submitted = int(_value(first, r"SubmitTime=([0-9]{1,11}) ") or 0)
    allocation.labels = {
        "account": _value(first, r"Priority=\S+ Nice=\S+ Account=(.*) QOS="),
        "qos": _value(first, r"Priority=.* QOS=(\S+)"),
        "reservation": _value(first, r"Reservation=(.*\S)"),
        "other_requests": _other_requests(bodies, held),
        **_gpu_labels(held, allocation.notes),
    }
    return allocation


def _running(records: Sequence[JobRecord], job: str, notes: list[str]) -> list[str]:
    """One component of a heterogeneous job can be cancelled while the others run on."""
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
        else:
            component = shorten(record.numbers["JobId"])
            notes.append(f"missing from R: the component {component}, which has ended (its state is {shorten(state)})")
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
        # Older versions give no count beside IDX, and gpu(IDX:) for a job that has none.
        amount = int(rest.pop()) if rest and is_number(rest[-1]) else int(key != "IDX" or bool(indices))
        if key == "CNT":
            amount = number(detail, f"the count of {shorten(name)}")
        kind = next((part for part in rest if part != "no_consume"), "")
        found.append(_Gres(name, kind, amount, indices, entry[0]))
    return found


def _gpus(held: Sequence[_Gres]) -> Amount:
    gpus = [gres for gres in held if gres.name == "gpu"]
    return sum_of([ids(gres.indices, "the IDX of the GPUs") or gres.amount for gres in gpus])


def _gpu_labels(held: Sequence[_Gres], notes: list[str]) -> dict[str, str]:
    if parts := [gres.text for gres in held if gres.name in ("shard", "mps")]:
        notes.append(f"missing from R: the job's {shorten(parts[0])}, since R cannot hold part of a GPU")
    types = ",".join(sorted({gres.type for gres in held if gres.name == "gpu" and gres.type}))
    if not _MIG_PROFILE(types):
        return {"gpu_type": types}
    notes.append(f"the GPUs are MIG instances ({shorten(types)}): their ids are Slurm's, and name no device")
    return {"gpu_type": types, "gpu_ids": "assumed"}


def _other_requests(bodies: Sequence[str], held: Sequence[_Gres]) -> str:
    asked = [f"--gres={gres.name}:{gres.amount}" for gres in held if gres.name != "gpu"]
    for body in bodies:
        for option, pattern in (("constraint", r"Features=(\S+)"), ("licenses", r"OverSubscribe=.* Licenses=(\S+)")):
            if value := _value(body, pattern):
                asked.append(f"--{option}={value}")
    # R has only the first component's partition.
    partitions = dict.fromkeys(_value(body, r"Partition=(\S+)") for body in bodies)
    return " ".join(dict.fromkeys(asked + [f"--partition={name}" for name in list(partitions)[1:]]))


def node_records(text: str) -> dict[str, NodeRecord]:
    """Read `scontrol show nodes`."""
    found: dict[str, NodeRecord] = {}
    for chunk in re.split(r"^NodeName=(?=\S)", text, flags=re.MULTILINE)[1:]:
        name = chunk.split(None, 1)[0]
        # An administrator's text comes last.
        body = chunk.partition("\n   Reason=")[0].partition("\n   Comment=")[0]
        if name not in found:
            found[name] = _node_record(name, body)
    return found


def _node_record(name: str, body: str) -> NodeRecord:
    def count(key: str) -> int:
        digits = body.partition(f" {key}=")[2][:7].split(None, 1)
        return int(digits[0]) if digits and is_number(digits[0]) else 0

    threads, cpus = count("ThreadsPerCore"), count("CPUTot")
    cores = count("Sockets") * count("CoresPerSocket") or cpus // (threads or 1)
    # Where a site counts cores as CPUs, so does this list.
    spared = ids(_value(body, r"(?:CoreSpecCount=\S+ )?CPUSpecList=([0-9,-]+)"), f"the CPUSpecList of {shorten(name)}")
    usable = ranges.difference(ids_of(cores), cores_of(spared, max(1, cpus // (cores or 1))))
    gpus = sum(gres.amount for gres in _gres(_value(body, r"Gres=(\S+)")) if gres.name == "gpu")
    features = _value(body, r"(?:Active)?Features=(\S+)") or _value(body, r"AvailableFeatures=(\S+)")
    node = Node(
        Share(name, usable, gpus),
        queues=_value(body, r"Partitions=(\S+)").split(","),
        features=features.split(","),
        is_down=not _DOWN.isdisjoint(re.findall(r"\w+|\*", _value(body, r"State=(\S+)"))),
    )
    return NodeRecord(node, _value(body, r"NodeAddr=\S+ NodeHostName=(\S+)") or name, threads)


def cores_of(threads: Ranges, per_core: int) -> Ranges:
    """Slurm numbers threads core by core, in hwloc's order, whatever Linux calls them."""
    return ranges.merge((start // per_core, (stop - 1) // per_core + 1) for start, stop in threads)
