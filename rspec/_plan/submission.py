"""What Flux does with a jobspec before a scheduler sees it: it adds defaults and a constraint, and checks limits."""

from __future__ import annotations

import time
from collections.abc import Mapping
from typing import Any

from .._config.ingest import plugins_of
from .._config.model import SiteModel
from .._config.policy import SIZE_NOUNS, Policy
from .._config.queues import setting_at
from .._config.values import seconds_of
from .._findings.errors import Error
from .._findings.findings import dotted
from .._findings.messages import counted, describe, listed, near_miss, quote
from .._json.values import Json
from .._render.text import duration
from .._versions import Feature
from .counts import Counts, counts_in


class Rejected(Error):
    """Flux would not accept the job."""


def submitted(site: SiteModel, jobspec: Mapping[str, Any], now: float | None) -> Json:
    """A valid jobspec as Flux would store it. Raises `Rejected` if it would not."""
    for name in ("policy", "queues"):
        site.settings.table(name)
        if site.settings.is_faulty(name):
            raise site.settings.refusal(f"/{name}")
    system = dict((jobspec.get("attributes") or {}).get("system") or {})
    plugins = plugins_of(site.settings, "frobnicator")
    queue = system["queue"] = system.get("queue") or (site.queues.default if "defaults" in plugins else None)
    check_queue(site, queue)
    policy = Policy(site.settings, site.queues, queue or None)
    if not system.get("duration"):
        default = policy.default_duration
        system["duration"] = seconds_of(default.value) if default and "defaults" in plugins else 0
    if queue and "constraints" in plugins and (requires := site.queues.requires(queue)):
        system["constraints"] = {"and": [system.get("constraints") or {}, {"properties": list(requires)}]}
    counts = counts_in(jobspec["resources"])
    if "jobspec" in plugins_of(site.settings, "validator"):
        _check_version(site, jobspec.get("version", 1), counts)
    if queue or setting_at(site.settings.table("policy"), ("limits", "job-size")):
        _check_size(policy, counts)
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


def _check_version(site: SiteModel, version: object, counts: Counts) -> None:
    arguments = setting_at(site.settings.table("ingest"), ("validator", "args")) or ()
    if version != 1 and not {"--require-version=any", "any"}.intersection(arguments):
        raise Rejected(f"the site accepts only version 1 of the jobspec, not {describe(version)}")
    if version == 1 and counts.has_range and site.versions.has(Feature.INTEGER_COUNTS):
        raise Rejected("the job has a range of counts, but version 1 of the jobspec takes only numbers")


def _check_size(policy: Policy, counts: Counts) -> None:
    if counts.has_range or not (counts.slots and counts.cores):
        raise Rejected("on a site with queues or limits, a job must give fixed numbers of slots and cores")
    for key, asked in counts.job_size.items():
        noun = SIZE_NOUNS[key]
        asks = f"the job asks for {counted(asked, noun)}" if asked else f"the job gives no number of {noun}s"
        most, least = policy.size_limit("max", key), policy.size_limit("min", key)
        if most and 0 <= most.value < asked:
            raise Rejected(f"{asks}, but {dotted(most.path)} is {most.value:,}")
        if least and asked < least.value:
            raise Rejected(f"{asks}, but {dotted(least.path)} is {least.value:,}")


def _check_duration(policy: Policy, seconds: float) -> None:
    limit = policy.duration_limit
    if limit and 0 < seconds_of(limit.value) < (seconds or float("inf")):
        asks = f"asks for {duration(seconds)}" if seconds else "has no time limit"
        raise Rejected(f"the job {asks}, but {dotted(limit.path)} is {quote(limit.value)}")


def _check_lifetime(site: SiteModel, seconds: float, now: float | None) -> None:
    if seconds and (end := site.inventory.expiration):
        left = end - (time.time() if now is None else now)
        if seconds > left:
            raise Rejected(f"the job asks for {duration(seconds)}, but the instance ends in {duration(max(left, 0))}")
