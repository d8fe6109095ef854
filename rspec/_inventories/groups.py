"""Racks and other groups of nodes, from what the caller says of them."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple, Union

from .._findings.errors import Error
from .._findings.messages import quote
from .._ids import ranges, spans
from .._ids.abridging import abridged
from .._ids.hostlist import Hostlist
from .._ids.ranges import Ranges
from .._ids.spans import Spans
from .._resources.resources import Resources
from .._resources.selection import ranks_named
from .._resources.terms import ranks_text

# A number of hosts for each group, or the hosts of one.
Members = Union[int, str, Hostlist]
Groups = Mapping[str, Union[Members, Sequence[Members]]]

_TYPE = re.compile("[A-Za-z]([A-Za-z0-9_-]*[A-Za-z_-])?").fullmatch
_RESERVED_TYPES = frozenset({"cluster", "node", "storage_node", "slot", "socket", "numa", "core", "gpu", "memory"})


class Group(NamedTuple):
    type: str
    ranks: Ranges
    # The position, among all groups, of the one that this is in.
    parent: int | None
    # Whether its hosts were named, rather than counted off.
    is_named: bool


def divide(groups: Groups, resources: Resources) -> list[Group]:
    """The groups, each after the one that it is in. A rank need not be in any."""
    made: list[Group] = []
    # The ranks that are directly in each group so far, by its position. Those under None are in no group.
    ranks_in: dict[int | None, Ranges] = {None: resources.ranks}
    outer_size = None
    for kind, given in groups.items():
        _check_type(kind)
        members = [given] if isinstance(given, (int, str, Hostlist)) else list(given)
        size = _size(kind, members, outer_size)
        outer_size = size or outer_size

        named = _named(kind, [hosts for hosts in members if not isinstance(hosts, int)], resources)
        parents = sorted((start, stop, parent) for parent, ranks in ranks_in.items() for start, stop in ranks)
        level = [Group(kind, ranks, _parent(kind, ranks, parents, made, resources), is_named=True) for ranks in named]
        taken = ranges.unite(named)
        ranks_in = {parent: left for parent, ranks in ranks_in.items() if (left := ranges.difference(ranks, taken))}
        if size:
            # The hosts that no group of this type names are counted off, within each outer group.
            counted = [
                Group(kind, batch, parent, is_named=False)
                for parent, ranks in ranks_in.items()
                for batch in _batches(ranks, size)
            ]
            level += sorted(counted, key=lambda group: group.ranks)
            ranks_in = {}
        for group in level:
            ranks_in[len(made)] = group.ranks
            made.append(group)
    return made


def ranks_of(hosts: str | Hostlist, resources: Resources, whose: str) -> Ranges:
    """Hosts or ranks, all of which the resources must have. `whose` is what they were given for, such as "a rack"."""
    try:
        ranks = ranks_named(resources, hosts)
    except Error as error:
        raise Error(f"the hosts of {whose}: {error}") from None
    if unknown := ranges.difference(ranks, resources.ranks):
        raise Error(f"the hosts of {whose}: the inventory does not have {ranks_text(unknown)}")
    if not ranks:
        raise Error(f"{whose} is given no hosts")
    return ranks


def _check_type(kind: str) -> None:
    if not _TYPE(kind):
        raise Error(f'{quote(kind)} cannot be the type of a group; use a word that ends in no digit, such as "rack"')
    if kind in _RESERVED_TYPES:
        raise Error(f'{quote(kind)} already means something to Fluxion; call the group "rack", "row" or the like')


def _size(kind: str, members: list[Members], outer_size: int | None) -> int | None:
    sizes = {size for size in members if isinstance(size, int)}
    if len(sizes) > 1:
        raise Error(f"a {kind} is given {len(sizes)} sizes; give one, and the hosts of each {kind} that differs")
    for size in sizes:
        if size < 1:
            raise Error(f"a {kind} needs at least 1 host, not {size}")
        if outer_size and size > outer_size:
            raise Error(f"a {kind} of {size} hosts does not fit in a group of {outer_size}; give the outermost first")
    return next(iter(sizes), None)


def _named(kind: str, hostlists: list[str | Hostlist], resources: Resources) -> list[Ranges]:
    named = [ranks_of(hosts, resources, f"a {kind}") for hosts in hostlists]
    reach = 0
    for start, stop in sorted(pair for held in named for pair in held):
        if start < reach:
            twice = resources.hostlist(((start, min(stop, reach)),))
            raise Error(f"{abridged(twice)} cannot be in more than one {kind}")
        reach = stop
    return named


def _parent(
    kind: str, ranks: Ranges, parents: Spans[int | None], made: list[Group], resources: Resources
) -> int | None:
    """The one group that all these ranks are directly in, if they are in any."""
    found = {parent for _, _, parent in spans.clip(parents, ranks)}
    if len(found) > 1:
        outer = made[max(parent for parent in found if parent is not None)].type
        hosts = abridged(resources.hostlist(ranks))
        raise Error(f"the {kind} of {hosts} is not within one {outer}; give the outermost groups first")
    return found.pop()


def _batches(ranks: Ranges, size: int) -> Iterator[Ranges]:
    members = list(ranges.members(ranks))
    return (ranges.from_ids(members[start : start + size]) for start in range(0, len(members), size))
