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

# Changes are listed in this order.
ChangeKind = Literal[
    "host-removed",
    "host-added",
    "rank-changed",
    "children-removed",
    "children-added",
    "property-removed",
    "property-added",
    "group-removed",
    "vertex-removed",
    "rank-removed",
    "gaps-closed",
]


@public
class Change(NamedTuple):
    """One thing that `sync` did, with all the hosts that it was done to.

    `kind` says what was done, and `what` to which thing:

    - "host-removed": `what` is empty, and `ranks` are those that the hosts had.
    - "host-added": the path of the new nodes' parent, or nothing in TreePool's data.
    - "rank-changed": the former ranks.
    - "children-removed", "children-added": the cores and GPUs, as in "core[0-3],gpu0".
    - "property-removed", "property-added": the property.
    - "group-removed": the path of a rack or other group that was left empty.
    - "vertex-removed": the path of a core or GPU that was in no node, or had no id of its own.
    - "rank-removed": the path of a rack or other group that had a rank.
    - "gaps-closed": nothing. Vertices were given ids without gaps, as "rv1_shorthand" needs.

    `hosts` is empty if the data has no names for the `ranks`. `message` says it all in a sentence, and is what `str`
    gives. `is_guess` is true if a new node, core or GPU was placed with nothing sure to go by.
    """

    kind: ChangeKind
    hosts: Hostlist
    ranks: IdSet
    what: str
    message: str
    is_guess: bool

    def __str__(self) -> str:
        return self.message


@public
class Synced(NamedTuple):
    """What `sync` returns: the `result`, of the type that was given, and the `changes` that made it.

    If there are no changes, the result has the scheduling data that was given.
    """

    result: Union[Document, Scheduling]
    changes: tuple[Change, ...]


GUESSED_DOMAINS = ", with a guess at which socket or NUMA domain has what"
_SENTENCES: dict[ChangeKind, str] = {
    "host-removed": "remove {hosts}",
    "host-added": "add {hosts}",
    "rank-changed": "renumber {hosts} from {former} to {ranks}",
    "children-removed": "take {what} from {hosts}",
    "children-added": "give {hosts} {what}",
    "property-removed": "take the property {quoted} from {hosts}",
    "property-added": "give {hosts} the property {quoted}",
    "group-removed": "remove {what}, which held only {hosts}",
    "vertex-removed": "remove {what}, which R_lite cannot list",
    "rank-removed": "remove the rank of {what}, which is not a node",
    "gaps-closed": "close the gaps in vertex ids, as rv1_shorthand needs",
}


class _Edit(NamedTuple):
    """A change without its hosts."""

    kind: ChangeKind
    what: str
    detail: str
    is_guess: bool


class ChangeLog:
    """Collects what is done to each host, and makes one Change for all hosts to which the same was done."""

    def __init__(self) -> None:
        self._hosts: dict[_Edit, list[tuple[int, str]]] = defaultdict(list)
        self._former_ranks: list[int] = []

    def note(
        self, kind: ChangeKind, rank: int = -1, host: str = "", what: str = "", detail: str = "", is_guess: bool = False
    ) -> None:
        """`detail` ends the message. The rank and the host are left out where they are not known."""
        self._hosts[_Edit(kind, what, detail, is_guess)].append((rank, host))

    def note_rank(self, rank: int, host: str, former: int) -> None:
        self.note("rank-changed", rank, host)
        if former >= 0:
            self._former_ranks.append(former)

    def changes(self) -> tuple[Change, ...]:
        order = get_args(ChangeKind)
        return tuple(map(self._change, sorted(self._hosts, key=lambda edit: order.index(edit.kind))))

    def _change(self, edit: _Edit) -> Change:
        noted = sorted(self._hosts[edit])
        hosts = hostlist_of([run_of(host) for _, host in noted if host])
        ranks = ranges.from_ids(rank for rank, _ in noted if rank >= 0)
        former = ranges.from_ids(self._former_ranks) if edit.kind == "rank-changed" else ()
        sentence = _SENTENCES[edit.kind].format(
            hosts=abridged(str(hosts)) if hosts else ranks_text(ranks),
            ranks=ranks_text(ranks),
            former=ranks_text(former) if former else "no rank",
            what=abridged(edit.what, 100),
            quoted=quote(edit.what),
        )
        what = edit.what or ranges.to_text(former)
        return Change(edit.kind, hosts, idset_of(ranks), what, printable(sentence + edit.detail), edit.is_guess)
