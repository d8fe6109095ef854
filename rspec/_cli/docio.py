"""Documents in and out, for every command that needs them free of errors."""

from __future__ import annotations

import sys
from collections.abc import Sequence

from .._document.document import Document, document_of
from .._document.io import dumps
from .._document.reader import read_document, read_text
from .._findings.errors import Error
from .._findings.findings import Findings
from .._findings.messages import printable
from .progress import working
from .streams import Refused, name_of, or_stdin, read_input, write


def parse_documents(data: str | bytes, path: str) -> list[Document]:
    """The documents of a file. If it has errors, they are printed as `validate` prints them."""
    findings = Findings()
    with working(f"reading {name_of(path)}"):
        found, text = read_text(data, read_document, findings, several=True)
        report = findings.report(text) if findings.errors else None
    if report is not None:
        from .reports import print_findings

        print_findings(name_of(path), report, text, "text", sys.stderr)
        raise Refused
    return [document_of(parts) for parts in found if parts]


def read_documents(paths: Sequence[str | None]) -> list[Document]:
    return [document for path in or_stdin(paths) for document in parse_documents(read_input(path), path)]


def read_one(path: str | None) -> Document:
    documents = read_documents([path])
    if len(documents) > 1:
        where = printable(name_of(path or "-"))
        raise Error(f"{where} holds {len(documents):,} documents, and this takes one; `rspec decode` unites them")
    return documents[0]


def write_document(document: Document, output: str | None) -> None:
    with working("writing"):
        text = dumps(document)
    write(text, output)
