"""The `recover` command."""

from __future__ import annotations

import json
from argparse import ArgumentParser, Namespace

import rspec

from .._config.model import SiteModel
from .._config.site import site_of
from .._document.document import Document, parsed_r
from .._findings.errors import Error
from .._findings.messages import counted, quote
from .._ids import ranges
from .._ids.abridging import abridged
from .._ids.hostlist import Hostlist, runs_of
from .._ids.hostset import HostSet
from .._ids.idset import IdSet, idset_of, ranges_of
from .._recovery.reading import site_for_jobs
from .._recovery.records import is_pending
from .._recovery.results import SchedulerName, State
from .._recovery.snapshot import Snapshot, ranks_on_same_hosts, versions_of
from .._render.recovery import state_json, state_text
from . import docio, streams
from .jobs import read_records, read_snapshot
from .objections import objections_to_config, objections_to_hosts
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
            *objections_to_hosts(live.inventory if live else inventory, [inventory, given]),
            *objections_to_config(arguments, given, snapshot, versions),
        ]
    shown = site_for_jobs(inventory, config)
    resources = shown.resources
    if hosts is not None:
        state = _on_hosts(state, hosts, inventory)
        resources = resources.select(resources.ranks_on(runs_of(hosts)))
    if scheduler:
        _note_unnamed_queues(state)
    elif arguments.scheduler is None:
        _note_excluded_hosts(state, shown)
    if pending := sum(map(is_pending, records)):
        streams.complain(f"passed over {counted(pending, 'pending job')}; `rspec plan` says what a change costs those")
    if arguments.format == "json":
        streams.write(json.dumps(state_json(state, objections)), arguments.output)
    else:
        streams.write(state_text(state, resources, shown.excluded, objections), arguments.output)
    return int(bool(state.problems or objections))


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


def _note_excluded_hosts(state: State, site: SiteModel) -> None:
    if busy := ranges.intersection(site.excluded, ranges_of(state.allocated.ranks)):
        hosts = abridged(site.resources.hostlist(busy))
        streams.complain(f"jobs run on {hosts}, which the site excludes; `rspec plan` says whether a reload kills them")


def _note_unnamed_queues(state: State) -> None:
    """Fluxion goes by the queue that a job was submitted to, which need not be the one that covers it now."""
    killed = {job.id for job in state.unadoptable or ()}
    if unsure := sum(job.source == "config" and job.id not in killed for job in state.jobs):
        streams.complain(
            f"nothing names the queue of {counted(unsure, 'job')}, so it is taken to exist;"
            ' give each record its "queue" or "jobspec"'
        )


def _on_hosts(state: State, hosts: Hostlist, inventory: Document | None) -> State:
    """A misspelt host would look idle, so it is refused."""
    if inventory is not None:
        known = HostSet(runs_of(inventory.nodelist + state.allocated.nodelist)).positions_in(runs_of(hosts))
        if unknown := ranges.difference(((0, len(hosts)),), known):
            raise Error(f"the inventory has no host {quote(hosts[unknown[0][0]])}")
    return state.select(hosts=hosts)
