"""A folder of configuration files: which of them Flux reads, in what order, and the mistakes that this invites."""

from __future__ import annotations

import contextlib
import os
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

from .._findings.errors import Error
from .._findings.findings import Findings, Path, dotted
from .._findings.messages import printable, quote
from . import toml
from .file import File
from .keys import root

_Values = dict[Path, Any]

_BACKUP_WORD = r"(?:old|bak|bkp|backup|orig|original|saved?|copy|prev|previous)"
_is_named_as_backup = re.compile(
    rf"^{_BACKUP_WORD}[\W_]|[\W_]{_BACKUP_WORD}[\W_\d]*$|[\W_]20\d\d(?:[\W_]?\d\d){{0,5}}$|\(\d+\)$|~$", re.IGNORECASE
).search
# Names that people give a file which they mean Flux to read. Any other ending, such as .bak or .j2, says otherwise.
_is_named_as_settings = re.compile(
    r"[^.]+|.*\.(?:toml|tml|tom|tolm|tmol|conf|config|cfg|ini|json|txt)\s*", re.IGNORECASE
).fullmatch
_is_set_aside = re.compile(r"disabled|example|sample|template|readme|^\.[#_]", re.IGNORECASE).search
_LARGEST_UNREAD = 2**20


def names_in(path: str) -> list[str]:
    """The files that Flux reads for `--config-path`, in the order of the C locale."""
    if not os.path.isdir(path):
        return [path]
    names = sorted(filter(_is_read, os.listdir(path)))
    if not names:
        inner = os.path.join(path, "conf.d")
        hint = f"; did you mean {printable(inner)}?" if os.path.isdir(inner) else ""
        raise Error(f"{printable(path)} is a folder with no *.toml file{hint}")
    return [os.path.join(path, name) for name in names]


def unread_files(folder: str, merged: Mapping[str, Any]) -> Iterator[File]:
    """The files that have settings which Flux never sees, each with its finding."""
    for name in sorted(os.listdir(folder)):
        if _is_read(name) or not _is_named_as_settings(name) or _is_set_aside(name) or _is_named_as_backup(_stem(name)):
            continue
        file = File(os.path.join(folder, name))
        tables = {key: table for key, table in _tables_of(file).items() if key in root().keys}
        if not tables or file.allows("file-unread", [(), *((key,) for key in tables)]):
            continue
        in_force = _values(merged)
        if any(in_force.get(path) != value for path, value in _values(tables).items()):
            reason = "starts with a dot" if name.endswith(".toml") else "does not end in .toml"
            file.findings = Findings()
            file.findings.add("file-unread", (), f"Flux never reads this file, since its name {reason}")
            yield file


def conflicts(contents: Mapping[str, Mapping[str, Any]]) -> Iterator[tuple[str, Path, str]]:
    """The rule, key and message for each backup that changes a setting, and each order that a locale changes."""
    values = {os.path.basename(name): _values(tables) for name, tables in contents.items()}
    files_with = defaultdict(list)
    for name, own in values.items():
        for path in own:
            files_with[path].append(name)
    for name, own in values.items():
        # The keys whose value is this file's, each with the other files that have it.
        in_force = {path: files_with[path][:-1] for path in own if files_with[path][-1] == name}
        overlapping = dict.fromkeys(other for path in own for other in files_with[path] if other != name)
        original = next((other for other in overlapping if _is_backup(name, other, values)), None)
        if original and (first := next(_effects(name, original, in_force, values), None)):
            path, effect = first
            yield "file-backup", path, f"this file looks like a backup, but Flux reads it: {effect}"
            continue
        in_doubt: dict[str, Path] = {}
        for path in in_force:
            rival = max(files_with[path], key=_in_en_us)
            if rival != name and values[rival][path] != own[path]:
                in_doubt.setdefault(rival, path)
        for rival, path in in_doubt.items():
            fault = f"{quote(rival)} gives {dotted(path)} another value, and the broker's locale decides which counts"
            yield "file-order", path, f"{fault}: this one in C, and that one in en_US.UTF-8"


def _effects(
    name: str, original: str, in_force: Mapping[Path, list[str]], values: Mapping[str, _Values]
) -> Iterator[tuple[Path, str]]:
    """Each setting that the file `name` changes, with a clause that says how."""
    for path, others in in_force.items():
        if not others:
            yield path, f"it sets {dotted(path)}, which {quote(original)} does not"
        elif values[others[-1]][path] != values[name][path]:
            yield path, f"its {dotted(path)} replaces that of {quote(others[-1])}"


def _is_read(name: str) -> bool:
    return name.endswith(".toml") and not name.startswith(".")


def _tables_of(file: File) -> Mapping[str, Any]:
    """Empty for a file that is no configuration, or cannot be read: Flux does not mind those either."""
    with contextlib.suppress(OSError):
        if os.path.isfile(file.name) and os.path.getsize(file.name) <= _LARGEST_UNREAD:
            with open(file.name, "rb") as opened:
                tables = file.read_tables(opened.read()) or {}
            return {name: table for name, table in tables.items() if isinstance(table, dict)}
    return {}


def _values(tables: Mapping[str, Any]) -> _Values:
    """What a later file can replace. It replaces an array whole."""
    return toml.leaves(tables, in_arrays=False) if tables else {}


def _is_backup(name: str, other: str, values: Mapping[str, _Values]) -> bool:
    """Whether a file is named like a backup, or is named after the other file and mostly repeats it."""
    if _is_named_as_backup(_stem(name)):
        return True
    repeated = sum(values[other].get(path) == value for path, value in values[name].items())
    return _stem(name).startswith(_stem(other)) and 2 * repeated > len(values[name])


def _stem(name: str) -> str:
    return os.path.splitext(name)[0]


def _in_en_us(name: str) -> tuple[str, str]:
    """How glibc sorts names there: by letters and digits alone, and then with small letters first."""
    letters = "".join(filter(str.isalnum, name))
    return letters.lower(), letters.swapcase()
