"""Document: one R, as users see it."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

from .._ids import ranges, spans
from .._ids.hostlist import Hostlist, HostlistLike, hostlist_of, runs_of
from .._ids.idset import IdSet, IdSetLike, idset_of, ranges_of
from .._ids.labels import labelled
from .._json import values
from .._os.collector import collector_paused
from .._resources import placement
from .._resources.resources import Resources
from . import editing, operations
from .normal import normalized
from .parts import Parts
from .queue import queue_of

if TYPE_CHECKING:
    import networkx


class _Unchanged:
    def __repr__(self) -> str:
        return "<unchanged>"


_UNCHANGED: Any = _Unchanged()


class Node(NamedTuple):
    """One rank of a document."""

    rank: int
    host: str
    children: dict[str, IdSet]
    properties: frozenset[str]


class Document:
    """An R without errors, which never changes. Get one from `load`, `loads`, `from_dict` or `build`.

    It keeps its JSON as it was read. Documents are equal when their normal forms are.
    """

    __slots__ = ("_parts",)
    _parts: Parts

    def __init__(self, *_: object) -> None:
        raise TypeError("get a Document from rspec.load, rspec.loads, rspec.from_dict or rspec.build")

    @property
    def _resources(self) -> Resources:
        return self._parts.resources

    @property
    def ranks(self) -> IdSet:
        return idset_of(self._resources.ranks)

    @property
    def nodelist(self) -> Hostlist:
        """The host of each rank, in order of rank."""
        return hostlist_of(self._resources.runs())

    @property
    def nnodes(self) -> int:
        """The number of ranks."""
        return ranges.size(self._resources.ranks)

    @property
    def ncores(self) -> int:
        return self.count("core")

    @property
    def ngpus(self) -> int:
        return self.count("gpu")

    def count(self, kind: str) -> int:
        """How many there are of "node", "core", "gpu" or another kind of child."""
        return self.nnodes if kind == "node" else self._resources.count(kind)

    @property
    def properties(self) -> dict[str, IdSet]:
        """The ranks of each property."""
        return {name: idset_of(ranks) for name, ranks in self._resources.properties.items()}

    def nodes(self) -> Iterator[Node]:
        """Yield each rank, lowest first."""
        resources = self._resources
        for start, stop, children, labels in spans.overlay(resources.children, labelled(resources.properties)):
            held = {kind: idset_of(ids.ranges) for kind, ids in children or ()}
            properties = frozenset(labels or ())
            for rank in range(start, stop):
                yield Node(rank, resources.host(rank), dict(held), properties)

    def _term(self, key: str) -> Any:
        return self._parts.data.get("execution", {}).get(key) or None

    @property
    def starttime(self) -> float | None:
        """Seconds since 1970, or None where absent or 0."""
        return self._term("starttime")  # type: ignore[no-any-return]

    @property
    def expiration(self) -> float | None:
        """Seconds since 1970, or None where absent or 0. See also NO_LIMIT."""
        return self._term("expiration")  # type: ignore[no-any-return]

    @property
    def nslots(self) -> int | None:
        return self._term("nslots")  # type: ignore[no-any-return]

    @property
    def queue(self) -> str | None:
        """The queue, from the first of its three places that has one."""
        return queue_of(self._parts.data)

    @property
    def attributes(self) -> dict[str, Any] | None:
        """A copy of that key."""
        return values.copy(self._parts.data.get("attributes"))

    @property
    def scheduling(self) -> dict[str, Any] | None:
        """A copy of that key."""
        return values.copy(self._parts.data.get("scheduling"))

    def to_dict(self) -> dict[str, Any]:
        """A copy of the JSON value."""
        return values.copy(self._parts.data)

    def replace(
        self,
        *,
        queue: str | None = _UNCHANGED,
        starttime: float | None = _UNCHANGED,
        expiration: float | None = _UNCHANGED,
        nslots: int | None = _UNCHANGED,
        properties: Mapping[str, IdSetLike] | None = _UNCHANGED,
        attributes: Mapping[str, Any] | None = _UNCHANGED,
        scheduling: Mapping[str, Any] | None = _UNCHANGED,
    ) -> Document:
        """A checked copy with the given keys changed. None removes one. Properties reach the graph too."""
        given: dict[str, object] = {"queue": queue, "starttime": starttime, "expiration": expiration, "nslots": nslots}
        given.update(properties=properties, attributes=attributes, scheduling=scheduling)
        changes = {key: value for key, value in given.items() if value is not _UNCHANGED}
        return document_of(editing.replaced(self._parts, changes))

    def normalize(self) -> Document:
        """The normal form: equal ranks grouped, shortest idsets, hosts folded, legacy forms upgraded."""
        return document_of(normalized(self._parts))

    @property
    def graph(self) -> networkx.MultiDiGraph[str] | None:
        """Fluxion's graph, read-only and with its defaults filled in, or None."""
        return self._parts.scheduling.graph() if self._parts.scheduling else None

    def with_graph(self, graph: networkx.DiGraph[Any]) -> Document:
        """A copy that has this graph, such as an edited `R.graph.copy()`."""
        from .._graph.view import from_networkx

        editing.check_room_for_graph(self._parts)
        with collector_paused():
            written = from_networkx(graph, self._parts.data.get("scheduling", {}).get("graph", {}))
        return document_of(editing.with_graph(self._parts, written, may_be_shorthand=True))

    def generate_graph(self) -> Document:
        """A copy with a new graph of its nodes and their children, as an inventory needs."""
        from .._graph.growing import generated

        editing.check_room_for_graph(self._parts)
        return document_of(editing.with_graph(self._parts, generated(self._resources), may_be_shorthand=False))

    def without_graph(self) -> Document:
        """A copy without Fluxion's `scheduling`. Another writer's stays, and so does the queue."""
        return document_of(editing.without_graph(self._parts))

    def union(self, *others: Document) -> Document:
        """As `|`, but for many documents at a cost that grows gently with their number."""
        with collector_paused():
            return document_of(operations.united([self._parts, *map(parts_of, others)]))

    def __or__(self, other: Document) -> Document:
        return self.union(other) if isinstance(other, Document) else NotImplemented

    def __and__(self, other: Document) -> Document:
        if not isinstance(other, Document):
            return NotImplemented
        with collector_paused():
            return self._restricted(self._resources.intersection(other._resources))

    def __sub__(self, other: Document) -> Document:
        if not isinstance(other, Document):
            return NotImplemented
        with collector_paused():
            return self._restricted(self._resources.difference(other._resources))

    def issubset(self, other: Document) -> bool:
        """Whether `other` has every rank, core, GPU and other child of this one."""
        return not self._resources.difference(parts_of(other).resources).ranks

    def isdisjoint(self, other: Document) -> bool:
        """Whether the two share no core, GPU or other child. They may share ranks."""
        return not self._resources.intersection(parts_of(other).resources).ranks

    def select(
        self,
        *,
        ranks: IdSetLike | None = None,
        hosts: HostlistLike | None = None,
        constraint: Mapping[str, Any] | None = None,
    ) -> Document:
        """The whole ranks that meet all that is given. `constraint` is of RFC 31."""
        from .._resources.constraint import matching_ranks

        resources = self._resources
        if ranks is not None:
            resources = resources.select(ranges_of(ranks))
        if hosts is not None:
            resources = resources.select(resources.ranks_on(runs_of(hosts)))
        if constraint is not None:
            resources = resources.select(matching_ranks(resources, constraint))
        return self._restricted(resources)

    def release(self, ranks: IdSetLike) -> Document:
        """What a job still holds once these ranks are released. Ranks that it lacks are passed over."""
        left = self._resources.select(ranges.difference(self._resources.ranks, ranges_of(ranks)))
        return document_of(operations.restricted(self._parts, left, keep_rankless=True))

    def remap(self) -> Document:
        """Number ranks and cores from 0, as a sub-instance sees them. GPUs keep their ids."""
        return document_of(operations.renumbered(self._parts, placement.to_zero(self._resources.ranks), ids_too=True))

    def rerank(self, hosts: HostlistLike) -> Document:
        """Give rank n to the nth of `hosts`, which must be this document's hosts in some order."""
        from .._resources.renumbering import moves_to_order

        moves = moves_to_order(self._resources, runs_of(hosts))
        return document_of(operations.renumbered(self._parts, moves, ids_too=False))

    def allocate(
        self,
        part: Document,
        *,
        queue: str | None = None,
        starttime: float | None = None,
        expiration: float | None = None,
        nslots: int | None = None,
        exclusive: bool = False,
        scheduling: bool = True,
    ) -> Document:
        """A job's R, cut from this inventory with its properties and, if `scheduling`, its graph.

        `part` must lie inside the inventory, and be whole nodes if `exclusive`. The expiration is
        the inventory's unless given. Fluxion kills a job with neither time: see NO_LIMIT.
        """
        expiration = self.expiration if expiration is None else expiration
        terms = {"queue": queue, "starttime": starttime, "expiration": expiration, "nslots": nslots}
        resources = parts_of(part).resources
        return document_of(
            operations.allocated(self._parts, resources, terms, exclusive=exclusive, with_scheduling=scheduling)
        )

    def _restricted(self, resources: Resources) -> Document:
        return document_of(operations.restricted(self._parts, resources))

    def _comparable(self) -> dict[str, Any]:
        data = normalized(self._parts).data
        unset = [key for key in ("starttime", "expiration") if not self._term(key)]
        return {**data, "execution": {key: value for key, value in data["execution"].items() if key not in unset}}

    def __eq__(self, other: object) -> bool:
        return self._comparable() == other._comparable() if isinstance(other, Document) else NotImplemented

    def __hash__(self) -> int:
        return hash((tuple(self._resources.children), self.queue, self.starttime))

    def __repr__(self) -> str:
        from .._resources.fit import located

        queue = f", queue {self.queue!r}" if self.queue else ""
        return f"<Document {located(self._resources) if self.nnodes else 'of no resources'}{queue}>"

    def __reduce__(self) -> tuple[Any, ...]:
        # Plain JSON, so that a pickle does not depend on the insides.
        from .io import loads

        return loads, (json.dumps(self._parts.data),)


def document_of(parts: Parts) -> Document:
    made = Document.__new__(Document)
    made._parts = parts
    return made


def parts_of(document: Document) -> Parts:
    if not isinstance(document, Document):
        raise TypeError(f"expected an rspec.Document, not {type(document).__name__}")
    return document._parts
