"""A graph in networkx, and back."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from itertools import count, groupby
from typing import TYPE_CHECKING, Any, NoReturn

from .._findings.errors import Error
from .._findings.findings import Findings, Path
from .._findings.messages import quote
from .._ids import ranges
from .._json.copying import checked_copy
from .._json.values import Json
from .._os.collector import collector_paused
from .dialect import CONTAINMENT, FIXED_DEFAULTS, TARGET_TYPES, default_id, number_of
from .draft import Draft
from .graph import Graph, stretches
from .reader import read_graph

if TYPE_CHECKING:
    import networkx

    MultiDiGraph = networkx.MultiDiGraph[str]
    DiGraph = networkx.DiGraph[Any]
else:
    # typing.get_type_hints must find these without networkx, which is slow to import.
    MultiDiGraph = DiGraph = Any

_PATH: Path = ("scheduling", "graph")
# networkx's documented hooks for the dicts that a graph hands out.
_FACTORIES = ("node_attr_dict_factory", "edge_attr_dict_factory", "edge_key_dict_factory")


def _refuse(*_: object, **__: object) -> NoReturn:
    raise TypeError("a document's graph is read-only; edit R.graph.copy() and pass it to R.with_graph()")


class _OpenDict(dict[str, Any]):
    """What a _FrozenDict is while networkx fills it."""

    __slots__ = ()


class _FrozenDict(dict[str, Any]):
    """`networkx.freeze` guards a graph's shape, but not its attributes. Copies of this are plain, and share nothing."""

    __slots__ = ()
    __setitem__ = __delitem__ = __ior__ = clear = pop = popitem = setdefault = update = _refuse

    def copy(self) -> dict[str, Any]:
        return {key: _thawed(value) for key, value in self.items()}

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (self.copy(),)


class _FrozenList(list[Any]):
    __slots__ = ()
    __setitem__ = __delitem__ = __iadd__ = __imul__ = _refuse
    append = clear = extend = insert = pop = remove = reverse = sort = _refuse

    def copy(self) -> list[Any]:
        return list(map(_thawed, self))

    def __reduce__(self) -> tuple[Any, ...]:
        return list, (self.copy(),)


def _frozen(value: Any) -> Any:
    if type(value) is dict:
        return _FrozenDict({key: _frozen(item) for key, item in value.items()})
    return _FrozenList(map(_frozen, value)) if type(value) is list else value


def _thawed(value: Any) -> Any:
    return value.copy() if isinstance(value, (_FrozenDict, _FrozenList)) else value


@collector_paused()
def to_networkx(graph: Graph) -> MultiDiGraph:
    import networkx

    made: Any = networkx.MultiDiGraph()
    made.graph = _frozen({key: value for key, value in graph.header.items() if key not in ("nodes", "edges")})
    handed_out: list[Any] = []

    def make_dict() -> _OpenDict:
        handed_out.append(new := _OpenDict())
        return new

    for factory in _FACTORIES:
        setattr(made, factory, make_dict)
    _add_vertices(made, graph)
    _add_edges(made, graph)
    for factory in _FACTORIES:
        delattr(made, factory)
    for filled in handed_out:
        filled.__class__ = _FrozenDict
    frozen: MultiDiGraph = networkx.freeze(made)
    return frozen


def _add_vertices(made: Any, graph: Graph) -> None:
    labels, shapes, nodes = graph.vertices.labels, graph.vertices.shapes, made.nodes
    nested = {
        shape: {key: _frozen(value) for key, value in shape.defaults.items() if type(value) in (dict, list)}
        for shape in set(shapes)
    }
    for vertex in graph:
        metadata = graph.metadata(vertex)
        metadata.update(nested[shapes[vertex]], paths=_FrozenDict(metadata["paths"]))
        made.add_node(labels[vertex])
        nodes[labels[vertex]].update(metadata)


def _add_edges(made: Any, graph: Graph) -> None:
    labels, links = graph.vertices.labels, graph.links
    keyed = {
        shape: [(subsystem, _frozen({**shape.metadata, "subsystem": subsystem})) for subsystem in shape.relations]
        for shape in set(links.shapes)
    }
    for edge in graph.edge_rows():
        source, target = labels[links.sources[edge]], labels[links.targets[edge]]
        for subsystem, attributes in keyed[links.shapes[edge]]:
            # Not as keywords, which a site's own "key" would be taken for.
            made.add_edge(source, target, subsystem)
            made.get_edge_data(source, target, subsystem).update(attributes)


def from_networkx(graph: DiGraph, old: Graph | None) -> Graph:
    """A directed graph, checked and in Fluxion's terse form. Keys beside the metadata are kept from `old`."""
    import networkx

    if not isinstance(graph, networkx.DiGraph):
        raise TypeError(f"expected a directed networkx graph, not {type(graph).__name__}")
    beside_vertices, beside_edges = {}, {}
    if old:
        samples = ((vertex, old.vertices.shapes[vertex].sample) for vertex in old)
        beside_vertices = {old.label(vertex): sample for vertex, sample in samples if len(sample) > 2}
        beside_edges = {
            (old.label(source), old.label(target)): shape.sample
            for source, target, shape in old.edges()
            if len(shape.sample) > 2
        }
    vertices = [
        {**beside_vertices.get(str(vertex), {}), "id": str(vertex), "metadata": attributes}
        for vertex, attributes in graph.nodes(data=True)
    ]
    findings = Findings()
    value = checked_copy(
        {**graph.graph, "nodes": vertices, "edges": list(_edges(graph, beside_edges))}, _PATH, findings
    )
    findings.raise_errors()
    made = read_graph(value, _PATH, findings)
    findings.raise_errors()
    assert made
    return _terse(_with_paths(_with_unique_ids(made)))


def _edges(graph: Any, old: dict[tuple[str, str], Json]) -> Iterator[Json]:
    if graph.is_multigraph():
        edges = graph.edges(keys=True, data=True)
    else:
        edges = ((source, target, None, attributes) for source, target, attributes in graph.edges(data=True))
    for source, target, key, attributes in edges:
        subsystem = key if isinstance(key, str) else attributes.get("subsystem", CONTAINMENT)
        if attributes.get("subsystem", subsystem) != subsystem:
            ends = f"{quote(str(source))} to {quote(str(target))}"
            raise Error(f"the edge from {ends} has the key {quote(key)}, but another subsystem in its attributes")
        edge = {**old.get((str(source), str(target)), {}), "source": str(source), "target": str(target)}
        edge["metadata"] = {**attributes, "subsystem": subsystem}
        if edge["metadata"] == {"subsystem": CONTAINMENT}:
            del edge["metadata"]
        yield edge


def _with_unique_ids(graph: Graph) -> Graph:
    """Fluxion needs one where a label is no number."""
    draft, numbers = Draft(graph), count(graph.unused_number())
    for vertex in graph:
        if number_of(graph.label(vertex)) < 0 and graph.unique_id(vertex) < 0:
            draft.set(((vertex, vertex + 1),), "uniq_id", next(numbers))
    return draft.done()


def _with_paths(graph: Graph) -> Graph:
    """Fluxion needs them too, and they follow from the edges."""
    draft, level = Draft(graph), graph.roots()
    while level:
        for vertex in ranges.members(level):
            if not graph.vertices.shapes[vertex].paths:
                above = "" if (parent := graph.parent(vertex)) is None else draft.path(parent)
                draft.set_paths(vertex, {CONTAINMENT: f"{above}/{graph.name(vertex)}"})
        level = ranges.unite(map(graph.children, ranges.members(level)))
    return draft.done()


def _terse(graph: Graph) -> Graph:
    """The graph without what Fluxion would fill in the same."""
    needless: defaultdict[str, list[int]] = defaultdict(list)
    for shape, alike in groupby(graph, graph.vertices.shapes.__getitem__):
        given, kind, vertices = shape.metadata, shape.type, list(alike)
        for key, default in {**FIXED_DEFAULTS, "basename": kind, "properties": {}}.items():
            if key != "rank" and given.get(key, ...) == default:
                needless[key] += vertices
        for vertex in vertices:
            full = graph.metadata(vertex)
            is_default = {
                "rank": full["rank"] == -1,
                "uniq_id": full["uniq_id"] == number_of(graph.label(vertex)),
                "id": full["id"] == default_id(kind, graph.vertices.names[vertex], full["uniq_id"]),
                # A node's name is its host's, and its id may come from it.
                "name": kind not in TARGET_TYPES and full["name"] == f"{full['basename']}{full['id']}",
            }
            for key in filter(is_default.get, is_default):
                needless[key].append(vertex)
    draft = Draft(graph)
    for key, found in needless.items():
        draft.set(tuple(stretches(found)), key, None)
    return draft.done()
