"""The hosts that `pbsnodes` lists. In PBS a host may be several vnodes."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from functools import partial

from .._allocation import Share
from .._fields import is_number
from .._listing import Node
from .._sources import Sources
from .records import Attributes, in_json, in_text

_AVAILABLE = "resources_available."
_IS_DOWN = re.compile("down|offline|unknown|[Ss]tale|unresolvable|maintenance").search
_IS_WORD = re.compile("[A-Za-z]").match


def vnodes(sources: Sources, *, optional: bool) -> dict[str, Attributes]:
    """Torque has no JSON, and no vnodes."""
    found = sources.first_of(
        (["pbsnodes", "-av", "-F", "json"], partial(in_json, key="nodes")),
        (["pbsnodes", "-av"], in_text),
        (["pbsnodes", "-a"], in_text),
        optional=optional,
    )
    return found or {}


def hosts_of(listed: Mapping[str, Attributes]) -> dict[str, str]:
    return {name: attributes.get(f"{_AVAILABLE}host", name) for name, attributes in listed.items()}


def nodes_of(listed: Mapping[str, Attributes], sources: Sources) -> list[Node]:
    by_host: dict[str, list[Attributes]] = {}
    for name, host in hosts_of(listed).items():
        by_host.setdefault(host, []).append(listed[name])
    # A queue that has no vnodes of its own runs on those that belong to no queue.
    owners = {attributes.get("queue") for attributes in listed.values()}
    queues = sources.command(["qstat", "-Qf"], in_text, optional=True) or {}
    common = [name for name, own in queues.items() if own.get("queue_type") == "Execution" and name not in owners]
    return [_node(host, own, common) for host, own in by_host.items()]


def _node(host: str, parts: Sequence[Attributes], common_queues: Sequence[str]) -> Node:
    def total(*keys: str) -> int:
        # A vnode that shares another's resource has @ and that one's name for a value.
        return sum(int(part[key]) for part in parts for key in keys if is_number(part.get(key, "")))

    working = [part for part in parts if part.get(f"{_AVAILABLE}ncpus") != "0"]
    return Node(
        Share(host, total(f"{_AVAILABLE}ncpus", "np"), total(f"{_AVAILABLE}ngpus", "gpus")),
        queues=[name for part in working for name in ([part["queue"]] if "queue" in part else common_queues)],
        features=[feature for part in parts for feature in _features(part)],
        is_down=all(_IS_DOWN(part.get("state", "")) for part in working),
    )


def _features(attributes: Attributes) -> list[str]:
    """Torque's properties, and PBS's resources that are true or are words: `ssd`, `model=broadwell`."""
    features = attributes.get("properties", "").split(",")
    for key, value in attributes.items():
        name = key.removeprefix(_AVAILABLE)
        if name not in (key, "host", "vnode", "arch") and value != "False" and _IS_WORD(value):
            features += [name] if value == "True" else [f"{name}={word}" for word in value.split(",")]
    return features
