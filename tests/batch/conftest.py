import json
import os
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import pytest
import tomlkit
from batch_support import PROGRAMS, install_recording
from support import plain

import rspec


def _hosts(R):
    """Each host in order of rank, as `name cores` or `name cores gpus`."""
    return [
        " ".join([node.host, *(str(node.children[kind]) for kind in ("core", "gpu") if kind in node.children)])
        for node in R.nodes()
    ]


class Saved(NamedTuple):
    """The files of `import --cluster --save`, and what recovery makes of them."""

    inventory: "Result"
    config: dict
    state: rspec.State

    @property
    def jobs(self):
        return {job.id: _hosts(job.R) for job in self.state.jobs if job.R}

    @property
    def properties(self):
        R = self.inventory.R
        return {name: str(R.select(ranks=ranks).nodelist) for name, ranks in R.properties.items()}


class Result(NamedTuple):
    R: rspec.Document
    err: str

    @property
    def hosts(self):
        return _hosts(self.R)

    @property
    def scheduler(self):
        return self.R.attributes["system"]["scheduler"]


class Migrated(NamedTuple):
    """The files of `import --cluster --site`. `text` is all of conf.d."""

    folder: Path
    site: rspec.Site
    text: str
    err: str

    @property
    def config(self):
        return tomlkit.parse(self.text).unwrap()

    @property
    def comments(self):
        return " ".join(line[2:] for line in self.text.splitlines() if line.startswith("# "))

    @property
    def queues(self):
        return {name: str(self.site.inventory.select(ranks=ranks).nodelist) for name, ranks in self.site.queues.items()}

    def policy(self, queue):
        """The default duration, the limit on it, and the limits on a job's size."""
        policy = self.config["queues"][queue].get("policy", {})
        limits, defaults = policy.get("limits", {}), policy.get("jobspec", {}).get("defaults", {}).get("system", {})
        return defaults.get("duration"), limits.get("duration"), limits.get("job-size", {})

    def vertices(self, kind):
        graph = self.site.inventory.graph
        return [
            (data["paths"]["containment"], data["size"]) for _, data in graph.nodes(data=True) if data["type"] == kind
        ]

    @property
    def groups(self):
        """The name of the vertex that each host is in."""
        return {path.split("/")[-1]: path.split("/")[-2] for path, _ in self.vertices("node")}


class Job:
    """A recorded job, whose variables, files and commands a test may change before it imports it."""

    def __init__(self, name, folder, cli, monkeypatch):
        self.folder, self._cli, self._monkeypatch = folder, cli, monkeypatch
        install_recording(name, folder)
        lines = self.read("env").splitlines() if (folder / "env.txt").exists() else []
        self.variables = dict(line.split("=", 1) for line in lines)
        self.variables.update({path.stem: str(path) for path in folder.glob("*.txt") if path.stem.isupper()})

    def read(self, name):
        return (self.folder / f"{name}.txt").read_text()

    def write(self, name, text):
        (self.folder / f"{name}.txt").write_bytes(text if isinstance(text, bytes) else text.encode())

    def edit(self, name, old, new):
        assert old in self.read(name)
        self.write(name, self.read(name).replace(old, new))

    def fail(self, name, complaint):
        (self.folder / f"{name}.err").write_text(complaint)

    def uninstall(self, *programs):
        for program in programs or PROGRAMS:
            (self.folder / "bin" / program).unlink()

    def leave(self):
        self.variables = {}

    @property
    def calls(self):
        return [line.strip() for line in (self.folder / "calls").read_text().splitlines()]

    def imported(self, *arguments):
        out, err = self._run(arguments, 0)
        assert not rspec.validate(out).findings
        R = rspec.loads(out)
        assert len({host for host, _, _ in plain(R).values()}) == R.nnodes
        return Result(R, err)

    def saved(self, *arguments):
        folder = self.folder / "saved"
        out, err = self._run([*arguments, "--cluster", "--save", folder], 0)
        assert (folder / "inventory.json").read_text() == out
        assert not rspec.validate(out, role="inventory").findings
        config = json.loads((folder / "config.json").read_text())
        state = rspec.recover(rspec.read_records(folder / "jobs.jsonl"), out, config)
        return Saved(Result(rspec.loads(out), err), config, state)

    def site(self, *arguments):
        """Every site that is imported must pass `validate --strict`."""
        folder = Path(tempfile.mkdtemp(dir=self.folder))
        out, err = self._run([*arguments, "--cluster", "--site", folder], 0)
        path_map = {"/etc/flux/system": folder}
        reports = rspec.validate_config(folder / "conf.d", path_map)
        assert (out, [finding for report in reports.values() for finding in report.findings]) == ("", [])
        text = "\n".join(path.read_text() for path in sorted(folder.glob("conf.d/*")))
        return Migrated(folder, rspec.load_site(folder / "conf.d", path_map), text, err)

    def refused(self, *arguments, status=1):
        out, err = self._run(arguments, status)
        assert out == ""
        return err

    def _run(self, arguments, status):
        with self._monkeypatch.context() as patch:
            patch.setattr(os, "environ", {**self.variables, "PATH": str(self.folder / "bin")})
            return self._cli("import", *arguments, status=status)


@pytest.fixture
def recorded_job(tmp_path, cli, monkeypatch):
    return lambda name: Job(name, tmp_path, cli, monkeypatch)


@pytest.fixture
def one_hour_east(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "CET-1")
        time.tzset()
        yield
    time.tzset()
