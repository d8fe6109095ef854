"""A site's queues, with their sizes and limits."""

from __future__ import annotations

import math

from .._config.model import SiteModel
from .._config.policy import SIZE_NOUNS, Policy, Setting
from .._config.values import seconds_of
from .._findings.messages import counted, shorten
from .._ids import ranges
from .._ids.abridging import abridged
from .._json.values import Json
from .text import duration, table


def queue_facts(site: SiteModel, name: str | None) -> Json:
    """None names the one queue of a site that configures none."""
    own = site.usable_resources if name is None else site.resources.select(site.usable_in_queue(name))
    real = None if name is None else site.queues.real[name]
    policy = Policy(site.settings, site.queues, name)
    return {
        "name": name,
        "parent": None if real == name else real,
        "is_default": name in (None, site.queues.default),
        "nnodes": ranges.size(own.ranks),
        "ncores": own.count("core"),
        "ngpus": own.count("gpu"),
        "ranks": ranges.to_text(own.ranks),
        "nodelist": own.hostlist(),
        "default_duration": _seconds(policy.default_duration),
        "limits": {
            "duration": _seconds(policy.duration_limit),
            "min": _size_limits(policy, "min"),
            "max": _size_limits(policy, "max"),
        },
    }


def queue_lines(queues: list[Json] | None) -> list[str]:
    """Every queue has a row, however many there are. A site with no queues and no limits has no table."""
    if queues is None:
        return ["The queues or the exclusions have errors; `rspec validate` lists them."]
    if not any(queue["name"] or _limits_text(queue) for queue in queues):
        return []
    rows = [["QUEUE", "NODES", "CORES", "GPUS", "HOSTS", "LIMITS"]]
    for queue in queues:
        sizes = [f"{queue[key]:,}" for key in SIZE_NOUNS]
        rows.append([_name_text(queue), *sizes, abridged(queue["nodelist"], 32), _limits_text(queue) or "none"])
    return table(rows, right=[1, 2, 3])


def _seconds(setting: Setting | None) -> float | None:
    seconds = seconds_of(setting.value) if setting else 0
    return seconds if 0 < seconds < math.inf else None


def _size_limits(policy: Policy, bound: str) -> dict[str, int]:
    """A limit of -1 is none: that is how a queue lifts the site's."""
    settings = {key: policy.size_limit(bound, key) for key in SIZE_NOUNS}
    return {key: setting.value for key, setting in settings.items() if setting and setting.value >= 0}


def _name_text(queue: Json) -> str:
    if queue["name"] is None:
        return "(all jobs)"
    notes = ["default"] if queue["is_default"] else []
    if queue["parent"]:
        notes.append(f"in {shorten(queue['parent'], 24)}")
    return shorten(queue["name"], 24) + (f" ({', '.join(notes)})" if notes else "")


def _limits_text(queue: Json) -> str:
    limits, parts = queue["limits"], []
    if limits["duration"]:
        parts.append(f"up to {duration(limits['duration'])}")
    if queue["default_duration"]:
        parts.append(f"{duration(queue['default_duration'])} by default")
    for key, noun in SIZE_NOUNS.items():
        least, most = limits["min"].get(key), limits["max"].get(key)
        if most is not None:
            parts.append(f"{least:,} to {counted(most, noun)}" if least else f"up to {counted(most, noun)}")
        elif least:
            parts.append(f"at least {counted(least, noun)}")
    return "; ".join(parts)
