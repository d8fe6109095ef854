"""Decoding a large text whose long arrays are packed a piece at a time."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from typing import Any, Union

from .._findings.findings import Findings, Path
from .._findings.limits import NESTING
from .copying import checked_copy
from .decoder import Decoder, may_nest_too_deep
from .values import Json, PackedArray

# The keys that lead to each such array, and what packs it.
Routes = Mapping[str, Union["Routes", type[PackedArray]]]

# Small enough for the items of a piece to stay in the processor's cache.
_PIECE = 2**15
_BETWEEN_OBJECTS = r"\}[ \t\r\n]*,[ \t\r\n]*\{"


class PackingDecoder(Decoder):
    """Follows the routes to the long arrays and packs them. On any surprise, Decoder reads the text instead."""

    __slots__ = ("_routes",)

    def __init__(self, text: str, routes: Routes) -> None:
        super().__init__(text)
        self._routes = routes

    def value(self, start: int, findings: Findings) -> tuple[Any, int | None]:
        findings.offset = start
        try:
            with findings.undone_on_error():
                return self._along(self._routes, start, (), findings)
        except (ValueError, RecursionError):
            self._marks.clear()
        return super().value(start, findings) if self.is_json(start, findings) else (None, None)

    def _along(self, route: object, start: int, path: Path, findings: Findings) -> tuple[Any, int]:
        if isinstance(route, Mapping) and self.text.startswith("{", start):
            return self._object(route, start, path, findings)
        if isinstance(route, type) and self.text.startswith("[", start):
            return self._array(route(), start, path, findings)
        value, end = self._decode(self.text, start)
        is_suspect = self._needs_walk(self.text[start:end], path)
        return checked_copy(value, path, findings) if is_suspect else value, end

    def _object(self, routes: Routes, position: int, path: Path, findings: Findings) -> tuple[Json, int]:
        made: Json = {}
        while True:
            position = self.skip_blanks(position + 1)
            if not made and self.text.startswith("}", position):
                return made, position + 1
            key, position = self._decode(self.text, position)
            position = self.skip_blanks(position)
            if type(key) is not str or key in made or not key.isprintable() or not self.text.startswith(":", position):
                raise ValueError("an odd key")
            start = self.skip_blanks(position + 1)
            made[key], position = self._along(routes.get(key), start, (*path, key), findings)
            position = self.skip_blanks(position)
            if self.text.startswith("}", position):
                return made, position + 1
            if not self.text.startswith(",", position):
                raise ValueError("no comma")

    def _array(self, packed: PackedArray, start: int, path: Path, findings: Findings) -> tuple[PackedArray, int]:
        # The hook that sees repeated keys would double the cost. Here they show as more colons than keys.
        decode = json.JSONDecoder(**self._numbers).raw_decode
        find_gap = re.compile(_BETWEEN_OBJECTS).search
        position, length, count = start + 1, _PIECE, 0
        while True:
            gap = find_gap(self.text, position + length)
            piece = f"[{self.text[position : gap.start() + 1]}]" if gap else f"[{self.text[position:]}"
            try:
                items, end = decode(piece)
            except json.JSONDecodeError:
                if not gap:
                    raise
                # The gap may have been inside an item.
                length *= 2
                continue
            own = piece[:end]
            if self._is_suspect(own) or own.find("[", 1) > 0:
                packed.extend(self._checked_items(own, count, path, findings))
            elif packed.extend(items) != own.count(":"):
                self._checked_items(own, count, path, findings)
            if not gap or end < len(piece):
                return packed, position + end - 1
            position, length, count = gap.end() - 1, _PIECE, count + len(items)

    def _checked_items(self, piece: str, first: int, path: Path, findings: Findings) -> list[Any]:
        items: list[Any] = self._decode(piece, 0)[0]
        if self._needs_walk(piece, path):
            return [checked_copy(item, (*path, index), findings) for index, item in enumerate(items, first)]
        return items

    def _needs_walk(self, text: str, path: Path) -> bool:
        if may_nest_too_deep(text, NESTING - len(path)):
            raise ValueError("deep nesting")
        return self._is_suspect(text)
