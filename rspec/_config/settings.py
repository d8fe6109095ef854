"""Flux's configuration as one set of tables, and the file that each fault of it is in."""

from __future__ import annotations

import copy
import os
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from typing import Any, TypeVar, cast

from .._findings.edits import Edit
from .._findings.errors import Error, RuleBroken
from .._findings.findings import Path
from .._findings.limits import FINDINGS_PER_RULE
from .._findings.report import Report
from .._findings.rules import RULES
from .._ids import ranges, runs
from .._ids.ranges import Ranges
from .._ids.runs import Run
from .._json.values import Json
from .._os import files
from .._os.files import FilePath
from .._versions import Versions
from . import folder
from .allowances import Allowance
from .file import File
from .schema import Tables, suggestion

T = TypeVar("T")

_BRACKET_OR_GAP = re.compile(r"(\[[^\]]*\]?)|[\t, ]+")
# A comma with nothing before it, or with nothing after it.
_SPARE_COMMA = re.compile(r"(?<![^\[,]),|,(?=,*\]?$)")


class Settings:
    """A file, a folder whose TOML files are merged in order of name as Flux merges them, or a mapping.

    `read` gives the content of a file. A mapping has no comments, so `allowed` gives their rules and places.
    """

    def __init__(
        self,
        config: FilePath | Mapping[str, Any],
        read: Callable[[str], str | bytes] = files.read,
        allowed: Iterable[tuple[str, Path]] = (),
    ) -> None:
        self._as_read: dict[File, Mapping[str, Any] | None]
        if isinstance(config, Mapping):
            self._as_read = {File("", (Allowance(rule, frozenset([path])) for rule, path in allowed)): config}
        else:
            found = map(File, folder.names_in(os.fspath(config)))
            self._as_read = {file: file.read_tables(cast(bytes, read(file.name))) for file in found}
        self._folder = None if isinstance(config, Mapping) or not os.path.isdir(config) else os.fspath(config)
        # If one file cannot be parsed, the merged tables cannot be trusted.
        self.is_whole = None not in self._as_read.values()
        self.versions = Versions()
        self.merged: Mapping[str, Any] = {}
        for content in self._as_read.values():
            self.merged = _merge(self.merged, content or {})
        self._forget_faults()

    def as_read(self) -> Settings:
        """The same settings, without the faults that have been found since their files were read."""
        settings = copy.copy(self)
        settings._forget_faults()
        return settings

    def _forget_faults(self) -> None:
        self.contents = {file.copy(): content for file, content in self._as_read.items()}
        self.files = list(self.contents)
        # The files of the folder that Flux passes over by mistake, once `reports` has looked for them.
        self.unread: list[File] = []
        self._tables: dict[str, Json] = {}
        self._faulty: set[Path] = set()
        self._hints_given = 0
        # The files that have each top-level table, and each key of one.
        self._files_with: dict[Path, list[File]] = {}
        for file, content in self.contents.items():
            for name, table in (content or {}).items():
                keys = table if isinstance(table, Mapping) else ()
                for path in ((name,), *((name, key) for key in keys)):
                    self._files_with.setdefault(path, []).append(file)

    def merged_table(self, name: str) -> Mapping[str, Any]:
        """A top-level table as it is written, unchecked. It is empty if it is absent or is not a table."""
        table = self.merged.get(name)
        return table if isinstance(table, Mapping) else {}

    def table(self, name: str) -> Json:
        """A validated copy of a top-level table. Faulty values are left out of it, and reported once."""
        if name not in self._tables:
            self._tables[name] = self.schema.validated_copy(name)
        return self._tables[name]

    @property
    def schema(self) -> Tables:
        return Tables(self.merged, self.versions, self.add)

    def add(
        self,
        rule: str,
        path: Path,
        message: str,
        *,
        at_key: bool = False,
        fix: Edit | None = None,
        allowed_at: Collection[Path] = (),
    ) -> None:
        """Report a fault in the file whose value counts: the last that has it.

        A comment `# rspec: ignore RULE` allows the fault on its own line, and on those of the keys `allowed_at`.
        """
        file = self.file_with(path)
        allowing = [file.allows(rule, [path[: _depth_reached(self.contents[file], path)]])]
        allowing += [other.allows(rule, allowed_at) for other in self.files if allowed_at]
        if not any(allowing):
            file.findings.add(rule, path, message, at_key=at_key, fix=fix)
        # An allowed key is passed over, but no comment makes a faulty value fit for use.
        if RULES[rule].severity == "error" and not (any(allowing) and at_key):
            self._faulty.update(path[:length] for length in range(len(path) + 1))
            if any(allowing):
                file.unreadable.add(rule, path, message)

    def file_with(self, path: Path, otherwise: str | None = None) -> File:
        """The last file that has a key, or else the last that has most of the tables above it.

        If none has even the first of those, it is the file named `otherwise`, or the last of all.
        """
        candidates = self._files_with.get(path[:2]) or self._files_with.get(path[:1])
        candidates = candidates or [file for file in self.files if otherwise in (None, file.name)]
        return max(reversed(candidates), key=lambda file: _depth_reached(self.contents[file], path))

    @property
    def allowed(self) -> list[tuple[str, Path]]:
        """Each rule that a comment allows, with each place at which it does."""
        return [(each.rule, path) for file in self.files for each in file.allowances for path in each.paths]

    def overridden(self, table: str, key: str) -> dict[str, Any]:
        """The values of a key that a later file overrides, by the name of their file."""
        earlier = self._files_with.get((table, key), [])[:-1]
        return {file.name: content[table][key] for file in earlier if (content := self.contents[file])}

    def parse_hosts(self, text: str, path: Path) -> list[Run] | None:
        """A setting's hostlist, or None if it has a fault, which is reported.

        Flux is looser here than RFC 29: outside brackets, any run of commas, spaces and tabs separates two hosts.
        """
        strict = _BRACKET_OR_GAP.sub(lambda found: found[1] or ",", text).strip(",")

        def warn(rule: str, message: str) -> None:
            # The other warning is about how RFC 29 reads a hostlist, and only Flux reads this one.
            if rule == "hostlist-too-wide":
                self.add(rule, path, message)

        return self._parse(lambda text: runs.parse(text, warn), strict, path)

    def parse_ids(self, text: str, path: Path) -> Ranges | None:
        """A setting's idset, or None if it has a fault, which is reported. Flux ignores spare commas."""
        return self._parse(ranges.parse, _SPARE_COMMA.sub("", text), path)

    def _parse(self, parse: Callable[[str], T], text: str, path: Path) -> T | None:
        try:
            return parse(text)
        except RuleBroken as error:
            self.add(error.rule, path, str(error))
            return None

    def hint(self, word: str, choices: Collection[str]) -> str:
        """The end of a message about an unknown queue or property: what was probably meant.

        Each hint compares the word with every choice, so there are only as many as a report shows of one rule.
        """
        self._hints_given += 1
        return f"; {suggestion(word, choices)}" if self._hints_given <= FINDINGS_PER_RULE else ""

    def is_faulty(self, *path: str | int) -> bool:
        """Whether an error has been found at or below a place, so that its consequences need not be reported."""
        return path in self._faulty

    def reports(self) -> dict[str, Report]:
        """The end of a check, when it is known which comments allow nothing."""
        if not self.is_whole:
            return {file.name: file.report() for file in self.files}
        if self._folder is not None:
            for rule, path, message in folder.conflicts({file.name: self.contents[file] or {} for file in self.files}):
                self.add(rule, path, message, at_key=True, allowed_at=[path])
            self.unread = list(folder.unread_files(self._folder, self.merged))
        is_checked_whole = not any(map(self.is_faulty, ("resource", "bootstrap", "queues")))
        for file in self.files:
            file.report_unused_allowances(is_checked_whole=is_checked_whole)
        unchecked = defaultdict(list)
        for name in self.schema.unchecked():
            unchecked[self.file_with((name,) if name in self.merged else tuple(name.split(".")))].append(name)
        return {file.name: file.report(unchecked[file]) for file in (*self.files, *self.unread)}

    def refusal(self, *pointers: str) -> Error:
        """The exception for the errors below these pointers."""
        return Error("\n".join(line for file in self.files for line in file.error_lines(pointers)))


def _merge(earlier: Mapping[str, Any], later: Mapping[str, Any]) -> Json:
    merged = {**earlier, **later}
    for key in earlier.keys() & later.keys():
        if isinstance(earlier[key], dict) and isinstance(later[key], dict):
            merged[key] = _merge(earlier[key], later[key])
    return merged


def _depth_reached(value: Any, path: Path) -> int:
    """How many steps of a path are present in a value."""
    for depth, step in enumerate(path):
        try:
            value = value[step]
        except (LookupError, TypeError):
            return depth
    return len(path)
