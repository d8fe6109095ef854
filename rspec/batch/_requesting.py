"""Asking a batch system for what an R has."""

from __future__ import annotations

import math
import re
from fractions import Fraction
from typing import NamedTuple

from .._document.document import Document
from .._findings.errors import Error
from .._findings.messages import quote
from ._demand import demand_of
from ._systems import given_settings, settings_of, system_named

_SIZE = re.compile(r"([0-9]{1,15}(?:\.[0-9]{1,15})?) ?(?:([KMGT])(?:I?B)?)?").fullmatch
_MIB_IN = {"K": Fraction(1, 1024), "M": Fraction(1), "G": Fraction(1024), "T": Fraction(1024**2)}


class Request(NamedTuple):
    """The lines for the top of a job script, and what they cannot say."""

    directives: tuple[str, ...]
    notes: tuple[str, ...]


def request(
    system: str,
    R: Document,
    *,
    any_hosts: bool = False,
    any_ids: bool = False,
    memory_per_core: str | int | None = None,
    **site: str | None,
) -> Request:
    """The directives that ask `system` for R's resources, queue, account and length of time.

    `any_hosts` asks for the same shape anywhere, and `any_ids` for any cores and GPUs of the same hosts.
    `memory_per_core` is MiB, or a size such as "1.5G". `site` takes the names that a site chooses, such as
    `parallel_environment`: `rspec request --help` lists them.

    >>> import rspec
    >>> request("pbs", rspec.build("oak[1-2]", cores="0-3"), any_hosts=True).directives
    ('#PBS -l select=2:ncpus=4', '#PBS -l place=scatter')
    """
    chosen = system_named(system)
    given = given_settings(site, reading=False)
    memory = 0 if memory_per_core is None else mebibytes(str(memory_per_core))
    demand = demand_of(R, any_hosts=any_hosts, any_ids=any_ids, memory=memory)
    directives = chosen.ask(demand, settings_of(chosen, given, demand.notes))
    return Request(tuple(directives), tuple(dict.fromkeys(demand.notes)))


def mebibytes(size: str) -> int:
    """Rounded up, since no system takes a fraction."""
    parts = _SIZE(size.upper())
    if not parts or not Fraction(parts[1]):
        raise Error(f"the memory per core {quote(size)} is not a size above 0, such as 512M or 1.5G")
    return math.ceil(Fraction(parts[1]) * _MIB_IN[parts[2] or "M"])
