"""Node: one rank of a document."""

from typing import NamedTuple

from .._ids.idset import IdSet
from .._public import public


@public
class Node(NamedTuple):
    """One rank of a document."""

    rank: int
    host: str
    children: dict[str, IdSet]
    properties: frozenset[str]
