"""Marking a class as public."""

from typing import TypeVar

Class = TypeVar("Class", bound=type)


def public(cls: Class) -> Class:
    """Make a class print and pickle under the package that exports it, so that its file is free to move.

    Its fields' annotations are then looked up there too, so they must not be strings.
    """
    cls.__module__ = cls.__module__.partition("._")[0]
    return cls
