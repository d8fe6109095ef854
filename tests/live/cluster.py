"""A private Flux instance of several brokers on this machine, for one test."""

import contextlib
import json
import os
import select
import shutil
import signal
import subprocess
import time

import pytest
from support import ROOT

import rspec

EXAMPLE = ROOT / "examples" / "queue_scheduler.py"
FLUXION = ("sched-fluxion-resource", "sched-fluxion-qmanager")
PYTHON_SCHEDULERS = ("sched-simple", "sched-fifo", "sched-backfill")
HOSTS = "oak[0-3]"
PATIENCE_SECONDS = 300

# The instance lasts until its stdin closes, so it cannot outlive the tests.
_INITIAL_PROGRAM = 'echo "$FLUX_URI"; exec cat'
# Housekeeping ends at once, except on a rank for which the test has made a file.
_HOUSEKEEPING = 'while test -e "$0/linger.$(flux getattr rank)"; do sleep 0.1; done'


def inventory(**options):
    return rspec.build(**{"hosts": HOSTS, "cores": "0-3", "gpus": "0-1", **options})


def eventually(observe, expected):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while (seen := observe()) != expected and time.monotonic() < deadline:
        time.sleep(0.1)
    assert seen == expected


def outside_any_instance():
    """The environment, less what would tie a child to an instance or a launcher that runs the tests."""
    ties = ("FLUX_URI", "FLUX_CONF_DIR", "FLUX_JOB_", "FLUX_KVS_", "FLUX_PMI_", "FLUXION_", "PMI_", "PMIX_")
    return {name: value for name, value in os.environ.items() if not name.startswith(ties)}


class Cluster:
    """Its jobs hold resources and run nothing."""

    def __init__(self, folder, environment):
        self.folder = folder
        self.environment = dict(environment)
        self.schedulers = []
        self._process = None

    def start(self, R, queues, housekeeping):
        rspec.dump(R, self.folder / "R.json")
        self.config = {"resource": {"path": str(self.folder / "R.json"), "noverify": True}}
        if queues:
            self.config["queues"] = queues
        if housekeeping:
            command = ["sh", "-c", _HOUSEKEEPING, str(self.folder)]
            self.config["job-manager"] = {"housekeeping": {"command": command, "release-after": "0"}}
        (self.folder / "config.json").write_text(json.dumps(self.config))
        self.boot(R.nodelist)
        self.flux("queue", "start", "--all")

    def boot(self, hosts, *options):
        """Start a broker for each host, on the folder's config.json."""
        self.environment.pop("FLUX_URI", None)
        command = ["flux", "start", f"--test-size={len(hosts)}", f"--test-hosts={hosts}", *options]
        command += [f"--config-path={self.folder / 'config.json'}", "sh", "-c", _INITIAL_PROGRAM]
        # Brokers on one machine talk over ipc. Should they choose TCP, it is on loopback.
        self.environment["FLUX_IPADDR_INTERFACE"] = "lo"
        # Otherwise Flux reaches a sub-instance through ssh.
        self.environment["FLUX_URI_RESOLVE_LOCAL"] = "t"
        with open(self.folder / "broker.log", "w") as log:
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": log}
            self._process = subprocess.Popen(command, env=self.environment, text=True, start_new_session=True, **pipes)
        ready, _, _ = select.select([self._process.stdout], [], [], PATIENCE_SECONDS)
        self.uri = self._process.stdout.readline().strip() if ready else ""
        assert self.uri, f"Flux did not start:\n{self.log()}"
        self.environment["FLUX_URI"] = self.uri

    def stop(self):
        if self._process is None:
            return
        try:
            for path in self.folder.glob("linger.*"):
                path.unlink()
            if "FLUX_URI" in self.environment:
                self.run("cancel", "--all")
                self.run("queue", "idle", "--timeout=60")
                for module in reversed(self.schedulers):
                    self.run("module", "remove", module)
            self._process.communicate(timeout=PATIENCE_SECONDS)
        finally:
            if self._process.poll() is None:
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(self._process.pid, signal.SIGKILL)
                self._process.wait()

    def log(self):
        return (self.folder / "broker.log").read_text()

    def run(self, *arguments, stdin=""):
        command = [shutil.which("flux"), *map(str, arguments)]
        return subprocess.run(
            command, input=stdin, env=self.environment, capture_output=True, text=True, timeout=PATIENCE_SECONDS
        )

    def flux(self, *arguments, stdin=""):
        done = self.run(*arguments, stdin=stdin)
        assert done.returncode == 0, f"flux {arguments}: {done.stderr}\n{self.log()}"
        return done.stdout

    def unload(self):
        loaded = [line.split()[0] for line in self.flux("module", "list").splitlines()[1:]]
        for module in ["sched-fluxion-feasibility", *reversed(FLUXION), *PYTHON_SCHEDULERS, EXAMPLE.stem]:
            if module in loaded:
                self.flux("module", "remove", module)
        self.schedulers = []

    def load(self, scheduler, *options):
        """Put "example", "sched-simple" or "fluxion" in place of the scheduler that is loaded."""
        self.unload()
        if scheduler == "fluxion":
            done = self.run("module", "load", FLUXION[0], *options)
            if "module not found" in done.stderr:
                pytest.skip("Fluxion's modules are not installed")
            assert done.returncode == 0, f"{done.stderr}\n{self.log()}"
            self.flux("module", "load", FLUXION[1])
            self.schedulers = list(FLUXION)
        else:
            self.flux("module", "load", EXAMPLE if scheduler == "example" else scheduler, *options)
            self.schedulers = [EXAMPLE.stem if scheduler == "example" else scheduler]
        # A scheduler answers only once it has met every running job.
        self.stats()

    def reload_example(self):
        self.flux("module", "reload", EXAMPLE)
        return self.stats()

    def stats(self):
        return json.loads(self.flux("module", "stats", self.schedulers[-1]))

    def configure_queues(self, queues):
        self.flux("config", "load", stdin=json.dumps({**self.config, "queues": queues}))

    def submit_many(self, *options, wait="start"):
        waiting = [f"--wait-event={wait}"] if wait else []
        printed = self.flux("submit", "--setattr=system.exec.test.run_duration=1h", *waiting, *options, "true")
        return [int(line) for line in self.flux("job", "id", *printed.split()).split()]

    def submit(self, *options, wait="start"):
        return self.submit_many(*options, wait=wait)[0]

    def wait_for(self, job, event):
        self.flux("job", "wait-event", job, event)

    def end(self, *jobs):
        self.flux("cancel", *jobs)
        for job in jobs:
            self.wait_for(job, "clean")

    def linger(self, *ranks):
        """Keep these ranks in housekeeping after their jobs end, and let the others go."""
        wanted = {self.folder / f"linger.{rank}" for rank in ranks}
        for path in wanted:
            path.touch()
        for path in set(self.folder.glob("linger.*")) - wanted:
            path.unlink()

    def jobs(self, state="running"):
        """The queue of each job, by `flux jobs`."""
        lines = self.flux("jobs", "-A", "-n", "--count=0", f"--filter={state}", "-o", "{id.dec}:{queue}").split()
        return {int(job): queue or None for job, _, queue in (line.partition(":") for line in lines)}

    def events(self, job):
        return [json.loads(line)["name"] for line in self.flux("job", "eventlog", "--format=json", job).splitlines()]

    def R(self, job):
        return rspec.loads(self.flux("job", "info", job, "R"))

    def overwrite_R(self, job, text):
        """Change what a scheduler will find on reload. None removes it."""
        key = self.flux("job", "id", "--to=kvs", job).strip() + ".R"
        if text is None:
            self.flux("kvs", "unlink", key)
        else:
            self.flux("kvs", "put", "--raw", f"{key}=-", stdin=text)

    def allocated(self):
        """By the job manager, which refuses to answer if a core is allocated twice."""
        return rspec.loads(self.flux("resource", "R", "-s", "allocated"))
