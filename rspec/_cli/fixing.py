"""The part of the command validate that finds and makes fixes."""

from __future__ import annotations

from argparse import Namespace
from functools import partial
from typing import Any

from .._document.checker import Checked, Checker
from .._findings.places import Source
from .._findings.report import Report, without_rules
from .._fixing.fixes import Fix, inspect_documents, inspection_of
from .._fixing.repair import Repair
from .reports import Outcome
from .sites import versions_in
from .streams import name_of


def of_site(path: str, arguments: Namespace, ignored: set[str]) -> list[Outcome]:
    from .._fixing.sites import inspect_site  # An R with faults need not pay for the checks of a site.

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
    is_fixing = arguments.fix or arguments.diff
    available = [] if is_fixing else repair.available()
    if is_fixing:
        repair.run()
    is_written = arguments.fix and not arguments.diff
    if is_written:
        repair.write()
    files = (repair.after if is_written else repair.before).files
    # A diff may be of a file that only a fix leads to.
    names = {**files, **repair.after.files} if arguments.diff else files
    described = _described(available, files) if arguments.format == "json" else [{}] * len(available)
    return [
        Outcome(
            name,
            without_rules(files[name].report, ignored) if name in files else Report(),
            names[name].text,
            fixable={fix.finding: entry for fix, entry in zip(available, described) if fix.found_in == name},
            fixed=[(fix.finding, fix.message) for fix in repair.applied if is_fixing and fix.found_in == name],
            diff=repair.diff(name, name_of(name)) if arguments.diff else "",
        )
        for name in names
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
