"""Planning a change of a site."""

import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any, Optional, Union

from .._config.model import PathMap, SiteModel
from .._config.site import Site, checked_site, site_of
from .._findings.errors import Error
from .._findings.messages import printable
from .._findings.report import Report
from .._ids.hostlist import hostlist_of
from .._ids.idset import IdSet, idset_of, ranges_of
from .._os.files import FilePath
from .._recovery.snapshot import Snapshot, ranks_on_same_hosts, site_in
from .._render.comparison import compare
from .._render.queues import queue_facts
from .._versions import Versions
from .action import Transition, queue_names, transition_between
from .draining import draining_of, ranks_to_drain
from .harm import PendingJobs, RunningJobs, running_and_pending
from .report import NEW, OLD, SIZES, Plan
from .schedulers import schedulers_of
from .steps import REASON, Procedure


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
    versions = Versions.parse(flux_core, fluxion)
    snapshot = old if isinstance(old, Snapshot) else None
    if isinstance(old, Snapshot):
        if old.settings is None:
            raise Error("the snapshot has only part of the configuration; take a new one")
        before, jobs = site_in(old, versions), [*old.records, *old.pending, *jobs]
    else:
        before = site_of(old, path_map=path_map if old_path_map is None else old_path_map, versions=versions)
    after, reports = checked_site(new, path_map, versions)
    for name, site in ((OLD, before), (NEW, after)):
        if site and (not site.is_configured or "execution" in site.settings.merged):
            raise Error(f"the {name} site is an R, but a plan needs Flux's configuration; `compare` takes an R")
    _ = before.has_inventory and before.inventory, before.usable, before.queues
    if after is None:
        return Plan(reports)
    # A change of configuration is no upgrade, so both sites have the same releases.
    if after.versions != (versions := after.versions.otherwise(before.versions)):
        after, reports = checked_site(new, path_map, versions)
        assert after is not None
    try:
        return _plan(site_of(before, versions=versions), after, reports, jobs, snapshot)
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
        notes.append("the new site describes no resources, so they are taken to stay as they are")
        new = new.with_inventory(old)
    elif not old.has_inventory:
        raise Error("the old site describes no resources to compare with; plan against the running instance instead")
    differences = compare(old, new, names=(OLD, NEW))  # type: ignore[arg-type]
    transition = transition_between(
        old, new, *schedulers_of(old, new, snapshot.modules if snapshot else ()), differences
    )

    running_records, pending_records = running_and_pending(jobs)
    running = RunningJobs(transition, running_records)
    ranks = ranks_to_drain(transition, differences, running)
    # The hosts that this plan drains may be drained already, from an earlier look at it.
    down = (snapshot.drained - idset_of(ranks)) | snapshot.offline if snapshot else IdSet()
    pending = PendingJobs(transition, pending_records, (ranges_of(down), ranks_on_same_hosts(down, old, new)))
    queues = [
        {"name": name, "before": _size(old, name), "after": _size(new, name)}
        for name in dict.fromkeys([*queue_names(old), *queue_names(new)])
    ]
    for name in queue_names(old) if not (running_records or pending_records) else ():
        if nodes := queue_facts(old, name)["nnodes"]:
            pending.expect(name, nodes)
    draining = draining_of(transition, ranks, ranges_of(down), pending.nodes_needed)

    made = Plan(
        reports=reports,
        differences=differences,
        queues=queues,
        action=transition.action,
        reasons=transition.reasons,
        running=len(running_records),
        pending=len(pending_records),
        harmed=[*running.harmed, *pending.harmed],
        unjudged=[*running.unjudged, *pending.unjudged],
        drain=hostlist_of(old.resources.runs(ranks)),
        idle_queues=draining.idle_queues,
        safe_at=running.safe_at,
        notes=[*notes, *_assumptions(transition)],
    )
    if not made.valid or made.action == "none":
        return made
    stopped = [name for name, reason in snapshot.stopped_queues.items() if reason != REASON] if snapshot else []
    procedure = Procedure(transition, draining, stopped)
    swapped = [replace(each, left=each.right, right=each.left) for each in differences]
    reverse = transition_between(new, old, transition.new_scheduler, transition.old_scheduler, swapped)
    steps = procedure.steps(kills_jobs=bool(running.killed and ranks))
    return replace(made, steps=list(steps), rollback=list(procedure.rollback(reverse)))


def _size(site: SiteModel, queue: Optional[str]) -> Optional[dict[str, int]]:
    if queue not in queue_names(site):
        return None
    facts = queue_facts(site, queue)
    return {key: facts[key] for key in SIZES}


def _shared_files(old: SiteModel, new: SiteModel) -> Iterator[str]:
    for key in ("path", "scheduling"):
        one, other = old.file_name(key), new.file_name(key)
        if one and other and os.path.normpath(one) == os.path.normpath(other) and old.contents == new.contents:
            yield f"both sites read {printable(one)}; if each has its own, give --path-map twice"


def _assumptions(transition: Transition) -> Iterator[str]:
    new, scheduler = transition.new, transition.new_scheduler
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
