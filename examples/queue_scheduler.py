"""A Flux scheduler with one FIFO per queue, which reloads without losing a queue.

rspec's pool places each job, writes its R, and reads that back on reload.
Once the scheduler that was loaded is removed:

    flux module load ./examples/queue_scheduler.py [policy=first|pack|spread] [scheduling=shorthand]
    flux module stats queue_scheduler

docs/schedulers.md explains it.
"""

from __future__ import annotations

from typing import Any

from flux.resource import InfeasibleRequest, InsufficientResources
from flux.scheduler import PendingJob, Scheduler

import rspec
import rspec.flux

POOL_OPTIONS = ("policy=first", "policy=pack", "policy=spread", "scheduling=shorthand")


class QueueScheduler(Scheduler):
    pool_class = rspec.flux.pool_class

    def __init__(self, handle: Any, *args: str) -> None:
        for_pool = [arg for arg in args if arg in POOL_OPTIONS]
        super().__init__(handle, *(arg for arg in args if arg not in for_pool))
        self.pool_kwargs.update(arg.split("=") for arg in for_pool)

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
            job.request.success(self.resources.alloc(job.jobid, job.resource_request))
        except InsufficientResources as shortage:
            job.request.annotate({"sched": {"reason_pending": str(shortage)}})
            return False
        except InfeasibleRequest as error:
            job.request.deny(str(error))
        return True

    def real_queue(self, job: PendingJob) -> str | None:
        """A job in a virtual queue waits in its parent."""
        name = job.resource_request.jobspec.get("attributes", {}).get("system", {}).get("queue")
        return self.handle.conf_get("queues", {}).get(name, {}).get("parent", name)

    def stats_get(self) -> dict[str, Any]:
        """For `flux module stats`: the hosts of each queue's jobs, and what is wrong with any job."""
        records = ({"id": job.id, "R": job.R} for job in self.resources.pool.jobs.values())
        try:
            state = rspec.recover(records, self.resources.inventory, self.handle.conf_get(update=True))
        except rspec.Error as error:
            # An exception that leaves a handler ends the module, and the instance with it.
            return {**super().stats_get(), "error": str(error)}
        return {
            **super().stats_get(),
            "queues": {name or "": hosts_of(jobs) for name, jobs in state.queues.items() if jobs},
            "unplaced": hosts_of(state.unplaced),
            "problems": [vars(problem) for problem in state.problems],
        }


def hosts_of(jobs: list[rspec.Job]) -> dict[str, str]:
    return {str(job.id): str(job.R.nodelist) if job.R else "" for job in jobs}


def mod_main(handle: Any, *args: str) -> None:
    QueueScheduler(handle, *args).run()
