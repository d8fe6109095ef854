"""What Flux does with a jobspec before a scheduler sees it: it adds defaults and a constraint, and checks limits."""

from __future__ import annotations

import time
from collections.abc import Mapping
from typing import Any

from .._config.model import SiteModel
from .._config.policy import Policy
from .._config.values import seconds_of
from .._findings.errors import Error
from .._findings.messages import counted, listed, near_miss, quote, shorten
from .._json.values import Json
from .._render.text import duration

_SIZE_NOUNS = {"nnodes": "node", "ncores": "core", "ngpus": "GPU"}


class Rejected(Error):
    """Flux would not accept the job."""


def submitted(site: SiteModel, jobspec: Mapping[str, Any], now: float | None) -> Json:
    """The jobspec as Flux would store it. Raises `Rejected` if it would not."""
    system = dict((jobspec.get("attributes") or {}).get("system") or {})
    queue = system["queue"] = system.get("queue") or site.queues.default
    check_queue(site, queue)
    policy = Policy(site.settings, (queue, site.queues.real[queue]) if queue else ())
    if not system.get("duration"):
        default = policy.setting("jobspec", "defaults", "system", "duration")
        system["duration"] = seconds_of(default.value) if default else 0
    if queue and (requires := site.queues.requires(queue)):
        system["constraints"] = {"and": [system.get("constraints") or {}, {"properties": list(requires)}]}
    _check_size(policy, jobspec["resources"])
    _check_duration(policy, system["duration"])
    _check_lifetime(site, system["duration"], now)
    return {**jobspec, "attributes": {"system": system}}


def check_queue(site: SiteModel, queue: str | None) -> None:
    known = site.queues.real
    if queue in known or not (queue or known):
        return
    names = listed([quote(name) for name in known]) or "none"
    if queue is None:
        raise Rejected(f"the job names no queue, and gets none by default; the site has {names}")
    meant = near_miss(queue, known)
    hint = f"did you mean {quote(meant)}?" if meant else f"the site has {names}"
    raise Rejected(f"there is no queue {quote(queue)}; {hint}")


def _check_size(policy: Policy, resources: Any) -> None:
    for key, asked in _job_size(resources).items():
        asks = (
            f"the job asks for {counted(asked, _SIZE_NOUNS[key])}"
            if asked
            else f"the job gives no number of {_SIZE_NOUNS[key]}s"
        )
        most, least = (policy.setting("limits", "job-size", bound, key) for bound in ("max", "min"))
        if most and 0 <= most.value < asked:
            raise Rejected(f"{asks}, but {_name(most.path)} is {most.value:,}")
        if least and asked < least.value:
            raise Rejected(f"{asks}, but {_name(least.path)} is {least.value:,}")


def _job_size(resources: Any) -> dict[str, int]:
    """The size that limits apply to. It is what the jobspec says, so a whole node may count as one core."""
    counts = {"node": 0, "slot": 0, "core": 0, "gpu": 0}

    def visit(vertices: Any, above: int) -> None:
        for vertex in vertices:
            count = vertex["count"]
            if isinstance(count, int):
                counts[vertex["type"]] = above * count if vertex["type"] == "node" else count
                visit(vertex.get("with", ()), above * count)

    visit(resources, 1)
    slots = counts["slot"] * (counts["node"] or 1)
    return {"nnodes": counts["node"], "ncores": slots * counts["core"], "ngpus": slots * counts["gpu"]}


def _check_duration(policy: Policy, seconds: float) -> None:
    limit = policy.setting("limits", "duration")
    if limit and 0 < seconds_of(limit.value) < (seconds or float("inf")):
        asks = f"asks for {duration(seconds)}" if seconds else "has no time limit"
        raise Rejected(f"the job {asks}, but {_name(limit.path)} is {quote(limit.value)}")


def _check_lifetime(site: SiteModel, seconds: float, now: float | None) -> None:
    if seconds and (end := site.inventory.expiration):
        left = end - (time.time() if now is None else now)
        if seconds > left:
            raise Rejected(f"the job asks for {duration(seconds)}, but the instance ends in {duration(max(left, 0))}")


def _name(path: tuple[str | int, ...]) -> str:
    return ".".join(shorten(str(key)) for key in path)
