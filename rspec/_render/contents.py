"""The parts of an R, a bare scheduling value or a site that can be shown or compared."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple, get_args

from .._document.document import Document, data_of, parsed_r, writer_of
from .._document.reader import is_bare_scheduling
from .._document.scheduling import Scheduling
from .._findings.errors import Error
from .._findings.messages import describe, quote
from .._graph.graph import Graph
from .._ids import ranges, spans
from .._ids.labels import labelled
from .._ids.ranges import Ranges
from .._ids.spans import Spans
from .._json.values import Json
from .._resources import children as child
from .._resources.children import Children
from .._resources.resources import Resources
from .._resources.topology import Topology, fit, flat
from .._writers.base import Writer

if TYPE_CHECKING:
    from .._config.model import PathMap, SiteModel
    from .._config.site import ConfigLike


class NodeKind(NamedTuple):
    ranks: Ranges
    topology: Topology
    properties: tuple[str, ...]


class Contents(NamedTuple):
    # The JSON as a whole R has it, so a bare value is under "scheduling".
    data: Json
    # None for a bare scheduling value.
    resources: Resources | None
    writer: Writer | None
    # TreePool's `topo` for each rank, as JSON text.
    topo_texts: Spans[str]
    # The ranks that a configuration excludes.
    excluded: Ranges = ()

    @property
    def topologies(self) -> Spans[Topology]:
        """The inside of each rank, if the data describes that without a graph, as TreePool's does."""
        return self.writer.node_topologies(self.resources) if self.writer and self.topo_texts else ()

    @property
    def graph(self) -> Graph | None:
        return self.writer.graph if self.writer else None

    def graph_resources(self) -> Resources | None:
        """What the graph alone describes, if it gives each node a host name and a rank."""
        return self.writer.implied_resources() if self.writer and self.graph else None

    def topology_resources(self) -> Resources:
        """What the topologies alone describe. They name no hosts."""
        children = spans.joined((start, stop, topology.children) for start, stop, topology in self.topologies)
        return Resources(spans.covered(children), children)

    def nodes(self) -> Resources:
        """The resources. Nodes whose hosts are unknown are named rank0, rank1 and so on."""
        if found := self.resources or self.graph_resources():
            return found
        nameless = self.topology_resources()
        hosts = [(start, stop, ("rank", 0, 1, "")) for start, stop in nameless.ranks]
        return Resources(nameless.ranks, nameless.children, hosts)

    def kinds_of_node(self) -> Iterator[NodeKind]:
        """The nodes, grouped by what they hold and by their properties."""
        resources = self.nodes()
        insides = [
            (start, stop, (children, topology))
            for start, stop, children, topology in spans.overlay(resources.children, self.topologies)
            if children is not None
        ]
        alike = spans.grouped(
            (start, stop, (inside, properties or ()))
            for start, stop, inside, properties in spans.overlay(insides, labelled(resources.properties))
            if inside
        )
        for ((children, topology), properties), ranks in alike.items():
            yield NodeKind(ranges.merge(ranks), _held_part(topology or Topology(), children), properties)


def _held_part(topology: Topology, children: Children) -> Topology:
    """A topology describes a whole node, of which a job may hold a part. Children that it lacks hang from the node."""
    placed = fit(topology, child.intersect(children, topology.children)).topology
    unplaced = flat(child.subtract(children, topology.children))
    return Topology(parts=placed.parts + unplaced.parts)


def read_source(source: ConfigLike, path_map: PathMap | None = None) -> Document | Scheduling | SiteModel:
    """Only a configuration gives a site."""
    if isinstance(source, (Document, Scheduling)):
        return source
    if isinstance(source, Mapping) and is_bare_scheduling(dict(source)):
        return Scheduling.from_dict(source)
    # Slow to import, and not needed to show an R.
    from .._config.site import site_of

    site = site_of(source, path_map=path_map)
    return site if site.is_configured else site.inventory


def contents_of(source: ConfigLike) -> Contents:
    read = read_source(source)
    excluded: Ranges = ()
    if not isinstance(read, (Document, Scheduling)):
        excluded = () if read.exclusion is None else read.excluded
        read = read.inventory
    writer = writer_of(read)
    resources = parsed_r(read).resources if isinstance(read, Document) else None
    data = data_of(read) if resources else {"scheduling": data_of(read)}
    return Contents(data, resources, writer, writer.topo_texts(resources) if writer else (), excluded)


def check_format(format: str, choices: Any) -> None:
    """Raise unless `format` is one of the values of the Literal type `choices`."""
    if format not in get_args(choices):
        raise Error(f"format must be one of {', '.join(map(quote, get_args(choices)))}, not {describe(format)}")
