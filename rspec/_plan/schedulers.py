"""Which modules are a site's scheduler."""

from __future__ import annotations

from collections.abc import Collection
from typing import NamedTuple

from .._config.model import SiteModel
from .._config.modules import FEASIBILITY, QMANAGER, RESOURCE

SIMPLE = "sched-simple"
_OF_FLUX_CORE = (SIMPLE, "sched-fifo", "sched-backfill")


class SchedulerModule(NamedTuple):
    """`name` is the module that schedules. None is Flux's own choice, which is taken to be Fluxion."""

    name: str | None = None
    has_rspec_pool: bool = False

    @property
    def is_fluxion(self) -> bool:
        return self.name in (None, QMANAGER)

    @property
    def is_known(self) -> bool:
        return self.is_fluxion or self.name in _OF_FLUX_CORE or self.has_rspec_pool

    @property
    def modules(self) -> list[str]:
        """All that may be loaded, in the order in which to remove them."""
        fluxion = [QMANAGER, FEASIBILITY, RESOURCE]
        if self.name is None:
            return [*fluxion, SIMPLE]
        return fluxion if self.is_fluxion else [self.name]


def schedulers_of(
    old: SiteModel, new: SiteModel, loaded: Collection[str] = ()
) -> tuple[SchedulerModule, SchedulerModule]:
    """The schedulers before and after. One that is `loaded` stays, unless the sites choose differently."""
    before, after = _chosen(old), _chosen(new)
    running = next((name for name in (QMANAGER, *_OF_FLUX_CORE) if name in loaded), before)
    if before == after:
        after = running
    return _module(old, running), _module(new, after)


def _chosen(site: SiteModel) -> str | None:
    return site.scheduler.module or (QMANAGER if site.scheduler.name == "fluxion" else None)


def _module(site: SiteModel, sched: str | None) -> SchedulerModule:
    return SchedulerModule(sched, "pool-class=rspec.flux" in site.scheduler.args)
