"""R's `scheduling`, with one module for each writer. To add one, subclass Scheduling and name it here."""

from __future__ import annotations

from typing import Any

from .._findings.findings import Findings, Path
from .._findings.messages import near_miss, quote
from .._json.keys import malformed
from .._json.values import Json
from .._resources.resources import Resources
from .opaque import Scheduling, scheme_of


def scheduling_for(data: Json) -> Scheduling:
    scheme = scheme_of(data)
    if scheme == "fluxion":
        from .fluxion import Fluxion

        return Fluxion(data)
    if scheme == "TreePool":
        from .treepool import TreePool

        return TreePool(data)
    return Scheduling(data)


def read_scheduling(data: Any, resources: Resources | None, path: Path, findings: Findings) -> Scheduling | None:
    """Check the data, and its agreement with the resources where they are known."""
    if type(data) is not dict or type(data.get("writer", "")) is not str:
        malformed("R/scheduling", data, path, findings)
        return None
    scheduling = scheduling_for(data)
    if type(scheduling) is Scheduling and (meant := near_miss(scheme_of(data), ["fluxion", "TreePool"])):
        message = f'the writer {quote(data["writer"])} is unknown, so its data is not read; is it a slip for "{meant}"?'
        findings.add("writer-misspelt", (*path, "writer"), message)
    scheduling.check(resources, path, findings)
    return scheduling
