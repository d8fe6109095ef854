"""Running other programs."""

from __future__ import annotations

import subprocess
from collections.abc import Mapping, Sequence

from .._findings.messages import shorten


class ProgramFailed(OSError):
    """A program is absent, or it failed. The message says which, and why."""


def run(
    command: Sequence[str],
    *,
    absent: str = "",
    stdin: bytes = b"",
    environment: Mapping[str, str] | None = None,
    timeout: float | None = None,
) -> bytes:
    """What a program prints. `absent` says how to get it, should it be missing."""
    name = command[0]
    try:
        done = subprocess.run(command, input=stdin, capture_output=True, env=environment, timeout=timeout, check=False)
    except FileNotFoundError:
        raise ProgramFailed(f"{name} is not on PATH" + (f"; {absent}" if absent else "")) from None
    except subprocess.TimeoutExpired:
        raise ProgramFailed(f"{name} did not answer in {timeout:g} s") from None
    except OSError as error:
        raise ProgramFailed(f"{name} cannot be run: {error.strerror}") from None
    if done.returncode:
        reason = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise ProgramFailed(f"{name} failed: {shorten(reason, 300) or f'exit status {done.returncode}'}")
    return done.stdout
