"""Racks and other groups of nodes, from what the caller says of them."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple, Union

from .._findings.errors import Error
from .._findings.messages import quote
from .._ids import ranges, runs, spans
from .._ids.abridging import abridged
from .._ids.hostlist import Hostlist
from .._ids.ranges import Ranges
from .._ids.spans import Spans
from .._resources.resources import Resources
from .._resources.selection import ranks_named
from .._resources.terms import ranks_text

# A number of hosts for each group, or the hosts of one.
Members = Union[int, str, Hostlist]
Groups = Mapping[str, Union[Members, Sequence[Members], Mapping[str, Union[str, Hostlist]]]]

_TYPE = re.compile("[A-Za-z]([A-Za-z0-9_-]*[A-Za-z_-])?").fullmatch
_RESERVED_TYPES = frozenset({"cluster", "node", "storage_node", "slot", "socket", "numa", "core", "gpu", "memory"})


class Group(NamedTuple):
    type: str
    ranks: Ranges
    # The position, among all groups, of the one that this is in.
    parent: int | None
    # Whether its hosts were named, rather than counted off.
    is_named: bool
    # Its own name, if it is not to be called by its type and a number.
    name: str = ""


def divide(groups: Groups, resources: Resources) -> list[Group]:
    """The groups, each after the one that it is in. A rank need not be in any."""
    made: list[Group] = []
    # The ranks that are directly in each group so far, by its position. Those under None are in no group.
    ranks_in: dict[int | None, Ranges] = {None: resources.ranks}
    outer_size = None
    for kind, given in groups.items():
        _check_type(kind)
        members: list[Members]
        if isinstance(given, Mapping):
            names, members = _names(kind, given, made, resources), list(given.values())
        else:
            members = [given] if isinstance(given, (int, str, Hostlist)) else list(given)
            names = [""] * len(members)
        size = _size(kind, members, outer_size)
        outer_size = size or outer_size

        named = _named(kind, [hosts for hosts in members if not isinstance(hosts, int)], resources)
        parents = sorted((start, stop, parent) for parent, ranks in ranks_in.items() for start, stop in ranks)
        level = [
            Group(kind, ranks, _parent(kind, ranks, parents, made, resources), is_named=True, name=name)
            for ranks, name in zip(named, names)
        ]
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


def is_group_type(kind: str) -> bool:
    return bool(_TYPE(kind)) and kind not in _RESERVED_TYPES


def is_group_name(name: str) -> bool:
    """Whether it can be a step of a vertex's path."""
    return bool(name) and name.isprintable() and "/" not in name and " " not in name


def _names(kind: str, given: Mapping[str, object], made: list[Group], resources: Resources) -> list[str]:
    """Fluxion merges two vertices that have one path, so no name may be a host's or another group's."""
    taken = {*runs.names(resources.runs()), *(group.name for group in made)}
    for name, hosts in given.items():
        if not is_group_name(name):
            raise Error(f"{quote(name)} cannot be the name of a {kind}; use no slash, space or control character")
        if name in taken:
            raise Error(f"{quote(name)} cannot be the name of a {kind}, since a host or another group has it")
        if isinstance(hosts, int):
            raise Error(f"the {kind} {quote(name)} needs its hosts, and not a number")
    return list(given)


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
