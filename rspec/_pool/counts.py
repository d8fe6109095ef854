"""The counts of a jobspec: a number, or a range of acceptable numbers (RFC 14 and 45)."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from .._findings.errors import Error
from .._findings.limits import INTEGERS
from .._findings.messages import describe, quote
from .._ids import ranges
from .._ids.ranges import Ranges

UNBOUNDED = INTEGERS[-1]

_NUMBER = "[1-9][0-9]{0,18}"
_RANGE = rf"(?P<min>{_NUMBER})(?:-(?P<max>{_NUMBER})|\+)(?::(?P<operand>{_NUMBER})(?::(?P<operator>.))?)?"
_KEYS = ("min", "max", "operator", "operand")


class Count(NamedTuple):
    least: int
    most: int
    operator: str = "+"
    operand: int = 1
    # The acceptable numbers, where an idset lists them.
    listed: Ranges = ()

    @property
    def is_range(self) -> bool:
        return self.least != self.most

    def at_most(self, limit: int) -> int:
        """The largest acceptable number up to `limit`, which is no less than `least`."""
        limit = min(limit, self.most)
        if self.listed:
            _, stop = ranges.intersection(self.listed, ((0, limit + 1),))[-1]
            return stop - 1
        if self.operator == "+":
            return limit - (limit - self.least) % self.operand
        number = self.least
        while (following := self._after(number)) <= limit:
            number = following
        return number

    def _after(self, number: int) -> int:
        if self.operator == "*":
            return number * self.operand
        # Any 64th power is past every limit, and a higher one could take for ever to work out.
        return int(number ** min(self.operand, 64))


def exactly(number: int) -> Count:
    return Count(_positive(number, "it"), number)


def most_that_fit(count: Count, fits: Callable[[int], bool]) -> int:
    """The largest acceptable number that fits. The least must fit, as must any number below one that does."""
    enough, too_many = count.least, count.most + 1
    while too_many - enough > 1:
        # Doubling comes before bisection, since a range may have no upper end.
        trial = min(2 * enough, (enough + too_many) // 2)
        if fits(trial):
            enough = trial
        else:
            too_many = trial
    return count.at_most(enough)


def read_count(value: Any) -> Count:
    if type(value) is int:
        return exactly(value)
    if isinstance(value, str):
        return _from_text(value)
    if isinstance(value, Mapping):
        return _from_range(value)
    raise Error(f'it must be a whole number, or a range such as {{"min": 2, "max": 8}}, not {describe(value)}')


def _from_text(text: str) -> Count:
    inner = text[1:-1] if text.startswith("[") and text.endswith("]") else text
    if found := re.fullmatch(_RANGE, inner):
        given = {key: value for key, value in found.groupdict().items() if value}
        return _from_range({key: value if key == "operator" else int(value) for key, value in given.items()})
    if not re.fullmatch("[0-9][0-9,-]*", inner):
        raise Error(f'{quote(text)} is neither an idset such as "2,4" nor a range such as "2-8", "2+" or "2-64:2:*"')
    listed = ranges.parse(inner)
    (least, _), (_, stop) = listed[0], listed[-1]
    return Count(_positive(least, "each number"), stop - 1, listed=listed)


def _from_range(value: Mapping[str, Any]) -> Count:
    for key in value:
        if key not in _KEYS:
            raise Error(f"a range has min, max, operator and operand, but no {quote(str(key))}")
    if "min" not in value:
        raise Error('a range needs a "min"')
    least = _positive(value["min"], "min")
    most = _positive(value.get("max", UNBOUNDED), "max")
    operator, operand = value.get("operator", "+"), _positive(value.get("operand", 1), "operand")
    if most < least:
        raise Error(f"max {most} is less than min {least}")
    if operator not in ("+", "*", "^"):
        raise Error(f"the operator must be +, * or ^, not {describe(operator)}")
    if operator != "+" and operand == 1:
        raise Error(f"the operator {operator} needs an operand of 2 or more")
    if operator == "^" and least == 1:
        raise Error("the operator ^ needs a min of 2 or more")
    return Count(least, most, operator, operand)


def _positive(value: Any, name: str) -> int:
    if type(value) is not int or not 0 < value <= UNBOUNDED:
        raise Error(f"{name} must be a whole number from 1 to 2^63 - 1, not {describe(value)}")
    return value
