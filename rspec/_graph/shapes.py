"""What many vertices, or many edges, have in common: all their JSON but the values that columns hold.

A shape's `sample` is that JSON, in its order, with a blank for each such value. A value of the wrong
type stays in the sample, so that any item can be packed, and is then checked once for its whole shape.
"""

from __future__ import annotations

import marshal
from collections.abc import Callable
from functools import cached_property
from operator import itemgetter
from typing import Any, NamedTuple

from .._json.values import Json, to_json
from .dialect import CONTAINMENT, FIXED_DEFAULTS, is_edge_metadata, relations

# The blank of each key of the metadata that has a column, in the order of a row's fields.
BLANKS: Json = {"id": 0, "rank": 0, "uniq_id": 0, "name": ""}
BLANK_PATH = "/"


def fingerprint(value: Any) -> bytes:
    """Equal only for values of the same types and key order. Later versions of marshal also record identity."""
    return marshal.dumps(value, 2)


def _as_object(value: Any) -> Json:
    return value if type(value) is dict else {}


def _is_blank(value: Any, blank: Any) -> bool:
    return type(value) is type(blank) and value == blank


class Template(NamedTuple):
    """How to write an item: `text % fields(row)`."""

    text: str
    fields: Callable[[tuple[Any, ...]], Any]


def _template(sample: Any) -> Template:
    """A value that is a NUL and a digit stands for that field of the row. No real value has a NUL."""
    first, *others = to_json(sample).replace("%", "%%").split(':"\\u0000')
    text = ":%s".join([first, *[other[2:] for other in others]])
    return Template(text, itemgetter(*[int(other[0]) for other in others]) if others else itemgetter(slice(0)))


class VertexShape:
    def __init__(self, sample: Any) -> None:
        self.sample = sample
        self.metadata = _as_object(_as_object(sample).get("metadata"))
        self.paths: dict[str, str] = _as_object(self.metadata.get("paths"))
        self.type: str = self.metadata.get("type", "")
        self.has_label = _as_object(sample).get("id") == ""
        self.key_count = len(_as_object(sample)) + sum(
            map(len, map(_as_object, [self.metadata, self.paths, self.metadata.get("properties")]))
        )
        self._variants: dict[tuple[str, bytes], VertexShape] = {}

    def having(self, key: str, value: Any) -> VertexShape:
        """The shape with another value for a key of its metadata. None removes the key."""
        memo = key, fingerprint(value)
        if memo not in self._variants:
            metadata = {**self.metadata, key: value}
            if value is None:
                del metadata[key]
            self._variants[memo] = VertexShape({**self.sample, "metadata": metadata})
        return self._variants[memo]

    @cached_property
    def defaults(self) -> Json:
        """The metadata with every key that Fluxion fills in. Those that differ by vertex are blank."""
        made = {"type": "", "basename": self.type, "name": "", "id": 0, "uniq_id": 0, **FIXED_DEFAULTS, **self.metadata}
        made.setdefault("properties", {})
        return made

    @cached_property
    def template(self) -> Template:
        """The text of a vertex, with fields for its label, the keys of BLANKS, and its path."""
        if type(self.sample) is not dict:
            return _template(self.sample)
        fields: Json = {
            key: f"\0{field}"
            for field, (key, blank) in enumerate(BLANKS.items(), 1)
            if _is_blank(self.metadata.get(key), blank)
        }
        if self.paths.get(CONTAINMENT) == BLANK_PATH:
            fields["paths"] = {**self.paths, CONTAINMENT: "\x005"}
        label = {"id": "\x000"} if self.has_label else {}
        return _template({**self.sample, **label, **({"metadata": {**self.metadata, **fields}} if fields else {})})


class EdgeShape:
    def __init__(self, sample: Any) -> None:
        self.sample = sample
        fields = _as_object(sample)
        self.metadata = _as_object(fields.get("metadata"))
        self.has_valid_metadata = is_edge_metadata(fields.get("metadata", {}))
        self.relations = relations(self.metadata) if self.has_valid_metadata else {}
        self.key_count = len(fields) + len(self.metadata) + len(_as_object(self.metadata.get("name")))

    @cached_property
    def template(self) -> Template:
        """The text of an edge, with fields for its source and its target."""
        keys = enumerate(["source", "target"])
        ends = {key: f"\0{field}" for field, key in keys if _as_object(self.sample).get(key) == ""}
        return _template({**self.sample, **ends} if ends else self.sample)


PLAIN_EDGE = EdgeShape({"source": "", "target": ""})
