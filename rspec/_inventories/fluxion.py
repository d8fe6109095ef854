"""Bringing Fluxion's graph into line with an inventory. A new graph is an empty one, brought into line.

Fluxion knows a running job's vertices by path, rank and metadata, so nothing that stays is moved or renamed.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from itertools import count
from typing import NamedTuple

from .._findings.errors import Error
from .._findings.limits import check_listable
from .._findings.messages import shorten
from .._graph.columns import gathered
from .._graph.dialect import CHILD_TYPES, has_property, property_names
from .._graph.draft import Draft
from .._graph.graph import Graph
from .._graph.growing import with_names
from .._graph.join import Join, children_below
from .._ids import ranges, spans
from .._ids.labels import labelled
from .._ids.ranges import Ranges
from .._json import values
from .._json.values import Json
from .._resources import children as child
from .._resources.children import Children
from .._resources.placement import move_ranks, to_zero
from .._resources.resources import Resources
from . import layouts
from .changes import GUESSED_DOMAINS, Journal
from .groups import Groups, divide
from .homes import Homes, Neighbours
from .inventory import Hardware, XmlByHost, hardware_of
from .layouts import Layout, Place, Stamp

# The keys of a node's metadata that a new node does not take from its model.
_OWN_KEYS = frozenset(["basename", "name", "id", "uniq_id", "rank", "status", "properties", "paths", "ephemeral"])


class _Refit(NamedTuple):
    """How to change alike nodes. Their vertices are given by position among all that is below the node."""

    removed: Ranges
    domains: dict[Place, int]
    stamp: Stamp
    lost: str
    gained: str
    # The domains that go with their last children.
    emptied: str
    is_guess: bool


class _Mould(NamedTuple):
    """How to make alike nodes."""

    stamp: Stamp
    is_guess: bool


def synced_graph(
    graph: Graph, resources: Resources, excluded: Ranges, groups: Groups, xml: XmlByHost | None, journal: Journal
) -> Graph:
    """An excluded host is left as it is found, in the graph or not: Fluxion takes both."""
    return _Sync(graph, resources, excluded, xml, journal).run(groups)


class _Sync:
    def __init__(
        self, graph: Graph, resources: Resources, excluded: Ranges, xml: XmlByHost | None, journal: Journal
    ) -> None:
        check_listable(
            sum((1 + child.size(held)) * (stop - start) for start, stop, held in resources.children), "vertices"
        )
        self._graph, self._resources, self._journal = graph, resources, journal
        self._join = Join(graph, resources)
        self._labels = list(labelled(resources.properties))
        self._held = {target: children_below(graph, target) for target in ranges.members(graph.targets())}
        self._newcomers = ranges.difference(resources.ranks, ranges.union(self._join.ranks, excluded))
        self._lacking = {
            rank: lacking
            for rank, target, children in self._join.targets(resources)
            if children != self._held[target] and (lacking := self._join.lacking(rank))
        }
        self._hardware = hardware_of(xml, resources, ranges.union(self._newcomers, ranges.from_ids(self._lacking)))
        self._layouts: dict[int, Layout] = {}
        self._refits: dict[Hashable, _Refit] = {}
        self._moulds: dict[Hashable, _Mould] = {}

    def run(self, groups: Groups) -> Graph:
        graph, staying = self._graph, set(self._join.target_of.values())
        leaving = [target for target in self._held if target not in staying]
        neighbours = Neighbours(graph, self._held if self._newcomers else {})
        replaced = {graph.rank(target): target for target in leaving}
        beside = {rank: neighbours.beside(host, children, replaced.get(rank)) for rank, host, children in self._new()}
        homes = Homes(graph, self._resources, self._join.target_of, beside, divide(groups, self._resources))
        refits = dict(self._needed_refits())
        removed = [self._removed_hosts(leaving, homes.in_use())]
        removed += [self._rows(rank, refit.removed) for rank, refit in refits.items()]

        draft = Draft(graph, ranges.difference(graph.rows, ranges.unite(removed)))
        for rank, target in self._join.target_of.items():
            self._renumber(draft, rank, target)
            self._relabel(draft, rank, target)
        for rank, refit in refits.items():
            self._refit(draft, rank, refit)
        homes.add_groups(draft)
        for rank, host, children in self._new():
            self._add_host(draft, homes, rank, host, children, neighbours.model(host, children))
        return draft.done()

    # Hosts that go.

    def _removed_hosts(self, leaving: list[int], in_use: set[int]) -> Ranges:
        """A group that is left empty goes too: Fluxion would give it to a job that asks for one."""
        graph = self._graph
        for target in in_use.intersection(leaving):
            raise Error(f"{shorten(graph.name(target))} is to go, but the graph has another node inside it")
        gone = set(leaving)
        for target in leaving:
            self._journal.note("host-removed", graph.rank(target), graph.name(target))
        uppers = {upper for target in leaving for upper in graph.upward(target)} - in_use - gone
        for upper in sorted(uppers, key=lambda upper: -graph.path(upper).count("/")):
            if graph.parent(upper) is not None and gone.issuperset(ranges.members(graph.children(upper))):
                gone.add(upper)
        for target in leaving:
            for upper in gone.intersection(graph.upward(target)) - {target}:
                self._journal.note("group-removed", graph.rank(target), graph.name(target), graph.path(upper))
        return ranges.unite([ranges.from_ids(gone), *map(graph.all_below, leaving)])

    # Hosts that stay.

    def _renumber(self, draft: Draft, rank: int, target: int) -> None:
        if wrong := self._join.misranked(rank):
            draft.set(wrong, "rank", rank)
            first = target if ranges.contains(wrong, target) else wrong[0][0]
            self._journal.note_rank(rank, self._graph.name(target), self._graph.rank(first))

    def _relabel(self, draft: Draft, rank: int, target: int) -> None:
        own, names = self._graph.properties(target), spans.value_at(self._labels, rank) or ()
        lost = {key: name for key, name in zip(own, property_names(own)) if key not in names and name not in names}
        kept = {key: value for key, value in own.items() if key not in lost}
        gained = [name for name in names if not has_property(kept, name)]
        if lost or gained:
            draft.set(((target, target + 1),), "properties", with_names(kept, names) or None)
        for name in lost.values():
            self._journal.note("property-removed", rank, self._graph.name(target), name)
        for name in gained:
            self._journal.note("property-added", rank, self._graph.name(target), name)

    def _needed_refits(self) -> Iterator[tuple[int, _Refit]]:
        graph = self._graph
        for rank, target, children in self._join.targets(self._resources):
            if children == self._held[target]:
                continue
            rows, hardware = graph.all_below(target), spans.value_at(self._hardware, rank)
            position = dict(zip(ranges.members(rows), count()))
            columns = graph.vertices.shapes, graph.vertices.ids, graph.vertices.leaves
            parents = tuple(map(position.get, gathered(graph.links.parents, rows)))
            key = children, hardware, parents, *(tuple(gathered(column, rows)) for column in columns)
            if key not in self._refits:
                self._refits[key] = self._plan(target, position, children, hardware)
            if self._refits[key].lost or self._refits[key].gained:
                yield rank, self._refits[key]

    def _plan(self, target: int, position: dict[int, int], children: Children, hardware: Hardware | None) -> _Refit:
        graph = self._graph
        places = layouts.places_in(graph, target)
        old = layouts.from_graph(graph, places)
        new, is_guess = layouts.fitted(old, children, self._guides(children, hardware))
        added = {place: metadata for place, metadata in new.items() if place not in old}
        removed = [vertex for vertex, place in places.items() if place not in new]
        homes = {place[:-1] for place in added}
        below = graph.below(target)
        held = child.children_of({kind: graph.ids(below.get(kind, ())) for kind in {*CHILD_TYPES, *dict(children)}})
        return _Refit(
            removed=ranges.from_ids(position[vertex] for vertex in removed),
            domains={place: position[vertex] for vertex, place in places.items() if place in homes},
            stamp=Stamp(added),
            lost=child.short_text(child.subtract(held, children)),
            gained=child.short_text(child.subtract(children, held)),
            emptied=", ".join(places[vertex][-1] for vertex in removed if graph.children(vertex)),
            is_guess=is_guess,
        )

    def _rows(self, rank: int, positions: Ranges) -> Ranges:
        below = self._graph.all_below(self._join.target_of[rank])
        return move_ranks(positions, [(start + by, stop + by, -by) for start, stop, by in to_zero(below)])

    def _refit(self, draft: Draft, rank: int, refit: _Refit) -> None:
        target = self._join.target_of[rank]
        host = self._graph.name(target)
        if refit.lost:
            how = f", and so {refit.emptied} with all that is in there" if refit.emptied else ""
            self._journal.note("children-removed", rank, host, refit.lost, how)
        if refit.gained:
            domains = {place: self._rows(rank, ((at, at + 1),))[0][0] for place, at in refit.domains.items()}
            refit.stamp.apply(draft, {(): target, **domains}, rank)
            self._journal.note(
                "children-added", rank, host, refit.gained, GUESSED_DOMAINS * refit.is_guess, refit.is_guess
            )

    # Hosts that come.

    def _new(self) -> Iterator[tuple[int, str, Children]]:
        for start, stop, children in spans.clip(self._resources.children, self._newcomers):
            for rank in range(start, stop):
                yield rank, self._resources.host(rank), children

    def _add_host(
        self, draft: Draft, homes: Homes, rank: int, host: str, children: Children, model: int | None
    ) -> None:
        graph, hardware = self._graph, spans.value_at(self._hardware, rank)
        given = {} if model is None else graph.given(model)
        metadata: Json = {"type": "node", **{key: values.copy(given[key]) for key in given if key not in _OWN_KEYS}}
        metadata.update(name=host, rank=rank)
        if not host[-1].isdigit():
            # As Fluxion numbers such a host in a job that has no graph.
            metadata["id"] = -1
        if names := spans.value_at(self._labels, rank):
            metadata["properties"] = with_names({}, names)
        parent = homes.parent(rank, draft)
        mould = self._mould(children, hardware or model)
        mould.stamp.apply(draft, {(): draft.add(parent, metadata, host)}, rank)

        home = draft.path(parent)
        how = f" to {home}" + " (a guess)" * homes.is_guess(rank)
        if model is not None and not hardware:
            how += f", like {graph.name(model)}" + GUESSED_DOMAINS * mould.is_guess
            if others := sorted(graph.paths(model).keys() - {"containment"}):
                how += f", but with no place in {', '.join(others)}"
        self._journal.note("host-added", rank, host, home, how, homes.is_guess(rank) or mould.is_guess)

    def _mould(self, children: Children, source: Hardware | int | None) -> _Mould:
        if (children, source) not in self._moulds:
            if isinstance(source, Hardware):
                # R_lite may list memory itself, with ids of its own.
                listed = dict(children).keys() - set(CHILD_TYPES)
                layout = {at: data for at, data in layouts.from_hardware(source).items() if data["type"] not in listed}
            else:
                layout = {} if source is None else self._layout(source)
            fit = layouts.fitted(layout, children, self._guides(children, None))
            self._moulds[children, source] = _Mould(Stamp(fit.layout), fit.is_guess)
        return self._moulds[children, source]

    def _guides(self, children: Children, hardware: Hardware | None) -> Iterator[Layout]:
        """Layouts that may show where a child belongs, the best first."""
        if hardware:
            yield layouts.from_hardware(hardware)
        kinds = {held: target for target, held in self._held.items()}
        for held in sorted(kinds, key=lambda held: (child.size(child.subtract(children, held)), child.size(held))):
            yield self._layout(kinds[held])

    def _layout(self, target: int) -> Layout:
        if target not in self._layouts:
            self._layouts[target] = layouts.from_graph(self._graph, layouts.places_in(self._graph, target))
        return self._layouts[target]
