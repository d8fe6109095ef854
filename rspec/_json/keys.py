"""What readers call when an object is malformed, or has keys that they do not know."""

from __future__ import annotations

from collections.abc import Collection, Mapping

from .._findings.findings import Findings, Path
from .._findings.messages import near_miss, quote
from .schema import malformed as malformed
from .values import Json


def check_unknown_keys(
    value: Json,
    known: Collection[str],
    path: Path,
    findings: Findings,
    *,
    required: Collection[str] = (),
    homes: Mapping[str, str] | None = None,
) -> None:
    """Warn of keys that look like a typo for a known one, and of keys that belong somewhere else."""
    for key in value:
        if key in known:
            continue
        if homes and key in homes:
            message = f"{quote(key)} has no effect here; it belongs {homes[key]}"
            findings.add("key-misplaced", (*path, key), message, at_key=True)
            continue
        memo = (key, id(known))
        if memo not in findings.notes:
            findings.notes[memo] = near_miss(key, known)
        meant = findings.notes[memo]
        # A missing required key has its own finding, which names the typo.
        if meant and meant not in value and meant not in required:
            message = f'{quote(key)} is unknown and has no effect; did you mean "{meant}"?'
            findings.add("key-misspelt", (*path, key), message, at_key=True)
