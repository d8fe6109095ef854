"""JSON values in Python."""

from __future__ import annotations

import json
import marshal
from abc import ABC, abstractmethod
from collections.abc import Container, Iterable, Iterator
from json.encoder import encode_basestring_ascii
from typing import Any

Json = dict[str, Any]


class RepeatedKeys(dict[str, Any]):
    """An object whose text had some keys more than once."""

    repeated: list[str]


class Packed(ABC):
    """The value of a key, held in a form that is smaller than dicts and lists."""

    __slots__ = ()

    @abstractmethod
    def pieces(self, *, lines: bool = False) -> Iterable[str]:
        """The value as compact JSON, in pieces, so that a long text is put together only once.

        With `lines`, each item of a packed array has a line of its own.
        """


class PackedArray(Packed):
    """An array that is packed while it is decoded, so that its items never all exist at once."""

    __slots__ = ()

    @abstractmethod
    def extend(self, items: list[Any]) -> int:
        """Take items, which are of no use afterwards. Returns how many keys their top three levels have."""


def to_json(value: Any, *, lines: bool = False) -> str:
    """Compact JSON, as Flux writes it. With `lines`, each item of a packed array has a line of its own."""
    found: list[Packed] = []

    def stand_in(packed: Packed) -> str:
        found.append(packed)
        # No value that has been read has a NUL.
        return "\0"

    text = json.JSONEncoder(separators=(",", ":"), check_circular=False, default=stand_in).encode(value)
    if not found:
        return text
    around = text.split('"\\u0000"')
    pieces = around[:1]
    for packed, after in zip(found, around[1:]):
        pieces += (*packed.pieces(lines=lines), after)
    return "".join(pieces)


def object_pieces(value: Json, *, lines: bool = False) -> Iterator[str]:
    """As `Packed.pieces`, for an object of which some values are packed."""
    opening = "{"
    for key, item in value.items():
        yield f"{opening}{encode_basestring_ascii(key)}:"
        yield from item.pieces(lines=lines) if isinstance(item, Packed) else [to_json(item)]
        opening = ","
    yield "}"


def copy(value: Any) -> Any:
    """A deep copy of a value that is known to be JSON, with nothing packed in it."""
    try:
        # Several times quicker than JSON. Later versions of marshal would keep two equal objects as one.
        return marshal.loads(marshal.dumps(value, 2))
    except ValueError:
        return json.loads(to_json(value))


def unpack(value: Json, but: Container[str]) -> None:
    """Turn whatever is packed in an object back into plain JSON, in place."""
    for key, item in value.items():
        if key not in but and isinstance(item, Packed):
            value[key] = copy(item)
        elif key not in but and type(item) is dict:
            unpack(item, ())
