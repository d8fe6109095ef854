"""Fixing the mismatches between Fluxion's graph and an inventory. A new graph is an empty one with those fixed.

Fluxion knows a running job's vertices by path, rank and metadata, so nothing that stays is moved or renamed.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from .._findings.errors import Error
from .._findings.limits import check_listable
from .._findings.messages import shorten
from .._graph import mismatches
from .._graph.alike import AlikeNodes
from .._graph.dialect import CHILD_TYPES, CONTAINMENT, property_names
from .._graph.draft import Draft
from .._graph.graph import Graph
from .._graph.join import children_below
from .._graph.mismatches import Mismatch, MismatchKind
from .._graph.topology import NodeBuilder, NodeReader, Refit
from .._ids import ranges, spans
from .._ids.labels import labelled
from .._ids.ranges import Ranges
from .._resources import children as child
from .._resources.children import Children
from .._resources.resources import Resources
from .._resources.topology import Fit, Topology, fit
from .changes import GUESSED_DOMAINS, ChangeLog
from .groups import Groups, divide
from .hardware import Hardware, XmlByHost, hardware_of
from .neighbours import Neighbours
from .parents import Parents


def synced_graph(
    graph: Graph,
    resources: Resources,
    excluded: Ranges,
    groups: Groups,
    xml: XmlByHost | None,
    log: ChangeLog,
    memory_step: int | None = None,
    memory: spans.Spans[int] = (),
) -> Graph:
    """The graph with every mismatch fixed, and with nothing else changed."""
    vertices = sum((1 + child.size(children)) * (stop - start) for start, stop, children in resources.children)
    check_listable(vertices, "vertices")
    sync = _Sync(graph, resources, excluded, log)
    # Until these are gone, an id may stand for more than one vertex.
    if sync.found["extra-vertex"]:
        sync = _Sync(sync.without_extra_vertices(), resources, excluded, log)
    return sync.run(groups, xml, memory_step, memory)


class _NewHost(NamedTuple):
    rank: int
    name: str
    children: Children


class _Sync:
    def __init__(self, graph: Graph, resources: Resources, excluded: Ranges, log: ChangeLog) -> None:
        self._graph = graph
        self._resources = resources
        self._log = log
        self._join = mismatches.usable_join(graph, resources, excluded)
        self.found: defaultdict[MismatchKind, list[Mismatch]] = defaultdict(list)
        for mismatch in mismatches.find_all(self._join, resources.select(excluded)):
            self.found[mismatch.kind].append(mismatch)
        self._leaving = {node for extra in self.found["extra-host"] for node in ranges.members(extra.vertices)}
        self._reader = NodeReader(AlikeNodes(graph))
        self._fits: dict[tuple[Topology, Children, Hardware | None], Fit] = {}
        self._builders: dict[tuple[Children, Hardware | int | None], tuple[NodeBuilder, bool]] = {}

    def without_extra_vertices(self) -> Graph:
        graph, extra = self._graph, self.found["extra-vertex"]
        for mismatch in extra:
            rank, host = (mismatch.ranks[0][0], graph.name(mismatch.node)) if mismatch.ranks else (-1, "")
            self._log.note("vertex-removed", rank, host, graph.path(mismatch.first_vertex()))
        removed = graph.subtree(ranges.unite([mismatch.vertices for mismatch in extra]))
        return Draft(graph, ranges.difference(graph.rows, removed)).done()

    def run(self, groups: Groups, xml: XmlByHost | None, memory_step: int | None, memory: spans.Spans[int]) -> Graph:
        graph, new_ranks = self._graph, self._ranks("missing-host")
        growing = ranges.union(new_ranks, self._ranks("missing-children"))
        hardware = hardware_of(xml, self._resources, growing, memory_step, memory)
        new_hosts = [
            _NewHost(rank, self._resources.host(rank), children)
            for start, stop, children in spans.clip(self._resources.children, new_ranks)
            for rank in range(start, stop)
        ]
        parents = self._parents_of(new_hosts, groups)
        missing, extra = self._children_by_rank("missing-children"), self._children_by_rank("extra-children")
        refits = {
            rank: self._refit(rank, missing.get(rank, ()), extra.get(rank, ()), spans.value_at(hardware, rank))
            for rank in sorted({*missing, *extra})
        }
        removed = [self._leaving_vertices(parents), *(refit.removed for refit in refits.values())]

        draft = Draft(graph, ranges.difference(graph.rows, ranges.unite(removed)))
        self._fix_ranks(draft)
        self._fix_properties(draft)
        for rank, refit in refits.items():
            refit.add_to(draft, rank)
        parents.add_groups(draft)
        for host in new_hosts:
            self._add_host(draft, host, parents, spans.value_at(hardware, host.rank))
        return draft.done()

    def _ranks(self, kind: MismatchKind) -> Ranges:
        return ranges.unite([mismatch.ranks for mismatch in self.found[kind]])

    def _by_rank(self, kind: MismatchKind) -> Iterator[tuple[int, Mismatch]]:
        return ((rank, mismatch) for mismatch in self.found[kind] for rank in ranges.members(mismatch.ranks))

    def _children_by_rank(self, kind: MismatchKind) -> dict[int, Children]:
        return {rank: mismatch.children for rank, mismatch in self._by_rank(kind)}

    @cached_property
    def _node_of(self) -> dict[int, int]:
        """The vertex of each rank that keeps one, excluded or not."""
        nodes = {**self._join.target_of, **{rank: wrong.node for rank, wrong in self._by_rank("wrong-rank")}}
        others = set(ranges.members(self._graph.targets())).difference(nodes.values(), self._leaving)
        return {**nodes, **{rank: node for node in others if (rank := self._graph.rank(node)) >= 0}}

    @cached_property
    def _neighbours(self) -> Neighbours:
        """A storage node that has no broker is no model for a host."""
        nodes = sorted([*self._node_of.values(), *self._leaving])
        return Neighbours(self._graph, {node: children_below(self._graph, node) for node in nodes})

    # Hosts that go.

    def _leaving_vertices(self, parents: Parents) -> Ranges:
        """A group that is left empty goes too, or Fluxion would give it to a job that asks for one."""
        graph, leaving = self._graph, sorted(self._leaving)
        if not leaving:
            return ()
        staying = self._leaving.symmetric_difference(ranges.members(graph.targets()))
        in_use = parents.gaining_nodes().union(*map(graph.upward, staying))
        for node in leaving:
            if node in in_use:
                raise Error(f"{shorten(graph.name(node))} cannot be removed, since the graph has a node inside it")
            self._log.note("host-removed", graph.rank(node), graph.name(node))

        gone = set(leaving)
        unused = set().union(*map(graph.upward, leaving)) - in_use - gone
        for group in sorted(unused, key=lambda group: graph.path(group).count("/"), reverse=True):
            if graph.parent(group) is not None and gone.issuperset(ranges.members(graph.children(group))):
                gone.add(group)
        for node in leaving:
            for group in graph.upward(node):
                if group in gone and group != node:
                    self._log.note("group-removed", graph.rank(node), graph.name(node), graph.path(group))
        return ranges.unite([ranges.from_ids(gone), *map(graph.all_below, leaving)])

    # Hosts that stay.

    def _fix_ranks(self, draft: Draft) -> None:
        graph = self._graph
        for rank, mismatch in self._by_rank("wrong-rank"):
            draft.set(mismatch.vertices, "rank", rank)
            self._log.note_rank(rank, graph.name(mismatch.node), graph.rank(mismatch.first_vertex()))
        for mismatch in self.found["ranked-group"]:
            draft.set(mismatch.vertices, "rank", None)
            self._log.note("rank-removed", what=graph.path(mismatch.first_vertex()))

    def _fix_properties(self, draft: Draft) -> None:
        graph, lost, gained = self._graph, defaultdict(list), defaultdict(list)
        for rank, mismatch in self._by_rank("extra-property"):
            lost[rank].append(mismatch.property)
        for rank, mismatch in self._by_rank("missing-property"):
            gained[rank].append(mismatch.property)
        for rank in sorted({*lost, *gained}):
            node = self._join.target_of[rank]
            old = graph.properties(node)
            new = {key: old[key] for key, name in zip(old, property_names(old)) if name not in lost[rank]}
            new.update(dict.fromkeys(gained[rank], ""))
            draft.set(((node, node + 1),), "properties", new or None)
            for name in lost[rank]:
                self._log.note("property-removed", rank, graph.name(node), name)
            for name in gained[rank]:
                self._log.note("property-added", rank, graph.name(node), name)

    def _refit(self, rank: int, missing: Children, extra: Children, hardware: Hardware | None) -> Refit:
        """How to give a node the children that it lacks, and to take away those that it should not have."""
        node = self._join.target_of[rank]
        old, host = self._reader.topology(node), self._graph.name(node)
        held = old.ids_of({*CHILD_TYPES, *dict(missing)}) if missing else old.children
        fitted = self._fit(old, child.subtract(child.unite(held, missing), extra), hardware)
        refit = self._reader.refit(node, fitted.topology)
        if extra:
            detail = f", and remove {', '.join(refit.emptied)} with all that is left there" if refit.emptied else ""
            self._log.note("children-removed", rank, host, child.short_text(extra), detail)
        if missing:
            detail = GUESSED_DOMAINS if fitted.is_guess else ""
            self._log.note("children-added", rank, host, child.short_text(missing), detail, fitted.is_guess)
        return refit

    def _fit(self, topology: Topology, children: Children, hardware: Hardware | None) -> Fit:
        key = topology, children, hardware
        if key not in self._fits:
            self._fits[key] = fit(topology, children, self._guides(*key))
        return self._fits[key]

    def _guides(self, topology: Topology, children: Children, hardware: Hardware | None) -> Iterator[Topology]:
        """Topologies that may show where a missing child belongs, the best first."""
        if hardware:
            yield hardware.for_graph(children)
        for node in self._neighbours.guides(children, child.subtract(children, topology.children)):
            yield self._reader.topology(node)

    # Hosts that come.

    def _parents_of(self, new_hosts: list[_NewHost], groups: Groups) -> Parents:
        leaving_with_rank = {self._graph.rank(node): node for node in sorted(self._leaving)}
        neighbours = {
            rank: self._neighbours.beside(name, children, leaving_with_rank.get(rank))
            for rank, name, children in new_hosts
        }
        nodes = self._node_of if new_hosts else {}
        return Parents(self._graph, self._resources, nodes, neighbours, divide(groups, self._resources))

    @cached_property
    def _properties(self) -> spans.Spans[tuple[str, ...]]:
        return list(labelled(self._resources.properties))

    def _add_host(self, draft: Draft, host: _NewHost, parents: Parents, hardware: Hardware | None) -> None:
        graph, model = self._graph, self._neighbours.model(host.name, host.children)
        builder, has_guessed_domains = self._builder(host.children, hardware or model)
        parent, properties = parents.parent(host.rank, draft), spans.value_at(self._properties, host.rank) or ()
        builder.add_node(draft, parent, host.name, host.rank, properties, None if model is None else graph.given(model))

        path, has_guessed_parent = draft.path(parent), parents.is_guess(host.rank)
        detail = f" to {path} (a guess)" if has_guessed_parent else f" to {path}"
        if model is not None and not hardware:
            detail += f", like {graph.name(model)}"
            if has_guessed_domains:
                detail += GUESSED_DOMAINS
            if other_subsystems := sorted(graph.paths(model).keys() - {CONTAINMENT}):
                detail += f", but with no place in {', '.join(other_subsystems)}"
        self._log.note("host-added", host.rank, host.name, path, detail, has_guessed_parent or has_guessed_domains)

    def _builder(self, children: Children, source: Hardware | int | None) -> tuple[NodeBuilder, bool]:
        """The builder of nodes like some hardware or another node, and whether a child's place in them is a guess."""
        if (children, source) not in self._builders:
            if isinstance(source, Hardware):
                topology = source.for_graph(children)
            else:
                topology = Topology() if source is None else self._reader.topology(source)
            fitted = self._fit(topology, children, None)
            self._builders[children, source] = NodeBuilder(fitted.topology), fitted.is_guess
        return self._builders[children, source]
