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
    """Every rule, by its id."""
    import_all()
    return dict(RULES)


def explain(rule: str) -> Rule:
    """The rule that a finding names.

    >>> explain("host-count").fix
    'Add or remove hosts. A host with several ranks is repeated.'
    """
    if rule not in rules():
        meant = near_miss(rule, RULES)
        raise Error(f"{quote(rule)} is no rule" + (f"; did you mean {meant}?" if meant else ""))
    return RULES[rule]


def schema(name: SchemaName = "R") -> dict[str, Any]:
    """The JSON Schema of R, with those of its writers inside it, or that of Flux's configuration.

    >>> schema()["title"]
    'R, version 1'
    """
    if name not in get_args(SchemaName):
        raise Error(f'name must be "R" or "config", not {quote(str(name))}')
    import_all()
    return bundled() if name == "R" else load(name)
