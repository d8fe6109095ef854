"""The renderer's way to `claims`."""

from .claims import Ids as Held
from .claims import _IdTree as Holdings
from .claims import common_ids as common

__all__ = ["Held", "Holdings", "common"]
