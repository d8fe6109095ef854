"""The commands graph tree, graph draw and graph export."""

from __future__ import annotations

import os
import sys
from argparse import ArgumentParser, Namespace
from typing import Any

import rspec

from .._findings.messages import counted, quote
from . import docio, streams
from .recover import read_records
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
        parser, "--jobs", action="append", help="job records; the picture then shows each queue's jobs and what is free"
    )
    streams.add_file_argument(parser, "--config", metavar="PATH", help="Flux's configuration, for the queues of --jobs")
    parser.epilog = "example:\n  rspec graph draw cluster.json --jobs jobs.jsonl -o usage.svg"
    parser.set_defaults(run=_draw)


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


def _read(arguments: Namespace) -> rspec.Document | rspec.Scheduling:
    if arguments.file and is_config(arguments.file):
        return docio.read_inventory(arguments.file, dict(arguments.path_map))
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
    if arguments.config and not arguments.jobs:
        raise UsageError("--config needs --jobs, since it only says which queue each job is in")
    if kind == "png" and not arguments.output and sys.stdout.isatty():
        raise UsageError("a PNG cannot be shown on a terminal; name a file with -o")
    source, state = _read(arguments), None
    with working("drawing"):
        if arguments.jobs:
            with streams.about(arguments.file or "-"):
                source = source if isinstance(source, rspec.Document) else rspec.from_scheduling(source)
            config = arguments.config or (arguments.file if is_config(arguments.file or "-") else None)
            state = rspec.recover(read_records(arguments.jobs), source, config)
        picture = rspec.draw(source, kind, state=state, exact=arguments.exact)
    if state and state.problems:
        streams.complain(f"the jobs have {counted(len(state.problems), 'problem')}, which `rspec recover` lists")
    streams.write(picture, arguments.output)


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
