"""The records that `qstat` and `pbsnodes` print, and the nodes that they describe. A host may be several vnodes."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from functools import partial

from ..._findings.errors import Error
from ..._findings.messages import quote
from .._fields import is_number, json_object, scalars
from .._interface import NodeInfo, Share
from .._sources import Sources

# The attributes of a job, vnode or queue, named as in the text form: `queue`, `Resource_List.walltime`.
PbsRecord = dict[str, str]

_HEADING = re.compile(r"(?:^Job Id: |^Queue: |\A|(?<=\n\n))(\S+) *\n(?= +\S+ = )", re.MULTILINE)
_ATTRIBUTE = re.compile(r"^ +(\S+) = (.*)", re.MULTILINE)
_AVAILABLE = "resources_available."
_DOWN_STATE = re.compile("down|offline|unknown|[Ss]tale|unresolvable|maintenance")
_MOST_ARGUMENTS = 1000
_PLAIN_VNODE = re.compile(r"\w[\w.\[\]-]*")
_WORD = re.compile("[A-Za-z]")


def in_json(text: str, key: str) -> dict[str, PbsRecord]:
    """The records under `key`, by name."""
    records = json_object(text).get(key, {})
    if not isinstance(records, dict):
        raise Error(f"its {quote(key)} is not a JSON object")
    return {name: _flat(value) for name, value in records.items()}


def _flat(value: object) -> PbsRecord:
    if not isinstance(value, dict):
        return {}
    record = scalars(value)
    for key in ("Resource_List", "resources_available"):
        record.update(scalars(value.get(key), f"{key}."))
    return record


def in_text(text: str) -> dict[str, PbsRecord]:
    """The records by name. A long value goes on after a newline and a tab."""
    _, *pieces = _HEADING.split(text.replace("\n\t", ""))
    if text.strip() and not pieces:
        raise Error(f"its output is {quote(text.strip())}, not a list of attributes")
    records: dict[str, PbsRecord] = {}
    for name, body in zip(pieces[::2], pieces[1::2]):
        # If a name repeats, the first wins: a later one may be part of a user's text.
        records.setdefault(name, dict(reversed(_ATTRIBUTE.findall(body))))
    return records


def vnodes(sources: Sources, *, optional: bool) -> dict[str, PbsRecord]:
    """The record of each vnode. The last command is for Torque, which has neither JSON nor vnodes."""
    found = sources.first_of(
        (["pbsnodes", "-av", "-F", "json"], partial(in_json, key="nodes")),
        (["pbsnodes", "-av"], in_text),
        (["pbsnodes", "-a"], in_text),
        optional=optional,
    )
    return found or {}


def hosts_of(listed: Mapping[str, PbsRecord]) -> dict[str, str]:
    return {name: record.get(f"{_AVAILABLE}host", name) for name, record in listed.items()}


def vnodes_named(names: Sequence[str], sources: Sources) -> dict[str, PbsRecord]:
    """The records of a few vnodes, which cost the server less than those of all."""
    if len(names) > _MOST_ARGUMENTS or not all(map(_PLAIN_VNODE.fullmatch, names)):
        return vnodes(sources, optional=True)
    commands = (
        (["pbsnodes", "-v", "-F", "json", *names], partial(in_json, key="nodes")),
        (["pbsnodes", "-v", *names], in_text),
    )
    return sources.first_of(*commands, optional=True) or {}


def capacity_of(host: str, parts: Iterable[PbsRecord]) -> Share:
    """All that these vnodes have."""
    # A vnode that shares another's resource has @ and that one's name for a value.
    amounts = [(key, value) for part in parts for key, value in part.items()]

    def total(*keys: str) -> int:
        return sum(int(value) for key, value in amounts if key in keys and is_number(value))

    return Share(host, total(f"{_AVAILABLE}ncpus", "np"), total(f"{_AVAILABLE}ngpus", "gpus"))


def nodes_of(listed: Mapping[str, PbsRecord], sources: Sources) -> list[NodeInfo]:
    by_host: dict[str, list[PbsRecord]] = {}
    for name, host in hosts_of(listed).items():
        by_host.setdefault(host, []).append(listed[name])
    # A queue that has no vnodes of its own runs on those that belong to no queue.
    owners = {record.get("queue") for record in listed.values()}
    queues = sources.command(["qstat", "-Qf"], in_text, optional=True) or {}
    common = [name for name, queue in queues.items() if queue.get("queue_type") == "Execution" and name not in owners]
    return [_node(host, parts, common) for host, parts in by_host.items()]


def _node(host: str, parts: Sequence[PbsRecord], common_queues: Sequence[str]) -> NodeInfo:
    working = [part for part in parts if part.get(f"{_AVAILABLE}ncpus") != "0"]
    queues: list[str] = []
    for part in working:
        queues += [part["queue"]] if "queue" in part else common_queues
    return NodeInfo(
        capacity_of(host, parts),
        queues=queues,
        features=[feature for part in parts for feature in _features(part)],
        is_down=all(_DOWN_STATE.search(part.get("state", "")) for part in working),
    )


def _features(record: PbsRecord) -> list[str]:
    """Torque's properties, and PBS's resources that are true or are words: `ssd`, `model=broadwell`."""
    features = record.get("properties", "").split(",")
    for key, value in record.items():
        name = key.removeprefix(_AVAILABLE)
        is_custom = key.startswith(_AVAILABLE) and name not in ("host", "vnode", "arch")
        if is_custom and value != "False" and _WORD.match(value):
            features += [name] if value == "True" else [f"{name}={word}" for word in value.split(",")]
    return features
