"""What a writer's module provides. As it stands, it carries data that it does not understand."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, ClassVar, NamedTuple

from .._findings.errors import Error
from .._findings.findings import Findings, Path
from .._findings.rules.rule import Rule
from .._ids.ranges import Ranges
from .._ids.spans import Spans
from .._json.packing import Routes
from .._json.values import Json
from .._resources.children import Children
from .._resources.resources import Moves, Resources

if TYPE_CHECKING:
    from .._graph.graph import Graph
    from .._graph.join import Join

# Fluxion and TreePool call a NUMA domain by different names, and either finds it.
_SYNONYMS = ("numa", "numanode")


def scheme_of(data: Json) -> str:
    """The writer without its format. RFC 20 makes Fluxion the default."""
    writer: str = data.get("writer", "fluxion")
    return writer.partition(":")[0]


def names_for(kind: str) -> tuple[str, ...]:
    return _SYNONYMS if kind in _SYNONYMS else (kind,)


class Grant(NamedTuple):
    """How a job is given its resources."""

    exclusive: bool = False
    shorthand: bool = False
    # Vertices of the inventory's graph that R_lite cannot list, such as memory and SSDs.
    pools: Ranges = ()


class Writer:
    """The `scheduling` of one document.

    Each operation is given that document's resources as `before` and the result's as `after`,
    and returns the result's data. No operation changes `data`, so results may share its parts.
    """

    # The rules that only this writer reports, and its JSON Schema or the name of its file in schemas/.
    rules: ClassVar[Mapping[str, Rule]] = {}
    schema: ClassVar[Json | str | None] = None
    # The long arrays of its data, which are packed as a large text is decoded.
    routes: ClassVar[Routes] = {}

    def __init__(self, data: Json) -> None:
        self.data = data

    @property
    def graph(self) -> Graph | None:
        return None

    def join(self, resources: Resources) -> Join:
        """The graph's vertex for each rank. Only a writer that has a graph is asked."""
        raise NotImplementedError

    def check(self, path: Path, findings: Findings) -> None:
        """Report faults of the data alone. The other methods are called only if it has no errors."""

    def check_agreement(self, resources: Resources, path: Path, findings: Findings) -> None:
        """Report what `resources` has and the data lacks."""

    def check_inventory(self, resources: Resources | None, excluded: Ranges, path: Path, findings: Findings) -> None:
        """Report what keeps the scheduler from running on this data."""

    def implied_resources(self) -> Resources | None:
        """The resources that the data alone describes, for a document with no `execution`."""
        return None

    def splits(self, resources: Resources, kind: str) -> Spans[tuple[Children, ...]]:
        """For the ranks that have domains such as sockets inside them, which children each domain has."""
        return ()

    def groups(self, resources: Resources, kind: str) -> Iterable[Ranges]:
        """The ranks of each domain that is made of whole nodes, such as a rack."""
        return ()

    def under(self, resources: Resources, path: str) -> Resources:
        raise Error("under names a path in Fluxion's graph, and this R has none")

    def normalized(self) -> Json:
        return self.data

    def restricted(self, before: Resources, after: Resources, *, keep_rankless: bool = False) -> Json:
        return self.data

    def allocated(self, before: Resources, after: Resources, grant: Grant) -> Json:
        return self.restricted(before, after)

    def united(self, before: Resources, other: Writer | None, others: Resources, after: Resources) -> Json:
        """The data of a union with a document that has the data `other` and the resources `others`."""
        return self.data

    def renumbered(self, before: Resources, after: Resources, moves: Moves) -> Json:
        """The data after ranks have moved, and perhaps ids: a rank's nth id of a kind is still its nth."""
        return self.data

    def relabelled(self, before: Resources, after: Resources) -> Json:
        """The data after properties have changed."""
        return self.data
