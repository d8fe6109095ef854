"""The two reasons for which a well-formed job gets no resources, and the sentences that give them."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple, Optional, TypeVar

from .._findings.errors import Error
from .._findings.messages import counted, listed, near_miss, quote, shorten
from .._public import public

if TYPE_CHECKING:
    from .jobspec import JobRequest
    from .slots import Amounts

_NOUNS = {"core": "core", "gpu": "GPU"}


class _NoPlacement(Error):
    """A scheduler meets these on every pass and reads few, so the message is built when it is read."""

    resource: Optional[str] = None
    needed: Optional[int] = None
    found: Optional[int] = None
    each: Optional[dict[str, int]] = None
    queue: Optional[str] = None
    _build_message: Optional[Callable[[], str]] = None

    @property
    def args(self) -> tuple[Any, ...]:
        if self._build_message:
            self.args = (self._build_message(),)
        return super().args

    @args.setter
    def args(self, args: tuple[Any, ...]) -> None:
        vars(self).pop("_build_message", None)
        Error.__init__(self, *args)

    def __str__(self) -> str:
        return str(Error(*self.args))

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(map(repr, self.args))})"

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), self.args, vars(self)


@public
class Busy(_NoPlacement):
    """The job must wait: it would fit if jobs or reservations ended, or if resources that are down came up.

    The message says what is short, and so do these fields:

    - `resource`: the type that the job counts, such as "node" or "slot".
    - `needed`, `found`: how many of those it needs, and how many there is room for.
    - `each`: the amounts that each of them must have, such as `{"gpu": 2}`, as far as those set the limit.
    - `queue`: the job's queue, or None.
    - `nodes_down`, `nodes_reserved`: how many nodes the job could use if they were not down, or not reserved.
    """

    nodes_down: int = 0
    nodes_reserved: int = 0


@public
class Unsatisfiable(_NoPlacement):
    """Waiting cannot help the job: it would not fit even if all resources were free and up.

    `resource`, `needed`, `found`, `each` and `queue` are as in `Busy`. It is also raised for a queue that does not
    exist, and by `Pool.allocate` once the inventory has expired; those fields are then None.
    """


_Refusal = TypeVar("_Refusal", bound=_NoPlacement)


class Shortage(NamedTuple):
    """A job wants more of one type, such as nodes or slots, than were found."""

    kind: str
    wanted: int
    found: int
    # What each of them must have, as far as that sets the limit.
    amounts: Amounts
    # The unit of each kind of consumable.
    units: Mapping[str, str]
    exclusive: bool = False
    # What is wanted, in words, where the fields above cannot say it.
    need: str = ""


class Scope(NamedTuple):
    """Where a job was tried, beside its queue and constraints."""

    is_within_ranks: bool = False
    # The type of the vertex under which all its nodes must be.
    together: str | None = None


def busy(request: JobRequest, shortage: Shortage, scope: Scope, *, down: int, partly_down: int, reserved: int) -> Busy:
    def message() -> str:
        notes = (
            (down, "node is", "nodes are", "down"),
            (partly_down, "node has", "nodes have", "resources that are down"),
            (reserved, "node is", "nodes are", "reserved before the job would end"),
        )
        clauses = [f"{counted(count, one, many)} {state}" for count, one, many, state in notes if count]
        return "; ".join([f"{_sentence(request, shortage, scope, is_busy=True)} right now", *clauses])

    error = _filled(Busy(), request, shortage, message)
    error.nodes_down, error.nodes_reserved = down, reserved
    return error


def unsatisfiable(request: JobRequest, shortage: Shortage, scope: Scope, known_kinds: Collection[str]) -> Unsatisfiable:
    # A count of what is not there at all would suggest that asking for less could help.
    for kind in request.shape.kinds:
        if kind not in _NOUNS and kind not in known_kinds:
            message = partial(_lacking, f"the job needs {quote(kind)}", "none to grant", kind, known_kinds)
            return _filled(Unsatisfiable(), request, shortage, message)
    return _filled(Unsatisfiable(), request, shortage, partial(_sentence, request, shortage, scope, is_busy=False))


def no_such_group(request: JobRequest, kind: str, known_kinds: Collection[str]) -> Unsatisfiable:
    message = partial(_lacking, f"the job must be in one {quote(kind)}", "none that holds nodes", kind, known_kinds)
    return _filled(Unsatisfiable(), request, Shortage(kind, 1, 0, (), {}), message)


def _filled(error: _Refusal, request: JobRequest, shortage: Shortage, message: Callable[[], str]) -> _Refusal:
    error.resource, error.needed, error.found = shortage.kind, shortage.wanted, shortage.found
    error.each, error.queue, error._build_message = dict(shortage.amounts), request.queue, message
    return error


def _lacking(demand: str, supply: str, kind: str, known_kinds: Collection[str]) -> str:
    meant = near_miss(kind, known_kinds)
    hint = f"; did you mean {quote(meant)}?" if meant and meant != kind else ""
    return f"{demand}, but the inventory has {supply}{hint}"


def _sentence(request: JobRequest, shortage: Shortage, scope: Scope, *, is_busy: bool) -> str:
    """Such as `the job needs 3 nodes with 2 free GPUs each, but queue batch has only 1`."""
    supply = f"only {shortage.found:,}" if shortage.found else "none"
    if shortage.kind == "slot":
        supply = f"room for {supply}"
    elif shortage.exclusive and is_busy:
        supply += " idle"
    demand = shortage.need or _demand(shortage, is_busy=is_busy)
    place = f"queue {shorten(request.queue)}" if request.queue else "the inventory"
    if scope.together:
        demand += f" in one {shorten(scope.together)}"
        place = f"the best {shorten(scope.together)} of {place}"
    if scope.is_within_ranks:
        place = f"on the ranks given {place}"
    if request.constraints not in (None, "{}"):
        place = f"under its constraints {'and ' if scope.is_within_ranks else ''}{place}"
    return f"the job needs {demand}, but {place} has {supply}"


def _demand(shortage: Shortage, *, is_busy: bool) -> str:
    demand = counted(shortage.wanted, f"whole {shortage.kind}" if shortage.exclusive else shortage.kind)
    if not shortage.amounts:
        return demand
    adjective = "free " if is_busy and not shortage.exclusive else ""
    amounts = [amount_text(kind, amount, shortage.units, adjective) for kind, amount in shortage.amounts]
    return f"{demand} with {listed(amounts)}{' each' if shortage.wanted > 1 else ''}"


def amount_text(kind: str, amount: int, units: Mapping[str, str], adjective: str) -> str:
    if kind in _NOUNS:
        return counted(amount, adjective + _NOUNS[kind])
    unit = f" {shorten(units[kind])}" if units.get(kind) else ""
    return f"{amount:,}{unit} of {adjective}{shorten(kind)}"
