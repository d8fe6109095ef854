"""A graph without errors, with the index that checks and edits share."""

from __future__ import annotations

from functools import cached_property

from ..._base.values import Json


class Structure:
    def __init__(self, graph: Json, metadata: dict[str, Json], parent: dict[str, str], targets: list[str]) -> None:
        self.graph = graph
        # By vertex id, in the document's order.
        self.metadata = metadata
        # In containment.
        self.parent = parent
        # The vertices that stand for ranks.
        self.targets = targets

    @cached_property
    def position(self) -> dict[str, int]:
        return {vertex: index for index, vertex in enumerate(self.metadata)}

    @cached_property
    def below(self) -> dict[str | None, dict[str, list[str]]]:
        """By type, what each target contains at any depth. Under None is what no target does."""
        below: dict[str | None, dict[str, list[str]]] = {target: {} for target in [None, *self.targets]}
        # The holdings that a vertex's children go to.
        homes = dict(below)
        parent = self.parent
        for vertex, metadata in self.metadata.items():
            if vertex in below:
                continue
            above = parent.get(vertex)
            if above not in homes:
                climbed = []
                while above is not None and above not in homes:
                    climbed.append(above)
                    above = parent.get(above)
                homes.update(dict.fromkeys(climbed, homes[above]))
            homes[above].setdefault(metadata["type"], []).append(vertex)
        return below

    def all_below(self, target: str | None) -> list[str]:
        return [vertex for vertices in self.below[target].values() for vertex in vertices]

    @cached_property
    def parents(self) -> set[str]:
        return set(self.parent.values())
