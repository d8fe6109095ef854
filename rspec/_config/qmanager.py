"""How Fluxion schedules each queue: the options of sched-fluxion-qmanager (flux-config-sched-fluxion-qmanager(5))."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from typing import Any

from .._findings.findings import Path
from .._findings.messages import describe, quote
from .._versions import Feature
from .keys import known_keys
from .modules import QMANAGER
from .options import Option, Options, ignore_fault
from .queues import Queues
from .schema import AddFault, suggestion
from .settings import Settings

_FCFS = "fcfs"
_LARGEST_DEPTH = 2**31 - 1


class Qmanager:
    """The policy and parameters of each queue. Faults met in reading them go to `add`, and `check` finds the rest."""

    def __init__(self, settings: Settings, queues: Queues, add: AddFault = ignore_fault) -> None:
        self._settings, self._queues, self._add = settings, queues, add
        self._options = Options(settings, QMANAGER, add)
        # Arguments are read by themselves, and know only the queues that one of them lists.
        self._listed = self._options.value("queues", "").split(" ")
        self._check_listed()
        self._per_queue = {
            option.name: dict(self._read_per_queue(option))
            for option in self._options.given
            if option.name.endswith("-per-queue")
        }
        self._policies = self._read_policies()

    def backfills(self, queue: str | None) -> bool:
        """None is the anonymous queue."""
        return self._policies.get(self._queues.real.get(queue or "", queue or ""), _FCFS) != _FCFS

    def check(self) -> None:
        in_force = self._options.in_force
        for key in ("queue-params", "policy-params"):
            own = self._per_queue.get(f"{key}-per-queue", {})
            for name, params in own.items():
                path = in_force[f"{key}-per-queue"].path
                self._check_params(Option(key, params, path), {self._policies.get(name, _FCFS)})
            if key in in_force and (others := {policy for name, policy in self._policies.items() if name not in own}):
                self._check_params(in_force[key], others)

    def _check_listed(self) -> None:
        if option := self._options.in_force.get("queues"):
            for name in self._queues.real_names or ["default"]:
                if name not in self._listed:
                    message = f"this list replaces [queues], so Fluxion rejects the jobs of {quote(name)}; remove it"
                    self._add("value-invalid", option.path, message)

    def _read_policies(self) -> dict[str, str]:
        policies = dict.fromkeys(self._queues.real.values() or [""], str(self._options.value("queue-policy", _FCFS)))
        choices = known_keys(QMANAGER)["queue-policy"]["enum"]
        for name, policy in self._per_queue.get("queue-policy-per-queue", {}).items():
            if policy in choices:
                policies[name] = policy
            else:
                message = f"{quote(policy)} is not a queue policy, so {quote(name)} gets the default"
                path = self._options.in_force["queue-policy-per-queue"].path
                self._add("setting-ignored", path, f"{message}; {suggestion(policy, choices)}")
        return policies

    def _read_per_queue(self, option: Option) -> Iterator[tuple[str, str]]:
        """The pairs of a string such as "batch:easy debug:fcfs"."""
        _, text, path = option
        settings, queues = self._settings, self._queues
        shares_schedule = settings.versions.has(Feature.VIRTUAL_QUEUES_SHARE_A_SCHEDULE)
        seen = set()
        for item in text.removesuffix(" ").split(" ") if text else ():
            name, colon, value = item.partition(":")
            if not colon:
                message = f"{quote(item)} is not of the form QUEUE:VALUE; put exactly one space between two queues"
                self._add("value-invalid", path, message)
            elif name in seen:
                self._add("value-invalid", path, f"the queue {quote(name)} is given twice")
            elif option.is_argument and name not in self._listed:
                message = f"in an argument, Fluxion does not know the queue {quote(name)}"
                self._add("queue-undefined", path, f"{message}; set this under [{QMANAGER}]")
            elif shares_schedule and queues.real.get(name, name) != name:
                message = f"the virtual queue {quote(name)} is scheduled with its parent"
                self._add("queue-virtual", path, f"{message}; name {quote(queues.real[name])}")
            elif name in queues.real:
                yield name, value
            elif not settings.is_faulty("queues", name) and not option.is_argument:
                message = f"the queue {quote(name)} is not in [queues]"
                self._add("queue-undefined", path, message + settings.hint(name, queues.real_names))
            seen.add(name)

    def _check_params(self, option: Option, policies: set[str]) -> None:
        """`policies` are those of the queues that get these parameters."""
        key, params, path = option
        known = known_keys(QMANAGER, key)
        for place, name, value in self._parameters(path, params):
            if name not in known:
                message = f"Fluxion has no parameter {quote(name)} here; {suggestion(name, known)}"
                self._add("setting-ignored", place, message, at_key=place != path)
            elif not (re.fullmatch("[0-9]{1,20}", value) and 0 < int(value) <= _LARGEST_DEPTH):
                rule = "value-invalid" if _stops_fluxion(name, value, policies) else "setting-ignored"
                self._add(rule, place, f"{name} must be a whole number above 0, not {quote(value)}")

    def _parameters(self, path: Path, params: str | Mapping[str, Any]) -> Iterator[tuple[Path, str, str]]:
        """Each parameter's place, name and value, from a table or from a string such as "a=1,b=2"."""
        if isinstance(params, Mapping):
            for name, value in params.items():
                yield (*path, name), name, str(value) if type(value) in (int, float) else describe(value)
            return
        for pair in "".join(params.split()).split(",") if params else ():
            name, equals, value = pair.partition("=")
            if name and equals:
                yield path, name, value
            else:
                self._add("value-invalid", path, f'{quote(pair)} is not of the form NAME=VALUE, as in "queue-depth=64"')


def _stops_fluxion(name: str, bad_value: str, policies: set[str]) -> bool:
    """Whether Fluxion refuses a bad depth, rather than ignoring it."""
    if name.endswith("queue-depth"):
        return True
    # Only some backfilling policies read a reservation depth, and they ignore one that does not start with a number.
    readers = {"hybrid", "conservative"} if name.startswith("max-") else {"hybrid"}
    number = re.match("[-+]?[0-9]{1,20}", bad_value)
    return bool(policies & readers) and number is not None and int(number[0]) < 1
