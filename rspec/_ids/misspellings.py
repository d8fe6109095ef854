"""Saying what is wrong with an idset or a hostlist that its parser has refused."""

from __future__ import annotations

import re

from .._findings.errors import RuleBroken
from .._findings.limits import HOST_DIGITS, ID_LIMIT
from .._findings.messages import quote, shorten

_ID = "(?:0|[1-9][0-9]{0,9})"
is_well_spelt = re.compile(f"{_ID}(?:-{_ID})?(?:,{_ID}(?:-{_ID})?)*").fullmatch


def idset_fault(text: str, inner: str) -> RuleBroken:
    """The first fault of an idset, whose text without brackets is `inner`."""

    def invalid(reason: str) -> RuleBroken:
        return RuleBroken(f"{quote(text)} is not an idset: {reason}", "idset-invalid")

    if stray := re.search("[^0-9,-]", inner):
        return invalid(f'it has {_character(stray.group())}; use digits, "-" and ",", as in "0-3,8"')
    highest = -1
    for part in inner.split(","):
        numbers = part.split("-")
        if not part:
            return invalid("a comma has no id beside it")
        if len(numbers) > 2 or not all(numbers):
            return invalid(f'{quote(part)} is neither an id nor a range such as "0-3"')
        if part != (bare := "-".join(number.lstrip("0") or "0" for number in numbers)):
            return invalid(f"{quote(part)} has a leading zero; write {quote(bare)}")
        if not is_well_spelt(part):
            return id_too_large(max(numbers, key=len))
        low, high = int(numbers[0]), int(numbers[-1])
        if max(low, high) >= ID_LIMIT:
            return id_too_large(str(max(low, high)))
        if numbers[1:] and high <= low:
            return invalid(f"the range {part} must rise; write {f'{high}-{low}' if high < low else low}")
        if low <= highest:
            return invalid(f"{part} comes after {highest}; list each id once, in rising order")
        highest = high
    raise AssertionError(f"{quote(text)} has no fault")


def id_too_large(number: str) -> RuleBroken:
    return RuleBroken(f"the id {shorten(number)} is too large; ids end at {ID_LIMIT - 1}", "limit-id")


def hostlist_fault(text: str, position: int) -> RuleBroken:
    """The fault of a hostlist whose expression at `position` is misshapen."""
    if stray := re.search("[^!-~]", text):
        return _not_hosts(text, f"it has {_character(stray.group())}; names are printable ASCII, with commas between")
    if re.compile(r"[^,\[\]]*\[[^\[\]]*\][^,\[\]]*\[").match(text, position):
        return _not_hosts(text, "a name can have only one pair of brackets")
    return _not_hosts(text, 'its brackets do not pair up, as they do in "oak[1-4]"')


def host_range_fault(text: str, part: str, most_digits: int) -> RuleBroken:
    """The fault of one part of a bracket."""
    if not re.fullmatch("[0-9]+(-[0-9]+)?", part):
        return _not_hosts(text, f"{quote(part)} in brackets is neither a number nor a range such as 1-4")
    low, _, high = part.partition("-")
    if max(len(low), len(high)) > most_digits:
        return host_number_too_long(text)
    return _not_hosts(text, f"the range {part} must rise; write {high}-{low}")


def host_number_too_long(text: str) -> RuleBroken:
    return RuleBroken(f"a number in {quote(text)} has more than {HOST_DIGITS} digits", "limit-host-number")


def _not_hosts(text: str, reason: str) -> RuleBroken:
    return RuleBroken(f"{quote(text)} is not a hostlist: {reason}", "hostlist-invalid")


def _character(character: str) -> str:
    if character == " ":
        return "a space"
    return quote(character) if character.isascii() else f"{quote(character)} (U+{ord(character):04X})"
