"""Flux's configuration as one set of tables, and the file that each fault of it is in."""

from __future__ import annotations

import copy
import os
import re
from collections.abc import Callable, Collection, Mapping
from typing import Any, TypeVar, cast

from .._document.reader import Reader, read_text
from .._findings.edits import Edit
from .._findings.errors import Error, InvalidDocument, RuleBroken
from .._findings.findings import Findings, Path
from .._findings.limits import FINDINGS_PER_RULE
from .._findings.messages import describe, printable
from .._findings.places import Source
from .._findings.report import Report
from .._findings.rules import RULES
from .._ids import ranges, runs
from .._ids.ranges import Ranges
from .._ids.runs import Run
from .._json.values import Json
from .._os import files
from .._os.files import FilePath
from .._versions import Versions
from . import toml
from .schema import Tables, suggestion

T = TypeVar("T")

_BRACKET_OR_GAP = re.compile(r"(\[[^\]]*\]?)|[\t, ]+")
# A comma with nothing before it, or with nothing after it.
_SPARE_COMMA = re.compile(r"(?<![^\[,]),|,(?=,*\]?$)")


class File:
    """One file of a site, with its faults. A mapping that was given in place of a file has no name."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.text: str | None = None
        self.findings = Findings()
        self.is_toml = False

    def read_json(self, content: str | bytes, reader: Reader[T]) -> T | None:
        found, self.text = read_text(content, reader, self.findings, several=False)
        return found[0] if found else None

    def read_tables(self) -> Json | None:
        """As in Flux, a `.json` file is JSON and any other is TOML."""
        if self.name.endswith(".json"):
            return self.read_json(files.read(self.name), _json_tables)
        text = cast(bytes, files.read(self.name)).decode("utf-8", "surrogateescape")
        self.text, self.is_toml = text.removeprefix("\ufeff"), True
        if self.text != text:
            message = "the text starts with a byte order mark, which Flux refuses; save it as UTF-8 without one"
            self.findings.add("toml-unsupported", (), message)
        return toml.parse(self.text, self.findings)

    def report(self) -> Report:
        faults = self.findings.faults
        if not faults or not self.is_toml or self.text is None:
            return self.findings.report(self.text)
        # Source can follow a path only through JSON, so paths in TOML are turned into offsets first.
        if any(fault.path for fault in faults):
            index = toml.KeyIndex(self.text)
            faults = [fault._replace(path=(), offset=index.offset(fault.path, at_key=fault.at_key)) for fault in faults]
        unplaced = self.findings.report()
        places = Source(self.text).places(faults)
        found = [each._replace(line=line, column=column) for each, (line, column) in zip(unplaced.findings, places)]
        return Report(sorted(found, key=lambda finding: (finding.line, finding.column)), unplaced.omitted)

    def error_lines(self, pointers: str | tuple[str, ...] = "") -> list[str]:
        """The errors at or below some pointers, as the lines of an exception."""
        wanted = [finding for finding in self.report().findings if finding.pointer.startswith(pointers)]
        prefix = f"{printable(self.name)}:" if self.name else ""
        return [prefix + line for line in str(InvalidDocument(wanted)).splitlines()]

    def refusal(self) -> Error:
        """The exception for all errors of this file."""
        return Error("\n".join(self.error_lines()))

    def copy(self) -> File:
        file = copy.copy(self)
        file.findings = copy.deepcopy(self.findings)
        return file


def _json_tables(value: Any, findings: Findings) -> Json | None:
    if type(value) is not dict:
        findings.add("type-invalid", (), f"a configuration must be an object, not {describe(value)}")
        return None
    return value


class Settings:
    """A file, a folder whose TOML files are merged in order of name as Flux merges them, or a mapping."""

    def __init__(self, config: FilePath | Mapping[str, Any]) -> None:
        self._as_read: dict[File, Mapping[str, Any] | None]
        if isinstance(config, Mapping):
            self._as_read = {File(""): config}
        else:
            self._as_read = {file: file.read_tables() for file in map(File, _names_in(os.fspath(config)))}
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
        self._contents = {file.copy(): content for file, content in self._as_read.items()}
        self.files = list(self._contents)
        self._tables: dict[str, Json] = {}
        self._faulty: set[Path] = set()
        self._hints_given = 0
        # The files that have each top-level table, and each key of one.
        self._files_with: dict[Path, list[File]] = {}
        for file, content in self._contents.items():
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
        candidates = self._files_with.get(path[:2]) or self._files_with.get(path[:1]) or self.files
        file = max(reversed(candidates), key=lambda file: _depth_reached(self._contents[file], path))
        file.findings.add(rule, path, message, at_key=at_key, fix=fix)
        if RULES[rule].severity == "error":
            self._faulty.update(path[:length] for length in range(len(path) + 1))

    def overridden(self, table: str, key: str) -> dict[str, Any]:
        """The values of a key that a later file overrides, by the name of their file."""
        earlier = self._files_with.get((table, key), [])[:-1]
        return {file.name: content[table][key] for file in earlier if (content := self._contents[file])}

    def parse_hosts(self, text: str, path: Path) -> list[Run] | None:
        """A setting's hostlist, or None if it has a fault, which is reported.

        Flux is looser here than RFC 29: outside brackets, any run of commas, spaces and tabs separates two hosts.
        """
        strict = _BRACKET_OR_GAP.sub(lambda found: found[1] or ",", text).strip(",")
        return self._parse(runs.parse, strict, path)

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
        return {file.name: file.report() for file in self.files}

    def refusal(self, *pointers: str) -> Error:
        """The exception for the errors below these pointers."""
        return Error("\n".join(line for file in self.files for line in file.error_lines(pointers)))


def _names_in(path: str) -> list[str]:
    if not os.path.isdir(path):
        return [path]
    names = sorted(name for name in os.listdir(path) if name.endswith(".toml") and not name.startswith("."))
    if not names:
        raise Error(f"{printable(path)} is a folder with no *.toml file")
    return [os.path.join(path, name) for name in names]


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
