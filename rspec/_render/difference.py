"""One difference between two documents, and the words for it."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from .._findings.findings import Path, pointer
from .._findings.messages import shorten
from .._ids.hostlist import Hostlist
from .._public import public

Kind = Literal[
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
    """One thing that differs. docs/commands.md says what `subject`, `left` and `right` hold for each kind."""

    kind: Kind
    # A property's or queue's name, vertices' paths or a JSON pointer. It is empty where `hosts` says all.
    subject: str
    hosts: Hostlist
    # JSON values of what each side has. None stands for nothing.
    left: Any
    right: Any
    message: str

    def __str__(self) -> str:
        return self.message

    def to_dict(self) -> dict[str, Any]:
        """The JSON value, as `rspec compare --format json` prints it."""
        return {**vars(self), "hosts": str(self.hosts)}


class Wording(NamedTuple):
    """Makes differences, with the two sides called by these names."""

    left: str
    right: str

    def only(
        self, side: int, kind: Kind, what: str, *, subject: str = "", hosts: Hostlist = NO_HOSTS, value: Any = True
    ) -> Difference:
        left, right = (value, None) if side == LEFT else (None, value)
        return Difference(kind, subject, hosts, left, right, f"only in {self[side]}: {what}")

    def both(self, left: str, right: str) -> str:
        return f"{left} in {self.left}, {right} in {self.right}"

    def changed(
        self, kind: Kind, what: str, left: Any, right: Any, *, subject: str = "", hosts: Hostlist = NO_HOSTS
    ) -> Difference:
        message = f"{what}: {self.both(_value_text(left), _value_text(right))}"
        left, right = (None if value is ABSENT else value for value in (left, right))
        return Difference(kind, subject, hosts, left, right, message)

    def keys(self, left: Any, right: Any) -> Iterator[Difference]:
        for path, one, other in changed_values(left, right):
            yield self.changed("key", shorten(pointer(path)), one, other, subject=pointer(path))


class Change(NamedTuple):
    path: Path
    left: Any
    right: Any


def changed_values(left: Any, right: Any, path: Path = ()) -> Iterator[Change]:
    """The innermost places at which two JSON values differ."""
    if isinstance(left, dict) and isinstance(right, dict):
        for key in {**left, **right}:
            yield from changed_values(left.get(key, ABSENT), right.get(key, ABSENT), (*path, key))
    elif isinstance(left, list) and isinstance(right, list) and len(left) == len(right):
        for index, (one, other) in enumerate(zip(left, right)):
            yield from changed_values(one, other, (*path, index))
    elif left != right or isinstance(left, bool) != isinstance(right, bool):
        yield Change(path, left, right)


def difference_lines(differences: Iterable[Difference]) -> Iterator[str]:
    """The first few of each sort, so that no sort pushes another off the screen."""
    sorts: dict[object, list[str]] = {}
    for one in differences:
        sorts.setdefault((one.kind, one.left is None, one.right is None), []).append(one.message)
    for lines in sorts.values():
        shown = lines if len(lines) <= _MOST_LINES + 1 else lines[:_MOST_LINES]
        yield from shown
        if len(shown) < len(lines):
            yield f"  and {len(lines) - len(shown):,} more like these; --format json has all"


def _value_text(value: Any) -> str:
    return "absent" if value is ABSENT else shorten(json.dumps(value, ensure_ascii=False))
