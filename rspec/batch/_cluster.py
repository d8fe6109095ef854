"""A whole cluster, as an inventory with its queues and running jobs."""

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple, Optional

from .._document.building import document_for
from .._document.document import Document
from .._document.io import dumps
from .._findings.errors import Error
from .._findings.messages import counted, listed, quote, shorten
from .._ids import ranges
from .._ids.hostlist import Hostlist
from .._ids.ranges import Ranges
from .._os.files import FilePath
from .._public import public
from .._recovery.results import Problem
from .._recovery.snapshot import Snapshot
from .._resources.terms import is_property_name
from ._allocation import check_host, doubts_of, hosts_text, job_document, memory_label, resources_of
from ._job import HostField
from ._listing import Listing, Node
from ._occupancy import Occupancy
from ._sources import Sources
from ._systems import SystemName, detected, given_settings, settings_of, system_named

# A large site's controller takes minutes to list everything.
_PATIENCE_SECONDS = 600
_JOB_NOTES_SHOWN = 10
# 12, 12.server, and the tasks 12.3 and 12[3].server.
_JOB_AND_TASK = re.compile(r"([0-9]{1,18})(?:\[([0-9]{1,9})\]|\.([0-9]{1,9})$|(?![0-9]))").match
_TASKS_PER_JOB = 10**9


@public
class Cluster(NamedTuple):
    """A cluster in the terms of `rspec.recover`, which takes `jobs`, `inventory` and `config` as they are."""

    inventory: Document
    # A record for each running job, on the inventory's ranks. None if the jobs were not asked for.
    jobs: Optional[list[dict[str, Any]]]
    # The queues, as in Flux's configuration.
    config: dict[str, Any]
    # The hosts that take no new jobs. They are in the inventory too.
    down: Hostlist
    # The jobs that could not be read. Their records have no R.
    problems: tuple[Problem, ...]
    notes: tuple[str, ...]

    def save(self, folder: FilePath) -> None:
        """Write inventory.json, config.json and jobs.jsonl, as `rspec recover --save` does."""
        if self.jobs is None:
            raise Error("this cluster was imported without its `jobs`, so all of it would seem free")
        Snapshot(self.jobs, dumps(self.inventory).rstrip(), self.config, {}).save(folder)


def import_cluster(
    system: Optional[SystemName] = None,
    *,
    jobs: bool = True,
    environment: Optional[Mapping[str, str]] = None,
    hosts_from: Optional[HostField] = None,
    **site: Optional[str],
) -> Cluster:
    """The nodes, queues and running jobs of a cluster, from a few commands however large it is.

    With `jobs=False` only the nodes and queues are read. The other arguments are those of `import_job`.
    Raises Error if the nodes cannot be read, and OSError if a command that is needed cannot be run.

    >>> cluster = import_cluster("slurm", environment={"PATH": "examples/slurm"})
    >>> str(cluster.inventory.nodelist), str(cluster.down)
    ('oak[1-4],ash1', 'oak4')
    >>> rspec.recover(cluster.jobs, cluster.inventory, cluster.config).free.ncores
    20
    """
    given = given_settings({**site, "hosts_from": hosts_from}, reading=True)
    environment = os.environ if environment is None else environment
    sources = Sources(environment, inside=False, patience=_PATIENCE_SECONDS)
    name = detected(environment, sources.notes, by_programs=True) if system is None else system
    return read_cluster(name, sources, given, with_jobs=jobs)


def read_cluster(name: str, sources: Sources, given: Mapping[str, str], *, with_jobs: bool) -> Cluster:
    system, notes = system_named(name), sources.notes
    try:
        listing = system.read_cluster(sources, settings_of(system, given, notes), with_jobs)
        nodes = _usable(listing, notes)
    except Error as error:
        raise Error(f"{system.title}: {error}") from None
    queues = _ranks_by_name(node.queues for node in nodes)
    down = Hostlist([listing.aliases.get(node.whole.host, node.whole.host) for node in nodes if node.is_down])
    doubts = doubts_of([node.whole._replace(gpus=()) for node in nodes])
    notes += doubts.notes("they are numbered from 0, and may be threads")
    labels = {"name": name, **doubts.labels, "down": str(down)}
    resources = resources_of({rank: node.whole for rank, node in enumerate(nodes)}, listing.aliases)
    inventory = document_for(resources.with_properties(_properties(queues, nodes, notes)))
    config: dict[str, Any] = {"queues": {queue: {"requires": [_property_name(queue)]} for queue in queues}}
    records, problems = None, []
    if with_jobs:
        records = _records(listing, Occupancy(nodes), name, notes)
        problems = [Problem(job["id"], "unreadable", job["error"]) for job in records if "R" not in job]
        # OAR's queues have no nodes of their own.
        config["queues"].update({job["queue"]: {} for job in records if job.get("queue") not in (None, *queues)})
    inventory = inventory.replace(attributes={"system": {"scheduler": labels}}).normalize()
    return Cluster(inventory, records, config, down, tuple(problems), tuple(dict.fromkeys(notes)))


def _usable(listing: Listing, notes: list[str]) -> list[Node]:
    for node in listing.nodes:
        check_host(node.whole.host)
    if coreless := [node.whole.host for node in listing.nodes if not node.whole.cores]:
        notes.append(f"missing from R: {hosts_text(coreless)}, where no core is known")
    if len(coreless) == len(listing.nodes):
        raise Error("no node with a core was found")
    return [node for node in listing.nodes if node.whole.cores]


def _ranks_by_name(names_of_ranks: Iterable[Sequence[str]]) -> dict[str, Ranges]:
    members: dict[str, list[int]] = {}
    for rank, names in enumerate(names_of_ranks):
        for name in filter(None, names):
            members.setdefault(name, []).append(rank)
    return {name: ranges.from_ids(ranks) for name, ranks in members.items()}


def _properties(queues: Mapping[str, Ranges], nodes: Sequence[Node], notes: list[str]) -> dict[str, Ranges]:
    properties: dict[str, Ranges] = {}
    for noun, sets in (("queue", queues), ("feature", _ranks_by_name(node.features for node in nodes))):
        for name, ranks in sets.items():
            chosen = _property_name(name)
            # A feature that took a queue's name would add its nodes to that queue.
            while noun == "feature" and properties.get(chosen, ranks) != ranks:
                chosen = f"feature-{chosen}"
            if chosen != name:
                why = "another property has that name" if is_property_name(name) else "R reserves some characters"
                notes.append(f"the {noun} {quote(name)} is the property {quote(chosen)}, since {why}")
            properties[chosen] = ranges.union(properties.get(chosen, ()), ranks)
    return properties


def _property_name(name: str) -> str:
    return "".join(character if is_property_name(character) else "_" for character in name)


def _records(listing: Listing, occupancy: Occupancy, system: str, notes: list[str]) -> list[dict[str, Any]]:
    outcomes = occupancy.seat(listing.jobs)
    records: list[dict[str, Any]] = []
    said = []
    for job, number in _numbers(listing.jobs).items():
        try:
            if isinstance(seats := outcomes[job], Error):
                raise seats
            allocation = seats.allocation
            labels = {"name": system, "job": job, **seats.doubts.labels, **memory_label(allocation.shares)}
            R = job_document(allocation, resources_of(seats.by_rank, listing.aliases), labels)
        except Error as error:
            records.append({"id": number, "job": job, "error": f"job {shorten(job)} cannot be read: {error}"})
            continue
        terms = {"userid": allocation.userid, "t_submit": allocation.submitted or None, "queue": R.queue}
        known = {key: term for key, term in terms.items() if term is not None}
        records.append({"id": number, **known, "R": R.to_dict()})
        said += [f"job {job}: {note}" for note in dict.fromkeys(allocation.notes)]
    notes += occupancy.notes() + said[:_JOB_NOTES_SHOWN]
    if said[_JOB_NOTES_SHOWN:]:
        notes.append(f"{counted(len(said) - _JOB_NOTES_SHOWN, 'more note')} on single jobs not shown")
    if listing.suspended:
        names = listed([shorten(job) for job in listing.suspended])
        notes.append(f"suspended jobs are left out, since others may have their cores: {names}")
    return sorted(records, key=lambda record: record["id"] or 0)


def _numbers(jobs: Iterable[str]) -> dict[str, Optional[int]]:
    """A record's id is an integer, and some systems give the tasks of an array none of their own."""
    parts = {job: _JOB_AND_TASK(job) for job in jobs}
    numbers: dict[str, Optional[int]] = dict.fromkeys(parts)
    taken = set()
    # Plain jobs first, so that they keep their own numbers.
    for found in sorted(filter(None, parts.values()), key=lambda found: found.lastindex != 1):
        task = found[2] or found[3]
        number = (int(found[1]) * _TASKS_PER_JOB + int(task)) % 2**63 if task else int(found[1])
        while number in taken:
            number += 1
        taken.add(number)
        numbers[found.string] = number
    return numbers
