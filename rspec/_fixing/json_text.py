"""Editing JSON text in place. What is added is laid out like its neighbours."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from itertools import islice
from typing import Any, NamedTuple

from .._findings.edits import Path
from .._findings.places import next_token, skip_value
from .text import Replacement, line_break

# Values up to this length are compared whole, which is quicker than finding their members.
_SHORT = 10_000


class Member(NamedTuple):
    """The offsets of a key and its value. An item of an array starts at its value."""

    start: int
    key_end: int
    value: int
    end: int


class JsonText:
    """The document that starts at `top` in a text. Each edit is a list of replacements, or None if there is none."""

    def __init__(self, text: str, top: int = 0) -> None:
        self._text = text
        self._top = next_token(text, top)
        self._found: dict[int, dict[str | int, Member]] = {}

    def rename(self, path: Path, name: str) -> list[Replacement] | None:
        member = self._member(path)
        if member is None or self._member((*path[:-1], name)):
            return None
        return [Replacement(member.start, member.key_end, json.dumps(name))]

    def move(self, path: Path, table: Path) -> list[Replacement] | None:
        member = self._member(path)
        if member is None or table[: len(path)] == path:
            return None
        added = self._add((*table, path[-1]), self._text[member.value : member.end])
        return added and [*added, *self._removal(self._start(path[:-1]), member)]

    def set(self, path: Path, value: Any) -> list[Replacement] | None:
        if member := self._member(path):
            return [Replacement(member.value, member.end, json.dumps(value))]
        return self._add(path, json.dumps(value))

    def patch(self, path: Path, new_text: str) -> list[Replacement]:
        """Make the value at `path` equal to that of another text, and keep the text of all that the two share."""
        new = JsonText(new_text)
        return list(self._differences(self._start(path), new, new._top))

    def _differences(self, start: int, new: JsonText, new_start: int) -> Iterator[Replacement]:
        own, others = self._members(start), new._scan(new_start)
        for step, member in own.items():
            if (other := others.get(step)) is None:
                continue
            text, other_text = self._text[member.value : member.end], new._text[other.value : other.end]
            if text == other_text or (len(text) < _SHORT and json.loads(text) == json.loads(other_text)):
                continue
            if text[0] == other_text[0] and text[0] in "[{":
                yield from self._differences(member.value, new, other.value)
            else:
                yield Replacement(member.value, member.end, self._like(member, other_text))
        kept = [member for step, member in own.items() if step in others]
        yield from self._removal(start, *(member for step, member in own.items() if step not in others))
        last = next(reversed(own.values()), None)
        added = [
            self._labelled(step, self._like(last, new._text[other.value : other.end]))
            for step, other in others.items()
            if step not in own
        ]
        if added:
            yield self._appended(start, kept, added)

    def _member(self, path: Path) -> Member | None:
        member = Member(self._top, self._top, self._top, self._top)
        for step in path:
            if (inner := self._members(member.value).get(step)) is None:
                return None
            member = inner
        return member

    def _start(self, path: Path) -> int:
        member = self._member(path)
        assert member
        return member.value

    def _members(self, start: int) -> dict[str | int, Member]:
        if start not in self._found:
            self._found[start] = self._scan(start)
        return self._found[start]

    def _scan(self, start: int) -> dict[str | int, Member]:
        text = self._text
        members: dict[str | int, Member] = {}
        if text[start] not in "[{":
            return members
        position = next_token(text, start + 1)
        while text[position] not in "]}":
            step, key_end = skip_value(text, position) if text[start] == "{" else (len(members), position)
            value = next_token(text, key_end)
            end = skip_value(text, value)[1]
            # Of a repeated key the last counts, and the members stay in the order of the text.
            members.pop(step, None)
            members[step] = Member(position, key_end, value, end)
            position = next_token(text, end)
        return members

    def _add(self, path: Path, value: str) -> list[Replacement] | None:
        """Add a key, with the objects above it that are absent."""
        if self._member(path):
            return None
        while not self._member(path[:-1]):
            path, value = path[:-1], f"{{{self._labelled(path[-1], value)}}}"
        start = self._start(path[:-1])
        if self._text[start] != "{":
            return None
        return [self._appended(start, list(self._members(start).values()), [self._labelled(path[-1], value)])]

    def _appended(self, start: int, members: list[Member], added: list[str]) -> Replacement:
        """Put some more after the last of `members`, which are those that stay."""
        two = list(islice(self._members(start).values(), 2))
        gap = self._gap_before(two[0]) if two else ""
        comma = self._text[two[0].end : two[1].start] if len(two) == 2 else f",{gap or self._space()}"
        if members:
            return Replacement(members[-1].end, members[-1].end, comma + comma.join(added))
        return Replacement(start + 1, start + 1, comma.join(added))

    def _removal(self, start: int, *gone: Member) -> Iterator[Replacement]:
        """Each member goes with the comma before it, or if no member stays before it, with the one after it."""
        members = list(self._members(start).values()) if gone else []
        leaving, any_stays = set(gone), False
        for index, member in enumerate(members):
            if member not in leaving:
                any_stays = True
            elif any_stays:
                yield Replacement(members[index - 1].end, member.end, "")
            else:
                yield Replacement(member.start, members[index + 1].start if member != members[-1] else member.end, "")

    def _labelled(self, step: str | int, value: str) -> str:
        return value if isinstance(step, int) else f"{json.dumps(step)}:{self._space()}{value}"

    def _like(self, member: Member | None, value: str) -> str:
        """A value's text in the layout of another member."""
        sample = self._text[member.start : member.end] if member else ""
        first_break = re.search(r"\n([ \t]*)", sample)
        if member and first_break:
            margin = self._gap_before(member).rpartition("\n")[2]
            text = json.dumps(json.loads(value), indent=first_break[1].removeprefix(margin))
            return text.replace("\n", line_break(sample) + margin)
        space = self._space(member.start if member else None)
        return json.dumps(json.loads(value), separators=(f",{space}", f":{space}"))

    def _gap_before(self, member: Member) -> str:
        before = self._text[max(0, member.start - 200) : member.start]
        return before[len(before.rstrip()) :]

    def _space(self, start: int | None = None) -> str:
        """What follows the first colon of the document, or the first after `start`."""
        colon = self._text.find('":', self._top if start is None else start)
        return " " if self._text.startswith('": ', colon) else ""
