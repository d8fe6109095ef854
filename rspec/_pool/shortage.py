"""Saying what a job is short of."""

from __future__ import annotations

from .._findings.messages import counted, listed, near_miss, quote, shorten
from .jobspec import Request
from .machine import Machine
from .placing import Placer
from .stock import Need, totals

_NOUNS = {"core": "core", "gpu": "GPU"}


def shortage(placer: Placer, machine: Machine, request: Request, *, now: bool, down: int = 0) -> str:
    """Such as `the job needs 3 nodes with 2 free GPUs in queue batch; 1 has`. Unless `now`, all counts as free."""
    if not now and (lacking := _lacking_type(machine, request)):
        return lacking
    wanted = request.shape.units.least
    need = placer.least_need(request.shape)
    found = placer.choose(need, wanted).found
    amounts = totals(need, 1)
    if len(amounts) > 1:
        # Where one kind alone sets the limit, the others would only distract.
        alone = (item for item in amounts if placer.choose(_only(need, item), wanted).found == found)
        amounts = next(((item,) for item in alone), amounts)
    free = "free " * (now and not need.exclusive)
    contents = listed([_amount_text(machine, kind, amount, free) for kind, amount in amounts])
    where = f" in queue {shorten(request.queue)}" if request.queue else ""
    where += " under its constraints" * (request.constraints not in (None, "{}"))
    if request.shape.nodes is None:
        units, there = counted(wanted, "slot"), f"there is room for {found:,}"
    else:
        units = counted(wanted, "idle node" if now and need.exclusive else "node")
        there = f"{found:,} have" if found > 1 else f"{found or 'none'} has"
    also = f", and {counted(down, 'node is', 'nodes are')} down" if down else ""
    return f"the job needs {units} with {contents}{where}; {there}{also}"


def _lacking_type(machine: Machine, request: Request) -> str:
    """A count of what is not there at all would suggest that asking for less could help."""
    for ask in request.shape.asks:
        if ask.kind not in _NOUNS and ask.kind not in machine.kinds:
            meant = near_miss(ask.kind, machine.kinds)
            hint = f"; did you mean {quote(meant)}?" if meant else ""
            return f"the job needs {quote(ask.kind)}, and the inventory has none that can be granted{hint}"
    return ""


def _only(need: Need, amount: tuple[str, int]) -> Need:
    return Need((amount,), (), need.slots_per_node and 1, need.exclusive)


def _amount_text(machine: Machine, kind: str, amount: int, free: str) -> str:
    if kind in _NOUNS:
        return counted(amount, free + _NOUNS[kind])
    unit = f" {shorten(machine.pools.units[kind])}" if machine.pools.units.get(kind) else ""
    return f"{amount:,}{unit} of {free}{shorten(kind)}"
