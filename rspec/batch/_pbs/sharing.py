"""Jobs that have whole vnodes or hosts, though `exec_vnode` shows only what they asked for."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from functools import cached_property

from .._fields import hosts_text, short_name
from .._interface import JobInfo, Share, count_of, sum_of
from .._sources import Sources
from .records import PbsRecord, capacity_of, hosts_of, vnodes, vnodes_named


class Vnodes:
    """The records of the vnodes. All of them are listed only if a job needs that, which most do not."""

    def __init__(self, sources: Sources, listed: Mapping[str, PbsRecord] | None = None) -> None:
        self._sources = sources
        self._listed = listed

    @property
    def records(self) -> Mapping[str, PbsRecord]:
        if self._listed is None:
            self._listed = vnodes(self._sources, optional=True)
        return self._listed

    def named(self, names: Sequence[str]) -> Mapping[str, PbsRecord]:
        """At least these vnodes."""
        return vnodes_named(names, self._sources) if self._listed is None else self._listed

    @cached_property
    def hosts(self) -> dict[str, str]:
        """The host of each vnode."""
        return hosts_of(self.records)

    @cached_property
    def on_host(self) -> dict[str, list[str]]:
        """The vnodes of each host, by its short name."""
        found: dict[str, list[str]] = {}
        for vnode, host in self.hosts.items():
            found.setdefault(short_name(host), []).append(vnode)
        return found


def take_whole_nodes(info: JobInfo, record: PbsRecord, known: Vnodes) -> bool:
    """Give the job all that it keeps from others, and say whether it has any vnode to itself."""
    own = list(dict.fromkeys(re.findall(r"(?:^|[(+])([^():+]+):", record.get("exec_vnode", ""))))
    place = _place(record)
    records = (known.records if place.startswith("excl") else known.named(own)) if own else {}
    sharing = {vnode: _sharing(place, records.get(vnode, {}).get("sharing", "")) for vnode in own}
    kinds = set(sharing.values()) if own else {place}
    if kinds.isdisjoint(("excl", "exclhost")):
        return False
    info.attributes["exclusive"] = "host" if "exclhost" in kinds else "node"
    by_host: dict[str, list[Share]] = {}
    for share in info.shares:
        by_host.setdefault(share.host, []).append(share)
    info.shares, unknown = [], []
    for host, shares in by_host.items():
        if not (there := known.on_host.get(short_name(host), [])):
            unknown.append(host)
        has_host = not own or any(sharing.get(vnode) == "exclhost" for vnode in there)
        whole = capacity_of(host, (known.records[vnode] for vnode in there if has_host or sharing.get(vnode) == "excl"))
        cores, gpus = sum_of([share.cores for share in shares]), sum_of([share.gpus for share in shares])
        if count_of(whole.cores) > count_of(cores) or count_of(whole.gpus) > count_of(gpus):
            cores, gpus = max(whole.cores, cores, key=count_of), max(gpus, whole.gpus, key=count_of)
            shares = [Share(host, cores, gpus, sum(share.memory for share in shares))]
        info.shares += shares
    if unknown:
        info.notes.append(
            f"the job has exclusive use of {hosts_text(unknown)}, but R has only what it asked for, "
            "since pbsnodes did not give the whole size"
        )
    return True


def _place(record: PbsRecord) -> str:
    """How the job asked to share, if it did. Torque has two keys of its own for this."""
    if record.get("node_exclusive") == "True" or record.get("Resource_List.naccesspolicy", "").lower() == "singlejob":
        return "exclhost"
    words = record.get("Resource_List.place", "").split(":")
    return next((word for word in words if word in ("excl", "exclhost", "shared")), "")


def _sharing(place: str, setting: str) -> str:
    """What comes of the job's `place` and the vnode's `sharing`: force_excl overrides, default_excl does not."""
    strength, _, value = setting.partition("_")
    if strength == "ignore":
        return "shared"
    return value if strength == "force" else place or value
