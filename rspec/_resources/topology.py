"""Topology: the tree of a node's inside, whether hwloc, TreePool's data or Fluxion's graph described it."""

from __future__ import annotations

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

from .._findings.limits import check_listable
from .._ids import ranges
from .._ids.ranges import Ranges
from .children import Children, children_of

# The types that a node has only if R_lite lists them.
_LISTED_TYPES = ("core", "gpu")

# The way from a node down to one of its domains, as their names.
Path = tuple[str, ...]
_IdsByType = Mapping[str, Ranges]


@dataclass(frozen=True)
class Topology:
    """A node, or a part of one: a domain such as a socket, a pool such as memory, or some cores or GPUs.

    Siblings that contain nothing and differ only in id are one part with many `ids`.
    """

    type: str = "node"
    ids: Ranges = ()
    parts: tuple[Topology, ...] = ()
    # The end of its path, if that is not the basename followed by the id.
    name: str = ""
    # The stem of its names, if that is not the type.
    basename: str = ""
    size: float = 1
    unit: str = ""
    # What it was read from, as JSON text, so that keys which mean nothing here are written back: a vertex's
    # metadata, or a domain of TreePool's without its smaller domains.
    metadata: str = ""
    topo: str = ""

    def __hash__(self) -> int:
        return self._hash

    @cached_property
    def _hash(self) -> int:
        """One topology is looked up for each of thousands of nodes."""
        return hash((self.type, self.ids, self.parts, self.name, self.size, self.metadata, self.topo))

    @cached_property
    def children(self) -> Children:
        """Its cores and GPUs, at any depth."""
        return self.ids_of(_LISTED_TYPES)

    def ids_of(self, types: Collection[str]) -> Children:
        """The ids that these types have in it, at any depth."""
        found: dict[str, Ranges] = {}
        for part in self.walk():
            if part.type in types:
                found[part.type] = ranges.union(found[part.type], part.ids) if part.type in found else part.ids
        return children_of(found)

    def walk(self) -> Iterator[Topology]:
        """This part and all that it contains, each before its own parts."""
        waiting = [self]
        while waiting:
            yield (part := waiting.pop())
            waiting += reversed(part.parts)

    def domains(self, types: Collection[str]) -> Iterator[Topology]:
        """The outermost of its parts that have one of these types."""
        for part in self.parts:
            if part.type in types:
                yield part
            else:
                yield from part.domains(types)

    def names(self) -> list[str]:
        """The end of the path of each sibling that this part stands for."""
        if self.name:
            return [self.name]
        return [f"{self.basename or self.type}{number}" for number in ranges.members(self.ids)]


class Fit(NamedTuple):
    topology: Topology
    # Whether some child was put in one of several domains with nothing to go by.
    is_guess: bool


def flat(children: Children) -> Topology:
    """A node that has these children and no domains."""
    return Topology(parts=tuple(Topology(kind, ids.ranges) for kind, ids in children))


def fit(topology: Topology, children: Children, guides: Iterable[Topology] = ()) -> Fit:
    """The topology with exactly these children of R_lite.

    A child that it lacks goes where the first guide has it, among those that agree with the topology on the children
    that both have. Failing that, its place is guessed.
    """
    wanted: dict[str, Ranges] = dict.fromkeys(_LISTED_TYPES, ())
    wanted.update((kind, ids.ranges) for kind, ids in children)
    fitted, is_guess = topology, False
    missing = _missing(fitted, wanted)
    for guide in guides if missing else ():
        if _agree(topology, guide):
            fitted = _with_borrowed(fitted, guide, missing, wanted)
            if not (missing := _missing(fitted, wanted)):
                break
    for kind, ids in missing.items():
        domains = list(_ids_by_domain(fitted, "core")) or [()]
        known = _ids_by_domain(fitted, kind)
        is_guess = is_guess or len({*domains, *known}) > 1
        template = next((part for part in fitted.walk() if part.type == kind and part.ids), Topology(kind))
        fitted = _with_added(fitted, template, _guess_places(ids, known, domains))
    return Fit(_without_surplus(fitted, wanted), is_guess)


def _missing(topology: Topology, wanted: _IdsByType) -> dict[str, Ranges]:
    present = {kind: ids.ranges for kind, ids in topology.ids_of(wanted)}
    return {kind: rest for kind, ids in wanted.items() if (rest := ranges.difference(ids, present.get(kind, ())))}


def _ids_by_domain(topology: Topology, kind: str) -> dict[Path, Ranges]:
    """The ids of one type that are directly in each domain, lowest first. An id counts in the outermost that has it."""
    found: dict[Path, Ranges] = {}
    seen: Ranges = ()
    domains: list[tuple[Path, Topology]] = [((), topology)]
    for path, domain in domains:
        if own := ranges.difference(ranges.unite(part.ids for part in domain.parts if part.type == kind), seen):
            found[path] = ranges.union(found.get(path, ()), own)
            seen = ranges.union(seen, own)
        domains += [((*path, *part.names()), part) for part in domain.parts if part.parts]
    return dict(sorted(found.items(), key=lambda item: item[1]))


def _agree(topology: Topology, guide: Topology) -> bool:
    """Whether each core and GPU that both have is in the same domain in both."""
    for kind in _LISTED_TYPES:
        guided = _ids_by_domain(guide, kind)
        known = ranges.unite(guided.values())
        for path, ids in _ids_by_domain(topology, kind).items():
            if ranges.difference(ranges.intersection(ids, known), guided.get(path, ())):
                return False
    return True


def _with_borrowed(domain: Topology, guide: Topology, missing: _IdsByType, wanted: _IdsByType) -> Topology:
    """Take missing children from a guide. A domain that they need comes with its pools, such as memory."""
    parts = list(domain.parts)
    index_of = {name: index for index, part in enumerate(parts) if part.type not in wanted for name in part.names()}
    for part in guide.parts:
        if part.type in wanted:
            if ids := ranges.intersection(part.ids, missing.get(part.type, ())):
                parts += _named_apart(replace(part, ids=ids), parts)
        elif part.parts and (index := index_of.get(part.names()[0])) is not None:
            parts[index] = _with_borrowed(parts[index], part, missing, wanted)
        elif part.parts and (new := _with_borrowed(replace(part, parts=()), part, missing, wanted)).parts:
            pools = [inner for inner in part.parts if inner.type not in wanted and not inner.parts]
            parts.append(replace(new, parts=(*new.parts, *pools)))
    return replace(domain, parts=tuple(parts))


def _guess_places(missing: Ranges, known: dict[Path, Ranges], domains: list[Path]) -> dict[Path, Ranges]:
    """Where missing ids go, given the `known` ids of their type and the `domains` that have cores.

    With none known, they are spread evenly over the domains. Otherwise each domain gets an equal block of ids if
    that suits the known ones, since machines are mostly even. Failing that, an id joins the known one before it.
    """
    paths = list(known) or domains
    if len(paths) == 1:
        return {paths[0]: missing}
    check_listable(ranges.size(missing), "cores and GPUs")
    numbers = list(ranges.members(missing))
    if not known:
        indexes = [position * len(paths) // len(numbers) for position in range(len(numbers))]
    elif share := _equal_share(list(known.values()), missing):
        indexes = [number // share for number in numbers]
    else:
        index_from = {start: index for index, ids in enumerate(known.values()) for start, _ in ids}
        starts = sorted(index_from)
        indexes = [index_from[starts[max(bisect_left(starts, number) - 1, 0)]] for number in numbers]
    placed = defaultdict(list)
    for number, index in zip(numbers, indexes):
        placed[paths[index]].append(number)
    return {path: ranges.from_ids(ids) for path, ids in placed.items()}


def _equal_share(known: list[Ranges], missing: Ranges) -> int | None:
    """How many ids each domain has, if dealing all of them out in equal blocks puts the known ones where they are."""
    share, rest = divmod(max(ids[-1][1] for ids in (*known, missing)), len(known))
    blocks = [((index * share, (index + 1) * share),) for index in range(len(known))]
    return None if rest or any(map(ranges.difference, known, blocks)) else share


def _with_added(domain: Topology, template: Topology, places: dict[Path, Ranges], path: Path = ()) -> Topology:
    parts = [
        _with_added(part, template, places, (*path, *part.names())) if part.parts else part for part in domain.parts
    ]
    if path in places:
        parts += _named_apart(replace(template, ids=places.pop(path), name="", parts=()), parts)
    return replace(domain, parts=tuple(parts))


def _named_apart(new: Topology, siblings: list[Topology]) -> list[Topology]:
    """A new part, split up if a sibling has one of its names: Fluxion merges two vertices that have one path."""
    taken = {sibling.name for sibling in siblings if sibling.name and sibling.ids}
    if not taken or taken.isdisjoint(new.names()):
        return [new]
    parts = []
    for number, name in zip(ranges.members(new.ids), new.names()):
        while name in taken:
            name += "_"
        parts.append(replace(new, ids=((number, number + 1),), name=name))
    return parts


def _without_surplus(domain: Topology, wanted: _IdsByType) -> Topology:
    """A domain that loses its last child goes too, or a job that asked for such a domain could be given it."""
    parts = []
    for part in domain.parts:
        kept = _without_surplus(part, wanted) if part.parts else part
        if part.type in wanted and part.ids:
            if ids := ranges.intersection(part.ids, wanted[part.type]):
                parts.append(replace(kept, ids=ids))
        elif kept.ids_of(wanted) or not part.ids_of(wanted):
            parts.append(kept)
    return replace(domain, parts=tuple(parts))
