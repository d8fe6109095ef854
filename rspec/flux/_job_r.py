"""A job's R, as Flux's Python schedulers hand it to a pool and take it from one."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from .._document.document import Document, parsed_r
from .._document.io import to_document
from .._json.values import Json
from .._pool.timeline import SHORTEST_DURATION
from .._resources.terms import NO_LIMIT


class NewR:
    """A new job's R, whose times the scheduler may still set."""

    def __init__(self, R: Document, latest: float, carried: Json, on_expiration: Callable[[float], None]) -> None:
        self.R = R
        self._on_expiration = on_expiration
        self._latest = latest
        self._carried = carried
        self._start = R.starttime or 0
        self._end = R.expiration or NO_LIMIT

    def set_starttime(self, starttime: float) -> None:
        self._start = starttime

    def set_expiration(self, expiration: float) -> None:
        self._end = min(expiration or NO_LIMIT, self._latest)
        self._on_expiration(self._end)

    def dumps(self) -> str:
        return parsed_r(self.R).resources.short_text()

    def to_dict(self) -> Json:
        data = self.R.to_dict()
        data["execution"].update(starttime=self._start, expiration=max(self._end, self._start + SHORTEST_DURATION))
        return {**data, **self._carried}


def essentials(R: Mapping[str, Any]) -> Document:
    execution = {key: value for key, value in R["execution"].items() if key in ("R_lite", "nodelist", "properties")}
    return to_document({"version": 1, "execution": execution})


def without_inventory_graph(R: Mapping[str, Any]) -> Mapping[str, Any]:
    """Flux's own pool gives each job the whole inventory's graph, which is slow to read and says nothing of the job."""
    try:
        marks_a_job = any(vertex["metadata"].get("exclusive") for vertex in R["scheduling"]["graph"]["nodes"])
    except (AttributeError, KeyError, TypeError):
        return R
    return R if marks_a_job else {key: value for key, value in R.items() if key != "scheduling"}
