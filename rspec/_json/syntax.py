"""What keeps a text from being read as JSON: its syntax, or nesting deeper than the limit."""

from __future__ import annotations

import json
import re

from .._findings.limits import NESTING
from .._findings.messages import quote

_ALL_BUT_STRUCTURE = bytes(set(range(256)) - set(b'"[]{}'))
_SQUARE = bytes.maketrans(b"{}", b"[]")


def syntax_message(error: json.JSONDecodeError, start: int) -> str:
    text, position = error.doc, error.pos
    rest = text[position : position + 20]
    if not rest and position == start:
        return "there is no JSON here: the input is empty"
    if not rest or error.msg.startswith("Unterminated"):
        return "the text ends in the middle of a value; was it cut short?"
    if "\0" in rest[:2]:
        return "the text has NUL bytes, so it is not UTF-8 JSON; save it as UTF-8"
    if rest[0] == "\ufeff":
        return "there is a byte order mark in the middle of the text; were files joined?"
    if rest[0] in "'\u201c\u201d" or rest.startswith(("True", "False", "None")):
        return f"JSON has straight double quotes, and true, false and null; found {quote(rest)}"
    if rest.startswith("```"):
        return "this is a Markdown fence, not JSON; remove the lines of backticks"
    if rest.startswith(("//", "/*", "#")):
        return "JSON has no comments"
    if "trailing comma" in error.msg or (
        rest[0] in "]}" and text[max(start, position - 1000) : position].rstrip().endswith(",")
    ):
        return "JSON allows no comma before a closing bracket"
    reason = error.msg.removesuffix(" at")
    return f"this is not JSON: {reason[0].lower()}{reason[1:]} at {quote(rest)}"


def may_nest_too_deep(text: str, limit: int = NESTING) -> bool:
    """Measure depth at the speed of C: keep the brackets alone, and peel off the innermost."""
    if len(text) < 10_000 and text.count("[") + text.count("{") <= limit:
        return False
    data = text.encode(errors="ignore")
    if b"\\" in data:
        data = data.replace(b"\\\\", b"").replace(b'\\"', b"")
    brackets = b"".join(data.translate(_SQUARE, _ALL_BUT_STRUCTURE).replace(b'""', b"").split(b'"')[::2])
    for _ in range(limit):
        if b"[]" not in brackets:
            return False
        brackets = brackets.replace(b"[]", b"")
    return bool(brackets)


def first_too_deep(text: str, start: int, end: int) -> int | None:
    depth = 0
    for token in re.compile(r'"[^"\\]*(?:\\.[^"\\]*)*"?|([\[{])|([\]}])').finditer(text, start, end):
        if token.lastindex:
            depth += 1 if token.lastindex == 1 else -1
            if depth > NESTING:
                return token.start()
    return None
