"""Site: Flux's configuration with the files that it names, and the calls that take one."""

from __future__ import annotations

import copy
import os
import re
from collections.abc import Mapping
from typing import Any, Optional, Union

from .._document.document import Document
from .._document.io import from_dict, read_document_or_scheduling, to_document
from .._document.reader import is_bare_scheduling, read_or_raise
from .._document.scheduling import Scheduling
from .._findings.report import Report
from .._ids.idset import IdSet, idset_of
from .._os.files import FilePath
from .._public import public
from .._versions import Versions
from .model import PathMap, SiteModel
from .schema import known_keys
from .settings import Settings

_OTHER_KEYS_OF_R = ("scheduling", "version", "graph", "writer")
_starts_with_brace = re.compile(r"\ufeff?\s*\{").match


@public
class Site:
    """Flux's configuration with the files that it names, as they were when `load_site` read them. It never changes.

    Every `config` and `inventory` argument takes one.

    >>> site = rspec.load_site({"resource": {"config": [{"hosts": "oak[1-4]", "cores": "0-7"}], "exclude": "oak1"}})
    >>> site.excluded, site.usable
    (IdSet('0'), IdSet('1-3'))
    """

    __slots__ = ("_model",)
    _model: SiteModel

    def __init__(self, *_: object) -> None:
        raise TypeError("get a Site from rspec.load_site")

    @property
    def inventory(self) -> Document:
        """The R of all hosts, excluded ones too, with the data that `resource.scheduling` names.

        This raises if that file is missing or has errors, or if the configuration describes no resources.
        """
        return self._model.inventory

    @property
    def excluded(self) -> IdSet:
        """The ranks that `resource.exclude` names, whether by rank or by host."""
        return idset_of(self._model.excluded)

    @property
    def usable(self) -> IdSet:
        """The ranks of the inventory that are not excluded."""
        return idset_of(self._model.usable)

    @property
    def queues(self) -> dict[str, IdSet]:
        """The usable ranks of each queue. A virtual queue has its parent's."""
        return {name: idset_of(self._model.usable_in_queue(name)) for name in self._model.queues.real}

    @property
    def settings(self) -> dict[str, Any]:
        """A copy of the configuration's tables, merged as Flux merges its files."""
        return copy.deepcopy(dict(self._model.settings.merged))

    @property
    def flux_core(self) -> Optional[str]:
        """The release of flux-core that the site is for, such as "0.78", or None for the newest."""
        return self._model.versions.numbers["flux_core"]

    @property
    def fluxion(self) -> Optional[str]:
        """The release of Fluxion that the site is for, such as "0.47", or None for the newest."""
        return self._model.versions.numbers["fluxion"]

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Site):
            return NotImplemented
        return self._value() == other._value()

    def __hash__(self) -> int:
        return hash((self.usable, self._model.versions))

    def __repr__(self) -> str:
        return f"<Site of {self._model.base_inventory!r}>" if self._model.has_inventory else "<Site with no inventory>"

    def _value(self) -> tuple[object, ...]:
        model = self._model
        readable = {key: content for key, content in model.contents.items() if not isinstance(content, OSError)}
        return model.settings.merged, readable, model.has_inventory and model.base_inventory, model.versions

    def __getstate__(self) -> dict[str, Any]:
        # Only public and built-in values, so that a pickle does not depend on the insides.
        model = self._model
        return {
            "config": self.settings if model.is_configured else self.inventory,
            "allowed": model.settings.allowed,
            "files": model.contents,
            "path_map": model.path_map,
            "flux_core": self.flux_core,
            "fluxion": self.fluxion,
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        config = state["config"]
        if state.get("allowed"):
            config = SiteModel(Settings(config, allowed=state["allowed"]), state["path_map"])
        self._model = site_of(config, path_map=state["path_map"])
        self._model.contents = dict(state["files"])
        self._model.versions = Versions.parse(state["flux_core"], state["fluxion"])


# What a `config` or an `inventory` argument may be.
ConfigLike = Union[Site, Document, Scheduling, FilePath, Mapping[str, Any]]


def load_site(
    path: ConfigLike, path_map: Optional[PathMap] = None, flux_core: Optional[str] = None, fluxion: Optional[str] = None
) -> Site:
    """Read a site from a TOML file, a folder of them, or their mapping. An R gives a site with no settings.

    `path_map` says where to look for the files that the configuration names, as in `{"/etc/flux/system": "."}`.
    `flux_core` and `fluxion` are the releases that the site runs, such as "0.78"; the default is the newest.
    Only a fault that leaves the hosts, exclusions or queues unknown raises. `validate_config` finds the rest.

    >>> entries = [{"hosts": "oak[1-4]", "cores": "0-7"}, {"hosts": "oak[3-4]", "properties": ["ssd"]}]
    >>> load_site({"resource": {"config": entries}, "queues": {"fast": {"requires": ["ssd"]}}}).queues
    {'fast': IdSet('2-3')}
    """
    if isinstance(path, Site):
        site = copy.copy(path)
        site._model.versions = Versions.parse(flux_core, fluxion).otherwise(path._model.versions)
        return site
    site = Site.__new__(Site)
    config = copy.deepcopy(dict(path)) if isinstance(path, Mapping) else path
    site._model = model = site_of(config, path_map=path_map, versions=Versions.parse(flux_core, fluxion))
    model.fetch("scheduling")
    # Faults are raised here rather than at first use.
    _ = model.usable, model.queues
    return site


def site_of(
    config: ConfigLike | SiteModel | bytes | None,
    inventory: ConfigLike | SiteModel | bytes | None = None,
    path_map: PathMap | None = None,
    versions: Versions | None = None,
) -> SiteModel:
    """The site of a call's arguments. Either may be of any kind, or None.

    Given both, it has the settings of `config` and the inventory of `inventory`. If `config` is absent or is an R,
    the settings are those of `inventory`. Each release is the first that `versions`, `config` or `inventory` names.
    """
    given = [(each, _model_of(each, path_map)) for each in (config, inventory) if each is not None]
    versions = versions or Versions()
    for _, model in given:
        versions = versions.otherwise(model.versions)
    source, site = given[-1] if given else (None, SiteModel(None))
    if len(given) == 2 and given[0][1].is_configured:
        source, site = None, given[0][1].with_inventory(site)
    elif site.versions != versions and isinstance(source, (Site, SiteModel)):
        # The caller's site keeps its own releases.
        site = site.with_inventory(site)
    site.versions = versions
    return site


def from_config(config: ConfigLike, path_map: Optional[PathMap] = None) -> Document:
    """The inventory that Flux's configuration describes: a TOML file, a folder of them, their mapping, or a `Site`.

    Ranks follow the hosts of `[bootstrap]`, and without those the order in which hosts first appear. `path_map` is as
    for `load_site`. Only a fault that leaves the inventory unknown raises.

    >>> entries = [{"hosts": "oak[1-2],login", "cores": "0-3"}]
    >>> R = from_config({"resource": {"config": entries}, "bootstrap": {"hosts": [{"host": "login,oak[1-2]"}]}})
    >>> str(R.nodelist)
    'login,oak[1-2]'
    """
    return site_of(config, path_map=path_map).inventory


def excluded_ranks(config: ConfigLike, inventory: ConfigLike) -> IdSet:
    """The ranks of an inventory that a configuration's `resource.exclude` names, whether by rank or by host.

    >>> str(excluded_ranks({"resource": {"exclude": "oak[1,3]"}}, rspec.build("oak[1-4]", "0")))
    '0,2'
    """
    return idset_of(site_of(config, inventory).excluded)


def validate_config(
    path: Union[Site, FilePath, Mapping[str, Any]],
    path_map: Optional[PathMap] = None,
    *,
    flux_core: Optional[str] = None,
    fluxion: Optional[str] = None,
) -> dict[str, Report]:
    """Find every fault of a site: a TOML file or a folder of them, with the R and scheduling file that it names.

    The result has a report for each file that was read. A `Site` or a mapping may be given in place of `path`; a
    mapping's report is under "". The other arguments are as for `load_site`. Bad content never raises.

    >>> reports = validate_config({"resource": {"config": [{"hosts": "oak[1-4]", "cores": "0-7"}], "exclude": "oak5"}})
    >>> [(finding.rule, finding.pointer) for finding in reports[""].findings]
    [('exclude-unknown', '/resource/exclude')]
    """
    return checked_site(path, path_map, Versions.parse(flux_core, fluxion))[1]


def checked_site(
    path: Site | FilePath | Mapping[str, Any], path_map: PathMap | None, versions: Versions
) -> tuple[SiteModel | None, dict[str, Report]]:
    """As `validate_config`, with the site that was checked. There is none if its files cannot be parsed."""
    # Most users of a site never check one, and need not pay for importing the checks.
    from .checking import check_site

    if isinstance(path, Site):
        site = path._model.unchecked_copy()
    elif (settings := Settings(path)).is_whole:
        site = SiteModel(settings, path_map)
    else:
        return None, settings.reports()
    site.versions = versions.otherwise(site.versions)
    return site, check_site(site)


def _model_of(given: ConfigLike | SiteModel | bytes, path_map: PathMap | None) -> SiteModel:
    if isinstance(given, SiteModel):
        return given
    if isinstance(given, Site):
        return given._model
    if isinstance(given, (Document, Scheduling)):
        return _site_with_only(given)
    if isinstance(given, bytes) or (isinstance(given, str) and _starts_with_brace(given) and not os.path.exists(given)):
        return _site_with_only(read_r_or_scheduling(given))
    if isinstance(given, Mapping) and _is_r(given):
        return _site_with_only(Scheduling.from_dict(given) if is_bare_scheduling(dict(given)) else from_dict(given))
    if not isinstance(given, (str, os.PathLike, Mapping)):
        kinds = "an rspec.Site, an rspec.Document, or a configuration's path or mapping"
        raise TypeError(f"a configuration or inventory is {kinds}, not {type(given).__name__}")
    settings = Settings(given)
    file = settings.files[0]
    is_lone_json = (
        not isinstance(given, Mapping) and file.name == os.fspath(given) and _starts_with_brace(file.text or "")
    )
    # Flux reads a configuration as JSON only if it is named *.json, but the file of an R may have any name.
    if is_lone_json and (_is_r(settings.merged) or not file.name.endswith((".json", ".toml"))):
        return _site_with_only(read_r_or_scheduling(file.text or ""))
    site = SiteModel(settings, path_map)
    site.note_inputs()
    return site


def _is_r(mapping: Mapping[str, Any]) -> bool:
    """Whether a mapping is an R or a scheduling value. A configuration with a misplaced key is neither."""
    if "execution" in mapping:
        return True
    return any(key in mapping for key in _OTHER_KEYS_OF_R) and not any(table in mapping for table in known_keys())


def read_r_or_scheduling(text: str | bytes) -> Document | Scheduling:
    (found,) = read_or_raise(text, read_document_or_scheduling, several=False)
    assert found is not None
    return found


def _site_with_only(inventory: Document | Scheduling) -> SiteModel:
    return SiteModel(None).with_inventory(to_document(inventory))
