"""Folding a document into a tree."""

import pickle
from collections import Counter

import pytest
from hypothesis import given
from machines import TOPOLOGY, bare, edited, rabbit_machine
from support import DATA

import rspec
from rspec.testing import documents

INVENTORY = DATA / "flux" / "inventory-with-graph.json"


def lines(source, **options):
    return "\n".join(map(str, rspec.tree(source, **options))).splitlines()


def counts(branches):
    return sum((Counter({branch.type: branch.count}) + counts(branch.branches) for branch in branches), Counter())


def test_equal_siblings_fold(cli):
    R = rspec.load(INVENTORY).replace(properties=None) - rspec.build("elm13", "2-7", ranks="5")
    assert cli("graph", "tree", stdin=rspec.dumps(R)).out.splitlines() == [
        "cluster0",
        "├─ elm[08-12]  (5 nodes)",
        "│  ├─ gpu[0-1]",
        "│  └─ core[0-7]",
        "└─ elm13",
        "   ├─ gpu[0-1]",
        "   └─ core[0-1]",
    ]


def test_chassis_fold_though_each_names_its_own_storage_node():
    assert lines(rabbit_machine(), exact=True) == [
        "elm",
        "└─ chassis[0-3]  (rabbit=rabbit[0-3])",
        "   ├─ ssd[0-1]  (894 GiB)",
        "   ├─ elm[1-16]  (16 nodes, 4 in each)",
        "   │  └─ core[0-1]",
        "   └─ rabbit[0-3]  (4 storage nodes, 1 in each)",
        "      └─ core[0-1]",
    ]


def test_unlike_chassis_stay_apart_while_they_fit_a_screen():
    assert "└─ chassis3  (rabbit=rabbit3)" in lines(rabbit_machine(sizes={3: 100}))


def test_a_long_tree_gives_ranges_instead():
    R = rabbit_machine(8, without=["elm7"], sizes={3: 100, 4: 200, 5: 300})
    assert len(lines(R, exact=True)) == 31
    assert lines(R)[1:4] == [
        "└─ chassis[0-7]  (rabbit=rabbit[0-7])",
        "   ├─ ssd[0-1]  (100 to 894 GiB)",
        "   ├─ elm[1-6,8-32]  (31 nodes, 3 to 4 in each)",
    ]


def test_nodes_that_all_differ_fold_by_what_types_they_hold():
    nodes = (rspec.build(f"n{i}", range(i + 1), ranks=[i], properties={"ssd": [i]} if i < 3 else {}) for i in range(40))
    assert lines(rspec.Document.union(*nodes))[1:] == [
        "└─ n[0-39]  (40 nodes, ssd on 3)",
        "   └─ core[0-39]  (1 to 40 in each)",
    ]


def test_a_huge_machine_stays_ranges():
    [root] = rspec.tree(rspec.build("n[1-1000000]", "0-999999"))
    assert counts([root])["core"] == 10**12
    assert pickle.loads(pickle.dumps(root)) == root


def test_a_job_has_its_part_of_a_topology():
    topology = {**TOPOLOGY, "storage": [{"path": "/l/ssd", "capacity": 1.5, "unit": "TiB"}]}
    R = rspec.build("oak[1-2]", "3").replace(
        scheduling={"writer": "TreePool", "children": [{"ranks": "0-1", "topo": topology}]}
    )
    assert lines(R) == [
        "TreePool  (2 nodes, 2 cores)",
        "└─ oak[1-2]  (2 nodes)",
        "   ├─ socket1",
        "   │  ├─ core3",
        "   │  └─ memory  (64 GiB)",
        "   └─ /l/ssd  (1.5 TiB)",
    ]
    assert lines(bare(R))[:3] == ["TreePool  (2 nodes, 8 cores)", "└─ rank[0-1]  (2 nodes)", "   ├─ socket0"]


def test_a_very_deep_graph_is_cut():
    def deepen(graph):
        path = "/elm"
        for _ in range(400):
            path = graph.add(path, type="b", id=0)

    assert lines(edited(rabbit_machine(1), deepen))[-1].endswith("└─ ...")


@pytest.mark.parametrize("exact", [False, True])
@given(documents(graph=True))
def test_every_vertex_is_counted_once(exact, R):
    for source in (R, R.release(list(R.ranks)[:1]), R.without_graph()):
        found = counts(rspec.tree(source, exact=exact))
        assert (found["node"], found["core"], found["gpu"]) == (source.nnodes, source.ncores, source.ngpus)


def test_a_site_is_shown_as_its_inventory():
    site = rspec.load_site({"resource": {"config": [{"hosts": "oak[1-4]", "cores": "0-7"}]}})
    assert rspec.tree(site) == rspec.tree(site.inventory)
    assert rspec.summary(site).items() > rspec.summary(site.inventory).items()
    assert rspec.draw(site, "dot") == rspec.draw(site.inventory, "dot")
