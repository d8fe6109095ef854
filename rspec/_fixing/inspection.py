"""Checking files from contents in memory, so that they can be checked again before any fix is written."""

from __future__ import annotations

import contextlib
from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

from .._document.checker import Checked, Checker
from .._findings.report import Finding
from .._versions import Versions

if TYPE_CHECKING:
    from .._config.model import PathMap, SiteModel
    from .._config.settings import Settings

# Gives the content of a file, by its name.
Read = Callable[[str], bytes]


class Inspection(NamedTuple):
    """What one check found in each file."""

    files: dict[str, Checked]
    # The settings, if a configuration was checked.
    settings: Settings | None = None
    # What a graph among the files was compared with, if that is more than its own R.
    site: SiteModel | None = None
    is_job: bool = False

    @property
    def findings(self) -> list[tuple[str, Finding]]:
        """Each finding, with the name of its file."""
        return [(name, finding) for name, checked in self.files.items() for finding in checked.report.findings]

    @property
    def is_abridged(self) -> bool:
        """Whether some findings were only counted."""
        return any(checked.report.omitted for checked in self.files.values())


Inspect = Callable[[Read], Inspection]


def inspect_documents(name: str, checker: Checker, read: Read) -> Inspection:
    return inspection_of(name, checker, checker.check_text(read(name), several=True))


def inspection_of(name: str, checker: Checker, checked: Checked) -> Inspection:
    return Inspection({name: checked}, site=checker.site, is_job=checker.role == "job")


def inspect_site(path: str, path_map: PathMap | None, versions: Versions, read: Read) -> Inspection:
    # An R with faults need not pay for importing the checks of a site.
    from .._config.checking import check_site
    from .._config.model import SiteModel
    from .._config.settings import Settings

    settings, site = Settings(path, read), None
    settings.versions = versions
    if settings.is_whole:
        site = SiteModel(settings, path_map)
        for key in ("path", "scheduling"):
            # The check tries again, and reports a file that cannot be read.
            with contextlib.suppress(OSError):
                if (name := site.file_name(key)) is not None:
                    site.contents[key] = read(name)
    reports = check_site(site) if site else settings.reports()
    files = [*settings.files, *settings.unread, *(site.named_files.values() if site else ())]
    checked = {file.name: Checked(reports[file.name], file.text or "", file.findings.faults) for file in files}
    return Inspection(checked, settings, site)
