"""Flux's configuration, and the inventory that its `[resource]` table describes (flux-config-resource(5))."""

from __future__ import annotations

import json
import os
import re
import sys
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from .._document.building import document_for
from .._document.document import Document
from .._document.io import load
from .._document.reader import read_bare_scheduling, read_or_raise
from .._findings.errors import Error, InvalidDocument
from .._findings.findings import Findings
from .._findings.messages import describe, near_miss, printable, quote, shorten
from .._ids import ranges
from .._ids import runs as hostruns
from .._ids.hostlist import runs_of
from .._ids.hostset import HostSet, without_repeats
from .._ids.ranges import Ranges
from .._ids.runs import Run
from .._os import files
from .._os.files import FilePath
from .._resources import placement
from .._resources.children import children_of
from .._resources.resources import Resources, unite_all
from .._resources.terms import is_property_name

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

_ENTRY_KEYS = ("hosts", "cores", "gpus", "properties")


def from_config(config: FilePath | Mapping[str, Any]) -> Document:
    """The inventory that Flux's configuration describes: a TOML file, a folder of them, or their mapping.

    Hosts get ranks in the order in which they first appear.
    """
    table = _resource_table(read_config(config))
    if "config" in table:
        document = document_for(_resources_of(table["config"]))
    elif "path" in table:
        path = _string(table, "path", "resource.path")
        with _reading(path):
            document = load(path)
    else:
        raise Error("the configuration has neither [[resource.config]] nor resource.path")
    if "scheduling" not in table:
        return document
    path = _string(table, "scheduling", "resource.scheduling")
    with _reading(path):
        return document.replace(scheduling=_read_scheduling(path))


def read_config(config: FilePath | Mapping[str, Any]) -> Mapping[str, Any]:
    """As in Flux, a folder's TOML files are merged in order of name, and a `.json` file is read as JSON."""
    if isinstance(config, Mapping):
        return config
    if not os.path.isdir(os.fspath(config)):
        return _read_file(Path(config))
    paths = sorted(path for path in Path(config).glob("*.toml") if not path.name.startswith("."))
    if not paths:
        raise Error(f"{printable(os.fspath(config))} has no *.toml file")
    merged: dict[str, Any] = {}
    for path in paths:
        merged = _merge(merged, _read_file(path))
    return merged


def excluded_ranks(config: Mapping[str, Any], inventory: Resources) -> Ranges:
    """The ranks of `resource.exclude`, which is an idset or a hostlist."""
    text = _string(_resource_table(config), "exclude", "resource.exclude")
    try:
        if set(text) <= set("0123456789,-[]"):
            return ranges.parse(text)
        return inventory.ranks_on(runs_of(text))
    except Error as error:
        raise Error(f"resource.exclude: {error}") from None


def _read_file(path: Path) -> dict[str, Any]:
    name = printable(str(path))
    try:
        text = path.read_bytes().decode("utf-8-sig")
        config = json.loads(text) if path.suffix == ".json" else tomllib.loads(text)
    except UnicodeDecodeError:
        raise Error(f"{name} is not UTF-8; save it as UTF-8") from None
    except (ValueError, RecursionError) as error:
        # The line itself shows what the parser's message does not, such as a no-break space.
        line = re.search(r"line ([0-9]+)", str(error))
        excerpt = "".join(text.split("\n")[int(line[1]) - 1 :][:1]).strip("\r") if line else ""
        reason = shorten(str(error), 200) + f": {shorten(excerpt)}" * bool(excerpt)
        raise Error(f"{name} is not {'JSON' if path.suffix == '.json' else 'TOML'}: {reason}") from None
    if not isinstance(config, dict):
        raise Error(f"{name} must hold an object, not {describe(config)}")
    return config


def _merge(earlier: dict[str, Any], later: dict[str, Any]) -> dict[str, Any]:
    merged = {**earlier, **later}
    for key in earlier.keys() & later.keys():
        if isinstance(earlier[key], dict) and isinstance(later[key], dict):
            merged[key] = _merge(earlier[key], later[key])
    return merged


@contextmanager
def _reading(path: str) -> Iterator[None]:
    """Name the file in its findings, since it is not the one that the caller gave."""
    try:
        yield
    except InvalidDocument as error:
        raise Error("\n".join(f"{printable(path)}:{line}" for line in str(error).splitlines())) from error


def _read_scheduling(path: str) -> Any:
    def keep(value: Any, findings: Findings) -> Any:
        read_bare_scheduling(value, findings)
        return value

    return read_or_raise(files.read(path), keep, several=False)[0]


def _resource_table(config: Mapping[str, Any]) -> Mapping[str, Any]:
    table = config.get("resource", {})
    if not isinstance(table, Mapping):
        raise Error(f"resource must be a table, not {describe(table)}")
    return table


def _string(table: Mapping[str, Any], key: str, name: str = "") -> str:
    value = table.get(key, "")
    if not isinstance(value, str) or "\0" in value:
        raise Error(f"{name or key} must be a string in quotes, not {describe(value)}")
    return value


def _resources_of(entries: Any) -> Resources:
    if not isinstance(entries, list) or not entries:
        raise Error("resource.config must be an array of tables, each under [[resource.config]]")
    read = []
    for index, entry in enumerate(entries):
        try:
            read.append(_read_entry(entry))
        except Error as error:
            raise Error(f"resource.config[{index}]: {error}") from None
    hosts = without_repeats([run for runs, _, _ in read for run in runs])
    hostruns.check_size(hostruns.size(hosts))
    everyone = ((0, hostruns.size(hosts)),)
    placed = placement.place(everyone, hosts)
    index_of_hosts = HostSet(hosts)
    parts = []
    properties: defaultdict[str, list[tuple[int, int]]] = defaultdict(list)
    for runs, ids, names in read:
        ranks = index_of_hosts.own_positions(runs)
        parts.append(Resources(ranks, [(start, stop, children_of(ids)) for start, stop in ranks]))
        for name in names:
            properties[name] += ranks
    children = unite_all(parts, Resources.union).children
    resources = Resources(everyone, children, placed, {name: ranges.merge(ranks) for name, ranks in properties.items()})
    if bare := ranges.merge((start, stop) for start, stop, held in children if not held):
        raise Error(f"resource.config gives {shorten(resources.hostlist(bare))} neither cores nor gpus")
    return resources


def _read_entry(entry: Any) -> tuple[list[Run], dict[str, Ranges], list[str]]:
    if not isinstance(entry, Mapping):
        raise Error(f"it must be a table, not {describe(entry)}")
    for key in entry:
        if key not in _ENTRY_KEYS:
            meant = near_miss(str(key), _ENTRY_KEYS)
            hint = f'is it a slip for "{meant}"?' if meant else f"the keys are {', '.join(_ENTRY_KEYS)}"
            raise Error(f"{quote(str(key))} is unknown; {hint}")
    runs = runs_of(_string(entry, "hosts"))
    if not runs:
        raise Error('it needs hosts, such as hosts = "oak[1-4]"')
    names = entry.get("properties", [])
    if not isinstance(names, list) or not all(isinstance(name, str) for name in names):
        raise Error('properties must be an array of strings, such as ["batch"]')
    for name in names:
        if not is_property_name(name) or not name.isprintable():
            raise Error(f"{quote(name)} cannot be a property; ! & ' \" ^ ` | ( ) and control characters are reserved")
    return runs, {kind: ranges.parse(_string(entry, f"{kind}s")) for kind in ("core", "gpu")}, names
