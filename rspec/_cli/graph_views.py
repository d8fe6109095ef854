"""The commands graph tree, graph draw and graph export."""

from __future__ import annotations

import os
import sys
from argparse import ArgumentParser, Namespace
from typing import Any

import rspec

from .._config.site import site_of
from .._findings.messages import counted, quote
from .._ids.idset import idset_of
from .._recovery.snapshot import ranks_on_same_hosts, site_in
from . import docio, streams
from .jobs import read_records, read_snapshot
from .sites import add_path_map, is_config
from .streams import UsageError, working

_PICTURES = ("svg", "png", "dot")
_EXPORTS = ("graphml", "dot")


def tree(parser: ArgumentParser) -> None:
    _add_files(parser)
    _add_exact(parser)
    parser.epilog = "example:\n  rspec graph tree graph.json"
    parser.set_defaults(run=_tree)


def draw(parser: ArgumentParser) -> None:
    _add_files(parser)
    _add_exact(parser)
    parser.add_argument("--format", choices=_PICTURES, help="default: the output's extension, or svg")
    streams.add_file_argument(
        parser,
        "--jobs",
        action="append",
        help="job records, or a folder from `recover --save`; the picture then shows who uses each rack",
    )
    parser.add_argument("--from-flux", action="store_true", help="draw the running instance, with its jobs")
    streams.add_file_argument(parser, "--config", metavar="PATH", help="Flux's configuration, for the queues of --jobs")
    parser.epilog = """examples:
  rspec graph draw cluster.json --jobs jobs.jsonl -o usage.svg
  rspec graph draw --from-flux -o usage.svg"""
    parser.set_defaults(run=_draw, flux_core=None, fluxion=None)


def export(parser: ArgumentParser) -> None:
    _add_files(parser)
    parser.add_argument("--format", choices=_EXPORTS, help="default: the output's extension, or graphml")
    parser.epilog = "example:\n  rspec graph export graph.json -o graph.graphml"
    parser.set_defaults(run=_export)


def _add_files(parser: ArgumentParser) -> None:
    what = "an R, a bare scheduling file, or Flux's TOML file or folder (default: standard input)"
    streams.add_file_argument(parser, "file", nargs="?", help=what)
    add_path_map(parser)
    streams.add_output(parser)


def _read(arguments: Namespace) -> Any:
    if arguments.file and is_config(arguments.file):
        return site_of(arguments.file, path_map=dict(arguments.path_map))
    return docio.read_either(arguments.file)


def _add_exact(parser: ArgumentParser) -> None:
    parser.add_argument("--exact", action="store_true", help="fold only siblings that are identical but for name")


def _tree(arguments: Namespace) -> None:
    source = _read(arguments)
    with working("folding the graph"):
        text = "\n".join(map(str, rspec.tree(source, exact=arguments.exact)))
    streams.write(text, arguments.output)


def _draw(arguments: Namespace) -> None:
    kind = _format(arguments, _PICTURES)
    if arguments.config and not (arguments.jobs or arguments.from_flux):
        raise UsageError("--config needs --jobs, since it only says which queue each job is in")
    if kind == "png" and not arguments.output and sys.stdout.isatty():
        raise UsageError("a PNG cannot be shown on a terminal; name a file with -o")
    source, state = _site_and_jobs(arguments) if arguments.jobs or arguments.from_flux else (_read(arguments), None)
    with working("drawing"):
        picture = rspec.draw(source, kind, state=state, exact=arguments.exact)
    if state and state.problems:
        streams.complain(f"the jobs have {counted(len(state.problems), 'problem')}, which `rspec recover` lists")
    streams.write(picture, arguments.output)


def _site_and_jobs(arguments: Namespace) -> tuple[Any, rspec.State]:
    """A snapshot gives what the arguments do not."""
    snapshot = read_snapshot(arguments, arguments.jobs or ())
    live = snapshot and site_in(snapshot)
    given = live if live and arguments.file is None else _read(arguments)
    if isinstance(given, rspec.Scheduling):
        with streams.about(arguments.file or "-"):
            given = rspec.from_scheduling(given)
    site = site_of(arguments.config or (live if isinstance(given, rspec.Document) else None), given)
    records = snapshot.records if snapshot else read_records(arguments.jobs)
    drained = ranks_on_same_hosts(snapshot.drained, live, site) if snapshot and live else ()
    with working("recovering jobs"):
        config = site.settings.merged if site.is_configured else None
        return site, rspec.recover(records, site.inventory, config, drained=idset_of(drained))


def _export(arguments: Namespace) -> None:
    kind = _format(arguments, _EXPORTS)
    source = _read(arguments)
    with working("exporting"):
        content = rspec.export(source, kind)
    streams.write(content, arguments.output)


def _format(arguments: Namespace, choices: tuple[str, ...]) -> Any:
    extension = os.path.splitext(arguments.output or "")[1][1:].lower()
    kind: str = arguments.format or {"gv": "dot", "xml": "graphml", "": choices[0]}.get(extension, extension)
    if kind not in choices:
        raise UsageError(f"the extension {quote(extension)} names no format; give --format {'|'.join(choices)}")
    return kind
