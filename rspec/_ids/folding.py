"""Writing runs as hostlist text.

The text depends on the names alone, not on how they were spelt, so it serves as a normal form.
Two neighbours that differ in one number open a bracket, which takes all the names that follow
and fit it. Every bracket reads the same under RFC 29's padding and under Flux's.
"""

from __future__ import annotations

from .._findings.limits import FLUX_HOSTS_PER_RANGE, FLUX_RANGES_PER_BRACKET, check_listable
from .runs import NUMBER, Run, name_at, names, run_of, size, width_of

# A longer run such as n[1-999999]0 is written as it is, so that cost follows the text.
_LONGEST_SPELT_OUT = 2**14


def fold(runs: list[Run]) -> str:
    # Most jobs have one host.
    if len(runs) == 1 and runs[0][2] - runs[0][1] == 1:
        return name_at(runs[0], runs[0][1])
    pending = _with_whole_numbers(runs)[::-1]
    expressions = []
    while pending:
        run = pending.pop()
        if run[2] - run[1] == 1:
            name = name_at(run, run[1])
            opening = _opening(name, name_at(pending[-1], pending[-1][1])) if pending else None
            if opening is None:
                expressions.append(name)
                continue
            run = opening
        expressions += _bracket(run, pending)
    return ",".join(expressions)


def _with_whole_numbers(runs: list[Run]) -> list[Run]:
    """Spell out the rare runs that do not count through a whole number: `n[1-3]0`, and repeats."""
    odd = {
        run
        for run in runs
        if (run[4][:1].isdigit() and run[2] - run[1] <= _LONGEST_SPELT_OUT) or (not run[3] and run[2] - run[1] > 1)
    }
    if not odd:
        return runs
    check_listable(size(run for run in runs if run in odd), "hosts")
    return [new for run in runs for new in (map(run_of, names([run])) if run in odd else [run])]


def _opening(name: str, following: str) -> Run | None:
    """`name` as a run on the one number in which the following name differs."""
    for number in reversed(list(NUMBER.finditer(name))):
        prefix, suffix = name[: number.start()], name[number.end() :]
        width = width_of(number.group())
        if _number_in(following, prefix, width, suffix) is not None:
            return (prefix, int(number.group()), int(number.group()) + 1, width, suffix)
    return None


def _number_in(name: str, prefix: str, width: int, suffix: str) -> int | None:
    """The number that gives `name` in a bracket of this form."""
    if name.startswith(prefix) and name.endswith(suffix):
        digits = name[len(prefix) : len(name) - len(suffix)]
        if NUMBER.fullmatch(digits) and digits == str(int(digits)).zfill(width):
            return int(digits)
    return None


def _bracket(opening: Run, pending: list[Run]) -> list[str]:
    """Fold a run with all that fits its bracket, which is taken from the end of `pending`."""
    prefix, low, high, width, suffix = opening
    width = width_of(str(low).zfill(width))
    ranges = []
    while pending:
        run = pending[-1]
        alike = run[0] == prefix and run[4] == suffix
        if alike and run[3] == width:
            _, start, stop, _, _ = pending.pop()
        elif (number := _number_in(name_at(run, run[1]), prefix, width, suffix)) is not None:
            start, stop = number, number + (run[2] - run[1] if alike else 1)
            pending.pop()
            if stop - start < run[2] - run[1]:
                pending.append((run[0], run[1] + 1, *run[2:]))
        else:
            break
        if start != high:
            ranges.append((low, high))
            low = start
        high = stop
    ranges.append((low, high))
    parts = []
    for low, high in ranges:
        while high - low > FLUX_HOSTS_PER_RANGE:
            parts.append(_range_text(low, low + FLUX_HOSTS_PER_RANGE, width))
            low += FLUX_HOSTS_PER_RANGE
        parts.append(_range_text(low, high, width))
    if len(parts) <= FLUX_RANGES_PER_BRACKET:
        return [f"{prefix}[{','.join(parts)}]{suffix}"]
    return _split_bracket(prefix, parts, suffix)


def _range_text(start: int, stop: int, width: int) -> str:
    first = str(start).zfill(width)
    return f"{first}-{str(stop - 1).zfill(width)}" if stop - start > 1 else first


def _split_bracket(prefix: str, parts: list[str], suffix: str) -> list[str]:
    """Start a new bracket where one is full, or where its first id would not show the padding."""
    brackets: list[list[str]] = []
    shows_padding = False
    for part in parts:
        padded = width_of(part.partition("-")[0]) > 1
        if not brackets or len(brackets[-1]) == FLUX_RANGES_PER_BRACKET or (padded and not shows_padding):
            brackets.append([])
            shows_padding = padded
        brackets[-1].append(part)
    return [f"{prefix}[{','.join(bracket)}]{suffix}" for bracket in brackets]
