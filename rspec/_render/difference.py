"""Difference, the making of one, and the differences between two JSON values."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from .._findings.findings import Path, pointer
from .._findings.messages import shorten
from .._ids.hostlist import Hostlist
from .._public import public

DifferenceKind = Literal[
    "host", "rank", "children", "property", "queue", "exclude", "time", "place", "vertex", "metadata", "numbering",
    "edge", "topology", "key",
]  # fmt: skip
LEFT, RIGHT = 0, 1
NO_HOSTS = Hostlist()
ABSENT: Any = object()

_MOST_LINES = 12


@public
@dataclass(frozen=True)
class Difference:
    """One difference that `compare` found. It prints as its `message`.

    `hosts` are the hosts that it concerns, if any. `left` and `right` are JSON values that say what each side has,
    with None for nothing. What they and `subject` hold depends on `kind`:

    | `kind` | What differs | `subject` | `left` and `right` |
    |---|---|---|---|
    | `host` | Hosts that one side lacks | | `ranks`, `children`, `properties`, `queues`, `excluded`, `under` (a rack) |
    | `rank` | Hosts that have other ranks | | Two lists of ranges, in the same order |
    | `children` | Cores, GPUs or other children that one side lacks | | An idset for each type |
    | `property` | Hosts that have a property on one side only | Its name | True |
    | `queue` | Hosts that are in a queue on one side only | Its name | True |
    | `exclude` | Hosts that only one side excludes | | True |
    | `time` | `starttime` or `expiration` | That key | Seconds since 1970 |
    | `place` | Vertices with another parent, such as a node in another rack | Their names | The parent's path |
    | `vertex` | Vertices that one side lacks, or a whole graph | Their paths | True |
    | `metadata` | A key of some vertices, such as `size` | Their paths | The key and its value |
    | `edge` | Edges other than plain containment | Their targets' paths | The subsystem, and the site's own keys |
    | `numbering` | Vertices' ids, or their ranks where `rank` does not explain them | `id` or `rank` | |
    | `topology` | TreePool's topology | Ranks, and a JSON pointer below `topo` | The value |
    | `key` | Any other key, such as a job's queue or a limit | A JSON pointer | The value |

    A path inside a node starts below the node, as in `socket1/core[8-9]`. It is empty for the node itself.
    """

    kind: DifferenceKind
    subject: str
    hosts: Hostlist
    left: Any
    right: Any
    message: str

    def __str__(self) -> str:
        return self.message

    def to_dict(self) -> dict[str, Any]:
        """Return the JSON value, as `rspec compare --format json` prints it."""
        return {**vars(self), "hosts": str(self.hosts)}


class Reporter(NamedTuple):
    """Makes differences. Their messages call the two sides by these names."""

    left: str
    right: str

    def only_in(
        self,
        side: int,
        kind: DifferenceKind,
        what: str,
        *,
        subject: str = "",
        hosts: Hostlist = NO_HOSTS,
        value: Any = True,
    ) -> Difference:
        left, right = (value, None) if side == LEFT else (None, value)
        return Difference(kind, subject, hosts, left, right, f"only in {self[side]}: {what}")

    def on_each_side(self, left: str, right: str) -> str:
        return f"{left} in {self.left}, {right} in {self.right}"

    def changed(
        self, kind: DifferenceKind, what: str, left: Any, right: Any, *, subject: str = "", hosts: Hostlist = NO_HOSTS
    ) -> Difference:
        message = f"{what}: {self.on_each_side(_value_text(left), _value_text(right))}"
        left, right = (None if value is ABSENT else value for value in (left, right))
        return Difference(kind, subject, hosts, left, right, message)

    def changed_keys(self, left: Any, right: Any) -> Iterator[Difference]:
        return (self.changed_key(*changed) for changed in changed_values(left, right))

    def changed_key(self, path: Path, left: Any, right: Any) -> Difference:
        return self.changed("key", shorten(pointer(path)), left, right, subject=pointer(path))


class ChangedValue(NamedTuple):
    path: Path
    left: Any
    right: Any


def changed_values(left: Any, right: Any, path: Path = ()) -> Iterator[ChangedValue]:
    """The innermost places at which two JSON values differ."""
    if isinstance(left, dict) and isinstance(right, dict):
        for key in {**left, **right}:
            yield from changed_values(left.get(key, ABSENT), right.get(key, ABSENT), (*path, key))
    elif isinstance(left, list) and isinstance(right, list) and len(left) == len(right):
        for index, (one, other) in enumerate(zip(left, right)):
            yield from changed_values(one, other, (*path, index))
    elif left != right or isinstance(left, bool) != isinstance(right, bool):
        yield ChangedValue(path, left, right)


def difference_lines(differences: Iterable[Difference]) -> Iterator[str]:
    """The first few messages of each kind and side, so that a long run of them does not hide the rest."""
    groups: dict[object, list[str]] = {}
    for one in differences:
        groups.setdefault((one.kind, one.left is None, one.right is None), []).append(one.message)
    for lines in groups.values():
        shown = lines if len(lines) <= _MOST_LINES + 1 else lines[:_MOST_LINES]
        yield from shown
        if len(shown) < len(lines):
            yield f"  and {len(lines) - len(shown):,} more like these; --format json has all"


def _value_text(value: Any) -> str:
    return "absent" if value is ABSENT else shorten(json.dumps(value, ensure_ascii=False))
