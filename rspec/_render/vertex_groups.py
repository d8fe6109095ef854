"""Many vertices in a few words."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from .._findings.messages import printable
from .._graph.graph import Graph
from .._ids.abridging import abridged
from .._ids.hostlist import Hostlist
from .._ids.runs import run_of
from .counterparts import Located, places_in
from .difference import NO_HOSTS
from .layout import folded, sorted_names

_WIDEST = 80


class Group(NamedTuple):
    """Nodes, vertices such as `socket1/core[8-9]` on some hosts, or others such as `/cluster0/rack[0-3]/ssd1`."""

    paths: str
    hosts: Hostlist
    # The same for a message, abridged.
    text: str


def groups_of(graph: Graph, vertices: Iterable[Located], *, by_name: bool = False) -> Iterator[Group]:
    """`by_name` keeps only the last part of each path."""
    by_node = defaultdict(list)
    for vertex, node in vertices:
        by_node[node].append(vertex)
    hosts: defaultdict[frozenset[str], list[str]] = defaultdict(list)
    for node, held in by_node.items():
        places = places_in(graph, node, [vertex for vertex in held if vertex != node])
        if by_name:
            places = [place.rpartition("/")[2] for place in places]
        if node is None:
            yield from _folded_paths(places)
            continue
        if node in held:
            hosts[frozenset()].append(graph.name(node))
        if places:
            hosts[frozenset(places)].append(graph.name(node))
    for inside, names in hosts.items():
        some = sorted_names(map(run_of, names))
        if not inside:
            yield Group("", some, abridged(str(some)))
        for group in _folded_paths(sorted(inside)):
            yield Group(group.paths, some, f"{group.text} on {abridged(str(some))}")


def _folded_paths(places: Iterable[str]) -> Iterator[Group]:
    """Names fold under each parent, and then parents that have the same names."""
    names = defaultdict(set)
    for place in places:
        parent, slash, name = place.rpartition("/")
        names[parent, slash].add(name)
    parents = defaultdict(list)
    for (parent, slash), below in names.items():
        parents[slash, frozenset(below)].append(parent)
    for (slash, alike), above in parents.items():
        upper, lower = folded(above), folded(alike)
        whole = f"{upper}{slash}{lower}"
        # In `a/b,c/d/e` the last name would seem to be under `c/d` alone.
        is_clear = len(whole) <= _WIDEST and not any(map(_is_list, (upper, lower)))
        text = printable(whole) if is_clear else abridged(lower, 40) + f" under {abridged(upper)}" * bool(upper)
        yield Group(whole, NO_HOSTS, text)


def _is_list(hostlist: str) -> bool:
    return "," in re.sub(r"\[.*?\]", "", hostlist)
