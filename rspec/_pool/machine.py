"""All that a pool knows of its inventory and configuration. It never changes, so copies of a pool share it."""

from __future__ import annotations

import json
from typing import Literal

from .._document import operations
from .._document.parts import Parts
from .._findings.messages import listed, near_miss, quote
from .._graph.graph import empty_graph
from .._graph.join import Join
from .._ids import ranges, spans
from .._json.values import Json
from .._recovery.instance import Instance
from .._resources import children as child
from .._resources.constraint import matching_ranks
from .._resources.resources import combine
from .._writers.fluxion import Fluxion
from .errors import Unsatisfiable
from .gauges import Mask
from .jobspec import Request
from .layouts import read_layouts
from .ledger import Ledger
from .pools import Held, Pools

_CONSTRAINTS_REMEMBERED = 64


class Machine:
    def __init__(self, inventory: Parts, instance: Instance) -> None:
        self.inventory = inventory
        self.instance = instance
        self.pools = Pools(_granting_join(inventory))
        # The types that a jobspec can ask for.
        self.kinds = {*inventory.resources.kinds(), *self.pools.units}
        # The ledgers of the machine without a job.
        self.nodes = Ledger(read_layouts(inventory, self.pools))
        self.stores = Ledger(self.pools.store_layouts())
        bits = self.nodes.bits
        self.all_nodes = bits.of(inventory.resources.ranks)
        self.usable = bits.of(ranges.difference(inventory.resources.ranks, instance.excluded))
        # For each kind in stores, the nodes that draw on them.
        self.drawing: dict[str, Mask] = {}
        for start, stop, stores in self.pools.serving:
            for kind in stores:
                self.drawing[kind] = self.drawing.get(kind, 0) | bits.of_range(start, stop)
        self._queues = instance.queues
        self._members = {name: bits.of(self._queues.ranks(name)) & self.usable for name in self._queues.real}
        self._matching: dict[str, Mask] = {}

    def admitted(self, request: Request) -> Request:
        """The request in a queue that exists: its own, or else the configuration's default."""
        if not self._members or request.queue in self._members:
            return request
        names = listed([quote(name) for name in self._members])
        if request.queue is not None:
            meant = near_miss(request.queue, self._members)
            hint = f"did you mean {quote(meant)}?" if meant else f"the configuration has {names}"
            raise Unsatisfiable(f"there is no queue {quote(request.queue)}; {hint}")
        if self._queues.default not in self._members:
            raise Unsatisfiable(f"the jobspec names no queue, and none of {names} is the default")
        return request._replace(queue=self._queues.default)

    def real_queue(self, queue: str | None) -> str | None:
        return queue and self._queues.real.get(queue, queue)

    def eligible(self, request: Request) -> Mask:
        """The nodes that an admitted job's queue and constraints allow."""
        nodes = self._members.get(request.queue or "", self.usable)
        return nodes if request.constraints is None else nodes & self._matching_nodes(request.constraints)

    def written(self, held: Held, request: Request, terms: Json, scheduling: bool | Literal["shorthand"]) -> Parts:
        """The R of a job that holds this. `terms` has its times and slots."""
        grant, listed = operations.grant_of(request.shape.exclusive, scheduling), held.nodes
        if self.pools.units:
            grant = grant._replace(pools=self.pools.vertices(held, exclusive=request.shape.exclusive))
            listed = spans.joined(
                (low, high, stock.layout.in_r_lite(children))
                for start, stop, children in held.nodes
                for low, high, stock in self.nodes.stocks(self.nodes.bits.of_range(start, stop))
            )
        # Only the graph says who has a pool. Without it, the pool would be granted again after a reload.
        with_graph = bool(scheduling or grant.pools)
        return operations.job_parts(
            self.inventory, listed, terms, grant, with_scheduling=with_graph, queue=request.queue
        )

    def held_by(self, job: Parts) -> Held:
        """What a job holds by its R: the children in R_lite, and the pools in its graph."""
        if not job.graph or not self.pools.units:
            return Held(job.resources.children)
        nodes, stores = self.pools.held_in(job.graph)
        return Held(combine(job.resources.children, spans.clip(nodes, job.resources.ranks), child.unite), stores)

    def _matching_nodes(self, constraints: str) -> Mask:
        """Flux gives each job its queue's `requires` as constraints, so the same few come again and again."""
        if constraints not in self._matching:
            ranks = matching_ranks(self.inventory.resources, json.loads(constraints))
            if len(self._matching) == _CONSTRAINTS_REMEMBERED:
                del self._matching[next(iter(self._matching))]
            self._matching[constraints] = self.nodes.bits.of(ranks)
        return self._matching[constraints]


def _granting_join(inventory: Parts) -> Join:
    """The graph whose pools can be granted. Fluxion does not use one in shorthand, so jobs get no part of that."""
    is_shorthand = isinstance(inventory.scheduling, Fluxion) and inventory.scheduling.is_shorthand
    return (not is_shorthand and inventory.join) or Join(empty_graph(), inventory.resources)
