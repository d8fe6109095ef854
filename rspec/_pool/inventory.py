"""All that a pool knows of its inventory and configuration. It never changes, so copies of a pool share it."""

from __future__ import annotations

import json
from collections.abc import Iterable
from typing import Literal

from .._config.model import SiteModel
from .._document import operations
from .._document.document import parsed_r
from .._document.parsed import ParsedR
from .._findings.messages import listed, near_miss, quote
from .._graph import domains
from .._graph.graph import empty_graph
from .._graph.join import Join
from .._ids import ranges, spans
from .._ids.ranges import Ranges
from .._ids.spans import Spans
from .._json.values import Json
from .._recovery.claims import VertexFinder, claim_of
from .._resources import children as child
from .._resources.children import Children
from .._resources.constraint import matching_ranks
from .._resources.resources import combine
from .consumables import Consumables
from .errors import Unsatisfiable
from .jobspec import JobRequest
from .masks import Mask
from .node_table import NodeTable, Selection, Tables
from .node_types import read_node_types

_CONSTRAINTS_REMEMBERED = 64


class Inventory:
    def __init__(self, site: SiteModel) -> None:
        self.site = site
        self._parts = parts = operations.remapped(parsed_r(site.inventory))
        self.resources = resources = parts.resources
        writer = parts.scheduling
        join = writer.join(resources) if writer and writer.inventory_graph else Join(empty_graph(), resources)
        self.join, self.graph = join, join.graph
        self._vertex_finder = VertexFinder(join.graph)
        self.consumables = Consumables(join)
        # The types that a jobspec can ask for.
        self.kinds = {*resources.kinds(), *self.consumables.units}
        self._node_types = read_node_types(parts, self.consumables)
        # The tables with no job, and with everything up.
        self.all_up = Tables(NodeTable(self._node_types), NodeTable(self.consumables.container_types()))

        self.bits = bits = self.all_up.nodes.bits
        self.all_nodes = bits.mask_of(resources.ranks)
        self.usable = bits.mask_of(site.usable)
        # For each kind that containers have, the nodes that draw it from them.
        self.sharing: dict[str, Mask] = {}
        for start, stop, containers in self.consumables.sources:
            for kind in containers:
                self.sharing[kind] = self.sharing.get(kind, 0) | bits.mask_of_range(start, stop)

        self._queues = site.queues
        self._queue_nodes = {name: bits.mask_of(site.usable_in_queue(name)) for name in site.queues.real}
        self._constraint_nodes: dict[str, Mask] = {}

    def groups(self, kind: str) -> Iterable[Ranges]:
        """The ranks at or under each vertex of this type."""
        if kind == "node":
            return [((rank, rank + 1),) for rank in ranges.members(self.resources.ranks)]
        return domains.groups(self.join, kind)

    def in_known_queue(self, request: JobRequest) -> JobRequest:
        """The request in a queue that exists: its own, or else the configuration's default."""
        known = self._queue_nodes
        if not known or request.queue in known:
            return request
        if request.queue is None and self._queues.default in known:
            return request._replace(queue=self._queues.default)
        names = listed([quote(name) for name in known])
        if request.queue is None:
            raise Unsatisfiable(f"the jobspec names no queue, and there is no default; the configuration has {names}")
        meant = near_miss(request.queue, known)
        hint = f"did you mean {quote(meant)}?" if meant else f"the configuration has {names}"
        raise Unsatisfiable(f"there is no queue {quote(request.queue)}; {hint}")

    def real_queue(self, queue: str | None) -> str | None:
        return self._queues.real.get(queue, queue) if queue else None

    def eligible(self, request: JobRequest) -> Mask:
        """The nodes that a job's queue and constraints allow."""
        nodes = self._queue_nodes.get(request.queue or "", self.usable)
        if request.constraints is None:
            return nodes
        return nodes & self._nodes_meeting(request.constraints)

    def job_parts(
        self, held: Selection, request: JobRequest, terms: Json, scheduling: bool | Literal["shorthand"]
    ) -> ParsedR:
        """The R of a job that holds these ids. `terms` has its times and its number of slots."""
        is_exclusive = request.shape.exclusive
        grant = operations.job_options(is_exclusive, scheduling)
        ids = held.nodes
        if self.consumables.units:
            # A whole node includes its consumables, so only those of containers need to be named.
            named = Selection((), held.containers) if is_exclusive else held
            grant = grant._replace(pools=self.consumables.vertices_of(named))
            ids = self._in_r_lite(ids)
        # Only the graph says which job has a consumable. Without it, a reload would grant that one again.
        with_graph = bool(scheduling or grant.pools)
        return operations.job_parts(self._parts, ids, terms, grant, with_scheduling=with_graph, queue=request.queue)

    def held_by(self, job: ParsedR) -> Selection:
        """The ids in the tables of all that a job's R claims."""
        claim = claim_of(job)
        ids = claim.ids
        if claim.whole_nodes:
            whole = spans.clip(self._node_types, claim.whole_nodes)
            ids = combine(ids, [(start, stop, node_type.children) for start, stop, node_type in whole], child.unite)
        if not claim.vertices:
            return Selection(ids)
        in_graph = self.selection_of(self._vertex_finder.held_by(claim), job.resources.ranks)
        return Selection(combine(ids, in_graph.nodes, child.unite), in_graph.containers)

    def _in_r_lite(self, ids: Spans[Children]) -> Spans[Children]:
        return spans.joined(
            (low, high, node_type.in_r_lite(children))
            for start, stop, children in ids
            for low, high, node_type in spans.clip(self._node_types, ((start, stop),))
        )

    def selection_of(self, vertices: Ranges, ranks: Ranges) -> Selection:
        """The ids in the tables of the cores, GPUs and consumables among some vertices. Other ranks are left out."""
        if not vertices:
            return Selection()
        graph, in_r_lite = self.graph, []
        for rank, target, children in self.join.targets(self.resources.select(ranks)):
            below = graph.below(target)
            ids = {kind: graph.ids(ranges.intersection(below.get(kind, ()), vertices)) for kind, _ in children}
            if found := child.intersect(children, child.children_of(ids)):
                in_r_lite.append((rank, rank + 1, found))
        consumables = self.consumables.selection_of(vertices)
        on_nodes = combine(in_r_lite, spans.clip(consumables.nodes, ranks), child.unite)
        return Selection(on_nodes, consumables.containers)

    def _nodes_meeting(self, constraints: str) -> Mask:
        """Flux gives each job its queue's `requires` as constraints, so the same few come again and again."""
        remembered = self._constraint_nodes
        if constraints not in remembered:
            ranks = matching_ranks(self.resources, json.loads(constraints))
            if len(remembered) == _CONSTRAINTS_REMEMBERED:
                del remembered[next(iter(remembered))]
            remembered[constraints] = self.bits.mask_of(ranks)
        return remembered[constraints]
