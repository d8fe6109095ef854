"""Checking that a Python value is JSON that Flux can read, and copying it."""

from __future__ import annotations

import json
import math
import re
from collections.abc import Mapping
from typing import Any, NamedTuple, TypeVar

from .findings import Findings, Path
from .limits import INTEGERS, NESTING
from .text import describe, quote, shorten

Json = dict[str, Any]
T = TypeVar("T")

_BAD_CHARACTER = re.compile("[\0\ud800-\udfff]").search


class RepeatedKeys(dict[str, Any]):
    """An object whose text had some keys more than once."""

    repeated: list[str]


class BadNumber(NamedTuple):
    """A number in the text that no Python value should stand for."""

    rule: str
    text: str


class _TooDeep(Exception):
    """Ends the walk, which a value that holds itself could make endless."""


def checked_copy(value: Any, path: Path, findings: Findings) -> Any:
    """A copy made of plain JSON types. What cannot be JSON is reported, and becomes None."""
    try:
        return _copy(value, path, findings)
    except _TooDeep:
        findings.add("limit-nesting", path, f"values nest more than {NESTING} deep, or contain themselves")
        findings.settle(path)
        return None


def copy(value: T) -> T:
    """A deep copy of a value that is known to be JSON."""
    made: T = json.loads(json.dumps(value))
    return made


def _copy(value: Any, path: Path, findings: Findings) -> Any:
    if isinstance(value, (dict, list)) or (isinstance(value, (Mapping, tuple)) and type(value) is not BadNumber):
        if len(path) >= NESTING:
            raise _TooDeep
        if isinstance(value, (list, tuple)):
            return [_copy(item, (*path, index), findings) for index, item in enumerate(value)]
        return _copy_object(value, path, findings)
    if isinstance(value, str):
        fault = _string_fault(value)
        if not fault:
            return str.__str__(value)
    elif value is None or isinstance(value, bool):
        return value
    elif isinstance(value, int) and int(value) in INTEGERS:
        return int(value)
    elif isinstance(value, float) and math.isfinite(value):
        return float(value)
    else:
        fault = _other_fault(value)
    findings.add(fault[0], path, fault[1])
    findings.settle(path)
    return None


def _copy_object(value: Mapping[Any, Any], path: Path, findings: Findings) -> Json:
    if type(value) is RepeatedKeys:
        for key in value.repeated:
            message = f"{quote(key)} comes more than once in this object, and readers keep only one"
            findings.add("key-duplicate", (*path, key), message, at_key=True)
    made = {}
    for key, item in value.items():
        if type(key) is not str or not key.isprintable():
            if not isinstance(key, str):
                findings.add("json-type", path, f"a key must be a string, not {describe(key)}")
                continue
            key, fault = str.__str__(key), _string_fault(key)
            if fault:
                findings.add(fault[0], (*path, key), fault[1], at_key=True)
        # Most values are plain, and are taken without a call or a path.
        if (type(item) is str and item.isprintable()) or (type(item) is int and item in INTEGERS):
            made[key] = item
        else:
            made[key] = _copy(item, (*path, key), findings)
    return made


def _string_fault(text: str) -> tuple[str, str] | None:
    bad = _BAD_CHARACTER(text)
    if not bad:
        return None
    what = "a NUL character" if bad.group() == "\0" else "half of a surrogate pair, which is no character"
    return "string-invalid", f"{quote(text)} has {what}; Flux cannot parse it"


def _other_fault(value: object) -> tuple[str, str]:
    if isinstance(value, int):
        value = BadNumber("limit-integer", describe(value))
    elif isinstance(value, float):
        value = BadNumber("number-not-finite", describe(value))
    if not isinstance(value, BadNumber):
        return "json-type", f"{describe(value)} has no form in JSON"
    if value.rule == "limit-integer":
        return value.rule, f"{shorten(value.text)} does not fit in the signed 64 bits that Flux reads integers into"
    return value.rule, f"{shorten(value.text)} is not a finite number"
