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

# In seconds. A large site's controller takes minutes to list everything.
CLUSTER_TIMEOUT = 600


class NotRunning(Error):
    """The batch system says that the job holds no resources. This is final: no other source is tried."""


def not_started(job: str, state: str) -> NotRunning:
    return NotRunning(f"job {job} has not started (its state is {shorten(state)}), so it has no resources yet")


def ended(job: str, state: str) -> NotRunning:
    return NotRunning(f"job {job} has ended (its state is {shorten(state)}), so it holds no resources")


def unknown(job: str) -> Error:
    return Error(f"job {job} is unknown")


class Sources:
    """Runs the batch system's commands, and collects failures that are not fatal in `notes`.

    A process `inside` the job can also read the job's environment variables, and the files that they name.
    """

    def __init__(self, environment: Mapping[str, str], *, inside: bool, timeout: int = 60) -> None:
        self.inside = inside
        self.variables = environment if inside else {}
        self.notes: list[str] = []
        self._environment = environment
        self._timeout = timeout

    def command(
        self,
        words: Sequence[str],
        parse: Callable[[str], T],
        *,
        optional: bool = False,
        variables: Mapping[str, str] | None = None,
        job_errors: Mapping[str, Error] | None = None,
        means_none: str | None = None,
    ) -> T | None:
        """Run a command and parse its output.

        If that fails inside the job, or the command is `optional`, the failure becomes a note and the result is None.
        `job_errors` maps phrases of the command's error messages, such as "Invalid job id", to the errors they mean.
        `means_none` is a phrase with which the command fails if it has nothing to list.
        """
        try:
            return parse(self._output(words, variables or {}, job_errors or {}))
        except NotRunning:
            raise
        except Error as error:
            failure: Exception = Error(f"{words[0]}: {error}")
        except ProgramFailed as error:
            if means_none and means_none in str(error):
                return None
            failure = error
        if not self.inside and not optional:
            raise failure
        self.note(str(failure))
        return None

    def first_of(
        self,
        *commands: tuple[Sequence[str], Callable[[str], T]],
        optional: bool = False,
        job_errors: Mapping[str, Error] | None = None,
    ) -> T | None:
        """Try each command in turn, as `command` does. The failures are reported only if every one fails."""
        notes_before = len(self.notes)
        for index, (words, parse) in enumerate(commands, 1):
            is_last = index == len(commands)
            found = self.command(words, parse, optional=optional or not is_last, job_errors=job_errors)
            if found is not None:
                del self.notes[notes_before:]
                return found
        return None

    def file(self, variable: str, parse: Callable[[str], T]) -> T | None:
        """Parse the file that a variable names. A failure becomes a note, and the result is then None."""
        path = self.variables.get(variable)
        if not path:
            return None
        try:
            return parse(self._read(path))
        except (Error, OSError) as error:
            reason = error.strerror if isinstance(error, OSError) else error
            self.note(f"{shorten(path, 100)} (${variable}): {reason}")
            return None

    def note(self, message: str) -> None:
        if message not in self.notes:
            self.notes.append(message)

    def _output(self, words: Sequence[str], variables: Mapping[str, str], job_errors: Mapping[str, Error]) -> str:
        try:
            return self._run(words, variables)
        except ProgramFailed as failure:
            for phrase, error in job_errors.items():
                if phrase in str(failure):
                    raise error from None
            raise

    def _run(self, words: Sequence[str], variables: Mapping[str, str]) -> str:
        printed = programs.run(words, environment={**self._environment, **variables}, timeout=self._timeout)
        # A job's name or comment may be in any encoding, and must not make the rest unreadable.
        return printed.decode(errors="replace")

    def _read(self, path: str) -> str:
        with open(path, encoding="utf-8", errors="replace") as file:
            return file.read(DOCUMENT_BYTES)
