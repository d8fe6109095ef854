"""The insides of a Document."""

from __future__ import annotations

from typing import TYPE_CHECKING

from .._json.values import Json
from .._resources.resources import Resources

if TYPE_CHECKING:
    from .._writers.opaque import Scheduling


class Parts:
    """A document's JSON, which nothing changes, with what was read from it."""

    __slots__ = ("data", "is_normal", "resources", "scheduling")

    def __init__(
        self, data: Json, resources: Resources, scheduling: Scheduling | None = None, *, is_normal: bool = False
    ) -> None:
        self.data = data
        self.resources = resources
        self.is_normal = is_normal
        # One that fits is reused, with the indexes that it has built.
        if "scheduling" not in data:
            scheduling = None
        elif scheduling is None or scheduling.data is not data["scheduling"]:
            from .._writers.table import scheduling_for

            scheduling = scheduling_for(data["scheduling"])
        self.scheduling: Scheduling | None = scheduling
