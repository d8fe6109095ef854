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
from .._versions import Feature
from .entries import padding_hint
from .overlay import inner_ranks
from .settings import Settings

_HOSTS = ("bootstrap", "hosts")
_is_label = re.compile(r"(?!-)[A-Za-z0-9-]{0,63}(?<!-)").fullmatch
_is_address = re.compile(r"(?:tcp://.+|ipc://.{1,108})").fullmatch


class Bootstrap:
    """`hosts` are in order of rank. There are none if the table lists none, or if faults leave them unknown."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._table = settings.table("bootstrap")
        self._is_strict = settings.versions.has(Feature.STRICT_BOOTSTRAP)
        self._entries: list[Json] = [entry or {} for entry in self._table.get("hosts", ())]
        self._hosts_of = [
            settings.parse_hosts(entry["host"], (*_HOSTS, index, "host")) if "host" in entry else None
            for index, entry in enumerate(self._entries)
        ]
        self._mentioned = [run for runs in self._hosts_of for run in runs or ()]
        self.hosts: list[Run] = []
        is_unreadable = not self._entries and settings.is_faulty(*_HOSTS)
        self.is_known = not is_unreadable and None not in self._hosts_of
        try:
            if self.is_known:
                self.hosts = without_repeats(self._mentioned)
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
            shifts = sorted((own, own + length, rank - own) for own, rank, length in pairs)
            if resources.ranks == ((0, paired),) and not any(shift for _, _, shift in shifts):
                return resources
            return resources.moved(placement.to_zero(resources.ranks)).moved(spans.joined(shifts))
        listed = placement.ranks_at(resources.ranks, ranges.merge((own, own + length) for own, _, length in pairs))
        self._report_unlisted(resources, ranges.difference(resources.ranks, listed))
        self._report_unknown(resources)
        return None

    def _report_unlisted(self, resources: Resources, unlisted: Ranges) -> None:
        repeated = ranges.intersection(unlisted, resources.ranks_on(self.hosts))
        if absent := ranges.difference(unlisted, repeated):
            message = f"{hosts_are(resources.hostlist(absent))} in [resource] but not in bootstrap.hosts"
            self._settings.add("bootstrap-mismatch", _HOSTS, message, at_key=True)
        if repeated:
            message = (
                f"R has several ranks on {abridged(resources.hostlist(repeated))}, but [bootstrap] allows only one"
            )
            self._settings.add("bootstrap-mismatch", _HOSTS, message, at_key=True)

    def _report_unknown(self, resources: Resources) -> None:
        known = HostSet(resources.runs(), likely=self._mentioned)
        for index, runs in enumerate(self._hosts_of):
            if unknown := unknown_hosts(runs or [], known):
                message = f"{hosts_are(fold(unknown))} in bootstrap.hosts but not in [resource]"
                message += padding_hint(unknown, resources.runs()) or "; even an excluded host needs resources"
                self._settings.add("bootstrap-mismatch", (*_HOSTS, index, "host"), message)

    def check(self, resources: Resources | None) -> None:
        """Report the other faults that keep the brokers from connecting."""
        settings, size = self._settings, hostruns.size(self.hosts)
        count = ranges.size(resources.ranks) if resources else 0
        if not size and count > 1 and "bootstrap" in settings.merged and not settings.is_faulty("bootstrap"):
            message = f"[resource] has {counted(count, 'host')}, but without bootstrap.hosts Flux starts only one"
            settings.add("bootstrap-mismatch", _HOSTS, message, at_key=True)
        for index, runs in enumerate(self._hosts_of if self._is_strict else ()):
            # The names of a run differ only in their digits, and its last is the longest.
            names = (hostruns.name_at(run, run[2] - 1) for run in runs or ())
            if name := next((name for name in names if not _is_domain_name(name)), None):
                message = f"{quote(name)} is not a valid host name; use only letters, digits, dots and inner hyphens"
                settings.add("bootstrap-invalid", (*_HOSTS, index, "host"), message)
        if not size:
            return
        if size > 1 and not settings.is_faulty("bootstrap") and "curve_cert" not in self._table:
            settings.add(
                "key-missing", ("bootstrap",), '"curve_cert" is missing; an instance of more than one host needs it'
            )
        host_index = HostSet(self.hosts, likely=self._mentioned)
        parents = self._parents(host_index)
        for key in ("bind", "connect"):
            self._check_addresses(key, parents if size > 1 else (), host_index)

    def _places_by_rank(self, key: str, host_index: HostSet) -> Spans[Path]:
        """For each rank that has the key, where it is set. Of several entries for a host, the first counts."""
        if not self._is_strict:
            # An older Flux reads only a host's first entry, whether or not that has the key.
            positions = enumerate(host_index.own_positions(runs or []) for runs in self._hosts_of)
            each: list[Spans[Path]] = [[(*pair, (*_HOSTS, at, key)) for pair in ranks] for at, ranks in positions]
            return [span for span in unite_all(each, left_first) if key in self._entries[int(span[2][-2])]]
        found: list[Spans[Path]] = [[]]
        having = (index for index, entry in enumerate(self._entries) if key in entry)
        for _, group in groupby(having, lambda index: self._entries[index][key]):
            alike = list(group)
            ranks = host_index.own_positions([run for index in alike for run in self._hosts_of[index] or ()])
            found.append([(*pair, (*_HOSTS, alike[0], key)) for pair in ranks])
        return unite_all(found, left_first)

    def _value_at(self, path: Path) -> str:
        *_, index, key = path
        value: str = self._entries[int(index)][str(key)]
        return value

    def _parents(self, host_index: HostSet) -> Ranges:
        """The ranks that have brokers below them."""
        places = self._places_by_rank("parent", host_index)
        rank_of: dict[Path, int] = {}
        for path in spans.grouped(places):
            name = self._value_at(path)
            if _is_domain_name(name) and (found := host_index.own_positions([hostruns.run_of(name)])):
                rank_of[path] = found[0][0]
            else:
                self._settings.add("bootstrap-invalid", path, f"the parent {quote(name)} is not in bootstrap.hosts")
        topo = self._settings.table("tbon").get("topo", None if self._settings.is_faulty("tbon", "topo") else "custom")
        follows_parents = topo in ("custom", "custom:")
        # From the place where a parent is set to the place where that parent's own parent is set.
        above = {path: spans.value_at(places, rank) for path, rank in rank_of.items()}
        in_cycles = _in_cycles(above) if follows_parents else set()
        for path in above:
            if above[path] == path or path in in_cycles:
                self._settings.add(
                    "bootstrap-invalid", path, "this parent makes a host its own ancestor in the tree of brokers"
                )
        if follows_parents and (first := spans.value_at(places, 0)) and not self._settings.is_faulty(*first):
            self._settings.add(
                "bootstrap-invalid",
                first,
                "the first host is the root of the tree of brokers, so it cannot have a parent",
            )
        if follows_parents or topo is None:
            return ranges.from_ids([0, *(rank_of.values() if follows_parents else ())])
        if sound := [path for path in rank_of if not self._settings.is_faulty(*path)]:
            message = f"Flux ignores each host's parent, since tbon.topo is {quote(topo)}"
            self._settings.add("setting-ignored", sound[0], message, at_key=True)
        return inner_ranks(topo, hostruns.size(self.hosts))

    def _check_addresses(self, key: str, parents: Ranges, host_index: HostSet) -> None:
        places, default = self._places_by_rank(key, host_index), f"default_{key}"
        # Older releases look at an address only when they use it.
        checked = ((0, hostruns.size(self.hosts)),) if self._is_strict else parents
        addresses = {path: self._value_at(path) for path in spans.grouped(spans.clip(places, checked))}
        if default in self._table and ranges.difference(checked, spans.covered(places)):
            addresses["bootstrap", default] = self._table[default]
        for path, address in addresses.items():
            if not _is_address(address) or ":*" in address:
                message = (
                    f'{quote(address)} is not a valid address; use tcp or ipc and a fixed port, as in "tcp://%h:8050"'
                )
                self._settings.add("bootstrap-invalid", path, message)
        lacking = ranges.difference(parents, spans.covered(places))
        if lacking and default not in self._table and not self._settings.is_faulty("bootstrap"):
            hosts = fold(_hosts_at(self.hosts, lacking))
            message = f'set "{key}" or "{default}" for {abridged(hosts)}, since other brokers connect there'
            if topo := self._settings.table("tbon").get("topo"):
                message += f" under tbon.topo {quote(topo)}"
            self._settings.add("bootstrap-invalid", _HOSTS, message, at_key=True)


def unknown_hosts(runs: list[Run], known: HostSet) -> list[Run]:
    """The hosts of a list that are not known."""
    return _hosts_at(runs, ranges.difference(((0, hostruns.size(runs)),), known.positions_in(runs))) if runs else []


def hosts_are(hostlist: str) -> str:
    """The start of a sentence about one host or several: "oak1 is", or "oak[1-2] are"."""
    is_several = "," in hostlist or "[" in hostlist
    return f"{abridged(hostlist)} {'are' if is_several else 'is'}"


def _in_cycles(above: dict[Path, Path | None]) -> set[Path]:
    """The places from which following `above` leads back to the same place. Each is visited once."""
    found: set[Path] = set()
    visited: set[Path] = set()
    for start in above:
        trail = []
        step: Path | None = start
        while step is not None and step in above and step not in visited:
            visited.add(step)
            trail.append(step)
            step = above[step]
        if step in trail:
            found.update(trail[trail.index(step) :])
    return found


def _hosts_at(runs: list[Run], positions: Ranges) -> list[Run]:
    return placement.runs_in(spans.clip(placement.place(((0, hostruns.size(runs)),), runs), positions))


def _is_domain_name(name: str) -> bool:
    return 0 < len(name) <= 253 and all(map(_is_label, name.split(".")))
