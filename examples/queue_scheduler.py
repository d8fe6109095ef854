"""A Flux scheduler with EASY backfill in each queue, that keeps jobs in racks. docs/schedulers.md explains it.

flux module load ./examples/queue_scheduler.py [policy=pack] [scheduling=shorthand] [maintenance=HOSTS,START,END]
"""

import time
from contextlib import suppress
from datetime import datetime

from flux.job import job_kvs_lookup
from flux.resource import InfeasibleRequest, InsufficientResources
from flux.scheduler import Scheduler

import rspec
import rspec.flux

POOL_OPTIONS = ("policy=first", "policy=pack", "policy=spread", "scheduling=shorthand")
YEAR = 365 * 86400


class QueueScheduler(Scheduler):
    pool_class = rspec.flux.pool_class

    def __init__(self, handle, *args):
        windows = [arg for arg in args if arg.startswith("maintenance=")]
        super().__init__(handle, *(arg for arg in args if arg not in (*POOL_OPTIONS, *windows)))
        self.pool_kwargs.update((arg.split("=") for arg in args if arg in POOL_OPTIONS), together="rack")
        self.windows = {arg: read_window(*arg.partition("=")[2].rsplit(",", 2)) for arg in windows}
        # No event marks the end of a window.
        handle.timer_watcher_create(10, lambda *_: windows and self.start_schedule(), repeat=10).start()

    def resource_update(self):
        for name in self.windows.keys() - self.resources.pool.reservations.keys():
            hosts, start, end = self.windows[name]
            found = self.resources.inventory.select(hosts=hosts)
            if unknown := sorted(set(hosts) - set(found.nodelist)):
                self.log.error(f"maintenance names {rspec.Hostlist(unknown)}, which this instance lacks")
            self.resources.pool.reserve(name, found.ranks, start, end)

    def hello(self, jobid, *args):
        super().hello(jobid, *args)
        # Flux passes R as it was first written, without what `flux update` changed. It kills the job if this raises.
        with suppress(OSError, KeyError, TypeError):
            R = job_kvs_lookup(self.handle, jobid, keys=["R"])["R"]
            self.resources.update_expiration(jobid, R["execution"]["expiration"])

    def expiration(self, message, jobid, expiration):
        self.resources.update_expiration(jobid, expiration)
        super().expiration(message, jobid, expiration)

    def schedule(self):
        """Start each job that fits. The first in each queue that does not fit gets a reservation."""
        pool, waiting = self.resources.pool, []
        for job in sorted(self._queue):
            try:
                job.request.success(self.resources.alloc(job.jobid, job.resource_request))
            except InfeasibleRequest as error:
                job.request.deny(str(error))
            except InsufficientResources as shortage:
                note = {"reason_pending": str(shortage), "t_estimate": self.reserve_if_first(job)}
                if note != job._last_annotation:
                    job._last_annotation = note
                    job.request.annotate({"sched": note})
                waiting.append(job)
        for name in pool.reservations.keys() - self.windows.keys():
            pool.unreserve(name)
        self._queue[:] = waiting

    def reserve_if_first(self, job):
        """Reserve the nodes on which a job can start soonest, and return that time if it is known."""
        pool, jobspec = self.resources.pool, job.resource_request.jobspec
        queue = jobspec.get("attributes", {}).get("system", {}).get("queue")
        # A job in a virtual queue waits in its parent.
        name = f"first in {self.handle.conf_get('queues', {}).get(queue, {}).get('parent', queue)}"
        if name in pool.reservations:
            return None
        placement = self.resources.placement(job.resource_request)
        start = pool.earliest_start(jobspec, **placement)
        # Waiting for jobs that have no time limit gives no start, but later jobs must not pass this one for ever.
        future, then, busy_now = pool.copy(), start or time.time() + YEAR, []
        for other in pool.jobs.values():
            if other.R and (start is None or (other.R.expiration or rspec.NO_LIMIT) <= start):
                future.release(other.id)
                busy_now += other.R.ranks
        if future.fits(jobspec, then, **placement):
            R = future.allocate(job.jobid, jobspec, then, scheduling=False, order=busy_now, **placement)
            pool.reserve(name, R.ranks, then, R.expiration)
        return start

    def stats_get(self):
        """For `flux module stats`: the hosts of each queue's jobs, and what is wrong with any job."""
        records = ({"id": job.id, "R": job.R} for job in self.resources.pool.jobs.values())
        try:
            state = rspec.recover(records, self.resources.inventory, self.handle.conf_get(update=True))
        except rspec.Error as error:  # An exception that leaves a handler ends the module, and the instance with it.
            return {**super().stats_get(), "error": str(error)}
        queues = {name or "": hosts_of(jobs) for name, jobs in state.queues.items() if jobs}
        problems = [vars(problem) for problem in state.problems]
        return {**super().stats_get(), "queues": queues, "unplaced": hosts_of(state.unplaced), "problems": problems}


def read_window(hosts, start, end):
    start, end = datetime.fromisoformat(start).timestamp(), datetime.fromisoformat(end).timestamp()
    if not 0 <= start < end < rspec.NO_LIMIT:
        raise ValueError("a maintenance window must end after it starts")
    return rspec.Hostlist(hosts), start, end


def hosts_of(jobs):
    return {str(job.id): str(job.R.nodelist) if job.R else "" for job in jobs}


def mod_main(handle, *args):
    QueueScheduler(handle, *args).run()
