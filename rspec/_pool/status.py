"""Which nodes and other vertices are down or removed, and what that leaves for jobs."""

from __future__ import annotations

from functools import cached_property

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
from .shapes import Shape, Tree

_SHAPES_REMEMBERED = 256


class Status:
    """As in Fluxion, each vertex has a mark of its own, and nothing at or below one that is down is granted.

    It never changes: each mark makes another.
    """

    def __init__(self, present: Mask, up: Mask, down: DownVertices) -> None:
        # The nodes that have not been removed, and those whose own mark is up.
        self.present = present
        self.up = up
        self.down = down

    @cached_property
    def online(self) -> Mask:
        """The nodes that can take jobs."""
        return self.present & self.up & self.down.in_up_containers

    def without(self, nodes: Mask) -> Status:
        return Status(self.present & ~nodes, self.up, self.down)

    def with_nodes_marked(self, nodes: Mask, *, is_up: bool) -> Status:
        return Status(self.present, self.up | nodes if is_up else self.up & ~nodes, self.down)

    def with_vertices_marked(self, vertices: Ranges, *, is_up: bool) -> Status:
        inventory, before = self.down.inventory, self.down.vertices
        others = ranges.difference(vertices, inventory.graph.targets())
        after = ranges.difference(before, others) if is_up else ranges.union(before, others)
        status = Status(self.present, self.up, self.down if after == before else DownVertices(inventory, after))
        return status.with_nodes_marked(inventory.bits.mask_of(inventory.join.ranks_among(vertices)), is_up=is_up)


def all_up(inventory: Inventory) -> Status:
    return Status(inventory.all_nodes, inventory.all_nodes, DownVertices(inventory, ()))


class DownVertices:
    """The vertices, other than nodes, that are marked down.

    What follows from them is worked out when it is needed, so that a run of marks costs little more than one.
    """

    def __init__(self, inventory: Inventory, vertices: Ranges) -> None:
        self.inventory = inventory
        self.vertices = vertices
        self._candidates: dict[Tree, Candidates] = {}

    @cached_property
    def in_up_containers(self) -> Mask:
        """The nodes that are not in a rack or a chassis that is down."""
        inventory = self.inventory
        return inventory.all_nodes & ~inventory.bits.mask_of(inventory.join.ranks_among(self._unavailable))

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

    def candidates(self, shape: Shape) -> Candidates:
        """The nodes on which a shape could go if there were no job."""
        found = self._candidates.get(shape.tree)
        if found is None:
            if len(self._candidates) == _SHAPES_REMEMBERED:
                self._candidates.clear()
            matcher = Matcher(self.inventory, self.tables, self.inventory.all_nodes, BY_RANK)
            found = self._candidates[shape.tree] = matcher.candidates(shape)
        return found

    @cached_property
    def _unavailable(self) -> Ranges:
        return self.inventory.graph.subtree(self.vertices)

    @cached_property
    def _ids(self) -> Selection:
        inventory = self.inventory
        above = ranges.from_ids(
            {upper for each in ranges.members(self.vertices) for upper in inventory.graph.upward(each)}
        )
        return inventory.selection_of(self._unavailable, inventory.join.ranks_among(above))


def marked_down(graph: Graph) -> Ranges:
    """The vertices whose `status` is not 0."""
    shapes = {shape for shape in set(graph.vertices.shapes) if shape.metadata.get("status")}
    return ranges.from_ids(vertex for vertex in graph if graph.vertices.shapes[vertex] in shapes) if shapes else ()


def vertices_at(graph: Graph, path: str) -> Ranges:
    """The vertices that have this path. Following it from the root spares a search of the whole graph."""
    if not isinstance(path, str):
        raise Error(f'path must be a path such as "/cluster0/rack1/ssd2", not {describe(path)}')
    if not len(graph):
        raise Error(f"path is {quote(path)}, but the inventory has no graph; give ranks")
    wanted, level = path.rstrip("/"), graph.roots()
    reached: list[int] = []
    while on_the_way := [each for each in ranges.members(level) if f"{wanted}/".startswith(f"{graph.path(each)}/")]:
        reached = on_the_way
        level = ranges.unite(map(graph.children, reached))
    # A graph's paths need not follow its edges.
    found = ranges.from_ids(each for each in reached if graph.path(each) == wanted) or graph.find(wanted)
    if not found:
        hint = f"; it is right as far as {quote(graph.path(reached[0]))}" if reached else ""
        raise Error(f"path is {quote(path)}, but no vertex has that path{hint}")
    return found
