"""Reading the single values of `execution`: idsets, hostlists, properties, times and slots."""

from __future__ import annotations

import re
from typing import Any

from .._findings.errors import RuleBroken
from .._findings.findings import Findings, Path
from .._findings.messages import counted, quote
from .._ids import ranges
from .._ids import runs as hostruns
from .._ids.abridging import abridged
from .._ids.ranges import Ranges
from .._ids.runs import Run
from .._json.schema import malformed
from .._json.values import Json

NO_LIMIT = 9223372036
"""The expiration with which Fluxion marks a job that has no time limit."""

# As seconds this is in the year 5138, and as milliseconds in 1973.
_SURELY_MILLISECONDS = 1e11
_FORBIDDEN_IN_PROPERTY = re.compile("[!&'\"^`|()]").search
_PROPERTIES: Path = ("execution", "properties")


def ranks_text(ranks: Ranges) -> str:
    return f"rank{'s' * (ranges.size(ranks) != 1)} {abridged(ranges.to_text(ranks))}"


def is_property_name(name: str) -> bool:
    return not _FORBIDDEN_IN_PROPERTY(name)


def read_idset(text: Any, path: Path, findings: Findings) -> Ranges | None:
    if type(text) is not str:
        malformed("R/idset", text, path, findings)
        return None
    try:
        return ranges.parse(text)
    except RuleBroken as error:
        findings.add(error.rule, path, str(error))
        return None


def read_hostlist(text: Any, path: Path, findings: Findings) -> list[Run] | None:
    if type(text) is not str:
        malformed("R/hostlist", text, path, findings)
        return None
    try:
        return hostruns.parse(text, lambda rule, message: findings.add(rule, path, message))
    except RuleBroken as error:
        findings.add(error.rule, path, str(error))
        return None


def hosts_for_ranks(hosts: int, ranks: Ranges) -> str:
    named = f" ({abridged(ranges.to_text(ranks))})" if ranks else ""
    return f"{counted(hosts, 'host')} for {counted(ranges.size(ranks), 'rank')}{named}; each rank needs one"


def read_properties(properties: Any, ranks: Ranges | None, findings: Findings) -> dict[str, Ranges]:
    """The ranks of each property that has any. `ranks` is None where R's own are unknown."""
    if type(properties) is not dict:
        malformed("R/properties", properties, _PROPERTIES, findings)
        return {}
    found = {}
    for name, text in properties.items():
        path = (*_PROPERTIES, name)
        if forbidden := _FORBIDDEN_IN_PROPERTY(name):
            message = f"the property {quote(name)} has {forbidden.group()} in its name; ! & ' \" ^ ` | ( ) are reserved"
            findings.add("property-name", path, message, at_key=True)
        held = read_idset(text, path, findings)
        if not held:
            continue
        found[name] = held
        if ranks is not None and (shared := ranges.intersection(held, ranks)) != held:
            outside = ranks_text(ranges.difference(held, shared))
            findings.add(
                "property-rank", path, f"the property {quote(name)} is on {outside}, which R_lite does not have"
            )
    return found


def check_times_and_slots(execution: Json, findings: Findings) -> None:
    start = _read_time(execution, "starttime", findings)
    end = _read_time(execution, "expiration", findings)
    if 0 < end <= start:
        message = f"expiration {end} is not after starttime {start}; both are seconds since 1970"
        findings.add("time-order", ("execution", "expiration"), message)
    slots = execution.get("nslots", 1)
    if type(slots) is not int or slots < 1:
        malformed("R/nslots", slots, ("execution", "nslots"), findings)


def _read_time(execution: Json, key: str, findings: Findings) -> float:
    time = execution.get(key, 0)
    if (type(time) is not float and type(time) is not int) or time < 0:
        malformed("R/time", time, ("execution", key), findings)
        return 0
    if time >= _SURELY_MILLISECONDS:
        message = f"{key} {time} is after the year 5000; it must be in seconds, not milliseconds"
        findings.add("time-milliseconds", ("execution", key), message)
    return time
