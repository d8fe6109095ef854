"""TreePool's data, and that of unknown writers, through operations."""

import pytest
from hypothesis import given
from support import recorded, rules

import rspec
from rspec.testing import parts

INVENTORY = recorded("treepool-inventory")
JOB = recorded("treepool-job")


def test_an_allocation_is_trimmed_as_treepool_trims_it():
    assert INVENTORY.allocate(JOB).scheduling == JOB.scheduling


@given(parts(INVENTORY))
def test_every_operation_keeps_the_topology_true(part):
    taken = INVENTORY & part
    for result in (taken, taken.remap(), taken.rerank(taken.nodelist[::-1]), INVENTORY.allocate(part)):
        assert rules(result) == []
    assert ((INVENTORY - part) | taken).scheduling == INVENTORY.scheduling


def test_remap_renumbers_the_cores_of_the_topology():
    (entry,) = (INVENTORY & rspec.build("fake1", "6-9", ranks="1")).remap().scheduling["children"]
    sockets = [{"numa": [{"cores": "0-1", "memory": 1}]}, {"numa": [{"cores": "2-3", "memory": 1}]}]
    assert entry == {"ranks": "0", "topo": {"socket": sockets}}


def test_a_union_describes_ranks_that_had_no_topology():
    both = JOB | rspec.build("elm1", "0", ranks="9") | rspec.build("elm1", "1", "0", ranks="9")
    assert both.scheduling["children"][1] == {"ranks": "9", "topo": {"cores": "0-1", "gpus": "0"}}


def test_the_ranks_of_a_parent_instance_are_read_by_position():
    scheduling = JOB.scheduling
    scheduling["children"][0]["ranks"] = "40-41"
    assert JOB.replace(scheduling=scheduling).select(ranks="1").scheduling["children"][0]["ranks"] == "1"


def test_an_unknown_writers_data_is_carried_unchanged():
    data = {"writer": "acme", "graph": [1], "ranks": "0-1"}
    R = rspec.build("oak[1-2]", "0").replace(scheduling=data)
    results = [R.release("0"), R | R, R.remap(), R.allocate(R), R.without_graph()]
    assert ([result.scheduling for result in results], R.graph) == ([data] * 5, None)


def test_a_graph_does_not_displace_another_writers_data():
    with pytest.raises(rspec.Error, match="TreePool"):
        JOB.generate_graph()
