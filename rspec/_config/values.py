"""Durations and sizes as Flux reads them, and what a value that is written another way stands for."""

from __future__ import annotations

import re
from decimal import Decimal
from typing import Any

from .._findings.edits import only_near_miss
from .keys import Key

_SECONDS: dict[str, int | Decimal] = {"ms": Decimal("0.001"), "": 1, "s": 1, "m": 60, "h": 3600, "d": 86400}
_NUMBER = r"[0-9]{1,9}(?:\.[0-9]{1,9})?"
# Each unit of RFC 23 with its other names. "M" is not among them, since it may be a month.
_UNITS = {
    "ms": "ms|msecs?|milliseconds?",
    "s": "s|secs?|seconds?",
    "m": "(?-i:m)|mins?|minutes?",
    "h": "h|hrs?|hours?",
    "d": "d|days?",
    "w": "w|wks?|weeks?",
}
_TRUTH = {"true": True, "yes": True, "on": True, "1": True, "false": False, "no": False, "off": False, "0": False}


def seconds_of(duration: str) -> float:
    """The length of a valid Flux Standard Duration (RFC 23). Where a key takes "none", that is the same as "0"."""
    number = re.sub("(ms|s|m|h|d|none)$", "", duration)
    return float(number or 0) * float(_SECONDS.get(duration.removeprefix(number), 0))


def bytes_of(size: str) -> float:
    """The number of bytes in a valid size, such as "4.5M"."""
    if "x" in size.lower():
        number = size.rstrip("kKMGTP")
        value = float(min(int(number, 16), 2**64))
    else:
        number = size.rstrip("kKMGTPE")
        value = float(number)
    return value * (1 << 10 * " KMGTPE".index(size.removeprefix(number).upper() or " "))


def as_int32(number: int) -> int:
    """What is left of a number in an `int` of C."""
    return (number + 2**31) % 2**32 - 2**31


def rewritten(value: Any, key: Key) -> Any:
    """What a wrong value stands for, in the type of its key. None if it has no reading, or has several."""
    if type(value) not in (str, int, float) or (isinstance(value, int) and value.bit_length() > 64):
        return None
    text = str(value).strip()
    if "enum" in key.entry:
        return only_near_miss(text, key.entry["enum"])
    if "boolean" in key.types:
        return _TRUTH.get(text.lower())
    if key.form == "fsd":
        # A bare number may be seconds, as in Flux, or minutes, as in `flux run -t`.
        return "0" if value == 0 else _duration(text)
    if key.form == "seconds" and (duration := _duration(text)):
        return seconds_of(duration)
    if {"integer", "number"} & set(key.types):
        whole = re.fullmatch(r"(-?(?:0|[1-9][0-9]{0,17}))(\.0+)?", text)
        return int(whole[1]) if whole else None
    if "array" in key.types:
        return [value] if isinstance(value, str) and re.fullmatch(r"[^\s,\[\]]+", value) else None
    # Without a pattern to hold it to, a number in quotes could change its meaning, as in cores = "48".
    return text if "pattern" in key.entry else None


def _duration(text: str) -> str | None:
    """A duration such as "30 min", "1h30m", "2 weeks" or "1-12:00:00", as RFC 23 writes it."""
    if clock := re.fullmatch(r"(?:([0-9]{1,9})-)?([0-9]{1,9}):([0-5][0-9]):([0-5][0-9])", text):
        text = "{}d {}h {}m {}s".format(*clock.groups("0"))
    if not re.fullmatch(rf"(?:{_NUMBER} *[A-Za-z]+ *){{1,5}}", text):
        return None
    parts: dict[str, Decimal] = {}
    for number, word in re.findall(rf"({_NUMBER}) *([A-Za-z]+)", text):
        unit = next((unit for unit, names in _UNITS.items() if re.fullmatch(names, word, re.IGNORECASE)), None)
        if unit is None or unit in parts:
            return None
        parts[unit] = Decimal(number)
    if "w" in parts:
        parts["d"] = parts.get("d", 0) + 7 * parts.pop("w")
    smallest = next((unit for unit in _UNITS if parts.get(unit)), "s")
    total = sum((number * _SECONDS[unit] for unit, number in parts.items()), Decimal(0)) / _SECONDS[smallest]
    return f"{total.normalize():f}{smallest}"
