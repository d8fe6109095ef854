"""The `plan` command."""

from __future__ import annotations

import contextlib
import json
import os
import pwd
from argparse import ArgumentParser, Namespace

import rspec

from .._plan.report import Plan
from .._recovery.snapshot import Snapshot
from . import streams
from .jobs import ask_flux, read_records
from .sites import add_path_map, add_versions
from .streams import UsageError, working


def plan(parser: ArgumentParser) -> None:
    parser.usage = "%(prog)s [options] OLD NEW [--jobs FILE]\n       %(prog)s [options] --from-flux NEW"
    streams.add_file_argument(
        parser, "files", nargs="*", metavar="OLD NEW", help="Flux's TOML file or folder, before and after the change"
    )
    streams.add_file_argument(
        parser, "--jobs", action="append", default=[], help="records of running and pending jobs; may be repeated"
    )
    parser.add_argument(
        "--from-flux",
        action="store_true",
        help="read the old site, its jobs and its releases from Flux",
    )
    add_path_map(parser)
    add_versions(parser)
    streams.add_format(parser, "text", "markdown", "json")
    streams.add_output(parser)
    parser.epilog = """This only reads, and prints the commands for you to run. The exit status is 1 if
NEW has errors or the change would cost a job. If OLD and NEW name the same
installed files, give --path-map twice for that path: first for OLD, then for NEW.

examples:
  rspec plan --from-flux new/conf.d --path-map /etc/flux/system=new
  rspec plan old.toml new.toml --jobs jobs.jsonl
  rspec plan snapshot new.toml        (a folder from `recover --save`)
  rspec plan old/conf.d new/conf.d --path-map /etc/flux/system=old \\
      --path-map /etc/flux/system=new --format markdown"""
    parser.set_defaults(run=_plan)


def _plan(arguments: Namespace) -> int:
    if arguments.from_flux and (len(arguments.files) != 1 or arguments.jobs):
        raise UsageError("--from-flux reads the old site and the jobs from Flux, so name only the new configuration")
    if not arguments.from_flux and len(arguments.files) != 2:
        raise UsageError("name the old and the new configuration, or give --from-flux and the new one")
    old = ask_flux() if arguments.from_flux else _snapshot_or_path(arguments.files[0])
    if any(map(_is_snapshot, arguments.jobs)):
        raise UsageError("give a snapshot as OLD, since its releases and its scheduler count as well as its jobs")
    jobs = list(read_records(arguments.jobs))
    with working("planning"):
        made = rspec.plan(
            old,
            arguments.files[-1],
            jobs,
            path_map=dict(arguments.path_map),
            old_path_map=dict(reversed(arguments.path_map)),
            flux_core=arguments.flux_core,
            fluxion=arguments.fluxion,
        )
    users = _user_names(made) if arguments.from_flux else {}
    if arguments.format == "json":
        text = json.dumps(made.to_dict())
    else:
        text = made.to_markdown(users) if arguments.format == "markdown" else made.to_text(users)
    streams.write(text, arguments.output)
    return int(not made.ok)


def _snapshot_or_path(path: str) -> Snapshot | str:
    return Snapshot.load(path) if _is_snapshot(path) else path


def _is_snapshot(path: str) -> bool:
    """Whether this is a folder that `recover --save` wrote, rather than one of TOML files."""
    names = os.listdir(path) if os.path.isdir(path) else []
    return "jobs.jsonl" in names and not any(name.endswith(".toml") for name in names)


def _user_names(made: Plan) -> dict[int, str]:
    """These are right only on the machine that runs the jobs."""
    names = {}
    for userid in {harm.userid for harm in made.harmed if harm.userid is not None}:
        with contextlib.suppress(KeyError):
            names[userid] = pwd.getpwuid(userid).pw_name
    return names
