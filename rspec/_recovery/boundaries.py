"""Where records start in text that is not all JSON, whatever its layout."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

# A string counts only between punctuation, so that a lost quote cannot turn the rest of its line inside out.
_TOKEN = re.compile(
    r"""(?P<open>\{)|(?P<close>\})
    |(?<!\s)\s*(?P<quote>["'])(?P<key>id|R|execution)(?P=quote)(?=\s*:)
    |(?<=[{\[,:])\s*"[^"\\\n]*(?:\\.[^"\\\n]*)*"(?=\s*[,:\]}])""",
    re.VERBOSE,
)
_ID = re.compile(r"""\s*:\s*(?:([0-9]{1,20})(?=[\s,}])|["']([\w.]{1,20})["'])""")


class Piece(NamedTuple):
    """One record and whatever follows it, up to the next."""

    start: int
    end: int
    # The record's id as it is written, if that much is there.
    id: str | None


@dataclass
class _Object:
    start: int
    is_member: bool
    end: int | None = None
    keys: set[str] = field(default_factory=set)
    id: str | None = None
    has_numeric_id: bool = False


def pieces(text: str, start: int) -> Iterator[Piece]:
    """Cut the text from `start` on before each record. No cut falls inside a record that is whole."""
    first, job, whole_until = start, None, start
    for found in _objects(text, start):
        if found.start == start:
            job = found.id
        elif found.start >= whole_until and _may_be_record(found, text):
            yield Piece(first, found.start, job)
            first, job = found.start, found.id
            if found.end and _is_json(text[found.start : found.end]):
                whole_until = found.end
    yield Piece(first, len(text), job)


def _objects(text: str, start: int) -> list[_Object]:
    """Each opening brace, with the keys at its own level. A lost brace misleads only about the objects around it."""
    objects: list[_Object] = []
    unclosed: list[_Object] = []
    for token in _TOKEN.finditer(text, start):
        if token.lastgroup == "open":
            before = text[max(start, token.start() - 8) : token.start()].rstrip(" \t")
            objects.append(_Object(token.start(), before.endswith(":")))
            unclosed.append(objects[-1])
        elif unclosed and token.lastgroup == "close":
            unclosed.pop().end = token.end()
        elif unclosed and token.lastgroup == "key":
            inner = unclosed[-1]
            if token["key"] == "id" and "id" not in inner.keys and (value := _ID.match(text, token.end())):
                inner.id, inner.has_numeric_id = value[1] or value[2], bool(value[1])
            inner.keys.add(token["key"])
    return objects


def _may_be_record(found: _Object, text: str) -> bool:
    """A record can look like a key's value, where the one before it was cut short after a colon."""
    if found.keys >= {"id", "R"}:
        return True
    starts_line = text[found.start - 1] == "\n" and text[found.start + 1 : found.start + 2] not in "\r\n"
    # A graph's vertices have ids too, in strings.
    return not found.is_member and (starts_line or found.has_numeric_id or bool(found.keys - {"id"}))


def _is_json(text: str) -> bool:
    try:
        json.loads(text)
    except (ValueError, RecursionError):
        return False
    return True
