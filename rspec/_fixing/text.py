"""Replacing spans of a text, and the diff that shows the result."""

from __future__ import annotations

import re
from codecs import BOM_UTF8
from collections.abc import Iterable
from typing import NamedTuple


class Replacement(NamedTuple):
    start: int
    end: int
    text: str


def replaced(text: str, replacements: Iterable[Replacement]) -> str:
    pieces, position = [], 0
    for start, end, new in sorted(replacements):
        pieces += [text[position:start], new]
        position = end
    return "".join([*pieces, text[position:]])


def decoded(content: bytes) -> str:
    """The text that findings refer to. Flux takes any bytes in a comment, so they must survive."""
    return content.decode("utf-8-sig", "surrogateescape")


def encoded(text: str, original: bytes) -> bytes:
    """The reverse of `decoded`. The result has a byte order mark if the original has one."""
    return text.encode("utf-8-sig" if original.startswith(BOM_UTF8) else "utf-8", "surrogateescape")


def line_break(text: str) -> str:
    return "\r\n" if "\r\n" in text else "\n"


def unified_diff(name: str, before: bytes, after: bytes) -> str:
    """As `diff -u` prints it."""
    import difflib  # Slow to import, and needed only for this.

    # `splitlines` would also split at characters that `patch` does not.
    old, new = (re.findall(r".*\n|.+", content.decode("utf-8", "surrogateescape")) for content in (before, after))
    lines = difflib.unified_diff(old, new, name, name)
    return "".join(line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n" for line in lines)
