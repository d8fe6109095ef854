"""An inventory as a tree of which queues use its nodes, and what is free."""

from __future__ import annotations

from collections import defaultdict
from itertools import cycle

from .._document.document import Document, parts_of
from .._findings.messages import counted, listed, shorten
from .._ids import ranges, spans
from .._ids.labels import labelled
from .._ids.ranges import Ranges
from .._recovery.holdings import Held, Holdings, common
from .._recovery.results import Job, State
from .._resources.resources import Resources
from .layout import totals
from .tree import Branch

# Pale enough for black text.
_QUEUE_COLOURS = ["#a6cee3", "#fdbf6f", "#cab2d6", "#b2df8a", "#ffed8f", "#8dd3c7", "#f4b6d2", "#d9c7a3"]
_UNPLACED, _UNPLACED_COLOUR, _FREE_COLOUR, _EXCLUDED_COLOUR = "unplaced", "#fb8072", "#ffffff", "#d9d9d9"


def usage_of(inventory: Document, state: State) -> list[Branch]:
    """A branch for the full and for the partly free nodes of each set of queues that share them."""
    assert state.free
    whole, free = parts_of(inventory).resources, parts_of(state.free).resources
    held: defaultdict[str, list[Held]] = defaultdict(list)
    for job in state.jobs:
        if job.R:
            held[_label(job)].append(parts_of(job.R).resources.children)
    used = {label: common(Holdings(held[label]).total, whole.children) for label in sorted(held)}
    colours = {**dict(zip(used, cycle(_QUEUE_COLOURS))), _UNPLACED: _UNPLACED_COLOUR}

    def branch(title: str, ranks: Ranges, labels: tuple[str, ...], rest: str = _FREE_COLOUR) -> Branch:
        nodes = whole.select(ranks)
        cores = nodes.count("core") or 1
        shares = [
            (colours[label], Resources(children=spans.clip(used[label], ranks)).count("core") / cores)
            for label in labels
        ]
        left = free.select(ranks)
        spare = f"free: {counted(left.count('core'), 'core')}" + (
            f", {counted(left.count('gpu'), 'GPU')}" * bool(nodes.count("gpu"))
        )
        return Branch(
            "node",
            nodes.hostlist(),
            [title, totals(nodes), *[spare] * bool(left.ranks and labels)],
            [],
            [*shares, (rest, 0)],
        )

    occupied = list(labelled({label: spans.covered(children) for label, children in used.items()}))
    branches = []
    for labels, pairs in spans.grouped(occupied).items():
        ranks, title = ranges.merge(pairs), listed([shorten(label, 30) for label in labels], 4)
        partly = ranges.intersection(ranks, free.ranks)
        for some, note in ((ranges.difference(ranks, partly), "full"), (partly, "partly free")):
            branches += [branch(f"{title}: {note}", some, labels)] if some else []
    idle = ranges.difference(whole.ranks, spans.covered(occupied))
    if unused := ranges.intersection(idle, free.ranks):
        branches.append(branch("free", unused, ()))
    if excluded := ranges.difference(idle, free.ranks):
        branches.append(branch("excluded", excluded, (), _EXCLUDED_COLOUR))
    root = branch(counted(len(state.jobs), "job"), whole.ranks, tuple(used))
    root.branches = branches
    return [root]


def _label(job: Job) -> str:
    if not job.placed:
        return _UNPLACED
    return "the anonymous queue" if job.real_queue is None else f"queue {job.real_queue}"
