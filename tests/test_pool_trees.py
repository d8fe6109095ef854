"""Jobspecs that are more than nodes and slots. test_pool_tree_model.py holds them to a brute-force search."""

import pickle

import pytest
from pool_support import marked_down, rabbits, site, tree, tree_pool, vertices

import rspec
import rspec.flux
from rspec._pool import packing

MACHINE = site(4, racks=2, sockets=2, cores=8, memory=2, rack_ssds=[100, 100])
RABBIT_JOB = "slot2>(node!>slot>core+ssd!150)"


def short(R):
    return repr(R).removeprefix("<Document ").partition(" on ")[0]


def held_whole(R, *kinds):
    nodes = [vertex["metadata"] for vertex in R.scheduling["graph"]["nodes"]]
    found = [vertex for vertex in nodes if vertex.get("exclusive") and vertex["type"] in kinds]
    return sorted(vertex["paths"]["containment"].removeprefix("/cluster0/") for vertex in found)


def reloaded(pool, inventory):
    again = rspec.Pool(inventory)
    for job in pool.jobs.values():
        again.adopt({"id": job.id, "R": rspec.dumps(job.R)})
    return again


@pytest.mark.parametrize(
    ("shape", "gets", "slots"),
    [
        ("socket>slot>core2", "rank0/core[0-1]", 1),
        ("node>socket2>slot>core", "rank0/core[0,4]", 2),
        ("slot>socket>core", "rank0/core[0-3],gpu0", 1),
        ("node>slot>(core+socket)", "rank0/core[0,4-7],gpu1", 1),
        ("slot3>socket", "rank0/core[0-7],gpu[0-1] rank1/core[0-3],gpu0", 3),
        ("rack2>node>slot2>core", "rank[0,2]/core[0-1]", 4),
        ("cluster>rack>slot2>node", "rank[0-1]/core[0-7],gpu[0-1]", 2),
        ("node>(slot2>core+slot>(core3+gpu))", "rank0/core[0-4],gpu0", 3),
        ("(slot>core5+slot>core5)", "rank[0-1]/core[0-4]", 2),
        ("(node>slot>core+node>slot>core)", "rank[0-1]/core0", 2),
        ("slot>(core+core2)", "rank0/core[0-2]", 1),
        ("node2", "rank[0-1]/core[0-7],gpu[0-1]", 2),
        ("rack>slot2>node?", "rank[0-1]/core0", 2),
        ("slot1-9>node2", "rank[0-3]/core[0-7],gpu[0-1]", 2),
        ("rack1-9>node>socket1-9>slot>core1-3", "rank[0,2]/core[0-2,4-6]", 4),
        ("node#2-3>slot>core", "rank2/core0", 1),
        ("node2#oak[1,3]>slot>core", "rank[1,3]/core0", 2),
        ("rack#rack1>socket#1>slot>core", "rank2/core4", 1),
        ("slot>(core2#3,6-7+gpu#1)", "rank0/core[3,6],gpu1", 1),
        ("slot>(core7+core#0)", "rank0/core[0-7]", 1),
        ("socket>(xor_slot>core5+xor_slot2>(core+gpu)+xor_slot3>core+xor_slot>core)", "rank0/core[0-2]", 3),
    ],
)
def test_what_a_tree_gets(shape, gets, slots):
    R = rspec.Pool(MACHINE).allocate(1, tree(shape))
    assert (short(R), R.nslots) == (gets, slots)
    assert not rspec.validate(R.to_dict(), role="job", inventory=MACHINE).findings


@pytest.mark.parametrize(
    ("shape", "gets"),
    [("slot>gpu#1", "rank0/core4,gpu1"), ("node2>slot>memory8", "rank[0-1]/core0"), ("slot>ssd100", "rank0/core0")],
)
def test_a_job_has_a_core_on_each_of_its_nodes(shape, gets):
    assert short(rspec.Pool(MACHINE).allocate(1, tree(shape))) == gets


def test_a_slot_in_a_tree_keeps_to_a_socket():
    pool = rspec.Pool(MACHINE)
    assert [short(pool.allocate(job, tree("rack>node>slot>core3"))) for job in (1, 2)] == [
        "rank0/core[0-2]",
        "rank0/core[4-6]",
    ]


def test_the_id_of_a_consumable_is_that_of_its_vertex():
    R = rspec.Pool(MACHINE).allocate(1, tree("rack#1>(slot>(core+memory8#3)+ssd100#ssd1)"))
    assert held_whole(R, "memory", "ssd") == ["rack1/oak2/socket1/memory3", "rack1/ssd1"]


@pytest.mark.parametrize(
    ("shape", "words"),
    [
        ("rack3>node>slot>core", "3 racks, each with 1 node with 1 slot with 1 core, but the inventory has only 2"),
        ("rack>node3", "1 rack with 3 whole nodes, but the inventory has none"),
        ("node>slot>socket>core5", "1 whole socket with 5 cores, but the inventory has none"),
        ("rack>(node+ssd500)", "500 GiB of ssd, but the inventory has only 400"),
        ("node#7>slot>core", "1 node among 7 with 1 slot with 1 core, but the inventory has none"),
        ("node#[>slot>core", "1 node among no ids"),
        ("(node3+node2)", "3 whole nodes and 2 whole nodes all at once"),
        ("rakc>node", '"rakc", but the inventory has none to grant; did you mean "rack"?'),
        ("socket>node", "1 socket with 1 whole node, but the inventory has none"),
        ("slot>core>gpu", "1 whole core with 1 GPU, but the inventory has none"),
        (f"rack{10**18}>node{10**18}", "but the inventory has only 4"),
    ],
)
def test_a_valid_tree_that_cannot_be_placed_is_unsatisfiable_and_says_why(shape, words):
    with pytest.raises(rspec.Unsatisfiable) as raised:
        rspec.Pool(MACHINE).check(tree(shape))
    assert str(raised.value).startswith("the job needs ")
    assert words in str(raised.value)


def test_busy_has_what_is_short_as_fields():
    pool = rspec.Pool(MACHINE)
    pool.allocate(1, tree("slot>core"))
    with pytest.raises(rspec.Busy) as raised:
        pool.allocate(2, tree("slot2>rack"))
    assert (raised.value.resource, raised.value.needed, raised.value.found) == ("rack", 2, 1)


@pytest.mark.parametrize("shape", ["slot>core>pu2", "core>slot>pu", "slot>pu"])
def test_a_thread_comes_with_its_core(shape):
    inventory = rspec.build("oak0", "0-1").generate_graph()
    graph = inventory.graph.copy()
    for thread in range(4):
        graph.add_node(f"pu{thread}", type="pu", id=thread, rank=0)
        graph.add_edge(str(2 + thread // 2), f"pu{thread}")
    pool = rspec.Pool(inventory.with_graph(graph))
    for core in (0, 1):
        R = pool.allocate(core, tree(shape))
        assert held_whole(R, "core", "pu")[:2] == [f"oak0/core{core}", f"oak0/core{core}/pu{2 * core}"]


def test_trees_need_no_graph():
    flat = rspec.Pool(rspec.build("oak[5-8]", "0-3"))
    assert short(flat.allocate(1, tree("cluster>node#7>(slot>core+slot>core2)"))) == "rank2/core[0-2]"
    assert not flat.fits(tree("socket>slot>core"))
    topo = {"socket": [{"numa": [{"cores": f"{n}-{n + 1}", "memory": 8} for n in (i, i + 2)]} for i in (0, 4)]}
    pool = rspec.Pool(tree_pool("oak0", "0-7", "", topo))
    assert short(pool.allocate(1, tree("socket2>slot>numanode"))) == "rank0/core[0-1,4-5]"
    assert (pool.fits(tree("slot2>numa")), pool.fits(tree("slot>socket"))) == (True, False)
    assert not pool.fits(tree("numa>slot>(core+memory)"))


@pytest.mark.parametrize("scheduling", [True, False, "shorthand"])
def test_a_whole_rack_is_kept_from_others_until_its_last_rank_is_released(scheduling):
    pool = rspec.Pool(MACHINE)
    pool.mark_down("1")
    R = pool.allocate(1, tree("rack!>node>slot>core"), scheduling=scheduling)
    assert (str(R.ranks), held_whole(R, "rack", "node")) == ("0", ["rack0", "rack0/oak0"])
    pool.mark_up("1")
    pool.allocate(2, tree("slot>rack"), scheduling=scheduling)
    pool.release(2, "2")
    for each in (reloaded(pool, MACHINE), pickle.loads(pickle.dumps(pool)), pool):
        assert not each.fits(tree("slot>core"))
        each.release(2, "3")
        each.release(1, "0")
        assert each.fits(tree("slot2>rack>(node2+ssd200)"))


def test_placement_and_time_work_on_trees():
    pool, sockets = rspec.Pool(MACHINE), tree("slot3>socket", duration=100)
    assert str(pool.allocate(1, tree("rack>node>slot>core", duration=50), now=0, order=[2, 0]).ranks) == "2"
    assert str(pool.allocate(2, tree("slot>socket", duration=70), now=0, within="1-2").ranks) == "1"
    assert str(pool.copy().allocate(3, sockets, now=0, order=[3, 0], together="rack").ranks) == "2-3"
    assert [pool.earliest_start(tree(f"slot{racks}>rack"), now=0) for racks in (1, 2)] == [50, 70]
    pool.reserve("repair", "0,3", 90, 200)
    assert (pool.fits(sockets, now=0), pool.earliest_start(sockets, now=0)) == (False, 50)


def test_the_time_of_whole_nodes_counts_those_that_a_rack_keeps():
    pool = rspec.Pool(MACHINE)
    pool.allocate(1, tree("slot>rack", duration=50), now=0, within="0")
    assert pool.earliest_start(tree("node!4>slot>core"), now=0) == 50


def test_a_rabbits_ssds_start_down_and_its_server_is_no_node():
    inventory = marked_down(rabbits(), "ssd0", "ssd1", "ssd2")
    pool = rspec.Pool(inventory)
    for shape in (RABBIT_JOB, "chassis>(node2>slot>core+ssd!300)"):
        with pytest.raises(rspec.Busy, match="down"):
            pool.allocate(1, tree(shape))
    for path in vertices(inventory, "ssd")[3:]:
        pool.mark_up(path=path)
    R = pool.allocate(1, tree(RABBIT_JOB))
    assert (str(R.nodelist), R.nslots, len(held_whole(R, "ssd"))) == ("oak[2-3]", 2, 3)
    for shape in ("node5>slot>core", "slot5>node", "chassis2>node3>slot>core"):
        with pytest.raises(rspec.Unsatisfiable):
            pool.check(tree(shape))


@pytest.mark.parametrize(
    ("shape", "hosts"),
    [
        ("chassis2>(node>slot>core+ssd!100+storage_node>core!2)", "oak[0,2],rabbit[0-1]"),
        ("slot>chassis", "oak[0-1]"),
        ("slot>storage_node", "rabbit0"),
        # As in Fluxion, a job that counts no nodes takes cores wherever they are.
        ("slot20>core", "oak[0-3],rabbit0"),
    ],
)
def test_which_jobs_run_on_a_rabbit(shape, hosts):
    assert str(rspec.Pool(rabbits()).allocate(1, tree(shape)).nodelist) == hosts


@pytest.mark.parametrize("shape", ["cluster>slot>(node>socket+ssd100)", "rack>node>slot>(core+ssd100)"])
def test_a_slots_storage_is_in_the_rack_of_its_nodes(shape):
    pool = rspec.Pool(marked_down(MACHINE, "rack0/ssd0", "rack0/ssd1"))
    R = pool.allocate(1, tree(shape))
    assert (str(R.ranks), held_whole(R, "ssd")) == ("2", ["rack1/ssd0"])


def test_storage_that_a_slots_nodes_share_is_not_rounded_up():
    assert rspec.Pool(site(3, racks=1, rack_ssds=[100])).fits(tree("slot>(node3+ssd100)"))


def test_slots_are_packed_where_filling_each_node_in_turn_would_fail():
    pool = rspec.Pool(rspec.build("oak[0-99]", "0-5") | rspec.build("elm[0-99]", "0-2", ranks="100-199"))
    assert pool.fits(tree("(slot100>core3+slot300>core2)"))
    assert not pool.fits(tree("(slot101>core3+slot299>core2)"))


def test_a_search_that_would_take_too_long_is_an_error_and_not_busy(monkeypatch):
    monkeypatch.setattr(packing, "_MOST_STEPS", 10)
    with pytest.raises(rspec.Error, match="gave up") as raised:
        rspec.Pool(MACHINE).allocate(1, tree("(slot4>core2+slot4>core3+slot2>core5)"))
    assert type(raised.value) is rspec.Error


def test_options_in_the_name_of_the_pool_class_are_checked():
    assert issubclass(getattr(rspec.flux, "together=rack,policy=pack"), rspec.flux.pool_class)
    with pytest.raises(rspec.Error, match=r'"policy=fast"; it takes policy=first\|pack\|spread'):
        getattr(rspec.flux, "together=rack,policy=fast")
