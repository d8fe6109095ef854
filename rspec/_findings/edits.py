"""What a rule proposes for its fault, in words. They become changes of the text only when someone asks for the fix.

A rule proposes an edit only if it has just one reading. It need not look at the text: an edit is dropped if its key
is already there, if another edit wants the same key, or if the text cannot take it with nothing else changed.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import Union

from .messages import near_miss

# Keys and indexes from the top of a document. It becomes a pointer only when it is printed.
Path = tuple[Union[str, int], ...]

_OPPOSITES = (("enable", "disable"), ("min", "max"), ("start", "stop"), ("lo", "hi"))


class Edit:
    __slots__ = ()


class RenameKey(Edit):
    """Give the key at the fault's path, or at `path`, another name. It may be the name of a table."""

    __slots__ = ("name", "path")

    def __init__(self, name: str, path: Path | None = None) -> None:
        self.name = name
        self.path = path


class MoveKey(Edit):
    """Move the key at the fault's path, with its value, into another table, which is made if it is absent."""

    __slots__ = ("table",)

    def __init__(self, table: Path) -> None:
        self.table = table


class SetValue(Edit):
    """Set the value at the fault's path, or at `path`. A key that is absent is added, with its table."""

    __slots__ = ("path", "value")

    def __init__(self, value: str | float | bool | list[str], path: Path | None = None) -> None:
        self.value = value
        self.path = path


class DropByteOrderMark(Edit):
    __slots__ = ()


def only_near_miss(word: str, choices: Iterable[str]) -> str | None:
    """As `near_miss`, but None if a second choice is near as well. Case, "_" and "-" alone leave no doubt."""
    choices = list(choices)
    if len(same := [choice for choice in choices if _letters(choice) == _letters(word)]) == 1:
        return same[0]
    near = [choice for choice in choices if near_miss(word, [choice])]
    return near[0] if len(near) == 1 and not _may_be_meant(_letters(word), _letters(near[0])) else None


def respelling(key: str, known: Iterable[str], path: Path | None = None) -> RenameKey | None:
    """The edit for a misspelt key, if it can stand for just one of the known keys."""
    meant = only_near_miss(key, known)
    return RenameKey(meant, path) if meant else None


def misspelling_of(key: str, table: Iterable[str], path: Path) -> RenameKey | None:
    """The edit for a missing key, if just one key of the table at `path` can stand for it."""
    typos = [found for found in table if only_near_miss(found, [key])]
    return RenameKey(key, (*path, typos[0])) if len(typos) == 1 else None


def _may_be_meant(word: str, choice: str) -> bool:
    """Whether a word differs as "verify" does from "noverify", or "vgpu" from "gpu", which is no slip."""
    if word.endswith(choice):
        return word != choice[0] + choice
    is_opposite = any(word.replace(one, other) == choice for pair in _OPPOSITES for one, other in (pair, pair[::-1]))
    return is_opposite or choice in (f"no{word}", f"un{word}")


def _letters(word: str) -> str:
    return word.lower().replace("_", "").replace("-", "")
