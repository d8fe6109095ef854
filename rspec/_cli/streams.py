"""What every command does with its input, its output and the terminal."""

from __future__ import annotations

import argparse
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from .._findings.errors import Error
from .._findings.messages import printable, shorten
from .._os import files

# shtab.FILE, spelt out so that shtab is imported only for `rspec completion`.
_COMPLETE_FILES = {"bash": "_shtab_compgen_files", "zsh": "_files", "tcsh": "f"}
_QUIET_SECONDS = 1.0
_STARTED = time.monotonic()


class UsageError(Exception):
    """The arguments cannot be acted on."""


class Refused(Exception):
    """The input is bad, and its findings have been printed."""


def add_file_argument(parser: argparse.ArgumentParser, *names: str, **options: Any) -> None:
    """Add an argument whose value a shell completes as a path."""
    options.setdefault("metavar", "FILE")
    parser.add_argument(*names, **options).complete = _COMPLETE_FILES  # type: ignore[attr-defined]


def add_inputs(parser: argparse.ArgumentParser, what: str = "R documents") -> None:
    add_file_argument(parser, "files", nargs="*", help=f"{what} (default: standard input)")


def add_input(parser: argparse.ArgumentParser) -> None:
    add_file_argument(parser, "file", nargs="?", help="an R document (default: standard input)")


def add_output(parser: argparse.ArgumentParser) -> None:
    add_file_argument(parser, "-o", "--output", help="write to this file instead of standard output")


def add_format(parser: argparse.ArgumentParser, *choices: str) -> None:
    parser.add_argument(
        "--format", choices=choices, default=choices[0], help=f"the form of the output (default: {choices[0]})"
    )


def complain(message: str) -> None:
    if sys.stderr is not None:
        print(f"rspec: {message}", file=sys.stderr)


def explained(error: OSError) -> str:
    """An error of the system as a message that names the file."""
    if error.filename is None:
        return error.strerror or str(error)
    reason = "this is a folder, not a file" if isinstance(error, IsADirectoryError) else error.strerror
    return f"{printable(str(error.filename))}: {reason}"


def name_of(path: str) -> str:
    return "<stdin>" if path == "-" else path


@contextmanager
def about(path: str) -> Iterator[None]:
    """Put a file's name before what is wrong with its content."""
    try:
        yield
    except Error as error:
        raise Error(f"{printable(name_of(path))}: {error}") from None


def or_stdin(paths: Sequence[str | None]) -> list[str]:
    """The paths that were given, or else "-". A terminal is refused, as the command would seem to hang."""
    named = [path for path in paths if path is not None]
    if not named and sys.stdin is not None and sys.stdin.isatty():
        raise UsageError("name a file, or pipe one in; --help has examples")
    return named or ["-"]


def read_input(path: str) -> str | bytes:
    if path == "-" and sys.stdin is None:
        raise UsageError("standard input is closed")
    return files.read(sys.stdin.buffer if path == "-" else path)


def write(content: str | bytes, output: str | None) -> None:
    """Write bytes as they are, or text and a newline."""
    if output not in (None, "-"):
        files.write_atomically(str(output), content if isinstance(content, bytes) else f"{content}\n".encode())
    elif isinstance(content, bytes):
        sys.stdout.buffer.write(content)
    else:
        print(content)


@contextmanager
def working(task: str) -> Iterator[None]:
    """On a terminal, show the task and the time so far once the command has run for a second. Print nothing inside."""
    if sys.stderr is None or not sys.stderr.isatty():
        yield
        return
    import threading  # Slow to import, and not needed to check a clean file.

    done = threading.Event()

    def tick() -> None:
        line = ""
        while not done.wait(0.2):
            if (elapsed := time.monotonic() - _STARTED) >= _QUIET_SECONDS:
                line = f"{shorten(task)}... {elapsed:.0f} s"
                print(f"\r{line}", end="", file=sys.stderr, flush=True)
        if line:
            print(f"\r{' ' * len(line)}\r", end="", file=sys.stderr, flush=True)

    thread = threading.Thread(target=tick, daemon=True)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()
