"""A graph without errors, with the index that checks and edits share."""

from __future__ import annotations

from functools import cached_property
from itertools import chain, groupby, repeat
from operator import itemgetter
from typing import Any

from .._json.values import Json
from .dialect import TARGET_TYPES, number_of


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
        # Siblings of one type usually come together, and are then filed in one step.
        places = zip(map(parent.get, self.metadata), map(itemgetter("type"), self.metadata.values()))
        for (above, kind), siblings in groupby(zip(places, self.metadata), itemgetter(0)):
            if kind in TARGET_TYPES:
                continue
            if above not in homes:
                climbed = []
                while above is not None and above not in homes:
                    climbed.append(above)
                    above = parent.get(above)
                homes.update(dict.fromkeys(climbed, homes[above]))
            homes[above].setdefault(kind, []).extend(map(itemgetter(1), siblings))
        return below

    def unused_number(self) -> int:
        """A number above every vertex id and unique id."""
        unique = self.values_of("uniq_id", list(self.metadata)) - {None}
        return max(chain(map(number_of, self.metadata), unique, [-1])) + 1

    def values_of(self, key: str, vertices: list[str]) -> set[Any]:
        """The values that some vertices have for a key of their metadata, with None for its absence."""
        return set(map(dict.get, map(self.metadata.__getitem__, vertices), repeat(key)))

    def all_below(self, target: str | None) -> list[str]:
        return list(chain.from_iterable(self.below[target].values()))

    @cached_property
    def parents(self) -> set[str]:
        return set(self.parent.values())
