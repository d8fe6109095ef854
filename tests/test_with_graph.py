"""A graph that goes through networkx changes only where it was edited."""

import pytest
from graphs import INVENTORY, RACKED, by_path
from hypothesis import given
from hypothesis import strategies as st
from support import recorded, rules

import rspec

RECORDED = [
    "inventory-with-graph",
    "fluxion-rv1-job1",
    "fluxion-shorthand-job1",
    "simple-with-graph-job",
    "subinstance-inventory",
    "subinstance-job",
]
GRAPHS = [
    RACKED,
    RACKED.release("1"),
    RACKED.allocate(RACKED.select(ranks="1-2"), exclusive=True, scheduling="shorthand"),
    rspec.add_topology(rspec.build("login,oak[1-3]", "0-1", "0"), groups={"rack": 2}),
    *map(recorded, RECORDED),
]


def spell_out(graph, R):
    for vertex in graph["nodes"]:
        for key, value in R.graph.nodes[vertex["id"]].copy().items():
            vertex["metadata"].setdefault(key, value)


def add_mirrors(graph, R):
    for edge in [edge for edge in graph["edges"] if "metadata" not in edge]:
        edge["metadata"] = {"name": {"containment": "contains"}}
        mirror = {"source": edge["target"], "target": edge["source"], "metadata": {"name": {"containment": "in"}}}
        graph["edges"].append(mirror)


def add_keys(graph, R):
    graph["directed"] = True
    graph["nodes"][0]["label"] = "first"
    graph["nodes"][-1]["metadata"]["site"] = {"tags": ["a", None]}
    graph["edges"][0]["weight"] = 1.5


def inherit_ranks(graph, R):
    for vertex in graph["nodes"]:
        if vertex["metadata"].get("rank", -1) >= 0:
            vertex["metadata"]["rank"] += 7


def reverse(graph, R):
    graph["nodes"].reverse()
    graph["edges"].reverse()


def repeat_an_edge(graph, R):
    graph["edges"].append(graph["edges"][0])


def in_dialect(R, *rewrites):
    value = R.to_dict()
    for rewrite in rewrites:
        rewrite(value["scheduling"]["graph"], R)
    return rspec.from_dict(value)


DIALECTS = [spell_out, add_mirrors, add_keys, inherit_ranks, reverse, repeat_an_edge]
any_graph = st.builds(
    lambda R, rewrites: in_dialect(R, *rewrites), st.sampled_from(GRAPHS), st.lists(st.sampled_from(DIALECTS))
)


@given(any_graph)
def test_a_copy_gives_the_same_text(R):
    again = R.with_graph(R.graph.copy())
    assert (again, rspec.dumps(again)) == (R, rspec.dumps(R))


@given(any_graph, st.data())
def test_an_edit_changes_one_key_of_one_vertex(R, data):
    graph, wanted = R.graph.copy(), R.to_dict()
    vertex = data.draw(st.sampled_from(wanted["scheduling"]["graph"]["nodes"]))
    graph.nodes[vertex["id"]]["status"] = vertex["metadata"]["status"] = 1
    assert rspec.dumps(R.with_graph(graph)) == rspec.dumps(rspec.from_dict(wanted))


def moved(R, path, new_parent):
    vertices, graph = by_path(R), R.graph.copy()
    graph.remove_edge(vertices[path.rpartition("/")[0]][0], vertices[path][0])
    graph.add_edge(vertices[new_parent][0], vertices[path][0])
    return graph


@pytest.mark.parametrize("rewrite", [spell_out, add_mirrors, add_keys, reverse])
def test_a_moved_node_has_a_new_path_with_all_below_it(rewrite):
    R = in_dialect(RACKED, rewrite)
    result = R.with_graph(moved(R, "/cluster0/rack0/oak1", "/cluster0/rack1"))
    assert list(by_path(result)) == [path.replace("rack0/oak1", "rack1/oak1") for path in by_path(R)]
    node, old_rack = (by_path(result)[f"/cluster0/{end}"][0] for end in ("rack1/oak1", "rack0"))
    assert (rules(result), result.graph.has_edge(node, old_rack)) == ([], False)


def test_a_graph_that_was_edited_for_another_document_follows_its_edges():
    result = RACKED.without_graph().with_graph(moved(RACKED, "/cluster0/rack0/oak1", "/cluster0/rack1"))
    assert "/cluster0/rack1/oak1/socket1/core3/pu0" in by_path(result)


def test_a_renamed_rack_has_a_new_path_with_all_below_it():
    graph = RACKED.graph.copy()
    graph.nodes[by_path(RACKED)["/cluster0/rack0"][0]]["name"] = "east"
    assert list(by_path(RACKED.with_graph(graph))) == [path.replace("rack0", "east") for path in by_path(RACKED)]


def test_a_path_that_the_caller_set_is_kept():
    graph = RACKED.graph.copy()
    graph.nodes[by_path(RACKED)["/cluster0/rack0/oak1"][0]]["paths"]["containment"] = "/cluster0/rack0/other"
    assert "/cluster0/rack0/other/socket0" in by_path(RACKED.with_graph(graph))


def test_a_default_that_is_set_again_leaves_the_text():
    graph = INVENTORY.graph.copy()
    graph.nodes["1"]["status"] = 1
    down = INVENTORY.with_graph(graph)
    graph.nodes["1"]["status"] = 0
    assert down != INVENTORY == down.with_graph(graph)


def test_a_new_vertex_of_a_sub_instance_gets_the_rank_that_its_node_inherited():
    R = in_dialect(RACKED, inherit_ranks)
    graph = R.graph.copy()
    graph.add_node("ssd", type="ssd", id=0, rank=1)
    graph.add_edge(by_path(R)["/cluster0/rack0/oak1"][0], "ssd")
    result = R.with_graph(graph)
    assert (result.scheduling["graph"]["nodes"][-1]["metadata"]["rank"], result.graph.nodes["ssd"]["rank"]) == (8, 1)


def test_a_new_node_of_a_sub_instance_brings_all_ranks_to_those_of_r_lite():
    R = in_dialect(RACKED, inherit_ranks)
    graph = R.graph.copy()
    graph.add_node("new", type="node", name="oak7", rank=7)
    graph.add_edge("0", "new")
    vertices = R.with_graph(graph).scheduling["graph"]["nodes"]
    assert {vertex["metadata"].get("rank") for vertex in vertices} == {None, 0, 1, 2, 3, 7}
