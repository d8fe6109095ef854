"""What differs between two documents, bare scheduling values or sites."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple, Optional

from .._config.model import PathMap, SiteModel
from .._config.site import ConfigLike
from .._document.document import Document
from .._document.queue import queue_of, with_queue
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
from .._writers.topo import levels
from .contents import Contents, contents_of, read_source
from .difference import ABSENT, LEFT, NO_HOSTS, RIGHT, Difference, Reporter, changed_values
from .graph_comparison import GraphComparison
from .host_comparison import HostComparison, Hosts, Tag
from .settings_comparison import settings_differences
from .text import date
from .vertices import path_of

_TIMES = ("starttime", "expiration")
_COMPARED_APART = ("R_lite", "nodelist", "properties", *_TIMES)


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
    do count, since Fluxion finds a running job's resources by them. So does the order of the arrays in
    TreePool's `topo`, which numbers the sockets.

    Only what both sides can hold is compared. If one is a `Scheduling`, that is the scheduling data alone. If both are
    configurations, it includes their queues, their exclusions and every table.

    Messages call the two sides by `names`. `path_map` is as for `load_site`, and serves both sides unless
    `right_path_map` is given. Raises `Error` if only one side describes resources, or if faults hide them.

    >>> import rspec
    >>> for difference in rspec.compare(rspec.build("elm[2-9]", "0-3"), rspec.build("elm[1-9]", "0-3")):
    ...     print(f"{difference.kind}: {difference}")
    host: only in B: elm1 (rank 0), with core[0-3]
    rank: 8 hosts are renumbered: ranks 0-7 in A, ranks 1-8 in B
    """
    reporter = Reporter(*map(printable, names))
    right_path_map = path_map if right_path_map is None else right_path_map
    one, other = read_source(left, path_map), read_source(right, right_path_map)
    if isinstance(one, SiteModel) and isinstance(other, SiteModel) and not (one.has_inventory or other.has_inventory):
        return list(settings_differences(one, other, reporter))
    return list(_differences(_side(one, reporter.left), _side(other, reporter.right), reporter))


class _Side(NamedTuple):
    contents: Contents
    # None unless it is a configuration.
    site: SiteModel | None = None


def _side(read: Document | Scheduling | SiteModel, name: str) -> _Side:
    if not isinstance(read, SiteModel):
        return _Side(contents_of(read.normalize()))
    if not read.has_inventory:
        raise Error(f"{name} has neither [[resource.config]] nor resource.path")
    return _Side(contents_of(read.inventory.normalize()), read)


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
        if not one.graph.is_written_as(other.graph):
            yield from GraphComparison(one.graph, other.graph, reporter, of_hosts).differences()
    elif graph := one.graph or other.graph:
        what = f"a graph of {counted(len(graph), 'vertex', 'vertices')}"
        yield reporter.only_in(LEFT if one.graph else RIGHT, "vertex", what)
    yield from _topology_differences(one, other, hosts if both_are_r else None, reporter)
    yield from reporter.changed_keys(_other_keys(one, both_are_r), _other_keys(other, both_are_r))
    if left.site and right.site:
        yield from settings_differences(left.site, right.site, reporter)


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
    if contents.writer and contents.writer.can_hold_topologies:
        scheduling.pop("children", None)
    if not both_are_r:
        return scheduling
    execution = {key: value for key, value in data["execution"].items() if key not in _COMPARED_APART}
    return {**data, "execution": execution, "scheduling": scheduling}


def _topology_differences(
    left: Contents, right: Contents, hosts: HostComparison | None, reporter: Reporter
) -> Iterator[Difference]:
    """TreePool's topologies are matched by host. Those of ranks that have no host are matched by rank."""
    if hosts:
        moved = [span[:3] for span in move_spans(left.topo_texts, hosts.moves)]
        shared = spans.clip(right.topo_texts, hosts.shared[RIGHT].ranks)
        yield from _changed_topologies(moved, shared, hosts, reporter)
        yield from _changed_topologies(_hostless_topologies(left), _hostless_topologies(right), None, reporter)
    else:
        yield from _changed_topologies(left.topo_texts, right.topo_texts, None, reporter)
    for ranks, one, other in _unequal_spans(_entry_keys(left), _entry_keys(right)):
        values = (json.loads(text) if text else ABSENT for text in (one, other))
        what = f"other keys of the topology entry for {ranks_text(ranks)}"
        yield reporter.changed("key", what, *values, subject="/scheduling/children")


def _hostless_topologies(contents: Contents) -> Spans[str]:
    """The topologies of ranks that the R lacks. They matter, since TreePool counts them when it starts."""
    return spans.clip(
        contents.topo_texts, ranges.difference(spans.covered(contents.topo_texts), contents.nodes().ranks)
    )


def _changed_topologies(
    left: Spans[str], right: Spans[str], hosts: HostComparison | None, reporter: Reporter
) -> Iterator[Difference]:
    def where(ranks: Ranges) -> tuple[Hostlist, str, str]:
        """The hosts, their text for a message, and the start of a subject."""
        names = hosts.hosts(ranks) if hosts else NO_HOSTS
        return names, abridged(str(names)) if hosts else ranks_text(ranks), bracketed("rank", ranges.to_text(ranks))

    only_in: defaultdict[int, list[Ranges]] = defaultdict(list)
    for ranks, one, other in _unequal_spans(left, right):
        if one is None or other is None:
            only_in[RIGHT if one is None else LEFT].append(ranks)
            continue
        names, text, subject = where(ranks)
        for path, *values in changed_values(_normal_topo(json.loads(one)), _normal_topo(json.loads(other))):
            what = f"{shorten(pointer(path))} in the topology of {text}"
            yield reporter.changed("topology", what, *values, subject=subject + pointer(path), hosts=names)
    for side, parts in sorted(only_in.items()):
        names, text, subject = where(ranges.unite(parts))
        yield reporter.only_in(side, "topology", f"a topology for {text}", subject=subject, hosts=names)


def _unequal_spans(left: Spans[str], right: Spans[str]) -> Iterator[tuple[Ranges, str | None, str | None]]:
    """Each pair of unequal values, after the ranks that have that pair."""
    both = spans.overlay(left, right)
    unequal = spans.grouped((start, stop, (one, other)) for start, stop, one, other in both if one != other)
    return ((ranges.merge(ranks), one, other) for (one, other), ranks in unequal.items())


def _normal_topo(topo: Json) -> Json:
    """One spelling of a `topo`. An empty "cores" stays, since TreePool looks no deeper than a domain with that key."""
    normal = dict(topo)
    for level, domains in levels(topo):
        normal[level] = list(map(_normal_topo, domains))
    for key in topo.keys() & {"cores", "gpus"}:
        normal[key] = ranges.to_text(ranges.parse(topo[key]))
    normal["storage"] = [{**device, "unit": device.get("unit", "GiB")} for device in topo.get("storage", ())]
    return {key: value for key, value in normal.items() if value != [] and (value or key != "gpus")}


def _entry_keys(contents: Contents) -> Spans[str]:
    """The keys that a site has added to TreePool's entries, as JSON text for each rank that has any."""
    found = []
    for entry in contents.data["scheduling"]["children"] if contents.topo_texts else ():
        if own := {key: value for key, value in entry.items() if key not in ("ranks", "topo")}:
            found += [(start, stop, json.dumps(own, sort_keys=True)) for start, stop in ranges.parse(entry["ranks"])]
    return sorted(found)
