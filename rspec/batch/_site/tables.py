"""The tables of the hosts, of their resources, and of the scheduler."""

from __future__ import annotations

import re
from typing import NamedTuple

import tomlkit

from ..._config.entries import padding_hint
from ..._config.modules import QMANAGER, RESOURCE
from ..._findings.errors import Error
from ..._findings.messages import quote
from ..._ids import ranges, spans
from ..._ids.ranges import Ranges
from ..._resources.resources import Resources
from .._fields import check_host
from .._settings import SiteInfo
from .conf import CHECK, ConfFile

GRAPH = "graph.json"
_INSTALLED = "/etc/flux/system"
_PORT = 8050


class Bootstrap(NamedTuple):
    """What only the administrator knows. Each is None if it was not given."""

    management_host: str | None
    interface: str | None
    certificate: str | None

    def check(self) -> None:
        if self.management_host is not None:
            check_host(self.management_host)
        if self.interface is not None and not re.fullmatch(r"\w[\w.-]*", self.interface, re.ASCII):
            raise Error(f"`interface` is {quote(self.interface)}, not the name of a network interface, such as eth0")
        if self.certificate is not None and not (self.certificate.startswith("/") and self.certificate.isprintable()):
            raise Error(f"`certificate` is {quote(self.certificate)}, not a full path such as {_INSTALLED}/curve.cert")


def write_bootstrap(file: ConfFile, given: Bootstrap, resources: Resources) -> None:
    file.comment(
        f"{CHECK}: only Flux's own user can submit jobs until [access] and [exec] are set up, with flux-security"
    )
    file.table("bootstrap")
    if given.certificate is None:
        file.comment(f"{CHECK}: make this file with `flux keygen`, and copy it to every host")
    file.set("curve_cert", given.certificate or f"{_INSTALLED}/curve.cert")
    file.set("default_port", _PORT)
    if given.interface is None:
        file.comment(f"{CHECK}: eth0 stands for the interface on which the other hosts reach the first")
    file.set("default_bind", f"tcp://{given.interface or 'eth0'}:%p")
    file.set("default_connect", "tcp://%h:%p")
    file.comment("The order of these hosts decides the ranks, which the graph has too. Add new hosts at the end")
    if given.management_host is None:
        file.comment(
            f"{CHECK}: the first host manages the cluster, and here it runs jobs as well. "
            "To have another, import again with --management-host"
        )
    rank_0 = ((0, 1),)
    parts = [rank_0, ranges.difference(resources.ranks, rank_0)] if given.management_host else [resources.ranks]
    hosts = tomlkit.array()
    hosts.extend({"host": resources.hostlist(ranks)} for ranks in parts if ranks)
    file.set("hosts", hosts.multiline(True))


def write_resources(file: ConfFile, resources: Resources, excluded: Ranges) -> None:
    runs = resources.runs()
    has_mixed_widths = bool(padding_hint(runs, runs))

    def allowed(ranks: Ranges) -> str:
        """The names are the cluster's own, so oak8 beside oak07 is no slip."""
        return "host-padding" if has_mixed_widths and padding_hint(resources.runs(ranks), runs) else ""

    file.table("resource")
    file.set("scheduling", f"{_INSTALLED}/{GRAPH}")
    file.comment("Jobs get all the cores below, even if the broker itself is bound to a few")
    file.set("norestrict", True)
    if excluded:
        file.comment("No queue has these hosts, so they run no jobs")
        file.set("exclude", resources.hostlist(excluded))
    kinds = spans.grouped(resources.children)
    in_order = [pair for ranks in kinds.values() for pair in ranks]
    if in_order != sorted(in_order):
        file.table("resource", "config", is_item=True)
        file.comment("This entry only puts the hosts in order of rank")
        file.set("hosts", resources.hostlist(), allowing=allowed(resources.ranks))
    for children, ranks in kinds.items():
        file.table("resource", "config", is_item=True)
        file.set("hosts", resources.hostlist(tuple(ranks)), allowing=allowed(tuple(ranks)))
        for kind, ids in children:
            # A lone id would look like a count.
            file.set(f"{kind}s", f"[{ids}]" if str(ids).isdigit() and str(ids) != "0" else str(ids))
    names_by_ranks: dict[Ranges, list[str]] = {}
    for name, own in resources.properties.items():
        names_by_ranks.setdefault(own, []).append(name)
    for own, names in names_by_ranks.items():
        file.table("resource", "config", is_item=True)
        file.set("hosts", resources.hostlist(own), allowing=allowed(own))
        file.set("properties", names)


def write_scheduler(file: ConfFile, site: SiteInfo, title: str, *, has_sockets: bool) -> None:
    file.table(RESOURCE)
    file.comment("Each job keeps its part of the graph; without that, a reload of Fluxion kills running jobs")
    file.set("match-format", "rv1")
    if site.gives_whole_nodes:
        file.comment(f"Every job gets whole nodes, as in {title}")
    if site.gives_whole_nodes or has_sockets:
        file.set("match-policy", "lonodex")
    if site.backfills:
        file.table(QMANAGER)
        file.comment(f"As in {title}, a small job may pass one that waits. Fluxion's default is strict order")
        file.set("queue-policy", "easy")
    file.table("ingest", "validator")
    file.comment("Refuse at once a job that could never run. Under backfilling, it might otherwise wait for ever")
    file.set("plugins", ["jobspec", "feasibility"])
