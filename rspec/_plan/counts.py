"""A jobspec's resources as flux-core reads them, for its limits and for its own schedulers.

Of each of the types node, slot, core and gpu, flux-core keeps the last count that it meets. It ignores other types.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from .._json.values import Json
from .._pool.counts import read_count


class Counts(NamedTuple):
    """Each is a number or a range, and is 0 if the jobspec has none. `slots` are on each node, if there are nodes."""

    nodes: Any
    slots: Any
    cores: Any
    gpus: Any
    is_exclusive: bool
    # Whether any count is a range, even that of an ignored type.
    has_range: bool

    @property
    def job_size(self) -> dict[str, int]:
        """By the keys of `policy.limits.job-size`. A whole node counts as the cores that the jobspec names."""
        slots = self.slots * (self.nodes or 1)
        return {"nnodes": self.nodes, "ncores": slots * self.cores, "ngpus": slots * self.gpus}

    @property
    def resources(self) -> list[Json]:
        """The same request, with nothing else in it."""
        leaves = [{"type": kind, "count": count} for kind, count in (("core", self.cores), ("gpu", self.gpus)) if count]
        slot = {"type": "slot", "count": self.slots, "with": leaves}
        outermost = {"type": "node", "count": self.nodes, "with": [slot]} if self.nodes else slot
        return [{**outermost, "exclusive": self.is_exclusive}]


def counts_in(resources: Any) -> Counts:
    """`resources` must be those of a valid jobspec."""
    last = {"node": 0, "slot": 0, "core": 0, "gpu": 0}
    is_exclusive = has_range = False
    for vertex, copies in _vertices(resources, 1):
        kind, count = vertex["type"], vertex["count"]
        last[kind] = count * copies if kind == "node" and isinstance(count, int) else count
        is_exclusive |= kind in ("node", "slot") and vertex.get("exclusive", False)
        has_range |= not isinstance(count, int)
    return Counts(last["node"], last["slot"], last["core"], last["gpu"], is_exclusive, has_range)


def fewest_nodes(resources: Any, copies: int = 1) -> int:
    """How many nodes a jobspec names in all, as Fluxion counts them. A range counts as its least."""
    total = 0
    for vertex in resources:
        count = copies * read_count(vertex["count"]).least
        total += count if vertex["type"] == "node" else fewest_nodes(vertex.get("with", ()), count)
    return total


def _vertices(resources: Any, copies: int) -> Iterator[tuple[Mapping[str, Any], int]]:
    """Each vertex, with the product of the counts above it."""
    for vertex in resources:
        yield vertex, copies
        count = vertex["count"]
        yield from _vertices(vertex.get("with", ()), copies * count if isinstance(count, int) else copies)
