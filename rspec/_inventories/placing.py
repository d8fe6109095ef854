"""What to go by for a node, a core or a GPU that is new."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Mapping, Sequence
from typing import TypeVar

from .._resources import children as child
from .._resources.children import Children

Place = TypeVar("Place")


def unlikeness(model: Children, wanted: Children) -> tuple[int, int]:
    """Sorts the best model for a node first. Whether it has GPUs at all says more than the number of its cores."""
    differing = child.size(child.subtract(wanted, model)) + child.size(child.subtract(model, wanted))
    return len(dict(model).keys() ^ dict(wanted).keys()), differing


def guessed_places(missing: Sequence[int], known: Mapping[int, Place]) -> dict[int, Place]:
    """Machines are mostly even, so try equal shares first. Failing that, an id joins the one before it."""
    ids = sorted(known)
    places = list(dict.fromkeys(known[number] for number in ids))
    share, rest = divmod(max(ids[-1], *missing) + 1, len(places))
    if not rest and all(places[number // share] == place for number, place in known.items()):
        return {number: places[number // share] for number in missing}
    return {number: known[ids[max(bisect_left(ids, number) - 1, 0)]] for number in missing}
