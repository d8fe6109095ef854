"""What Fluxion needs of an inventory's graph, beyond what any graph must be (resource_reader_jgf.cpp)."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from itertools import compress, count

from .._findings.findings import Findings, Path
from .._findings.messages import quote, shorten
from .._ids import ranges, spans
from .._ids.abridging import abridged
from .._ids.folding import fold
from .._ids.labels import labelled
from .._ids.ranges import Ranges
from .._ids.runs import is_name, run_of
from .._resources import children as child
from .._resources.children import Children
from .._resources.resources import Resources
from .._resources.terms import ranks_text
from . import agreement
from .columns import NO_DIRECTORY, gathered
from .dialect import CHILD_TYPES, CONTAINMENT, property_names
from .graph import Graph
from .join import Join
from .links import NONE

_FIX = "; `rspec graph sync` mends that"


def check(graph: Graph, resources: Resources | None, excluded: Ranges, path: Path, findings: Findings) -> None:
    """The graph must load, and hold exactly what `resources` does. Excluded hosts may be there or not."""
    inventory = _Inventory(graph, path, findings)
    inventory.check_roots()
    inventory.check_twins()
    inventory.check_metadata()
    if resources:
        join = Join(graph, resources.select(ranges.difference(resources.ranks, excluded)) if excluded else resources)
        inventory.gather_moved_hosts(join)
        inventory.gather_lacks(join)
        agreement.check(join, False, path, findings)
        inventory.check_other_hosts(join, resources.select(excluded))
        inventory.check_other_children(join)
        inventory.check_other_properties(join)


def subsystems(graph: Graph) -> list[str]:
    return sorted({name for shape in set(graph.vertices.shapes) for name in shape.paths})


class _Inventory:
    """The checks of a graph that has just been read, so that a vertex is its position in the text."""

    def __init__(self, graph: Graph, path: Path, findings: Findings) -> None:
        self._graph = graph
        self._path = path
        self._findings = findings

    def check_roots(self) -> None:
        """Fluxion knows a root by its path alone."""
        graph = self._graph
        for subsystem in {CONTAINMENT, *subsystems(graph)}:
            roots = list(self._roots(subsystem))
            for vertex in roots[1:]:
                paths = [quote(graph.paths(root)[subsystem]) for root in (vertex, roots[0])]
                self._add("graph-roots", vertex, "paths", f"{paths[0]} is a second root, beside {paths[1]}")
            if subsystem == CONTAINMENT and not roots:
                self._findings.add("graph-roots", self._path, 'no vertex has a path of one part, such as "/cluster0"')
            elif subsystem == CONTAINMENT and len(roots) == 1 and roots[0] not in graph.links.sources:
                self._add("graph-roots", roots[0], "", f"the root {quote(graph.path(roots[0]))} contains nothing")

    def _roots(self, subsystem: str) -> Iterator[int]:
        vertices = self._graph.vertices
        if subsystem == CONTAINMENT:
            tops = {name for name in set(vertices.directories) if "/" not in name} - {NO_DIRECTORY}
            return compress(count(), map(tops.__contains__, vertices.directories))
        shapes = {shape for shape in set(vertices.shapes) if shape.paths.get(subsystem, "").count("/") == 1}
        return compress(count(), map(shapes.__contains__, vertices.shapes))

    def check_twins(self) -> None:
        """Fluxion files a vertex's children by their unique ids, and takes two with one path and rank for one."""
        graph, vertices = self._graph, self._graph.vertices
        has_own_id = {"uniq_id" in shape.metadata for shape in set(vertices.shapes)}
        for parent, children in graph.index.children.items():
            size = ranges.size(children)
            may_share_id = has_own_id != {False} and len(set(gathered(vertices.unique_ids, children))) < size
            if parent != NONE and (
                may_share_id or len(has_own_id) > 1 or len(set(gathered(vertices.leaves, children))) < size
            ):
                self._report_twins(children)

    def _report_twins(self, children: Ranges) -> None:
        graph = self._graph
        first: dict[int | tuple[str, int], int] = {}
        for vertex in ranges.members(children):
            path, number = graph.path(vertex), graph.unique_id(vertex)
            if path and (twin := first.setdefault((path, graph.rank(vertex)), vertex)) != vertex:
                self._add("graph-twins", vertex, "paths", f"vertex {quote(graph.label(twin))} is {quote(path)} too")
            elif number >= 0 and (twin := first.setdefault(number, vertex)) != vertex:
                message = f"vertex {quote(graph.label(twin))} has the same parent, and the unique id {number} too"
                self._add("graph-twins", vertex, "uniq_id", message)

    def check_metadata(self) -> None:
        graph, shapes = self._graph, self._graph.vertices.shapes
        odd = {shape for shape in set(shapes) if shape.metadata.get("status") or shape.metadata.get("size", 1) < 1}
        targets = graph.targets()
        for vertex in compress(count(), map(odd.__contains__, shapes)) if odd else ():
            is_target, size = ranges.contains(targets, vertex), graph.size(vertex)
            # Flux sets the status of each rank's node, whatever the graph says.
            if graph.status(vertex) and not (is_target and graph.rank(vertex) >= 0) and not self._is_storage(vertex):
                self._add("graph-down", vertex, "status", f"{self._named(vertex)} is down, and nothing brings it up")
            if size == 0:
                self._add("graph-size", vertex, "size", f"{self._named(vertex)} has the size 0, so no job gets it")
            elif size < -1:
                self._add("value-invalid", vertex, "size", f"Fluxion refuses the size {size} of {self._named(vertex)}")
        for kind, vertices in graph.below(None).items():
            for vertex in ranges.members(vertices):
                if graph.rank(vertex) >= 0 and ranges.intersection(graph.subtree(((vertex, vertex + 1),)), targets):
                    message = f"{self._named(vertex)} has a rank, so Fluxion takes all of it for that one broker"
                    self._add("graph-rank", vertex, "rank", message)
                elif kind in CHILD_TYPES and graph.parent(vertex) is not None and self._is_attached(vertex):
                    self._add("graph-extra-resource", vertex, "", f"{self._named(vertex)} is in no node")

    def _is_storage(self, vertex: int) -> bool:
        """Rabbit machines write their SSDs as down, for a service to bring up through Fluxion's set_status."""
        graph = self._graph
        return graph.type(vertex) == "ssd" and not graph.children(vertex)

    def _is_attached(self, vertex: int) -> bool:
        while (parent := self._graph.parent(vertex)) is not None:
            vertex = parent
        return self._graph.path(vertex).count("/") == 1

    def gather_moved_hosts(self, join: Join) -> None:
        """One host that comes or goes moves every later one. That is one fault, and not one for each."""
        graph = self._graph
        moved = {rank: target for rank, target in join.target_of.items() if 0 <= graph.rank(target) != rank}
        if not moved:
            return
        own, right = ranges.from_ids(map(graph.rank, moved.values())), ranges.from_ids(moved)
        given = (
            f"{ranks_text(own)} in the graph, but {ranks_text(right)}"
            if own != right
            else "other ranks in the graph than"
        )
        message = f"{abridged(join.resources.hostlist(right))} {'has' if len(moved) == 1 else 'have'} {given} in Flux"
        fix = "; `rspec graph sync` mends that, but a job dies if its host changes rank, so add new hosts last"
        self._add("graph-rank", moved[right[0][0]], "rank", message + fix)
        for target in moved.values():
            self._findings.settle((*self._path, "nodes", target, "metadata", "rank"))

    def gather_lacks(self, join: Join) -> None:
        """One entry of a configuration gives many hosts the same new cores or GPUs."""
        ranks_with: defaultdict[Children, list[int]] = defaultdict(list)
        for rank in join.target_of:
            ranks_with[join.lacking(rank)].append(rank)
        for lacking, ranks in ranks_with.items():
            if lacking and len(ranks) > 1:
                what, hosts = (
                    abridged(child.short_text(lacking)),
                    abridged(join.resources.hostlist(ranges.from_ids(ranks))),
                )
                self._add(
                    "graph-lacks-resource", join.target_of[ranks[0]], "", f"the graph lacks {what} of {hosts}{_FIX}"
                )
                for rank in ranks:
                    self._findings.settle((*self._path, "nodes", join.target_of[rank]))

    def check_other_hosts(self, join: Join, excluded: Resources) -> None:
        graph = self._graph
        others = ranges.difference(graph.targets(), ranges.from_ids(join.target_of.values()))
        strangers = []
        for target in ranges.members(others):
            rank, name = graph.rank(target), graph.name(target)
            # An excluded rank is never up. A storage node needs no broker.
            is_idle = name == excluded.host(rank) or (rank < 0 and "core" not in graph.below(target))
            if is_idle and name:
                continue
            if is_name(name) and (own := excluded.ranks_on([run_of(name)])):
                message = f"{shorten(name)} has rank {rank} in the graph, so it is not excluded as rank {own[0][0]} is"
                self._add("graph-rank", target, "rank", message)
            else:
                strangers.append(target)
        if strangers:
            names = list(map(graph.name, strangers))
            hosts = abridged(fold(list(map(run_of, names)))) if all(map(is_name, names)) else quote(",".join(names))
            self._add(
                "graph-extra-host",
                strangers[0],
                "",
                f"the graph has a node for {hosts} beyond the inventory's hosts{_FIX}",
            )

    def check_other_children(self, join: Join) -> None:
        graph = self._graph
        ranks_with: defaultdict[Children, list[int]] = defaultdict(list)
        for rank, target, children in join.targets(join.resources):
            below, held = graph.below(target), agreement.children_below(graph, target)
            if held != children and (extra := child.subtract(held, children)):
                ranks_with[extra].append(rank)
            if sum(ranges.size(below.get(kind, ())) for kind in CHILD_TYPES) > child.size(held):
                self._report_repeats(target)
        for extra, ranks in ranks_with.items():
            kind, ids = extra[0]
            first = graph.with_ids(graph.below(join.target_of[ranks[0]])[kind], ids.ranges)[0][0]
            what, hosts = abridged(child.short_text(extra)), abridged(join.resources.hostlist(ranges.from_ids(ranks)))
            self._add(
                "graph-extra-resource", first, "", f"the graph gives {hosts} {what}, which the inventory does not{_FIX}"
            )

    def _report_repeats(self, target: int) -> None:
        graph = self._graph
        for kind in CHILD_TYPES:
            first: dict[int, int] = {}
            for vertex in ranges.members(graph.below(target).get(kind, ())):
                number = graph.id(vertex)
                if number < 0:
                    self._add("graph-extra-resource", vertex, "id", f"{self._named(vertex)} has no id that R can hold")
                elif graph.path(twin := first.setdefault(number, vertex)) != graph.path(vertex):
                    message = f"{self._named(twin)} is {kind} {number} of this host too, so two jobs can be given it"
                    self._add("graph-extra-resource", vertex, "id", message)

    def check_other_properties(self, join: Join) -> None:
        graph, given = self._graph, list(labelled(join.resources.properties))
        ranks_with = defaultdict(list)
        for rank, target in join.target_of.items():
            own, listed = graph.properties(target), spans.value_at(given, rank) or ()
            for key, name in zip(own, property_names(own)):
                if key not in listed and name not in listed:
                    ranks_with[name].append(rank)
        for name, ranks in ranks_with.items():
            hosts = abridged(join.resources.hostlist(ranges.from_ids(ranks)), 100)
            message = f"the graph gives {hosts} the property {quote(name)}, but the inventory does not{_FIX}"
            self._add("graph-extra-property", join.target_of[ranks[0]], "properties", message)

    def _named(self, vertex: int) -> str:
        return quote(self._graph.path(vertex) or self._graph.name(vertex), 100)

    def _add(self, rule: str, vertex: int, key: str, message: str) -> None:
        """Report at a key of the vertex's metadata if it has that, or else at the vertex."""
        place = ("metadata", key) if key in self._graph.given(vertex) else ()
        self._findings.add(rule, (*self._path, "nodes", vertex, *place), message)
