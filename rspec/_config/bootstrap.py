"""The hosts of `[bootstrap]`, whose order decides the ranks (flux-config-bootstrap(5))."""

from __future__ import annotations

import re
from itertools import groupby

from .._findings.errors import RuleBroken
from .._findings.findings import Path
from .._findings.messages import counted, quote
from .._ids import ranges, spans
from .._ids import runs as hostruns
from .._ids.abridging import abridged
from .._ids.folding import fold
from .._ids.hostset import HostSet, pairing, without_repeats
from .._ids.ranges import Ranges
from .._ids.runs import Run
from .._ids.spans import Spans
from .._json.values import Json
from .._resources import placement
from .._resources.resources import Resources, left_first, unite_all
from .settings import Settings
from .spelling import hosts_in

_HOSTS = ("bootstrap", "hosts")
_is_label = re.compile(r"(?!-)[A-Za-z0-9-]{0,63}(?<!-)").fullmatch
_is_address = re.compile(r"(?:tcp://.+|ipc://.{1,108})").fullmatch


class Bootstrap:
    """`hosts` are in order of rank. There are none if the table lists none, or if faults leave them unknown."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._table = settings.table("bootstrap")
        self._entries: list[Json] = [entry or {} for entry in self._table.get("hosts", ())]
        self._hosts_of = [
            settings.parsed(hosts_in, entry["host"], (*_HOSTS, index, "host")) if "host" in entry else None
            for index, entry in enumerate(self._entries)
        ]
        self.hosts: list[Run] = []
        self.is_known = None not in self._hosts_of and bool(self._entries or not settings.is_faulty(*_HOSTS))
        try:
            if self.is_known:
                self.hosts = without_repeats([run for runs in self._hosts_of for run in runs or ()])
        except RuleBroken as error:
            settings.add(error.rule, _HOSTS, str(error))
            self.is_known = False

    def ranked(self, resources: Resources) -> Resources | None:
        """The resources under the ranks that Flux gives them, or None if it cannot."""
        if not self.hosts:
            return resources if self.is_known else None
        pairs = pairing(resources.runs(), self.hosts)
        paired = sum(length for _, _, length in pairs)
        if paired == ranges.size(resources.ranks) == hostruns.size(self.hosts):
            by_position = sorted((own, own + length, rank - own) for own, rank, length in pairs)
            if resources.ranks == ((0, paired),) and not any(by for _, _, by in by_position):
                return resources
            return resources.moved(placement.to_zero(resources.ranks)).moved(spans.joined(by_position))
        listed = placement.ranks_at(resources.ranks, ranges.merge((own, own + length) for own, _, length in pairs))
        self._report_unlisted(resources, ranges.difference(resources.ranks, listed))
        self._report_strangers(resources)
        return None

    def _report_unlisted(self, resources: Resources, unlisted: Ranges) -> None:
        repeated = ranges.intersection(unlisted, resources.ranks_on(self.hosts))
        if absent := ranges.difference(unlisted, repeated):
            message = f"the hosts lack {abridged(resources.hostlist(absent))}, which the resources have"
            self._settings.add("bootstrap-mismatch", _HOSTS, message, at_key=True)
        if repeated:
            message = f"R has several ranks on {abridged(resources.hostlist(repeated))}, but here a host has one"
            self._settings.add("bootstrap-mismatch", _HOSTS, message, at_key=True)

    def _report_strangers(self, resources: Resources) -> None:
        known = HostSet(resources.runs(), likely=self.hosts)
        for index, runs in enumerate(self._hosts_of):
            if strangers := unknown_hosts(runs or [], known):
                message = f"the resources lack {abridged(fold(strangers))}; a host needs them even if it is excluded"
                self._settings.add("bootstrap-mismatch", (*_HOSTS, index, "host"), message)

    def check(self, resources: Resources | None) -> None:
        """Report what else keeps the brokers from meeting."""
        settings, size = self._settings, hostruns.size(self.hosts)
        count = ranges.size(resources.ranks) if resources else 0
        if not size and count > 1 and "bootstrap" in settings.merged and not settings.is_faulty("bootstrap"):
            message = f"with no hosts listed, the instance has one, but the resources have {counted(count, 'host')}"
            settings.add("bootstrap-mismatch", _HOSTS, message, at_key=True)
        for index, runs in enumerate(self._hosts_of):
            names = (hostruns.name_at(run, run[2] - 1) for run in runs or ())
            if name := next((name for name in names if not _is_domain_name(name)), None):
                message = f"{quote(name)} is not a host's name, which has only letters, digits, dots and inner hyphens"
                settings.add("bootstrap-invalid", (*_HOSTS, index, "host"), message)
        if not size:
            return
        if size > 1 and not settings.is_faulty("bootstrap") and "curve_cert" not in self._table:
            settings.add("key-missing", ("bootstrap",), '"curve_cert" is missing; more than one host needs it')
        index_of_hosts = HostSet(self.hosts)
        parents = self._parents(index_of_hosts)
        for key in ("bind", "connect"):
            self._check_addresses(key, parents if size > 1 else (), index_of_hosts)

    def _givers(self, key: str, index_of_hosts: HostSet) -> Spans[Path]:
        """For each rank that has the key, where it is set. Of several entries for a host, the first counts."""
        found: list[Spans[Path]] = [[]]
        having = (index for index, entry in enumerate(self._entries) if key in entry)
        for _, group in groupby(having, lambda index: self._entries[index][key]):
            alike = list(group)
            ranks = index_of_hosts.own_positions([run for index in alike for run in self._hosts_of[index] or ()])
            found.append([(*pair, (*_HOSTS, alike[0], key)) for pair in ranks])
        return unite_all(found, left_first)

    def _parents(self, index_of_hosts: HostSet) -> Ranges:
        """The ranks that have brokers below them, as far as this table says."""
        givers = self._givers("parent", index_of_hosts)
        rank_of: dict[Path, int] = {}
        for path in spans.grouped(givers):
            name = self._entries[int(path[2])]["parent"]
            if found := index_of_hosts.own_positions([hostruns.run_of(name)]) if _is_domain_name(name) else ():
                rank_of[path] = found[0][0]
            else:
                self._settings.add("bootstrap-invalid", path, f"the parent {quote(name)} is not one of the hosts")
        # Any other shape of tree takes no notice of the parents.
        follows_parents = self._settings.merged_table("tbon").get("topo", "custom") == "custom"
        # For each setting of a parent, the one that gives that parent its own.
        above = {path: spans.value_at(givers, rank) for path, rank in rank_of.items()}
        for path in above:
            if above[path] == path or (follows_parents and _is_in_cycle(path, above)):
                self._settings.add("bootstrap-invalid", path, "this puts a host below itself in the tree of brokers")
        if follows_parents and (first := spans.value_at(givers, 0)) and not self._settings.is_faulty(*first):
            self._settings.add("bootstrap-invalid", first, "the first host is the top of the tree, and has no parent")
        return ranges.from_ids([0, *(rank_of.values() if follows_parents else ())])

    def _check_addresses(self, key: str, parents: Ranges, index_of_hosts: HostSet) -> None:
        givers, default = self._givers(key, index_of_hosts), f"default_{key}"
        addresses = {path: self._entries[int(path[2])][key] for path in spans.grouped(givers)}
        if default in self._table and ranges.size(spans.covered(givers)) < hostruns.size(self.hosts):
            addresses["bootstrap", default] = self._table[default]
        for path, address in addresses.items():
            if not _is_address(address) or ":*" in address:
                message = (
                    f'{quote(address)} is not an address such as "tcp://%h:8050", with tcp or ipc and a fixed port'
                )
                self._settings.add("bootstrap-invalid", path, message)
        lacking = ranges.difference(parents, spans.covered(givers))
        if lacking and default not in self._table and not self._settings.is_faulty("bootstrap"):
            hosts = fold(_at(self.hosts, lacking))
            message = f'there are brokers below {abridged(hosts)}, which has neither "{key}" nor "{default}"'
            self._settings.add("bootstrap-invalid", _HOSTS, message, at_key=True)


def unknown_hosts(runs: list[Run], known: HostSet) -> list[Run]:
    """The hosts of a list that are not known."""
    return _at(runs, ranges.difference(((0, hostruns.size(runs)),), known.positions_in(runs))) if runs else []


def _is_in_cycle(start: Path, above: dict[Path, Path | None]) -> bool:
    seen = set()
    step = above[start]
    while step in above and step != start and step not in seen:
        seen.add(step)
        step = above[step or ()]
    return step == start


def _at(runs: list[Run], positions: Ranges) -> list[Run]:
    return placement.runs_in(spans.clip(placement.place(((0, hostruns.size(runs)),), runs), positions))


def _is_domain_name(name: str) -> bool:
    return 0 < len(name) <= 253 and all(map(_is_label, name.split(".")))
