"""Reading the cluster from `qhost` and `qstat`."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from functools import cache, cached_property, partial
from xml.etree.ElementTree import Element

from ..._findings.errors import Error
from ..._findings.messages import quote
from ..._ids import ranges
from .._fields import divide_up, hosts_text, short_name
from .._interface import ClusterInfo, IdsOrCount, JobInfo, NodeInfo, Options, Share, ids_of, lowest_ids
from .._sources import NotRunning, Sources
from . import reports
from .jobs import LIST_TASKS, consumed, counted_slots, job_info, master_takes_a_slot, slots_by_host, take_whole_hosts
from .reports import ExecutionHost, JobDetails, amount_of, round_up

# Unknown, disabled, in error, misconfigured or orphaned. A queue in alarm or suspended is only busy.
_DOWN_STATE = re.compile("[udDEco]")
_BOOLEAN_RESOURCE = re.compile(r"^(\S+)\s+\S+\s+BOOL\s", re.MULTILINE)
_WORD = re.compile("[A-Za-z]")


def list_hosts(sources: Sources) -> list[ExecutionHost]:
    return sorted(sources.command(["qhost", "-xml", "-q", "-F"], reports.execution_hosts) or (), key=_natural_order)


def read_cluster(sources: Sources, options: Options, with_jobs: bool) -> ClusterInfo:
    return cluster_of(list_hosts(sources), sources, options, with_jobs)


def cluster_of(hosts: Sequence[ExecutionHost], sources: Sources, options: Options, with_jobs: bool) -> ClusterInfo:
    resource = options["gpu_resource"]
    cluster, jobs = ClusterInfo([]), _JobReader(hosts, sources, options)
    # qhost gives only what is left of a consumable, so the jobs must be read to find its total.
    gpus_are_consumable = any(resource in host.left for host in hosts)
    if with_jobs or gpus_are_consumable:
        if (running := sources.command(LIST_TASKS, reports.task_rows, optional=not with_jobs)) is None:
            sources.note("the GPUs that jobs have now are missing from the inventory")
        for job, rows in (running or {}).items():
            cluster.add_job(job, partial(jobs.read, job, rows))
    if gpus_are_consumable and any(isinstance(job, Error) for job in cluster.jobs.values()):
        sources.note("the GPUs of a job that cannot be read are missing from the inventory too")
    if silent := [host.name for host in hosts if not host.cores and host.queues]:
        sources.note(
            f"no cores are reported for {hosts_text(silent)}, so R has a core for each slot of the largest queue"
        )
    if not any(resource in host.left or resource in host.fixed for host in hosts):
        for name in sorted({name for host in hosts for name in host.left if "gpu" in name.lower()}):
            sources.note(f"R has no GPUs; if {quote(name)} counts them, give it as `gpu_resource`")
    booleans: Sequence[str] | None = None
    # qhost prints true as 1.000000.
    if any(amount_of(value) == 1 for host in hosts for value in host.fixed.values()):
        booleans = sources.command(["qconf", "-sc"], _BOOLEAN_RESOURCE.findall, optional=True)
    cluster.nodes = [_node(host, jobs.gpus_of(host), booleans or ()) for host in hosts]
    return cluster


class _JobReader:
    """Reads jobs one by one, and runs each command once at most, when the first job needs it."""

    def __init__(self, hosts: Sequence[ExecutionHost], sources: Sources, options: Options) -> None:
        self._sources, self._options = sources, options
        self._slots_per_core = {host.name: _slots_per_core(host) for host in hosts}
        self._hosts = {short_name(host.name): host for host in hosts}
        self._record = cache(lambda job: reports.job_element(self._texts.get(job, ""), job))
        self._gpus_taken: dict[str, float] = {}
        self._gpu_ids: dict[str, list[tuple[int, int]]] = {}

    @cached_property
    def _texts(self) -> Mapping[str, str]:
        return self._sources.command(["qstat", "-j", "*", "-xml"], reports.job_texts, optional=True) or {}

    @cached_property
    def _totals(self) -> Mapping[str, list[Element]]:
        return self._sources.command(["qstat", "-xml", "-u", "*"], reports.task_rows, optional=True) or {}

    def read(self, job: str, rows: list[Element]) -> JobInfo:
        tasks, notes = reports.slots_in(rows), []
        try:
            details = self._record(job.partition(".")[0]).details(job)
        except Error as error:
            if not isinstance(error, NotRunning) and job.partition(".")[0] in self._texts:
                raise
            # It has ended since it was listed, or its details are private. Its slots are known all the same.
            details, notes = JobDetails(), ["qstat -j does not show it, so R lacks any GPUs that it has"]
        slots = details.slots or self._slots(job, tasks, details)
        info = job_info(details, slots, self._options)
        info.notes += notes
        for host, amount in consumed(details, slots_by_host(slots), self._options["gpu_resource"]).items():
            self._gpus_taken[host] = self._gpus_taken.get(host, 0) + amount
        for index, share in enumerate(info.shares):
            if not isinstance(share.gpus, int):
                self._gpu_ids.setdefault(share.host, []).extend(share.gpus)
            if isinstance(share.cores, int) and (per_core := self._slots_per_core.get(share.host, 1)) > 1:
                info.shares[index] = share._replace(cores=divide_up(share.cores, per_core))
        if "exclusive" in info.attributes:
            take_whole_hosts(info, details, slots, self._hosts, self._options)
        return info

    def _slots(self, job: str, tasks: Sequence[reports.Slots], details: JobDetails) -> Sequence[reports.Slots]:
        takes_one = master_takes_a_slot(tasks, details)
        if takes_one is None:
            total = sum(entry.size for entry in reports.slots_in(self._totals.get(job, ())))
            takes_one = total != sum(task.size for task in tasks[1:])
        return counted_slots(tasks, takes_one)

    def gpus_of(self, host: ExecutionHost) -> IdsOrCount:
        """The host's GPUs: the ids that jobs have, and enough of the lowest other ids to make up the total."""
        name = self._options["gpu_resource"]
        total = round_up(
            amount_of(host.left.get(name) or host.fixed.get(name, "")) + self._gpus_taken.get(host.name, 0)
        )
        held = ranges.merge(self._gpu_ids.get(host.name, ()))
        others = ranges.difference(ids_of(total), held)
        return ranges.union(held, lowest_ids(others, max(0, total - ranges.size(held))))


def _most_slots(host: ExecutionHost) -> int:
    return max((int(amount_of(values.get("slots", ""))) for values in host.queues.values()), default=0)


def _slots_per_core(host: ExecutionHost) -> int:
    """A queue with more slots than the host has cores counts its threads."""
    return host.threads // host.cores if 0 < host.cores < _most_slots(host) else 1


def _node(host: ExecutionHost, gpus: IdsOrCount, booleans: Sequence[str]) -> NodeInfo:
    features = [name for name, value in host.fixed.items() if name in booleans and amount_of(value)]
    features += [f"{name}={value}" for name, value in host.fixed.items() if _WORD.match(value)]
    states = [values.get("state_string", "") for values in host.queues.values()]
    # Without its sockets, a host's count may be of threads.
    cores = ids_of(host.cores) if host.sockets else (host.cores or _most_slots(host))
    is_down = not host.cores or (bool(states) and all(map(_DOWN_STATE.search, states)))
    return NodeInfo(Share(host.name, cores, gpus, host.memory), list(host.queues), features, is_down)


def _natural_order(host: ExecutionHost) -> str:
    """qhost puts n10 before n2."""
    return re.sub("[0-9]+", lambda digits: digits[0].zfill(20), host.name)
