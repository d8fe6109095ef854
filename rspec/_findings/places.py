"""Finding the line and column of a path, after the fact and only when there are faults."""

from __future__ import annotations

import json
import re
from collections import defaultdict
from typing import Any, NamedTuple, Union

from .edits import Edit
from .edits import Path as Path

_Wanted = dict[Union[str, int], Any]

_SEPARATORS = re.compile(r"[ \t\r\n,:]*")
# Steps over a value at the speed of C, and keeps none of its objects.
skip_value = json.JSONDecoder(object_pairs_hook=bool, parse_int=bool, parse_float=bool).raw_decode


def next_token(text: str, position: int) -> int:
    """Step over blanks, commas and colons."""
    separators = _SEPARATORS.match(text, position)
    return separators.end() if separators else position


class Fault(NamedTuple):
    """A finding that has not been located yet."""

    rule: str
    path: Path
    message: str
    # Where in the text its document starts, or the exact place of a fault that has no path.
    offset: int
    at_key: bool
    fix: Edit | None = None


class Source:
    """The text that faults were found in."""

    def __init__(self, text: str) -> None:
        self.text = text

    def places(self, faults: list[Fault]) -> list[tuple[int | None, int | None]]:
        """The line and column of each fault, from one pass over the text."""
        wanted: defaultdict[int, _Wanted] = defaultdict(dict)
        for fault in faults:
            branch = wanted[fault.offset]
            for step in fault.path:
                branch = branch.setdefault(step, {})
        found: dict[int, dict[Path, tuple[int, int]]] = {}
        for start, branch in wanted.items():
            found[start] = {(): (start, start)}
            if branch:
                self._descend(start, branch, (), found[start])
        offsets = []
        for fault in faults:
            path = fault.path
            while path not in found[fault.offset]:
                path = path[:-1]
            offsets.append(found[fault.offset][path][0 if fault.at_key else 1])
        places = self.lines_and_columns(offsets)
        return [places[offset] for offset in offsets]

    def _descend(self, start: int, wanted: _Wanted, path: Path, found: dict[Path, tuple[int, int]]) -> int:
        """Note where the wanted keys and their values start, and return where this value ends."""
        text = self.text
        if not wanted or text[start] not in "[{":
            return skip_value(text, start)[1]
        is_object = text[start] == "{"
        position = next_token(text, start + 1)
        index = 0
        while text[position] not in "]}":
            step: str | int = index
            value = position
            if is_object:
                step, end = skip_value(text, position)
                value = next_token(text, end)
            if step in wanted:
                # Of a repeated key the last is kept, as it is by the decoder.
                found[(*path, step)] = (position, value)
                end = self._descend(value, wanted[step], (*path, step), found)
            else:
                end = skip_value(text, value)[1]
            position = next_token(text, end)
            index += 1
        return position + 1

    def lines_and_columns(self, offsets: list[int]) -> dict[int, tuple[int | None, int | None]]:
        places: dict[int, tuple[int | None, int | None]] = {}
        line, line_start, previous = 1, 0, 0
        for offset in sorted(set(offsets)):
            breaks = self.text.count("\n", previous, offset)
            if breaks:
                line += breaks
                line_start = self.text.rindex("\n", previous, offset) + 1
            places[offset] = (line, offset - line_start + 1)
            previous = offset
        return places
