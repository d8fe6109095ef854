"""An inventory as a tree of which queues' jobs hold its nodes, and what is free."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from itertools import cycle

from .._document.document import parts_of
from .._findings.errors import Error
from .._findings.messages import counted, listed, shorten
from .._ids import ranges, spans
from .._ids.abridging import abridged
from .._ids.labels import labelled
from .._ids.ranges import Ranges
from .._recovery.holdings import Held, Holdings, common
from .._recovery.results import Job, State
from .._resources.resources import Resources
from .dot import Box, Stripe
from .layout import totals

# Pale enough for black text.
_QUEUE_COLOURS = ["#a6cee3", "#fdbf6f", "#cab2d6", "#b2df8a", "#ffed8f", "#8dd3c7", "#f4b6d2", "#d9c7a3"]
_UNPLACED_COLOUR, _FREE_COLOUR, _EXCLUDED_COLOUR = "#fb8072", "#ffffff", "#d9d9d9"
_UNPLACED = "unplaced jobs"


def usage_of(whole: Resources, state: State) -> Box:
    """A box for the wholly and for the partly used nodes of each set of queues that share them."""
    if state.free is None:
        raise Error("state does not say what is free; give recover the inventory")
    free = parts_of(state.free).resources
    held: defaultdict[str, list[Held]] = defaultdict(list)
    for job in state.jobs:
        if job.R:
            held[_user(job)].append(parts_of(job.R).resources.children)
    used = {user: common(Holdings(held[user]).total, whole.children) for user in sorted(held)}
    colours = {**dict(zip(used, cycle(_QUEUE_COLOURS))), _UNPLACED: _UNPLACED_COLOUR}

    def box(ranks: Ranges, status: str, users: Sequence[str] = (), colour: str = _FREE_COLOUR) -> Box:
        nodes, left = whole.select(ranks), free.select(ranks)
        cores = nodes.count("core") or 1
        stripes = [
            Stripe(colours[user], Resources(children=spans.clip(used[user], ranks)).count("core") / cores)
            for user in users
        ]
        spare = [counted(left.count("core"), "core")] + [counted(left.count("gpu"), "GPU")] * bool(nodes.count("gpu"))
        lines = [abridged(nodes.hostlist(), 44), totals(nodes), status]
        return Box(lines + [f"{listed(spare)} free"] * bool(left.ranks and users), colour, stripes)

    occupied = list(labelled({user: spans.covered(children) for user, children in used.items()}))
    boxes = []
    for users, pairs in spans.grouped(occupied).items():
        ranks = ranges.merge(pairs)
        partly = ranges.intersection(ranks, free.ranks)
        for some, share in ((ranges.difference(ranks, partly), "all"), (partly, "partly")):
            boxes += [box(some, f"{share} in use by {listed(users, 3)}", users)] if some else []
    idle = ranges.difference(whole.ranks, spans.covered(occupied))
    if unused := ranges.intersection(idle, free.ranks):
        boxes.append(box(unused, "all free"))
    if excluded := ranges.difference(idle, free.ranks):
        boxes.append(box(excluded, "excluded", colour=_EXCLUDED_COLOUR))
    return box(whole.ranks, f"running {counted(len(state.jobs), 'job')}", list(used))._replace(below=boxes)


def _user(job: Job) -> str:
    if not job.placed:
        return _UNPLACED
    return "jobs" if job.real_queue is None else f"{shorten(job.real_queue, 30)} jobs"
