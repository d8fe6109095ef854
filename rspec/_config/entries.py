"""The resources that the entries of `[[resource.config]]` add up to (flux-config-resource(5))."""

from __future__ import annotations

from collections import defaultdict
from typing import NamedTuple

from .._findings.errors import RuleBroken
from .._findings.findings import Path
from .._findings.messages import quote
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
from .spelling import hosts_in, ids_in

_PATH = ("resource", "config")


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
    hosts = settings.parsed(hosts_in, table["hosts"], (*path, "hosts")) if "hosts" in table else None
    if hosts == []:
        settings.add("value-invalid", (*path, "hosts"), '"hosts" must name a host or more, such as "oak[1-4]"')
    ids = {
        kind: settings.parsed(ids_in, table[key], (*path, key)) or ()
        for kind, key in (("core", "cores"), ("gpu", "gpus"))
        if key in table
    }
    names = table.get("properties", [])
    for index, name in enumerate(names):
        if name and not (is_property_name(name) and name.isprintable()):
            message = f"{quote(name)} cannot be a property; ! & ' \" ^ ` | ( ) and control characters are reserved"
            settings.add("property-name", (*path, "properties", index), message)
    return _Entry(path, hosts or [], child.children_of(ids), names)


def _added_up(entries: list[_Entry], settings: Settings) -> Resources | None:
    hosts = without_repeats([run for entry in entries for run in entry.hosts])
    hostruns.check_size(hostruns.size(hosts))
    everyone = ((0, hostruns.size(hosts)),)
    index_of_hosts = HostSet(hosts)
    ranks_of = [index_of_hosts.own_positions(entry.hosts) for entry in entries]
    properties: defaultdict[str, list[tuple[int, int]]] = defaultdict(list)
    for entry, ranks in zip(entries, ranks_of):
        for name in entry.properties:
            properties[name] += ranks
    held: list[Spans[Children]] = [[(*pair, entry.children) for pair in own] for entry, own in zip(entries, ranks_of)]
    resources = Resources(
        everyone,
        unite_all(held, lambda left, right: combine(left, right, child.unite)),
        placement.place(everyone, hosts),
        {name: ranges.merge(ranks) for name, ranks in properties.items()},
    )
    given = sum(hostruns.size(entry.hosts) * child.size(entry.children) for entry in entries)
    if given != resources.count("core") + resources.count("gpu"):
        _report_overlaps(entries, held, resources, settings)
    return resources if _all_have_something(entries, ranks_of, resources, settings) else None


def _report_overlaps(entries: list[_Entry], held: list[Spans[Children]], whole: Resources, settings: Settings) -> None:
    earlier: list[tuple[int, int, Children]] = []
    for entry, own in zip(entries, held):
        ranks = spans.covered(own)
        if entry.children and hostruns.size(entry.hosts) > ranges.size(ranks):
            message = "a host comes twice in this hostlist, so it would get the same resources twice"
            settings.add("entry-overlap", (*entry.path, "hosts"), message)
        before = spans.clip(earlier, ranks)
        if shared := combine(before, spans.clip(own, spans.covered(before)), child.intersect):
            children, pairs = next(iter(spans.grouped(shared).items()))
            what, hosts = abridged(child.short_text(children)), abridged(whole.hostlist(tuple(pairs)))
            message = f"an earlier entry already gives {what} to {hosts}; give each core and GPU once"
            settings.add("entry-overlap", (*entry.path, f"{children[0][0]}s"), message)
        if before:
            earlier = list(combine(earlier, own, child.unite))
        else:
            earlier += own
            earlier.sort()


def _all_have_something(entries: list[_Entry], ranks_of: list[Ranges], whole: Resources, settings: Settings) -> bool:
    """Report each host that has no core at the entry that first names it."""
    coreless = [span for span in whole.children if "core" not in dict(span[2])]
    bare = ranges.merge(span[:2] for span in coreless if not span[2])
    unreported = spans.covered(coreless)
    for entry, ranks in zip(entries, ranks_of):
        if not (own := ranges.intersection(ranks, unreported)):
            continue
        unreported = ranges.difference(unreported, own)
        if empty := ranges.intersection(own, bare):
            message = f"the entries give {abridged(whole.hostlist(empty))} neither cores nor gpus"
            settings.add("host-empty", (*entry.path, "hosts"), message)
        else:
            message = f"the entries give {abridged(whole.hostlist(own))} GPUs but no cores, and every job needs a core"
            settings.add("core-missing", (*entry.path, "hosts"), message)
    return not bare
