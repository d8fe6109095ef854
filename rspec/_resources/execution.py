"""Reading R's `execution` into Resources, and checking it on the way."""

from __future__ import annotations

import json
from operator import itemgetter
from typing import Any

from .._findings.errors import RuleBroken
from .._findings.findings import Findings, Path
from .._findings.messages import near_miss, quote
from .._ids import ranges, spans
from .._ids import runs as hostruns
from .._ids.ranges import Ranges
from .._ids.runs import Run
from .._ids.spans import Spans
from .._json.schema import RightPlace, check_unknown_keys, malformed
from .._json.values import Json
from . import placement, terms
from .children import Children, parse_child
from .node_keys import check_against_nodelist, hosts_without_nodelist, read_node_key
from .placement import Placement
from .resources import Resources

_PATH: Path = ("execution",)
_R_LITE: Path = ("execution", "R_lite")
_NODELIST: Path = ("execution", "nodelist")

_KEYS = frozenset({"R_lite", "nodelist", "properties", "starttime", "expiration", "nslots"})
_ENTRY_KEYS = frozenset({"rank", "children", "node"})
_ABSENT = object()
_KINDS = frozenset({"core", "gpu"})
AT_TOP = RightPlace('at the top, beside "execution"', ())
IN_EXECUTION = RightPlace('directly in "execution"', _PATH)
QUEUE_PLACE = RightPlace("at attributes.system.queue", ("attributes", "system"))
_HOMES = {
    **dict.fromkeys(["version", "scheduling", "attributes"], AT_TOP),
    **dict.fromkeys(["rank", "children"], RightPlace('in an entry of "R_lite"')),
    "queue": QUEUE_PLACE,
}
_ENTRY_HOMES = {
    # What one entry has may be meant for its ranks alone.
    **dict.fromkeys(_KEYS, IN_EXECUTION._replace(table=None)),
    **dict.fromkeys(_KINDS, RightPlace('in the entry\'s "children"', ("children",), is_below=True)),
}


def read_execution(execution: Any, findings: Findings, known: tuple[Json, Resources] | None = None) -> Resources | None:
    """The resources, or None if faults leave them unknown.

    An edit gives the `known` execution that it started from, with its resources. What the two share is not read again.
    """
    if type(execution) is not dict:
        malformed("R/execution", execution, _PATH, findings)
        return None
    entries, nodelist = execution.get("R_lite"), execution.get("nodelist", [])
    if type(entries) is not list or type(nodelist) is not list:
        malformed("R/execution", execution, _PATH, findings)
    if not _KEYS.issuperset(execution):
        check_unknown_keys(execution, _KEYS, _PATH, findings, required=("R_lite", "nodelist"), right_places=_HOMES)
    terms.check_times_and_slots(execution, findings)
    if known and entries is known[0]["R_lite"] and execution.get("nodelist") is known[0].get("nodelist"):
        old, resources = known
        if execution.get("properties", _ABSENT) is old.get("properties", _ABSENT):
            return resources
        return resources.with_properties(
            terms.read_properties(execution.get("properties", {}), resources.ranks, findings)
        )

    lite = _Entries(entries, findings)
    runs = _read_nodelist(nodelist, findings) if type(nodelist) is list else None
    properties = {}
    if "properties" in execution:
        properties = terms.read_properties(execution["properties"], lite.ranks, findings)
    hosts = None
    if "nodelist" not in execution:
        hosts = hosts_without_nodelist(execution, lite.named, findings)
    elif runs is not None and lite.ranks is not None:
        hosts = _hosts_from_nodelist(runs, lite.ranks, lite, findings)
    if hosts is None or lite.ranks is None or lite.repeats:
        return None
    return Resources(lite.ranks, lite.children, hosts, properties, lite.extras or ())


class _Entries:
    """R_lite, read. `ranks` is None if some entry's ranks could not be."""

    __slots__ = ("children", "extras", "named", "ranks", "repeats")

    def __init__(self, entries: Any, findings: Findings) -> None:
        self.children: Spans[Children] = ()
        self.extras: list[tuple[int, int, str]] = []
        # For each entry with a node key, its hosts, or None if they could not be read.
        self.named: dict[int, Placement | None] = {}
        self.ranks: Ranges | None = None
        self.repeats = 0
        if type(entries) is list:
            self._read(entries, findings)

    def _read(self, entries: list[Any], findings: Findings) -> None:
        if not entries:
            findings.add("resources-empty", _R_LITE, "R_lite is empty, so this R has no resources")
        held = []
        ranks_of = []
        for index, entry in enumerate(entries):
            ranks, children = self._read_entry(entry, index, findings)
            ranks_of.append(ranks)
            for start, stop in ranks:
                held.append((start, stop, children))
        covered = ranks_of[0] if ranks_of else ()
        if len(entries) > 1:
            held.sort(key=itemgetter(0))
            if any(left[1] > right[0] for left, right in zip(held, held[1:])):
                self.repeats = _report_repeats(ranks_of, findings)
                covered = ranges.merge(span[:2] for span in held)
            else:
                covered = spans.covered(held)
                held = spans.joined(held)
            self.extras.sort()
        self.children = held
        self.ranks = covered if all(ranks_of) else None

    def _read_entry(self, entry: Any, index: int, findings: Findings) -> tuple[Ranges, Children]:
        if type(entry) is not dict or "rank" not in entry or "children" not in entry:
            malformed("R/entry", entry, (*_R_LITE, index), findings)
            if type(entry) is not dict:
                return (), ()
        ranks: Ranges | None = None
        if "rank" in entry:
            ranks = terms.read_idset(entry["rank"], (*_R_LITE, index, "rank"), findings)
            if ranks == ():
                findings.add(
                    "rank-empty", (*_R_LITE, index, "rank"), 'the entry has no rank; give it some, such as "0-3"'
                )
        children = _read_children(entry["children"], index, findings) if "children" in entry else ()
        if len(entry) > 2 or "node" in entry:
            self._read_other_keys(entry, ranks or (), index, findings)
        return ranks or (), children

    def _read_other_keys(self, entry: Json, ranks: Ranges, index: int, findings: Findings) -> None:
        path = (*_R_LITE, index)
        check_unknown_keys(entry, _ENTRY_KEYS, path, findings, required=("rank", "children"), right_places=_ENTRY_HOMES)
        if unknown := {key: value for key, value in entry.items() if key not in _ENTRY_KEYS}:
            text = json.dumps(unknown)
            self.extras += [(start, stop, text) for start, stop in ranks]
        if "node" in entry:
            self.named[index] = read_node_key(entry["node"], ranks, (*path, "node"), findings)


def _read_children(children: Any, index: int, findings: Findings) -> Children:
    if type(children) is not dict:
        malformed("R/children", children, (*_R_LITE, index, "children"), findings)
        return ()
    held = []
    for kind, text in children.items():
        try:
            child = parse_child(kind, text) if type(text) is str else None
        except RuleBroken:
            child = None
        if child and child[1]:
            held.append(child)
        else:
            _report_child(kind, text, (*_R_LITE, index, "children", kind), findings)
    if "core" not in children or not _KINDS.issuperset(children):
        path = (*_R_LITE, index, "children")
        check_unknown_keys(children, _KINDS, path, findings)
        if "core" not in children and not any(near_miss(kind, ["core"]) for kind in children):
            findings.add("core-missing", path, 'there is no "core", so no job can run on these ranks')
    held.sort()
    return tuple(held)


def _report_child(kind: str, text: Any, path: Path, findings: Findings) -> None:
    if terms.read_idset(text, path, findings) is None:
        return
    if kind == "core":
        findings.add("core-missing", path, '"core" is empty, so no job can run on these ranks')
    else:
        findings.add("child-empty", path, f"{quote(kind)} is empty; leave it out")


def _read_nodelist(nodelist: list[Any], findings: Findings) -> list[Run] | None:
    runs: list[Run] = []
    whole = True
    for index, text in enumerate(nodelist):
        found = terms.read_hostlist(text, (*_NODELIST, index), findings)
        runs += found or ()
        whole = whole and found is not None
    return runs if whole else None


def _hosts_from_nodelist(runs: list[Run], ranks: Ranges, lite: _Entries, findings: Findings) -> Placement | None:
    surplus = hostruns.size(runs) - ranges.size(ranks)
    if surplus:
        # A host for each mention of a repeated rank follows from that fault.
        if surplus != lite.repeats:
            findings.add("host-count", _NODELIST, f"nodelist has {terms.hosts_for_ranks(hostruns.size(runs), ranks)}")
        return None
    hosts = placement.place(ranks, runs)
    if lite.named and not lite.repeats:
        check_against_nodelist(lite.named, hosts, findings)
    return hosts


def _report_repeats(ranks_of: list[Ranges], findings: Findings) -> int:
    """Report each pair of entries that share ranks, and return how many mentions are too many."""
    claims = sorted((start, index, stop) for index, ranks in enumerate(ranks_of) for start, stop in ranks)
    shared: dict[tuple[int, int], list[tuple[int, int]]] = {}
    reach = owner = repeats = 0
    for start, index, stop in claims:
        if start < reach:
            shared.setdefault((max(index, owner), min(index, owner)), []).append((start, min(stop, reach)))
            repeats += min(stop, reach) - start
        if stop > reach:
            reach, owner = stop, index
    for (later, earlier), pairs in sorted(shared.items()):
        message = f"entry {earlier} also has {terms.ranks_text(ranges.merge(pairs))}; list each rank in one entry"
        findings.add("rank-duplicate", ("execution", "R_lite", later, "rank"), message)
    return repeats
