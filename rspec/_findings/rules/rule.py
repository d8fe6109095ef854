"""What the table says of one rule."""

from typing import Literal, NamedTuple

from ..._public import public

Severity = Literal["error", "warning"]


@public
class Rule(NamedTuple):
    """A check: how severe its fault is, why it exists, how to fix the fault, and who says so."""

    severity: Severity
    reason: str
    fix: str
    source: str


def error(reason: str, fix: str, source: str) -> Rule:
    return Rule("error", reason, fix, source)


def warning(reason: str, fix: str, source: str) -> Rule:
    return Rule("warning", reason, fix, source)
