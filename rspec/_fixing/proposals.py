"""From the edits that rules propose to replacements in the text of files."""

from __future__ import annotations

import json
from codecs import BOM_UTF8
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple, Protocol

from .._document.checker import Checked
from .._findings.edits import DropByteOrderMark, MoveKey, Path, RenameKey, SetValue
from .._findings.findings import dotted, pointer
from .._findings.messages import quote, shorten
from .._findings.places import Fault
from .._findings.report import Finding
from .inspection import Inspection
from .json_text import JsonText
from .text import Replacement


class Fix(NamedTuple):
    """How a finding in the file `found_in` is fixed, by a change of `file`."""

    finding: Finding
    found_in: str
    file: str
    message: str
    # Where the key is once it is fixed.
    target: Path = ()
    replacements: tuple[Replacement, ...] = ()
    # In place of replacements: what becomes of the whole file.
    rewrite: Callable[[bytes], bytes] | None = None
    # Whether it moves or adds a key, or joins two tables. Such a fix is known to work only on the text as it is.
    is_structural: bool = False


class _Text(Protocol):
    def rename(self, path: Path, name: str) -> list[Replacement] | None: ...
    def move(self, path: Path, table: Path) -> list[Replacement] | None: ...
    def set(self, path: Path, value: Any) -> list[Replacement] | None: ...


class _Proposal(NamedTuple):
    finding: Finding
    found_in: str
    fault: Fault
    # Where the key is and where it is to be. They are the same if only its value changes.
    source: Path
    target: Path


class Fixes:
    """The fixes for what one check found. `is_wanted` takes the name of a file and a finding in it."""

    def __init__(self, inspection: Inspection, is_wanted: Callable[[str, Finding], bool]) -> None:
        self._files = inspection.files
        self._settings = inspection.settings
        self._tables = {file.name: tables for file, tables in self._settings.contents.items()} if self._settings else {}
        self._texts: dict[tuple[str, int], _Text] = {}
        proposals = [each for name, checked in self._files.items() for each in _proposals(name, checked)]
        self._proposals = [
            each for each in self._without_conflicts(proposals) if is_wanted(each.found_in, each.finding)
        ]

    def __iter__(self) -> Iterator[Fix]:
        """Those that are not structural come first."""
        for proposal in sorted(self._proposals, key=self._is_structural):
            if fix := self._fix(proposal):
                yield fix

    def _without_conflicts(self, proposals: list[_Proposal]) -> Iterator[_Proposal]:
        """If different edits are proposed for one key, the user must choose, so none is made."""

        def keys_touched(proposal: _Proposal) -> Iterator[tuple[object, ...]]:
            # The files of a configuration are merged, but each JSON document stands alone.
            scope = None if proposal.found_in in self._tables else (proposal.found_in, proposal.fault.offset)
            yield scope, "target", proposal.target
            if proposal.source != proposal.target:
                yield scope, "source", proposal.source

        edits = defaultdict(set)
        for each in proposals:
            for key in keys_touched(each):
                edits[key].add((each.source, each.target, repr(getattr(each.fault.fix, "value", None))))
        return (each for each in proposals if all(len(edits[key]) == 1 for key in keys_touched(each)))

    def _is_structural(self, proposal: _Proposal) -> bool:
        edit = proposal.fault.fix
        if isinstance(edit, MoveKey):
            return True
        if not self._settings or proposal.found_in not in self._tables:
            return False
        is_present = _value_at(self._settings.merged, proposal.target) is not None
        return is_present if isinstance(edit, RenameKey) else not is_present

    def _fix(self, proposal: _Proposal) -> Fix | None:
        finding, name, fault, source, target = proposal
        edit, file = fault.fix, name
        if isinstance(edit, DropByteOrderMark):
            return Fix(finding, name, name, "remove the byte order mark", rewrite=_without_byte_order_mark)
        if self._settings and name in self._tables:
            merged = self._settings.merged
            if not self._settings.is_whole:
                return None
            if source != target and not _can_join(_value_at(merged, target), _value_at(merged, source)):
                return None
            # A finding may be about a key in another file.
            file = name if source == fault.path else self._settings.file_with(source, otherwise=name).name
        text, key = self._text(file, fault.offset), quote(str(source[-1]))
        if isinstance(edit, RenameKey):
            message, replacements = f"rename {key} to {quote(edit.name)}", text.rename(source, edit.name)
        elif isinstance(edit, MoveKey):
            place = dotted(edit.table) or "the top"
            message, replacements = f"move {key} to {place}", text.move(source, edit.table)
        else:
            assert isinstance(edit, SetValue)
            key = key if isinstance(source[-1], str) else f"an item of {quote(str(source[-2]))}"
            message, replacements = f"set {key} to {shorten(json.dumps(edit.value))}", text.set(source, edit.value)
        old = self._files[file].text
        if not replacements or all(old[start:end] == new for start, end, new in replacements):
            return None
        is_structural = self._is_structural(proposal)
        return Fix(finding, name, file, message, target, tuple(replacements), is_structural=is_structural)

    def _text(self, name: str, offset: int) -> _Text:
        if (name, offset) not in self._texts:
            text = self._files[name].text
            if name in self._tables and not name.endswith(".json"):
                from .toml_text import TomlText  # Slow to import, and not needed for JSON.

                self._texts[name, offset] = TomlText(text, self._tables[name] or {})
            else:
                self._texts[name, offset] = JsonText(text, offset)
        return self._texts[name, offset]


def _proposals(name: str, checked: Checked) -> Iterator[_Proposal]:
    """Each finding whose fault has an edit. Findings that say the same are in the order of their faults."""
    faults = defaultdict(list)
    for fault in reversed(checked.faults):
        faults[fault.rule, pointer(fault.path), fault.message].append(fault)
    for finding in checked.report.findings:
        fault = faults[finding.rule, finding.pointer, finding.message].pop()
        if fault.fix is None:
            continue
        source = target = getattr(fault.fix, "path", None) or fault.path
        if isinstance(fault.fix, RenameKey):
            target = (*source[:-1], fault.fix.name)
        elif isinstance(fault.fix, MoveKey):
            target = (*fault.fix.table, source[-1])
        if source or isinstance(fault.fix, DropByteOrderMark):
            yield _Proposal(finding, name, fault, source, target)


def _without_byte_order_mark(content: bytes) -> bytes:
    return content.removeprefix(BOM_UTF8)


def _value_at(value: Any, path: Path) -> Any:
    try:
        for step in path:
            value = value[step]
    except (LookupError, TypeError):
        return None
    return value


def _can_join(present: Any, coming: Any) -> bool:
    """Whether a value can be merged into what is present at its new place, with nothing lost."""
    if isinstance(present, Mapping) and isinstance(coming, Mapping):
        return all(_can_join(present.get(key), value) for key, value in coming.items())
    return present is None
