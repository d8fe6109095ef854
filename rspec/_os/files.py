"""Reading and writing whole files."""

from __future__ import annotations

import contextlib
import errno
import io
import os
import stat
from typing import IO, Any, Union

from .._findings.errors import Error
from .._findings.limits import DOCUMENT_BYTES
from .inputs import SCHEDULING as SCHEDULING
from .inputs import R as R
from .inputs import check_replacement
from .inputs import note_input as note_input

FilePath = Union[str, os.PathLike[str]]
PathOrFile = Union[FilePath, IO[Any]]

_CHUNK = 2**24
_OPEN_FILES = ("/dev/stdout", "/dev/stderr", "/dev/fd/", "/proc/self/fd/")


def read(source: PathOrFile) -> str | bytes:
    """The content of a path or an open file. Past the size limit, reading stops."""
    if isinstance(source, (str, os.PathLike)):
        with open(source, "rb") as file:
            return read(file)
    if isinstance(source, io.BufferedReader) and isinstance(source.raw, io.FileIO):
        # By its descriptor, since standard input may be a file too.
        note_input(source.fileno())
    chunks: list[Any] = []
    try:
        while len(chunks) * _CHUNK <= DOCUMENT_BYTES and (chunk := source.read(_CHUNK)):
            chunks.append(chunk)
    except UnicodeDecodeError as error:
        raise Error(f"the file is not {error.encoding.upper()} text: {error.reason}") from None
    content: str | bytes = chunks[0][:0].join(chunks) if chunks else b""
    return content


def write_all(file: IO[bytes], content: bytes) -> None:
    """A file without a buffer may take only the start of what it is given, and say so only in its result."""
    rest = content
    while rest:
        written: int | None = file.write(rest)
        if written is None and isinstance(file, io.RawIOBase):
            raise BlockingIOError(errno.EAGAIN, "the file does not wait for its reader, and is full")
        rest = rest[len(rest) if written is None else written :]


def write_atomically(path: FilePath, content: bytes) -> None:
    """Replace a file in one step, so that a failure or a kill leaves the old one whole."""
    check_replacement(path, content)
    old = os.stat(path) if os.path.exists(path) else None
    if old and (not stat.S_ISREG(old.st_mode) or os.path.abspath(path).startswith(_OPEN_FILES)):
        # A device, a pipe or a file that the shell has opened must be written to, and not replaced.
        with open(path, "ab") as file:
            file.write(content)
        return
    # Replacing a file asks only its folder for permission. To root, a file that nobody may write is read-only too.
    if old and not (os.access(path, os.W_OK) and old.st_mode & 0o222):
        raise PermissionError(errno.EACCES, "the file is read-only, so it was left as it is", os.fspath(path))
    target = os.path.realpath(path)
    temporary = os.path.join(os.path.dirname(target), f".rspec-{os.urandom(6).hex()}")
    import signal  # Slow to import, and not needed to check a clean file.

    # These would end the process without a `finally`, so they wait until the temporary file is gone.
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT])
    try:
        with open(temporary, "xb") as file:
            if old:
                _inherit(temporary, old)
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        os.replace(temporary, target)
        # Nor may one output of a command take the place of another.
        note_input(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None
    finally:
        with contextlib.suppress(OSError):
            os.unlink(temporary)
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)


def _inherit(path: str, old: os.stat_result) -> None:
    """Only root can keep another's file theirs. Its group, by which they then reach it, must be kept."""
    with contextlib.suppress(PermissionError):
        os.chown(path, old.st_uid, -1)
    try:
        if os.stat(path).st_gid != old.st_gid:
            os.chown(path, -1, old.st_gid)
    except PermissionError:
        raise PermissionError(errno.EPERM, "replacing the file would lose its group, which you are not in") from None
    os.chmod(path, stat.S_IMODE(old.st_mode))
