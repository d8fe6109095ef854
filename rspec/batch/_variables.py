"""The scheduler variables of the Pavilion test harness."""

import shlex
from collections.abc import Iterable, Mapping
from itertools import groupby
from typing import Optional

from .._document.document import Document, parts_of
from .._findings.errors import Error
from .._ids import ranges, spans
from .._ids.hostlist import HostlistLike, runs_of
from .._ids.hostset import HostSet
from .._ids.ranges import Ranges
from .._ids.runs import Run, name_at, run_of
from .._resources import placement
from .._resources.resources import Resources
from ._allocation import short_name
from ._demand import has_label, label, shapes_of, tasks_by_shape


def variables(
    R: Document,
    *,
    inventory: Optional[Document] = None,
    down: Optional[HostlistLike] = None,
    jobs: Optional[Iterable[Document]] = None,
    chunk_size: Optional[int] = None,
) -> dict[str, str]:
    """Pavilion's ten variables for the job that has R. One that cannot be known is empty.

    The nodes of `inventory` are down if their hosts are in `down`, which an inventory from `import_cluster` has
    with it. Of the others, those that are not R's own are busy if one of the `jobs` is on them, and else unused.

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
        "qos": label(R, "qos"),
        "reservation": label(R, "reservation"),
        "partition": R.queue or "",
        "account": label(R, "account"),
        **_node_counts(R, inventory, down, jobs),
        "chunk_size": str(chunk_size or R.nnodes),
    }


def _procs_per_node(R: Document) -> int:
    resources = parts_of(R).resources
    if R.nslots and R.nnodes and R.nslots % R.nnodes == 0:
        return R.nslots // R.nnodes
    if tasks := tasks_by_shape(R.nslots or 0, shapes_of(resources)):
        return min(tasks.values())
    kinds_of_rank = map(dict, spans.grouped(resources.children))
    return min((ranges.size(held["core"].ranges) if "core" in held else 0 for held in kinds_of_rank), default=0)


def _node_counts(
    R: Document, inventory: Optional[Document], down: Optional[HostlistLike], jobs: Optional[Iterable[Document]]
) -> dict[str, str]:
    counts = dict.fromkeys(("down_nodes", "unused_nodes", "busy_nodes"), "")
    if inventory is None:
        return counts
    if down is None and has_label(inventory, "down"):
        down = label(inventory, "down")
    nodes = parts_of(inventory).resources
    up = nodes.ranks
    if down is not None:
        up = ranges.difference(up, _ranks_on(nodes, runs_of(down)))
        counts["down_nodes"] = str(inventory.nnodes - ranges.size(up))
    if jobs is not None:
        # By host, since every imported job numbers its ranks from 0.
        others = ranges.difference(up, _ranks_on(nodes, parts_of(R).resources.runs()))
        hosts = [run for job in jobs for run in parts_of(job).resources.runs()]
        busy = ranges.size(ranges.intersection(others, _ranks_on(nodes, hosts)))
        counts["busy_nodes"] = str(busy)
        if down is not None:
            counts["unused_nodes"] = str(ranges.size(others) - busy)
    return counts


def _ranks_on(nodes: Resources, hosts: list[Run]) -> Ranges:
    """oak1 is oak1.example.org, on either side, but two different domains are two hosts."""
    shortened = list(map(_without_domain, nodes.runs()))
    lengthened = placement.ranks_at(nodes.ranks, HostSet(hosts, likely=shortened).positions_in(shortened))
    return ranges.union(lengthened, nodes.ranks_on([*hosts, *map(_without_domain, hosts)]))


def _without_domain(run: Run) -> Run:
    """As many names, in the same order."""
    prefix, start, stop, width, suffix = run
    first = name_at(run, start)
    if short_name(first) == first:
        return run
    if "." not in prefix:
        return (prefix, start, stop, width, suffix.partition(".")[0])
    return run_of(short_name(first)) if stop - start == 1 else (short_name(first), 0, stop - start, 0, "")


def assignments(values: Mapping[str, str]) -> str:
    """Lines that any POSIX shell can `eval`, and that a terminal can show."""
    return "\n".join(f"{name}={_shell_word(value)}" for name, value in values.items())


def _shell_word(text: str) -> str:
    # A newline stays as it is, since command substitution would drop it.
    stretches = groupby(text, lambda character: character.isprintable() or character == "\n")
    words = [shlex.quote("".join(stretch)) if plain else _printed("".join(stretch)) for plain, stretch in stretches]
    return "".join(words) or "''"


def _printed(text: str) -> str:
    escapes = "".join(f"\\{byte:03o}" for byte in text.encode())
    return f"\"$(printf '{escapes}')\""
