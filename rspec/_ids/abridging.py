"""Long hostlists and idsets in few characters. A cut inside a number would name another host, so none is made."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from .._findings.messages import printable, shorten

_RANGE = "[0-9]{1,20}(?:-[0-9]{1,20})?"
_RANGES = f"{_RANGE}(?:,{_RANGE})*"
_EXPRESSION = rf"([^,\[]*)\[({_RANGES})\]([^,]*)|[^,]+"
# No host's name is longer, so only what is not a name is cut in the middle.
_LONGEST_NAME = 255


class _Cut(NamedTuple):
    """A place between two ranges: the text up to `end`, with `closing`, is a list of so many `members`."""

    end: int
    closing: str
    members: int


def abridged(text: str, width: int = 60) -> str:
    """A hostlist or idset as printable text of at most `width` characters, or of one range if none fits.

    >>> abridged("elm[1001-1004,1007,1010-1019,1021,1023]", 32)
    'elm[1001-1004,1007] and 12 more'
    """
    if len(text) <= width or not (cuts := list(_cuts(text))):
        return shorten(text, max(width, _LONGEST_NAME))

    def ending(cut: _Cut) -> str:
        left = cuts[-1].members - cut.members
        return f" and {left:,} more" if left else ""

    fitting = (cut for cut in reversed(cuts[:width]) if cut.end + len(cut.closing) + len(ending(cut)) <= width)
    cut = next(fitting, cuts[0])
    kept = re.sub(r"\[([0-9]+)\]([^,]*)\Z", r"\1\2", text[: cut.end] + cut.closing)
    short = shorten(kept, max(width, _LONGEST_NAME)) + ending(cut)
    return short if len(short) < len(text) else printable(text)


def _cuts(text: str) -> Iterator[_Cut]:
    members = 0
    for start, parts, closing in _groups(text):
        end = start - 1
        for part in parts.split(","):
            low, _, high = part.partition("-")
            members += int(high) - int(low) + 1 if high else 1
            end += len(part) + 1
            yield _Cut(end, closing, members)


def _groups(text: str) -> Iterator[tuple[int, str, str]]:
    """Where each list of ranges starts, the list, and what closes it. A plain name ends in an empty list."""
    if re.fullmatch(_RANGES, text):
        yield 0, text, ""
        return
    for found in re.finditer(_EXPRESSION, text):
        yield (found.start(2), found[2], f"]{found[3]}") if found[2] else (found.end(), "", "")
