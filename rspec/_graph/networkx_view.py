"""A Graph as a read-only networkx graph."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NoReturn

from .._os.collector import collector_paused
from .graph import Graph

if TYPE_CHECKING:
    import networkx

    MultiDiGraph = networkx.MultiDiGraph[str]
    DiGraph = networkx.DiGraph[Any]
else:
    # typing.get_type_hints must find these without networkx, which is slow to import.
    MultiDiGraph = DiGraph = Any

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
