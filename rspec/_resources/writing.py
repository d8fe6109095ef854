"""Writing Resources as R's `execution`, in normal form."""

from __future__ import annotations

import json

from .._ids import ranges, spans
from .._ids.folding import fold
from .._json.values import Json
from .children import as_json
from .resources import Resources


def write_execution(resources: Resources, old: Json) -> Json:
    """A copy of the `execution` object `old`, with its resources replaced. Its other keys keep their order."""
    execution = {**old, "R_lite": _entries(resources), "nodelist": [fold(resources.runs())]}
    if resources.properties:
        execution["properties"] = write_properties(resources)
    elif "properties" in execution:
        del execution["properties"]
    return execution


def write_properties(resources: Resources) -> Json:
    return {name: ranges.to_text(ranks) for name, ranks in resources.properties.items()}


def _entries(resources: Resources) -> list[Json]:
    if not resources.extras:
        return [
            {"rank": ranges.to_text(ranks), "children": as_json(children)}
            for children, ranks in spans.grouped(resources.children).items()
        ]
    # `extras` has the unknown keys of entries, as JSON text. Ranks share an entry only if those are equal too.
    both = spans.overlay(resources.children, resources.extras)
    alike = spans.joined((start, stop, (children or (), extra or "{}")) for start, stop, children, extra in both)
    return [
        {"rank": ranges.to_text(ranks), "children": as_json(children), **json.loads(extra)}
        for (children, extra), ranks in spans.grouped(alike).items()
    ]
