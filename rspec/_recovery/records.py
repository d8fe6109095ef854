"""Reading one job record. A fault is noted, never raised, and what can be read still is."""

from __future__ import annotations

import json
import math
from collections.abc import Mapping
from typing import Any, NamedTuple

from .._document.document import Document
from .._document.io import to_document
from .._findings.errors import Error, InvalidDocument
from .._findings.messages import describe, near_miss, quote, shorten
from .._ids.idset import IdSet
from .._json.values import RepeatedKeys
from .jobid import JOB_IDS, parse_job_id


class BrokenRecord(NamedTuple):
    """Stands for a record of a file whose text could not be read."""

    id: int | None
    reason: str


class Record:
    __slots__ = ("R", "_jobspec", "faults", "held", "id", "priority", "queue", "t_submit", "userid")

    def __init__(self, record: Any) -> None:
        self.faults: list[str] = []
        if type(record) is not dict:
            record = self._as_mapping(record)
        self.id = self._read_id(record.get("id"))
        self.priority: int | None = self._typed(record, "priority", int, "an integer")
        self.userid: int | None = self._typed(record, "userid", int, "an integer")
        self.t_submit: float | None = self._typed(record, "t_submit", (float, int), "a number of seconds")
        self.queue: str | None = self._typed(record, "queue", str, "the name of a queue")
        self._jobspec = record.get("jobspec")
        self.R = self.held = self._read_document(record)
        if record.get("free") is not None and self.R:
            self._release(self.R, record["free"])

    def jobspec_queue(self) -> str | None:
        """The jobspec is read only when nothing else names a queue, so its faults matter only then."""
        value = self._jobspec
        try:
            value = json.loads(value) if isinstance(value, (str, bytes)) else value
        except (ValueError, RecursionError) as error:
            self.faults.append(f"the jobspec is not JSON: {shorten(str(error))}")
            return None
        for key in ("attributes", "system", "queue"):
            if value is not None and not isinstance(value, Mapping):
                self.faults.append(f'the jobspec has {describe(value)} where an object with "{key}" belongs')
                return None
            value = None if value is None else value.get(key)
        queue: str | None = self._typed({"the jobspec's queue": value}, "the jobspec's queue", str, "a name")
        return queue

    def _as_mapping(self, record: Any) -> Mapping[str, Any]:
        if isinstance(record, BrokenRecord):
            self.faults.append(record.reason)
            return {"id": record.id}
        if not isinstance(record, Mapping):
            self.faults.append(f'a record must be an object with "id" and "R", not {describe(record)}')
            return {}
        if isinstance(record, RepeatedKeys):
            self.faults.append(f"the record has {quote(record.repeated[0])} more than once")
        return record

    def _read_id(self, value: Any) -> int | None:
        number = parse_job_id(value) if isinstance(value, str) else value
        if isinstance(number, int) and not isinstance(number, bool) and int(number) in JOB_IDS:
            return int(number)
        if value is not None:
            self.faults.append(f"id must be a job id, not {describe(value)}")
        elif not self.faults:
            self.faults.append('the record has no "id"')
        return None

    def _typed(self, record: Mapping[str, Any], key: str, types: Any, wanted: str) -> Any:
        value = record.get(key)
        if value is None:
            return None
        is_odd = isinstance(value, bool) or value == "" or (isinstance(value, float) and not math.isfinite(value))
        if isinstance(value, types) and not is_odd:
            return value
        self.faults.append(f"{key} must be {wanted}, not {describe(value)}")
        return None

    def _read_document(self, record: Mapping[str, Any]) -> Document | None:
        value = record.get("R")
        if value is None:
            if not self.faults or len(record) > 1:
                slip = next((key for key in record if isinstance(key, str) and near_miss(key, ["R"])), None)
                self.faults.append('the record has no "R"' + (f"; is {quote(slip)} a slip for it?" if slip else ""))
            return None
        try:
            return to_document(value)
        except InvalidDocument as error:
            errors = [finding for finding in error.findings if finding.severity == "error"]
            more = f", and {len(errors) - 1} more" if errors[1:] else ""
            self.faults.append(f"R has the {errors[0]._replace(line=None)}{more}")
            return None

    def _release(self, document: Document, free: Any) -> None:
        try:
            ranks = IdSet(free)
        except (Error, TypeError) as error:
            reason = error if isinstance(error, Error) else f'it must be an idset such as "0-3", not {describe(free)}'
            self.faults.append(f"free is unreadable, so the job is taken to hold all its ranks: {reason}")
            return
        if not ranks.isdisjoint(document.ranks):
            self.held = document.release(ranks)
