"""The base class of writers, which also carries the data of a writer that rspec does not know."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, ClassVar, NamedTuple

from .._findings.errors import Error
from .._findings.findings import Findings, Path
from .._findings.messages import quote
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
    from .._resources.topology import Topology

# Fluxion and TreePool call a NUMA domain by different names, and either finds it.
_SYNONYMS = ("numa", "numanode")


def scheme_of(data: Json) -> str:
    """The writer without its format. RFC 20 makes Fluxion the default."""
    writer: str = data.get("writer", "fluxion")
    return writer.partition(":")[0]


def names_for(kind: str) -> tuple[str, ...]:
    return _SYNONYMS if kind in _SYNONYMS else (kind,)


class JobOptions(NamedTuple):
    """How a job's part of the scheduling data is to be written."""

    exclusive: bool = False
    shorthand: bool = False
    # Vertices of the inventory's graph that R_lite cannot list, such as memory and SSDs.
    pools: Ranges = ()


class Writer:
    """The `scheduling` of one document.

    Each operation is given that document's resources as `before` and the result's as `after`,
    and returns the result's data. No operation changes `data`, so results may share its parts.

    Code outside this package never asks which writer it has. It asks the questions here.
    """

    # The rules that only this writer reports, and its JSON Schema or the name of its file in schemas/.
    rules: ClassVar[Mapping[str, Rule]] = {}
    schema: ClassVar[Json | str | None] = None
    # The long arrays of its data, which are packed as a large text is decoded.
    routes: ClassVar[Routes] = {}
    # What the data has a place for, even if it is empty: a graph of the machine, or the inside of each node.
    can_hold_graph: ClassVar[bool] = False
    can_hold_topologies: ClassVar[bool] = False
    # Whether it is known that a scheduler other than Fluxion runs on this data, and takes its jobs back on reload.
    has_own_scheduler: ClassVar[bool] = False

    def __init__(self, data: Json) -> None:
        self.data = data

    @property
    def name(self) -> str:
        """The writer with its format, to show in messages and summaries."""
        name: str = self.data.get("writer", "fluxion")
        return name

    @property
    def graph(self) -> Graph | None:
        return None

    @property
    def inventory_graph(self) -> Graph | None:
        """The graph, if the scheduler reads it when this data is an inventory's."""
        return None

    @property
    def is_shorthand(self) -> bool:
        """Whether the graph may leave out what is below an exclusive vertex."""
        return False

    @property
    def is_blank(self) -> bool:
        """Whether the data has nothing but its writer's name, and a job is better off without it."""
        return False

    def node_topologies(self, resources: Resources | None) -> Spans[Topology]:
        """The inside of each rank that the data describes."""
        return ()

    def topo_texts(self, resources: Resources | None) -> Spans[str]:
        """Each rank's `topo` as JSON text, which is enough to tell which ranks are alike."""
        return ()

    def rank_fault(self, usable: Ranges) -> str | None:
        """Why the scheduler of this data would not start if it were given just these ranks."""
        return None

    def fluxion_inventory_fault(self) -> str | None:
        """Why Fluxion does not start on an inventory that names this writer."""
        return f"it refuses an inventory whose scheduling names the writer {quote(self.name)}"

    def fluxion_job_fault(self) -> str | None:
        """Why Fluxion cannot take back a job that names this writer."""
        return f"its scheduling is by {quote(self.name)}, which Fluxion cannot read"

    def check_fluxion_loads(self, path: Path, findings: Findings) -> None:
        """Report a writer's name that keeps Fluxion from reading this data as an inventory."""
        if self.fluxion_inventory_fault():
            fix = "leave the writer out" if "graph" in self.data else 'set modules.alternatives.sched = "sched-simple"'
            message = f"Fluxion does not start on an inventory whose writer is {quote(self.name)}; {fix}"
            findings.add("writer-unloadable", (*path, "writer"), message)

    def with_graph(self, graph: Graph, *, may_be_shorthand: bool = True) -> Json:
        """The data with this graph in place of any other."""
        raise Error(f"scheduling holds the data of {quote(self.name)}, which a graph would displace")

    def join(self, resources: Resources) -> Join:
        """The graph's vertex for each rank. Only a writer that has a graph is asked."""
        raise NotImplementedError

    def graph_with_ranks_of(self, resources: Resources) -> Graph | None:
        """The graph with the ranks that R_lite gives its hosts. In a sub-instance, `graph` has the parent's."""
        return None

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

    def allocated(self, before: Resources, after: Resources, options: JobOptions) -> Json:
        return self.restricted(before, after)

    def prepare_for_jobs(self, resources: Resources) -> None:
        """Do now what `allocated` would otherwise do bit by bit. A pool starts once, and allocates many times."""

    def united(self, before: Resources, other: Writer | None, others: Resources, after: Resources) -> Json:
        """The data of a union with a document that has the data `other` and the resources `others`."""
        return self.data

    def renumbered(self, before: Resources, after: Resources, moves: Moves) -> Json:
        """The data after ranks have moved, and perhaps ids: a rank's nth id of a kind is still its nth."""
        return self.data

    def with_new_properties(self, before: Resources, after: Resources) -> Json:
        """The data after properties have changed."""
        return self.data
