"""Checking a site: Flux's configuration together with the files that it names."""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import TypeVar

from .._document import inventory
from .._findings.messages import printable, quote
from .._findings.report import Report
from .._ids import ranges
from .._ids import runs as hostruns
from .._ids.abridging import abridged
from .._ids.folding import fold
from .._ids.hostset import HostSet
from .._ids.ranges import Ranges
from .._resources.resources import Resources
from .._resources.terms import ranks_text
from . import fluxion, policy
from .bootstrap import hosts_are, unknown_hosts
from .entries import padding_hint, read_entries
from .execution import check_execution
from .fake_resources import FAKE, XML
from .ingest import check_ingest
from .keys import root
from .model import EXCLUDE, TABLE_OF, SiteModel
from .modules import Modules
from .overlay import check_overlay
from .queues import Queues
from .scheduling import Supplied, check_scheduling
from .settings import Settings

T = TypeVar("T")


def check_site(site: SiteModel) -> dict[str, Report]:
    """A report for each file of a site."""
    _check(site)
    refused = inventory.REFUSED if site.scheduler.reads_graph else inventory.REFUSED_BY_FLUX
    named = {file.name: inventory.with_refusals(file.report(), refused) for file in site.named_files.values()}
    own = site.settings.reports()
    return {name: inventory.with_refusals(report, inventory.REFUSED_BY_FLUX) for name, report in own.items()} | named


def _check(site: SiteModel) -> None:
    settings = site.settings
    settings.schema.check_names()
    for name, key in root().keys.items():
        if key.project != "fluxion":
            settings.table(name)
    Modules(settings).check()
    resources = _checked_resources(site)
    site.bootstrap.check(resources if site.has_real_resources else None)
    check_overlay(settings)
    check_execution(settings)
    excluded = _checked_exclusion(site, resources)
    # If the exclusions are faulty, nothing that depends on which hosts run jobs is checked.
    known = resources if excluded is not None else None
    queues = site.configured_queues if resources else Queues(settings, None)
    policy.check_queue_tables(settings, queues)
    check_ingest(settings, queues, site.usable if known else ())
    if queues.is_known:
        policy.check_limits(settings, queues, site.usable_resources if known else None)
        if known and site.usable:
            policy.check_coverage(site)
    if data := _supplied(site):
        check_scheduling(site, data, known, excluded or ())
    if site.scheduler.name != "other":
        has_scheduling = data is not None or "scheduling" in settings.merged_table("resource")
        fluxion.check_options(settings, queues, lacks_graph=resources is not None and not has_scheduling)


def _read_or_report(site: SiteModel, key: str, read: Callable[[], T]) -> T | None:
    """Call `read`, and report it if the file that a key names cannot be read."""
    try:
        return read()
    except OSError as error:
        name = site.file_name(key) or ""
        message = f"cannot read {quote(name, 200)}: {printable(error.strerror or str(error))}"
        if isinstance(error, FileNotFoundError) and name:
            if os.path.isabs(name) or name != site.settings.table(TABLE_OF[key])[key]:
                message += "; --path-map can say where it is"
            else:
                message += "; a relative path starts at the working directory"
        site.settings.add("file-unreadable", (TABLE_OF[key], key), message)
        return None


def _checked_resources(site: SiteModel) -> Resources | None:
    settings, table = site.settings, site.settings.table("resource")
    if "path" in table and "config" in table:
        message = "Flux ignores resource.path when there is [[resource.config]]"
        settings.add("setting-ignored", ("resource", "path"), message, at_key=True)
    if "scheduling" in table and not site.has_real_resources and not settings.is_faulty("resource"):
        message = "resource.scheduling needs resource.path or [[resource.config]] as well"
        settings.add("key-missing", ("resource", "scheduling"), message, at_key=True)
    if site.has_real_resources and settings.table(FAKE):
        message = "Flux ignores [fake-resources] when there is resource.path or [[resource.config]]"
        settings.add("setting-ignored", (FAKE,), message, at_key=True)
    parts = _read_or_report(site, "path" if site.has_real_resources else XML, lambda: site.configured_parts)
    if not site.has_real_resources and "amend-r" in settings.table(FAKE):
        # The site's code may change anything in R.
        return None
    if "config" in table:
        _check_overridden_entries(settings, parts.resources if parts else None)
    if parts and "path" in site.named_files:
        inventory.check_ranks(parts, site.named_files["path"].findings)
        inventory.check_expiration(parts, site.named_files["path"].findings)
    return parts.resources if parts else None


def _check_overridden_entries(settings: Settings, resources: Resources | None) -> None:
    """Entries in two files do not add up: the later file's replace the earlier's. Report it if hosts may be lost."""
    for name, entries in settings.overridden("resource", "config").items():
        earlier = read_entries(Settings({"resource": {"config": entries}}))
        if not resources or not earlier or unknown_hosts(earlier.runs(), HostSet(resources.runs())):
            message = f"these entries replace those in {quote(name, 200)}; keep them all in one file"
            settings.add("setting-ignored", ("resource", "config"), message)


def _checked_exclusion(site: SiteModel, resources: Resources | None) -> Ranges | None:
    """The excluded ranks, or None if they are unknown or leave no host."""
    settings, exclusion = site.settings, site.exclusion
    if exclusion is None:
        return None
    size = resources.ranks[-1][1] if resources and resources.ranks else hostruns.size(site.bootstrap.hosts)
    if size and (beyond := ranges.difference(exclusion.ranks, ((0, size),))):
        settings.add(
            "exclude-unknown", EXCLUDE, f"the instance does not have {ranks_text(beyond)}; its last rank is {size - 1}"
        )
    elif exclusion.hosts and site.bootstrap.hosts and not site.describes_resources:
        message = "without resource.path or [[resource.config]], Flux cannot exclude hosts by name; give ranks"
        settings.add("exclude-unknown", EXCLUDE, message)
    elif resources and (unknown := unknown_hosts(list(exclusion.hosts), HostSet(resources.runs()))):
        message = (
            f"{hosts_are(fold(unknown))} excluded but not in [resource], which has {abridged(resources.hostlist())}"
        )
        settings.add("exclude-unknown", EXCLUDE, message + padding_hint(unknown, resources.runs()))
    if not resources or settings.is_faulty(*EXCLUDE):
        return None
    if site.excluded and not site.has_real_resources:
        _check_brokers_of_exclusion(site)
    if site.excluded and not site.usable:
        settings.add("exclude-all", EXCLUDE, "every host is excluded, so no job can run")
        return None
    return site.excluded


def _check_brokers_of_exclusion(site: SiteModel) -> None:
    """Made-up nodes need no brokers, unless they are excluded."""
    needed, brokers = site.excluded[-1][1], hostruns.size(site.bootstrap.hosts)
    if needed > max(brokers, 1):
        message = f"Flux can exclude only ranks that have brokers, so it does not start with fewer than {needed:,}"
        site.settings.add("exclude-unknown" if brokers else "exclude-fake", EXCLUDE, message)


def _supplied(site: SiteModel) -> Supplied | None:
    """The scheduling data that the scheduler would get, if there is any and it has no errors."""
    if site.file_name("scheduling") is not None:
        writer = _read_or_report(site, "scheduling", lambda: site.scheduling_writer)
        return Supplied(writer, "scheduling", (), site.named_files["scheduling"].findings) if writer else None
    if "path" in site.named_files and (parts := site.configured_parts) and parts.scheduling:
        return Supplied(parts.scheduling, "path", ("scheduling",), site.named_files["path"].findings)
    return None
