"""What a configuration says of its scheduler."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Literal, NamedTuple

from .._document.document import Document, parsed_r
from .._document.job import Adopter
from .._ids.ranges import Ranges
from .settings import Settings

RESOURCE = "sched-fluxion-resource"
QMANAGER = "sched-fluxion-qmanager"


class Scheduler(NamedTuple):
    """`name` is None if the configuration does not say. Flux then loads Fluxion if that is installed."""

    name: Literal["fluxion", "other"] | None = None
    # Fluxion's settings, or its defaults where they are absent or unknown to it.
    match_format: str = "rv1_nosched"
    load_format: str = "rv1exec"
    load_file: str | None = None
    match_policy: str = "first"

    @property
    def reads_graph(self) -> bool:
        """Whether Fluxion takes its graph from the inventory's `scheduling`, if there is one."""
        return self.name != "other" and self.load_format != "rv1exec_force" and self.load_file is None

    @property
    def gives_whole_nodes(self) -> bool:
        return self.match_policy.endswith("nodex") or "node_exclusive=true" in self.match_policy

    def blind_spot(self, inventory: Document | None) -> str | None:
        """Why the graph that Fluxion would load is unknown, if it is."""
        if inventory is None:
            return "there is no inventory"
        if self.load_file is not None:
            return "Fluxion takes its resources from its load-file"
        return None

    def adopter(self, inventory: Document | None, excluded: Ranges) -> Adopter:
        """Fluxion as it would be loaded with these settings."""
        return Adopter(
            None if inventory is None or self.blind_spot(inventory) else parsed_r(inventory),
            excluded=excluded,
            load_format=self.load_format,
            nodes_are_exclusive=self.gives_whole_nodes,
        )


def read_scheduler(settings: Settings) -> Scheduler:
    alternatives = settings.merged_table("modules").get("alternatives")
    chosen = alternatives.get("sched") if isinstance(alternatives, Mapping) else None
    if isinstance(chosen, str) and chosen != QMANAGER:
        return Scheduler("other")
    if chosen is None and RESOURCE not in settings.merged and QMANAGER not in settings.merged:
        return Scheduler()
    table, default = settings.table(RESOURCE), Scheduler()
    return Scheduler(
        "fluxion",
        table.get("match-format", default.match_format),
        table.get("load-format", default.load_format),
        table.get("load-file"),
        str(table.get("match-policy", table.get("policy", default.match_policy))),
    )
