"""What each of Fluxion's modules is told: the keys of its table, and then its `args` in [modules]."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

from .._findings.edits import Edit, SetValue
from .._findings.findings import Path
from .._findings.messages import near_miss, quote
from .._versions import Feature
from .modules import QMANAGER, Modules
from .schema import AddFault, Tables
from .settings import Settings

MATCH_POLICIES = (
    "first",
    "firstnodex",
    "high",
    "low",
    "hinode",
    "lonode",
    "hinodex",
    "lonodex",
    "locality",
    "variation",
)
# A release that lacks one of these values uses its default.
_LATER_VALUES = {
    ("match-format", "jgf_shorthand"): Feature.JGF_SHORTHAND,
    ("match-format", "rv1_shorthand"): Feature.SHORTHAND,
    ("load-format", "jgf_shorthand"): Feature.JGF_SHORTHAND,
    ("load-format", "rv1exec_force"): Feature.FORCED_RV1EXEC,
}


def ignore_fault(rule: str, path: Path, message: str, *, at_key: bool = False, fix: Edit | None = None) -> None:
    """The `AddFault` of a caller that wants only the values."""


class Option(NamedTuple):
    name: str
    value: Any
    path: Path

    @property
    def is_argument(self) -> bool:
        return self.path[0] == "modules"


class Options:
    """`given` has every option that Fluxion reads, even an overridden one. `in_force` has the last of each name.

    Faults go to `add`, except those of the schema in the module's own table, which `settings` reports.
    """

    def __init__(self, settings: Settings, module: str, add: AddFault = ignore_fault) -> None:
        self._settings, self._module, self._add = settings, module, add
        keys = [Option(name, value, (module, name)) for name, value in settings.table(module).items()]
        self.given = [*self._usable(keys), *self._usable(list(self._arguments()))]
        self.in_force = {option.name: option for option in self.given}

    def value(self, name: str, default: Any = None) -> Any:
        return self.in_force[name].value if name in self.in_force else default

    def edit(self, name: str, value: str) -> Edit | None:
        """The edit that gives an option this value, wherever the one in force is written."""
        option = self.in_force.get(name)
        if option is None or not option.is_argument:
            return SetValue(value, (self._module, name))
        is_alone = (option.path, f"{name}={option.value}") in Modules(self._settings).args(self._module)
        return SetValue(f"{name}={value}", option.path) if is_alone else None

    def _arguments(self) -> Iterator[Option]:
        is_split = self._settings.versions.has(Feature.ARGUMENTS_ARE_SPLIT)
        for path, text in Modules(self._settings).args(self._module):
            for word in filter(None, text.split(" ")) if is_split else [text]:
                name, equals, value = word.partition("=")
                if not equals:
                    reason = "; Flux splits an argument at each space" if word != text else ""
                    self._add("value-invalid", path, f"{quote(word)} is not of the form NAME=VALUE{reason}")
                elif (name, self._module) == ("queues", QMANAGER) or self._fits_schema(name, value, path):
                    yield Option(name, value, path)

    def _fits_schema(self, name: str, value: str, place: Path) -> bool:
        def add(rule: str, path: Path, message: str, *, at_key: bool = False, fix: Edit | None = None) -> None:
            self._add(rule, place, message)

        tables = Tables({self._module: {name: value}}, self._settings.versions, add)
        return name in tables.validated_copy(self._module)

    def _usable(self, options: list[Option]) -> Iterator[Option]:
        """The options that the site's release takes. One that is called "policy" gets its newer name."""
        seen = set()
        for written in options:
            option = written._replace(name="match-policy") if written.name == "policy" else written
            if option.name in seen:
                message = f"{option.name} is given twice"
                if any(each.name == "policy" for each in options) and option.name == "match-policy":
                    message += ', since "policy" is its older name'
                self._add("value-invalid", option.path, message)
            elif reason := self._why_unknown(option):
                self._add("setting-ignored", option.path, f"{reason}, so Fluxion uses its default")
            else:
                yield option
            seen.add(option.name)

    def _why_unknown(self, option: Option) -> str | None:
        versions = self._settings.versions
        feature = _LATER_VALUES.get((option.name, str(option.value)))
        if option.name == "match-policy" and option.value not in MATCH_POLICIES:
            if "=" not in option.value and not versions.has(Feature.MATCH_OPTIONS):
                meant = near_miss(option.value, MATCH_POLICIES)
                return f"{quote(option.value)} is not a match policy" + (f' (is it "{meant}"?)' if meant else "")
            feature = Feature.MATCH_OPTIONS
        return f"{quote(option.value)} {versions.lack(feature)}" if feature and not versions.has(feature) else None
