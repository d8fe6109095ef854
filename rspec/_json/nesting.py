"""Finding where JSON text nests deeper than the limit, before a decoder runs out of stack on it."""

from __future__ import annotations

import re

from .._findings.limits import NESTING

_ALL_BUT_STRUCTURE = bytes(set(range(256)) - set(b'"[]{}'))
_SQUARE = bytes.maketrans(b"{}", b"[]")


def may_nest_too_deep(text: str) -> bool:
    """Measure depth at the speed of C: keep the brackets alone, and peel off the innermost."""
    data = text.encode(errors="ignore")
    if b"\\" in data:
        data = data.replace(b"\\\\", b"").replace(b'\\"', b"")
    brackets = b"".join(data.translate(_SQUARE, _ALL_BUT_STRUCTURE).replace(b'""', b"").split(b'"')[::2])
    for _ in range(NESTING):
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
