"""PBS: OpenPBS and PBS Professional, and for reading also Torque. It has not been run against any of them."""

from __future__ import annotations

import re
import time
from collections import Counter
from collections.abc import Mapping

from .._findings.errors import Error
from .._findings.messages import quote
from ._allocation import Allocation, Share
from ._demand import Demand, Shape
from ._fields import duration, ids, is_number, json_object, number, scalars
from ._interface import Site, System
from ._sources import NotRunning, Sources, ended, not_started, unknown

_NOT_STARTED = {"Q", "H", "W", "T", "M"}
_ENDED = {"F", "X", "C"}
_EXEC_HOST = re.compile(r"([^/]+)/([0-9,-]+)(?:\*([0-9]+))?").fullmatch


def _current_job(environment: Mapping[str, str]) -> str | None:
    return environment.get("PBS_JOBID")


def _read(job: str, sources: Sources, site: Site) -> Allocation:
    before = len(sources.notes)
    allocation = sources.command(
        ["qstat", "-f", "-F", "json", job], lambda text: _allocation(parse_json(text, job), job), optional=True
    )
    # Torque has no JSON, and PBS writes it wrongly for some values in a job's environment.
    allocation = allocation or sources.command(
        ["qstat", "-f", job],
        lambda text: _allocation(parse_text(text, job), job),
        complaints={"Unknown Job Id": unknown(job), "Job has finished": ended(job, "F")},
    )
    if allocation is None:
        return _from_node_file(sources)
    del sources.notes[before:]
    return allocation


def parse_json(text: str, job: str) -> dict[str, str]:
    """A job's attributes in `qstat -f -F json`, named as without `-F json`."""
    jobs = json_object(text).get("Jobs")
    for name, record in jobs.items() if isinstance(jobs, dict) else ():
        if _same_job(name, job) and isinstance(record, dict):
            return {**scalars(record), **scalars(record.get("Resource_List"), "Resource_List.")}
    raise unknown(job)


def parse_text(text: str, job: str) -> dict[str, str]:
    """A job's attributes in `qstat -f`, where a long value goes on after a newline and a tab."""
    for chunk in re.split("^Job Id: ", text.replace("\n\t", ""), flags=re.MULTILINE)[1:]:
        if _same_job(chunk.partition("\n")[0].strip(), job):
            return dict(reversed(re.findall(r"^    (\S+) = (.*)", chunk, re.MULTILINE)))
    raise Error(f"its output has no record of job {job}")


def _same_job(one: str, other: str) -> bool:
    """The server's name may be short, long or left out."""
    return re.split("[.@]", one)[0] == re.split("[.@]", other)[0]


def _allocation(attributes: Mapping[str, str], job: str) -> Allocation:
    state = attributes.get("job_state", "")
    if state in _NOT_STARTED or state in _ENDED:
        raise (ended if state in _ENDED else not_started)(job, state)
    if state == "B":
        raise NotRunning(f"job {job} is an array; name one of its subjobs, with its index in the brackets")
    start = _local_time(attributes.get("stime") or attributes.get("start_time", "0"))
    walltime = duration(attributes.get("Resource_List.walltime", "0"), "the walltime")
    return Allocation(
        _shares(attributes),
        queue=attributes.get("queue", ""),
        starttime=start,
        expiration=start + walltime if start and walltime else 0,
        account=attributes.get("Account_Name", ""),
    )


def _local_time(text: str) -> int:
    try:
        return int(text if is_number(text) else time.mktime(time.strptime(text)))
    except (ValueError, OverflowError):
        raise Error(f'the start time is {quote(text)}, not a time such as "Fri Dec 25 17:26:40 2026"') from None


def _shares(attributes: Mapping[str, str]) -> list[Share]:
    text = attributes.get("exec_host", "")
    entries = [found for found in map(_EXEC_HOST, text.split("+")) if found]
    if len(entries) != text.count("+") + 1:
        raise Error(f'exec_host is {quote(text)}, not a list such as "a/0*4+b/0*4"')
    is_pbs = "*" in text or "exec_vnode" in attributes or "Resource_List.select" in attributes
    if is_pbs and all(is_number(entry[2]) for entry in entries):
        # After the slash comes the job's slot on the host, which is no core.
        shares = [Share(entry[1], number(entry[3] or 1, "a count in exec_host")) for entry in entries]
    else:
        shares = [Share(entry[1], ids(entry[2], "a range in exec_host")) for entry in entries]
    hosts = [share.host for share in shares]
    return shares + _chunk_gpus(attributes.get("exec_vnode", ""), hosts) + _torque_gpus(attributes.get("exec_gpus", ""))


def _chunk_gpus(exec_vnode: str, hosts: list[str]) -> list[Share]:
    """Each pair of parentheses is a chunk on the host at that place in exec_host, whatever its vnodes are named."""
    chunks = re.findall(r"\(([^()]*)\)", exec_vnode)
    counts = [sum(number(count, "ngpus") for count in re.findall(":ngpus=([^:+]*)", chunk)) for chunk in chunks]
    if any(counts) and len(chunks) != len(hosts):
        raise Error(f"exec_vnode has {len(chunks):,} chunks, but exec_host has {len(hosts):,}")
    return [Share(host, gpus=count) for host, count in zip(hosts, counts)]


def _torque_gpus(exec_gpus: str) -> list[Share]:
    entries = (entry.rpartition("-gpu/") for entry in exec_gpus.split("+") if entry)
    return [Share(host, gpus=ids(devices, "a GPU in exec_gpus")) for host, _, devices in entries]


def _from_node_file(sources: Sources) -> Allocation:
    counts = Counter(sources.file("PBS_NODEFILE", str.split) or ())
    if counts:
        sources.note("$PBS_NODEFILE counts MPI processes, so the job may have more cores than R")
        sources.note("missing from R: any GPUs")
    return Allocation(
        [Share(host, count) for host, count in counts.items()], queue=sources.variables.get("PBS_QUEUE", "")
    )


def _ask(demand: Demand, site: Site) -> list[str]:
    demand.cannot_ask("PBS", "ids", "qos", "reservation")
    chunks = [f"1:host={name}:{_chunk(shape, demand)}" for name, shape in _by_short_name(demand).items()]
    chunks = chunks or [f"{count}:{_chunk(shape, demand)}" for shape, count in demand.shapes.items()]
    options = [
        ("-l", f"select={'+'.join(chunks)}"),
        ("-l", "place=scatter"),
        ("-l", demand.seconds and f"walltime={demand.walltime}"),
        ("-q", demand.queue),
        ("-A", demand.labels.get("account")),
    ]
    return [f"#PBS {name} {value}" for name, value in options if value]


def _by_short_name(demand: Demand) -> dict[str, Shape]:
    shapes = {}
    for host in demand.hosts:
        is_address = re.fullmatch("[0-9.]+", host.name)
        name = host.name if is_address else host.name.partition(".")[0]
        if name in shapes:
            raise Error(f"PBS knows hosts by their short names, and R has two that are {quote(name)}")
        shapes[name] = host.shape
    return shapes


def _chunk(shape: Shape, demand: Demand) -> str:
    amounts = {"ncpus": shape.cores, "ngpus": shape.gpus, "mem": demand.memory and f"{demand.memory * shape.cores}mb"}
    return ":".join(f"{name}={amount}" for name, amount in amounts.items() if amount)


SYSTEM = System("PBS", "pbsnodes", _current_job, _read, _ask)
