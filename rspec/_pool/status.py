"""Which vertices of the graph are down, and what that leaves for jobs."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property, lru_cache

from .._findings.errors import Error
from .._findings.messages import describe, quote
from .._graph.graph import Graph
from .._ids import ranges, spans
from .._ids.ranges import Ranges
from .inventory import Inventory
from .masks import Mask
from .matching import Candidates, Matcher
from .node_table import Selection, Tables
from .order import BY_RANK
from .shapes import Shape


class Status:
    """The vertices, other than nodes, that are marked down. As in Fluxion, nothing at or below one is granted.

    It never changes. What follows from it is worked out when it is needed, so that a run of marks costs one.
    """

    def __init__(self, inventory: Inventory, down: Ranges) -> None:
        self.inventory = inventory
        self.down = down

    @cached_property
    def in_up_containers(self) -> Mask:
        """The nodes that are not in a rack or a chassis that is down."""
        return self.inventory.all_nodes & ~nodes_among(self.inventory, self._unavailable)

    @cached_property
    def partly_down(self) -> Mask:
        """The nodes that have a core, a GPU or a consumable that is down, or that draw on a container that has."""
        containers = {number for number, _, _ in self._ids.containers}
        sources = self.inventory.consumables.sources
        drawing = [(start, stop) for start, stop, drawn in sources if containers.intersection(drawn.values())]
        return self.inventory.bits.mask_of(ranges.unite([spans.covered(self._ids.nodes), tuple(drawing)]))

    @cached_property
    def tables(self) -> Tables:
        """The state of the resources with no job. It is shared, so change only a copy."""
        tables = self.inventory.all_up.copy()
        tables.mark_down(self._ids)
        return tables

    @cached_property
    def candidates(self) -> Callable[[Shape], Candidates]:
        """The nodes on which a shape could go if there were no job."""
        inventory, tables = self.inventory, self.tables

        @lru_cache(maxsize=256)
        def of_shape(shape: Shape) -> Candidates:
            return Matcher(inventory, tables, inventory.all_nodes, BY_RANK).candidates(shape)

        return of_shape

    @cached_property
    def _unavailable(self) -> Ranges:
        return self.inventory.graph.subtree(self.down)

    @cached_property
    def _ids(self) -> Selection:
        return self.inventory.selection_of(self._unavailable, self.inventory.resources.ranks)


def marked_down(graph: Graph) -> Ranges:
    """The vertices whose `status` is not 0."""
    shapes = {shape for shape in set(graph.vertices.shapes) if shape.metadata.get("status")}
    return ranges.from_ids(vertex for vertex in graph if graph.vertices.shapes[vertex] in shapes) if shapes else ()


def nodes_among(inventory: Inventory, vertices: Ranges) -> Mask:
    return inventory.bits.mask_of(inventory.ranks_among(vertices))


def vertices_at(graph: Graph, path: str) -> Ranges:
    """The vertices that have this path. Following it from the root spares a search of the whole graph."""
    if not isinstance(path, str):
        raise Error(f'path must be a path such as "/cluster0/rack1/ssd2", not {describe(path)}')
    if not len(graph):
        raise Error(f"path is {quote(path)}, but the inventory has no graph; give ranks")
    wanted = f"{path.rstrip('/')}/"
    reached: list[int] = []
    level = graph.roots()
    while on_the_way := [vertex for vertex in ranges.members(level) if wanted.startswith(f"{graph.path(vertex)}/")]:
        reached = on_the_way
        level = ranges.unite(map(graph.children, reached))
    found = ranges.from_ids(vertex for vertex in reached if graph.path(vertex) == wanted[:-1]) or graph.find(
        wanted[:-1]
    )
    if not found:
        hint = f"; it is right as far as {quote(graph.path(reached[0]))}" if reached else ""
        raise Error(f"path is {quote(path)}, but no vertex has that path{hint}")
    return found
