"""The collector that readers put their findings in."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from .edits import Edit
from .errors import InvalidDocument
from .limits import FINDINGS_PER_RULE
from .messages import shorten
from .places import Fault, Source
from .places import Path as Path
from .report import Finding, Report
from .rules import RULES

_keeps_all = ContextVar("keeps_all", default=False)


@contextmanager
def unabridged() -> Iterator[None]:
    """Keep every finding inside this block, and not only the first hundred of a rule."""
    token = _keeps_all.set(True)
    try:
        yield
    finally:
        _keeps_all.reset(token)


class Findings:
    """Collects the faults of one text, which may hold several documents."""

    __slots__ = ("_counts", "_settled", "errors", "faults", "notes", "offset")

    def __init__(self) -> None:
        self.faults: list[Fault] = []
        self.errors = 0
        self.offset = 0
        # What checks want to remember from one fault to the next.
        self.notes: dict[Any, Any] = {}
        self._counts: dict[str, int] = {}
        self._settled: set[tuple[int, Path]] = set()

    def add(self, rule: str, path: Path, message: str, *, at_key: bool = False, fix: Edit | None = None) -> None:
        self.errors += RULES[rule].severity == "error"
        if (self.offset, path) not in self._settled:
            self._counts[rule] = self._counts.get(rule, 0) + 1
            if self._counts[rule] <= FINDINGS_PER_RULE or _keeps_all.get():
                self.faults.append(Fault(rule, path, message, self.offset, at_key, fix))

    def remove(self, fault: Fault) -> None:
        self.faults.remove(fault)
        self._counts[fault.rule] -= 1
        self.errors -= RULES[fault.rule].severity == "error"

    def settle(self, path: Path) -> None:
        """Pass over further faults of this value: they follow from the one just reported."""
        self._settled.add((self.offset, path))

    @contextmanager
    def undone_on_error(self) -> Iterator[None]:
        """Forget what is found inside, if that raises."""
        before = len(self.faults), self.errors, dict(self._counts), set(self._settled)
        try:
            yield
        except Exception:
            known, self.errors, self._counts, self._settled = before
            del self.faults[known:]
            raise

    @property
    def total(self) -> int:
        """How many findings there are, with those that are only counted."""
        return sum(self._counts.values())

    def is_full(self, rule: str) -> bool:
        """Whether further findings of this rule are only counted."""
        return self._counts.get(rule, 0) >= FINDINGS_PER_RULE and not _keeps_all.get()

    def report(self, text: str | None = None) -> Report:
        """The findings, with lines and columns if they were found in a text."""
        if not self.faults:
            return Report()
        places = [(None, None)] * len(self.faults) if text is None else Source(text).places(self.faults)
        found = [
            Finding(fault.rule, RULES[fault.rule].severity, pointer(fault.path), *place, fault.message)
            for fault, place in zip(self.faults, places)
        ]
        found.sort(key=lambda finding: (finding.line or 0, finding.column or 0))
        extra = {rule: count - FINDINGS_PER_RULE for rule, count in self._counts.items()}
        return Report(found, {rule: count for rule, count in extra.items() if count > 0 and not _keeps_all.get()})

    def raise_errors(self, text: str | None = None) -> None:
        if self.errors:
            raise InvalidDocument(self.report(text).findings)


def pointer(path: Path) -> str:
    """The JSON Pointer of RFC 6901."""
    return "".join("/" + str(step).replace("~", "~0").replace("/", "~1") for step in path)


def dotted(path: Path) -> str:
    """The keys of a path for a message, as in policy.limits.duration."""
    return ".".join(shorten(step) for step in path if isinstance(step, str))
