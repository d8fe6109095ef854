"""Job ids as Flux prints them (RFC 19)."""

from __future__ import annotations

import re

JOB_IDS = range(2**64)

_BASE58 = "123456789ABCDEFGHJKLMNPQRSTUVWXYZabcdefghijkmnopqrstuvwxyz"
_FORMS = re.compile(
    f"(?P<decimal>[0-9]{{1,20}})|[fƒ](?P<f58>[{_BASE58}]{{1,11}})|0x(?P<hex>[0-9a-f]{{1,16}})|(?P<dotted>(?:[0-9a-f]{{4}}\\.){{3}}[0-9a-f]{{4}})"
)


def parse_job_id(text: str) -> int | None:
    """The id that a decimal, F58, hexadecimal or dotted text stands for, or None."""
    form = _FORMS.fullmatch(text)
    if not form:
        return None
    if form["f58"]:
        number = sum(_BASE58.index(digit) * 58**place for place, digit in enumerate(reversed(form["f58"])))
    else:
        number = int(text.replace(".", ""), 10 if form["decimal"] else 16)
    return number if number in JOB_IDS else None
