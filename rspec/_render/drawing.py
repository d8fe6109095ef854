"""Pictures of a tree, or of which queues' jobs use an inventory. They are written in DOT, which Graphviz draws."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import count, cycle
from typing import Literal, NamedTuple, Optional

from .._config.site import ConfigLike
from .._document.document import parsed_r
from .._findings.errors import Error
from .._findings.messages import counted, listed, shorten
from .._ids import ranges, spans
from .._ids.abridging import abridged
from .._ids.labels import labelled
from .._ids.ranges import Ranges
from .._os import programs
from .._recovery.claims import Claim, Claims, claim_of, common_ids
from .._recovery.results import Job, State
from .._resources.resources import Resources
from .contents import check_format, contents_of
from .text import dot_string, totals
from .tree import Branch, tree

PictureFormat = Literal["svg", "png", "dot"]

_GREY = "#eeeeee"
_COLOURS = {"cluster": _GREY, "node": "#a6cee3", "storage_node": "#a6cee3", "core": "#b2df8a", "gpu": "#fdbf6f"}
_OTHER_COLOUR = "#f6f1dc"
# Pale enough for black text.
_QUEUE_COLOURS = ["#a6cee3", "#fdbf6f", "#cab2d6", "#b2df8a", "#ffed8f", "#8dd3c7", "#f4b6d2", "#d9c7a3"]
_UNPLACED_COLOUR, _FREE_COLOUR, _EXCLUDED_COLOUR = "#fb8072", "#ffffff", "#d9d9d9"
_UNPLACED = "unplaced jobs"
# More boxes than this cannot be read at a glance. Each level down gets its share of them.
_MOST_BOXES = 12
_FEWEST_BOXES = 4


class Stripe(NamedTuple):
    colour: str
    share: float


class Box(NamedTuple):
    lines: Sequence[str]
    # The colour of the part that the stripes do not cover.
    colour: str
    stripes: Sequence[Stripe] = ()
    below: Sequence[Box] = ()


def draw(
    source: ConfigLike, format: PictureFormat = "svg", *, state: Optional[State] = None, exact: bool = False
) -> bytes:
    """Draw `tree(source, exact=exact)`, and return the bytes of the picture's file.

    `format` is "svg", "png" or "dot". The first two run Graphviz, and raise `OSError` if it is missing.

    Give `state`, the result of `recover` on this inventory, to draw instead which queues' jobs hold the nodes and what
    is free.

    >>> import rspec
    >>> b'label="oak[1-4]' in rspec.draw(rspec.build("oak[1-4]", "0-7"), "dot")
    True
    """
    check_format(format, PictureFormat)
    if state:
        boxes = [_usage_box(contents_of(source).nodes(), state)]
    else:
        boxes = [_branch_box(root) for root in tree(source, exact=exact)]
    dot = _to_dot(boxes)
    return dot.encode() if format == "dot" else render(dot, format)


def render(dot: str, picture_format: str) -> bytes:
    hint = 'pictures need Graphviz (on Debian, the package graphviz). The format "dot" works without it'
    options = ["-Gdpi=130"] if picture_format == "png" else []
    return programs.run(["dot", f"-T{picture_format}", *options], absent=hint, stdin=dot.encode())


def _branch_box(branch: Branch) -> Box:
    lines = [abridged(str(branch.names), 44), *branch.notes]
    return Box(lines, _COLOURS.get(branch.type, _OTHER_COLOUR), below=list(map(_branch_box, branch.branches)))


def _usage_box(inventory: Resources, state: State) -> Box:
    """A box for the inventory, with its nodes grouped by the queues that use them and by whether they are full."""
    if state.free is None:
        raise Error("state does not say what is free; give recover the inventory")
    free = parsed_r(state.free).resources
    held: defaultdict[str, list[Claim]] = defaultdict(list)
    for job in state.jobs:
        if job.R:
            held[_job_group(job)].append(claim_of(parsed_r(job.R)))
    used = {group: common_ids(Claims(held[group]).ids, inventory.children) for group in sorted(held)}
    colours = {**dict(zip(used, cycle(_QUEUE_COLOURS))), _UNPLACED: _UNPLACED_COLOUR}

    def box(ranks: Ranges, status: str, groups: Sequence[str] = (), colour: str = _FREE_COLOUR) -> Box:
        nodes, unused_part = inventory.select(ranks), free.select(ranks)
        cores = nodes.count("core") or 1
        stripes = [
            Stripe(colours[group], Resources(children=spans.clip(used[group], ranks)).count("core") / cores)
            for group in groups
        ]
        lines = [abridged(nodes.hostlist(), 44), totals(nodes), status]
        if unused_part.ranks and groups:
            spare = [counted(unused_part.count("core"), "core")]
            if nodes.count("gpu"):
                spare.append(counted(unused_part.count("gpu"), "GPU"))
            lines.append(f"{listed(spare)} free")
        return Box(lines, colour, stripes)

    occupied = list(labelled({group: spans.covered(children) for group, children in used.items()}))
    boxes = []
    for groups, pairs in spans.grouped(occupied).items():
        ranks = ranges.merge(pairs)
        partly = ranges.intersection(ranks, free.ranks)
        for some, share in ((ranges.difference(ranks, partly), "all"), (partly, "partly")):
            if some:
                boxes.append(box(some, f"{share} in use by {listed(groups, 3)}", groups))
    idle = ranges.difference(inventory.ranks, spans.covered(occupied))
    if unused := ranges.intersection(idle, free.ranks):
        boxes.append(box(unused, "all free"))
    if excluded := ranges.difference(idle, free.ranks):
        boxes.append(box(excluded, "excluded", colour=_EXCLUDED_COLOUR))
    return box(inventory.ranks, f"running {counted(len(state.jobs), 'job')}", list(used))._replace(below=boxes)


def _job_group(job: Job) -> str:
    """What the picture calls the jobs of this one's queue."""
    if not job.placed:
        return _UNPLACED
    return "jobs" if job.real_queue is None else f"{shorten(job.real_queue, 30)} jobs"


def _to_dot(boxes: Sequence[Box]) -> str:
    settings = [
        "rankdir=LR; splines=line; nodesep=0.15; ranksep=0.6; pad=0.15",
        'node [shape=box, style=filled, color="#00000050", fontname="Helvetica", fontsize=11, margin="0.15,0.08"]',
        'edge [arrowhead=none, tailport=e, headport=w, color="#888888"]',
    ]
    lines = [*settings, *_statements(boxes, None, count(), _MOST_BOXES)]
    return "digraph R {\n" + "".join(f"  {line};\n" for line in lines) + "}\n"


def _statements(boxes: Sequence[Box], parent: int | None, numbers: Iterator[int], room: int) -> Iterator[str]:
    if len(boxes) > room + 1:
        boxes = [*boxes[:room], Box([f"and {len(boxes) - room:,} more kinds"], _GREY)]
    forks = sum(bool(box.below) for box in boxes)
    for box in boxes:
        number = next(numbers)
        yield f"{number} [label={dot_string(*box.lines)}, {_fill(box)}]"
        if parent is not None:
            yield f"{parent} -> {number}"
        yield from _statements(box.below, number, numbers, max(_FEWEST_BOXES, room // forks) if forks else 0)


def _fill(box: Box) -> str:
    if not box.stripes:
        return f'fillcolor="{box.colour}"'
    stripes = []
    # In thousandths, rounded down: Graphviz warns of shares that add up to more than 1.
    room = 1000
    for colour, share in box.stripes:
        if width := min(int(share * 1000), room):
            stripes.append(f"{colour};{width / 1000}")
            room -= width
    if room:
        stripes.append(box.colour)
    return f'style=striped, fillcolor="{":".join(stripes)}"'
