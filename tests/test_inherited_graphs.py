"""A sub-instance's graph has its parent's ranks and cores, which Fluxion numbers from 0 when it loads the graph."""

import pytest
from pool_support import jobspec, site, vertices

import rspec

NOW = 1_800_000_000
TIMES = {"starttime": NOW, "expiration": NOW + 600}


@pytest.fixture(params=[{}, {"racks": 2, "sockets": 2}], ids=["flat", "racks"])
def inventory(request):
    """Cores 1-3 and GPU 1 of ranks 1 and 3, as flux-core hands them on: R_lite is renumbered, and the graph is not."""
    parent = site(4, **request.param)
    job = parent.allocate(parent & rspec.build("oak[1,3]", "1-3", "1", ranks="1,3"), **TIMES)
    return rspec.build("oak[1,3]", "0-2", "1", **TIMES).replace(scheduling=job.scheduling)


def written(R):
    """The rank, host and name of each core and GPU in the text of the graph."""
    found = [vertex["metadata"] for vertex in R.scheduling["graph"]["nodes"]]
    steps = [(each, each["paths"]["containment"].split("/")) for each in found if each["type"] in ("core", "gpu")]
    assert all(path[-1] == each["name"] == f"{each['type']}{each['id']}" for each, path in steps)
    return sorted((each["rank"], next(step for step in path if "oak" in step), path[-1]) for each, path in steps)


def survives(R, inventory):
    return rspec.recover([{"id": 1, "R": R}], inventory, scheduler="fluxion").problems == []


def test_allocate_numbers_ranks_and_cores_from_zero_and_keeps_gpus(inventory):
    R = inventory.allocate(rspec.build("oak3", "0", "1", ranks="1"), **TIMES)
    assert written(R) == [(1, "oak3", "core0"), (1, "oak3", "gpu1")]
    assert survives(R, inventory)


def test_the_pool_can_grant_every_core(inventory):
    R = rspec.Pool(inventory).allocate(1, jobspec(slots=6), now=NOW)
    assert written(R) == [
        (rank, host, f"core{core}") for rank, host in enumerate(["oak1", "oak3"]) for core in range(3)
    ]
    assert survives(R, inventory)


def test_set_operations_keep_the_cores(inventory):
    first = rspec.build("oak1", "0")
    assert written(inventory & first) == [(0, "oak1", "core0")]
    assert len(written(inventory - first)) == 7
    assert (
        written(inventory | first) == written(inventory.remap()) == written((inventory - first) | (inventory & first))
    )
    assert written(inventory.release("0")) == [(1, "oak3", name) for name in ("core0", "core1", "core2", "gpu1")]


@pytest.mark.parametrize("inventory", [{"sockets": 2}], indirect=True)
def test_a_core_stays_in_its_socket(inventory):
    assert [socket.ncores for socket in inventory.domains("socket")] == [1, 2, 1, 2]
    assert inventory.select(under="/cluster0/oak1/socket1").ncores == 2
    assert vertices(inventory & rspec.build("oak1", "1"), "core") == ["/cluster0/oak1/socket1/core1"]


def test_the_inventory_itself_is_written_as_it_was_read(inventory):
    before = rspec.dumps(inventory)
    inventory.allocate(rspec.build("oak1", "0"), **TIMES)
    assert rspec.dumps(inventory) == before


def test_a_jobs_own_graph_is_not_renumbered():
    parent = site(2)
    job = parent.allocate(parent & rspec.build("oak[0-1]", "2-3"), **TIMES)
    assert written(job.release("1")) == [(0, "oak0", "core2"), (0, "oak0", "core3")]
