"""Trees as pictures, through DOT and Graphviz."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import count

from .._findings.messages import printable
from .._os import programs
from .layout import clipped_list
from .tree import Branch

_COLOURS = {"cluster": "#eeeeee", "node": "#a6cee3", "storage_node": "#a6cee3", "core": "#b2df8a", "gpu": "#fdbf6f"}
_OTHER_COLOUR = "#f6f1dc"
# More boxes than this cannot be read at a glance. Each level down gets its share of them.
_MOST_BOXES = 12


def dot_string(*lines: str) -> str:
    """Lines as a quoted string of DOT, in which Graphviz finds no escape and no entity."""
    escaped = (printable(line).replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;") for line in lines)
    return '"' + "\\n".join(escaped) + '"'


def to_dot(branches: list[Branch]) -> str:
    settings = [
        "rankdir=LR; nodesep=0.15; ranksep=0.6; pad=0.15",
        'node [shape=box, style=filled, color="#00000050", fontname="Helvetica", fontsize=11, margin="0.15,0.08"]',
        'edge [arrowhead=none, tailport=e, headport=w, color="#888888"]',
    ]
    lines = [*settings, *_statements(branches, None, count(), _MOST_BOXES)]
    return "digraph R {\n" + "".join(f"  {line};\n" for line in lines) + "}\n"


def render(dot: str, picture_format: str) -> bytes:
    hint = "pictures need Graphviz (on Debian, the package graphviz). `--format dot` works without it"
    options = ["-Gdpi=130"] if picture_format == "png" else []
    return programs.run(["dot", f"-T{picture_format}", *options], absent=hint, stdin=dot.encode())


def _statements(branches: list[Branch], parent: int | None, numbers: Iterator[int], room: int) -> Iterator[str]:
    if len(branches) > room + 1:
        branches = [*branches[:room], Branch("cluster", f"and {len(branches) - room:,} more kinds")]
    forks = sum(bool(branch.branches) for branch in branches)
    for branch in branches:
        number = next(numbers)
        yield f"{number} [label={dot_string(clipped_list(branch.names, 44), *branch.notes)}, {_fill(branch)}]"
        if parent is not None:
            yield f"{parent} -> {number}"
        yield from _statements(branch.branches, number, numbers, max(2, room // forks) if forks else 0)


def _fill(branch: Branch) -> str:
    if not branch.shares:
        return f'fillcolor="{_COLOURS.get(branch.kind, _OTHER_COLOUR)}"'
    stripes = []
    # In thousandths, rounded down: Graphviz warns of shares that add up to more than 1.
    room = 1000
    for colour, share in branch.shares[:-1]:
        if width := min(int(share * 1000), room):
            stripes.append(f"{colour};{width / 1000}")
            room -= width
    return f'style=striped, fillcolor="{":".join([*stripes, *[branch.shares[-1][0]] * bool(room)])}"'
