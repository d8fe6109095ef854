"""Placing a job whose resources are any tree: the counts of its ranges, the ids that it gets, or what it lacks."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from .._findings.errors import Error
from .._findings.messages import counted, listed, shorten
from .._ids import ranges, spans
from .._ids.ranges import Ranges
from .._resources import children as child
from .._resources.children import Children
from .._resources.resources import combine
from .counts import Count, most_that_fit
from .errors import Shortage, amount_text
from .hierarchy import Container, Domain
from .inventory import Inventory
from .masks import Mask
from .matching import Candidates
from .node_table import Match, Selection, Tables
from .nodes import domains_of
from .order import NodeOrder
from .packing import Share, Vector
from .shapes import SLOT, Resource, Siblings, Tree
from .slots import ids_covering, ids_for
from .tree_search import Leaves, Nodes, Place, TreeSearch, nodes_in, with_leaves
from .wants import Demand, demand_of

# The positions that lead to one resource in a tree.
_Address = tuple[int, ...]


class TreeMatcher:
    """As `Matcher`, for a Tree."""

    def __init__(self, inventory: Inventory, tables: Tables, eligible: Mask, order: NodeOrder) -> None:
        self._inventory = inventory
        self._tables = tables
        self._eligible = eligible
        self._order = order
        self._search = TreeSearch(inventory, tables, eligible, order)
        self._top = Place(inventory.hierarchy.top)

    def match(self, tree: Tree) -> Match | None:
        """Each range of counts gets the most that fit, the outermost first."""
        resources = next(filter(self._fit, tree.alternatives), None)
        if resources is None:
            return None
        for address, resource in _by_level(resources):
            if resource.amount.is_range:
                most = most_that_fit(resource.amount, partial(self._fit_with, resources, address))
                resources = _with_count(resources, address, most)
        self._search.effort.renew()
        builder = _MatchBuilder(self._inventory, self._tables, self._search, self._order)
        builder.take_from(self._top, demand_of(resources, self._inventory))
        return builder.match(slots=_slot_count(resources) or 1)

    def fits(self, tree: Tree) -> bool:
        return any(map(self._fit, tree.alternatives))

    def candidates(self, tree: Tree) -> Candidates:
        return Candidates(self._search.usable, 1, suffice=False)

    def shortage(self, tree: Tree) -> Shortage:
        """The innermost resource that would not fit even alone. If each would, it is all of them together."""
        resources, units = tree.alternatives[0], self._inventory.consumables.units
        for resource, needed in _with_totals(resources, 1):
            alone = (resource._replace(amount=Count(needed, needed)),)
            fit_with = partial(self._fit_with, alone, (0,))
            if not fit_with(needed):
                found = most_that_fit(Count(1, needed), fit_with) if fit_with(1) else 0
                return Shortage(resource.kind, needed, found, (), units, need=self._words(alone))
        return Shortage(SLOT, 1, 0, (), units, need=f"{self._words(resources)} all at once")

    def _fit(self, resources: Siblings) -> bool:
        demand = demand_of(resources, self._inventory)
        return bool(self._search.usable) and self._search.shares(self._top, demand) is not None

    def _fit_with(self, resources: Siblings, address: _Address, count: int) -> bool:
        """Whether another count is known to fit. A job is better off with less than the most than with an error."""
        try:
            return self._fit(_with_count(resources, address, count))
        except Error:
            return False

    def _words(self, resources: Siblings) -> str:
        """Such as `2 racks, each with 3 whole nodes`."""
        phrases = []
        for resource in resources:
            kind, count = resource.kind, resource.amount.least
            if kind in self._inventory.leaf_kinds and not resource.inside:
                units = {kind: resource.unit} if resource.unit else self._inventory.consumables.units
                phrase = amount_text(kind, count, units, "")
            else:
                noun = "whole " + shorten(kind) if resource.exclusive and kind != SLOT else shorten(kind)
                phrase = counted(count, noun, noun if noun.endswith("s") else "")
            if resource.ids is not None:
                phrase += f" among {shorten(str(resource.ids)) or 'no ids'}"
            if resource.inside:
                comma, link = (",", "each with") if count > 1 else ("", "with")
                contents = f"{link} {self._words(resource.inside)}"
                phrase += f" ({contents})" if len(resources) > 1 else f"{comma} {contents}"
            phrases.append(phrase)
        return listed(phrases)


class _MatchBuilder:
    """Gathers the ids and the vertices of a placement that the search has found."""

    def __init__(self, inventory: Inventory, tables: Tables, search: TreeSearch, order: NodeOrder) -> None:
        self._inventory = inventory
        self._tables = tables
        self._search = search
        self._order = order
        self._on_nodes: list[tuple[int, int, Children]] = []
        self._in_containers: dict[int, Children] = {}
        self._whole_domains: list[tuple[int, int, Domain]] = []
        self._whole_containers: list[Container] = []

    def take_from(self, place: Place, demand: Demand) -> None:
        """Meet a demand from the parts of a container."""
        for part, start, stop, amounts in self._shares(place, demand):
            if isinstance(part, Leaves):
                assert part.container
                self._take_leaves(part.container, _ids_of(part, amounts))
            elif isinstance(part, Nodes):
                self._take_nodes(part.rank + start, part.rank + stop, part.place, demand, amounts)
            else:
                itself, inside = self._search.role(part, demand, amounts)
                if itself and itself.is_exclusive:
                    self._whole_containers.append(part.vertex)
                self.take_from(part, inside)

    def match(self, slots: int) -> Match:
        bits, enclosed = self._inventory.bits, nodes_in(self._whole_containers)
        for container in self._whole_containers:
            for each in with_leaves(container):
                self._take_leaves(each, each.leaves)
        used = bits.mask_of(ranges.merge(span[:2] for span in self._on_nodes))
        # The job runs on all that it may of a whole rack, but on a storage node only if it asked for that.
        for start, stop in bits.ranges_in(enclosed & self._search.usable & (self._inventory.compute_nodes | used)):
            self._whole_domains += spans.clip(self._inventory.hierarchy.nodes, ((start, stop),))
        whole_nodes = ranges.merge((start, stop) for start, stop, domain in self._whole_domains if not domain.path)
        on_nodes = combine(sorted(self._on_nodes), self._inventory.whole(whole_nodes), child.unite)
        held = Selection(
            spans.joined(on_nodes or [self._any_core()]),
            [(number, number + 1, ids) for number, ids in sorted(self._in_containers.items())],
            self._inventory.whole(tuple(bits.ranges_in(enclosed))),
        )
        is_exclusive = whole_nodes == spans.covered(held.nodes)
        return Match(held, slots, is_exclusive, ranges.unite(self._whole_vertices(is_exclusive)))

    def _any_core(self) -> tuple[int, int, Children]:
        """A job that asks only for storage must still run somewhere."""
        rank, _, state = next(self._order.states(self._tables.nodes, self._search.usable))
        return rank, rank + 1, ids_covering(state.type, state.available, {"core": 1})

    def _whole_vertices(self, has_whole_nodes: bool) -> Iterator[Ranges]:
        for container in self._whole_containers:
            rows = (each.row for each in container.walk() if isinstance(each, Container))
            yield ranges.from_ids(row for row in rows if row is not None)
        if has_whole_nodes:
            return
        for start, stop, domain in self._whole_domains:
            yield from (self._inventory.hierarchy.rows_of_domain(rank, domain) for rank in range(start, stop))

    def _shares(self, place: Place, demand: Demand) -> list[Share]:
        shares = self._search.shares(place, demand)
        assert shares is not None
        return shares

    def _take_leaves(self, container: Container, ids: Children) -> None:
        self._in_containers[container.number] = child.unite(self._in_containers.get(container.number, ()), ids)

    def _take_nodes(self, start: int, stop: int, node: Place, demand: Demand, amounts: Vector) -> None:
        state = node.state
        assert state
        assert isinstance(node.vertex, Domain)
        cores_with_parts = node.vertex.cores_with_parts
        whole: list[Domain] = []
        (want, count), *others = [(want, amount) for (want, _), amount in zip(demand, amounts) if amount]
        if want.need and not want.is_exclusive and not others and not cores_with_parts:
            ids = ids_for(state, want.need, count)
        else:
            ids = self._ids_in(node, demand, amounts, whole)
        for core in cores_with_parts:
            if child.intersect(core.all_leaves, ids):
                ids = child.unite(ids, core.itself)
        if "core" not in dict(ids):
            # No task could run there without one. It comes from the socket of the rest, if that has one.
            near = (each.available for each in domains_of(state.type, state.available, 0) if "core" in each.amounts)
            domain = next((available for available in near if child.intersect(available, ids)), state.available)
            ids = child.unite(ids, ids_covering(state.type, domain, {"core": 1}))
        self._on_nodes.append((start, stop, ids))
        self._whole_domains += [(start, stop, domain) for domain in whole]

    def _ids_in(self, place: Place, demand: Demand, amounts: Vector, whole: list[Domain]) -> Children:
        """The ids with which a domain gives these amounts. The domains that the job gets whole are added to `whole`."""
        itself, inside = self._search.role(place, demand, amounts)
        if itself and itself.is_exclusive:
            assert isinstance(place.vertex, Domain)
            whole.append(place.vertex)
            return place.vertex.all_leaves
        ids: Children = ()
        for part, _, _, share in self._shares(place, inside):
            found = _ids_of(part, share) if isinstance(part, Leaves) else self._ids_in(part, inside, share, whole)
            ids = child.unite(ids, found)
        return ids


def _ids_of(leaves: Leaves, amounts: Vector) -> Children:
    return ids_covering(leaves.type, leaves.children, {leaves.kind: sum(amounts)})


def _by_level(resources: Siblings) -> list[tuple[_Address, Resource]]:
    found: list[tuple[_Address, Resource]] = [((index,), resource) for index, resource in enumerate(resources)]
    for address, resource in found:
        found += [((*address, index), inner) for index, inner in enumerate(resource.inside)]
    return found


def _with_count(resources: Siblings, address: _Address, count: int) -> Siblings:
    index, *rest = address
    old = resources[index]
    if rest:
        new = old._replace(inside=_with_count(old.inside, tuple(rest), count))
    else:
        new = old._replace(amount=Count(count, count))
    return (*resources[:index], new, *resources[index + 1 :])


def _with_totals(resources: Siblings, times: int) -> Iterator[tuple[Resource, int]]:
    """Each resource, with how many the job needs in all. Inner ones come first."""
    for resource in resources:
        total = times * resource.amount.least
        yield from _with_totals(resource.inside, total)
        yield resource, total


def _slot_count(resources: Siblings) -> int:
    """How many slots there are for tasks. A slot around other slots only groups them."""
    total = 0
    for resource in resources:
        inner = _slot_count(resource.inside)
        if inner:
            total += resource.amount.least * inner
        elif resource.kind == SLOT:
            total += resource.amount.least
    return total
