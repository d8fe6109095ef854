"""The table [modules]: which modules Flux has, and which of them provides the scheduler (flux-modprobe(1))."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from .._findings.edits import SetValue, only_near_miss, respelling
from .._findings.findings import Path
from .._findings.messages import quote
from .._json.values import Json
from .._versions import Feature, Release
from .schema import suggestion
from .settings import Settings

RESOURCE = "sched-fluxion-resource"
FEASIBILITY = "sched-fluxion-feasibility"
QMANAGER = "sched-fluxion-qmanager"
FLUXION_MODULES = (RESOURCE, FEASIBILITY, QMANAGER)
_ALTERNATIVES = ("modules", "alternatives")


class _Module(NamedTuple):
    provides: tuple[str, ...] = ()
    priority: float = 100
    came_with: Release = Feature.MODULES_TABLE


# What flux-core and Fluxion install. Of two with the same priority, the later is loaded.
_INSTALLED = {
    **dict.fromkeys(("content", "cron", "heartbeat", "kvs", "kvs-watch", "resource"), _Module()),
    **dict.fromkeys(("job-exec", "job-info", "job-ingest", "job-list", "job-manager"), _Module()),
    **dict.fromkeys(("sdbus", "sdbus-sys", "sdexec", "sdmon"), _Module()),
    **dict.fromkeys(("content-files", "content-sqlite"), _Module(("content-backing",))),
    "sdexec-mapper": _Module(came_with=Feature.SDEXEC_MAPPER),
    "sched-simple": _Module(("sched", "feasibility"), 50),
    **dict.fromkeys(("sched-fifo", "sched-backfill"), _Module(("sched", "feasibility"), 40, Feature.PYTHON_SCHEDULERS)),
    RESOURCE: _Module(),
    FEASIBILITY: _Module(("feasibility",), 500, Feature.FEASIBILITY_MODULE),
    QMANAGER: _Module(("sched",), 500),
}

# What else a module can be loaded before or after: all others, or a step of Flux's start.
_TASKS = (
    *("*", "check-restore", "restore", "fsck", "post-start-event", "check-clean-shutdown", "config-reload"),
    *("cron-load", "push-cleanup", "slurm-expiration-sync", "fake-resources", "run-all-rc1"),
)


class Modules:
    """The installed modules, with the changes that [modules] makes to them. Flux applies those in order."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._table = settings.table("modules")
        self._modules = {name: each for name, each in _INSTALLED.items() if settings.versions.has(each.came_with)}
        self._disabled: set[str] = set()
        # For each module, the key of [modules] whose args it gets.
        self._args_key: dict[str, str] = {}
        for key, entry in self._table.items():
            if key == "alternatives":
                for service, name in entry.items():
                    self._prefer(name, service)
            elif module := self.provider(key):
                self._update(module, key, entry)

    def provider(self, service: str) -> str | None:
        """The module that Flux takes for a service or for a module's name."""
        names = self._providers(service)
        return max(
            reversed(names), key=lambda name: (self._is_loadable(name), self._modules[name].priority), default=None
        )

    @property
    def named_scheduler(self) -> str | None:
        """The name in `modules.alternatives.sched`, whether or not there is such a module."""
        name: str | None = self._table.get("alternatives", {}).get("sched")
        return name

    @property
    def mentions_fluxion(self) -> bool:
        """Whether the configuration shows that Fluxion is installed."""
        names = (*self._settings.merged, *self._table, self.named_scheduler)
        return any(module in names for module in FLUXION_MODULES)

    def args(self, module: str) -> Iterator[tuple[Path, str]]:
        """The place and text of each of a module's `args`."""
        if key := self._args_key.get(module):
            for index, text in enumerate(self._table[key]["args"]):
                if text is not None:
                    yield ("modules", key, "args", index), text

    def check(self) -> None:
        """Report the names that Flux does not find, and a second scheduler that it would load."""
        if not self._table:
            return
        known = self._names()
        for key, entry in self._table.items():
            if key in known:
                self._check_dependencies(key, entry, [*known, *_TASKS])
            elif key != "alternatives":
                message = self._why_unknown(key, known)
                fix = None if key in _INSTALLED else respelling(key, [*known, "alternatives"])
                self._settings.add("module-unknown", ("modules", key), message, at_key=True, fix=fix)
        for service, name in self._table.get("alternatives", {}).items():
            self._check_alternative(service, name)
        if not self._settings.is_faulty("modules"):
            self._check_one_scheduler()

    def _check_dependencies(self, key: str, entry: Json, known: list[str]) -> None:
        for relation in ("requires", "before", "after"):
            for index, name in enumerate(entry.get(relation, ())):
                if name is not None and name not in known:
                    message = self._why_unknown(name, known)
                    self._settings.add("module-unknown", ("modules", key, relation, index), message)

    def _check_alternative(self, service: str, name: str) -> None:
        path, providers = (*_ALTERNATIVES, service), self._providers(service)
        if not providers:
            services = sorted(set(self._names()) - self._modules.keys())
            message = f"there is no service {quote(service)}; {suggestion(service, services)}"
            self._settings.add("module-unknown", path, message, at_key=True, fix=respelling(service, services))
        elif name not in providers:
            message = self._why_not_installed(name) or (
                f"no module {quote(name)} provides {quote(service)}; {suggestion(name, providers)}"
            )
            meant = None if name in _INSTALLED else only_near_miss(name, providers)
            self._settings.add("module-unknown", path, message, fix=SetValue(meant) if meant else None)

    def _check_one_scheduler(self) -> None:
        """Every other scheduler provides feasibility itself, so it cannot be loaded beside Fluxion's module."""
        is_installed = self.mentions_fluxion or self._settings.versions.fluxion is not None
        scheduler, feasibility = self.provider("sched"), self.provider("feasibility")
        if (
            is_installed
            and scheduler not in (None, QMANAGER)
            and feasibility == FEASIBILITY
            and self._is_loadable(FEASIBILITY)
        ):
            message = f"Flux would load both {scheduler} and {FEASIBILITY}, and does not start"
            path = (*_ALTERNATIVES, "sched") if self.named_scheduler else ("modules",)
            advice = f'set modules.alternatives.feasibility = "{scheduler}"'
            self._settings.add("scheduler-conflict", path, f"{message}; {advice}")

    def _why_unknown(self, name: str, known: list[str]) -> str:
        return self._why_not_installed(name) or f"there is no module {quote(name)}; {suggestion(name, known)}"

    def _why_not_installed(self, name: str) -> str | None:
        if name in _INSTALLED and name not in self._modules:
            return f"the module {quote(name)} {self._settings.versions.lack(_INSTALLED[name].came_with)}"
        return None

    def _names(self) -> list[str]:
        return sorted({name for own, module in self._modules.items() for name in (own, *module.provides)})

    def _providers(self, service: str) -> list[str]:
        return [name for name, module in self._modules.items() if service in (name, *module.provides)]

    def _is_loadable(self, name: str) -> bool:
        return name not in self._disabled and not (name in FLUXION_MODULES and RESOURCE in self._disabled)

    def _prefer(self, name: str, service: str) -> None:
        if name not in self._providers(service):
            return
        if self._settings.versions.has(Feature.SCHEDULER_BRINGS_FEASIBILITY):
            # The module then comes first for every service that it provides.
            highest = max(module.priority for module in self._modules.values())
            self._modules[name] = self._modules[name]._replace(priority=highest + 1)
            return
        for other in set(self._providers(service)) - {name}:
            provides = tuple(each for each in self._modules[other].provides if each != service)
            self._modules[other] = self._modules[other]._replace(provides=provides)

    def _update(self, name: str, key: str, entry: Json) -> None:
        module = self._modules[name]
        provides = tuple(filter(None, entry.get("provides", module.provides)))
        self._modules[name] = module._replace(provides=provides, priority=entry.get("priority", module.priority))
        if entry.get("disabled"):
            self._disabled.add(name)
        if "args" in entry:
            self._args_key[name] = key
