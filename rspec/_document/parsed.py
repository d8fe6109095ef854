"""What a Document holds: its JSON, and what was parsed from it."""

from __future__ import annotations

from typing import TYPE_CHECKING

from .._json.values import Json
from .._resources.resources import Resources
from .._writers.base import Writer
from .._writers.table import writer_for

if TYPE_CHECKING:
    from .._graph.graph import Graph
    from .._graph.join import Join


class ParsedR:
    """A document's JSON, with its resources and its scheduling data parsed.

    `data` is shared and must never be changed. Where the JSON has a graph, `data` has a Graph.
    """

    __slots__ = ("data", "is_normal", "remapped", "resources", "scheduling")

    def __init__(
        self, data: Json, resources: Resources, scheduling: Writer | None = None, *, is_normal: bool = False
    ) -> None:
        self.data = data
        self.resources = resources
        self.is_normal = is_normal
        # The result of `operations.remapped`, once it has been asked for.
        self.remapped: ParsedR | None = None
        # A writer of this very data is reused, with the indexes that it has built.
        if "scheduling" not in data:
            scheduling = None
        elif scheduling is None or scheduling.data is not data["scheduling"]:
            scheduling = writer_for(data["scheduling"])
        self.scheduling: Writer | None = scheduling

    @property
    def graph(self) -> Graph | None:
        return self.scheduling.graph if self.scheduling else None

    @property
    def join(self) -> Join | None:
        """The graph's vertex for each rank."""
        return self.scheduling.join(self.resources) if self.scheduling and self.graph else None
