"""The commands that make a change, and those that undo it."""

from __future__ import annotations

import shlex
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from typing import Optional

from .._config.model import SiteModel
from .._config.modules import FEASIBILITY, QMANAGER, RESOURCE
from .._findings.messages import counted, printable
from .._ids import ranges
from .._public import public
from .._versions import Feature
from .action import Transition, queue_names
from .draining import REASON, Draining, Outages

_UNDRAIN = (
    f"flux resource drain -no '{{reason}}:{{ranks}}' | sed -n 's/^{REASON}://p' | xargs -rn1 flux resource undrain"
)
_ASK_SCHEDULER = "FLUX_RESOURCE_LIST_RPC=sched.resource-status flux resource info"
_AND = " &&\n"


@public
@dataclass(frozen=True)
class Step:
    """One step of a plan.

    - `what`: what it does, for people to read.
    - `command`: a command for a POSIX shell on rank 0, or None where you install the files.
    """

    what: str
    command: Optional[str]


class Procedure:
    """The steps of a change and of its way back. They end what an earlier plan began, and leave other outages alone."""

    def __init__(self, transition: Transition, draining: Draining, outages: Outages, *, kills_jobs: bool) -> None:
        self._transition, self._draining, self._outages = transition, draining, outages
        self._hosts = transition.old.resources.hostlist(draining.ranks)
        self._kills_jobs = kills_jobs and bool(self._hosts)
        self._is_drained = bool(self._hosts) and not draining.is_everything

    def preparation(self) -> Iterator[Step]:
        draining = self._draining
        if command := self._for_queues("stop", self._transition.old, draining.queues):
            yield Step("Start no more jobs" + ("" if draining.is_everything else " in these queues"), command)
        if self._is_drained:
            hosts = f"-- {_word(self._hosts)}" if self._hosts.startswith("-") else _word(self._hosts)
            yield Step("Start no more jobs on these hosts", f"flux resource drain --update {hosts} {REASON}")

    def steps(self) -> Iterator[Step]:
        """These work with or without the preparation.

        They stop queues only while no scheduler is loaded. Otherwise a job could start as those ahead of it withdraw.
        """
        transition, stopped = self._transition, self._draining.queues
        yield Step("Install the new files on every host", None)
        if transition.action == "restart":
            yield _unloading(transition)
            yield from self._stopping(transition.old)
            yield Step("Stop Flux, which cancels every running job", "flux shutdown")
            yield _starting(transition)
        elif transition.action == "scheduler-reload" and self._kills_jobs:
            # The scheduler takes their resources to be free, and would start other jobs there during their epilogs.
            cleaning = f"flux jobs -A -n --filter=cleanup --include={_word(self._hosts)} | grep -q ."
            yield from _reloading(transition, self._stopping(transition.new))
            yield Step("Let the killed jobs end", f"while {cleaning}; do sleep 1; done")
            stopped = queue_names(transition.new)
        else:
            yield from _reloading(transition)
        yield from self._resume(transition, stopped)

    def rollback(self) -> Iterator[Step]:
        """These work from wherever the other steps stopped, even if Flux did not start."""
        reverse = self._transition.reversed()
        yield Step("Install the old files on every host", None)
        if reverse.action == "restart":
            # Flux may have the queues of either site, so only those of both can be named.
            stop = self._for_queues("stop", reverse.new, queue_names(reverse.old))
            command = _AND.join(filter(None, [_unloading(reverse).command, stop, "flux shutdown"]))
            yield Step("Stop Flux if it runs, which cancels every running job", f"if flux uptime; then\n{command}\nfi")
            yield _starting(reverse)
        else:
            yield from _reloading(reverse)
        has_stopped_all = self._kills_jobs or "restart" in (reverse.action, self._transition.action)
        yield from self._resume(reverse, queue_names(reverse.new) if has_stopped_all else self._draining.queues)

    def _stopping(self, site: SiteModel) -> Iterator[Step]:
        if command := self._for_queues("stop", site, queue_names(site)):
            yield Step("Stop the queues", command)

    def _resume(self, transition: Transition, stopped: list[str | None]) -> Iterator[Step]:
        if self._is_drained or self._outages.drained_by_plan:
            yield Step("Undrain the hosts that a plan drained", _UNDRAIN)
        nodes = min(self._draining.nodes_needed, ranges.size(transition.new.usable))
        if nodes and transition.action == "restart":
            what = f"Wait for {counted(nodes, 'node')}, since Fluxion denies a job that asks for more than are up"
            yield Step(what, f'until [ "$(flux resource list -s up -no {{nnodes}})" -ge {nodes} ]; do sleep 1; done')
        # Flux starts no job in a queue that it did not have before.
        waiting = {*stopped, *self._outages.stopped_by_plan, *transition.new_queues}
        if command := self._for_queues("start", transition.new, waiting):
            yield Step("Start the queues", command)

    def _for_queues(self, verb: str, site: SiteModel, wanted: Collection[str | None]) -> str:
        every = queue_names(site)
        names = [name for name in every if name in wanted and name not in self._outages.stopped]
        options = ["--all"] if names == every else [f"--queue={_word(str(name))}" for name in names]
        if verb == "stop":
            reason = f"--message={REASON}" if site.versions.has(Feature.STOP_MESSAGE_OPTION) else REASON
            options = [f"{option} {reason}" for option in options]
        return _AND.join(f"flux queue {verb} {option}" for option in options)


def _reloading(transition: Transition, while_unloaded: Iterable[Step] = ()) -> Iterator[Step]:
    everywhere = "" if transition.new.versions.has(Feature.RELOAD_REACHES_FOLLOWERS) else "flux exec -r all "
    yield Step("Load the configuration", f"{everywhere}flux config reload")
    if transition.action != "scheduler-reload":
        return
    # The scheduler goes first, since it exits by itself when the resource module does.
    yield _unloading(transition)
    yield from while_unloaded
    yield Step("Read the resources again", "flux module reload -f resource")
    if any(each.table == "resource" and each.takes == "scheduler-reload" for each in transition.requirements):
        yield Step("Do so on the other hosts too", "flux exec -r all -x 0 flux module reload -f resource")
    yield Step("Load the scheduler", _load(transition))
    yield Step("See that it answers, which it does once it has met every running job", _ASK_SCHEDULER)


def _unloading(transition: Transition) -> Step:
    names = dict.fromkeys([*transition.old_scheduler.modules, *transition.new_scheduler.modules])
    return Step("Unload the scheduler", _AND.join(f"flux module remove -f {_word(name)}" for name in names))


def _starting(transition: Transition) -> Step:
    """On the other hosts, a broker that was running starts again by itself."""
    old, new = transition.old.resources, transition.new.resources
    what = "Start Flux"
    if old.ranks and new.ranks and old.host(old.ranks[0][0]) != (first := new.host(new.ranks[0][0])):
        what += f" on {first}, the new rank 0, with the state directory of the old one"
    for verb, own, other in (("start", new, old), ("stop", old, new)):
        if only := ranges.difference(own.ranks, own.ranks_on(other.runs())):
            what += f"; also {verb} it on {own.hostlist(only)}"
    return Step(printable(what), "sudo systemctl start flux")


def _load(transition: Transition) -> str:
    versions, scheduler = transition.new.versions, transition.new_scheduler
    has_feasibility = versions.has(Feature.FEASIBILITY_MODULE)
    if versions.has(Feature.MODULES_TABLE) and (has_feasibility or not scheduler.is_fluxion):
        # Unlike `flux module load`, this gives each module the arguments that it gets when Flux starts.
        if scheduler.name is None:
            return "flux modprobe load sched feasibility"
        return f"flux modprobe load {_word(scheduler.name)}" + (f" {FEASIBILITY}" if scheduler.is_fluxion else "")
    if not scheduler.is_fluxion:
        return f"flux module load {_word(str(scheduler.name))}"
    readers = [RESOURCE, FEASIBILITY] if has_feasibility else [RESOURCE]
    loads = [*(f"{name} load-allowlist=node,core,gpu" for name in readers), QMANAGER]
    return _AND.join(f"flux module load {each}" for each in loads)


def _word(text: str) -> str:
    """One word of a shell's line, with nothing in it that the shell or a terminal would act on."""
    if text.isprintable():
        return shlex.quote(text)
    return "$'" + "".join(f"\\{byte:03o}" for byte in text.encode(errors="replace")) + "'"
