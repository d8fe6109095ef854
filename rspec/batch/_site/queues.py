"""queues.toml: the queues with their defaults and limits (RFC 33)."""

from __future__ import annotations

import shlex
from collections.abc import Mapping
from itertools import combinations

from ..._config.policy import SIZE_NOUNS
from ..._findings.messages import counted, listed, quote, shorten
from ..._ids import ranges, spans
from ..._ids.ranges import Ranges
from ..._resources.resources import Resources
from .._fields import divide_up
from .._interface import System
from .._requirements import cores_and_gpus
from .._settings import QueueInfo, SiteInfo
from .conf import ConfFile

_SECONDS_IN = {"d": 86400, "h": 3600, "m": 60, "s": 1}


class QueuesFile:
    """`members` has the ranks of each queue that has any, and `properties` the name of the property that they have."""

    def __init__(
        self,
        system: System,
        site: SiteInfo,
        resources: Resources,
        members: Mapping[str, Ranges],
        properties: Mapping[str, str],
    ) -> None:
        self._system, self._site, self._resources = system, site, resources
        self._members, self._properties = members, properties
        self._overlapping = _overlaps(members)
        # For each setting that is lost, the queues that have it, with their values.
        self._lost: dict[str, list[str]] = {}
        self._notes: list[str] = []

    def write(self, file: ConfFile) -> list[str]:
        """Write the queues, and return a warning for each thing that the configuration cannot express."""
        if self._site.default_queue in self._members:
            file.table("policy", "jobspec", "defaults", "system")
            file.set("queue", flux_name(self._site.default_queue))
        elif self._members:
            file.comment("There is no default queue, so every job must name one")
        for name in self._members:
            self._write_queue(file, name, self._site.queues[name])
        noun = self._system.queue_noun
        return self._notes + [
            f"not carried over: {shorten(key)} of the {noun}{'s' if len(queues) > 1 else ''} {listed(queues, 20)}"
            for key, queues in self._lost.items()
        ]

    def _write_queue(self, file: ConfFile, name: str, queue: QueueInfo) -> None:
        file.table("queues", flux_name(name), allowing="queue-overlap" if name in self._overlapping else "")
        if others := self._overlapping.get(name):
            file.comment(
                f"It shares nodes with {listed([flux_name(own) for own in others])}, as in {self._system.title}"
            )
        file.set("requires", [self._properties[name]])
        _write_durations(file, queue)
        for comment in queue.comments:
            file.comment(comment)
        if not _write_sizes(file, queue, self._resources.select(self._members[name])):
            self._notes.append(f"no job can meet the limits of {quote(name)}, in {self._system.title} or in Flux")
        if (least := queue.least.get("nnodes", 0)) > 1:
            self._notes.append(
                f"a job in {quote(name)} must ask for {least:,} nodes or more with -N, or Flux rejects it"
            )
        self._write_state(file, flux_name(name), queue)
        exclusive = [queue.exclusive] if queue.exclusive and not self._site.gives_whole_nodes else []
        for key, value in (*exclusive, *queue.lost.items()):
            file.comment(f"Not carried over: {shorten(key)}={shorten(value, 1000)}")
            self._lost.setdefault(key, []).append(f"{shorten(name)} ({shorten(value)})")

    def _write_state(self, file: ConfFile, name: str, queue: QueueInfo) -> None:
        states = {}
        if not queue.takes_jobs:
            states["disable"] = "takes no jobs"
        if not queue.starts_jobs:
            states["stop"] = "starts no jobs"
        if states:
            state = " and ".join(states.values())
            commands = "; ".join(f"flux queue {verb} -m closed {shlex.quote(name)}" for verb in states)
            message = (
                f"the {self._system.queue_noun} {quote(name)} {state}, which Flux's configuration cannot say; "
                f"once Flux is up, run `{commands}`"
            )
            file.comment(message)
            self._notes.append(message)


def flux_name(queue: str) -> str:
    """Fluxion cannot schedule a queue that has a space in its name."""
    return "".join(character if character.isprintable() and character != " " else "_" for character in queue)


def _overlaps(members: Mapping[str, Ranges]) -> dict[str, list[str]]:
    """For each queue, the smaller ones that share nodes with it. Its header gets the comment that allows this."""
    overlaps: dict[str, list[str]] = {}
    for smaller, larger in combinations(sorted(members, key=lambda name: ranges.size(members[name])), 2):
        if ranges.intersection(members[smaller], members[larger]):
            overlaps.setdefault(larger, []).append(smaller)
    return overlaps


def _write_durations(file: ConfFile, queue: QueueInfo) -> None:
    default, limit = queue.default_seconds, queue.most_seconds
    if limit:
        file.set("policy.limits.duration", _standard_duration(limit))
        if not 0 < default <= limit:
            default = limit
            file.comment("A job that gives no time gets the limit; with no default, Flux would reject it")
    if default:
        file.set("policy.jobspec.defaults.system.duration", _standard_duration(default))


def _standard_duration(seconds: int) -> str:
    """In the largest unit of RFC 23 that needs no fraction."""
    return next(f"{seconds // size}{unit}" for unit, size in _SECONDS_IN.items() if seconds % size == 0)


def _write_sizes(file: ConfFile, queue: QueueInfo, nodes: Resources) -> bool:
    """Returns whether any job can meet the limits."""
    present = {"nnodes": ranges.size(nodes.ranks), "ncores": nodes.count("core"), "ngpus": nodes.count("gpu")}
    given = _within_32_bits(queue.most)
    implied, why = _implied_limits(given, nodes)
    most, is_possible = {**given, **_within_32_bits(implied)}, True
    for key, count in most.items():
        if key == next(iter(implied), None):
            file.comment(why)
        rejects_all = not count and key != "ngpus"
        file.set(f"policy.limits.job-size.max.{key}", count, allowing="policy-conflict" if rejects_all else "")
        is_possible &= not rejects_all
    for key, count in queue.least.items():
        # Every job has a node and a core, but to Flux one that does not count its nodes has 0.
        if count > (0 if key == "ngpus" else 1):
            file.comment(f"Flux rejects a job that does not itself ask for {counted(count, SIZE_NOUNS[key])} or more")
            rejects_all = count > min(present[key], most.get(key, count))
            # A maximum of 0 has been allowed above, and hides this conflict.
            is_conflict = rejects_all and (most.get(key) != 0 or key == "ngpus")
            file.set(f"policy.limits.job-size.min.{key}", count, allowing="policy-conflict" if is_conflict else "")
            is_possible &= not rejects_all
    return is_possible


def _within_32_bits(most: Mapping[str, int]) -> dict[str, int]:
    """Flux would misread a larger limit, which no job reaches anyway."""
    return {key: count for key, count in most.items() if count < 2**31}


def _implied_limits(most: Mapping[str, int], nodes: Resources) -> tuple[dict[str, int], str]:
    """Flux checks only what a job names, so a limit on one thing needs limits on the others. Also says why."""
    # For each kind of node, how much it has and how many there are.
    cores, gpus = [], []
    for children, ranks in spans.grouped(nodes.children).items():
        core_ids, gpu_ids = cores_and_gpus(children)
        cores.append((ranges.size(core_ids), ranges.size(tuple(ranks))))
        gpus.append((ranges.size(gpu_ids), ranges.size(tuple(ranks))))
    if nnodes := most.get("nnodes"):
        totals = {"ncores": _most_on(nnodes, cores), "ngpus": _most_on(nnodes, gpus)}
        why = f"A job need not count its nodes, so it is also held to what {counted(nnodes, 'node')} can have"
        return {key: total for key, total in totals.items() if total and key not in most}, why
    if (ncores := most.get("ncores")) and nnodes is None:
        why = f"A job for whole nodes need not count its cores, so it is held to the nodes for {ncores:,} cores too"
        return {"nnodes": divide_up(ncores, min(each for each, _ in cores))}, why
    return {}, ""


def _most_on(nnodes: int, kinds: list[tuple[int, int]]) -> int:
    """The most cores or GPUs that `nnodes` nodes have. If there are fewer nodes, the rest count as the largest."""
    total = 0
    for amount, hosts in sorted(kinds, reverse=True):
        total += amount * min(hosts, nnodes)
        nnodes -= min(hosts, nnodes)
    return total + nnodes * max(kinds)[0]
