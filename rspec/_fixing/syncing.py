"""Fixing a stale graph or topology through `sync`.

Nothing here knows which jobs are running, so every vertex counts as busy: none may go, move or be renumbered.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial

from .._config.model import SiteModel
from .._config.site import read_r_or_scheduling, site_of
from .._document.document import Document, writer_of
from .._document.scheduling import Scheduling
from .._findings.edits import Path
from .._findings.errors import Error
from .._findings.messages import listed
from .._findings.report import Finding
from .._inventories.changes import Change, ChangeKind
from .._inventories.sync import sync
from .._json.values import Json, to_json
from .._versions import Feature
from .inspection import Inspection
from .json_text import JsonText
from .proposals import Fix
from .text import decoded, encoded, replaced

# The changes that harm no job, each with the rules that ask for it.
_ASKED_FOR_BY: dict[ChangeKind, set[str]] = {
    "host-added": {"graph-lacks-host", "topology-lacks-resource", "topology-rank-count"},
    "children-added": {"graph-lacks-resource", "topology-lacks-resource"},
    "property-added": {"graph-lacks-property"},
    "property-removed": {"graph-extra-property"},
}
_STALE = set().union(*_ASKED_FOR_BY.values())
# With a finding of one of these rules, the graph may be right and the settings wrong.
_INVENTORY_MAY_BE_WRONG = {"key-misspelt", "key-misplaced", "file-backup", "file-unread", "file-order"}


def syncs(inspection: Inspection, is_wanted: Callable[[str, Finding], bool]) -> Iterator[Fix]:
    """The one sync of a file, as the fix of each finding that it settles."""
    wanted = [(name, finding) for name, finding in inspection.findings if is_wanted(name, finding)]
    stale = [(name, finding) for name, finding in wanted if finding.rule in _STALE]
    others = [finding for _, finding in wanted if finding.rule not in _STALE]
    if not stale or inspection.is_job:
        return
    if any(each.severity == "error" or each.rule in _INVENTORY_MAY_BE_WRONG for each in others):
        return
    name = stale[0][0]
    try:
        source = read_r_or_scheduling(inspection.files[name].text)
        site = _site_for(source, inspection)
        result, changes = sync(source, site)  # type: ignore[arg-type]
    except Error:
        return
    # A job's R records what was granted, and only an inventory has no times.
    if isinstance(source, Document) and (source.starttime or source.expiration):
        return
    rules = {finding.rule for _, finding in stale}
    if changes and all(_is_harmless(change, rules, site) for change in changes):
        writer = writer_of(result)
        assert writer
        rewrite = partial(_patched, ("scheduling",) if isinstance(source, Document) else (), writer.data)
        message = listed([change.message for change in changes], 3)
        yield from (Fix(finding, name, name, message, rewrite=rewrite) for _, finding in stale)


def _site_for(source: Document | Scheduling, inspection: Inspection) -> SiteModel:
    """A whole R that is no part of a configuration is compared with its own R_lite."""
    site = inspection.site or site_of(None)
    return site.with_inventory(source) if isinstance(source, Document) and not inspection.settings else site


def _is_harmless(change: Change, rules: set[str], site: SiteModel) -> bool:
    if change.is_guess or not rules & _ASKED_FOR_BY.get(change.kind, set()):
        return False
    return not change.kind.startswith("property") or site.versions.has(Feature.JOBS_SURVIVE_NEW_PROPERTIES)


def _patched(path: Path, data: Json, content: bytes) -> bytes:
    text = decoded(content)
    return encoded(replaced(text, JsonText(text).patch(path, to_json(data))), content)
