"""Real Fluxion, on graphs with hosts whose names end in no number."""

import json

import pytest
from support import needs_flux

import rspec

pytestmark = needs_flux

R = rspec.build("oak1,login,x2-ib,oak4", "0-1")


def load_fluxion(cluster, inventory, match_format):
    cluster.unload()
    rspec.dump(inventory, cluster.folder / "R.json")
    cluster.flux("config", "load", stdin=json.dumps(cluster.config))
    cluster.flux("module", "reload", "resource")
    cluster.load("fluxion", f"match-format={match_format}")


def killed(cluster, jobs):
    return {host for host, job in jobs.items() if "exception" in cluster.events(job)}


def one_job_on_each_host(cluster):
    """With a time limit, since Fluxion kills about half of the jobs that sched-simple gave none."""
    return {host: cluster.submit("-N1", "-t1h", f"--requires=host:{host}") for host in R.nodelist}


@pytest.mark.parametrize("has_id", [True, False], ids=["as made", "id removed"])
def test_jobs_that_have_no_graph_survive_only_with_the_id(start, has_id):
    scheduling = R.generate_graph().scheduling
    for vertex in scheduling["graph"]["nodes"]:
        if not has_id and vertex["metadata"]["type"] == "node":
            vertex["metadata"].pop("id", None)
    cluster = start("sched-simple", R)
    jobs = one_job_on_each_host(cluster)
    load_fluxion(cluster, R.replace(scheduling=scheduling), "rv1_nosched")
    assert killed(cluster, jobs) == (set() if has_id else {"login", "x2-ib"}), cluster.log()


@pytest.mark.parametrize("match_format", ["rv1", "rv1_shorthand"])
@pytest.mark.parametrize("groups", [None, {"rack": 2}], ids=["flat", "racks"])
def test_jobs_that_have_a_graph_survive(start, groups, match_format):
    inventory = rspec.add_topology(R, groups=groups)
    cluster = start("sched-simple", R)
    load_fluxion(cluster, inventory, match_format)
    jobs = one_job_on_each_host(cluster)
    load_fluxion(cluster, inventory, match_format)
    assert not killed(cluster, jobs)
