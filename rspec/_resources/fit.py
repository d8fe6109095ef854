"""How a job's resources fail to fit an inventory."""

from __future__ import annotations

from .._findings.messages import shorten
from .._ids import spans
from .._ids.abridging import abridged
from . import children as child
from . import placement
from .resources import Resources


def misfit(part: Resources, inventory: Resources) -> tuple[str, str] | None:
    """The rule that `part` breaks and a message, or None. A wrong host explains the rest, so it comes first."""
    if _plainly_inside(part, inventory):
        return None
    for rank, own, listed in placement.conflicts(part.hosts, spans.clip(inventory.hosts, part.ranks)):
        return "host-mismatch", f"rank {rank} is on {shorten(own)}, but the inventory has it on {shorten(listed)}"
    outside = part.difference(inventory)
    if not outside.ranks:
        return None
    return "outside-inventory", f"the inventory lacks {located(outside)}"


def located(resources: Resources) -> str:
    return f"{abridged(resources.short_text(), 100)} on {abridged(resources.hostlist())}"


def _plainly_inside(part: Resources, inventory: Resources) -> bool:
    """Settle the usual case, a job on neighbouring nodes of one kind, without building a difference."""
    if len(part.children) != 1 or len(part.hosts) != 1:
        return False
    start, stop, children = part.children[0]
    held, hosts = spans.span_at(inventory.children, start), spans.span_at(inventory.hosts, start)
    if held is None or hosts is None or stop > held[1] or stop > hosts[1] or hosts[2] != part.hosts[0][2]:
        return False
    return children == held[2] or not child.subtract(children, held[2])
