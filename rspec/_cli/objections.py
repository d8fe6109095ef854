"""What `recover` and `why` say against a site, so that their answer is not taken for approval of it."""

from __future__ import annotations

import contextlib
from argparse import Namespace
from collections.abc import Iterator, Sequence

import rspec

from .._config.checking import check_site
from .._config.model import SiteModel
from .._config.site import site_of
from .._document.document import Document
from .._findings.errors import Error
from .._findings.messages import counted, printable
from .._findings.report import Report
from .._ids.abridging import abridged
from .._recovery.snapshot import Snapshot
from .._versions import Versions


def objections_to_config(
    arguments: Namespace, given: SiteModel | None, snapshot: Snapshot | None, versions: Versions
) -> Iterator[str]:
    """What `validate` and `plan` have against a configuration, so that `recover` does not pass what they would not."""
    if given is None or not given.is_configured:
        return
    if snapshot and snapshot.settings is not None and arguments.inventory is None:
        plan = rspec.plan(
            snapshot,
            arguments.config,
            path_map=dict(arguments.path_map),
            flux_core=snapshot.flux_core,
            fluxion=snapshot.fluxion,
        )
        reports = plan.reports
        if plan.valid and not plan.ok:
            cost = counted(len(plan.harmed) + len(plan.unjudged), "job")
            yield f"The change takes a {plan.action}, which may cost {cost}; `rspec plan` says which, and why."
    else:
        reports = reports_on(arguments, given, versions)
    # Beside --inventory, a configuration need only say which hosts each queue has.
    harmless = () if arguments.inventory is None else ("file-unreadable", "queue-hosts")
    yield from errors_in(reports, harmless)


def reports_on(arguments: Namespace, site: SiteModel, versions: Versions) -> dict[str, Report]:
    """What `validate` finds in the site of --config, which is read again only for other releases."""
    if site.versions == versions:
        return check_site(site)
    return rspec.validate_config(arguments.config, dict(arguments.path_map), **versions.numbers)


def errors_in(reports: dict[str, Report], harmless: Sequence[str] = ()) -> Iterator[str]:
    """One sentence, if there are errors."""
    errors = [
        f"{printable(name)}:{finding}"
        for name, report in reports.items()
        for finding in report.findings
        if finding.severity == "error" and finding.rule not in harmless
    ]
    if errors:
        count = counted(len(errors), "error")
        yield f"The configuration has {count}; see `rspec validate`, and then `rspec plan`. The first is {errors[0]}"


def objections_to_hosts(instance: Document | None, others: Sequence[SiteModel | Document | None]) -> Iterator[str]:
    """The prediction is of a reload, but brokers learn their hosts only when they start."""
    for other in others:
        # A resource.path that cannot be read is reported elsewhere.
        with contextlib.suppress(Error, OSError):
            hosts = site_of(other).base_inventory.nodelist
            if instance is not None and hosts != instance.nodelist:
                yield (
                    f"The hosts are {abridged(str(hosts))}, but the instance has {abridged(str(instance.nodelist))}."
                    " That takes a restart, which cancels every running job; see `rspec plan`."
                )
                return
