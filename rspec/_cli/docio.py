"""Documents in and out, for every command that needs them free of errors."""

from __future__ import annotations

import sys
from collections.abc import Mapping, Sequence
from typing import NamedTuple, TypeVar

import rspec

from .._document.document import Document, document_of, writer_of
from .._document.io import dumps, read_document_or_scheduling, to_document
from .._document.reader import Reader, read_document, read_text
from .._document.scheduling import Scheduling, scheduling_of
from .._findings.errors import Error
from .._findings.findings import Findings
from .._findings.messages import printable
from .reports import print_findings
from .sites import is_config
from .streams import Refused, about, name_of, or_stdin, read_input, working, write

T = TypeVar("T")


def parse_documents(data: str | bytes, path: str) -> list[Document]:
    """The documents of a file. If it has errors, they are printed as `validate` prints them."""
    return [document_of(parts) for parts in _parse(data, path, read_document)]


def parse_either(data: str | bytes, path: str) -> list[Document | Scheduling]:
    """As `parse_documents`, but each value may also be a bare scheduling one."""
    return _parse(data, path, read_document_or_scheduling)


def parse_one(data: str | bytes, path: str) -> Document | Scheduling:
    """As `parse_either`, for a file that must hold just one value."""
    return _only(parse_either(data, path), path)


class Inputs(NamedTuple):
    """The documents of some files. A bare graph stands for the R of what it holds."""

    documents: list[Document]
    # Whether the first was a bare graph. If so, the result is written as one too.
    is_bare: bool

    def write(self, result: Document, output: str | None) -> None:
        writer = writer_of(result) if self.is_bare else None
        write_document(scheduling_of(writer) if writer else result, output)


def read_inputs(paths: Sequence[str | None]) -> Inputs:
    values = [(path, value) for path in or_stdin(paths) for value in parse_either(read_input(path), path)]
    documents = []
    for path, value in values:
        with about(path):
            documents.append(to_document(value))
    return Inputs(documents, isinstance(values[0][1], Scheduling))


def read_documents(paths: Sequence[str | None]) -> list[Document]:
    return read_inputs(paths).documents


def read_one(path: str | None) -> Document:
    return _only(read_documents([path]), path)


def read_either(path: str | None) -> Document | Scheduling:
    (name,) = or_stdin([path])
    return parse_one(read_input(name), name)


def read_inventory(path: str, path_map: Mapping[str, str] | None = None) -> Document:
    """What `--inventory` names: an R, a bare scheduling file, or a configuration."""
    if is_config(path):
        with working("reading the configuration"):
            return rspec.from_config(path, path_map)
    return read_one(path)


def write_document(document: Document | Scheduling, output: str | None) -> None:
    with working("writing"):
        text = dumps(document)
    write(text, output)


def _parse(data: str | bytes, path: str, reader: Reader[T | None]) -> list[T]:
    findings = Findings()
    with working(f"reading {name_of(path)}"):
        found, text = read_text(data, reader, findings, several=True)
        report = findings.report(text) if findings.errors else None
    if report is not None:
        print_findings(name_of(path), report, text, "text", sys.stderr)
        raise Refused
    return [value for value in found if value is not None]


def _only(values: list[T], path: str | None) -> T:
    if len(values) > 1:
        where = printable(name_of(path or "-"))
        raise Error(f"{where} holds {len(values):,} documents, and this takes one; `rspec decode` unites them")
    return values[0]
