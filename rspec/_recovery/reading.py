"""Reading a job's record against a site: which queue the job is in, and what is wrong with it alone."""

from __future__ import annotations

from collections.abc import Container, Iterable, Mapping
from typing import Any, NamedTuple, cast

from .._config.model import SiteModel
from .._config.site import ConfigLike, Site, site_of
from .._document.document import Document, parsed_r
from .._findings.messages import listed, quote
from .._ids.abridging import abridged
from .._resources.fit import misfit
from .._versions import Versions
from .records import Record
from .results import Job, Problem, ProblemKind, QueueSource


def site_for_jobs(
    inventory: ConfigLike | bytes | None, config: ConfigLike | None, versions: Versions | None = None
) -> SiteModel:
    """The site of the arguments of `recover` or `Pool`. Its faults are raised here, so that no job meets them.

    A `config` that is a path or a mapping gives only settings, as the files that it names may be on another machine.
    """
    site = site_of(config, inventory, versions=versions)
    if inventory is None and site.is_configured and not isinstance(config, Site):
        site = site.with_inventory(None)
    if inventory is not None or site.has_inventory:
        _ = site.inventory
    _ = site.usable, site.queues, site.scheduler
    return site


def stored_arguments(site: SiteModel) -> dict[str, Any]:
    """The arguments that make this site again. They are public values, so that later releases open their pickle."""
    return {
        "inventory": site.inventory if site.has_inventory else None,
        "config": site.tables_for_jobs() if site.is_configured else None,
    }


class Reading(NamedTuple):
    job: Job
    problems: list[Problem]
    record: Record


def read_job(site: SiteModel, fields: Mapping[str, Any], known_ids: Container[int | None]) -> Reading:
    """One job, and the problems that it has by itself. This never guesses a queue, and never raises."""
    record = Record(fields)
    real_queues = site.queues.real
    queue, source = _named_queue(record)
    problems = []
    placed = False
    is_repeat = record.id is not None and record.id in known_ids
    if record.faults or record.R is None:
        consequence = "" if record.R else "; what it holds is unknown, so the free set may be too large"
        message = "; ".join(record.faults) + consequence if record.faults else "the job is pending, and holds nothing"
        problems.append(Problem(record.id, "unreadable", message))
    elif not is_repeat:
        if source == "record" and (other := record.R.queue) not in (None, queue):
            message = f"the record's queue {quote(str(queue))} is used, but R has {quote(str(other))}"
            problems.append(Problem(record.id, "queue-disagrees", message))
        if not real_queues or queue in real_queues:
            placed = True
        elif queue is not None:
            message = f"the queue {quote(queue)} is not in the configuration, which has {_names(real_queues)}"
            problems.append(Problem(record.id, "queue-unknown", message))
        elif isinstance(found := _covering_queue(site, record.id, record.R), Problem):
            problems.append(found)
        else:
            queue, source, placed = found, "config", True
    if is_repeat:
        problems.append(Problem(record.id, "duplicate-id", "an earlier record has this id; this one is not placed"))
    if record.held and site.has_inventory and (fault := misfit(parsed_r(record.held).resources, site.resources)):
        kind, message = fault
        problems.append(Problem(record.id, cast(ProblemKind, kind), message))
    real = real_queues.get(queue, queue) if placed and queue else None
    job = Job(record.id, record.held, queue, source, placed, real, record.priority, record.userid, record.t_submit)
    return Reading(job, problems, record)


def _named_queue(record: Record) -> tuple[str | None, QueueSource | None]:
    if record.queue:
        return record.queue, "record"
    if record.R and (queue := record.R.queue):
        return queue, "R"
    # The stored jobspec misses `flux update`, so it comes last.
    queue = record.jobspec_queue()
    return queue, "jobspec" if queue else None


def _covering_queue(site: SiteModel, job_id: int | None, R: Document) -> str | Problem:
    """For a job that names no queue, the one queue that has all of its nodes."""
    resources = parsed_r(R).resources
    covering = site.queues.covering(resources)
    if len(covering) == 1:
        return covering[0]
    hosts = abridged(resources.hostlist()) or "its empty R"
    if covering:
        return Problem(job_id, "queue-ambiguous", f"nothing names its queue, and {_names(covering)} each cover {hosts}")
    return Problem(job_id, "queue-unknown", f"nothing names its queue, and no queue covers all of {hosts}")


def _names(queues: Iterable[str]) -> str:
    return listed([quote(name) for name in queues])
