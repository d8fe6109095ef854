"""`rspec recover --from-flux` against real instances."""

import json
import os

import pytest
from cluster import eventually, inventory
from support import needs_flux, plain

import rspec

pytestmark = needs_flux

QUEUES = {"batch": {}, "debug": {}}


def recovered(cli, *options, status=0):
    return json.loads(cli("recover", "--format=json", *options, status=status).out)


def queue_of_each(state):
    return {job: queue["name"] for queue in state["queues"] for job in queue["jobs"]}


@pytest.mark.parametrize("scheduler", ["sched-simple", "fluxion"])
def test_it_agrees_with_flux_on_a_thousand_running_jobs(start, cli, tmp_path, scheduler):
    R = inventory(cores="0-255")
    cluster = start(scheduler, R, QUEUES)
    cluster.submit_many("-q", "batch", "-n1", "--cc=1-600")
    cluster.submit_many("-q", "debug", "-n1", "--cc=1-398")
    cluster.submit_many("-q", "debug", "-n2", "-g1", "--cc=1-2")
    cluster.submit("-q", "batch", "-N4", wait="priority")
    eventually(lambda: len(cluster.jobs()), 1000)

    state = recovered(cli, "--from-flux", "--save", tmp_path)

    assert queue_of_each(state) == cluster.jobs()
    assert plain(state["allocated"]) == plain(cluster.allocated())
    assert plain(state["free"]) == plain(R - cluster.allocated())
    saved = ["--inventory", tmp_path / "inventory.json", "--config", tmp_path / "config.json"]
    assert recovered(cli, tmp_path / "jobs.jsonl", *saved) == state


def test_it_counts_housekeeping_and_leaves_it_running(start, cli):
    cluster = start("sched-simple", queues=QUEUES, housekeeping=True)
    cluster.linger(2, 3)
    ended = cluster.submit("-q", "debug", "-N4")
    cluster.end(ended)
    running = cluster.submit_many("-q", "batch", "-N1", "--cc=1-2")
    eventually(lambda: set(cluster.jobs()), set(running))

    state = recovered(cli, "--from-flux")

    assert queue_of_each(state) == {ended: "debug", **dict.fromkeys(running, "batch")}
    assert plain(state["allocated"]) == plain(cluster.allocated()) == plain(inventory())
    assert cluster.flux("housekeeping", "list", "-no", "{id.dec} {allocated.ranks}").split() == [str(ended), "2-3"]


def test_only_a_real_bypass_holds_nothing(start, cli):
    cluster = start("sched-simple")
    bypass = "--setattr=system.alloc-bypass.R=" + rspec.dumps(inventory().select(ranks="0"))
    without_plugin = cluster.submit("-N1", bypass)
    cluster.flux("jobtap", "load", "alloc-bypass.so")
    bypassing = cluster.submit("-N1", bypass)
    eventually(lambda: set(cluster.jobs()), {without_plugin, bypassing})

    state = recovered(cli, "--from-flux")

    assert queue_of_each(state) == {without_plugin: None}
    assert plain(state["allocated"]) == plain(cluster.allocated())


def test_a_new_configuration_shows_its_orphans_and_changes_nothing(start, cli, tmp_path, monkeypatch):
    cluster = start("sched-simple", queues=QUEUES)
    jobs = {cluster.submit("-q", queue, "-n1"): queue for queue in QUEUES}
    eventually(cluster.jobs, jobs)
    (tmp_path / "new.toml").write_text("[queues.batch]\n")
    # As inside a job.
    monkeypatch.setenv("FLUX_KVS_NAMESPACE", "job-1")

    state = recovered(cli, "--from-flux", "--config", tmp_path / "new.toml", status=1)

    assert [(jobs[problem["job"]], problem["kind"]) for problem in state["problems"]] == [("debug", "queue-unknown")]
    assert queue_of_each(recovered(cli, "--from-flux")) == cluster.jobs() == jobs


def test_a_job_with_no_R_costs_no_other(start, cli):
    cluster = start("sched-simple")
    whole, lost, broken = cluster.submit_many("-n1", "--cc=1-3")
    eventually(lambda: len(cluster.jobs()), 3)
    cluster.overwrite_R(lost, None)
    cluster.overwrite_R(broken, '{"version": 1')

    state = recovered(cli, "--from-flux", status=1)

    assert queue_of_each(state) == {whole: None}
    assert {problem["job"]: problem["kind"] for problem in state["problems"]} == dict.fromkeys(
        [lost, broken], "unreadable"
    )


def test_a_guest_is_told_that_it_has_no_permission(start, cli, monkeypatch):
    start("sched-simple")
    # Flux lets an instance's owner give up that role, for tests such as this.
    monkeypatch.setenv("FLUX_HANDLE_ROLEMASK", "0x2")
    monkeypatch.setenv("FLUX_HANDLE_USERID", str(os.getuid() + 1))
    assert "no permission to read resource.R" in cli("recover", "--from-flux", status=2).err


def test_it_says_when_there_is_no_instance(cli, tmp_path, monkeypatch):
    monkeypatch.setenv("FLUX_URI", f"local://{tmp_path}/none")
    monkeypatch.setenv("FLUX_LOCAL_CONNECTOR_RETRY_COUNT", "0")
    assert f"no Flux instance answers at local://{tmp_path}/none" in cli("recover", "--from-flux", status=2).err
