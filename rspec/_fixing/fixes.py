"""From the edits that rules propose to replacements in the text of files."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

from .._document.checker import Checked, Checker
from .._findings.edits import DropByteOrderMark, MoveKey, Path, RenameKey, SetValue
from .._findings.findings import pointer
from .._findings.messages import quote, shorten
from .._findings.places import Fault
from .._findings.report import Finding
from .json_text import JsonText
from .text import MARK, Replacement

if TYPE_CHECKING:
    from .._config.model import SiteModel
    from .._config.settings import Settings

Read = Callable[[str], bytes]


class Inspection(NamedTuple):
    """What one check found in each file."""

    files: dict[str, Checked]
    # The settings, if a configuration was checked.
    settings: Settings | None = None
    # What a graph among the files was compared with, if that is more than its own R.
    site: SiteModel | None = None
    is_job: bool = False


def inspect_documents(name: str, checker: Checker, read: Read) -> Inspection:
    return inspection_of(name, checker, checker.check_text(read(name), several=True))


def inspection_of(name: str, checker: Checker, checked: Checked) -> Inspection:
    return Inspection({name: checked}, None, checker.site, checker.role == "job")


class Fix(NamedTuple):
    """How a finding in the file `found_in` is fixed, by a change of `file`."""

    finding: Finding
    found_in: str
    file: str
    message: str
    # The key that has its effect afterwards.
    target: Path = ()
    replacements: tuple[Replacement, ...] = ()
    # In place of replacements: what becomes of the whole file.
    rewrite: Callable[[bytes], bytes] | None = None
    # Whether it moves or adds a key or joins two tables, and so was tried only with nothing else changed.
    is_structural: bool = False


class _Text(Protocol):
    def rename(self, path: Path, name: str) -> list[Replacement] | None: ...
    def move(self, path: Path, table: Path) -> list[Replacement] | None: ...
    def set(self, path: Path, value: Any) -> list[Replacement] | None: ...


class _Proposal(NamedTuple):
    finding: Finding
    name: str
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
        self._proposals = [each for each in self._without_rivals(proposals) if is_wanted(each.name, each.finding)]

    def __iter__(self) -> Iterator[Fix]:
        """Those that are not structural come first."""
        for proposal in sorted(self._proposals, key=self._is_structural):
            if fix := self._fix(proposal):
                yield fix

    def _without_rivals(self, proposals: list[_Proposal]) -> Iterator[_Proposal]:
        """Two edits for one key are a choice. Two findings may propose the same edit, though."""

        def claims(proposal: _Proposal) -> Iterator[tuple[object, ...]]:
            scope = None if proposal.name in self._tables else (proposal.name, proposal.fault.offset)
            yield scope, "target", proposal.target
            if proposal.source != proposal.target:
                yield scope, "source", proposal.source

        edits = defaultdict(set)
        for each in proposals:
            for claim in claims(each):
                edits[claim].add((each.source, each.target, repr(getattr(each.fault.fix, "value", None))))
        return (each for each in proposals if all(len(edits[claim]) == 1 for claim in claims(each)))

    def _is_structural(self, proposal: _Proposal) -> bool:
        edit = proposal.fault.fix
        if isinstance(edit, MoveKey) or not self._settings or proposal.name not in self._tables:
            return isinstance(edit, MoveKey)
        is_present = _value_at(self._settings.merged, proposal.target) is not None
        return is_present if isinstance(edit, RenameKey) else not is_present

    def _fix(self, proposal: _Proposal) -> Fix | None:
        finding, name, fault, source, target = proposal
        edit, file = fault.fix, name
        if isinstance(edit, DropByteOrderMark):
            return Fix(finding, name, name, "remove the byte order mark", rewrite=lambda old: old.removeprefix(MARK))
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
            place = shorten(".".join(step for step in edit.table if isinstance(step, str))) or "the top"
            message, replacements = f"move {key} to {place}", text.move(source, edit.table)
        else:
            assert isinstance(edit, SetValue)
            key = key if isinstance(source[-1], str) else f"an item of {quote(str(source[-2]))}"
            message, replacements = f"set {key} to {shorten(json.dumps(edit.value))}", text.set(source, edit.value)
        old = self._files[file].text
        if not replacements or all(old[start:end] == new for start, end, new in replacements):
            return None
        return Fix(finding, name, file, message, target, tuple(replacements), None, self._is_structural(proposal))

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


def _value_at(value: Any, path: Path) -> Any:
    try:
        for step in path:
            value = value[step]
    except (LookupError, TypeError):
        return None
    return value


def _can_join(present: Any, coming: Any) -> bool:
    """Whether a value can go where another may be, with neither lost."""
    if isinstance(present, Mapping) and isinstance(coming, Mapping):
        return all(_can_join(present.get(key), value) for key, value in coming.items())
    return present is None
