"""Reading what a jobspec asks of a scheduler (RFC 14 and 25). Its tasks are the shell's business."""

from __future__ import annotations

import json
import marshal
import math
from collections.abc import Mapping
from functools import lru_cache
from typing import Any, NamedTuple, Union

from .._findings.errors import Error
from .._findings.findings import Path, pointer
from .._findings.limits import NESTING
from .._findings.messages import describe, near_miss, quote
from .._json.decoder import syntax_message
from .counts import Count, exactly, read_count

Jobspec = Union[Mapping[str, Any], str, bytes]

_ONE = exactly(1)
_SYSTEM: Path = ("attributes", "system")
_VERTEX_KEYS = frozenset({"type", "count", "with", "label", "exclusive", "unit"})
# `dict` comes first because `isinstance` recognises it much faster than other mappings.
_OBJECT = (dict, Mapping)
# The ways in which nodes and slots may nest, outermost first. Any other type is a leaf, such as a core.
_NESTINGS = {("slot",), ("node",), ("slot", "node"), ("node", "slot"), ("slot", "node", "slot")}
# The limits on constraints leave room to name each host of the largest machine several times.
_MOST_TERMS, _MOST_CHARACTERS = 100_000, 10_000_000
_encode = json.JSONEncoder(default=dict).encode


class Leaf(NamedTuple):
    """An amount of one kind of resource, such as cores, for each slot or for each node."""

    kind: str
    amount: Count
    unit: str
    is_per_node: bool


class Shape(NamedTuple):
    """What `resources` asks for."""

    # None where the slots may be on any number of nodes.
    nodes: Count | None
    # On each node if `nodes` are counted, and otherwise in all.
    slots: Count
    leaves: tuple[Leaf, ...]
    exclusive: bool
    # More than 1 where a slot is several whole nodes.
    nodes_per_slot: int = 1

    @property
    def units(self) -> Count:
        """The count of the outermost resource: nodes, or else slots."""
        return self.nodes or self.slots

    @property
    def kinds(self) -> list[str]:
        """The types that it asks for, other than nodes and slots."""
        return [leaf.kind for leaf in self.leaves]

    @property
    def has_inner_ranges(self) -> bool:
        """Whether any count is a range, beside that of the outermost resource."""
        for leaf in self.leaves:
            if leaf.amount.is_range:
                return True
        return self.nodes is not None and self.slots.is_range


class JobRequest(NamedTuple):
    shape: Shape
    # 0 for no limit.
    duration: float
    queue: str | None
    # As JSON text, so that the matching nodes can be cached under it.
    constraints: str | None


class _Vertex(NamedTuple):
    """A node or a slot, with the leaves and the one node or slot that it holds."""

    kind: str
    amount: Count
    exclusive: bool
    leaves: list[Leaf]
    inner: _Vertex | None


def read_jobspec(jobspec: Jobspec) -> JobRequest:
    data = _decoded(jobspec) if isinstance(jobspec, (str, bytes)) else jobspec
    if not isinstance(data, _OBJECT):
        raise _invalid((), f'it must be an object with "resources", not {describe(data)}')
    if "resources" not in data:
        raise _invalid((), 'it has no "resources"')
    shape = _remembered_shape(data["resources"])
    system = _read_object(_read_object(data, ("attributes",)), _SYSTEM)
    duration = _read_duration(system, is_required=data.get("version") == 1)
    return JobRequest(shape, duration, _read_queue(system), _read_constraints(system))


def _remembered_shape(resources: Any) -> Shape:
    """Shapes are cached, since a waiting job is tried again and again, and most jobs have one of a few shapes."""
    try:
        # Unlike ==, these bytes tell 1 from true and from 1.0. A list that YAML's aliases repeat is written only once.
        key = marshal.dumps(resources)
    except ValueError:
        return _read_shape(resources)
    return _unmarshalled_shape(key)


@lru_cache(maxsize=256)
def _unmarshalled_shape(key: bytes) -> Shape:
    return _read_shape(marshal.loads(key))


def _read_shape(resources: Any) -> Shape:
    leaves, top = _read_contents(resources, ("resources",), ())
    if top is None or leaves:
        raise _invalid(("resources",), "it must hold one node or one slot, with all else inside that")
    if top.kind == "slot" and top.inner is None:
        _check_cores(top.leaves)
        # As in Flux's own pool, an exclusive slot has a node to itself.
        nodes, slots = (top.amount, _ONE) if top.exclusive else (None, top.amount)
        return Shape(nodes, slots, tuple(top.leaves), top.exclusive)
    node, nodes_per_slot = (top, 1) if top.kind == "node" else _nodes_of_slot(top)
    if node.inner is None:
        raise _invalid(("resources", 0), "a node needs a slot in it, or around it")
    slot = node.inner
    leaves = slot.leaves + node.leaves
    _check_cores(leaves)
    return Shape(node.amount, slot.amount, tuple(leaves), node.exclusive or slot.exclusive, nodes_per_slot)


def _nodes_of_slot(slot: _Vertex) -> tuple[_Vertex, int]:
    """Turn slots that hold nodes into nodes that hold slots, and say how many nodes each slot had.

    What lies beside a slot's nodes is shared out among them, rounded up.
    """
    node = slot.inner
    assert node
    nodes_per_slot, count, beside = node.amount.least, slot.amount, slot.leaves
    if node.amount != _ONE:
        if any(each.is_range for each in (node.amount, slot.amount, *(leaf.amount for leaf in beside))):
            raise _invalid(("resources", 0), "a slot of several nodes takes fixed counts, not ranges")
        count = Count(nodes_per_slot * count.least, nodes_per_slot * count.least)
        beside = [
            leaf._replace(amount=exactly((leaf.amount.least + nodes_per_slot - 1) // nodes_per_slot)) for leaf in beside
        ]
    leaves = [leaf._replace(is_per_node=True) for leaf in beside]
    if node.inner:
        return node._replace(amount=count, leaves=leaves + node.leaves), 1
    inside = [leaf._replace(is_per_node=False) for leaf in node.leaves]
    if node.exclusive and all(leaf.kind != "core" for leaf in inside):
        inside.append(Leaf("core", _ONE, unit="", is_per_node=False))
    one_slot = _Vertex("slot", _ONE, exclusive=False, leaves=inside, inner=None)
    return _Vertex("node", count, node.exclusive, leaves, one_slot), nodes_per_slot


def _read_contents(items: Any, path: Path, around: tuple[str, ...]) -> tuple[list[Leaf], _Vertex | None]:
    """The leaves of a list of resources, and its node or slot. `around` has the types that enclose the list."""
    if not isinstance(items, (list, tuple)) or not items:
        raise _invalid(path, f"it must be an array of resources, not {describe(items) if items != [] else 'empty'}")
    leaves: dict[str, Leaf] = {}
    inner = None
    for index, item in enumerate(items):
        here = (*path, index)
        kind, count = _read_type_and_count(item, here)
        if kind == "node" or kind == "slot":
            if inner:
                raise _invalid(here, f"the pool places one kind of slot for each job, but this is a second {kind}")
            inner = _read_vertex(item, count, here, (*around, kind))
            continue
        if "with" in item:
            raise _invalid(here, f"the pool places nodes and slots, and cannot place resources in a {quote(kind)}")
        if kind in leaves:
            raise _invalid(here, f"{quote(kind)} is asked for twice")
        unit = item.get("unit", "")
        if not isinstance(unit, str):
            raise _invalid((*here, "unit"), f"it must be a string, not {describe(unit)}")
        leaves[kind] = Leaf(kind, count, unit, is_per_node=around[-1:] == ("node",))
    return list(leaves.values()), inner


def _read_vertex(item: Mapping[str, Any], count: Count, path: Path, nesting: tuple[str, ...]) -> _Vertex:
    if nesting not in _NESTINGS:
        innermost, *around = reversed(nesting)
        raise _invalid(path, f"a {innermost} cannot be in a {' in a '.join(around)}")
    # RFC 14: what a slot holds is the job's alone, unless it says otherwise.
    exclusive = item.get("exclusive", nesting == ("slot", "node"))
    if type(exclusive) is not bool:
        raise _invalid((*path, "exclusive"), f"it must be true or false, not {describe(exclusive)}")
    leaves, inner = _read_contents(item["with"], (*path, "with"), nesting) if "with" in item else ([], None)
    return _Vertex(nesting[-1], count, exclusive, leaves, inner)


def _read_type_and_count(item: Any, path: Path) -> tuple[str, Count]:
    if not isinstance(item, _OBJECT):
        raise _invalid(path, f'it must be an object with "type" and "count", not {describe(item)}')
    if not _VERTEX_KEYS.issuperset(item):
        key = next(str(key) for key in item if key not in _VERTEX_KEYS)
        meant = near_miss(key, _VERTEX_KEYS)
        hint = f'; did you mean "{meant}"?' if meant else ""
        raise _invalid(path, f"the pool does not know {quote(key)}{hint}")
    if "type" not in item or "count" not in item:
        raise _invalid(path, 'a resource needs a "type" and a "count"')
    kind = item["type"]
    if not isinstance(kind, str) or not kind:
        raise _invalid((*path, "type"), f'it must be a name such as "core", not {describe(kind)}')
    try:
        return kind, read_count(item["count"])
    except Error as error:
        raise _invalid((*path, "count"), str(error)) from None


def _check_cores(leaves: list[Leaf]) -> None:
    for leaf in leaves:
        if leaf.kind == "core" and not leaf.is_per_node:
            return
    raise _invalid(("resources", 0), "a slot needs at least one core")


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
    if isinstance(duration, bool) or not isinstance(duration, (int, float)) or not 0 <= duration < math.inf:
        raise _invalid((*_SYSTEM, "duration"), f"it must be 0 or more seconds, not {describe(duration)}")
    return duration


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


def _decoded(text: str | bytes) -> Any:
    try:
        return json.loads(text.removeprefix("\ufeff") if isinstance(text, str) else text)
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
