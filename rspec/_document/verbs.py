"""The subcommands of `flux R` that are not operators or methods of a Document."""

from typing import NamedTuple

from .._findings.errors import Error
from .._ids import ranges
from .._public import public
from .._resources.terms import ranks_text
from . import operations
from .building import document_for
from .document import Document, document_of, parsed_r


@public
class Verification(NamedTuple):
    """The result of `verify`, which is true if nothing is missing.

    `missing` has the resources that were expected and not found. `extra` has those that were found and not expected.
    """

    missing: Document
    extra: Document

    @property
    def ok(self) -> bool:
        """Whether nothing is missing. Extra resources do not count against it."""
        return not self.missing.nnodes

    def __bool__(self) -> bool:
        return self.ok


def append(first: Document, *others: Document) -> Document:
    """Return the union of the documents, as `flux R append` does.

    Raises Error if two of them share a core, GPU or other child.

    >>> append(rspec.build("oak1", "0-1"), rspec.build("oak1", "2-3"))
    <Document rank0/core[0-3] on oak1>
    """
    return document_of(operations.united([parsed_r(first), *map(parsed_r, others)], refuse_overlap=True))


def verify(expected: Document, actual: Document) -> Verification:
    """Compare each rank of `actual` with the same rank of `expected`, as `flux R verify` does.

    Raises Error if `actual` is empty, has a rank that `expected` does not, or has a different host at some rank.

    >>> verify(rspec.build("oak[1-4]", "0-7"), rspec.build("oak2", "0-5", ranks="1")).missing
    <Document rank1/core[6-7] on oak2>
    """
    wanted, found = parsed_r(expected).resources, parsed_r(actual).resources
    if not found.ranks:
        raise Error("the actual R has no ranks to verify")
    if unknown := ranges.difference(found.ranks, wanted.ranks):
        raise Error(f"{ranks_text(unknown)} not found in expected ranks")
    missing = wanted.select(found.ranks).difference(found)
    return Verification(document_for(missing), document_for(found.difference(wanted)))
