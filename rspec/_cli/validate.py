"""The command validate."""

from __future__ import annotations

import sys
from argparse import ArgumentParser, Namespace
from typing import Any

from .._document.reader import Reader, read_or_raise
from .._document.validation import check_text, checker
from .._findings.errors import Error
from .._findings.findings import Report
from .._findings.messages import counted
from . import streams
from .progress import working
from .streams import Refused, UsageError


class Outcome:
    """What came of one file. `failure` says why it could not be checked."""

    def __init__(self, path: str, report: Report, *, ok: bool, failure: str = "") -> None:
        self.path = path
        self.report = report
        self.ok = ok
        self.failure = failure


def validate(parser: ArgumentParser) -> None:
    streams.add_inputs(parser)
    streams.add_format(parser, "text", "json", "github")
    parser.add_argument("--strict", action="store_true", help="fail on warnings too")
    parser.add_argument(
        "--ignore", action="append", default=[], metavar="RULE", help="pass over a rule; may be repeated"
    )
    streams.add_file_argument(parser, "--schema", help="a JSON Schema of the site's, which must hold too")
    streams.add_file_argument(parser, "--inventory", metavar="R", help="an R that each document must lie within")
    parser.add_argument("--scheduling", action="store_true", help='each file is the bare value of "scheduling"')
    parser.epilog = """examples:
  rspec validate cluster.json
  flux job info $JOB R | rspec validate --inventory cluster.json
  rspec validate --strict --format github cluster/*.json"""
    parser.set_defaults(run=_validate)


def _validate(arguments: Namespace) -> int:
    ignored = _ignored_rules(arguments.ignore)
    check = _checker(arguments)
    outcomes = []
    for path in streams.or_stdin(arguments.files):
        try:
            with working(f"checking {streams.name_of(path)}"):
                report, text = check_text(streams.read_input(path), check, several=True)
        except (OSError, Error) as error:
            reason = streams.explained(error) if isinstance(error, OSError) else str(error)
            streams.complain(reason)
            outcomes.append(Outcome(path, Report(), ok=False, failure=reason))
            continue
        kept = (finding for finding in report.findings if finding.rule not in ignored)
        report = Report(kept, {rule: count for rule, count in report.omitted.items() if rule not in ignored})
        outcomes.append(Outcome(path, report, ok=not report.findings if arguments.strict else report.ok))
        if report.findings and arguments.format != "json":
            from .reports import print_findings

            print_findings(streams.name_of(path), report, text, arguments.format, sys.stdout)
    _conclude(outcomes, arguments.format)
    return max(2 if outcome.failure else int(not outcome.ok) for outcome in outcomes)


def _conclude(outcomes: list[Outcome], output_format: str) -> None:
    checked = [outcome.report for outcome in outcomes if not outcome.failure]
    if output_format != "json" and not any(report.findings for report in checked):
        verdict = "valid"
    else:
        from .reports import as_json, tally

        if output_format == "json":
            print(as_json(outcomes))
            return
        verdict = tally(checked)
    if checked:
        sys.stdout.flush()
        streams.complain(f"{counted(len(checked), 'file')} checked: {verdict}")


def _ignored_rules(options: list[str]) -> set[str]:
    if not options:
        return set()
    from .reference import known_rule

    return {known_rule(rule) for rules in options for rule in rules.split(",")}


def _checker(arguments: Namespace) -> Reader[None]:
    """A bad schema or inventory means that nothing could be checked, which is not the same as a bad file."""
    if arguments.inventory and arguments.scheduling:
        raise UsageError("--inventory checks whole documents, so it cannot go with --scheduling")
    try:
        inventory = None
        if arguments.inventory is not None:
            from .docio import read_one

            inventory = read_one(arguments.inventory)
        with streams.about(arguments.schema or ""):
            site_schema = None if arguments.schema is None else _read_json(arguments.schema)
            return checker(site_schema, inventory, bare_scheduling=arguments.scheduling)
    except Refused:
        raise UsageError("nothing was checked, since the inventory has errors") from None
    except Error as error:
        raise UsageError(str(error)) from None


def _read_json(path: str) -> Any:
    values = read_or_raise(streams.read_input(path), lambda value, _: value, several=False)
    if values[0] is None:
        raise Error("this is not a JSON Schema, but null")
    return values[0]
