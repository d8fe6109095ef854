"""Reading and writing whole files and folders."""

from __future__ import annotations

import contextlib
import errno
import io
import os
import stat
from collections.abc import Iterable, Iterator, Mapping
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


def is_config(path: str) -> bool:
    """Whether a path that may be that of an R names Flux's configuration instead."""
    return path.lower().endswith(".toml") or os.path.isdir(path)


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
    with contextlib.ExitStack() as stack:
        stack.enter_context(_signals_held())
        stack.enter_context(_named(path))
        os.replace(_staged(path, content, stack), os.path.realpath(path))
    # Nor may one output of a command take the place of another.
    note_input(path)


def write_folder(folder: FilePath, contents: Mapping[str, bytes], remove: Iterable[str] = ()) -> None:
    """Write all of these files in a folder, or else leave it as it was. Folders are made as needed.

    The files named in `remove` go too, if they exist. Any other file in the folder stays.
    """
    paths = {os.path.join(folder, name): content for name, content in contents.items()}
    for path, content in paths.items():
        check_replacement(path, content)
    stale = [path for name in remove if os.path.isfile(path := os.path.join(folder, name))]
    with contextlib.ExitStack() as stack, contextlib.ExitStack() as undo:
        stack.enter_context(_signals_held())
        staged = {path: _staged_in_folder(path, content, undo) for path, content in paths.items()}
        # All old files leave before any new one comes, so that not even a kill leaves some of each.
        set_aside = []
        for path in [*(os.path.realpath(path) for path in paths if os.path.exists(path)), *stale]:
            set_aside.append(_temporary_name(path))
            with _named(path):
                _move(path, set_aside[-1], undo)
        for path, temporary in staged.items():
            with _named(path):
                _move(temporary, os.path.realpath(path), undo)
            note_input(path)
        undo.pop_all()
        for old in set_aside:
            _discard(old)


def _make_folder(folder: str, undo: contextlib.ExitStack) -> None:
    if folder and not os.path.lexists(folder):
        _make_folder(os.path.dirname(folder), undo)
    # A name such as "new/." is there as soon as its parent is.
    if not folder or os.path.isdir(folder):
        return
    if os.path.exists(folder):
        raise NotADirectoryError(errno.ENOTDIR, "this is a file, not a folder", folder)
    os.mkdir(folder)
    undo.callback(os.rmdir, folder)


def _staged_in_folder(path: str, content: bytes, undo: contextlib.ExitStack) -> str:
    _make_folder(os.path.dirname(path), undo)
    if os.path.exists(path) and not os.path.isfile(path):
        raise FileExistsError(errno.EEXIST, "this is not a plain file, so nothing was written", path)
    with _named(path):
        return _staged(path, content, undo)


def _staged(path: FilePath, content: bytes, cleanup: contextlib.ExitStack) -> str:
    """Write a temporary file that is ready to take the place of `path`, and return its name."""
    old = os.stat(path) if os.path.exists(path) else None
    # Replacing a file asks only its folder for permission. To root, a file that nobody may write is read-only too.
    if old and not (os.access(path, os.W_OK) and old.st_mode & 0o222):
        raise PermissionError(errno.EACCES, "the file is read-only, so it was left as it is")
    temporary = _temporary_name(os.path.realpath(path))
    cleanup.callback(_discard, temporary)
    with open(temporary, "xb") as file:
        if old:
            _inherit(temporary, old)
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
    return temporary


def _temporary_name(beside: str) -> str:
    return os.path.join(os.path.dirname(beside), f".rspec-{os.urandom(6).hex()}")


def _move(source: str, target: str, undo: contextlib.ExitStack) -> None:
    os.replace(source, target)
    undo.callback(os.replace, target, source)


def _discard(path: str) -> None:
    with contextlib.suppress(OSError):
        os.unlink(path)


@contextlib.contextmanager
def _named(path: FilePath) -> Iterator[None]:
    """Make an error name the user's file, and not a temporary one."""
    try:
        yield
    except OSError as error:
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None


@contextlib.contextmanager
def _signals_held() -> Iterator[None]:
    """These signals would end the process halfway, so they wait until the temporary files are gone."""
    import signal  # Slow to import, and not needed to check a clean file.

    mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT, signal.SIGINT])
    try:
        yield
    finally:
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
