"""A sign of life during long work, on a terminal only."""

from __future__ import annotations

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

from .._findings.messages import shorten

_QUIET_SECONDS = 1.0
_STARTED = time.monotonic()


@contextmanager
def working(task: str) -> Iterator[None]:
    """Once the command has run for a second, show the task and the time so far. Print nothing inside."""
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
