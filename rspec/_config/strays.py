"""What a key that Flux does not read was meant to be: another key, the same in another table, or not Flux's at all."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Mapping
from functools import cache
from typing import Any

from .._findings.findings import Path
from .._findings.messages import near_miss, quote
from .keys import Key, key_at, root

# Names of tables that are too far from the right one for `near_miss`.
MISNAMED = {"policies": "policy", "job-exec": "exec", "job-ingest": "ingest", "qmanager": "sched-fluxion-qmanager"}
_FLUXION = dict.fromkeys(("fluxion", "sched-fluxion"), "sched-fluxion-resource")
# A key is not sent to these tables from another: they repeat the keys of others, or few sites have them.
_UNLIKELY_HOMES = ("sched-fluxion-feasibility", "modules", "fake-resources", "content-s3")


def meant_key(name: str, known: Collection[str], path: Path) -> str | None:
    """The key of the table at `path` that is nearest to a name."""
    return (None if path else (MISNAMED | _FLUXION).get(name)) or near_miss(name, known)


def is_foreign(name: str, value: Any, outer: Key, path: Path) -> bool:
    """Whether a key of the table at `path` is taken for the table of another project or of a plugin."""
    if outer.is_closed or outer.if_unknown is None or name in outer.keys:
        return False
    is_table = isinstance(value[0] if isinstance(value, list) and value else value, Mapping)
    return is_table and not meant_key(name, outer.keys, path) and not home_of(name, value, path)


def home_of(name: str, value: Any, path: Path) -> Path | None:
    """The table that a key belongs in, if just one takes it with this value. Those in the same top table come first."""
    # Under [kvs], "period" is more likely short for "checkpoint-period" than meant for [heartbeat].
    if path and (outer := key_at(path)) and any(name in re.split("[-_]", known) for known in outer.keys):
        return None
    homes = [home for home, table in tables() if home and name in table.keys and _takes(table.keys[name], value)]
    homes = [home for home in homes if home[:1] == path[:1]] or [h for h in homes if h[0] not in _UNLIKELY_HOMES]
    if len(homes) != 1:
        return None
    # A limit that is written in a queue is meant for that queue.
    is_of_queue = path[:1] == ("queues",) and homes[0][0] == "policy" and name != "queue"
    return (*path[:2], *homes[0]) if is_of_queue else homes[0]


def header(path: Path) -> str:
    name = ".".join(step if re.fullmatch(r"[\w-]+", step) else quote(step) for step in path if isinstance(step, str))
    return f"[[{name}]]" if path[-1] == 0 else f"[{name}]"


@cache
def tables() -> list[tuple[Path, Key]]:
    """Each table of the schema. 0 stands for any item of an array, and "NAME" for any name that a site chooses."""
    return list(_tables_below((), root()))


def _tables_below(path: Path, key: Key) -> Iterator[tuple[Path, Key]]:
    if key.keys:
        yield path, key
    unnamed: dict[str | int, Key | None] = {0: key.items, "NAME": key.others}
    for step, inner in (*key.keys.items(), *unnamed.items()):
        # What a queue's policy may have, [policy] may have too.
        if inner and (*path, step) != ("queues", "NAME", "policy"):
            yield from _tables_below((*path, step), inner)


def _takes(key: Key, value: Any) -> bool:
    if "enum" in key.entry:
        return isinstance(value, str)
    if isinstance(value, Mapping) and key.is_closed and not value.keys() <= key.keys.keys():
        return False
    return bool(key.types) and key.has_type_of(value)
