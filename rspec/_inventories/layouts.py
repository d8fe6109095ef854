"""What is inside a node of Fluxion's graph: taken from hwloc or from another node, and fitted to R_lite."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import count, groupby
from typing import NamedTuple

from .._graph.columns import Vertices
from .._graph.dialect import CHILD_TYPES, CONTAINMENT
from .._graph.draft import Draft
from .._graph.graph import Graph
from .._ids import ranges
from .._json import values
from .._json.values import Json
from .._resources.children import Children
from .._writers.topo import write_topo
from .._writers.treepool import ids_in, levels
from .hardware import Hardware
from .placing import guessed_places

# A path from the node, in parts.
Place = tuple[str, ...]
# The metadata at each place, without paths, and parents first. A rank of 0 or more stands for the node's.
Layout = dict[Place, Json]


class Fit(NamedTuple):
    layout: Layout
    # Whether some child was put in one of several domains with nothing to go by.
    is_guess: bool


def from_hardware(hardware: Hardware) -> Layout:
    """Each type is numbered through the node. A lone socket is there too, so that a job can ask for one anywhere."""
    layout: Layout = {}
    counts: Counter[str] = Counter()

    def add(place: Place, kind: str, number: int | None = None, **more: object) -> Place:
        if number is None:
            number, counts[kind] = counts[kind], counts[kind] + 1
        layout[(*place, f"{kind}{number}")] = {"type": kind, "id": number, "rank": 0, **more}
        return (*place, f"{kind}{number}")

    def fill(place: Place, domain: Json) -> None:
        inner = [(level, part) for level, parts in levels(domain) for part in parts]
        # Fluxion fills a slot from the children of one vertex, so GPUs must be beside cores. And a core has one
        # parent, though it be near several memories.
        is_smallest = "gpus" in domain or len({tuple(ids_in(part, "cores")) for _, part in inner}) < 2
        for kind in CHILD_TYPES if is_smallest else ():
            for number in ranges.members(ranges.merge(ids_in(domain, f"{kind}s"))):
                add(place, kind, number)
        for size in _memories(domain) if is_smallest else filter(None, [domain.get("memory")]):
            add(place, "memory", size=size, unit="GiB")
        for level, part in () if is_smallest else _by_cores(inner):
            fill(add(place, level.lower()), part)

    fill(
        add((), "socket") if len(hardware.topology.parts) == 1 and hardware.topology.parts[0].type == "socket" else (),
        write_topo(hardware.for_treepool()),
    )
    return layout


def _by_cores(inner: list[tuple[str, Json]]) -> Iterator[tuple[str, Json]]:
    """Join neighbouring domains that have the same cores."""
    for (level, _), alike in groupby(inner, key=lambda pair: (pair[0], tuple(ids_in(pair[1], "cores")))):
        parts = [part for _, part in alike]
        yield level, parts[0] if len(parts) == 1 else {level: parts}


def _memories(domain: Json) -> Iterator[int]:
    if "memory" in domain:
        yield domain["memory"]
    for _, parts in levels(domain):
        for part in parts:
            yield from _memories(part)


def places_in(graph: Graph, target: int) -> dict[int, Place]:
    """The place of each vertex in a node."""
    places: dict[int, Place] = {}
    waiting = [target]
    while waiting:
        vertex = waiting.pop()
        if vertex != target:
            leaf = graph.vertices.leaves[vertex] or graph.name(vertex)
            places[vertex] = (*places.get(graph.links.parents[vertex], ()), leaf)
        waiting += reversed(list(ranges.members(ranges.difference(graph.children(vertex), graph.targets()))))
    return places


def from_graph(graph: Graph, places: dict[int, Place]) -> Layout:
    layout: Layout = {}
    for vertex, place in places.items():
        full = graph.metadata(vertex)
        # What is true only of that one node, such as a core that is down, is not handed on.
        layout[place] = {key: full[key] for key in graph.given(vertex) if key not in ("paths", "status", "ephemeral")}
        if full["type"] in CHILD_TYPES:
            layout[place]["id"] = full["id"]
    return layout


def fitted(layout: Layout, children: Children, guides: Iterable[Layout] = ()) -> Fit:
    """The layout with just these children. One that it lacks goes where a guide has it, if the two otherwise agree."""
    wanted: dict[str, set[int]] = {kind: set() for kind in CHILD_TYPES}
    wanted.update({kind: set(ranges.members(ids.ranges)) for kind, ids in children})
    made = dict(layout)
    for guide in guides:
        if not any(ids.difference(_homes(made, kind)) for kind, ids in wanted.items()):
            break
        if _agree(layout, guide):
            _borrow(made, guide, wanted)
    guesses = [_guess(made, kind, ids) for kind, ids in wanted.items()]
    return Fit(_without_surplus(made, wanted), any(guesses))


def _homes(layout: Layout, kind: str) -> dict[int, Place]:
    return {metadata.get("id", -1): place[:-1] for place, metadata in layout.items() if metadata["type"] == kind}


def _agree(layout: Layout, guide: Layout) -> bool:
    pairs = [(_homes(layout, kind), _homes(guide, kind)) for kind in CHILD_TYPES]
    return all(own[number] == other[number] for own, other in pairs for number in own.keys() & other.keys())


def _borrow(layout: Layout, guide: Layout, wanted: dict[str, set[int]]) -> None:
    """Take missing children, the domains that they need, and what else such a domain has, such as memory."""
    missing = {kind: ids.difference(_homes(layout, kind)) for kind, ids in wanted.items()}
    taken = {place for place, metadata in guide.items() if metadata.get("id") in missing.get(metadata["type"], ())}
    domains = _above(taken).difference(layout)
    containers = _above(guide)
    for place, metadata in guide.items():
        is_pool = place[:-1] in domains and place not in containers and metadata["type"] not in wanted
        if place in taken or place in domains or is_pool:
            layout.setdefault(place, metadata)


def _guess(layout: Layout, kind: str, ids: set[int]) -> bool:
    """Place the children that are still missing, and tell whether there was a choice."""
    known = _homes(layout, kind)
    missing = sorted(ids.difference(known))
    if not missing:
        return False
    domains = list(dict.fromkeys(home for _, home in sorted(_homes(layout, "core").items()))) or [()]
    if known:
        homes = guessed_places(missing, known)
    else:
        homes = {number: domains[index * len(domains) // len(missing)] for index, number in enumerate(missing)}
    model = next(
        (metadata for metadata in layout.values() if metadata["type"] == kind), {"type": kind, "id": 0, "rank": 0}
    )
    for number, home in homes.items():
        stem = model.get("basename", kind)
        # A path that is taken would make Fluxion merge the two vertices.
        leaf = next(leaf for more in count() if (*home, leaf := f"{stem}{number}{'_' * more}") not in layout)
        layout[(*home, leaf)] = {**model, "id": number, **({"name": leaf} if "name" in model else {})}
    return len(domains) > 1


def _without_surplus(layout: Layout, wanted: dict[str, set[int]]) -> Layout:
    """A domain that loses its last core and GPU goes too, or a job that asked for one could be given it."""
    children = {place: metadata for place, metadata in layout.items() if metadata["type"] in wanted}
    gone = {place for place, metadata in children.items() if metadata.get("id") not in wanted[metadata["type"]]}
    gone |= _above(gone) - _above(children.keys() - gone)
    return {place: data for place, data in layout.items() if gone.isdisjoint([place, *_above([place])])}


def _above(places: Iterable[Place]) -> set[Place]:
    return {place[:length] for place in places for length in range(1, len(place))}


class Stamp:
    """A layout, or a part of one, in the form in which it is added to many nodes."""

    def __init__(self, layout: Layout) -> None:
        containers = _above(layout)
        self._rows: list[tuple[Place, Vertices, dict[Place, int]]] = []
        for (home, *_), alike in groupby(layout, key=lambda place: (place[:-1], *_numbered_by(layout[place]))):
            places, siblings = list(alike), Vertices()
            siblings.extend([_item(place, layout[place]) for place in places])
            self._rows.append((home, siblings, {place: at for at, place in enumerate(places) if place in containers}))

    def apply(self, draft: Draft, vertices: dict[Place, int], rank: int) -> None:
        """`vertices` has the node, at (), and any domains of it that the layout is added to."""
        for home, siblings, containers in self._rows:
            first = draft.add_siblings(vertices[home], siblings, rank)
            for place, offset in containers.items():
                vertices[place] = first + offset


def _numbered_by(metadata: Json) -> tuple[bool, bool]:
    return metadata.get("rank", -1) >= 0, "uniq_id" in metadata


def _item(place: Place, metadata: Json) -> Json:
    own = {"uniq_id": 0} if "uniq_id" in metadata else {}
    return {"id": "", "metadata": {**values.copy(metadata), **own, "paths": {CONTAINMENT: f"/{place[-1]}"}}}
