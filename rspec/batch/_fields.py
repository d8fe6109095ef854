"""Reading the numbers, ids, host names, times and JSON that batch systems print."""

from __future__ import annotations

import json
import re
import time
from collections.abc import Iterable
from typing import Any

from .._findings.errors import Error
from .._findings.limits import ID_LIMIT
from .._findings.messages import describe, quote
from .._ids import ranges, runs
from .._ids.abridging import abridged
from .._ids.hostlist import Hostlist
from .._ids.ranges import Ranges

_ID_RANGE = re.compile("([0-9]{1,10})(?:-([0-9]{1,10}))?")
_EXAMPLE_TIME = 1_798_219_600


def is_number(text: str) -> bool:
    """Whether the text is a whole number that fits in 64 bits."""
    return text.isascii() and text.isdigit() and len(text) <= 18


def number(value: object, what: str) -> int:
    if not is_number(str(value)):
        raise Error(f"{what} is {describe(value)}, not a whole number")
    return int(str(value))


def divide_up(dividend: int, divisor: int) -> int:
    return (dividend + divisor - 1) // divisor


def ids(text: str, what: str) -> Ranges:
    """Ids and ranges in any order, with commas or blanks between them."""
    pairs = []
    for part in text.replace(",", " ").split():
        bounds = _ID_RANGE.fullmatch(part)
        if not bounds or not int(bounds[1]) <= int(bounds[2] or bounds[1]) < ID_LIMIT:
            raise Error(f'{what} is {quote(text)}, not ids such as "0-3,8"')
        pairs.append((int(bounds[1]), int(bounds[2] or bounds[1]) + 1))
    return ranges.merge(pairs)


def check_host(name: str) -> None:
    if not runs.is_name(name):
        raise Error(f"{quote(name)} is not a host name that R can hold")


def short_name(host: str) -> str:
    """A host's name without its domain. An IP address stays whole."""
    return host if host.replace(".", "").isdigit() else host.partition(".")[0]


def hosts_text(hosts: Iterable[str]) -> str:
    """The hosts as a hostlist that is short enough for a message."""
    return abridged(str(Hostlist(list(hosts))))


def duration(text: str, what: str) -> int:
    """The seconds in `[[H:]M:]S`."""
    parts = text.split(":")
    if len(parts) > 3 or not all(map(is_number, parts)):
        raise Error(f"{what} is {quote(text)}, not a time such as 1:30:00")
    return sum(int(part) * unit for part, unit in zip(reversed(parts), (1, 60, 3600)))


def local_time(text: str, form: str, what: str) -> int:
    """The seconds since 1970 of a time that is written in `form`, in this process's time zone."""
    try:
        return int(time.mktime(time.strptime(text, form)))
    except (ValueError, OverflowError):
        example = time.strftime(form, time.gmtime(_EXAMPLE_TIME))
        raise Error(f'{what} is {quote(text)}, not a time such as "{example}"') from None


def json_value(text: str) -> Any:
    try:
        # PBS leaves control characters in strings as they are.
        return json.loads(text, strict=False)
    except (ValueError, RecursionError) as error:
        raise Error(f"its output is not JSON: {error}") from None


def json_object(text: str) -> dict[str, Any]:
    value = json_value(text)
    if not isinstance(value, dict):
        raise Error(f"its output is {describe(value)}, not a JSON object")
    return value


def scalars(record: object, prefix: str = "") -> dict[str, str]:
    """The strings, numbers and booleans of a JSON object, as text."""
    items = record.items() if isinstance(record, dict) else ()
    return {prefix + key: str(value) for key, value in items if type(value) in (str, int, float, bool)}
