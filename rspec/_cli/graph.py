"""The command graph, and those of its commands that make or change one."""

from __future__ import annotations

import os
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from typing import NamedTuple

import rspec

from .._config.model import SiteModel
from .._config.site import site_of
from .._document.document import Document, writer_of
from .._document.io import dumps_like
from .._document.scheduling import Scheduling, scheduling_of
from .._findings.errors import Error
from .._findings.messages import printable, quote
from .._writers.base import Writer
from . import docio, graph_views, streams
from .sites import add_path_map, is_config
from .streams import UsageError, working

_EITHER = "an R, or a bare scheduling file (default: standard input)"
_INSTEAD = "use `rspec graph sync` to update it, or --replace to discard it"
_NEEDS_MATCH_FORMAT = (
    'note: set match-format = "rv1" in [sched-fluxion-resource]; otherwise a reload of Fluxion kills every running job'
)
_NEEDS_MATCH_POLICY = (
    'note: with sockets, set match-policy = "lonodex", "hinodex" or "firstnodex" in [sched-fluxion-resource]; '
    "otherwise a job such as `flux run -N1 -n1` never starts. A task must fit in one socket or NUMA domain"
)
_NEEDS_OTHER_SCHEDULER = 'note: Fluxion cannot read this; set sched = "sched-simple" in [modules.alternatives]'
_RANKS_CHANGED = (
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
        ("sync", "update a graph to match R_lite or a configuration, and change nothing else", sync),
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
    _add_topology_options(parser, "hosts")
    parser.add_argument(
        "--writer",
        type=str.lower,
        choices=["fluxion", "treepool"],
        default="fluxion",
        help="whose data to write (default: fluxion)",
    )
    parser.add_argument("--only-scheduling", action="store_true", help="write no R around it, for resource.scheduling")
    parser.add_argument(
        "--lines", action="store_true", help="write each vertex and edge on its own line, so that diffs are small"
    )
    parser.add_argument("--replace", action="store_true", help="discard an existing graph, with its racks and storage")
    add_path_map(parser)
    streams.add_output(parser)
    parser.epilog = """examples:
  rspec graph add cluster.json --group row:64 --group rack:16 -o cluster.json
  rspec graph add conf.d --xml cpu.xml --xml 'oak[1-4]:gpu.xml' --only-scheduling --lines -o graph.json
  rspec graph add cluster.json --xml node.xml --writer treepool"""
    parser.set_defaults(run=_add)


def sync(parser: ArgumentParser) -> None:
    streams.add_file_argument(parser, "file", nargs="?", help=_EITHER)
    streams.add_file_argument(
        parser, "--inventory", help="the R or the configuration to follow (default: the file's own R_lite)"
    )
    _add_topology_options(parser, "new hosts")
    parser.add_argument("--check", action="store_true", help="only print what is to do; exit 1 if there is anything")
    add_path_map(parser)
    streams.add_output(parser)
    parser.epilog = """It takes Fluxion's graph or TreePool's data, and says on standard error what it changed.
The file keeps its layout.

examples:
  rspec graph sync graph.json --inventory conf.d -o graph.json
  rspec graph sync graph.json --inventory conf.d --group 'rack:oak[17-32]' -o graph.json
  rspec graph sync cluster.json --check"""
    parser.set_defaults(run=_sync)


def drop(parser: ArgumentParser) -> None:
    streams.add_file_argument(parser, "file", nargs="?", help=_EITHER)
    streams.add_output(parser)
    parser.set_defaults(run=_drop)


def _add_topology_options(parser: ArgumentParser, hosts: str) -> None:
    parser.add_argument(
        "--group",
        action="append",
        default=[],
        type=_group,
        metavar="TYPE:N|HOSTLIST",
        help=f"put {hosts} in groups of N, as in rack:16, or in one group; may be repeated, outermost type first",
    )
    add_hardware_options(parser, hosts)


def add_hardware_options(parser: ArgumentParser, hosts: str) -> None:
    streams.add_file_argument(
        parser,
        "--xml",
        action="append",
        default=[],
        metavar="[HOSTLIST:]FILE",
        help=f"take sockets, NUMA domains and memory from hwloc's XML, for these or all other {hosts}; may be repeated",
    )
    parser.add_argument(
        "--memory-step",
        type=int,
        metavar="GIB",
        help="divide each node's memory into vertices of this size, so that small jobs can share it",
    )


def _group(text: str) -> GroupOption:
    kind, _, members = text.partition(":")
    if not (kind and members.strip("0")):
        raise ArgumentTypeError(f"{quote(text)} is neither TYPE:N, such as rack:16, nor TYPE:HOSTLIST")
    is_size = members.isascii() and members.isdigit() and len(members) < 12
    return GroupOption(kind, int(members) if is_size else members)


def _groups(arguments: Namespace) -> dict[str, list[int | str]]:
    groups: dict[str, list[int | str]] = {}
    for option in arguments.group:
        groups.setdefault(option.type, []).append(option.members)
    return groups


def xml_by_host(arguments: Namespace) -> dict[str | None, str | bytes] | None:
    texts: dict[str | None, str | bytes] = {}
    for option in arguments.xml:
        names_hosts = ":" in option and not os.path.exists(option)
        hosts, path = option.split(":", 1) if names_hosts else (None, option)
        if hosts in texts:
            raise UsageError(
                f"--xml is given twice for {printable(hosts or 'all hosts')}; say whose each is, as HOSTLIST:FILE"
            )
        if path == "-" and "file" in arguments and arguments.file in (None, "-"):
            raise UsageError("standard input cannot be both the R and the XML")
        texts[hosts] = streams.read_input(path)
        # Reading it here gives its faults the file's name.
        with streams.about(path):
            rspec.from_hwloc(texts[hosts], "node")
    return texts or None


def _read_inventory(path: str | None) -> Document | Scheduling | str:
    """A configuration stays a path, so that the scheduling file that it names is not read."""
    return path if path is not None and is_config(path) else docio.read_either(path)


def _add(arguments: Namespace) -> None:
    xml, inventory, path_map = xml_by_host(arguments), _read_inventory(arguments.file), dict(arguments.path_map)
    if not arguments.replace:
        _refuse_to_discard(inventory, arguments.output)
    with working("making the graph"):
        document = rspec.add_topology(
            inventory,
            groups=_groups(arguments),
            xml=xml,
            memory_step=arguments.memory_step,
            writer=arguments.writer,
            path_map=path_map,
        )
    made = writer_of(document)
    assert made is not None
    is_bare = arguments.only_scheduling or isinstance(inventory, Scheduling)
    with working("writing"):
        text = rspec.dumps(scheduling_of(made) if is_bare else document, lines=arguments.lines)
    streams.write(text, arguments.output)

    # With no configuration, the scheduler has Flux's defaults.
    site = site_of(inventory if isinstance(inventory, str) else None, path_map=path_map)
    scheduler = site.scheduler
    if made.has_own_scheduler and scheduler.name != "other":
        streams.complain(_NEEDS_OTHER_SCHEDULER)
    if made.graph and scheduler.reads_graph:
        if (xml or arguments.group) and scheduler.match_format == "rv1_nosched":
            streams.complain(_NEEDS_MATCH_FORMAT)
        if xml and not scheduler.gives_whole_nodes:
            streams.complain(_NEEDS_MATCH_POLICY)
    if site.is_configured:
        _warn_of_exclusion(made, site)


def _refuse_to_discard(inventory: Document | Scheduling | str, output: str | None) -> None:
    """An existing graph may have racks and storage that R_lite says nothing of."""
    if isinstance(inventory, str):
        if output is not None and os.path.isfile(output):
            raise Error(f"{printable(output)} already exists; {_INSTEAD}")
    elif (old := writer_of(inventory)) and (old.graph or not old.can_hold_graph):
        what = "a graph" if old.graph else f"the data of {quote(old.name)}"
        raise Error(f"this already has {what}, which may hold more than R_lite does; {_INSTEAD}")


def _sync(arguments: Namespace) -> int:
    if arguments.check and arguments.output is not None:
        raise UsageError("--check writes nothing, so it cannot go with --output")
    if arguments.file is not None and is_config(arguments.file):
        raise UsageError("name the file that holds the graph, and give the configuration as --inventory")
    xml, path_map = xml_by_host(arguments), dict(arguments.path_map)
    (name,) = streams.or_stdin([arguments.file])
    original = streams.read_input(name)
    source = docio.parse_one(original, name)
    if isinstance(source, Scheduling) and arguments.inventory is None:
        raise UsageError("a bare scheduling file has no R_lite to follow; give an R or a configuration as --inventory")
    writer = writer_of(source)
    if writer is None:
        raise Error("this R has no graph to update; `rspec graph add` makes one")
    inventory = None if arguments.inventory is None else _read_inventory(arguments.inventory)
    with working("updating the graph"):
        result, changes = rspec.sync(
            source, inventory, groups=_groups(arguments), xml=xml, memory_step=arguments.memory_step, path_map=path_map
        )
    # A file that needs nothing keeps its bytes and its time.
    is_up_to_date = not changes and _is_in_place(arguments) and result == source
    if not (arguments.check or is_up_to_date):
        with working("writing"):
            text = dumps_like(result, original if isinstance(original, bytes) else original.encode())
        streams.write(text, arguments.output)
    tell = print if arguments.check else streams.complain
    for line in changes or ["nothing to change"]:
        tell(str(line))

    kinds = {change.kind for change in changes}
    if "rank-changed" in kinds:
        streams.complain(_RANKS_CHANGED)
    # Given a configuration, the library knows the match-format, and closes the gaps if that needs it.
    has_lost_vertices = writer.graph and kinds & {"host-removed", "children-removed", "vertex-removed"}
    if has_lost_vertices and not arguments.check and not isinstance(inventory, str):
        streams.complain(_GAPS)
    if any(change.is_guess for change in changes):
        streams.complain(_GUESSES)
    if isinstance(inventory, str):
        _warn_of_exclusion(writer, site_of(inventory, path_map=path_map))
    return 1 if arguments.check and changes else 0


def _warn_of_exclusion(writer: Writer, site: SiteModel) -> None:
    """No data suits TreePool on a site that excludes a rank before its last ones."""
    if fault := writer.rank_fault(site.usable):
        streams.complain(f"warning: {fault}; exclude only the last hosts, and drain any other")


def _is_in_place(arguments: Namespace) -> bool:
    paths = arguments.file, arguments.output
    return all(path not in (None, "-") and os.path.isfile(path) for path in paths) and os.path.samefile(*paths)


def _drop(arguments: Namespace) -> None:
    document = docio.read_either(arguments.file)
    if isinstance(document, Scheduling):
        with streams.about(arguments.file or "-"):
            document = rspec.from_scheduling(document)
    docio.write_document(document.without_graph(), arguments.output)
