"""The command validate."""

from __future__ import annotations

import os
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from importlib import import_module
from typing import Any, get_args

import rspec

from .._document.checker import Checked, Checker, Role
from .._document.reader import read_or_raise
from .._findings.errors import Error
from .._findings.messages import counted, printable
from .._findings.report import Report
from .._os import files
from . import streams
from .reports import Outcome, as_json, print_findings, tally
from .sites import add_path_map, is_config
from .streams import UsageError, working


def validate(parser: ArgumentParser) -> None:
    streams.add_inputs(parser, "R documents, or a site's TOML file or folder")
    streams.add_format(parser, "text", "json", "github")
    parser.add_argument("--strict", action="store_true", help="fail on warnings too")
    parser.add_argument(
        "--ignore", action="append", default=[], metavar="RULE", help="ignore a rule's findings; may be repeated"
    )
    parser.add_argument(
        "--as",
        dest="role",
        choices=get_args(Role),
        help="also check each document as an inventory for Flux, or as a job that Fluxion must adopt on reload",
    )
    streams.add_file_argument(parser, "--schema", help="your own JSON Schema, which each document must also satisfy")
    streams.add_file_argument(
        parser, "--inventory", help="an R, a scheduling file or a configuration that each document must lie within"
    )
    parser.add_argument(
        "--scheduling",
        action="store_true",
        help='each file is the bare value of "scheduling", which must describe any --inventory exactly',
    )
    add_path_map(parser)
    parser.add_argument("--conf-d", action="store_true", help="for a TOML file in a conf.d folder, check that folder")
    parser.epilog = """examples:
  rspec validate /etc/flux/system/conf.d
  rspec validate --strict --format github conf.d --path-map /etc/flux/system=.
  rspec validate --as inventory cluster.json
  rspec validate --scheduling graph.json --inventory cluster.json
  flux job info $JOB R | rspec validate --as job --inventory cluster.json"""
    parser.set_defaults(run=_validate)


def _validate(arguments: Namespace) -> int:
    ignored = _ignored_rules(arguments.ignore)
    paths = streams.or_stdin(arguments.files)
    if arguments.conf_d:
        paths = list(dict.fromkeys(map(_conf_d_of, paths)))
    checker = _checker(arguments, paths)
    if part := next((path for path in paths if _conf_d_of(path) != path), None):
        note = "is checked without the files beside it; to check them together, name the folder or give --conf-d"
        streams.complain(f"note: {printable(part)} {note}")
    outcomes = []
    for path in paths:
        try:
            with working(f"checking {streams.name_of(path)}"):
                results = dict(_checked(path, checker, dict(arguments.path_map)))
        except (OSError, Error) as error:
            reason = streams.explained(error) if isinstance(error, OSError) else str(error)
            streams.complain(reason)
            outcomes.append(Outcome(path, Report(), ok=False, failure=reason))
            continue
        for name, (whole, text) in results.items():
            kept = (finding for finding in whole.findings if finding.rule not in ignored)
            report = Report(kept, {rule: count for rule, count in whole.omitted.items() if rule not in ignored})
            outcomes.append(Outcome(name, report, ok=not report.findings if arguments.strict else report.ok))
            if arguments.format != "json":
                print_findings(streams.name_of(name), report, text, arguments.format, sys.stdout)
    _print_summary(outcomes, arguments.format)
    return max(2 if outcome.failure else int(not outcome.ok) for outcome in outcomes)


def _conf_d_of(path: str) -> str:
    """The conf.d folder that a TOML file is in, or else the path itself."""
    folder = os.path.dirname(path)
    return folder if path.endswith(".toml") and os.path.basename(folder) == "conf.d" else path


def _checked(path: str, checker: Checker, path_map: dict[str, str]) -> Iterator[tuple[str, Checked]]:
    """Each file that an argument stands for, by name."""
    if not is_config(path):
        yield path, checker.check_text(streams.read_input(path), several=True)
        return
    for name, report in rspec.validate_config(path, path_map).items():
        # The text is needed only to show the lines of findings.
        data = files.read(name) if report.findings and os.path.isfile(name) else ""
        yield name, Checked(report, data.decode("utf-8-sig", "replace") if isinstance(data, bytes) else data)


def _print_summary(outcomes: list[Outcome], output_format: str) -> None:
    checked = [outcome.report for outcome in outcomes if not outcome.failure]
    if output_format == "json":
        print(as_json(outcomes))
    elif checked:
        sys.stdout.flush()
        verdict = tally(checked) if any(report.findings for report in checked) else "valid"
        streams.complain(f"{counted(len(checked), 'file')} checked: {verdict}")


def _checker(arguments: Namespace, paths: list[str]) -> Checker:
    """A bad schema or inventory means that nothing could be checked, which is not the same as a bad file."""
    is_for_r = arguments.role == "job" or arguments.scheduling or arguments.schema or arguments.inventory
    if is_for_r and (site := next(filter(is_config, paths), None)):
        flags = "--as job, --scheduling, --schema and --inventory"
        raise UsageError(f"{printable(site)} is a configuration, but {flags} are for R")
    try:
        with streams.about(arguments.schema or ""):
            schema = None if arguments.schema is None else _read_json(arguments.schema)
            if arguments.role is None and arguments.inventory is None:
                return Checker(schema, is_bare=arguments.scheduling)
        # Loaded late, as a command is, since it needs most of the library.
        checker: Checker = import_module(".roles", __package__).checker(arguments, schema)
    except Error as error:
        raise UsageError(str(error)) from None
    return checker


def _ignored_rules(options: list[str]) -> set[str]:
    rules = {rule for listed in options for rule in listed.split(",")}
    try:
        for rule in rules:
            rspec.explain(rule)
    except Error as error:
        raise UsageError(f"{error} (`rspec explain` lists the rules)") from None
    return rules


def _read_json(path: str) -> Any:
    values = read_or_raise(streams.read_input(path), lambda value, _: value, several=False)
    if values[0] is None:
        raise Error("null is not a JSON Schema")
    return values[0]
