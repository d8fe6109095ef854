"""A job's graph is written from text that alike nodes share. That text must be what its own columns would give."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pool_support import jobspec, site, tree

import rspec
from rspec._graph.job_graph import JobGraph


def with_unique_ids(graph, shift=0):
    for vertex in graph["nodes"]:
        vertex["metadata"]["uniq_id"] = int(vertex["id"]) + shift


def with_odd_labels(graph):
    for item in (*graph["nodes"], *graph["edges"]):
        item.update({key: f'v"{item[key]}' for key in ("id", "source", "target") if key in item})


def with_odd_names(graph):
    for vertex in graph["nodes"]:
        paths = vertex["metadata"]["paths"]
        paths["containment"] = paths["containment"].replace("cluster0", 'é"%s\x01\\').replace("socket1", "\x03%d")


def with_rankless_gpus(graph):
    for metadata in of_type(graph, "gpu"):
        metadata["rank"] = -1


def with_own_keys(graph):
    for vertex in graph["nodes"][::3]:
        vertex["metadata"]["note"] = f"100% \x02 {vertex['id']}"


def with_instance_properties(graph):
    for metadata in of_type(graph, "node"):
        metadata["properties"] = {"+here": ""}


def deepest_first(graph):
    graph["nodes"].reverse()


def with_no_path_on_a_node(graph):
    of_type(graph, "node")[1]["paths"] = {}


def with_one_core_renamed(graph):
    of_type(graph, "core")[5]["name"] = "spare"


def with_one_directory_renamed(graph):
    of_type(graph, "core")[9]["paths"]["containment"] = "/elsewhere/core1"


def with_no_id_on_memory(graph):
    for metadata in of_type(graph, "memory"):
        del metadata["id"]


def with_a_vertex_last(graph):
    graph["nodes"].append(graph["nodes"].pop(12))


def with_an_edge_last(graph):
    graph["edges"].append(graph["edges"].pop(12))


def with_two_edges_swapped(graph):
    graph["edges"][10:12] = graph["edges"][11], graph["edges"][10]


def with_a_named_edge(graph):
    graph["edges"][13]["metadata"] = {"subsystem": "containment"}


def with_edges_first(graph):
    graph.update(label="100%s", nodes=graph.pop("nodes"))


def of_type(graph, kind):
    return [vertex["metadata"] for vertex in graph["nodes"] if vertex["metadata"]["type"] == kind]


CHANGES = [
    with_unique_ids,
    lambda graph: with_unique_ids(graph, 1000),
    with_odd_names,
    with_rankless_gpus,
    with_own_keys,
    with_instance_properties,
    with_no_path_on_a_node,
    with_one_core_renamed,
    with_one_directory_renamed,
    with_no_id_on_memory,
    with_a_vertex_last,
    with_an_edge_last,
    with_two_edges_swapped,
    with_a_named_edge,
    with_edges_first,
    deepest_first,
    with_odd_labels,
]


def changed(changes, sockets):
    data = site(racks=2, sockets=sockets, memory=2, rack_ssds=[100, 100]).to_dict()
    for index in sorted(changes):
        CHANGES[index](data["scheduling"]["graph"])
    return rspec.from_dict(data)


def assert_text_is_that_of_the_cut_graph(job):
    # With lines, the graph is cut first, and written a vertex at a time.
    assert rspec.dumps(job) == rspec.dumps(job, lines=True).replace("\n", "")
    assert "+here" not in json.dumps(job.scheduling)


@given(
    changes=st.sets(st.integers(0, len(CHANGES) - 1), max_size=3),
    sockets=st.sampled_from([0, 2]),
    ranks=st.sets(st.integers(0, 3), min_size=1),
    cores=st.sets(st.integers(0, 3), min_size=1),
    exclusive=st.booleans(),
)
def test_a_part_of_an_inventory(changes, sockets, ranks, cores, exclusive):
    inventory = changed(changes, sockets)
    part = inventory.select(ranks=ranks)
    if not exclusive:
        part &= rspec.build(inventory.nodelist, cores, "0")
    assert_text_is_that_of_the_cut_graph(inventory.allocate(part, exclusive=exclusive))


JOBSPECS = [
    jobspec(nodes=4, exclusive=True),
    jobspec(nodes=4, memory=8),
    jobspec(nodes=4, memory=16, gpus=1),
    jobspec(slots=3, cores=3, ssd=50),
    tree("slot>socket>core"),
    tree("slot>rack>node>core"),
]


@pytest.mark.parametrize("change", range(len(CHANGES)))
def test_the_jobs_of_a_pool(change):
    pool = rspec.Pool(changed([change], sockets=2))
    for wanted in JOBSPECS:
        assert_text_is_that_of_the_cut_graph(pool.copy().allocate(1, wanted))


def test_a_node_inside_another():
    data = site(2, sockets=2).to_dict()
    edge = next(edge for edge in data["scheduling"]["graph"]["edges"][1:] if edge["source"] == "0")
    edge["source"] = "2"
    inventory = rspec.from_dict(data)
    for ranks in ("1", "0-1"):
        assert_text_is_that_of_the_cut_graph(inventory.allocate(inventory.select(ranks=ranks)))


@pytest.mark.parametrize(
    "inventory",
    [
        rspec.add_topology(rspec.build("oak[0-3]", "0-3", "0-1"), groups={"rack": 2}),
        changed([CHANGES.index(with_unique_ids), CHANGES.index(deepest_first)], sockets=2),
    ],
)
def test_a_usual_graph_is_written_without_a_cut(inventory, monkeypatch):
    monkeypatch.delattr(JobGraph, "_cut")
    job = rspec.Pool(inventory).allocate(1, jobspec(nodes=3, cores=2))
    assert rspec.loads(rspec.dumps(job)).ncores == 6
