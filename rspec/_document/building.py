"""Making a document from hosts and ids."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Optional

from .._findings.errors import Error
from .._ids.hostlist import Hostlist, HostlistLike
from .._ids.idset import IdSet, IdSetLike
from .._resources.resources import Resources
from .document import Document, document_of
from .editing import assembled
from .io import from_dict
from .parsed import ParsedR


def build(
    hosts: HostlistLike,
    cores: Optional[IdSetLike] = None,
    gpus: Optional[IdSetLike] = None,
    *,
    ranks: Optional[IdSetLike] = None,
    properties: Optional[Mapping[str, IdSetLike]] = None,
    queue: Optional[str] = None,
    starttime: Optional[float] = None,
    expiration: Optional[float] = None,
    nslots: Optional[int] = None,
) -> Document:
    """Return an R in which every host has the same cores and GPUs. Use `|` to combine hosts that differ.

    `cores` and `gpus` are ids, such as "0-7", and at least one of them must be given. Ranks count from 0 unless `ranks`
    is given, and the nth lowest rank gets the nth host. `properties` maps each name to the ranks that have it. The
    other arguments set the keys of the same names. Raises Error if the arguments do not make a valid R.

    >>> build("oak[1-4]", cores="0-7", gpus="0", queue="batch")
    <Document rank[0-3]/core[0-7],gpu0 on oak[1-4], queue 'batch'>
    """
    if isinstance(ranks, (list, tuple)) and list(ranks) != sorted(ranks):
        raise Error("ranks must be in ascending order, as the nth lowest gets the nth host; sort the hosts by rank")
    named = Hostlist(hosts)
    numbered = IdSet(range(len(named)) if ranks is None else ranks)
    children = {}
    for kind, ids in (("core", cores), ("gpu", gpus)):
        if ids is not None and (text := str(IdSet(ids))):
            children[kind] = text
    if named and not children:
        raise Error('the hosts have neither cores nor GPUs; give their ids, such as "0-7"')
    entries = [{"rank": str(numbered), "children": children}] if numbered else []
    document = from_dict({"version": 1, "execution": {"R_lite": entries, "nodelist": [str(named)]}})
    return document.replace(
        properties=properties, queue=queue, starttime=starttime, expiration=expiration, nslots=nslots
    ).normalize()


def document_for(resources: Resources) -> Document:
    """The document that has these resources and nothing else."""
    return document_of(assembled(ParsedR({"version": 1}, resources), resources, None))
