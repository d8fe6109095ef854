"""Updating TreePool's data (RFC 49) to match an inventory. New data is made by updating empty data.

A topology must have exactly the ids of R_lite: TreePool never grants a socket of which one core is withheld.
"""

from __future__ import annotations

from collections import defaultdict
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

from .._findings.errors import Error
from .._findings.limits import check_listable
from .._ids import ranges, spans
from .._ids.ranges import Ranges
from .._json.values import Json
from .._resources import children as child
from .._resources.children import Children
from .._resources.resources import Resources
from .._resources.terms import ranks_text
from .._resources.topology import Topology, fit, flat
from .._writers import topo
from .changes import GUESSED_DOMAINS, ChangeLog
from .groups import Groups
from .hardware import Hardware, XmlByHost, hardware_of
from .neighbours import Models


class _Entry:
    """An item of "children"."""

    def __init__(self, data: Json) -> None:
        self.data = data
        self.ranks = ranges.parse(data["ranks"])
        self.grantable = topo.grantable(data["topo"])

    @cached_property
    def topology(self) -> Topology:
        return topo.read_topo(self.data["topo"])


class _Update(NamedTuple):
    """The entry that some ranks get."""

    data: Json
    # How the description of the change ends.
    remark: str = ""
    is_guess: bool = False


def synced_treepool(
    data: Json,
    former: Resources | None,
    resources: Resources,
    excluded: Ranges,
    groups: Groups,
    xml: XmlByHost | None,
    log: ChangeLog,
) -> Json:
    """The data has no host names, so it is matched by rank unless the `former` resources give them."""
    if groups:
        raise Error("TreePool describes only what is inside a node; racks and other groups need Fluxion's graph")
    entries = [_Entry(entry) for entry in data.get("children", [])]
    listed = ranges.unite(entry.ranks for entry in entries)
    check_listable(ranges.size(ranges.union(resources.ranks, listed)), "ranks")
    # TreePool refuses an entry for a rank that it is not given.
    usable = resources.without_ranks(excluded)
    described = _indexes_by_rank(entries, (former or usable).ranks)
    indexes = _follow_hosts(described, former, usable, log)

    # The ranks that have each pair of an entry, if any, and cores and GPUs.
    alike: dict[tuple[int | None, Children], list[int]] = defaultdict(list)
    for start, stop, children in usable.children:
        wanted = topo.cores_and_gpus(children)
        for rank in range(start, stop):
            alike[indexes.get(rank), wanted].append(rank)
    incomplete = [
        ranges.from_ids(ranks)
        for (index, wanted), ranks in alike.items()
        if index is None or child.subtract(wanted, entries[index].grantable)
    ]
    hardware = hardware_of(xml, resources, ranges.unite(incomplete))
    # Where ranks have come or gone and hosts are unknown, a rank may have become another kind of node.
    updater = _Updater(entries, may_have_moved=former is None and len(described) != ranges.size(usable.ranks))

    updated: list[tuple[list[int], Json]] = []
    for (index, wanted), ranks in alike.items():
        old = None if index is None else entries[index]
        ranks_on: dict[Hardware | None, list[int]] = defaultdict(list)
        for rank in ranks:
            ranks_on[spans.value_at(hardware, rank)].append(rank)
        for machine, some in ranks_on.items():
            update = updater.update(old, wanted, machine)
            updated.append((some, update.data))
            _log_update(log, resources, some, old, wanted, update)
    return {**data, "children": topo.joined_entries((ranges.from_ids(ranks), entry) for ranks, entry in updated)}


def _indexes_by_rank(entries: list[_Entry], given: Ranges) -> dict[int, int]:
    """The entry of each rank. TreePool pairs the ranks that it is given, in order, with those that have cores here."""
    indexes = {
        rank: index
        for index, entry in enumerate(entries)
        if entry.grantable or topo.smallest_domains(entry.data["topo"])
        for rank in ranges.members(entry.ranks)
    }
    if given == ((0, len(indexes)),):
        return {position: indexes[rank] for position, rank in enumerate(sorted(indexes))}
    return indexes


def _follow_hosts(
    described: dict[int, int], former: Resources | None, usable: Resources, log: ChangeLog
) -> dict[int, int]:
    """The entry of each usable rank that has one. Logs the ranks that go or move."""
    ranks_on = defaultdict(list)
    for rank in reversed(list(ranges.members(usable.ranks))):
        ranks_on[usable.host(rank)].append(rank)
    indexes = {}
    for old, index in sorted(described.items()):
        host = former.host(old) if former else ""
        if host and ranks_on[host]:
            new = ranks_on[host].pop()
            indexes[new] = index
            if new != old:
                log.note_rank(new, host, old)
        elif not host and ranges.contains(usable.ranks, old):
            indexes.setdefault(old, index)
        else:
            log.note("host-removed", old, host)
    return indexes


def _log_update(
    log: ChangeLog, resources: Resources, ranks: list[int], old: _Entry | None, wanted: Children, update: _Update
) -> None:
    if old is None:
        for rank in ranks:
            log.note("host-added", rank, resources.host(rank), "", update.remark, update.is_guess)
        return
    if old.grantable == wanted:
        return
    mismatches = list(topo.find_mismatches(old.grantable, wanted, ranges.from_ids(ranks)))
    for mismatch in mismatches:
        children = child.short_text(mismatch.children)
        for rank in ranks:
            if mismatch.kind == "missing-children":
                log.note("children-added", rank, resources.host(rank), children, update.remark, update.is_guess)
            else:
                # The remark is made once, with what was added if anything was.
                remark = update.remark if len(mismatches) == 1 else ""
                log.note("children-removed", rank, resources.host(rank), children, remark)


class _Updater:
    """Chooses the topology from which a rank's new one is made: its own, its hardware's, or another entry's."""

    def __init__(self, entries: list[_Entry], may_have_moved: bool) -> None:
        self._may_have_moved = may_have_moved
        # Of equal entries the last counts, since new ranks come after it.
        self._granting = {entry.grantable: entry for entry in entries}

    @cached_property
    def _models(self) -> Models:
        return Models(reversed(self._granting))

    def update(self, old: _Entry | None, wanted: Children, hardware: Hardware | None) -> _Update:
        if old and old.grantable == wanted:
            return _Update(old.data)
        lacks_some = old is None or bool(child.subtract(wanted, old.topology.children))
        if hardware and lacks_some:
            data: Json = old.data if old else {"ranks": "", "topo": {}}
            storage = {key: value for key, value in data["topo"].items() if key == "storage"}
            return _Update({**data, "topo": {**storage, **_fitted(hardware.for_treepool(), wanted)[0]}})
        if old is None and not self._granting:
            return _Update({"ranks": "", "topo": topo.write_topo(topo.with_grantable_gpus(flat(wanted)))})

        model = self._model(old, wanted, lacks_some)
        fitted, is_guess = _fitted(model.topology, wanted)
        remark = "" if model is old else f", like {ranks_text(model.ranks)}"
        if is_guess:
            remark += GUESSED_DOMAINS
        return _Update({**model.data, "topo": fitted}, remark, is_guess)

    def _model(self, old: _Entry | None, wanted: Children, lacks_some: bool) -> _Entry:
        exact = self._granting.get(wanted)
        if old is None:
            return exact or self._granting[self._models.closest(wanted)[0]]
        if exact and (self._may_have_moved or (lacks_some and _is_part_of(old, exact))):
            return exact
        return old


def _is_part_of(part: _Entry, whole: _Entry) -> bool:
    """Whether one topology is what is left of another when some cores and GPUs are taken away."""
    return bool(_fitted(whole.topology, part.topology.children)[0] == part.data["topo"])


def _fitted(topology: Topology, children: Children) -> tuple[Json, bool]:
    """The `topo` that has exactly these cores and GPUs, and whether the place of one is a guess."""
    gpus = dict(children).get("gpu")
    has_choice = False
    if gpus and "gpu" not in dict(topology.children):
        # Unlike Fluxion, TreePool grants a GPU that is beside no cores, so a node's first GPUs go in no domain.
        topology = replace(topology, parts=(*topology.parts, Topology("gpu", gpus.ranges)))
        has_choice = len(topo.smallest_domains(topo.write_topo(topology))) > 1
    fitted, is_guess = fit(topology, children)
    return topo.write_topo(topo.with_grantable_gpus(fitted)), is_guess or has_choice
