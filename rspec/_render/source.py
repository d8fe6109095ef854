"""What can be looked at: a document or a bare scheduling value, seen in one way."""

from __future__ import annotations

import json
from functools import cache
from typing import Any, NamedTuple, Union, get_args

from .._document.document import Document, data_of, parts_of, writer_of
from .._document.scheduling import Scheduling
from .._findings.errors import Error
from .._findings.messages import describe, quote
from .._graph.agreement import implied_resources
from .._graph.graph import Graph
from .._ids import spans
from .._ids.spans import Spans
from .._json.values import Json
from .._resources.resources import Resources
from .._writers.treepool import TreePool, children_in

Source = Union[Document, Scheduling]


class Content(NamedTuple):
    # As a whole R has it, so a bare value is under "scheduling".
    data: Json
    # None if it is bare.
    resources: Resources | None
    graph: Graph | None
    # TreePool's topology of each rank, as JSON text.
    topologies: Spans[str]

    def graph_resources(self) -> Resources | None:
        """What the graph alone describes, if it gives each node a host name and a rank."""
        return implied_resources(self.graph) if self.graph else None

    def topology_resources(self) -> Resources:
        """What the topologies alone describe, which is no hosts."""
        held = cache(lambda topology: children_in(json.loads(topology)))
        children = spans.joined((start, stop, held(topology)) for start, stop, topology in self.topologies)
        return Resources(spans.covered(children), children)

    def nodes(self) -> Resources:
        """The resources, with nodes that have no host called by their ranks."""
        if found := self.resources or self.graph_resources():
            return found
        bare = self.topology_resources()
        return Resources(bare.ranks, bare.children, [(start, stop, ("rank", 0, 1, "")) for start, stop in bare.ranks])


def content_of(source: Source) -> Content:
    if not isinstance(source, (Document, Scheduling)):
        raise TypeError(f"expected an rspec.Document or an rspec.Scheduling, not {type(source).__name__}")
    writer = writer_of(source)
    resources = parts_of(source).resources if isinstance(source, Document) else None
    topologies = writer.topologies(resources) if isinstance(writer, TreePool) else ()
    distinct = {id(topology): topology for _, _, topology in topologies}
    text_of = {key: json.dumps(topology) for key, topology in distinct.items()}
    return Content(
        data_of(source) if resources else {"scheduling": data_of(source)},
        resources,
        writer.graph if writer else None,
        spans.joined((start, stop, text_of[id(topology)]) for start, stop, topology in topologies),
    )


def check_format(format: str, choices: Any) -> None:
    """`choices` is the Literal that has them."""
    if format not in get_args(choices):
        raise Error(f"format must be one of {', '.join(map(quote, get_args(choices)))}, not {describe(format)}")
