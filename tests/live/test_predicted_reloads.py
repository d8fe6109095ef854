"""What `rspec recover --from-flux` predicts, against what Fluxion then does."""

import json

import pytest
from cluster import eventually, inventory
from support import needs_flux

import rspec
import rspec.flux

pytestmark = needs_flux

QUEUES = {"batch": {}, "debug": {}}


def predicted(cli, *options, status=1):
    return json.loads(cli("recover", "--from-flux", "--format=json", *options, status=status).out)["unadoptable"]


def assert_reload_kills(cluster, doomed, *options):
    survivors = set(cluster.jobs()) - set(doomed)
    cluster.load("fluxion", *options)
    eventually(lambda: set(cluster.jobs()), survivors)
    assert not [job for job in survivors if "exception" in cluster.events(job)]


def test_with_no_expiration_the_start_time_decides(start, cli):
    cluster = start("sched-simple")
    jobs = cluster.submit_many("-n1", "--cc=1-8")
    for job, offset in zip(jobs, [0, 1, 511, 512, 512.5, 513, 1023.5, 1536]):
        R = cluster.R(job).replace(starttime=1024 * 1_700_000 + offset, expiration=None)
        cluster.overwrite_R(job, rspec.dumps(R))
    eventually(lambda: len(cluster.jobs()), 8)
    assert predicted(cli, status=0) is None

    doomed = predicted(cli, "--scheduler=fluxion")

    assert 0 < len(doomed) < len(jobs)
    assert_reload_kills(cluster, doomed)


def test_fluxion_meets_jobs_as_they_were_before_flux_update(start, cli, tmp_path):
    cluster = start("fluxion", queues=QUEUES)
    extended, unlimited = cluster.submit_many("-q", "batch", "-n1", "-t", "1h", "--cc=1-2")
    before = cluster.R(extended).expiration
    cluster.flux("update", "--wait", extended, "duration=+1h")
    cluster.flux("update", "--wait", unlimited, "duration=inf")
    moved = cluster.submit("-q", "debug", "-n1", "--urgency=hold", wait="priority")
    cluster.flux("module", "load", "sched-fluxion-feasibility")
    cluster.flux("update", "--wait", moved, "queue=batch")
    cluster.flux("module", "remove", "sched-fluxion-feasibility")
    cluster.flux("job", "urgency", moved, "default")
    cluster.wait_for(moved, "start")
    eventually(lambda: len(cluster.jobs()), 3)

    snapshot = rspec.flux.snapshot()
    current = {record["id"]: rspec.loads(record["R"]).expiration for record in snapshot.records}
    assert (current[extended], current[unlimited], snapshot.scheduler) == (before + 3600, None, "fluxion")
    assert predicted(cli, status=0) == []
    (tmp_path / "new.toml").write_text("[queues.batch]\n")
    assert predicted(cli, "--config", tmp_path / "new.toml") == [moved]

    cluster.configure_queues({"batch": {}})
    assert_reload_kills(cluster, [moved])


def test_the_first_queues_kill_jobs_that_name_none(start, cli, tmp_path):
    cluster = start("fluxion")
    job = cluster.submit("-n1")
    eventually(lambda: len(cluster.jobs()), 1)
    (tmp_path / "new.toml").write_text("[queues.batch]\n")

    assert predicted(cli, "--config", tmp_path / "new.toml") == [job]

    cluster.configure_queues({"batch": {}})
    assert_reload_kills(cluster, [job])


@pytest.mark.parametrize("root_first", [False, True])
def test_partly_released_shorthand(start, cli, root_first):
    cluster = start("fluxion", inventory().generate_graph(), housekeeping=True)
    cluster.load("fluxion", "match-format=rv1_shorthand")
    cluster.linger(2, 3)
    ended = cluster.submit("-N4", "--exclusive")
    R = cluster.R(ended).to_dict()
    if root_first:
        R["scheduling"]["graph"]["nodes"].reverse()
    cluster.end(ended)
    eventually(lambda: str(cluster.allocated().ranks), "2-3")
    cluster.overwrite_R(ended, json.dumps(R))

    assert predicted(cli, status=int(root_first)) == [ended] * root_first

    cluster.load("fluxion")
    assert ("raising fatal exception" in cluster.flux("dmesg")) == root_first
