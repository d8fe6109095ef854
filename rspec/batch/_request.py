"""The request to a batch system for what an R has."""

import math
import re
from fractions import Fraction
from typing import NamedTuple, Optional, Union

from .._document.document import Document
from .._findings.errors import Error
from .._findings.messages import quote
from .._public import public
from ._demand import Wishes, demand_of
from ._systems import SystemName, given_settings, settings_of, system_named

_NUMBER = r"([0-9]{1,15}(?:\.[0-9]{1,15})?)"
_SIZE = re.compile(rf"{_NUMBER} ?(?:([KMGT])(?:I?B)?)?").fullmatch
_MIB_IN = {"K": Fraction(1, 1024), "M": Fraction(1), "G": Fraction(1024), "T": Fraction(1024**2)}
_DURATION = re.compile(rf"{_NUMBER}(ms|[smhd])?").fullmatch
_SECONDS_IN = {"ms": Fraction(1, 1000), "s": Fraction(1), "m": Fraction(60), "h": Fraction(3600), "d": Fraction(86400)}
# Not 1:30, which is minutes and seconds to Slurm, and hours and minutes to OAR.
_CLOCK = re.compile("(?:([0-9]{1,6})-)?([0-9]{1,9}):([0-5]?[0-9]):([0-5]?[0-9])").fullmatch


@public
class Request(NamedTuple):
    """The lines for the top of a job script, and what they cannot say."""

    directives: tuple[str, ...]
    notes: tuple[str, ...]


def request(
    system: SystemName,
    R: Document,
    *,
    any_hosts: bool = False,
    any_ids: bool = False,
    memory_per_core: Union[str, int, None] = None,
    time: Union[str, float, None] = None,
    queue: Optional[str] = None,
    account: Optional[str] = None,
    **site: Optional[str],
) -> Request:
    """The directives that ask `system` for R's resources, queue, account and length of time.

    `any_hosts` asks for the same shape anywhere, and `any_ids` for any cores and GPUs of the same hosts.
    `memory_per_core` is MiB, or a size such as "1.5G". `time` is seconds, or a length such as "90m" or "1:30:00".
    These two, `queue` and `account` take the place of R's own; an empty `queue` or `account` asks for none.
    `site` takes the names that a site chooses, such as `parallel_environment`: `rspec request --help` lists them.

    >>> import rspec
    >>> request("pbs", rspec.build("oak[1-2]", cores="0-3"), any_hosts=True, time="90m").directives
    ('#PBS -l select=2:ncpus=4:mpiprocs=4', '#PBS -l place=scatter', '#PBS -l walltime=1:30:00')
    """
    chosen = system_named(system)
    given = given_settings(site, reading=False)
    memory = 0 if memory_per_core is None else _mebibytes(str(memory_per_core))
    seconds = 0 if time is None else _seconds(str(time))
    demand = demand_of(R, Wishes(any_hosts, any_ids, memory, seconds, queue, account), system)
    if isinstance(time, str) and re.fullmatch(_NUMBER, time):
        demand.notes.append(f"the `time` {time} has no unit, and is taken as seconds; write {time}m for minutes")
    directives = chosen.ask(demand, settings_of(chosen, given, demand.notes))
    return Request(tuple(directives), tuple(dict.fromkeys(demand.notes + demand.unsaid(chosen.title))))


def _mebibytes(size: str) -> int:
    """Rounded up, since no system takes a fraction."""
    parts = _SIZE(size.upper())
    if not parts or not Fraction(parts[1]):
        raise Error(f"the memory per core {quote(size)} is not a size above 0, such as 512M or 1.5G")
    return math.ceil(Fraction(parts[1]) * _MIB_IN[parts[2] or "M"])


def _seconds(length: str) -> int:
    """Flux's standard duration (RFC 23), or [D-]H:MM:SS."""
    total = Fraction(0)
    if parts := _DURATION(length):
        total = Fraction(parts[1]) * _SECONDS_IN[parts[2] or "s"]
    elif parts := _CLOCK(length):
        total += sum(int(part or 0) * _SECONDS_IN[unit] for part, unit in zip(parts.groups(), "dhms"))
    if not total:
        raise Error(f"the `time` {quote(length)} is not a length above 0, such as 90m, 1.5h or 1:30:00")
    return math.ceil(total)
