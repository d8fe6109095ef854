"""The commands that make a change, and those that undo it."""

from __future__ import annotations

import shlex
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Optional

from .._config.modules import FEASIBILITY, QMANAGER, RESOURCE
from .._findings.messages import printable
from .._ids import ranges
from .._public import public
from .._versions import Feature
from .action import Change

# Hosts are undrained by this reason, so that those which were drained for another stay so.
_REASON = "rspec-plan"
_UNDRAIN = (
    f"flux resource drain -no '{{reason}}:{{ranks}}' | sed -n 's/^{_REASON}://p' | xargs -rn1 flux resource undrain"
)


@public
@dataclass(frozen=True)
class Step:
    """One step of a plan.

    - `what`: what it does, for people to read.
    - `command`: a line for a POSIX shell on rank 0, or None where you install the files.
    """

    what: str
    command: Optional[str]


def steps_to_make(change: Change, drain: str, queues_to_stop: list[str | None]) -> list[Step]:
    steps = []
    if drain:
        hosts = f"-- {_word(drain)}" if drain.startswith("-") else _word(drain)
        steps.append(Step("Keep new jobs off these hosts", f"flux resource drain --update {hosts} {_REASON}"))
    if queues_to_stop:
        steps.append(Step("Start no more jobs in the queues that go", _for_queues("stop", queues_to_stop)))
    return [*steps, *_steps(change, "new", "flux shutdown", is_drained=bool(drain))]


def steps_to_undo(reverse: Change, *, is_drained: bool) -> list[Step]:
    """These work from wherever the other steps stopped, even if Flux did not start."""
    return list(_steps(reverse, "old", "sudo systemctl stop flux", is_drained=is_drained))


def _steps(change: Change, side: str, shutdown: str, *, is_drained: bool) -> Iterator[Step]:
    if change.action == "none":
        return
    yield Step(f"Install the {side} files on every host", None)
    if change.action == "restart":
        yield Step("Stop Flux, which cancels every running job", shutdown)
        yield Step(f"Start Flux{_other_brokers(change)}", "sudo systemctl start flux")
    else:
        everywhere = "" if change.new.versions.has(Feature.RELOAD_REACHES_FOLLOWERS) else "flux exec -r all "
        yield Step("Load the configuration", f"{everywhere}flux config reload")
    if change.action == "scheduler-reload":
        yield from _scheduler_reload(change)
    if change.new_queues:
        yield Step("Start the queues that Flux did not have", _for_queues("start", change.new_queues))
    if is_drained:
        yield Step("Undrain the hosts that this plan drained", _UNDRAIN)


def _other_brokers(change: Change) -> str:
    """The brokers that were running start again by themselves."""
    old, new = change.old.resources, change.new.resources
    text = ""
    if old.ranks and new.ranks and old.host(old.ranks[0][0]) != (first := new.host(new.ranks[0][0])):
        text += f" on {first}, the new rank 0, with the state directory of the old one"
    for verb, own, other in (("start", new, old), ("stop", old, new)):
        if only := ranges.difference(own.ranks, own.ranks_on(other.runs())):
            text += f"; also {verb} it on {own.hostlist(only)}"
    return printable(text)


def _scheduler_reload(change: Change) -> Iterator[Step]:
    # The scheduler goes first, since it exits by itself when the resource module does.
    names = dict.fromkeys([*change.old_scheduler.modules, *change.new_scheduler.modules])
    yield Step("Unload the scheduler", " && ".join(f"flux module remove -f {_word(name)}" for name in names))
    yield Step("Read the resources again", "flux module reload -f resource")
    if any(need.table == "resource" and need.takes == "scheduler-reload" for need in change.needs):
        yield Step("Have the other hosts verify their resources", "flux exec -r all -x 0 flux module reload -f resource")
    yield Step("Load the scheduler, which takes back the running jobs", _load(change))


def _load(change: Change) -> str:
    versions, scheduler = change.new.versions, change.new_scheduler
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
    return " && ".join(f"flux module load {each}" for each in loads)


def _for_queues(verb: str, names: Iterable[str | None]) -> str:
    options = ("--all" if name is None else f"--queue={_word(name)}" for name in names)
    return " && ".join(f"flux queue {verb} {option}" for option in options)


def _word(text: str) -> str:
    """One word of a shell's line, with nothing in it that the shell or a terminal would act on."""
    if text.isprintable():
        return shlex.quote(text)
    return "$'" + "".join(f"\\{byte:03o}" for byte in text.encode(errors="replace")) + "'"
