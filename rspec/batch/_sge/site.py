"""Reading the queues, parallel environments and host groups from `qconf`."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import partial

from ..._findings.messages import listed, quote, shorten
from .._fields import duration, hosts_text, is_number, short_name
from .._interface import ClusterInfo, Options
from .._settings import QueueInfo, SiteInfo
from .._sources import Sources
from .cluster import cluster_of, list_hosts
from .reports import ExecutionHost, amount_of

_Record = dict[str, str]

_ATTRIBUTE = re.compile(r"^(\w+) +(.*\S)", re.MULTILINE)
_NAME = re.compile(r"^[@\w]\S*$", re.MULTILINE)
_ACCESS = ("user_lists", "xuser_lists", "projects", "xprojects")
_LOST = re.compile(
    r"[sh]_\w+|x?user_lists|x?projects|\w+_thresholds|(owner|subordinate|ckpt)_list|complex_values|calendar|priority"
    r"|prolog|epilog|\w+_method"
)
_UNSET = ("NONE", "INFINITY", "0")


def read_site(sources: Sources, options: Options) -> tuple[ClusterInfo, SiteInfo]:
    hosts, site = list_hosts(sources), SiteInfo(group_type="hostgroup")
    listing = partial(sources.command, ["qconf", "-sq", "*"], partial(_records, key="qname"))
    records = site.ask("queues", "the queues' limits", listing) or {}
    show_all = partial(_all_objects, sources, "-spl", "-sp", "pe_name")
    environments = site.ask("queues", "the limits of the parallel environments", show_all) or {}
    members: dict[str, list[ExecutionHost]] = {}
    for host in hosts:
        for name in host.queues:
            members.setdefault(name, []).append(host)
    for name in {**records, **members}:
        site.queues[name] = _queue(name, records.get(name, {}), members.get(name, ()), environments)
    _choose_default([name for name in members if site.queues[name].starts_jobs], records, site)
    if environments:
        site.lose("queues", "the allocation rules of the parallel environments; a job of Flux gives its own shape")
    listing = partial(sources.command, ["qconf", "-srqs"], partial(_records, key="name"), means_none=" set found")
    if quotas := site.ask("queues", "a list of the resource quotas", listing):
        site.lose("queues", f"the resource quota sets {listed([shorten(name) for name in quotas])}")
    groups = site.ask("resource", "the host groups", partial(_all_objects, sources, "-shgrpl", "-shgrp", "group_name"))
    _read_groups({name: record.get("hostlist", "").split() for name, record in (groups or {}).items()}, hosts, site)
    consumed = {name for host in hosts for name in host.left} - {options["gpu_resource"], "slots"}
    if consumed:
        site.lose("resource", f"the consumable resources {listed([shorten(name) for name in sorted(consumed)], 20)}")
    return cluster_of(hosts, sources, options, with_jobs=False), site


def _records(text: str, key: str) -> dict[str, _Record]:
    """A long value goes on after a backslash."""
    text = re.sub(r"(?m)^ +", "", re.sub(r" *\\\n *", " ", text))
    records = (dict(_ATTRIBUTE.findall(part)) for part in re.split(f"(?m)^(?={key} )", text)[1:])
    return {record[key]: record for record in records if key in record}


def _all_objects(sources: Sources, list_flag: str, show_flag: str, key: str) -> dict[str, _Record]:
    """All objects of one kind, in two commands. qconf fails where there are none, and says "no ... defined"."""
    names = sources.command(["qconf", list_flag], _NAME.findall, means_none=" defined")
    words = [word for name in names or () for word in (show_flag, name)]
    return (sources.command(["qconf", *words], partial(_records, key=key)) or {}) if words else {}


def _values(text: str) -> list[str]:
    """The value for the whole queue, and those for some hosts, as in 48:00:00,[elm4=24:00:00]."""
    return [text.partition("[")[0].strip(" ,"), *re.findall(r"\[[^=\]]*=([^\]]*)\]", text)]


def _longest(text: str, what: str) -> int:
    values = _values(text)
    if "INFINITY" in map(str.upper, values):
        return 0
    # A field may be empty, as in ":30:00".
    return max(duration(re.sub("(?<![0-9]):", "0:", value), what) for value in values)


def _queue(
    name: str, record: _Record, hosts: Sequence[ExecutionHost], environments: Mapping[str, _Record]
) -> QueueInfo:
    queue = QueueInfo()
    queue.lost = {key: value for key, value in record.items() if _LOST.fullmatch(key) and value.upper() not in _UNSET}
    limit = queue.lost.pop("h_rt", "0")
    queue.most_seconds = queue.read("h_rt", limit, _longest) or 0
    if len(set(_values(limit))) > 1:
        queue.lost["h_rt"] = limit
        queue.comments.append("A queue of Flux has one time limit, so it gets the longest that any of its hosts has")
    if few := [host.name for host in hosts if amount_of(host.queues[name].get("slots", "")) < host.cores]:
        queue.lost["slots"] = f"fewer than the cores on {hosts_text(few)}"
    disabled = [host.name for host in hosts if re.search("[dD]", host.queues[name].get("state_string", ""))]
    queue.starts_jobs = len(disabled) < len(hosts)
    if disabled and queue.starts_jobs:
        queue.lost["state"] = f"disabled on {hosts_text(disabled)}"
    names = {word for value in _values(record.get("pe_list", "?")) for word in re.split("[ ,]+", value)} - {"NONE"}
    if not names:
        queue.most = {"nnodes": 1, "ncores": 1}
        queue.comments.append("It has no parallel environment, so a job has one slot")
    elif names <= environments.keys():
        _limit_by_environments(queue, [environments[own] for own in names], sum(host.cores for host in hosts))
    return queue


def _limit_by_environments(queue: QueueInfo, environments: Sequence[_Record], ncores: int) -> None:
    if all(record.get("allocation_rule") == "$pe_slots" for record in environments):
        queue.most["nnodes"] = 1
        queue.comments.append("Its parallel environments keep a job on one host")
    slots = [record.get("slots", "") for record in environments]
    if all(map(is_number, slots)) and (most := max(1, *map(int, slots))) < ncores:
        queue.most["ncores"] = most
        queue.comments.append(f"Its largest parallel environment has {most:,} slots")


def _choose_default(names: Sequence[str], records: Mapping[str, _Record], site: SiteInfo) -> None:
    def preference(name: str) -> tuple[bool, float, bool]:
        record = records.get(name, {})
        is_restricted = any(record.get(key, "NONE") != "NONE" for key in _ACCESS)
        return is_restricted, amount_of(_values(record.get("seq_no", ""))[0]), name != "all.q"

    if names:
        site.default_queue = min(names, key=preference)
    if len(names) > 1:
        site.warn(
            "queues",
            "Grid Engine puts a job in any queue that suits it, but Flux needs a default; "
            f"that is {quote(site.default_queue)}, by seq_no and access lists",
        )


def _read_groups(groups: Mapping[str, Sequence[str]], hosts: Sequence[ExecutionHost], site: SiteInfo) -> None:
    """Every host group becomes a feature. Those that contain no other may also become vertices of the graph."""
    names = {**{short_name(host.name): host.name for host in hosts}, **{host.name: host.name for host in hosts}}
    innermost: dict[str, list[str]] = {}
    for group, members in groups.items():
        found, seen = [*members], {group}
        for member in found:
            if member in groups and member not in seen:
                seen.add(member)
                found += groups[member]
        own = list(dict.fromkeys(filter(None, (names.get(host) or names.get(short_name(host)) for host in found))))
        site.features[group.removeprefix("@")] = own
        if seen == {group} and 0 < len(own) < len(hosts):
            innermost[group.removeprefix("@")] = own
    _choose_groups(innermost, site)


def _choose_groups(innermost: Mapping[str, list[str]], site: SiteInfo) -> None:
    """The graph is a tree, so it gets only groups that share no host."""
    groups_of: dict[str, list[str]] = {}
    for group, own in innermost.items():
        for host in own:
            groups_of.setdefault(host, []).append(group)
    # A group that cuts across many others, as one of GPU hosts does across racks, is the one to leave out.
    pairs = {(one, other) for alike in set(map(tuple, groups_of.values())) for one in alike for other in alike}
    overlaps, taken = Counter(one for one, _ in pairs), set[str]()
    for group in sorted(innermost, key=overlaps.__getitem__):
        if taken.isdisjoint(innermost[group]):
            taken.update(innermost[group])
            site.groups[group] = innermost[group]
    if left_out := [shorten(group) for group in innermost if group not in site.groups]:
        site.warn(
            "resource", f"the graph lacks the host groups {listed(left_out)}, which overlap others; they are properties"
        )
