"""Reading and writing whole files."""

from __future__ import annotations

import contextlib
import os
import stat
from typing import IO, Any, Union

from .._findings.errors import Error
from .._findings.limits import DOCUMENT_BYTES

FilePath = Union[str, "os.PathLike[str]"]
PathOrFile = Union[FilePath, IO[Any]]

_CHUNK = 2**24
_OPEN_FILES = ("/dev/stdout", "/dev/stderr", "/dev/fd/", "/proc/self/fd/")


def read(source: PathOrFile) -> str | bytes:
    """The content of a path or an open file. Past the size limit, reading stops."""
    if isinstance(source, (str, os.PathLike)):
        with open(source, "rb") as file:
            return read(file)
    chunks: list[Any] = []
    try:
        while len(chunks) * _CHUNK <= DOCUMENT_BYTES and (chunk := source.read(_CHUNK)):
            chunks.append(chunk)
    except UnicodeDecodeError as error:
        raise Error(f"the file is not {error.encoding.upper()} text: {error.reason}") from None
    content: str | bytes = chunks[0][:0].join(chunks) if chunks else b""
    return content


def write_atomically(path: FilePath, content: bytes) -> None:
    """Replace a file in one step, so that a failure or a kill leaves the old one whole."""
    old = os.stat(path) if os.path.exists(path) else None
    if old and (not stat.S_ISREG(old.st_mode) or os.path.abspath(path).startswith(_OPEN_FILES)):
        # A device, a pipe or a file that the shell has opened must be written to, and not replaced.
        with open(path, "ab") as file:
            file.write(content)
        return
    target = os.path.realpath(path)
    temporary = os.path.join(os.path.dirname(target), f".rspec-{os.urandom(6).hex()}")
    try:
        with open(temporary, "xb") as file:
            if old:
                with contextlib.suppress(PermissionError):
                    os.chown(temporary, old.st_uid, old.st_gid)
                os.chmod(temporary, stat.S_IMODE(old.st_mode))
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        os.replace(temporary, target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None
    finally:
        with contextlib.suppress(OSError):
            os.unlink(temporary)
