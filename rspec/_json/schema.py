"""The published JSON Schemas, and what they say of a malformed part.

Readers check types as they build. Only where one meets a malformed part is `jsonschema`
imported, to say everything that is wrong with it. A part is one entry of a schema's `$defs`,
taken alone: what it refers to is checked when the reader gets there.
"""

from __future__ import annotations

import json
import os
import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from typing import Any, NamedTuple

from .._findings.edits import Edit, MoveKey, SetValue, misspelling_of, respelling
from .._findings.errors import Error
from .._findings.findings import Findings, Path
from .._findings.messages import describe, near_miss, quote, shorten
from .values import Json, copy

# For each writer that has one, its schema or the name of its file. The table of writers fills this in.
OF_WRITERS: dict[str, Json | str] = {}


def load(name: str) -> Json:
    """The schema of a writer, or another of schemas/."""
    of_writers = {scheme.lower(): source for scheme, source in OF_WRITERS.items()}
    source = of_writers.get(name.lower(), f"{name}.schema.json")
    if not isinstance(source, str):
        return dict(copy(source))
    package = os.path.dirname(os.path.dirname(os.path.realpath(__file__)))
    # In a wheel the folder is inside the package; in a checkout it is beside it.
    inside = os.path.join(package, "schemas")
    folder = inside if os.path.isdir(inside) else os.path.join(os.path.dirname(package), "schemas")
    with open(os.path.join(folder, source), "rb") as file:
        return dict(json.load(file))


def bundled() -> Json:
    """R's schema with those of the writers inside it."""
    schema = load("R")
    cases = schema["$defs"]["scheduling"]["allOf"]
    for scheme, source in sorted(OF_WRITERS.items(), key=lambda row: row[0].lower()):
        name = scheme.lower()
        schema["$defs"][name] = json.loads(json.dumps(load(name)).replace('"#/', f'"#/$defs/{name}/'))
        schema["$defs"][name].pop("$schema", None)
        case = next((case for case in cases if case["then"]["$ref"] == source), None)
        if case is None:
            case = {"if": {"required": ["writer"], "properties": {"writer": {"pattern": f"^{scheme}(:|$)"}}}}
            cases.append(case)
        case["then"] = {"$ref": f"#/$defs/{name}"}
    return schema


def malformed(part: str, value: Any, path: Path, findings: Findings) -> None:
    """Report what is wrong with a value, which should have been `part`, such as `R/entry`."""
    # Values with the same types break the same rules. Once the report has enough of those, they are only counted.
    keys = _part(part).get("properties", ())
    shape = (part, *[type(value.get(key, ...)) for key in keys]) if type(value) is dict else (part,)
    rules = findings.notes.get(shape, ())
    if rules and all(map(findings.is_full, rules)):
        for rule in rules:
            findings.add(rule, path, "")
        return
    faults = dict(_faults(part, value, path))
    findings.notes[shape] = [rule for rule, _, _ in faults]
    for fault, edit in faults.items():
        findings.add(*fault, fix=edit)


def _faults(part: str, value: Any, path: Path) -> Iterator[tuple[tuple[str, Path, str], Edit | None]]:
    wrong_places = set()
    for error in _validator(part).iter_errors(value):
        place = (*path, *error.path)
        if error.validator == "required":
            yield from ((("key-missing", place, message), edit) for message, edit in _missing(error, part, place))
        elif place not in wrong_places:
            wrong_places.add(place)
            rule = "type-invalid" if error.validator == "type" else "value-invalid"
            if place == ("version",):
                rule = "version-unsupported"
            wanted = error.schema.get("title") or f"as its schema's {error.validator} says"
            message = f"{_subject(place)} must be {wanted}, not {describe(error.instance)}"
            meant = _retyped(error.instance, error.validator_value, place) if error.validator == "type" else None
            yield (rule, place, message), None if meant is None else SetValue(meant)


def _retyped(value: Any, wanted: str, path: Path) -> Any:
    """The value of the wanted type that one of another type must stand for, or None."""
    text = value if type(value) is str else json.dumps(value) if type(value) in (int, float) else ""
    if wanted == "boolean":
        return {"true": True, "false": False}.get(text.lower())
    if wanted in ("integer", "number") and re.fullmatch(r"-?(0|[1-9][0-9]{0,15})(\.0)?", text):
        return int(text.removesuffix(".0"))
    # Elsewhere, as in "core": 4, a number may be a count.
    if wanted == "string" and type(value) is int and value >= 0 and path[-1] in ("rank", "id", "source", "target"):
        return text
    return [value] if wanted == "array" and type(value) is str and path[-1] == "nodelist" else None


def _missing(error: Any, part: str, path: Path) -> Iterator[tuple[str, Edit | None]]:
    known = _definitions(part)[part.partition("/")[2]].get("properties", {})
    for key in error.validator_value:
        if key not in error.instance:
            unknown = [found for found in error.instance if found not in known]
            typo = next((found for found in unknown if near_miss(found, [key])), None)
            own = known.get(key, {})
            wanted = own.get("title") or _definitions(part).get(own.get("$ref", "").rpartition("/")[2], {}).get("title")
            if typo:
                yield f'"{key}" is missing; is {quote(typo)} a typo for it?', misspelling_of(key, unknown, path)
            elif wanted:
                yield f'"{key}" is missing; it must be {wanted}', None
            else:
                yield f'"{key}" is missing; add it', None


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
    import jsonschema

    def alone(schema: Any) -> Any:
        if not isinstance(schema, dict):
            return schema
        # The parsers say more about a misspelt string than a pattern can.
        left_out = ("$ref", "allOf", "pattern", "propertyNames")
        kept = {key: alone(value) for key, value in schema.items() if key not in left_out}
        # Without this, jsonschema would visit every item of an array to check nothing.
        return {key: value for key, value in kept.items() if value != {}}

    # Python's jsonschema takes 1.0 for an integer, and Flux does not.
    draft = jsonschema.Draft202012Validator
    types = draft.TYPE_CHECKER.redefine("integer", lambda _, value: type(value) is int)
    return jsonschema.validators.extend(draft, type_checker=types)(alone(_part(part)))  # type: ignore[no-untyped-call]


class SiteSchema:
    """A schema of a site's own, which documents must also satisfy."""

    def __init__(self, schema: Any) -> None:
        import jsonschema
        import referencing

        if not isinstance(schema, (dict, bool)) or (
            isinstance(schema, dict) and not isinstance(schema.get("$schema", ""), str)
        ):
            raise Error('this is not a JSON Schema: one is an object, with a string for its "$schema"')
        with _blaming_the_schema():
            kind: Any = jsonschema.validators.validator_for(schema, default=jsonschema.Draft202012Validator)
            try:
                kind.check_schema(schema)
            except jsonschema.SchemaError as error:
                place = shorten(error.json_path)
                raise Error(f"this is not a JSON Schema: {shorten(error.message, 200)}, at {place}") from None
            # An empty registry, since the default one would fetch a remote $ref.
            self._validator = kind(schema, registry=referencing.Registry())

    def check(self, document: Any, findings: Findings) -> None:
        plain = copy(document)
        with _blaming_the_schema():
            for error in self._validator.iter_errors(plain):
                message = "" if findings.is_full("site-schema") else _site_message(error)
                findings.add("site-schema", tuple(error.path), message)


@contextmanager
def _blaming_the_schema() -> Iterator[None]:
    """A schema can pass its meta-schema and still make jsonschema raise anything at all."""
    from referencing.exceptions import Unresolvable

    try:
        yield
    except (Error, MemoryError, KeyboardInterrupt, SystemExit):
        raise
    except Unresolvable as error:
        raise Error(f"the schema refers to {quote(error.ref, 200)}, which is not inside it") from None
    except BaseException as error:
        # Out of stack, the Rust library below jsonschema raises a BaseException of its own.
        if isinstance(error, RecursionError) or not isinstance(error, Exception):
            raise Error("the schema refers to itself without end, or nests too deep") from None
        hint = "; does each $ref point to a schema?" if isinstance(error, (AttributeError, TypeError)) else ""
        raise Error(f"the schema cannot be applied: {shorten(str(error), 200)}{hint}") from None


def _site_message(error: Any) -> str:
    value = repr(error.instance)
    return shorten(error.message.replace(value, describe(error.instance), 1) if len(value) > 60 else error.message, 240)


class RightPlace(NamedTuple):
    """Where a key belongs: in words, and as the path of an object, if there is just one."""

    words: str
    table: Path | None = None
    # Whether `table` starts at the object that has the key, and not at the top of the document.
    is_below: bool = False


def check_unknown_keys(
    value: Json,
    known: Collection[str],
    path: Path,
    findings: Findings,
    *,
    required: Collection[str] = (),
    right_places: Mapping[str, RightPlace] | None = None,
) -> None:
    """Warn of keys that look like a typo for a known one, and of keys that belong somewhere else."""
    for key in value:
        if key in known:
            continue
        if right_places and key in right_places:
            words, table, is_below = right_places[key]
            move = None if table is None else MoveKey((*path, *table) if is_below else table)
            message = f"{quote(key)} has no effect here; it belongs {words}"
            findings.add("key-misplaced", (*path, key), message, at_key=True, fix=move)
            continue
        memo = (key, id(known))
        if memo not in findings.notes:
            findings.notes[memo] = near_miss(key, known), respelling(key, known)
        meant, rename = findings.notes[memo]
        # A missing required key has its own finding, which names the typo.
        if meant and meant not in value and meant not in required:
            message = f'{quote(key)} is unknown and has no effect; did you mean "{meant}"?'
            # "cores": "4" may be a count, which the right key would make an id.
            may_be_count = key == f"{meant}s" and path[-1:] == ("children",) and str(value[key]).isdigit()
            findings.add("key-misspelt", (*path, key), message, at_key=True, fix=None if may_be_count else rename)
