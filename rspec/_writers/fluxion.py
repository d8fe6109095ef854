"""Fluxion's data (RFC 40). Once it has been checked, its "graph" is a Graph."""

from __future__ import annotations

from collections.abc import Iterable
from typing import ClassVar

from .._findings.edits import SetValue, misspelling_of
from .._findings.errors import Error
from .._findings.findings import Findings, Path
from .._findings.messages import near_miss, quote
from .._graph import agreement, domains, inventory
from .._graph.cutting import Cutter, with_right_ranks
from .._graph.graph import Graph
from .._graph.growing import completed, with_new_properties
from .._graph.job_graph import JobGraph
from .._graph.job_text import JobWriter
from .._graph.join import Join
from .._graph.merging import merged
from .._graph.reader import ROUTES, read_graph
from .._graph.topology import topologies
from .._ids.ranges import Ranges
from .._ids.spans import Spans
from .._json.packing import Routes
from .._json.schema import RightPlace, check_unknown_keys
from .._json.values import Json
from .._resources.children import Children
from .._resources.resources import Moves, Resources
from .._resources.topology import Topology
from .base import JobOptions, Writer, names_for

SHORTHAND = "fluxion:jgf_shorthand"
# The writers that Fluxion accepts in the R of a job that it takes back.
_JOB_WRITERS = ("fluxion", "fluxion:", "fluxion:jgf", SHORTHAND)
_KEYS = frozenset({"graph", "writer", "attributes"})
_RIGHT_PLACES = {
    "queue": RightPlace("at attributes.system.queue"),
    **dict.fromkeys(["nodes", "edges"], RightPlace('in "graph"', ("graph",), is_below=True)),
}


class Fluxion(Writer):
    schema = "fluxion.schema.json"
    routes: ClassVar[Routes] = {"graph": ROUTES}
    can_hold_graph = True

    def __init__(self, data: Json) -> None:
        super().__init__(data)
        self._cutter: Cutter | None = None
        self._job_writer: JobWriter | None = None

    @property
    def graph(self) -> Graph | None:
        return graph if isinstance(graph := self.data.get("graph"), Graph) else None

    @property
    def inventory_graph(self) -> Graph | None:
        # Of an inventory in shorthand, Fluxion reads R_lite alone.
        return None if self.is_shorthand else self.graph

    @property
    def is_shorthand(self) -> bool:
        return self.data.get("writer") == SHORTHAND

    @property
    def is_blank(self) -> bool:
        return self.data.keys() <= {"writer"}

    def fluxion_inventory_fault(self) -> str | None:
        """Fluxion takes no writer or shorthand, whatever RFC 40 allows."""
        if "writer" not in self.data or self.is_shorthand:
            return None
        return super().fluxion_inventory_fault()

    def fluxion_job_fault(self) -> str | None:
        return None if self.name in _JOB_WRITERS else super().fluxion_job_fault()

    def check_fluxion_loads(self, path: Path, findings: Findings) -> None:
        if self.is_shorthand:
            message = "with this writer Fluxion does not read the graph, and builds a flat one from R_lite"
            findings.add("graph-unread", (*path, "writer"), message)
        super().check_fluxion_loads(path, findings)

    def with_graph(self, graph: Graph, *, may_be_shorthand: bool = True) -> Json:
        data = {**self.normalized(), "graph": graph}
        if self.is_shorthand and not may_be_shorthand:
            del data["writer"]
        return data

    def cutter(self, resources: Resources) -> Cutter:
        """The graph with its indexes. They are kept, so that an allocation costs only what it takes."""
        cutter = self._cutter
        if cutter is None or cutter.join.resources is not resources:
            cutter = self._cutter = Cutter(Join(self.data["graph"], resources), self.is_shorthand)
        return cutter

    def join(self, resources: Resources) -> Join:
        return self.cutter(resources).join

    def graph_with_ranks_of(self, resources: Resources) -> Graph | None:
        return with_right_ranks(self.join(resources)) if self.graph else None

    def check(self, path: Path, findings: Findings) -> None:
        check_unknown_keys(self.data, _KEYS, path, findings, required=["graph"], right_places=_RIGHT_PLACES)
        if self.data.get("writer") == "fluxion:jgf":
            message = 'Fluxion refuses an inventory whose writer is "fluxion:jgf"; leave the writer out'
            findings.add("writer-refused", (*path, "writer"), message)
        elif not self.is_shorthand and near_miss(self.data.get("writer", ""), [SHORTHAND]):
            message = f'the writer {quote(self.data["writer"])} is unknown; did you mean "{SHORTHAND}"?'
            findings.add("writer-misspelt", (*path, "writer"), message, fix=SetValue(SHORTHAND))
        if "graph" not in self.data:
            typo = next((key for key in self.data if near_miss(key, ["graph"])), None)
            hint = f"is {quote(typo)} a typo for it?" if typo else "add one, name another writer, or remove scheduling"
            message = f'there is no "graph", so Fluxion cannot read this, and kills a job that has it on reload; {hint}'
            findings.add("graph-missing", path, message, fix=misspelling_of("graph", self.data, path))
        elif graph := read_graph(self.data["graph"], (*path, "graph"), findings):
            self.data["graph"] = graph

    def check_agreement(self, resources: Resources, path: Path, findings: Findings) -> None:
        if self.graph:
            agreement.check(self.join(resources), self.is_shorthand, (*path, "graph"), findings)

    def check_inventory(self, resources: Resources | None, excluded: Ranges, path: Path, findings: Findings) -> None:
        if graph := self.inventory_graph:
            inventory.check(graph, resources, excluded, (*path, "graph"), findings)

    def implied_resources(self) -> Resources | None:
        return agreement.implied_resources(self.graph) if self.graph else None

    def node_topologies(self, resources: Resources | None) -> Spans[Topology]:
        return topologies(self.join(resources)) if self.graph and resources else ()

    def splits(self, resources: Resources, kind: str) -> Spans[tuple[Children, ...]]:
        return domains.splits(self.join(resources), names_for(kind)) if self.graph else ()

    def groups(self, resources: Resources, kind: str) -> Iterable[Ranges]:
        return domains.groups(self.join(resources), kind) if self.graph else ()

    def under(self, resources: Resources, path: str) -> Resources:
        if not self.graph:
            return super().under(resources, path)
        if not (vertices := self.graph.find(path.rstrip("/"))):
            name = path.rstrip("/").rpartition("/")[2]
            meant = next((vertex for vertex in self.graph if self.graph.name(vertex) == name), None)
            hint = "" if meant is None else f"; did you mean {quote(self.graph.path(meant))}?"
            raise Error(f"under is {quote(path)}, but no vertex has that path{hint}")
        return domains.resources_under(self.join(resources), vertices)

    def normalized(self) -> Json:
        if self.data.get("writer") != "fluxion:jgf":
            return self.data
        return {key: value for key, value in self.data.items() if key != "writer"}

    def restricted(self, before: Resources, after: Resources, *, keep_rankless: bool = False) -> Json:
        if not self.graph:
            return self.data
        return self.with_graph(self.cutter(before).restricted(after, keep_rankless=keep_rankless))

    def allocated(self, before: Resources, after: Resources, options: JobOptions) -> Json:
        # Fluxion builds its own graph for an inventory in shorthand, and kills a job whose vertices are not those.
        if not self.inventory_graph:
            return {}
        graph = JobGraph(self._job_writer_for(before), after, exclusive=options.exclusive, pools=options.pools)
        if options.shorthand and self.cutter(before).allows_shorthand:
            return {**self.with_graph(graph.in_shorthand()), "writer": SHORTHAND}
        return self.with_graph(graph)

    def prepare_for_jobs(self, resources: Resources) -> None:
        if self.inventory_graph:
            self._job_writer_for(resources).read_all_nodes()

    def _job_writer_for(self, resources: Resources) -> JobWriter:
        if self._job_writer is None or self._job_writer.join.resources is not resources:
            self._job_writer = JobWriter(self.join(resources))
        return self._job_writer

    def renumbered(self, before: Resources, after: Resources, moves: Moves) -> Json:
        return self.with_graph(self.cutter(before).renumbered(after, moves)) if self.graph else self.data

    def united(self, before: Resources, other: Writer | None, others: Resources, after: Resources) -> Json:
        graphs = [
            side.cutter(held).restricted(after.select(held.ranks))
            for side, held in ((self, before), (other, others))
            if isinstance(side, Fluxion) and side.graph
        ]
        if not graphs:
            return self.data
        graph = completed(merged(*graphs) if len(graphs) == 2 else graphs[0], after, self.is_shorthand)
        return self.with_graph(with_new_properties(graph, after.with_properties({}), after))

    def with_new_properties(self, before: Resources, after: Resources) -> Json:
        return {**self.data, "graph": with_new_properties(self.graph, before, after)} if self.graph else self.data
