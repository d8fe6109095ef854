"""Slurm's lists of hosts, where they differ from Flux's."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable
from itertools import groupby, product

from ..._findings.limits import check_listable
from ..._ids.hostlist import Hostlist
from ..._ids.runs import run_of

_SEVERAL_BRACKETS = re.compile(r"\][^,\[]*\[").search
_EXPRESSIONS = re.compile(r"(?:[^,\[]|\[[^\]]*\]?)+").findall
_ONE_BRACKET_EACH = re.compile(r"(?<=\])(?=[^\[]*\[)").split


def expanded(text: str) -> list[str]:
    """The hosts in Slurm's order. A name may have several pairs of brackets, as in r[1-2]n[1-4]."""
    expressions = map(_ONE_BRACKET_EACH, _EXPRESSIONS(text)) if _SEVERAL_BRACKETS(text) else [[text]]
    factored = [list(map(Hostlist, pieces)) for pieces in expressions]
    check_listable(sum(math.prod(map(len, factors)) for factors in factored), "hosts")
    # The last pair turns fastest, then the first, the second and so on.
    return [
        "".join(reversed(opening)) + ending
        for *others, last in factored
        for opening in product(*reversed(others))
        for ending in last
    ]


def folded(names: Iterable[str]) -> str:
    """Fold only the numbers that end names, since Slurm 22.05 refuses text after a bracket."""
    parts = []
    for (_, is_numbered), alike in groupby(names, lambda name: (run_of(name)[0], bool(run_of(name)[3]))):
        stretch = list(alike)
        parts += [str(Hostlist(stretch))] if is_numbered else stretch
    return ",".join(parts)
