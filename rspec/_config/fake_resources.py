"""The resources that `[fake-resources]` makes up (flux-config-fake-resources(5))."""

from __future__ import annotations

from .._document.building import build
from .._document.document import Document
from .._findings.errors import Error, RuleBroken
from .._findings.limits import FLUX_HOSTS_PER_RANGE
from .._findings.messages import quote
from .._ids import ranges
from .._ids.runs import is_name
from .settings import Settings

FAKE = "fake-resources"
XML = "hwloc-xml-path"


def read_fake_resources(settings: Settings, xml: str | bytes | None) -> Document | None:
    """None if faults leave the resources unknown. `xml` is the content of the file that the table names."""
    if settings.is_faulty(FAKE):
        return None
    count, cores, gpus, prefix = (
        settings.schema.in_force((FAKE, key)) for key in ("nnodes", "cores-per-node", "gpus-per-node", "host-prefix")
    )
    if count > FLUX_HOSTS_PER_RANGE:
        settings.add("value-invalid", (FAKE, "nnodes"), f"Flux cannot name more than {FLUX_HOSTS_PER_RANGE:,} hosts")
        return None
    if prefix and not is_name(prefix):
        settings.add("value-invalid", (FAKE, "host-prefix"), f"{quote(prefix)} cannot be the start of a host's name")
        return None
    hosts = f"{prefix}[0-{count - 1}]"
    try:
        if xml is None:
            return build(hosts, ranges.to_text([(0, cores)]), ranges.to_text([(0, gpus)] if gpus > 0 else []))
        from .hwloc import from_hwloc  # The XML parser is slow to import.

        return from_hwloc(xml, hosts)
    except Error as error:
        rule = error.rule if isinstance(error, RuleBroken) else "value-invalid"
        settings.add(rule, (FAKE,) if xml is None else (FAKE, XML), str(error))
        return None
