"""What a configuration says of its scheduler."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Literal, NamedTuple

from .settings import Settings

RESOURCE = "sched-fluxion-resource"
QMANAGER = "sched-fluxion-qmanager"


class Scheduler(NamedTuple):
    """`name` is None where nothing tells. Flux then loads Fluxion if that is installed."""

    name: Literal["fluxion", "other"] | None = None
    # Fluxion's settings, or its defaults where they are absent or unknown to it.
    match_format: str = "rv1_nosched"
    load_format: str = "rv1exec"
    load_file: str | None = None

    @property
    def reads_graph(self) -> bool:
        """Whether Fluxion takes its graph from the inventory's `scheduling`, if there is one."""
        return self.name != "other" and self.load_format != "rv1exec_force" and self.load_file is None

    @property
    def gives_jobs_graphs(self) -> bool:
        return self.match_format in ("rv1", "rv1_shorthand")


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
    )
