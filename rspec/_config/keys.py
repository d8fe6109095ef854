"""What is known of each key of Flux's configuration: its entry in schemas/config.schema.json.

The schema's own description says what each annotation means.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from functools import cache, cached_property
from typing import Any, Literal

from .._findings.findings import Path
from .._json.schema import load
from .._json.values import Json

Takes = Literal["config-reload", "scheduler-reload", "restart"]
Outcome = Literal["refused", "ignored", "misread", "jobs-fail"]

# What holds for all that is inside a table, unless the inner entry says otherwise.
_INHERITED = ("x-project", "x-since", "x-until", "x-takes", "x-if-wrong")
_BOUNDS = {"minimum": "from", "exclusiveMinimum": "above", "maximum": "up to", "exclusiveMaximum": "below"}
_TYPES: dict[str, tuple[tuple[type, ...], str]] = {
    "object": ((Mapping,), "a table"),
    "array": ((list, tuple), "an array"),
    "string": ((str,), "a string in quotes"),
    "integer": ((int,), "a whole number"),
    "number": ((int, float), "a number"),
    "boolean": ((bool,), "true or false, without quotes"),
}


class Key:
    """An entry of the schema, together with the definition that it refers to and what it inherits."""

    def __init__(self, entry: Json, outer: Key | None = None) -> None:
        while "$ref" in entry:
            own = {name: value for name, value in entry.items() if name != "$ref"}
            entry = {**_schema()["$defs"][entry["$ref"].rpartition("/")[2]], **own}
        if entry.get("format") == "fsd":
            entry = {**_schema()["$defs"]["duration"], **entry}
        inherited = {name: outer.entry[name] for name in _INHERITED if name in outer.entry} if outer else {}
        self.entry: Json = {**inherited, **entry}
        types = entry.get("type", ())
        self.types: tuple[str, ...] = (types,) if isinstance(types, str) else tuple(types)
        self.form: str | None = entry.get("format")
        self.default: Any = entry.get("default")
        self.project: Literal["flux-core", "fluxion"] = self.entry.get("x-project", "flux-core")
        self.takes: Takes = self.entry.get("x-takes", "restart")
        self.takes_to_unset: Takes = entry.get("x-takes-to-unset") or self.takes
        self.no_effect: str | None = entry.get("x-no-effect")
        self.if_wrong: Outcome = self.entry.get("x-if-wrong", "refused")
        self.is_closed = entry.get("additionalProperties") is False
        self.if_unknown: Outcome | None = entry.get("x-if-unknown", "refused" if self.is_closed else None)

    @property
    def title(self) -> str:
        """What a value must be, in words."""
        entry = self.entry
        if "title" in entry:
            return str(entry["title"])
        if "enum" in entry:
            return "one of " + ", ".join(map(str, entry["enum"]))
        words = [" or ".join(_TYPES[name][1] for name in self.types)]
        words += [f"{word} {entry[bound]}" for bound, word in _BOUNDS.items() if bound in entry]
        return " ".join(words)

    @property
    def needs(self) -> tuple[Path, str | bool | None] | None:
        """The setting without which Flux does not read the key, and any value that it must have or mention."""
        if "x-needs" not in self.entry:
            return None
        name, value = self.entry["x-needs"]
        return tuple(name.split(".")), value

    @property
    def since(self) -> tuple[int, int] | None:
        """The first release of `project` that reads the key, or None if the oldest that rspec knows does."""
        return _release(self.entry.get("x-since"))

    @property
    def until(self) -> tuple[int, int] | None:
        """The first release that does not read the key any more, if there is one."""
        return _release(self.entry.get("x-until"))

    @property
    def strict_since(self) -> tuple[int, int] | None:
        """The first release that refuses an unknown key of this table, if older ones ignore it."""
        return _release(self.entry.get("x-strict-since"))

    @cached_property
    def keys(self) -> dict[str, Key]:
        """The named keys of a table."""
        return {name: Key(entry, self) for name, entry in self.entry.get("properties", {}).items()}

    @cached_property
    def others(self) -> Key | None:
        """Each key of a table whose keys the site names, such as [queues]."""
        entry = self.entry.get("additionalProperties")
        return Key(entry, self) if isinstance(entry, dict) else None

    @cached_property
    def items(self) -> Key | None:
        return Key(self.entry["items"], self) if "items" in self.entry else None

    def has_type_of(self, value: Any) -> bool:
        """Whether a value has one of the key's types. A key without any takes every value."""
        if isinstance(value, bool):
            return not self.types or "boolean" in self.types
        return not self.types or any(isinstance(value, _TYPES[name][0]) for name in self.types)

    def inner(self, step: str | int) -> Key | None:
        return self.items if isinstance(step, int) else self.keys.get(step, self.others)


@cache
def _schema() -> Json:
    return load("config")


@cache
def root() -> Key:
    """The whole configuration, whose keys are the tables."""
    return Key(_schema())


def key_at(path: Iterable[str | int]) -> Key | None:
    """The entry for a path such as ("queues", "batch", "requires", 0), or None if Flux reads nothing there."""
    key = root()
    for step in path:
        if (inner := key.inner(step)) is None:
            return None
        key = inner
    return key


def default_at(path: Iterable[str | int]) -> Any:
    """What Flux uses where a key is absent, as it would be written, or None if there is no such value."""
    key = key_at(path)
    return key and key.default


def known_keys(*tables: str) -> Json:
    """The entry of each key of a table."""
    table = key_at(tables)
    return {name: key.entry for name, key in table.keys.items()} if table else {}


def _release(text: str | None) -> tuple[int, int] | None:
    if text is None:
        return None
    major, minor = text.split(".")
    return int(major), int(minor)
