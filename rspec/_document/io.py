"""Documents from and to text, files and mappings."""

from __future__ import annotations

import io
import json
import os
from collections.abc import Mapping
from typing import Any, Optional, Union

from .._findings.errors import Error
from .._findings.findings import Findings
from .._json import values
from .._json.copying import checked_copy
from .._os import files
from .._os.files import PathOrFile
from .document import Document, data_of, document_of, writer_of
from .normal import assembled
from .parts import Parts
from .reader import is_bare_scheduling, read_bare_scheduling, read_document, read_or_raise
from .scheduling import Scheduling, scheduling_of


def loads(text: Union[str, bytes]) -> Document:
    """Read one document from JSON text. Errors raise InvalidDocument, which lists them all.

    >>> loads('{"version":1,"execution":{"R_lite":[{"rank":"0","children":{"core":"0-3"}}],"nodelist":["oak1"]}}')
    <Document rank0/core[0-3] on oak1>
    """
    if not isinstance(text, (str, bytes, bytearray)):
        raise TypeError(f"loads takes str or bytes, not {type(text).__name__}; see load and from_dict")
    return documents_in(text if isinstance(text, str) else bytes(text), several=False)[0]


def load(file: PathOrFile) -> Document:
    """Read one document from a path or an open file."""
    return documents_in(files.read(file), several=False)[0]


def load_all(file: PathOrFile) -> list[Document]:
    """Read a file that holds one document or several, one after another."""
    return documents_in(files.read(file), several=True)


def from_dict(mapping: Mapping[str, Any]) -> Document:
    """Read a document from its JSON value, which is copied."""
    findings = Findings()
    parts = read_document(checked_copy(mapping, (), findings), findings)
    findings.raise_errors()
    assert parts
    return document_of(parts)


def from_scheduling(scheduling: Scheduling) -> Document:
    """The R of the hosts, cores, GPUs and properties that Fluxion's graph has, with that graph in it."""
    writer = writer_of(scheduling)
    resources = writer.implied_resources() if writer else None
    if not writer or not resources:
        raise Error("only a graph that gives each node a host name and a rank of its own can stand for an R")
    return document_of(assembled(Parts({"version": 1}, resources), resources, writer.normalized()))


def dumps(document: Union[Document, Scheduling], indent: Optional[int] = None) -> str:
    """The document as JSON text: on one line as Flux writes it, or indented.

    >>> dumps(rspec.build("oak1", "0"))
    '{"version":1,"execution":{"R_lite":[{"rank":"0","children":{"core":"0"}}],"nodelist":["oak1"]}}'
    """
    data = data_of(document)
    return values.to_json(data) if indent is None else json.dumps(values.copy(data), indent=indent)


def dump(document: Union[Document, Scheduling], file: PathOrFile, indent: Optional[int] = None) -> None:
    """Write the document and a newline. A path is replaced atomically."""
    text = dumps(document, indent) + "\n"
    if isinstance(file, (str, os.PathLike)):
        files.write_atomically(file, text.encode())
    elif isinstance(file, (io.RawIOBase, io.BufferedIOBase)) or "b" in str(getattr(file, "mode", "")):
        files.write_all(file, text.encode())
    elif isinstance(getattr(file, "buffer", None), io.RawIOBase):
        # Such as standard output under `python -u`, whose text layer passes over a short write.
        file.flush()
        files.write_all(file.buffer, text.encode())  # type: ignore[attr-defined]
    else:
        file.write(text)


def documents_in(data: str | bytes, *, several: bool) -> list[Document]:
    return [document_of(parts) for parts in read_or_raise(data, read_document, several=several) if parts]


def to_document(source: Document | Scheduling | Mapping[str, Any] | str | bytes) -> Document:
    if isinstance(source, Document):
        return source
    if isinstance(source, Scheduling):
        return from_scheduling(source)
    return loads(source) if isinstance(source, (str, bytes)) else from_dict(source)


def read_document_or_scheduling(value: Any, findings: Findings) -> Document | Scheduling | None:
    if is_bare_scheduling(value):
        writer = read_bare_scheduling(value, findings)
        return scheduling_of(writer) if writer else None
    parts = read_document(value, findings)
    return document_of(parts) if parts else None
