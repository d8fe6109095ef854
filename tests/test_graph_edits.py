"""Edits share columns and indexes, and take short cuts. None of that may show in a result."""

import json

import pytest
from graphs import INVENTORY, RACKED, by_path, names
from hypothesis import given, settings
from hypothesis import strategies as st
from support import document, plain, rules

import rspec
from rspec._document.document import parsed_r
from rspec._graph.draft import Draft
from rspec.testing import parts

EDITS = {
    "difference": lambda R, part: R - part,
    "intersection": lambda R, part: R & part,
    "release": lambda R, part: R.release(part.ranks),
    "union": lambda R, part: R | part,
    "union of graphs": lambda R, part: R | part.generate_graph(),
    "allocate": lambda R, part: R.allocate(part & R),
    "properties": lambda R, part: R.with_properties({"new": part.ranks & R.ranks}),
}


@settings(max_examples=60)
@given(
    st.sampled_from([RACKED, INVENTORY]), st.lists(st.sampled_from(sorted(EDITS)), min_size=2, max_size=3), st.data()
)
def test_an_edit_of_an_edit_is_as_if_the_first_had_been_saved(inventory, edits, data):
    R, before = inventory, rspec.dumps(inventory)
    for name in edits:
        part = data.draw(parts(inventory))
        saved = rspec.loads(rspec.dumps(R))
        R = EDITS[name](R, part)
        assert rspec.dumps(R) == rspec.dumps(EDITS[name](saved, part))
    assert rspec.dumps(R.remap()) == rspec.dumps(rspec.loads(rspec.dumps(R)).remap())
    assert rspec.dumps(inventory) == before


def with_cores(cores, metadata, node=(), beside=()):
    """One node whose cores have this metadata, and other vertices beside it."""
    vertices = [{"type": "cluster"}, {"type": "node", "name": "oak1", "rank": 0, **dict(node)}]
    vertices += [{"type": "core", "rank": 0, **own} for own in metadata] + list(beside)
    parents = [None, 0, *[1] * len(metadata), *[0] * len(beside)]
    paths = []
    for label, parent in enumerate(parents):
        paths.append(f"{'' if parent is None else paths[parent]}/v{label}")
    nodes = [{"id": str(n), "metadata": {**own, "paths": {"containment": paths[n]}}} for n, own in enumerate(vertices)]
    edges = [{"source": str(parent), "target": str(label)} for label, parent in enumerate(parents) if label]
    return document(core=cores, scheduling={"graph": {"nodes": nodes, "edges": edges}})


@pytest.mark.parametrize(
    ("cores", "ids", "lacking"),
    [
        ("0-2", [2, 0, 1], None),
        ("5-7", [5, 6, 7], None),
        ("0-2", [0, 2, 2], "core1"),
        ("0-2", [-1, 0, 1], "core2"),
        ("0-2", [0, 1, 3], "core2"),
        ("0-1", [2**31 - 1, 2**31], "core[0-1]"),
        ("0-1100", range(1101), None),
        ("3-1103", range(3, 1103), "core1103"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_cores_are_matched_by_id_in_any_order(cores, ids, lacking):
    findings = rspec.validate(with_cores(cores, [{"id": i} for i in ids])).findings
    assert [finding.message.split(" of ")[0] for finding in findings] == [f"the graph lacks {lacking}"] * bool(lacking)


def test_a_core_with_no_id_has_that_of_its_vertex():
    R = rspec.from_dict(with_cores("2,9", [{}, {"uniq_id": 9}]))
    assert (rules(R), names(R & rspec.build("oak1", "9"), "core")) == ([], ["core9"])


def test_ids_that_no_idset_can_hold_are_left_out_of_a_bare_graphs_r():
    value = with_cores("0", [{"id": -1}, {"id": 0}, {"id": 2**31 - 1}, {"id": 2**31}])
    del value["execution"]
    assert plain(rspec.from_dict(value).normalize())[0][1] == {("core", 0), ("core", 2**31 - 1)}


def test_a_cut_drops_cores_that_r_lite_lacks_and_keeps_a_repeated_one():
    R = rspec.from_dict(with_cores("0-1", [{"id": 0}, {"id": 1}, {"id": 1}, {"id": 7}]))
    assert names(R.select(ranks="0"), "core") == ["core0", "core1", "core1"]


def test_a_vertex_below_a_node_may_have_no_rank_but_not_another():
    value = with_cores("0-2", [{"id": 0, "rank": -1}, {"id": 1}, {"id": 2, "rank": 4}])
    (finding,) = rspec.validate(value).findings
    assert (finding.rule, finding.pointer) == ("graph-rank", "/scheduling/graph/nodes/4/metadata/rank")
    vertices = rspec.from_dict(value).select(ranks="0").scheduling["graph"]["nodes"]
    assert [vertex["metadata"].get("rank") for vertex in vertices] == [None, 0, -1, 0, 0]


def test_below_a_node_with_no_rank_all_get_its_rank():
    value = with_cores("0", [{"id": 0, "rank": -1}], node={"rank": -1})
    (finding,) = rspec.validate(value).findings
    assert "oak1 has no rank in the graph, but rank 0" in finding.message
    assert [rank for _, rank in rspec.from_dict(value).graph.nodes(data="rank")] == [-1, 0, 0]


@pytest.mark.parametrize(("rank", "stays"), [(-1, True), (0, False)])
def test_release_keeps_only_rankless_storage_of_an_emptied_rack(rank, stays):
    graph = RACKED.graph.copy()
    for vertex, kind in RACKED.graph.nodes(data="type"):
        if kind == "ssd":
            graph.nodes[vertex]["rank"] = rank
    assert len(names(RACKED.with_graph(graph).release("2-3"), "ssd")) == 1 + stays


def test_new_labels_are_above_every_label_and_unique_id():
    for label, unique_id, first in [("2", 40, "41"), ("100", 2, "101"), ("0007", 2, "8"), ("top", 2, "3")]:
        value = with_cores("0", [{"id": 0, "uniq_id": unique_id}])
        text = (
            json.dumps(value).replace('"id": "2"', f'"id": "{label}"').replace('"target": "2"', f'"target": "{label}"')
        )
        grown = rspec.loads(text) | rspec.build("oak2", "0", ranks="1")
        assert by_path(grown)["/v0/oak2"][0] == first


def test_graphs_are_equal_whatever_the_order_of_their_keys():
    text = json.dumps(INVENTORY.to_dict(), sort_keys=True)
    assert rspec.loads(text) == INVENTORY
    assert rspec.loads(text.replace('"type": "cluster"', '"type": "cluster", "site": 1')) != INVENTORY
    assert INVENTORY.replace(scheduling=INVENTORY.release("0").scheduling) != INVENTORY


def test_a_sites_own_keys_survive_networkx():
    value = with_cores("0", [{"id": 0, "site": {"tags": ["a"]}}])
    graph = value["scheduling"]["graph"]
    graph["directed"], graph["nodes"][1]["label"], graph["edges"][0]["weight"] = True, "first", 3
    graph["edges"][1]["metadata"] = {"subsystem": "containment", "key": [1]}
    R = rspec.from_dict(value)
    assert R.with_graph(R.graph.copy()).to_dict() == value
    with pytest.raises(TypeError, match="read-only"):
        R.graph.nodes["2"]["site"]["tags"].append("b")


def test_in_shorthand_an_exclusive_pool_stands_for_nothing():
    for size, found in [(1, []), (64, ["graph-lacks-host"])]:
        value = with_cores("0", [{"id": 0}], beside=[{"type": "ssd", "size": size, "exclusive": True}])
        value["scheduling"]["writer"] = "fluxion:jgf_shorthand"
        value["execution"].update(R_lite=[{"rank": "0-1", "children": {"core": "0"}}], nodelist=["oak[1-2]"])
        assert rules(value) == found


def test_a_union_changes_only_the_vertex_that_both_have():
    left = with_cores("0", [{"id": 0}])
    right = with_cores("0", [{"id": 0}], node={"properties": {"fast": "yes"}})
    right["scheduling"]["graph"]["nodes"][1]["metadata"]["paths"]["power"] = "/pdu0/oak1"
    assert (rspec.from_dict(left) | rspec.from_dict(right)).scheduling == right["scheduling"]


def test_a_renumbered_vertex_gets_its_new_label_as_unique_id():
    left, right = (rspec.from_dict(with_cores(str(i), [{"id": i, "uniq_id": 2}])) for i in (0, 1))
    cores = {vertex: (data["id"], data["uniq_id"]) for vertex, data in (left | right).graph.nodes(data=True)}
    assert (cores["2"], cores["3"]) == ((0, 2), (1, 3))


def test_a_cut_keeps_a_single_edge_of_another_subsystem():
    value = with_cores("0-1", [{"id": 0}, {"id": 1}])
    value["scheduling"]["graph"]["edges"].append({"source": "0", "target": "2", "metadata": {"subsystem": "power"}})
    cut = rspec.from_dict(value) & rspec.build("oak1", "0")
    assert set(cut.graph.edges) == {("0", "1", "containment"), ("1", "2", "containment"), ("0", "2", "power")}


@pytest.mark.parametrize("metadata", [{}, {"uniq_id": 2}, {"id": 2, "uniq_id": 2}], ids=str)
def test_a_vertex_that_is_given_another_number_stays_the_same_resource(metadata):
    draft = Draft(parsed_r(rspec.from_dict(with_cores("2", [metadata]))).graph)
    draft.renumber(2, 9)
    graph = draft.done()
    assert (graph.label(2), graph.unique_id(2), graph.id(2), graph.name(2)) == ("9", 9, 2, "core2")


def test_a_small_part_is_edited_by_the_rows_of_the_whole():
    whole = parsed_r(INVENTORY).graph
    (node,) = (vertex for vertex in whole if whole.name(vertex) == "elm10")
    draft = Draft(whole, ((0, 1), (node, node + 1)))
    draft.set_paths(node, {"containment": "/cluster0/fir1"})
    draft.set(((added := draft.add(node, {"type": "ssd"}, "ssd0"), added + 1),), "size", 4)
    graph = draft.done()
    assert [(graph.path(vertex), graph.size(vertex), graph.parent(vertex)) for vertex in graph] == [
        ("/cluster0", 1, None),
        ("/cluster0/fir1", 1, 0),
        ("/cluster0/fir1/ssd0", 4, 1),
    ]


def test_two_readings_of_a_long_graph_are_equal():
    text = rspec.dumps(rspec.build("oak[1-5]", "0-63").generate_graph())
    assert rspec.loads(text) == rspec.loads(text)
