"""The attributes of jobs, nodes and queues, as `qstat` and `pbsnodes` print them."""

from __future__ import annotations

import re

from ..._findings.errors import Error
from ..._findings.messages import quote
from .._fields import json_object, scalars

# Named as in the text form: `queue`, `Resource_List.walltime`.
Attributes = dict[str, str]

_HEADING = re.compile(r"(?:^Job Id: |^Queue: |\A|(?<=\n\n))(\S+) *\n(?= +\S+ = )", re.MULTILINE)
_ATTRIBUTE = re.compile(r"^ +(\S+) = (.*)", re.MULTILINE).findall


def in_json(text: str, key: str) -> dict[str, Attributes]:
    """The records under `key`, by name."""
    records = json_object(text).get(key, {})
    if not isinstance(records, dict):
        raise Error(f"its {quote(key)} is not a JSON object")
    return {name: _flat(record) for name, record in records.items()}


def _flat(record: object) -> Attributes:
    attributes = scalars(record)
    for key, group in record.items() if isinstance(record, dict) else ():
        if key in ("Resource_List", "resources_available"):
            attributes.update(scalars(group, f"{key}."))
    return attributes


def in_text(text: str) -> dict[str, Attributes]:
    """The records by name. A long value goes on after a newline and a tab."""
    _, *pieces = _HEADING.split(text.replace("\n\t", ""))
    if text.strip() and not pieces:
        raise Error(f"its output is {quote(text.strip())}, not a list of attributes")
    records: dict[str, Attributes] = {}
    for name, body in zip(pieces[::2], pieces[1::2]):
        records.setdefault(name, dict(reversed(_ATTRIBUTE(body))))
    return records
