"""Fluxion's graph (RFC 40). Reading and checking need no networkx; the view and the edits import it."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING

from .._findings.findings import Findings, Path
from .._findings.messages import near_miss, quote
from .._graph import agreement
from .._graph.growing import completed, relabelled
from .._graph.reader import read_graph, structure_of
from .._graph.structure import Structure
from .._json.keys import check_unknown_keys
from .._json.values import Json
from .._os.collector import collector_paused
from .._resources.resources import Moves, Resources
from .opaque import Scheduling

if TYPE_CHECKING:
    from .._graph.cutting import Cutter
    from .._graph.view import Graph

_SHORTHAND = "fluxion:jgf_shorthand"
_KEYS = frozenset({"graph", "writer", "attributes"})
_HOMES = {"queue": "at attributes.system.queue", "nodes": 'in "graph"', "edges": 'in "graph"'}


class Fluxion(Scheduling):
    def __init__(self, data: Json) -> None:
        super().__init__(data)
        self.is_shorthand = data.get("writer") == _SHORTHAND
        self._cutter: Cutter | None = None
        self._structure: Structure | None = None

    def check(self, resources: Resources | None, path: Path, findings: Findings) -> None:
        check_unknown_keys(self.data, _KEYS, path, findings, required=["graph"], homes=_HOMES)
        if self.data.get("writer") == "fluxion:jgf":
            message = 'Fluxion refuses an inventory whose writer is "fluxion:jgf"; leave the writer out'
            findings.add("writer-refused", (*path, "writer"), message)
        elif not self.is_shorthand and near_miss(self.data.get("writer", ""), [_SHORTHAND]):
            message = f'the writer {quote(self.data["writer"])} is unknown; is it a slip for "{_SHORTHAND}"?'
            findings.add("writer-misspelt", (*path, "writer"), message)
        if "graph" not in self.data:
            slip = next((key for key in self.data if near_miss(key, ["graph"])), None)
            hint = f"is {quote(slip)} a slip for it?" if slip else "add one, name another writer, or remove scheduling"
            findings.add(
                "graph-missing", path, f'there is no "graph", so Fluxion would kill this job on reload; {hint}'
            )
            return
        path = (*path, "graph")
        self._structure = read_graph(self.data["graph"], path, findings)
        if self._structure and resources:
            agreement.check(self._structure, resources, self.is_shorthand, path, findings)

    @property
    def structure(self) -> Structure:
        if self._structure is None:
            self._structure = structure_of(self.data["graph"])
        return self._structure

    @cached_property
    def _view(self) -> Graph:
        from .._graph.view import to_networkx

        with collector_paused():
            return to_networkx(self.data["graph"])

    def graph(self) -> Graph | None:
        return self._view if "graph" in self.data else None

    def implied_resources(self) -> Resources | None:
        return agreement.implied_resources(self._structure) if self._structure else None

    def normalized(self) -> Json:
        if self.data.get("writer") != "fluxion:jgf":
            return self.data
        return {key: value for key, value in self.data.items() if key != "writer"}

    def _cut(self, before: Resources) -> Cutter:
        """The index that edits use. It is kept, so that an allocation costs only what it takes."""
        if self._cutter is None:
            from .._graph.cutting import Cutter

            with collector_paused():
                self._cutter = Cutter(self.structure, before, self.is_shorthand)
        return self._cutter

    def _with_graph(self, graph: Json) -> Json:
        return {**self.normalized(), "graph": graph}

    def restricted(self, before: Resources, after: Resources, *, keep_rankless: bool = False) -> Json:
        if "graph" not in self.data:
            return self.data
        return self._with_graph(self._cut(before).restricted(after, keep_rankless))

    def allocated(self, before: Resources, after: Resources, *, exclusive: bool) -> Json:
        # Fluxion builds its own graph for an inventory in shorthand, and kills a job whose vertices are not those.
        if "graph" not in self.data or self.is_shorthand:
            return {}
        return self._with_graph(self._cut(before).allocated(after, exclusive))

    def renumbered(self, before: Resources, after: Resources, moves: Moves) -> Json:
        if "graph" not in self.data:
            return self.data
        return self._with_graph(self._cut(before).renumbered(after, moves))

    def united(self, before: Resources, other: Scheduling | None, others: Resources, after: Resources) -> Json:
        graphs = [
            side._cut(held).restricted(after.select(held.ranks), keep_rankless=False)
            for side, held in ((self, before), (other, others))
            if isinstance(side, Fluxion) and "graph" in side.data
        ]
        if not graphs:
            return self.data
        from .._graph.merging import merged

        graph = merged(*graphs) if len(graphs) == 2 else graphs[0]
        graph = completed(structure_of(graph), after, self.is_shorthand)
        return self._with_graph(relabelled(structure_of(graph), after.with_properties({}), after))

    def relabelled(self, before: Resources, after: Resources) -> Json:
        if "graph" not in self.data:
            return self.data
        return {**self.data, "graph": relabelled(self.structure, before, after)}
