"""Dividing memory into vertices that small jobs can share."""

import pytest
from machines import four_domains
from pool_support import jobspec

import rspec

NODE = rspec.build("elm1", "0-15")


def memories(R):
    found = [vertex["metadata"] for vertex in R.scheduling["graph"]["nodes"]]
    return {one["paths"]["containment"]: one["size"] for one in found if one["type"] == "memory"}


def started(R):
    pool = rspec.Pool(R)
    for job in range(17):
        try:
            pool.allocate(job, jobspec(memory=8))
        except rspec.Busy:
            return job
    return None


@pytest.mark.parametrize(("step", "jobs"), [(None, 4), (32, 8), (8, 16), (4, 16)])
def test_small_jobs_share_a_node(step, jobs):
    assert started(rspec.add_topology(NODE, xml=four_domains(), memory_step=step)) == jobs


@pytest.mark.parametrize(("step", "sizes"), [(16, [16, 16, 16, 16]), (24, [24, 24, 16]), (100, [64])])
def test_no_memory_is_lost(step, sizes):
    R = rspec.add_topology(NODE, xml=four_domains(), memory_step=step)
    assert list(memories(R).values()) == sizes * 4
    assert not rspec.validate(rspec.dumps(R), role="inventory").findings


@pytest.mark.parametrize("options", [{}, {"xml": four_domains(), "memory_step": 16}], ids=["like elm1", "from XML"])
def test_sync_divides_a_new_hosts_memory_alike(options):
    old = rspec.add_topology(NODE, xml=four_domains(), memory_step=16)
    new = rspec.sync(old, rspec.build("elm[1-2]", "0-15"), **options).result
    assert list(memories(new).values()) == [16] * 32


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"memory_step": 4}, "needs hwloc's XML"),
        ({"memory_step": 0, "xml": four_domains()}, "at least 1"),
        ({"memory_step": 0.5, "xml": four_domains()}, "whole number"),
        ({"memory_step": 4, "xml": four_domains(), "writer": "treepool"}, "no vertices to divide"),
    ],
)
def test_a_step_that_cannot_be_used_is_refused(options, message):
    with pytest.raises(rspec.Error, match=message):
        rspec.add_topology(NODE, **options)
