"""What a writer's module provides. As it stands, it carries data that it does not understand."""

from __future__ import annotations

from typing import TYPE_CHECKING

from .._findings.findings import Findings, Path
from .._json.values import Json
from .._resources.resources import Moves, Resources

if TYPE_CHECKING:
    from .._graph.view import Graph


def scheme_of(data: Json) -> str:
    """The writer without its format. RFC 20 makes Fluxion the default."""
    writer: str = data.get("writer", "fluxion")
    return writer.partition(":")[0]


class Scheduling:
    """The `scheduling` of one document.

    Each operation is given that document's resources as `before` and the result's as `after`,
    and returns the result's data. No operation changes `data`, so results may share its parts.
    """

    def __init__(self, data: Json) -> None:
        self.data = data

    def check(self, resources: Resources | None, path: Path, findings: Findings) -> None:
        """Report faults of the data, and where it disagrees with `resources`."""

    def graph(self) -> Graph | None:
        return None

    def implied_resources(self) -> Resources | None:
        """The resources that the data alone describes, for a document with no `execution`."""
        return None

    def normalized(self) -> Json:
        return self.data

    def restricted(self, before: Resources, after: Resources, *, keep_rankless: bool = False) -> Json:
        return self.data

    def allocated(self, before: Resources, after: Resources, *, exclusive: bool) -> Json:
        return self.restricted(before, after)

    def united(self, before: Resources, other: Scheduling | None, others: Resources, after: Resources) -> Json:
        """The data of a union with a document that has the data `other` and the resources `others`."""
        return self.data

    def renumbered(self, before: Resources, after: Resources, moves: Moves) -> Json:
        """The data after ranks have moved, and perhaps ids: a rank's nth id of a kind is still its nth."""
        return self.data

    def relabelled(self, before: Resources, after: Resources) -> Json:
        """The data after properties have changed."""
        return self.data
