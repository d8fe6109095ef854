"""Whether the queues, their hosts and their limits let jobs run (RFC 33)."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from itertools import islice, takewhile
from typing import Any, NamedTuple

from .._findings.findings import Path
from .._findings.messages import counted, quote
from .._ids import ranges
from .._ids.abridging import abridged
from .._ids.labels import LabelIndex
from .._ids.ranges import Ranges
from .._resources.resources import Resources
from .model import SiteModel
from .queues import DEFAULT_QUEUE, Queues, setting_at
from .settings import Settings
from .values import seconds_of

# The keys of a job's size, and what each counts.
SIZE_NOUNS = {"nnodes": "node", "ncores": "core", "ngpus": "GPU"}
# Thousands of queues that all overlap would make millions of pairs.
_MOST_PAIRS = 20_000


class Setting(NamedTuple):
    path: Path
    value: Any


def check_queue_tables(settings: Settings, queues: Queues) -> None:
    """Report what Flux refuses in queues that can nevertheless be read."""
    configured = settings.merged.get("queues", {})
    if queues.default is not None and isinstance(configured, Mapping) and queues.default not in configured:
        message = f"the default queue {quote(queues.default)} is not in [queues]"
        settings.add("queue-undefined", DEFAULT_QUEUE, message + settings.hint(queues.default, queues.real))
    for name, table in settings.table("queues").items():
        path = ("queues", name)
        if "hosts" in table and not settings.is_faulty(*path, "hosts"):
            message = 'Flux 0.88 refuses "hosts"; give the hosts a property, and name that in "requires"'
            settings.add("queue-hosts", (*path, "hosts"), message, at_key=True)
        for index, term in enumerate(table.get("requires", ())):
            if term and (" " in term or "\t" in term):
                message = f"{quote(term)} has a space; give each property its own string"
                settings.add("property-name", (*path, "requires", index), message)
        if setting_at(table, DEFAULT_QUEUE) is not None:
            message = "a queue's policy cannot set the default queue; it belongs under [policy.jobspec.defaults.system]"
            settings.add("setting-unknown", (*path, *DEFAULT_QUEUE), message, at_key=True)
        if "parent" in table and "scheduler" in table.get("policy", ()):
            message = (
                f"the virtual queue {quote(name)} is scheduled with its parent, so it cannot have policy.scheduler"
            )
            settings.add("queue-virtual", (*path, "policy", "scheduler"), message, at_key=True)


def check_coverage(site: SiteModel) -> None:
    """Every usable host should be in exactly one real queue, and every queue should have a usable host."""
    queues, hostlist = site.queues, site.resources.hostlist
    members = {name: site.usable_in_queue(name) for name in dict.fromkeys(queues.real.values())}
    if not members:
        return
    for name, ranks in members.items():
        if not ranks:
            message = f"the queue {quote(name)} is empty: {_why_empty(name, site)}"
            site.settings.add("queue-empty", _place_of_queue(name, queues), message)
    for first, second in islice(_overlapping_pairs(members), _MOST_PAIRS):
        shared = abridged(hostlist(ranges.intersection(members[first], members[second])))
        message = f"the queues {quote(first)} and {quote(second)} both have {shared}"
        headers = [("queues", first), ("queues", second)]
        site.settings.add("queue-overlap", _place_of_queue(second, queues), message, allowed_at=headers)
    # If a queue is empty, the hosts in no queue are probably those that it was meant to have.
    if all(members.values()) and (unqueued := ranges.difference(site.usable, ranges.unite(members.values()))):
        message = f"no queue has {abridged(hostlist(unqueued))}, so no job can run there"
        site.settings.add("host-unqueued", ("queues",), message)


def _place_of_queue(name: str, queues: Queues) -> Path:
    return ("queues", name, "requires") if queues.requires(name) else ("queues", name)


def _overlapping_pairs(members: dict[str, Ranges]) -> Iterator[tuple[str, str]]:
    index = LabelIndex(members)
    for name, ranks in members.items():
        for earlier in takewhile(name.__ne__, index.meeting(ranks)):
            yield earlier, name


def _why_empty(name: str, site: SiteModel) -> str:
    queues, properties = site.queues, site.resources.properties
    if ranks := queues.ranks(name):
        return f"resource.exclude names all of its hosts, {abridged(site.resources.hostlist(ranks))}"
    for term in queues.requires(name):
        if not term.startswith("^") and term not in properties:
            hint = site.settings.hint(term, properties) if properties else ""
            return f"no host has the property {quote(term)}{hint}"
    return "no host meets all of its requirements" if queues.requires(name) else "none of its hosts is in [resource]"


def check_limits(settings: Settings, queues: Queues, usable: Resources | None) -> None:
    """Report limits that reject too much or too little. A fault that several queues inherit is reported once."""
    faults: dict[tuple[str, Path], str] = {}
    if not queues.real:
        faults = {(rule, path): message for rule, path, message in Policy(settings, queues, None).faults(usable)}
    for name in queues.real:
        hosts = usable.select(queues.ranks(name)) if usable else None
        for rule, path, message in Policy(settings, queues, name).faults(hosts):
            faults.setdefault((rule, path), f"in the queue {quote(name)}, {message}")
    for (rule, path), message in faults.items():
        settings.add(rule, path, message)


class Policy:
    """The defaults and limits in force: the queue's own, then its parent's, and then those of [policy].

    Each is None if it is absent, or if the one in force is faulty.
    """

    def __init__(self, settings: Settings, queues: Queues, queue: str | None) -> None:
        self._settings = settings
        names = () if queue is None else (queue, queues.real[queue])
        self._tables: list[tuple[str, ...]] = [*(("queues", name, "policy") for name in names), ("policy",)]

    @property
    def default_duration(self) -> Setting | None:
        return self._setting("jobspec", "defaults", "system", "duration")

    @property
    def duration_limit(self) -> Setting | None:
        return self._setting("limits", "duration")

    def size_limit(self, bound: str, key: str) -> Setting | None:
        """`bound` is "min" or "max", and `key` is one of `SIZE_NOUNS`."""
        return self._setting("limits", "job-size", bound, key)

    def faults(self, hosts: Resources | None) -> Iterator[tuple[str, Path, str]]:
        """The rule, place and description of each. `hosts` are those that the policy is for, if they are known."""
        conflicts = [("policy-conflict", path, message) for path, message in self._conflicts(hosts)]
        yield from conflicts
        nodes = self.size_limit("max", "nnodes")
        if nodes and not conflicts and nodes.value > 0 and (message := self._bypass(nodes.value, hosts)):
            yield "limit-bypassed", nodes.path, message

    def _bypass(self, nodes: int, hosts: Resources | None) -> str | None:
        """How a job gets more nodes than the limit, which Flux applies only to jobs that give a number of nodes."""
        if hosts and ranges.size(hosts.ranks) <= nodes:
            return None
        cores = self.size_limit("max", "ncores")
        is_unlimited = cores.value < 0 if cores else not self._is_faulty("limits", "job-size", "max", "ncores")
        message = f"a job that asks only for cores, as `flux run -n` does, can get more than {counted(nodes, 'node')}"
        if not hosts:
            return f"{message}; limit ncores as well" if is_unlimited else None
        cores_of_each = (ranges.size(ids.ranges) for _, _, own in hosts.children for kind, ids in own if kind == "core")
        enough = nodes * max(cores_of_each, default=0)
        return f"{message}; set ncores = {enough} too" if is_unlimited or (cores and cores.value > enough) else None

    def _is_faulty(self, *keys: str) -> bool:
        return any(self._settings.is_faulty(*table, *keys) for table in self._tables)

    def _conflicts(self, hosts: Resources | None) -> Iterator[tuple[Path, str]]:
        default, limit = self.default_duration, self.duration_limit
        if default and limit and 0 < seconds_of(limit.value) < seconds_of(default.value):
            message = f"the default duration {quote(default.value)} is over the limit of {quote(limit.value)}"
            yield _place_to_blame(default, limit), f"{message}, so jobs that set no duration are rejected"
        for key, noun in SIZE_NOUNS.items():
            least, most = self.size_limit("min", key), self.size_limit("max", key)
            if most and most.value == 0 and noun != "GPU":
                yield most.path, f"a job may have at most 0 {noun}s; for no limit, use -1"
            elif least:
                needs = f"a job needs at least {counted(least.value, noun)}"
                if most and 0 <= most.value < least.value:
                    yield _place_to_blame(least, most), f"{needs}, but may have at most {most.value:,}"
                elif hosts and hosts.ranks and (present := _count(hosts, noun)) < least.value:
                    yield least.path, f"{needs}, but the hosts have only {present:,}"

    def _setting(self, *keys: str) -> Setting | None:
        for table in self._tables:
            path = (*table, *keys)
            if (value := setting_at(self._settings.table(path[0]), path[1:])) is not None:
                return Setting(path, value)
            if self._settings.is_faulty(*path):
                break
        return None


def _place_to_blame(one: Setting, other: Setting) -> Path:
    """Of two settings in conflict, a queue's own comes before one that it inherits."""
    return other.path if other.path[0] == "queues" and one.path[0] != "queues" else one.path


def _count(resources: Resources, noun: str) -> int:
    return ranges.size(resources.ranks) if noun == "node" else resources.count(noun.lower())
