"""The XML that `qstat` and `qhost` print."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from ..._findings.errors import Error
from ..._ids import ranges
from ..._ids.ranges import Ranges
from .._fields import is_number, local_time, number, short_name
from .._sources import NotRunning, not_started, unknown

# The values of CE_consumable, and of JRS_scope.
NOT_CONSUMED, PER_SLOT, PER_JOB, PER_HOST = "0", "1", "2", "3"
ALL_TASKS, MASTER_TASK, SLAVE_TASKS = "0", "1", "2"
# A value of CE_valtype.
_BOOLEAN = "5"

# Grid Engine copies a job's variables into its XML as they are.
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f]")
_ONE_JOB = "<report><djob_info><job><JB_job_number>{}</job></djob_info></report>"
# As seconds this is in the year 5138, and as milliseconds in 1973.
_TOO_LARGE_FOR_SECONDS = 10**11
_BINDING_IN_USE = re.compile("binding_inuse[!=](.*)")
_LAYOUT = re.compile("[A-Za-z()]+")
# A core, which is E where it is an efficiency core, and its threads.
_CORE_IN_LAYOUT = re.compile("[CcEe][Tt()]*")


class Slots(NamedTuple):
    """A job's slots in one queue on one host. The master's come first."""

    host: str
    size: int
    queue: str
    binding: str = ""


class ResourceRequest(NamedTuple):
    """A hard request for a resource."""

    name: str
    text: str
    amount: float
    consumed: str
    scope: str
    is_boolean: bool = False

    @property
    def is_exclusive(self) -> bool:
        """The only boolean resources that can be consumed are those that keep other jobs off a host."""
        return self.is_boolean and self.consumed != NOT_CONSUMED and self.amount > 0


class GrantedResource(NamedTuple):
    """What Open Cluster Scheduler and Univa say that a job got of a resource on a host."""

    name: str
    host: str
    amount: float
    # Those of a resource map.
    ids: Sequence[str]


@dataclass
class JobDetails:
    """What `qstat -j` says of a job, or of one task of an array."""

    start: int = 0
    submitted: int = 0
    userid: int | None = None
    attributes: dict[str, str] = field(default_factory=dict)
    requests: Sequence[ResourceRequest] = ()
    # The numbers of slots that the job asked for.
    sizes: Sequence[range] = ()
    # On the master.
    bound_cores: Ranges = ()
    # Only Univa and Open Cluster Scheduler give the rest.
    slots: Sequence[Slots] = ()
    grants: Sequence[GrantedResource] = ()
    bound_by_short_name: Mapping[str, Ranges] = field(default_factory=dict)


class ExecutionHost(NamedTuple):
    name: str
    # 0 where the host has not reported.
    sockets: int
    cores: int
    threads: int
    # Each queue's values, such as its slots and state.
    queues: dict[str, dict[str, str]]
    # The resources that are set on the host: those that are fixed, and what is left of those that are consumed.
    fixed: dict[str, str]
    left: dict[str, str]
    # In MiB.
    memory: int


def job_texts(text: str) -> dict[str, str]:
    """Make a report for each job out of `qstat -j '*' -xml`, so that one job's broken XML affects no other."""
    pieces = text.partition("</djob_info>")[0].split("<JB_job_number>")[1:]
    # Each piece ends with the closing tag of its job, and the opening tag of the next.
    return {piece.partition("<")[0]: _ONE_JOB.format(piece.rpartition("</")[0]) for piece in pieces}


def job_element(text: str, job: str) -> JobElement:
    """Read `qstat -j -xml`, which succeeds for an unknown job too."""
    record = None if not text or "<unknown_jobs" in text else _parsed(text).find("djob_info/*")
    if record is None:
        raise unknown(job)
    return JobElement(record)


class JobElement:
    def __init__(self, record: Element) -> None:
        self._record = record
        self._tasks = {task.findtext("JAT_task_number", ""): task for task in self._record.iterfind("JB_ja_tasks/*")}

    def details(self, job: str) -> JobDetails:
        record, task = self._record, self._task(job)
        text, uid = record.findtext, record.findtext("JB_uid", "")
        grants = task.findall("JAT_granted_resources_list/*")
        layouts: dict[str, list[str]] = {}
        for grant in grants:
            host = short_name(grant.findtext("GRU_host", ""))
            layouts.setdefault(host, []).extend(_texts(grant, "GRU_binding_inuse/*/ST_name"))
        usage = [found[1] for found in map(_BINDING_IN_USE.match, _texts(task, ".//UA_name")) if found]
        return JobDetails(
            start=_time(task.findtext("JAT_start_time", "0"), "JAT_start_time"),
            submitted=_time(text("JB_submission_time", "0"), "JB_submission_time"),
            userid=int(uid) if is_number(uid) else None,
            attributes={
                "account": text("JB_account", ""),
                "reservation": text("JB_ar", "0").lstrip("0"),
                "project": text("JB_project", ""),
                "parallel_environment": text("JB_pe", ""),
            },
            requests=list(self._requests()),
            sizes=[
                range(number(size.findtext("RN_min"), "RN_min"), number(size.findtext("RN_max"), "RN_max") + 1)
                for size in record.iterfind("JB_pe_range/*")
            ],
            bound_cores=_bound_cores(usage[:1]),
            slots=[
                _slots(entry.findtext("JG_qname", ""), entry.findtext("JG_slots"))
                for entry in task.iterfind("JAT_granted_destin_identifier_list/*")
                if "@" in entry.findtext("JG_qname", "")
            ],
            grants=[
                GrantedResource(
                    grant.findtext("GRU_name", ""),
                    grant.findtext("GRU_host", ""),
                    amount_of(grant.findtext("GRU_amount", "")),
                    _texts(grant, ".//RESL_value"),
                )
                for grant in grants
            ],
            bound_by_short_name={host: _bound_cores(own) for host, own in layouts.items()},
        )

    def _task(self, job: str) -> Element:
        if wanted := job.partition(".")[2]:
            if wanted not in self._tasks:
                raise NotRunning(f"task {job} is not running")
            return self._tasks[wanted]
        if not self._tasks:
            raise not_started(job, "pending")
        if len(self._tasks) > 1:
            raise NotRunning(f"job {job} is an array with {len(self._tasks):,} running tasks; name one, as {job}.TASK")
        return next(iter(self._tasks.values()))

    def _requests(self) -> Iterator[ResourceRequest]:
        sets = [(ALL_TASKS, self._record.findall("JB_hard_resource_list/*"))] + [
            (entry.findtext("JRS_scope", ALL_TASKS), entry.findall("JRS_hard_resource_list/*"))
            for entry in self._record.iterfind("JB_request_set_list/*")
        ]
        for scope, entries in sets:
            for entry in entries:
                value = entry.findtext("CE_doubleval", "")
                text = entry.findtext("CE_stringval") or f"{amount_of(value):g}"
                consumed = entry.findtext("CE_consumable", PER_SLOT)
                is_boolean = entry.findtext("CE_valtype") == _BOOLEAN
                yield ResourceRequest(
                    entry.findtext("CE_name", ""), text, amount_of(value), consumed, scope, is_boolean
                )


def amount_of(text: str) -> float:
    """The number in the text, or else 0. INFINITY is 0 too: it means no limit, and has hundreds of digits."""
    return float(text) if re.fullmatch(r"[0-9]{1,15}(\.[0-9]*)?", text) else 0


def round_up(amount: float) -> int:
    """Round up, but ignore the tiny error in a sum of fractions such as 0.666667."""
    return math.ceil(round(amount, 3))


def _time(text: str, what: str) -> int:
    """Sun's has seconds, Univa's milliseconds, and Open Cluster Scheduler's a local time or microseconds."""
    if not is_number(text):
        return local_time(text.partition(".")[0], "%Y-%m-%dT%H:%M:%S", what)
    time = int(text)
    while time >= _TOO_LARGE_FOR_SECONDS:
        time //= 1000
    return time


def _bound_cores(layouts: Iterable[str]) -> Ranges:
    """The cores that a job is bound to.

    A layout such as SCccSCCCC has a letter for each socket, core and thread in hwloc's order, in lower case if bound.
    """
    bare = (re.sub(r"\[[^\]]*\]", "", layout) for layout in layouts)
    cores = (_CORE_IN_LAYOUT.findall(layout) for layout in bare if _LAYOUT.fullmatch(layout))
    return ranges.from_ids(index for marks in cores for index, mark in enumerate(marks) if not mark.isupper())


def task_rows(text: str) -> dict[str, list[Element]]:
    """Read `qstat -xml`, with or without `-g t`: the rows of each running job, or task of an array."""
    rows: dict[str, list[Element]] = {}
    for row in _parsed(text).iterfind("queue_info/job_list"):
        job = ".".join(filter(None, (row.findtext("JB_job_number"), row.findtext("tasks"))))
        rows.setdefault(job, []).append(row)
    return rows


def slots_in(rows: Iterable[Element]) -> list[Slots]:
    ordered = sorted(rows, key=lambda row: row.findtext("master") != "MASTER")
    return [_slots(row.findtext("queue_name", ""), row.findtext("slots")) for row in ordered]


def _slots(instance: str, count: str | None) -> Slots:
    queue, _, host = instance.partition("@")
    return Slots(host, number(count, "slots"), queue)


def execution_hosts(text: str) -> list[ExecutionHost]:
    """Read `qhost -xml`, which has queues with `-q` and resources with `-F`."""
    return [_host(entry) for entry in _parsed(text).iterfind("host") if entry.get("name", "global") != "global"]


def _host(entry: Element) -> ExecutionHost:
    values = _values(entry.iterfind("hostvalue"))
    sockets, cores, threads, processors = (
        int(amount_of(values.get(key, ""))) for key in ("m_socket", "m_core", "m_thread", "num_proc")
    )
    resources = entry.findall("resourcevalue")
    return ExecutionHost(
        entry.get("name", ""),
        sockets,
        cores or processors,
        threads or processors,
        {queue.get("name", ""): _values(queue) for queue in entry.iterfind("queue")},
        _values(value for value in resources if value.get("dominance") == "hf"),
        _values(value for value in resources if value.get("dominance") == "hc"),
        _mebibytes(values.get("mem_total", "")),
    )


def _mebibytes(size: str) -> int:
    """qhost prints sizes such as 23.5G."""
    return int(amount_of(size[:-1]) * {"M": 1, "G": 2**10, "T": 2**20}.get(size[-1:], 0))


def _values(elements: Iterable[Element]) -> dict[str, str]:
    return {element.get("name", ""): element.text or "" for element in elements}


def _texts(element: Element, path: str) -> list[str]:
    return [found.text or "" for found in element.iterfind(path)]


def _parsed(text: str) -> Element:
    try:
        return ElementTree.fromstring(_NOT_IN_XML.sub("", text))
    except (ElementTree.ParseError, LookupError, ValueError) as error:
        raise Error(f"its output is not XML: {error}") from None
