"""Reading what a jobspec asks of a scheduler (RFC 14 and 25). Its tasks are the shell's business."""

from __future__ import annotations

import json
import marshal
import math
import sys
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import lru_cache
from itertools import count
from typing import Any, NamedTuple, Union

from .._findings.errors import Error
from .._findings.findings import Path, pointer
from .._findings.limits import NESTING
from .._findings.messages import describe, near_miss, quote
from .._ids.hostlist import Hostlist
from .._ids.idset import IdSet
from .._json.decoder import syntax_message
from .counts import Count, read_count
from .shapes import SLOT, XOR_SLOT, Resource, Shape, Siblings, Tree, count_alternatives, shape_of

Jobspec = Union[Mapping[str, Any], str, bytes]

_SYSTEM: Path = ("attributes", "system")
_VERTEX_KEYS = frozenset({"type", "count", "with", "label", "exclusive", "unit", "id"})
_OPTIONAL_KEYS = {"exclusive": (bool, "true or false"), "unit": (str, "a string"), "id": (str, "a string")}
# `dict` comes first because `isinstance` recognises it much faster than other mappings.
_OBJECT = (dict, Mapping)
_LONGEST = sys.float_info.max
_NO_GPUS = {"type": "gpu", "count": 0}
_MOST_RESOURCES, _MOST_LEVELS = 1000, 20
# The limits on constraints leave room to name each host of the largest machine several times.
_MOST_TERMS, _MOST_CHARACTERS = 100_000, 10_000_000
_encode = json.JSONEncoder(default=dict).encode


class JobRequest(NamedTuple):
    shape: Shape | Tree
    # 0 for no limit.
    duration: float
    queue: str | None
    # As JSON text, so that the matching nodes can be cached under it.
    constraints: str | None


def read_jobspec(jobspec: Jobspec) -> JobRequest:
    data = decode_jobspec(jobspec)
    if not isinstance(data, _OBJECT):
        raise _invalid((), f'it must be an object with "resources", not {describe(data)}')
    if "resources" not in data:
        raise _invalid((), 'it has no "resources"')
    shape = _remembered_shape(data["resources"])
    attributes = data.get("attributes")
    system = attributes.get("system") if type(attributes) is dict else None
    if type(system) is not dict:
        system = _read_object(_read_object(data, ("attributes",)), _SYSTEM)
    duration = _read_duration(system, is_required=data.get("version") == 1)
    return JobRequest(shape, duration, _read_queue(system), _read_constraints(system))


def _remembered_shape(resources: Any) -> Shape | Tree:
    """Shapes are cached, since a waiting job is tried again and again, and most jobs have one of a few shapes."""
    try:
        # Unlike ==, these bytes tell 1 from true and from 1.0. A list that YAML's aliases repeat is written only once.
        key = marshal.dumps(resources)
    except ValueError:
        return _read_shape(resources)
    return _unmarshalled_shape(key)


@lru_cache(maxsize=256)
def _unmarshalled_shape(key: bytes) -> Shape | Tree:
    return _read_shape(marshal.loads(key))


def _read_shape(items: Any) -> Shape | Tree:
    resources = _read_resources(items, ("resources",), count(1), in_slot=False)
    if count_alternatives(resources) > _MOST_RESOURCES:
        raise _too_large(f"its xor_slots make more than {_MOST_RESOURCES:,} alternatives")
    return shape_of(resources)


def _read_resources(items: Any, path: Path, tally: Iterator[int], *, in_slot: bool) -> Siblings:
    """`tally` counts the resources, since YAML's aliases let a few lines stand for billions, or for themselves."""
    if not isinstance(items, (list, tuple)) or not items:
        raise _invalid(path, f"it must be an array of resources, not {describe(items) if items != [] else 'empty'}")
    # flux-core lets a slot ask for 0 GPUs beside its cores.
    wanted = [(index, item) for index, item in enumerate(items) if item != _NO_GPUS] or enumerate(items)
    if len(path) > 2 * _MOST_LEVELS:
        raise _too_large(f"its resources are more than {_MOST_LEVELS} levels deep")
    return tuple(_read_resource(item, (*path, index), tally, in_slot=in_slot) for index, item in wanted)


def _read_resource(item: Any, path: Path, tally: Iterator[int], *, in_slot: bool) -> Resource:
    if next(tally) > _MOST_RESOURCES:
        raise _too_large(f"it lists more than {_MOST_RESOURCES:,} resources")
    kind, amount = _read_type_and_count(item, path)
    for key, (expected, words) in _OPTIONAL_KEYS.items():
        if key in item and not isinstance(item[key], expected):
            raise _invalid((*path, key), f"it must be {words}, not {describe(item[key])}")
    is_slot = kind in (SLOT, XOR_SLOT)
    if is_slot and "with" not in item:
        raise _invalid(path, 'a slot needs a "with" that lists its resources')
    ids = _read_ids(item["id"]) if "id" in item else None
    inside = _read_resources(item["with"], (*path, "with"), tally, in_slot=in_slot or is_slot) if "with" in item else ()
    # RFC 14: what a slot holds is the job's alone, unless it says otherwise. So is what is asked for as a whole.
    exclusive = item.get("exclusive", not is_slot and (in_slot or not inside))
    return Resource(kind, amount, exclusive, item.get("unit", ""), ids, inside)


def _read_ids(text: str) -> IdSet | Hostlist:
    """RFC 14 gives `id` no syntax, so text that is neither ids nor names is valid, and matches nothing."""
    for read in (IdSet, Hostlist):
        with suppress(Error):
            return read(text)
    return IdSet()


def _read_type_and_count(item: Any, path: Path) -> tuple[str, Count]:
    if not isinstance(item, _OBJECT):
        raise _invalid(path, f'it must be an object with "type" and "count", not {describe(item)}')
    if not _VERTEX_KEYS.issuperset(item):
        key = next(str(key) for key in item if key not in _VERTEX_KEYS)
        meant = near_miss(key, _VERTEX_KEYS)
        hint = f'; did you mean "{meant}"?' if meant else ""
        raise _invalid(path, f"a resource has no key {quote(key)}{hint}")
    if "type" not in item or "count" not in item:
        raise _invalid(path, 'a resource needs a "type" and a "count"')
    kind = item["type"]
    if not isinstance(kind, str) or not kind:
        raise _invalid((*path, "type"), f'it must be a name such as "core", not {describe(kind)}')
    try:
        return kind, read_count(item["count"])
    except Error as error:
        raise _invalid((*path, "count"), str(error)) from None


def _read_object(parent: Mapping[str, Any], path: Path) -> Mapping[str, Any]:
    value = parent.get(str(path[-1]))
    if value is not None and not isinstance(value, _OBJECT):
        raise _invalid(path, f"it must be an object, not {describe(value)}")
    return value or {}


def _read_duration(system: Mapping[str, Any], *, is_required: bool) -> float:
    duration = system.get("duration")
    if duration is None:
        if is_required:
            raise _invalid(_SYSTEM, 'version 1 needs a "duration" in seconds, which is 0 for no limit')
        return 0
    if type(duration) is bool or not isinstance(duration, (int, float)) or not 0 <= duration < math.inf:
        raise _invalid((*_SYSTEM, "duration"), f"it must be 0 or more seconds, not {describe(duration)}")
    # An integer can be too large to add to a time.
    return duration if duration < _LONGEST else _LONGEST


def _read_queue(system: Mapping[str, Any]) -> str | None:
    queue = system.get("queue")
    if queue is not None and not (isinstance(queue, str) and queue and queue.isprintable()):
        raise _invalid((*_SYSTEM, "queue"), f"it must be the name of a queue, not {describe(queue)}")
    return queue


def _read_constraints(system: Mapping[str, Any]) -> str | None:
    constraints = system.get("constraints")
    if constraints is None:
        return None
    _check_size(constraints)
    try:
        return _encode(constraints)
    except (TypeError, ValueError):
        raise _invalid((*_SYSTEM, "constraints"), "it must hold only objects, arrays and strings") from None


def _check_size(constraints: Any) -> None:
    """YAML's aliases let a few lines stand for billions of terms, or for themselves."""
    level, terms, characters = [constraints], 0, 0
    for _ in range(NESTING):
        below: list[Any] = []
        for value in level:
            if isinstance(value, str):
                characters += len(value)
            elif isinstance(value, (list, tuple)):
                below += value
            elif isinstance(value, _OBJECT):
                below += (*value, *value.values())
            if terms + len(below) > _MOST_TERMS or characters > _MOST_CHARACTERS:
                limits = f"{_MOST_TERMS:,} terms or {_MOST_CHARACTERS:,} characters"
                raise _invalid((*_SYSTEM, "constraints"), f"it has more than {limits}")
        if not below:
            return
        level, terms = below, terms + len(below)
    raise _invalid((*_SYSTEM, "constraints"), "it nests too deeply")


def decode_jobspec(jobspec: Jobspec) -> Any:
    """The value of JSON text. Anything else is returned as it is."""
    if not isinstance(jobspec, (str, bytes)):
        return jobspec
    try:
        return json.loads(jobspec.removeprefix("\ufeff") if isinstance(jobspec, str) else jobspec)
    except json.JSONDecodeError as error:
        looks_like_yaml = "\nresources:" in f"\n{error.doc}"
        hint = "; load YAML first, and pass the mapping" if looks_like_yaml else ""
        raise Error(f"the jobspec is invalid on line {error.lineno}: {syntax_message(error, 0)}{hint}") from None
    except RecursionError:
        raise _invalid((), "it nests too deeply") from None
    except UnicodeDecodeError:
        raise _invalid((), "it is not UTF-8") from None
    except ValueError:
        raise _invalid((), "it has a number of thousands of digits") from None


def _invalid(path: Path, reason: str) -> Error:
    place = f" at {pointer(path)}" if path else ""
    return Error(f"the jobspec is invalid{place}: {reason}")


def _too_large(reason: str) -> Error:
    return Error(f"the jobspec is too large for the pool: {reason}")
