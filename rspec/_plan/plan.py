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
from .._ids import ranges
from .._ids.hostlist import hostlist_of
from .._os.files import FilePath
from .._recovery.snapshot import Snapshot, site_in
from .._render.comparison import compare
from .._versions import Versions
from .action import Change, change_between, queue_names
from .harm import Cost
from .report import NEW, OLD, Plan
from .schedulers import schedulers_of
from .steps import steps_to_make, steps_to_undo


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
    if isinstance(old, Snapshot):
        if old.settings is None:
            raise Error("the snapshot has only part of the configuration; take a new one")
        before, loaded, jobs = site_in(old, versions), old.modules, [*old.records, *old.pending, *jobs]
    else:
        old_path_map = path_map if old_path_map is None else old_path_map
        before, loaded = site_of(old, path_map=old_path_map, versions=versions), ()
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
        return _plan(site_of(before, versions=versions), after, reports, jobs, loaded)
    except (Error, OSError):
        if all(reports.values()):
            raise
        return Plan(reports)


def _plan(
    old: SiteModel, new: SiteModel, reports: dict[str, Report], jobs: Iterable[Mapping[str, Any]], loaded: Iterable[str]
) -> Plan:
    notes = [] if loaded else list(_shared_files(old, new))
    if not new.has_inventory:
        notes.append("the new site describes no resources, so they are taken to stay as they are")
        new = new.with_inventory(old)
    elif not old.has_inventory:
        raise Error("the old site describes no resources to compare with; plan against the running instance instead")
    schedulers = schedulers_of(old, new, list(loaded))
    differences = compare(old, new, names=(OLD, NEW))  # type: ignore[arg-type]
    change = change_between(old, new, *schedulers, differences)
    cost = Cost(change, jobs)
    drain = hostlist_of(old.resources.runs(cost.ranks_to_drain(differences)))
    made = Plan(
        reports=reports,
        differences=differences,
        queues=[
            {"name": name, "before": _size(old, name), "after": _size(new, name)}
            for name in dict.fromkeys([*queue_names(old), *queue_names(new)])
        ],
        action=change.action,
        reasons=change.reasons,
        running=cost.running,
        pending=cost.pending,
        harmed=cost.harmed,
        unjudged=cost.unjudged,
        drain=drain,
        stop=cost.queues_to_stop,
        safe_at=cost.safe_at,
        notes=[*notes, *_assumptions(change)],
    )
    if not made.valid:
        return made
    swapped = [replace(each, left=each.right, right=each.left) for each in differences]
    reverse = change_between(new, old, *reversed(schedulers), swapped)
    steps = steps_to_make(change, str(drain), made.stop)
    return replace(made, steps=steps, rollback=steps_to_undo(reverse, is_drained=bool(drain)))


def _size(site: SiteModel, queue: Optional[str]) -> Optional[dict[str, int]]:
    if queue not in queue_names(site):
        return None
    own = site.usable_resources if queue is None else site.resources.select(site.usable_in_queue(queue))
    return {"nnodes": ranges.size(own.ranks), "ncores": own.count("core"), "ngpus": own.count("gpu")}


def _shared_files(old: SiteModel, new: SiteModel) -> Iterator[str]:
    for key in ("path", "scheduling"):
        one, other = old.file_name(key), new.file_name(key)
        if one and other and os.path.normpath(one) == os.path.normpath(other) and old.contents == new.contents:
            yield f"both sites read {printable(one)}; if each has its own, give --path-map twice"


def _assumptions(change: Change) -> Iterator[str]:
    new, scheduler = change.new, change.new_scheduler
    for table in change.unknown_tables:
        yield f"Flux does not read [{printable(table)}] itself; what does may need more than a reload"
    if change.action == "restart" and new.settings.merged_table("job-manager").get("stop-queues-on-restart"):
        yield "job-manager.stop-queues-on-restart is set, so the queues stay stopped until you start them"
    if change.action != "scheduler-reload":
        return
    if scheduler.name is None:
        yield "the site names no scheduler, so it is taken to run Fluxion"
    if not scheduler.is_known:
        yield f"{printable(str(scheduler.name))} is taken to treat jobs as sched-simple does"
    if scheduler.is_fluxion and (reason := new.scheduler.blind_spot(new.inventory if new.has_inventory else None)):
        yield f"{reason}, so whether Fluxion would find each job's resources is not checked"
