"""A sub-instance inherits a graph with its parent's ranks and cores. What rspec cuts from it must run there."""

import pytest
from cluster import Cluster, inventory
from support import needs_flux

import rspec

pytestmark = needs_flux

SITES = {
    "flat": lambda: inventory().generate_graph(),
    "racks": lambda: rspec.add_topology(inventory(), groups={"rack": 2}),
}
# The brokers' cores and GPUs are made up, so nothing may be verified or bound to them.
MADE_UP = ["--conf=resource.noverify=true", "-ocpu-affinity=off", "-ogpu-affinity=off"]


def sub_instance(parent, *options):
    """Start an instance as a job. It ends with its parent."""
    job = parent.flux("alloc", "--bg", *MADE_UP, *options).strip()
    uri = parent.flux("uri", "--local", job).strip()
    return Cluster(parent.folder, {**parent.environment, "FLUX_URI": uri})


def vertices(R, kind):
    return sorted((data["rank"], data["id"]) for _, data in R.graph.nodes(data=True) if data["type"] == kind)


@pytest.mark.parametrize("site", SITES)
def test_the_pools_jobs_run_in_a_sub_instance_and_survive_fluxion(start, example_can_run, site):
    top = start("fluxion", SITES[site]())
    top.load("fluxion", "match-format=rv1", "match-policy=high")
    inner = sub_instance(top, "-N2", "-n2", "-c3", "-g1", "--requires=rank:1,3")
    inherited = rspec.loads(inner.flux("kvs", "get", "resource.R"))
    nodes = inherited.to_dict()["scheduling"]["graph"]["nodes"]
    cores = {(each["metadata"]["rank"], each["metadata"]["id"]) for each in nodes if each["metadata"]["type"] == "core"}
    assert cores == {(rank, core) for rank in (1, 3) for core in (1, 2, 3)}
    assert inherited.to_dict()["execution"]["R_lite"] == [{"rank": "0-1", "children": {"core": "0-2", "gpu": "1"}}]

    inner.load("example")
    with_gpus = inner.submit("-N2", "-n2", "-g1")
    assert vertices(inner.R(with_gpus), "core") == [(0, 0), (1, 0)]
    assert vertices(inner.R(with_gpus), "gpu") == [(0, 1), (1, 1)]
    # Fluxion, in a third instance, schedules on the graph that the pool wrote.
    innermost = sub_instance(inner, "-n1", "-c2", "--requires=rank:1")
    innermost.load("fluxion", "match-format=rv1")
    nested = innermost.submit("-n2")
    innermost.load("fluxion", "match-format=rv1")
    assert list(innermost.jobs()) == [nested]

    running = inner.jobs()
    records = [{"id": job, "R": inner.R(job)} for job in running]
    assert rspec.recover(records, inherited, scheduler="fluxion").problems == []
    inner.load("fluxion", "match-format=rv1")
    # Fluxion gives out just what is left, so it has booked the jobs' very cores.
    last = inner.submit("-n2")
    assert vertices(inner.R(last), "core") == [(0, 1), (0, 2)]
    assert set(inner.jobs()) == {*running, last}
    assert not any("exception" in inner.events(job) for job in running)
