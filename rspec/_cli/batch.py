"""The commands for other batch systems: import, request and vars."""

from __future__ import annotations

import json
import re
from argparse import ArgumentParser, Namespace
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from .. import batch
from .._document.document import Document
from .._findings.errors import Error
from .._recovery.files import records_in
from .._recovery.records import Record
from ..batch._site.importing import check_empty
from ..batch._systems import TABLE
from ..batch._variables import assignments
from . import docio, streams
from .graph import add_hardware_options, xml_by_host
from .sites import add_path_map
from .streams import UsageError, working

# The library's messages name an argument in backticks. The command shows the option in its place.
_ARGUMENT = re.compile("`([a-z_]+)`")
_SYSTEM_OPTIONS = [option.name for system in TABLE.values() for option in system.options]
_SITE_OPTIONS = ("management_host", "interface", "certificate", "xml", "memory_step")
_OPTIONS = {"job", "time", "any_hosts", "any_ids", *_SITE_OPTIONS, *_SYSTEM_OPTIONS}


def import_job(parser: ArgumentParser) -> None:
    parser.add_argument(
        "system",
        nargs="?",
        choices=batch.SYSTEMS,
        help="default: the system of the job that this command runs in, or else the only one on PATH",
    )
    what = parser.add_mutually_exclusive_group()
    what.add_argument(
        "--job", metavar="ID", help="import this running job (default: the job that this command runs in)"
    )
    what.add_argument("--cluster", action="store_true", help="import the whole cluster as an inventory")
    parser.add_argument(
        "--save", metavar="DIR", help="with --cluster, also write the inventory, the queues and the running jobs in DIR"
    )
    parser.add_argument(
        "--site", metavar="DIR", help="with --cluster, write a site for Flux in a new DIR: conf.d and graph.json"
    )
    streams.add_output(parser)
    parser.add_argument("--management-host", metavar="HOST", help="with --site, the host that gets rank 0")
    parser.add_argument("--interface", metavar="NAME", help="with --site, that host's network interface")
    parser.add_argument("--certificate", metavar="PATH", help="with --site, where the CURVE certificate will be")
    add_hardware_options(parser, "hosts of --site")
    _add_system_options(parser, "import", "site")
    parser.epilog = """Anything that is assumed or missing gives a warning on standard error.

examples:
  rspec import -o R.json
  rspec import slurm --job 4217 | rspec show
  rspec import slurm --cluster --site new --management-host admin --interface ib0
  rspec import slurm --cluster --save now -o R.json
  rspec recover now/jobs.jsonl --inventory now/inventory.json --config now/config.json"""
    parser.set_defaults(run=_import)


def _import(arguments: Namespace) -> None:
    if arguments.save is not None and not arguments.cluster:
        raise UsageError("--save needs --cluster; for one job's R, use -o FILE")
    if arguments.save == "":
        raise UsageError("--save needs the name of a folder")
    options = _system_options(arguments)
    if arguments.site is not None:
        _import_site(arguments, options)
        return
    for name in (*_SITE_OPTIONS, "memory_per_core_property"):
        if getattr(arguments, name) not in (None, []):
            raise UsageError(f"{_flag(name)} needs --cluster and --site")
    with working("asking the batch system"), _naming_options():
        if arguments.cluster:
            cluster = batch.import_cluster(arguments.system, jobs=arguments.save is not None, **options)
            R, notes = cluster.inventory, (*cluster.notes, *(problem.message for problem in cluster.problems))
        else:
            R, notes = batch.import_job(arguments.system, arguments.job, **options)
    _warn(notes)
    if arguments.save is not None:
        cluster.save(arguments.save)
    elif arguments.cluster:
        streams.complain("note: an inventory has no limits, switches or memory; --site DIR carries those over too")
    docio.write_document(R, arguments.output)


def _import_site(arguments: Namespace, options: dict[str, Any]) -> None:
    if not arguments.cluster or not arguments.site:
        raise UsageError("--site needs --cluster and the name of a folder")
    if arguments.save is not None:
        raise UsageError("--site and --save rank the hosts differently, so give them in two commands")
    check_empty(arguments.site)
    given = {name: getattr(arguments, name) for name in _SITE_OPTIONS}
    given["xml"] = xml_by_host(arguments)
    with working("asking the batch system"), _naming_options():
        site = batch.import_site(arguments.system, **given, **options)
    _warn(site.notes)
    with working("writing"):
        site.save(arguments.site)
    if arguments.output is not None:
        docio.write_document(site.inventory, arguments.output)


def request(parser: ArgumentParser) -> None:
    parser.add_argument("system", choices=batch.SYSTEMS, help="the batch system to write directives for")
    streams.add_inputs(parser, "an R document")
    parser.add_argument("--any-hosts", action="store_true", help="ask for as many cores and GPUs, on any hosts")
    parser.add_argument("--any-ids", action="store_true", help="ask for any cores and GPUs of the same hosts")
    parser.add_argument(
        "--memory-per-core",
        metavar="SIZE",
        help="the memory for each core, such as 512M or 1.5G, in powers of 1024 (default: R's)",
    )
    parser.add_argument(
        "--time", metavar="LENGTH", help="the time limit, such as 90m, 1.5h or 1:30:00 (default: as long as R lasts)"
    )
    parser.add_argument("--queue", metavar="NAME", help="the queue or partition, or '' for none (default: R's)")
    parser.add_argument("--account", metavar="NAME", help="the account, or '' for none (default: R's)")
    streams.add_output(parser)
    _add_system_options(parser, "request")
    parser.epilog = """Anything that the system cannot be asked for gives a warning on standard error.

examples:
  rspec request slurm R.json --any-hosts --memory-per-core 1.5G --time 90m --queue long
  rspec request oar R.json --memory-per-core 2G --memory-per-core-property memcore --where "cluster='fat'"
  rspec request sge R.json --parallel-environment mpi"""
    parser.set_defaults(run=_request)


def _request(arguments: Namespace) -> None:
    if len(arguments.files) > 1:
        raise UsageError("request takes one file; `rspec decode` unites several")
    R = docio.read_one(arguments.files[0] if arguments.files else None)
    with _naming_options():
        directives, notes = batch.request(
            arguments.system,
            R,
            any_hosts=arguments.any_hosts,
            any_ids=arguments.any_ids,
            memory_per_core=arguments.memory_per_core,
            time=arguments.time,
            queue=arguments.queue,
            account=arguments.account,
            **_system_options(arguments),
        )
    _warn(notes)
    streams.write("\n".join(directives), arguments.output)


def variables(parser: ArgumentParser) -> None:
    streams.add_input(parser)
    streams.add_file_argument(
        parser,
        "--inventory",
        metavar="R",
        help="the cluster's R or configuration, in which to count down, busy and unused nodes",
    )
    add_path_map(parser)
    parser.add_argument(
        "--down",
        metavar="HOSTLIST",
        help="the hosts that are down, or '' for none (default: those that import --cluster found down)",
    )
    streams.add_file_argument(
        parser, "--jobs", nargs="*", action="extend", help="the other running jobs, as R or as job records"
    )
    parser.add_argument(
        "--chunk-size", type=int, metavar="N", help="the value of chunk_size (default: the number of nodes)"
    )
    streams.add_format(parser, "shell", "json")
    streams.add_output(parser)
    parser.epilog = """examples:
  eval "$(rspec import | rspec vars)"
  rspec vars R.json --inventory now/inventory.json --jobs now/jobs.jsonl   # after import --cluster --save now
  rspec vars R.json --inventory cluster.json --down 'oak[3-4]' --jobs running/*.json --format json"""
    parser.set_defaults(run=_variables)


def _variables(arguments: Namespace) -> None:
    R, path = docio.read_one(arguments.file), arguments.inventory
    values = batch.variables(
        R,
        inventory=None if path is None else docio.read_inventory(path, dict(arguments.path_map)),
        down=arguments.down,
        jobs=None if arguments.jobs is None else _jobs_in(arguments.jobs),
        chunk_size=arguments.chunk_size,
    )
    if arguments.inventory is None and (arguments.down is not None or arguments.jobs is not None):
        _warn(["the node counts are empty without --inventory"])
    streams.write(json.dumps(values) if arguments.format == "json" else assignments(values), arguments.output)


def _jobs_in(paths: Sequence[str]) -> Iterator[Document]:
    for path in paths:
        for fields in records_in(streams.read_input(path), streams.name_of(path)):
            record = Record(fields)
            if record.held is not None:
                yield record.held
            # The file is valid: this is a job that `import --cluster` could not read.
            elif isinstance(fields, dict) and "job" in fields and "error" in fields:
                _warn([f"{record.faults[0]}; its nodes may count as unused"])
            else:
                with streams.about(path):
                    raise Error(record.faults[-1])


def _add_system_options(parser: ArgumentParser, *commands: str) -> None:
    names = []
    for system in TABLE.values():
        group = parser.add_argument_group(f"for {system.title}")
        for option in system.options:
            if any(command in option.commands for command in commands):
                group.add_argument(
                    _flag(option.name),
                    action="append",
                    choices=option.choices or None,
                    metavar=None if option.choices else option.metavar,
                    help=f"{option.help} (default: {option.default})" if option.default else option.help,
                )
                names.append(option.name)
    parser.set_defaults(system_options=names)


def _system_options(arguments: Namespace) -> dict[str, Any]:
    given = {name: values for name in arguments.system_options if (values := getattr(arguments, name))}
    for name, values in given.items():
        # argparse would keep the last, and a lost --where would go unnoticed.
        if len(values) > 1:
            raise UsageError(f"give {_flag(name)} only once")
    return {name: values[0] for name, values in given.items()}


def _flag(argument: str) -> str:
    return "--" + argument.replace("_", "-")


def _with_flags(message: str) -> str:
    return _ARGUMENT.sub(lambda found: _flag(found[1]) if found[1] in _OPTIONS else found[0], message)


@contextmanager
def _naming_options() -> Iterator[None]:
    try:
        yield
    except Error as error:
        raise Error(_with_flags(str(error))) from None


def _warn(notes: Iterable[str]) -> None:
    for note in notes:
        streams.complain(f"warning: {_with_flags(note)}")
