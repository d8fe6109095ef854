"""What differs between the tables of two configurations."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from typing import Any

from .._config.keys import key_at
from .._config.model import SiteModel
from .._config.modules import QMANAGER, RESOURCE
from .._config.values import bytes_of, seconds_of
from .._findings.findings import Path
from .._json.values import Json
from .difference import ABSENT, Difference, Reporter, changed_values

# Their effect on the hosts is compared instead.
_RESOURCE_KEYS = ("config", "path", "scheduling", "exclude")
# Elsewhere an empty table or list may switch something on or off, as [job-manager.housekeeping] does.
_WHERE_EMPTY_IS_ABSENT = ("resource", "policy", RESOURCE, QMANAGER)
_AMOUNTS = {"fsd": seconds_of, "size": bytes_of}


def settings_differences(left: SiteModel, right: SiteModel, reporter: Reporter) -> Iterator[Difference]:
    """Every table counts as it is written, since a key that rspec does not know may be a plugin's."""
    are_hosts_compared = left.describes_resources and right.describes_resources
    one, other = (_tables(site, are_hosts_compared) for site in (left, right))
    for tables, others in ((one, other), (other, one)):
        tables.update({name: {} for name, table in others.items() if name not in tables and isinstance(table, dict)})
    for path, *values in changed_values(one, other):
        if _meaning(path, values[0], left) != _meaning(path, values[1], right):
            yield reporter.changed_key(path, *values)


def _tables(site: SiteModel, are_hosts_compared: bool) -> Json:
    tables: Json = _as_json(site.settings.merged)
    for name in _WHERE_EMPTY_IS_ABSENT:
        tables[name] = _without_empty_values(tables.get(name, {}))
    # A queue exists even if its table is empty.
    tables["queues"] = {name: _without_empty_values(tables["queues"][name]) for name in site.queues.real}
    for queue in tables["queues"].values():
        if "requires" in queue:
            queue["requires"] = sorted(set(queue["requires"]))
    if are_hosts_compared:
        _leave_out_hosts(tables, site)
    return tables


def _leave_out_hosts(tables: Json, site: SiteModel) -> None:
    tables["resource"] = {key: value for key, value in tables["resource"].items() if key not in _RESOURCE_KEYS}
    for queue in tables["queues"].values():
        queue.pop("hosts", None)
    if site.bootstrap.hosts:
        # An entry that only names hosts only gives them their ranks.
        tables["bootstrap"]["hosts"] = [entry for entry in tables["bootstrap"]["hosts"] if list(entry) != ["host"]]


def _meaning(path: Path, value: Any, site: SiteModel) -> tuple[bool, Any]:
    """Equal for two spellings of one amount, such as "1h" and "60m", and for a default that is written out."""
    if (key := key_at(path)) is None or (value is not ABSENT and key.types == ("object",)):
        return isinstance(value, bool), value
    in_force = site.settings.schema.in_force(path)
    if isinstance(in_force, str) and key.form in _AMOUNTS:
        return False, _AMOUNTS[key.form](in_force)
    value = value if in_force is None else _as_json(in_force)
    return isinstance(value, bool), value


def _as_json(value: Any) -> Any:
    """TOML has dates and infinite numbers, which become text."""
    if isinstance(value, Mapping):
        return {str(key): _as_json(inner) for key, inner in value.items()}
    if isinstance(value, (list, tuple)):
        return list(map(_as_json, value))
    return value if isinstance(value, int) or (isinstance(value, float) and math.isfinite(value)) else str(value)


def _without_empty_values(table: Any) -> Any:
    if not isinstance(table, dict):
        return table
    values = {key: _without_empty_values(value) for key, value in table.items()}
    return {key: value for key, value in values.items() if value not in ({}, [])}
