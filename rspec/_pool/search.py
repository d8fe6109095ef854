"""One job's search for a placement: its request, and where the caller lets it go."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, Generic, Protocol, TypeVar

from .._findings.errors import Error
from .._findings.messages import describe
from .._ids import ranges
from .._ids.idset import IdSet, IdSetLike, ranges_of
from .counts import exactly
from .errors import Scope, Shortage, busy, no_such_group, unsatisfiable
from .groups import NodeGroups
from .inventory import Inventory
from .jobspec import JobRequest, Jobspec, read_jobspec
from .masks import Mask, node_count
from .matching import Candidates, Matcher, match_whole_nodes
from .node_table import Match, Tables
from .order import BY_RANK, NodeOrder, PlacementPolicy, Ranking
from .shapes import Resource, Shape, Tree
from .status import Status
from .tree_matching import TreeMatcher

T = TypeVar("T")
_COMPARABLE = (list, tuple, range, str, bytes, IdSet, set, frozenset)


class _AnyMatcher(Protocol):
    """`Matcher` takes a Shape, and `TreeMatcher` a Tree."""

    def match(self, shape: Any, /) -> Match | None: ...
    def fits(self, shape: Any, /) -> bool: ...
    def candidates(self, shape: Any, /) -> Candidates: ...
    def shortage(self, shape: Any, /) -> Shortage: ...


class Search:
    """Each method takes the state of the resources and the nodes to use, and changes nothing."""

    __slots__ = ("_groups", "_inventory", "_is_within_ranks", "_order", "eligible", "request")

    def __init__(
        self,
        inventory: Inventory,
        request: JobRequest,
        within: Mask | None,
        order: NodeOrder,
        groups: NodeGroups | None,
    ) -> None:
        self._inventory = inventory
        self.request = request
        eligible = inventory.eligible(request)
        # The nodes that the queue, the constraints and the caller allow.
        self.eligible = eligible if within is None else eligible & within
        self._is_within_ranks = within is not None
        self._order = order
        self._groups = groups

    def whole_nodes(self, status: Status) -> Candidates | None:
        """If all that the job needs is so many idle nodes of some set, that set and that number."""
        return None if self._groups else self._whole_nodes_in_any_group(status)

    def _whole_nodes_in_any_group(self, status: Status) -> Candidates | None:
        shape = self.request.shape
        if not isinstance(shape, Shape) or not shape.exclusive:
            return None
        candidates = status.down.candidates(shape)
        return candidates if candidates.suffice else None

    def place(self, tables: Tables, status: Status, reserved: Mask) -> Match:
        """Raises Busy or Unsatisfiable if there is no placement."""
        online = self.eligible & status.online
        nodes = online & ~reserved if reserved else online
        if match := self._match(tables, nodes, status):
            return match
        self.check(status.present)
        raise busy(
            self.request,
            self._shortage(tables, nodes),
            self._scope(),
            down=node_count((self.eligible & status.present) ^ online),
            partly_down=node_count(online & status.down.partly_down),
            reserved=node_count(online ^ nodes),
        )

    def _match(self, tables: Tables, nodes: Mask, status: Status) -> Match | None:
        shape = self.request.shape
        whole = self._whole_nodes_in_any_group(status)
        if whole and isinstance(shape, Shape) and not shape.has_inner_ranges:
            idle = nodes & whole.nodes & tables.nodes.idle
            if self._groups:
                idle &= next(self._groups.with_enough([([idle], whole.least)], idle, tables.nodes, self._order), 0)
            return match_whole_nodes(shape, tables.nodes, idle, self._order)
        for part in self._parts(tables, nodes, self._order):
            match: Match | None = self._matcher(tables, part, self._order).match(shape)
            if match:
                return match
        return None

    def fits(self, tables: Tables, nodes: Mask) -> bool:
        shape = self.request.shape
        return any(self._matcher(tables, part).fits(shape) for part in self._parts(tables, nodes, BY_RANK))

    def check(self, present: Mask) -> None:
        """Raise Unsatisfiable if the job would not fit these nodes with all free and up."""
        inventory, nodes = self._inventory, self.eligible & present
        if self.fits(inventory.all_up, nodes):
            return
        if self._groups and not self._groups.nodes:
            raise no_such_group(self.request, self._groups.kind, inventory.graph.below(None))
        raise unsatisfiable(self.request, self._shortage(inventory.all_up, nodes), self._scope(), inventory.kinds)

    def _scope(self) -> Scope:
        return Scope(self._is_within_ranks, self._groups.kind if self._groups else None)

    def _matcher(self, tables: Tables, nodes: Mask, order: NodeOrder = BY_RANK) -> _AnyMatcher:
        matcher = Matcher if isinstance(self.request.shape, Shape) else TreeMatcher
        return matcher(self._inventory, tables, nodes, order)

    def _parts(self, tables: Tables, nodes: Mask, order: NodeOrder) -> Iterable[Mask]:
        """The sets of nodes to try, best first."""
        if not self._groups:
            return (nodes,)
        candidates = self._matcher(tables, nodes).candidates(self.request.shape)
        minima = [(tables.nodes.planes(kind), amount) for kind, amount in candidates.totals]
        minima = minima or [([candidates.nodes], candidates.least)]
        groups = self._groups.with_enough(minima, candidates.nodes, tables.nodes, order)
        return (group & nodes for group in groups)

    def _shortage(self, tables: Tables, nodes: Mask) -> Shortage:
        """What is short, in the group that comes nearest if the job must keep to one."""
        parts = list(self._nearest_groups(self._groups, tables, nodes)) if self._groups else [nodes]
        shortages: list[Shortage] = [self._matcher(tables, part).shortage(self.request.shape) for part in parts or [0]]
        return max(shortages, key=lambda shortage: shortage.found)

    def _nearest_groups(self, groups: NodeGroups, tables: Tables, nodes: Mask) -> Iterator[Mask]:
        candidates = self._matcher(tables, nodes).candidates(self.request.shape)
        if candidates.suffice:
            yield groups.fullest(candidates.nodes, tables.nodes) & nodes
        else:
            yield from (group & nodes for group in groups.with_enough((), candidates.nodes, tables.nodes, BY_RANK))


class Searches:
    """Makes searches from a caller's arguments. A scheduler gives the same ones again and again, so they are kept."""

    def __init__(self, inventory: Inventory, policy: PlacementPolicy) -> None:
        self._inventory = inventory
        self._by_policy = NodeOrder(policy)
        self._masks = _Recent(lambda ranks: inventory.bits.mask_of(ranges_of(ranks)))
        self._orders = _Recent(lambda ranks: NodeOrder(policy, self._ranking(ranks)))
        self._groups: dict[str, NodeGroups] = {}

    def of(self, jobspec: Jobspec, within: IdSetLike | None, order: IdSetLike | None, together: str | None) -> Search:
        inventory = self._inventory
        request = inventory.resolved(read_jobspec(jobspec))
        groups = None if together is None else self._groups_of(together)
        if groups and not groups.nodes and groups.kind in inventory.kinds - inventory.leaf_kinds:
            # A vertex inside a node, such as a socket, is asked for as a jobspec would ask for it.
            tree = request.shape.tree if isinstance(request.shape, Shape) else request.shape
            around = Resource(groups.kind, exactly(1), inside=tree.resources)
            request = request._replace(shape=Tree((around,)))
            groups = None
        return Search(
            inventory,
            request,
            None if within is None else self._masks.get(within),
            self._by_policy if order is None else self._orders.get(order),
            groups,
        )

    def _ranking(self, ranks: Any) -> Ranking | None:
        if not isinstance(ranks, (list, tuple, range)):
            ranks = list(ranges.members(ranges.intersection(ranges_of(ranks), self._inventory.resources.ranks)))
        return Ranking(ranks, self._inventory.bits) if ranks else None

    def _groups_of(self, kind: str) -> NodeGroups:
        if not isinstance(kind, str):
            raise Error(f'together must be a type of vertex such as "rack", not {describe(kind)}')
        if kind not in self._groups:
            self._groups[kind] = NodeGroups(kind, self._inventory.groups(kind), self._inventory.bits)
        return self._groups[kind]


@dataclass
class _Entry(Generic[T]):
    given: Any
    # A copy, in case the caller changes what it gave.
    kept: Any
    made: T


class _Recent(Generic[T]):
    """What a function made of the last few sets or lists of ranks. Comparing a long list is faster than hashing it."""

    def __init__(self, make: Callable[[Any], T]) -> None:
        self._make = make
        self._recent: list[_Entry[T]] = []

    def get(self, ranks: Any) -> T:
        if not isinstance(ranks, _COMPARABLE) and isinstance(ranks, Iterable):
            ranks = list(ranks)
        for entry in self._recent:
            if type(entry.kept) is type(ranks) and entry.kept == ranks:
                break
        else:
            kept = _kept(ranks)
            entry = _Entry(ranks, kept, self._make(kept))
            self._recent = [entry, *self._recent[:7]]
        if entry.given is not ranks:
            # Lists compare much faster if they hold the very same numbers.
            entry.given, entry.kept = ranks, _kept(ranks)
        return entry.made


def _kept(ranks: Any) -> Any:
    return ranks.copy() if isinstance(ranks, (list, set)) else ranks
