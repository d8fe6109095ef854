"""The plugins that change and check a job when it is submitted (flux-config-ingest(5))."""

from __future__ import annotations

from .._findings.edits import SetValue, only_near_miss
from .._findings.messages import listed, quote
from .keys import default_at
from .queues import DEFAULT_QUEUE, Queues, setting_at
from .settings import Settings

# The plugins that come with Flux, by stage, each with its options.
_PLUGINS: dict[str, dict[str, tuple[str, ...]]] = {
    "frobnicator": {"defaults": (), "constraints": ()},
    "validator": {
        "jobspec": ("--require-version",),
        "feasibility": (),
        "require-instance": ("--require-instance-minnodes", "--require-instance-mincores"),
    },
}


def check_ingest(settings: Settings, queues: Queues) -> None:
    table = settings.table("ingest")
    if (count := table.get("batch-count", 0)) > 1:
        message = (
            f"`flux submit` hangs until {count:,} jobs have been submitted on its host; the key is meant for tests"
        )
        settings.add("ingest-stalls", ("ingest", "batch-count"), message)
    for stage in filter(table.__contains__, _PLUGINS):
        if not table[stage].get("disable"):
            _check_names(settings, stage)
        if not settings.is_faulty("ingest", stage):
            _check_stage(settings, stage, queues)


def _check_names(settings: Settings, stage: str) -> None:
    for index, item in enumerate(settings.table("ingest")[stage].get("plugins", ())):
        path = ("ingest", stage, "plugins", index)
        # Flux joins the items with commas and splits them again. What is not a plugin's name is taken for a path.
        for name in item.split(",") if item else ():
            if name in _PLUGINS[stage] or "/" in name or name.endswith(".py"):
                continue
            message = f"Flux has no {stage} plugin {quote(name)}"
            if meant := only_near_miss(name, _PLUGINS[stage]):
                message += f", so it rejects every job; did you mean {quote(meant)}?"
                settings.add("value-invalid", path, message, fix=SetValue(meant) if name == item else None)
            else:
                message += f"; unless the site has installed one, every job is rejected. It has {_names(stage)}"
                settings.add("plugin-unknown", path, message)


def _names(stage: str) -> str:
    return listed([quote(name) for name in _PLUGINS[stage]])


def _check_stage(settings: Settings, stage: str, queues: Queues) -> None:
    path, table = ("ingest", stage), settings.table("ingest")[stage]
    plugins = ",".join(table.get("plugins") or default_at((*path, "plugins"))).split(",")
    if table.get("disable"):
        plugins = []
    elif set(plugins) <= _PLUGINS[stage].keys():
        _check_options(settings, stage, [option for name in plugins for option in _PLUGINS[stage][name]])
    if stage == "frobnicator":
        _check_frobnicators(settings, plugins, queues)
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


def _check_frobnicators(settings: Settings, plugins: list[str], queues: Queues) -> None:
    path = ("ingest", "frobnicator", "plugins" if plugins else "disable")
    tables = [{"policy": settings.table("policy")}, *settings.table("queues").values()]
    # A site's own copy of a plugin is given by its path.
    has_constraints, has_defaults = (any(name in each for each in plugins) for name in ("constraints", "defaults"))
    if not has_constraints and (names := [quote(name) for name in queues.real_names if queues.requires(name)]):
        message = f'without the plugin "constraints", "requires" has no effect, so the jobs of {listed(names)}'
        settings.add("queue-unconstrained", path, f"{message} run on any host")
    if not has_defaults and any(setting_at(table, DEFAULT_QUEUE[:-1]) for table in tables):
        message = 'without the plugin "defaults", policy.jobspec.defaults has no effect'
        if queues.default is not None:
            message += ", so a job that names no queue is rejected"
        settings.add("plugin-missing", path, message)
