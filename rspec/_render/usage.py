"""The boxes of a picture of which queues' jobs use an inventory, rack by rack."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator
from itertools import cycle
from typing import NamedTuple

from .._document.document import parsed_r
from .._findings.errors import Error
from .._findings.messages import counted, listed, shorten
from .._graph.join import Join
from .._ids import ranges, spans
from .._ids.abridging import abridged
from .._ids.idset import ranges_of
from .._ids.labels import labelled
from .._ids.ranges import Ranges
from .._ids.spans import Spans
from .._recovery.claims import Claim, Claims, VertexFinder, claim_of, common_ids
from .._recovery.results import Job, State
from .._resources.children import Children
from .._resources.resources import Resources
from .boxes import Box, Stripe
from .contents import Contents
from .text import folded_names, plural, totals

# Pale enough for black text.
_QUEUE_COLOURS = ["#a6cee3", "#fdbf6f", "#cab2d6", "#b2df8a", "#8dd3c7", "#f4b6d2", "#d9c7a3"]
_UNPLACED_COLOUR, _FREE_COLOUR = "#fb8072", "#ffffff"
MARK_COLOURS = {"excluded": "#bdbdbd", "drained": "#ffed6f"}
_UNPLACED = "unplaced jobs"
_MOST_BOXES = 24


class _Status(NamedTuple):
    """What the nodes of one box have in common. Boxes are drawn in the order of these."""

    # "excluded", "drained" or "".
    mark: str
    is_idle: bool
    # The jobs on the nodes, in words such as "batch jobs".
    holders: tuple[str, ...]
    # The queues that idle nodes are free in.
    queues: tuple[str, ...]
    has_room: bool

    def __str__(self) -> str:
        if self.holders:
            use = f"in use by {listed(self.holders, 3)}"
            if self.mark:
                return f"{self.mark}, but {use}"
            return f"partly {use}" if self.has_room else f"all {use}"
        if self.mark:
            return self.mark
        names = [shorten(queue, 30) for queue in self.queues]
        return f"all free in {listed(names, 3)}" if names else "all free"


class _Rack(NamedTuple):
    """The vertex that directly contains some nodes. Those in no rack have the type ""."""

    type: str
    name: str
    ranks: Ranges
    statuses: frozenset[_Status]

    @property
    def queues(self) -> frozenset[str]:
        """The queues that use it or are free in it, in the words of `holders`."""
        return frozenset(name for status in self.statuses for name in (*status.holders, *map(_jobs_of, status.queues)))

    @property
    def has_marks(self) -> bool:
        return any(status.mark for status in self.statuses)


# Racks share a box if one of these is equal for them. The first is used that leaves few enough boxes.
_LIKENESSES: list[Callable[[_Rack], Hashable]] = [
    lambda rack: rack.statuses,
    lambda rack: (rack.queues, rack.has_marks),
    lambda rack: rack.queues,
    lambda rack: None,
]


class Usage:
    def __init__(self, contents: Contents, state: State) -> None:
        if state.free is None:
            raise Error("state does not say what is free; give recover the inventory")
        inventory = contents.nodes()
        self._join = contents.writer.join(inventory) if contents.writer and contents.graph else None
        self._inventory, self._state, self._free = inventory, state, parsed_r(state.free).resources
        claims: defaultdict[str, list[Claim]] = defaultdict(list)
        for job in state.jobs:
            if job.R:
                claims[_holder_of(job)].append(claim_of(parsed_r(job.R)))
        self._claims = {holder: Claims(claims[holder]) for holder in sorted(claims)}
        self._used = {holder: common_ids(each.ids, inventory.children) for holder, each in self._claims.items()}
        self._colours = {**dict(zip(self._used, cycle(_QUEUE_COLOURS))), _UNPLACED: _UNPLACED_COLOUR}
        self._statuses = list(self._find_statuses(contents.excluded))

    def box(self) -> Box:
        """A box for the inventory, with one below it for each set of alike racks, and below those their nodes."""
        racks = [
            _Rack(kind, name, ranks, frozenset(status for _, _, status in spans.clip(self._statuses, ranks)))
            for kind, name, ranks in _racks(self._join, self._inventory.ranks)
        ]
        below = []
        for alike in _folded(racks):
            ranks = ranges.unite(rack.ranks for rack in alike)
            statuses = spans.grouped(spans.clip(self._statuses, ranks))
            nodes = [self._nodes_box(ranges.merge(statuses[status]), status) for status in sorted(statuses)]
            below += [self._racks_box(alike, ranks)._replace(below=nodes)] if alike[0].type else nodes
        lines = [abridged(self._inventory.hostlist(), 44), totals(self._inventory)]
        lines.append(f"running {counted(len(self._state.jobs), 'job')}")
        return Box(lines + self._room(self._inventory.ranks), _FREE_COLOUR, self._stripes(self._inventory.ranks), below)

    def _find_statuses(self, excluded: Ranges) -> Iterator[tuple[int, int, _Status]]:
        drained = ranges_of(self._state.drained)
        used = {("holder", holder): ranks for holder, ranks in self._ranks_by_holder().items()}
        # Without the configuration, an exclusion shows as a node that is neither used, free nor drained.
        unexplained = ranges.difference(
            self._inventory.ranks, ranges.unite([*used.values(), self._free.ranks, drained])
        )
        sets = {
            **used,
            **{("queue", name): ranges_of(free.ranks) for name, free in (self._state.free_by_queue or {}).items()},
            ("mark", "drained"): drained,
            ("mark", "excluded"): ranges.union(excluded, unexplained),
            ("room", ""): self._free.ranks,
        }
        for start, stop, labels in spans.clip(list(labelled(sets)), self._inventory.ranks):
            holders = tuple(name for kind, name in labels if kind == "holder")
            queues = tuple(name for kind, name in labels if kind == "queue")
            mark = next((name for name in ("excluded", "drained") if ("mark", name) in labels), "")
            has_room = ("room", "") in labels
            yield start, stop, _Status(mark, not holders, holders, () if holders else queues, has_room)

    def _ranks_by_holder(self) -> dict[str, Ranges]:
        """A job that holds a rack also keeps others from those of its nodes that it does not run on."""
        ranks = {holder: spans.covered(ids) for holder, ids in self._used.items()}
        if self._join:
            finder = VertexFinder(self._join.graph)
            for holder, claims in self._claims.items():
                if claims.domains:
                    ranks[holder] = ranges.union(ranks[holder], self._join.ranks_among(finder.subtrees(claims.domains)))
        return ranks

    def _racks_box(self, racks: list[_Rack], ranks: Ranges) -> Box:
        names, kind = abridged(folded_names(rack.name for rack in racks), 44), shorten(racks[0].type, 20)
        count = f"  ({counted(len(racks), kind, plural(kind))})" if len(racks) > 1 else ""
        return Box([names + count, totals(self._inventory.select(ranks))], _FREE_COLOUR, self._stripes(ranks))

    def _nodes_box(self, ranks: Ranges, status: _Status) -> Box:
        nodes = self._inventory.select(ranks)
        lines = [abridged(nodes.hostlist(), 44), totals(nodes), str(status)]
        if status.mark:
            return Box(lines, MARK_COLOURS[status.mark])
        return Box(lines + self._room(ranks) if status.holders else lines, _FREE_COLOUR, self._stripes(ranks))

    def _room(self, ranks: Ranges) -> list[str]:
        free = self._free.select(ranks)
        spare = [counted(free.count("core"), "core")]
        if self._inventory.select(ranks).count("gpu"):
            spare.append(counted(free.count("gpu"), "GPU"))
        return [f"{listed(spare)} free"] if free.ranks else []

    def _stripes(self, ranks: Ranges) -> list[Stripe]:
        """The share of the cores that each queue's jobs hold, and those of the nodes that take no job."""
        statuses = spans.clip(self._statuses, ranks)

        def cores(ids: Spans[Children], mark: str) -> int:
            marked = ranges.merge((start, stop) for start, stop, status in statuses if status.mark == mark)
            return Resources(children=spans.clip(ids, marked)).count("core")

        shares = [(self._colours[holder], cores(ids, "")) for holder, ids in self._used.items()]
        shares += [(colour, cores(self._inventory.children, mark)) for mark, colour in MARK_COLOURS.items()]
        total = self._inventory.select(ranks).count("core")
        return [Stripe(colour, share / total) for colour, share in shares if share]


def _racks(join: Join | None, all_ranks: Ranges) -> Iterator[tuple[str, str, Ranges]]:
    """The type, name and ranks of each vertex but the root that directly contains nodes, and then the other ranks."""
    ranks: defaultdict[int, list[int]] = defaultdict(list)
    if join:
        graph = join.graph
        for rank, target in join.target_of.items():
            if (parent := graph.parent(target)) is not None and graph.parent(parent) is not None:
                ranks[parent].append(rank)
        yield from ((graph.type(rack), graph.name(rack), ranges.from_ids(ranks[rack])) for rack in ranks)
    if others := ranges.difference(all_ranks, ranges.from_ids(rank for some in ranks.values() for rank in some)):
        yield "", "", others


def _folded(racks: list[_Rack]) -> list[list[_Rack]]:
    for likeness in _LIKENESSES:
        alike = defaultdict(list)
        for rack in racks:
            alike[rack.type, likeness(rack)].append(rack)
        if sum(len({status for rack in some for status in rack.statuses}) for some in alike.values()) <= _MOST_BOXES:
            break
    return list(alike.values())


def _holder_of(job: Job) -> str:
    return _jobs_of(job.real_queue) if job.placed else _UNPLACED


def _jobs_of(queue: str | None) -> str:
    return "jobs" if queue is None else f"{shorten(queue, 30)} jobs"
