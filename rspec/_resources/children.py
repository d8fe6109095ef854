"""What one rank holds: ids of cores, of GPUs and of any other kind."""

from __future__ import annotations

from collections.abc import Callable
from functools import lru_cache

from .._ids import ranges
from .._ids.ranges import Ranges


class Ids(str):
    """An idset in its shortest text, which also knows its ranges.

    Ranks are grouped by what they hold all the time. A string keeps its hash.
    """

    __slots__ = ("ranges", "text")
    ranges: Ranges
    # The same as a plain string, which is what JSON values hold.
    text: str


# Sorted by kind, and without empty idsets, so that equal children are equal tuples.
Children = tuple[tuple[str, Ids], ...]


def _make(held: Ranges) -> Ids:
    ids = Ids(text := ranges.to_text(held))
    ids.ranges, ids.text = held, text
    return ids


def _parse(kind: str, text: str) -> tuple[str, Ids]:
    return kind, ids_of(ranges.parse(text))


# A cluster's nodes share a few idsets. Only short ones are kept, which bounds the caches in bytes.
_make_short = lru_cache(maxsize=8192)(_make)
_parse_short = lru_cache(maxsize=8192)(_parse)


def ids_of(held: Ranges) -> Ids:
    return _make_short(held) if len(held) <= 16 else _make(held)


def parse_ids(text: str) -> Ids:
    return parse_child("", text)[1]


def parse_child(kind: str, text: str) -> tuple[str, Ids]:
    """An item of Children. Jobs share the very same one, which spares the cycle collector thousands of visits."""
    return _parse_short(kind, text) if len(kind) + len(text) <= 68 else _parse(kind, text)


def children_of(held: dict[str, Ranges]) -> Children:
    return tuple((kind, ids_of(held[kind])) for kind in sorted(held) if held[kind])


def as_json(children: Children) -> dict[str, str]:
    return {kind: ids.text for kind, ids in children}


def size(children: Children) -> int:
    return sum(ranges.size(ids.ranges) for _, ids in children)


def _between_ids(operation: Callable[[Ranges, Ranges], Ranges]) -> Callable[[Ids, Ids], Ids]:
    """The same few short idsets, such as those of GPUs, meet on node after node."""

    def apply(left: Ids, right: Ids) -> Ids:
        return ids_of(operation(left.ranges, right.ranges))

    remembered = lru_cache(maxsize=1024)(apply)
    return lambda left, right: remembered(left, right) if len(left) + len(right) <= 16 else apply(left, right)


_union = _between_ids(ranges.union)
_intersection = _between_ids(ranges.intersection)
_difference = _between_ids(ranges.difference)


def unite(left: Children, right: Children) -> Children:
    held = dict(left)
    for kind, ids in right:
        own = held.get(kind)
        held[kind] = ids if own is None or own == ids else _union(own, ids)
    return tuple(held.items() if len(held) == len(left) else sorted(held.items()))


def intersect(left: Children, right: Children) -> Children:
    other = dict(right)
    return tuple(
        [(kind, shared) for kind, ids in left if kind in other and (shared := _intersection(ids, other[kind]))]
    )


def subtract(left: Children, right: Children) -> Children:
    other = dict(right)
    kept = []
    for kind, ids in left:
        if kind not in other:
            kept.append((kind, ids))
        elif rest := _difference(ids, other[kind]):
            kept.append((kind, rest))
    return tuple(kept)


def from_zero(children: Children) -> Children:
    """Number ids from 0, as a sub-instance sees them. GPUs keep theirs, which name devices."""
    return tuple((kind, ids if kind == "gpu" else ids_of(((0, ranges.size(ids.ranges)),))) for kind, ids in children)


def bracketed(noun: str, ids: str) -> str:
    """`core3` or `core[0-3]`, as Flux abbreviates."""
    return f"{noun}{ids}" if ids.isdigit() else f"{noun}[{ids}]"


def short_text(children: Children) -> str:
    return ",".join(bracketed(kind, ids) for kind, ids in children)
