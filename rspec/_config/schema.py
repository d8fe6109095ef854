"""The keys and values of the configuration's tables, checked as schemas/config.schema.json gives them.

Importing `jsonschema` takes longer than checking a large site, so the few keywords of that schema are applied here.
A test holds the two to the same verdicts.
"""

from __future__ import annotations

import math
import re
from collections.abc import Collection, Mapping
from typing import Any, Protocol

from .._findings.edits import Edit, MoveKey, RenameKey, SetValue, respelling
from .._findings.findings import Path
from .._findings.messages import describe, listed, near_miss, quote
from .._json.values import Json
from .._versions import CORE, FLUXION, Release, Versions
from .keys import Key, Outcome, key_at, root
from .keys import known_keys as known_keys
from .strays import MISNAMED, header, home_of, is_foreign, meant_key, tables
from .values import as_int32, bytes_of, rewritten

_has_bad_character = re.compile("[\0\ud800-\udfff]").search
_PROJECTS = {"flux-core": CORE, "fluxion": FLUXION}


class AddFault(Protocol):
    def __call__(self, rule: str, path: Path, message: str, *, at_key: bool = ..., fix: Edit | None = ...) -> None: ...


class Tables:
    """Checks a merged configuration against the schema, for the releases that a site runs."""

    def __init__(self, merged: Mapping[Any, Any], versions: Versions, add: AddFault) -> None:
        self._merged, self._versions, self._add = merged, versions, add

    def validated_copy(self, name: str) -> Json:
        """A top-level table without its faulty keys, which are reported. A faulty item of an array becomes None."""
        if name not in self._merged:
            return {}
        return self._copy_key(self._merged, name, root(), (), is_read=True) or {}

    def check_names(self) -> None:
        """Flux silently ignores a table that no module asks for, and a key that is outside any table."""
        if not self._merged.keys() & root().keys:
            self._add(
                "config-empty", (), "nothing was checked, since there is none of Flux's tables, such as [resource]"
            )
        for name in self._merged:
            if name not in root().keys and isinstance(name, str):
                self._report_unknown(self._merged, name, root(), (), "ignored")

    def unchecked(self) -> list[str]:
        """The dotted names of the tables that are left to other projects and to plugins."""
        found = []
        for path, key in tables():
            table = _value_at(self._merged, path)
            if isinstance(table, Mapping):
                names = (name for name in table if isinstance(name, str) and is_foreign(name, table[name], key, path))
                found += [".".join(map(str, (*path, name))) for name in names]
        return found

    def in_force(self, path: Path) -> Any:
        """The value that Flux uses: the one written, or else the default. None if the one written is faulty."""
        key, value = key_at(path), _value_at(self._merged, path)
        assert key is not None
        if self._why_not_in_release(key):
            return None
        if value is None:
            return key.default
        return None if _broken_rule(value, key) else value

    def _is_read(self, key: Key) -> bool:
        """Whether the setting is there that makes Flux read a key, if it needs one."""
        if key.needs is None:
            return True
        path, wanted = key.needs
        value = _value_at(self._merged, path)
        if wanted is None:
            return value is not None
        return wanted in str(value) if isinstance(wanted, str) else value is wanted

    def _copy_key(self, table: Mapping[Any, Any], name: Any, outer: Key, path: Path, *, is_read: bool) -> Any:
        key, place = outer.inner(name) if isinstance(name, str) else None, (*path, str(name))
        is_strict = not outer.strict_since or self._versions.has(Release(CORE, *outer.strict_since))
        if_unknown = outer.if_unknown if is_read and is_strict else "ignored"
        if not isinstance(name, str) or _has_bad_character(name):
            self._add("string-invalid", place, f"{describe(name)} cannot be a key", at_key=True)
        elif key is None and outer.if_unknown is None:
            return table[name]
        elif key is None:
            self._report_unknown(table, name, outer, path, if_unknown)
        elif reason := self._why_not_in_release(key):
            is_refused = if_unknown == "refused"
            message = f"Flux {'refuses' if is_refused else 'ignores'} {quote(name)}: {reason}"
            self._add("setting-unknown" if is_refused else "setting-ignored", place, message, at_key=True)
        else:
            kept = self._copy(table[name], key, place, is_read=is_read and self._is_read(key))
            if kept is not None and key.no_effect:
                self._add("setting-ignored", place, f"{quote(name)} has no effect: {key.no_effect}", at_key=True)
            return kept
        return None

    def _why_not_in_release(self, key: Key) -> str | None:
        """Why the site's release does not know a key, if it does not."""
        project = _PROJECTS[key.project]
        if key.since and not self._versions.has(first := Release(project, *key.since)):
            return f"it {self._versions.lack(first)}"
        if key.until and self._versions.has(first := Release(project, *key.until)):
            return f"{first.or_later} does not have it"
        return None

    def _copy(self, value: Any, key: Key, path: Path, *, is_read: bool) -> Any:
        if isinstance(value, str) and _has_bad_character(value):
            message = f"{quote(value)} has a NUL or half of a surrogate pair, which Flux cannot read"
            self._add("string-invalid", path, message)
        elif key.form == "int32" and type(value) is int and (low := as_int32(value)) != value:
            message = f"Flux keeps only 32 bits of {quote(str(path[-1]))}, so it reads {describe(value)} as {low}"
            is_refused = is_read and key.if_wrong == "refused" and _broken_rule(low, key)
            self._add("value-invalid" if is_refused else "number-too-large", path, message)
        elif rule := _broken_rule(value, key):
            self._report_value(rule, value, key, path, key.if_wrong if is_read else "ignored")
        elif isinstance(value, Mapping):
            return self._copy_table(value, key, path, is_read=is_read)
        elif isinstance(value, (list, tuple)) and key.items:
            return [self._copy(item, key.items, (*path, index), is_read=is_read) for index, item in enumerate(value)]
        else:
            return value
        return None

    def _copy_table(self, table: Mapping[Any, Any], key: Key, path: Path, *, is_read: bool) -> Json:
        copies = {name: self._copy_key(table, name, key, path, is_read=is_read) for name in table}
        for name in key.entry.get("required", ()):
            # A misspelt key that Flux refuses has a finding of its own.
            is_misspelt = key.if_unknown == "refused" and any(near_miss(str(other), [name]) for other in table)
            if name not in table and not is_misspelt:
                self._add("key-missing", path, f'"{name}" is missing; it must be {key.keys[name].title}')
        return {name: value for name, value in copies.items() if value is not None}

    def _report_value(self, rule: str, value: Any, key: Key, path: Path, outcome: Outcome) -> None:
        subject = quote(path[-1]) if isinstance(path[-1], str) else f"each item of {quote(str(path[-2]))}"
        message = f"{subject} must be {key.title}, not {_described(value)}"
        if outcome == "ignored":
            rule = "setting-ignored"
            message += ", so Fluxion uses its default" if key.project == "fluxion" else ", so Flux ignores it"
        elif outcome == "misread":
            rule, message = "setting-misread", f"{message}; Flux starts, but may not read it as it is meant"
        elif outcome == "jobs-fail":
            message += ", so Flux starts but jobs fail"
        if isinstance(value, str) and (meant := near_miss(value, key.entry.get("enum", ()))):
            message += f'; did you mean "{meant}"?'
        right = rewritten(value, key)
        is_right = right is not None and not _broken_rule(right, key)
        if is_right and isinstance(right, list):
            is_right = key.items is not None and not _broken_rule(right[0], key.items)
        self._add(rule, path, message, fix=SetValue(right) if is_right else None)

    def _report_unknown(
        self, table: Mapping[Any, Any], name: str, outer: Key, path: Path, outcome: Outcome | None
    ) -> None:
        if is_foreign(name, table[name], outer, path):
            return
        known = [each for each, key in outer.keys.items() if key.types or not key.no_effect]
        known = [each for each in known if not self._why_not_in_release(outer.keys[each])]
        fix: Edit | None = None
        if meant := meant_key(name, known, path):
            rule, advice = "key-misspelt", f"did you mean {quote(meant)}?"
            fix = RenameKey(meant) if name in MISNAMED and not path else respelling(name, known)
        # A key that is written after another table's header belongs to that table.
        elif home := home_of(name, table[name], path):
            rule, advice = "key-misplaced", f"it belongs under {header(home)}"
            fix = None if {0, "NAME"} & set(home) else MoveKey(home)
        else:
            rule, advice = "setting-ignored", suggestion(name, known) if path else "every setting is in a table"
        is_misplaced = rule == "key-misplaced"
        if outcome == "refused":
            rule, fault = "setting-unknown", f"{quote(name)} is unknown{' here' if is_misplaced else ''}"
        elif is_misplaced:
            fault = f"{quote(name)} has no effect here"
        else:
            fault = f"Flux does not read {quote(name)}"
        self._add(rule, (*path, name), f"{fault}; {advice}", at_key=True, fix=fix)


def suggestion(word: str, choices: Collection[str]) -> str:
    """The end of a message about an unknown word: the choice that was probably meant, or else all of them."""
    if meant := near_miss(word, choices):
        return f"did you mean {quote(meant)}?"
    if not choices:
        return "there are none"
    names = listed([quote(choice) for choice in choices], 12)
    return f"the only choice is {names}" if len(choices) == 1 else f"the choices are {names}"


def _broken_rule(value: Any, key: Key) -> str | None:
    entry = key.entry
    if not key.has_type_of(value):
        return "type-invalid"
    if isinstance(value, str):
        has_form = "pattern" not in entry or re.fullmatch(entry["pattern"], value)
        fits = has_form and len(value) >= entry.get("minLength", 0) and not _is_too_large(value, key)
    elif isinstance(value, (int, float)):
        is_in_range = entry.get("minimum", value) <= value <= entry.get("maximum", value)
        is_inside = entry.get("exclusiveMinimum", -math.inf) < value < entry.get("exclusiveMaximum", math.inf)
        fits = is_in_range and is_inside and entry.get("not") != {"const": value}
    else:
        fits = not isinstance(value, (list, tuple)) or len(value) >= entry.get("minItems", 0)
    is_a_choice = any(type(choice) is type(value) and choice == value for choice in entry.get("enum", ()))
    return None if fits and (is_a_choice or "enum" not in entry) else "value-invalid"


def _is_too_large(text: str, key: Key) -> bool:
    if key.form == "size":
        return bytes_of(text) >= 2**31
    # Flux takes a number that overflows for infinity, which may not have a unit.
    number = re.fullmatch("(.*[0-9.])(ms|s|m|h|d)", text) if key.form == "fsd" else None
    return number is not None and math.isinf(float(number[1]))


def _described(value: Any) -> str:
    """A value in TOML's words."""
    if isinstance(value, Mapping):
        return "a table"
    return "an empty array" if value == [] else describe(value)


def _value_at(value: Any, path: Path) -> Any:
    for step in path:
        value = value.get(step) if isinstance(value, Mapping) else None
    return value
