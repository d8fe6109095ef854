"""A Flux scheduler with one FIFO per queue, which reloads without losing a queue.

Flux's pool picks the cores and GPUs. rspec writes each job's R, and reads it back on reload.
Once the scheduler that was loaded is removed:

    flux module load ./examples/queue_scheduler.py
    flux module stats queue_scheduler

docs/schedulers.md explains it.
"""

from __future__ import annotations

import time
from functools import cached_property
from typing import Any

from flux.job import job_kvs_lookup
from flux.resource import InfeasibleRequest, InsufficientResources
from flux.resource.ResourcePool import ResourcePool
from flux.scheduler import PendingJob, Scheduler

import rspec


class QueueScheduler(Scheduler):
    def __init__(self, handle: Any, *args: str) -> None:
        super().__init__(handle, *args)
        self.config = handle.conf_get()
        # What each job holds, and the queue of each that has one. The anonymous queue is None.
        self.held: dict[int, rspec.Document] = {}
        self.queue_of: dict[int, str | None] = {}

    @cached_property
    def inventory(self) -> rspec.Document:
        return rspec.from_dict(self.resources.to_dict())

    @cached_property
    def recovery(self) -> rspec.Recovery:
        return rspec.Recovery(self.inventory, self.config)

    def hello(self, jobid: int, priority: int, userid: int, t_submit: float, R: ResourcePool) -> None:
        """Take back a job that holds resources. They stay held even if its queue is gone."""
        super().hello(jobid, priority, userid, t_submit, R)
        # The pool that Flux hands over has lost the queue, but only it knows which ranks were released.
        stored = job_kvs_lookup(self.handle, jobid, keys=["R"], decode=False) or {}
        held = resources_in(R)
        job = self.recovery.add({"id": jobid, "R": stored.get("R"), "free": self.inventory.ranks - held.ranks})
        self.held[jobid] = job.R or held
        if job.placed:
            self.queue_of[jobid] = job.real_queue

    def schedule(self) -> None:
        """Start jobs in turn. One that must wait holds up its own queue, and no other."""
        waiting = []
        blocked = set()
        for job in sorted(self._queue):
            queue = self.real_queue(job)
            if queue in blocked or not self.answer(job):
                blocked.add(queue)
                waiting.append(job)
        self._queue[:] = waiting

    def answer(self, job: PendingJob) -> bool:
        """Start or refuse a job, unless it must wait."""
        try:
            picked = self.resources.alloc(job.jobid, job.resource_request)
        except InsufficientResources:
            return False
        except InfeasibleRequest as error:
            job.request.deny(str(error))
            return True
        R = self.allocation(job, resources_in(picked))
        self.held[job.jobid] = R
        self.queue_of[job.jobid] = self.real_queue(job)
        job.request.success(R.to_dict())
        return True

    def allocation(self, job: PendingJob, part: rspec.Document) -> rspec.Document:
        request = job.resource_request
        now = time.time()
        # Fluxion, loaded in place of this module, would kill a job whose R has no times.
        latest = self.resources.expiration or rspec.NO_LIMIT
        return self.inventory.allocate(
            part,
            queue=named_queue(job),
            starttime=now,
            expiration=min(now + request.duration, latest) if request.duration else latest,
            nslots=part.nslots,
            exclusive=request.exclusive,
        )

    def free(self, jobid: int, R: ResourcePool, final: bool = False) -> None:
        super().free(jobid, R, final)
        if final:
            self.held.pop(jobid, None)
            self.queue_of.pop(jobid, None)
        elif jobid in self.held:
            self.held[jobid] = self.held[jobid].release(resources_in(R).ranks)

    def real_queue(self, job: PendingJob) -> str | None:
        """A job in a virtual queue waits in its parent."""
        name = named_queue(job)
        return self.config.get("queues", {}).get(name, {}).get("parent", name)

    def stats_get(self) -> dict[str, Any]:
        """For `flux module stats`: the hosts of each queue's jobs, and what went wrong on reload."""
        queues: dict[str, dict[str, str]] = {}
        unplaced: dict[str, str] = {}
        for jobid, R in self.held.items():
            jobs = queues.setdefault(self.queue_of[jobid] or "", {}) if jobid in self.queue_of else unplaced
            jobs[str(jobid)] = str(R.nodelist)
        problems = [vars(problem) for problem in self.recovery.state().problems]
        return {**super().stats_get(), "queues": queues, "unplaced": unplaced, "problems": problems}


def named_queue(job: PendingJob) -> str | None:
    return job.resource_request.jobspec["attributes"]["system"].get("queue")


def resources_in(pool: ResourcePool) -> rspec.Document:
    """A pool carries the whole inventory's graph, which would be slow to read for every job."""
    return rspec.from_dict({"version": 1, "execution": pool.to_dict()["execution"]})


def mod_main(handle: Any, *args: str) -> None:
    QueueScheduler(handle, *args).run()
