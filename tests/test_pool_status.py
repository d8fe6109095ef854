"""What the graph marks down. tests/live/test_resource_query.py holds the same cases to Fluxion."""

import pickle

import pytest
from pool_support import atoms, jobspec, marked_down, site, vertices

import rspec

RACKED = site(4, racks=2, sockets=2, memory=1, rack_ssds=[100])


@pytest.mark.parametrize(
    ("path", "ranks_down", "cores_up"),
    [
        ("/cluster0", "0-3", 0),
        ("/rack0", "0-1", 8),
        ("/oak2", "2", 12),
        ("/oak1/socket1", "", 14),
        ("/oak1/socket0/core0", "", 15),
    ],
)
def test_a_job_waits_for_the_cores_below_a_vertex_that_is_down(path, ranks_down, cores_up):
    pool = rspec.Pool(marked_down(RACKED, path))
    assert (str(pool.down), pool.free.ncores) == (ranks_down, 16)
    pool.check(jobspec(slots=16))
    with pytest.raises(rspec.Busy, match=r"down$"):
        pool.allocate(1, jobspec(slots=cores_up + 1))
    if cores_up:
        granted = vertices(pool.allocate(1, jobspec(slots="1+")), "core")
        assert (len(granted), [core for core in granted if f"{path}/" in f"{core}/"]) == (cores_up, [])


@pytest.mark.parametrize(
    ("path", "asked", "slots_up"),
    [
        ("/oak0/socket0/gpu0", {"gpus": 1}, 7),
        ("/oak0/socket0/memory0", {"memory": 8}, 7),
        ("/oak0/socket0", {"memory": 8}, 7),
        ("/rack1/ssd0", {"ssd": 100}, 1),
    ],
)
def test_so_it_does_for_gpus_memory_and_ssds(path, asked, slots_up):
    pool = rspec.Pool(marked_down(RACKED, path))
    nodes = "2 nodes have" if "ssd" in asked else "1 node has"
    with pytest.raises(rspec.Busy, match=f"; {nodes} resources that are down$"):
        pool.allocate(1, jobspec(slots=slots_up + 1, **asked))
    R = pool.allocate(1, jobspec(slots=slots_up, **asked))
    assert not [granted for granted in vertices(R, "gpu", "memory", "ssd") if path in granted]


def test_marking_a_rank_up_brings_up_its_node_and_nothing_else():
    pool = rspec.Pool(marked_down(RACKED, "/rack0", "/oak2", "/oak2/socket0/core0"))
    pool.mark_up("0-3")
    for each in (pool, pickle.loads(pickle.dumps(pool))):
        assert (str(each.down), each.allocate(1, jobspec(slots="1+")).ncores) == ("0-1", 7)


def test_a_core_stays_down_when_the_job_that_was_on_it_ends():
    pool = rspec.Pool(marked_down(site(1), "/core0"))
    pool.adopt({"id": 1, "R": rspec.build("oak0", "0")})
    with pytest.raises(rspec.Busy):
        pool.allocate(2, jobspec(1, exclusive=True))
    pool.release(1)
    assert atoms(pool.allocate(2, jobspec())) == {(0, "core", 1)}


def test_a_whole_node_comes_with_its_down_cores_but_its_slots_must_fit_the_others():
    pool = rspec.Pool(marked_down(site(1), "/core0"))
    with pytest.raises(rspec.Busy):
        pool.allocate(1, jobspec(1, cores=4, exclusive=True))
    assert pool.allocate(1, jobspec(1, cores=3, exclusive=True)).ncores == 4
