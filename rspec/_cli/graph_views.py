"""The commands graph tree, graph draw and graph export."""

from __future__ import annotations

import os
import sys
from argparse import ArgumentParser, Namespace

from .._findings.errors import Error
from .._findings.messages import counted, quote
from .._recovery.recovery import recover
from .._render import drawing
from .._render.tree import branches_of, tree_lines
from .._render.usage import usage_of
from . import docio, streams
from .progress import working
from .recover import read_records
from .streams import UsageError

_PICTURES = ("svg", "png", "dot")
_EXPORTS = ("graphml", "dot")


def tree(parser: ArgumentParser) -> None:
    streams.add_input(parser)
    streams.add_output(parser)
    parser.set_defaults(run=_tree)


def draw(parser: ArgumentParser) -> None:
    streams.add_input(parser)
    streams.add_output(parser)
    parser.add_argument("--format", choices=_PICTURES, help="default: the output's extension, or svg")
    streams.add_file_argument(
        parser, "--jobs", action="append", help="job records: colour by queue, and show what is free"
    )
    streams.add_file_argument(parser, "--config", metavar="PATH", help="Flux's configuration, for the queues of --jobs")
    parser.set_defaults(run=_draw)


def export(parser: ArgumentParser) -> None:
    streams.add_input(parser)
    streams.add_output(parser)
    parser.add_argument("--format", choices=_EXPORTS, help="default: the output's extension, or graphml")
    parser.set_defaults(run=_export)


def _tree(arguments: Namespace) -> None:
    document = docio.read_one(arguments.file)
    with working("folding the graph"):
        text = "\n".join(tree_lines(branches_of(document)))
    streams.write(text, arguments.output)


def _draw(arguments: Namespace) -> None:
    kind = _format(arguments, _PICTURES)
    if arguments.config and not arguments.jobs:
        raise UsageError("--config gives the queues of --jobs, which is missing")
    if kind == "png" and not arguments.output and sys.stdout.isatty():
        raise UsageError("a PNG cannot be shown on a terminal; name a file with -o")
    document = docio.read_one(arguments.file)
    with working("drawing"):
        state = recover(read_records(arguments.jobs), document, arguments.config) if arguments.jobs else None
        dot = drawing.to_dot(usage_of(document, state) if state else branches_of(document))
        picture = dot.encode() if kind == "dot" else drawing.render(dot, kind)
    if state and state.problems:
        streams.complain(f"the jobs have {counted(len(state.problems), 'problem')}, which `rspec recover` lists")
    streams.write(picture, arguments.output)


def _export(arguments: Namespace) -> None:
    from .._render import export

    kind = _format(arguments, _EXPORTS)
    document = docio.read_one(arguments.file)
    with working("exporting"):
        if document.graph is None:
            raise Error("this R has no graph; `rspec graph add` makes one")
        content = (export.to_dot if kind == "dot" else export.to_graphml)(document.graph)
    streams.write(content, arguments.output)


def _format(arguments: Namespace, choices: tuple[str, ...]) -> str:
    extension = os.path.splitext(arguments.output or "")[1][1:].lower()
    kind: str = arguments.format or {"gv": "dot", "xml": "graphml", "": choices[0]}.get(extension, extension)
    if kind not in choices:
        raise UsageError(f"the extension {quote(extension)} names no format; give --format {'|'.join(choices)}")
    return kind
