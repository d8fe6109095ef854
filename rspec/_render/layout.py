"""Tables, dates and folded names."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta, timezone

from .._findings.messages import counted
from .._ids import ranges
from .._ids.folding import fold
from .._ids.runs import NUMBER, run_of
from .._resources.resources import Resources
from .._resources.terms import NO_LIMIT


def table(rows: Sequence[Sequence[str]], right: Iterable[int] = ()) -> list[str]:
    """Lines with aligned columns. Those in `right` hold numbers."""
    widths = [max(map(len, column)) for column in zip(*rows)]
    aligners = [str.rjust if index in right else str.ljust for index in range(len(widths))]
    return ["  ".join(align(cell, width) for align, cell, width in zip(aligners, row, widths)).rstrip() for row in rows]


def clipped_list(text: str, width: int) -> str:
    """The start of an idset or hostlist, cut at a comma."""
    if len(text) <= width:
        return text
    start = text[: width - 4]
    start = start.rpartition(",")[0] or start
    return f"{start},...{']' * (start.count('[') > start.count(']'))}"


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


def totals(resources: Resources) -> str:
    counts = {"node": ranges.size(resources.ranks)}
    counts.update({kind: resources.count(kind) for kind in ("core", "gpu")})
    return ", ".join(
        counted(count, kind.replace("gpu", "GPU")) for kind, count in counts.items() if count or kind == "node"
    )


def folded(names: Iterable[str]) -> str:
    """Names as a hostlist, sorted and each once."""
    return fold([run_of(name) for name in sorted(set(names), key=_natural)])


def _natural(name: str) -> tuple[str, list[int], str]:
    return NUMBER.sub("0", name), list(map(int, NUMBER.findall(name))), name
