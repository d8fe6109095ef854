"""What vertices and edges mean: Fluxion's defaults, and the old and current forms of an edge's metadata.

The defaults are those of `apply_defaults` in flux-sched's resource_reader_jgf.cpp.
"""

from __future__ import annotations

from typing import Any

from .._findings.limits import HOST_DIGITS
from .._ids.runs import DIGITS
from .._json.values import Json

CONTAINMENT = "containment"
TARGET_TYPES = frozenset({"node", "storage_node"})
CHILD_TYPES = ("core", "gpu")
# Relations that lead from a child back to its parent, in containment and in power.
UPWARD = frozenset({"in", "drawn"})
FIXED_DEFAULTS: Json = {"rank": -1, "size": 1, "unit": "", "exclusive": False, "status": 0}


def number_of(label: str) -> int:
    """A vertex's label as a number, or -1 if it is not a number or is too long."""
    return int(label) if label.isdigit() and label.isascii() and len(label) <= HOST_DIGITS else -1


def default_id(kind: str, name: str, unique_id: int) -> int:
    """The id of a vertex whose metadata gives none: the number that ends a node's name, or else the unique id."""
    number = number_of(name.removeprefix(name.rstrip(DIGITS))) if kind == "node" else -1
    return unique_id if number < 0 else number


def relations(metadata: Json) -> dict[str, str]:
    """The subsystems that an edge with this metadata is in, each with its relation, or "" where none is named."""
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
    """Whether an edge leads from a child back to its parent. Old graphs have an edge in each direction."""
    if relation:
        return relation in UPWARD
    return bool(target_path) and source_path.rpartition("/")[0] == target_path


def has_property(properties: dict[str, str], name: str) -> bool:
    """Fluxion writes a vertex's property `a` with the value `b` into R as `a=b`."""
    key, _, value = name.partition("=")
    return name in properties or (bool(value) and properties.get(key) == value)


def property_names(properties: dict[str, str]) -> list[str]:
    """A vertex's properties as Fluxion writes them into R."""
    return [f"{key}={value}" if value else key for key, value in properties.items()]
