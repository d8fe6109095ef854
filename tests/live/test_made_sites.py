"""Real Fluxion and TreePool, on sites that rspec made and then changed under running jobs."""

import json

import pytest
from cluster import eventually
from support import ROOT, needs_flux

import rspec

pytestmark = needs_flux

XML = (ROOT / "examples" / "new-site" / "gpu.xml").read_text()
ORDINARY = [["-n1"], ["-N1"], ["-N1", "-n2", "-g1"]]


def oaks(hosts="0-3", cores="0-7", **more):
    return rspec.build(f"oak[{hosts}]", cores, "0-1", **more)


def racked(R):
    return rspec.add_topology(R, groups={"rack": 2}, xml=XML)


def submit_for(cluster, *resources):
    """Start a job with one slot of these resources, which `flux submit` has no options for."""
    jobspec = {
        "version": 1,
        "resources": [{"type": "slot", "count": 1, "label": "task", "with": list(resources)}],
        "tasks": [{"command": ["true"], "slot": "task", "count": {"per_slot": 1}}],
        "attributes": {"system": {"duration": 3600, "exec": {"test": {"run_duration": "1h"}}}},
    }
    job = int(cluster.flux("job", "id", cluster.flux("job", "submit", stdin=json.dumps(jobspec)).strip()))
    cluster.wait_for(job, "start")
    return job


def whole(kind):
    return {"type": kind, "count": 1, "exclusive": True}


def holds(R, part):
    return R.issubset(part) and part.issubset(R)


def test_fluxion_places_jobs_that_ask_for_a_rack_a_socket_and_memory(start):
    R = racked(oaks())
    cluster = start("sched-simple", R.without_graph())
    change(cluster, R, "match-format=rv1")
    rack, socket = (cluster.R(submit_for(cluster, whole(kind))) for kind in ("rack", "socket"))
    assert any(holds(rack, domain) for domain in R.domains("rack"))
    assert any(holds(socket, domain) for domain in R.domains("socket"))
    job = submit_for(cluster, {"type": "core", "count": 1}, {"type": "memory", "count": 100})
    assert [data["size"] for _, data in cluster.R(job).graph.nodes(data=True) if data["type"] == "memory"] == [128]


def test_treepool_grants_a_socket_that_lacks_a_core_and_a_gpu_that_is_near_no_socket(start):
    device = XML[XML.index('<object type="PCIDev"') :].partition("</object>\n    </object>")[0] + "</object>"
    xml = XML.replace("  </object>\n</topology>", device.replace("0000:10", "0000:30") + "</object></topology>")
    R = rspec.add_topology(rspec.build("oak[0-1]", "1-7", "0-2"), xml=xml, writer="treepool")
    cluster = start("sched-simple", R.replace(scheduling=None))
    change(cluster, R, scheduler="sched-simple")
    socket = cluster.R(submit_for(cluster, whole("socket")))
    assert any(holds(socket, domain) for domain in R.domains("socket"))
    assert cluster.R(cluster.submit("-n1", "-g3")).ngpus == 3


def change(cluster, R, *options, scheduler="fluxion"):
    cluster.unload()
    rspec.dump(R, cluster.folder / "R.json")
    cluster.flux("config", "load", stdin=json.dumps(cluster.config))
    cluster.flux("module", "reload", "resource")
    cluster.load(scheduler, *options)


def reload_onto(cluster, new, match_format):
    """Sync and reload. Returns the jobs that Fluxion killed, which `recover` must have foretold."""
    jobs = list(cluster.jobs())
    records = [{"id": job, "R": cluster.R(job)} for job in jobs]
    rspec.dump(new, cluster.folder / "new.json")
    config = {
        "resource": {"path": str(cluster.folder / "new.json")},
        "sched-fluxion-resource": {"match-format": match_format},
    }
    R = rspec.sync(rspec.load(cluster.folder / "R.json"), config).result
    foretold = {problem.job for problem in rspec.recover(records, R, scheduler="fluxion").problems}
    change(cluster, R, f"match-format={match_format}", "match-policy=lonodex")
    # Flux writes a job's events a moment after they happen.
    eventually(lambda: {job for job in jobs if "exception" in cluster.events(job)}, foretold)
    return foretold


@pytest.mark.parametrize("match_format", ["rv1", "rv1_shorthand"])
def test_jobs_on_unchanged_nodes_survive_each_sync(start, match_format):
    cluster = start("sched-simple", oaks())
    change(cluster, racked(oaks("0-2")), f"match-format={match_format}", "match-policy=lonodex")
    first, second, third = (cluster.submit(*shape) for shape in ORDINARY)
    assert [str(cluster.R(job).nodelist) for job in (first, second, third)] == ["oak0", "oak1", "oak2"]

    # A node comes, and properties with it.
    assert not reload_onto(cluster, oaks(properties={"ssd": "1,3"}), match_format)
    fourth = cluster.submit("-N1", "--requires=ssd")
    assert str(cluster.R(fourth).nodelist) == "oak3"

    # The first node loses a socket, which leaves a gap in the ids of vertices.
    cluster.end(first)
    less = oaks() - rspec.build("oak0", "4-7", "1")
    assert not reload_onto(cluster, less, match_format)
    assert cluster.R(again := cluster.submit("-N1")).ncores == 4

    # The last node goes.
    cluster.end(fourth)
    assert not reload_onto(cluster, less.select(ranks="0-2"), match_format)
    assert set(cluster.jobs()) == {again, second, third}


def test_a_node_from_the_middle_costs_the_jobs_after_it(start):
    cluster = start("sched-simple", oaks())
    change(cluster, racked(oaks()), "match-format=rv1", "match-policy=lonodex")
    _, retired, *later = (cluster.submit("-N1") for _ in range(4))
    cluster.end(retired)
    assert reload_onto(cluster, oaks("0,2-3"), "rv1") == set(later)
