"""Reading the partitions, switches and settings from `scontrol`."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from functools import partial

from ..._findings.errors import Error
from ..._findings.messages import listed, quote, shorten
from ..._ids.idset import idset_of
from .._fields import duration, hosts_text, is_number, number
from .._interface import ClusterInfo, Options
from .._settings import QueueInfo, SiteInfo, Subject
from .._sources import Sources
from .jobs import cluster_of, list_nodes
from .scontrol import NodeRecord, expanded

_Record = dict[str, str]

_PAIR = re.compile(r"(?<!\S)(\w+)=(\S*)")
_SETTING = re.compile(r"^(\w+)(?:\[[0-9]+\])? += (.*)", re.MULTILINE)
# The values with which a setting does nothing.
_UNSET = {"", "all", "no", "none", "n/a", "unlimited", "off", "(null)", "0", "0 min", "global", "infinite"}
_UNSET_BY_KEY = {"PriorityJobFactor": "1", "PriorityTier": "1", "PriorityType": "priority/basic", "Topology": "default"}
# These keys of a partition are carried over, or follow from its nodes.
_NOT_LOST = {
    *("PartitionName", "Default", "DefaultTime", "MaxTime", "MaxNodes", "MinNodes", "Nodes", "NodeSets"),
    *("TotalCPUs", "TotalNodes", "TRES"),
}
# Whether a partition in each state takes jobs, and whether it starts them.
_STATES = {"UP": (True, True), "DOWN": (True, False), "DRAIN": (False, True), "INACTIVE": (False, False)}
# The settings of the whole cluster that decide which jobs run, and how.
_POLICIES: dict[Subject, tuple[str, ...]] = {
    "queues": (
        *("DefMemPerCPU", "DefMemPerNode", "MaxMemPerCPU", "MaxMemPerNode", "JobDefaults", "OverTimeLimit"),
        *("JobSubmitPlugins", "CliFilterPlugins"),
    ),
    "resource": (
        "Licenses",
        "Prolog",
        "Epilog",
        "PrologSlurmctld",
        "EpilogSlurmctld",
        "HealthCheckProgram",
        "SuspendProgram",
    ),
    "scheduler": ("PriorityType", "PreemptMode"),
}
_NO_TOPOLOGY = ("topology/none", "topology/default", "topology/flat")


def read_site(sources: Sources, options: Options) -> tuple[ClusterInfo, SiteInfo]:
    nodes, site = list_nodes(sources), SiteInfo()
    _read_nodes(nodes, site)

    def show(*words: str, parse: Callable[[str], dict[str, _Record]]) -> dict[str, _Record] | None:
        # If it is set, SLURM_TOPO_LEN cuts the lines of the topology.
        return sources.command(["scontrol", *words], parse, variables={"SLURM_TOPO_LEN": str(2**31 - 1)})

    listing = partial(show, "-a", "show", "partition", parse=_partitions)
    for name, record in (site.ask("queues", "the partitions' limits, states and default", listing) or {}).items():
        site.queues[name] = _queue(record, site)
        if record.get("Default") == "YES":
            site.default_queue = name
    config = partial(sources.command, ["scontrol", "show", "config"], lambda text: dict(_SETTING.findall(text)))
    settings = site.ask("scheduler", "the settings of the whole cluster", config) or {}
    _read_settings(settings, site)
    if settings.get("TopologyPlugin") not in _NO_TOPOLOGY:
        site.ask("resource", "the switches", lambda: _read_topology(show("show", "topology", parse=_lines) or {}, site))
    listing = partial(show, "show", "reservation", parse=partial(_records, key="ReservationName"))
    if reservations := site.ask("resource", "a list of the reservations", listing):
        site.lose("resource", f"the reservations {listed([shorten(name) for name in reservations])}")
    return cluster_of(nodes, sources, options), site


def _records(text: str, key: str) -> dict[str, _Record]:
    """Of a key that is repeated in a record, the first counts."""
    records = (dict(reversed(_PAIR.findall(part))) for part in re.split(f"^(?={key}=)", text, flags=re.MULTILINE)[1:])
    return {record[key]: dict(reversed(record.items())) for record in records}


def _partitions(text: str) -> dict[str, _Record]:
    if not (records := _records(text, "PartitionName")):
        raise Error("it lists no partition")
    return records


def _lines(text: str) -> dict[str, _Record]:
    """The records of a topology, by their first words, such as SwitchName=s1."""
    return {line.split()[0]: dict(_PAIR.findall(line)) for line in text.splitlines() if _PAIR.match(line)}


def _is_set(key: str, value: str) -> bool:
    return value.strip().lower() not in _UNSET and value != _UNSET_BY_KEY.get(key)


def _seconds(text: str, what: str) -> int:
    days, _, clock = text.rpartition("-")
    return number(days or 0, what) * 86400 + duration(clock, what)


def _queue(record: _Record, site: SiteInfo) -> QueueInfo:
    given = {key: value for key, value in record.items() if _is_set(key, value)}
    queue = QueueInfo()
    queue.default_seconds = queue.read("DefaultTime", given.get("DefaultTime", "0"), _seconds) or 0
    queue.most_seconds = queue.read("MaxTime", given.get("MaxTime", "0"), _seconds) or 0
    for key, sizes in (("MinNodes", queue.least), ("MaxNodes", queue.most)):
        if record.get(key, "UNLIMITED") != "UNLIMITED" and (count := queue.read(key, record[key], number)) is not None:
            sizes["nnodes"] = count
    if given.get("State") in _STATES:
        queue.takes_jobs, queue.starts_jobs = _STATES[given.pop("State")]
    for key, value in (("OverSubscribe", "EXCLUSIVE"), ("Exclusive", "NODE")):
        if given.get(key) == value:
            queue.exclusive = key, given.pop(key)
    queue.lost.update((key, value) for key, value in given.items() if key not in _NOT_LOST)
    # The nodes name their partitions too, so a list that Slurm has cut short can be dropped.
    try:
        queue.hosts = expanded(given.get("Nodes", ""))
    except Error as error:
        site.warn("queues", f"the Nodes of {quote(record['PartitionName'])} cannot be read: {error}")
    if is_number(total := record.get("TotalNodes", "")) and len(queue.hosts) < int(total):
        queue.hosts = ()
    return queue


def _read_settings(settings: _Record, site: SiteInfo) -> None:
    site.backfills = settings.get("SchedulerType") != "sched/builtin"
    site.gives_whole_nodes = settings.get("SelectType") == "select/linear"
    if settings.get("AccountingStorageType", "").endswith("slurmdbd"):
        site.lose("queues", "the accounts and QOS in Slurm's database, with their limits; see flux-accounting")
    for subject, keys in _POLICIES.items():
        for key in keys:
            if _is_set(key, settings.get(key, "")):
                site.lose_setting(subject, key, settings[key])


def _read_topology(records: Mapping[str, _Record], site: SiteInfo) -> None:
    groups, others = {}, []
    for heading, record in records.items():
        key, _, name = heading.partition("=")
        if key == "BlockName" or (key == "SwitchName" and "Switches" not in record):
            site.group_type = key.removesuffix("Name").lower()
            groups[name] = expanded(record.get("Nodes", "").replace("(null)", ""))
        else:
            others.append(shorten(name))
    site.groups.update(groups)
    if others:
        site.lose("resource", f"{listed(others)} of Slurm's topology, since the graph has only leaf switches or blocks")


def _read_nodes(nodes: Mapping[str, NodeRecord], site: SiteInfo) -> None:
    reserved: dict[str, list[str]] = {}
    lost: dict[str, list[str]] = {}
    has_weights = len({record.weight for record in nodes.values()}) > 1
    for host, record in nodes.items():
        if record.reserved:
            reserved.setdefault(str(idset_of(record.reserved)), []).append(host)
        if len(record.gpu_types) == 1:
            site.features.setdefault(record.gpu_types[0], []).append(host)
        elif record.gpu_types:
            lost.setdefault("the choice among the types of GPU", []).append(host)
        for name in record.other_gres:
            lost.setdefault(f"the Gres {shorten(name)}", []).append(host)
        if has_weights and record.weight != 1:
            lost.setdefault("the Weight", []).append(host)
    for what, hosts in lost.items():
        site.lose("resource", f"{what} of {hosts_text(hosts)}")
    for cores, hosts in reserved.items():
        site.comments.append(
            ("resource", f"Slurm keeps core {cores} of {hosts_text(hosts)} for the system, so it is left out")
        )
    if threaded := [host for host, record in nodes.items() if record.cpus.cpus_per_core > 1]:
        site.warn(
            "resource", f"Slurm counts threads as CPUs on {hosts_text(threaded)}, but Flux gives each task a whole core"
        )
