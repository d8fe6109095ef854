"""What a configuration says of its scheduler."""

from __future__ import annotations

from typing import Literal, NamedTuple

from .._document.document import Document, parsed_r
from .._document.job import Adopter
from .._ids.ranges import Ranges
from .._versions import Versions
from .modules import QMANAGER, RESOURCE, Modules
from .options import Options
from .settings import Settings


class Scheduler(NamedTuple):
    """`name` is None if the configuration does not say. Flux then loads Fluxion if that is installed."""

    name: Literal["fluxion", "other"] | None = None
    # Fluxion's settings, or its defaults where they are absent or unknown to it.
    match_format: str = "rv1_nosched"
    load_format: str = "rv1exec"
    load_file: str | None = None
    match_policy: str = "first"
    # The module that [modules] chooses, if it chooses one, and the `args` that it gives the scheduler.
    module: str | None = None
    args: tuple[str, ...] = ()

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

    def adopter(self, inventory: Document | None, excluded: Ranges, versions: Versions) -> Adopter:
        """Fluxion as it would be loaded with these settings."""
        return Adopter(
            None if inventory is None or self.blind_spot(inventory) else parsed_r(inventory),
            excluded=excluded,
            load_format=self.load_format,
            nodes_are_exclusive=self.gives_whole_nodes,
            versions=versions,
        )


def read_scheduler(settings: Settings) -> Scheduler:
    modules = Modules(settings)
    named, loaded = modules.named_scheduler, modules.provider("sched") or QMANAGER
    args = tuple(text for _, text in modules.args(loaded))
    if loaded != QMANAGER:
        return Scheduler("other", module=loaded, args=args)
    if not modules.mentions_fluxion and "fluxion" not in (named or ""):
        # A name that rspec does not know may be that of a module which the site has installed.
        return Scheduler("other", module=named) if named else Scheduler(args=args)
    options, default = Options(settings, RESOURCE), Scheduler()
    return Scheduler(
        "fluxion",
        options.value("match-format", default.match_format),
        options.value("load-format", default.load_format),
        options.value("load-file"),
        options.value("match-policy", default.match_policy),
        named,
        args,
    )
