"""Marking a class as public."""

import copyreg
from functools import partial
from importlib import import_module
from typing import Any, TypeVar, cast

Class = TypeVar("Class", bound=type)


def public(cls: Class, package: str = "") -> Class:
    """Make a class's instances pickle under the package that exports it, so that its file is free to move.

    `package` is needed only if the file is not inside that package.
    """
    copyreg.pickle(cls, partial(reduced, package=package or cls.__module__.partition("._")[0]))
    return cls


def reduced(value: object, package: str = "rspec") -> tuple[Any, ...]:
    """What pickle would store of a value, with the public name of its class in place of the class."""
    cls = type(value)
    make, arguments, *state = cast(tuple[Any, ...], value.__reduce_ex__(2))
    calls_init = make is cls
    if not calls_init:
        arguments = arguments[1:]
    return (_unpickle, (package, cls.__name__, calls_init, *arguments), *state)


def _unpickle(package: str, name: str, calls_init: bool, *arguments: object) -> object:
    cls = getattr(import_module(package), name)
    return cls(*arguments) if calls_init else cls.__new__(cls, *arguments)


# Stored pickles name this function, so it stays in `rspec` for ever.
_unpickle.__module__ = "rspec"
