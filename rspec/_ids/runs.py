"""Runs of host names, and reading them from hostlist text."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator

from .._findings.errors import RuleBroken
from .._findings.limits import FLUX_HOSTS_PER_RANGE, FLUX_RANGES_PER_BRACKET, HOST_DIGITS, ID_LIMIT
from .._findings.messages import quote
from .ranges import describe_character

# (prefix, start, stop, width, suffix): the numbers from start up to stop, padded with zeros
# to width. Width 0 is a name with no number, repeated stop - start times.
Run = tuple[str, int, int, int, str]
Warn = Callable[[str, str], None]

DIGITS = "0123456789"
NUMBER = re.compile(f"(?<![0-9])[0-9]{{1,{HOST_DIGITS}}}(?![0-9])")

_NAME = r"[!-+\--Z\\^-~]*"
_EXPRESSION = re.compile(rf"({_NAME})(?:\[([^\[\]]*)\]({_NAME}))?(?:,|\Z)").match
_RANGE = re.compile("([0-9]+)(?:-([0-9]+))?").fullmatch
is_name = re.compile(_NAME[:-1] + "+").fullmatch


def parse(text: str, warn: Warn | None = None) -> list[Run]:
    """Read a hostlist as Flux does. `warn` gets the rule and message of what is troublesome."""
    runs: list[Run] = []
    position = 0
    while position < len(text):
        expression = _EXPRESSION(text, position)
        if not expression:
            raise _hostlist_fault(text, position)
        prefix, inside, suffix = expression.groups()
        if inside is not None:
            runs += _bracket(text, prefix, inside, suffix, warn)
        elif prefix:
            runs.append(run_of(prefix))
            if not runs[-1][3] and prefix[-1] in DIGITS:
                raise _host_number_too_long(prefix)
        position = expression.end()
    return runs


def run_of(name: str) -> Run:
    """A run of one name. Its number is the one at the end, if any."""
    prefix = name.rstrip(DIGITS)
    digits = name[len(prefix) :]
    if not 0 < len(digits) <= HOST_DIGITS:
        return (name, 0, 1, 0, "")
    number = int(digits)
    return (prefix, number, number + 1, width_of(digits), "")


def width_of(digits: str) -> int:
    return len(digits) if digits[0] == "0" else 1


def name_at(run: Run, number: int) -> str:
    prefix, _, _, width, suffix = run
    return f"{prefix}{str(number).zfill(width)}{suffix}" if width else prefix


def names(runs: Iterable[Run]) -> Iterator[str]:
    return (name_at(run, number) for run in runs for number in range(run[1], run[2]))


def size(runs: Iterable[Run]) -> int:
    total = 0
    for run in runs:
        total += run[2] - run[1]
    return total


def check_size(hosts: int) -> None:
    if hosts > ID_LIMIT:
        raise RuleBroken(f"{hosts:,} hosts are too many; ranks end at {ID_LIMIT - 1}", "limit-id")


def by_length(start: int, stop: int, width: int) -> Iterator[tuple[int, int, int]]:
    """Split a range where its numbers grow a digit. Yields start, stop and number of digits."""
    while start < stop:
        length = max(width, len(str(start)))
        edge = min(stop, 10**length)
        yield start, edge, length
        start = edge


def _bracket(text: str, prefix: str, inside: str, suffix: str, warn: Warn | None) -> list[Run]:
    stem = prefix.rstrip(DIGITS)
    lead = prefix[len(stem) :]
    spare_digits = HOST_DIGITS - len(lead) - (len(suffix) - len(suffix.lstrip(DIGITS)))
    if len(suffix) - len(suffix.rstrip(DIGITS)) > HOST_DIGITS:
        spare_digits = 0
    runs = []
    lows = []
    for part in inside.split(","):
        bounds = _RANGE(part)
        low, high = bounds.groups(bounds[1]) if bounds else ("", "")
        if not 0 < max(len(low), len(high)) <= spare_digits or int(high) < int(low):
            raise _host_range_fault(text, part, spare_digits)
        start, stop = int(low), int(high) + 1
        if warn and stop - start > FLUX_HOSTS_PER_RANGE:
            warn("hostlist-too-wide", f"Flux refuses a range of over {FLUX_HOSTS_PER_RANGE:,} hosts; split {part}")
        lows.append(low)
        if not lead:
            runs.append((prefix, start, stop, width_of(low), suffix))
            continue
        # n1[0-9] is n[10-19]: one spelling lets runs be compared without listing them.
        for first, end, length in by_length(start, stop, len(low)):
            base = int(lead) * 10**length
            runs.append((stem, base + first, base + end, width_of(lead + "0" * length), suffix))
    if warn and len(lows) > 1:
        _check_ranges(prefix, inside, lows, warn)
    return runs


def _check_ranges(prefix: str, inside: str, lows: list[str], warn: Warn) -> None:
    expression = quote(f"{prefix}[{inside}]")
    if len(lows) > FLUX_RANGES_PER_BRACKET:
        most = f"{FLUX_RANGES_PER_BRACKET:,}"
        warn("hostlist-too-wide", f"Flux refuses over {most} ranges in one bracket; split {expression}")
    if any(width_of(low) > 1 for low in lows):
        odd = next((low for low in lows if low != str(int(low)).zfill(len(lows[0]))), None)
        if odd is not None:
            warn(
                "hostlist-padding",
                f"{expression} mixes widths: Flux reads {odd} as it stands, RFC 29 pads it like "
                f"{lows[0]}; give each width a bracket of its own",
            )


def _hostlist_fault(text: str, position: int) -> RuleBroken:
    """The fault of a hostlist whose expression at `position` is misshapen."""
    if stray := re.search("[^!-~]", text):
        return _not_hosts(
            text, f"it has {describe_character(stray.group())}; names are printable ASCII, with commas between"
        )
    if re.compile(r"[^,\[\]]*\[[^\[\]]*\][^,\[\]]*\[").match(text, position):
        return _not_hosts(text, "a name can have only one pair of brackets")
    return _not_hosts(text, 'its brackets do not pair up, as they do in "oak[1-4]"')


def _host_range_fault(text: str, part: str, most_digits: int) -> RuleBroken:
    """The fault of one part of a bracket."""
    if not re.fullmatch("[0-9]+(-[0-9]+)?", part):
        return _not_hosts(text, f"{quote(part)} in brackets is neither a number nor a range such as 1-4")
    low, _, high = part.partition("-")
    if max(len(low), len(high)) > most_digits:
        return _host_number_too_long(text)
    return _not_hosts(text, f"the range {part} must rise; write {high}-{low}")


def _host_number_too_long(text: str) -> RuleBroken:
    return RuleBroken(f"a number in {quote(text)} has more than {HOST_DIGITS} digits", "limit-host-number")


def _not_hosts(text: str, reason: str) -> RuleBroken:
    return RuleBroken(f"{quote(text)} is not a hostlist: {reason}", "hostlist-invalid")
