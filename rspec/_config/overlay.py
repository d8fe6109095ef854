"""The tree of brokers and the pulse that goes through it (flux-config-tbon(5), flux-config-heartbeat(5))."""

from __future__ import annotations

import math

from .._findings.messages import quote
from .._ids import ranges
from .._ids.ranges import Ranges
from .._versions import Feature
from .settings import Settings
from .values import as_int32, seconds_of

# Every other rank of a binomial tree has children, so those cannot stay ranges. No real tree is this large.
_MOST_BINOMIAL_RANKS = 2**17
# The most brokers that "mincrit" puts below one other, if it chooses the number of inner brokers itself.
_MINCRIT_FANOUT = 1024


def check_overlay(settings: Settings) -> None:
    topo = settings.table("tbon").get("topo", "")
    if topo.startswith("mincrit") and not settings.versions.has(Feature.MINCRIT_TOPOLOGY):
        message = f"{quote(topo)} {settings.versions.lack(Feature.MINCRIT_TOPOLOGY)}"
        settings.add("value-invalid", ("tbon", "topo"), message)
    period, timeout = (settings.schema.in_force(("heartbeat", key)) for key in ("period", "timeout"))
    if period and timeout and 0 < seconds_of(timeout) < 2 * seconds_of(period):
        message = f'the timeout {quote(timeout)} must be at least twice the period {quote(period)}, or else "0"'
        _report_conflict(settings, "heartbeat", ("timeout", "period"), message)
    least, most = (settings.schema.in_force(("tbon", key)) for key in ("torpid_min", "torpid_max"))
    if least and most and 0 < seconds_of(most) <= seconds_of(least):
        message = f'torpid_max, {quote(most)}, must be longer than torpid_min, {quote(least)}, or else "0"'
        _report_conflict(settings, "tbon", ("torpid_max", "torpid_min"), message)


def _report_conflict(settings: Settings, table: str, keys: tuple[str, str], message: str) -> None:
    written = [key for key in keys if key in settings.table(table)]
    message += "".join(f"; {key} is at its default" for key in keys if key not in written)
    settings.add("setting-conflict", (table, written[0]), message)


def inner_ranks(topo: str, size: int) -> Ranges:
    """The ranks that have brokers below them under a valid `tbon.topo` other than "custom"."""
    shape, _, number = topo.partition(":")
    if shape == "binomial":
        return ranges.from_ids(range(0, min(size - 1, _MOST_BINOMIAL_RANKS), 2))
    k = max(as_int32(int(number or 0)), 0)
    if shape == "kary":
        return ((0, (size - 2) // k + 1 if k else 1),)
    if not number and size - 1 > _MINCRIT_FANOUT:
        k = max(2, math.ceil((size - 1) / (_MINCRIT_FANOUT + 1)))
    # Ranks 1 to k hang from the root, and the others are dealt out among them.
    return ((0, 1 + max(0, min(k, size - 1 - k))),)
