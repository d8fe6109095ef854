"""Plan, and what it says."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any, Optional

from .._config.policy import SIZE_NOUNS
from .._findings.messages import counted, listed, printable
from .._findings.report import Report
from .._ids.abridging import abridged
from .._ids.hostlist import Hostlist
from .._public import public
from .._recovery.jobid import f58
from .._render.difference import Difference, difference_lines
from .._render.text import date, table
from .._resources.terms import NO_LIMIT
from .action import Action
from .harm import Harm
from .sections import Block, Section, as_markdown, as_text
from .steps import Step

# What the messages of differences call the two sides.
OLD, NEW = "old", "new"
_ACTIONS = {
    "config-reload": "a reload of the configuration",
    "scheduler-reload": "a reload of the resources and the scheduler",
    "restart": "a restart of Flux",
}
# A graph may differ in thousands of ways. Of all other kinds, every difference is shown.
_OF_GRAPH = ("vertex", "metadata", "edge", "numbering", "topology")


@public
@dataclass(frozen=True)
class Plan:
    """What a change of a site costs, and how to make it.

    - `reports`: what `validate_config` finds in the new site, by file.
    - `differences`: as `compare` has them.
    - `queues`: for each queue, its `name`, and its size `before` and `after`. A size has `nnodes`, `ncores` and
      `ngpus`, and is None where the queue does not exist. The anonymous queue's name is None.
    - `action`: the least that puts the new site into effect: "none", "config-reload", "scheduler-reload" or "restart".
      None if the new site's errors leave that unknown.
    - `reasons`: the changes for which a lesser action would not do.
    - `running`, `pending`: how many jobs of each kind were given.
    - `harmed`: the jobs that the action would cost.
    - `unjudged`: a sentence for each job whose record leaves its fate unknown.
    - `drain`: the hosts on which a job would be killed, and which must therefore be idle.
    - `idle_queues`: the queues whose running jobs would be killed, wherever they run.
    - `safe_at`: the latest expiration of a job that would be killed, or None if there is none.
    - `preparation`: how to drain those hosts and stop those queues, without the loss of a pending job.
    - `steps`, `rollback`: how to make the change, and how to undo it. Both are empty if the new site has errors.
    - `notes`: what was assumed, or could not be checked.
    """

    reports: dict[str, Report]
    differences: list[Difference] = field(default_factory=list)
    queues: list[dict[str, Any]] = field(default_factory=list)
    action: Optional[Action] = None
    reasons: list[str] = field(default_factory=list)
    running: int = 0
    pending: int = 0
    harmed: list[Harm] = field(default_factory=list)
    unjudged: list[str] = field(default_factory=list)
    drain: Hostlist = field(default_factory=Hostlist)
    idle_queues: list[Optional[str]] = field(default_factory=list)
    safe_at: Optional[float] = None
    preparation: list[Step] = field(default_factory=list)
    steps: list[Step] = field(default_factory=list)
    rollback: list[Step] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @property
    def valid(self) -> bool:
        """Whether the new site has no error. It may have warnings."""
        return all(self.reports.values())

    @property
    def ok(self) -> bool:
        """Whether the change can be made now, and costs none of the jobs."""
        return self.valid and not self.harmed and not self.unjudged

    def __bool__(self) -> bool:
        return self.ok

    def to_dict(self) -> dict[str, Any]:
        """Return the JSON value, as `rspec plan --format json` prints it."""
        findings = [{"path": path, **each._asdict()} for path, one in self.reports.items() for each in one.findings]
        return {
            "ok": self.ok,
            "valid": self.valid,
            "findings": findings,
            **{name: value for name, value in vars(self).items() if name != "reports"},
            "differences": [difference.to_dict() for difference in self.differences],
            "harmed": [dict(vars(harm)) for harm in self.harmed],
            "drain": str(self.drain),
            "preparation": list(map(asdict, self.preparation)),
            "steps": list(map(asdict, self.steps)),
            "rollback": list(map(asdict, self.rollback)),
        }

    def to_text(self, users: Optional[Mapping[int, str]] = None) -> str:
        """Return what `rspec plan` prints. `users` has names to show in place of user ids."""
        return as_text(_sections(self, users or {}), _verdict(self))

    def to_markdown(self, users: Optional[Mapping[int, str]] = None) -> str:
        """Return the same in Markdown, as for a comment on a pull request."""
        return as_markdown(_sections(self, users or {}), _verdict(self))


def _sections(plan: Plan, users: Mapping[int, str]) -> Iterator[Section]:
    yield _validity(plan)
    if plan.action == "none":
        yield Section("Changes", "none")
    elif plan.action:
        changes = [Block(list(_change_lines(plan.differences)), "diff"), Block(_queue_table(plan.queues))]
        yield Section("Changes", counted(len(plan.differences), "difference"), changes)
        yield Section("Takes", f"{_ACTIONS[plan.action]}, to change", [Block(plan.reasons)])
        yield _cost(plan, users)
    if plan.steps:
        yield _waiting(plan)
        order = "run these on rank 0 as the instance's owner, and stop at the first that fails"
        yield Section("Steps", order, [Block(list(_script(plan.steps)), "sh")])
        yield _way_back(plan)
    if plan.notes:
        yield Section("Notes", "what was assumed, or not checked", [Block(plan.notes)])


def _verdict(plan: Plan) -> str:
    if not plan.valid or plan.action is None:
        return "Plan: none, until the new site's errors are fixed."
    warnings = f" The new site has {counted(count, 'warning')}." if (count := _count(plan, "warning")) else ""
    if plan.action == "none":
        return f"Plan: nothing to do.{warnings}"
    if plan.running or plan.pending:
        cost = f"It costs {counted(len(plan.harmed), 'job') if plan.harmed else 'no job'}"
        cost += f", and {len(plan.unjudged):,} could not be judged" if plan.unjudged else ""
    elif plan.action == "restart":
        cost = "Every host must be idle"
    else:
        idle = [counted(len(some), noun) for some, noun in ((plan.drain, "host"), (plan.idle_queues, "queue")) if some]
        cost = f"{listed(idle)} must be idle" if idle else "No host need be idle"
    return f"Plan: {_ACTIONS[plan.action]}. {cost}.{warnings}"


def _count(plan: Plan, severity: str) -> int:
    return sum(finding.severity == severity for report in plan.reports.values() for finding in report.findings)


def _validity(plan: Plan) -> Section:
    lines = [
        f"{printable(path)}:{finding}" if path else str(finding)
        for path, report in plan.reports.items()
        for finding in report.findings
    ]
    if not plan.valid:
        return Section("Valid", f"no, the new site has {counted(_count(plan, 'error'), 'error')}", [Block(lines)])
    return Section("Valid", f"yes, with {counted(len(lines), 'warning')}" if lines else "yes", [Block(lines)])


def _change_lines(differences: list[Difference]) -> Iterator[str]:
    for difference in differences:
        if difference.kind == "key" and not difference.hosts and None in (difference.left, difference.right):
            sign, value = ("+", difference.right) if difference.left is None else ("-", difference.left)
            yield printable(f"{sign} {difference.subject}: {json.dumps(value, ensure_ascii=False)}")
        elif difference.kind not in _OF_GRAPH:
            yield _signed(difference.message)
            if abridged(hosts := str(difference.hosts)) != hosts or (hosts and difference.kind == "rank"):
                yield f"    on {printable(hosts)}"
            elif difference.kind == "key" and "..." in difference.message:
                yield f"    {OLD}: {json.dumps(difference.left)}"
                yield f"    {NEW}: {json.dumps(difference.right)}"
    for line in difference_lines(each for each in differences if each.kind in _OF_GRAPH):
        yield line if line.startswith(" ") else _signed(line)


def _signed(message: str) -> str:
    for sign, side in (("-", OLD), ("+", NEW)):
        if message.startswith(prefix := f"only in {side}: "):
            return f"{sign} {message.removeprefix(prefix)}"
    return f"~ {message}"


def _queue_table(queues: list[dict[str, Any]]) -> list[str]:
    rows = [["QUEUE", "NODES", "CORES", "GPUS"]]
    for queue in queues:
        row = [_queue_name(queue["name"])]
        for key in SIZE_NOUNS:
            before, after = ("none" if size is None else f"{size[key]:,}" for size in (queue["before"], queue["after"]))
            row.append(before if before == after else f"{before} -> {after}")
        rows.append(row)
    return table(rows, right=[1, 2, 3])


def _queue_name(name: Optional[str]) -> str:
    return "(anonymous)" if name is None else printable(name)


def _cost(plan: Plan, users: Mapping[int, str]) -> Section:
    if not plan.running and not plan.pending:
        return Section("Costs", "there are no jobs to judge")
    killed = sum(harm.fate == "killed" for harm in plan.harmed)
    shares = [(killed, plan.running, "running job"), (len(plan.harmed) - killed, plan.pending, "pending job")]
    sentence = ", and ".join(f"{lost:,} of {counted(total, noun)}" for lost, total, noun in shares if total)
    causes: dict[str, dict[str, list[str]]] = {}
    for harm in plan.harmed:
        whose = [f"queue {printable(harm.queue)}"] if harm.queue else []
        if harm.userid is not None:
            whose.insert(0, f"user {printable(users.get(harm.userid, str(harm.userid)))}")
        owners = causes.setdefault(f"{harm.fate}: {harm.why}", {})
        owners.setdefault(", ".join(whose), []).append("?" if harm.id is None else f58(harm.id))
    lines = []
    for cause, owners in causes.items():
        lines += [cause, *(f"  {' '.join(ids)}" + (f" ({whose})" if whose else "") for whose, ids in owners.items())]
    if any(harm.fate == "stranded" for harm in plan.harmed):
        sentence += "; cancel those that are stranded, as they may hold up the jobs behind them"
    return Section("Costs", sentence, [Block([*lines, *plan.unjudged])])


def _waiting(plan: Plan) -> Section:
    lines = [printable(str(plan.drain)) or "every host"] if plan.drain or plan.action == "restart" else []
    lines += [f"queue {_queue_name(name)}" for name in plan.idle_queues]
    if not lines:
        return Section("Drain", "nothing")
    if plan.safe_at is None:
        wait = "none is there yet" if plan.running or plan.pending else "they must be idle"
    elif plan.safe_at >= NO_LIMIT:
        wait = "one of those above has no time limit"
    else:
        wait = f"those above end by {date(plan.safe_at)}"
    commands = [step.command for step in plan.preparation if step.command]
    script = ["# To lose no running job, run this now, wait, and plan again", *" &&\n".join(commands).splitlines()]
    return Section(
        "Drain", f"a job on these would be killed; {wait}", [Block(lines), Block(script if commands else [], "sh")]
    )


def _way_back(plan: Plan) -> Section:
    numbers = {step.command: number for number, step in enumerate(plan.steps, 1)}
    if all(step.command in numbers for step in plan.rollback):
        repeated = _numbered([numbers[step.command] for step in plan.rollback if step.command])
        return Section("Way back", f"install the old files, and repeat {repeated}")
    return Section("Way back", "these work after any step", [Block(list(_script(plan.rollback)), "sh")])


def _numbered(numbers: Sequence[int]) -> str:
    if len(numbers) > 2 and list(numbers) == list(range(numbers[0], numbers[-1] + 1)):
        return f"steps {numbers[0]} to {numbers[-1]}"
    return f"{'steps' if numbers[1:] else 'step'} {listed(list(map(str, numbers)), len(numbers))}"


def _script(steps: list[Step]) -> Iterator[str]:
    """Commands that follow each other are joined, so that a pasted script stops at the first that fails."""
    for number, (step, following) in enumerate(zip(steps, [*steps[1:], None]), 1):
        yield f"# {number}. {step.what}"
        if step.command:
            yield from (step.command + (" &&" if following and following.command else "")).splitlines()
