"""The part of the command validate that finds and makes fixes."""

from __future__ import annotations

from argparse import Namespace
from functools import partial
from typing import Any

from .._document.checker import Checked, Checker
from .._findings.places import Source
from .._findings.report import Report, without_rules
from .._fixing.inspection import inspect_documents, inspect_site, inspection_of
from .._fixing.proposals import Fix
from .._fixing.repair import Repair
from .reports import Outcome
from .sites import versions_in
from .streams import name_of


def of_site(path: str, arguments: Namespace, ignored: set[str]) -> list[Outcome]:
    inspect = partial(inspect_site, path, dict(arguments.path_map), versions_in(arguments))
    return _outcomes(Repair(inspect, ignored), arguments, ignored)


def of_documents(
    path: str, content: bytes, checker: Checker, checked: Checked, arguments: Namespace, ignored: set[str]
) -> list[Outcome]:
    """`checked` is what `checker` has found in the `content`."""
    inspect = partial(inspect_documents, path, checker)
    repair = Repair(inspect, ignored, lambda _: content, inspection_of(path, checker, checked))
    return _outcomes(repair, arguments, ignored)


def _outcomes(repair: Repair, arguments: Namespace, ignored: set[str]) -> list[Outcome]:
    if arguments.diff:
        outcomes = _diffed(repair)
    elif arguments.fix:
        outcomes = _fixed(repair)
    else:
        outcomes = _unchanged(repair, is_json=arguments.format == "json")
    return [outcome._replace(report=without_rules(outcome.report, ignored)) for outcome in outcomes]


def _unchanged(repair: Repair, *, is_json: bool) -> list[Outcome]:
    fixes, files = repair.available(), repair.before.files
    entries = _described(fixes, files) if is_json else [{}] * len(fixes)
    outcomes = []
    for name, checked in files.items():
        fixable = {fix.finding: entry for fix, entry in zip(fixes, entries) if fix.found_in == name}
        outcomes.append(Outcome(name, checked.report, checked.text, fixable=fixable))
    return outcomes


def _fixed(repair: Repair) -> list[Outcome]:
    repair.run()
    repair.write()
    return [
        Outcome(name, checked.report, checked.text, fixed=repair.fixed_in(name))
        for name, checked in repair.after.files.items()
    ]


def _diffed(repair: Repair) -> list[Outcome]:
    repair.run()
    # A diff may be of a file that only a fix leads to, and which therefore has no report.
    reports = {name: checked.report for name, checked in repair.before.files.items()}
    return [
        Outcome(name, reports.get(name, Report()), fixed=repair.fixed_in(name), diff=repair.diff(name, name_of(name)))
        for name in {**reports, **repair.after.files}
    ]


def _described(fixes: list[Fix], files: dict[str, Checked]) -> list[dict[str, Any]]:
    """Each fix as the JSON format has it."""
    places = {
        name: Source(checked.text).lines_and_columns(
            [at for fix in fixes if fix.file == name for start, end, _ in fix.replacements for at in (start, end)]
        )
        for name, checked in files.items()
    }
    keys = ("line", "column", "end_line", "end_column", "text")
    return [
        {
            "message": fix.message,
            "path": fix.file,
            "replacements": [
                dict(zip(keys, (*places[fix.file][start], *places[fix.file][end], text)))
                for start, end, text in sorted(fix.replacements)
            ]
            or None,
        }
        for fix in fixes
    ]
