"""The plugins that change and check a job when it is submitted (flux-config-ingest(5))."""

from __future__ import annotations

from .._findings.edits import SetValue, only_near_miss
from .._findings.messages import listed, quote
from .._ids import ranges
from .._ids.ranges import Ranges
from .keys import default_at
from .queues import DEFAULT_QUEUE, Queues, setting_at
from .settings import Settings
from .values import bytes_of

# The plugins that come with Flux, by stage, each with its options.
_PLUGINS: dict[str, dict[str, tuple[str, ...]]] = {
    "frobnicator": {"defaults": (), "constraints": ()},
    "validator": {
        "jobspec": ("--require-version",),
        "feasibility": (),
        "require-instance": ("--require-instance-minnodes", "--require-instance-mincores"),
    },
}
# A jobspec has the environment of its user, and so is hardly ever smaller.
_SMALL_JOB_BYTES = 1024


def plugins_of(settings: Settings, stage: str) -> list[str]:
    """The plugins that "frobnicator" or "validator" runs. Flux joins the items with commas and splits them again."""
    table = settings.table("ingest").get(stage, {})
    if table.get("disable"):
        return []
    items = table.get("plugins") or default_at(("ingest", stage, "plugins"))
    return [name for item in items if item is not None for name in item.split(",")]


def check_ingest(settings: Settings, queues: Queues, usable: Ranges) -> None:
    """`usable` is empty if the ranks that run jobs are unknown."""
    table = settings.table("ingest")
    if bytes_of(size := table.get("buffer-size", "10M")) < _SMALL_JOB_BYTES:
        message = f'{quote(size)} is too few bytes for a jobspec, so Flux rejects jobs; the default is "10M"'
        settings.add("ingest-blocked", ("ingest", "buffer-size"), message)
    if (count := table.get("batch-count", 0)) not in (0, 1):
        message = (
            f"`flux submit` hangs until {count:,} jobs have been submitted on its host; the key is meant for tests"
        )
        settings.add("ingest-blocked", ("ingest", "batch-count"), message)
    for stage in _PLUGINS:
        if stage not in table:
            continue
        if not table[stage].get("disable"):
            _check_names(settings, stage)
        if not settings.is_faulty("ingest", stage):
            _check_stage(settings, stage, queues, usable)


def _check_names(settings: Settings, stage: str) -> None:
    plugins = settings.table("ingest")[stage].get("plugins")
    if plugins == [] and (stage == "validator" or _needs_frobnicator(settings)):
        message = "with no plugins, Flux rejects every job; remove the key, or set disable = true"
        settings.add("value-invalid", ("ingest", stage, "plugins"), message)
    for index, item in enumerate(plugins or ()):
        path = ("ingest", stage, "plugins", index)
        # What is not a plugin's name is taken for a path.
        for name in () if item is None else item.split(","):
            if name in _PLUGINS[stage] or "/" in name or name.endswith(".py"):
                continue
            message = f"Flux has no {stage} plugin {quote(name)}"
            if meant := only_near_miss(name, _PLUGINS[stage]):
                message += f", so it rejects every job; did you mean {quote(meant)}?"
                settings.add("value-invalid", path, message, fix=SetValue(meant) if name == item else None)
            elif not name:
                settings.add("value-invalid", path, f"{message}, so it rejects every job")
            else:
                message += f"; unless the site has installed one, every job is rejected. It has {_names(stage)}"
                settings.add("plugin-unknown", path, message)


def _needs_frobnicator(settings: Settings) -> bool:
    return "queues" in settings.merged or "defaults" in settings.table("policy").get("jobspec", ())


def _names(stage: str) -> str:
    return listed([quote(name) for name in _PLUGINS[stage]])


def _check_stage(settings: Settings, stage: str, queues: Queues, usable: Ranges) -> None:
    path, table = ("ingest", stage), settings.table("ingest")[stage]
    plugins = plugins_of(settings, stage)
    if plugins and set(plugins) <= _PLUGINS[stage].keys():
        _check_options(settings, stage, [option for name in plugins for option in _PLUGINS[stage][name]])
    if stage == "frobnicator":
        _check_frobnicators(settings, plugins, queues, usable)
    elif table.get("require-instance") and "require-instance" not in plugins:
        message = 'these settings have no effect, since ingest.validator does not run the plugin "require-instance"'
        settings.add("plugin-missing", (*path, "require-instance"), message, at_key=True)


def _check_options(settings: Settings, stage: str, known: list[str]) -> None:
    for index, item in enumerate(settings.table("ingest")[stage].get("args", ())):
        option = item.partition("=")[0].partition(",")[0]
        if option.startswith("--plugin"):
            return
        if option.startswith("--") and not any(each.startswith(option) for each in known):
            message = f"none of the {stage}'s plugins has the option {quote(option)}, so Flux rejects every job"
            settings.add("value-invalid", ("ingest", stage, "args", index), message)


def _check_frobnicators(settings: Settings, plugins: list[str], queues: Queues, usable: Ranges) -> None:
    path = ("ingest", "frobnicator", "plugins" if plugins else "disable")
    tables = [{"policy": settings.table("policy")}, *settings.table("queues").values()]
    # A site's own copy of a plugin is given by its path.
    has_constraints, has_defaults = (any(name in each for each in plugins) for name in ("constraints", "defaults"))
    constrained = (name for name in queues.real_names if queues.requires(name))
    narrow = (name for name in constrained if not usable or ranges.difference(usable, queues.ranks(name)))
    if not has_constraints and (names := [quote(name) for name in narrow]):
        message = f'without the plugin "constraints", "requires" has no effect, so the jobs of {listed(names)}'
        settings.add("queue-unconstrained", path, f"{message} run on any host")
    if not has_defaults and any(setting_at(table, DEFAULT_QUEUE[:-1]) for table in tables):
        message = 'without the plugin "defaults", policy.jobspec.defaults has no effect'
        if queues.default is not None:
            message += ", so a job that names no queue is rejected"
        settings.add("plugin-missing", path, message)
