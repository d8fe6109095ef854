"""Flux's own schedulers on rspec's pool, and Fluxion taking over from them."""

import itertools
import json

import pytest
from cluster import eventually, inventory
from pool_support import jobspec, site, vertices
from support import needs_flux

import rspec

pytestmark = [needs_flux, pytest.mark.usefixtures("example_can_run")]

ON_RSPEC = "pool-class=rspec.flux"
QUEUES = {"batch": {"requires": ["batch"]}, "debug": {"requires": ["debug"]}, "fast": {"parent": "batch"}}
PROPERTIES = {"batch": "0-2", "debug": "3"}
LEAVES = ("core", "gpu", "memory", "ssd")


def on_rspec(start, *arguments, **options):
    cluster = start("sched-simple", *arguments, **options)
    cluster.flux("module", "reload", "sched-simple", ON_RSPEC)
    return cluster


def submit(cluster, wait="start", **keys):
    wanted = jobspec(duration=3600, exec={"test": {"run_duration": "1h"}}, cwd="/", environment={}, **keys)
    job = int(
        cluster.flux("job", "id", cluster.flux("job", "submit", "--flags=novalidate", stdin=json.dumps(wanted)).strip())
    )
    assert cluster.run("job", "wait-event", job, wait).returncode == 0, cluster.flux("job", "eventlog", job)
    return job


def rpc(cluster, topic, payload):
    script = "import flux, json, sys; print(json.dumps(flux.Flux().rpc(sys.argv[1], json.load(sys.stdin)).get()))"
    return json.loads(cluster.flux("python", "-c", script, topic, stdin=json.dumps(payload)))


def booked_by_fluxion(cluster):
    found = rpc(cluster, "sched-fluxion-resource.find", {"criteria": "sched-now=allocated", "format": "jgf"})
    nodes = [node["metadata"] for node in found["R"]["graph"]["nodes"]]
    return {node["paths"]["containment"] for node in nodes if node["type"] in LEAVES}


def assert_all_run_apart(cluster, jobs):
    assert set(cluster.jobs()) == set(jobs), cluster.log()
    for one, other in itertools.combinations(map(cluster.R, jobs), 2):
        assert one.isdisjoint(other)
        assert set(vertices(one, "ssd", "memory")).isdisjoint(vertices(other, "ssd", "memory"))


@pytest.mark.parametrize("scheduler", ["sched-simple", "sched-fifo", "sched-backfill"])
def test_each_job_has_its_queue_and_its_own_graph(start, scheduler):
    cluster = start("sched-simple", site(racks=2).replace(properties=PROPERTIES), QUEUES)
    earlier = cluster.submit("-q", "batch", "-n1", "-t", "10m")
    cluster.load(scheduler, ON_RSPEC)

    jobs = [cluster.submit("-q", "fast", "-N2", "-t", "1h"), cluster.submit("-q", "debug", "-n1", "-c2")]
    waiting = cluster.submit("-q", "batch", "-N1", wait="priority")
    whole, shared = map(cluster.R, jobs)
    assert (whole.queue, str(whole.ranks), whole.expiration - whole.starttime) == ("fast", "1-2", pytest.approx(3600))
    assert (shared.queue, shared.expiration) == ("debug", rspec.NO_LIMIT)
    assert vertices(shared, "core", "gpu") == ["/cluster0/rack1/oak3/core0", "/cluster0/rack1/oak3/core1"]
    assert not rspec.validate(shared.to_dict(), role="job").findings
    estimate = pytest.approx(cluster.R(earlier).expiration)
    eventually(lambda: float(cluster.flux("jobs", "-no", "{sched.t_estimate}", waiting).strip() or 0), estimate)
    too_wide = cluster.flux("submit", "--dry-run", "-N5", "true")
    refused = cluster.run("job-validator", "--jobspec-only", "--plugins=feasibility", stdin=too_wide)
    reason = "the job needs 5 whole nodes, but the inventory has only 4"
    assert f"unsatisfiable request: {reason}" in refused.stdout

    cluster.flux("module", "reload", scheduler, ON_RSPEC)
    cluster.flux("resource", "drain", "3")
    status = rpc(cluster, "sched.resource-status", {})
    assert [rspec.from_dict(status[key]).ncores for key in ("all", "allocated", "down")] == [16, 11, 4]
    cluster.end(earlier)
    cluster.wait_for(waiting, "start")
    assert_all_run_apart(cluster, [*jobs, waiting])


@pytest.mark.parametrize("form", ["full", "shorthand"])
@pytest.mark.parametrize("racks", [0, 2], ids=["flat", "racks"])
def test_fluxion_takes_over_whole_and_shared_nodes_with_sockets_memory_and_ssds(start, racks, form):
    R = site(racks=racks, sockets=2, memory=1, ssds=[100, 100]).replace(properties=PROPERTIES)
    cluster = on_rspec(start, R, QUEUES)
    if form == "shorthand":
        cluster.load("example", "scheduling=shorthand")
    jobs = [
        cluster.submit("-q", "batch", "-N2"),
        cluster.submit("-q", "fast", "-n1", "-c2", "-g1", "-t", "1h"),
        submit(cluster, queue="batch", constraints={"properties": ["batch"]}, ssd=100),
        submit(cluster, queue="debug", constraints={"properties": ["debug"]}, cores=2, ssd=50, memory=8),
    ]
    assert len(vertices(cluster.R(jobs[0]), "core")) == (8 if form == "full" else 0)

    cluster.load("fluxion", "match-format=rv1")

    assert_all_run_apart(cluster, jobs)
    whole = {path for path in vertices(R, *LEAVES) if "/oak0/" in path or "/oak1/" in path}
    assert booked_by_fluxion(cluster) == whole.union(*(vertices(cluster.R(job), *LEAVES) for job in jobs))
    jobs.append(cluster.submit("-q", "debug", "-n1"))

    cluster.load("sched-simple", ON_RSPEC)

    jobs.append(submit(cluster, queue="batch", constraints={"properties": ["batch"]}, ssd=100))
    waiting = submit(cluster, "priority", queue="debug", constraints={"properties": ["debug"]}, ssd=101)
    eventually(lambda: cluster.stats()["pending_jobs"], 1)
    assert_all_run_apart(cluster, jobs)
    cluster.end(waiting)
    cluster.load("fluxion", "match-format=rv1")
    cluster.end(*jobs)
    assert cluster.R(cluster.submit("-q", "batch", "-N3")).ncores == 12


def test_fluxion_takes_over_the_ssds_of_a_rack(start):
    cluster = on_rspec(start, site(racks=2, rack_ssds=[100]))
    jobs = [submit(cluster, ssd=100), submit(cluster, nodes=1, exclusive=True, ssd=100)]
    assert [vertices(cluster.R(job), "ssd") for job in jobs] == [["/cluster0/rack0/ssd0"], ["/cluster0/rack1/ssd0"]]

    cluster.load("fluxion", "match-format=rv1")

    assert_all_run_apart(cluster, jobs)
    assert booked_by_fluxion(cluster) == {path for job in jobs for path in vertices(cluster.R(job), *LEAVES)}


@pytest.mark.parametrize("form", ["no graph", "full", "shorthand"])
def test_a_partly_released_job_survives_a_reload_and_a_takeover(start, form):
    cluster = on_rspec(start, inventory() if form == "no graph" else site(racks=2, ssds=[100]), housekeeping=True)
    if form == "shorthand":
        cluster.load("example", "scheduling=shorthand")
    # Fluxion reads shorthand, its own too, only as far as the first released node.
    cluster.linger(0, 1)
    cluster.end(cluster.submit("-N4"))
    jobs = [cluster.submit("-N1")]

    cluster.load("sched-simple", ON_RSPEC)
    jobs.append(cluster.submit("-N1"))
    waiting = cluster.submit("-N1", wait="priority")
    cluster.load("fluxion", "match-format=rv1")

    assert_all_run_apart(cluster, jobs)
    if form == "shorthand":
        # Nor can it free what it has read of such a job.
        cluster.load("sched-simple", ON_RSPEC)
    cluster.linger(0)
    cluster.wait_for(waiting, "start")
    assert str(cluster.R(waiting).nodelist) == "oak1"


@pytest.mark.parametrize(("racks", "survives"), [(0, True), (2, False)], ids=["flat", "racks"])
def test_fluxion_adopts_a_job_without_a_graph_only_where_nodes_hang_from_the_root(start, racks, survives):
    cluster = on_rspec(start, site(racks=racks))
    job = cluster.submit("-n1")
    cluster.overwrite_R(job, rspec.dumps(cluster.R(job).without_graph()))

    cluster.load("fluxion", "match-format=rv1")

    cluster.submit("-n1")
    assert ("exception" not in cluster.events(job)) == survives
