"""Looking up rules and schemas."""

from typing import Any, Literal, get_args

from .._findings.errors import Error
from .._findings.messages import near_miss, quote
from .._findings.rules import RULES
from .._findings.rules.rule import Rule
from .._json.schema import bundled, load
from .._writers.table import import_all

SchemaName = Literal["R", "config"]


def rules() -> dict[str, Rule]:
    """Return every rule that rspec checks, keyed by its id."""
    import_all()
    return dict(RULES)


def explain(rule: str) -> Rule:
    """Return the Rule that has this id, such as a finding's `rule`. Raises Error if there is none.

    >>> explain("host-count").fix
    'Add or remove hosts. A host with several ranks is repeated.'
    """
    if rule not in rules():
        meant = near_miss(rule, RULES)
        hint = f"; did you mean {meant}?" if meant else ""
        raise Error(f"{quote(rule)} is not a rule{hint}")
    return RULES[rule]


def schema(name: SchemaName = "R") -> dict[str, Any]:
    """Return a JSON Schema: "R" for R with its scheduling data, or "config" for Flux's configuration.

    >>> schema()["title"]
    'R, version 1'
    """
    if name not in get_args(SchemaName):
        raise Error(f'name must be "R" or "config", not {quote(str(name))}')
    import_all()
    return bundled() if name == "R" else load(name)
