"""The commands validate, explain and schema."""

from __future__ import annotations

import json
import sys
from argparse import ArgumentParser, Namespace
from collections import Counter
from typing import Any

from .._base.errors import Error
from .._base.findings import Findings, Report
from .._base.text import counted, near_miss, quote
from .._document.checking import check_text, checker
from .._document.reading import Reader, read_text
from . import reporting, streams
from .progress import working
from .streams import Refused, UsageError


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
    ignored = {_known_rule(rule) for rules in arguments.ignore for rule in rules.split(",")}
    check = _checker(arguments)
    status = 0
    entries = []
    severities: Counter[str] = Counter()
    for path in streams.or_stdin(arguments.files):
        name = streams.name_of(path)
        try:
            with working(f"checking {name}"):
                report, text = check_text(streams.read_input(path), check, several=True)
        except (OSError, Error) as error:
            reason = streams.explained(error) if isinstance(error, OSError) else str(error)
            streams.complain(reason)
            entries.append({**reporting.json_entry(path, Report(), ok=False), "error": reason})
            status = 2
            continue
        report = _without(report, ignored)
        ok = not report.findings if arguments.strict else report.ok
        status = max(status, int(not ok))
        entries.append(reporting.json_entry(path, report, ok))
        severities += _count(report)
        if arguments.format != "json":
            is_text = arguments.format == "text"
            for line in (
                reporting.text_lines(name, report, text, sys.stdout)
                if is_text
                else reporting.github_lines(name, report)
            ):
                print(line)
    if arguments.format == "json":
        print(json.dumps({"files": entries}, indent=2))
    elif checked := sum("error" not in entry for entry in entries):
        sys.stdout.flush()
        found = f"{counted(severities['error'], 'error')}, {counted(severities['warning'], 'warning')}"
        streams.complain(f"{counted(checked, 'file')} checked: {found if severities else 'valid'}")
    return status


def _checker(arguments: Namespace) -> Reader[None]:
    """A bad schema or inventory means that nothing could be checked, which is not the same as a bad file."""
    if arguments.inventory and arguments.scheduling:
        raise UsageError("--inventory checks whole documents, so it cannot go with --scheduling")
    try:
        inventory = None if arguments.inventory is None else streams.read_one(arguments.inventory)
        with streams.about(arguments.schema or ""):
            site_schema = None if arguments.schema is None else _read_json(arguments.schema)
            return checker(site_schema, inventory, bare_scheduling=arguments.scheduling)
    except Refused:
        raise UsageError("nothing was checked, since the inventory has errors") from None
    except Error as error:
        raise UsageError(str(error)) from None


def _read_json(path: str) -> Any:
    findings = Findings()
    values, text = read_text(streams.read_input(path), lambda value, _: value, findings, several=False)
    findings.raise_errors(text)
    if values[0] is None:
        raise Error("this is not a JSON Schema, but null")
    return values[0]


def _without(report: Report, rules: set[str]) -> Report:
    kept = (finding for finding in report.findings if finding.rule not in rules)
    return Report(kept, {rule: count for rule, count in report.omitted.items() if rule not in rules})


def _count(report: Report) -> Counter[str]:
    severities = Counter(finding.severity for finding in report.findings)
    for rule, count in report.omitted.items():
        severities[next(finding.severity for finding in report.findings if finding.rule == rule)] += count
    return severities


def _known_rule(name: str) -> str:
    from .._base.rules import RULES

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
    from .._views.rulebook import rule_list, rule_text

    print(rule_list() if arguments.rule is None else rule_text(_known_rule(arguments.rule)))


def schema(parser: ArgumentParser) -> None:
    streams.add_output(parser)
    parser.epilog = "example:\n  rspec schema -o R.schema.json"
    parser.set_defaults(run=_schema)


def _schema(arguments: Namespace) -> None:
    from .._base.schema import bundled

    streams.write(json.dumps(bundled(), indent=2), arguments.output)
