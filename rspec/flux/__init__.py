"""All that needs a running Flux. Flux's own bindings are imported only on first use of `pool_class`."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .._recovery.snapshot import Snapshot
    from ._pool_class import pool_class as pool_class
    from ._snapshot import snapshot

# Without `pool_class`, so that `import *` and `help` work where Flux's bindings are absent.
__all__ = ["Snapshot", "snapshot"]

_MODULES = {"Snapshot": ".._recovery.snapshot", "snapshot": "._snapshot", "pool_class": "._pool_class"}


def _import_on_first_use(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    globals()[name] = getattr(import_module(_MODULES[name], __name__), name)
    return globals()[name]


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})


# Hidden from type checkers, which would then accept any misspelt name.
if not TYPE_CHECKING:
    __getattr__ = _import_on_first_use
