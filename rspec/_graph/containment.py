"""Checking that containment is a forest whose paths follow its edges."""

from __future__ import annotations

from .._findings.findings import Findings, Path
from .._findings.messages import counted, quote
from .._json.values import Json
from .dialect import name_of, points_up

# Stands for the path of a vertex that has none. No path is below it, and it is below none.
NO_PATH = "\0"


class Containment:
    """The parent of each vertex. Edges that agree with their paths go straight into `parent`."""

    def __init__(self, metadata: dict[str, Json], paths: dict[str, str], path: Path, findings: Findings) -> None:
        self.parent: dict[str, str] = {}
        self._metadata = metadata
        self._paths = paths
        self._path = path
        self._findings = findings

    def add_irregular(self, edges: list[tuple[int, str, str, str]]) -> None:
        """Take the other edges, as `(index, source, target, relation)`, and report their faults."""
        added: dict[str, int] = {}
        for index, source, target, relation in edges:
            if points_up(relation, self._paths[source], self._paths[target]):
                continue
            if target not in self.parent:
                self.parent[target] = source
                added[target] = index
            elif self.parent[target] == source:
                self._report(
                    "edge-duplicate", index, f"another edge already joins {self._name(source)} to {self._name(target)}"
                )
            elif source == target or self.parent.get(source) == target:
                self._report("containment-cycle", index, f"this edge makes {self._name(target)} contain itself")
            else:
                both = f"{self._name(self.parent[target])} and {self._name(source)}"
                self._report("containment-parents", index, f"{self._name(target)} is contained by both {both}")
        in_cycles = self._check_cycles(added)
        for target, index in added.items():
            if target not in in_cycles and self._contradicts(target):
                above, below = self._paths[self.parent[target]], self._paths[target]
                self._report(
                    "path-contradiction", index, f"this edge puts {quote(below)} directly under {quote(above)}"
                )

    def check_attached(self) -> None:
        if len(self.parent) + 1 == len(self._paths):
            return
        for index, (vertex, path) in enumerate(self._paths.items()):
            if vertex not in self.parent and (above := path.rpartition("/")[0]):
                message = f"no edge leads to {self._name(vertex)} from {quote(above)}"
                self._findings.add("vertex-detached", (*self._path, "nodes", index), message)

    def _check_cycles(self, added: dict[str, int]) -> set[str]:
        in_cycles: set[str] = set()
        seen: set[str] = set()
        for start in added:
            trail = []
            vertex: str | None = start
            while vertex is not None and vertex not in seen:
                seen.add(vertex)
                trail.append(vertex)
                vertex = self.parent.get(vertex)
            if vertex is not None and vertex in trail:
                cycle = trail[trail.index(vertex) :]
                in_cycles.update(cycle)
                closing = max((member for member in cycle if member in added), key=added.__getitem__)
                through = counted(len(cycle), "vertex", "vertices")
                message = f"this edge makes {self._name(closing)} contain itself, in a cycle of {through}"
                self._report("containment-cycle", added[closing], message)
        return in_cycles

    def _contradicts(self, vertex: str) -> bool:
        above, below = self._paths[self.parent[vertex]], self._paths[vertex]
        return NO_PATH not in (above, below) and below != f"{above}/{name_of(vertex, self._metadata[vertex])}"

    def _name(self, vertex: str) -> str:
        return f"vertex {quote(vertex)} ({quote(name_of(vertex, self._metadata[vertex]))[1:-1]})"

    def _report(self, rule: str, index: int, message: str) -> None:
        self._findings.add(rule, (*self._path, "edges", index), message)
