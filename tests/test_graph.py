"""Fluxion's graph: in networkx, and through operations."""

import copy
import pickle

import networkx
import pytest
from graphs import INVENTORY, RACKED, assert_true_to_r_lite, by_path, names
from hypothesis import given
from hypothesis import strategies as st
from support import plain, recorded, rules

import rspec
from rspec.testing import documents, parts


class TestView:
    def test_defaults_are_filled_in(self):
        vertex, core = by_path(INVENTORY)["/cluster0/elm08/core3"]
        assert core == {
            "type": "core",
            "basename": "core",
            "name": "core3",
            "id": 3,
            "uniq_id": int(vertex),
            "rank": 0,
            "size": 1,
            "unit": "",
            "exclusive": False,
            "status": 0,
            "properties": {},
            "paths": {"containment": "/cluster0/elm08/core3"},
        }
        assert by_path(INVENTORY)["/cluster0/elm08"][1]["id"] == 8
        assert networkx.is_arborescence(INVENTORY.graph)

    def test_an_edges_key_is_its_subsystem(self):
        assert {key for _, _, key in RACKED.graph.edges} == {"containment", "power"}

    def test_it_is_read_only_and_its_copies_are_not(self):
        graph = INVENTORY.graph
        with pytest.raises(networkx.NetworkXError):
            graph.remove_node("1")
        with pytest.raises(TypeError, match="read-only"):
            graph.nodes["1"]["properties"]["x"] = ""
        with pytest.raises(TypeError, match="read-only"):
            graph.graph["x"] = 1
        for made in (graph.copy(), copy.deepcopy(graph), pickle.loads(pickle.dumps(graph))):
            made.nodes["1"]["properties"]["x"] = ""
        assert "x" not in INVENTORY.graph.nodes["1"]["properties"]

    def test_no_dict_of_it_is_another_documents_or_can_be_changed(self):
        first, second = (rspec.build(host, "0-1").generate_graph().graph for host in ("oak1", "elm1"))
        for reach in (lambda g: g.get_edge_data("0", "1"), lambda g: g.edges["0", "1", "containment"]):
            assert reach(first) is not reach(second)
            with pytest.raises(TypeError, match="read-only"):
                reach(first).update(mine={})
        assert first.nodes["2"]["properties"] is not second.nodes["2"]["properties"]

    @pytest.mark.parametrize("R", [INVENTORY, RACKED, recorded("fluxion-shorthand-job1")])
    def test_through_networkx_and_back(self, R):
        again = R.with_graph(R.graph.copy())
        assert dict(again.graph.nodes(data=True)) == dict(R.graph.nodes(data=True))
        assert (set(again.graph.edges), rules(again)) == (set(R.graph.edges), [])

    def test_the_terse_form_is_written(self):
        R = rspec.build("oak1", "0").generate_graph()
        assert R.with_graph(R.graph.copy()).to_dict() == R.to_dict()

    def test_a_plain_graph_gets_paths_and_unique_ids(self):
        graph = networkx.DiGraph([("top", "n"), ("n", "c")])
        graph.add_nodes_from([("top", {"type": "cluster", "id": 0}), ("c", {"type": "core", "id": 0, "rank": 0})])
        graph.add_node("n", type="node", name="oak1", rank=0)
        R = rspec.build("oak1", "0").with_graph(graph)
        assert (rules(R), list(by_path(R))) == ([], ["/cluster0", "/cluster0/oak1", "/cluster0/oak1/core0"])

    def test_a_bad_graph_is_refused(self):
        with pytest.raises(rspec.InvalidDocument, match='"type" is missing'):
            INVENTORY.with_graph(networkx.DiGraph([(0, 1)]))
        with pytest.raises(TypeError, match="directed"):
            INVENTORY.with_graph(networkx.Graph())


@given(documents(graph=True), st.data())
def test_every_operation_keeps_the_graph_true(R, data):
    part, other = data.draw(parts(R)), data.draw(parts(R))
    results = [R & part, R - part, (R - part) | (R & part), (R & part) | other, other | (R & part), (R & part).remap()]
    results += [part.generate_graph() | other.generate_graph(), R.allocate(part), R.release(part.ranks)]
    results += [R.rerank(data.draw(st.permutations(list(R.nodelist)))), R.replace(properties={"new": part.ranks})]
    for result in results:
        assert_true_to_r_lite(result)


@given(parts(RACKED), parts(RACKED))
def test_operations_on_racks_sockets_and_power(part, other):
    whole = (RACKED - part) | (RACKED & part)
    assert by_path(whole) == by_path(RACKED)
    assert set(whole.graph.edges) == set(RACKED.graph.edges)
    for result in (RACKED - part, (RACKED & part).remap(), RACKED.allocate(part) | RACKED.allocate(other)):
        assert_true_to_r_lite(result)


def test_a_generated_graph_has_fluxions_paths():
    assert by_path(recorded("inventory").generate_graph()).keys() == by_path(INVENTORY).keys()


@pytest.mark.parametrize(("name", "exclusive"), [("job1", True), ("job3", False), ("job4", True)])
def test_an_allocation_has_the_vertices_that_fluxion_gave(name, exclusive):
    job = recorded(f"fluxion-rv1-{name}")
    assert by_path(INVENTORY.allocate(job, exclusive=exclusive)) == by_path(job)


def test_bystanders_stay_while_their_parent_does():
    left = RACKED.select(ranks="0") - rspec.build("oak0", "0-1")
    assert [names(left, kind) for kind in ("rack", "pdu", "socket", "memory")] == [
        ["rack0"],
        ["pdu0"],
        ["socket1"],
        ["memory1"],
    ]
    assert (len(names(left, "ssd")), len(names(left, "pu"))) == (1, 2)


def test_release_keeps_rankless_vertices_until_the_end():
    assert len(names(RACKED.release("1-3"), "ssd")) == 2
    assert len(RACKED.release("0-3").graph) == 0


def test_a_rankless_vertex_below_a_released_node_does_not_bring_it_back():
    graph = RACKED.graph.copy()
    graph.add_node("meter", type="power", paths={"power": "/pdu1/oak3/power0"})
    graph.add_edge(by_path(RACKED)["/cluster0/rack1/oak3"][0], "meter", key="power")
    R = RACKED.with_graph(graph)
    assert (names(R.release("1-3"), "node"), "meter" in R.release("3").graph) == (["oak0"], False)
    assert "meter" in R.release("0").graph


def test_new_vertices_get_unique_ids_that_no_other_has():
    R = rspec.build("oak1", "0").generate_graph()
    graph = R.graph.copy()
    graph.add_node("ssd", type="ssd", id=0, rank=0)
    graph.add_edge("1", "ssd")
    other = rspec.build("oak2", "0-3", ranks="1")
    assert rules(R.with_graph(graph) | other) == rules(R.with_graph(graph) | other.generate_graph()) == []


@given(parts(INVENTORY))
def test_the_parts_of_an_inventory_add_up_to_it(part):
    assert (INVENTORY - part) | (INVENTORY & part) == INVENTORY


def test_only_an_exclusive_job_takes_what_is_below_its_nodes():
    node = RACKED.select(ranks="1")
    shared, alone = RACKED.allocate(node), RACKED.allocate(node, exclusive=True)
    assert (names(shared, "memory"), names(alone, "memory"), names(alone, "ssd")) == ([], ["memory0", "memory1"], [])
    marked = {data["type"] for _, data in alone.graph.nodes(data=True) if data["exclusive"]}
    assert marked == {"node", "socket", "memory", "core", "pu"}
    assert RACKED.allocate(node, scheduling=False).scheduling is None


def test_remap_renames_cores_in_the_paths_below_them():
    R = (RACKED & rspec.build("oak2", "3", ranks="2")).remap()
    assert by_path(R)["/cluster0/rack1/oak2/socket1/core0/pu0"][1]["rank"] == 0


def test_a_renumbered_vertex_keeps_the_id_that_it_had_by_default():
    ssds = [data["name"] for _, data in RACKED.select(ranks="2").graph.nodes(data=True) if data["type"] == "ssd"]
    both = rspec.build("elm1", "0-63", ranks="9").generate_graph() | RACKED.select(ranks="2")
    assert (names(both, "ssd"), rules(both)) == (ssds, [])


def test_two_clusters_unite_under_one_root():
    other = rspec.loads(
        rspec.dumps(rspec.build("fir1", "0", ranks="9").generate_graph()).replace("/cluster0", "/other")
    )
    both = INVENTORY | other
    assert networkx.is_arborescence(both.graph)
    assert "/cluster0/fir1/core0" in by_path(both)


def test_mirror_edges_follow_their_vertices():
    value = INVENTORY.to_dict()
    edges = value["scheduling"]["graph"]["edges"]
    edges += [
        {"source": e["target"], "target": e["source"], "metadata": {"name": {"containment": "in"}}} for e in edges
    ]
    R = rspec.from_dict(value)
    one = R.select(ranks="0")
    assert (len(one.graph), one.graph.number_of_edges()) == (12, 22)
    assert set((one | R).graph.edges) == set(R.graph.edges)


def test_a_sub_instances_graph_shows_its_own_ranks_and_keeps_its_text():
    R = recorded("subinstance-inventory")
    shown = {(data["name"], data["rank"]) for _, data in R.graph.nodes(data=True) if data["type"] == "node"}
    assert shown == {(node.host, node.rank) for node in R.nodes()}
    assert {data["rank"] for _, data in R.graph.nodes(data=True)} == {-1, *R.ranks}
    assert "graph-rank" in rules(R.to_dict())


def test_stale_ranks_are_joined_by_host_and_corrected():
    R = recorded("subinstance-inventory")
    assert set(rules(R)) == {"graph-rank"}
    assert_true_to_r_lite(R.select(ranks="1"))


class TestShorthand:
    JOB = recorded("fluxion-shorthand-job1")

    def test_it_stays_short_while_nodes_stay_whole(self):
        assert sorted(by_path(self.JOB.release("2"))) == ["/cluster0", "/cluster0/elm11"]

    def test_a_node_that_loses_a_part_is_spelt_out(self):
        left = self.JOB - rspec.build("elm10", "1-7", "0-1", ranks="2")
        marks = {path: data["exclusive"] for path, (_, data) in by_path(left).items()}
        assert marks == {
            "/cluster0": False,
            "/cluster0/elm10": False,
            "/cluster0/elm10/core0": True,
            "/cluster0/elm11": True,
        }
        assert rules(left) == []

    def test_an_exclusive_rack_stands_for_its_nodes(self):
        graph = networkx.DiGraph([("0", "1")])
        graph.add_nodes_from([("0", {"type": "cluster"}), ("1", {"type": "rack", "exclusive": True})])
        R = rspec.build("oak[0-1]", "0").replace(scheduling={"writer": "fluxion:jgf_shorthand"}).with_graph(graph)
        assert rules(R) == rules(R.release("0")) == []
        assert list(by_path(R.release("0")))[-1] == "/cluster0/rack1/oak1/core0"

    def test_a_job_cut_from_it_has_no_graph_for_fluxion_to_refuse(self):
        assert self.JOB.allocate(rspec.build("elm11", "2", ranks="3")).scheduling is None

    def test_a_full_graph_spells_it_out_in_a_union(self):
        assert_true_to_r_lite(recorded("fluxion-rv1-job3") | self.JOB)


class TestGivingBack:
    WHOLE = RACKED.with_properties({"+login": "0", "ssd": "0-1"})

    @given(parts(INVENTORY))
    def test_the_rest_and_the_job_are_the_inventory_with_no_marks(self, part):
        job = INVENTORY.allocate(part, queue="batch", starttime=1)
        assert (INVENTORY - job) | job == INVENTORY

    def test_so_they_are_when_the_job_took_everything(self):
        job = INVENTORY.allocate(INVENTORY, exclusive=True, queue="batch")
        assert (INVENTORY - job) | job == INVENTORY
        assert job.release(job.ranks) | job == job

    def test_an_exclusive_job_brings_back_what_is_in_its_node(self):
        job = RACKED.allocate(RACKED.select(ranks="1"), exclusive=True)
        assert by_path((RACKED - job) | job) == by_path(RACKED)

    def test_a_union_of_jobs_keeps_the_marks_of_both(self):
        shared = RACKED.allocate(rspec.build("oak0", "0"))
        whole = RACKED.allocate(RACKED.select(ranks="0"), exclusive=True)
        assert by_path(shared | whole) == by_path(whole | shared) == by_path(whole)

    @given(parts(WHOLE), parts(WHOLE))
    def test_restore_brings_back_what_neither_part_has(self, one, other):
        job = self.WHOLE.allocate(one, scheduling=False)
        assert self.WHOLE.restore(self.WHOLE - job, job) == self.WHOLE
        assert self.WHOLE.restore(self.WHOLE - job - other, job) == self.WHOLE - (other - job)

    def test_restore_refuses_what_the_inventory_lacks(self):
        with pytest.raises(rspec.Error, match="cannot restore: the inventory lacks rank0/core4"):
            RACKED.restore(rspec.build("oak0", "3-4"))


class TestDomains:
    def held(self, documents):
        return [{host: sorted(i for _, i in children) for host, children, _ in plain(R).values()} for R in documents]

    def test_sockets_racks_and_nodes(self):
        assert self.held(RACKED.select(ranks="3").domains("socket")) == [{"oak3": [0, 1]}, {"oak3": [2, 3]}]
        assert [str(rack.nodelist) for rack in RACKED.domains("rack")] == ["oak[0-1]", "oak[2-3]"]
        assert [str(node.ranks) for node in RACKED.without_graph().domains("node")] == ["0", "1", "2", "3"]
        assert list(RACKED.domains("memory")) == list(RACKED.without_graph().domains("socket")) == []

    def test_a_domain_has_only_what_r_lite_does(self):
        R = rspec.build("oak0", "1").replace(scheduling=RACKED.scheduling)
        assert self.held(R.domains("socket")) == self.held(R.domains("rack")) == [{"oak0": [1]}]

    def test_either_name_finds_numa_domains(self):
        topo = {"socket": [{"numa": [{"cores": "0"}, {"cores": "1-2"}]}, {"numa": [{"cores": "9"}]}]}
        R = rspec.build("oak0", "0-2").replace(
            scheduling={"writer": "TreePool", "children": [{"ranks": "0", "topo": topo}]}
        )
        assert self.held(R.domains("numa")) == self.held(R.domains("numanode")) == [{"oak0": [0]}, {"oak0": [1, 2]}]

    def test_under_a_path(self):
        assert RACKED.select(under="/cluster0/rack1/") == RACKED.select(ranks="2-3")
        assert self.held([RACKED.select(under="/cluster0/rack1/oak2/socket1")]) == [{"oak2": [2, 3]}]
        assert RACKED.select(under="/cluster0/rack1", hosts="oak[0-2]") == RACKED.select(ranks="2")

    def test_a_slip_gets_a_hint(self):
        with pytest.raises(rspec.Error, match='did you mean "socket"'):
            RACKED.domains("sockets")
        with pytest.raises(rspec.Error, match='did you mean "/cluster0/rack1"'):
            RACKED.select(under="rack1")

    def test_under_a_path_that_is_not_there(self):
        with pytest.raises(rspec.Error, match='"/cluster0/rack1", but no vertex'):
            RACKED.select(ranks="0-1").select(under="/cluster0/rack1")
        with pytest.raises(rspec.Error, match="this R has none"):
            RACKED.without_graph().select(under="/cluster0")


class TestAllocatingInShorthand:
    def test_whole_nodes_are_as_fluxion_writes_them(self):
        job = recorded("fluxion-shorthand-job1")
        made = INVENTORY.allocate(job, exclusive=True, scheduling="shorthand")
        assert (made.scheduling["writer"], by_path(made), rules(made)) == (job.scheduling["writer"], by_path(job), [])

    def test_a_shared_node_lists_its_cores(self):
        made = RACKED.allocate(rspec.build("oak0", "1"), scheduling="shorthand")
        assert by_path(made) == by_path(RACKED.allocate(rspec.build("oak0", "1")))

    def test_the_deepest_vertices_come_first(self):
        made = RACKED.allocate(RACKED.select(ranks="1-2"), exclusive=True, scheduling="shorthand")
        order = [name for _, name in made.graph.nodes(data="name")]
        assert order[:5] == ["oak1", "oak2", "rack0", "rack1", "cluster0"]

    @pytest.mark.parametrize("whole", [RACKED, recorded("fluxion-rv1-job1")])
    def test_it_is_spelt_out_where_fluxion_could_not_fill_it_in(self, whole):
        inventory = whole.release([min(whole.ranks)])
        full = inventory.allocate(inventory, exclusive=True)
        assert inventory.allocate(inventory, exclusive=True, scheduling="shorthand") == full

    def test_another_word_is_refused(self):
        with pytest.raises(rspec.Error, match='or "shorthand", not "short"'):
            RACKED.allocate(RACKED, scheduling="short")
