"""The sections of a plan, laid out for a terminal or in Markdown."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple


class Block(NamedTuple):
    """Lines that are shown as they are. Users' text stands only in these, where Markdown cannot act on it."""

    lines: Sequence[str]
    language: str = "text"


class Section(NamedTuple):
    title: str
    sentence: str
    blocks: Sequence[Block] = ()


def as_text(sections: Iterable[Section], verdict: str) -> str:
    parts = []
    for title, sentence, blocks in sections:
        bodies = ["\n".join(f"  {line}" for line in block.lines) for block in blocks if block.lines]
        parts.append(f"{title}: {sentence}" + ("\n" + "\n\n".join(bodies) if bodies else ""))
    return "\n\n".join([*parts, verdict])


def as_markdown(sections: Iterable[Section], verdict: str) -> str:
    parts = [f"### {verdict}"]
    for title, sentence, blocks in sections:
        parts += [f"**{title}:** {sentence}", *(_fenced(block) for block in blocks if block.lines)]
    return "\n\n".join(parts)


def _fenced(block: Block) -> str:
    text = "\n".join(block.lines)
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}{block.language}\n{text}\n{fence}"
