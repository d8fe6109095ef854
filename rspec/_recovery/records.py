"""The fields of one job record. A fault is noted rather than raised, and the other fields are still read."""

from __future__ import annotations

import json
import math
import re
from collections.abc import Collection, Mapping
from typing import Any

from .._document.document import Document
from .._document.io import from_dict, to_document
from .._findings.errors import Error, InvalidDocument
from .._findings.messages import describe, near_miss, quote, shorten
from .._ids.idset import IdSet
from .._json.values import RepeatedKeys
from .jobid import JOB_IDS, conversion_advice, needs_flux, parse_job_id

# Keys of R that do not say which resources it holds, so R can be read without one that has a fault.
_DISPENSABLE = re.compile("/(scheduling|attributes)(?:/|$)|/execution/(starttime|expiration|nslots|properties)(?:/|$)")


class Record:
    """`R` is the job's R as it was allocated, and `held` is that R without the released ranks."""

    __slots__ = ("R", "broken_rules", "faults", "fields", "held", "id", "priority", "queue", "t_submit", "userid")

    def __init__(self, record: Any) -> None:
        self.faults: list[str] = []
        # The rules that R breaks. If there are any, it was read in part or not at all.
        self.broken_rules: Collection[str] = ()
        if type(record) is not dict:
            record = self._as_mapping(record)
        self.fields: Mapping[str, Any] = record
        if "R" not in record and isinstance(record.get("error"), str):
            self.faults.append(shorten(record["error"], 400))
        self.id = self._read_id(record.get("id"))
        self.priority: int | None = self._typed("priority", int, "an integer")
        self.userid: int | None = self._typed("userid", int, "an integer")
        self.t_submit: float | None = self._typed("t_submit", (float, int), "a number of seconds")
        self.queue: str | None = self._typed("queue", str, "the name of a queue")
        self.R = self.held = self._read_document(record)
        if record.get("free") is not None and self.R:
            self._release(self.R, record["free"])

    def jobspec_queue(self) -> str | None:
        """The jobspec is read only when nothing else names a queue, so its faults matter only then."""
        try:
            return queue_in_jobspec(self.fields.get("jobspec"))
        except Error as error:
            self.faults.append(str(error))
            return None

    @property
    def stored_expiration(self) -> float | None:
        """The expiration before `flux update`, which is the one that a scheduler meets."""
        value = self.fields.get("stored_expiration")
        return value if isinstance(value, (int, float)) and 0 <= value < 2**64 else None

    def _as_mapping(self, record: Any) -> Mapping[str, Any]:
        if not isinstance(record, Mapping):
            self.faults.append(not_an_object(record))
            return {}
        if isinstance(record, RepeatedKeys):
            self.faults.append(f"the record has {quote(record.repeated[0])} more than once")
        return record

    def _read_id(self, value: Any) -> int | None:
        number = parse_job_id(value) if isinstance(value, str) else value
        if isinstance(number, int) and not isinstance(number, bool) and int(number) in JOB_IDS:
            return int(number)
        if isinstance(value, str) and needs_flux(value):
            self.faults.append(conversion_advice(value))
        elif value is not None:
            self.faults.append(f"id must be a job id, not {describe(value)}")
        elif not self.faults:
            self.faults.append('the record has no "id"')
        return None

    def _typed(self, key: str, types: Any, wanted: str) -> Any:
        value = self.fields.get(key)
        if value is None or (types is int and type(value) is int):
            return value
        is_unusable = isinstance(value, bool) or value == "" or (isinstance(value, float) and not math.isfinite(value))
        if isinstance(value, types) and not is_unusable:
            return value
        self.faults.append(f"{key} must be {wanted}, not {describe(value)}")
        return None

    def _read_document(self, record: Mapping[str, Any]) -> Document | None:
        value = record.get("R")
        if is_pending(record):
            if record.get("jobspec") is None and "error" not in record:
                self.faults.append('the record of a pending job has no "jobspec"')
            return None
        if value is None:
            is_explained = self.faults and (len(record) <= 1 or "error" in record)
            if not is_explained:
                slip = next((key for key in record if isinstance(key, str) and near_miss(key, ["R"])), None)
                self.faults.append('the record has no "R"' + (f"; is {quote(slip)} a typo for it?" if slip else ""))
            return None
        try:
            return to_document(value)
        except InvalidDocument as error:
            errors = [finding for finding in error.findings if finding.severity == "error"]
            self.broken_rules = {finding.rule for finding in errors}
            more = f", and {len(errors) - 1} more" if errors[1:] else ""
            self.faults.append(f"R has the {errors[0]._replace(line=None)}{more}")
            return _salvaged(value, [finding.pointer for finding in errors])

    def _release(self, document: Document, free: Any) -> None:
        try:
            ranks = IdSet(free)
        except (Error, TypeError) as error:
            reason = error if isinstance(error, Error) else f'it must be an idset such as "0-3", not {describe(free)}'
            self.faults.append(f"free is unreadable, so the job is taken to hold all its ranks: {reason}")
            return
        if not ranks.isdisjoint(document.ranks):
            self.held = document.release(ranks)


def is_pending(record: object) -> bool:
    """Whether a record is of a job that has not started, and so holds nothing."""
    return isinstance(record, (dict, Mapping)) and record.get("state") == "pending" and record.get("R") is None


def queue_in_jobspec(jobspec: Any) -> str | None:
    """The queue that a jobspec names, as text or as its value."""
    if isinstance(jobspec, str):
        jobspec = jobspec.removeprefix("\ufeff")
    try:
        value = json.loads(jobspec) if isinstance(jobspec, (str, bytes)) else jobspec
    except (ValueError, RecursionError) as error:
        raise Error(f"the jobspec is not JSON: {shorten(str(error))}") from None
    for key in ("attributes", "system", "queue"):
        if value is not None and not isinstance(value, Mapping):
            raise Error(f'the jobspec has {describe(value)} where an object with "{key}" belongs')
        value = None if value is None else value.get(key)
    if value is None or (isinstance(value, str) and value):
        return value
    raise Error(f"the jobspec's queue must be a name, not {describe(value)}")


def not_an_object(record: object) -> str:
    return f'a record must be an object with "id" and "R", not {describe(record)}'


def _salvaged(source: Any, faulty: list[str]) -> Document | None:
    """R without the keys at these pointers, if it is then valid and still says what the job holds."""
    keys = [_DISPENSABLE.match(pointer) for pointer in faulty]
    if not all(keys):
        return None
    dropped = {key[1] or key[2] for key in keys if key}
    try:
        value = json.loads(source) if isinstance(source, (str, bytes)) else source
        execution = {key: item for key, item in value["execution"].items() if key not in dropped}
        return from_dict({**{key: item for key, item in value.items() if key not in dropped}, "execution": execution})
    except (ValueError, KeyError, RecursionError):
        return None
