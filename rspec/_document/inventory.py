"""The rules that hold for an R because it is an instance's inventory."""

from __future__ import annotations

from collections.abc import Collection

from .._findings.findings import Findings
from .._findings.report import Report
from .._ids import ranges, spans
from .._ids.abridging import abridged
from .._resources.terms import NO_LIMIT, ranks_text
from .parsed import ParsedR

# Warnings for any R, since rspec can read on. An instance does not start on an inventory that draws one.
REFUSED_BY_FLUX = frozenset({"byte-order-mark", "hostlist-too-wide", "legacy-no-execution"})
REFUSED = REFUSED_BY_FLUX | {"edge-duplicate", "graph-missing", "legacy-node-key", "vertex-id", "vertex-paths"}
# Errors that say what a warning at the same place does, and more.
_RESTATING = frozenset({"writer-unloadable", "graph-twins"})


def check_ranks(parts: ParsedR, findings: Findings) -> None:
    ranks = parts.resources.ranks
    up_to_last = ((0, ranks[-1][1]),) if ranks else ()
    if absent := ranges.difference(up_to_last, ranks):
        message = f"there is no {ranks_text(absent)}, though brokers are numbered from 0 without a gap"
        findings.add("inventory-ranks", ("execution", "R_lite"), message)
    holding = spans.covered([span for span in parts.resources.children if span[2]])
    if empty := ranges.difference(ranks, holding):
        message = f"R gives {abridged(parts.resources.hostlist(empty))} nothing; even an excluded host needs a core"
        findings.add("host-empty", ("execution", "R_lite"), message)


def check_expiration(parts: ParsedR, findings: Findings) -> None:
    if 0 < parts.data.get("execution", {}).get("expiration", 0) < NO_LIMIT:
        message = "the inventory expires, and no job runs after that"
        findings.add("inventory-expires", ("execution", "expiration"), message)


def with_refusals(report: Report, refused: Collection[str]) -> Report:
    """The report with some warnings made errors, and without those that an error at their place repeats."""
    if not report.findings:
        return report
    taken = {(finding.line, finding.pointer) for finding in report.findings if finding.rule in _RESTATING}
    kept = [
        finding._replace(severity="error") if finding.rule in refused else finding
        for finding in report.findings
        if finding.rule in _RESTATING or (finding.line, finding.pointer) not in taken
    ]
    kept_rules = {finding.rule for finding in kept}
    return Report(kept, {rule: count for rule, count in report.omitted.items() if rule in kept_rules}, report.unchecked)
