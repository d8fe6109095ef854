"""Flux's configuration, and the inventory that it describes with the files that it names."""

from __future__ import annotations

import os
from collections.abc import Mapping
from functools import cached_property, partial
from pathlib import PurePath
from typing import Any, NamedTuple, Optional, TypeVar, Union

from .._document.building import document_for
from .._document.document import Document, document_of, parts_of
from .._document.normal import assembled, with_scheduling
from .._document.parts import Parts
from .._document.reader import Reader, is_whole_r, read_document
from .._findings.errors import Error, RuleBroken
from .._findings.findings import Findings
from .._ids.ranges import Ranges
from .._ids.runs import Run
from .._json.values import Json
from .._os.files import FilePath
from .._resources.resources import Resources
from .._writers.opaque import Writer
from .._writers.table import read_scheduling
from .bootstrap import Bootstrap
from .entries import read_entries
from .queues import Queues
from .scheduler import RESOURCE, Scheduler, read_scheduler
from .settings import File, Settings
from .spelling import hosts_in, ids_in

T = TypeVar("T")
PathMap = Mapping[Any, FilePath]

EXCLUDE = ("resource", "exclude")


def from_config(config: Union[FilePath, Mapping[str, Any]], path_map: Optional[PathMap] = None) -> Document:
    """The inventory that Flux's configuration describes: a TOML file, a folder of them, or their mapping.

    Ranks follow the hosts of `[bootstrap]`, and without those the order in which hosts first appear. `path_map` is as
    for `validate_config`. Only a fault that leaves the inventory unknown raises.

    >>> entries = [{"hosts": "oak[1-2],login", "cores": "0-3"}]
    >>> R = from_config({"resource": {"config": entries}, "bootstrap": {"hosts": [{"host": "login,oak[1-2]"}]}})
    >>> str(R.nodelist)
    'login,oak[1-2]'
    """
    return Configuration(config, path_map).inventory()


class Exclusion(NamedTuple):
    """`resource.exclude`, which has ranks or hosts but never both."""

    ranks: Ranges = ()
    hosts: tuple[Run, ...] = ()

    def ranks_in(self, inventory: Resources) -> Ranges:
        return inventory.ranks_on(list(self.hosts)) if self.hosts else self.ranks


class Configuration:
    """A configuration, of which each part is read when it is first asked for.

    The `read_` methods put faults in `settings` and in `named`, and give None for what those leave unknown. The other
    methods raise `Error` instead, and pass over faults that do not bear on their answer. Both kinds raise `OSError`
    for a named file that cannot be read.
    """

    def __init__(self, config: FilePath | Mapping[str, Any] | Settings, path_map: PathMap | None = None) -> None:
        self.settings = config if isinstance(config, Settings) else Settings(config)
        if not self.settings.is_whole:
            raise self.settings.refusal("")
        self._path_map = {PurePath(old): new for old, new in (path_map or {}).items()}
        # The files that have been read, by the key of [resource] that names each.
        self.named: dict[str, File] = {}

    @property
    def describes_resources(self) -> bool:
        """If not, Flux discovers them or takes them from an enclosing instance."""
        table = self.settings.merged.get("resource")
        return isinstance(table, Mapping) and ("config" in table or "path" in table)

    @cached_property
    def scheduler(self) -> Scheduler:
        return read_scheduler(self.settings)

    @cached_property
    def bootstrap(self) -> Bootstrap:
        return Bootstrap(self.settings)

    def file_name(self, key: str) -> str | None:
        """Where the file of `resource.path` or `resource.scheduling` is on this machine, if there is one."""
        name: str | None = self.settings.table("resource").get(key)
        if name is None or (key == "path" and "config" in self.settings.merged["resource"]):
            return None
        path = PurePath(name)
        old = next((old for old in (path, *path.parents) if old in self._path_map), None)
        return name if old is None else os.fspath(self._path_map[old] / path.relative_to(old))

    def resources(self) -> Document:
        """The inventory under Flux's ranks, without reading `resource.scheduling`."""
        if self._resources is None:
            if "path" in self.named and self.named["path"].findings.errors:
                raise Error("\n".join(self.named["path"].error_lines()))
            if not self.describes_resources and isinstance(self.settings.merged.get("resource", {}), Mapping):
                raise Error("the configuration has neither [[resource.config]] nor resource.path")
            raise self.settings.refusal("/resource", "/bootstrap")
        return document_of(self._resources)

    def inventory(self) -> Document:
        """The inventory as the scheduler gets it, but for exclusions. Its `scheduling` need not agree with it."""
        parts = parts_of(self.resources())
        if self.settings.is_faulty("resource", "scheduling"):
            raise self.settings.refusal("/resource/scheduling")
        if self.file_name("scheduling") is None:
            return document_of(parts)
        writer = self.read_scheduling()
        if writer is None or self.named["scheduling"].findings.errors:
            raise Error("\n".join(self.named["scheduling"].error_lines()))
        return document_of(Parts(with_scheduling(parts.data, writer.data), parts.resources, writer))

    def excluded(self, inventory: Resources) -> Ranges:
        """The ranks of `resource.exclude`. Hosts that the inventory lacks are passed over."""
        if self.exclusion is None:
            raise self.settings.refusal("/resource")
        return self.exclusion.ranks_in(inventory)

    def queues(self, inventory: Resources | None) -> Queues:
        queues = Queues(self.settings, inventory)
        if not queues.is_known:
            raise self.settings.refusal("/queues")
        return queues

    def tables_for_jobs(self) -> Json:
        """The settings that bear on running jobs, as a mapping that names no file of resources."""
        table = self.settings.table
        tables = {"resource": {"exclude": table("resource").get("exclude", "")}}
        names = ("queues", "policy", RESOURCE) if self.scheduler.name == "fluxion" else ("queues", "policy")
        return {**tables, **{name: table(name) for name in names}}

    @cached_property
    def exclusion(self) -> Exclusion | None:
        text = self.settings.table("resource").get("exclude", "")
        if self.settings.is_faulty(*EXCLUDE) or not isinstance(self.settings.merged.get("resource", {}), Mapping):
            return None
        if set(text) <= set("0123456789,-[]"):
            ranks = self.settings.parsed(ids_in, text, EXCLUDE)
            return None if ranks is None else Exclusion(ranks=ranks)
        hosts = self.settings.parsed(hosts_in, text, EXCLUDE)
        return None if hosts is None else Exclusion(hosts=tuple(hosts))

    def read_resources(self) -> Parts | None:
        return self._resources

    def read_scheduling(self) -> Writer | None:
        return self._scheduling

    @cached_property
    def _scheduling(self) -> Writer | None:
        return self._read_named("scheduling", _read_scheduling)

    @cached_property
    def _resources(self) -> Parts | None:
        if "config" in self.settings.table("resource"):
            resources = read_entries(self.settings)
            resources = resources and self._ranked(resources)
            return parts_of(document_for(resources)) if resources else None
        parts = self._read_named("path", partial(read_document, agreement=False))
        if parts is None or self.named["path"].findings.errors or not (resources := self._ranked(parts.resources)):
            return None
        # Flux gives R_lite other ranks, and leaves those of the scheduler's data as they are.
        return parts if resources is parts.resources else assembled(parts, resources, parts.data.get("scheduling"))

    def _ranked(self, resources: Resources) -> Resources | None:
        try:
            return self.bootstrap.ranked(resources)
        except RuleBroken as error:
            self.settings.add(error.rule, ("bootstrap", "hosts"), str(error))
            return None

    def _read_named(self, key: str, reader: Reader[T]) -> T | None:
        if (name := self.file_name(key)) is None:
            return None
        file = File(name)
        found = file.read_json(reader)
        self.named[key] = file
        return found


def _read_scheduling(value: Any, findings: Findings) -> Writer | None:
    if not is_whole_r(value):
        return read_scheduling(value, (), findings)
    findings.add("type-invalid", (), 'this is a whole R, but resource.scheduling names the value of its "scheduling"')
    return None
