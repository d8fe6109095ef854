"""What a job holds, and where the claims of several jobs conflict."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property, lru_cache
from itertools import islice
from typing import NamedTuple

from .._document.parsed import ParsedR
from .._graph.dialect import CHILD_TYPES
from .._graph.graph import Graph
from .._ids import ranges, spans
from .._ids.ranges import Ranges
from .._ids.spans import Spans
from .._resources import children as child
from .._resources.children import Children
from .._resources.resources import combine, unite_all

# The ids of cores and GPUs on each rank, as R_lite lists them.
Ids = Spans[Children]


class Vertex(NamedTuple):
    """A vertex as Fluxion finds it. The rank tells apart the vertices of brokers that share a host."""

    path: str
    rank: int


class Claim(NamedTuple):
    """What one job holds. R_lite gives the ids, and only a graph can give the rest."""

    ids: Ids = ()
    # The ranks on which no other job may run.
    whole_nodes: Ranges = ()
    # The other vertices that it holds exclusively, such as memory, an SSD or a socket, with all that they contain.
    vertices: frozenset[Vertex] = frozenset()
    # The vertices that it uses without holding them, such as its rack. No other job may hold these exclusively.
    shared_vertices: frozenset[Vertex] = frozenset()
    # Those of `vertices` outside `whole_nodes` that may contain cores or nodes, such as a socket or a rack.
    domains: frozenset[Vertex] = frozenset()

    def union(self, other: Claim) -> Claim:
        vertices = self.vertices | other.vertices
        return Claim(
            _union(self.ids, other.ids),
            ranges.union(self.whole_nodes, other.whole_nodes),
            vertices,
            (self.shared_vertices | other.shared_vertices) - vertices,
            self.domains | other.domains,
        )


def claim_of(job: ParsedR) -> Claim:
    """What a job holds according to its R."""
    join = job.join if job.scheduling else None
    if join is None:
        return Claim(job.resources.children)
    graph = join.graph
    held_ranks = [rank for rank, node in join.target_of.items() if graph.is_exclusive(node)]
    whole_nodes = join.ranks if len(held_ranks) == len(join.target_of) else ranges.from_ids(held_ranks)
    nodes = set(join.target_of.values())
    listed_kinds = {kind for _, _, children in job.resources.children for kind, _ in children}
    exclusive: set[Vertex] = set()
    shared: set[Vertex] = set()
    domains: set[Vertex] = set()
    for kind, vertices in graph.types().items():
        if kind in CHILD_TYPES or kind in listed_kinds:
            continue
        for vertex in ranges.members(vertices):
            if vertex in nodes or not (path := graph.path(vertex)):
                continue
            found = Vertex(path, graph.rank(vertex))
            if not graph.is_exclusive(vertex):
                shared.add(found)
                continue
            exclusive.add(found)
            # Memory and SSDs have a size, and contain nothing.
            if graph.size(vertex) == 1 and not ranges.contains(whole_nodes, found.rank):
                domains.add(found)
    shared -= exclusive
    return Claim(job.resources.children, whole_nodes, frozenset(exclusive), frozenset(shared), frozenset(domains))


class VertexFinder:
    """Finds the vertices of claims in an inventory's graph. Keep one for many claims, since it builds an index."""

    def __init__(self, graph: Graph) -> None:
        self._graph = graph

    def subtrees(self, vertices: Iterable[Vertex]) -> Ranges:
        """The inventory's vertices for those of a claim, with all that they contain. Unknown ones are left out."""
        found: list[int] = []
        for path, rank in vertices:
            candidates = self._by_path.get(path, [])
            found += [vertex for vertex in candidates if self._graph.rank(vertex) == rank] or candidates
        return self._graph.subtree(ranges.from_ids(found))

    @cached_property
    def _by_path(self) -> dict[str, list[int]]:
        graph = self._graph
        by_path = defaultdict(list)
        for vertex in ranges.members(ranges.difference(graph.rows, ranges.unite(map(graph.of_type, CHILD_TYPES)))):
            by_path[graph.path(vertex)].append(vertex)
        return by_path


class Conflict(NamedTuple):
    """What one claim has that another has too. Claims are named by their positions in the list that was given."""

    position: int
    contested: Claim
    # The first few claims that it conflicts with.
    rivals: list[int]


class Claims:
    """The claims of many jobs: what they hold together, and where they conflict."""

    def __init__(self, claims: Sequence[Claim]) -> None:
        self._claims = claims
        self._id_tree = _IdTree([claim.ids for claim in claims])
        self.ids = self._id_tree.total
        self.whole_nodes = ranges.unite([claim.whole_nodes for claim in claims if claim.whole_nodes])
        self.domains = {vertex for claim in claims for vertex in claim.domains}

    def conflicts(self, most_rivals: int) -> list[Conflict]:
        """One conflict for each claim that has any, in the order of the claims."""
        found: dict[int, Conflict] = {}
        for conflict in (*self._id_tree.conflicts(most_rivals), *self._exclusive_conflicts(most_rivals)):
            position, contested, rivals = conflict
            if earlier := found.get(position):
                contested = earlier.contested.union(contested)
                rivals = list(dict.fromkeys(earlier.rivals + rivals))[:most_rivals]
            found[position] = Conflict(position, contested, rivals)
        return [found[position] for position in sorted(found)]

    def _exclusive_conflicts(self, most_rivals: int) -> Iterator[Conflict]:
        """A node or vertex that one claim holds exclusively conflicts with every other use of it."""
        # A node's key is its rank.
        owners: defaultdict[int | Vertex, list[int]] = defaultdict(list)
        for position, claim in enumerate(self._claims):
            if claim.whole_nodes or claim.vertices:
                for key in _exclusive_keys(claim):
                    owners[key].append(position)
        if not owners:
            return
        uses = [[key for key in self._keys_used_by(claim) if key in owners] for claim in self._claims]
        if sum(map(len, uses)) == len(set().union(*uses)):
            return
        users = defaultdict(list)
        for position, keys in enumerate(uses):
            for key in keys:
                users[key].append(position)
        for position, keys in enumerate(uses):
            contested = [key for key in keys if len(users[key]) > 1]
            if not contested:
                continue
            own = set(_exclusive_keys(self._claims[position]))
            rivals: set[int] = set()
            for key in contested:
                rivals.update((users if key in own else owners)[key][: most_rivals + 1])
            nodes = ranges.from_ids(key for key in contested if isinstance(key, int))
            vertices = frozenset(key for key in contested if isinstance(key, Vertex))
            yield Conflict(position, Claim((), nodes, vertices), sorted(rivals - {position})[:most_rivals])

    def _keys_used_by(self, claim: Claim) -> Iterable[int | Vertex]:
        ranks = ranges.intersection(spans.covered(claim.ids), self.whole_nodes)
        return [*ranges.members(ranks), *claim.vertices, *claim.shared_vertices]


def _exclusive_keys(claim: Claim) -> Iterable[int | Vertex]:
    return [*ranges.members(claim.whole_nodes), *claim.vertices]


class _IdTree:
    """Finds the ids that several claims have, without comparing the claims in pairs.

    The leaves are the claims' ids, and each level above has the unions of neighbours in the level below.
    The levels are built only if the total is smaller than the sum of the leaves, which means that there is a conflict.
    """

    def __init__(self, claimed: list[Ids]) -> None:
        # In order of rank, most unions only put two lists end to end.
        first_ranks = {position: ids[0][0] for position, ids in enumerate(claimed) if ids}
        self._positions = sorted(first_ranks, key=first_ranks.__getitem__)
        self._leaves = [claimed[position] for position in self._positions]
        self.total = _union_of_all(self._leaves)

    def conflicts(self, most_rivals: int) -> Iterator[Conflict]:
        if _size([self.total]) == _size(self._leaves):
            return
        twice = [common_ids(left, right) for level in self._levels for left, right in zip(level[::2], level[1::2])]
        all_contested = unite_all(filter(None, twice), _union)
        for leaf, ids in enumerate(self._leaves):
            if contested := common_ids(ids, all_contested):
                others = (other for other in self._leaves_with(contested, len(self._levels) - 1, 0) if other != leaf)
                rivals = [self._positions[other] for other in islice(others, most_rivals)]
                yield Conflict(self._positions[leaf], Claim(contested), rivals)

    @cached_property
    def _levels(self) -> list[list[Ids]]:
        levels = [self._leaves]
        while len(level := levels[-1]) > 1:
            unions = list(map(_union, level[::2], level[1::2]))
            odd_one = level[2 * len(unions) :]
            levels.append(unions + odd_one)
        return levels

    def _leaves_with(self, wanted: Ids, height: int, index: int) -> Iterator[int]:
        """The leaves that have any of these ids, below one entry of one level."""
        level = self._levels[height]
        if index >= len(level) or not common_ids(wanted, level[index]):
            return
        if height == 0:
            yield index
        else:
            yield from self._leaves_with(wanted, height - 1, 2 * index)
            yield from self._leaves_with(wanted, height - 1, 2 * index + 1)


def _union_of_all(claimed: list[Ids]) -> Ids:
    """Jobs that share nodes mostly have the very same ranks, and divide them in few ways, so unions are remembered."""
    unite_children = lru_cache(maxsize=None)(child.unite)
    by_ranks: defaultdict[tuple[int, int], list[Children]] = defaultdict(list)
    for ids in claimed:
        for start, stop, children in ids:
            by_ranks[start, stop].append(children)
    # The spans within a layer do not overlap.
    layers: list[list[tuple[int, int, Children]]] = [[]]
    previous_stop = 0
    for (start, stop), shares in sorted(by_ranks.items()):
        if start < previous_stop:
            layers.append([])
        layers[-1].append((start, stop, shares[0] if len(shares) == 1 else unite_all(shares, unite_children)))
        previous_stop = stop
    return unite_all(list[Ids](map(spans.joined, layers)), _union)


def _union(left: Ids, right: Ids) -> Ids:
    if left and right and left[-1][1] <= right[0][0]:
        return [*left[:-1], *spans.joined([left[-1], right[0]]), *right[1:]]
    return combine(left, right, child.unite)


def common_ids(small: Ids, large: Ids) -> Ids:
    within = spans.clip(large, spans.covered(small))
    return combine(spans.clip(small, spans.covered(within)), within, child.intersect) if within else []


def _size(claimed: list[Ids]) -> int:
    ranks_with: defaultdict[Children, int] = defaultdict(int)
    for ids in claimed:
        for start, stop, children in ids:
            ranks_with[children] += stop - start
    return sum(count * child.size(children) for children, count in ranks_with.items())
