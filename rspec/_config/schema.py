"""The keys and types of the configuration's tables, as schemas/config.schema.json gives them.

Importing `jsonschema` takes longer than checking a large site, so the few keywords of that schema are applied here.
A test holds the two to the same verdicts.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Mapping
from functools import cache
from typing import Any, Protocol

from .._findings.findings import Path
from .._findings.messages import describe, listed, near_miss, quote
from .._json.schema import load
from .._json.values import Json

_TYPES: dict[str, Callable[[Any], bool]] = {
    "object": lambda value: isinstance(value, Mapping),
    "array": lambda value: isinstance(value, (list, tuple)),
    "string": lambda value: isinstance(value, str),
    "integer": lambda value: isinstance(value, int) and not isinstance(value, bool),
    "boolean": lambda value: isinstance(value, bool),
}
_has_bad_character = re.compile("[\0\ud800-\udfff]").search
# Names of tables that are too far from the right one for `near_miss`.
_MISNAMED = {"policies": "policy", "sched-fluxion": "sched-fluxion-resource", "qmanager": "sched-fluxion-qmanager"}


class AddFault(Protocol):
    def __call__(self, rule: str, path: Path, message: str, *, at_key: bool = False) -> None: ...


@cache
def _schema() -> Json:
    return load("config")


def known_keys(*tables: str) -> Json:
    """The schema of each key of a table."""
    schema = _schema()
    for name in tables:
        schema = _resolved(schema["properties"][name])
    keys: Json = schema.get("properties", {})
    return keys


def validated_copy(value: Any, name: str, add: AddFault) -> Json:
    """A top-level table without its faulty keys, which are reported. A faulty item of an array becomes None."""
    return _copy(value, known_keys()[name], (name,), add) or {}


def check_table_names(settings: Mapping[Any, Any], add: AddFault) -> None:
    """Flux silently ignores a table that no module asks for, and a key that is outside any table."""
    if not settings.keys() & known_keys():
        add(
            "config-empty",
            (),
            f"nothing was checked, since none of these tables is present: {listed(list(known_keys()))}",
        )
    for name, value in settings.items():
        if name in known_keys() or not isinstance(name, str):
            continue
        if meant := _MISNAMED.get(name) or near_miss(name, known_keys()):
            add("key-misspelt", (name,), f'Flux does not read {quote(name)}; did you mean "{meant}"?', at_key=True)
        elif not isinstance(value, Mapping) and (header := _header_for(name)):
            add("key-misplaced", (name,), f"{quote(name)} has no effect here; it belongs under {header}", at_key=True)


def suggestion(word: str, choices: Collection[str]) -> str:
    """The end of a message about an unknown word: the choice that was probably meant, or else all of them."""
    if meant := near_miss(word, choices):
        return f"did you mean {quote(meant)}?"
    if not choices:
        return "there are none"
    names = listed([quote(choice) for choice in choices], 12)
    return f"the only choice is {names}" if len(choices) == 1 else f"the choices are {names}"


def _resolved(schema: Json) -> Json:
    found: Json = _schema()["$defs"][schema["$ref"].rpartition("/")[2]] if "$ref" in schema else schema
    return found


def _copy(value: Any, schema: Json, path: Path, add: AddFault) -> Any:
    schema = _resolved(schema)
    # A schema with no title stands for a value that Flux does not check.
    if "title" not in schema:
        return value
    if isinstance(value, str) and _has_bad_character(value):
        add("string-invalid", path, f"{quote(value)} has a NUL or half of a surrogate pair, which Flux cannot read")
    elif rule := _broken_rule(value, schema):
        _report_value(rule, value, schema, path, add)
    elif isinstance(value, Mapping):
        return _copy_table(value, schema, path, add)
    elif isinstance(value, (list, tuple)):
        return [_copy(item, schema["items"], (*path, index), add) for index, item in enumerate(value)]
    else:
        return value
    return None


def _broken_rule(value: Any, schema: Json) -> str | None:
    if "enum" in schema:
        return None if value in schema["enum"] else "value-invalid"
    types = schema["type"]
    has_type = _TYPES[types](value) if type(types) is str else any(_TYPES[name](value) for name in types)
    if not has_type:
        return "type-invalid"
    if isinstance(value, str):
        has_form = "pattern" not in schema or re.fullmatch(schema["pattern"], value)
        fits = has_form and len(value) >= schema.get("minLength", 0)
    elif isinstance(value, int):
        fits = schema.get("minimum", value) <= value <= schema.get("maximum", value)
    else:
        fits = len(value) >= schema.get("minItems", 0)
    return None if fits else "value-invalid"


def _report_value(rule: str, value: Any, schema: Json, path: Path, add: AddFault) -> None:
    subject = quote(path[-1]) if isinstance(path[-1], str) else f"each item of {quote(str(path[-2]))}"
    message = f"{subject} must be {schema['title']}, not {_described(value)}"
    if schema.get("x-ignored-if-wrong"):
        rule, message = "setting-ignored", f"{message}, so Fluxion uses its default"
    if isinstance(value, str) and (meant := near_miss(value, schema.get("enum", ()))):
        message += f'; did you mean "{meant}"?'
    add(rule, path, message)


def _described(value: Any) -> str:
    """A value in TOML's words."""
    if isinstance(value, Mapping):
        return "a table"
    return "an empty array" if value == [] else describe(value)


def _copy_table(table: Mapping[Any, Any], schema: Json, path: Path, add: AddFault) -> Json:
    known, others = schema.get("properties", {}), schema.get("additionalProperties", {})
    made = {}
    for key, value in table.items():
        if key not in known and (not isinstance(key, str) or _has_bad_character(key)):
            add("string-invalid", (*path, str(key)), f"{describe(key)} cannot be a key", at_key=True)
        elif key not in known and others is False:
            add("setting-unknown", (*path, key), _unknown_key_message(key, known), at_key=True)
        elif (kept := _copy(value, known.get(key, others), (*path, key), add)) is not None:
            made[key] = kept
    for key in schema.get("required", ()):
        # A misspelt key has a finding of its own.
        if key not in table and not any(near_miss(str(other), [key]) for other in table):
            add("key-missing", path, f'"{key}" is missing; it must be {known[key]["title"]}')
    return made


def _unknown_key_message(key: str, known: Json) -> str:
    # A key that is written after another table's header belongs to that table.
    if not near_miss(key, known) and (header := _header_for(key)):
        return f"{quote(key)} is unknown here; it belongs under {header}"
    return f"{quote(key)} is unknown; {suggestion(key, known)}"


def _header_for(key: str) -> str | None:
    """The header that a key belongs under, if there is just one."""
    headers = {f"[{name}]": known_keys(name) for name in known_keys()}
    headers["[[resource.config]]"] = _schema()["$defs"]["entry"]["properties"]
    headers["[queues.NAME]"] = _schema()["$defs"]["queue"]["properties"]
    found = [header for header, keys in headers.items() if key in keys]
    return found[0] if len(found) == 1 else None
