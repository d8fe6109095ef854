"""A site under the names that some callers have for it."""

from __future__ import annotations

from typing import Any

from .._document.building import document_for
from .._document.document import Document
from .._ids.ranges import Ranges
from .._resources.resources import Resources
from .model import EXCLUDE as EXCLUDE
from .model import PathMap as PathMap
from .queues import Queues
from .site import from_config as from_config
from .site import site_of


class Configuration:
    def __init__(self, config: Any, path_map: PathMap | None = None) -> None:
        self._site = site = site_of(config, path_map=path_map)
        self.settings, self.scheduler, self.file_name = site.settings, site.scheduler, site.file_name
        self.describes_resources, self.tables_for_jobs = site.describes_resources, site.tables_for_jobs

    def resources(self) -> Document:
        return self._site.base_inventory

    def inventory(self) -> Document:
        return self._site.inventory

    def excluded(self, inventory: Resources) -> Ranges:
        return self._site.with_inventory(document_for(inventory)).excluded

    def queues(self, inventory: Resources | None) -> Queues:
        return self._site.with_inventory(inventory and document_for(inventory)).queues
