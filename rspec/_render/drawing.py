"""Pictures of a tree, or of which queues' jobs use an inventory. Graphviz draws them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal, Optional

from .._config.site import ConfigLike
from .._ids.abridging import abridged
from .._os import programs
from .._recovery.results import State
from .boxes import Box, to_dot
from .contents import check_format, contents_of
from .tree import Branch, tree
from .usage import MARK_COLOURS, Usage

PictureFormat = Literal["svg", "png", "dot"]

_GREY = "#eeeeee"
_COLOURS = {"cluster": _GREY, "node": "#a6cee3", "storage_node": "#a6cee3", "core": "#b2df8a", "gpu": "#fdbf6f"}
_OTHER_COLOUR = "#f6f1dc"
# More boxes than this cannot be read at a glance. Each level down gets its share of them.
_MOST_BOXES = 12
_FEWEST_BOXES = 4


def draw(
    source: ConfigLike, format: PictureFormat = "svg", *, state: Optional[State] = None, exact: bool = False
) -> bytes:
    """Draw `tree(source, exact=exact)`, and return the bytes of the picture's file.

    `format` is "svg", "png" or "dot". The first two run Graphviz, and raise `OSError` if it is missing.

    Give `state`, the result of `recover` on this inventory, to draw instead which queues' jobs hold the nodes of each
    rack, what is free in each queue, and what is drained or excluded.

    >>> import rspec
    >>> b'label="oak[1-4]' in rspec.draw(rspec.build("oak[1-4]", "0-7"), "dot")
    True
    """
    check_format(format, PictureFormat)
    if state:
        boxes = [Usage(contents_of(source), state).box()]
    else:
        boxes = _branch_boxes(tree(source, exact=exact), _MOST_BOXES)
    dot = to_dot(boxes)
    return dot.encode() if format == "dot" else render(dot, format)


def render(dot: str, picture_format: str) -> bytes:
    hint = 'pictures need Graphviz (on Debian, the package graphviz). The format "dot" works without it'
    options = ["-Gdpi=130"] if picture_format == "png" else []
    return programs.run(["dot", f"-T{picture_format}", *options], absent=hint, stdin=dot.encode())


def _branch_boxes(branches: Sequence[Branch], room: int) -> list[Box]:
    shown = branches if len(branches) <= room + 1 else branches[:room]
    forks = sum(bool(branch.branches) for branch in shown) or 1
    boxes = [
        Box(
            [abridged(str(branch.names), 44), *branch.notes],
            MARK_COLOURS["excluded"] if "excluded" in branch.notes else _COLOURS.get(branch.type, _OTHER_COLOUR),
            below=_branch_boxes(branch.branches, max(_FEWEST_BOXES, room // forks)),
        )
        for branch in shown
    ]
    return boxes if shown is branches else [*boxes, Box([f"and {len(branches) - room:,} more kinds"], _GREY)]
