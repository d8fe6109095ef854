"""A file of conf.d, written from top to bottom with its comments."""

from __future__ import annotations

import re
import textwrap
from typing import Any

import tomlkit
from tomlkit.items import Table

from ..._findings.messages import printable

# Marks a line that only the administrator can get right.
CHECK = "CHECK"
_WIDTH = 100
_IN_BACKTICKS = re.compile("`([^`]+)`")
_NO_BREAK = "\N{NO-BREAK SPACE}"


def _as_typed(found: re.Match[str]) -> str:
    """A keyword of the library becomes the command's option, and a command stays on one line."""
    return f"--{found[1].replace('_', '-')}" if found[1].isidentifier() else found[0].replace(" ", _NO_BREAK)


class ConfFile:
    def __init__(self) -> None:
        # A document for each table, since tomlkit would move a comment that precedes a header.
        self._parts = [tomlkit.document()]
        self._table: Table | None = None

    def comment(self, sentence: str) -> None:
        """A comment inside the current table."""
        text = _IN_BACKTICKS.sub(_as_typed, printable(sentence))
        lines = textwrap.wrap(f"{text[0].upper()}{text[1:]}.", _WIDTH, break_long_words=False, break_on_hyphens=False)
        container = self._parts[-1] if self._table is None else self._table
        for line in lines:
            container.add(tomlkit.comment(line.replace(_NO_BREAK, " ")))

    def table(self, *path: str, is_item: bool = False, allowing: str = "") -> None:
        """Begin a table, or an item of an array of tables. `allowing` is a rule to allow on its header."""
        self._table = tomlkit.table(is_super_table=False)
        if allowing:
            self._table.comment(f"rspec: ignore {allowing}")
        inner: Any = self._table
        if is_item:
            inner = tomlkit.aot()
            inner.append(self._table)
        for key in reversed(path[1:]):
            inner = tomlkit.table(is_super_table=True).add(key, inner)
        self._parts.append(tomlkit.document().add(path[0], inner))  # type: ignore[arg-type]

    def set(self, dotted_key: str, value: Any, *, allowing: str = "") -> None:
        assert self._table is not None
        item = tomlkit.item(value)
        if allowing:
            item.comment(f"rspec: ignore {allowing}")
        self._table.add(tomlkit.key(dotted_key.split(".")) if "." in dotted_key else dotted_key, item)

    def text(self) -> str:
        return "\n\n".join(filter(None, (tomlkit.dumps(part).strip() for part in self._parts))) + "\n"
