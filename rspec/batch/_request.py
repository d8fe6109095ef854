"""Writing the directives that ask a batch system for an R."""

import math
import re
from fractions import Fraction
from typing import NamedTuple, Optional, Union

from .._document.document import Document
from .._findings.errors import Error
from .._findings.messages import quote
from .._public import public
from ._requirements import Overrides, requirements_of
from ._systems import SystemName, check_options, options_for, system_named

_NUMBER = r"([0-9]{1,15}(?:\.[0-9]{1,15})?)"
_SIZE = re.compile(rf"{_NUMBER} ?(?:([KMGT])(?:I?B)?)?")
_MIB_IN = {"K": Fraction(1, 1024), "M": Fraction(1), "G": Fraction(1024), "T": Fraction(1024**2)}
_DURATION = re.compile(rf"{_NUMBER}(ms|[smhd])?")
_SECONDS_IN = {"ms": Fraction(1, 1000), "s": Fraction(1), "m": Fraction(60), "h": Fraction(3600), "d": Fraction(86400)}
# The form 1:30 is refused: it is minutes and seconds to Slurm, and hours and minutes to OAR.
_CLOCK = re.compile("(?:([0-9]{1,6})-)?([0-9]{1,9}):([0-5]?[0-9]):([0-5]?[0-9])")


@public
class Request(NamedTuple):
    """The result of `request`."""

    directives: tuple[str, ...]
    """The lines to put under the #! line of a job script."""
    notes: tuple[str, ...]
    """A warning for each thing in R that the directives do not ask for, or ask for only roughly."""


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
    """Return the directives that ask `system` for R's resources, queue, account and length of time.

    The time limit is R's expiration less its start time. The start time itself and the order of ranks are not asked
    for. R's `nslots` become tasks, and without them each core is a task. Each attribute of an imported R gets a
    directive if the system has one, and a warning if not. Slurm is asked for a GPU type only if R came from Slurm.

    - `any_hosts` asks for the same numbers of cores and GPUs on any hosts.
    - `any_ids` asks for any cores and GPUs of the same hosts. OAR is asked for cores by `cpuset`, so it needs this
      where a `cpuset` lists several threads, or is not the core's logical number.
    - `memory_per_core` is a number of MiB, or a size in powers of 1024: "1.5G" and "1.5GB" are both 1536 MiB.
    - `time` is a number of seconds, or a length such as "90m", "1.5h", "2d", "1:30:00" or "2-00:00:00".
    - `memory_per_core`, `time`, `queue` and `account` replace R's values. An empty `queue` or `account` asks for none.

    `site` stands for the keywords that name what differs from site to site. OAR takes these:

    - `gpu_property` is the property that numbers a host's GPUs, by default "gpudevice".
    - `memory_per_core_property` is the site's property for the MiB of a core. Without it, memory cannot be asked for
      and gives a warning, which the value "not_applicable" silences.
    - `where` is a condition on properties. It shares one `-p` line with the condition on memory.

    Grid Engine takes these:

    - `parallel_environment` is by default R's, or else any. Its allocation rule decides the slots on each host.
    - `gpu_resource` and `memory_resource` name the site's resources, by default "gpu" and "h_vmem".
    - `exclusive_resource` names the one that gives a job whole hosts, by default "exclusive".

    Raises Error for a name that could break out of a directive. Hosts and queues may have letters, digits, `_`, `.`
    and `-`. Accounts may also have `+`, `@`, `/` and `:`.

    >>> import rspec
    >>> request("pbs", rspec.build("oak[1-2]", cores="0-3"), any_hosts=True, time="90m").directives
    ('#PBS -l select=2:ncpus=4:mpiprocs=4', '#PBS -l place=scatter', '#PBS -l walltime=1:30:00')
    """
    chosen = system_named(system)
    given = check_options(site, "request")
    memory = 0 if memory_per_core is None else _mebibytes(str(memory_per_core))
    seconds = 0 if time is None else _seconds(str(time))
    wanted = requirements_of(R, Overrides(any_hosts, any_ids, memory, seconds, queue, account), system)
    if isinstance(time, str) and re.fullmatch(_NUMBER, time):
        wanted.notes.append(f"the `time` {time} has no unit, and is taken as seconds; write {time}m for minutes")
    directives = chosen.directives(wanted, options_for(chosen, given, wanted.notes))
    return Request(tuple(directives), tuple(dict.fromkeys(wanted.notes + wanted.notes_on_remainder(chosen.title))))


def _mebibytes(size: str) -> int:
    """Rounded up, since no system takes a fraction."""
    parts = _SIZE.fullmatch(size.upper())
    if not parts or not Fraction(parts[1]):
        raise Error(f"the memory per core {quote(size)} is not a size above 0, such as 512M or 1.5G")
    return math.ceil(Fraction(parts[1]) * _MIB_IN[parts[2] or "M"])


def _seconds(length: str) -> int:
    """Read Flux's standard duration (RFC 23), or [D-]H:MM:SS. A fraction of a second is rounded up."""
    total = Fraction(0)
    if parts := _DURATION.fullmatch(length):
        total = Fraction(parts[1]) * _SECONDS_IN[parts[2] or "s"]
    elif parts := _CLOCK.fullmatch(length):
        total += sum(int(part or 0) * _SECONDS_IN[unit] for part, unit in zip(parts.groups(), "dhms"))
    if not total:
        raise Error(f"the `time` {quote(length)} is not a length above 0, such as 90m, 1.5h or 1:30:00")
    return math.ceil(total)
