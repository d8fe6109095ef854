"""The cores that a job's CPU_IDs stand for, checked against its NumCPUs."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import NamedTuple

from ..._ids import ranges
from ..._ids.ranges import Ranges
from .._fields import divide_up, hosts_text, ids
from .._interface import Share, count_of, ids_of

# Up to 24.11, scontrol prints no more of CPU_IDs than this.
CUT_LENGTH = 127


class Component(NamedTuple):
    """A job, or one component of a heterogeneous job."""

    # Their `cores` are Slurm's thread numbers.
    shares: list[Share]
    # 0 if unknown.
    ncpus: int
    # The hosts whose CPU_IDs are as long as one that was cut.
    cut: set[str]


class NodeCpus(NamedTuple):
    """How a node counts. NumCPUs is in the site's CPUs, which may be threads or cores, but CPU_IDs are threads."""

    usable: Ranges
    # 0 if unknown.
    threads_per_core: int
    cpus_per_core: int


_UNKNOWN = NodeCpus((), 0, 1)


def threads_in(cpu_ids: str) -> Ranges:
    """A list that was cut may end in half a number or half a range, which is dropped."""
    if len(cpu_ids) == CUT_LENGTH and (end := re.search(r"([0-9]+)[,-]([0-9]*)$", cpu_ids)):
        is_whole = end[2] and int(end[2]) > int(end[1])
        cpu_ids = cpu_ids if is_whole else cpu_ids[: end.end(1)]
    return ids(cpu_ids, "CPU_IDs")


def cores_of(threads: Ranges, per_core: int) -> Ranges:
    """Slurm numbers threads core by core, in hwloc's order, whatever Linux calls them."""
    return ranges.merge((start // per_core, (stop - 1) // per_core + 1) for start, stop in threads)


def in_cores(component: Component, nodes: Mapping[str, NodeCpus], notes: list[str]) -> list[Share]:
    """The shares with logical cores, or with a count where the node's threads or some of the ids are unknown."""
    shares, listed = {}, 0
    for share in component.shares:
        node = nodes.get(share.host, _UNKNOWN)
        if node.threads_per_core:
            shares[share.host] = share._replace(cores=cores_of(ids_of(share.cores), node.threads_per_core))
        else:
            shares[share.host] = share._replace(cores=count_of(share.cores))
            notes.append("the threads per core are unknown, so each of Slurm's CPUs is counted as a core")
        listed += count_of(shares[share.host].cores) * (node.cpus_per_core if node.threads_per_core else 1)
    missing = component.ncpus - listed
    if missing > 0 or (missing and component.cut):
        short = [share for host, share in shares.items() if host in component.cut or not component.cut]
        why = f"Slurm cuts CPU_IDs at {CUT_LENGTH} characters" if component.cut else "CPU_IDs is short of NumCPUs"
        evenly = ", spread evenly" if len(short) > 1 else ""
        hosts = hosts_text(share.host for share in short)
        notes.append(f"{why} on {hosts}; R gives the job the rest of its {component.ncpus:,} CPUs there{evenly}")
        shares.update(_with_more_cores(short, max(missing, 0), nodes))
    return list(shares.values())


def _with_more_cores(shares: list[Share], ncpus: int, nodes: Mapping[str, NodeCpus]) -> dict[str, Share]:
    """Deal out CPUs. The hosts that have least room come first, so that the others take what those cannot."""

    def room(share: Share) -> int:
        usable = nodes.get(share.host, _UNKNOWN).usable
        return max(0, ranges.size(usable) - count_of(share.cores)) if usable else ncpus

    filled = {}
    for index, share in enumerate(sorted(shares, key=room)):
        node = nodes.get(share.host, _UNKNOWN)
        per_core = node.cpus_per_core if node.threads_per_core else 1
        more = min(room(share), divide_up(ncpus, (len(shares) - index) * per_core))
        ncpus = max(0, ncpus - more * per_core)
        known = () if isinstance(share.cores, int) else share.cores
        filled[share.host] = share._replace(cores=count_of(share.cores) + more, known_cores=known)
    return filled
