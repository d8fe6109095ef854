"""The command graph, and its own commands."""

from __future__ import annotations

import os
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Callable

from .._base.errors import Error
from .._base.text import counted, quote
from .._document.document import parts_of
from .._recovery.recovery import recover
from .._views import drawing
from .._views.tree import branches_of, tree_lines
from .._views.usage import usage_of
from . import docio, streams
from .progress import working
from .recovering import read_records
from .streams import UsageError

_PICTURES = ("svg", "png", "dot")
_EXPORTS = ("graphml", "dot")


def graph(parser: ArgumentParser) -> None:
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)

    def command(name: str, summary: str, run: Callable[[Namespace], None]) -> ArgumentParser:
        made = commands.add_parser(name, help=summary, description=f"{summary[0].upper()}{summary[1:]}.")
        streams.add_input(made)
        streams.add_output(made)
        made.set_defaults(run=run)
        return made

    add = command("add", "print the R with a graph made from its R_lite", _add)
    add.add_argument("--replace", action="store_true", help="discard a graph that it has, with any racks and storage")
    command("drop", "print the R without its graph", _drop)
    command("tree", "print the graph as a tree, with equal siblings folded", _tree)
    draw = command("draw", "draw that tree, or which queues use an inventory", _draw)
    draw.add_argument("--format", choices=_PICTURES, help="default: the output's extension, or svg")
    streams.add_file_argument(
        draw, "--jobs", action="append", help="job records: colour by queue, and show what is free"
    )
    streams.add_file_argument(draw, "--config", metavar="PATH", help="Flux's configuration, for the queues of --jobs")
    export = command("export", "write every vertex and edge for other tools", _export)
    export.add_argument("--format", choices=_EXPORTS, help="default: the output's extension, or graphml")
    parser.epilog = """examples:
  rspec graph add cluster.json -o cluster.json
  rspec graph tree cluster.json
  rspec graph draw cluster.json --jobs jobs.jsonl -o usage.svg"""


def _add(arguments: Namespace) -> None:
    document = docio.read_one(arguments.file)
    if "graph" in parts_of(document).data.get("scheduling", ()) and not arguments.replace:
        raise Error("this R has a graph already, which may hold more than R_lite; --replace discards it")
    with working("making the graph"):
        document = document.generate_graph()
    docio.write_document(document, arguments.output)


def _drop(arguments: Namespace) -> None:
    docio.write_document(docio.read_one(arguments.file).without_graph(), arguments.output)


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
    from .._views import export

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
