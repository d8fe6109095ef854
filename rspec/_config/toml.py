"""TOML text as Flux's parser takes it, and the place of each key in it."""

from __future__ import annotations

import math
import re
import sys
from collections.abc import Iterator, Mapping
from datetime import date, datetime, time
from typing import Any, NamedTuple

from .._findings.findings import Findings, Path
from .._findings.limits import NESTING
from .._findings.messages import quote, shorten
from .._json.values import Json

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

# A string that is never closed matches too. Otherwise the search would start again at each quote inside it.
_STRING = "|".join(
    (
        r""""{3}(?:[^\\]|\\.)*?(?:"{3,5}|\\?\Z)""",
        r"""'{3}.*?(?:'{3,5}|\Z)""",
        r""""(?:[^"\\\n]|\\.)*"?""",
        r"""'[^'\n]*'?""",
    )
)
# A comment, a string, a bare key or a piece of a number, or any other single character.
_TOKEN = re.compile(rf"#[^\n]*|{_STRING}|[\w+:-]+|[^ \t\r]", re.DOTALL)
_CLOSING_COMMA = re.compile(rf"(#[^\n]*|{_STRING})|,(?=[ \t]*\}})", re.DOTALL)
_has_stray_byte = re.compile("[\udc80-\udcff]").search
_PLACE = re.compile(r" \(at (?:line ([0-9]+), column ([0-9]+)|end of document)\)")
_DEEPEST_HEADER = 10
_ENDS_OF_KEY = frozenset("\n,=[]{}")
_TOO_DEEP = f"tables and arrays are nested more than {NESTING} deep"
_NOT_UTF8 = "the text is not UTF-8; save it as UTF-8"


class Place(NamedTuple):
    """Where a key and its value start in the text."""

    key: int
    value: int


class Mention(NamedTuple):
    """One part of a dotted key or of a header, which starts at `first` and leads on from `table`."""

    table: Path
    first: int
    start: int
    end: int


class Pair(NamedTuple):
    """A key with its value, under the header of `table` or between its braces."""

    table: Path
    path: Path
    start: int
    end: int
    is_inline: bool


def parse(text: str, findings: Findings) -> Json | None:
    """The tables, or None if the text cannot be parsed. Bytes that are not UTF-8 are surrogates in `text`.

    Flux's parser is older than TOML 1.0. It takes any bytes in a comment and a comma before `}`, and refuses some
    values that are TOML today.
    """
    lines = text.split("\n")
    most_dots = max(line.count(".") for line in lines)
    if most_dots >= NESTING and (offset := _overlong_key(text)) is not None:
        findings.offset = offset
        findings.add("limit-nesting", (), _TOO_DEEP)
        return None
    try:
        tables = tomllib.loads(_without_closing_commas(text))
    except RecursionError:
        tables = None
    except ValueError as error:
        _report_syntax(str(error), text, findings)
        return None
    if tables is None or _nests_too_deep(tables):
        findings.add("limit-nesting", (), _TOO_DEEP)
        return None
    _check_value(tables, (), findings)
    # Finding every key's place is slow, so it is done only for a text that may have a spelling that Flux refuses.
    if most_dots >= _DEEPEST_HEADER or any(line.count("{") != line.count("}") for line in lines):
        for path, message in KeyIndex(text).refused:
            findings.add("toml-unsupported", path, message, at_key=True)
    return tables


def leaves(value: Any, path: Path = (), *, in_arrays: bool = True) -> dict[Path, Any]:
    """The values inside tables, and `in_arrays` of tables, by path. An empty table is a value too."""
    if isinstance(value, Mapping) and value:
        inside: Any = value.items()
    elif in_arrays and isinstance(value, list) and value and isinstance(value[0], Mapping):
        inside = enumerate(value)
    else:
        return {path: value}
    return {at: leaf for step, item in inside for at, leaf in leaves(item, (*path, step), in_arrays=in_arrays).items()}


def comments(text: str) -> Iterator[tuple[str, int]]:
    """Each comment, with its offset."""
    return ((found[0], found.start()) for found in _TOKEN.finditer(text) if found[0][0] == "#")


def _overlong_key(text: str) -> int | None:
    """The offset of the dot at which a key gets too many parts. tomllib's cost grows with the square of those."""
    dots = 0
    for token, offset in _tokens(text):
        if token in _ENDS_OF_KEY:
            dots = 0
        elif token == ".":
            dots += 1
            if dots == NESTING:
                return offset
    return None


def _without_closing_commas(text: str) -> str:
    return _CLOSING_COMMA.sub(lambda found: found[1] or " ", text) if re.search(r",[ \t]*\}", text) else text


def _report_syntax(reason: str, text: str, findings: Findings) -> None:
    findings.offset = len(text.rstrip())
    if (place := _PLACE.search(reason)) and place[1]:
        line, column = int(place[1]), int(place[2])
        line_start = sum(len(earlier) + 1 for earlier in text.split("\n")[: line - 1])
        findings.offset = min(line_start + column - 1, len(text))
    rest = text[findings.offset :].partition("\n")[0].removesuffix("\r")
    if _has_stray_byte(rest[:1]) or "\0" in text[:2]:
        findings.add("not-utf8", (), _NOT_UTF8)
        return
    if rest.startswith("\r"):
        findings.add("toml-syntax", (), "a line ends in a carriage return alone; save the file with Unix line endings")
        return
    # The text itself shows what the parser's message does not, such as a no-break space.
    where = f", at {quote(rest, 40)}" if rest else ""
    findings.add("toml-syntax", (), f"this is not TOML: {shorten(_PLACE.sub('', reason), 200)}{where}")


def _nests_too_deep(tables: Json) -> bool:
    level: list[Any] = [tables]
    for _ in range(NESTING):
        inside = (item for value in level for item in (value.values() if type(value) is dict else value))
        level = [item for item in inside if type(item) is dict or type(item) is list]
    return bool(level)


def _check_value(value: Any, path: Path, findings: Findings) -> None:
    if type(value) is dict:
        for key, item in value.items():
            if _has_stray_byte(key):
                findings.add("not-utf8", (*path, key), _NOT_UTF8, at_key=True)
            if type(item) is not str or not item.isascii():
                _check_value(item, (*path, key), findings)
    elif type(value) is list:
        if len(set(map(type, value))) > 1:
            findings.add("toml-unsupported", path, "Flux refuses an array whose items are of different types")
        for index, item in enumerate(value):
            _check_value(item, (*path, index), findings)
    elif type(value) is str and _has_stray_byte(value):
        findings.add("not-utf8", path, _NOT_UTF8)
        findings.settle(path)
    elif type(value) in (date, time) or (type(value) is float and not math.isfinite(value)):
        findings.add("toml-unsupported", path, f"Flux refuses {value} as a value; put it in quotes")
        findings.settle(path)
    elif type(value) is datetime and value.year < 1970:
        findings.add("toml-unsupported", path, "Flux refuses a time before 1970; put it in quotes")


class KeyIndex:
    """Where each key and value is, in a text that has been parsed without error."""

    def __init__(self, text: str) -> None:
        self.places: dict[Path, Place] = {(): Place(0, 0)}
        self.mentions: dict[Path, list[Mention]] = {}
        self.pairs: list[Pair] = []
        # Where each value after "=" or in an array ends.
        self.ends: dict[Path, int] = {}
        # Where the header of each table ends, if it has one.
        self.headers: dict[Path, int] = {}
        # What the text spells in a way that Flux refuses, though its value is valid.
        self.refused: list[tuple[Path, str]] = []
        self._last_index: dict[Path, int] = {}
        self._tokens = _tokens(text)
        self._token, self._offset = "", 0
        self._advance()
        table: Path = ()
        while self._token:
            if self._token == "\n":
                self._advance()
            elif self._token == "[":
                table = self._header()
            else:
                self._key_and_value(table, is_inline=False)

    def offset(self, path: Path, *, at_key: bool) -> int:
        while path not in self.places:
            path = path[:-1]
        return self.places[path].key if at_key else self.places[path].value

    def _advance(self) -> None:
        self._last_end = self._offset + len(self._token)
        self._token, self._offset = next(self._tokens, ("", 0))

    def _keys(self, table: Path) -> Iterator[tuple[str, Mention]]:
        """The parts of a dotted key, each with its place."""
        first = self._offset
        while True:
            key = self._token
            if key[0] in "\"'":
                key = tomllib.loads(f"key = {key}")["key"]
            yield key, Mention(table, first, self._offset, self._offset + len(self._token))
            self._advance()
            if self._token != ".":
                return
            self._advance()

    def _note(self, path: Path, mention: Mention) -> None:
        self.places.setdefault(path, Place(mention.start, mention.start))
        self.mentions.setdefault(path, []).append(mention)

    def _header(self) -> Path:
        start = self._offset
        self._advance()
        if is_array := self._token == "[":
            self._advance()
        keys = list(self._keys(()))
        path: Path = ()
        for key, mention in keys:
            # A name that goes through an array of tables means that array's latest table.
            if path in self._last_index:
                path = (*path, self._last_index[path])
            path = (*path, key)
            self._note(path, mention)
        # A table's own header is a better place than that of a table inside it.
        if not is_array:
            self.places[path] = Place(mention.start, mention.start)
        else:
            self._last_index[path] = self._last_index.get(path, -1) + 1
            path = (*path, self._last_index[path])
            self.places[path] = Place(start, start)
        if len(keys) > _DEEPEST_HEADER:
            self.refused.append((path, f"Flux refuses a header with more than {_DEEPEST_HEADER} parts"))
        while self._token == "]":
            self._advance()
        self.headers[path] = self._last_end
        return path

    def _key_and_value(self, table: Path, *, is_inline: bool) -> None:
        path = table
        for key, mention in self._keys(table):
            path = (*path, key)
            self._note(path, mention)
        self._advance()
        self.places[path] = Place(mention.start, self._offset)
        self._value(path)
        self.pairs.append(Pair(table, path, mention.first, self._last_end, is_inline))

    def _value(self, path: Path) -> None:
        closing = {"[": "]", "{": "}"}.get(self._token)
        if not closing:
            while self._token not in ("", "\n", ",", "]", "}"):
                self._advance()
            self.ends[path] = self._last_end
            return
        self._advance()
        index, has_line_break = 0, False
        while self._token != closing:
            if self._token in (",", "\n"):
                has_line_break |= self._token == "\n"
                self._advance()
            elif closing == "}":
                self._key_and_value(path, is_inline=True)
            else:
                self.places[(*path, index)] = Place(self._offset, self._offset)
                self._value((*path, index))
                index += 1
        if has_line_break and closing == "}":
            self.refused.append((path, "Flux refuses a line break between { and }; put the table on one line"))
        self._advance()
        self.ends[path] = self._last_end


def _tokens(text: str) -> Iterator[tuple[str, int]]:
    return ((found[0], found.start()) for found in _TOKEN.finditer(text) if found[0][0] != "#")
