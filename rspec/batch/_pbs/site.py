"""Reading the queues, the server's settings and the placement sets from `qstat` and `pbsnodes`."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Mapping

from ..._findings.messages import listed, quote, shorten
from .._fields import duration, hosts_text, number
from .._interface import ClusterInfo, Options
from .._settings import QueueInfo, SiteInfo
from .._sources import Sources
from .records import AVAILABLE, PbsRecord, hosts_of, in_text, is_execution, nodes_of, required_features, vnodes

# Flux's key for each resource that sizes a job. The last two are Torque's.
_SIZES = {"nodect": "nnodes", "ncpus": "ncores", "ngpus": "ngpus", "procct": "ncores", "nodes": "nnodes"}
_INHERITED = re.compile(r"resources_(max|min|default)\.")
_OF_THE_SERVER = re.compile(
    r"acl_|max_(run|queued|user|group)|queued_jobs_threshold|resources_available\.|job_sort_formula|default_qsub_arg"
)
# These keys of a queue report on it, or decide its nodes.
_NOT_LOST = re.compile(r"(queue_type|total_jobs|state_count|hasnodes|partition|mtime|resources_assigned\..*)$")
_DEFAULT_SIZE = re.compile(r"(resources_default|default_chunk)\.(ncpus|nodect|nodes)$")
_RESERVATION = re.compile("[RSM][0-9]+")


def read_site(sources: Sources, options: Options) -> tuple[ClusterInfo, SiteInfo]:
    listing, site = vnodes(sources, optional=False), SiteInfo()
    queues = site.ask("queues", "its queues", lambda: sources.command(["qstat", "-Qf"], in_text)) or {}
    part = "the default queue, the server's limits and the placement sets"
    servers = site.ask("queues", part, lambda: sources.command(["qstat", "-Bf"], in_text)) or {}
    server = next(iter(servers.values()), {})
    if reservations := [name for name in queues if _RESERVATION.fullmatch(name)]:
        site.lose("resource", f"the reservations {listed(reservations)}")
        queues = {name: record for name, record in queues.items() if name not in reservations}
    inherited = {key: value for key, value in server.items() if _INHERITED.match(key)}
    for name, record in queues.items():
        if is_execution(record):
            site.queues[name] = _queue({**inherited, **record}, required_features(record))
        else:
            site.lose("queues", f"the routing queue {quote(name)}, to {shorten(record.get('route_destinations', ''))}")
    _choose_default(server.get("default_queue", ""), queues, site)
    for key, value in server.items():
        if _OF_THE_SERVER.match(key) and value != "False":
            site.lose_setting("queues", key, value)
    _read_placement_sets(listing, server, site)
    hosts = hosts_of(listing)
    whole = {
        hosts[name]: None
        for name, vnode in listing.items()
        if re.match("(force|default)_excl", vnode.get("sharing", ""))
    }
    site.gives_whole_nodes = whole.keys() == set(hosts.values())
    if whole and not site.gives_whole_nodes:
        site.lose("resource", f"the exclusive sharing of {hosts_text(whole)}")
    # A vnode may name its queue. With those queues alone, the other vnodes would run no jobs.
    return ClusterInfo([node if queues else node._replace(queues=()) for node in nodes_of(listing, queues)]), site


def _queue(record: PbsRecord, selectors: Mapping[str, str]) -> QueueInfo:
    queue = QueueInfo(takes_jobs=record.pop("enabled", "") == "True", starts_jobs=record.pop("started", "") == "True")
    for key, value in record.items():
        table, _, resource = key.partition(".")
        if key == "resources_default.walltime":
            queue.default_seconds = queue.read(key, value, duration) or 0
        elif key == "resources_max.walltime":
            queue.most_seconds = queue.read(key, value, duration) or 0
        elif table in ("resources_max", "resources_min") and resource in _SIZES:
            if (count := queue.read(key, value, number)) is not None:
                sizes = queue.most if table == "resources_max" else queue.least
                sizes[_SIZES[resource]] = count
        elif key == "resources_default.place" and "excl" in value:
            queue.exclusive = key, value
        elif not (_NOT_LOST.match(key) or key in selectors or _has_no_effect(key, value)):
            queue.lost[key] = value
    return queue


def _has_no_effect(key: str, value: str) -> bool:
    return value == "False" or (value == "1" and _DEFAULT_SIZE.match(key) is not None)


def _choose_default(name: str, queues: Mapping[str, PbsRecord], site: SiteInfo) -> None:
    """Flux routes no job, so a routing queue gives way to its first destination."""
    destinations = queues.get(name, {}).get("route_destinations", "").split(",")
    candidates = (own.partition("@")[0] for own in (name, *destinations))
    site.default_queue = next((own for own in candidates if own in site.queues), "")
    if site.default_queue not in ("", name):
        site.warn("queues", f"the default queue is {quote(site.default_queue)}, the first that {quote(name)} routes to")


def _read_placement_sets(listing: Mapping[str, PbsRecord], server: PbsRecord, site: SiteInfo) -> None:
    """Each host goes in the smallest set that it is in, by the first resource of node_group_key."""
    first, *others = server.get("node_group_key", "switch").split(",")
    sets: dict[str, dict[str, None]] = {}
    for name, host in hosts_of(listing).items():
        if value := listing[name].get(AVAILABLE + first):
            sets.setdefault(host, {}).update(dict.fromkeys(value.split(",")))
    sizes = Counter(name for names in sets.values() for name in names)
    groups: dict[str, list[str]] = {}
    for host, names in sets.items():
        groups.setdefault(min(names, key=sizes.__getitem__), []).append(host)
    site.groups, site.group_type = dict(groups), first
    if others:
        site.lose("resource", f"the placement sets by {listed([shorten(key) for key in others])}, but as properties")
