"""A document as a tree in which alike siblings are one branch."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from .._findings.errors import Error
from .branch import Branch, Folder, Likeness
from .graph_outline import graph_outline
from .layout import totals
from .outline import Part, named, nodes_of
from .source import Source, content_of

# The most lines before folding goes a step further. The last step hides much, so it is kept for two screens.
_MOST_LINES = {Likeness.NAMES: 24, Likeness.AMOUNTS: 24, Likeness.IDS: 48}


def tree(source: Source, *, exact: bool = False) -> list[Branch]:
    """What contains what, by the graph or else by `R_lite` and TreePool's topology. There is a branch for each root.

    Siblings fold if they differ only in names. Unless `exact`, a tree longer than a screen folds further,
    and its notes then give sizes and counts as ranges.

    >>> import rspec
    >>> [root] = rspec.tree(rspec.build("oak[1-4]", "0-7").generate_graph())
    >>> print(root)
    cluster0
    └─ oak[1-4]  (4 nodes)
       └─ core[0-7]
    >>> root.branches[0].branches[0].count
    32
    """
    content = content_of(source)
    if content.graph:
        return _folded(graph_outline(content.graph), exact)
    if not content.resources and not content.topologies:
        raise Error("this scheduling value has neither Fluxion's graph nor a topology of TreePool")
    resources = content.nodes()
    nodes = (part for _, part in nodes_of(resources, content.topologies))
    [branch] = _folded([named("cluster", "TreePool" if content.topologies else "R_lite", contents=nodes)], exact)
    return [replace(branch, notes=(totals(resources),))]


def _folded(roots: Sequence[Part], exact: bool) -> list[Branch]:
    for likeness, most in _MOST_LINES.items():
        folder = Folder(likeness)
        if exact or folder.lines(roots) <= most:
            return folder.branches(roots)
    return Folder(Likeness.TYPES).branches(roots)
