"""Graphs that tests share, and plain ways to look at them."""

import networkx
from support import plain, recorded, rules

import rspec


def by_path(R):
    return {
        data["paths"].get("containment") or data["name"]: (vertex, data) for vertex, data in R.graph.nodes(data=True)
    }


def names(R, kind):
    return sorted(data["name"] for _, data in R.graph.nodes(data=True) if data["type"] == kind)


def assert_true_to_r_lite(R):
    """The graph holds what R_lite does, and no more."""
    assert set(rules(R)) <= {"core-missing", "resources-empty"}
    held = {(d["rank"], (d["type"], d["id"])) for _, d in R.graph.nodes(data=True) if d["type"] in ("core", "gpu")}
    assert held == {(rank, child) for rank, (_, children, _) in plain(R).items() for child in children}
    hosts = [(d["rank"], d["name"], set(d["properties"])) for _, d in R.graph.nodes(data=True) if d["type"] == "node"]
    assert sorted(hosts) == [(rank, host, labels) for rank, (host, _, labels) in plain(R).items()]


def racked():
    """Two racks of two nodes, with sockets, memory, rankless SSDs and a power subsystem."""
    graph = networkx.MultiDiGraph()

    def add(parent, **metadata):
        vertex = str(len(graph))
        graph.add_node(vertex, **metadata)
        if parent:
            graph.add_edge(parent, vertex)
        return vertex

    cluster = add(None, type="cluster")
    for number in range(2):
        rack = add(cluster, type="rack", id=number)
        add(rack, type="ssd", size=512, unit="GiB")
        pdu = add(None, type="pdu", id=number, paths={"power": f"/pdu{number}"})
        for rank in (2 * number, 2 * number + 1):
            node = add(rack, type="node", name=f"oak{rank}", rank=rank)
            graph.add_edge(pdu, node, key="power")
            for index in range(2):
                socket = add(node, type="socket", id=index, rank=rank)
                add(socket, type="memory", id=index, size=64, rank=rank)
                for core in (2 * index, 2 * index + 1):
                    add(add(socket, type="core", id=core, rank=rank), type="pu", id=0, rank=rank)
    return rspec.build("oak[0-3]", "0-3").with_graph(graph)


RACKED = racked()
INVENTORY = recorded("inventory-with-graph")
