"""Where in a graph new nodes go, and which of its nodes each is most like."""

from __future__ import annotations

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Mapping
from typing import NamedTuple

from .._findings.errors import Error
from .._graph.draft import Draft
from .._graph.graph import Graph
from .._graph.growing import root_of
from .._ids import ranges
from .._ids.abridging import abridged
from .._ids.ranges import Ranges
from .._ids.runs import run_of
from .._resources.children import Children
from .._resources.resources import Resources
from .groups import Group
from .placing import unlikeness


class _Known(NamedTuple):
    stem: str
    number: int
    target: int


class Neighbours:
    """A graph's nodes in order of name, since elm17 is usually bolted beside elm16 whatever their ranks."""

    def __init__(self, graph: Graph, children: Mapping[int, Children]) -> None:
        self._graph = graph
        self._sizes = Counter(map(graph.parent, children))
        self._named: dict[str, list[_Known]] = defaultdict(list)
        self._holding: dict[Children, list[_Known]] = defaultdict(list)
        for known in sorted(_Known(*run_of(graph.name(target))[:2], target) for target in children):
            self._named[known.stem].append(known)
            self._holding[children[known.target]].append(known)
        self._alike: dict[Children, list[_Known]] = {}

    def model(self, host: str, children: Children) -> int | None:
        """The nearest node of those whose cores and GPUs are most like these."""
        return self._nearest(host, self._most_alike(children))

    def beside(self, host: str, children: Children, replaced: int | None) -> int | None:
        """A host that takes the rank of one that leaves most likely takes its place, unless its name says otherwise."""
        namesakes = self._named.get(stem := run_of(host)[0])
        if replaced is not None and (not namesakes or run_of(self._graph.name(replaced))[0] == stem):
            return replaced
        return self._nearest(host, namesakes or self._most_alike(children))

    def _most_alike(self, children: Children) -> list[_Known]:
        if children not in self._alike:
            closest = min(self._holding, key=lambda held: unlikeness(held, children), default=())
            self._alike[children] = self._holding.get(closest, [])
        return self._alike[children]

    def _nearest(self, host: str, nodes: list[_Known]) -> int | None:
        """Of two as near, the one in the smaller group, which has a gap."""
        stem, number = run_of(host)[:2]
        index = bisect_left(nodes, (stem, number))

        def distance(known: _Known) -> tuple[bool, int, int]:
            return known.stem != stem, abs(known.number - number), self._sizes[self._graph.parent(known.target)]

        return min(nodes[max(index - 1, 0) : index + 1], key=distance).target if nodes else None


class Homes:
    """The parent of each new node. It is decided before the graph is changed, since a group that gains a node stays."""

    def __init__(
        self,
        graph: Graph,
        resources: Resources,
        targets: Mapping[int, int],
        beside: Mapping[int, int | None],
        groups: list[Group],
    ) -> None:
        """`targets` has the vertex of each rank that stays, and `beside` a neighbour for each that is new."""
        self._graph, self._resources, self._targets, self._beside = graph, resources, targets, beside
        self._sizes = Counter(upper for target in targets.values() for upper in graph.upward(target))
        newcomers = ranges.from_ids(beside)
        self._groups = {
            index: (group, new)
            for index, group in enumerate(groups)
            if (new := ranges.intersection(group.ranks, newcomers))
        }
        # The innermost group comes last.
        self._group_of = {rank: index for index, (_, new) in self._groups.items() for rank in ranges.members(new)}
        self._vertices = {index: self._existing(group) for index, (group, _) in self._groups.items()}
        self._root: int | None = None

    def in_use(self) -> set[int]:
        """The vertices of the graph that will have a node somewhere below them."""
        homes = [self._neighbours_home(rank) for rank in self._beside if rank not in self._group_of]
        homes += self._vertices.values()
        homes += [self._outer_home(group, new) for group, new in self._groups.values() if group.parent is None]
        used = {home for home in homes if home is not None}
        return {*self._sizes, *(upper for home in used for upper in self._graph.upward(home))}

    def add_groups(self, draft: Draft) -> None:
        graph = self._graph
        kinds = {group.type for group, _ in self._groups.values()}
        last_ids = {kind: max(map(graph.id, ranges.members(graph.of_type(kind))), default=-1) for kind in kinds}
        for index, (group, new) in self._groups.items():
            if self._vertices[index] is None:
                parent = self._outer_home(group, new) if group.parent is None else self._vertices[group.parent]
                number = last_ids[group.type] = last_ids[group.type] + 1
                metadata = {"type": group.type, "id": number}
                self._vertices[index] = draft.add(self._or_root(parent, draft), metadata, f"{group.type}{number}")

    def parent(self, rank: int, draft: Draft) -> int:
        home = self._vertices[self._group_of[rank]] if rank in self._group_of else self._neighbours_home(rank)
        return self._or_root(home, draft)

    def is_guess(self, rank: int) -> bool:
        """Whether the node is put in a group for no better reason than its name."""
        home = None if rank in self._group_of else self._neighbours_home(rank)
        return home is not None and self._graph.parent(home) is not None

    def _or_root(self, home: int | None, draft: Draft) -> int:
        if home is not None:
            return home
        if self._root is None:
            self._root = root_of(self._graph, draft)
        return self._root

    def _neighbours_home(self, rank: int) -> int | None:
        neighbour = self._beside[rank]
        return None if neighbour is None else self._graph.parent(neighbour)

    def _outer_home(self, group: Group, new: Ranges) -> int | None:
        """A new rack goes where the neighbour's rack is, such as in its row."""
        alike = self._around(self._beside[new[0][0]], group.type)
        return None if alike is None else self._graph.parent(alike)

    def _around(self, target: int | None, kind: str) -> int | None:
        uppers = () if target is None else self._graph.upward(target)
        return next((upper for upper in uppers if self._graph.type(upper) == kind), None)

    def _existing(self, group: Group) -> int | None:
        """The vertex that the group's old hosts are in. Hosts that are counted off join it only if they all fit."""
        old = [self._targets[rank] for rank in ranges.members(group.ranks) if rank in self._targets]
        found = Counter(vertex for target in old if (vertex := self._around(target, group.type)) is not None)
        if group.is_named and len(found) > 1:
            hosts = abridged(self._resources.hostlist(group.ranks))
            raise Error(f"the graph has {hosts} in more than one {group.type}, and moving a node would kill its jobs")
        return next(
            (vertex for vertex, inside in found.items() if group.is_named or inside == self._sizes[vertex]), None
        )
