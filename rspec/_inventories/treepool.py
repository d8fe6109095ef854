"""Bringing TreePool's data (RFC 49) into line with an inventory. New data is empty data, brought into line.

A topology must have just the ids of R_lite: TreePool never grants a socket of which one core is withheld.
"""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from .._findings.errors import Error
from .._findings.limits import check_listable
from .._ids import ranges, spans
from .._ids.ranges import Ranges
from .._ids.spans import Spans
from .._json import values
from .._json.values import Json
from .._resources import children as child
from .._resources.children import Children
from .._resources.resources import Resources
from .._resources.terms import ranks_text
from .._writers.topo import write_topo
from .._writers.treepool import children_in, ids_in, levels
from .changes import GUESSED_DOMAINS, Journal
from .groups import Groups
from .inventory import Hardware, XmlByHost, hardware_of
from .placing import guessed_places, unlikeness

_KEYS = {"core": "cores", "gpu": "gpus"}
# TreePool finds GPUs only in its smallest domains, so those that are near no one domain get a level of their own.
_DEVICES = "device"


class _Fit(NamedTuple):
    entry: Json
    how: str = ""
    is_guess: bool = False


def synced_treepool(
    data: Json,
    former: Resources | None,
    resources: Resources,
    excluded: Ranges,
    groups: Groups,
    xml: XmlByHost | None,
    journal: Journal,
) -> Json:
    """The data has no host names, so it is matched by rank unless the `former` resources give them."""
    if groups:
        raise Error("TreePool describes only what is inside a node; racks and other groups need Fluxion's graph")
    entries = data.get("children", [])
    listed = ranges.unite(ranges.parse(entry["ranks"]) for entry in entries)
    check_listable(ranges.size(ranges.union(resources.ranks, listed)), "ranks")
    # TreePool refuses an entry for a rank that it is not given.
    usable = resources.select(ranges.difference(resources.ranks, excluded))
    described = {rank: at for at, entry in enumerate(entries) for rank in ranges.members(ranges.parse(entry["ranks"]))}
    indexes = _matched(described, former, usable, journal)
    held = [_reachable(entry["topo"]) for entry in entries]
    pairs: dict[tuple[int | None, Children], list[int]] = defaultdict(list)
    for start, stop, children in usable.children:
        own = tuple(item for item in children if item[0] in _KEYS)
        for rank in range(start, stop):
            pairs[indexes.get(rank), own].append(rank)
    short = [ranks for (at, own), ranks in pairs.items() if at is None or child.subtract(own, held[at])]
    hardware = hardware_of(xml, resources, ranges.unite(map(ranges.from_ids, short)))
    # Where ranks have come or gone and hosts are unknown, a rank may now be another kind of node.
    may_have_moved = former is None and len(described) != ranges.size(usable.ranks)

    made: dict[str, tuple[Json, list[int]]] = {}
    for (at, own), ranks in pairs.items():
        for source, alike in _by_hardware(ranks, hardware).items():
            fit = _fit(entries, held, at, own, source, may_have_moved)
            made.setdefault(json.dumps({**fit.entry, "ranks": ""}), (fit.entry, []))[1].extend(alike)
            _note(journal, resources, alike, None if at is None else held[at], own, fit)
    in_order = sorted(made.values(), key=lambda pair: min(pair[1]))
    return {
        **data,
        "children": [{**entry, "ranks": ranges.to_text(ranges.from_ids(ranks))} for entry, ranks in in_order],
    }


def _matched(
    described: dict[int, int], former: Resources | None, usable: Resources, journal: Journal
) -> dict[int, int]:
    """The entry of each rank that has one. Notes the ranks that go or move."""
    ranks_on = defaultdict(list)
    for rank in reversed(list(ranges.members(usable.ranks))):
        ranks_on[usable.host(rank)].append(rank)
    indexes = {}
    for old, at in sorted(described.items()):
        host = former.host(old) if former else ""
        if host and ranks_on[host]:
            new = ranks_on[host].pop()
            indexes[new] = at
            if new != old:
                journal.note_rank(new, host, old)
        elif not host and ranges.contains(usable.ranks, old):
            indexes.setdefault(old, at)
        else:
            journal.note("host-removed", old, host)
    return indexes


def _by_hardware(ranks: list[int], hardware: Spans[Hardware]) -> dict[Hardware | None, list[int]]:
    found = defaultdict(list)
    for rank in ranks:
        found[spans.value_at(hardware, rank)].append(rank)
    return found


def _note(
    journal: Journal, resources: Resources, ranks: list[int], old: Children | None, new: Children, fit: _Fit
) -> None:
    lost, gained = child.short_text(child.subtract(old or (), new)), child.short_text(child.subtract(new, old or ()))
    for rank in ranks:
        if old is None:
            journal.note("host-added", rank, resources.host(rank), "", fit.how, fit.is_guess)
        if lost:
            journal.note("children-removed", rank, resources.host(rank), lost, "" if gained else fit.how)
        if gained and old is not None:
            journal.note("children-added", rank, resources.host(rank), gained, fit.how, fit.is_guess)


def _fit(
    entries: list[Json],
    held: list[Children],
    at: int | None,
    wanted: Children,
    hardware: Hardware | None,
    may_have_moved: bool,
) -> _Fit:
    if at is not None and held[at] == wanted:
        return _Fit(entries[at])
    lacks_some = at is None or bool(child.subtract(wanted, children_in(entries[at]["topo"])))
    if hardware and lacks_some:
        entry: Json = {"ranks": "", "topo": {}} if at is None else entries[at]
        storage = {key: value for key, value in entry["topo"].items() if key == "storage"}
        return _Fit({**entry, "topo": {**storage, **_fitted(write_topo(hardware.for_treepool()), wanted)}})
    if not entries:
        return _Fit({"ranks": "", "topo": _fitted({"cores": ""}, wanted)})

    # The last of equals, since new ranks come after it.
    best = min(reversed(range(len(entries))), key=lambda index: unlikeness(held[index], wanted))
    if at is not None and not (held[best] == wanted and (may_have_moved or (lacks_some and _agree(entries, at, best)))):
        best = at
    entry = entries[best]
    how = "" if best == at else f", like {ranks_text(ranges.parse(entry['ranks']))}"
    has_choice = len(_leaves(entry["topo"])) > 1 and bool(child.subtract(wanted, children_in(entry["topo"])))
    return _Fit({**entry, "topo": _fitted(entry["topo"], wanted)}, how + GUESSED_DOMAINS * has_choice, has_choice)


def _agree(entries: list[Json], part: int, whole: int) -> bool:
    """Whether one topology is just what is left of another."""
    topo = entries[part]["topo"]
    return bool(_fitted(entries[whole]["topo"], children_in(topo)) == topo)


def _reachable(topo: Json) -> Children:
    """What TreePool can grant."""
    leaves = _leaves(topo)
    return child.children_of(
        {kind: ranges.merge(p for leaf in leaves for p in ids_in(leaf, key)) for kind, key in _KEYS.items()}
    )


def _leaves(domain: Json) -> list[Json]:
    """TreePool looks no deeper than the first domain that lists cores."""
    if "cores" in domain:
        return [domain]
    return [leaf for _, parts in levels(domain) for part in parts for leaf in _leaves(part)]


def _fitted(topo: Json, children: Children) -> Json:
    """A copy of the topology with just these cores and GPUs."""
    made: Json = values.copy(topo)
    held = {kind: ids.ranges for kind, ids in children}
    wanted = {key: held.get(kind, ()) for kind, key in _KEYS.items()}
    if not _leaves(made):
        made["cores"] = ""
    leaves = _leaves(made)
    for key, ids in wanted.items():
        missing = ranges.difference(ids, ranges.merge(ids_in(made, key)))
        placed = [ranges.merge(ids_in(leaf, key)) for leaf in leaves]
        if missing and any(placed):
            check_listable(ranges.size(missing) + sum(map(ranges.size, placed)), key)
            known = {number: at for at, own in enumerate(placed) for number in ranges.members(own)}
            homes = guessed_places(list(ranges.members(missing)), known)
            for at in set(homes.values()):
                _add(leaves[at], key, ranges.from_ids(number for number in homes if homes[number] == at))
        elif missing:
            _add(made if key == "gpus" else leaves[0], key, missing)
    _trim(made, wanted)
    return made


def _add(domain: Json, key: str, ids: Ranges) -> None:
    domain[key] = ranges.to_text(ranges.union(ranges.parse(domain.get(key, "")), ids))


def _trim(domain: Json, wanted: dict[str, Ranges]) -> None:
    for key in wanted.keys() & domain.keys():
        own = ranges.parse(domain[key])
        if (kept := ranges.intersection(own, wanted[key])) != own:
            domain[key] = ranges.to_text(kept)
            if key == "gpus" and not kept:
                del domain[key]
    for level, parts in list(levels(domain)):
        domain[level] = list(_surviving(domain, parts, wanted))
        if parts and not domain[level]:
            del domain[level]
    if "gpus" in domain and "cores" not in domain:
        domain.setdefault(_DEVICES, []).append({"cores": "", "gpus": domain.pop("gpus")})


def _surviving(parent: Json, parts: list[Json], wanted: dict[str, Ranges]) -> Iterator[Json]:
    """A domain that loses its last core goes, and leaves its GPUs to its parent."""
    for part in parts:
        before = dict(children_in(part))
        _trim(part, wanted)
        after = dict(children_in(part))
        if "core" in after or not before or ("core" not in before and after):
            yield part
        elif "gpu" in after:
            _add(parent, "gpus", after["gpu"].ranges)
