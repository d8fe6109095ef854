"""`validate` and `sync` agree on how a graph or topology differs from a site."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import ROOT

import rspec

XML = (ROOT / "examples" / "new-site" / "gpu.xml").read_text()
HOSTS = ["login", "elm1", "elm2", "elm3", "x3-ib", "ash7"]
NODES = st.fixed_dictionaries(
    {"cores": st.sampled_from(["0-7", "1-7", "0-3", "2,5"])},
    optional={"gpus": st.sampled_from(["0-1", "1"]), "properties": st.sampled_from([["a"], ["b"], ["a", "b"]])},
)


def config(nodes, exclude=(), match_format="rv1"):
    entries = [{"hosts": host, **node} for host, node in nodes.items()]
    return {
        "resource": {"config": entries, "exclude": ",".join(exclude)},
        "sched-fluxion-resource": {"match-format": match_format, "match-policy": "lonodex"},
    }


def rules(folder, site, data):
    """What `validate --strict` finds in a site that has this scheduling data."""
    (folder / "graph.json").write_text(json.dumps(data))
    reports = rspec.validate_config(
        {**site, "resource": {**site["resource"], "scheduling": str(folder / "graph.json")}}
    )
    # `gpus = "1"` is a doubt about the configuration, which no graph can settle.
    return [finding.rule for report in reports.values() for finding in report.findings if finding.rule != "id-as-count"]


def sync(site, data):
    result, changes = rspec.sync(rspec.Scheduling.from_dict(data), site)
    return result.to_dict(), [str(change) for change in changes]


def assert_agreement(folder, site, data):
    found = rules(folder, site, data)
    fixed, changes = sync(site, data)
    assert bool(changes) == bool(found), (changes, found)
    assert (fixed == data) == (not changes)
    assert rules(folder, site, fixed) == []
    assert sync(site, fixed) == (fixed, [])
    return fixed


def by_path(data):
    return {vertex["metadata"]["paths"]["containment"]: vertex for vertex in data["graph"]["nodes"]}


def inside(data, name):
    return {path: vertex for path, vertex in by_path(data).items() if f"/{name}/" in f"{path}/"}


def add_vertex(data, parent, leaf, **metadata):
    label, path = str(len(data["graph"]["nodes"])), f"{parent}/{leaf}"
    data["graph"]["edges"].append({"source": by_path(data)[parent]["id"], "target": label})
    data["graph"]["nodes"].append({"id": label, "metadata": {**metadata, "paths": {"containment": path}}})
    return path


def add_storage_node(data, parent):
    rabbit = add_vertex(data, parent, "rabbit1", type="storage_node", name="rabbit1")
    add_vertex(data, rabbit, "ssd0", type="ssd", id=0, size=100, unit="GiB", status=1)


def paths_of(data, *kinds):
    return [path for path, vertex in by_path(data).items() if vertex["metadata"]["type"] in kinds]


@st.composite
def nodes_before_and_after(draw):
    before = draw(st.dictionaries(st.sampled_from(HOSTS), NODES, min_size=2))
    after = {**before, **draw(st.dictionaries(st.sampled_from(HOSTS), NODES, max_size=1))}
    if draw(st.integers(0, 3)) == 3:
        hosts = draw(st.permutations(list(after)))
        after = {host: after[host] for host in hosts[: draw(st.integers(2, len(hosts)))]}
    return before, after


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("site")


@given(nodes_before_and_after(), st.sampled_from([None, {"rack": 2}]), st.sampled_from([None, XML]), st.data())
def test_a_graph_is_valid_exactly_when_sync_has_nothing_to_do(folder, nodes, groups, xml, random):
    before, after = nodes
    data = rspec.add_topology(config(before), groups=groups, xml=xml).to_dict()["scheduling"]
    if random.draw(st.booleans()):
        add_storage_node(data, random.draw(st.sampled_from(paths_of(data, "cluster", "rack"))))
    slip = random.draw(st.sampled_from([None, None, None, "rank", "no rank", "core"]))
    place = random.draw(st.sampled_from(paths_of(data, "node", "rack", "socket")))
    if slip == "rank":
        by_path(data)[place]["metadata"]["rank"] = random.draw(st.integers(0, 6))
    elif slip == "no rank":
        by_path(data)[place]["metadata"].pop("rank", None)
    elif slip == "core":
        add_vertex(data, place, "spare", type="core", id=random.draw(st.sampled_from([-1, 2, 9])))
    exclude = random.draw(st.lists(st.sampled_from(list(after)), max_size=len(after) - 1, unique=True))

    site = config(after, exclude, random.draw(st.sampled_from(["rv1", "rv1", "rv1_shorthand"])))
    fixed = assert_agreement(folder, site, data)
    for name in ["rabbit1", *exclude]:
        assert inside(fixed, name).keys() == inside(data, name).keys()


@given(nodes_before_and_after(), st.sampled_from([None, XML]), st.booleans())
def test_treepool_data_is_valid_exactly_when_sync_has_nothing_to_do(folder, nodes, xml, excludes_last):
    before, after = nodes
    data = rspec.add_topology(config(before), xml=xml, writer="treepool").to_dict()["scheduling"]
    resource = config(after, list(after)[-1:] if excludes_last else [])["resource"]
    assert_agreement(folder, {"resource": resource, "modules": {"alternatives": {"sched": "sched-simple"}}}, data)


FOUR = {f"elm{number}": {"cores": "0-1"} for number in range(4)}


@pytest.fixture
def racks():
    return rspec.add_topology(config(FOUR), groups={"rack": 2}).to_dict()["scheduling"]


def test_a_rack_that_has_only_a_storage_node_left_stays(racks):
    add_storage_node(racks, "/cluster0/rack1")
    fixed, changes = sync(config({host: FOUR[host] for host in ("elm0", "elm1")}), racks)
    assert changes == ["remove elm[2-3]"]
    assert inside(fixed, "rabbit1") == inside(racks, "rabbit1")


def test_a_host_that_contains_a_storage_node_is_not_removed(racks):
    add_storage_node(racks, "/cluster0/rack1/elm3")
    with pytest.raises(rspec.Error, match="elm3 cannot be removed"):
        sync(config({host: FOUR[host] for host in ("elm0", "elm1", "elm2")}), racks)


def test_a_storage_node_is_no_model_for_a_host(racks):
    add_storage_node(racks, "/cluster0/rack0")
    fixed, _ = sync(config({**FOUR, "rabbit2": {"cores": "5"}}), racks)
    assert [vertex["metadata"]["type"] for vertex in inside(fixed, "rabbit2").values()] == ["node", "core"]


def test_an_excluded_host_keeps_all_but_a_wrong_rank(racks):
    other = {"cores": "0-5", "gpus": "0", "properties": ["big"]}
    assert sync(config({**FOUR, "elm3": other}, ["elm3"]), racks) == (racks, [])
    fixed, changes = sync(config({"elm0": FOUR["elm0"], "elm1": FOUR["elm1"], "elm3": other}, ["elm3"]), racks)
    assert changes == ["remove elm2", "renumber elm3 from rank 3 to rank 2"]
    assert [vertex["metadata"]["rank"] for vertex in inside(fixed, "elm3").values()] == [2, 2, 2]


def test_a_new_host_joins_the_rack_of_excluded_ones(racks):
    site = config({**FOUR, "elm4": FOUR["elm0"]}, ["elm2", "elm3"])
    _, changes = rspec.sync(rspec.Scheduling.from_dict(racks), site, groups={"rack": "elm[2-4]"})
    assert [change.what for change in changes] == ["/cluster0/rack1"]


@pytest.mark.parametrize(
    ("parent", "number", "fault", "hosts"),
    [("rack0/elm1", 1, "a second core 1", "elm1"), ("rack0/elm1", -1, "no id", "elm1"), ("rack0", 5, "in no node", "")],
)
def test_a_core_that_r_lite_cannot_list_is_removed(racks, parent, number, fault, hosts):
    clean = json.dumps(racks)
    path = add_vertex(racks, f"/cluster0/{parent}", "spare", type="core", id=number)
    graph, inventory = rspec.Scheduling.from_dict(racks), rspec.from_config(config(FOUR))
    (finding,) = rspec.validate(graph, inventory=inventory).findings
    assert fault in finding.message
    result, (change,) = rspec.sync(graph, inventory)
    assert (change.kind, change.what, str(change.hosts)) == ("vertex-removed", path, hosts)
    assert result.to_dict() == json.loads(clean)


def test_a_rack_loses_its_rank(racks):
    clean = json.dumps(racks)
    by_path(racks)["/cluster0/rack1"]["metadata"]["rank"] = 0
    assert sync(config(FOUR), racks) == (json.loads(clean), ["remove the rank of /cluster0/rack1, which is not a node"])


def test_among_many_kinds_of_node_a_new_one_is_like_the_closest():
    nodes = {f"elm{number}": {"cores": f"0-{2 * number}"} for number in range(1, 30)}
    data = rspec.add_topology(config(nodes)).to_dict()["scheduling"]
    _, changes = sync(config({**nodes, "ash1": {"cores": "0-12"}, "ash2": {"cores": "1-20"}}), data)
    assert changes == ["add ash1 to /cluster0, like elm6", "add ash2 to /cluster0, like elm10"]


def test_a_new_property_changes_only_the_vertex_of_its_host(racks):
    fixed, _ = sync(config({**FOUR, "elm1": {"cores": "0-1", "properties": ["big"]}}), racks)
    by_path(racks)["/cluster0/rack0/elm1"]["metadata"]["properties"] = {"big": ""}
    assert fixed == racks
