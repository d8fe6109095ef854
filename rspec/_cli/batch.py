"""The commands for other batch systems: import, request and vars."""

from __future__ import annotations

import json
from argparse import ArgumentParser, Namespace
from collections.abc import Iterable, Iterator, Sequence

from .. import batch
from .._document.document import Document
from .._findings.errors import Error
from .._recovery.files import records_in
from .._recovery.records import Record
from ..batch._systems import TABLE, flag_of
from ..batch._variables import assignments
from . import docio, streams
from .progress import working
from .streams import UsageError


def import_job(parser: ArgumentParser) -> None:
    parser.add_argument("system", nargs="?", choices=batch.SYSTEMS, help="default: the one that is found")
    parser.add_argument("--job", metavar="ID", help="a running job (default: the one that this is in)")
    streams.add_output(parser)
    _add_settings(parser, reading=True)
    parser.epilog = """What is assumed or missing is said on standard error.

examples:
  rspec import -o R.json
  rspec import slurm --job 4217 | rspec show"""
    parser.set_defaults(run=_import_job)


def _import_job(arguments: Namespace) -> None:
    with working("asking the batch system"):
        R, notes = batch.import_job(arguments.system, arguments.job, environment=None, **_site(arguments))
    _warn(notes)
    docio.write_document(R, arguments.output)


def request(parser: ArgumentParser) -> None:
    parser.add_argument("system", choices=batch.SYSTEMS)
    streams.add_inputs(parser, "an R document")
    parser.add_argument("--any-hosts", action="store_true", help="ask for the same shape on any hosts")
    parser.add_argument("--any-ids", action="store_true", help="ask for any cores and GPUs of the same hosts")
    parser.add_argument("--memory-per-core", metavar="SIZE", help="such as 512M or 1.5G, in powers of 1024")
    streams.add_output(parser)
    _add_settings(parser, reading=False)
    parser.epilog = """What the system cannot be asked for is named on standard error.

examples:
  rspec request slurm R.json --any-hosts --memory-per-core 1.5G
  rspec request oar R.json --memory-per-core 2G --memory-per-core-property memcore --where "cluster='fat'"
  rspec request sge R.json --parallel-environment mpi"""
    parser.set_defaults(run=_request)


def _request(arguments: Namespace) -> None:
    if len(arguments.files) > 1:
        raise UsageError("request takes one file; `rspec decode` unites several")
    directives, notes = batch.request(
        arguments.system,
        docio.read_one(arguments.files[0] if arguments.files else None),
        any_hosts=arguments.any_hosts,
        any_ids=arguments.any_ids,
        memory_per_core=arguments.memory_per_core,
        **_site(arguments),
    )
    _warn(notes)
    streams.write("\n".join(directives), arguments.output)


def variables(parser: ArgumentParser) -> None:
    streams.add_input(parser)
    streams.add_file_argument(parser, "--inventory", metavar="R", help="the cluster's R, for the three node counts")
    parser.add_argument("--down", metavar="HOSTLIST", help="the hosts that are down; '' for none")
    streams.add_file_argument(
        parser, "--jobs", nargs="*", action="extend", help="the other running jobs, as R or as job records"
    )
    parser.add_argument("--chunk-size", type=int, metavar="N", help="default: the number of nodes")
    streams.add_format(parser, "shell", "json")
    streams.add_output(parser)
    parser.epilog = """examples:
  eval "$(rspec import | rspec vars)"
  rspec vars R.json --inventory cluster.json --down 'oak[3-4]' --jobs running/*.json --format json"""
    parser.set_defaults(run=_variables)


def _variables(arguments: Namespace) -> None:
    values = batch.variables(
        docio.read_one(arguments.file),
        inventory=None if arguments.inventory is None else docio.read_one(arguments.inventory),
        down=arguments.down,
        jobs=None if arguments.jobs is None else _jobs_in(arguments.jobs),
        chunk_size=arguments.chunk_size,
    )
    if arguments.inventory is None and (arguments.down is not None or arguments.jobs is not None):
        _warn(["the node counts are empty without --inventory"])
    streams.write(json.dumps(values) if arguments.format == "json" else assignments(values), arguments.output)


def _jobs_in(paths: Sequence[str]) -> Iterator[Document]:
    for path in paths:
        for record in map(Record, records_in(streams.read_input(path), streams.name_of(path))):
            if record.held is None:
                with streams.about(path):
                    raise Error(record.faults[-1])
            yield record.held


def _add_settings(parser: ArgumentParser, *, reading: bool) -> None:
    names = []
    for system in TABLE.values():
        group = parser.add_argument_group(f"for {system.title}")
        for setting in system.settings:
            if setting.read or not reading:
                default = f" (default: {setting.default})" if setting.default else ""
                flag = flag_of(setting.name)
                group.add_argument(flag, action="append", metavar=setting.metavar, help=setting.help + default)
                names.append(setting.name)
    parser.set_defaults(settings=names)


def _site(arguments: Namespace) -> dict[str, str]:
    given = {name: values for name in arguments.settings if (values := getattr(arguments, name))}
    for name, values in given.items():
        # argparse would keep the last, and a lost --where would go unnoticed.
        if len(values) > 1:
            raise UsageError(f"give {flag_of(name)} only once")
    return {name: values[0] for name, values in given.items()}


def _warn(notes: Iterable[str]) -> None:
    for note in notes:
        streams.complain(f"warning: {note}")
