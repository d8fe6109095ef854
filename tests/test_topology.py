"""The inside of a node: fitted to R_lite, and carried between hwloc, TreePool's data and the graph."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from machines import edited

import rspec
from rspec._graph.alike import AlikeNodes
from rspec._graph.draft import Draft
from rspec._graph.graph import empty_graph
from rspec._graph.topology import NodeBuilder, NodeReader
from rspec._ids import ranges
from rspec._resources.children import children_of
from rspec._resources.topology import Topology, fit
from rspec._writers.topo import grantable, read_topo, with_grantable_gpus, write_topo


def children(cores, gpus=""):
    return children_of({"core": ranges.parse(cores), "gpu": ranges.parse(gpus)})


def sockets(*cores, gpus=()):
    domains = [{"cores": ids} for ids in cores]
    for domain, ids in zip(domains, gpus):
        domain["gpus"] = ids
    return {"socket": domains}


def fitted(topo, wanted, *guides):
    topology, is_guess = fit(read_topo(topo), wanted, map(read_topo, guides))
    return write_topo(topology), is_guess


def paths(topology, above=""):
    return [
        path
        for part in topology.parts
        for name in part.names()
        for path in (f"{above}/{name}", *paths(part, f"{above}/{name}"))
    ]


@st.composite
def topos(draw):
    per_socket, per_numa = draw(st.integers(1, 2)), draw(st.integers(1, 3))
    numas = [{"cores": str(rspec.IdSet(range(i * per_numa, (i + 1) * per_numa)))} for i in range(2 * per_socket)]
    for number, numa in enumerate(numas):
        numa.update(draw(st.sampled_from([{}, {"gpus": str(number)}, {"memory": 8, "vendor": {"a": 1}}])))
    return draw(
        st.sampled_from([numas[0], {"numa": numas}, {"socket": [{"numa": numas[i::2]} for i in range(2)], "memory": 4}])
    )


wanted_children = st.builds(
    lambda cores, gpus: children_of({"core": ranges.from_ids(cores), "gpu": ranges.from_ids(gpus)}),
    st.sets(st.integers(0, 13), min_size=1),
    st.sets(st.integers(0, 5)),
)


@given(topos())
def test_a_topo_is_written_as_it_was_read(topo):
    assert write_topo(read_topo(topo)) == topo


@given(topos(), wanted_children, topos())
def test_a_fitted_topology_has_just_the_children_and_moves_none(topo, wanted, guide):
    old = read_topo(topo)
    new = fit(old, wanted, [read_topo(guide)]).topology
    assert new.children == grantable(write_topo(with_grantable_gpus(new))) == wanted
    assert fit(new, wanted) == (new, False)
    staying = {f"{kind}{number}" for kind, ids in wanted for number in ranges.members(ids.ranges)}
    assert {path for path in paths(old) if path.rpartition("/")[2] in staying} <= set(paths(new))
    assert len(set(paths(new))) == len(paths(new))


def graph_of(topology):
    draft = Draft(empty_graph())
    root = draft.add(None, {"type": "cluster"}, "cluster0")
    nodes = [NodeBuilder(topology).add_node(draft, root, f"oak{rank}", rank) for rank in range(2)]
    return draft.done(), nodes


@given(topos(), wanted_children)
def test_a_refitted_node_is_as_a_new_one(topo, wanted):
    graph, (first, second) = graph_of(read_topo(topo))
    reader = NodeReader(AlikeNodes(graph))
    assert reader.topology(first) is reader.topology(second)
    assert paths(reader.topology(second)) == paths(read_topo(topo))

    new = fit(reader.topology(second), wanted).topology
    refit = reader.refit(second, new)
    draft = Draft(graph, ranges.difference(graph.rows, refit.removed))
    refit.add_to(draft, 1)
    made = draft.done()
    for rank, topology in enumerate([reader.topology(first), new]):
        inside = [made.path(vertex) for vertex in made if made.rank(vertex) == rank and made.type(vertex) != "node"]
        assert sorted(inside) == sorted(paths(topology, f"/cluster0/oak{rank}"))


@pytest.mark.parametrize(
    ("old", "wanted", "new"),
    [
        (sockets("0", "4"), children("0-7"), sockets("0-3", "4-7")),
        (sockets("1", "7"), children("0-7"), sockets("0-3", "4-7")),
        (sockets("1", "3"), children("0-7"), sockets("0-2", "3-7")),
        (sockets("0", "3"), children("0-4"), sockets("0-2", "3-4")),
        (sockets("0,4", "2,6"), children("0-7"), sockets("0-1,4-5", "2-3,6-7")),
        (sockets("0", "1"), children("0-1", "0-3"), sockets("0", "1", gpus=["0-1", "2-3"])),
        (sockets("0", "1", gpus=["0"]), children("0-1", "0-1"), sockets("0", "1", gpus=["0-1"])),
    ],
)
def test_a_place_that_nothing_shows_is_a_guess(old, wanted, new):
    assert fitted(old, wanted) == (new, True)


def test_one_domain_leaves_nothing_to_guess_however_many_cores_come():
    assert fitted(sockets("0"), children("0-999999999")) == (sockets("0-999999999"), False)


def test_the_first_guide_that_agrees_shows_the_place_and_no_later_one_is_read():
    guide = {"socket": [{"cores": "0-2", "memory": 1}, {"cores": "3", "memory": 2}]}
    new = {"socket": [{"cores": "0-2"}, {"cores": "3", "memory": 2}]}
    assert fitted(sockets("0-1"), children("0-3"), sockets("0", "1-3"), guide, "not a topo") == (new, False)


def test_a_domain_goes_with_its_last_child_but_one_that_never_had_any_stays():
    old = {"socket": [{"cores": "0"}, {"cores": "1", "memory": 2}, {"memory": 3}]}
    assert fitted(old, children("0")) == ({"socket": [{"cores": "0"}, {"memory": 3}]}, False)


def test_domains_are_found_at_any_depth():
    topology = read_topo({"socket": [{"numa": [{"cores": "0"}, {"cores": "1"}]}, {"numa": [{"cores": "2"}]}]})
    assert [domain.children for domain in topology.domains(["numa"])] == [children(core) for core in "012"]


def test_a_level_called_core_has_no_ids_of_cores():
    assert read_topo({"core": [{"cores": "5"}, {"cores": "7"}]}).children == children("5,7")


def test_a_new_core_does_not_take_the_path_of_another():
    odd = Topology(parts=(Topology("core", ((0, 1),), name="core1"),))
    assert paths(fit(odd, children("0-2")).topology) == ["/core1", "/core1_", "/core2"]


def synced_topo(topo, old, new):
    R = old.replace(scheduling={"writer": "TreePool", "children": [{"ranks": "0", "topo": topo}]})
    result, changes = rspec.sync(R, new)
    return result.scheduling["children"][0]["topo"], any(change.is_guess for change in changes)


def test_treepool_keeps_the_gpus_of_a_socket_that_loses_its_cores():
    old, new = rspec.build("a", "0-1", "0-1"), rspec.build("a", "0", "0-1")
    expected = {**sockets("0", gpus=["0"]), "device": [{"cores": "", "gpus": "1"}]}
    assert synced_topo(sockets("0", "1", gpus=["0", "1"]), old, new) == (expected, False)


@pytest.mark.parametrize("cores", [("0-1",), ("0", "1")])
def test_treepool_puts_a_first_gpu_in_no_socket(cores):
    old, new = rspec.build("a", "0-1"), rspec.build("a", "0-1", "0")
    expected = {**sockets(*cores), "device": [{"cores": "", "gpus": "0"}]}
    assert synced_topo(sockets(*cores), old, new) == (expected, len(cores) > 1)


@pytest.mark.parametrize(
    ("own", "old", "new", "expected"),
    [
        (sockets("0-2"), "0-2", "0-3", sockets("0-2", "3")),
        (sockets("0", "1"), "0-1", "0-3", sockets("0", "1-3")),
        (sockets("0", "1-4"), "0-4", "0-3", sockets("0", "1-3")),
    ],
    ids=["a part of it", "another shape", "lacking nothing"],
)
def test_treepool_takes_a_neighbours_topology_only_if_its_own_is_a_part_of_that(own, old, new, expected):
    neighbour = rspec.build("b", "0-3", ranks="1")
    entries = [{"ranks": "0", "topo": own}, {"ranks": "1", "topo": sockets("0-2", "3")}]
    R = (rspec.build("a", old) | neighbour).replace(scheduling={"writer": "TreePool", "children": entries})
    assert rspec.sync(R, rspec.build("a", new) | neighbour).result.scheduling["children"][0]["topo"] == expected


def test_sync_pairs_ranks_by_position_as_treepool_does():
    entries = [{"ranks": "4", "topo": {"cores": "0"}}, {"ranks": "7", "topo": {"cores": "0-1"}}]
    R = rspec.build("a", "0") | rspec.build("b", "0-1", ranks="1")
    R = R.replace(scheduling={"writer": "TreePool", "children": entries})
    assert not rspec.validate(R, role="inventory").findings
    assert not rspec.sync(R).changes


def metadata_by_path(R):
    return {vertex["metadata"]["paths"]["containment"]: vertex["metadata"] for vertex in R.scheduling["graph"]["nodes"]}


def test_every_way_to_make_a_node_gives_the_same_vertices():
    R = rspec.build("elm1,login,x2-ib", "0-1", "0", properties={"big": "1"})
    made = metadata_by_path(R.generate_graph())
    assert [made[f"/cluster0/{host}"].get("id") for host in R.nodelist] == [None, -1, -1]
    first = R.select(hosts="elm1").generate_graph()
    for other in (rspec.add_topology(R), rspec.sync(first, R).result, first | R):
        assert metadata_by_path(other) == made


def test_a_new_node_copies_the_keys_of_its_model_but_not_its_state():
    def change(editor):
        editor.metadata("/cluster0/oak1").update(vendor="x", status=1)
        editor.metadata("/cluster0/oak1/core0").update(status=1, name="first", uniq_id=2)
        editor.add("/cluster0/oak1", "disk", type="ssd", size=9, unit="GiB", rank=-1)

    old = edited(rspec.build("oak1", "0").generate_graph(), change)
    made = metadata_by_path(rspec.sync(old, rspec.build("oak[1-2]", "0")).result)
    new = [{**data, "paths": path} for path, data in made.items() if "oak2" in path]
    assert new == [
        {"type": "node", "vendor": "x", "name": "oak2", "rank": 1, "paths": "/cluster0/oak2"},
        {"type": "core", "id": 0, "rank": 1, "name": "first", "uniq_id": 5, "paths": "/cluster0/oak2/core0"},
        {"type": "ssd", "size": 9, "unit": "GiB", "rank": -1, "paths": "/cluster0/oak2/disk"},
    ]


def test_a_node_that_is_nested_beyond_reason_is_refused():
    def change(editor):
        path = "/cluster0/oak1"
        for number in range(400):
            path = editor.add(path, type="box", id=number, rank=0)

    with pytest.raises(rspec.Error, match="more than 100 levels below its node"):
        rspec.sync(edited(rspec.build("oak1", "0").generate_graph(), change), rspec.build("oak1", "0-1"))
