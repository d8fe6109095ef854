"""rspec asks the instance for its releases, and then agrees with it. Run these with each release on PATH."""

import json
import subprocess
import sys

import pytest
from cluster import eventually, inventory
from support import ROOT, needs_flux

import rspec
import rspec.flux

pytestmark = needs_flux

on_both_layouts = pytest.mark.parametrize("groups", [None, {"rack": 2}], ids=["flat", "racks"])
LATER_SETTINGS = [
    {"resource": {"journal-max": 500}},
    {"resource": {"verify": {"default": "ignore"}}},
    {"resource": {"history": "1d"}},
    {"queues": {"batch": {}, "fast": {"parent": "batch"}}},
    {"access": {"private-mode": False}},
    {"job-manager": {"housekeeping": {"command": ["true"], "exit-on-first-error": True}}},
    {"heartbeat": {"period": "soon"}},
]


def releases():
    snapshot = rspec.flux.snapshot()
    assert None not in (snapshot.flux_core, snapshot.fluxion)
    return {"flux_core": snapshot.flux_core, "fluxion": snapshot.fluxion}


def answer(command, *arguments):
    """The exit status depends on the release, so only the output counts."""
    line = [sys.executable, "-m", "rspec", command, "--from-flux", "--format=json", *map(str, arguments)]
    done = subprocess.run(line, capture_output=True, text=True, cwd=ROOT)
    assert done.stdout, done.stderr
    return json.loads(done.stdout)


def test_errors_are_what_this_release_refuses(start):
    cluster = start("fluxion")
    running = releases()
    for tables in LATER_SETTINGS:
        config = {**tables, "resource": {**cluster.config["resource"], **tables.get("resource", {})}}
        is_accepted = cluster.run("config", "load", stdin=json.dumps(config)).returncode == 0
        assert rspec.validate_config(config, **running)[""].ok == is_accepted, tables


def test_fluxions_release_is_known_after_the_log_has_dropped_it(start):
    cluster = start("fluxion")
    before = releases()
    cluster.flux("dmesg", "--clear")
    assert releases() == before


@on_both_layouts
def test_a_busy_node_gets_a_property(groups, start, tmp_path):
    old = rspec.add_topology(inventory(), groups=groups)
    cluster = start("fluxion", old)
    cluster.load("fluxion", "match-format=rv1")
    changed, kept = (cluster.submit("-N1", "--exclusive", f"--requires=rank:{rank}") for rank in (1, 2))
    waiting = cluster.submit("-N4", "--exclusive", wait="priority")
    eventually(lambda: (len(cluster.jobs()), len(cluster.jobs("pending"))), (2, 1))
    assert answer("why", waiting)["verdict"] == "waits"

    rspec.dump(old.with_properties({"big": "1"}), tmp_path / "new-R.json")
    config = {"resource": {"path": str(tmp_path / "new-R.json"), "noverify": True}}
    (tmp_path / "new.json").write_text(json.dumps({**config, "sched-fluxion-resource": {"match-format": "rv1"}}))
    doomed = answer("recover", "--config", tmp_path / "new.json")["unadoptable"]
    plan = answer("plan", tmp_path / "new.json")
    assert doomed in ([], [changed])
    assert [job["id"] for job in plan["harmed"]] == doomed

    cluster.unload()
    cluster.flux("config", "load", stdin=json.dumps(config))
    cluster.flux("module", "reload", "resource")
    cluster.load("fluxion")
    eventually(lambda: set(cluster.jobs()), {changed, kept} - set(doomed))
    assert [job for job in (changed, kept) if "exception" in cluster.events(job)] == doomed


@on_both_layouts
def test_nodes_that_are_released_one_by_one(groups, start):
    cluster = start("fluxion", rspec.add_topology(inventory(), groups=groups), housekeeping=True)
    report = rspec.validate_config(cluster.config, **releases())[""]
    is_warned = "fluxion-too-old" in [finding.rule for finding in report.findings]

    cluster.linger(0, 1, 2, 3)
    cluster.end(cluster.submit("-N4", "--exclusive"))
    for busy in ("1-3", "2-3", "3", ""):
        cluster.linger(*rspec.IdSet(busy))
        eventually(lambda: str(cluster.allocated().ranks), busy)
    job = cluster.submit("-N4", "--exclusive", wait="priority")
    patience = "--timeout=10" if is_warned else "--timeout=300"
    assert (cluster.run("job", "wait-event", patience, job, "alloc").returncode != 0) == is_warned
