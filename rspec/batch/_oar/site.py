"""Reading the queues, the default walltime and the switches. OAR keeps all other policy in code."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from functools import partial

from ..._findings.errors import Error
from .._fields import duration, is_number
from .._interface import ClusterInfo, Options
from .._settings import QueueInfo, SiteInfo
from .._sources import Sources
from .jobs import cluster_of, list_rows
from .rows import Row, by_host, cores_among, logical_cores, text_of

_QUEUE = re.compile(r"^(\S+)\n((?:\s*\w+ = .*\n?)+)", re.MULTILINE)
# As in the admission rule that OAR 2 comes with.
_DEFAULT_WALLTIME = re.compile(
    r'^\s*my \$default_wall *= *[\w:]*sql_to_duration\("([0-9]{1,9}(?::[0-9]{1,2}){2})"', re.MULTILINE
)


def read_site(sources: Sources, options: Options) -> tuple[ClusterInfo, SiteInfo]:
    hosts, site = by_host(cores_among(list_rows(sources))), SiteInfo()
    cluster = cluster_of(hosts, {host: logical_cores(own) for host, own in hosts.items()}, sources, options)
    # The first is OAR 3's. Both are for administrators only.
    listing = partial(sources.first_of, (["oarqueue", "--list"], _queues), (["oarnotify", "-l"], _queues))
    records = site.ask("queues", 'all queues but "default"', listing) or {"default": {}}
    rules = partial(sources.command, ["oaradmissionrules", "-S", "-Y", "-f"], _DEFAULT_WALLTIME.findall)
    walltimes = site.ask("queues", "the default walltime", rules) or ["0"]
    site.lose("queues", "the admission rules and quotas, which are code, with any limits and access that they set")
    for name, record in sorted(records.items()):
        queue = QueueInfo(list(hosts), duration(walltimes[0], "the walltime"))
        queue.starts_jobs = record.get("state", "Active") == "Active"
        if len({own.get("priority") for own in records.values()}) > 1:
            queue.lost["priority"] = record.get("priority", "")
        if name == "besteffort":
            queue.lost["preemption"] = "its jobs give way to others"
        site.queues[name] = queue
    site.default_queue = "default" if "default" in records else ""
    switches: dict[str, list[str]] = {}
    for host, own in hosts.items():
        if switch := text_of(own[0], "switch"):
            switches.setdefault(switch, []).append(host)
    site.groups.update(switches)
    _add_memory(cluster, hosts, options["memory_per_core_property"], site)
    return cluster, site


def _queues(text: str) -> dict[str, dict[str, str]]:
    if not (found := _QUEUE.findall(text)):
        raise Error("it lists no queue")
    return {name: dict(re.findall(r"(\w+) = (.*\S)", body)) for name, body in found}


def _add_memory(cluster: ClusterInfo, hosts: Mapping[str, Sequence[Row]], name: str, site: SiteInfo) -> None:
    for index, node in enumerate(cluster.nodes):
        per_core = {text_of(row, "core") or place: text_of(row, name) for place, row in enumerate(hosts[node.host])}
        memory = sum(int(text) for text in per_core.values() if is_number(text))
        cluster.nodes[index] = node._replace(capacity=node.capacity._replace(memory=memory))
    if name != "not_applicable" and not any(node.capacity.memory for node in cluster.nodes):
        site.warn("resource", "OAR gives no memory unless `memory_per_core_property` names the property that has it")
