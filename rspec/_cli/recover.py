"""The command recover."""

from __future__ import annotations

import json
from argparse import ArgumentParser, Namespace
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from .._config.config import read_config
from .._document.document import Document
from .._findings.messages import shorten
from .._recovery.files import records_in
from .._recovery.recovery import recover as recover_jobs
from .._render.recovered import state_json, state_text
from . import docio, streams
from .progress import working


def recover(parser: ArgumentParser) -> None:
    streams.add_inputs(parser, "job records, or plain R files named by job id")
    streams.add_file_argument(
        parser, "--inventory", metavar="R", help="the instance's R, to check jobs and find what is free"
    )
    streams.add_file_argument(parser, "--config", metavar="PATH", help="Flux's TOML file or folder, for its queues")
    parser.add_argument(
        "--from-flux", action="store_true", help="read jobs, inventory and configuration from the running instance"
    )
    streams.add_file_argument(parser, "--save", metavar="DIR", help="with --from-flux, keep what was read, for replay")
    streams.add_format(parser, "text", "json")
    streams.add_output(parser)
    parser.epilog = """A record is a JSON object with "id" and "R". It may also have "priority", "userid",
"t_submit", "free", "queue" and "jobspec". The exit status is 1 if any job has a problem.

examples:
  rspec recover jobs.jsonl --inventory cluster.json --config /etc/flux/system/conf.d
  rspec recover saved/*.json --format json
  rspec recover --from-flux --config new-queues.toml --save snapshot
  rspec recover snapshot/jobs.jsonl --inventory snapshot/inventory.json --config snapshot/config.json"""
    parser.set_defaults(run=_recover)


def _recover(arguments: Namespace) -> int:
    if arguments.from_flux and arguments.files:
        raise streams.UsageError("--from-flux reads the jobs from Flux, so name no file of them")
    if arguments.save is not None and not (arguments.from_flux and arguments.save):
        raise streams.UsageError("--save needs --from-flux, and the name of a folder")
    inventory = None if arguments.inventory is None else docio.read_one(arguments.inventory)
    config = None if arguments.config is None else read_config(arguments.config)
    if arguments.from_flux:
        records, inventory, config = _read_instance(inventory, config, arguments.save)
    else:
        records = read_records(streams.or_stdin(arguments.files))
    with working("recovering jobs"):
        state = recover_jobs(records, inventory, config)
        text = json.dumps(state_json(state)) if arguments.format == "json" else state_text(state)
    streams.write(text, arguments.output)
    return int(bool(state.problems))


def _read_instance(
    inventory: Document | None, config: Mapping[str, Any] | None, folder: str | None
) -> tuple[Iterable[Any], Document, Mapping[str, Any]]:
    """The instance's jobs, with its inventory and configuration where the user gave none."""
    from ..flux._snapshot import take_snapshot

    with working("asking Flux"):
        snapshot = take_snapshot()
    if folder is not None:
        snapshot.save(folder)
    for job, reason in snapshot.failed_lookups.items():
        streams.complain(f"Flux did not give the R of job {job}: {shorten(reason, 200)}")
    if inventory is None:
        inventory = docio.parse_documents(snapshot.inventory, "resource.R")[0]
    return snapshot.records, inventory, snapshot.config if config is None else config


def read_records(paths: Sequence[str]) -> Iterator[Any]:
    for path in paths:
        yield from records_in(streams.read_input(path), streams.name_of(path))
