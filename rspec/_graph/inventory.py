"""What Fluxion needs of an inventory's graph, beyond what any graph must be (resource_reader_jgf.cpp)."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import compress, count

from .._findings.findings import Findings, Path
from .._findings.messages import quote
from .._ids import ranges
from .._ids.ranges import Ranges
from .._resources.resources import Resources
from . import agreement
from .columns import NO_DIRECTORY, gathered
from .dialect import CONTAINMENT
from .graph import Graph
from .links import NONE


def check(graph: Graph, resources: Resources | None, excluded: Ranges, path: Path, findings: Findings) -> None:
    """The graph must load, and hold exactly what `resources` does. Excluded hosts may be there or not."""
    checks = _Checks(graph, path, findings)
    checks.check_roots()
    checks.check_twins()
    checks.check_metadata()
    agreement.check_inventory(graph, resources, excluded, path, findings)


def subsystems(graph: Graph) -> list[str]:
    return sorted({name for shape in set(graph.vertices.shapes) for name in shape.paths})


class _Checks(agreement.VertexFindings):
    def check_roots(self) -> None:
        """Fluxion knows a root by its path alone."""
        graph = self.graph
        for subsystem in {CONTAINMENT, *subsystems(graph)}:
            roots = list(self._roots(subsystem))
            for vertex in roots[1:]:
                paths = [quote(graph.paths(root)[subsystem]) for root in (vertex, roots[0])]
                self.add("graph-roots", vertex, "paths", f"{paths[0]} is a second root, beside {paths[1]}")
            if subsystem == CONTAINMENT and not roots:
                self.findings.add("graph-roots", self.path, 'no vertex has a path of one part, such as "/cluster0"')
            elif subsystem == CONTAINMENT and len(roots) == 1 and roots[0] not in graph.links.sources:
                self.add("graph-roots", roots[0], "", f"the root {quote(graph.path(roots[0]))} contains nothing")

    def _roots(self, subsystem: str) -> Iterator[int]:
        vertices = self.graph.vertices
        if subsystem == CONTAINMENT:
            tops = {name for name in set(vertices.directories) if "/" not in name} - {NO_DIRECTORY}
            return compress(count(), map(tops.__contains__, vertices.directories))
        shapes = {shape for shape in set(vertices.shapes) if shape.paths.get(subsystem, "").count("/") == 1}
        return compress(count(), map(shapes.__contains__, vertices.shapes))

    def check_twins(self) -> None:
        """Fluxion files a vertex's children by their unique ids, and takes two with one path and rank for one."""
        graph, vertices = self.graph, self.graph.vertices
        has_own_id = {"uniq_id" in shape.metadata for shape in set(vertices.shapes)}
        # Where only some vertices give a uniq_id, the column does not show every repeat.
        is_mixed = len(has_own_id) > 1
        for parent, children in graph.index.children.items():
            if parent == NONE:
                continue
            size = ranges.size(children)
            repeats_id = True in has_own_id and len(set(gathered(vertices.unique_ids, children))) < size
            repeats_name = len(set(gathered(vertices.leaves, children))) < size
            if is_mixed or repeats_id or repeats_name:
                self._report_twins(children)

    def _report_twins(self, children: Ranges) -> None:
        graph = self.graph
        first: dict[int | tuple[str, int], int] = {}
        for vertex in ranges.members(children):
            path, number = graph.path(vertex), graph.unique_id(vertex)
            if path and (twin := first.setdefault((path, graph.rank(vertex)), vertex)) != vertex:
                self.add("graph-twins", vertex, "paths", f"vertex {quote(graph.label(twin))} is {quote(path)} too")
            elif number >= 0 and (twin := first.setdefault(number, vertex)) != vertex:
                message = f"vertex {quote(graph.label(twin))} has the same parent, and the unique id {number} too"
                self.add("graph-twins", vertex, "uniq_id", message)

    def check_metadata(self) -> None:
        graph, shapes = self.graph, self.graph.vertices.shapes
        odd = {shape for shape in set(shapes) if shape.metadata.get("status") or shape.metadata.get("size", 1) < 1}
        if not odd:
            return
        targets = graph.targets()
        for vertex in compress(count(), map(odd.__contains__, shapes)):
            size = graph.size(vertex)
            # Flux sets the status of each rank's node, whatever the graph says.
            has_broker = ranges.contains(targets, vertex) and graph.rank(vertex) >= 0
            if graph.status(vertex) and not has_broker and not self._is_ssd(vertex):
                self.add("graph-down", vertex, "status", f"{self.named(vertex)} is down, and nothing brings it up")
            if size == 0:
                self.add("graph-size", vertex, "size", f"{self.named(vertex)} has the size 0, so no job gets it")
            elif size < -1:
                self.add("value-invalid", vertex, "size", f"Fluxion refuses the size {size} of {self.named(vertex)}")

    def _is_ssd(self, vertex: int) -> bool:
        """Rabbit machines write their SSDs as down, for a service to bring up through Fluxion's set_status."""
        return self.graph.type(vertex) == "ssd" and not self.graph.children(vertex)
