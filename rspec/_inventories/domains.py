"""The sockets, NUMA domains and memory of a machine, as the `topo` of RFC 49.

The result is the one that flux-core derives (rhwloc_treepool.c), so that a site may use either tool.
"""

from __future__ import annotations

from .._config.hwloc import Machine, Part
from .._ids import ranges
from .._json.values import Json

_GIB = 2**30
# The types that divide a machine, with their keys. Caches do not.
_LEVELS = {"Package": "socket", "Die": "Die", "Group": "Group"}


def topo_of(machine: Machine) -> Json:
    """A level with one domain is left out. What no smaller domain has goes to the node itself."""
    division = _Division(machine)
    topo = division.domain(machine.root)
    if not division.has_placed_memory and (total := sum(sum(part.memories) for part in machine.root.walk()) // _GIB):
        topo["memory"] = total
    if division.unplaced_gpus:
        placed = ranges.parse(topo.get("gpus", ""))
        topo["gpus"] = ranges.to_text(ranges.union(placed, ranges.from_ids(division.unplaced_gpus)))
    return topo


def count_sockets(machine: Machine) -> int:
    return sum(part.type == "Package" and part.cpus != 0 for part in machine.root.walk())


class _Division:
    def __init__(self, machine: Machine) -> None:
        self._machine = machine
        self._memories = [(part.cpus, size) for part in machine.root.walk() for size in part.memories if part.cpus]
        self.unplaced_gpus = set(range(len(machine.gpus)))
        self.has_placed_memory = False

    def domain(self, part: Part) -> Json:
        if inner := _divisions(part):
            level, domains = self._level(inner[0]), [self.domain(division) for division in inner]
        else:
            level, domains = "numa", [self._leaf(*memory) for memory in self._memories_in(part) or [(part.cpus, 0)]]
        if len(domains) == 1:
            return domains[0]
        left = [gpu for gpu in _inside(self._machine.gpus, part.cpus) if gpu in self.unplaced_gpus]
        return {level: domains, **self._with_gpus(left)}

    def _level(self, part: Part) -> str:
        """A group is named for what it stands for: the one socket inside it, or its memory."""
        while part.type == "Group":
            inner = _divisions(part)
            if len(inner) != 1:
                return "numa" if self._memories_in(part) else "Group"
            part = inner[0]
        return _LEVELS[part.type]

    def _memories_in(self, part: Part) -> list[tuple[int, int]]:
        return [(cpus, size) for cpus, size in self._memories if not cpus & ~part.cpus]

    def _leaf(self, cpus: int, size: int) -> Json:
        leaf: Json = {"cores": ranges.to_text(ranges.from_ids(_inside(self._machine.cores, cpus)))}
        leaf.update(self._with_gpus(_inside(self._machine.gpus, cpus)))
        if size >= _GIB:
            leaf["memory"] = size // _GIB
            self.has_placed_memory = True
        return leaf

    def _with_gpus(self, gpus: list[int]) -> Json:
        self.unplaced_gpus.difference_update(gpus)
        return {"gpus": ranges.to_text(ranges.from_ids(gpus))} if gpus else {}


def _divisions(part: Part) -> list[Part]:
    """The packages, dies or groups that are next below a part."""
    inner = [inside for inside in part.parts if inside.cpus]
    return [inside for inside in inner if inside.type in _LEVELS] or [
        division for inside in inner if inside.type != "Core" for division in _divisions(inside)
    ]


def _inside(places: list[int], cpus: int) -> list[int]:
    return [number for number, own in enumerate(places) if not own & ~cpus]
