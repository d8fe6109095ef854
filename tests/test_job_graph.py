"""A job's graph is written from text that alike nodes share. That text must be what its own columns would give."""

import json

from hypothesis import given
from hypothesis import strategies as st
from pool_support import site

import rspec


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
    for vertex in graph["nodes"]:
        if vertex["metadata"]["type"] == "gpu":
            vertex["metadata"]["rank"] = -1


def with_own_keys(graph):
    for vertex in graph["nodes"][::3]:
        vertex["metadata"]["note"] = f"100% \x02 {vertex['id']}"


def with_instance_properties(graph):
    for vertex in graph["nodes"]:
        if vertex["metadata"]["type"] == "node":
            vertex["metadata"]["properties"] = {"+here": ""}


def deepest_first(graph):
    graph["nodes"].reverse()


CHANGES = [
    with_unique_ids,
    lambda graph: with_unique_ids(graph, 1000),
    with_odd_names,
    with_rankless_gpus,
    with_own_keys,
    with_instance_properties,
    deepest_first,
    with_odd_labels,
]


@given(
    changes=st.sets(st.integers(0, len(CHANGES) - 1)),
    sockets=st.sampled_from([0, 2]),
    ranks=st.sets(st.integers(0, 3), min_size=1),
    cores=st.sets(st.integers(0, 3), min_size=1),
    exclusive=st.booleans(),
)
def test_shared_text_is_that_of_the_cut_graph(changes, sockets, ranks, cores, exclusive):
    data = site(racks=2, sockets=sockets, memory=8).to_dict()
    for index in sorted(changes):
        CHANGES[index](data["scheduling"]["graph"])
    inventory = rspec.from_dict(data)
    part = inventory.select(ranks=ranks)
    if not exclusive:
        part &= rspec.build(inventory.nodelist, cores, "0")
    job = inventory.allocate(part, exclusive=exclusive)
    # With lines, the graph is cut first, and written a vertex at a time.
    assert rspec.dumps(job) == rspec.dumps(job, lines=True).replace("\n", "")
    assert "+here" not in json.dumps(job.scheduling)
