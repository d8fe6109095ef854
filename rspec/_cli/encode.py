"""The verbs of `flux R` that make a document: encode and parse-config."""

from __future__ import annotations

import os
from argparse import ArgumentParser, Namespace

import rspec

from .._ids.hostlist import Hostlist, hostlist_of
from .._ids.idset import IdSet
from .._os import programs
from . import docio, streams
from .algebra import labelled_ranks
from .sites import add_path_map
from .streams import UsageError, working


def encode(parser: ArgumentParser) -> None:
    parser.add_argument("-H", "--hosts", metavar="HOSTLIST", help="a host for each rank (default: this one)")
    parser.add_argument("-r", "--ranks", metavar="IDSET", help="default: one for each host, from 0")
    parser.add_argument("-c", "--cores", metavar="IDSET", help="default: 0, unless there are GPUs")
    parser.add_argument("-g", "--gpus", metavar="IDSET", help="default: none")
    parser.add_argument(
        "-p",
        "--property",
        action="append",
        default=[],
        metavar="NAME[:RANKS]",
        help="on all ranks, or on some ranks or hosts; may be repeated",
    )
    parser.add_argument(
        "-l", "--local", action="store_true", help="take cores and GPUs from this machine, through lstopo"
    )
    streams.add_file_argument(parser, "-f", "--xml", help="take cores and GPUs from hwloc's XML")
    parser.add_argument("--queue", metavar="NAME", help="the job's queue")
    parser.add_argument("--starttime", type=seconds, default=0.0, metavar="SECONDS", help="since 1970")
    parser.add_argument("--expiration", type=seconds, default=0.0, metavar="SECONDS", help="since 1970")
    parser.add_argument("--nslots", type=int, metavar="N", help="the job's number of slots")
    parser.add_argument("--graph", action="store_true", help="add Fluxion's graph")
    streams.add_output(parser)
    parser.epilog = """examples:
  rspec encode --hosts 'oak[1-4]' --cores 0-7 --gpus 0-1 --property ssd:0-1
  rspec encode --hosts 'oak[1-4]' --xml node.xml --graph -o cluster.json"""
    parser.set_defaults(run=_encode)


def seconds(text: str) -> float:
    return int(text) if text.isdigit() else float(text)


def _encode(arguments: Namespace) -> None:
    from_topology = arguments.local or arguments.xml is not None
    has_ids = arguments.cores is not None or arguments.gpus is not None
    if (from_topology and has_ids) or (arguments.local and arguments.xml is not None):
        raise UsageError("take the cores and GPUs from just one source: --cores and --gpus, or --xml, or --local")
    hosts = _hosts(arguments)
    if from_topology:
        document = rspec.from_hwloc(_topology(arguments), hosts, ranks=arguments.ranks)
    else:
        document = rspec.build(hosts, arguments.cores if has_ids else "0", arguments.gpus, ranks=arguments.ranks)
    document = document.with_properties(map(labelled_ranks, arguments.property))
    document = document.replace(
        starttime=arguments.starttime, expiration=arguments.expiration, nslots=arguments.nslots, queue=arguments.queue
    )
    with working("making the graph"):
        document = document.generate_graph() if arguments.graph else document
    docio.write_document(document, arguments.output)


def _hosts(arguments: Namespace) -> Hostlist:
    if arguments.hosts is not None:
        return Hostlist(arguments.hosts)
    count = 1 if arguments.ranks is None else len(IdSet(arguments.ranks))
    return hostlist_of([(Hostlist(os.uname().nodename)[0], 0, count, 0, "")])


def _topology(arguments: Namespace) -> str | bytes:
    if not arguments.local:
        return streams.read_input(arguments.xml)
    hint = "--local needs hwloc (on Debian, the package hwloc-nox); or give --cores and --gpus"
    # As in Flux, only the cores that this process may run on.
    return programs.run(["lstopo", "--restrict", "binding", "--of", "xml", "-"], absent=hint)


def parse_config(parser: ArgumentParser) -> None:
    streams.add_file_argument(parser, "path", metavar="PATH", help="a TOML file, or a folder of them")
    add_path_map(parser)
    streams.add_output(parser)
    parser.epilog = "example:\n  rspec parse-config /etc/flux/system/conf.d | rspec show"
    parser.set_defaults(run=_parse_config)


def _parse_config(arguments: Namespace) -> None:
    with working("reading the configuration"):
        document = rspec.from_config(arguments.path, dict(arguments.path_map))
    # `flux R` always writes both times, and scripts may read them.
    document = document.replace(starttime=document.starttime or 0.0, expiration=document.expiration or 0.0)
    docio.write_document(document, arguments.output)
