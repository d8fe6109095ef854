"""JSON values in Python."""

from __future__ import annotations

import json
import marshal
from abc import ABC, abstractmethod
from collections.abc import Container, Iterator
from typing import Any

Json = dict[str, Any]

_encode = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode


class RepeatedKeys(dict[str, Any]):
    """An object whose text had some keys more than once."""

    repeated: list[str]


class Packed(ABC):
    """The value of a key, held in a form that is smaller than dicts and lists."""

    __slots__ = ()

    @abstractmethod
    def pieces(self, *, lines: bool = False) -> Iterator[str]:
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
    try:
        return _encode(value)
    except TypeError:
        return "".join(pieces_of(value, lines=lines))


def pieces_of(value: Any, *, lines: bool = False) -> Iterator[str]:
    """As `to_json`, for a value that is packed or an object with something packed in it."""
    if isinstance(value, Packed):
        yield from value.pieces(lines=lines)
        return
    for index, (key, item) in enumerate(value.items()):
        yield "," if index else "{"
        yield f"{_encode(key)}:"
        try:
            yield _encode(item)
        except TypeError:
            yield from pieces_of(item, lines=lines)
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
