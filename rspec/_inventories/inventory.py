"""Names that sync imports from here."""

from __future__ import annotations

from .._config.model import PathMap
from .._config.site import ConfigLike, site_of
from .._document.document import Document
from .._ids.ranges import Ranges
from .hardware import Hardware, XmlByHost, hardware_of

__all__ = ["Hardware", "InventoryLike", "XmlByHost", "hardware_of", "read_inventory"]

InventoryLike = ConfigLike


def read_inventory(inventory: ConfigLike, path_map: PathMap | None) -> tuple[Document, Ranges, bool]:
    site = site_of(inventory, path_map=path_map)
    return site.base_inventory, site.excluded, site.scheduler.match_format == "rv1_shorthand"
