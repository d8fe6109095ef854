"""Python's cycle collector."""

import atexit
import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def collector_paused() -> Iterator[None]:
    """Keep the cycle collector from walking a large tree again and again while it is built.

    That walk finds nothing, and takes as long as the building does.
    """
    # Only a thread that finds it on turns it off, so the last word of any number of threads is "on".
    if not gc.isenabled():
        yield
        return
    gc.disable()
    try:
        yield
    finally:
        gc.enable()


def switch_off_for_good() -> None:
    """For a process that is about to end: Python would otherwise walk every module on its way out."""
    gc.disable()
    atexit.register(gc.freeze)
