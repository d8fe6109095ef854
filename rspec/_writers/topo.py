"""The `topo` object of RFC 49: read as a Topology, written from one, and compared with R_lite as TreePool sees it."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from .._graph.mismatches import Mismatch
from .._ids import ranges
from .._ids.ranges import Ranges
from .._json.values import Json
from .._resources import children as child
from .._resources.children import Children
from .._resources.topology import Topology

# A domain's key for each kind of child.
CHILD_KEYS = {"core": "cores", "gpu": "gpus"}
# TreePool finds GPUs only in its smallest domains. A GPU outside all of them is put in a domain of this type.
_DEVICE = "device"


def levels(domain: Json) -> Iterator[tuple[str, list[Any]]]:
    """Each key that holds an array of smaller domains, with that array: socket, numa or a name that the site chose."""
    resources = ("cores", "gpus", "memory", "storage")
    return ((key, value) for key, value in domain.items() if type(value) is list and key not in resources)


def read_topo(topo: Json) -> Topology:
    """Read a valid `topo`. The domains of each level are numbered from 0 across the node, not within their parent."""
    return _read_domain(topo, "node", (), "", {})


def _read_domain(domain: Json, kind: str, ids: Ranges, name: str, counts: dict[str, int]) -> Topology:
    """`counts` has how many domains of each level have been read."""
    parts, own_keys = [], dict(domain)
    for level, smaller in levels(domain):
        own_keys[level] = []
        for inner in smaller:
            number = counts.get(level, 0)
            counts[level] = number + 1
            if level in CHILD_KEYS:
                # A level that a site calls "core" is still a domain, and its number is no id of R_lite.
                parts.append(_read_domain(inner, level, (), f"{level}{number}", counts))
            else:
                parts.append(_read_domain(inner, level, ((number, number + 1),), "", counts))
    for child_kind, key in CHILD_KEYS.items():
        if key in domain and (held := ranges.parse(domain[key])):
            parts.append(Topology(child_kind, held))
    if "memory" in domain:
        parts.append(Topology("memory", name="memory", size=domain["memory"], unit="GiB"))
    for device in domain.get("storage", ()):
        unit = device.get("unit", "GiB")
        parts.append(Topology("storage", name=device["path"] or "storage", size=device["capacity"], unit=unit))
    return Topology(kind, ids, tuple(parts), name, topo=json.dumps(own_keys))


def write_topo(domain: Topology) -> Json:
    """Write a domain. If it was read from a `topo`, unknown keys and the spelling of unchanged idsets are kept."""
    topo = _own_keys(domain)
    for part in domain.parts:
        if _is_domain(part):
            topo.setdefault(part.type, []).append(write_topo(part))
    for level in [level for level, domains in levels(topo) if not domains]:
        del topo[level]
    for kind, key in CHILD_KEYS.items():
        ids = ranges.unite(part.ids for part in domain.parts if part.type == kind)
        if ids != ranges.parse(topo.get(key, "")):
            topo[key] = ranges.to_text(ids)
            if kind == "gpu" and not ids:
                del topo[key]
    for part in domain.parts:
        if part.type == "memory":
            topo["memory"] = part.size
    return topo


def joined_entries(entries: Iterable[tuple[Ranges, Json]]) -> list[Json]:
    """Build the "children" array, in rank order. Entries that differ only in their ranks are merged."""
    alike: dict[str, tuple[list[Ranges], Json]] = {}
    for ranks, entry in entries:
        without_ranks = json.dumps({**entry, "ranks": ""})
        all_ranks, _ = alike.setdefault(without_ranks, ([], entry))
        all_ranks.append(ranks)
    joined = sorted((ranges.unite(ranks), text) for text, (ranks, _) in alike.items())
    return [{**alike[text][1], "ranks": ranges.to_text(ranks)} for ranks, text in joined]


def cores_and_gpus(children: Children) -> Children:
    """Those of R_lite's children that a `topo` can list."""
    return tuple(item for item in children if item[0] in CHILD_KEYS)


def find_mismatches(granted: Children, children: Children, ranks: Ranges) -> Iterator[Mismatch]:
    """How the `grantable` children of some ranks differ from those that R_lite gives them."""
    if missing := child.subtract(cores_and_gpus(children), granted):
        yield Mismatch("missing-children", ranks, children=missing)
    if extra := child.subtract(granted, children):
        yield Mismatch("extra-children", ranks, children=extra)


def listed_children(topo: Json) -> Children:
    """The cores and GPUs that a `topo` lists, at any depth."""
    domains = [topo]
    for domain in domains:
        for _, smaller in levels(domain):
            domains += smaller
    return _own_children(domains)


def grantable(topo: Json) -> Children:
    """The cores and GPUs that TreePool can grant."""
    return _own_children(smallest_domains(topo))


def _own_children(domains: list[Json]) -> Children:
    held: dict[str, Ranges] = {}
    for kind, key in CHILD_KEYS.items():
        if idsets := [ranges.parse(domain[key]) for domain in domains if key in domain]:
            held[kind] = idsets[0] if len(idsets) == 1 else ranges.unite(idsets)
    return child.children_of(held)


def smallest_domains(domain: Json) -> list[Json]:
    """The domains that TreePool allocates from. It looks no deeper than the first that lists cores."""
    if "cores" in domain:
        return [domain]
    return [found for _, smaller in levels(domain) for inner in smaller for found in smallest_domains(inner)]


def with_grantable_gpus(node: Topology) -> Topology:
    """Move each GPU to where TreePool finds it. A domain that has lost its cores leaves its GPUs to its parent."""
    node = _with_devices(node)
    if any(map(_lists_cores, node.walk())):
        return node
    # TreePool counts a rank only if its topology has the key "cores" somewhere.
    return replace(node, topo=json.dumps({**_own_keys(node), "cores": ""}))


def _with_devices(domain: Topology) -> Topology:
    """Move the GPUs that are outside every smallest domain into new "device" domains, with no cores."""
    if not any(map(_is_domain, domain.parts)):
        return domain
    parts: list[Topology] = []
    for part in domain.parts:
        held = dict(part.children)
        if not _is_domain(part):
            parts.append(part)
        elif "gpu" in held and "core" not in held and _own_keys(part).get("cores") != "":
            parts.append(Topology("gpu", held["gpu"].ranges))
        else:
            parts.append(_with_devices(part))
    domain = replace(domain, parts=tuple(parts))
    gpus = [part for part in parts if part.type == "gpu" and part.ids]
    if not gpus or _lists_cores(domain):
        return domain
    device = Topology(_DEVICE, parts=tuple(gpus), topo='{"cores": ""}')
    return replace(domain, parts=(*(part for part in parts if part not in gpus), device))


def _lists_cores(domain: Topology) -> bool:
    return any(part.type == "core" and part.ids for part in domain.parts) or "cores" in _own_keys(domain)


def _is_domain(part: Topology) -> bool:
    return bool(part.parts or part.topo)


def _own_keys(domain: Topology) -> Json:
    """The domain's `topo` object as it was read, with its arrays of smaller domains left empty."""
    keys: Json = json.loads(domain.topo) if domain.topo else {}
    return keys
