"""Real Fluxion and sched-simple, given inventories and running jobs that rspec wrote."""

import json

import pytest
from cluster import eventually, inventory
from support import needs_flux, plain, recorded

import rspec

pytestmark = needs_flux

QUEUES = {"batch": {}, "debug": {}}
WITH_GRAPH = inventory(properties={"ssd": "2-3"}).generate_graph()


def with_memory(R):
    graph = R.graph.copy()
    for vertex, node in R.graph.nodes(data=True):
        if node["type"] == "node":
            paths = {"containment": node["paths"]["containment"] + "/memory0"}
            memory = str(len(graph))
            graph.add_node(memory, type="memory", id=0, size=16, unit="GB", rank=node["rank"], paths=paths)
            graph.add_edge(vertex, memory, key="containment")
    return R.with_graph(graph)


def held_by_fluxion(cluster):
    """Fluxion's own account. `flux resource` would give the job manager's."""
    script = "import flux, json; print(json.dumps(flux.Flux().rpc('sched-fluxion-resource.status').get()['allocated']))"
    held = json.loads(cluster.flux("python", "-c", script))
    return {rank: ids for rank, (_, ids, _) in plain(held).items()} if held else {}


def held_by(cluster, *jobs):
    first, *others = map(cluster.R, jobs)
    return {rank: ids for rank, (_, ids, _) in plain(first.union(*others)).items()}


def assert_whole_machine_is_free(cluster):
    eventually(lambda: held_by_fluxion(cluster), {})
    job = cluster.submit("-q", "batch", "-N4", "-n16", "--exclusive")
    assert cluster.R(job).ncores == 16


@pytest.mark.parametrize(
    ("R", "match_format"),
    [
        pytest.param(inventory(), "rv1_nosched", id="plain"),
        pytest.param(WITH_GRAPH, "rv1_nosched", id="graph"),
        pytest.param(with_memory(WITH_GRAPH), "rv1", id="graph-with-memory"),
    ],
)
def test_fluxion_adopts_jobs_and_frees_them_when_they_end(start, R, match_format):
    cluster = start("example", R, QUEUES)
    whole_node = cluster.submit("-q", "batch", "-N1")
    spread = cluster.submit("-q", "debug", "-N3", "-n3", "-g1", "-t", "30m")
    cores = cluster.submit("-q", "batch", "-N2", "-n4")
    jobs = [whole_node, spread, cores]
    assert all((cluster.R(job).graph is None) == (R.graph is None) for job in jobs)

    cluster.load("fluxion", f"match-format={match_format}")

    assert not [job for job in jobs if "exception" in cluster.events(job)], cluster.log()
    assert held_by_fluxion(cluster) == held_by(cluster, *jobs)
    rest = cluster.submit("-q", "debug", "-n5")
    assert all(cluster.R(rest).isdisjoint(cluster.R(job)) for job in jobs)
    waiting = cluster.submit("-q", "batch", "-n1", wait="priority")
    eventually(lambda: cluster.flux("jobs", "-no", "{state}", waiting).strip(), "SCHED")
    assert set(cluster.jobs()) == {*jobs, rest}
    cluster.end(whole_node)
    cluster.wait_for(waiting, "start")
    assert cluster.R(waiting).issubset(cluster.R(whole_node))
    cluster.end(spread, cores, rest, waiting)
    assert_whole_machine_is_free(cluster)


@pytest.mark.parametrize("R", [inventory(), WITH_GRAPH], ids=["plain", "graph"])
def test_fluxion_adopts_a_partly_released_job(start, R):
    cluster = start("example", R, QUEUES, housekeeping=True)
    cluster.linger(2, 3)
    ended = cluster.submit("-q", "batch", "-N4")
    cluster.end(ended)
    eventually(lambda: str(cluster.allocated().ranks), "2-3")

    cluster.load("fluxion")

    assert set(held_by_fluxion(cluster)) == {2, 3}
    on_released = cluster.submit("-q", "debug", "-N2")
    assert str(cluster.R(on_released).ranks) == "0-1"
    cluster.linger(2)
    eventually(lambda: set(held_by_fluxion(cluster)), {0, 1, 2})
    cluster.linger()
    cluster.end(on_released)
    assert_whole_machine_is_free(cluster)


@pytest.mark.parametrize("parent", ["fluxion-rv1-job1", "fluxion-shorthand-job1"])
def test_fluxion_adopts_jobs_in_an_inventory_that_was_a_job(start, parent):
    cluster = start("example", recorded(parent).remap().replace(starttime=None, expiration=None))
    jobs = [cluster.submit("-N1"), cluster.submit("-n1")]

    cluster.load("fluxion")

    assert held_by_fluxion(cluster) == held_by(cluster, *jobs), cluster.log()


def test_the_traps_that_the_manual_lists_do_kill_jobs(start):
    edits = {
        "no times": lambda R: R.replace(starttime=None, expiration=None),
        "scheduling with no graph": lambda R: R.replace(scheduling={"attributes": {"system": {"queue": "batch"}}}),
        "a graph of its own": lambda R: R.generate_graph(),
        "no scheduling": lambda R: R.without_graph(),
        "unchanged": lambda R: R,
    }
    cluster = start("example", WITH_GRAPH, QUEUES)
    jobs = {trap: cluster.submit("-q", "batch", "-n1") for trap in edits}
    for trap, job in jobs.items():
        cluster.overwrite_R(job, rspec.dumps(edits[trap](cluster.R(job))))
    cluster.submit("-q", "debug", "-n1")
    cluster.configure_queues({"batch": {}})

    cluster.load("fluxion")

    eventually(lambda: set(cluster.jobs()), {jobs["no scheduling"], jobs["unchanged"]})


def test_the_example_takes_back_the_queues_that_fluxion_wrote(start, example_can_run):
    cluster = start("fluxion", WITH_GRAPH, QUEUES)
    cluster.load("fluxion", "match-format=rv1")
    jobs = {queue: cluster.submit("-q", queue, "-N4", "-n4") for queue in QUEUES}

    cluster.load("example")

    assert cluster.stats()["queues"] == {queue: {str(job): "oak[0-3]"} for queue, job in jobs.items()}


@pytest.mark.parametrize("scheduler", ["sched-simple", "fluxion"])
def test_flux_starts_from_an_inventory_with_a_graph(start, scheduler):
    small = rspec.build(hosts="elm[08-09]", cores="0-1")
    large = rspec.build(hosts="oak[1-2]", ranks="2-3", cores="0-7", gpus="0-1", properties={"ssd": "3"})
    R = (small | large).generate_graph()

    cluster = start(scheduler, R)

    assert rspec.loads(cluster.flux("kvs", "get", "resource.R")).scheduling == R.scheduling
    assert plain(rspec.loads(cluster.flux("resource", "R", "-s", "free"))) == plain(R)
    on_ssd = cluster.submit("-N1", "--requires=ssd")
    assert plain(cluster.R(on_ssd)) == plain(R.select(hosts="oak2"))
    others = cluster.submit("-N3")
    assert plain(cluster.R(others)) == plain(R.select(ranks="0-2"))
