"""Editing TOML text in place. tomlkit writes each key and value, and the text around them stays."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

import tomlkit

from .._config import toml
from .._config.toml import KeyIndex, Pair
from .._findings.edits import Path
from .._findings.findings import Findings
from .text import Replacement, line_break, replaced


class _Line(NamedTuple):
    text: str
    # With the space before it.
    comment: str = ""


class TomlText:
    """Each edit is a list of replacements, or None if it cannot be made."""

    def __init__(self, text: str, tables: Mapping[str, Any]) -> None:
        self._text = text
        self._index = KeyIndex(text)
        self._values = toml.leaves(tables)
        self._newline = line_break(text)

    def rename(self, path: Path, name: str) -> list[Replacement] | None:
        mentions = self._index.mentions.get(path, ())
        renamed = [Replacement(each.start, each.end, self._key_like(each.start, name)) for each in mentions]
        target = (*path[:-1], name)
        # Two tables become one only if TOML lets their headers stand together.
        if target in self._index.places and not self._gives(renamed, self._moved(path, target)):
            return None
        return renamed or None

    def move(self, path: Path, table: Path) -> list[Replacement] | None:
        target = (*table, path[-1])
        if path not in self._index.mentions or table[: len(path)] == path:
            return None
        ways = [self._with_other_prefix(path, target), self._relocated(path, table)]
        if table in self._index.headers:
            ways.reverse()
        return next((way for way in ways if way and self._gives(way, self._moved(path, target))), None)

    def set(self, path: Path, value: Any) -> list[Replacement] | None:
        written = tomlkit.item(value).as_string()
        if end := self._index.ends.get(path):
            start = self._index.places[path].value
            if self._text[start] == "'" and written == f'"{value}"' and "'" not in written:
                written = tomlkit.string(value, literal=True).as_string()
            return [Replacement(start, end, written)]
        if path in self._index.places:
            return None
        added = self._added(path[:-1], [_Line(f"{_toml_key(path[-1:])} = {written}")], ())
        return added if added and self._gives(added, {**self._values, **toml.leaves(value, path)}) else None

    def _with_other_prefix(self, path: Path, target: Path) -> list[Replacement] | None:
        """Leave each line where it is, and give it another dotted key or header."""
        mentions = self._index.mentions[path]
        if any(target[: len(each.table)] != each.table for each in mentions):
            return None
        return [Replacement(each.first, each.end, _toml_key(target[len(each.table) :])) for each in mentions]

    def _relocated(self, path: Path, table: Path) -> list[Replacement] | None:
        """Take the lines of a key to another table, each with its comment."""
        pairs = [pair for pair in self._index.pairs if pair.path[: len(path)] == path and len(pair.table) < len(path)]
        mentions = self._index.mentions[path]
        if len(pairs) != len(mentions):
            return None
        lines = [
            _Line(self._text[each.start : pair.end], "" if pair.is_inline else self._rest_of_line(pair.end))
            for each, pair in zip(mentions, pairs)
        ]
        added = self._added(table, lines, pairs)
        return added and [*added, *map(self._removal, pairs)]

    def _added(self, table: Path, lines: list[_Line], leaving: Collection[Pair]) -> list[Replacement] | None:
        """Add lines after the last pair of a table, not counting the pairs that are `leaving` it."""
        pairs = [pair for pair in self._index.pairs if pair not in leaving]
        # The nearest table that can take a dotted key: the one itself, or one whose lines already reach into it.
        for length in range(len(table), 0, -1):
            outer = table[:length]
            inside = [pair for pair in pairs if len(pair.table) <= length and pair.path[:length] == outer]
            last = next((pair for pair in reversed(inside) if len(pair.path) > length), None)
            is_open = length == len(table) or (last and (last.is_inline or len(last.table) < length))
            if last and is_open:
                prefix = "".join(f"{_toml_key((step,))}." for step in table[len(last.table) :])
                return self._after(last, [_Line(prefix + text, comment) for text, comment in lines])
            if length == len(table) and table in self._index.headers:
                return [self._lines_after(self._index.headers[table], "", lines)]
            if outer in self._index.places:
                break
        end = len(self._text.rstrip())
        heading = [_Line(f"[{_toml_key(table)}]")]
        if end:
            heading.insert(0, _Line(""))
        return [self._lines_after(end, "", heading + lines)]

    def _after(self, last: Pair, lines: list[_Line]) -> list[Replacement] | None:
        if not last.is_inline:
            return [self._lines_after(last.end, self._text[self._line_start(last.start) : last.start], lines)]
        # An inline table has no room for a comment.
        if any(line.comment.strip() for line in lines):
            return None
        return [Replacement(last.end, last.end, "".join(f", {line.text}" for line in lines))]

    def _lines_after(self, offset: int, margin: str, lines: list[_Line]) -> Replacement:
        end = offset + len(self._rest_of_line(offset))
        return Replacement(end, end, "".join(self._newline + margin + text + comment for text, comment in lines))

    def _removal(self, pair: Pair) -> Replacement:
        text = self._text
        if not pair.is_inline:
            start, end = self._line_start(pair.start), pair.end + len(self._rest_of_line(pair.end))
            if start:
                return Replacement(start - (2 if text.endswith("\r\n", 0, start) else 1), end, "")
            return Replacement(0, text.find("\n", end) + 1 or end, "")
        before, after = text[: pair.start].rstrip(" \t"), text[pair.end :].lstrip(" \t")
        if before.endswith(","):
            return Replacement(len(before) - 1, pair.end, "")
        if after.startswith(","):
            return Replacement(pair.start, len(text) - len(after[1:].lstrip(" \t")), "")
        return Replacement(pair.start, pair.end, "")

    def _line_start(self, offset: int) -> int:
        return self._text.rfind("\n", 0, offset) + 1

    def _rest_of_line(self, offset: int) -> str:
        end = self._text.find("\n", offset)
        return self._text[offset:] if end < 0 else self._text[offset:end].removesuffix("\r")

    def _key_like(self, start: int, name: str) -> str:
        written, quote = _toml_key((name,)), self._text[start]
        return f"{quote}{name}{quote}" if quote in "\"'" and written == name else written

    def _moved(self, path: Path, target: Path) -> dict[Path, Any]:
        size = len(path)
        return {(*target, *at[size:]) if at[:size] == path else at: value for at, value in self._values.items()}

    def _gives(self, replacements: list[Replacement], expected: dict[Path, Any]) -> bool:
        """Whether the text is still TOML after an edit, with just the values that were meant."""
        tables = toml.parse(replaced(self._text, replacements), Findings())
        return tables is not None and _without_empty_tables(toml.leaves(tables)) == _without_empty_tables(expected)


def _without_empty_tables(values: dict[Path, Any]) -> dict[Path, Any]:
    return {path: value for path, value in values.items() if value != {}}


def _toml_key(path: Path) -> str:
    """A dotted key, quoted where it must be. Like a header, it leaves out positions in arrays of tables."""
    return ".".join(tomlkit.key(step).as_string() for step in path if isinstance(step, str))
