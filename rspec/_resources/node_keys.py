"""Hosts in the `node` keys of R_lite's entries, where they were in June 2020."""

from __future__ import annotations

from typing import Any, Optional

from .._findings.findings import Findings, Path
from .._findings.messages import near_miss, quote, shorten
from .._ids import ranges, spans
from .._ids import runs as hostruns
from .._ids.ranges import Ranges
from .._json.values import Json
from . import placement, terms
from .placement import Placement

# For each entry with a node key, its hosts, or None if they could not be read.
NamedBy = dict[int, Optional[Placement]]

_PATH: Path = ("execution",)
_R_LITE: Path = ("execution", "R_lite")


def read_node_key(text: Any, ranks: Ranges, path: Path, findings: Findings) -> Placement | None:
    runs = terms.read_hostlist(text, path, findings)
    if runs is None or not ranks:
        return None
    hosts, wanted = hostruns.size(runs), ranges.size(ranks)
    if hosts == 1 and wanted > 1:
        runs = [(next(hostruns.names(runs)), 0, wanted, 0, "")]
    elif hosts != wanted:
        findings.add("host-count", path, f"node has {terms.hosts_for_ranks(hosts, ranks)}")
        return None
    return placement.place(ranks, runs)


def check_against_nodelist(named_by: NamedBy, hosts: Placement, findings: Findings) -> None:
    for index, named in named_by.items():
        if named:
            for rank, own, listed in placement.conflicts(named, spans.clip(hosts, spans.covered(named))):
                message = f"rank {rank} is on {shorten(own)} here, but on {shorten(listed)} in nodelist"
                findings.add("host-contradiction", (*_R_LITE, index, "node"), message)
                break


def hosts_without_nodelist(execution: Json, named_by: NamedBy, findings: Findings) -> Placement | None:
    entries = execution.get("R_lite")
    if not named_by:
        slip = next((key for key in execution if near_miss(key, ["nodelist"])), None)
        hint = f"is {quote(slip)} a typo for it?" if slip else 'it names each rank\'s host, as in ["oak[1-4]"]'
        findings.add("key-missing", _PATH, f'"nodelist" is missing; {hint}')
        return None
    message = 'hosts are in "node" keys, as in 2020; Flux needs "nodelist", which `rspec fmt` writes'
    findings.add("legacy-node-key", _PATH, message)
    for index, entry in enumerate(entries or ()):
        if type(entry) is dict and index not in named_by:
            findings.add(
                "key-missing", (*_R_LITE, index), '"node" is missing, and there is no "nodelist" to name the host'
            )
    if len(named_by) < len(entries or ()) or not all(named_by.values()):
        return None
    return spans.joined(sorted(span for named in named_by.values() for span in named or ()))
