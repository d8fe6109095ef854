"""Which rack, or other vertex of a graph, each new node goes in."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping

from .._findings.errors import Error
from .._graph.draft import Draft
from .._graph.graph import Graph
from .._graph.growing import root_of
from .._ids import ranges
from .._ids.abridging import abridged
from .._resources.resources import Resources
from .groups import Group


class Parents:
    """The parent of each new node. It is chosen before the graph is changed, since a group that gains a node stays."""

    def __init__(
        self,
        graph: Graph,
        resources: Resources,
        nodes: Mapping[int, int],
        neighbours: Mapping[int, int | None],
        groups: list[Group],
    ) -> None:
        """`nodes` has the vertex of each rank that stays, and `neighbours` has a neighbour's for each new rank."""
        self._graph = graph
        self._resources = resources
        self._nodes = nodes
        self._neighbours = neighbours
        self._nodes_below = Counter(ancestor for node in nodes.values() for ancestor in graph.upward(node))
        # The groups that gain a node, by their position among all groups.
        self._groups: dict[int, Group] = {}
        self._first_new_rank: dict[int, int] = {}
        self._innermost_group: dict[int, int] = {}
        new_ranks = ranges.from_ids(neighbours)
        for index, group in enumerate(groups):
            if gained := ranges.intersection(group.ranks, new_ranks):
                self._groups[index] = group
                self._first_new_rank[index] = gained[0][0]
                self._innermost_group.update(dict.fromkeys(ranges.members(gained), index))
        # None for a group that is yet to be added.
        self._group_vertices = {index: self._existing_vertex(group) for index, group in self._groups.items()}
        self._root: int | None = None
        for index, group in self._groups.items():
            if group.name and self._group_vertices[index] is None:
                of_type = ranges.members(graph.of_type(group.type))
                self._group_vertices[index] = next((each for each in of_type if graph.name(each) == group.name), None)

    def gaining_nodes(self) -> set[int]:
        """The vertices of the graph that will have a new node somewhere below them."""
        parents = {self._neighbours_parent(rank) for rank in self._neighbours if rank not in self._innermost_group}
        parents.update(self._group_vertices.values())
        parents.update(self._outermost_parent(index) for index, group in self._groups.items() if group.parent is None)
        return {ancestor for parent in parents if parent is not None for ancestor in self._graph.upward(parent)}

    def add_groups(self, draft: Draft) -> None:
        """Add the groups that the graph lacks. Each type is numbered on from the graph's highest id."""
        graph = self._graph
        kinds = {group.type for group in self._groups.values()}
        last_ids = {kind: max(map(graph.id, ranges.members(graph.of_type(kind))), default=-1) for kind in kinds}
        for index, group in self._groups.items():
            if self._group_vertices[index] is None:
                parent = self._outermost_parent(index) if group.parent is None else self._group_vertices[group.parent]
                last_ids[group.type] += 1
                metadata = {"type": group.type, "id": last_ids[group.type]}
                if group.name:
                    metadata["name"] = group.name
                name = group.name or f"{group.type}{last_ids[group.type]}"
                self._group_vertices[index] = draft.add(self._or_root(parent, draft), metadata, name)

    def parent(self, rank: int, draft: Draft) -> int:
        if rank in self._innermost_group:
            return self._or_root(self._group_vertices[self._innermost_group[rank]], draft)
        return self._or_root(self._neighbours_parent(rank), draft)

    def is_guess(self, rank: int) -> bool:
        """Whether the node is put in a group only because its neighbour is there."""
        parent = None if rank in self._innermost_group else self._neighbours_parent(rank)
        return parent is not None and self._graph.parent(parent) is not None

    def _or_root(self, parent: int | None, draft: Draft) -> int:
        if parent is not None:
            return parent
        if self._root is None:
            self._root = root_of(self._graph, draft)
        return self._root

    def _neighbours_parent(self, rank: int) -> int | None:
        neighbour = self._neighbours[rank]
        return None if neighbour is None else self._graph.parent(neighbour)

    def _outermost_parent(self, index: int) -> int | None:
        """The parent of a group that is in no other. A new rack goes beside the neighbour's rack, as in its row."""
        sibling = self._ancestor(self._neighbours[self._first_new_rank[index]], self._groups[index].type)
        return None if sibling is None else self._graph.parent(sibling)

    def _ancestor(self, node: int | None, kind: str) -> int | None:
        if node is None:
            return None
        return next((vertex for vertex in self._graph.upward(node) if self._graph.type(vertex) == kind), None)

    def _existing_vertex(self, group: Group) -> int | None:
        """The vertex that the group's old hosts are in.

        A group that was given only as a size is that vertex only if the vertex has no other hosts.
        """
        old_nodes = [self._nodes[rank] for rank in ranges.members(group.ranks) if rank in self._nodes]
        counts = Counter(vertex for node in old_nodes if (vertex := self._ancestor(node, group.type)) is not None)
        if group.is_named and len(counts) > 1:
            hosts = abridged(self._resources.hostlist(group.ranks))
            raise Error(f"the graph has {hosts} in more than one {group.type}, and moving a node would kill its jobs")
        for vertex, count in counts.items():
            if group.is_named or count == self._nodes_below[vertex]:
                return vertex
        return None
