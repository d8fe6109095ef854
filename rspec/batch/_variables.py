"""The scheduler variables of the Pavilion test harness."""

import shlex
from collections.abc import Iterable, Mapping
from typing import Optional

from .._config.site import ConfigLike, site_of
from .._document.document import Document, parsed_r
from .._findings.errors import Error
from .._ids import ranges, spans
from .._ids.hostlist import HostlistLike, runs_of
from .._ids.hostset import HostSet
from .._ids.ranges import Ranges
from .._ids.runs import Run, name_at, run_of
from .._resources import placement
from .._resources.resources import Resources
from ._fields import short_name
from ._requirements import attribute, cores_and_gpus, scheduler_attributes, shapes_of, tasks_by_shape


def variables(
    R: Document,
    *,
    inventory: Optional[ConfigLike] = None,
    down: Optional[HostlistLike] = None,
    jobs: Optional[Iterable[Document]] = None,
    chunk_size: Optional[int] = None,
) -> dict[str, str]:
    """Return the ten scheduler variables of the Pavilion test harness, for the job that has R.

    Each value is a string, which is empty if it cannot be known.

    - `num_nodes` is the number of ranks. So is `chunk_size`, unless it is given.
    - `procs_per_node` is the number of tasks (`nslots`) on a rank. If the ranks differ and the tasks are of one size,
      it is the fewest tasks on a rank. Otherwise it is the fewest cores on a rank.
    - `partition`, `account`, `qos` and `reservation` are R's queue and attributes.
    - `down_nodes` counts the nodes of `inventory` whose hosts are in `down`. For an inventory from `import_cluster`,
      `down` is by default the hosts that were down at the import.
    - `busy_nodes` counts the other nodes that any of `jobs` is on, and `unused_nodes` counts the rest.

    `inventory` is a `Site`, an R, scheduling data or Flux's configuration. Its excluded hosts count like any others.

    R's own nodes are neither busy nor unused, since Pavilion's busy nodes are those that other jobs kept from this
    one. So `jobs` may include the job itself. `oak1` and `oak1.example.org` count as one host.

    >>> import rspec
    >>> mine, other = rspec.build("oak[1-2]", "0-3"), rspec.build("oak3", "0")
    >>> found = variables(mine, inventory=rspec.build("oak[1-8]", "0-3"), down="oak8", jobs=[other])
    >>> [found[name] for name in ("num_nodes", "procs_per_node", "down_nodes", "busy_nodes", "unused_nodes")]
    ['2', '4', '1', '1', '4']
    """
    if chunk_size is not None and chunk_size < 1:
        raise Error(f"the chunk size is {chunk_size}; it must be at least 1")
    return {
        "num_nodes": str(R.nnodes),
        "procs_per_node": str(_procs_per_node(R)),
        "qos": attribute(R, "qos"),
        "reservation": attribute(R, "reservation"),
        "partition": R.queue or "",
        "account": attribute(R, "account"),
        **_node_counts(R, None if inventory is None else site_of(inventory).base_inventory, down, jobs),
        "chunk_size": str(chunk_size or R.nnodes),
    }


def _procs_per_node(R: Document) -> int:
    resources = parsed_r(R).resources
    if R.nslots and R.nnodes and R.nslots % R.nnodes == 0:
        return R.nslots // R.nnodes
    if tasks := tasks_by_shape(R.nslots or 0, shapes_of(resources)):
        return min(tasks.values())
    return min((ranges.size(cores) for cores, _ in map(cores_and_gpus, spans.grouped(resources.children))), default=0)


def _node_counts(
    R: Document, inventory: Optional[Document], down: Optional[HostlistLike], jobs: Optional[Iterable[Document]]
) -> dict[str, str]:
    counts = dict.fromkeys(("down_nodes", "unused_nodes", "busy_nodes"), "")
    if inventory is None:
        return counts
    if down is None and "down" in scheduler_attributes(inventory):
        down = attribute(inventory, "down")
    nodes = parsed_r(inventory).resources
    up = nodes.ranks
    if down is not None:
        up = ranges.difference(up, _ranks_on(nodes, runs_of(down)))
        counts["down_nodes"] = str(inventory.nnodes - ranges.size(up))
    if jobs is not None:
        # Jobs are matched by host, since every imported job numbers its ranks from 0.
        others = ranges.difference(up, _ranks_on(nodes, parsed_r(R).resources.runs()))
        hosts = [run for job in jobs for run in parsed_r(job).resources.runs()]
        busy = ranges.size(ranges.intersection(others, _ranks_on(nodes, hosts)))
        counts["busy_nodes"] = str(busy)
        if down is not None:
            counts["unused_nodes"] = str(ranges.size(others) - busy)
    return counts


def _ranks_on(nodes: Resources, hosts: list[Run]) -> Ranges:
    """The ranks on these hosts. Either side may leave out the domain, but two different domains are two hosts."""
    short_nodes = list(map(_without_domain, nodes.runs()))
    positions = HostSet(hosts, likely=short_nodes).positions_in(short_nodes)
    by_short_name = placement.ranks_at(nodes.ranks, positions)
    return ranges.union(by_short_name, nodes.ranks_on([*hosts, *map(_without_domain, hosts)]))


def _without_domain(run: Run) -> Run:
    """The short name of each host in the run, in the same order."""
    prefix, start, stop, width, suffix = run
    first = name_at(run, start)
    if short_name(first) == first:
        return run
    if "." not in prefix:
        return (prefix, start, stop, width, suffix.partition(".")[0])
    if stop - start == 1:
        return run_of(short_name(first))
    # The number is in the domain, as in ash.r[1-2].org, so one short name repeats.
    return (short_name(first), 0, stop - start, 0, "")


def assignments(values: Mapping[str, str]) -> str:
    """A line for each value, which any POSIX shell can `eval` and a terminal can show."""
    return "\n".join(_assignment(name, value) for name, value in values.items())


def _assignment(name: str, value: str) -> str:
    if value.isprintable():
        return f"{name}={shlex.quote(value)}"
    octets = value.encode(errors="surrogatepass")
    escaped = "".join(chr(octet) if bytes([octet]).isalnum() else f"\\{octet:03o}" for octet in octets)
    if value.endswith("\n"):
        # Command substitution drops the newlines at the end, so a full stop guards them.
        return f"{name}=\"$(printf '{escaped}.')\"; {name}=${{{name}%.}}"
    return f"{name}=\"$(printf '{escaped}')\""
