"""The commands explain and schema."""

from __future__ import annotations

import json
from argparse import ArgumentParser, Namespace

from .._findings.messages import near_miss, quote
from .._findings.rules import RULES
from .._render.rulebook import rule_list, rule_text
from . import streams
from .streams import UsageError


def known_rule(name: str) -> str:
    if name not in RULES:
        meant = near_miss(name, RULES)
        raise UsageError(
            f"{quote(name)} is no rule; " + (f"did you mean {meant}?" if meant else "`rspec explain` lists them")
        )
    return name


def explain(parser: ArgumentParser) -> None:
    parser.add_argument("rule", nargs="?", metavar="RULE", help="a rule's id (default: list them all)")
    parser.epilog = "example:\n  rspec explain host-count"
    parser.set_defaults(run=_explain)


def _explain(arguments: Namespace) -> None:
    print(rule_list() if arguments.rule is None else rule_text(known_rule(arguments.rule)))


def schema(parser: ArgumentParser) -> None:
    streams.add_output(parser)
    parser.epilog = "example:\n  rspec schema -o R.schema.json"
    parser.set_defaults(run=_schema)


def _schema(arguments: Namespace) -> None:
    from .._json.schema import bundled

    streams.write(json.dumps(bundled(), indent=2), arguments.output)
