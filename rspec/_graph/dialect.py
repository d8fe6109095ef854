"""What vertices and edges mean: Fluxion's defaults, and the forms that edges have had.

The defaults are those of `apply_defaults` in flux-sched's resource_reader_jgf.cpp.
"""

from __future__ import annotations

from typing import Any

from .._findings.limits import HOST_DIGITS
from .._ids.runs import DIGITS
from .._json.values import Json

CONTAINMENT = "containment"
TARGET_TYPES = frozenset({"node", "storage_node"})
# Relations that lead from a child back to its parent, in containment and in power.
UPWARD = frozenset({"in", "drawn"})
FIXED_DEFAULTS: Json = {"rank": -1, "size": 1, "unit": "", "exclusive": False, "status": 0}

_PLAIN_EDGE = {CONTAINMENT: ""}


def number_of(vertex: str) -> int:
    """A vertex id as a number, or -1."""
    return int(vertex) if vertex.isdigit() and vertex.isascii() and len(vertex) <= HOST_DIGITS else -1


def id_of(vertex: str, metadata: Json) -> int:
    """The id of the resource, which for a core or GPU is its id in R_lite."""
    given: int | None = metadata.get("id")
    return _default_id(vertex, metadata) if given is None else given


def _default_id(vertex: str, metadata: Json) -> int:
    if metadata["type"] == "node" and (name := metadata.get("name")):
        number = number_of(name[len(name.rstrip(DIGITS)) :])
        if number >= 0:
            return number
    return unique_id_of(vertex, metadata)


def unique_id_of(vertex: str, metadata: Json) -> int:
    """The number that Fluxion writes as this vertex's id in a job's R."""
    unique: int = metadata.get("uniq_id", number_of(vertex))
    return unique


def name_of(vertex: str, metadata: Json) -> str:
    name: str | None = metadata.get("name")
    return f"{metadata.get('basename', metadata['type'])}{id_of(vertex, metadata)}" if name is None else name


def path_of(metadata: Json, subsystem: str = CONTAINMENT) -> str:
    path: str = metadata.get("paths", {}).get(subsystem, "")
    return path


def property_names(metadata: Json) -> list[str]:
    """A vertex's properties as Fluxion writes them into R."""
    return [f"{key}={value}" if value else key for key, value in metadata.get("properties", {}).items()]


def with_defaults(vertex: str, metadata: Json) -> Json:
    kind = metadata["type"]
    full = {
        "type": kind,
        "basename": kind,
        "name": None,
        "id": None,
        "uniq_id": number_of(vertex),
        **FIXED_DEFAULTS,
        **metadata,
    }
    if full["id"] is None:
        full["id"] = _default_id(vertex, metadata)
    if full["name"] is None:
        full["name"] = f"{full['basename']}{full['id']}"
    return full


def terse(vertex: str, metadata: Json) -> Json:
    """The metadata without what Fluxion would fill in the same. It must be well formed."""
    full = with_defaults(vertex, metadata)
    defaults = {
        **FIXED_DEFAULTS,
        "basename": full["type"],
        "uniq_id": number_of(vertex),
        "id": _default_id(vertex, metadata),
        "properties": {},
        "paths": {},
    }
    # A node's name is its host's, and its id may come from it.
    if full["type"] not in TARGET_TYPES:
        defaults["name"] = f"{full['basename']}{full['id']}"
    return {key: value for key, value in metadata.items() if key not in defaults or value != defaults[key]}


def relations(edge: Json) -> dict[str, str]:
    """The subsystems that an edge is in, each with its relation, or "" where none is named."""
    metadata = edge.get("metadata")
    if not metadata:
        return _PLAIN_EDGE
    named: dict[str, str] = metadata.get("name", {})
    if named and "subsystem" not in metadata:
        return named
    subsystem = metadata.get("subsystem", CONTAINMENT)
    return {subsystem: metadata.get("relationship", named.get(subsystem, ""))}


def is_edge_metadata(metadata: Any) -> bool:
    return (
        type(metadata) is dict
        and type(metadata.get("subsystem", "")) is str
        and type(metadata.get("relationship", "")) is str
        and type(named := metadata.get("name", {})) is dict
        and all(type(relation) is str for relation in named.values())
    )


def points_up(relation: str, source_path: str, target_path: str) -> bool:
    """Whether an edge is the mirror that old graphs have, from a child back to its parent."""
    if relation:
        return relation in UPWARD
    return bool(target_path) and source_path.rpartition("/")[0] == target_path


def changed(vertex: Json, changes: Json) -> Json:
    """A copy of a vertex with other metadata. None removes a key."""
    metadata = {**vertex["metadata"], **changes}
    return {
        **vertex,
        "metadata": {key: value for key, value in metadata.items() if value is not None or key not in changes},
    }
