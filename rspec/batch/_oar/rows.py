"""The rows of OAR's table of resources, and the cores and GPUs that they stand for."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache

from ..._findings.errors import Error
from ..._findings.messages import describe, quote
from ..._ids import ranges
from .._fields import ids, is_number, json_value
from .._interface import IdsOrCount, Share

# A row's properties. Each is text, a number or None, as the command that printed it has it.
Row = Mapping[str, object]

# Stands for the CPU number of a row whose cpuset is empty.
_NO_CPU = -1
_PROPERTY = re.compile(r"(?:^|,) *(\w+) = '([^']*)'")
_DEVICE_NUMBERS = re.compile("[0-9, ]+")


def text_of(row: Row, name: str) -> str:
    value = row.get(name)
    # OAR 3 prints a null as None.
    return "" if value is None or value == "None" else str(value)


def _is_core(row: Row) -> bool:
    """The table also has disks, licences and the like."""
    return row.get("type", "default") == "default"


def rows_in_text(text: str) -> list[Row]:
    """Read `oarstat -p`, or a job's file of properties."""
    rows: list[Row] = []
    for index, line in enumerate(text.split("\n"), 1):
        row = dict(reversed(_PROPERTY.findall(line)))
        if line.strip():
            if _is_core(row) and not text_of(row, "network_address"):
                raise Error(f"line {index} has no network_address: {quote(line)}")
            rows.append(row)
    return rows


def rows_in_json(text: str) -> list[Row]:
    return cores_among(all_rows_in_json(text))


def all_rows_in_json(text: str) -> list[Row]:
    """Read `oarnodes -J`: an object by resource id in OAR 2, and an array in OAR 3."""
    value = json_value(text)
    if not isinstance(value, (dict, list)):
        raise Error(f"its output is {describe(value)}, not a list of resources")
    return [row for row in (value.values() if isinstance(value, dict) else value) if isinstance(row, dict)]


def cores_among(rows: Iterable[object]) -> list[Row]:
    return [row for row in rows if isinstance(row, dict) and _is_core(row) and row.get("network_address")]


def by_host(rows: Iterable[Row]) -> dict[str, list[Row]]:
    grouped: dict[str, list[Row]] = {}
    for row in rows:
        grouped.setdefault(str(row["network_address"]), []).append(row)
    return grouped


@lru_cache(maxsize=4096)
def _first_thread(cpuset: str) -> int:
    threads = ids(cpuset, "cpuset")
    return threads[0][0] if threads else _NO_CPU


def _lowest_cpus(rows: Sequence[Row]) -> dict[object, int]:
    """Each core's lowest CPU number. Rows with one value of `core` are its threads; without one, a row is a core."""
    lowest: dict[object, int] = {}
    for index, row in enumerate(rows):
        core, thread = text_of(row, "core") or index, _first_thread(text_of(row, "cpuset"))
        lowest[core] = min(thread, lowest.get(core, thread))
    return lowest


def logical_cores(rows: Sequence[Row]) -> dict[object, int]:
    """hwloc's number for each `core` of a host that has these rows, or nothing if that cannot be told.

    `core` counts through the cluster, socket by socket. hwloc orders sockets, and the cores of each, by their lowest
    CPU numbers. Where the two orders differ, only the host itself knows.
    """
    lowest = _lowest_cpus(rows)
    if not all(isinstance(core, str) and is_number(core) for core in lowest):
        return {}
    # A gap is a core that OAR does not manage, and hwloc counts it.
    numbers = sorted(set(lowest.values()) - {_NO_CPU})
    steps = {high - low for low, high in zip(numbers, numbers[1:])}
    if (numbers and numbers[0] != 0) or len(steps) > 1:
        return {}
    ordered = sorted(lowest, key=lambda core: int(str(core)))
    socket_of: dict[object, str] = {text_of(row, "core"): text_of(row, "cpu") for row in rows}
    if all(socket_of.values()):
        firsts: dict[str, int] = {}
        for core in ordered:
            firsts.setdefault(socket_of[core], lowest[core])
        places = [(firsts[socket_of[core]], lowest[core]) for core in ordered]
        if places != sorted(places):
            return {}
    return {core: position for position, core in enumerate(ordered)}


def share_of(host: str, rows: Sequence[Row], logical: Mapping[object, int], gpu_property: str) -> Share:
    """What these rows hold: logical cores if `logical` has them all, else CPU numbers, else a count."""
    lowest = _lowest_cpus(rows)
    gpus = _gpus({text_of(row, gpu_property) for row in rows} - {""})
    if lowest.keys() <= logical.keys():
        return Share(host, ranges.from_ids(logical[core] for core in lowest), gpus)
    numbers = set(lowest.values()) - {_NO_CPU}
    # A site that does not confine jobs leaves every cpuset at 0.
    if len(numbers) < len(lowest):
        return Share(host, len(lowest), gpus)
    return Share(host, ranges.from_ids(numbers), gpus, os_numbered=True)


def _gpus(devices: set[str]) -> IdsOrCount:
    return ids(",".join(devices), "the GPU property") if all(map(_DEVICE_NUMBERS.fullmatch, devices)) else len(devices)
