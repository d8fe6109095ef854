"""The commands explain and schema."""

from __future__ import annotations

import json
from argparse import ArgumentParser, Namespace
from typing import get_args

from .._document import reference
from .._findings.errors import Error
from .._render.rulebook import rule_list, rule_text
from . import streams
from .streams import UsageError


def _known_rule(name: str) -> str:
    try:
        reference.explain(name)
    except Error as error:
        raise UsageError(f"{error} (`rspec explain` lists the rules)") from None
    return name


def explain(parser: ArgumentParser) -> None:
    parser.add_argument("rule", nargs="?", metavar="RULE", help="a rule's id (default: list them all)")
    parser.epilog = "example:\n  rspec explain host-count"
    parser.set_defaults(run=_explain)


def _explain(arguments: Namespace) -> None:
    print(rule_list() if arguments.rule is None else rule_text(_known_rule(arguments.rule)))


def schema(parser: ArgumentParser) -> None:
    parser.add_argument("name", nargs="?", choices=get_args(reference.SchemaName), default="R", help="default: R")
    streams.add_output(parser)
    parser.epilog = "examples:\n  rspec schema -o R.schema.json\n  rspec schema config -o flux.schema.json"
    parser.set_defaults(run=_schema)


def _schema(arguments: Namespace) -> None:
    streams.write(json.dumps(reference.schema(arguments.name), indent=2), arguments.output)
