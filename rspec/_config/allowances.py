"""Comments that allow a finding on their own line: `# rspec: ignore RULE, RULE`."""

from __future__ import annotations

import re
from bisect import bisect_left
from collections.abc import Iterator
from typing import NamedTuple

from .._findings.findings import Path
from .._findings.messages import near_miss, quote
from .._findings.rules import RULES
from . import toml

UNUSED = "allowance-unused"

_COMMENT = re.compile(r"#[ \t]*rspec[ \t]*:[ \t]*ignore\b[ \t:]*((?:[\w-]+(?:[ \t]*,[ \t]*[\w-]+)*)?)", re.IGNORECASE)


class Allowance(NamedTuple):
    """One rule that a comment names, with the keys and items on the comment's line."""

    rule: str
    paths: frozenset[Path]
    offset: int = 0

    def why_unused(self) -> str:
        if not self.rule:
            return "this comment names no rule; write it like `# rspec: ignore queue-overlap`"
        if self.rule not in RULES:
            meant = near_miss(self.rule, RULES)
            hint = f'did you mean "{meant}"?' if meant else "`rspec explain` lists the rules"
            return f"there is no rule {quote(self.rule)}; {hint}"
        if self.paths <= {()}:
            return "this comment allows nothing, since it has a line to itself; put it at the end of the finding's line"
        return f"this line has no finding of {self.rule} to allow"


def read_allowances(text: str) -> list[Allowance]:
    """Those of a text that has been parsed without error."""
    found = list(_comments(text)) if _COMMENT.search(text) else []
    if not found:
        return []
    index = toml.KeyIndex(text)
    # A value of several lines is also on its last.
    places = [(place.key, path) for path, place in index.places.items()]
    places += [(pair.end - 1, pair.path) for pair in index.pairs]
    places.sort(key=lambda place: place[0])
    offsets = [offset for offset, _ in places]
    allowances = []
    for line_start, comment in found:
        on_line = places[bisect_left(offsets, line_start) : bisect_left(offsets, comment.end())]
        paths = frozenset(path for _, path in on_line)
        rules = {name[0]: comment.start(1) + name.start() for name in re.finditer(r"[\w-]+", comment[1])}
        allowances += [Allowance(rule, paths, at) for rule, at in (rules or {"": comment.start()}).items()]
    return allowances


def _comments(text: str) -> Iterator[tuple[int, re.Match[str]]]:
    """Each allowing comment, with the start of its line."""
    for comment, offset in toml.comments(text):
        line_start = text.rfind("\n", 0, offset) + 1
        # A line that has been commented out takes its allowance with it.
        find = _COMMENT.search if text[line_start:offset].strip() else _COMMENT.match
        if found := find(text, offset, offset + len(comment)):
            yield line_start, found
