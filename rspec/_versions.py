"""The releases of flux-core and Fluxion that a site runs, and the table of what differs between releases.

The first release of a key of Flux's TOML is in its entry of config.schema.json. All other differences are here.
"""

from __future__ import annotations

import re
from typing import NamedTuple

from ._findings.errors import Error
from ._findings.messages import quote

CORE = "flux-core"
FLUXION = "Fluxion"


class Release(NamedTuple):
    project: str
    major: int
    minor: int

    @property
    def number(self) -> str:
        return f"{self.major}.{self.minor}"

    @property
    def or_later(self) -> str:
        """This release and all after it, in words. What only the development branch has gets no number."""
        newest = NEWEST[self.project]
        return f"a {self.project} newer than {newest.number}" if self > newest else f"{self} or later"

    def __str__(self) -> str:
        return f"{self.project} {self.number}"


OLDEST = {CORE: Release(CORE, 0, 70), FLUXION: Release(FLUXION, 0, 41)}
NEWEST = {CORE: Release(CORE, 0, 88), FLUXION: Release(FLUXION, 0, 54)}


class Feature:
    """The release that brought each change. docs/versions.md says what happens before it.

    What the development branch has gained since the newest release is entered under the release to come.
    """

    STOP_MESSAGE_OPTION = Release(CORE, 0, 73)
    MINCRIT_TOPOLOGY = Release(CORE, 0, 75)
    RANGE_COUNTS = Release(CORE, 0, 78)
    MODULES_TABLE = Release(CORE, 0, 79)
    STRICT_BOOTSTRAP = Release(CORE, 0, 81)
    INTEGER_COUNTS = Release(CORE, 0, 82)
    RELOAD_REACHES_FOLLOWERS = Release(CORE, 0, 82)
    RELOAD_UPDATES_TORPID_LIMITS = Release(CORE, 0, 82)
    ARGUMENTS_ARE_SPLIT = Release(CORE, 0, 83)
    PYTHON_SCHEDULERS = Release(CORE, 0, 84)
    SCHEDULER_BRINGS_FEASIBILITY = Release(CORE, 0, 84)
    POOL_CLASS = Release(CORE, 0, 85)
    SDEXEC_MAPPER = Release(CORE, 0, 85)
    TREEPOOL = Release(CORE, 0, 87)

    MATCH_OPTIONS = Release(FLUXION, 0, 42)
    OPTIONAL_JOB_TIMES = Release(FLUXION, 0, 43)
    FEASIBILITY_MODULE = Release(FLUXION, 0, 47)
    PARTIAL_RELEASE_ACROSS_RACKS = Release(FLUXION, 0, 48)
    FORCED_RV1EXEC = Release(FLUXION, 0, 49)
    JGF_SHORTHAND = Release(FLUXION, 0, 49)
    SHORTHAND = Release(FLUXION, 0, 50)
    STORAGE_NODES = Release(FLUXION, 0, 50)
    JOBS_SURVIVE_NEW_PROPERTIES = Release(FLUXION, 0, 53)
    JOBS_MAY_NAME_FLUXION = Release(FLUXION, 0, 53)
    VIRTUAL_QUEUES_SHARE_A_SCHEDULE = Release(FLUXION, 0, 55)


class Versions(NamedTuple):
    """The releases that a site runs. None stands for the newest behaviour that rspec knows."""

    flux_core: Release | None = None
    fluxion: Release | None = None

    @classmethod
    def parse(cls, flux_core: str | None = None, fluxion: str | None = None) -> Versions:
        return cls(parse_release(CORE, flux_core), parse_release(FLUXION, fluxion))

    @property
    def numbers(self) -> dict[str, str | None]:
        """The keyword arguments of `parse`, and of `load_site`, that give these releases."""
        return {name: release and release.number for name, release in self._asdict().items()}

    def otherwise(self, other: Versions) -> Versions:
        """These releases, and those of `other` where none is named."""
        return Versions(self.flux_core or other.flux_core, self.fluxion or other.fluxion)

    def has(self, first: Release) -> bool:
        """Whether the site has what came with a release, such as a `Feature`."""
        own = self._release_of(first.project)
        return own is None or own >= first

    def lack(self, first: Release) -> str:
        """For a message about what the site lacks: "needs flux-core 0.80 or later, and the site runs 0.78"."""
        own = self._release_of(first.project)
        assert own is not None
        return f"needs {first.or_later}, and the site runs {own.number}"

    def _release_of(self, project: str) -> Release | None:
        return self.flux_core if project == CORE else self.fluxion


def parse_release(project: str, text: str | None) -> Release | None:
    """The release of a text such as "0.78", "0.78.1" or "v0.78.0-12-g3f2a9c1", which is a build between releases."""
    if text is None:
        return None
    oldest = OLDEST[project]
    if not isinstance(text, str):
        raise TypeError(f'a release of {project} is a string such as "{oldest.number}", not {text!r}')
    match = re.fullmatch(r"v?([0-9]{1,4})\.([0-9]{1,4})(\.[0-9][\w.+-]*)?", text)
    if not match:
        raise Error(f'{quote(text)} is not a release of {project}; write it like "{oldest.number}"')
    release = Release(project, int(match[1]), int(match[2]))
    if release < oldest:
        raise Error(f"{project} {text} is too old; rspec knows {oldest.number} and later")
    # A build from the development branch has what was added there since the newest release.
    if release == NEWEST[project] and re.search(r"-[0-9]+-g[0-9a-f]+", match[3] or ""):
        return release._replace(minor=release.minor + 1)
    return release
