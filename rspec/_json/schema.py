"""The published JSON Schemas, and what they say of a malformed part.

Readers check types as they build. Only where one meets a malformed part is `jsonschema`
imported, to say everything that is wrong with it. A part is one entry of a schema's `$defs`,
taken alone: what it refers to is checked when the reader gets there.
"""

from __future__ import annotations

import json
from collections.abc import Iterator
from functools import cache
from pathlib import Path as FilePath
from typing import Any

import jsonschema
from jsonschema.exceptions import ValidationError

from .._findings.errors import Error
from .._findings.findings import Findings, Path
from .._findings.messages import describe, near_miss, quote, shorten
from .values import Json

FILES = {"R": "R.schema.json", "fluxion": "fluxion.schema.json", "treepool": "treepool.schema.json"}

# Python's jsonschema takes 1.0 for an integer, and Flux does not.
_Validator = jsonschema.validators.extend(  # type: ignore[no-untyped-call]
    jsonschema.Draft202012Validator,
    type_checker=jsonschema.Draft202012Validator.TYPE_CHECKER.redefine("integer", lambda _, value: type(value) is int),
)


def load(name: str) -> Json:
    package = FilePath(__file__).parent.parent
    # In a wheel the folder is inside the package; in a checkout it is beside it.
    folder = package / "schemas" if (package / "schemas").is_dir() else package.parent / "schemas"
    schema: Json = json.loads((folder / FILES[name]).read_bytes())
    return schema


def bundled() -> Json:
    """R's schema with those that it refers to inside it."""
    text = json.dumps(load("R"))
    parts = {}
    for name in ("fluxion", "treepool"):
        text = text.replace(f'"{FILES[name]}"', f'"#/$defs/{name}"')
        parts[name] = json.loads(json.dumps(load(name)).replace('"#/', f'"#/$defs/{name}/'))
        del parts[name]["$schema"]
    schema: Json = json.loads(text)
    schema["$defs"].update(parts)
    return schema


def explain(part: str, value: Any, path: Path, findings: Findings) -> None:
    """Report what is wrong with a value, which should have been `part`, such as `R/entry`."""
    # Values of one shape break the same rules, so once those are full there is nothing to ask.
    keys = _part(part).get("properties", ())
    shape = (part, *[type(value.get(key, ...)) for key in keys]) if type(value) is dict else (part,)
    rules = findings.notes.get(shape, ())
    if rules and all(map(findings.is_full, rules)):
        for rule in rules:
            findings.add(rule, path, "")
        return
    faults = list(dict.fromkeys(_faults(part, value, path)))
    findings.notes[shape] = [rule for rule, _, _ in faults]
    for fault in faults:
        findings.add(*fault)


def _faults(part: str, value: Any, path: Path) -> Iterator[tuple[str, Path, str]]:
    wrong_places = set()
    for error in _validator(part).iter_errors(value):
        place = (*path, *error.path)
        if error.validator == "required":
            yield from (("key-missing", place, message) for message in _missing(error, part))
        elif place not in wrong_places:
            wrong_places.add(place)
            rule = "type-invalid" if error.validator == "type" else "value-invalid"
            if place == ("version",):
                rule = "version-unsupported"
            wanted = error.schema["title"]
            yield rule, place, f"{_subject(place)} must be {wanted}, not {describe(error.instance)}"


def _missing(error: Any, part: str) -> Iterator[str]:
    known = _definitions(part)[part.partition("/")[2]]["properties"]
    for key in error.validator_value:
        if key not in error.instance:
            slips = (found for found in error.instance if found not in known and near_miss(found, [key]))
            slip = next(slips, None)
            wanted = known[key].get("title") or _definitions(part)[known[key]["$ref"].rpartition("/")[2]]["title"]
            yield f'"{key}" is missing; ' + (f"is {quote(slip)} a slip for it?" if slip else f"it must be {wanted}")


def _subject(path: Path) -> str:
    if not path:
        return "the document"
    if isinstance(path[-1], str):
        return quote(path[-1])
    return f"each item of {_subject(path[:-1])}"


@cache
def _definitions_of(name: str) -> Json:
    definitions: Json = load(name)["$defs"]
    return definitions


def _definitions(part: str) -> Json:
    return _definitions_of(part.partition("/")[0])


def _part(part: str) -> Json:
    schema: Json = _definitions(part)[part.partition("/")[2]]
    return schema


@cache
def _validator(part: str) -> Any:
    def alone(schema: Any) -> Any:
        if not isinstance(schema, dict):
            return schema
        # The parsers say more about a misspelt string than a pattern can.
        left_out = ("$ref", "allOf", "pattern", "propertyNames")
        kept = {key: alone(value) for key, value in schema.items() if key not in left_out}
        # Without this, jsonschema would visit every item of an array to check nothing.
        return {key: value for key, value in kept.items() if value != {}}

    return _Validator(alone(_part(part)))


class SiteSchema:
    """A schema of a site's own, which documents must also satisfy."""

    def __init__(self, schema: Any) -> None:
        import referencing

        if not isinstance(schema, (dict, bool)) or (
            isinstance(schema, dict) and not isinstance(schema.get("$schema", ""), str)
        ):
            raise Error('this is not a JSON Schema: one is an object, with a string for its "$schema"')
        kind: Any = jsonschema.validators.validator_for(schema, default=jsonschema.Draft202012Validator)
        try:
            kind.check_schema(schema)
        except jsonschema.SchemaError as error:
            raise Error(
                f"this is not a JSON Schema: {shorten(error.message, 200)}, at {shorten(error.json_path)}"
            ) from None
        # An empty registry, since the default one would fetch a remote $ref.
        self._validator = kind(schema, registry=referencing.Registry())

    def check(self, document: Any, findings: Findings) -> None:
        from referencing.exceptions import Unresolvable

        try:
            for error in self._validator.iter_errors(document):
                message = "" if findings.is_full("site-schema") else _site_message(error)
                findings.add("site-schema", tuple(error.path), message)
        except Unresolvable as error:
            raise Error(f"the schema refers to {quote(error.ref, 200)}, which is not inside it") from None
        except RecursionError:
            raise Error("the schema refers to itself without end") from None


def _site_message(error: ValidationError) -> str:
    value = repr(error.instance)
    return shorten(error.message.replace(value, describe(error.instance), 1) if len(value) > 60 else error.message, 240)
