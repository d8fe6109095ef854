"""What runs a job, and what runs before and after it (flux-config-exec(5), flux-config-job-manager(5))."""

from __future__ import annotations

import re
from fnmatch import fnmatchcase

from .._findings.edits import SetValue, only_near_miss
from .._findings.findings import Path
from .._findings.messages import quote
from .._versions import Feature
from .settings import Settings

_MANAGER = "job-manager"
_PERILOG = "perilog.so"
# The jobtap plugins that come with Flux and are not loaded unless the configuration says so.
_PLUGINS = (_PERILOG, "alloc-bypass.so", "alloc-check.so", "submit-hold.so")
# An escaped character, or a whole bracket expression, of a POSIX regular expression.
_LITERAL = re.compile(r"\\.|\[\^?\]?(?:\[:\w+:\]|[^]])*\]", re.DOTALL)


def check_execution(settings: Settings) -> None:
    _check_service(settings)
    table = settings.table(_MANAGER)
    has_perilog = _PERILOG in _loaded_plugins(settings)
    if not has_perilog and not settings.is_faulty(_MANAGER, "plugins"):
        for name in ("prolog", "epilog"):
            if name in table:
                message = f'the {name} never runs, since job-manager.plugins does not have {{load = "{_PERILOG}"}}'
                settings.add("plugin-missing", (_MANAGER, name), message, at_key=True)
    for name in ("housekeeping", "prolog", "epilog") if has_perilog else ("housekeeping",):
        is_unknown = settings.is_faulty(_MANAGER, name) or settings.is_faulty("exec")
        if name in table and "command" not in table[name] and "imp" not in settings.table("exec") and not is_unknown:
            message = f'"command" is missing; without it, Flux needs exec.imp to run the {name} scripts'
            settings.add("key-missing", (_MANAGER, name), message)
    for index, pattern in enumerate(table.get("perilog", {}).get("log-ignore", ()) if has_perilog else ()):
        if pattern and _is_malformed(pattern):
            message = f"{quote(pattern)} is not a regular expression of POSIX"
            settings.add("value-invalid", (_MANAGER, "perilog", "log-ignore", index), message)


def _check_service(settings: Settings) -> None:
    table = settings.table("exec")
    if table.get("service") == "sdexec":
        enable = settings.merged_table("systemd").get("enable")
        # Where modprobe loads the modules, it only asks whether the key is there.
        is_loaded = enable is not None if settings.versions.has(Feature.MODULES_TABLE) else enable
        if not is_loaded and not settings.is_faulty("systemd"):
            message = '"sdexec" needs enable = true under [systemd]; without that, Flux starts but jobs fail'
            settings.add("setting-conflict", ("exec", "service"), message)
        elif enable is False:
            message = 'exec.service is "sdexec", and Flux loads its modules for systemd even though this is false'
            settings.add("setting-misread", ("systemd", "enable"), message)
    elif not settings.is_faulty("exec", "service"):
        for key in ("sdexec-properties", "sdexec-constrain-resources"):
            if table.get(key):
                message = f'"{key}" has no effect without service = "sdexec", so jobs are not confined'
                settings.add("setting-ignored", ("exec", key), message, at_key=True)


def _loaded_plugins(settings: Settings) -> list[str]:
    """The names of the files that `job-manager.plugins` leaves loaded. Its faults are reported."""
    loaded: list[str] = []
    for index, entry in enumerate(settings.table(_MANAGER).get("plugins", ())):
        path, entry = (_MANAGER, "plugins", index), entry or {}
        if "remove" in entry:
            pattern = "*" if entry["remove"] == "all" else entry["remove"]
            # The names of the built-in plugins start with a dot, and another plugin may name itself.
            is_absent = set(loaded) <= set(_PLUGINS) and not any(fnmatchcase(name, pattern) for name in loaded)
            if is_absent and entry["remove"] != "all" and not pattern.startswith("."):
                message = f"Flux cannot remove {quote(pattern)}, since no such plugin is loaded"
                settings.add("value-invalid", (*path, "remove"), message)
            loaded = [name for name in loaded if not fnmatchcase(name, pattern)]
        if "load" in entry:
            _check_load(settings, (*path, "load"), entry["load"], loaded)
            loaded.append(entry["load"].rpartition("/")[2])
        elif "conf" in entry and not settings.is_faulty(*path):
            settings.add("setting-ignored", (*path, "conf"), '"conf" has no effect without "load"', at_key=True)
    return loaded


def _check_load(settings: Settings, path: Path, name: str, loaded: list[str]) -> None:
    if name in loaded:
        settings.add("value-invalid", path, f"the plugin {quote(name)} is already loaded")
    elif name not in _PLUGINS and "/" not in name:
        stems = [each.removesuffix(".so") for each in _PLUGINS]
        if meant := only_near_miss(name.partition(".")[0], stems):
            message = f'Flux has no plugin {quote(name)}; did you mean "{meant}.so"?'
            settings.add("value-invalid", path, message, fix=SetValue(f"{meant}.so"))


def _is_malformed(pattern: str) -> bool:
    """Whether a bracket is left open, or a repeat has nothing before it, as in a glob."""
    bare = _LITERAL.sub("x", pattern)
    return bare.count("(") > bare.count(")") or re.search(r"[\[\\]|(^|[(|])[*+?]", bare) is not None
