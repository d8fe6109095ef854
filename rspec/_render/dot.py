"""A tree of boxes in Graphviz's language."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import count
from typing import NamedTuple

from .._findings.messages import printable

GREY = "#eeeeee"
# More boxes than this cannot be read at a glance. Each level down gets its share of them.
_MOST_BOXES = 12
_FEWEST_BOXES = 4


class Stripe(NamedTuple):
    colour: str
    share: float


class Box(NamedTuple):
    lines: Sequence[str]
    # Of what the stripes leave.
    colour: str
    stripes: Sequence[Stripe] = ()
    below: Sequence[Box] = ()


def dot_string(*lines: str) -> str:
    """Lines as a quoted string of DOT, in which Graphviz finds no escape and no entity."""
    escaped = (printable(line).replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;") for line in lines)
    return '"' + "\\n".join(escaped) + '"'


def to_dot(boxes: Sequence[Box]) -> str:
    settings = [
        "rankdir=LR; splines=line; nodesep=0.15; ranksep=0.6; pad=0.15",
        'node [shape=box, style=filled, color="#00000050", fontname="Helvetica", fontsize=11, margin="0.15,0.08"]',
        'edge [arrowhead=none, tailport=e, headport=w, color="#888888"]',
    ]
    lines = [*settings, *_statements(boxes, None, count(), _MOST_BOXES)]
    return "digraph R {\n" + "".join(f"  {line};\n" for line in lines) + "}\n"


def _statements(boxes: Sequence[Box], parent: int | None, numbers: Iterator[int], room: int) -> Iterator[str]:
    if len(boxes) > room + 1:
        boxes = [*boxes[:room], Box([f"and {len(boxes) - room:,} more kinds"], GREY)]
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
    return f'style=striped, fillcolor="{":".join([*stripes, *[box.colour] * bool(room)])}"'
