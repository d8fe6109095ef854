"""The `recover` command."""

from __future__ import annotations

import contextlib
import json
import os
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator, Sequence
from typing import Any

import rspec

from .. import flux
from .._config.checking import check_site
from .._config.model import SiteModel
from .._config.site import site_of
from .._document.document import Document, parsed_r
from .._findings.errors import Error
from .._findings.messages import counted, printable, quote, shorten
from .._findings.report import Report
from .._ids import ranges
from .._ids.abridging import abridged
from .._ids.hostlist import Hostlist, runs_of
from .._ids.hostset import HostSet
from .._ids.idset import IdSet, idset_of, ranges_of
from .._recovery.files import records_in
from .._recovery.jobid import f58
from .._recovery.reading import site_for_jobs
from .._recovery.records import is_pending
from .._recovery.results import SchedulerName, State
from .._recovery.snapshot import Snapshot, ranks_on_same_hosts, versions_of
from .._render.recovery import state_json, state_text
from .._versions import CORE, FLUXION, OLDEST, Versions, parse_release
from . import docio, streams
from .sites import add_path_map, add_versions, is_config, note_blind_spot, versions_in
from .streams import working


def recover(parser: ArgumentParser) -> None:
    streams.add_inputs(parser, "job records, plain R files named by job id, or the folder of a snapshot")
    streams.add_file_argument(
        parser, "--inventory", metavar="R", help="the instance's resources (default: those of --config)"
    )
    streams.add_file_argument(parser, "--config", metavar="PATH", help="Flux's TOML file or folder")
    add_path_map(parser)
    parser.add_argument(
        "--from-flux", action="store_true", help="read jobs, inventory and configuration from the running instance"
    )
    streams.add_file_argument(parser, "--save", metavar="DIR", help="with --from-flux, keep what was read, for replay")
    parser.add_argument(
        "--scheduler",
        choices=["fluxion", "none"],
        help="report the jobs that this scheduler would kill on reload (default: that of --config, or the running one)",
    )
    parser.add_argument("--host", action="append", metavar="HOSTLIST", help="show only the jobs on these hosts")
    add_versions(parser)
    streams.add_format(parser, "text", "json")
    streams.add_output(parser)
    parser.epilog = """A record is a JSON object with "id" and "R". It may also have "priority", "userid",
"t_submit", "free", "queue" and "jobspec". The exit status is 1 if any job has a
problem, or the configuration has errors. To try a change, use `rspec plan`.

examples:
  rspec recover jobs.jsonl --inventory cluster.json --config /etc/flux/system/conf.d
  rspec recover saved/*.json --config flux.toml --scheduler fluxion --format json
  rspec recover --from-flux --host elm12
  rspec recover --from-flux --save snapshot
  rspec recover snapshot"""
    parser.set_defaults(run=_recover)


def _recover(arguments: Namespace) -> int:
    if arguments.save is not None and not (arguments.from_flux and arguments.save):
        raise streams.UsageError("--save needs --from-flux, and the name of a folder")
    hosts = None if arguments.host is None else Hostlist(",".join(arguments.host))
    if hosts is not None and not hosts:
        raise streams.UsageError("--host needs the name of a host")
    given = None if arguments.config is None else _read_site(arguments)
    inventory = _read_inventory(arguments, given)
    snapshot = read_snapshot(arguments, arguments.files, arguments.save)
    records = snapshot.records if snapshot else list(read_records(streams.or_stdin(arguments.files)))
    versions = versions_of(snapshot) if snapshot else versions_in(arguments)
    site, live, drained = given, None, IdSet()
    if snapshot:
        live = site_of(snapshot.config, docio.parse_documents(snapshot.inventory, "resource.R")[0])
        site, inventory = given or live, inventory or live.inventory
        drained = idset_of(ranks_on_same_hosts(snapshot.drained, live, site_of(inventory)))
    scheduler = _scheduler(arguments.scheduler, site, snapshot)
    if scheduler:
        _note_limits(site, inventory, is_replaced=arguments.inventory is not None)
        if snapshot and snapshot.scheduler and not snapshot.fluxion:
            streams.complain("Fluxion's release is unknown, so it is taken to be the newest; see --fluxion")
    with working("recovering jobs"):
        config = site.settings.merged if site and site.is_configured else None
        state = rspec.recover(records, inventory, config, scheduler=scheduler, drained=drained, **versions.numbers)
    with working("checking the site"):
        objections = [
            *_other_hosts(live.inventory if live else inventory, [inventory, given]),
            *_objections(arguments, given, snapshot, versions),
        ]
    shown = site_for_jobs(inventory, config)
    resources = shown.resources
    if hosts is not None:
        state = _on_hosts(state, hosts, inventory)
        resources = resources.select(resources.ranks_on(runs_of(hosts)))
    if scheduler:
        _note_unnamed_queues(state)
    elif arguments.scheduler is None and (
        busy := ranges.intersection(shown.excluded, ranges_of(state.allocated.ranks))
    ):
        on = abridged(shown.resources.hostlist(busy))
        streams.complain(f"jobs run on {on}, which the site excludes; `rspec plan` says whether a reload kills them")
    if pending := sum(map(is_pending, records)):
        streams.complain(f"passed over {counted(pending, 'pending job')}; `rspec plan` says what a change costs those")
    if arguments.format == "json":
        streams.write(json.dumps(state_json(state, objections)), arguments.output)
    else:
        streams.write(state_text(state, resources, shown.excluded, objections), arguments.output)
    return int(bool(state.problems or objections))


def _objections(
    arguments: Namespace, given: SiteModel | None, snapshot: Snapshot | None, versions: Versions
) -> Iterator[str]:
    """What `validate` and `plan` have against a configuration, so that `recover` does not pass what they would not."""
    if given is None or not given.is_configured:
        return
    if snapshot and snapshot.settings is not None and arguments.inventory is None:
        plan = rspec.plan(
            snapshot,
            arguments.config,
            path_map=dict(arguments.path_map),
            flux_core=snapshot.flux_core,
            fluxion=snapshot.fluxion,
        )
        reports = plan.reports
        if plan.valid and not plan.ok:
            cost = counted(len(plan.harmed) + len(plan.unjudged), "job")
            yield f"The change takes a {plan.action}, which may cost {cost}; `rspec plan` says which, and why."
    else:
        reports = reports_on(arguments, given, versions)
    # Beside --inventory, a configuration need only say which hosts each queue has.
    harmless = () if arguments.inventory is None else ("file-unreadable", "queue-hosts")
    yield from errors_in(reports, harmless)


def reports_on(arguments: Namespace, site: SiteModel, versions: Versions) -> dict[str, Report]:
    """What `validate` finds in the site of --config, which is read again only for other releases."""
    if site.versions == versions:
        return check_site(site)
    return rspec.validate_config(arguments.config, dict(arguments.path_map), **versions.numbers)


def errors_in(reports: dict[str, Report], harmless: Sequence[str] = ()) -> Iterator[str]:
    """One sentence, if there are errors."""
    errors = [
        f"{printable(name)}:{finding}"
        for name, report in reports.items()
        for finding in report.findings
        if finding.severity == "error" and finding.rule not in harmless
    ]
    if errors:
        count = counted(len(errors), "error")
        yield f"The configuration has {count}; see `rspec validate`, and then `rspec plan`. The first is {errors[0]}"


def _other_hosts(instance: Document | None, others: Sequence[SiteModel | Document | None]) -> Iterator[str]:
    """The prediction is of a reload, but brokers learn their hosts only when they start."""
    for other in others:
        # A resource.path that cannot be read is reported elsewhere.
        with contextlib.suppress(Error, OSError):
            hosts = site_of(other).base_inventory.nodelist
            if instance is not None and hosts != instance.nodelist:
                yield (
                    f"The hosts are {abridged(str(hosts))}, but the instance has {abridged(str(instance.nodelist))}."
                    " That takes a restart, which cancels every running job; see `rspec plan`."
                )
                return


def _read_site(arguments: Namespace) -> SiteModel:
    """The faults of its queues and exclusions are raised here, while their files and lines are known."""
    site = site_of(arguments.config, path_map=dict(arguments.path_map), versions=versions_in(arguments))
    settings_only = site.with_inventory(None)
    _ = settings_only.queues, settings_only.excluded
    return site


def _read_inventory(arguments: Namespace, site: SiteModel | None) -> Document | None:
    if arguments.inventory is not None:
        if site is None and is_config(arguments.inventory):
            streams.complain("--inventory gives only resources; for the queues and exclusions too, use --config")
        return docio.read_inventory(arguments.inventory, dict(arguments.path_map))
    if site is None or not site.has_inventory:
        return None
    try:
        with working("reading the configuration's resources"):
            return site.inventory
    except OSError as error:
        instead = "the running instance's resources" if arguments.from_flux else "the configuration's queues alone"
        streams.complain(f"{streams.explained(error)}, so jobs are checked against {instead}; see --path-map")
        return None


def _scheduler(named: str | None, site: SiteModel | None, snapshot: Snapshot | None) -> SchedulerName | None:
    """The configuration's scheduler comes before the running one, since the next load follows the configuration."""
    name = named or (site and site.scheduler.name) or (snapshot and snapshot.scheduler)
    return "fluxion" if name == "fluxion" else None


def _note_limits(site: SiteModel | None, inventory: Document | None, *, is_replaced: bool) -> None:
    """Say what the prediction cannot see, so that a clean result is not trusted too far."""
    if site is None or not site.is_configured:
        streams.complain("there is no --config, so each job's queue is taken to exist")
    elif is_replaced and inventory and not parsed_r(inventory).scheduling and site.file_name("scheduling"):
        streams.complain("--inventory has no graph, and takes the place of the one that resource.scheduling names")
    note_blind_spot((site or site_of(None)).scheduler.blind_spot(inventory))


def _note_unnamed_queues(state: State) -> None:
    """Fluxion goes by the queue that a job was submitted to, which need not be the one that covers it now."""
    killed = {job.id for job in state.unadoptable or ()}
    if unsure := sum(job.source == "config" and job.id not in killed for job in state.jobs):
        streams.complain(
            f"nothing names the queue of {counted(unsure, 'job')}, so it is taken to exist;"
            ' give each record its "queue" or "jobspec"'
        )


def read_snapshot(
    arguments: Namespace, paths: Sequence[str], save: str | None = None, *, allow_guest: bool = False
) -> Snapshot | None:
    """That of --from-flux, or the saved one that `paths` names. --flux-core and --fluxion override its versions."""
    if arguments.from_flux and paths:
        raise streams.UsageError("--from-flux reads the jobs from Flux, so name no file of them")
    if arguments.from_flux:
        snapshot = ask_flux(save, allow_guest=allow_guest)
    elif len(paths) == 1 and os.path.isdir(paths[0]):
        snapshot = Snapshot.load(paths[0])
    else:
        return None
    snapshot.flux_core = arguments.flux_core or _known_release(CORE, snapshot.flux_core)
    snapshot.fluxion = arguments.fluxion or _known_release(FLUXION, snapshot.fluxion)
    return snapshot


def _known_release(project: str, version: str | None) -> str | None:
    """An instance is still read if its release is older than those that rspec knows."""
    try:
        parse_release(project, version)
    except Error as error:
        streams.complain(f"{error}, so the instance is taken to run {OLDEST[project]}")
        return OLDEST[project].number
    return version


def ask_flux(folder: str | None = None, *, allow_guest: bool = False) -> Snapshot:
    with working("asking Flux"):
        snapshot = flux.snapshot(allow_guest=allow_guest)
    if folder is not None:
        snapshot.save(folder)
    for job, reason in snapshot.failed_lookups.items():
        streams.complain(f"Flux did not give the R of job {f58(job)}: {shorten(reason, 200)}")
    return snapshot


def _on_hosts(state: State, hosts: Hostlist, inventory: Document | None) -> State:
    """A misspelt host would look idle, so it is refused."""
    if inventory is not None:
        known = HostSet(runs_of(inventory.nodelist + state.allocated.nodelist)).positions_in(runs_of(hosts))
        if unknown := ranges.difference(((0, len(hosts)),), known):
            raise Error(f"the inventory has no host {quote(hosts[unknown[0][0]])}")
    return state.select(hosts=hosts)


def read_records(paths: Sequence[str]) -> Iterator[Any]:
    for path in paths:
        records = list(records_in(streams.read_input(path), streams.name_of(path)))
        if not records:
            streams.complain(f"{printable(streams.name_of(path))} has no job records")
        yield from records
