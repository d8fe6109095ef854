"""Node: one rank of a document."""

from typing import NamedTuple

from .._ids.idset import IdSet
from .._public import public


@public
class Node(NamedTuple):
    """One rank of a document, as `Document.nodes` yields it.

    `rank` is the broker's rank and `host` is its host name. `children` maps each kind of child, such as "core" or
    "gpu", to its ids. `properties` has the names of the rank's properties.
    """

    rank: int
    host: str
    children: dict[str, IdSet]
    properties: frozenset[str]
