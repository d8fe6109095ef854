"""What a sync did."""

from collections import defaultdict
from typing import Literal, NamedTuple, Union, get_args

from .._document.document import Document
from .._document.scheduling import Scheduling
from .._findings.messages import printable, quote
from .._ids import ranges
from .._ids.abridging import abridged
from .._ids.hostlist import Hostlist, hostlist_of
from .._ids.idset import IdSet, idset_of
from .._ids.runs import run_of
from .._public import public
from .._resources.terms import ranks_text

Kind = Literal[
    "host-removed",
    "host-added",
    "rank-changed",
    "children-removed",
    "children-added",
    "property-removed",
    "property-added",
    "group-removed",
    "gaps-closed",
]


@public
class Change(NamedTuple):
    """One thing that `sync` did, with all the hosts that it was done to.

    `what` is the children, the property, the path of a group or of the new hosts' parent, or the former ranks.
    Removed hosts come with the ranks that they had, and without names if the data had none.
    """

    kind: Kind
    hosts: Hostlist
    ranks: IdSet
    what: str
    message: str
    # Whether a place was chosen with nothing sure to go by.
    is_guess: bool

    def __str__(self) -> str:
        return self.message


@public
class Synced(NamedTuple):
    """`result` has the form that was given. With no `changes`, its scheduling data is what was given."""

    result: Union[Document, Scheduling]
    changes: tuple[Change, ...]


GUESSED_DOMAINS = ", with a guess at which socket or NUMA domain has what"
_SENTENCES: dict[Kind, str] = {
    "host-removed": "remove {hosts}",
    "host-added": "add {hosts}",
    "rank-changed": "renumber {hosts} from {former} to {ranks}",
    "children-removed": "take {what} from {hosts}",
    "children-added": "give {hosts} {what}",
    "property-removed": "take the property {quoted} from {hosts}",
    "property-added": "give {hosts} the property {quoted}",
    "group-removed": "remove {what}, which held only {hosts}",
    "gaps-closed": "close the gaps in vertex ids, as rv1_shorthand needs",
}


class _Deed(NamedTuple):
    kind: Kind
    what: str
    how: str
    is_guess: bool


class Journal:
    """Collects what is done to each host, and joins the hosts to which the same was done."""

    def __init__(self) -> None:
        self._hosts: dict[_Deed, list[tuple[int, str]]] = defaultdict(list)
        self._former_ranks: list[int] = []

    def note(
        self, kind: Kind, rank: int = -1, host: str = "", what: str = "", how: str = "", is_guess: bool = False
    ) -> None:
        """`how` ends the message. The rank and the host are left out where they are not known."""
        self._hosts[_Deed(kind, what, how, is_guess)].append((rank, host))

    def note_rank(self, rank: int, host: str, former: int) -> None:
        self.note("rank-changed", rank, host)
        self._former_ranks.append(former)

    def changes(self) -> tuple[Change, ...]:
        order = get_args(Kind)
        return tuple(map(self._change, sorted(self._hosts, key=lambda deed: order.index(deed.kind))))

    def _change(self, deed: _Deed) -> Change:
        noted = sorted(self._hosts[deed])
        hosts = hostlist_of([run_of(host) for _, host in noted if host])
        ranks = ranges.from_ids(rank for rank, _ in noted if rank >= 0)
        former = (
            ranges.from_ids(rank for rank in self._former_ranks if rank >= 0) if deed.kind == "rank-changed" else ()
        )
        sentence = _SENTENCES[deed.kind].format(
            hosts=abridged(str(hosts)) if hosts else ranks_text(ranks),
            ranks=ranks_text(ranks),
            former=ranks_text(former) if former else "no rank",
            what=abridged(deed.what, 100),
            quoted=quote(deed.what),
        )
        what = deed.what or ranges.to_text(former)
        return Change(deed.kind, hosts, idset_of(ranks), what, printable(sentence + deed.how), deed.is_guess)
