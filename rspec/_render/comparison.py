"""What differs between two documents, bare scheduling values or sites."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import NamedTuple, Optional

from .._config.model import PathMap, SiteModel
from .._config.site import ConfigLike, site_of
from .._document.queue import queue_of, with_queue
from .._document.reader import is_bare_scheduling
from .._document.scheduling import Scheduling
from .._findings.errors import Error
from .._findings.findings import pointer
from .._findings.messages import counted, printable, shorten
from .._graph.graph import Graph
from .._ids import ranges, spans
from .._ids.abridging import abridged
from .._ids.hostlist import Hostlist
from .._ids.ranges import Ranges
from .._ids.spans import Spans
from .._json.values import Json
from .._resources.children import bracketed
from .._resources.placement import move_spans
from .._resources.terms import ranks_text
from .contents import Contents, contents_of, document_or_scheduling
from .difference import ABSENT, LEFT, NO_HOSTS, RIGHT, ChangedValue, Difference, Reporter, changed_values
from .graph_comparison import GraphComparison
from .host_comparison import HostComparison, Hosts, Tag
from .text import date
from .vertices import path_of

_TIMES = ("starttime", "expiration")
_COMPARED_APART = ("R_lite", "nodelist", "properties", *_TIMES)
_RESOURCE_KEYS = ("config", "path", "scheduling", "exclude")
# The tables of a configuration that bear on resources.
_TABLES = ("resource", "queues", "policy", "sched-fluxion-resource", "sched-fluxion-qmanager")


def compare(
    left: ConfigLike,
    right: ConfigLike,
    *,
    names: tuple[str, str] = ("A", "B"),
    path_map: Optional[PathMap] = None,
    right_path_map: Optional[PathMap] = None,
) -> list[Difference]:
    """List the differences between two inventories or jobs. The list is empty if they mean the same.

    Each side is a `Document`, a `Scheduling`, a `Site`, or anything that `load_site` takes. Hosts are matched by name.
    Spelling and order do not count, nor does the key under which an R keeps its queue. The ids of a graph's vertices
    do count, since Fluxion finds a running job's resources by them.

    Only what both sides can hold is compared. If one is a `Scheduling`, that is the scheduling data alone. If both are
    configurations, it includes their queues, exclusions, limits and Fluxion's settings.

    Messages call the two sides by `names`. `path_map` is as for `load_site`, and serves both sides unless
    `right_path_map` is given. Raises `Error` if a configuration describes no resources, or its faults hide them.

    >>> import rspec
    >>> for difference in rspec.compare(rspec.build("elm[2-9]", "0-3"), rspec.build("elm[1-9]", "0-3")):
    ...     print(f"{difference.kind}: {difference}")
    host: only in B: elm1 (rank 0), with core[0-3]
    rank: 8 hosts are renumbered: ranks 0-7 in A, ranks 1-8 in B
    """
    reporter = Reporter(*map(printable, names))
    right_path_map = path_map if right_path_map is None else right_path_map
    sides = _side(left, reporter.left, path_map), _side(right, reporter.right, right_path_map)
    return list(_differences(*sides, reporter))


class _Side(NamedTuple):
    contents: Contents
    # None unless it is a configuration.
    site: SiteModel | None = None


def _side(given: ConfigLike, name: str, path_map: PathMap | None) -> _Side:
    if isinstance(given, Scheduling) or (isinstance(given, Mapping) and is_bare_scheduling(dict(given))):
        return _Side(contents_of(document_or_scheduling(given).normalize()))
    site = site_of(given, path_map=path_map)
    if not site.has_inventory:
        raise Error(f"{name} has neither [[resource.config]] nor resource.path")
    return _Side(contents_of(site.inventory.normalize()), site if site.is_configured else None)


def _differences(left: _Side, right: _Side, reporter: Reporter) -> Iterator[Difference]:
    one, other = left.contents, right.contents
    both_are_r = one.resources is not None and other.resources is not None
    if not (left.site and right.site):
        left, right = _Side(one), _Side(other)

    left_hosts, right_hosts = _hosts(left, both_are_r), _hosts(right, both_are_r)
    hosts = HostComparison(left_hosts, right_hosts, reporter) if left_hosts and right_hosts else None
    of_hosts = list(hosts.differences()) if hosts else []
    yield from of_hosts
    if both_are_r:
        yield from _times_and_queue(one.data, other.data, reporter)
    if one.graph and other.graph:
        yield from GraphComparison(one.graph, other.graph, reporter, of_hosts).differences()
    elif graph := one.graph or other.graph:
        what = f"a graph of {counted(len(graph), 'vertex', 'vertices')}"
        yield reporter.only_in(LEFT if one.graph else RIGHT, "vertex", what)
    yield from _topology_differences(one.topologies, other.topologies, hosts if both_are_r else None, reporter)
    yield from reporter.changed_keys(_other_keys(one, both_are_r), _other_keys(other, both_are_r))
    if left.site and right.site:
        yield from reporter.changed_keys(_settings(left.site), _settings(right.site))


def _hosts(side: _Side, both_are_r: bool) -> Hosts | None:
    resources = side.contents.resources if both_are_r else side.contents.graph_resources()
    if not resources:
        return None
    return Hosts(resources, _tags(side.site) if side.site else {}, _racks(side.contents.graph))


def _tags(site: SiteModel) -> dict[Tag, Ranges]:
    queues = site.queues
    members = {Tag("queue", name): queues.ranks(name) for name, real in queues.real.items() if name == real}
    return {**members, Tag("exclude"): site.excluded}


def _racks(graph: Graph | None) -> dict[str, str]:
    """The path of each host's parent, unless that is the root."""
    if not graph:
        return {}
    parents = ((node, graph.parent(node)) for node in ranges.members(graph.targets()))
    return {
        graph.name(node): path_of(graph, parent)
        for node, parent in parents
        if parent is not None and graph.parent(parent) is not None
    }


def _times_and_queue(left: Json, right: Json, reporter: Reporter) -> Iterator[Difference]:
    for key in _TIMES:
        one, other = (data["execution"].get(key) or None for data in (left, right))
        if one != other:
            # Dates do not show a fraction of a second.
            words = (date(one), date(other)) if date(one) != date(other) else (str(one), str(other))
            yield Difference("time", key, NO_HOSTS, one, other, f"{key}: {reporter.on_each_side(*words)}")
    if queue_of(left) != queue_of(right):
        queues = (queue_of(data) or ABSENT for data in (left, right))
        yield reporter.changed("key", "queue", *queues, subject="/attributes/system/queue")


def _other_keys(contents: Contents, both_are_r: bool) -> Json:
    """The JSON that no other kind of difference covers."""
    data = with_queue(contents.data, None)
    scheduling = dict(data.get("scheduling", ()))
    if contents.graph:
        header = contents.graph.header.items()
        scheduling["graph"] = {key: value for key, value in header if key not in ("nodes", "edges", "directed")}
        if not scheduling["graph"]:
            del scheduling["graph"]
    if contents.topologies:
        del scheduling["children"]
    if not both_are_r:
        return scheduling
    execution = {key: value for key, value in data["execution"].items() if key not in _COMPARED_APART}
    return {**data, "execution": execution, "scheduling": scheduling}


def _settings(site: SiteModel) -> Json:
    """A configuration's tables, without the keys whose effect on the hosts is compared instead."""
    tables = {name: site.settings.table(name) for name in _TABLES}
    tables["resource"] = {key: value for key, value in tables["resource"].items() if key not in _RESOURCE_KEYS}
    tables["queues"] = {
        name: {
            key: sorted(set(value)) if key == "requires" else value for key, value in table.items() if key != "hosts"
        }
        for name, table in tables["queues"].items()
    }
    return tables


def _topology_differences(
    left: Spans[str], right: Spans[str], hosts: HostComparison | None, reporter: Reporter
) -> Iterator[Difference]:
    """TreePool's topologies are matched by host. A bare scheduling value has no hosts, so then by rank."""

    def where(ranks: Ranges) -> tuple[Hostlist, str]:
        return (hosts.hosts(ranks), abridged(str(hosts.hosts(ranks)))) if hosts else (NO_HOSTS, ranks_text(ranks))

    if hosts:
        left = [span[:3] for span in move_spans(left, hosts.moves)]
        right = spans.clip(right, hosts.shared[RIGHT].ranks)
    pairs = spans.grouped((start, stop, (one, other)) for start, stop, one, other in spans.overlay(left, right))
    only_in: defaultdict[int, list[tuple[int, int]]] = defaultdict(list)
    for (one, other), stretches in pairs.items():
        if one is None or other is None:
            only_in[RIGHT if one is None else LEFT] += stretches
        elif one != other:
            ranks = ranges.merge(stretches)
            names, text = where(ranks)
            for path, *values in filter(_changes_meaning, changed_values(json.loads(one), json.loads(other))):
                what = f"{shorten(pointer(path))} in the topology of {text}"
                yield reporter.changed("topology", what, *values, subject=_subject(ranks, pointer(path)), hosts=names)
    for side, stretches in sorted(only_in.items()):
        names, text = where(ranks := ranges.merge(stretches))
        yield reporter.only_in(side, "topology", f"a topology for {text}", subject=_subject(ranks, ""), hosts=names)


def _subject(ranks: Ranges, place: str) -> str:
    return f"{bracketed('rank', ranges.to_text(ranks))}{place}"


def _changes_meaning(change: ChangedValue) -> bool:
    """Whether the two values are more than two spellings of one idset."""
    if change.path[-1] in ("cores", "gpus") and isinstance(change.left, str) and isinstance(change.right, str):
        return ranges.parse(change.left) != ranges.parse(change.right)
    return True
