"""Finding each vertex's parent, and checking that containment is a forest whose paths follow its edges."""

from __future__ import annotations

from .._findings.findings import Findings, Path
from .._findings.messages import counted, quote, shorten
from .columns import NO_DIRECTORY
from .dialect import CONTAINMENT, UPWARD, points_up
from .graph import Graph
from .links import NONE


class Containment:
    """Fills in the parents of a graph that is being read. Edges of `faulty` vertices are ignored."""

    def __init__(self, graph: Graph, faulty: set[int], path: Path, findings: Findings) -> None:
        self._graph = graph
        self._parents = graph.links.parents
        self._faulty = {NONE, *faulty}
        self._path = path
        self._findings = findings

    def read(self) -> None:
        links, directories, faulty = self._graph.links, self._graph.vertices.directories, self._faulty
        parents, parent_edges = links.parents, links.parent_edges
        downward = {shape for shape in set(links.shapes) if shape.relations.get(CONTAINMENT, "in") not in UPWARD}
        irregular = []
        last, above = NONE, None
        for edge, (source, target, shape) in enumerate(zip(links.sources, links.targets, links.shapes)):
            if shape not in downward or target in faulty:
                continue
            if source != last:
                last = source
                above = None if source in faulty else (self._graph.path(source) or None)
            # Paths that grow along every edge rule out a cycle, so such an edge needs no more checks.
            if directories[target] == above and parents[target] == NONE:
                parents[target], parent_edges[target] = source, edge
            elif source not in faulty:
                irregular.append(edge)
        self._read_irregular(irregular)

    def check_attached(self) -> None:
        if self._parents.count(NONE) == 1:
            return
        for vertex, directory in enumerate(self._graph.vertices.directories):
            if self._parents[vertex] == NONE and directory not in ("", NO_DIRECTORY):
                message = f"no edge leads to {self._name(vertex)} from {quote(directory)}"
                self._findings.add("vertex-detached", (*self._path, "nodes", vertex), message)

    def _read_irregular(self, edges: list[int]) -> None:
        graph, links, parents = self._graph, self._graph.links, self._parents
        added: dict[int, int] = {}
        for edge in edges:
            source, target = links.sources[edge], links.targets[edge]
            if points_up(links.shapes[edge].relations[CONTAINMENT], graph.path(source), graph.path(target)):
                continue
            if parents[target] == NONE:
                parents[target], links.parent_edges[target] = source, edge
                added[target] = edge
            elif parents[target] == source:
                message = f"another edge already joins {self._name(source)} to {self._name(target)}"
                self._report("edge-duplicate", edge, message)
            elif source == target or parents[source] == target:
                self._report("containment-cycle", edge, f"this edge makes {self._name(target)} contain itself")
            else:
                both = f"{self._name(parents[target])} and {self._name(source)}"
                self._report("containment-parents", edge, f"{self._name(target)} is contained by both {both}")
        in_cycles = self._check_cycles(added)
        for target, edge in added.items():
            above, below = graph.path(parents[target]), graph.path(target)
            if target not in in_cycles and above and below and below != f"{above}/{graph.name(target)}":
                self._report("path-contradiction", edge, f"this edge puts {quote(below)} directly under {quote(above)}")

    def _check_cycles(self, added: dict[int, int]) -> set[int]:
        in_cycles: set[int] = set()
        seen = {NONE}
        for vertex in added:
            trail = []
            while vertex not in seen:
                seen.add(vertex)
                trail.append(vertex)
                vertex = self._parents[vertex]
            if vertex in trail:
                cycle = trail[trail.index(vertex) :]
                in_cycles.update(cycle)
                closing = max((member for member in cycle if member in added), key=added.__getitem__)
                through = counted(len(cycle), "vertex", "vertices")
                message = f"this edge makes {self._name(closing)} contain itself, in a cycle of {through}"
                self._report("containment-cycle", added[closing], message)
        return in_cycles

    def _name(self, vertex: int) -> str:
        return f"vertex {quote(self._graph.label(vertex))} ({shorten(self._graph.name(vertex))})"

    def _report(self, rule: str, edge: int, message: str) -> None:
        self._findings.add(rule, (*self._path, "edges", edge), message)
