"""All that a pool knows of its inventory and configuration. It never changes, so copies of a pool share it."""

from __future__ import annotations

import json
from collections.abc import Iterable
from functools import cached_property, lru_cache, partial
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
from .._resources.topology import Topology
from .._writers.base import names_for
from .consumables import Consumables
from .errors import Unsatisfiable
from .hierarchy import Hierarchy
from .jobspec import JobRequest
from .masks import Mask
from .needs import least_need
from .node_table import Match, NodeTable, Selection, Tables
from .node_types import read_node_types
from .shapes import Shape

_CONSTRAINTS_REMEMBERED = 64
_SHAPES_REMEMBERED = 256


class Inventory:
    def __init__(self, site: SiteModel) -> None:
        self.site = site
        self._parts = parts = operations.remapped(parsed_r(site.inventory))
        self.resources = resources = parts.resources
        writer = parts.scheduling
        join = writer.join(resources) if writer and writer.inventory_graph else Join(empty_graph(), resources)
        self.join, self.graph = join, join.graph
        if writer:
            writer.prepare_for_jobs(resources)
        self._vertex_finder = VertexFinder(join.graph)
        self.consumables = Consumables(join)
        # The types that the tables count.
        self.leaf_kinds = {*resources.kinds(), *self.consumables.units}
        self._node_types = read_node_types(parts, self.consumables)
        # The tables with no job, and with everything up.
        self.all_up = Tables(NodeTable(self._node_types), NodeTable(self.consumables.container_types()))

        self.bits = bits = self.all_up.nodes.bits
        self.all_nodes = bits.mask_of(resources.ranks)
        self.usable = bits.mask_of(site.usable)
        # A storage node, such as a rabbit's server, is no `node` to a jobspec.
        self._storage_nodes = bits.mask_of(join.ranks_among(join.graph.of_type("storage_node")))
        self.compute_nodes = self.all_nodes ^ self._storage_nodes
        # For each kind that containers have, the nodes that draw it from them.
        self.sharing: dict[str, Mask] = {}
        for start, stop, containers in self.consumables.sources:
            for kind in containers:
                self.sharing[kind] = self.sharing.get(kind, 0) | bits.mask_of_range(start, stop)

        self._queues = site.queues
        self._queue_nodes = {name: bits.mask_of(site.usable_in_queue(name)) for name in site.queues.real}
        self.least_need = lru_cache(_SHAPES_REMEMBERED)(partial(least_need, self.consumables))
        self._constraint_nodes: dict[str, Mask] = {}

    @cached_property
    def hierarchy(self) -> Hierarchy:
        """It is built for the first job that is more than nodes and slots."""
        return Hierarchy(self.join, self._node_types, self._topologies(), self.consumables, self.bits)

    @cached_property
    def kinds(self) -> set[str]:
        """The types that a jobspec can ask for."""
        others = set(self.graph.types()) or {
            "cluster",
            *(part.type for topology in spans.grouped(self._topologies()) for part in topology.walk() if part.parts),
        }
        return {name for kind in ("node", *self.leaf_kinds, *others) for name in names_for(kind)}

    @cached_property
    def _branch_kinds(self) -> set[str]:
        return self.kinds - self.leaf_kinds

    def groups(self, kind: str) -> Iterable[Ranges]:
        """The ranks at or under each vertex of this type."""
        if kind == "node":
            return [((rank, rank + 1),) for rank in ranges.members(self.resources.ranks)]
        return domains.groups(self.join, kind)

    def resolved(self, request: JobRequest) -> JobRequest:
        """The request as this inventory reads it. What seemed a leaf, as in `slot` > `socket`, may be none here."""
        shape = request.shape
        if isinstance(shape, Shape) and not self._branch_kinds.isdisjoint(shape.kinds):
            request = request._replace(shape=shape.tree)
        return self.in_known_queue(request)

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
        if self._storage_nodes and isinstance(request.shape, Shape) and request.shape.nodes:
            nodes &= self.compute_nodes
        if request.constraints is None:
            return nodes
        return nodes & self._nodes_meeting(request.constraints)

    def job_parts(
        self, match: Match, request: JobRequest, terms: Json, scheduling: bool | Literal["shorthand"]
    ) -> ParsedR:
        """The R of a job that holds what was matched. `terms` has its times and its number of slots."""
        held, is_exclusive = match.held, match.is_exclusive
        grant = operations.job_options(is_exclusive, scheduling)
        ids = held.nodes
        if self.consumables.units:
            # A whole node includes its consumables, so only those of containers need to be named.
            named = Selection((), held.containers) if is_exclusive else held
            grant = grant._replace(pools=self.consumables.vertices_of(named))
            ids = self._in_r_lite(ids)
        if match.vertices:
            # In shorthand, a whole rack would also stand for those of its nodes that the job may not run on.
            shorthand = grant.shorthand and not held.enclosed
            grant = grant._replace(pools=ranges.union(grant.pools, match.vertices), shorthand=shorthand)
        # Only the graph says which job has a consumable or a rack. Without it, a reload would grant that one again.
        with_graph = bool(scheduling or grant.pools)
        return operations.job_parts(self._parts, ids, terms, grant, with_scheduling=with_graph, queue=request.queue)

    def held_by(self, job: ParsedR) -> Selection:
        """The ids in the tables of all that a job's R claims."""
        claim = claim_of(job)
        ids = claim.ids
        if claim.whole_nodes:
            ids = combine(ids, self.whole(claim.whole_nodes), child.unite)
        if not claim.vertices:
            return Selection(ids)
        vertices = self._vertex_finder.subtrees(claim.vertices)
        in_graph = self.selection_of(vertices, job.resources.ranks)
        enclosed = self.whole(self.join.ranks_among(vertices))
        return Selection(combine(ids, in_graph.nodes, child.unite), in_graph.containers, enclosed)

    def whole(self, ranks: Ranges) -> Spans[Children]:
        """All the ids of these ranks."""
        return [(start, stop, node_type.children) for start, stop, node_type in spans.clip(self._node_types, ranks)]

    def _topologies(self) -> Spans[Topology]:
        writer = self._parts.scheduling
        if writer and (writer.inventory_graph or writer.can_hold_topologies):
            return writer.node_topologies(self.resources)
        return ()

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
        in_r_lite = self.join.children_among(vertices, ranks)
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
