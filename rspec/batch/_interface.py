"""What a batch system's module provides."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import NamedTuple

from ._allocation import Allocation
from ._demand import Demand
from ._listing import Listing
from ._sources import Sources

Site = Mapping[str, str]


class Setting(NamedTuple):
    """Something that each site chooses. It is a keyword in the library, and an option of the command."""

    name: str
    help: str
    default: str = ""
    metavar: str = "NAME"
    # Whether it bears on importing, on asking, or on both.
    read: bool = False
    ask: bool = True
    choices: tuple[str, ...] = ()

    def bears_on(self, *, reading: bool) -> bool:
        return self.read if reading else self.ask


class System(NamedTuple):
    title: str
    # A program that only this system installs.
    program: str
    # The id of the job that has this environment, if any.
    current_job: Callable[[Mapping[str, str]], str | None]
    read_job: Callable[[str, Sources, Site], Allocation]
    # The last argument says whether the jobs are wanted.
    read_cluster: Callable[[Sources, Site, bool], Listing]
    # The directives. What they cannot say goes in the demand's notes.
    ask: Callable[[Demand, Site], list[str]]
    settings: tuple[Setting, ...] = ()
