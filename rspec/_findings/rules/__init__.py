"""The table of rules. `rspec explain` and spec/rules.md are made from it."""

from collections.abc import Mapping

from . import document, folder, job, modules, site
from .rule import Rule

SECTIONS: dict[str, Mapping[str, Rule]] = {
    "Text": document.TEXT,
    "Structure": document.STRUCTURE,
    "Resources, times and queue": document.EXECUTION,
    "Scheduling data": document.SCHEDULING,
    "An inventory": site.INVENTORY,
    "A running job": job.JOB,
    "A site's configuration": site.CONFIGURATION,
    "A site's modules": modules.MODULES,
    "A configuration's files and comments": folder.FOLDER,
    "Checks on request": document.ON_REQUEST,
    "Limits": document.LIMITS,
}
RULES = {name: rule for section in SECTIONS.values() for name, rule in section.items()}


def add_section(title: str, rules: Mapping[str, Rule]) -> None:
    """For the rules that a scheduling writer brings."""
    if rules:
        SECTIONS[title] = rules
        RULES.update(rules)
