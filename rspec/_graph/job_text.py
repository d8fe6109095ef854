"""Writing jobs' graphs as JSON without cutting them out, from text that alike nodes share."""

from __future__ import annotations

import re
from array import array
from collections.abc import Hashable
from json.encoder import encode_basestring_ascii
from operator import itemgetter
from typing import NamedTuple

from .._ids import ranges
from .._ids.ranges import Ranges
from .._json.values import to_json
from .._resources.children import Children
from .._resources.resources import Resources
from .columns import are_numbers
from .cutting import with_ancestors
from .dialect import TARGET_TYPES
from .join import Join
from .links import NONE

# A gap is an index between two NULs, which no JSON text and no path has. It points into a list of the labels of all
# that a node contains, followed by these three.
_NODE_LABEL, _RANK, _NODE_PATH = -3, -2, -1
_GAP = re.compile("\0(-?[0-9]+)\0")
_TEMPLATES_REMEMBERED = 256

# The text of some items of an array, each under the row of an item in it.
_Texts = dict[int, str]


def _gap(index: int) -> str:
    return f"\0{index}\0"


class _TextWithGaps:
    __slots__ = ("_fillers", "_parts")

    def __init__(self, text: str) -> None:
        # An extra gap, which is dropped again, makes sure that `itemgetter` gives a tuple.
        self._parts = _GAP.split(text + _gap(0))[:-1]
        self._fillers = itemgetter(*map(int, self._parts[1::2]))

    def filled(self, values: list[str]) -> str:
        parts = self._parts.copy()
        parts[1::2] = self._fillers(values)
        del parts[-1]
        return "".join(parts)


class _NodeTemplate(NamedTuple):
    """What a job has below a node."""

    vertices: _TextWithGaps
    edges: _TextWithGaps


class _Ancestors(NamedTuple):
    vertices: _Texts
    edges: _Texts


class _Node(NamedTuple):
    """A node that can be written from a template."""

    target: int
    # The rows of what it contains.
    start: int
    stop: int
    # The same number for all nodes that differ only in what goes into gaps.
    form: int
    # What goes into the gaps _NODE_LABEL, _RANK and _NODE_PATH.
    fillers: tuple[str, str, str]
    vertex: tuple[str, str]
    edge: str
    above: _Ancestors


class JobWriter:
    """Writes the graphs of one inventory's jobs. Keep one for many jobs, since it remembers templates."""

    def __init__(self, join: Join) -> None:
        self.join = join
        self._graph = join.graph
        # By rank. An unusual node has None.
        self._nodes: dict[int, _Node | None] = {}
        self._forms: dict[Hashable, int] = {}
        self._templates: dict[Hashable, _NodeTemplate | None] = {}
        self._ancestors: dict[int, _Ancestors] = {}
        # No value that has been read has a NUL.
        around = to_json({**join.graph.header, "nodes": "\0nodes", "edges": "\0edges"}).replace("%", "%%")
        self._outline = around.replace('"\\u0000nodes"', "[%(nodes)s]").replace('"\\u0000edges"', "[%(edges)s]")

    def read_all_nodes(self) -> None:
        """Otherwise each node is read when a job first has it."""
        self._nodes = {rank: self._read_node(rank) for rank in self.join.target_of}

    def text(self, part: Resources, *, exclusive: bool, pools: Ranges) -> str | None:
        """The text of the `JobGraph` with these arguments, or None if one of its nodes is unusual."""
        labels, links = self._graph.vertices.labels, self._graph.links
        vertices: _Texts = {}
        edges: _Texts = {}
        in_nodes = []
        for first_rank, stop_rank, children in part.children:
            for rank in range(first_rank, stop_rank):
                if rank not in self._nodes:
                    self._nodes[rank] = self._read_node(rank)
                node = self._nodes[rank]
                if not node or not (template := self._template(rank, node, None if exclusive else children, pools)):
                    return None
                fillers = labels[node.start : node.stop]
                fillers += node.fillers
                vertices[node.start] = template.vertices.filled(fillers)
                edges[links.parent_edges[node.start]] = template.edges.filled(fillers)
                vertices[node.target] = node.vertex[exclusive]
                edges[links.parent_edges[node.target]] = node.edge
                vertices |= node.above.vertices
                edges |= node.above.edges
                in_nodes.append((node.start, node.stop))
        if pools and not self._add_held(ranges.difference(pools, ranges.merge(in_nodes)), vertices, edges):
            return None
        edges.pop(NONE, None)
        return self._outline % {"nodes": _in_order(vertices), "edges": _in_order(edges)}

    def _add_held(self, held: Ranges, vertices: _Texts, edges: _Texts) -> bool:
        """Add vertices that no template covers, such as a rack's SSDs. It fails if one is inside a node."""
        for row in ranges.members(held):
            if not (above := self._above(row)):
                return False
            vertices |= above.vertices
            edges |= above.edges
        for row in ranges.members(held):
            vertices[row] = self._vertex(row)[True]
            edges[self._graph.links.parent_edges[row]] = self._edge(row)
        return True

    def _above(self, row: int) -> _Ancestors | None:
        """None if a node is among them."""
        graph, parent = self._graph, self._graph.links.parents[row]
        if parent not in self._ancestors:
            uppers = list(graph.upward(parent))
            if any(graph.type(upper) in TARGET_TYPES for upper in uppers):
                return None
            self._ancestors[parent] = _Ancestors(
                {upper: self._vertex(upper)[False] for upper in uppers},
                {graph.links.parent_edges[upper]: self._edge(upper) for upper in uppers},
            )
        return self._ancestors[parent]

    def _vertex(self, row: int) -> tuple[str, str]:
        """Its text where the job only has something below it, and where the job holds it."""
        fields, (shared, held) = self._graph.vertices.fields(row), self._graph.vertices.shapes[row].in_job
        return shared.template.filled(fields), held.template.filled(fields)

    def _edge(self, row: int) -> str:
        """The text of the edge from its parent."""
        labels, links = self._graph.vertices.labels, self._graph.links
        if links.parents[row] == NONE:
            return ""
        ends = encode_basestring_ascii(labels[links.parents[row]]), encode_basestring_ascii(labels[row])
        return links.shapes[links.parent_edges[row]].template.filled(ends)

    def _template(self, rank: int, node: _Node, children: Children | None, pools: Ranges) -> _NodeTemplate | None:
        """The template for some children and pools of a node, or for all that it contains if `children` is None."""
        below = ((node.start, node.stop),)
        key: tuple[Hashable, ...] = (node.form, children)
        if pools := pools and ranges.intersection(pools, below):
            key += tuple([(start - node.start, stop - node.start) for start, stop in pools])
        if key not in self._templates:
            if len(self._templates) == _TEMPLATES_REMEMBERED:
                self._templates.clear()
            held = below if children is None else ranges.union(self.join.held(rank, children), pools)
            self._templates[key] = self._new_template(node.target, held)
        return self._templates[key]

    def _read_node(self, rank: int) -> _Node | None:
        """A usual node has its contents in one stretch of rows, and their edges too. Its labels are numbers."""
        graph, target = self._graph, self.join.target_of.get(rank)
        if target is None or graph.index.cross_links.edges or len(graph.all_below(target)) != 1:
            return None
        vertices, links, path = graph.vertices, graph.links, graph.path(target)
        start, stop = graph.all_below(target)[0]
        rows, count = slice(start, stop), stop - start
        labels, unique_ids, edges = vertices.labels[rows], vertices.unique_ids[rows], links.parent_edges[rows].tolist()
        has_unique_ids = unique_ids != array("q", [-1]) * count
        first_edge = min(edges)
        is_usual = (
            path
            and are_numbers([*labels, vertices.labels[target]])
            and (not has_unique_ids or list(map(str, unique_ids)) == labels)
            and vertices.ranks[target] == rank
            and vertices.ranks[rows] == array("i", [rank]) * count
            and max(edges) - first_edge == count - 1
        )
        if not is_usual or not (above := self._above(target)):
            return None
        form = (
            self.join.alike.first(target),
            has_unique_ids,
            tuple(vertices.names[rows]),
            "\0,".join(vertices.directories[rows]).replace(path, _gap(_NODE_PATH)),
            tuple([edge - first_edge for edge in edges]),
            tuple(links.shapes[first_edge : first_edge + count]),
        )
        fillers = vertices.labels[target], str(rank), _unquoted(path)
        number = self._forms.setdefault(form, len(self._forms))
        return _Node(target, start, stop, number, fillers, self._vertex(target), self._edge(target), above)

    def _new_template(self, target: int, held: Ranges) -> _NodeTemplate | None:
        graph = self._graph
        vertices, links, below = graph.vertices, graph.links, graph.all_below(target)
        rows = list(ranges.members(ranges.intersection(with_ancestors(graph, held), below)))
        if not rows:
            return None
        labels = {target: _gap(_NODE_LABEL), **{row: _gap(row - below[0][0]) for row in rows}}
        node_path, texts, edges = graph.path(target), [], {}
        for row in rows:
            label, edge = labels[row], links.parent_edges[row]
            directory = _gap(_NODE_PATH).join(map(_unquoted, vertices.directories[row].split(node_path)))
            path, name = (
                f'"{directory}/{_unquoted(vertices.leaves[row])}"',
                encode_basestring_ascii(vertices.names[row]),
            )
            unique_id = -1 if vertices.unique_ids[row] == -1 else label
            fields = f'"{label}"', vertices.ids[row], _gap(_RANK), unique_id, name, path
            texts.append(vertices.shapes[row].in_job[ranges.contains(held, row)].template.filled(fields))
            edges[edge] = links.shapes[edge].template.filled((f'"{labels[links.parents[row]]}"', f'"{label}"'))
        return _NodeTemplate(_TextWithGaps(",".join(texts)), _TextWithGaps(_in_order(edges)))


def _unquoted(text: str) -> str:
    return encode_basestring_ascii(text)[1:-1]


def _in_order(texts: _Texts) -> str:
    return ",".join(map(texts.__getitem__, sorted(texts)))
