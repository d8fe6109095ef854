"""Importing a whole cluster as an inventory, with its queues and running jobs."""

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple, Optional, Union

from .._document.building import document_for
from .._document.document import Document
from .._document.io import dumps
from .._findings.errors import Error
from .._findings.limits import ID_LIMIT
from .._findings.messages import counted, listed, quote, shorten
from .._ids import ranges
from .._ids.hostlist import Hostlist
from .._ids.ranges import Ranges
from .._os.files import FilePath
from .._public import public
from .._recovery.results import Problem
from .._recovery.snapshot import Snapshot
from .._resources.terms import is_property_name
from ._fields import check_host, hosts_text, short_name
from ._interface import ClusterInfo, IdsOrCount, JobInfo, NodeInfo, Options, Share, count_of, filled, ids_of, lowest_ids
from ._job import HostField, IdAssumptions, assumptions_in, job_document, one_share_per_host, resources_of
from ._sources import CLUSTER_TIMEOUT, Sources
from ._systems import SystemName, check_options, enclosing_system, installed_system, options_for, system_named

_JOB_NOTES_SHOWN = 10
# 12, 12.server, and the tasks 12.3 and 12[3].server.
_JOB_AND_TASK = re.compile(r"([0-9]{1,18})(?:\[([0-9]{1,9})\]|\.([0-9]{1,9})$|(?![0-9]))")
_TASKS_PER_JOB = 10**9


@public
class Cluster(NamedTuple):
    """The result of `import_cluster`. `rspec.recover` takes its `jobs`, `inventory` and `config` as they are."""

    inventory: Document
    """Every node that has a core, with its queues and features as properties."""
    jobs: Optional[list[dict[str, Any]]]
    """A record for each running job, on the inventory's ranks, or None if the jobs were not read."""
    config: dict[str, Any]
    """The queues, in the form of Flux's configuration."""
    down: Hostlist
    """The hosts that take no new jobs. They are in the inventory too."""
    problems: tuple[Problem, ...]
    """A problem for each job that could not be read. The record of such a job has no R."""
    notes: tuple[str, ...]
    """A warning for each thing that is assumed or missing."""

    def save(self, folder: FilePath) -> None:
        """Write inventory.json, config.json and jobs.jsonl in `folder`, as `rspec recover --save` does.

        Raises Error if the cluster was imported with `jobs=False`.
        """
        if self.jobs is None:
            raise Error("this cluster was imported without its `jobs`, so a snapshot would show all of it as free")
        Snapshot(self.jobs, dumps(self.inventory).rstrip(), self.config, {}).save(folder)


def import_cluster(
    system: Optional[SystemName] = None,
    *,
    jobs: bool = True,
    environment: Optional[Mapping[str, str]] = None,
    hosts_from: Optional[HostField] = None,
    **site: Optional[str],
) -> Cluster:
    """Return the nodes, queues and running jobs of a cluster. It takes a few commands, however large the cluster is.

    With `jobs=False`, only the nodes and queues are read. The other arguments are those of `import_job`.

    - Each queue and feature becomes a property, such as `batch`, `ib` or `cluster=fat`. A character that R reserves
      becomes `_`. A feature gets the prefix `feature-` if a queue of the same name has other nodes.
    - A job for which only counts are known gets the lowest ids that no other job has. Jobs that share a core, such as
      those on its two threads, are an overlap to `recover`.
    - A record's id is the system's number for the job, and its R has the system's own id in full. Task 2 of array 17
      under Grid Engine or PBS is 17000000002. Each component of a heterogeneous job has its own record.

    Raises Error if the nodes cannot be read, and OSError if a command that is needed cannot be run.

    >>> cluster = import_cluster("slurm", environment={"PATH": "examples/slurm"})
    >>> str(cluster.inventory.nodelist), str(cluster.down)
    ('oak[1-4],ash1', 'oak4')
    >>> rspec.recover(cluster.jobs, cluster.inventory, cluster.config).free.ncores
    20
    """
    given = check_options({**site, "hosts_from": hosts_from}, "import")
    environment = os.environ if environment is None else environment
    sources = Sources(environment, inside=False, timeout=CLUSTER_TIMEOUT)
    if system is not None:
        return read_cluster(system, sources, given, with_jobs=jobs)
    name = enclosing_system(environment, sources.notes) or installed_system(environment)
    return read_cluster(name, sources, given, with_jobs=jobs)


def read_cluster(name: str, sources: Sources, given: Options, *, with_jobs: bool) -> Cluster:
    system, notes = system_named(name), sources.notes
    try:
        cluster = system.read_cluster(sources, options_for(system, given, notes), with_jobs)
        cluster.nodes = nodes_with_cores(cluster.nodes, notes)
    except Error as error:
        raise Error(f"{system.title}: {error}") from None
    queues = ranks_by_name(node.queues for node in cluster.nodes)
    down = Hostlist([cluster.aliases.get(node.host, node.host) for node in cluster.nodes if node.is_down])
    notes += core_notes(cluster.nodes)
    properties, property_of = properties_of(queues, ranks_by_name(node.features for node in cluster.nodes), notes)
    inventory = _inventory(name, cluster, properties, down)
    queue_tables: dict[str, Any] = {queue: {"requires": [property_of[queue]]} for queue in queues}
    records = _job_records(name, cluster, notes) if with_jobs else None
    problems = []
    for record in records or ():
        if "R" not in record:
            problems.append(Problem(record["id"], "unreadable", record["error"]))
        elif "queue" in record:
            # OAR's queues have no nodes of their own, so only their jobs show that they exist.
            queue_tables.setdefault(record["queue"], {})
    return Cluster(inventory, records, {"queues": queue_tables}, down, tuple(problems), tuple(dict.fromkeys(notes)))


def nodes_with_cores(nodes: Sequence[NodeInfo], notes: list[str]) -> list[NodeInfo]:
    for node in nodes:
        check_host(node.host)
        if (most := max(count_of(node.capacity.cores), count_of(node.capacity.gpus))) > ID_LIMIT:
            raise Error(f"{shorten(node.host)} is said to have {most:,} cores or GPUs, which is more than R can hold")
    if coreless := [node.host for node in nodes if not node.capacity.cores]:
        notes.append(f"R leaves out {hosts_text(coreless)}, where no core is known")
    if len(coreless) == len(nodes):
        raise Error("no node with a core was found")
    return [node for node in nodes if node.capacity.cores]


def _assumptions(nodes: Sequence[NodeInfo]) -> IdAssumptions:
    # All of a node's GPUs are numbered from 0, so their count is enough.
    return assumptions_in([node.capacity for node in nodes])._replace(counted_gpus=[])


def core_notes(nodes: Sequence[NodeInfo]) -> list[str]:
    return _assumptions(nodes).notes("they are numbered from 0, and may be threads")


def _inventory(system: str, cluster: ClusterInfo, properties: dict[str, Ranges], down: Hostlist) -> Document:
    resources = resources_of({rank: node.capacity for rank, node in enumerate(cluster.nodes)}, cluster.aliases)
    inventory = document_for(resources.with_properties(properties))
    attributes = {"name": system, **_assumptions(cluster.nodes).attributes(), "down": str(down)}
    return inventory.replace(attributes={"system": {"scheduler": attributes}}).normalize()


def ranks_by_name(names_of_each_rank: Iterable[Sequence[str]]) -> dict[str, Ranges]:
    members: dict[str, list[int]] = {}
    for rank, names in enumerate(names_of_each_rank):
        for name in filter(None, names):
            members.setdefault(name, []).append(rank)
    return {name: ranges.from_ids(ranks) for name, ranks in members.items()}


def properties_of(
    queues: Mapping[str, Ranges], features: Mapping[str, Ranges], notes: list[str]
) -> tuple[dict[str, Ranges], dict[str, str]]:
    """The ranks of each property, and the property of each queue."""
    properties: dict[str, Ranges] = {}

    def add(noun: str, name: str, ranks: Ranges) -> str:
        chosen = legal = "".join(own if is_property_name(own) and own.isprintable() else "_" for own in name)
        # One that took a queue's name would add its nodes to that queue.
        while properties.setdefault(chosen, ranks) != ranks:
            chosen = f"{noun}-{chosen}"
        if chosen != name:
            why = "another property has that name" if legal == name else "R reserves some characters"
            notes.append(f"the {noun} {quote(name)} becomes the property {quote(chosen)}, since {why}")
        return chosen

    property_of = {name: add("queue", name, ranks) for name, ranks in queues.items()}
    for name, ranks in features.items():
        add("feature", name, ranks)
    return properties, property_of


class _FreeIds:
    """The cores, or the GPUs, of each rank that no job has yet."""

    def __init__(self, ids_of_each_rank: list[Ranges]) -> None:
        self._all = ids_of_each_rank
        self._free = list(ids_of_each_rank)
        self.oversubscribed: set[int] = set()

    def reserve(self, rank: int, amount: IdsOrCount) -> None:
        if amount and not isinstance(amount, int):
            self._free[rank] = ranges.difference(self._free[rank], amount)

    def assign(self, rank: int, amount: IdsOrCount, known: Ranges = ()) -> Ranges:
        """Turn a count into the lowest free ids. If too few are free, the rest are the lowest ids of other jobs."""
        if not amount or not isinstance(amount, int):
            return ids_of(amount)
        taken = filled(known, amount, self._free[rank])
        self.reserve(rank, taken)
        if lacking := amount - ranges.size(taken):
            self.oversubscribed.add(rank)
            return ranges.union(taken, lowest_ids(ranges.difference(self._all[rank], taken), lacking))
        return taken


class _IdAssigner:
    """Puts jobs on the inventory's ranks, and chooses ids for those that have only counts.

    Call `locate` for every job before `assign` for any, so that no job is given ids that another is known to have.
    """

    def __init__(self, nodes: Sequence[NodeInfo]) -> None:
        self._hosts = [node.host for node in nodes]
        self._ranks = {host: rank for rank, host in enumerate(self._hosts)}
        self._hosts_by_short_name: dict[str, list[str]] = {}
        for host in self._hosts:
            self._hosts_by_short_name.setdefault(short_name(host), []).append(host)
        self._cores = _FreeIds([ids_of(node.capacity.cores) for node in nodes])
        self._gpus = _FreeIds([ids_of(node.capacity.gpus) for node in nodes])
        self._jobs_with_counts = 0

    def locate(self, job: str, info: JobInfo) -> Union[JobInfo, Error]:
        """Leave the job one share for each of its nodes, and reserve the ids that it is known to have."""
        try:
            info.shares = [share._replace(host=self._name_in_inventory(share.host)) for share in info.shares]
            shares = one_share_per_host(info, job)
        except Error as error:
            return error
        if unlisted := [share.host for share in shares if share.host not in self._ranks]:
            if len(unlisted) == len(shares):
                return Error(f"it is on {hosts_text(unlisted)}, which the list of nodes does not have")
            info.notes.append(f"R leaves out {hosts_text(unlisted)}, which the list of nodes does not have")
        info.shares = [share for share in shares if share.host in self._ranks]
        for share in info.shares:
            self._cores.reserve(self._ranks[share.host], share.cores)
            self._cores.reserve(self._ranks[share.host], share.known_cores)
            self._gpus.reserve(self._ranks[share.host], share.gpus)
        return info

    def assign(self, info: JobInfo) -> dict[int, Share]:
        """The job's shares by rank, with ids in place of counts."""
        assumptions = assumptions_in(info.shares)
        if assumptions.counted_cores or assumptions.counted_gpus:
            self._jobs_with_counts += 1
        by_rank = {}
        for share in info.shares:
            rank = self._ranks[share.host]
            cores = self._cores.assign(rank, share.cores, share.known_cores)
            by_rank[rank] = Share(share.host, cores, self._gpus.assign(rank, share.gpus))
        return by_rank

    def notes(self) -> list[str]:
        notes = []
        if self._jobs_with_counts:
            jobs = counted(self._jobs_with_counts, "job")
            notes.append(f"ids are assumed for {jobs}: only counts are known, so each job gets the lowest free ids")
        for noun, free in (("cores", self._cores), ("GPUs", self._gpus)):
            if free.oversubscribed:
                hosts = hosts_text(self._hosts[rank] for rank in sorted(free.oversubscribed))
                notes.append(
                    f"the jobs on {hosts} have more {noun} than exist there, so they overlap or get fewer in R"
                )
        return notes

    def _name_in_inventory(self, host: str) -> str:
        """One command may print a host's domain where another does not. Two different domains are two hosts."""
        if host in self._ranks:
            return host
        short = short_name(host)
        alike = self._hosts_by_short_name.get(short, [])
        if len(alike) == 1 and short in (host, alike[0]):
            return alike[0]
        return host


def _job_records(system: str, cluster: ClusterInfo, notes: list[str]) -> list[dict[str, Any]]:
    assigner = _IdAssigner(cluster.nodes)
    located = {
        job: info if isinstance(info, Error) else assigner.locate(job, info) for job, info in cluster.jobs.items()
    }
    records: list[dict[str, Any]] = []
    job_notes = []
    for job, record_id in _record_ids(located).items():
        try:
            info = located[job]
            if isinstance(info, Error):
                raise info
            R = job_document(system, job, info, resources_of(assigner.assign(info), cluster.aliases))
        except Error as error:
            records.append({"id": record_id, "job": job, "error": f"job {shorten(job)} cannot be read: {error}"})
            continue
        fields = {"userid": info.userid, "t_submit": info.submitted or None, "queue": R.queue}
        known = {key: value for key, value in fields.items() if value is not None}
        records.append({"id": record_id, **known, "R": R.to_dict()})
        job_notes += [f"job {shorten(job)}: {note}" for note in dict.fromkeys(info.notes)]
    notes += assigner.notes() + job_notes[:_JOB_NOTES_SHOWN]
    if hidden := job_notes[_JOB_NOTES_SHOWN:]:
        notes.append(f"not shown: {counted(len(hidden), 'more warning')} about single jobs")
    if cluster.suspended:
        names = listed([shorten(job) for job in cluster.suspended])
        notes.append(f"suspended jobs are left out, since others may have their cores: {names}")
    return sorted(records, key=lambda record: record["id"] or 0)


def _record_ids(jobs: Iterable[str]) -> dict[str, Optional[int]]:
    """A different integer for each job. Some systems give the tasks of an array no number of their own."""
    record_ids: dict[str, Optional[int]] = dict.fromkeys(jobs)
    plain, tasks = [], []
    for job in record_ids:
        if found := _JOB_AND_TASK.match(job):
            if task := found[2] or found[3]:
                tasks.append((job, (int(found[1]) * _TASKS_PER_JOB + int(task)) % 2**63))
            else:
                plain.append((job, int(found[1])))
    taken = set()
    # Plain jobs come first, so that they keep their own numbers.
    for job, number in plain + tasks:
        while number in taken:
            number += 1
        taken.add(number)
        record_ids[job] = number
    return record_ids
