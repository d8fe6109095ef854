"""Where the text about jobs and nodes comes from. No other module here runs a command or opens a file."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import TypeVar

from .._findings.errors import Error
from .._findings.limits import DOCUMENT_BYTES
from .._findings.messages import shorten
from .._os import programs
from .._os.programs import ProgramFailed

T = TypeVar("T")


class NotRunning(Error):
    """The system says that the job holds nothing, and no other source can know better."""


def not_started(job: str, state: str) -> NotRunning:
    return NotRunning(f"job {job} has not started (its state is {shorten(state)}), so it has no resources yet")


def ended(job: str, state: str) -> NotRunning:
    return NotRunning(f"job {job} has ended (its state is {shorten(state)}), so it has no resources now")


def unknown(job: str) -> Error:
    return Error(f"job {job} is unknown")


class Sources:
    """The system's commands and, for those `inside` the job, its variables and the files that they name."""

    def __init__(self, environment: Mapping[str, str], *, inside: bool, patience: int = 60) -> None:
        self.inside = inside
        self.variables = environment if inside else {}
        self.notes: list[str] = []
        self._environment = environment
        self._patience = patience

    def command(
        self,
        words: Sequence[str],
        parse: Callable[[str], T],
        *,
        optional: bool = False,
        variables: Mapping[str, str] | None = None,
        complaints: Mapping[str, Error] | None = None,
    ) -> T | None:
        """Parse what a command prints. If that fails inside the job, or is `optional`, note why and give None.

        `complaints` has the words with which the command fails when the fault is the job's, and the error for each.
        """
        try:
            try:
                return parse(self._run(words, variables or {}))
            except ProgramFailed as failure:
                meant = (error for complaint, error in (complaints or {}).items() if complaint in str(failure))
                raise next(meant, failure) from None
        except NotRunning:
            raise
        except (Error, ProgramFailed) as error:
            message = f"{words[0]}: {error}" if isinstance(error, Error) else str(error)
            if not self.inside and not optional:
                raise (Error if isinstance(error, Error) else ProgramFailed)(message) from None
            self.note(message)
            return None

    def first_of(
        self,
        *commands: tuple[Sequence[str], Callable[[str], T]],
        optional: bool = False,
        complaints: Mapping[str, Error] | None = None,
    ) -> T | None:
        """As `command`, with the first that works. Why the others failed matters only if all do."""
        before = len(self.notes)
        for index, (words, parse) in enumerate(commands, 1):
            found = self.command(words, parse, optional=optional or index < len(commands), complaints=complaints)
            if found is not None:
                del self.notes[before:]
                return found
        return None

    def file(self, variable: str, parse: Callable[[str], T]) -> T | None:
        """Parse the file that a variable names. If that fails, note why and give None."""
        path = self.variables.get(variable)
        if not path:
            return None
        try:
            return parse(self._read(path))
        except (Error, OSError) as error:
            self.note(f"{shorten(path, 100)} (${variable}): {error.strerror if isinstance(error, OSError) else error}")
            return None

    def note(self, message: str) -> None:
        if message not in self.notes:
            self.notes.append(message)

    def _run(self, words: Sequence[str], variables: Mapping[str, str]) -> str:
        printed = programs.run(words, environment={**self._environment, **variables}, timeout=self._patience)
        # A job's name or comment may be in any encoding, and must not cost the rest.
        return printed.decode(errors="replace")

    def _read(self, path: str) -> str:
        with open(path, encoding="utf-8", errors="replace") as file:
            return file.read(DOCUMENT_BYTES)
