"""All hosts and jobs, from `qhost` and `qstat`."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from functools import cache, cached_property, partial
from xml.etree.ElementTree import Element

from ..._findings.errors import Error
from ..._findings.messages import quote
from ..._ids import ranges
from ..._resources import placement
from .._allocation import Allocation, Amount, Share, hosts_text, ids_of
from .._interface import Site
from .._listing import Listing, Node
from .._sources import NotRunning, Sources
from . import reports
from .jobs import LIST_TASKS, allocation_of, consumed, counted_slots, master_takes_a_slot, slots_by_host
from .reports import Details, ExecutionHost, amount_of, whole

# Unknown, disabled, in error, misconfigured or orphaned. An alarm or a suspension comes of being busy.
_TAKES_NO_JOBS = re.compile("[udDEco]").search
_BOOLEANS = re.compile(r"^(\S+)\s+\S+\s+BOOL\s", re.MULTILINE).findall
_IS_WORD = re.compile("[A-Za-z]").match


def read_cluster(sources: Sources, site: Site, with_jobs: bool) -> Listing:
    hosts = sorted(sources.command(["qhost", "-xml", "-q", "-F"], reports.execution_hosts) or (), key=_natural_order)
    resource = site["gpu_resource"]
    listing, jobs = Listing([]), _Jobs(hosts, sources, site)
    # qhost tells only what is left of a consumable, so its total takes the jobs too.
    if with_jobs or any(resource in host.left for host in hosts):
        for job, rows in (sources.command(LIST_TASKS, reports.task_rows) or {}).items():
            listing.add_job(job, partial(jobs.read, job, rows))
    if any(isinstance(job, Error) for job in listing.jobs.values()) and any(resource in host.left for host in hosts):
        sources.note("the GPUs of a job that cannot be read are missing from the inventory too")
    if silent := [host.name for host in hosts if not host.cores and host.queues]:
        sources.note(f"no cores are reported for {hosts_text(silent)}, so its largest queue's slots stand for them")
    if not any(resource in host.left or resource in host.fixed for host in hosts):
        for name in sorted({name for host in hosts for name in host.left if "gpu" in name.lower()}):
            sources.note(f"missing from R: any GPUs; if {quote(name)} counts them, give it as `gpu_resource`")
    booleans: Sequence[str] | None = None
    # qhost prints true as 1.000000.
    if any(amount_of(value) == 1 for host in hosts for value in host.fixed.values()):
        booleans = sources.command(["qconf", "-sc"], _BOOLEANS, optional=True)
    listing.nodes = [_node(host, jobs.gpus_of(host), booleans or ()) for host in hosts]
    return listing


class _Jobs:
    """Reads jobs one by one, and runs each command once at most, when the first job needs it."""

    def __init__(self, hosts: Sequence[ExecutionHost], sources: Sources, site: Site) -> None:
        self._sources, self._site = sources, site
        self._slots_per_core = {host.name: _slots_per_core(host) for host in hosts}
        self._record = cache(lambda job: reports.job_record(self._texts.get(job, ""), job))
        self._gpus_taken: dict[str, float] = {}
        self._gpu_ids: dict[str, list[tuple[int, int]]] = {}

    @cached_property
    def _texts(self) -> Mapping[str, str]:
        return self._sources.command(["qstat", "-j", "*", "-xml"], reports.job_texts, optional=True) or {}

    @cached_property
    def _totals(self) -> Mapping[str, list[Element]]:
        return self._sources.command(["qstat", "-xml", "-u", "*"], reports.task_rows, optional=True) or {}

    def read(self, job: str, rows: list[Element]) -> Allocation:
        tasks, notes = reports.slots_in(rows), []
        try:
            details = self._record(job.partition(".")[0]).details(job)
        except Error as error:
            if not isinstance(error, NotRunning) and job.partition(".")[0] in self._texts:
                raise
            # It has ended since it was listed, or its details are private. Its slots are known all the same.
            details, notes = Details(), ["qstat -j does not show it, so any GPUs are missing from R"]
        takes_one = bool(details.slots) or master_takes_a_slot(tasks, details)
        if takes_one is None:
            total = sum(entry.size for entry in reports.slots_in(self._totals.get(job, ())))
            takes_one = total != sum(task.size for task in tasks[1:])
        slots = details.slots or counted_slots(tasks, takes_one)
        allocation = allocation_of(details, slots, self._site)
        allocation.notes += notes
        for host, amount in consumed(details, slots_by_host(slots), self._site["gpu_resource"]).items():
            self._gpus_taken[host] = self._gpus_taken.get(host, 0) + amount
        for index, share in enumerate(allocation.shares):
            if not isinstance(share.gpus, int):
                self._gpu_ids.setdefault(share.host, []).extend(share.gpus)
            if isinstance(share.cores, int) and (per_core := self._slots_per_core.get(share.host, 1)) > 1:
                allocation.shares[index] = share._replace(cores=-(-share.cores // per_core))
        return allocation

    def gpus_of(self, host: ExecutionHost) -> Amount:
        """The ids that jobs have, and the lowest others."""
        name = self._site["gpu_resource"]
        total = whole(amount_of(host.left.get(name) or host.fixed.get(name, "")) + self._gpus_taken.get(host.name, 0))
        held = ranges.merge(self._gpu_ids.get(host.name, ()))
        others = ranges.difference(ids_of(total), held)
        return ranges.union(held, placement.ranks_at(others, ids_of(max(0, total - ranges.size(held)))))


def _most_slots(host: ExecutionHost) -> int:
    return max((int(amount_of(values.get("slots", ""))) for values in host.queues.values()), default=0)


def _slots_per_core(host: ExecutionHost) -> int:
    """A queue with more slots than the host has cores counts its threads."""
    return host.threads // host.cores if 0 < host.cores < _most_slots(host) else 1


def _node(host: ExecutionHost, gpus: Amount, booleans: Sequence[str]) -> Node:
    features = [name for name, value in host.fixed.items() if name in booleans and amount_of(value)]
    features += [f"{name}={value}" for name, value in host.fixed.items() if _IS_WORD(value)]
    states = [values.get("state_string", "") for values in host.queues.values()]
    # Without its sockets, a host's count may be of threads.
    cores = ids_of(host.cores) if host.sockets else host.cores or _most_slots(host)
    is_down = not host.cores or (bool(states) and all(map(_TAKES_NO_JOBS, states)))
    return Node(Share(host.name, cores, gpus), list(host.queues), features, is_down)


def _natural_order(host: ExecutionHost) -> str:
    """qhost puts n10 before n2."""
    return re.sub("[0-9]+", lambda digits: digits[0].zfill(20), host.name)
