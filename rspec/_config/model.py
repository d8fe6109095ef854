"""What is known of a site: its settings, the files that they name, and all that follows from those."""

from __future__ import annotations

import os
from collections.abc import Mapping
from functools import cached_property, partial
from pathlib import PurePath
from typing import Any, NamedTuple, TypeVar

from .._document.building import document_for
from .._document.document import Document, document_of, parsed_r
from .._document.editing import assembled, with_scheduling
from .._document.job import Adopter
from .._document.parsed import ParsedR
from .._document.reader import Reader, is_whole_r, read_document
from .._findings.errors import Error, RuleBroken
from .._findings.findings import Findings
from .._ids import ranges
from .._ids.ranges import Ranges
from .._ids.runs import Run
from .._json.values import Json
from .._os import files
from .._os.files import FilePath
from .._resources.resources import Resources
from .._versions import Versions
from .._writers.base import Writer
from .._writers.table import read_scheduling
from .bootstrap import Bootstrap
from .entries import read_entries
from .fake_resources import FAKE, XML, read_fake_resources
from .file import File
from .modules import RESOURCE
from .options import Options
from .queues import Queues
from .scheduler import Scheduler, read_scheduler
from .settings import Settings

T = TypeVar("T")
PathMap = Mapping[Any, FilePath]

EXCLUDE = ("resource", "exclude")
# Each key that names a file, with its table.
TABLE_OF = {"path": "resource", "scheduling": "resource", XML: FAKE}


class Exclusion(NamedTuple):
    """`resource.exclude`, which has ranks or hosts but never both."""

    ranks: Ranges = ()
    hosts: tuple[Run, ...] = ()

    def ranks_in(self, inventory: Resources) -> Ranges:
        return inventory.ranks_on(list(self.hosts)) if self.hosts else self.ranks


class SiteModel:
    """What is behind a `Site`. Get one from `site_of`. Each part is read when it is first asked for.

    `exclusion`, `configured_parts` and `scheduling_writer` put faults in `settings` and `named_files`, and are None
    where those leave them unknown. The other members raise `Error` instead, and ignore faults that do not bear on
    their answer. Both kinds raise `OSError` for a named file that cannot be read.
    """

    def __init__(self, settings: Settings | None, path_map: PathMap | None = None) -> None:
        self.is_configured = settings is not None
        self.settings = settings or Settings({})
        if not self.settings.is_whole:
            raise self.settings.refusal("")
        self.path_map = {os.fspath(PurePath(old)): os.fspath(new) for old, new in (path_map or {}).items()}
        # Both are by the key that names the file: what reading it gave, and the faults found in that.
        self.contents: dict[str, str | bytes | OSError] = {}
        self.named_files: dict[str, File] = {}
        # Where the inventory comes from. A site that has none has None.
        self._source: SiteModel | Document | None = self if self.describes_resources else None

    @property
    def versions(self) -> Versions:
        return self.settings.versions

    @versions.setter
    def versions(self, versions: Versions) -> None:
        # Other sites may share the settings, and which keys are valid depends on the releases.
        if versions != self.settings.versions:
            self.settings = self.settings.as_read()
            self.settings.versions = versions
            if self._source is self and not self.describes_resources:
                self._source = None

    def with_inventory(self, inventory: SiteModel | Document | None) -> SiteModel:
        """The same settings with another inventory, with another site's, or with none."""
        site = SiteModel(self.settings if self.is_configured else None, self.path_map)
        site.versions = self.versions
        site._source = inventory._source if isinstance(inventory, SiteModel) else inventory
        return site

    def unchecked_copy(self) -> SiteModel:
        """The site as its files were read, before any fault was recorded in it."""
        site = SiteModel(self.settings.as_read(), self.path_map)
        site.contents = dict(self.contents)
        return site

    @property
    def describes_resources(self) -> bool:
        """Whether the settings do. If not, Flux discovers them or takes them from an enclosing instance."""
        return self.has_real_resources or bool(self.settings.table(FAKE)) or self.settings.is_faulty(FAKE)

    @property
    def has_real_resources(self) -> bool:
        """Whether [resource] describes them. Flux then passes over [fake-resources]."""
        table = self.settings.merged_table("resource")
        return "config" in table or "path" in table

    @property
    def has_inventory(self) -> bool:
        return self._source is not None

    @cached_property
    def base_inventory(self) -> Document:
        """The inventory before `resource.scheduling` is put in it. That file may be stale, and is not read."""
        if isinstance(self._source, Document):
            return self._source
        if self._source is None:
            raise self._no_inventory()
        if self._source is not self:
            return self._source.base_inventory
        if self.configured_parts is not None:
            return document_of(self.configured_parts)
        if "path" in self.named_files and self.named_files["path"].findings.errors:
            raise self.named_files["path"].refusal()
        raise self.settings.refusal("/resource", "/bootstrap", f"/{FAKE}")

    @cached_property
    def inventory(self) -> Document:
        """The inventory with its excluded hosts and its scheduling data, which need not agree with it."""
        if self._source is not self:
            return self._source.inventory if isinstance(self._source, SiteModel) else self.base_inventory
        parts = parsed_r(self.base_inventory)
        if self.settings.is_faulty("resource", "scheduling"):
            raise self.settings.refusal("/resource/scheduling")
        if self.file_name("scheduling") is None:
            return self.base_inventory
        writer = self.scheduling_writer
        if writer is None or self.named_files["scheduling"].findings.errors:
            raise self.named_files["scheduling"].refusal()
        return document_of(ParsedR(with_scheduling(parts.data, writer.data), parts.resources, writer))

    @cached_property
    def resources(self) -> Resources:
        """All hosts, excluded ones too. There are none if the site has no inventory."""
        return parsed_r(self.base_inventory).resources if self.has_inventory else Resources()

    @cached_property
    def excluded(self) -> Ranges:
        """The ranks of `resource.exclude`. Hosts that the inventory lacks are ignored."""
        if self.exclusion is None:
            raise self.settings.refusal("/resource")
        return self.exclusion.ranks_in(self.resources)

    @cached_property
    def usable(self) -> Ranges:
        """The ranks that can run jobs."""
        return self.usable_resources.ranks

    @cached_property
    def usable_resources(self) -> Resources:
        return self.resources.without_ranks(self.excluded)

    @property
    def queues(self) -> Queues:
        if not self.configured_queues.is_known:
            raise self.settings.refusal("/queues")
        return self.configured_queues

    @cached_property
    def configured_queues(self) -> Queues:
        """The queues, even if faults leave it unknown which hosts they have."""
        return Queues(self.settings, self.resources)

    def usable_in_queue(self, name: str) -> Ranges:
        return ranges.intersection(self.queues.ranks(name), self.usable)

    @cached_property
    def scheduler(self) -> Scheduler:
        return read_scheduler(self.settings)

    def adopter(self, excluded: Ranges | None = None) -> Adopter:
        """Fluxion as this site would load it, or as it would with other ranks excluded."""
        inventory = self.inventory if self.has_inventory else None
        return self.scheduler.adopter(inventory, self.excluded if excluded is None else excluded, self.versions)

    def tables_for_jobs(self) -> Json:
        """The settings that bear on running jobs, as a mapping that names no file of resources."""
        table = self.settings.table
        tables = {"resource": {"exclude": table("resource").get("exclude", "")}}
        if self.scheduler.name == "fluxion":
            tables[RESOURCE] = {name: each.value for name, each in Options(self.settings, RESOURCE).in_force.items()}
        return {**tables, "queues": table("queues"), "policy": table("policy")}

    def file_name(self, key: str) -> str | None:
        """Where the file that a key of `TABLE_OF` names is on this machine, if there is one."""
        name: str | None = self.settings.table(TABLE_OF[key]).get(key)
        if name is None or (key == "path" and "config" in self.settings.merged["resource"]):
            return None
        path = PurePath(name)
        for old in (path, *path.parents):
            if (new := self.path_map.get(os.fspath(old))) is not None:
                return os.fspath(new / path.relative_to(old))
        return name

    def note_inputs(self) -> None:
        """Keep a command from replacing a named file with another kind of file, even one that it does not read."""
        for key, kind in (("path", files.R), ("scheduling", files.SCHEDULING)):
            if (name := self.file_name(key)) is not None:
                files.note_input(name, kind)

    def fetch(self, key: str) -> None:
        """Keep the content of a named file, or the reason why it cannot be read, until it is needed."""
        if key not in self.contents and (name := self.file_name(key)) is not None:
            try:
                self.contents[key] = files.read(name)
            except OSError as error:
                self.contents[key] = error

    @cached_property
    def bootstrap(self) -> Bootstrap:
        return Bootstrap(self.settings)

    @cached_property
    def exclusion(self) -> Exclusion | None:
        text = self.settings.table("resource").get("exclude", "")
        if self.settings.is_faulty(*EXCLUDE) or not self._resource_is_table:
            return None
        if set(text) <= set("0123456789,-[]"):
            ranks = self.settings.parse_ids(text, EXCLUDE)
            return None if ranks is None else Exclusion(ranks=ranks)
        hosts = self.settings.parse_hosts(text, EXCLUDE)
        return None if hosts is None else Exclusion(hosts=tuple(hosts))

    @cached_property
    def scheduling_writer(self) -> Writer | None:
        """The data in the file that `resource.scheduling` names."""
        return self._read_named("scheduling", _read_scheduling)

    @cached_property
    def configured_parts(self) -> ParsedR | None:
        """The R that the settings describe, under the ranks that Flux gives its hosts."""
        if self.describes_resources and not self.has_real_resources:
            document = read_fake_resources(self.settings, self._content(XML))
            return None if document is None else parsed_r(document)
        if "config" in self.settings.table("resource"):
            resources = read_entries(self.settings)
            resources = resources and self._ranked(resources)
            return parsed_r(document_for(resources)) if resources else None
        parts = self._read_named("path", partial(read_document, agreement=False))
        if parts is None or self.named_files["path"].findings.errors:
            return None
        resources = self._ranked(parts.resources)
        if resources is None:
            return None
        # Flux gives R_lite other ranks, and leaves those of the scheduler's data as they are.
        return parts if resources is parts.resources else assembled(parts, resources, parts.data.get("scheduling"))

    @property
    def _resource_is_table(self) -> bool:
        return isinstance(self.settings.merged.get("resource", {}), Mapping)

    def _no_inventory(self) -> Error:
        if self._resource_is_table:
            return Error("the configuration has neither [[resource.config]] nor resource.path")
        self.settings.table("resource")
        return self.settings.refusal("/resource")

    def _ranked(self, resources: Resources) -> Resources | None:
        try:
            return self.bootstrap.ranked(resources)
        except RuleBroken as error:
            self.settings.add(error.rule, ("bootstrap", "hosts"), str(error))
            return None

    def _content(self, key: str) -> str | bytes | None:
        if self.file_name(key) is None:
            return None
        self.fetch(key)
        content = self.contents[key]
        if isinstance(content, OSError):
            raise content
        return content

    def _read_named(self, key: str, reader: Reader[T]) -> T | None:
        if (content := self._content(key)) is None:
            return None
        self.named_files[key] = File(self.file_name(key) or "")
        return self.named_files[key].read_json(content, reader)


def _read_scheduling(value: Any, findings: Findings) -> Writer | None:
    if not is_whole_r(value):
        return read_scheduling(value, (), findings)
    findings.add("type-invalid", (), 'this is a whole R, but resource.scheduling names the value of its "scheduling"')
    return None
