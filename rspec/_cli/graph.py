"""The command graph, and those of its commands that make or change one."""

from __future__ import annotations

import json
import os
import re
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from typing import NamedTuple

import rspec

from .._document.document import Document, writer_of
from .._document.scheduling import Scheduling, scheduling_of
from .._findings.errors import Error
from .._findings.messages import printable, quote
from .._ids import spans
from .._writers.fluxion import Fluxion
from .._writers.treepool import TreePool, rank_gap
from . import docio, graph_views, streams
from .progress import working
from .sites import add_path_map, is_config
from .streams import UsageError

_EITHER = "an R, or a bare scheduling file (default: standard input)"
_INSTEAD = "`rspec graph sync` brings it into line, and --replace discards it"
_NEEDS_GRAPHS = (
    'note: set match-format = "rv1" in [sched-fluxion-resource]; otherwise a reload of Fluxion kills every running job'
)
_NEEDS_WHOLE_NODES = (
    'note: with sockets, set match-policy = "lonodex", "hinodex" or "firstnodex" there too, or a job such as '
    "`flux run -N1 -n1` never starts; a task must fit in one socket or NUMA domain"
)
_NEEDS_TREEPOOL = 'note: Fluxion cannot read this; set sched = "sched-simple" in [modules.alternatives]'
_RANKS_MOVE = (
    "warning: jobs that run on renumbered hosts do not survive. To keep ranks, add new hosts last, "
    "and leave a retired host in the configuration, named in resource.exclude"
)
_GAPS = (
    'note: vertex ids now have gaps, which kill jobs under match-format = "rv1_shorthand" (not "rv1"); '
    "if you use that, sync again with the configuration as --inventory"
)
_GUESSES = "note: --group and --xml say where new nodes and cores go; to use them, start again from the old file"


class GroupOption(NamedTuple):
    type: str
    members: int | str


def graph(parser: ArgumentParser) -> None:
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, summary, set_up in (
        ("add", "make a graph from R_lite, with racks and sockets if given", add),
        ("sync", "bring a graph into line with R_lite, and leave the rest of it alone", sync),
        ("drop", "print the R without its graph", drop),
        ("tree", "print the graph as a tree, with alike siblings folded", graph_views.tree),
        ("draw", "draw that tree, or which queues use an inventory", graph_views.draw),
        ("export", "write every vertex and edge for other tools", graph_views.export),
    ):
        description = f"{summary[0].upper()}{summary[1:]}."
        set_up(commands.add_parser(name, help=summary, description=description, formatter_class=parser.formatter_class))
    parser.epilog = """examples:
  rspec graph add cluster.json -o cluster.json
  rspec graph sync graph.json --inventory conf.d --check
  rspec graph tree cluster.json
  rspec graph draw cluster.json --jobs jobs.jsonl -o usage.svg"""


def add(parser: ArgumentParser) -> None:
    streams.add_file_argument(parser, "file", nargs="?", help="an R, or Flux's configuration (default: standard input)")
    _add_shape(parser, "hosts")
    parser.add_argument(
        "--writer",
        type=str.lower,
        choices=["fluxion", "treepool"],
        default="fluxion",
        help="whose data to write (default: fluxion)",
    )
    parser.add_argument("--only-scheduling", action="store_true", help="write no R around it, for resource.scheduling")
    parser.add_argument(
        "--replace", action="store_true", help="discard a graph that it has, with any racks and storage"
    )
    add_path_map(parser)
    streams.add_output(parser)
    parser.epilog = """examples:
  rspec graph add cluster.json --group row:64 --group rack:16 -o cluster.json
  rspec graph add conf.d --xml cpu.xml --xml 'oak[1-4]:gpu.xml' --only-scheduling -o graph.json
  rspec graph add cluster.json --xml node.xml --writer treepool"""
    parser.set_defaults(run=_add)


def sync(parser: ArgumentParser) -> None:
    streams.add_file_argument(parser, "file", nargs="?", help=_EITHER)
    streams.add_file_argument(
        parser, "--inventory", help="the R or the configuration to follow (default: the file's own R_lite)"
    )
    _add_shape(parser, "new hosts")
    parser.add_argument("--check", action="store_true", help="only print what is to do; exit 1 if there is anything")
    add_path_map(parser)
    streams.add_output(parser)
    parser.epilog = """It takes Fluxion's graph or TreePool's data, and says on standard error what it changed.

examples:
  rspec graph sync graph.json --inventory conf.d -o graph.json
  rspec graph sync graph.json --inventory conf.d --group 'rack:oak[17-32]' -o graph.json
  rspec graph sync cluster.json --check"""
    parser.set_defaults(run=_sync)


def drop(parser: ArgumentParser) -> None:
    streams.add_file_argument(parser, "file", nargs="?", help=_EITHER)
    streams.add_output(parser)
    parser.set_defaults(run=_drop)


def _add_shape(parser: ArgumentParser, hosts: str) -> None:
    parser.add_argument(
        "--group",
        action="append",
        default=[],
        type=_group,
        metavar="TYPE:N|HOSTLIST",
        help=f"put {hosts} in groups of N, as in rack:16, or in one group; may be repeated, outermost type first",
    )
    streams.add_file_argument(
        parser,
        "--xml",
        action="append",
        default=[],
        metavar="[HOSTLIST:]FILE",
        help=f"take sockets, NUMA domains and memory from hwloc's XML, for these or all other {hosts}; may be repeated",
    )


def _group(text: str) -> GroupOption:
    kind, _, members = text.partition(":")
    if not (kind and members.strip("0")):
        raise ArgumentTypeError(f"{quote(text)} is neither TYPE:N, such as rack:16, nor TYPE:HOSTLIST")
    return GroupOption(kind, int(members) if members.isascii() and members.isdigit() and len(members) < 12 else members)


def _groups(arguments: Namespace) -> dict[str, list[int | str]]:
    groups: dict[str, list[int | str]] = {}
    for option in arguments.group:
        groups.setdefault(option.type, []).append(option.members)
    return groups


def _xml(arguments: Namespace) -> dict[str | None, str | bytes] | None:
    texts: dict[str | None, str | bytes] = {}
    for option in arguments.xml:
        hosts, path = (None, option) if ":" not in option or os.path.exists(option) else option.split(":", 1)
        if hosts in texts:
            raise UsageError(
                f"--xml is given twice for {printable(hosts or 'all hosts')}; say whose each is, as HOSTLIST:FILE"
            )
        if path == "-" and arguments.file in (None, "-"):
            raise UsageError("standard input cannot be both the R and the XML")
        texts[hosts] = streams.read_input(path)
        # A fault of the file itself is told with its name.
        with streams.about(path):
            rspec.from_hwloc(texts[hosts], "node")
    return texts or None


def _read_inventory(path: str | None) -> Document | Scheduling | str:
    """A configuration is left to the library, which does not read the scheduling file that it names."""
    return path if path is not None and is_config(path) else docio.read_either(path)


def _add(arguments: Namespace) -> None:
    xml, inventory = _xml(arguments), _read_inventory(arguments.file)
    old = None if isinstance(inventory, str) else writer_of(inventory)
    if old and not arguments.replace and (old.graph or not isinstance(old, Fluxion)):
        what = "a graph" if old.graph else f"the data of {quote(old.data.get('writer', 'fluxion'))}"
        raise Error(f"this has {what} already, which may hold more than R_lite; {_INSTEAD}")
    if isinstance(inventory, str) and not arguments.replace and os.path.isfile(arguments.output or ""):
        raise Error(f"{printable(arguments.output)} is there already; {_INSTEAD}")
    with working("making the graph"):
        document = rspec.add_topology(
            inventory, groups=_groups(arguments), xml=xml, writer=arguments.writer, path_map=dict(arguments.path_map)
        )
    made = writer_of(document)
    is_bare = arguments.only_scheduling or isinstance(inventory, Scheduling)
    docio.write_document(scheduling_of(made) if is_bare and made else document, arguments.output)
    if arguments.writer == "treepool":
        streams.complain(_NEEDS_TREEPOOL)
        if isinstance(inventory, str):
            _warn_of_rank_gap(document)
        return
    if xml or arguments.group:
        streams.complain(_NEEDS_GRAPHS)
    if xml:
        streams.complain(_NEEDS_WHOLE_NODES)


def _sync(arguments: Namespace) -> int:
    if arguments.check and arguments.output is not None:
        raise UsageError("--check writes nothing; give it or --output")
    if arguments.file is not None and is_config(arguments.file):
        raise UsageError("name the file that holds the graph, and give the configuration as --inventory")
    xml, source = _xml(arguments), docio.read_either(arguments.file)
    if isinstance(source, Scheduling) and arguments.inventory is None:
        raise UsageError("a bare scheduling file has no R_lite to follow; give an R or a configuration as --inventory")
    if writer_of(source) is None:
        raise Error("this R has no graph to bring into line; `rspec graph add` makes one")
    inventory = None if arguments.inventory is None else _read_inventory(arguments.inventory)
    with working("bringing it into line"):
        result, changes = rspec.sync(
            source, inventory, groups=_groups(arguments), xml=xml, path_map=dict(arguments.path_map)
        )
    if not arguments.check and (changes or not _is_in_place(arguments) or result != source):
        with working("writing"):
            indent = _indent_of(arguments.file)
            text = json.dumps(result.to_dict(), indent=indent) if indent else rspec.dumps(result)
        streams.write(text, arguments.output)
    tell = print if arguments.check else streams.complain
    for line in changes or ["nothing to change"]:
        tell(str(line))

    kinds = {change.kind for change in changes}
    if "rank-changed" in kinds:
        streams.complain(_RANKS_MOVE)
    # With a configuration, the library knows the match-format and closes the gaps where that needs it.
    may_leave_gaps = not (arguments.check or isinstance(inventory, str)) and isinstance(writer_of(result), Fluxion)
    if may_leave_gaps and kinds & {"host-removed", "children-removed"}:
        streams.complain(_GAPS)
    if any(change.is_guess for change in changes):
        streams.complain(_GUESSES)
    if isinstance(inventory, str):
        _warn_of_rank_gap(result)
    return int(arguments.check and bool(changes))


def _warn_of_rank_gap(made: Document | Scheduling) -> None:
    """No data suits TreePool on a site that excludes a rank before its last ones."""
    writer = writer_of(made)
    if isinstance(writer, TreePool) and (gap := rank_gap(spans.covered(writer.topologies(None)))):
        streams.complain(f"warning: {gap}; exclude only the last hosts, and drain any other")


def _indent_of(path: str | None) -> str | None:
    """A file that is indented stays so, and then its diff shows only what changed."""
    if path is None or not os.path.isfile(path):
        return None
    with open(path, "rb") as file:
        indented = re.search(rb"\n([ \t]+)\S", file.read(1000))
    return indented[1].decode() if indented else None


def _is_in_place(arguments: Namespace) -> bool:
    """If so, a file that needs nothing keeps its layout and its time."""
    paths = arguments.file, arguments.output
    return all(path not in (None, "-") and os.path.isfile(path) for path in paths) and os.path.samefile(*paths)


def _drop(arguments: Namespace) -> None:
    document = docio.read_either(arguments.file)
    if isinstance(document, Scheduling):
        with streams.about(arguments.file or "-"):
            document = rspec.from_scheduling(document)
    docio.write_document(document.without_graph(), arguments.output)
