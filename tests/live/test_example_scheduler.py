"""examples/queue_scheduler.py, loaded into real Flux."""

import itertools
import json
import time
from datetime import datetime

import pytest
from cluster import EXAMPLE, eventually, inventory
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


def estimate(cluster, job):
    return float(cluster.flux("jobs", "-no", "{sched.t_estimate}", job).strip() or 0)


def test_jobs_pass_the_first_only_if_they_do_not_delay_it_even_across_a_reload(start):
    cluster = start("example", queues=QUEUES)
    running = cluster.submit("-q", "batch", "-N2", "-t2h")
    first = cluster.submit("-q", "batch", "-N3", "-t1h", wait="priority")
    # The first job will take the two busy nodes and one idle one.
    beside = cluster.submit("-q", "batch", "-N1", "-t9h")
    too_long = cluster.submit("-q", "batch", "-N1", "-t3h", wait="priority")
    short = cluster.submit("-q", "debug", "-N1", "-t1h")
    eventually(lambda: estimate(cluster, first), cluster.R(running).expiration)
    assert (str(cluster.R(beside).nodelist), estimate(cluster, too_long)) == ("oak3", 0)

    cluster.flux("update", "--wait", running, "duration=150m")
    extended = cluster.R(running).starttime + 150 * 60
    eventually(lambda: estimate(cluster, first), pytest.approx(extended, abs=1))
    cluster.end(short)
    assert members(cluster.reload_example()) == {"batch": {running, beside}}

    eventually(lambda: estimate(cluster, first), pytest.approx(extended, abs=1))
    assert set(cluster.jobs("pending")) == {first, too_long}
    cluster.end(running)
    cluster.wait_for(first, "start")
    assert_undisturbed(cluster, [first, beside])


def test_a_job_in_a_virtual_queue_waits_in_its_parent(start):
    cluster = start("example", queues=QUEUES)
    config = {**cluster.config, "queues": {**QUEUES, "urgent": {"parent": "batch"}}}
    if cluster.run("config", "load", stdin=json.dumps(config)).returncode:
        pytest.skip("this Flux has no virtual queues")
    cluster.flux("queue", "start", "--all")
    cluster.reload_example()
    running = cluster.submit("-q", "urgent", "-N4", "-t1h")
    waiting = [cluster.submit("-q", queue, "-N4", "-t1h", wait="priority") for queue in ("batch", "urgent", "debug")]

    end = cluster.R(running).expiration
    eventually(lambda: [estimate(cluster, job) for job in waiting], [end, 0, end + 3600])
    assert (cluster.R(running).queue, members(cluster.reload_example())) == ("urgent", {"batch": {running}})


def test_a_job_that_waits_for_one_with_no_time_limit_is_passed_only_by_jobs_that_have_one(start):
    cluster = start("example")
    cluster.submit("-N3")
    waiting = [cluster.submit(size, wait="priority") for size in ("-N4", "-N1")]
    cluster.submit("-N1", "-t1h")
    assert (set(cluster.jobs("pending")), estimate(cluster, waiting[0])) == (set(waiting), 0)


def test_jobs_keep_to_a_rack_and_out_of_a_maintenance_window(start):
    cluster = start("example", rspec.add_topology(inventory(), groups={"rack": 2}))
    jobs = [cluster.submit("-N1", "-t2h"), cluster.submit("-N2", "-t2h")]
    assert [str(cluster.R(job).nodelist) for job in jobs] == ["oak0", "oak[2-3]"]
    begin, end = (datetime.fromtimestamp(int(time.time()) + hours * 3600) for hours in (3, 5))
    cluster.load("example", f"maintenance=oak[1,3],{begin.isoformat()},{end.isoformat()}")

    waiting = cluster.submit("-N3", "-t4h", wait="priority")
    eventually(lambda: estimate(cluster, waiting), end.timestamp())
    assert_undisturbed(cluster, [*jobs, cluster.submit("-N1", "-t1h")])


def test_a_misspelt_host_in_a_window_is_logged(start):
    cluster = start("example")
    cluster.load("example", "maintenance=oak0,aok1,2030-01-01,2030-01-02")
    eventually(lambda: "maintenance names aok1, which this instance lacks" in cluster.flux("dmesg"), True)


def test_a_job_starts_when_the_window_ends_and_a_faulty_window_is_refused(start):
    cluster = start("example")
    cluster.unload()
    assert cluster.run("module", "load", EXAMPLE, "maintenance=oak0,2030-01-02,2030-01-01").returncode
    cluster.flux("queue", "stop")
    job = cluster.submit("-N4", wait="priority")
    end = int(time.time()) + 8
    cluster.load("example", f"maintenance=oak0,2020-01-01,{datetime.fromtimestamp(end).isoformat()}")
    cluster.flux("queue", "start")
    cluster.wait_for(job, "start")
    assert cluster.R(job).starttime >= end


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
