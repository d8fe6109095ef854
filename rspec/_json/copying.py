"""Checking that a Python value is JSON that Flux can read, while copying it."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from .._findings.findings import Findings, Path
from .._findings.limits import INTEGERS, NESTING
from .._findings.messages import BadNumber, describe, quote, shorten
from .values import Json, Packed, RepeatedKeys

_BAD_CHARACTER = "[\0\ud800-\udfff]"
# Numbers within this are finite, and fit Flux's integers.
_SAFE = INTEGERS.stop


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


def _copy(value: Any, path: Path, findings: Findings) -> Any:
    if isinstance(value, dict):
        return _copy_object(value, path, findings)
    if isinstance(value, (list, tuple)):
        return _copy_array(value, path, findings)
    if isinstance(value, str):
        fault = _string_fault(value)
        if not fault:
            return str.__str__(value)
    elif isinstance(value, float) and math.isfinite(value):
        return float(value)
    elif value is None or isinstance(value, (bool, Packed)):
        return value
    elif isinstance(value, int) and int(value) in INTEGERS:
        return int(value)
    elif isinstance(value, Mapping):
        return _copy_object(value, path, findings)
    else:
        fault = _other_fault(value)
    findings.add(fault[0], path, fault[1])
    findings.settle(path)
    return None


def _copy_object(value: Mapping[Any, Any], path: Path, findings: Findings) -> Json:
    if len(path) >= NESTING:
        raise _TooDeep
    if type(value) is RepeatedKeys:
        for key in value.repeated:
            message = f"{quote(key)} comes more than once in this object, and readers keep only one"
            findings.add("key-duplicate", (*path, key), message, at_key=True)
    made: Json = {}
    for key, item in value.items():
        if type(key) is not str or not key.isprintable():
            if not isinstance(key, str):
                findings.add("json-type", path, f"a key must be a string, not {describe(key)}")
                continue
            key, fault = str.__str__(key), _string_fault(key)
            if fault:
                findings.add(fault[0], (*path, key), fault[1], at_key=True)
        # Most values are plain, and are taken without a call or a path.
        kind = type(item)
        if (kind is str and item.isprintable()) or ((kind is int or kind is float) and -_SAFE < item < _SAFE):
            made[key] = item
        else:
            made[key] = _COPIERS.get(kind, _copy)(item, (*path, key), findings)
    return made


def _copy_array(value: Sequence[Any], path: Path, findings: Findings) -> list[Any]:
    if len(path) >= NESTING:
        raise _TooDeep
    made = list(value)
    for index, item in enumerate(value):
        if type(item) is not str or not item.isprintable():
            made[index] = _COPIERS.get(type(item), _copy)(item, (*path, index), findings)
    return made


_COPIERS: dict[type, Callable[[Any, Path, Findings], Any]] = {dict: _copy_object, list: _copy_array}


def _string_fault(text: str) -> tuple[str, str] | None:
    bad = None if text.isprintable() else re.search(_BAD_CHARACTER, text)
    if not bad:
        return None
    what = "a NUL character" if bad.group() == "\0" else "half of a surrogate pair, which is not a character"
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
