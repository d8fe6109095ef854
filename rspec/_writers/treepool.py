"""TreePool's data (RFC 49): for each set of ranks, the sockets and NUMA domains of one node."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator
from functools import cached_property, lru_cache
from typing import Any, TypeVar

from .._findings.findings import Findings, Path
from .._findings.messages import counted
from .._graph.agreement import RUN_SYNC
from .._graph.mismatches import Mismatch
from .._ids import ranges, spans
from .._ids.abridging import abridged
from .._ids.ranges import Ranges
from .._ids.spans import Spans
from .._json.schema import check_unknown_keys, malformed
from .._json.values import Json
from .._resources import children as child
from .._resources import placement
from .._resources.children import Children
from .._resources.placement import move_ranks, move_spans
from .._resources.resources import Moves, Resources
from .._resources.terms import ranks_text, read_idset
from .._resources.topology import Topology
from .base import Writer, names_for
from .topo import (
    CHILD_KEYS,
    cores_and_gpus,
    find_mismatches,
    grantable,
    joined_entries,
    levels,
    listed_children,
    read_topo,
    smallest_domains,
)

T = TypeVar("T")

_DOMAIN_KEYS = frozenset({"cores", "gpus", "memory", "storage", "socket", "numa"})
_SCHEDULING_KEYS = frozenset({"writer", "children", "attributes"})


class TreePool(Writer):
    scheme = "TreePool"
    schema = "treepool.schema.json"
    can_hold_topologies = True
    has_own_scheduler = True

    def rank_fault(self, usable: Ranges) -> str | None:
        if not usable or not (absent := ranges.difference(((0, usable[-1][1]),), usable)):
            return None
        return f"TreePool needs its ranks to run from 0 without a gap, but it would not get {ranks_text(absent)}"

    def check(self, path: Path, findings: Findings) -> None:
        entries = self.data.get("children", [])
        if type(entries) is not list:
            malformed("treepool/scheduling", self.data, path, findings)
            return
        check_unknown_keys(self.data, _SCHEDULING_KEYS, path, findings)
        path = (*path, "children")
        ranks = [_check_entry(entry, (*path, index), findings) for index, entry in enumerate(entries)]
        reach = 0
        for start, stop, index in sorted((*pair, index) for index, held in enumerate(ranks) for pair in held):
            if start < reach:
                message = f"another entry also describes {ranks_text(((start, min(stop, reach)),))}"
                findings.add("topology-rank-duplicate", (*path, index, "ranks"), message)
            reach = max(reach, stop)

    def check_agreement(self, resources: Resources, path: Path, findings: Findings) -> None:
        if not self.data.get("children"):
            return
        path = (*path, "children")
        if absent := ranges.difference(resources.ranks, spans.covered(self._indexes)):
            findings.add("topology-lacks-resource", path, f"no entry describes {ranks_text(absent)}")
        for (index, children), ranks in _ranks_by_entry(self._indexes, resources).items():
            described = listed_children(self.data["children"][index]["topo"])
            if lacking := child.subtract(cores_and_gpus(children), described):
                message = f"the topology lacks {abridged(child.short_text(lacking))} of {ranks_text(tuple(ranks))}"
                findings.add("topology-lacks-resource", (*path, index, "topo"), message)

    def check_inventory(self, resources: Resources | None, excluded: Ranges, path: Path, findings: Findings) -> None:
        """TreePool gets the ranks that are not excluded, and pairs them in order with those that have cores here."""
        entries = self.data.get("children", ())
        path = (*path, "children") if "children" in self.data else path
        with_cores = {index for index, entry in enumerate(entries) if smallest_domains(entry["topo"])}
        indexes = [(start, stop, index) for start, stop, index in self._indexes if index in with_cores]
        if not indexes:
            lack = "no entry has both ranks and cores" if entries else 'there are no "children"'
            findings.add("topology-missing", path, f"{lack}, so TreePool does not start")
        if not indexes or not resources:
            return
        usable, described = resources.without_ranks(excluded).ranks, spans.covered(indexes)
        if gap := self.rank_fault(usable):
            findings.add("topology-rank-gap", path, gap)
        elif (size := ranges.size(described)) != ranges.size(usable):
            message = f"the topologies describe {counted(size, 'rank')}, but the site has {ranges.size(usable):,}"
            if excluded:
                message += " that are not excluded"
            findings.add("topology-rank-count", path, message + RUN_SYNC)
        else:
            for (index, children), ranks in _ranks_by_entry(_from_rank_zero(indexes), resources).items():
                topo = entries[index]["topo"]
                for mismatch in find_mismatches(grantable(topo), children, tuple(ranks)):
                    _report(mismatch, topo, resources, (*path, index, "topo"), findings)

    @cached_property
    def _indexes(self) -> Spans[int]:
        """Which entry describes each rank."""
        entries = enumerate(self.data.get("children", ()))
        return sorted((*pair, index) for index, entry in entries for pair in ranges.parse(entry["ranks"]))

    def _current_indexes(self, resources: Resources) -> Spans[int]:
        """As `_indexes`, but a sub-instance that still has its parent's ranks is read by position."""
        described = spans.covered(self._indexes)
        if described == resources.ranks or resources.ranks != ((0, ranges.size(described)),):
            return self._indexes
        return _from_rank_zero(self._indexes)

    def node_topologies(self, resources: Resources | None) -> Spans[Topology]:
        return self._by_rank(self._topologies, resources)

    def topo_texts(self, resources: Resources | None) -> Spans[str]:
        return self._by_rank(self._texts, resources)

    def _by_rank(self, of_entries: list[T], resources: Resources | None) -> Spans[T]:
        indexes = self._indexes if resources is None else self._current_indexes(resources)
        return spans.joined((start, stop, of_entries[index]) for start, stop, index in indexes)

    @cached_property
    def _topologies(self) -> list[Topology]:
        return list(map(_read_text, self._texts))

    @cached_property
    def _texts(self) -> list[str]:
        return [json.dumps(entry["topo"]) for entry in self.data.get("children", ())]

    def splits(self, resources: Resources, kind: str) -> Spans[tuple[Children, ...]]:
        found = []
        for (index, children), pairs in _ranks_by_entry(self._current_indexes(resources), resources).items():
            domains = self._topologies[index].domains(names_for(kind))
            if parts := tuple(filter(None, (child.intersect(children, domain.children) for domain in domains))):
                found += [(start, stop, parts) for start, stop in pairs]
        return spans.joined(sorted(found))

    def _entries(self, before: Resources, ranks: Ranges) -> Iterator[tuple[Ranges, Json]]:
        for index, held in spans.grouped(spans.clip(self._current_indexes(before), ranks)).items():
            yield ranges.merge(held), self.data["children"][index]

    def _with_entries(self, entries: Iterable[tuple[Ranges, Json]]) -> Json:
        """The data with these entries, equal ones joined."""
        if "children" not in self.data:
            return self.data
        return {**self.data, "children": joined_entries(entries)}

    def restricted(self, before: Resources, after: Resources, *, keep_rankless: bool = False) -> Json:
        # RFC 49 trims ranks alone: a topology describes the whole node, whatever a job has of it.
        return self._with_entries(self._entries(before, after.ranks))

    def united(self, before: Resources, other: Writer | None, others: Resources, after: Resources) -> Json:
        entries = list(self._entries(before, after.ranks))

        def undescribed() -> Ranges:
            return ranges.difference(after.ranks, ranges.merge(pair for ranks, _ in entries for pair in ranks))

        if isinstance(other, TreePool):
            entries += other._entries(others, undescribed())
        entries.append((undescribed(), {"ranks": "", "topo": {}}))
        return self._with_entries(pair for ranks, entry in entries for pair in _covering(ranks, entry, after))

    def renumbered(self, before: Resources, after: Resources, moves: Moves) -> Json:
        entries = []
        for (index, children), ranks in _ranks_by_entry(self._current_indexes(before), before).items():
            entry, moved = self.data["children"][index], move_ranks(tuple(ranks), moves)
            cores = dict(children).get("core")
            if cores and cores != dict(spans.value_at(after.children, moved[0][0]) or ()).get("core"):
                entry = {**entry, "topo": _with_cores_from_zero(entry["topo"], cores.ranges)}
            entries.append((moved, entry))
        return self._with_entries(entries)


@lru_cache(maxsize=256)
def _read_text(topo: str) -> Topology:
    """Each job's R repeats the topology of its nodes."""
    return read_topo(json.loads(topo))


def _from_rank_zero(indexes: Spans[int]) -> Spans[int]:
    """The same entries in the same order, on ranks that run from 0."""
    moved = move_spans(indexes, placement.to_zero(spans.covered(indexes)))
    return [(start, stop, index) for start, stop, index, _ in moved]


def _report(mismatch: Mismatch, topo: Json, resources: Resources, path: Path, findings: Findings) -> None:
    def named(children: Children) -> str:
        return f"{abridged(child.short_text(children))} of {abridged(resources.hostlist(mismatch.ranks))}"

    if mismatch.kind == "extra-children":
        message = f"the topology has {named(mismatch.children)}, which the inventory lacks"
        findings.add("topology-extra-resource", path, message + RUN_SYNC)
        return
    if unused := child.intersect(mismatch.children, listed_children(topo)):
        message = f"TreePool passes over {named(unused)}, since it uses only the outermost domains that list cores"
        findings.add("topology-unused", path, message)
    if absent := child.subtract(mismatch.children, unused):
        findings.add("topology-lacks-resource", path, f"the topology lacks {named(absent)}{RUN_SYNC}")


def _covering(ranks: Ranges, entry: Json, resources: Resources) -> Iterator[tuple[Ranges, Json]]:
    """An entry, with what its ranks hold added if its topology is flat. In any other, the place is unknown."""
    if any(levels(entry["topo"])):
        yield ranks, entry
        return
    for children, pairs in spans.grouped(spans.clip(resources.children, ranks)).items():
        topo = dict(entry["topo"])
        for kind, ids in cores_and_gpus(children):
            key = CHILD_KEYS[kind]
            topo[key] = ranges.to_text(ranges.union(ranges.parse(topo.get(key, "")), ids.ranges))
        yield tuple(pairs), {**entry, "topo": topo}


def _ranks_by_entry(indexes: Spans[int], resources: Resources) -> dict[tuple[int, Children], list[tuple[int, int]]]:
    """The ranks that have each pair of an entry and children."""
    return spans.grouped(
        (start, stop, (index, children))
        for start, stop, index, children in spans.overlay(indexes, resources.children)
        if index is not None and children is not None
    )


def _with_cores_from_zero(domain: Json, held: Ranges) -> Json:
    """Number the held cores from 0. The others are left out, and so is a domain that this leaves empty."""
    made = dict(domain)
    if "cores" in domain:
        made["cores"] = ranges.to_text(move_ranks(ranges.parse(domain["cores"]), placement.to_zero(held)))
    for level, smaller in levels(domain):
        renumbered = [_with_cores_from_zero(inner, held) for inner in smaller]
        made[level] = [new for old, new in zip(smaller, renumbered) if new == old or listed_children(new)]
    return made


def _check_entry(entry: Any, path: Path, findings: Findings) -> Ranges:
    if type(entry) is not dict or "ranks" not in entry or "topo" not in entry:
        malformed("treepool/entry", entry, path, findings)
        if type(entry) is not dict:
            return ()
    if "topo" in entry:
        _check_domain(entry["topo"], (*path, "topo"), findings)
    return read_idset(entry.get("ranks", ""), (*path, "ranks"), findings) or ()


def _check_domain(domain: Any, path: Path, findings: Findings) -> None:
    if type(domain) is not dict:
        malformed("treepool/domain", domain, path, findings)
        return
    memory, storage = domain.get("memory", 0), domain.get("storage", [])
    if type(memory) is not int or memory < 0 or type(storage) is not list:
        malformed("treepool/domain", domain, path, findings)
    check_unknown_keys(domain, _DOMAIN_KEYS, path, findings)
    for key in CHILD_KEYS.values():
        read_idset(domain.get(key, ""), (*path, key), findings)
    for index, device in enumerate(storage if type(storage) is list else ()):
        if not _is_storage(device):
            malformed("treepool/storage", device, (*path, "storage", index), findings)
    for key, parts in levels(domain):
        for index, part in enumerate(parts):
            _check_domain(part, (*path, key, index), findings)


def _is_storage(device: Any) -> bool:
    return (
        type(device) is dict
        and type(device.get("path")) is str
        and type(device.get("unit", "")) is str
        and type(device.get("capacity")) in (int, float)
        and device["capacity"] >= 0
    )
