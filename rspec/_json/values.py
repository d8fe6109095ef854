"""JSON values in Python."""

from __future__ import annotations

import json
from typing import Any, TypeVar

Json = dict[str, Any]
T = TypeVar("T")


class RepeatedKeys(dict[str, Any]):
    """An object whose text had some keys more than once."""

    repeated: list[str]


class BadNumber:
    """A number in the text that no Python value should stand for."""

    def __init__(self, rule: str, text: str) -> None:
        self.rule = rule
        self.text = text


def copy(value: T) -> T:
    """A deep copy of a value that is known to be JSON."""
    made: T = json.loads(json.dumps(value))
    return made
