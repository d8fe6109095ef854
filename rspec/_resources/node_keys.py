"""Reading R in its form of June 2020, in which each entry of R_lite names its hosts in a `node` key."""

from __future__ import annotations

from typing import Any, Optional

from .._findings.edits import misspelling_of
from .._findings.findings import Findings, Path
from .._findings.messages import near_miss, quote, shorten
from .._ids import ranges, spans
from .._ids import runs as hostruns
from .._ids.ranges import Ranges
from .._json.values import Json
from . import placement, terms
from .placement import Placement

# The hosts of each entry of R_lite that has a node key, by the entry's index. None if they could not be read.
NamedBy = dict[int, Optional[Placement]]

_PATH: Path = ("execution",)
_R_LITE: Path = ("execution", "R_lite")


def read_node_key(text: Any, ranks: Ranges, path: Path, findings: Findings) -> Placement | None:
    runs = terms.read_hostlist(text, path, findings)
    if runs is None or not ranks:
        return None
    host_count, rank_count = hostruns.size(runs), ranges.size(ranks)
    if host_count == 1 and rank_count > 1:
        # All the ranks are on one host. A run of width 0 repeats a name.
        runs = [(next(hostruns.names(runs)), 0, rank_count, 0, "")]
    elif host_count != rank_count:
        findings.add("host-count", path, f"node has {terms.hosts_for_ranks(host_count, ranks)}")
        return None
    return placement.place(ranks, runs)


def check_against_nodelist(hosts_by_entry: NamedBy, hosts: Placement, findings: Findings) -> None:
    for index, named in hosts_by_entry.items():
        if named:
            for rank, own, listed in placement.conflicts(named, spans.clip(hosts, spans.covered(named))):
                message = f"rank {rank} is on {shorten(own)} here, but on {shorten(listed)} in nodelist"
                findings.add("host-contradiction", (*_R_LITE, index, "node"), message)
                break


def hosts_without_nodelist(execution: Json, hosts_by_entry: NamedBy, findings: Findings) -> Placement | None:
    entries = execution.get("R_lite")
    if not hosts_by_entry:
        typo = next((key for key in execution if near_miss(key, ["nodelist"])), None)
        hint = f"is {quote(typo)} a typo for it?" if typo else 'it names each rank\'s host, as in ["oak[1-4]"]'
        findings.add(
            "key-missing", _PATH, f'"nodelist" is missing; {hint}', fix=misspelling_of("nodelist", execution, _PATH)
        )
        return None
    message = 'hosts are in "node" keys, as in 2020; Flux needs "nodelist", which `rspec fmt` writes'
    findings.add("legacy-node-key", _PATH, message)
    for index, entry in enumerate(entries or ()):
        if type(entry) is dict and index not in hosts_by_entry:
            findings.add(
                "key-missing", (*_R_LITE, index), '"node" is missing, and there is no "nodelist" to name the host'
            )
    if len(hosts_by_entry) < len(entries or ()) or not all(hosts_by_entry.values()):
        return None
    return spans.joined(sorted(span for named in hosts_by_entry.values() for span in named or ()))
