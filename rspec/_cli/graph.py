"""The command graph, and its own commands."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

from .._document.document import parts_of
from .._findings.errors import Error
from . import docio, graph_views, streams
from .progress import working


def graph(parser: ArgumentParser) -> None:
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, summary, set_up in (
        ("add", "print the R with a graph made from its R_lite", add),
        ("drop", "print the R without its graph", drop),
        ("tree", "print the graph as a tree, with equal siblings folded", graph_views.tree),
        ("draw", "draw that tree, or which queues use an inventory", graph_views.draw),
        ("export", "write every vertex and edge for other tools", graph_views.export),
    ):
        set_up(commands.add_parser(name, help=summary, description=f"{summary[0].upper()}{summary[1:]}."))
    parser.epilog = """examples:
  rspec graph add cluster.json -o cluster.json
  rspec graph tree cluster.json
  rspec graph draw cluster.json --jobs jobs.jsonl -o usage.svg"""


def add(parser: ArgumentParser) -> None:
    streams.add_input(parser)
    streams.add_output(parser)
    parser.add_argument(
        "--replace", action="store_true", help="discard a graph that it has, with any racks and storage"
    )
    parser.set_defaults(run=_add)


def drop(parser: ArgumentParser) -> None:
    streams.add_input(parser)
    streams.add_output(parser)
    parser.set_defaults(run=_drop)


def _add(arguments: Namespace) -> None:
    document = docio.read_one(arguments.file)
    if "graph" in parts_of(document).data.get("scheduling", ()) and not arguments.replace:
        raise Error("this R has a graph already, which may hold more than R_lite; --replace discards it")
    with working("making the graph"):
        document = document.generate_graph()
    docio.write_document(document, arguments.output)


def _drop(arguments: Namespace) -> None:
    docio.write_document(docio.read_one(arguments.file).without_graph(), arguments.output)
