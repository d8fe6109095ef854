"""What differs between two documents, bare scheduling values or configurations."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple, Optional, Union

from .._config.config import Configuration, PathMap
from .._document.document import Document
from .._document.queue import queue_of, with_queue
from .._document.scheduling import Scheduling
from .._findings.errors import Error
from .._findings.messages import counted, printable
from .._graph.graph import Graph
from .._ids import ranges
from .._ids.ranges import Ranges
from .._json.values import Json
from .._os.files import FilePath
from .._resources.resources import Resources
from .counterparts import place_of
from .difference import ABSENT, NO_HOSTS, Difference, Wording
from .graph_differences import GraphComparison
from .host_differences import HostComparison, Machine, Mark
from .layout import date
from .source import Content, Source, content_of
from .topology_differences import topology_differences

Comparable = Union[Source, FilePath, Mapping[str, Any]]

_TIMES = ("starttime", "expiration")
_COMPARED_APART = ("R_lite", "nodelist", "properties", *_TIMES)
_RESOURCE_KEYS = ("config", "path", "scheduling", "exclude")
# The tables of a configuration that bear on resources.
_TABLES = ("resource", "queues", "policy", "sched-fluxion-resource", "sched-fluxion-qmanager")


def compare(
    left: Comparable,
    right: Comparable,
    *,
    names: tuple[str, str] = ("A", "B"),
    path_map: Optional[PathMap] = None,
    right_path_map: Optional[PathMap] = None,
) -> list[Difference]:
    """The differences of meaning, with hosts matched by name. Spelling, order and the place of the queue are none.

    A path or a mapping is Flux's configuration, as for `from_config`. `path_map` finds the files that either names,
    unless the right one has its own. Only what both sides can hold is compared: queues if both are configurations,
    and `scheduling` alone if one is bare. Messages call the sides by `names`.

    >>> import rspec
    >>> for difference in rspec.compare(rspec.build("elm[2-9]", "0-3"), rspec.build("elm[1-9]", "0-3")):
    ...     print(f"{difference.kind}: {difference}")
    host: only in B: elm1 (rank 0), with core[0-3]
    rank: 8 hosts are renumbered: ranks 0-7 in A, ranks 1-8 in B
    """
    wording = Wording(*map(printable, names))
    right_path_map = path_map if right_path_map is None else right_path_map
    sides = _side(left, wording.left, path_map), _side(right, wording.right, right_path_map)
    return list(_differences(sides, wording))


class _Side(NamedTuple):
    content: Content
    config: Configuration | None = None


def _side(given: Comparable, name: str, path_map: PathMap | None) -> _Side:
    if isinstance(given, (Document, Scheduling)):
        return _Side(content_of(given.normalize()))
    config = Configuration(given, path_map)
    if not config.describes_resources:
        is_r = not config.settings.merged.keys().isdisjoint(("execution", "graph", "writer"))
        hint = "; a path or a mapping is read as Flux's configuration, so load an R or a scheduling value first"
        raise Error(f"{name} has neither [[resource.config]] nor resource.path{hint * is_r}")
    return _Side(content_of(config.inventory().normalize()), config)


def _differences(sides: tuple[_Side, _Side], wording: Wording) -> Iterator[Difference]:
    left, right = (side.content for side in sides)
    is_whole = bool(left.resources and right.resources)
    configs = [side.config for side in sides if side.config and all(one.config for one in sides)]
    one, other = (_machine(side, is_whole, with_marks=bool(configs)) for side in sides)
    hosts = HostComparison(one, other, wording) if one and other else None
    said = list(hosts.differences()) if hosts else []
    yield from said
    if is_whole:
        yield from _terms(left.data, right.data, wording)
    if left.graph and right.graph:
        yield from GraphComparison(left.graph, right.graph, wording, said).differences()
    for side, (own, opposite) in enumerate([(left, right), (right, left)]):
        if own.graph and not opposite.graph:
            yield wording.only(side, "vertex", f"a graph of {counted(len(own.graph), 'vertex', 'vertices')}")
    yield from topology_differences(left.topologies, right.topologies, hosts if is_whole else None, wording)
    yield from wording.keys(_other_keys(left, is_whole), _other_keys(right, is_whole))
    if configs:
        yield from wording.keys(*map(_settings, configs))


def _machine(side: _Side, is_whole: bool, *, with_marks: bool) -> Machine | None:
    resources = side.content.resources if is_whole else side.content.graph_resources()
    if not resources:
        return None
    marks = _marks(side.config, resources) if side.config and with_marks else {}
    return Machine(resources, marks, _places(side.content.graph))


def _marks(config: Configuration, resources: Resources) -> dict[Mark, Ranges]:
    queues = config.queues(resources)
    members = {Mark("queue", name): queues.ranks(name) for name, real in queues.real.items() if name == real}
    return {**members, Mark("exclude"): config.excluded(resources)}


def _places(graph: Graph | None) -> dict[str, str]:
    if not graph:
        return {}
    parents = ((node, graph.parent(node)) for node in ranges.members(graph.targets()))
    return {
        graph.name(node): place_of(graph, parent)
        for node, parent in parents
        if parent is not None and graph.parent(parent) is not None
    }


def _terms(left: Json, right: Json, wording: Wording) -> Iterator[Difference]:
    for key in _TIMES:
        one, other = times = [data["execution"].get(key) or None for data in (left, right)]
        if one != other:
            words = map(date if date(one) != date(other) else str, times)
            yield Difference("time", key, NO_HOSTS, one, other, f"{key}: {wording.both(*words)}")
    if queue_of(left) != queue_of(right):
        queues = (queue_of(data) or ABSENT for data in (left, right))
        yield wording.changed("key", "queue", *queues, subject="/attributes/system/queue")


def _other_keys(content: Content, is_whole: bool) -> Json:
    """The JSON that no other kind of difference covers."""
    data = with_queue(content.data, None)
    scheduling = dict(data.get("scheduling", ()))
    if content.graph:
        header = content.graph.header.items()
        scheduling["graph"] = {key: value for key, value in header if key not in ("nodes", "edges", "directed")}
        if not scheduling["graph"]:
            del scheduling["graph"]
    if content.topologies:
        del scheduling["children"]
    if not is_whole:
        return scheduling
    execution = {key: value for key, value in data["execution"].items() if key not in _COMPARED_APART}
    return {**data, "execution": execution, "scheduling": scheduling}


def _settings(config: Configuration) -> Json:
    """A configuration's tables, without the keys whose effect on the hosts is compared instead."""
    tables = {name: config.settings.table(name) for name in _TABLES}
    tables["resource"] = {key: value for key, value in tables["resource"].items() if key not in _RESOURCE_KEYS}
    tables["queues"] = {
        name: {
            key: sorted(set(value)) if key == "requires" else value for key, value in table.items() if key != "hosts"
        }
        for name, table in tables["queues"].items()
    }
    return tables
