"""examples/queue_scheduler.py, loaded into real Flux."""

import itertools
import json

import pytest
from cluster import eventually, inventory
from support import needs_flux, plain

import rspec

pytestmark = needs_flux

# Both queues cover every node, so only R can tell which a job is in.
QUEUES = {"batch": {}, "debug": {}}


def members(stats):
    return {queue: set(map(int, jobs)) for queue, jobs in stats["queues"].items()}


def assert_undisturbed(cluster, jobs):
    assert set(cluster.jobs()) == set(jobs)
    assert not [job for job in jobs if "exception" in cluster.events(job)]
    assert all(one.isdisjoint(other) for one, other in itertools.combinations(map(cluster.R, jobs), 2))


@pytest.mark.parametrize("R", [inventory(), inventory().generate_graph()], ids=["plain", "graph"])
def test_queues_that_share_nodes_survive_a_reload(start, R):
    cluster = start("example", R, QUEUES)
    batch = cluster.submit_many("-q", "batch", "-N4", "-n4", "--cc=1-2")
    debug = cluster.submit("-q", "debug", "-N4", "-n4", "-g1")
    before = cluster.stats()
    assert members(before) == {"batch": set(batch), "debug": {debug}}

    after = cluster.reload_example()

    assert (after["queues"], after["unplaced"], after["problems"]) == (before["queues"], {}, [])
    last = cluster.submit("-q", "debug", "-n4")
    waiting = cluster.submit("-q", "batch", "-n1", wait="priority")
    eventually(lambda: cluster.stats()["pending_jobs"], 1)
    assert_undisturbed(cluster, [*batch, debug, last])
    assert cluster.allocated().ncores == R.ncores
    cluster.end(debug)
    cluster.wait_for(waiting, "start")
    assert members(cluster.stats()) == {"batch": {*batch, waiting}, "debug": {last}}


def test_a_jobs_R_has_its_queue_times_slots_and_graph(start):
    R = inventory(properties={"ssd": "0-3"}).generate_graph()
    cluster = start("example", R, QUEUES)
    timed = cluster.R(cluster.submit("-q", "debug", "-n3", "-c2", "-t", "10m"))
    endless = cluster.R(cluster.submit("-q", "batch", "-N1"))

    assert (timed.queue, timed.nslots, timed.ncores) == ("debug", 3, 6)
    assert timed.expiration - timed.starttime == pytest.approx(600)
    assert timed.properties == {"ssd": timed.ranks}
    assert [kind for _, kind in timed.graph.nodes(data="type")].count("core") == 6
    assert endless.expiration == rspec.NO_LIMIT
    assert not rspec.validate(timed.to_dict()).findings


def test_a_waiting_job_holds_up_its_own_queue_only(start):
    cluster = start("example", queues={**QUEUES, "urgent": {"parent": "debug"}})
    first = cluster.submit("-q", "batch", "-N3")
    too_wide = cluster.submit("-q", "batch", "-N2", wait="priority")
    behind = cluster.submit("-q", "batch", "-n1", wait="priority")
    virtual = cluster.submit("-q", "urgent", "-n1")

    assert cluster.R(virtual).queue == "urgent"
    assert members(cluster.reload_example()) == {"batch": {first}, "debug": {virtual}}
    assert set(cluster.jobs("pending")) == {too_wide, behind}
    cluster.end(first)
    cluster.wait_for(behind, "start")
    assert_undisturbed(cluster, [too_wide, behind, virtual])


@pytest.mark.parametrize("R", [inventory(), inventory().generate_graph()], ids=["plain", "graph"])
def test_a_partial_release_survives_a_reload(start, R):
    cluster = start("example", R, QUEUES, housekeeping=True)
    cluster.linger(2, 3)
    ended = cluster.submit("-q", "batch", "-N4")
    cluster.end(ended)
    eventually(lambda: cluster.stats()["queues"], {"batch": {str(ended): "oak[2-3]"}})
    debug = cluster.submit("-q", "debug", "-N1")

    after = cluster.reload_example()

    assert after["queues"] == {"batch": {str(ended): "oak[2-3]"}, "debug": {str(debug): "oak0"}}
    assert after["problems"] == []
    on_released = cluster.submit("-q", "batch", "-N1")
    waiting = cluster.submit("-q", "debug", "-N1", wait="priority")
    eventually(lambda: cluster.stats()["pending_jobs"], 1)
    assert_undisturbed(cluster, [debug, on_released])
    cluster.linger(2)
    cluster.wait_for(waiting, "start")
    assert str(cluster.R(waiting).nodelist) == "oak3"
    cluster.linger()
    eventually(lambda: members(cluster.stats()), {"batch": {on_released}, "debug": {debug, waiting}})
    assert_undisturbed(cluster, [debug, on_released, waiting])


def test_a_job_outlives_its_queue_and_keeps_its_resources(start):
    cluster = start("example", queues=QUEUES)
    batch = cluster.submit("-q", "batch", "-N2")
    orphan = cluster.submit("-q", "debug", "-N2")
    cluster.configure_queues({"batch": {}})

    after = cluster.reload_example()

    assert (members(after), after["unplaced"]) == ({"batch": {batch}}, {str(orphan): "oak[2-3]"})
    assert [(problem["job"], problem["kind"]) for problem in after["problems"]] == [(orphan, "queue-unknown")]
    waiting = cluster.submit("-q", "batch", "-N2", wait="priority")
    eventually(lambda: cluster.stats()["pending_jobs"], 1)
    assert_undisturbed(cluster, [batch, orphan])
    cluster.end(orphan)
    cluster.wait_for(waiting, "start")
    assert plain(cluster.R(waiting)) == plain(cluster.R(orphan))
    assert cluster.stats()["unplaced"] == {}


def test_it_adopts_jobs_of_sched_simple_in_the_anonymous_queue(start, example_can_run):
    cluster = start("sched-simple", inventory().generate_graph())
    job = cluster.submit("-n5")
    cluster.load("example")

    assert members(cluster.stats()) == {"": {job}}
    assert_undisturbed(cluster, [job, cluster.submit("-n11")])


def test_a_job_on_a_rank_that_has_since_been_excluded_runs_on(start):
    cluster = start("example", inventory().generate_graph(), QUEUES)
    job = cluster.submit("-q", "batch", "-N2")
    cluster.unload()
    excluding = {**cluster.config, "resource": {**cluster.config["resource"], "exclude": "oak0"}}
    cluster.flux("config", "load", stdin=json.dumps(excluding))
    cluster.flux("module", "reload", "resource")
    cluster.load("example")

    stats = cluster.stats()
    assert stats["queues"] == {"batch": {str(job): "oak[0-1]"}}
    assert [problem["kind"] for problem in stats["problems"]] == ["outside-inventory"]
    assert_undisturbed(cluster, [job, cluster.submit("-q", "debug", "-N2")])
    cluster.end(job)
    assert str(cluster.R(cluster.submit("-q", "batch", "-N1")).nodelist) == "oak1"


def test_an_expired_inventory_refuses_jobs_and_keeps_the_instance(start):
    cluster = start("example")
    cluster.flux("queue", "stop")
    job = cluster.submit("-n1", wait="priority")
    cluster.unload()
    rspec.dump(inventory(starttime=1, expiration=1000), cluster.folder / "expired.json")
    cluster.flux("resource", "reload", cluster.folder / "expired.json")
    cluster.load("example")
    cluster.flux("queue", "start")

    assert "the inventory expired" in cluster.flux("job", "wait-event", job, "exception")
    assert cluster.stats()["pending_jobs"] == 0


def test_a_waiting_job_says_what_is_short(start):
    cluster = start("example")
    cluster.submit("-N3")
    waiting = cluster.submit("-N2", wait="priority")
    reason = "the job needs 2 whole nodes, but the inventory has only 1 idle right now"
    eventually(lambda: cluster.flux("jobs", "-no", "{sched.reason_pending}", waiting).strip(), reason)
