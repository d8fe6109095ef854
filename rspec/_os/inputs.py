"""The files that a command has read, so that it replaces none of them with another kind of file."""

from __future__ import annotations

import contextlib
import errno
import json
import os
import re
import stat
from collections.abc import Iterator
from contextvars import ContextVar

R = "an R"
SCHEDULING = "a bare scheduling file"
_CONFIGURATION = "a configuration"

_PUNCTUATION = re.compile(r"[\s:,]*")

# Each input's kind, or None if only its content tells. The key is its device and inode, which all its names share.
_inputs: ContextVar[dict[tuple[int, int], str | None]] = ContextVar("inputs")


@contextlib.contextmanager
def protected() -> Iterator[None]:
    """Keep track of inputs inside this block. Outside one, a program that uses the library writes where it likes."""
    token = _inputs.set({})
    try:
        yield
    finally:
        _inputs.reset(token)


def note_input(file: str | os.PathLike[str] | int, kind: str | None = None) -> None:
    """Count a path or a descriptor as an input. `kind` is what it must hold, when a configuration says so."""
    inputs = _inputs.get(None)
    if inputs is not None and (identity := _identity(file)):
        inputs[identity] = kind or inputs.get(identity)


def check_replacement(path: str | os.PathLike[str], content: bytes) -> None:
    """Raise FileExistsError if `path` is an input, unless `content` is the same kind of file."""
    inputs, identity = _inputs.get({}), _identity(path)
    if identity is None or identity not in inputs:
        return
    old, new = inputs[identity], _kind_of(content)
    if old is None:
        with open(path, "rb") as file:
            old = _kind_of(file.read())
    if old is None or old != new:
        change = f"{old} with {new}" if old and new else "it with another kind of file"
        reason = f"this file is an input, and the output would replace {change}; write to another file"
        raise FileExistsError(errno.EEXIST, reason, os.fspath(path))


def _identity(file: str | os.PathLike[str] | int) -> tuple[int, int] | None:
    """None for what is absent, and for a terminal or a pipe, which may be both read and written."""
    try:
        status = os.stat(file)
    except (OSError, ValueError):
        return None
    return (status.st_dev, status.st_ino) if stat.S_ISREG(status.st_mode) else None


def _kind_of(content: bytes) -> str | None:
    """Which of the JSON files that rspec both reads and writes this is, if any."""
    with contextlib.suppress(ValueError, RecursionError):
        text = content.decode("utf-8-sig")
        if not text.lstrip().startswith("{"):
            return None
        # Searching the text first spares decoding a whole graph to learn that no such key follows it.
        for kind, keys in ((R, ("execution", "scheduling")), (SCHEDULING, ("graph", "writer"))):
            if any(f'"{key}"' in text for key in keys) and any(key in keys for key in _top_level_keys(text)):
                return kind
        if all(isinstance(table, dict) for table in json.loads(text).values()):
            return _CONFIGURATION
    return None


def _top_level_keys(text: str) -> Iterator[str]:
    """The keys of the first object. A value is decoded only when the key after it is asked for."""
    decode = json.JSONDecoder().raw_decode

    def next_token(offset: int) -> int:
        punctuation = _PUNCTUATION.match(text, offset)
        assert punctuation
        return punctuation.end()

    offset = next_token(text.index("{") + 1)
    while text.startswith('"', offset):
        key, offset = decode(text, offset)
        yield key
        _, offset = decode(text, next_token(offset))
        offset = next_token(offset)
