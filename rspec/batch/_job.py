"""Importing one running job as R."""

import os
import re
from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple, Optional, Union

from .._document.building import document_for
from .._document.document import Document
from .._findings.errors import Error
from .._findings.messages import listed, quote
from .._ids import ranges, spans
from .._ids.hostlist import runs_of
from .._ids.ranges import Ranges
from .._public import public
from .._resources import placement
from .._resources.children import children_of
from .._resources.resources import Resources
from .._resources.terms import NO_LIMIT
from ._fields import check_host, hosts_text
from ._interface import JobInfo, Options, Share, count_of, filled, ids_of, sum_of
from ._sources import NotRunning, Sources
from ._systems import (
    TABLE,
    SystemName,
    check_options,
    enclosing_system,
    installed_system,
    options_for,
    system_named,
)

HostField = Literal["NodeName", "NodeHostName"]
"""The field of Slurm's nodes from which R takes its host names."""

# Such as 12, 12_3, 12+1, 12.3 and 12[3].server. The first digit keeps a command from taking it for an option.
_JOB_ID = re.compile(r"[0-9][\w.+@:\[\]-]{0,300}", re.ASCII)


@public
class Imported(NamedTuple):
    """The result of `import_job`."""

    R: Document
    """The job's resources, with one rank for each host."""
    notes: tuple[str, ...]
    """A warning for each thing that is assumed in R or missing from it."""


def import_job(
    system: Optional[SystemName] = None,
    job: Union[str, int, None] = None,
    *,
    environment: Optional[Mapping[str, str]] = None,
    hosts_from: Optional[HostField] = None,
    **site: Optional[str],
) -> Imported:
    """Return the R of a running job. By default that is the job that this process is in, under whichever system.

    Each host is one rank, in the system's order. From outside a Grid Engine job, only the master's place is certain.
    A job in several queues gets the queue of its master or of its first component.

    - `environment` is used in place of `os.environ`.
    - `hosts_from` chooses the field of Slurm's nodes that names R's hosts. The default is NodeName, with a warning
      if NodeHostName differs, since Flux goes by host name. Giving either value silences the warning.
    - `site` stands for the three keywords below, which name what differs from site to site.
    - `gpu_property` is OAR's property that numbers a host's GPUs, by default "gpudevice".
    - `gpu_resource` and `memory_resource` are Grid Engine's resources, by default "gpu" and "h_vmem".

    A job that has its nodes to itself gets all their cores and GPUs, and the attribute `exclusive`. A list of ids or
    hosts that is shorter than the system's own count gives a warning, and the ids are then marked as assumed. So that
    nothing is taken for free, a job in a state that rspec does not know is imported too, with a warning.

    Some jobs need more explanation:

    - Slurm: a heterogeneous job includes every component that still runs, but not the jobs that they submitted. The
      bare id of an array means the task that has that id. Inside a step, the whole job is imported, but without
      `scontrol` only the step's GPUs may be known. Shards and MPS give a warning and no GPU, since R cannot hold part
      of one. MIG instances are GPUs with Slurm's indices, marked as assumed.
    - OAR: a `cpuset` becomes a logical core by the position of its `core` among the host's rows in `oarnodes`. It
      stays a CPU number if either is missing, or if the rows have gaps or are not in hwloc's order.
    - Grid Engine: logical cores come from `binding_inuse`, or from the sockets and cores in the host file. Failing
      those, `$SGE_BINDING` gives CPU numbers. The GPUs are those granted, or else those requested per slot, job or
      host in each request set. A resource that is not consumable gives none. If the job requests a resource with
      another name that looks like GPUs, a warning names it.
    - PBS: vnodes are replaced by their hosts. Cores are counted from `exec_vnode`, since `exec_host` may name a
      service node. Torque's cpusets are always CPU numbers. Without `qstat`, each host has a core for each MPI
      process, except that the first host, and any with as many processes, has `$NCPUS` cores.

    Raises Error if the job is unknown, has not started or has ended, and OSError if a command that is needed cannot be
    run. Inside the job, a command that fails is only a warning, and R lacks what that command would have reported.

    >>> R, notes = import_job(environment={"PATH": "", "JOB_ID": "7", "HOSTNAME": "oak1", "NSLOTS": "2"})
    >>> str(R.nodelist), R.ncores, notes[0]
    ('oak1', 2, 'qstat is not on PATH')
    """
    given = check_options({**site, "hosts_from": hosts_from}, "import")
    environment = os.environ if environment is None else environment
    notes: list[str] = []
    name = enclosing_system(environment, notes) if system is None else system
    if name is None:
        if job is None:
            titles = ", ".join(known.title for known in TABLE.values())
            raise Error(f"this process is not inside a job of a known batch system ({titles}); name one with `job`")
        name = installed_system(environment)
    chosen = system_named(name)
    current = chosen.current_job(environment)
    if job is None and not current:
        raise Error(f"this process is not inside a job of {chosen.title}; name one with `job`")
    job_id = str(current if job is None else job)
    if not _JOB_ID.fullmatch(job_id):
        raise Error(f"{quote(job_id)} is not a job id")
    sources = Sources(environment, inside=job_id == current)
    sources.notes += notes
    return read_job(name, job_id, sources, given)


def read_job(name: str, job: str, sources: Sources, given: Options) -> Imported:
    system = TABLE[name]
    options = options_for(system, given, sources.notes)
    try:
        info = system.read_job(job, sources, options)
        info.shares = one_share_per_host(info, job)
        info.notes += assumptions_in(info.shares).notes("they are the lowest possible and may be another job's")
        R = job_document(name, job, info, resources_of(dict(enumerate(info.shares)), info.aliases))
    except Error as error:
        # A command that failed earlier is often the real cause.
        causes = [] if isinstance(error, NotRunning) else sources.notes
        raise Error(f"{system.title}: " + "; ".join(dict.fromkeys([str(error), *causes]))) from None
    return Imported(R, tuple(dict.fromkeys(sources.notes + info.notes)))


def one_share_per_host(info: JobInfo, job: str) -> list[Share]:
    """Add up the shares of each host. A host with no core is left out, since RFC 20 wants one on every rank."""
    by_host: dict[str, list[Share]] = {}
    for share in info.shares:
        by_host.setdefault(share.host, []).append(share)
    for host in by_host:
        check_host(host)
    shares = [_added_up(parts) for parts in by_host.values()]
    if coreless := [share.host for share in shares if not share.cores]:
        info.notes.append(f"R leaves out {hosts_text(coreless)}, where the job has no core")
    if len(coreless) == len(shares):
        raise Error(f"no cores were found for job {job}")
    return [share for share in shares if share.cores]


def _added_up(shares: Sequence[Share]) -> Share:
    if len(shares) == 1:
        return shares[0]
    return Share(
        shares[0].host,
        sum_of([share.cores for share in shares]),
        sum_of([share.gpus for share in shares]),
        sum(share.memory for share in shares),
        any(share.os_numbered for share in shares),
        ranges.unite([share.known_cores if isinstance(share.cores, int) else share.cores for share in shares]),
    )


class IdAssumptions(NamedTuple):
    """The hosts on which R's ids may not be the true ones, by the reason."""

    os_numbered_cores: list[str]
    counted_cores: list[str]
    counted_gpus: list[str]

    def attributes(self) -> dict[str, str]:
        if self.counted_cores:
            attributes = {"core_ids": "assumed"}
        else:
            attributes = {"core_ids": "os" if self.os_numbered_cores else "exact"}
        if self.counted_gpus:
            attributes["gpu_ids"] = "assumed"
        return attributes

    def notes(self, consequence: str) -> list[str]:
        notes = [
            f"{noun} ids are assumed on {hosts_text(hosts)}: only a count is known, so {consequence}"
            for noun, hosts in (("core", self.counted_cores), ("GPU", self.counted_gpus))
            if hosts
        ]
        if self.os_numbered_cores:
            notes.append(
                f"the core ids are Linux's CPU numbers on {hosts_text(self.os_numbered_cores)}; "
                "Flux reads them as hwloc's logical cores, so it may bind tasks to the wrong ones"
            )
        return notes


def assumptions_in(shares: Sequence[Share]) -> IdAssumptions:
    return IdAssumptions(
        os_numbered_cores=[share.host for share in shares if share.os_numbered and not isinstance(share.cores, int)],
        counted_cores=[share.host for share in shares if isinstance(share.cores, int)],
        counted_gpus=[share.host for share in shares if share.gpus and isinstance(share.gpus, int)],
    )


def resources_of(shares_by_rank: Mapping[int, Share], aliases: Mapping[str, str]) -> Resources:
    ordered = sorted(shares_by_rank.items())
    children = spans.joined(
        (rank, rank + 1, children_of({"core": _core_ids(share), "gpu": ids_of(share.gpus)})) for rank, share in ordered
    )
    ranks = spans.covered(children)
    hosts = runs_of([aliases.get(share.host, share.host) for _, share in ordered])
    return Resources(ranks, children, placement.place(ranks, hosts))


def _core_ids(share: Share) -> Ranges:
    return filled(share.known_cores, share.cores) if isinstance(share.cores, int) else share.cores


def job_document(system: str, job: str, info: JobInfo, resources: Resources) -> Document:
    """The R that has these resources, with the job's queue, times and attributes."""
    start, end = info.starttime, info.expiration
    if not 0 <= start < NO_LIMIT:
        raise Error(f"the start time {start} is not in seconds since 1970")
    if end and end <= start:
        info.notes.append("the job's time limit is 0, which R cannot hold, so R has no expiration")
        end = 0
    # A job that has a start time and no expiration has no time limit, so nothing is missing.
    known = {"queue": info.queue, "start time": start, "expiration": start or end}
    if missing := [noun for noun, value in known.items() if not value]:
        info.notes.append(f"R lacks the job's {listed(missing)}")
    attributes = {
        "name": system,
        "job": job,
        **assumptions_in(info.shares).attributes(),
        **_memory_attribute(info.shares),
        **info.attributes,
    }
    R = document_for(resources).replace(
        attributes={"system": {"scheduler": {key: value for key, value in attributes.items() if value}}},
        queue=info.queue or None,
        starttime=start or None,
        expiration=min(end, NO_LIMIT) or None,
        nslots=info.tasks or None,
    )
    return R.normalize()


def _memory_attribute(shares: Sequence[Share]) -> dict[str, int]:
    """The MiB per core if that is the same whole number on every host, and otherwise the most on any host."""
    per_core = shares[0].memory // count_of(shares[0].cores)
    if all(share.memory == per_core * count_of(share.cores) for share in shares):
        return {"memory_per_core": per_core}
    return {"memory_per_node": max(share.memory for share in shares)}
