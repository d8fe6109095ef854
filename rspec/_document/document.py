"""Document: one R, as users see it."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterator, Mapping
from typing import Any, Literal, Optional, Union

from .._findings.messages import quote
from .._graph.graph import Graph, empty_graph
from .._graph.networkx_view import DiGraph, MultiDiGraph, to_networkx
from .._ids import ranges, spans
from .._ids.hostlist import Hostlist, HostlistLike, hostlist_of, runs_of
from .._ids.idset import IdSet, IdSetLike, idset_of, ranges_of
from .._ids.labels import labelled
from .._json import values
from .._json.values import Json
from .._os.collector import collector_paused
from .._public import public
from .._resources import placement
from .._resources.constraint import matching_ranks
from .._resources.fit import located
from .._resources.renumbering import moves_to_order
from .._resources.resources import Resources
from .._resources.selection import PropertyRanks, properties_with, properties_without
from .._writers.base import Writer
from . import editing, operations
from .editing import normalized
from .node import Node as Node
from .parsed import ParsedR
from .queue import queue_of
from .reader import read_document, read_or_raise
from .scheduling import Scheduling


class _Unchanged:
    def __repr__(self) -> str:
        return "<unchanged>"


_UNCHANGED: Any = _Unchanged()


@public
class Document:
    """An immutable R that has no errors. Get one from `load`, `loads`, `from_dict` or `build`.

    A document keeps its JSON as it was read, including keys that rspec does not know. Documents are hashable, and are
    equal when their normal forms are.

    `a | b`, `a & b` and `a - b` give the union, intersection and difference of the resources, in normal form. The
    result has the other keys of `a`, and the matching part of the scheduling data. The operators raise Error if the two
    documents have different hosts at one rank.

    >>> R = rspec.build("oak[1-4]", cores="0-7")
    >>> R - R.select(hosts="oak[2-3]")
    <Document rank[0,3]/core[0-7] on oak[1,4]>
    """

    __slots__ = ("_parsed", "_view")

    def __init__(self, *_: object) -> None:
        raise TypeError("get a Document from rspec.load, rspec.loads, rspec.from_dict or rspec.build")

    def _hold(self, parts: ParsedR) -> None:
        self._parsed = parts
        self._view: MultiDiGraph | None = None

    @property
    def _resources(self) -> Resources:
        return self._parsed.resources

    @property
    def ranks(self) -> IdSet:
        """The broker ranks that R_lite lists."""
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
        """The number of cores on all ranks together."""
        return self.count("core")

    @property
    def ngpus(self) -> int:
        """The number of GPUs on all ranks together."""
        return self.count("gpu")

    def count(self, kind: str) -> int:
        """Return how many resources there are of one kind: "node", "core", "gpu" or any other child in R_lite."""
        return self.nnodes if kind == "node" else self._resources.count(kind)

    @property
    def properties(self) -> dict[str, IdSet]:
        """The name of each property, with the ranks that have it."""
        return {name: idset_of(ranks) for name, ranks in self._resources.properties.items()}

    def nodes(self) -> Iterator[Node]:
        """Yield a Node for each rank, lowest rank first."""
        resources = self._resources
        for start, stop, children, labels in spans.overlay(resources.children, labelled(resources.properties)):
            held = {kind: idset_of(ids.ranges) for kind, ids in children or ()}
            properties = frozenset(labels or ())
            for rank in range(start, stop):
                yield Node(rank, resources.host(rank), dict(held), properties)

    def _term(self, key: str) -> Any:
        return self._parsed.data.get("execution", {}).get(key) or None

    @property
    def starttime(self) -> Optional[float]:
        """The start time in seconds since 1970, or None if it is absent.

        0 gives None too, as RFC 20 says, unless `nslots` and an expiration show that a job started then.
        """
        start: Optional[float] = self._parsed.data.get("execution", {}).get("starttime")
        return start if start or (self.nslots and self.expiration) else None

    @property
    def expiration(self) -> Optional[float]:
        """The end time in seconds since 1970, or None if it is absent or 0. Fluxion writes NO_LIMIT for no end."""
        return self._term("expiration")  # type: ignore[no-any-return]

    @property
    def nslots(self) -> Optional[int]:
        """The number of slots that the job was given, or None if R does not say."""
        return self._term("nslots")  # type: ignore[no-any-return]

    @property
    def queue(self) -> Optional[str]:
        """The name of the job's queue, or None.

        It is read from the first of `attributes.system.queue`, `attributes.system.scheduler.queue` and
        `scheduling.attributes.system.queue` that is present.
        """
        return queue_of(self._parsed.data)

    @property
    def attributes(self) -> Optional[dict[str, Any]]:
        """A copy of the value of `attributes`, or None if there is none."""
        return values.copy(self._parsed.data.get("attributes"))  # type: ignore[no-any-return]

    @property
    def scheduling(self) -> Optional[dict[str, Any]]:
        """A copy of the value of `scheduling`, or None if there is none."""
        return values.copy(self._parsed.data.get("scheduling"))  # type: ignore[no-any-return]

    def to_dict(self) -> dict[str, Any]:
        """Return a copy of the JSON value."""
        return values.copy(self._parsed.data)  # type: ignore[no-any-return]

    def replace(
        self,
        *,
        queue: Optional[str] = _UNCHANGED,
        starttime: Optional[float] = _UNCHANGED,
        expiration: Optional[float] = _UNCHANGED,
        nslots: Optional[int] = _UNCHANGED,
        properties: Optional[Mapping[str, IdSetLike]] = _UNCHANGED,
        attributes: Optional[Mapping[str, Any]] = _UNCHANGED,
        scheduling: Union[Mapping[str, Any], Scheduling, None] = _UNCHANGED,
    ) -> Document:
        """Return a copy with new values for the keys that are given. None removes a key.

        New `properties` replace all the old ones, in the graph too. New `attributes` that name no queue keep the
        present queue; removing `attributes` removes the queue with them, and warns of that. Raises InvalidDocument if
        the result would have errors.

        >>> rspec.build("oak1", "0", queue="batch").replace(attributes={"site": 1}).attributes
        {'site': 1, 'system': {'queue': 'batch'}}
        """
        if isinstance(scheduling, Scheduling):
            scheduling = data_of(scheduling)
        given: dict[str, object] = {"queue": queue, "starttime": starttime, "expiration": expiration, "nslots": nslots}
        given.update(properties=properties, attributes=attributes, scheduling=scheduling)
        changes = {key: value for key, value in given.items() if value is not _UNCHANGED}
        made = document_of(editing.replaced(self._parsed, changes))
        if self.queue and not made.queue and "queue" not in changes:
            message = (
                f"removing attributes also removes the queue {quote(self.queue)}; give queue= to say so or keep it"
            )
            warnings.warn(message, stacklevel=2)
        return made

    def with_properties(self, properties: PropertyRanks) -> Document:
        """Return a copy in which some ranks gain properties, in the graph too.

        `properties` maps each name to ranks, to hosts, or to None for every rank.

        >>> rspec.build("oak[1-4]", "0").with_properties({"ssd": "oak[2-3]", "batch": None}).properties
        {'ssd': IdSet('1-2'), 'batch': IdSet('0-3')}
        """
        return self.replace(properties=properties_with(self._resources, properties)).normalize()

    def without_properties(self, properties: PropertyRanks) -> Document:
        """Return a copy in which some ranks lose properties, in the graph too.

        `properties` is as for `with_properties`. Raises Error for a property that no rank has.
        """
        return self.replace(properties=properties_without(self._resources, properties)).normalize()

    def normalize(self) -> Document:
        """Return the normal form of the document.

        Ranks that have the same children share an entry of R_lite, idsets and hostlists are written with ranges, and
        the forms of 2020 are replaced by today's.
        """
        return document_of(normalized(self._parsed))

    @property
    def graph(self) -> Optional[MultiDiGraph]:
        """Fluxion's graph as a read-only networkx.MultiDiGraph, or None if there is none.

        A vertex's attributes are its metadata, with Fluxion's defaults filled in, and an edge's key is its subsystem.
        Ranks are those of R_lite, even in a sub-instance whose graph has its parent's. To change the graph, edit
        `R.graph.copy()` and pass it to `with_graph`.
        """
        if self._view is None and (graph := self._shown_graph()):
            self._view = to_networkx(graph)
        return self._view

    def _shown_graph(self) -> Graph | None:
        writer = self._parsed.scheduling
        return writer.graph_with_ranks_of(self._resources) if writer else None

    def with_graph(self, graph: DiGraph) -> Document:
        """Return a copy that has this directed networkx graph, such as an edited `R.graph.copy()`.

        Vertices and edges that were not edited keep their JSON and their order, so `R.with_graph(R.graph.copy())`
        equals `R`. The others are written without Fluxion's defaults, and get `paths` and `uniq_id` if they need them.
        A vertex that has a new parent or a new name gets a new containment path, as does all that is below it, unless
        you set its path yourself.

        Raises InvalidDocument if the graph has errors, and Error if `scheduling` holds another scheduler's data.
        """
        # Imported here because it imports networkx, which is slow to load.
        from .._graph.from_networkx import from_networkx

        made = from_networkx(graph, self._parsed.graph or empty_graph(), self._shown_graph() or empty_graph())
        return document_of(editing.with_graph(self._parsed, made, may_be_shorthand=True))

    def generate_graph(self) -> Document:
        """Return a copy with a new, flat graph: a cluster that contains the nodes, which contain their children.

        Any graph that the document had is replaced. For racks and sockets, use `add_topology`. Raises Error if
        `scheduling` holds another scheduler's data.
        """
        # Imported here to keep it out of the start-up of programs that have no graph.
        from .._graph.growing import generated

        return document_of(editing.with_graph(self._parsed, generated(self._resources), may_be_shorthand=False))

    def without_graph(self) -> Document:
        """Return a copy without Fluxion's `scheduling`. Another scheduler's data is kept, and so is the queue."""
        return document_of(editing.without_graph(self._parsed))

    def union(self, *others: Document) -> Document:
        """Return the union of this document and the others. For many documents, this is much faster than `|`."""
        return document_of(operations.united([self._parsed, *map(parsed_r, others)]))

    def restore(self, *parts: Document) -> Document:
        """Return the union of some parts of this inventory, with everything that the inventory says about them.

        When a job takes a whole node, `inventory - job` loses that node's SSDs and its properties that start with `+`.
        The job does not have them either, so `|` cannot bring them back, but this can. Raises Error if a part is not
        inside the inventory.

        >>> inventory = rspec.build("oak[1-2]", "0-3", properties={"+login": "0"})
        >>> job = inventory.allocate(inventory.select(hosts="oak1"))
        >>> inventory.restore(inventory - job, job) == inventory
        True
        """
        return document_of(operations.restored(self._parsed, [parsed_r(part).resources for part in parts]))

    def __or__(self, other: Document) -> Document:
        return self.union(other) if isinstance(other, Document) else NotImplemented

    def __and__(self, other: Document) -> Document:
        return self._combined(Resources.intersection, other) if isinstance(other, Document) else NotImplemented

    def __sub__(self, other: Document) -> Document:
        return self._combined(Resources.difference, other) if isinstance(other, Document) else NotImplemented

    def issubset(self, other: Document) -> bool:
        """Return whether `other` has every rank, core, GPU and other child that this document has."""
        return not self._resources.difference(parsed_r(other).resources).ranks

    def isdisjoint(self, other: Document) -> bool:
        """Return whether the two documents share no core, GPU or other child. They may share ranks."""
        return not self._resources.intersection(parsed_r(other).resources).ranks

    def select(
        self,
        *,
        ranks: Optional[IdSetLike] = None,
        hosts: Optional[HostlistLike] = None,
        constraint: Optional[Mapping[str, Any]] = None,
        under: Optional[str] = None,
    ) -> Document:
        """Return the ranks that meet every condition given, each with all its children.

        `constraint` is an RFC 31 constraint. `under` is a path in the graph, such as "/cluster0/rack3", and selects
        only what is at or below that vertex, which may be part of a node. Raises Error if no vertex has the path.

        >>> rspec.build("oak[1-4]", "0-7").generate_graph().select(under="/cluster0/oak2")
        <Document rank1/core[0-7] on oak2>
        """
        resources = self._resources
        if under is not None:
            writer = operations.remapped(self._parsed).scheduling or Writer({})
            resources = writer.under(resources, under)
        if ranks is not None:
            resources = resources.select(ranges_of(ranks))
        if hosts is not None:
            resources = resources.select(resources.ranks_on(runs_of(hosts)))
        if constraint is not None:
            resources = resources.select(matching_ranks(resources, constraint))
        return self._restricted(resources)

    def domains(self, kind: str) -> Iterator[Document]:
        """Yield a Document for each domain of one kind, such as "rack", "node", "socket" or "numa".

        The domains come from Fluxion's graph or from TreePool's topology. If there are none of that kind, nothing is
        yielded, but a kind that looks like a misspelling raises Error.

        >>> topo = {"socket": [{"cores": "0-3"}, {"cores": "4-7"}]}
        >>> data = {"writer": "TreePool", "children": [{"ranks": "0", "topo": topo}]}
        >>> list(rspec.build("oak1", "0-7").replace(scheduling=data).domains("socket"))
        [<Document rank0/core[0-3] on oak1>, <Document rank0/core[4-7] on oak1>]
        """
        return map(self._restricted, operations.domains(self._parsed, kind))

    def release(self, ranks: IdSetLike) -> Document:
        """Return what a job still holds after it releases these ranks. Ranks that it does not have are ignored.

        Vertices that belong to no rank, such as a rack's SSDs, stay with the job until its last rank is released.
        """
        left = self._resources.select(ranges.difference(self._resources.ranks, ranges_of(ranks)))
        return document_of(operations.restricted(self._parsed, left, keep_rankless=True))

    def remap(self) -> Document:
        """Return a copy with ranks and cores numbered from 0, as a sub-instance sees them. GPUs keep their ids."""
        return document_of(operations.renumbered(self._parsed, placement.to_zero(self._resources.ranks), ids_too=True))

    def rerank(self, hosts: HostlistLike) -> Document:
        """Return a copy in which the nth of `hosts` has rank n.

        Raises Error unless `hosts` are exactly this document's hosts, in any order.
        """
        moves = moves_to_order(self._resources, runs_of(hosts))
        return document_of(operations.renumbered(self._parsed, moves, ids_too=False))

    def allocate(
        self,
        part: Document,
        *,
        queue: Optional[str] = None,
        starttime: Optional[float] = None,
        expiration: Optional[float] = None,
        nslots: Optional[int] = None,
        exclusive: bool = False,
        scheduling: Union[bool, Literal["shorthand"]] = True,
        attributes: Optional[Mapping[str, Any]] = None,
    ) -> Document:
        """Return the R of a job that is given `part` of this inventory, with its properties and its part of the graph.

        Raises Error if `part` is not inside the inventory, or if the job is `exclusive` and `part` is not whole nodes.
        `queue`, `starttime`, `expiration`, `nslots` and `attributes` are written into the result. The expiration
        defaults to the inventory's. On reload, Fluxion kills a job that has neither a start time nor an expiration, so
        give NO_LIMIT for a job with no time limit.

        `scheduling="shorthand"` leaves out the vertices below an exclusive node. `scheduling=False` leaves out the
        whole graph; on reload, Fluxion then kills the job unless its nodes are directly below the root, with no racks
        between.

        >>> inventory = rspec.build("oak[1-4]", "0-7").generate_graph()
        >>> job = inventory.allocate(inventory.select(hosts="oak1"), queue="batch", expiration=rspec.NO_LIMIT)
        >>> job, len(job.graph)
        (<Document rank0/core[0-7] on oak1, queue 'batch'>, 10)
        """
        changes: Json = {"queue": queue, "starttime": starttime, "nslots": nslots, "attributes": attributes}
        changes["expiration"] = self.expiration if expiration is None else expiration
        changes = {key: value for key, value in changes.items() if value is not None}
        options, resources = operations.job_options(exclusive, scheduling), parsed_r(part).resources
        return document_of(
            operations.allocated(self._parsed, resources, changes, options, with_scheduling=bool(scheduling))
        )

    @collector_paused()
    def _combined(self, operation: Callable[[Resources, Resources], Resources], other: Document) -> Document:
        return self._restricted(operation(self._resources, other._resources))

    def _restricted(self, resources: Resources) -> Document:
        return document_of(operations.restricted(self._parsed, resources))

    def _comparable(self) -> dict[str, Any]:
        data = normalized(self._parsed).data
        unset = [key for key in ("starttime", "expiration") if not self._term(key)]
        return {**data, "execution": {key: value for key, value in data["execution"].items() if key not in unset}}

    def __eq__(self, other: object) -> bool:
        return self._comparable() == other._comparable() if isinstance(other, Document) else NotImplemented

    def __hash__(self) -> int:
        resources = self._resources
        held = tuple(resources.children), resources.hostlist(), frozenset(resources.properties.items())
        return hash((held, self.queue, self._term("starttime"), self.expiration))

    def __repr__(self) -> str:
        queue = f", queue {self.queue!r}" if self.queue else ""
        return f"<Document {located(self._resources) if self.nnodes else 'of no resources'}{queue}>"

    def __getstate__(self) -> str:
        # Plain JSON, so that a pickle does not depend on the insides.
        return values.to_json(self._parsed.data)

    def __setstate__(self, text: str) -> None:
        (parts,) = read_or_raise(text, read_document, several=False)
        assert parts
        self._hold(parts)


def document_of(parts: ParsedR) -> Document:
    made = Document.__new__(Document)
    made._hold(parts)
    return made


def parsed_r(document: Document) -> ParsedR:
    if not isinstance(document, Document):
        raise TypeError(f"expected an rspec.Document, not {type(document).__name__}")
    return document._parsed


def writer_of(value: Document | Scheduling) -> Writer | None:
    return value._writer if isinstance(value, Scheduling) else parsed_r(value).scheduling


def data_of(value: Document | Scheduling) -> Json:
    """The JSON value, which must not be changed. A graph in it is a Graph."""
    return value._writer.data if isinstance(value, Scheduling) else parsed_r(value).data
