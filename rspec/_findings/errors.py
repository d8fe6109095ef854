"""The exceptions that bad content raises."""

from collections.abc import Iterable
from typing import Any

from .._public import public, reduced
from .report import Finding


@public
class Error(ValueError):
    """Something is wrong with the content that rspec was given."""


@public
class InvalidDocument(Error):
    """A document has errors. `findings` holds them, with any warnings."""

    def __init__(self, findings: Iterable[Finding]) -> None:
        self.findings = tuple(findings)
        errors = [finding for finding in self.findings if finding.severity == "error"]
        lines = [str(finding) for finding in errors[:3]]
        if len(errors) > 3:
            lines.append(f"and {len(errors) - 3} more")
        super().__init__("\n".join(lines))

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.findings,)


class RuleBroken(Error):
    """An error from a parser, which a reader can turn into a finding of that rule."""

    def __init__(self, message: str, rule: str) -> None:
        super().__init__(message)
        self.rule = rule

    def __reduce__(self) -> tuple[Any, ...]:
        return reduced(Error(str(self)))
