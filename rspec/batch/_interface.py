"""What the package of a batch system provides, and the values in which it describes jobs and nodes."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Union

from .._findings.errors import Error
from .._findings.limits import ID_LIMIT
from .._findings.messages import counted, quote
from .._ids import ranges
from .._ids.ranges import Ranges
from .._resources import placement
from ._requirements import Requirements
from ._settings import SiteInfo
from ._sources import NotRunning, Sources

# The value of each of a system's options, by name.
Options = Mapping[str, str]
# The ids of cores or GPUs, or their number where the batch system gives no ids.
IdsOrCount = Union[Ranges, int]


class System(NamedTuple):
    """A batch system. Each has a package that defines one, and a row in `_systems.py`."""

    title: str
    # A program that only this system installs.
    program: str
    # Returns the id of the job that has this environment, if there is one.
    current_job: Callable[[Mapping[str, str]], str | None]
    # Takes the job's id.
    read_job: Callable[[str, Sources, Options], JobInfo]
    # The last argument says whether to read the jobs as well as the nodes.
    read_cluster: Callable[[Sources, Options, bool], ClusterInfo]
    # Returns the nodes without their jobs, and all else that a site needs.
    read_site: Callable[[Sources, Options], tuple[ClusterInfo, SiteInfo]]
    # Returns the lines for a job script, and adds a note to the requirements for whatever they cannot express.
    directives: Callable[[Requirements, Options], list[str]]
    options: tuple[Option, ...] = ()
    queue_noun: str = "queue"


class Option(NamedTuple):
    """Something that differs from site to site. It is a keyword in the library, and an option of the command."""

    name: str
    help: str
    default: str = ""
    metavar: str = "NAME"
    # The commands that take it. "site" is for import with --site.
    commands: tuple[str, ...] = ("request",)
    choices: tuple[str, ...] = ()


class Share(NamedTuple):
    """Cores, GPUs and memory on one host. A job may have several shares of a host, which add up."""

    host: str
    cores: IdsOrCount = ()
    gpus: IdsOrCount = ()
    # In MiB.
    memory: int = 0
    # Whether `cores` has Linux's CPU numbers, and not hwloc's logical cores as R should.
    os_numbered: bool = False
    # Where `cores` is a count, those of them whose ids are known all the same.
    known_cores: Ranges = ()


@dataclass
class JobInfo:
    """What a batch system says of a job. A field that is unknown or unset is empty, or 0."""

    # In the system's own order.
    shares: list[Share]
    queue: str = ""
    starttime: int = 0
    expiration: int = 0
    tasks: int = 0
    # For `attributes.system.scheduler`: the account, the type of GPU and so on.
    attributes: dict[str, str] = field(default_factory=dict)
    # R's name for each host that the system knows by another.
    aliases: Mapping[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    # These two go in the job's record in a snapshot.
    userid: int | None = None
    submitted: int = 0

    def check_count(self, noun: str, listed: int, stated: int, source: str) -> None:
        """Compare the length of a list with the count that `source` gives for it. One that is short is not exact."""
        if listed < stated:
            self.notes.append(f"{source} gives the job {counted(stated, noun)}, but R has only the {listed:,} listed")
            self.attributes["gpu_ids" if noun == "GPU" else "core_ids"] = "assumed"

    def note_unknown_state(self, state: str) -> None:
        self.notes.append(f"rspec does not know the state {quote(state)}, and takes the job to hold what is listed")


class NodeInfo(NamedTuple):
    """What a batch system says of a node."""

    # All that jobs can get of it.
    capacity: Share
    queues: Sequence[str] = ()
    features: Sequence[str] = ()
    # Whether it takes no new jobs, for whatever reason.
    is_down: bool = False

    @property
    def host(self) -> str:
        return self.capacity.host


@dataclass
class ClusterInfo:
    """What a batch system says of a whole cluster."""

    # In the order that their ranks will have.
    nodes: list[NodeInfo]
    # R's name for each host that the system knows by another.
    aliases: Mapping[str, str] = field(default_factory=dict)
    # The running jobs, by the system's own ids. One that cannot be read has the error in its place.
    jobs: dict[str, JobInfo | Error] = field(default_factory=dict)
    # The ids of suspended jobs, whose cores other jobs may be using.
    suspended: list[str] = field(default_factory=list)

    def add_job(self, job: str, read: Callable[[], JobInfo]) -> None:
        """Add the job if it is running. An error in reading it does not stop the import of the others."""
        try:
            self.jobs[job] = read()
        except NotRunning:
            pass
        except Error as error:
            self.jobs[job] = error


def count_of(amount: IdsOrCount) -> int:
    return amount if isinstance(amount, int) else ranges.size(amount)


def ids_of(amount: IdsOrCount) -> Ranges:
    """The ids, numbered from 0 where there is only a count."""
    if not isinstance(amount, int):
        return amount
    return ((0, amount),) if amount else ()


def lowest_ids(ids: Ranges, count: int) -> Ranges:
    """The lowest `count` of the ids, or all of them if there are fewer."""
    return placement.ranks_at(ids, ids_of(count))


def filled(known: Ranges, count: int, free: Ranges = ((0, ID_LIMIT),)) -> Ranges:
    """The known ids, and enough free ones to make up the count. A list that was cut goes on above its last id."""
    above = ranges.difference(free, ids_of(known[-1][1] if known else 0))
    for candidates in (above, ranges.difference(free, ranges.union(above, known))):
        known = ranges.union(known, lowest_ids(candidates, max(0, count - ranges.size(known))))
    return known


def sum_of(amounts: Sequence[IdsOrCount]) -> IdsOrCount:
    """The union of the ids, or only their number if any of the amounts is a count."""
    known = ranges.merge(pair for amount in amounts if not isinstance(amount, int) for pair in amount)
    count = sum(amount for amount in amounts if isinstance(amount, int))
    return count + ranges.size(known) if count else known
