"""The records that `qstat` and `pbsnodes` print, and the nodes that they describe. A host may be several vnodes."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from functools import partial

from ..._findings.errors import Error
from ..._findings.messages import quote
from .._fields import divide_up, is_number, json_object, scalars
from .._interface import NodeInfo, Share
from .._sources import Sources

# The attributes of a job, vnode or queue, named as in the text form: `queue`, `Resource_List.walltime`.
PbsRecord = dict[str, str]

_HEADING = re.compile(r"(?:^Job Id: |^Queue: |^Server: |\A|(?<=\n\n))(\S+) *\n(?= +\S+ = )", re.MULTILINE)
_ATTRIBUTE = re.compile(r"^ +(\S+) = (.*)", re.MULTILINE)
AVAILABLE = "resources_available."
_DOWN_STATE = re.compile("down|offline|unknown|[Ss]tale|unresolvable|maintenance")
_NOT_FEATURES = ("host", "vnode", "arch")
_MOST_ARGUMENTS = 1000
_PLAIN_VNODE = re.compile(r"\w[\w.\[\]-]*")
_SIZE = re.compile("([0-9]{1,18})([kmgt]?)b", re.IGNORECASE)
_BYTES_IN = {"": 1, "k": 2**10, "m": 2**20, "g": 2**30, "t": 2**40}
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
    return {name: record.get(f"{AVAILABLE}host", name) for name, record in listed.items()}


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

    memory = sum(mebibytes(value) for key, value in amounts if key == f"{AVAILABLE}mem")
    return Share(host, total(f"{AVAILABLE}ncpus", "np"), total(f"{AVAILABLE}ngpus", "gpus"), memory)


def mebibytes(size: str) -> int:
    parts = _SIZE.fullmatch(size)
    if not parts:
        return 0
    return divide_up(int(parts[1]) * _BYTES_IN[parts[2].lower()], _BYTES_IN["m"])


def is_execution(queue: PbsRecord) -> bool:
    return queue.get("queue_type", "").lower() == "execution"


def required_features(queue: PbsRecord) -> dict[str, str]:
    """The settings that tie a queue's jobs to some vnodes, such as default_chunk.Qlist, with the feature of each."""
    features = {}
    for key, value in queue.items():
        table, _, name = key.partition(".")
        if key == "resources_default.neednodes":
            features[key] = value
        elif table == "default_chunk" and name not in _NOT_FEATURES and value != "False" and _WORD.match(value):
            features[key] = name if value == "True" else f"{name}={value}"
    return features


def nodes_of(listed: Mapping[str, PbsRecord], queues: Mapping[str, PbsRecord]) -> list[NodeInfo]:
    by_host: dict[str, list[PbsRecord]] = {}
    for name, host in hosts_of(listed).items():
        by_host.setdefault(host, []).append(listed[name])
    # A queue that has no vnodes of its own runs on those that belong to no queue.
    owners = {record.get("queue") for record in listed.values()}
    common = {
        name: (queue.get("partition"), set(required_features(queue).values()))
        for name, queue in queues.items()
        if is_execution(queue) and name not in owners
    }
    return [_node(host, parts, common) for host, parts in by_host.items()]


def _node(host: str, parts: Sequence[PbsRecord], common: Mapping[str, tuple[str | None, set[str]]]) -> NodeInfo:
    """`common` has the partition and the features that each queue with no vnodes of its own needs."""
    working = [part for part in parts if part.get(f"{AVAILABLE}ncpus") != "0"]
    features = [feature for part in parts for feature in _features(part)]
    queues: list[str] = []
    for part in working:
        suited = (
            name
            for name, (partition, needs) in common.items()
            if part.get("partition") == partition and needs.issubset(features)
        )
        queues += [part["queue"]] if "queue" in part else suited
    return NodeInfo(
        capacity_of(host, parts),
        queues=queues,
        features=features,
        is_down=all(_DOWN_STATE.search(part.get("state", "")) for part in working),
    )


def _features(record: PbsRecord) -> list[str]:
    """Torque's properties, and PBS's resources that are true or are words: `ssd`, `model=broadwell`."""
    features = record.get("properties", "").split(",")
    for key, value in record.items():
        name = key.removeprefix(AVAILABLE)
        is_custom = key.startswith(AVAILABLE) and name not in _NOT_FEATURES
        if is_custom and value != "False" and _WORD.match(value):
            features += [name] if value == "True" else [f"{name}={word}" for word in value.split(",")]
    return features
