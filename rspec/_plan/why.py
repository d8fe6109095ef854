"""Why a job waits, and whether it could ever run."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, Optional, Union, cast

from .._config.model import SiteModel
from .._config.site import ConfigLike, site_of
from .._document.document import parsed_r
from .._findings.errors import Error
from .._findings.messages import counted, listed, quote, shorten
from .._ids import ranges
from .._ids.abridging import abridged
from .._ids.idset import IdSetLike, ranges_of
from .._pool.jobspec import Jobspec
from .._recovery.jobid import f58, parse_job_id
from .._recovery.records import Record, is_pending, queue_in_jobspec
from .._recovery.snapshot import Snapshot, ranks_on_same_hosts, site_in
from .admission import Admission, Answer
from .schedulers import schedulers_of


def why(
    job: Union[Jobspec, int],
    config: Optional[ConfigLike] = None,
    jobs: Union[Iterable[Mapping[str, Any]], Snapshot] = (),
    *,
    drained: IdSetLike = "",
    now: Optional[float] = None,
) -> Answer:
    """Say whether a job fits now, waits, can never run or is rejected, and why. Priority is left to Flux.

    `job` is a jobspec that is yet to be submitted, or the id of one of `jobs`. `config` is the site, as for
    `load_site`. `jobs` are the records of the running and pending jobs. They may instead be a `rspec.flux.Snapshot`,
    which also knows the state of the nodes and queues, and is the site unless `config` is given.
    No job starts on the `drained` ranks. `now` is in seconds since 1970, and by default is the clock's time.

    A malformed jobspec or an unknown id raises `Error`.

    >>> import rspec
    >>> slots = {"type": "slot", "count": 3, "with": [{"type": "core", "count": 16}]}
    >>> jobspec = {"resources": [slots], "attributes": {"system": {"queue": "debug"}}}
    >>> rspec.why(jobspec, "examples/config.toml").hosts
    Hostlist('oak[1-3]')
    >>> rspec.why(jobspec, "examples/config.toml", rspec.read_records("examples/jobs.jsonl")).verdict
    'waits'
    """
    if isinstance(jobs, Snapshot):
        instance = _Instance.of_snapshot(jobs, config, drained, now)
    elif config is None:
        raise TypeError("why needs a config, unless its jobs are a Snapshot")
    else:
        site, records = site_of(config), list(jobs)
        instance = _Instance(site, records, Admission(site, records, drained=ranges_of(drained), now=now))
    job_id = parse_job_id(job) if isinstance(job, str) else job
    return instance.of_id(job_id) if isinstance(job_id, int) else instance.of_new(cast(Jobspec, job))


class _Instance:
    """An `Admission` judges resources. This adds the other reasons to wait: holds, dependencies and queues' states."""

    def __init__(
        self,
        site: SiteModel,
        records: Sequence[Mapping[str, Any]],
        admission: Admission,
        snapshot: Optional[Snapshot] = None,
        *,
        is_new_site: bool = False,
    ) -> None:
        self._site, self._records, self._admission = site, records, admission
        self._is_new_site = is_new_site
        self._stopped = snapshot.stopped_queues if snapshot else {}
        self._disabled = snapshot.disabled_queues if snapshot else {}

    @classmethod
    def of_snapshot(
        cls, snapshot: Snapshot, config: Optional[ConfigLike], drained: IdSetLike, now: Optional[float]
    ) -> "_Instance":
        site = live = site_in(snapshot)
        if config is not None:
            site = site_of(config)
            site = site_of(site, None if site.has_inventory else live, versions=site.versions.otherwise(live.versions))
        # Other hosts take a restart, after which no job runs.
        has_same_hosts = site.resources.hostlist() == live.resources.hostlist()
        admission = Admission(
            site,
            snapshot.records if has_same_hosts else (),
            scheduler=schedulers_of(live, site, snapshot.modules)[1],
            drained=ranges.union(ranks_on_same_hosts(snapshot.drained, live, site), ranges_of(drained)),
            offline=ranks_on_same_hosts(snapshot.offline, live, site),
            now=now,
        )
        return cls(site, [*snapshot.records, *snapshot.pending], admission, snapshot, is_new_site=config is not None)

    def of_new(self, jobspec: Jobspec) -> Answer:
        answer = self._admission.of_new(jobspec)
        queue = queue_in_jobspec(jobspec) or self._site.queues.default
        if queue in self._disabled and answer.verdict != "rejected":
            return Answer("rejected", _queue_state(queue, "disabled", self._disabled[queue]))
        return self._with_holds(answer, queue, None)

    def of_id(self, job_id: int) -> Answer:
        fields = next((fields for fields in self._records if _id_in(fields) == job_id), None)
        if fields is None:
            raise Error(f"job {f58(job_id)} is neither pending nor running")
        record = Record(fields)
        if record.faults:
            raise Error(f"job {f58(job_id)} cannot be read: {'; '.join(record.faults)}")
        if record.held:
            hosts = abridged(parsed_r(record.held).resources.hostlist())
            if fields.get("state") == "housekeeping":
                raise Error(f"job {f58(job_id)} has ended, and {hosts} is in housekeeping")
            doubt = "; `rspec plan` says whether it would outlast the change" if self._is_new_site else ""
            return Answer("fits", f"the job has already started, on {hosts}{doubt}", record.held.nodelist)
        answer = self._admission.of_pending(fields.get("jobspec", {}))
        if answer.verdict == "rejected":
            return Answer("unsatisfiable", f"{answer.why}; Flux keeps the job, but never passes it to the scheduler")
        return self._with_holds(answer, record.queue or record.jobspec_queue(), record)

    def _with_holds(self, answer: Answer, queue: Optional[str], record: Optional[Record]) -> Answer:
        """`record` is that of the job, if it has been submitted."""
        if answer.verdict not in ("fits", "waits"):
            return answer
        holds = []
        if record and isinstance(dependencies := record.fields.get("dependencies"), list) and dependencies:
            holds.append(f"the job depends on {listed([shorten(str(each)) for each in dependencies])}")
        if record and record.priority == 0:
            holds.append("the job is held (its priority is 0)")
        if queue in self._stopped:
            holds.append(_queue_state(queue, "stopped", self._stopped[queue]))
        if holds:
            link = "otherwise" if answer.verdict == "fits" else "besides,"
            return Answer("waits", f"{listed(holds)}; {link} {answer.why}")
        if others := self._pending_in(queue, record):
            clause = f"{counted(others, 'other job is', 'other jobs are')} pending in its queue"
            return replace(answer, why=f"{answer.why}; {clause}, and Flux decides which goes first")
        return answer

    def _pending_in(self, queue: Optional[str], besides: Optional[Record]) -> int:
        """A virtual queue's jobs are scheduled with its parent's."""
        real = self._site.queues.real
        own = besides and besides.fields
        pending = (Record(fields) for fields in self._records if is_pending(fields) and fields is not own)
        return sum(real.get(each.queue or each.jobspec_queue() or "") == real.get(queue or "") for each in pending)


def _id_in(fields: object) -> object:
    """Only the id is read, as reading every R would be slow."""
    value = fields.get("id") if isinstance(fields, Mapping) else None
    return parse_job_id(value) if isinstance(value, str) else value


def _queue_state(queue: Optional[str], state: str, reason: str) -> str:
    name = "the queue" if queue is None else f"the queue {quote(queue)}"
    return f"{name} is {state}" + (f" ({shorten(reason, 200)})" if reason else "")
