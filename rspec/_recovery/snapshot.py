"""A running instance at one moment, and the files that keep it."""

import json
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from types import MappingProxyType
from typing import Any, NamedTuple, Optional

from .._config.model import SiteModel
from .._config.site import site_of
from .._document.io import loads
from .._findings.errors import Error, InvalidDocument
from .._findings.messages import describe, printable
from .._ids import ranges
from .._ids.hostlist import Hostlist
from .._ids.idset import IdSet, ranges_of
from .._ids.ranges import Ranges
from .._os import files
from .._os.files import FilePath
from .._public import public
from .._versions import Versions
from .files import read_records
from .results import SchedulerName

# The attributes that instance.json keeps, each with its type there.
_INSTANCE = {
    "flux_core": str,
    "fluxion": str,
    "hostlist": str,
    "drained": str,
    "drain_reasons": dict,
    "offline": str,
    "stopped_queues": dict,
    "disabled_queues": dict,
    "modules": list,
    "settings": dict,
}
# In these, the file has "" for the anonymous queue.
_BY_QUEUE = ("stopped_queues", "disabled_queues")


class _Fields(NamedTuple):
    records: list[dict[str, Any]]
    inventory: str
    config: dict[str, Any]
    failed_lookups: dict[int, str]


class Snapshot(_Fields):
    """A running instance at one moment. It is a tuple of four fields, and the first three are those of `rspec.recover`.

    - `records`: the jobs that a scheduler would be told of when it loads. Each R stays text, so its faults are kept.
    - `inventory`: the instance's R, as JSON text.
    - `config`: the queues, the exclusions, and the settings of Fluxion that bear on a reload.
    - `failed_lookups`: for each job whose R Flux did not give, the reason, by job id.

    As in `os.stat_result`, the rest is reached only by name. It is empty or None in a snapshot from rspec 0.1.

    - `pending`: the records of the jobs that have not started.
    - `settings`: the whole configuration.
    - `hostlist`: the hosts of the brokers, in order of rank.
    - `drained`, `offline`: the ranks that take no new job.
    - `drain_reasons`: the drained ranks, by the reason that was given.
    - `stopped_queues`, `disabled_queues`: the queues that start no job, and that accept none, each with the reason
      that was given. The anonymous queue is None.
    - `modules`: the names of the modules that are loaded on rank 0.
    - `flux_core`, `fluxion`: the versions that are running.
    """

    pending: Sequence[dict[str, Any]] = ()
    settings: Optional[dict[str, Any]] = None
    hostlist: Hostlist = Hostlist()
    drained: IdSet = IdSet()
    drain_reasons: Mapping[str, IdSet] = MappingProxyType({})
    offline: IdSet = IdSet()
    stopped_queues: Mapping[Optional[str], str] = MappingProxyType({})
    disabled_queues: Mapping[Optional[str], str] = MappingProxyType({})
    modules: Sequence[str] = ()
    flux_core: Optional[str] = None
    fluxion: Optional[str] = None

    @property
    def scheduler(self) -> Optional[SchedulerName]:
        """The `scheduler` argument for `rspec.recover`: "fluxion" if that was loaded, and otherwise None."""
        return "fluxion" if site_of(self.config).scheduler.name == "fluxion" else None

    def save(self, folder: FilePath) -> None:
        """Write the snapshot into a folder, which is made if it does not exist. A failure leaves it as it was."""
        texts = {
            "inventory.json": f"{self.inventory}\n",
            "config.json": f"{json.dumps(self.config, indent=2)}\n",
            "jobs.jsonl": _lines(self.records),
        }
        if instance := {key: value for key in _INSTANCE if (value := vars(self).get(key)) is not None}:
            for key in instance.keys() & _BY_QUEUE:
                instance[key] = {name or "": reason for name, reason in instance[key].items()}
            texts["instance.json"] = f"{json.dumps(instance, indent=2, default=str)}\n"
        if instance or self.pending:
            texts["pending.jsonl"] = _lines(self.pending)
        contents = {name: text.encode() for name, text in texts.items()}
        files.write_folder(folder, contents, remove={"instance.json", "pending.jsonl"} - contents.keys())

    @classmethod
    def load(cls, folder: FilePath) -> "Snapshot":
        """Read a folder that `save` wrote, in this release or an earlier one."""
        inventory = files.read(Path(folder, "inventory.json"))
        assert isinstance(inventory, bytes)
        config = _read_object(Path(folder, "config.json"))
        records = read_records(Path(folder, "jobs.jsonl"))
        snapshot = cls(records, inventory.decode(errors="replace").strip(), config, {})
        if (path := Path(folder, "pending.jsonl")).exists():
            snapshot.pending = read_records(path)
        if (path := Path(folder, "instance.json")).exists():
            vars(snapshot).update(_read_instance(path))
        return snapshot

    def _replace(self, **fields: Any) -> "Snapshot":
        made = super()._replace(**fields)
        vars(made).update(vars(self))
        return made


public(Snapshot, "rspec.flux")


def site_in(snapshot: Snapshot, versions: Optional[Versions] = None) -> SiteModel:
    """The site as the instance runs it: its settings, its R, and its releases unless `versions` names others."""
    settings = snapshot.config if snapshot.settings is None else snapshot.settings
    try:
        inventory = loads(snapshot.inventory)
    except InvalidDocument as error:
        raise Error(f"the instance's R, which a snapshot keeps in inventory.json, is invalid: {error}") from None
    return site_of(settings, inventory, versions=versions_of(snapshot, versions))


def versions_of(snapshot: Snapshot, named: Optional[Versions] = None) -> Versions:
    """The instance's releases, where `named` has none. Only those are parsed, so that naming one overrides any."""
    named = named or Versions()
    flux_core, fluxion = None if named.flux_core else snapshot.flux_core, None if named.fluxion else snapshot.fluxion
    return named.otherwise(Versions.parse(flux_core, fluxion))


def ranks_on_same_hosts(ranks: IdSet, old: SiteModel, new: SiteModel) -> Ranges:
    """Where an instance's ranks are in another site. Flux keeps a node drained by its host name, if ranks move."""
    nodes = old.resources.select(ranges.intersection(ranges_of(ranks), old.resources.ranks))
    if not new.has_inventory or new.resources.select(nodes.ranks).hostlist() == nodes.hostlist():
        return nodes.ranks
    return new.resources.ranks_on(nodes.runs())


def _lines(records: Iterable[dict[str, Any]]) -> str:
    return "".join(f"{json.dumps(record)}\n" for record in records)


def _read_object(path: Path) -> dict[str, Any]:
    try:
        value = json.loads(files.read(path))
    except (ValueError, RecursionError) as error:
        raise Error(f"{printable(str(path))} is not JSON: {error}") from None
    if not isinstance(value, dict):
        raise Error(f"{printable(str(path))} must have an object, not {describe(value)}")
    return value


def _read_instance(path: Path) -> dict[str, Any]:
    instance = {key: value for key, value in _read_object(path).items() if key in _INSTANCE and value is not None}
    for key, value in instance.items():
        try:
            if not isinstance(value, _INSTANCE[key]):
                raise Error(f"it cannot be {describe(value)}")
            if isinstance(default := getattr(Snapshot, key), (IdSet, Hostlist)):
                instance[key] = type(default)(value)
            elif key == "drain_reasons":
                instance[key] = {reason: IdSet(str(ranks)) for reason, ranks in value.items()}
            elif key in _BY_QUEUE:
                instance[key] = {name or None: str(reason) for name, reason in value.items()}
        except Error as error:
            raise Error(f"{printable(str(path))}: {key}: {error}") from None
    return instance
