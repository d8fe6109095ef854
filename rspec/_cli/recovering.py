"""The command recover."""

from __future__ import annotations

import json
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator, Sequence
from typing import Any

from .._recovery.files import records_in
from .._recovery.recovery import recover as recover_jobs
from .._views.recovered import state_json, state_text
from . import streams
from .progress import working


def recover(parser: ArgumentParser) -> None:
    streams.add_inputs(parser, "job records, or plain R files named by job id")
    streams.add_file_argument(
        parser, "--inventory", metavar="R", help="the instance's R, to check jobs and find what is free"
    )
    streams.add_file_argument(parser, "--config", metavar="PATH", help="Flux's TOML file or folder, for its queues")
    streams.add_format(parser, "text", "json")
    streams.add_output(parser)
    parser.epilog = """A record is a JSON object with "id" and "R". It may also have "priority", "userid",
"t_submit", "free", "queue" and "jobspec". The exit status is 1 if any job has a problem.

examples:
  rspec recover jobs.jsonl --inventory cluster.json --config /etc/flux/system/conf.d
  rspec recover saved/*.json --format json"""
    parser.set_defaults(run=_recover)


def _recover(arguments: Namespace) -> int:
    inventory = None if arguments.inventory is None else streams.read_one(arguments.inventory)
    paths = streams.or_stdin(arguments.files)
    with working("recovering jobs"):
        state = recover_jobs(read_records(paths), inventory, arguments.config)
        text = json.dumps(state_json(state)) if arguments.format == "json" else state_text(state)
    streams.write(text, arguments.output)
    return int(bool(state.problems))


def read_records(paths: Sequence[str]) -> Iterator[Any]:
    for path in paths:
        yield from records_in(streams.read_input(path), streams.name_of(path))
