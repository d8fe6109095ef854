"""All that needs a running Flux. Every name can be imported without Flux, but using it takes Flux.

`snapshot` needs flux-core 0.70 or later, and `pool_class` 0.85 or later.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .._recovery.snapshot import Snapshot
    from ._pool_class import pool_class
    from ._snapshot import snapshot

__all__ = ["Snapshot", "pool_class", "snapshot"]

_MODULES = {"Snapshot": ".._recovery.snapshot", "snapshot": "._snapshot", "pool_class": "._pool_class"}


def _import_on_first_use(name: str) -> object:
    if "=" in name:
        # Flux looks up what follows the colon in `pool-class=rspec.flux:together=rack` as a name.
        return import_module("._pool_class", __name__).with_options(name)
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    globals()[name] = getattr(import_module(_MODULES[name], __name__), name)
    return globals()[name]


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})


# Hidden from type checkers, which would then accept any misspelt name.
if not TYPE_CHECKING:
    __getattr__ = _import_on_first_use
