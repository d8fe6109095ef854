"""Planning a change of a site."""

import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any, Optional, Union

from .._config.model import PathMap, SiteModel
from .._config.policy import SIZE_NOUNS
from .._config.site import Site, checked_site, site_of
from .._findings.errors import Error
from .._findings.messages import printable
from .._findings.report import Report
from .._ids.hostlist import hostlist_of
from .._os.files import FilePath
from .._recovery.snapshot import Snapshot, site_in
from .._render.comparison import compare
from .._render.queues import queue_facts
from .._versions import Versions
from .action import Transition, queue_names
from .draining import REASON, Outages, draining_of, outages_in
from .harm import PendingJobs, RunningJobs, running_and_pending
from .report import NEW, OLD, Plan
from .schedulers import schedulers_of
from .steps import Procedure


def plan(
    old: Union[Site, Snapshot, FilePath, Mapping[str, Any]],
    new: Union[Site, FilePath, Mapping[str, Any]],
    jobs: Iterable[Mapping[str, Any]] = (),
    *,
    path_map: Optional[PathMap] = None,
    old_path_map: Optional[PathMap] = None,
    flux_core: Optional[str] = None,
    fluxion: Optional[str] = None,
) -> Plan:
    """Find what a change of a site costs, and the commands that make it. Nothing is changed.

    `old` and `new` are configurations, as `validate_config` takes them. `jobs` are the records of running and pending
    jobs. `old` may instead be the `Snapshot` of a running instance, which brings its own jobs and releases.
    `path_map` serves both sites unless `old_path_map` is given. It and the releases are as for `load_site`.

    Errors in `new` are part of the result. Raises `Error` if those in `old` leave its hosts or queues unknown.

    >>> import rspec
    >>> old = {"resource": {"config": [{"hosts": "oak[1-4]", "cores": "0-7"}]}}
    >>> new = {"resource": {**old["resource"], "exclude": "oak4"}}
    >>> job = {"id": 7, "R": rspec.build("oak[1-4]", "0").replace(starttime=100, expiration=700)}
    >>> change = rspec.plan(old, new, [job])
    >>> change.action, [(harm.id, harm.fate) for harm in change.harmed], change.safe_at
    ('scheduler-reload', [(7, 'killed')], 700)
    """
    if isinstance(jobs, (str, bytes, os.PathLike, Mapping)):
        raise TypeError(f"jobs must be several records, not a {type(jobs).__name__}; read_records reads a file of them")
    # A change of configuration is no upgrade, so both sites get the same releases.
    versions = Versions.parse(flux_core, fluxion)
    if isinstance(new, Site):
        versions = versions.otherwise(site_of(new).versions)
    if isinstance(old, Snapshot):
        if old.settings is None:
            raise Error("the snapshot has only part of the configuration; take a new one")
        snapshot, before, jobs = old, site_in(old, versions), [*old.records, *old.pending, *jobs]
    else:
        old_path_map = path_map if old_path_map is None else old_path_map
        snapshot, before = None, site_of(old, path_map=old_path_map, versions=versions)
    after, reports = checked_site(new, path_map, before.versions)
    for name, site in ((OLD, before), (NEW, after)):
        if site and (not site.is_configured or "execution" in site.settings.merged):
            raise Error(f"the {name} site is an R, but a plan needs Flux's configuration; `compare` takes an R")
    # The old site's faults are raised here, so that they are not taken for the new one's.
    try:
        _ = before.has_inventory and before.inventory, before.usable, before.queues
    except FileNotFoundError as error:
        reason = f"{error.strerror}; the old site names it, and --path-map can say where it is"
        raise FileNotFoundError(error.errno, reason, error.filename) from None
    try:
        return _plan(before, after, reports, jobs, snapshot) if after else Plan(reports)
    except (Error, OSError):
        if all(reports.values()):
            raise
        return Plan(reports)


def _plan(
    old: SiteModel,
    new: SiteModel,
    reports: dict[str, Report],
    jobs: Iterable[Mapping[str, Any]],
    snapshot: Optional[Snapshot],
) -> Plan:
    notes = [] if snapshot else list(_shared_files(old, new))
    if not new.has_inventory:
        consequence = "they are taken to stay as they are" if old.has_inventory else "no job is checked against them"
        notes.append(f"the new site describes no resources, so {consequence}")
        new = new.with_inventory(old)
    elif not old.has_inventory:
        raise Error("the old site describes no resources to compare with; plan against the running instance instead")
    differences = compare(old, new, names=(OLD, NEW))  # type: ignore[arg-type]
    schedulers = schedulers_of(old, new, snapshot.modules if snapshot else ())
    transition = Transition(old, new, *schedulers, differences)
    outages = outages_in(snapshot) if snapshot else Outages()

    running_records, pending_records = running_and_pending(jobs)
    running = RunningJobs(transition, running_records)
    pending = PendingJobs(transition, pending_records, outages.down, [*outages.stopped, *outages.stopped_by_plan])
    if not running_records and not pending_records:
        pending.expect_any()
    draining = draining_of(transition, running, pending, outages.down)
    made = Plan(
        reports=reports,
        differences=differences,
        queues=[
            {"name": name, "before": _size(old, name), "after": _size(new, name)}
            for name in dict.fromkeys([*queue_names(old), *queue_names(new)])
        ],
        action=transition.action,
        reasons=transition.reasons,
        running=len(running_records),
        pending=len(pending_records),
        harmed=[*running.harmed, *pending.harmed],
        unjudged=[*running.unjudged, *pending.unjudged],
        drain=hostlist_of(old.resources.runs(draining.ranks)),
        idle_queues=draining.idle_queues,
        safe_at=running.safe_at,
        notes=[*notes, *_assumptions(transition, outages)],
    )
    if not made.valid or made.action == "none":
        return made
    procedure = Procedure(transition, draining, outages, kills_jobs=bool(running.killed))
    preparation, steps, rollback = map(list, (procedure.preparation(), procedure.steps(), procedure.rollback()))
    return replace(made, preparation=preparation, steps=steps, rollback=rollback)


def _size(site: SiteModel, queue: Optional[str]) -> Optional[dict[str, int]]:
    if queue not in queue_names(site):
        return None
    facts = queue_facts(site, queue)
    return {key: facts[key] for key in SIZE_NOUNS}


def _shared_files(old: SiteModel, new: SiteModel) -> Iterator[str]:
    for key in ("path", "scheduling"):
        one, other = old.file_name(key), new.file_name(key)
        if one and other and os.path.normpath(one) == os.path.normpath(other) and old.contents == new.contents:
            yield f"both sites read {printable(one)}; if each has its own, give --path-map twice"


def _assumptions(transition: Transition, outages: Outages) -> Iterator[str]:
    new, scheduler = transition.new, transition.new_scheduler
    if transition.action == "none" and (outages.drained_by_plan or outages.stopped_by_plan):
        yield f"hosts are still drained, or queues stopped, for an earlier plan; their reason is {REASON}"
    for table in transition.unknown_tables:
        yield f"Flux does not read [{printable(table)}] itself; what does may need more than a reload"
    if transition.action != "scheduler-reload":
        return
    if scheduler.name is None:
        yield "the site names no scheduler, so it is taken to run Fluxion"
    if not scheduler.is_known:
        yield f"{printable(str(scheduler.name))} is taken to treat jobs as sched-simple does"
    if scheduler.is_fluxion and (reason := new.scheduler.blind_spot(new.inventory if new.has_inventory else None)):
        yield f"{reason}, so whether Fluxion would find each job's resources is not checked"
