"""The two reasons for which a well-formed job gets no resources, and the sentences that give them."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from typing import TYPE_CHECKING, NamedTuple

from .._findings.errors import Error
from .._findings.messages import counted, listed, near_miss, quote, shorten
from .._public import public

if TYPE_CHECKING:
    from .jobspec import JobRequest
    from .slots import Amounts

_NOUNS = {"core": "core", "gpu": "GPU"}


@public
class Busy(Error):
    """The job must wait: it would fit if other jobs ended, or if resources that are down came up.

    The message says what the job needs, and how much of that there is.
    """


@public
class Unsatisfiable(Error):
    """Waiting cannot help the job: it would not fit even if all resources were free and up.

    It is also raised for a queue that does not exist, and by `Pool.allocate` once the inventory has expired.
    """


class Shortage(NamedTuple):
    """A job wants more nodes, or more slots, than were found."""

    wanted: int
    found: int
    # What each of them must have, as far as that sets the limit.
    amounts: Amounts
    # The unit of each kind of consumable.
    units: Mapping[str, str]


def busy(request: JobRequest, shortage: Shortage, *, nodes_down: int, nodes_partly_down: int) -> Busy:
    message = f"{_sentence(request, shortage, is_busy=True)} right now"
    if nodes_down:
        message += f"; {counted(nodes_down, 'node is', 'nodes are')} down"
    if nodes_partly_down:
        message += f"; {counted(nodes_partly_down, 'node has', 'nodes have')} resources that the graph marks down"
    return Busy(message)


def unsatisfiable(request: JobRequest, shortage: Shortage, known_kinds: Collection[str]) -> Unsatisfiable:
    # A count of what is not there at all would suggest that asking for less could help.
    for leaf in request.shape.leaves:
        if leaf.kind not in _NOUNS and leaf.kind not in known_kinds:
            meant = near_miss(leaf.kind, known_kinds)
            hint = f"; did you mean {quote(meant)}?" if meant else ""
            return Unsatisfiable(f"the job needs {quote(leaf.kind)}, but the inventory has none to grant{hint}")
    return Unsatisfiable(_sentence(request, shortage, is_busy=False))


def _sentence(request: JobRequest, shortage: Shortage, *, is_busy: bool) -> str:
    """Such as `the job needs 3 nodes with 2 free GPUs each, but queue batch has only 1`."""
    shape = request.shape
    how_many = f"only {shortage.found:,}" if shortage.found else "none"
    if shape.nodes is None:
        noun, supply = "slot", f"room for {how_many}"
    elif shape.exclusive:
        noun, supply = "whole node", f"{how_many} idle" if is_busy else how_many
    else:
        noun, supply = "node", how_many
    demand = counted(shortage.wanted, noun)
    if shortage.amounts:
        adjective = "free " if is_busy and not shape.exclusive else ""
        amounts = [_amount_text(kind, amount, shortage.units, adjective) for kind, amount in shortage.amounts]
        demand += f" with {listed(amounts)}"
        if shortage.wanted > 1:
            demand += " each"
    place = f"queue {shorten(request.queue)}" if request.queue else "the inventory"
    if request.constraints not in (None, "{}"):
        place = f"under its constraints {place}"
    return f"the job needs {demand}, but {place} has {supply}"


def _amount_text(kind: str, amount: int, units: Mapping[str, str], adjective: str) -> str:
    if kind in _NOUNS:
        return counted(amount, adjective + _NOUNS[kind])
    unit = f" {shorten(units[kind])}" if units.get(kind) else ""
    return f"{amount:,}{unit} of {adjective}{shorten(kind)}"
