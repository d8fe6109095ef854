"""Scheduling: the value of R's `scheduling`, as a site keeps it in a file of its own."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, Optional

from .._findings.findings import Findings
from .._graph.networkx_view import MultiDiGraph, to_networkx
from .._json import values
from .._json.copying import checked_copy
from .._os import files
from .._os.files import PathOrFile
from .._public import public
from .._writers.base import Writer
from .._writers.table import read_scheduling, writer_for
from .reader import is_whole_r, read_or_raise


@public
class Scheduling:
    """The value of R's `scheduling` key on its own, as in the file that `resource.scheduling` names.

    It is immutable and has no errors. Get one from `load_scheduling` or `Scheduling.from_dict`. `dump` writes it, and
    `Document.replace(scheduling=...)` puts it in an R. Two are equal when their normal forms are.
    """

    __slots__ = ("_view", "_writer")

    def __init__(self, *_: object) -> None:
        raise TypeError("get a Scheduling from rspec.load_scheduling or rspec.Scheduling.from_dict")

    @staticmethod
    def from_dict(mapping: Mapping[str, Any]) -> Scheduling:
        """Read a Scheduling from its JSON value, which is copied. Raises InvalidDocument if it has errors.

        >>> Scheduling.from_dict({"writer": "TreePool", "children": []})
        <Scheduling of 'TreePool'>
        """
        findings = Findings()
        writer = _read_value(checked_copy(mapping, (), findings), findings)
        findings.raise_errors()
        assert writer
        return scheduling_of(writer)

    def _hold(self, writer: Writer) -> None:
        self._writer = writer
        self._view: MultiDiGraph | None = None

    @property
    def graph(self) -> Optional[MultiDiGraph]:
        """Fluxion's graph as a read-only networkx.MultiDiGraph with defaults filled in, or None if there is none."""
        if self._view is None and self._writer.graph:
            self._view = to_networkx(self._writer.graph)
        return self._view

    def to_dict(self) -> dict[str, Any]:
        """Return a copy of the JSON value."""
        made: dict[str, Any] = values.copy(self._writer.data)
        return made

    def normalize(self) -> Scheduling:
        """Return the normal form, which leaves out the writer "fluxion:jgf" because Fluxion refuses it."""
        return scheduling_of(writer_for(self._writer.normalized()))

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Scheduling):
            return NotImplemented
        return self._writer.normalized() == other._writer.normalized()

    def __hash__(self) -> int:
        return hash((self._writer.normalized().get("writer"), len(self._writer.graph or ())))

    def __repr__(self) -> str:
        return f"<Scheduling of {self._writer.name!r}>"

    def __getstate__(self) -> str:
        return values.to_json(self._writer.data)

    def __setstate__(self, text: str) -> None:
        self._hold(_read(text))


def load_scheduling(file: PathOrFile) -> Scheduling:
    """Read the file that `resource.scheduling` names, from a path or an open file.

    Raises InvalidDocument if it has errors, or if it is a whole R.

    >>> import io
    >>> load_scheduling(io.StringIO('{"writer": "TreePool", "children": []}'))
    <Scheduling of 'TreePool'>
    """
    return scheduling_of(_read(files.read(file)))


def scheduling_of(writer: Writer) -> Scheduling:
    made = Scheduling.__new__(Scheduling)
    made._hold(writer)
    return made


def _read(text: str | bytes) -> Writer:
    (writer,) = read_or_raise(text, _read_value, several=False)
    assert writer
    return writer


def _read_value(value: Any, findings: Findings) -> Writer | None:
    if is_whole_r(value):
        message = "this is a whole R, not its scheduling value; read it with rspec.load or rspec.from_dict"
        findings.add("type-invalid", (), message)
        return None
    return read_scheduling(value, (), findings)
