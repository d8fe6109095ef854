"""Which of a site's nodes a new or changed node is modelled on, and which it is put beside."""

from __future__ import annotations

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from .._graph.graph import Graph
from .._ids.runs import run_of
from .._resources import children as child
from .._resources.children import Children

# How many of the commonest models are considered, and how many on each side of the size that is wanted.
_COMMONEST = 4
_EACH_SIDE = 4


def distance(model: Children, wanted: Children) -> tuple[int, int]:
    """Sorts the best model for a node first. Whether it has GPUs at all says more than the number of its cores."""
    differing_kinds = dict(model).keys() ^ dict(wanted).keys()
    differing_ids = child.size(child.subtract(wanted, model)) + child.size(child.subtract(model, wanted))
    return len(differing_kinds), differing_ids


class Models:
    """The different sets of cores and GPUs that a site's nodes have.

    A search considers only a few, so that it takes no longer on a site whose nodes all differ.
    """

    def __init__(self, nodes: Iterable[Children]) -> None:
        counts = Counter(nodes)
        self._keys = sorted(map(_by_size, counts))
        self._commonest = sorted(counts, key=lambda held: (-counts[held], -child.size(held)))[:_COMMONEST]

    def closest(self, wanted: Children) -> list[Children]:
        """A few that are like `wanted`, the best first. That is `wanted` itself, if a node has it."""
        index = bisect_left(self._keys, _by_size(wanted))
        similar = [held for _, _, held in self._keys[max(index - _EACH_SIDE, 0) : index + _EACH_SIDE]]
        return sorted(dict.fromkeys(self._commonest + similar), key=lambda held: distance(held, wanted))


def _by_size(children: Children) -> tuple[list[str], int, Children]:
    return [kind for kind, _ in children], child.size(children), children


class _Node(NamedTuple):
    # Its name is a prefix and a number, as in elm17.
    prefix: str
    number: int
    vertex: int


class Neighbours:
    """A graph's nodes in order of name, since elm17 usually stands beside elm16 whatever their ranks."""

    def __init__(self, graph: Graph, children: Mapping[int, Children]) -> None:
        """`children` has the cores and GPUs of each node's vertex."""
        self._graph = graph
        self._group_sizes = Counter(map(graph.parent, children))
        self._with_prefix: dict[str, list[_Node]] = defaultdict(list)
        self._with_children: dict[Children, list[_Node]] = defaultdict(list)
        for node in sorted(_Node(*run_of(graph.name(vertex))[:2], vertex) for vertex in children):
            self._with_prefix[node.prefix].append(node)
            self._with_children[children[node.vertex]].append(node)
        self._models = Models(children.values())
        self._closest: dict[Children, list[Children]] = {}

    def model(self, host: str, children: Children) -> int | None:
        """The nearest node of those whose cores and GPUs are most like these."""
        return self._nearest(host, self._most_alike(children))

    def guides(self, children: Children, missing: Children) -> list[int]:
        """Nodes that have some of the `missing` children, and so show where they belong. The best comes first."""
        useful = [held for held in self._closest_to(children) if child.intersect(held, missing)]
        useful.sort(key=lambda held: (child.size(child.subtract(children, held)), child.size(held)))
        return [self._with_children[held][-1].vertex for held in useful]

    def beside(self, host: str, children: Children, replaced: int | None) -> int | None:
        """The node whose parent a new host gets.

        A host that takes the rank of a `replaced` node most likely takes its place, unless its name says otherwise.
        """
        prefix = run_of(host)[0]
        same_prefix = self._with_prefix.get(prefix)
        if replaced is not None and (not same_prefix or run_of(self._graph.name(replaced))[0] == prefix):
            return replaced
        return self._nearest(host, same_prefix or self._most_alike(children))

    def _closest_to(self, children: Children) -> list[Children]:
        if children not in self._closest:
            self._closest[children] = self._models.closest(children)
        return self._closest[children]

    def _most_alike(self, children: Children) -> list[_Node]:
        closest = self._closest_to(children)
        return self._with_children[closest[0]] if closest else []

    def _nearest(self, host: str, nodes: list[_Node]) -> int | None:
        """Of two that are equally near, take the one in the smaller group, which has room."""
        if not nodes:
            return None
        prefix, number = run_of(host)[:2]
        index = bisect_left(nodes, (prefix, number))

        def remoteness(node: _Node) -> tuple[bool, int, int]:
            return node.prefix != prefix, abs(node.number - number), self._group_sizes[self._graph.parent(node.vertex)]

        return min(nodes[max(index - 1, 0) : index + 1], key=remoteness).vertex
