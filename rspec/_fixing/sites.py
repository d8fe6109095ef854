"""Checking a site from contents in memory, so that it can be checked again before any fix is written."""

from __future__ import annotations

import contextlib

from .._config.checking import check_site
from .._config.model import PathMap, SiteModel
from .._config.settings import Settings
from .._document.checker import Checked
from .._versions import Versions
from .fixes import Inspection, Read


def inspect_site(path: str, path_map: PathMap | None, versions: Versions, read: Read) -> Inspection:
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
