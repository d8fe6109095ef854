"""A tree of boxes with text in them, written in DOT."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import count
from typing import NamedTuple
from unicodedata import east_asian_width

from .._findings.messages import printable
from .text import dot_string

# In inches, for Helvetica of 11 points or a wider font that stands in for it.
_LINE_HEIGHT, _MARGIN = 0.17, 0.2
_NARROW, _USUAL, _WIDE = 0.055, 0.097, 0.155


class Stripe(NamedTuple):
    colour: str
    share: float


class Box(NamedTuple):
    lines: Sequence[str]
    # The colour of the part that the stripes do not cover.
    colour: str
    stripes: Sequence[Stripe] = ()
    below: Sequence[Box] = ()


def to_dot(boxes: Sequence[Box]) -> str:
    settings = [
        "rankdir=LR; splines=line; ordering=out; nodesep=0.12; ranksep=0.7; pad=0.15",
        'node [shape=box, fixedsize=shape, style=filled, color="#00000050", fontname="Helvetica", fontsize=11]',
        'edge [arrowhead=none, tailport=e, headport=w, color="#888888"]',
    ]
    lines = [*settings, *_statements(boxes, None, count(), list(_column_widths(boxes)))]
    return "digraph R {\n" + "".join(f"  {line};\n" for line in lines) + "}\n"


def _column_widths(column: Sequence[Box]) -> Iterator[float]:
    """A column's boxes have one width. An edge from a narrower one would cross its neighbours."""
    while column:
        yield _MARGIN + max(sum(map(_width, printable(line))) for box in column for line in box.lines)
        column = [lower for box in column for lower in box.below]


def _width(character: str) -> float:
    if character in " ,.:;-()[]/'fijlrt":
        return _NARROW
    return _WIDE if character in "mwMW@%" or east_asian_width(character) in "WF" else _USUAL


def _statements(boxes: Sequence[Box], parent: int | None, numbers: Iterator[int], widths: list[float]) -> Iterator[str]:
    for box in boxes:
        number, size = next(numbers), f"width={widths[0]:.2f}, height={_MARGIN + _LINE_HEIGHT * len(box.lines):.2f}"
        yield f"{number} [label={dot_string(*box.lines)}, {_fill(box)}, {size}]"
        if parent is not None:
            yield f"{parent} -> {number}"
        yield from _statements(box.below, number, numbers, widths[1:])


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
