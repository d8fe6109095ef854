"""The commands that make a change, and those that undo it."""

from __future__ import annotations

import shlex
from collections.abc import Collection, Iterator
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

    def __init__(self, transition: Transition, draining: Draining, outages: Outages) -> None:
        self._transition, self._draining, self._outages = transition, draining, outages
        self._hosts = transition.old.resources.hostlist(draining.ranks)
        self._is_drained = bool(self._hosts) and not draining.is_everything

    def steps(self, *, kills_jobs: bool) -> Iterator[Step]:
        transition, draining = self._transition, self._draining
        if command := self._for_queues("stop", transition.old, draining.queues):
            yield Step("Start no more jobs" + ("" if draining.is_everything else " in these queues"), command)
        if self._is_drained:
            hosts = f"-- {_word(self._hosts)}" if self._hosts.startswith("-") else _word(self._hosts)
            yield Step("Start no more jobs on these hosts", f"flux resource drain --update {hosts} {REASON}")
        yield Step("Install the new files on every host", None)
        if transition.action == "restart":
            yield Step("Stop Flux, which cancels every running job", "flux shutdown")
        yield from _put_into_effect(transition)
        if kills_jobs and self._hosts and transition.action == "scheduler-reload":
            # The scheduler takes their resources to be free, and would start other jobs there during their epilogs.
            cleaning = f"flux jobs -A -n --filter=cleanup --include={_word(self._hosts)} | grep -q ."
            yield Step("Let the killed jobs end", f"while {cleaning}; do sleep 1; done")
        yield from self._resume(transition, draining.queues)

    def rollback(self) -> Iterator[Step]:
        """These work from wherever the other steps stopped, even if Flux did not start."""
        reverse, stopped = self._transition.reversed(), self._draining.queues
        yield Step("Install the old files on every host", None)
        if reverse.action == "restart":
            # Flux may have the queues of either site, so only those of both can be named.
            stop = self._for_queues("stop", reverse.new, queue_names(reverse.old))
            command = _AND.join(filter(None, [stop, "flux shutdown"]))
            yield Step("Stop Flux if it runs, which cancels every running job", f"if flux uptime; then\n{command}\nfi")
            stopped = queue_names(reverse.new)
        yield from _put_into_effect(reverse)
        yield from self._resume(reverse, stopped)

    def _resume(self, transition: Transition, stopped: list[str | None]) -> Iterator[Step]:
        if self._is_drained or self._outages.drained_by_plan:
            yield Step("Undrain the hosts that a plan drained", _UNDRAIN)
        if nodes := min(self._draining.nodes_needed, ranges.size(transition.new.usable)):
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


def _put_into_effect(transition: Transition) -> Iterator[Step]:
    if transition.action == "restart":
        yield Step(f"Start Flux{_other_brokers(transition)}", "sudo systemctl start flux")
        return
    everywhere = "" if transition.new.versions.has(Feature.RELOAD_REACHES_FOLLOWERS) else "flux exec -r all "
    yield Step("Load the configuration", f"{everywhere}flux config reload")
    if transition.action != "scheduler-reload":
        return
    # The scheduler goes first, since it exits by itself when the resource module does.
    names = dict.fromkeys([*transition.old_scheduler.modules, *transition.new_scheduler.modules])
    yield Step("Unload the scheduler", _AND.join(f"flux module remove -f {_word(name)}" for name in names))
    yield Step("Read the resources again", "flux module reload -f resource")
    if any(need.table == "resource" and need.takes == "scheduler-reload" for need in transition.needs):
        yield Step("Do so on the other hosts too", "flux exec -r all -x 0 flux module reload -f resource")
    yield Step("Load the scheduler", _load(transition))
    yield Step("See that it answers, which it does once it has met every running job", _ASK_SCHEDULER)


def _other_brokers(transition: Transition) -> str:
    """The brokers that were running start again by themselves."""
    old, new = transition.old.resources, transition.new.resources
    text = ""
    if old.ranks and new.ranks and old.host(old.ranks[0][0]) != (first := new.host(new.ranks[0][0])):
        text += f" on {first}, the new rank 0, with the state directory of the old one"
    for verb, own, other in (("start", new, old), ("stop", old, new)):
        if only := ranges.difference(own.ranks, own.ranks_on(other.runs())):
            text += f"; also {verb} it on {own.hostlist(only)}"
    return printable(text)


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
