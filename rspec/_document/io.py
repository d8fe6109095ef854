"""Documents from and to text, files and mappings."""

from __future__ import annotations

import io
import json
import os
import re
from collections.abc import Mapping
from typing import Any, Optional, Union

from .._findings.errors import Error
from .._findings.findings import Findings
from .._json import values
from .._json.copying import checked_copy
from .._os import files
from .._os.files import PathOrFile
from .document import Document, data_of, document_of, writer_of
from .editing import assembled
from .parsed import ParsedR
from .reader import is_bare_scheduling, read_bare_scheduling, read_document, read_or_raise
from .scheduling import Scheduling, scheduling_of


def loads(text: Union[str, bytes]) -> Document:
    """Read one document from JSON text.

    Raises InvalidDocument, which lists every error, if the text is not a valid R. Warnings do not raise.

    >>> loads('{"version":1,"execution":{"R_lite":[{"rank":"0","children":{"core":"0-3"}}],"nodelist":["oak1"]}}')
    <Document rank0/core[0-3] on oak1>
    """
    if not isinstance(text, (str, bytes, bytearray)):
        raise TypeError(f"loads takes str or bytes, not {type(text).__name__}; see load and from_dict")
    return documents_in(text if isinstance(text, str) else bytes(text), several=False)[0]


def load(file: PathOrFile) -> Document:
    """Read one document from a path or an open file. Raises InvalidDocument as `loads` does."""
    return documents_in(files.read(file), several=False)[0]


def load_all(file: PathOrFile) -> list[Document]:
    """Read all the documents that follow one another in a file. Raises InvalidDocument if any has errors."""
    return documents_in(files.read(file), several=True)


def from_dict(mapping: Mapping[str, Any]) -> Document:
    """Read a document from its JSON value, which is copied. Raises InvalidDocument if it has errors."""
    findings = Findings()
    parsed = read_document(checked_copy(mapping, (), findings), findings)
    findings.raise_errors()
    assert parsed
    return document_of(parsed)


def from_scheduling(scheduling: Scheduling) -> Document:
    """Return an R that has this graph, and the hosts, cores, GPUs and properties that the graph describes.

    Raises Error unless there is a graph in which each node has a host name and a rank of its own.
    """
    writer = writer_of(scheduling)
    resources = writer.implied_resources() if writer else None
    if not writer or not resources:
        raise Error("only a graph that gives each node a host name and a rank of its own can stand for an R")
    skeleton = ParsedR({"version": 1}, resources)
    return document_of(assembled(skeleton, resources, writer.normalized()))


def dumps(document: Union[Document, Scheduling], indent: Optional[int] = None, *, lines: bool = False) -> str:
    """Return a Document or a Scheduling as JSON text, by default on one line, as Flux writes it.

    `indent` is a number of spaces to indent by. With `lines`, each vertex and each edge of the graph gets a line of
    its own, so that a diff shows only those that changed; a value with no graph stays on one line. Giving both raises
    Error.

    >>> dumps(rspec.build("oak1", "0"))
    '{"version":1,"execution":{"R_lite":[{"rank":"0","children":{"core":"0"}}],"nodelist":["oak1"]}}'
    >>> print(dumps(rspec.build("oak1", "0").generate_graph(), lines=True).splitlines()[-2])
    {"source":"1","target":"2"}
    """
    if indent is None:
        return values.to_json(data_of(document), lines=lines)
    if lines:
        raise Error("indent and lines are two different layouts; give only one")
    return json.dumps(values.copy(data_of(document)), indent=indent)


def dumps_like(document: Document | Scheduling, original: bytes) -> str:
    """JSON text in the layout of the file that it replaces, so that a diff shows only what changed."""
    if has_lines(original):
        return dumps(document, lines=True)
    if indented := re.search(rb"\n([ \t]+)\S", original[:1000]):
        return json.dumps(document.to_dict(), indent=indented[1].decode())
    return dumps(document)


def has_lines(text: bytes) -> bool:
    """Whether JSON text has one vertex per line, as `dumps(lines=True)` writes. Only the first vertex is checked."""
    return re.search(rb'"nodes": ?\[\r?\n[ \t]*\{ ?"', text) is not None


def dump(
    document: Union[Document, Scheduling], file: PathOrFile, indent: Optional[int] = None, *, lines: bool = False
) -> None:
    """Write the text of `dumps` and a newline to a path or an open file. A path is replaced atomically."""
    text = dumps(document, indent, lines=lines) + "\n"
    if isinstance(file, (str, os.PathLike)):
        files.write_atomically(file, text.encode())
    elif isinstance(file, (io.RawIOBase, io.BufferedIOBase)) or "b" in str(getattr(file, "mode", "")):
        files.write_all(file, text.encode())
    elif isinstance(getattr(file, "buffer", None), io.RawIOBase):
        # An unbuffered text file, such as standard output under `python -u`, would ignore a partial write.
        file.flush()
        files.write_all(file.buffer, text.encode())  # type: ignore[attr-defined]
    else:
        file.write(text)


def documents_in(data: str | bytes, *, several: bool) -> list[Document]:
    return [document_of(parsed) for parsed in read_or_raise(data, read_document, several=several) if parsed]


def to_document(source: Document | Scheduling | Mapping[str, Any] | str | bytes) -> Document:
    if isinstance(source, Document):
        return source
    if isinstance(source, Scheduling):
        return from_scheduling(source)
    if isinstance(source, (str, bytes)):
        return loads(source)
    return from_dict(source)


def read_document_or_scheduling(value: Any, findings: Findings) -> Document | Scheduling | None:
    if is_bare_scheduling(value):
        writer = read_bare_scheduling(value, findings)
        return scheduling_of(writer) if writer else None
    parsed = read_document(value, findings)
    return document_of(parsed) if parsed else None
