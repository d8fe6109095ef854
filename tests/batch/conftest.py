import json
import os
import time
from typing import NamedTuple

import pytest
from support import DATA, plain

import rspec

_PROGRAMS = ("scontrol", "oarstat", "qstat", "qhost", "qconf", "oarnodes", "pbsnodes")
# Prints the file that is named after its first words, or fails with the one that ends in .err.
_REPLAY = """#!/bin/sh
file="${0%/*}/../${0##*/}-${1#-}"
case "$*" in "-v "*) file="${file%-v}-av";; esac
case "$*" in *"-F json"*) file="$file-F";; "-p -J"*) file="$file-J";; esac
echo "${0##*/} $* $SLURM_TIME_FORMAT" >> "${0%/*}/../calls"
PATH=/usr/bin:/bin
[ -e "$file.err" ] && { cat "$file.err" >&2; exit 1; }
exec cat "$file.txt"
"""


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


class Job:
    """A recorded job, whose variables, files and commands a test may change before it imports it."""

    def __init__(self, name, folder, cli, monkeypatch):
        self.folder, self._cli, self._monkeypatch = folder, cli, monkeypatch
        recording = DATA / "batch" / name
        for path in [*recording.parent.glob("*.txt"), *recording.glob("*.txt")]:
            self.write(path.stem, path.read_text())
        lines = self.read("env").splitlines() if (folder / "env.txt").exists() else []
        self.variables = dict(line.split("=", 1) for line in lines)
        self.variables.update({path.stem: str(path) for path in folder.glob("*.txt") if path.stem.isupper()})
        (folder / "bin").mkdir()
        for program in _PROGRAMS:
            (folder / "bin" / program).write_text(_REPLAY)
            (folder / "bin" / program).chmod(0o755)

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
        for program in programs or _PROGRAMS:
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
