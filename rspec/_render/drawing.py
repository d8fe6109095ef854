"""Trees as pictures, through DOT and Graphviz."""

from __future__ import annotations

from typing import Literal, Optional

from .._ids.abridging import abridged
from .._os import programs
from .._recovery.results import State
from .branch import Branch
from .dot import GREY, Box, to_dot
from .source import Source, check_format, content_of
from .tree import tree
from .usage import usage_of

PictureFormat = Literal["svg", "png", "dot"]

_COLOURS = {"cluster": GREY, "node": "#a6cee3", "storage_node": "#a6cee3", "core": "#b2df8a", "gpu": "#fdbf6f"}
_OTHER_COLOUR = "#f6f1dc"


def draw(source: Source, format: PictureFormat = "svg", *, state: Optional[State] = None, exact: bool = False) -> bytes:
    """A picture of `tree(source, exact=exact)`. All formats but "dot" need Graphviz.

    With `state`, which `recover` gives for this inventory, it shows instead which queues' jobs hold each node.

    >>> import rspec
    >>> b'label="oak[1-4]' in rspec.draw(rspec.build("oak[1-4]", "0-7"), "dot")
    True
    """
    check_format(format, PictureFormat)
    boxes = [usage_of(content_of(source).nodes(), state)] if state else list(map(_box, tree(source, exact=exact)))
    dot = to_dot(boxes)
    return dot.encode() if format == "dot" else render(dot, format)


def render(dot: str, picture_format: str) -> bytes:
    hint = 'pictures need Graphviz (on Debian, the package graphviz). The format "dot" works without it'
    options = ["-Gdpi=130"] if picture_format == "png" else []
    return programs.run(["dot", f"-T{picture_format}", *options], absent=hint, stdin=dot.encode())


def _box(branch: Branch) -> Box:
    lines = [abridged(str(branch.names), 44), *branch.notes]
    return Box(lines, _COLOURS.get(branch.type, _OTHER_COLOUR), below=list(map(_box, branch.branches)))
