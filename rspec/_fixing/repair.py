"""Fixing in memory: apply what can be applied, check again, and go on until nothing changes."""

from __future__ import annotations

import contextlib
import errno
import os
from bisect import bisect_left, insort
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from typing import cast

from .._findings.findings import pointer, unabridged
from .._findings.report import Finding
from .._os import files, inputs
from .inspection import Inspect, Inspection, Read
from .proposals import Fix, Fixes
from .text import Replacement, decoded, encoded, replaced, unified_diff


def read_bytes(name: str) -> bytes:
    return cast(bytes, files.read(name))


class Repair:
    """Fixes the files that `inspect` checks. Findings of the `ignored` rules are left alone.

    `before` is what was found in the files as they are. `run` makes the fixes, and `after` is then what is left.
    """

    def __init__(
        self, inspect: Inspect, ignored: Collection[str], read: Read = read_bytes, before: Inspection | None = None
    ) -> None:
        self._inspect = inspect
        self._ignored = ignored
        self._read_original = read
        # Contents are kept by real path, since two names may lead to one file.
        self._originals: dict[str, bytes] = {}
        self._edited: dict[str, bytes] = {}
        self._withdrawn: set[tuple[str, str, str]] = set()
        self.before = self.after = before or inspect(self._read)
        self.applied: list[Fix] = []

    def run(self) -> None:
        is_abridged = self.before.is_abridged
        with unabridged() if is_abridged else contextlib.nullcontext():
            self._fix_keys(self._inspect(self._read) if is_abridged else self.before, only_once=False)
            if syncs := list(self._syncs(self.after)):
                self._apply(syncs, self.after)
                self.after = self._inspect(self._read)
        if is_abridged:
            self.after = self._inspect(self._read)

    def available(self) -> list[Fix]:
        """The fixes that `run` would make for the findings of `before`."""
        fixes = list(Fixes(self.before, self._is_wanted))
        # Only a trial shows whether the fix of a warning does harm, and what a sync would then have to do.
        if all(fix.finding.severity == "error" for fix in fixes) and not _may_be_stale(self.before):
            return fixes
        # Past the findings that a report shows, each round would find only the next hundred.
        self._fix_keys(self.before, only_once=self.before.is_abridged)
        fixes = [fix for fix in fixes if self._is_wanted(fix.found_in, fix.finding)]
        # Other fixes may have moved the place of a stale graph's finding, but not its pointer.
        syncs = {_identity(fix.found_in, fix.finding): fix for fix in self._syncs(self.after)}
        for name, finding in self.before.findings:
            if sync := syncs.get(_identity(name, finding)):
                fixes.append(sync._replace(finding=finding))
        return fixes

    def fixed_in(self, name: str) -> list[tuple[Finding, str]]:
        """Each finding of a file that `run` has fixed, with a sentence that says how."""
        return [(fix.finding, fix.message) for fix in self.applied if fix.found_in == name]

    def diff(self, name: str, label: str | None = None) -> str:
        key = os.path.realpath(name)
        return unified_diff(label or name, self._originals[key], self._edited[key]) if key in self._edited else ""

    def write(self) -> None:
        for key in self._edited:
            if not os.path.isfile(key):
                raise OSError(errno.EINVAL, "this is not a plain file, so it cannot be fixed in place", key)
            if read_bytes(key) != self._originals[key]:
                raise OSError(errno.EBUSY, "the file changed while it was checked, so nothing was fixed", key)
        # A command may not otherwise replace a configuration that it has read.
        with inputs.protected():
            for key, content in self._edited.items():
                files.write_atomically(key, content)

    def _read(self, name: str) -> bytes:
        key = os.path.realpath(name)
        if key not in self._originals:
            self._originals[key] = self._read_original(name)
        return self._edited.get(key, self._originals[key])

    def _is_wanted(self, name: str, finding: Finding) -> bool:
        return finding.rule not in self._ignored and _identity(name, finding) not in self._withdrawn

    def _fix_keys(self, start: Inspection, *, only_once: bool) -> None:
        """Make all fixes but a sync, and start again without any that turns out to do harm."""
        while True:
            self._edited, self.applied, self.after = {}, [], start
            seen = set()
            while fixes := _together(Fixes(self.after, self._is_wanted), self.after):
                self._apply(fixes, self.after)
                self.after = self._inspect(self._read)
                # Two rules that undid each other's edits would go on for ever.
                state = hash(tuple(self._edited.items()))
                if only_once or state in seen:
                    break
                seen.add(state)
            if not (harmful := self._harmful(start)):
                return
            self._withdrawn.update(_identity(fix.found_in, fix.finding) for fix in harmful)

    def _harmful(self, start: Inspection) -> list[Fix]:
        """The fixes of warnings that have led to an error.

        Flux ignores a misspelt key, whatever its value, so to correct only the key could keep Flux from starting.
        """
        of_warnings = [fix for fix in self.applied if fix.finding.severity == "warning" and fix.target]
        errors = self._errors(self.after) if of_warnings else []
        places = {(name, "/".join(steps[:size])) for name, steps in errors for size in range(len(steps) + 1)}
        if above_error := [fix for fix in of_warnings if (fix.file, pointer(fix.target)) in places]:
            return above_error
        # If the files had no error before, any of these fixes may be the cause.
        return of_warnings if errors and not self._errors(start) else []

    def _errors(self, inspection: Inspection) -> list[tuple[str, list[str]]]:
        """The file of each error that no fix is left for, and the steps of its pointer."""
        fixable = {fix.finding for fix in Fixes(inspection, self._is_wanted)} if inspection is self.after else set()
        return [
            (name, finding.pointer.split("/"))
            for name, finding in inspection.findings
            if finding.severity == "error" and finding.rule not in self._ignored and finding not in fixable
        ]

    def _syncs(self, inspection: Inspection) -> Iterator[Fix]:
        if _may_be_stale(inspection):
            from .syncing import syncs  # It needs most of the library, which a plain R does not.

            yield from syncs(inspection, self._is_wanted)

    def _apply(self, fixes: list[Fix], inspection: Inspection) -> None:
        for name in dict.fromkeys(fix.file for fix in fixes):
            own, content = [fix for fix in fixes if fix.file == name], self._read(name)
            if replacements := {replacement for fix in own for replacement in fix.replacements}:
                content = encoded(replaced(decoded(content), replacements), content)
            for rewrite in {fix.rewrite for fix in own if fix.rewrite}:
                content = rewrite(content)
            self._edited[os.path.realpath(name)] = content
        self.applied += fixes


def _may_be_stale(inspection: Inspection) -> bool:
    return any(finding.rule.startswith(("graph-", "topology-")) for _, finding in inspection.findings)


def _identity(name: str, finding: Finding) -> tuple[str, str, str]:
    return name, finding.rule, finding.pointer


def _together(fixes: Iterable[Fix], inspection: Inspection) -> list[Fix]:
    """Fixes that can be made at one time. The others are proposed again by the next check."""
    chosen: list[Fix] = []
    taken: defaultdict[str, list[Replacement]] = defaultdict(list)
    # Two names may lead to one file. Only the fixes under the first of them are taken.
    first_names: dict[str, str] = {}
    for fix in fixes:
        # A key may be moving to a table that has yet to get its name. And in TOML, two moves may each add one header.
        if fix.is_structural and chosen and (inspection.settings or not chosen[0].is_structural):
            break
        spans = taken[fix.file]
        is_first_name = first_names.setdefault(os.path.realpath(fix.file), fix.file) == fix.file
        if is_first_name and not any(_touches(replacement, spans) for replacement in fix.replacements):
            chosen.append(fix)
            for replacement in fix.replacements:
                insort(spans, replacement)
    return chosen


def _touches(new: Replacement, spans: list[Replacement]) -> bool:
    """Whether a replacement overlaps or adjoins a different one of `spans`, which are sorted."""
    index = bisect_left(spans, new)
    near = spans[max(index - 1, 0) : index + 1]
    return new not in near and any(new.start <= other.end and other.start <= new.end for other in near)
