"""Where released pickles find their classes, which they name by private modules that have since moved."""

import sys
from importlib import import_module
from types import ModuleType, SimpleNamespace

# The modules that are gone. Those that remain, such as `_document.document`, still have the names that pickles use.
_GONE = {
    "_base": (),
    "_base.errors": ("Error", "InvalidDocument", "RuleBroken"),
    "_base.findings": ("Finding", "Report"),
    "_base.hosts": (),
    "_base.hosts.hostlist": ("Hostlist",),
    "_base.idset": ("IdSet",),
    "_base.labels": ("LabelIndex",),
    "_base.programs": ("ProgramFailed",),
    "_config.config": ("from_config",),
    "_document.validation": ("validate", "validate_file"),
    "_document.validating": ("validate", "validate_file"),
    "_flux": (),
    "_flux.config": ("from_config",),
    "_flux.hwloc": ("from_hwloc",),
    "_recovery.queues": ("Queues",),
    "batch._importing": ("Imported", "import_job"),
    "batch._requesting": ("Request", "request"),
}
# Exceptions that callers could catch and store, though only their base classes are public.
_PRIVATE = {"RuleBroken": "rspec._findings.errors", "ProgramFailed": "rspec._os.programs"}
# What a stored Recovery has inside, but which is made anew when it opens.
_DISCARDED = ("LabelIndex", "Queues")


class _GoneModule(ModuleType):
    def __getattr__(self, name: str) -> object:
        if name not in _GONE[self.__name__.removeprefix("rspec.")]:
            raise AttributeError(f"module {self.__name__!r} has no attribute {name!r}")
        if name in _DISCARDED:
            return SimpleNamespace
        package = self.__name__.partition("._")[0]
        return getattr(import_module(_PRIVATE.get(name, package)), name)


def install() -> None:
    sys.modules.update({f"rspec.{name}": _GoneModule(f"rspec.{name}") for name in _GONE})
