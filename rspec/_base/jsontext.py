"""Decoding JSON text, with the checks that Python's decoder leaves out."""

from __future__ import annotations

import gc
import json
import math
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from .findings import Findings
from .limits import DOCUMENT_BYTES, INTEGERS, NESTING
from .text import quote
from .values import BadNumber, RepeatedKeys, checked_copy

_BLANKS = re.compile(r"[ \t\r\n]*")
# An escape that may stand for a NUL or a lone surrogate.
_ODD_ESCAPE = re.compile(r"\\u(?:0000|[dD][89a-fA-F])").search
_ALL_BUT_STRUCTURE = bytes(set(range(256)) - set(b'"[]{}'))
_SQUARE = bytes.maketrans(b"{}", b"[]")


def to_text(data: str | bytes, findings: Findings) -> tuple[str, bool]:
    """The text, and whether all of it could be had. If not, it ends where the fault is."""
    if len(data) > DOCUMENT_BYTES:
        findings.add("limit-size", (), "the input is larger than 1 GiB")
        return "", False
    if data[:3] == b"\xef\xbb\xbf" if isinstance(data, bytes) else data[:1] == "\ufeff":
        findings.add("byte-order-mark", (), "the text starts with a byte order mark, which Flux refuses")
    if isinstance(data, str):
        return data.removeprefix("\ufeff"), True
    try:
        return data.decode("utf-8-sig"), True
    except UnicodeDecodeError as error:
        text = error.object[: error.start].decode()
        findings.offset = len(text)
        message = f"the text is not UTF-8 (it has the byte 0x{error.object[error.start]:02x}); save it as UTF-8"
        findings.add("not-utf8", (), message)
        return text, False


class Decoder:
    """Decodes the values of one text.

    Hooks mark what is wrong while the C decoder runs; only then is a value walked in Python.
    """

    __slots__ = ("_decode", "_has_odd_strings", "_marks", "_too_deep_at", "text")

    def __init__(self, text: str) -> None:
        self.text = text
        marks: list[object] = []
        self._marks = marks

        def make_object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
            made = dict(pairs)
            return made if len(made) == len(pairs) else _repeated(pairs, marks)

        def make_integer(digits: str) -> object:
            if len(digits) < 19 or (len(digits) < 21 and int(digits) in INTEGERS):
                return int(digits)
            marks.append(digits)
            # Job ids are unsigned, so such a number is kept until it is known to be in R.
            return int(digits) if len(digits) < 21 else BadNumber("limit-integer", digits)

        def make_float(digits: str) -> object:
            if math.isfinite(number := float(digits)):
                return number
            marks.append(digits)
            return BadNumber("number-not-finite", digits)

        self._decode = json.JSONDecoder(
            object_pairs_hook=make_object, parse_int=make_integer, parse_float=make_float, parse_constant=make_float
        ).raw_decode
        self._has_odd_strings = bool("\\u" in text and _ODD_ESCAPE(text)) or not (text.isascii() or _is_unicode(text))
        self._too_deep_at = _first_too_deep(text, 0) if _may_nest_too_deep(text) else None

    def skip_blanks(self, position: int) -> int:
        blanks = _BLANKS.match(self.text, position)
        return blanks.end() if blanks else position

    def marked_value(self, start: int, findings: Findings) -> tuple[Any, int | None]:
        """The value at `start` with its marks still in, and its end, or None if it is no JSON."""
        findings.offset = start
        if self._too_deep_at is not None and self._too_deep_at < start:
            self._too_deep_at = _first_too_deep(self.text, start)
        too_deep_at = self._too_deep_at
        try:
            value, end = self._decode(self.text, start)
            if too_deep_at is None or end <= too_deep_at:
                return value, end
        except json.JSONDecodeError as error:
            if too_deep_at is None or error.pos <= too_deep_at:
                findings.offset = error.pos
                findings.add("json-syntax", (), _syntax_message(error, start))
                return None, None
        except RecursionError:
            too_deep_at = _first_too_deep(self.text, start)
        findings.offset = too_deep_at or start
        findings.add("limit-nesting", (), f"arrays and objects nest more than {NESTING} deep")
        return None, None

    def value(self, start: int, findings: Findings) -> tuple[Any, int | None]:
        """The value at `start` in plain types, and its end, or None if it is no JSON."""
        value, end = self.marked_value(start, findings)
        if end is not None and (self._marks or self._has_odd_strings):
            self._marks.clear()
            value = checked_copy(value, (), findings)
        return value, end


@contextmanager
def collector_paused() -> Iterator[None]:
    """Keep the cycle collector from walking a large tree again and again while it is built.

    That walk finds nothing, and takes as long as the building does.
    """
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def _repeated(pairs: list[tuple[str, Any]], marks: list[object]) -> RepeatedKeys:
    made = RepeatedKeys(pairs)
    made.repeated = [key for key, count in Counter(key for key, _ in pairs).items() if count > 1]
    marks.append(made.repeated)
    return made


def _is_unicode(text: str) -> bool:
    try:
        text.encode()
    except UnicodeEncodeError:
        return False
    return True


def _may_nest_too_deep(text: str) -> bool:
    """Measure depth at the speed of C: keep the brackets alone, and peel off the innermost."""
    if len(text) < 10_000 and text.count("[") + text.count("{") <= NESTING:
        return False
    data = text.encode(errors="ignore")
    if b"\\" in data:
        data = data.replace(b"\\\\", b"").replace(b'\\"', b"")
    brackets = b"".join(data.translate(_SQUARE, _ALL_BUT_STRUCTURE).replace(b'""', b"").split(b'"')[::2])
    for _ in range(NESTING):
        if b"[]" not in brackets:
            return False
        brackets = brackets.replace(b"[]", b"")
    return bool(brackets)


def _first_too_deep(text: str, start: int) -> int | None:
    depth = 0
    for token in re.compile(r'"[^"\\]*(?:\\.[^"\\]*)*"?|([\[{])|([\]}])').finditer(text, start):
        if token.lastindex:
            depth += 1 if token.lastindex == 1 else -1
            if depth > NESTING:
                return token.start()
    return None


def _syntax_message(error: json.JSONDecodeError, start: int) -> str:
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
    if rest.startswith(("//", "/*", "#")):
        return "JSON has no comments"
    if "trailing comma" in error.msg or (rest[0] in "]}" and text[start:position].rstrip().endswith(",")):
        return "JSON allows no comma before a closing bracket"
    reason = error.msg.removesuffix(" at")
    return f"this is not JSON: {reason[0].lower()}{reason[1:]} at {quote(rest)}"
