"""The command validate."""

from __future__ import annotations

import os
import sys
from argparse import ArgumentParser, Namespace
from importlib import import_module
from typing import Any, cast, get_args

import rspec

from .._document.checker import Checker, Role
from .._document.reader import read_or_raise
from .._findings.errors import Error
from .._findings.messages import printable
from .._findings.report import Report
from . import streams
from .reports import Outcome, as_json, print_diff, print_findings, print_fixed, tally
from .sites import add_path_map, add_versions, is_config
from .streams import UsageError, working


def validate(parser: ArgumentParser) -> None:
    streams.add_inputs(parser, "R documents, or a site's TOML file or folder")
    streams.add_format(parser, "text", "json", "github")
    parser.add_argument("--strict", action="store_true", help="fail on warnings too")
    parser.add_argument(
        "--ignore", action="append", default=[], metavar="RULE", help="ignore a rule's findings; may be repeated"
    )
    parser.add_argument("--fix", action="store_true", help="fix the faults that have just one reading, in place")
    parser.add_argument("--diff", action="store_true", help="print what --fix would change, and write nothing")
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
    add_versions(parser)
    parser.add_argument("--conf-d", action="store_true", help="for a TOML file in a conf.d folder, check that folder")
    parser.epilog = """examples:
  rspec validate /etc/flux/system/conf.d
  rspec validate --strict --format github conf.d --path-map /etc/flux/system=.
  rspec validate --flux-core 0.78 --fluxion 0.47 conf.d
  rspec validate --diff conf.d; rspec validate --fix conf.d
  rspec validate --as inventory cluster.json
  rspec validate --scheduling graph.json --inventory cluster.json
  flux job info $JOB R | rspec validate --as job --inventory cluster.json"""
    parser.set_defaults(run=_validate)


def _validate(arguments: Namespace) -> int:
    ignored = _ignored_rules(arguments.ignore)
    paths = streams.or_stdin(arguments.files)
    if arguments.diff and arguments.format != "text":
        raise UsageError(f"--diff prints only a diff, so it cannot go with --format {arguments.format}")
    if arguments.fix and not arguments.diff and "-" in paths:
        raise UsageError("--fix cannot change standard input; name a file, or use --diff")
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
                results = _outcomes(path, checker, arguments, ignored)
        except (OSError, Error) as error:
            reason = streams.explained(error) if isinstance(error, OSError) else str(error)
            streams.complain(reason)
            outcomes.append(Outcome(path, Report(), failure=reason))
            continue
        for outcome in results:
            _print(outcome, arguments)
            outcomes.append(outcome._replace(text="", diff=""))
    _print_summary(outcomes, arguments)
    return max(2 if outcome.failure else int(not outcome.passes(strict=arguments.strict)) for outcome in outcomes)


def _conf_d_of(path: str) -> str:
    """The conf.d folder that a TOML file is in, or else the path itself."""
    folder = os.path.dirname(path)
    return folder if path.endswith(".toml") and os.path.basename(folder) == "conf.d" else path


def _outcomes(path: str, checker: Checker, arguments: Namespace, ignored: set[str]) -> list[Outcome]:
    """One for each file that an argument stands for. What fixes need is loaded late, and not for a clean R."""
    if is_config(path):
        from .fixing import of_site

        return of_site(path, arguments, ignored)
    content = cast(bytes, streams.read_input(path))
    checked = checker.check_text(content, several=True)
    if not checked.report.findings:
        return [Outcome(path, checked.report)]
    from .fixing import of_documents

    return of_documents(path, content, checker, checked, arguments, ignored)


def _print(outcome: Outcome, arguments: Namespace) -> None:
    name = streams.name_of(outcome.path)
    if arguments.diff:
        print_diff(outcome.diff)
    elif arguments.format != "json":
        print_fixed(name, outcome.fixed)
        print_findings(name, outcome.report, outcome.text, arguments.format, sys.stdout)


def _print_summary(outcomes: list[Outcome], arguments: Namespace) -> None:
    checked = [outcome for outcome in outcomes if not outcome.failure]
    if arguments.format == "json":
        print(as_json(outcomes, strict=arguments.strict))
    elif checked:
        sys.stdout.flush()
        streams.complain(tally(checked, is_diff=arguments.diff))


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
