"""The scheduler variables of the Pavilion test harness."""

from __future__ import annotations

import shlex
from collections.abc import Iterable, Mapping
from itertools import groupby

from .._document.document import Document, parts_of
from .._findings.errors import Error
from .._ids import ranges, spans
from .._ids.hostlist import HostlistLike, runs_of
from ._demand import label


def variables(
    R: Document,
    *,
    inventory: Document | None = None,
    down: HostlistLike | None = None,
    jobs: Iterable[Document] | None = None,
    chunk_size: int | None = None,
) -> dict[str, str]:
    """Pavilion's ten variables for the job that has R. One that cannot be known is empty.

    The nodes of `inventory` are down if their hosts are in `down`, else busy if R or one of the other `jobs`
    is on them, else unused.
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
    if R.nslots and R.nnodes and R.nslots % R.nnodes == 0:
        return R.nslots // R.nnodes
    kinds_of_rank = map(dict, spans.grouped(parts_of(R).resources.children))
    return min((ranges.size(held["core"].ranges) if "core" in held else 0 for held in kinds_of_rank), default=0)


def _node_counts(
    R: Document, inventory: Document | None, down: HostlistLike | None, jobs: Iterable[Document] | None
) -> dict[str, str]:
    counts = dict.fromkeys(("down_nodes", "unused_nodes", "busy_nodes"), "")
    if inventory is None:
        return counts
    nodes = parts_of(inventory).resources
    up = nodes.ranks
    if down is not None:
        up = ranges.difference(up, nodes.ranks_on(runs_of(down)))
        counts["down_nodes"] = str(inventory.nnodes - ranges.size(up))
    if jobs is not None:
        # By host, since every imported job numbers its ranks from 0.
        hosts = [run for job in (R, *jobs) for run in parts_of(job).resources.runs()]
        busy = ranges.size(ranges.intersection(up, nodes.ranks_on(hosts)))
        counts["busy_nodes"] = str(busy)
        if down is not None:
            counts["unused_nodes"] = str(ranges.size(up) - busy)
    return counts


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
