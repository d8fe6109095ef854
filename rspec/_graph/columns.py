"""A graph's "nodes" and "edges" in columns: from JSON items, and back to the same JSON text."""

from __future__ import annotations

import marshal
from array import array
from collections.abc import Callable, Iterable, Iterator, MutableSequence, Sequence
from functools import cached_property
from itertools import islice
from json.encoder import encode_basestring_ascii
from operator import attrgetter, itemgetter
from typing import Any, NamedTuple, TypeVar

from .._findings.limits import ID_LIMIT
from .._ids import ranges
from .._ids.ranges import Ranges
from .._json.values import Json, PackedArray, to_json
from .dialect import CONTAINMENT, FIXED_DEFAULTS, TARGET_TYPES, is_edge_metadata, relations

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
    """How to write an item."""

    text: str
    fields: Callable[[tuple[Any, ...]], Any]

    def filled(self, row: tuple[Any, ...]) -> str:
        text: str = self.text % self.fields(row)
        return text


def _template(sample: Any) -> Template:
    """A value that is a NUL and a digit stands for that field of the row. No real value has a NUL."""
    first, *others = to_json(sample).replace("%", "%%").split(':"\\u0000')
    text = ":%s".join([first, *[other[2:] for other in others]])
    return Template(text, itemgetter(*[int(other[0]) for other in others]) if others else itemgetter(slice(0)))


class VertexShape:
    def __init__(self, sample: Any) -> None:
        self.sample = sample
        fields = _as_object(sample)
        self.metadata = _as_object(fields.get("metadata"))
        self.paths: dict[str, str] = _as_object(self.metadata.get("paths"))
        self.type: str = self.metadata.get("type", "")
        self.has_label = fields.get("id") == ""
        properties = _as_object(self.metadata.get("properties"))
        self.key_count = len(fields) + len(self.metadata) + len(self.paths) + len(properties)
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
    def in_job(self) -> tuple[VertexShape, VertexShape]:
        """The shape in a job's graph: where the job only has something below it, and where it holds it."""
        shape, properties = self, _as_object(self.metadata.get("properties"))
        # RFC 20: a property that starts with + describes the instance, and stays behind.
        lasting = {name: text for name, text in properties.items() if not name.startswith("+")}
        if self.type in TARGET_TYPES and len(lasting) < len(properties):
            shape = self.having("properties", lasting or None)
        shared = shape.having("exclusive", None) if shape.metadata.get("exclusive") else shape
        return shared, shape.having("exclusive", True)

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
        self.starts_with_ends = list(fields.items())[:2] == [("source", ""), ("target", "")]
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


Column = TypeVar("Column", bound=MutableSequence[Any])
# Stretches of rows, in any order.
RowRanges = Sequence[tuple[int, int]]

# The directory of a vertex whose path is not in the columns. No path is below it.
NO_DIRECTORY = "\0"
# What stands for the label of an item that has none.
NO_LABEL = "\0"
_ITEMS_IN_A_PIECE = 1024


def gathered(column: Column, pieces: RowRanges) -> Column:
    made: Any = column[:0]
    for start, stop in pieces:
        made += column[start:stop]
    return made  # type: ignore[no-any-return]


class Vertices(PackedArray):
    """One row a vertex. Where the shape lacks a key, its column has -1 or ""."""

    _COLUMNS = ("labels", "shapes", "ids", "ranks", "unique_ids", "names", "directories", "leaves")
    __slots__ = (*_COLUMNS, "_known_names", "_known_shapes", "_known_strings")

    def __init__(self) -> None:
        # A label is the "id" beside the metadata, by which edges name the vertex.
        self.labels: list[str] = []
        self.shapes: list[VertexShape] = []
        self.ids = array("q")
        self.ranks = array("i")
        self.unique_ids = array("q")
        self.names: list[str] = []
        # The containment path, split at its last slash: siblings share the one half, and cousins the other.
        self.directories: list[str] = []
        self.leaves: list[str] = []
        self._known_shapes: dict[bytes, VertexShape] = {}
        self._known_strings: dict[str, str] = {}
        self._known_names: dict[tuple[str, Ranges], list[str]] = {}

    def __len__(self) -> int:
        return len(self.labels)

    def extend(self, items: list[Any]) -> int:
        """Move each value that has a column there, and leave a blank. What remains is the shape."""
        labels, shapes, ids, ranks, unique_ids, names, directories, leaves = self._columns()
        known_shapes, share = self._known_shapes, self._known_strings.setdefault
        first = len(labels)
        for item in items:
            vertex = item if type(item) is dict else {}
            if type(label := vertex.get("id")) is str:
                vertex["id"] = ""
            else:
                label = NO_LABEL
            if type(metadata := vertex.get("metadata")) is not dict:
                metadata = {}
            if type(number := metadata.get("id")) is int:
                metadata["id"] = 0
            else:
                number = -1
            if type(rank := metadata.get("rank")) is int and -1 <= rank < ID_LIMIT:
                metadata["rank"] = 0
            else:
                rank = -1
            unique_id, name = -1, ""
            if "uniq_id" in metadata and type(metadata["uniq_id"]) is int:
                unique_id, metadata["uniq_id"] = metadata["uniq_id"], 0
            if "name" in metadata and type(metadata["name"]) is str:
                name, metadata["name"] = share(metadata["name"], metadata["name"]), ""
            paths = metadata.get("paths")
            if type(paths) is dict and type(path := paths.get(CONTAINMENT)) is str and "/" in path:
                directory, _, leaf = path.rpartition("/")
                paths[CONTAINMENT] = BLANK_PATH
            else:
                directory, leaf = NO_DIRECTORY, ""
            # `fingerprint`, spelt out since this runs for every vertex.
            key = marshal.dumps(item, 2)
            shapes.append(known_shapes.get(key) or known_shapes.setdefault(key, VertexShape(item)))
            labels.append(label)
            ids.append(number)
            ranks.append(rank)
            unique_ids.append(unique_id)
            names.append(name)
            directories.append(share(directory, directory))
            leaves.append(share(leaf, leaf))
        return sum(map(attrgetter("key_count"), shapes[first:]))

    def path(self, row: int) -> str:
        """The containment path, or "" if there is none."""
        directory = self.directories[row]
        if directory == NO_DIRECTORY:
            return self.shapes[row].paths.get(CONTAINMENT, "")
        return f"{directory}/{self.leaves[row]}"

    def paths(self, row: int) -> dict[str, str]:
        """The path in each subsystem."""
        paths = self.shapes[row].paths.copy()
        if (directory := self.directories[row]) != NO_DIRECTORY:
            paths[CONTAINMENT] = f"{directory}/{self.leaves[row]}"
        return paths

    def append_row(self, other: Vertices, row: int) -> None:
        for own, others in zip(self._columns(), other._columns()):
            own.append(others[row])

    def numbered(self, stem: str, numbers: Ranges) -> list[str]:
        """Names such as core0 and core1, which alike nodes share."""
        if (stem, numbers) not in self._known_names:
            self._known_names[stem, numbers] = [f"{stem}{number}" for number in ranges.members(numbers)]
        return self._known_names[stem, numbers]

    def pieces(self, *, lines: bool = False) -> Iterator[str]:
        labels, names = map(encode_basestring_ascii, self.labels), map(encode_basestring_ascii, self.names)
        paths = map(encode_basestring_ascii, map("/".join, zip(self.directories, self.leaves)))
        return _array(self.shapes, zip(labels, self.ids, self.ranks, self.unique_ids, names, paths), lines)

    def has_same_values(self, other: Vertices) -> bool:
        others = (name for name in self._COLUMNS if name != "shapes")
        return all(getattr(self, name) == getattr(other, name) for name in others) and are_alike(
            self.shapes, other.shapes
        )

    def fields(self, row: int) -> tuple[Any, ...]:
        """What a template makes the text of one row from."""
        label, name = encode_basestring_ascii(self.labels[row]), encode_basestring_ascii(self.names[row])
        path = encode_basestring_ascii(f"{self.directories[row]}/{self.leaves[row]}")
        return label, self.ids[row], self.ranks[row], self.unique_ids[row], name, path

    def gathered(self, pieces: RowRanges) -> Vertices:
        return self._with_columns([gathered(column, pieces) for column in self._columns()])

    def sharing(self) -> Vertices:
        """A twin with the very same columns, each of which must be replaced before it is changed."""
        return self._with_columns(self._columns())

    def _columns(self) -> Any:
        return attrgetter(*self._COLUMNS)(self)

    def _with_columns(self, columns: Iterable[Any]) -> Vertices:
        made = Vertices()
        for name, column in zip(self._COLUMNS, columns):
            setattr(made, name, column)
        return made


class LabelledEdges(PackedArray):
    """Edges as the text has them, before their ends are looked up."""

    __slots__ = ("_known_shapes", "shapes", "sources", "targets")

    def __init__(self) -> None:
        self.sources: list[str] = []
        self.targets: list[str] = []
        self.shapes: list[EdgeShape] = []
        self._known_shapes: dict[bytes, EdgeShape] = {}

    def extend(self, items: list[Any]) -> int:
        first = len(self.shapes)
        if not self._take_plain(items):
            for item in items:
                self._take(item)
        return sum(map(attrgetter("key_count"), self.shapes[first:]))

    def _take_plain(self, items: list[Any]) -> bool:
        """Most graphs have no other edges, and these are taken at the speed of C."""
        if set(map(type, items)) != {dict} or set(map(tuple, items)) != {("source", "target")}:
            return False
        sources, targets = list(map(itemgetter("source"), items)), list(map(itemgetter("target"), items))
        if {*map(type, sources), *map(type, targets)} != {str}:
            return False
        shared: dict[str, str] = {}
        self.sources += map(shared.setdefault, sources, sources)
        self.targets += targets
        self.shapes += [PLAIN_EDGE] * len(items)
        return True

    def _take(self, item: Any) -> None:
        for end, column in (("source", self.sources), ("target", self.targets)):
            if type(item) is dict and type(item.get(end)) is str:
                column.append(item[end])
                item[end] = ""
            else:
                column.append(NO_LABEL)
        key = fingerprint(item)
        self.shapes.append(self._known_shapes.get(key) or self._known_shapes.setdefault(key, EdgeShape(item)))

    def pieces(self, *, lines: bool = False) -> Iterator[str]:
        shapes, sources, targets = self.shapes, self.sources, self.targets
        has_one_shape = len(set(shapes)) == 1 and shapes[0].starts_with_ends
        if not (has_one_shape and are_numbers(sources) and are_numbers(targets)):
            ends = map(encode_basestring_ascii, sources), map(encode_basestring_ascii, targets)
            return _array(shapes, zip(*ends), lines)
        # Most graphs have no other edges, and these are put together at the speed of C.
        line_break = "\n" if lines else ""
        before, between, after = (shapes[0].template.text % ('"\0"', '"\0"')).split("\0")
        edges = f"{after},{line_break}{before}".join(map(between.join, zip(sources, targets)))
        return iter((f"[{line_break}{before}", edges, f"{after}{line_break}]"))


def are_alike(left: Sequence[VertexShape | EdgeShape], right: Sequence[VertexShape | EdgeShape]) -> bool:
    """Whether two columns of one length have the same shapes. Each graph that is read has its own."""
    return all(fingerprint(one.sample) == fingerprint(other.sample) for one, other in set(zip(left, right)))


def are_numbers(labels: list[str]) -> bool:
    """Whether labels have only digits, as is usual, so that JSON needs no escapes for them."""
    return "".join(labels).encode(errors="replace").isdigit()


def _array(
    shapes: Sequence[VertexShape] | Sequence[EdgeShape], rows: Iterator[tuple[Any, ...]], lines: bool
) -> Iterator[str]:
    line_break = "\n" if lines and shapes else ""
    separator = "," + line_break
    items = zip(map(attrgetter("template"), shapes), rows)
    yield "[" + line_break
    for first in range(0, len(shapes), _ITEMS_IN_A_PIECE):
        if first:
            yield separator
        yield separator.join([text % fields(row) for (text, fields), row in islice(items, _ITEMS_IN_A_PIECE)])
    yield line_break + "]"
