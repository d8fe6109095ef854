"""The constraints of RFC 31, evaluated on whole ranges of ranks."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from .._findings.errors import Error
from .._findings.findings import Path, pointer
from .._findings.limits import NESTING
from .._findings.messages import describe, quote, shorten
from .._ids import ranges
from .._ids.hostlist import runs_of
from .._ids.ranges import Ranges
from .resources import Resources
from .terms import is_property_name

_LOGICAL = ("and", "or", "not")
_TESTS = ("properties", "hostlist", "ranks")


def matching_ranks(resources: Resources, constraint: Any, path: Path = ()) -> Ranges:
    """The ranks that satisfy every operator of a constraint."""
    if len(path) > NESTING:
        raise _invalid(path, f"it nests more than {NESTING} deep")
    if not isinstance(constraint, Mapping):
        raise _invalid(path, f'it must be an object such as {{"properties": ["ssd"]}}, not {describe(constraint)}')
    ranks = resources.ranks
    for operator, values in constraint.items():
        if operator not in _LOGICAL + _TESTS:
            raise _invalid(path, f"{quote(str(operator))} is no operator; use {', '.join(_TESTS + _LOGICAL)}")
        here = (*path, operator)
        if not isinstance(values, (list, tuple)):
            raise _invalid(here, f"its value must be an array, not {describe(values)}")
        evaluate = _logical if operator in _LOGICAL else _test
        ranks = ranges.intersection(ranks, evaluate(resources, operator, list(values), here))
    return ranks


def _logical(resources: Resources, operator: str, values: list[Any], path: Path) -> Ranges:
    matches = [matching_ranks(resources, value, (*path, index)) for index, value in enumerate(values)]
    # RFC 31 has an empty "or" match everything.
    if operator == "or" and matches:
        return ranges.merge(pair for ranks in matches for pair in ranks)
    every = _common(resources, matches)
    return ranges.difference(resources.ranks, every) if operator == "not" else every


def _test(resources: Resources, operator: str, values: list[Any], path: Path) -> Ranges:
    for index, value in enumerate(values):
        if not isinstance(value, str):
            raise _invalid((*path, index), f"it must be a string, not {describe(value)}")
    try:
        if operator == "hostlist":
            return resources.ranks_on(runs_of(values))
        if operator == "ranks":
            return ranges.merge(pair for text in values for pair in ranges.parse(text))
    except Error as error:
        raise _invalid(path, str(error)) from None
    return _common(resources, [_having(resources, name, path) for name in dict.fromkeys(values)])


def _having(resources: Resources, term: str, path: Path) -> Ranges:
    name = term.removeprefix("^")
    if not is_property_name(name):
        raise _invalid(path, f"{quote(term)} is not a property's name, or one with ^ before it")
    ranks = resources.properties.get(name, ())
    return ranks if name == term else ranges.difference(resources.ranks, ranks)


def _common(resources: Resources, matches: list[Ranges]) -> Ranges:
    ranks = resources.ranks
    for match in matches:
        ranks = ranges.intersection(ranks, match)
    return ranks


def _invalid(path: Path, reason: str) -> Error:
    place = f" at {shorten(pointer(path))}" if path else ""
    return Error(f"the constraint is invalid{place}: {reason}")
