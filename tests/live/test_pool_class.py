"""Flux's own schedulers on rspec's pool, and Fluxion taking over from them."""

import itertools
import json
import subprocess

import pytest
from cluster import eventually, inventory
from pool_support import jobspec, rabbits, site, tree, vertices
from support import needs_flux

import rspec

pytestmark = [needs_flux, pytest.mark.usefixtures("example_can_run")]

ON_RSPEC = "pool-class=rspec.flux"
QUEUES = {"batch": {"requires": ["batch"]}, "debug": {"requires": ["debug"]}}
PROPERTIES = {"batch": "0-2", "debug": "3"}
LEAVES = ("core", "gpu", "memory", "ssd")
SYSTEM = {"duration": 3600, "exec": {"test": {"run_duration": "1h"}}, "cwd": "/", "environment": {}}


def on_rspec(start, *arguments, **options):
    cluster = start("sched-simple", *arguments, **options)
    cluster.flux("module", "reload", "sched-simple", ON_RSPEC)
    return cluster


def submit(cluster, wait="start", **keys):
    return submit_jobspec(cluster, jobspec(**SYSTEM, **keys), wait)


def submit_jobspec(cluster, wanted, wait):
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

    jobs = [cluster.submit("-q", "batch", "-N2", "-t", "1h"), cluster.submit("-q", "debug", "-n1", "-c2")]
    waiting = cluster.submit("-q", "batch", "-N1", wait="priority")
    whole, shared = map(cluster.R, jobs)
    assert (whole.queue, str(whole.ranks), whole.expiration - whole.starttime) == ("batch", "1-2", pytest.approx(3600))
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
        cluster.submit("-q", "batch", "-n1", "-c2", "-g1", "-t", "1h"),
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


def submit_tree(cluster, shape, wait="start"):
    return submit_jobspec(cluster, tree(shape, **SYSTEM), wait)


@pytest.mark.parametrize("form", ["true", "shorthand"])
def test_trees_run_on_a_stock_scheduler_and_fluxion_takes_them_over(start, form):
    R = site(6, racks=3, sockets=2, memory=1, rack_ssds=[100])
    cluster = start("sched-simple", R)
    cluster.load("sched-simple", f"{ON_RSPEC}:scheduling={form},policy=first")
    shapes = ["slot>rack", "slot>node", "rack>(node>slot>socket>core+ssd!100)", "node>(slot>core+slot>(gpu+memory8))"]
    jobs = [submit_tree(cluster, shape) for shape in shapes]
    assert [str(cluster.R(job).ranks) for job in jobs] == ["0-1", "2", "3", "3"]
    submit_tree(cluster, "rack4>node", wait="exception")

    cluster.load("fluxion", "match-format=rv1")

    assert_all_run_apart(cluster, jobs)
    jobs.append(submit_tree(cluster, "node2>slot>socket>core"))
    assert str(cluster.R(jobs[-1]).ranks) == "4-5"
    cluster.load("sched-simple", ON_RSPEC)
    waiting = submit_tree(cluster, "slot3>socket", wait="priority")
    eventually(lambda: cluster.stats()["pending_jobs"], 1)
    cluster.end(jobs.pop(0))
    cluster.wait_for(waiting, "start")
    assert_all_run_apart(cluster, [*jobs, waiting])


def test_what_flux_coral2_sends_for_rabbits_runs_and_fluxion_takes_it_over(start):
    cluster = on_rspec(start, rabbits())
    shapes = ["chassis>(node!2>slot>core+ssd!200+storage_node>core!2)", "slot2>(node!>slot>core+ssd!100)"]
    jobs = [submit_tree(cluster, shape) for shape in shapes]
    assert [str(cluster.R(job).nodelist) for job in jobs] == ["oak[0-1],rabbit0", "oak[2-3]"]

    cluster.load("fluxion", "match-format=rv1")

    assert_all_run_apart(cluster, jobs)
    assert booked_by_fluxion(cluster) == {path for job in jobs for path in vertices(cluster.R(job), *LEAVES)}


def test_a_stock_scheduler_keeps_a_job_in_a_rack_if_one_could_hold_it(start):
    cluster = start("sched-simple", site(6, racks=2))
    cluster.load("sched-backfill", f"{ON_RSPEC}:together=rack")
    jobs = [cluster.submit("-N2", "-t", minutes) for minutes in ("10m", "20m")]
    waiting = cluster.submit("-N2", "-t", "1h", wait="priority")
    assert [str(cluster.R(job).ranks) for job in jobs] == ["0-1", "3-4"]

    def estimate():
        return float(cluster.flux("jobs", "-no", "{sched.t_estimate}", waiting).strip() or 0)

    eventually(estimate, pytest.approx(cluster.R(jobs[0]).expiration, abs=5))
    cluster.end(*jobs)
    cluster.wait_for(waiting, "start")
    assert str(cluster.R(cluster.submit("-N4")).ranks) in ("2-5", "0-2,5")


def test_a_new_expiration_and_a_vertexs_status_reach_the_pool(flux_environment):
    script = """if True:
        import json, sys, rspec.flux
        R, jobspec = json.load(sys.stdin)
        resources = rspec.flux.pool_class(R)
        request = resources.parse_resource_request(jobspec)
        resources.alloc(1, request, now=100).set_expiration(200)
        first = resources.pool.jobs[1].R.expiration
        resources.update_expiration(1, 500)
        print(request.nnodes, first, resources.pool.earliest_start(jobspec, now=100), resources.job_end_times())
        for mark in (resources.mark_down, resources.mark_up):
            mark(path="/cluster0/rack1")
            print(repr(str(resources.pool.down)))
    """
    given = json.dumps([site(racks=2).to_dict(), jobspec(4, exclusive=True)])
    done = subprocess.run(
        ["flux", "python", "-c", script], input=given, env=flux_environment, capture_output=True, text=True
    )
    assert done.stdout == "4 200 500 [(1, 500)]\n'2-3'\n''\n", done.stderr
