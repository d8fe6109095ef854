"""Decoding JSON text, with the checks that Python's decoder leaves out."""

from __future__ import annotations

import json
import math
import re
from collections import Counter
from collections.abc import Callable
from typing import Any

from .._findings.edits import DropByteOrderMark
from .._findings.findings import Findings
from .._findings.limits import DOCUMENT_BYTES, INTEGERS, NESTING
from .._findings.messages import BadNumber, quote
from .._findings.places import skip_value
from .copying import checked_copy
from .values import RepeatedKeys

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


Decode = Callable[[str, int], tuple[Any, int]]

_BLANKS = re.compile(r"[ \t\r\n]*")
# The escape of a NUL, or of half a surrogate pair without its other half.
_ODD_ESCAPE = r"(?i)\\u(?:0000|d[89ab]..(?!\\ud[c-f])|(?<!\\ud[89ab]..\\u)d[c-f])"


def to_text(data: str | bytes, findings: Findings) -> tuple[str, bool]:
    """The decoded text, and whether it is complete. If it is not, it ends at the first bad byte."""
    if len(data) > DOCUMENT_BYTES:
        findings.add("limit-size", (), "the input is larger than 1 GiB")
        return "", False
    has_mark = data.startswith(b"\xef\xbb\xbf") if isinstance(data, bytes) else data.startswith("\ufeff")
    if has_mark:
        message = "the text starts with a byte order mark, which Flux refuses"
        findings.add("byte-order-mark", (), message, fix=DropByteOrderMark())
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


class _Integers(dict[str, object]):
    """Integers by their digits. A graph repeats its ids and ranks, which are then found without a Python call."""

    __slots__ = ("_marks",)

    def __init__(self, marks: list[object]) -> None:
        self._marks = marks

    def __missing__(self, digits: str) -> object:
        if len(digits) < 6:
            self[digits] = number = int(digits)
            return number
        if len(digits) > 20 or int(digits) not in INTEGERS:
            self._marks.append(digits)
        # Job ids are unsigned, so a number of that size is kept until it is known to be in R.
        return int(digits) if len(digits) <= 20 else BadNumber("limit-integer", digits)


class Decoder:
    """Decodes the values of one text.

    Hooks mark what is wrong while the C decoder runs; only then is a value walked in Python.
    """

    __slots__ = ("_decode", "_marks", "_numbers", "text")

    def __init__(self, text: str) -> None:
        self.text = text
        marks: list[object] = []
        self._marks = marks

        def make_object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
            made = dict(pairs)
            return made if len(made) == len(pairs) else _repeated(pairs, marks)

        def make_float(digits: str) -> object:
            if math.isfinite(number := float(digits)):
                return number
            marks.append(digits)
            return BadNumber("number-not-finite", digits)

        self._numbers: dict[str, Any] = {
            "parse_int": _Integers(marks).__getitem__,
            "parse_float": make_float,
            "parse_constant": make_float,
        }
        self._decode: Decode = json.JSONDecoder(object_pairs_hook=make_object, **self._numbers).raw_decode

    def skip_blanks(self, position: int) -> int:
        blanks = _BLANKS.match(self.text, position)
        return blanks.end() if blanks else position

    def marked_value(self, start: int, findings: Findings) -> tuple[Any, int | None]:
        """As `value`, but repeated keys and bad numbers stay in the value and are not reported."""
        return self._attempt(self._decode, start, findings)

    def value(self, start: int, findings: Findings) -> tuple[Any, int | None]:
        """The value at `start` in plain types, and where it ends. The end is None if the text is not JSON."""
        value, end = self._attempt(self._decode, start, findings)
        if end is not None and self._is_suspect(self.text[start:end]):
            value = checked_copy(value, (), findings)
        return value, end

    def is_json(self, start: int, findings: Findings) -> bool:
        """Check the syntax of the value at `start` without building it, and report any error."""
        return self._attempt(skip_value, start, findings)[1] is not None

    def _attempt(self, decode: Decode, start: int, findings: Findings) -> tuple[Any, int | None]:
        findings.offset = start
        try:
            value, end = decode(self.text, start)
        except json.JSONDecodeError as error:
            findings.offset = error.pos
            findings.add("json-syntax", (), syntax_message(error, start))
            return None, None
        except RecursionError:
            # With no such place, it is the caller's own stack that is nearly full.
            if not self._report_nesting(start, len(self.text), findings):
                raise
            return None, None
        if may_nest_too_deep(self.text[start:end]) and self._report_nesting(start, end, findings):
            return None, None
        return value, end

    def _report_nesting(self, start: int, end: int, findings: Findings) -> bool:
        offset = first_too_deep(self.text, start, end)
        if offset is not None:
            findings.offset = offset
            findings.add("limit-nesting", (), f"arrays and objects nest more than {NESTING} deep")
        return offset is not None

    def _is_suspect(self, text: str) -> bool:
        """Whether the value just decoded from this text may hold what Flux cannot read."""
        is_marked = bool(self._marks)
        self._marks.clear()
        if is_marked:
            return True
        return ("\\" in text or not text.isascii()) and _has_odd_strings(text)


def _repeated(pairs: list[tuple[str, Any]], marks: list[object]) -> RepeatedKeys:
    made = RepeatedKeys(pairs)
    made.repeated = [key for key, count in Counter(key for key, _ in pairs).items() if count > 1]
    marks.append(made.repeated)
    return made


def _has_odd_strings(text: str) -> bool:
    try:
        text.encode()
    except UnicodeEncodeError:
        return True
    return bool(re.search(_ODD_ESCAPE, text.replace("\\\\", "_")))
