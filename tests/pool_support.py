"""Jobspecs and inventories for the tests of the pool."""

import json
import re

from support import plain

import rspec


def resource(kind, count=1, *inside, **keys):
    label = {"label": "task"} if kind == "slot" else {}
    return {"type": kind, "count": count, **label, **({"with": list(inside)} if inside else {}), **keys}


def jobspec_of(top, **system):
    system = {key: value for key, value in {"duration": 60, **system}.items() if value is not None}
    tasks = [{"command": ["true"], "slot": "task", "count": {"per_slot": 1}}]
    return {"version": 1, "resources": [top], "tasks": tasks, "attributes": {"system": system}}


def jobspec(nodes=None, slots=1, cores=1, gpus=0, ssd=0, memory=0, exclusive=False, **system):
    amounts = {"core": cores, "gpu": gpus, "ssd": ssd, "memory": memory}
    top = resource("slot", slots, *(resource(kind, count) for kind, count in amounts.items() if count))
    return jobspec_of(resource("node", nodes, top, exclusive=exclusive) if nodes else top, **system)


def tree(text, **system):
    """A jobspec such as `rack2>(node!3+ssd100)`: `>` holds, `+` joins, `!` is exclusive, `?` is not, `#` gives ids."""
    words = re.findall(r"[()>+]|[^()>+]+", text)

    def one():
        kind, mark, count, ids = re.fullmatch(r"([a-z_]+)([!?]?)([^#]*)#?(.*)", words.pop(0)).groups()
        keys = {**({"exclusive": mark == "!"} if mark else {}), **({"id": ids} if ids else {})}
        inside = several() if words[:1] == [">"] and words.pop(0) else []
        return resource(kind, int(count or 1) if (count or "1").isdigit() else count, *inside, **keys)

    def several():
        if words[0] != "(":
            return [one()]
        found = []
        while words.pop(0) != ")":
            found.append(one())
        return found

    return {**jobspec_of(None, **system), "resources": several()}


def atoms(R):
    """Each core and GPU, as (rank, kind, id)."""
    return {(rank, *child) for rank, (_, children, _) in plain(R).items() for child in children}


def vertices(R, *kinds):
    """The paths of the vertices of these types."""
    nodes = (R.scheduling or {}).get("graph", {}).get("nodes", [])
    return sorted(node["metadata"]["paths"]["containment"] for node in nodes if node["metadata"]["type"] in kinds)


def site(nodes=4, *, racks=0, sockets=0, cores=4, gpus=2, memory=0, ssds=(), rack_ssds=()):
    """An inventory with a graph. Each socket has an even share of the cores and GPUs, and `memory` pools of 8 GB."""
    graph = {"nodes": [], "edges": []}

    def add(parent, kind, number, name=None, **metadata):
        name = name or f"{kind}{number}"
        path = f"{parent['metadata']['paths']['containment'] if parent else ''}/{name}"
        metadata = {"type": kind, "id": number, "name": name, **metadata, "paths": {"containment": path}}
        vertex = {"id": str(len(graph["nodes"])), "metadata": metadata}
        graph["nodes"].append(vertex)
        graph["edges"] += [{"source": parent["id"], "target": vertex["id"]}] if parent else []
        return vertex

    cluster = add(None, "cluster", 0)
    parents = [add(cluster, "rack", number) for number in range(racks)] or [cluster]
    for parent in parents:
        for number, size in enumerate(rack_ssds):
            add(parent, "ssd", number, size=size, unit="GiB")
    for rank in range(nodes):
        node = add(parents[rank * len(parents) // nodes], "node", rank, f"oak{rank}", basename="oak", rank=rank)
        domains = [add(node, "socket", number, rank=rank) for number in range(sockets)] or [node]
        for kind, total in (("core", cores), ("gpu", gpus)):
            for number in range(total):
                add(domains[number * len(domains) // total], kind, number, rank=rank)
        for number in range(memory * len(domains)):
            add(domains[number // memory], "memory", number, size=8, unit="GB", rank=rank)
        for number, size in enumerate(ssds):
            add(node, "ssd", number, size=size, unit="GiB", rank=rank)
    return rspec.build(f"oak[0-{nodes - 1}]", range(cores), range(gpus)).replace(scheduling={"graph": graph})


def rabbits():
    """Two chassis, as flux-coral2 describes them: each with two nodes, three SSDs and a storage node."""
    data = site(6, racks=2, gpus=0, rack_ssds=[100] * 3).to_dict()
    text = json.dumps(data["scheduling"]).replace("rack", "chassis")
    for old, new in {"oak2": "rabbit0", "oak3": "oak2", "oak4": "oak3", "oak5": "rabbit1"}.items():
        text = text.replace(old, new)
    graph = json.loads(text)["graph"]
    ranks = {0: 0, 1: 1, 2: 4, 3: 2, 4: 3, 5: 5}
    for vertex in (each["metadata"] for each in graph["nodes"] if "rank" in each["metadata"]):
        vertex["rank"] = ranks[vertex["rank"]]
        if vertex["type"] == "node":
            vertex["id"] = int(vertex["name"][-1])
        if vertex["name"].startswith("rabbit"):
            vertex.update(type="storage_node", basename="rabbit")
    return rspec.build("oak[0-3],rabbit[0-1]", "0-3").replace(scheduling={"graph": graph})


def tree_pool(hosts, cores, gpus, topo):
    inventory = rspec.build(hosts, cores, gpus)
    return inventory.replace(
        scheduling={"writer": "TreePool", "children": [{"ranks": str(inventory.ranks), "topo": topo}]}
    )


def marked_down(inventory, *endings):
    """The inventory with a status of 1 on each vertex whose path has one of these endings."""
    data = inventory.to_dict()
    for vertex in data["scheduling"]["graph"]["nodes"]:
        if vertex["metadata"]["paths"]["containment"].endswith(endings):
            vertex["metadata"]["status"] = 1
    return rspec.from_dict(data)


def in_racks(racks, cores):
    """Nodes oak0, oak1, ... in racks that have these sets of ranks."""
    hosts = [f"oak[{rspec.IdSet(ranks)}]" for ranks in racks]
    return rspec.add_topology(rspec.build(f"oak[0-{sum(map(len, racks)) - 1}]", range(cores)), groups={"rack": hosts})
