"""Documents from and to text, files and mappings."""

from __future__ import annotations

import io
import json
import os
from collections.abc import Mapping
from typing import Any

from .._findings.findings import Findings
from .._json.copying import checked_copy
from .._os import files
from .._os.files import PathOrFile
from .document import Document, document_of, parts_of
from .reader import read_document, read_or_raise

_encode_compactly = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode


def loads(text: str | bytes) -> Document:
    """Read one document from JSON text. Errors raise InvalidDocument, which lists them all."""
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


def dumps(document: Document, indent: int | None = None) -> str:
    """The document as JSON text: on one line as Flux writes it, or indented."""
    data = parts_of(document).data
    return _encode_compactly(data) if indent is None else json.dumps(data, indent=indent)


def dump(document: Document, file: PathOrFile, indent: int | None = None) -> None:
    """Write the document and a newline. A path is replaced atomically."""
    text = dumps(document, indent) + "\n"
    if isinstance(file, (str, os.PathLike)):
        files.write_atomically(file, text.encode())
    elif isinstance(file, (io.RawIOBase, io.BufferedIOBase)) or "b" in str(getattr(file, "mode", "")):
        file.write(text.encode())
    else:
        file.write(text)


def documents_in(data: str | bytes, *, several: bool) -> list[Document]:
    return [document_of(parts) for parts in read_or_raise(data, read_document, several=several) if parts]


def to_document(source: Document | Mapping[str, Any] | str | bytes) -> Document:
    if isinstance(source, Document):
        return source
    return loads(source) if isinstance(source, (str, bytes)) else from_dict(source)
