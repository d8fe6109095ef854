"""Idsets and hostlists as Flux takes them in its configuration, which is more loosely than RFC 22 and 29 do."""

from __future__ import annotations

import re

from .._ids import ranges, runs
from .._ids.ranges import Ranges
from .._ids.runs import Run

_BRACKET_OR_GAP = re.compile(r"(\[[^\]]*\]?)|[\t, ]+")


def hosts_in(text: str) -> list[Run]:
    """Outside brackets, any run of commas, spaces and tabs parts two hosts."""
    return runs.parse(_BRACKET_OR_GAP.sub(lambda found: found[1] or ",", text).strip(","))


def ids_in(text: str) -> Ranges:
    """A comma with nothing before it or after it is passed over."""
    return ranges.parse(re.sub(r"(?<![^\[,]),|,(?=,*\]?$)", "", text))
