"""The resources that the entries of `[[resource.config]]` add up to (flux-config-resource(5))."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from .._findings.errors import RuleBroken
from .._findings.findings import Path
from .._findings.messages import counted, quote, shorten
from .._ids import ranges, spans
from .._ids import runs as hostruns
from .._ids.abridging import abridged
from .._ids.hostset import HostSet, without_repeats
from .._ids.ranges import Ranges
from .._ids.runs import Run
from .._ids.spans import Spans
from .._json.values import Json
from .._resources import children as child
from .._resources import placement
from .._resources.children import Children
from .._resources.resources import Resources, combine, unite_all
from .._resources.terms import is_property_name
from .settings import Settings

_PATH = ("resource", "config")
_PADDED_END = re.compile(r"(?<=[\[,])([1-9][0-9]{0,17}|0)-(0[0-9]{1,17})(?=[,\]])")


class _Entry(NamedTuple):
    path: Path
    hosts: list[Run]
    children: Children
    properties: list[str]


def read_entries(settings: Settings) -> Resources | None:
    """Hosts get ranks in the order in which they first appear. None if faults leave the resources unknown."""
    tables = settings.table("resource").get("config", ())
    entries = [_read_entry(table or {}, (*_PATH, index), settings) for index, table in enumerate(tables)]
    if settings.is_faulty(*_PATH):
        return None
    try:
        return _added_up(entries, settings)
    except RuleBroken as error:
        settings.add(error.rule, _PATH, str(error))
        return None


def _read_entry(table: Json, path: Path, settings: Settings) -> _Entry:
    hosts = settings.parse_hosts(table["hosts"], (*path, "hosts")) if "hosts" in table else None
    if hosts == []:
        settings.add("value-invalid", (*path, "hosts"), '"hosts" must name at least one host, such as "oak[1-4]"')
    elif hosts and (found := _PADDED_END.search(table["hosts"])):
        message = f"the range {found[0]} gives no leading zeros, since only its first number counts"
        settings.add("host-padding", (*path, "hosts"), f"{message}; write {found[1].zfill(len(found[2]))}-{found[2]}")
    ids = {
        kind: settings.parse_ids(table[key], (*path, key)) or ()
        for kind, key in (("core", "cores"), ("gpu", "gpus"))
        if key in table
    }
    names = table.get("properties", [])
    for index, name in enumerate(names):
        if name and not (is_property_name(name) and name.isprintable()):
            message = (
                f"{quote(name)} cannot be a property's name; ! & ' \" ^ ` | ( ) and control characters are reserved"
            )
            settings.add("property-name", (*path, "properties", index), message)
    return _Entry(path, hosts or [], child.children_of(ids), names)


def _added_up(entries: list[_Entry], settings: Settings) -> Resources | None:
    mentioned = [run for entry in entries for run in entry.hosts]
    hosts = without_repeats(mentioned)
    hostruns.check_size(hostruns.size(hosts))
    everyone = ((0, hostruns.size(hosts)),)
    host_index = HostSet(hosts, likely=mentioned)
    ranks_of = [host_index.own_positions(entry.hosts) for entry in entries]
    properties: defaultdict[str, list[tuple[int, int]]] = defaultdict(list)
    for entry, ranks in zip(entries, ranks_of):
        for name in entry.properties:
            properties[name] += ranks
    held: list[Spans[Children]] = [[(*pair, entry.children) for pair in own] for entry, own in zip(entries, ranks_of)]
    resources = Resources(
        everyone,
        unite_all(held, _union),
        placement.place(everyone, hosts),
        {name: ranges.merge(ranks) for name, ranks in properties.items()},
    )
    given = sum(hostruns.size(entry.hosts) * child.size(entry.children) for entry in entries)
    # Only a core or GPU that is given twice makes the entries' total differ from that of their union.
    if given != resources.count("core") + resources.count("gpu"):
        _report_overlaps(entries, held, resources, settings)
    _report_hosts_without_cores(entries, ranks_of, resources, settings)
    _report_counts(entries, ranks_of, resources, settings)
    _report_lost_zeros(entries, settings)
    return resources if all(children for _, _, children in resources.children) else None


def _union(left: Spans[Children], right: Spans[Children]) -> Spans[Children]:
    return combine(left, right, child.unite)


def _report_overlaps(entries: list[_Entry], held: list[Spans[Children]], whole: Resources, settings: Settings) -> None:
    """Report each entry that gives a host a core or GPU that the host already has."""
    # The earlier entries, united in blocks that at least halve in size. One union would be copied for every entry.
    blocks: list[Spans[Children]] = []
    for entry, own in zip(entries, held):
        if not entry.children:
            continue
        ranks = spans.covered(own)
        if hostruns.size(entry.hosts) > ranges.size(ranks):
            message = "a host appears twice in this hostlist, so it would get the same resources twice"
            settings.add("entry-overlap", (*entry.path, "hosts"), message)
        if parts := [part for block in blocks if (part := spans.clip(block, ranks))]:
            _report_overlap(entry, own, unite_all(parts, _union), whole, settings)
        latest = own
        while blocks and len(blocks[-1]) < 2 * len(latest):
            latest = _union(blocks.pop(), latest)
        blocks.append(latest)


def _report_overlap(
    entry: _Entry, own: Spans[Children], earlier: Spans[Children], whole: Resources, settings: Settings
) -> None:
    if shared := combine(earlier, spans.clip(own, spans.covered(earlier)), child.intersect):
        children, ranks = next(iter(spans.grouped(shared).items()))
        kind, _ = children[0]
        what, hosts = abridged(child.short_text(children)), abridged(whole.hostlist(tuple(ranks)))
        message = f"an earlier entry already gives {what} to {hosts}; give each core and GPU once"
        settings.add("entry-overlap", (*entry.path, f"{kind}s"), message)


def _report_hosts_without_cores(
    entries: list[_Entry], ranks_of: list[Ranges], whole: Resources, settings: Settings
) -> None:
    """Report each such host at the entry that first names it."""
    coreless = spans.covered([span for span in whole.children if "core" not in dict(span[2])])
    if not coreless:
        return
    empty = spans.covered([(start, stop, children) for start, stop, children in whole.children if not children])
    named = 0
    for entry, ranks in zip(entries, ranks_of):
        # Ranks follow first appearance, so an entry's new hosts are those past all earlier entries'.
        end = ranks[-1][1]
        if end <= named:
            continue
        new, named = ((named, end),), end
        if found := ranges.intersection(new, empty):
            message = f"the entries give {abridged(whole.hostlist(found))} neither cores nor gpus"
            message += padding_hint(entry.hosts, whole.runs())
            settings.add("host-empty", (*entry.path, "hosts"), message)
        elif found := ranges.intersection(new, coreless):
            message = (
                f"the entries give {abridged(whole.hostlist(found))} GPUs but no cores, and every job needs a core"
            )
            settings.add("core-missing", (*entry.path, "hosts"), message)


def _report_counts(entries: list[_Entry], ranks_of: list[Ranges], whole: Resources, settings: Settings) -> None:
    """Report an id such as "48" that is all that a host gets: it was probably meant as a number of cores or GPUs."""
    tables = settings.table("resource")["config"]
    for entry, table, ranks in zip(entries, tables, ranks_of):
        for kind, ids in entry.children:
            text, noun = table[f"{kind}s"], "core" if kind == "core" else "GPU"
            if not text.isdigit() or (number := int(text)) == 0:
                continue
            if all(dict(children)[kind] == ids for _, _, children in spans.clip(whole.children, ranks)):
                message = f"{quote(text)} is one {noun}, the one with the id {number}; for {counted(number, noun)}, "
                message += f'write "{ranges.to_text([(0, number)])}". For that one {noun}, write "[{number}]"'
                settings.add("id-as-count", (*entry.path, f"{kind}s"), message)


def _report_lost_zeros(entries: list[_Entry], settings: Settings) -> None:
    widths = _widths(run for entry in entries for run in entry.hosts)
    for entry in entries:
        if not settings.is_faulty(*entry.path) and (found := _unpadded(entry.hosts, widths)):
            message = f"{found[0]} has fewer digits than the other hosts of that name; did you mean {found[1]}?"
            settings.add("host-padding", (*entry.path, "hosts"), message)


def padding_hint(unknown: list[Run], known: Iterable[Run]) -> str:
    """The end of a message about unknown hosts, if one of them seems to have lost its leading zeros."""
    found = _unpadded(unknown, _widths(known))
    return f"; did you mean {found[1]}?" if found else ""


def _widths(runs: Iterable[Run]) -> dict[tuple[str, str], int]:
    """For each prefix and suffix, the fewest digits that a number between them is padded to."""
    padded = sorted({(width, prefix, suffix) for prefix, _, _, width, suffix in runs if width > 1}, reverse=True)
    return {(prefix, suffix): width for width, prefix, suffix in padded}


def _unpadded(runs: list[Run], widths: dict[tuple[str, str], int]) -> tuple[str, str] | None:
    """The first host whose number is too short for its name's width, as it is and as it would be with zeros."""
    for run in runs:
        prefix, start, _, width, suffix = run
        if width == 1 and len(str(start)) < (wanted := widths.get((prefix, suffix), 0)):
            names = hostruns.name_at(run, start), f"{prefix}{start:0{wanted}}{suffix}"
            return shorten(names[0]), shorten(names[1])
    return None
