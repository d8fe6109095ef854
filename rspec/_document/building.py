"""Making a document from hosts and ids."""

from __future__ import annotations

from collections.abc import Mapping

from .._findings.errors import Error
from .._ids import ranges, runs
from .._ids.hostlist import HostlistLike, runs_of
from .._ids.idset import IdSetLike, ranges_of
from .._resources import placement
from .._resources.children import children_of
from .._resources.resources import Resources
from .._resources.terms import hosts_for_ranks
from .document import Document, document_of
from .normal import assembled
from .parts import Parts


def build(
    hosts: HostlistLike,
    cores: IdSetLike | None = None,
    gpus: IdSetLike | None = None,
    *,
    ranks: IdSetLike | None = None,
    properties: Mapping[str, IdSetLike] | None = None,
    queue: str | None = None,
    starttime: float | None = None,
    expiration: float | None = None,
    nslots: int | None = None,
) -> Document:
    """An R whose hosts all have the same cores and GPUs. Join unlike hosts with `|`.

    Ranks count from 0 unless given, and the nth lowest gets the nth host. `properties` maps names to ranks.
    """
    if isinstance(ranks, (list, tuple)) and list(ranks) != sorted(ranks):
        raise Error("ranks must rise, since the nth lowest gets the nth host; sort the hosts by rank")
    named = runs_of(hosts)
    total = runs.size(named)
    numbered = ranges_of(range(total) if ranks is None else ranks)
    if ranges.size(numbered) != total:
        raise Error(hosts_for_ranks(total, numbered))
    children = children_of({kind: ranges_of(ids) for kind, ids in (("core", cores), ("gpu", gpus)) if ids is not None})
    if total and not children:
        raise Error('the hosts have neither cores nor GPUs; give their ids, such as "0-7"')
    held = [(start, stop, children) for start, stop in numbered]
    document = document_for(Resources(numbered, held, placement.place(numbered, named)))
    return document.replace(
        properties=properties, queue=queue, starttime=starttime, expiration=expiration, nslots=nslots
    ).normalize()


def document_for(resources: Resources) -> Document:
    """The document that has these resources and nothing else."""
    return document_of(assembled(Parts({"version": 1}, resources), resources, None))
