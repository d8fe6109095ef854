"""The type aliases that rspec's signatures use, for your own annotations."""

from ._config.hwloc import Xml
from ._config.model import PathMap
from ._config.site import ConfigLike
from ._document.checker import Role
from ._document.reference import SchemaName
from ._findings.rules.rule import Severity
from ._ids.hostlist import HostlistLike
from ._ids.idset import IdSetLike
from ._inventories.changes import ChangeKind
from ._inventories.groups import Groups
from ._inventories.hardware import XmlByHost
from ._os.files import FilePath, PathOrFile
from ._plan.action import Action
from ._plan.admission import Verdict
from ._plan.harm import Fate
from ._pool.jobspec import Jobspec
from ._pool.order import PlacementPolicy
from ._recovery.results import ProblemKind, QueueSource, SchedulerName
from ._render.difference import DifferenceKind
from ._render.drawing import PictureFormat
from ._render.export import ExportFormat
from ._resources.selection import PropertyRanks

__all__ = [
    "Action",
    "ChangeKind",
    "ConfigLike",
    "DifferenceKind",
    "ExportFormat",
    "Fate",
    "FilePath",
    "Groups",
    "HostlistLike",
    "IdSetLike",
    "Jobspec",
    "PathMap",
    "PathOrFile",
    "PictureFormat",
    "PlacementPolicy",
    "ProblemKind",
    "PropertyRanks",
    "QueueSource",
    "Role",
    "SchedulerName",
    "SchemaName",
    "Severity",
    "Verdict",
    "Xml",
    "XmlByHost",
]
