"""Job ids as Flux prints them (RFC 19)."""

from __future__ import annotations

import re

from .._document.document import parsed_r
from .._findings.messages import quote
from .results import Job

JOB_IDS = range(2**64)

_BASE58 = "123456789ABCDEFGHJKLMNPQRSTUVWXYZabcdefghijkmnopqrstuvwxyz"
_FORMS = re.compile(
    "(?P<decimal>[0-9]{1,20})"
    f"|[fƒ](?P<f58>[{_BASE58}]{{1,11}})"
    "|0x(?P<hex>[0-9a-f]{1,16})"
    r"|(?P<dotted>(?:[0-9a-f]{4}\.){3}[0-9a-f]{4})"
)
_WORDS_OR_EMOJI = re.compile("[a-z]+(?:-+[a-z]+){5}|[\U0001f000-\U0001faff]{1,7}")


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


def needs_flux(text: str) -> bool:
    """Whether this is an id in words or emoji, whose dictionaries only Flux has."""
    return bool(_WORDS_OR_EMOJI.fullmatch(text))


def conversion_advice(text: str) -> str:
    """The message for an id that `needs_flux`."""
    return f"the id {quote(text)} is in words or emoji; convert it with `flux job id --to=dec`"


def f58(number: int) -> str:
    """The form that `flux jobs` shows.

    >>> f58(68618813440)
    'ƒ2oYcMbM'
    """
    digits = ""
    while number or not digits:
        number, digit = divmod(number, 58)
        digits = _BASE58[digit] + digits
    return f"ƒ{digits}"


def label(job: Job) -> str:
    """A job's id as its users know it: in F58, unless the job was imported from another batch system."""
    if job.id is None:
        return "?"
    scheduler = job.R and parsed_r(job.R).data.get("attributes", {}).get("system", {}).get("scheduler")
    return str(job.id) if scheduler and "job" in scheduler else f58(job.id)
