"""The table of rules as text. `python -m rspec._render.rulebook > spec/rules.md` writes the catalogue."""

from __future__ import annotations

import textwrap
from collections.abc import Iterable, Mapping

from .._document.reference import explain
from .._findings.rules import SECTIONS
from .._findings.rules.rule import Rule
from .._writers.table import import_all
from .text import table

_INTRODUCTION = """\
# Rules

An **error** means that the document breaks a requirement or contradicts itself, so that Flux would refuse or misread
it; `rspec.load` raises. A **warning** means that the meaning is clear, but legacy, suspicious or troublesome to some
part of Flux. `rspec explain RULE` prints a row of this page.

<!-- Made from rspec/_findings/rules/ by: python -m rspec._render.rulebook > spec/rules.md -->"""


def _sections() -> Iterable[tuple[str, Mapping[str, Rule]]]:
    import_all()
    return SECTIONS.items()


def rule_text(name: str) -> str:
    rule = explain(name)
    paragraphs = [f"{name} ({rule.severity})", rule.reason, f"Fix: {rule.fix}", f"Source: {rule.source}"]
    return "\n\n".join(textwrap.fill(paragraph, 79) for paragraph in paragraphs)


def rule_list() -> str:
    rows = []
    for title, rules in _sections():
        rows += [["", "", ""], [f"{title}:", "", ""]]
        rows += [
            [f"  {name}", rule.severity, textwrap.shorten(rule.reason, 62, placeholder=" ...")]
            for name, rule in rules.items()
        ]
    return "\n".join(table(rows[1:]))


def catalogue() -> str:
    lines = [_INTRODUCTION]
    for title, rules in _sections():
        lines += ["", f"## {title}", "", "| Rule | Severity | Why | Fix | Source |", "|---|---|---|---|---|"]
        for name, rule in rules.items():
            reason = rule.reason.replace("|", "\\|").replace(" ` ", " \\` ")
            lines.append(f"| `{name}` | {rule.severity} | {reason} | {rule.fix} | {rule.source} |")
    return "\n".join(lines)


if __name__ == "__main__":
    print(catalogue())
