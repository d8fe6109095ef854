"""Tables, dates, totals and lists of names, as text."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta, timezone

from .._findings.messages import counted, printable
from .._ids import ranges
from .._ids.hostlist import Hostlist, hostlist_of
from .._ids.hostset import without_repeats
from .._ids.runs import NUMBER, Run, name_at, run_of
from .._resources.resources import Resources
from .._resources.terms import NO_LIMIT


def table(rows: Sequence[Sequence[str]], right: Iterable[int] = ()) -> list[str]:
    """Lines with aligned columns. The columns in `right` are aligned to the right."""
    widths = [max(map(len, column)) for column in zip(*rows)]
    aligners = [str.rjust if index in right else str.ljust for index in range(len(widths))]
    return ["  ".join(align(cell, width) for align, cell, width in zip(aligners, row, widths)).rstrip() for row in rows]


def dot_string(*lines: str) -> str:
    """Lines as a quoted string of DOT, in which Graphviz finds no escape and no entity."""
    escaped = (printable(line).replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;") for line in lines)
    return '"' + "\\n".join(escaped) + '"'


def date(seconds: float | None) -> str:
    if not seconds:
        return "unset"
    if seconds == NO_LIMIT:
        return "unlimited"
    try:
        return f"{datetime.fromtimestamp(seconds, timezone.utc):%Y-%m-%d %H:%M:%S} UTC"
    except (OverflowError, ValueError, OSError):
        return f"{seconds} s after 1970"


def duration(seconds: float) -> str:
    return str(timedelta(seconds=round(seconds))) if seconds < NO_LIMIT else f"{seconds:g} s"


def plural(noun: str) -> str:
    return noun if noun.endswith(("s", "y")) else f"{noun}s"


def totals(resources: Resources) -> str:
    counts = [counted(ranges.size(resources.ranks), "node")]
    for kind, noun in (("core", "core"), ("gpu", "GPU")):
        if count := resources.count(kind):
            counts.append(counted(count, noun))
    return ", ".join(counts)


def folded_names(names: Iterable[str]) -> str:
    """Names as a hostlist, sorted and each once."""
    return str(sorted_names(map(run_of, set(names))))


def sorted_names(runs: Iterable[Run]) -> Hostlist:
    """Each name once, sorted so that oak2 comes before oak10."""
    return hostlist_of(without_repeats(sorted(set(runs), key=lambda run: _sort_key(name_at(run, run[1])))))


def _sort_key(name: str) -> tuple[str, list[int], str]:
    return NUMBER.sub("0", name), list(map(int, NUMBER.findall(name))), name
